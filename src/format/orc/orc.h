/* orc.h: ORC files. They are read through table_file.h, where a part is a stripe, and written with a flat schema. */
#ifndef FORMAT_ORC_ORC_H
#define FORMAT_ORC_ORC_H

#include "codec/compress/block.h"
#include "format/columnar/table_file.h"
#include "format/format.h"

table_open_fn orc_open;

/* `stripe_size` is the bytes that are held before a stripe is written; 0 is 48 MiB. The format lives in `arena`. */
/* With `wall_clock` an instant is stored as a plain timestamp, since Spark 3.5 cannot read ORC's type for instants. */
struct write_format *orc_write_format(enum block_codec codec, size_t stripe_size, bool wall_clock, struct arena *arena,
                                      struct err *err);

#endif
