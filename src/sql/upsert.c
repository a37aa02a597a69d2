#include "sql/upsert.h"

#include "sql/text.h"

bool sql_upsert_sets(const struct sql_target *target, const struct sql_column *column)
{
    bool reset = target->mode == SQL_REPLACE && !column->automatic && !(column->field.flags & FIELD_COMPUTED);
    return reset || (!column->fixed && sql_target_sends(target, column->field.name));
}

static bool must_stay_equal(const struct sql_target *target, const struct sql_column *column)
{
    return column->fixed && sql_target_sends(target, column->field.name) &&
           !sql_key_has(target->key, column->field.name);
}

static const char *find_fixed_column(const struct sql_target *target)
{
    for (size_t i = 0; i < target->table->column_count; i++)
        if (must_stay_equal(target, &target->table->columns[i]))
            return target->table->columns[i].field.name;
    return NULL;
}

bool sql_upsert_is_guarded(const struct sql_target *target)
{
    return target->mode >= SQL_REPLACE && target->key &&
           ((target->one_key && target->spelling != SQL_ANY_SPELLING) || find_fixed_column(target));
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

void sql_add_upsert_guard(struct buf *out, const struct sql_driver *driver, const struct sql_target *target)
{
    AUTO_BUF name = {0};
    buf_printf(&name, "%s.@", target->name);
    const char *stored = buf_text(&name);
    out->failed |= name.failed;
    if (name.failed)
        return;
    sql_add_key_match(out, driver, target, stored, "excluded.@");
    for (size_t i = 0; i < target->table->column_count; i++) {
        if (!must_stay_equal(target, &target->table->columns[i]))
            continue;
        buf_add_text(out, " AND ");
        add_column_of(out, driver, stored, target->table->columns[i].field.name);
        buf_add_text(out, " = ");
        add_column_of(out, driver, "excluded.@", target->table->columns[i].field.name);
    }
}

size_t sql_add_upsert_assignments(struct buf *out, const struct sql_driver *driver, const struct sql_target *target,
                                  bool has_defaults)
{
    size_t count = 0;
    for (size_t i = 0; i < target->table->column_count; i++) {
        const struct sql_column *column = &target->table->columns[i];
        const char *name = column->field.name;
        /* A key that folds takes the arriving row's spelling. A guard needs something to set, as does an UPDATE. */
        bool sets_key = !column->fixed && !column->automatic &&
                        ((target->one_key && target->key->folds) || find_fixed_column(target) || !has_defaults);
        if (sql_key_has(target->key, name) ? !sets_key : !sql_upsert_sets(target, column))
            continue;
        buf_add_text(out, count++ > 0 ? ", " : "");
        sql_add_name(out, driver, name);
        buf_add_text(out, " = ");
        if (has_defaults || sql_target_sends(target, name))
            add_column_of(out, driver, "excluded.@", name);
        else
            buf_add_text(out, "DEFAULT");
    }
    return count;
}

void sql_add_on_conflict(struct buf *out, const struct sql_driver *driver, const struct sql_target *target)
{
    bool deferrable = false;
    for (size_t i = 0; i < target->table->keys.count; i++)
        deferrable |= target->table->keys.items[i].deferrable;
    if (target->mode == SQL_INSERT_IGNORE && !deferrable)
        buf_add_text(out, " ON CONFLICT DO NOTHING");
    if (target->mode < SQL_REPLACE || !target->key || target->key->deferrable)
        return;
    AUTO_BUF assignments = {0};
    size_t count = sql_add_upsert_assignments(&assignments, driver, target, true);
    buf_add_text(out, " ON CONFLICT (");
    sql_add_key_columns(out, driver, target->key);
    buf_printf(out, ") DO %s%s", count > 0 ? "UPDATE SET " : "NOTHING", buf_text(&assignments));
    out->failed |= assignments.failed;
    if (count > 0 && sql_upsert_is_guarded(target)) {
        buf_add_text(out, " WHERE ");
        sql_add_upsert_guard(out, driver, target);
    }
}

bool sql_refuse_guarded_row(const struct sql_target *target, struct err *err)
{
    const char *fixed = find_fixed_column(target);
    if (fixed)
        return err_set(err, ERR_DIRTY_ROW,
                       "the target's row with this key has another value in the identity column \"%s\", which no "
                       "update may change",
                       fixed);
    AUTO_BUF key = {0};
    for (size_t i = 0; i < target->key->column_count; i++)
        buf_printf(&key, "%s%s", i > 0 ? ", " : "", target->key->columns[i]);
    return err_set(err, ERR_DIRTY_ROW,
                   "the target takes its key (%s) for that of a row with another spelling; give that key a binary "
                   "collation, or correct the spelling",
                   buf_text(&key));
}
