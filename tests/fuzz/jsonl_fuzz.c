/* Any bytes give valid values or an error as JSON rows. The same bytes are also tried as a JSONPath, as a Parquet
 * message type and as an LZO block. The first byte chooses the columns, the layout and the size of the reads. */
#include "../unit/format/table_trials.h"
#include "base/log.h"
#include "codec/compress/lzo.h"
#include "format/jsonl/jsonl.h"
#include "format/jsonl/path.h"
#include "format/parquet/parquet.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_rows(struct read_format *format, struct bytes content, size_t step)
{
    struct memory_input input = memory_input(content, 0, step);
    struct err err;
    struct decoder *decoder = format->calls->open(format, &input.input, WHOLE_FILE, &err);
    struct batch batch = {0};
    bool settled, end = !decoder || !decoder->calls->describe(decoder, &settled, &err);
    while (!end && batch_reset(&batch, &format->schema, 3, 4096, &err) &&
           decoder->calls->next(decoder, &batch, &end, &err))
        for (size_t i = 0; i < format->schema.count * batch.rows; i++)
            if (!is_canonical(column_get(&batch.columns[i / batch.rows], i % batch.rows)))
                abort();
    if (decoder)
        decoder->calls->close(decoder);
    batch_free(&batch);
}

static void try_small_parsers(struct bytes content, struct arena *arena)
{
    const char *text = arena_copy(arena, content.data, content.size), *root_name;
    struct json_path path;
    struct schema schema;
    struct err err;
    char block[4096];
    size_t made;
    if (!text || (json_path_parse(text, arena, &path, &err) && path.count > content.size) ||
        (parquet_parse_message(text, arena, &schema, &root_name, &err) && schema.count == 0) ||
        (lzo_decompress(content, block, sizeof block, &made) && made > sizeof block))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const lists[] = {
        "['*']",
        "['a', {index: '$.b[*].c', type: 'long'}]",
        "[{index: '$.b[-1]', type: 'string'}, {index: '0', type: 'bytes'}, {value: '1', type: 'double'}]",
        "[{index: '$', type: 'boolean'}, {index: '$.*', type: 'double'}]",
    };
    if (size == 0)
        return 0;
    log_set_level(LOG_OFF);
    AUTO_ARENA arena = {0};
    struct err err;
    struct bytes content = {(const char *)data + 1, size - 1};
    struct text_read_config config = {json_parse(&arena, bytes_of(lists[data[0] % 4]), JSON_LENIENT, &err),
                                      .max_record_size = 4096};
    struct read_format *format =
        jsonl_read_format(&config, data[0] & 4 ? JSON_WHOLE_FILE : JSON_LINES, quiet_host(&arena), &arena, &err);
    if (!format)
        abort();
    read_rows(format, content, 1 + 8 * (size_t)(data[0] >> 3));
    try_small_parsers(content, &arena);
    return 0;
}
