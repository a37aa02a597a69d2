#include "base/text/nearest.h"

#include <ctype.h>

#include "base/bytes.h"

enum { LONGEST_COMPARED = 64 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Levenshtein's distance, blind to letter case. Two neighbours that changed places count as one edit. */
static size_t distance_between(const char *a, const char *b)
{
    size_t a_size = strnlen(a, LONGEST_COMPARED), b_size = strnlen(b, LONGEST_COMPARED);
    size_t rows[3][LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= LONGEST_COMPARED; j++)
        rows[0][j] = rows[1][j] = rows[2][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            row[j] = MIN_OF(above[j - 1] + !same_letter(a[i - 1], b[j - 1]), MIN_OF(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN_OF(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

bool is_slip_of(const char *typed, const char *known)
{
    enum { LONGEST_SHORT_NAME = 6 };
    return distance_between(typed, known) <= (strlen(known) > LONGEST_SHORT_NAME ? 2 : 1);
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t distance = distance_between(nearest->wanted, name);
    if (!nearest->name || distance < nearest->distance) {
        nearest->name = name;
        nearest->distance = distance;
    }
}

bool nearest_is_close(const struct nearest *nearest)
{
    return nearest->name && nearest->distance <= MAX_OF(2, strlen(nearest->name) / 4);
}
