#include "engine/report/masks.h"

#include <stdlib.h>

#include "base/number/number.h"
#include "data/change_key.h"

#define HIDDEN "***"

/* The column that a step sets, by DataX's `columnIndex`, or by `column`: a name, or a position written as $0. */
static size_t column_of(const struct job_step *step, const struct schema *schema)
{
    const struct json *index = json_get(step->parameters, "columnIndex");
    const char *name = json_get_string(step->parameters, "column");
    uint64_t position;
    if (name && !(name[0] == '$' && uint_parse(bytes_of(name + 1), &position) && position < schema->count))
        return schema_find_field(schema, name);
    if (!name && !(index && index->text.data && uint_parse(bytes_trim(index->text), &position)))
        return NO_FIELD;
    return position;
}

static bool may_mask(const struct job_step *step)
{
    return !((const struct transformer_plugin *)step->plugin)->never_masks &&
           (json_get(step->parameters, "columnIndex") || json_get(step->parameters, "column"));
}

bool masks_find(const struct job_entry *entry, const struct schema *schema, const struct masks **masks,
                struct arena *arena, struct err *err)
{
    struct masks *found = NULL;
    for (size_t i = 0; i < entry->transformer_count; i++) {
        if (!may_mask(&entry->transformers[i]))
            continue;
        if (!found) {
            found = ARENA_NEW(arena, struct masks, 1);
            size_t *steps = ARENA_NEW(arena, size_t, schema ? schema->count + 1 : 1);
            if (!found || !steps)
                return err_no_memory(err);
            *found = (struct masks){steps, !schema};
        }
        size_t column = schema ? column_of(&entry->transformers[i], schema) : NO_FIELD;
        if (schema && column < schema->count)
            found->last_step[column] = i + 1;
    }
    *masks = found;
    return true;
}

bool masks_before_rules(const bool *hidden, size_t count, const struct masks **masks, struct arena *arena,
                        struct err *err)
{
    struct masks *made = ARENA_NEW(arena, struct masks, 1);
    size_t *steps = ARENA_NEW(arena, size_t, count + 1);
    if (!made || !steps)
        return err_no_memory(err);
    /* What a transformer masks may come from any of these columns. */
    *made = (struct masks){steps, *masks != NULL};
    bool any = made->whole_rows;
    for (size_t i = 0; i < count; i++) {
        steps[i] = hidden[i];
        any |= hidden[i];
    }
    *masks = any ? made : NULL;
    return true;
}

/* Messages quote text as value_describe does, between double quotes, and bytes in hexadecimal. */
static void drop_quotations(struct buf *out, const char *reason)
{
    for (const char *at = reason; *at;) {
        if (*at == '"') {
            for (at++; *at && *at != '"'; at++)
                at += at[0] == '\\' && at[1];
            at += *at == '"';
            buf_add_text(out, HIDDEN);
        } else if (starts_with(at, "0x")) {
            at += 2 + strspn(at + 2, "0123456789abcdef");
            buf_add_text(out, HIDDEN);
        } else {
            buf_add_char(out, *at++);
        }
    }
}

/* Numbers and dates stand in a message without quotes. */
static void drop_value(struct buf *reason, struct value value)
{
    AUTO_BUF clear = {0};
    if (value.type != TYPE_NULL)
        value_describe(&clear, value);
    struct buf rest = *reason;
    *reason = (struct buf){.failed = rest.failed || clear.failed};
    const char *start = buf_text(&rest);
    for (const char *at = start; *at;) {
        bool found = clear.size > 0 && starts_with(at, buf_text(&clear)) && !is_word(at[clear.size]) &&
                     (at == start || !is_word(at[-1]));
        buf_add_bytes(reason, found ? bytes_of(HIDDEN) : (struct bytes){at, 1});
        at += found ? clear.size : 1;
    }
    buf_free(&rest);
}

static bool make_room(struct shown_row *shown, size_t count)
{
    if (count <= shown->room)
        return true;
    struct value *grown = realloc(shown->values, count * sizeof *grown);
    if (!grown)
        return false;
    shown->values = grown;
    shown->room = count;
    return true;
}

bool masks_show_row(const struct masks *masks, size_t steps_done, const struct batch *batch, size_t row, size_t columns,
                    struct shown_row *shown)
{
    const struct rejection *rejection = &batch->rejections[row];
    shown->width = batch->shapes ? batch->shapes[row].width : columns;
    size_t count = MAX_OF(shown->width, columns);
    if (!make_room(shown, count))
        return false;
    /* In a row that is too long, too short or unparsed, the value to mask may lie in any column. */
    bool unplaced =
        masks && (masks->whole_rows || shown->width != columns || (steps_done == 0 && rejection->column == NO_COLUMN));
    bool hid = false;
    buf_set(&shown->reason, bytes_of(rejection->reason));
    for (size_t i = 0; i < count; i++) {
        struct value value = i < columns ? column_get(&batch->as_read[i], row) : batch->shapes[row].extra[i - columns];
        size_t needed = masks && !unplaced ? masks->last_step[i] : 0;
        if (unplaced || needed > steps_done) {
            if (!hid) {
                buf_clear(&shown->reason);
                drop_quotations(&shown->reason, rejection->reason);
            }
            hid = true;
            drop_value(&shown->reason, value);
            value = i < shown->width ? (struct value){TYPE_TEXT, {.bytes = bytes_of(HIDDEN)}} : value;
        } else if (needed > 0) {
            value = column_get(&batch->columns[i], row);
        }
        shown->values[i] = value;
    }
    return !shown->reason.failed;
}

void shown_row_free(struct shown_row *shown)
{
    free(shown->values);
    buf_free(&shown->reason);
}
