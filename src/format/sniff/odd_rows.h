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

/* After a flag's number: the rows beyond that many are data, whatever they look like. */
#define ODD_ROWS_ONLY "-only"

/* Whether odd rows are still looked for, given the value of --unit-rows or --footer-rows, which may be NULL. */
bool odd_rows_are_sought(const char *flag_value);

/* The profile has the rows of the file `name`, but not yet the values of this one. `left_out` is the flag's number. */
bool odd_row_check_units(const struct profile *profile, const struct odd_row *row, const char *name, int64_t left_out,
                         struct err *err);

/* The odd rows with which a file ends so far. It starts zeroed. */
struct odd_ending {
    int64_t rows;
    const char *what;       /* What the first seems to be, */
    uint64_t line;          /* where it is, */
    char cell[256];         /* and the field that shows it. */
    uint64_t labelled_line; /* Of the latest row, if only its label is like that of totals. */
};

/* Takes each of the last ODD_ENDING_ROWS rows in turn, before the profile does. */
enum { ODD_ENDING_ROWS = 6 };
void odd_ending_add(struct odd_ending *ending, const struct profile *profile, const struct odd_row *row);
bool odd_ending_check(const struct odd_ending *ending, const char *name, int64_t left_out, struct err *err);

#endif
