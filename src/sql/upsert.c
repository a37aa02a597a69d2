#include "sql/upsert.h"

#include "sql/text.h"

bool sql_upsert_sets(const struct sql_target *target, const struct sql_column *column)
{
    bool reset = target->mode == SQL_REPLACE && !column->automatic && !(column->field.flags & FIELD_COMPUTED);
    return reset || sql_target_sends(target, column->field.name);
}

static void add_column_of(struct buf *out, const struct sql_driver *driver, const char *row, const char *column)
{
    const char *mark = strrchr(row, '@');
    buf_add_bytes(out, bytes_between(row, mark));
    sql_add_name(out, driver, column);
    buf_add_text(out, mark + 1);
}

static void add_spelling_of(struct buf *out, const struct sql_driver *driver, enum sql_spelling spelling,
                            const char *row, const char *column)
{
    AUTO_BUF text = {0};
    buf_add_text(&text, spelling == SQL_SAME_BUT_FOR_CASE ? "LOWER(" : "(");
    add_column_of(&text, driver, row, column);
    buf_add_char(&text, ')');
    sql_add_replacing(out, driver->as_spelled, "@", buf_text(&text));
    out->failed |= text.failed;
}

static bool holds_text(const struct sql_table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct field *field = &table->columns[i].field;
        if (strcmp(field->name, name) == 0)
            return field->type == TYPE_TEXT || field->type == TYPE_NAMED || (field->flags & FIELD_LOOSE);
    }
    return false;
}

void sql_add_key_match(struct buf *out, const struct sql_driver *driver, const struct sql_target *target,
                       const char *stored, const char *arriving)
{
    for (size_t i = 0; i < target->key->column_count; i++) {
        const char *column = target->key->columns[i];
        buf_add_text(out, i > 0 ? " AND " : "");
        add_column_of(out, driver, stored, column);
        buf_add_text(out, " = ");
        add_column_of(out, driver, arriving, column);
        if (target->spelling == SQL_ANY_SPELLING || !holds_text(target->table, column))
            continue;
        buf_add_text(out, " AND ");
        add_spelling_of(out, driver, target->spelling, stored, column);
        buf_add_text(out, " = ");
        add_spelling_of(out, driver, target->spelling, arriving, column);
    }
}

static void add_assignment(struct buf *out, const struct sql_driver *driver, const char *column, size_t *count)
{
    buf_add_text(out, (*count)++ == 0 ? "UPDATE SET " : ", ");
    sql_add_name(out, driver, column);
    buf_add_text(out, " = excluded.");
    sql_add_name(out, driver, column);
}

void sql_add_on_conflict(struct buf *out, const struct sql_driver *driver, const struct sql_target *target)
{
    bool deferrable = false;
    for (size_t i = 0; i < target->table->keys.count; i++)
        deferrable |= target->table->keys.items[i].deferrable;
    if (target->mode == SQL_INSERT_IGNORE && !deferrable)
        buf_add_text(out, " ON CONFLICT DO NOTHING");
    if (target->mode < SQL_REPLACE || !target->key)
        return;
    buf_add_text(out, " ON CONFLICT (");
    sql_add_key_columns(out, driver, target->key);
    buf_add_text(out, ") DO ");
    size_t count = 0;
    for (size_t i = 0; i < target->table->column_count; i++) {
        const struct sql_column *column = &target->table->columns[i];
        /* A key that folds takes the arriving row's spelling. */
        bool is_key = sql_key_has(target->key, column->field.name);
        bool respelt = target->one_key && target->key->folds && holds_text(target->table, column->field.name) &&
                       !column->automatic;
        if (is_key ? respelt : sql_upsert_sets(target, column))
            add_assignment(out, driver, column->field.name, &count);
    }
    buf_add_text(out, count == 0 ? "NOTHING" : "");
    if (count == 0 || target->spelling == SQL_ANY_SPELLING)
        return;
    AUTO_BUF stored = {0};
    buf_printf(&stored, "%s.@", target->name);
    buf_add_text(out, " WHERE ");
    if (!stored.failed)
        sql_add_key_match(out, driver, target, buf_text(&stored), "excluded.@");
    out->failed |= stored.failed;
}

bool sql_refuse_other_spelling(const struct sql_target *target, struct err *err)
{
    AUTO_BUF key = {0};
    for (size_t i = 0; i < target->key->column_count; i++)
        buf_printf(&key, "%s%s", i > 0 ? ", " : "", target->key->columns[i]);
    return err_set(err, ERR_DIRTY_ROW,
                   "the target takes its key (%s) for that of a row with another spelling; give that key a binary "
                   "collation, or correct the spelling",
                   buf_text(&key));
}
