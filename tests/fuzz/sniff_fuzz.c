/* Whatever is guessed of any bytes holds every row: the reader rejects one only for bad bytes, quotes or escapes, or
 * as the last of a file that was cut off. */
#include <stdlib.h>

#include "../unit/in_memory.h"
#include "base/log.h"
#include "format/sniff/sniff.h"
#include "format/text/text.h"
#include "job/config/options.h"
#include "storage/archive/compression.h"

struct memory_store {
    struct store store;
    struct bytes content;
    struct memory_input input;
};

static void close_nothing(struct input *input)
{
    (void)input;
}

static struct input *open_memory(struct store *store, const char *path, uint64_t offset, struct err *err)
{
    static const struct input_calls calls = {memory_read, memory_read_at, close_nothing};
    (void)path, (void)err;
    struct memory_store *self = (struct memory_store *)store;
    self->input = memory_input(self->content, offset, SIZE_MAX);
    self->input.input.calls = &calls;
    return &self->input.input;
}

static void check_rejects(const struct batch *batch, bool *cut_off)
{
    for (size_t row = 0; row < batch->rows; row++) {
        const char *reason = batch->fates[row] == ROW_REJECTED ? batch->rejections[row].reason : NULL;
        if (*cut_off)
            abort();
        *cut_off = reason && strstr(reason, "the record has only");
        if (reason && !*cut_off && !strstr(reason, "is not valid") && !strstr(reason, "malformed quoting") &&
            !strstr(reason, "escape that") && !strstr(reason, "may lack its quotes"))
            abort();
    }
}

static void read_rows(struct read_format *format, struct input *input, struct err *err)
{
    struct decoder *decoder = format->calls->open(format, input, WHOLE_FILE, err);
    struct batch batch = {0};
    for (bool end = false, cut_off = false; !end; check_rejects(&batch, &cut_off))
        if (!decoder || !batch_reset(&batch, &format->schema, SIZE_MAX, 1 << 16, err) ||
            !decoder->calls->next(decoder, &batch, &end, err))
            abort();
    batch_free(&batch);
    decoder->calls->close(decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct store_calls calls = {.open = open_memory};
    static const struct text_flags choices[] = {
        {0}, {.header = "no", .decimal = "comma", .dates = "mdy"}, {.null_text = "-", .header = "yes"}};
    log_set_level(LOG_OFF);
    AUTO_ARENA arena = {0};
    struct err err;
    struct memory_store store = {{.calls = &calls, .host = quiet_host(&arena)}, .content = {(const char *)data, size}};
    struct file_info file = {.path = "memory", .kind = FILE_REGULAR, .size = size};
    const struct json *parameters =
        sniff_text(&store.store, (struct file_list){&file, 1}, "memory", &choices[size % COUNT_OF(choices)],
                   (struct odd_row_flags){0}, &arena, &err);
    if (!parameters)
        return 0;
    struct text_read_config config = {0};
    struct read_format *format = options_fill(text_read_options, parameters, &config, "", &arena, &err)
                                     ? text_read_format(&config, store.store.host, &arena, &err)
                                     : NULL;
    if (!format)
        abort();
    struct unpacker *unpacker = unpacker_open(open_memory(&store.store, "", 0, &err), size, COMPRESSION_UNSTATED, &err);
    for (struct input *content; unpacker && unpacker_next(unpacker, &content, &err) && content;)
        read_rows(format, content, &err);
    unpacker_close(unpacker);
    return 0;
}
