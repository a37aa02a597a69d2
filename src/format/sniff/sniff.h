/* sniff.h: works out from its content how a file of delimited text is to be read, and logs what it chose. It looks at
 * every row, in flat memory, so the types that it chooses hold them all.
 *
 * The steps run in turn on the calling thread, and each reads the files through input.h: encoding.h, layout.h,
 * profile.h (which gathers the evidence of column.h and zeros.h, and asks odd_rows.h), and types.h (which asks
 * spellings.h). */
#ifndef FORMAT_SNIFF_SNIFF_H
#define FORMAT_SNIFF_SNIFF_H

#include "rowferry/endpoint.h"
#include "storage/store.h"

/* --unit-rows and --footer-rows, as they were typed. NULL leaves them to be found. */
struct odd_row_flags {
    const char *units, *footer;
};

/* Gives a file reader's parameters for these files, other than their paths, with a name and an exact type for each
 * column. The files have one layout, may be compressed, and are read several times. `name` is for messages.
 * A wrong option is ERR_CONFIG, and so is ambiguous input that needs an option. */
struct json *sniff_text(struct store *store, struct file_list files, const char *name, const struct text_flags *options,
                        struct odd_row_flags odd_rows, struct arena *arena, struct err *err);

#endif
