#include "format/columnar/cells.h"

#include "base/json/write.h"
#include "base/utf8.h"

enum { SHORT_VALUE = 48, MAX_NESTED_ROWS = 16 };

void cells_spread(const struct cells *out, const uint8_t *present, size_t count, size_t rows)
{
    uint8_t *types = out->types;
    union cell *cells = out->cells;
    /* The loop has no branch on each row, because NULLs follow no pattern that a processor could predict. */
    while (rows > count && count > 0) {
        bool here = present[--rows];
        cells[rows] = cells[count - 1];
        types[rows] = types[count - 1] & (uint8_t)-here;
        count -= here;
    }
    if (count == 0)
        memset(types, TYPE_NULL, rows);
}

bool cells_keep_bytes(const struct cells *out, size_t count, struct err *err)
{
    union cell *cells = out->cells;
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += cells[i].bytes.size;
    char *copy = arena_bytes(out->arena, total + SHORT_VALUE);
    if (!copy)
        return err_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        struct bytes value = cells[i].bytes;
        if (value.size <= SHORT_VALUE)
            memcpy(copy, value.data, SHORT_VALUE);
        else
            memcpy(copy, value.data, value.size);
        cells[i].bytes.data = copy;
        copy += value.size;
    }
    return true;
}

/* Checks values that lie one after another as one text. They are all valid if the whole is, and none starts inside a
 * character. */
static bool valid_together(const union cell *cells, size_t count)
{
    const char *end = cells[0].bytes.data;
    bool apart = false;
    for (size_t i = 0; i < count; i++) {
        struct bytes value = cells[i].bytes;
        apart |= value.data != end || (value.size > 0 && (*value.data & 0xC0) == 0x80);
        end = value.data + value.size;
    }
    return !apart && utf8_valid(bytes_between(cells[0].bytes.data, end));
}

void cells_check_text(struct cells *out, size_t count, enum type type)
{
    memset(out->types, type, count);
    if (count == 0 || valid_together(out->cells, count))
        return;
    for (size_t i = 0; i < count; i++) {
        if (!utf8_valid(out->cells[i].bytes)) {
            out->types[i] = TYPE_BYTES;
            out->out_of_range = true;
        }
    }
}

struct dictionary_entries dictionary_entries_of(const struct cells *values, size_t count, enum type type)
{
    struct dictionary_entries entries = {*values, type, count, 0};
    for (size_t i = 0; type_holds_bytes(type) && i < count; i++)
        entries.longest = MAX_OF(entries.longest, values->cells[i].bytes.size);
    return entries;
}

bool cells_look_up(const struct dictionary_entries *entries, const uint32_t *indexes, size_t count, struct cells *out,
                   struct err *err)
{
    const union cell *values = entries->values.cells;
    union cell *cells = out->cells;
    for (size_t i = 0, known = entries->count; i < count; i++) {
        if (indexes[i] >= known)
            return table_damaged(err, "a value is not in its dictionary");
        cells[i] = values[indexes[i]];
    }
    memset(out->types, entries->type, count);
    for (size_t i = 0; entries->values.out_of_range && i < count; i++) {
        out->types[i] = entries->values.types[indexes[i]];
        out->out_of_range |= out->types[i] != entries->type;
    }
    return !type_holds_bytes(entries->type) || cells_keep_bytes(out, count, err);
}

void nested_ready(const struct nested_text *nested, size_t budget, size_t *rows)
{
    size_t fitting = nested->largest > 0 ? MIN_OF(budget / nested->largest, (size_t)MAX_NESTED_ROWS) : 0;
    *rows = MIN_OF(*rows, MAX_OF(fitting, 1));
}

bool nested_read(struct nested_text *nested, nested_add_fn *add, void *column, size_t rows, struct cells *out,
                 struct err *err)
{
    for (size_t row = 0; row < rows; row++) {
        nested->out_of_range = false;
        const char *kept = add(column, err) ? buf_keep(&nested->text, out->arena, err) : NULL;
        if (!kept)
            return false;
        struct bytes text = {kept, nested->text.size};
        out->cells[row].bytes = text;
        out->types[row] = nested->out_of_range ? TYPE_TEXT : bytes_is(text, "null") ? TYPE_NULL : TYPE_JSON;
        out->out_of_range |= nested->out_of_range;
        nested->largest = MAX_OF(nested->largest, text.size);
        buf_clear(&nested->text);
        arena_reset(&nested->scratch);
    }
    return true;
}

bool nested_check(const struct nested_text *nested, const struct allowance *allowance, struct err *err)
{
    /* The text is held twice, and a few rows are read before their size shows. */
    struct allowance trial = *allowance;
    return buf_ok(&nested->text, err) && allowance_take(&trial, 4 * nested->text.size + nested->scratch.used, err);
}

void nested_end_key(struct nested_text *nested, size_t start)
{
    struct buf *text = &nested->text;
    if (!text->failed && text->data[start] != '"') {
        size_t size = text->size - start;
        const char *key = arena_copy(&nested->scratch, text->data + start, size);
        text->size = start;
        text->failed = !key;
        if (key)
            json_write_string(text, (struct bytes){key, size});
    }
    buf_add_char(text, ':');
}

void nested_free(struct nested_text *nested)
{
    buf_free(&nested->text);
    arena_free(&nested->scratch);
}
