#include "sql/write/tables/widen.h"

#include <stdlib.h>

#include "data/coerce/widening.h"
#include "sql/ddl/alter.h"
#include "sql/text.h"
#include "sql/write/tables/design.h"
#include "sql/write/target/columns.h"

/* A decimal of any size gets the most digits that every database has. */
enum { WHOLE_DIGITS = 35, FRACTION_DIGITS = 30 };

/* A table that Rowferry did not create is its user's design, so it follows only what has changed in the source. */
static bool may_widen(const struct write_plan *plan, const struct target_table *table, size_t field)
{
    const struct field *own = &table->source->fields[field];
    if (json_get(plan->pool.host->parameters, "widenColumns"))
        return plan->config->widen;
    if (!plan->catalogued || !(table->made || table->earlier.columns))
        return false;
    return table->made || json_get_int(table->earlier.columns, own->name, -1) != field_fingerprint(own);
}

/* SQLite enforces no digits, but the declared ones decide how a decimal is stored. */
static struct field limits_of(const struct field *field)
{
    struct field limits = *field;
    char *digits = (field->flags & FIELD_LOOSE) && field->type == TYPE_DECIMAL ? strchr(field->declared, '(') : NULL;
    if (digits) {
        limits.precision = (int)strtol(digits + 1, &digits, 10);
        limits.scale = *digits == ',' ? (int)strtol(digits + 1, NULL, 10) : 0;
    }
    return limits;
}

/* The characters that the column may have, if the indexes on it are to stay; 0 for any number. */
static uint64_t room_in_indexes(const struct sql_ddl *ddl, const struct sql_keys *keys, const char *column)
{
    size_t most_parts = 0;
    for (size_t i = 0; i < keys->count; i++)
        if (sql_key_has(&keys->items[i], column))
            most_parts = MAX_OF(most_parts, keys->items[i].column_count);
    return most_parts > 0 ? ddl->index_room / most_parts : 0;
}

/* Cuts the column down to what the server can have. False if it is then no wider than the present one. */
static bool fit_to_server(const struct target_table *table, const struct field *present,
                          struct column_definition *column)
{
    struct field *field = &column->field;
    uint64_t room = room_in_indexes(table->login->driver->ddl, &table->table.keys, present->name);
    if (type_holds_bytes(field->type) && field->type != TYPE_DECIMAL && field->label_count == 0 && room > 0 &&
        (field->length == 0 || field->length > room)) {
        field->length = room;
        column->own_type = NULL;
        return room > present->length;
    }
    if (field->type == TYPE_DECIMAL && field->precision == 0) {
        column->measured = true;
        column->whole_digits = MAX_OF(WHOLE_DIGITS, present->precision - present->scale);
        column->fraction_digits = MAX_OF(present->scale, 0);
        return present->precision != WHOLE_DIGITS + FRACTION_DIGITS;
    }
    return true;
}

/* SQLite's columns hold any integer that it has, and a SQLite source declares no limits. */
static bool is_worth_comparing(const struct table_definition *definition, const struct field *source,
                               const struct field *present)
{
    bool integers = source->type == TYPE_INT || source->type == TYPE_UINT;
    if (present->flags & FIELD_LOOSE)
        return !integers && !(source->flags & FIELD_LOOSE);
    if (source->flags & FIELD_LOOSE)
        return integers || source->type == TYPE_TEXT;
    return !(definition->transformed && source->type == TYPE_TEXT && source->length == 0);
}

/* A column that a sequence fills must stay an integer, also where only a decimal would hold all of both ranges. */
static void keep_integer(const struct sql_conn *conn, struct field *present, struct column_definition *source,
                         struct field *wanted)
{
    if (wanted->type != TYPE_UINT || present->type != TYPE_INT)
        return;
    if (conn->driver->ddl->syntax == SYNTAX_MYSQL) {
        /* The server refuses the new type if the table has a negative number. */
        present->min = 0;
        return;
    }
    *wanted = (struct field){wanted->name, TYPE_INT, .flags = FIELD_RANGED, .min = INT64_MIN, .max = INT64_MAX};
    source->own_type = NULL;
}

static bool plan_type(struct write_plan *plan, struct sql_conn *conn, struct target_table *table,
                      const struct table_definition *source, size_t index, const struct sql_column *stored,
                      struct err *err)
{
    struct column_definition column = source->columns[index];
    struct field present = limits_of(&stored->field);
    if (!is_worth_comparing(source, &column.field, &present))
        return true;
    struct field wanted = column.field;
    /* MySQL's sizes of TEXT and BLOB count bytes. Only TINYTEXT may so hold less than a VARCHAR of fewer characters. */
    if (wanted.type != TYPE_DECIMAL && wanted.precision > 0 && sql_speaks(conn->driver, source))
        wanted.length =
            (uint64_t)(wanted.precision == UINT8_MAX && wanted.type == TYPE_TEXT ? UINT8_MAX / 4 : wanted.precision);
    if (stored->automatic)
        keep_integer(conn, &present, &column, &wanted);
    enum widening widening = field_widen(&present, &wanted, &column.field);
    column.field.name = present.name;
    column.own_type = widening == WIDENING_TO_SOURCE ? column.own_type : NULL;
    if (widening == WIDENING_NONE || !fit_to_server(table, &present, &column))
        return true;
    /* Labels carry over only within one kind of database. */
    if (present.labels && !(column.own_type && sql_speaks(conn->driver, source)))
        return true;
    struct sql_design *design = ARENA_NEW(&plan->pool.arena, struct sql_design, 1);
    if (!design)
        return err_no_memory(err);
    if (!sql_alter_design(conn, table->name, source->dialect, &column, 1, design, err))
        return false;
    /* A number that became text would sort and add up otherwise. */
    if (design->source.columns->out_of_range)
        return true;
    return target_add_step(plan, table, (struct column_step){STEP_WIDEN, present.name, .design = design}, err);
}

static bool is_in_primary_key(const struct sql_table *table, const char *column)
{
    return table->keys.count > 0 && table->keys.items->primary && sql_key_has(table->keys.items, column);
}

bool widen_plan(struct write_plan *plan, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    struct table_definition source = {0};
    for (size_t i = 0; i < table->source->count; i++) {
        const struct sql_column *column = target_find_column(&table->table, design_column_name(plan, table->source, i));
        if (!column || (column->field.flags & FIELD_COMPUTED) || !may_widen(plan, table, i))
            continue;
        if (!source.columns && !host_define(plan->pool.host, table->source_index, 0, &source, err))
            return false;
        /* The types of a query's result say little of what its columns can hold. */
        if (!source.dialect && !plan->config->widen)
            return true;
        if (!plan_type(plan, conn, table, &source, i, column, err))
            return false;
        bool relaxed = column->not_null && !source.columns[i].not_null && !source.transformed && table->made;
        if (relaxed && !column->automatic && !is_in_primary_key(&table->table, column->field.name) &&
            !target_add_step(plan, table, (struct column_step){STEP_ALLOW_NULL, .column = column->field.name}, err))
            return false;
    }
    return true;
}
