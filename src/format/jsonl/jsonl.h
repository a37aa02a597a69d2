/* jsonl.h: JSON Lines, and whole JSON documents whose arrays are rows. The formats live in `arena`. */
#ifndef FORMAT_JSONL_JSONL_H
#define FORMAT_JSONL_JSONL_H

#include "format/text/text.h"

enum json_layout {
    JSON_LINES, /* Also an array of objects, or objects that take several lines each: see sequence.h. */
    JSON_WHOLE_FILE,
};

/* Of `config`, which it borrows, it uses the columns, the encoding, the NULL text, the largest record
 * and `merge_schema`. */
struct read_format *jsonl_read_format(const struct text_read_config *config, enum json_layout layout,
                                      const struct host *host, struct arena *arena, struct err *err);

struct write_format *jsonl_write_format(const struct text_write_config *config, const struct host *host,
                                        struct arena *arena, struct err *err);

#endif
