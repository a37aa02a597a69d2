/* Any bytes are read as Parquet or refused by name, within the memory limit. */
#include "../unit/format/table_trials.h"
#include "format/parquet/parquet.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_statistics(struct table_file *file)
{
    AUTO_ARENA arena = {0};
    struct parquet_statistics found;
    struct err err;
    for (size_t column = 0; file->part_count > 0 && column < file->schema.count; column++)
        if (parquet_statistics(file, 0, column, &arena, &found, &err) &&
            (!is_canonical(found.least) || !is_canonical(found.most)))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_table(parquet_open, (struct bytes){(const char *)data, size}, read_statistics);
    return 0;
}
