/* Any Kafka message becomes a row or is rejected, and a row that is written again reads back the same. */
#include <stdlib.h>

#include "data/value_text.h"
#include "plugins/kafka/message_read.h"
#include "plugins/kafka/message_write.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_row(const struct message_style *style, const struct schema *schema, struct bytes message, bool marked,
                     struct batch *batch, struct arena *scratch)
{
    struct err err;
    if (!batch_reset(batch, schema, 1, 0, &err) ||
        !message_read(style, message, marked, batch, batch_add_row(batch, 0), scratch))
        abort();
    return batch->marked == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"a", "b", "c"}, *const delimiters[] = {",", "||", "x5", "，"};
    static const enum column_type types[] = {COLUMN_STRING, COLUMN_BYTES, COLUMN_DOUBLE},
                                  other_types[] = {COLUMN_DATE, COLUMN_LONG, COLUMN_BOOLEAN};
    if (size == 0)
        return 0;
    AUTO_ARENA arena = {0};
    AUTO_ARENA scratch = {0};
    AUTO_BUF written = {0};
    struct err err;
    struct field fields[] = {{.name = "a"}, {.name = "b"}, {.name = "c"}};
    const struct schema schema = {.fields = fields, .count = 3};
    const struct text_rules rules = {.zone = zone_open(&arena, "UTC", &err)};
    struct message_style style = {.form = (enum message_form)(data[0] % 3),
                                  .delimiter = bytes_of(delimiters[data[0] / 4 % 4]),
                                  .null_text = bytes_of(data[0] & 16 ? "" : "null"),
                                  .rules = &rules,
                                  .types = data[0] & 32 ? types : other_types};
    struct batch first = {0}, second = {0};
    if (message_name_columns(&style, names, 3, &arena) &&
        read_row(&style, &schema, (struct bytes){(const char *)data + 1, size - 1}, data[0] & 64, &first, &scratch)) {
        bool marked = message_write(&written, &style, &first, 0);
        bool same = read_row(&style, &schema, buf_bytes(&written), marked, &second, &scratch);
        for (size_t i = 0; same && style.form == MESSAGE_TEXT && i < 3; i++) {
            struct value a = column_get(&first.columns[i], 0), b = column_get(&second.columns[i], 0);
            same = a.type == b.type && (a.type == TYPE_NULL || bytes_equal(a.as.bytes, b.as.bytes));
        }
        if (!same && style.form == MESSAGE_TEXT)
            abort();
    }
    batch_free(&first);
    batch_free(&second);
    return 0;
}
