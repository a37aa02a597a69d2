/* sniff.h: works out from its content how a file of delimited text is to be read. It looks at every row, in flat
 * memory, so the types that it chooses hold them all. It logs what it chose. */
#ifndef TOOLS_SNIFF_SNIFF_H
#define TOOLS_SNIFF_SNIFF_H

#include "storage/store.h"

/* What the user has settled, as it was typed. NULL leaves it to the data. */
struct sniff_options {
    const char *encoding, *delimiter, *quote, *header, *skip_lines, *null_text, *decimal, *dates, *text_columns;
};

#define SNIFF_OPTIONS_HELP                                                                     \
    "  --encoding NAME    Such as UTF-8, GBK or windows-1252.\n"                               \
    "  --delimiter TEXT   Between fields; tab for a tab, none for one column.\n"               \
    "  --quote CHARACTER  Around fields; none if quotes are data.\n"                           \
    "  --header yes|no    Whether the first row holds the names of the columns.\n"             \
    "  --skip-lines N     Lines above the header or the first row, such as a title.\n"         \
    "  --null TEXT        What stands for NULL. By default an empty field does.\n"             \
    "  --decimal point|comma  What 1,234 and 1.234 mean.\n"                                    \
    "  --dates ORDER      dmy or mdy for a date such as 01/02/2024, or a pattern: dd.MM.yy.\n" \
    "  --text COLUMNS     Names of columns that stay text, joined by commas; * for all.\n"

/* Where the value of a flag such as "--delimiter" goes, or NULL if it is none of the above. Each takes one value. */
const char **sniff_option(struct sniff_options *options, const char *flag);

/* The parameters by which a file reader reads these files, which have one layout and may be compressed: all but where
 * they are, and with a name and an exact type for each column. Each file is read several times. `name` is for messages.
 * A wrong option, and a file that is ambiguous without one, are ERR_CONFIG. */
struct json *sniff_text(struct store *store, struct file_list files, const char *name,
                        const struct sniff_options *options, struct arena *arena, struct err *err);

#endif
