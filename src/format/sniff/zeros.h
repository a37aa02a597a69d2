/* zeros.h: the evidence on the zeros that end a column's fractions. 1.1 and 1.10 are one number, but two versions
 * or two sections. This cheap summary shows which columns cannot hold such a pair; spellings.h checks the others. */
#ifndef FORMAT_SNIFF_ZEROS_H
#define FORMAT_SNIFF_ZEROS_H

#include "base/bytes.h"

/* A number's class is the count of its fraction's digits, without the zeros at the end. */
#define SCALE_CLASSES 32
struct zeros_evidence {
    uint8_t
        first[SCALE_CLASSES]; /* By class: what zeros_strip dropped from the first number, plus one; 0 if none came. */
    uint32_t mixed;           /* By bit, the classes whose numbers differ in that. Only there can 1.1 meet 1.10. */
};

static inline void zeros_evidence_note(struct zeros_evidence *zeros, unsigned class, size_t needless)
{
    if (zeros->first[class] == 0)
        zeros->first[class] = (uint8_t)(needless + 1);
    else if (zeros->first[class] != needless + 1)
        zeros->mixed |= UINT32_C(1) << class;
}

/* Drops the zeros that end the number's fraction, and then its point if no digit follows. Gives the number's class. */
unsigned zeros_strip(struct bytes *text, char point);
void zeros_evidence_add(struct zeros_evidence *zeros, struct bytes text, char point);

#endif
