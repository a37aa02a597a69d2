/* sniff.h: works out from its content how a file of delimited text is to be read. It looks at every row, in flat
 * memory, so the types that it chooses hold them all. It logs what it chose. */
#ifndef TOOLS_SNIFF_SNIFF_H
#define TOOLS_SNIFF_SNIFF_H

#include "storage/store.h"

/* What the user has settled, as it was typed. NULL leaves it to the data. */
struct sniff_options {
    const char *encoding, *delimiter, *quote, *header, *skip_lines, *null_text, *decimal, *dates, *text_columns;
};

/* The parameters by which a file reader reads these files, which have one layout and may be compressed: all but where
 * they are, and with a name and an exact type for each column. Each file is read several times. `name` is for messages.
 * A wrong option, and a file that is ambiguous without one, are ERR_CONFIG. */
struct json *sniff_text(struct store *store, struct file_list files, const char *name,
                        const struct sniff_options *options, struct arena *arena, struct err *err);

#endif
