/* odd_rows.h: finds a row of units under the header, and totals or a note in the last row. Taken for data, such a row
 * would be counted with the others, or make a column of numbers text. Each check fails with ERR_CONFIG, and names the
 * flag that settles it. */
#ifndef FORMAT_SNIFF_ODD_ROWS_H
#define FORMAT_SNIFF_ODD_ROWS_H

#include "format/sniff/profile.h"

/* A row's fields, trimmed. It may have fewer than the profile has columns. */
struct odd_row {
    struct bytes *cells;
    size_t count;
    uint64_t line;
};

/* Whether none of its fields is a number, a date or a truth value. */
bool odd_row_has_only_words(const struct profile *profile, const struct odd_row *row);

/* The profile has the rows of the file `name`, but not yet the values of this one. */
bool odd_row_check_units(const struct profile *profile, const struct odd_row *row, const char *name, struct err *err);
bool odd_row_check_last(const struct profile *profile, const struct odd_row *row, const char *name, struct err *err);

#endif
