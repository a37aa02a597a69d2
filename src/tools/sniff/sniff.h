/* sniff.h: works out from its content how a file of delimited text is to be read, and logs what it chose. It looks at
 * every row, in flat memory, so the types that it chooses hold them all.
 *
 * The steps run in turn on the calling thread, and each reads the files through input.h: encoding.h, layout.h,
 * profile.h (which gathers the evidence of column.h and zeros.h), and types.h (which asks spellings.h). */
#ifndef TOOLS_SNIFF_SNIFF_H
#define TOOLS_SNIFF_SNIFF_H

#include "storage/store.h"

/* The user's options, as they were typed. NULL leaves the choice to the data. */
struct sniff_options {
    const char *encoding, *delimiter, *quote, *header, *skip_lines, *null_text, *decimal, *dates, *text_columns;
};

/* Gives a file reader's parameters for these files, other than their paths, with a name and an exact type for each
 * column. The files have one layout, may be compressed, and are read several times. `name` is for messages.
 * A wrong option is ERR_CONFIG, and so is ambiguous input that needs an option. */
struct json *sniff_text(struct store *store, struct file_list files, const char *name,
                        const struct sniff_options *options, struct arena *arena, struct err *err);

#endif
