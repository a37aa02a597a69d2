/* nearest.h: the known name that a misspelt one most resembles. */
#ifndef BASE_TEXT_NEAREST_H
#define BASE_TEXT_NEAREST_H

#include <stdbool.h>
#include <stddef.h>

/* Set `wanted`, zero the rest, and offer each known name. */
struct nearest {
    const char *wanted;
    const char *name; /* NULL until one is offered. */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);

/* Whether the difference is small enough for a slip of the hand. */
bool nearest_is_close(const struct nearest *nearest);

/* A stricter test, for where a wrong guess costs more: apart from letter case, the names differ by one letter or by
 * two that changed places, or by two such slips if `known` has more than six letters. */
bool is_slip_of(const char *typed, const char *known);

#endif
