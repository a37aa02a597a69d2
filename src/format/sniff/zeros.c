#include "format/sniff/zeros.h"

/* Gives the digits of the fraction that are left. */
static size_t strip_zeros(struct bytes *text, char point)
{
    size_t start = text->size;
    while (start > 0 && is_digit(text->data[start - 1]))
        start--;
    if (start == 0 || text->data[start - 1] != point)
        return 0;
    while (text->data[text->size - 1] == '0')
        text->size--;
    size_t scale = text->size - start;
    text->size -= scale == 0;
    return scale;
}

unsigned zeros_strip(struct bytes *text, char point)
{
    size_t scale = strip_zeros(text, point);
    return (unsigned)MIN_OF(scale, (size_t)SCALE_CLASSES - 1);
}

void zeros_evidence_add(struct zeros_evidence *zeros, struct bytes text, char point)
{
    size_t written = text.size;
    unsigned class = zeros_strip(&text, point);
    zeros_evidence_note(zeros, class, written - text.size);
}
