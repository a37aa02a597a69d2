/* parquet_format.h: Parquet as a write format. */
#ifndef FORMAT_PARQUET_PARQUET_FORMAT_H
#define FORMAT_PARQUET_PARQUET_FORMAT_H

#include "format/format.h"
#include "format/parquet/parquet.h"

/* How types are stored where the job does not say. */
enum parquet_dialect {
    PARQUET_STANDARD,
    PARQUET_HIVE,            /* Only types that every Hive reads. A timestamp is an instant in the job's zone. */
    PARQUET_HIVE_WALL_CLOCK, /* The same, but a timestamp is stored as it is. */
};

/* The format lives in `arena`. */
struct write_format *parquet_write_format(struct parquet_write_options options, enum parquet_dialect dialect,
                                          const struct host *host, struct arena *arena, struct err *err);

#endif
