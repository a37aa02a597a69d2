#include "plugins/hudi/read/key_check.h"

#include "plugins/hudi/table/scan.h"

#define NULL_FIELD ":__null__"

enum { SORT_BYTES = 16 << 20 };

struct key_check {
    struct sort_buffer *buffer;
    bool incomplete; /* Some key is missing, or has a field that is NULL. */
};

static bool take_keys(void *context, struct batch *batch, struct err *err)
{
    struct key_check *check = context;
    const struct column *keys = &batch->columns[META_KEY];
    for (size_t row = 0; row < batch->rows; row++) {
        struct bytes key = keys->types[row] == TYPE_TEXT ? keys->cells[row].bytes : bytes_of("");
        check->incomplete |= key.size == 0 || memmem(key.data, key.size, NULL_FIELD, strlen(NULL_FIELD));
        if (!check->incomplete && !sorter_add(check->buffer, 0, (struct sort_record){.key = key}, err))
            return false;
    }
    return true;
}

static bool sort_keys(const struct hudi_table *table, struct file_groups groups, struct key_check *check,
                      struct err *err)
{
    AUTO_ARENA scratch = {0};
    bool *wanted = ARENA_NEW(&scratch, bool, table->columns.schema.count + 1);
    if (!wanted)
        return err_no_memory(err);
    wanted[META_KEY] = true;
    for (size_t i = 0; i < groups.count && !check->incomplete; i++) {
        const struct scan_request request = {groups.items[i].base, groups.items[i].logs, .wanted = wanted};
        if (!scan_all(table, &request, take_keys, check, err))
            return false;
    }
    return true;
}

static bool find_repeat(struct sorter *sorter, bool *repeats, struct err *err)
{
    AUTO_BUF previous = {0};
    const struct sort_record *record = NULL;
    struct sort_cursor *cursor = sorter_open(sorter, 0, err);
    bool ok = cursor && sorter_next(cursor, &record, err);
    while (ok && record && !*repeats) {
        *repeats = bytes_equal(record->key, buf_bytes(&previous));
        buf_clear(&previous);
        buf_add_bytes(&previous, record->key);
        ok = sorter_next(cursor, &record, err);
    }
    sorter_close(cursor);
    return ok && buf_ok(&previous, err);
}

bool key_check_unique(const struct hudi_table *table, struct file_groups groups, bool *unique, struct err *err)
{
    struct sorter *sorter = sorter_new(SORT_BYTES, err);
    struct key_check check = {.buffer = sorter ? sorter_take_buffer(sorter, err) : NULL};
    bool ok = check.buffer && sort_keys(table, groups, &check, err), repeats = false;
    sorter_return_buffer(check.buffer);
    if (ok && !check.incomplete) {
        sorter_seal(sorter);
        ok = find_repeat(sorter, &repeats, err);
    }
    sorter_free(sorter);
    *unique = !check.incomplete && !repeats;
    return ok;
}
