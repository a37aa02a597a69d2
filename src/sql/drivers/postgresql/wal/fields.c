#include "sql/drivers/postgresql/wal/fields.h"

#include "codec/hex.h"
#include "sql/drivers/postgresql/pg.h"
#include "sql/wire_text.h"

/* The log names a column's own type, where a query gives the base type of a domain. One that is gone by now stays text.
 */
static bool look_up_type(struct sql_conn *conn, const struct wal_column *column, struct column_definition *definition,
                         struct arena *arena, struct err *err)
{
    enum { OID, MODIFIER, DECLARED, LABEL };
    struct sql_rows rows = {.arena = arena};
    struct field *field = &definition->field;
    if (!sql_runf(
            conn, &rows, err,
            "WITH RECURSIVE base (id, modifier) AS (SELECT %u::oid, %d UNION ALL SELECT typbasetype, typtypmod "
            "FROM base JOIN pg_catalog.pg_type t ON t.oid = id AND typtype = 'd') SELECT id, modifier, "
            "pg_catalog.format_type(id, modifier), enumlabel FROM base JOIN pg_catalog.pg_type t ON t.oid = id AND "
            "typtype <> 'd' LEFT JOIN pg_catalog.pg_enum ON enumtypid = id ORDER BY enumsortorder",
            column->type, column->modifier))
        return false;
    if (rows.rows > 0 &&
        !pg_read_type(field, (Oid)sql_cell_int(&rows, 0, OID), (int)sql_cell_int(&rows, 0, MODIFIER), arena))
        return err_no_memory(err);
    if (field->native == PG_OTHER)
        field->declared = rows.rows > 0 ? sql_cell_text(&rows, 0, DECLARED) : "text";
    if (sql_cell(&rows, 0, LABEL)) {
        field->type = TYPE_TEXT;
        field->native = PG_TEXT;
    }
    return true;
}

static bool describe_column(struct sql_conn *conn, const struct wal_column *column,
                            struct column_definition *definition, struct arena *arena, struct err *err)
{
    struct field *field = &definition->field;
    if (!pg_read_type(field, column->type, column->modifier, arena))
        return err_no_memory(err);
    bool built_in = field->native != PG_OTHER;
    if (!built_in && !look_up_type(conn, column, definition, arena, err))
        return false;
    bool is_enumeration = !built_in && column->labels;
    definition->own_type = is_enumeration ? NULL : field->declared;
    definition->not_null = column->not_null;
    field->name = arena_string(arena, column->name);
    return field->name || err_no_memory(err);
}

const struct event_table *fields_describe(struct sql_conn *conn, const struct wal_table *table, struct arena *arena,
                                          struct err *err)
{
    size_t count = table->column_count, key_count = 0;
    struct event_table *shown = ARENA_NEW(arena, struct event_table, 1);
    struct table_definition *definition = ARENA_NEW(arena, struct table_definition, 1);
    struct column_definition *columns = ARENA_NEW(arena, struct column_definition, count);
    struct index_definition *index = ARENA_NEW(arena, struct index_definition, 1);
    struct index_part *parts = ARENA_NEW(arena, struct index_part, count);
    struct field *fields = ARENA_NEW(arena, struct field, count);
    size_t *key = ARENA_NEW(arena, size_t, count);
    const char *database = arena_string(arena, PQdb(pg_conn_of(conn)->pq));
    const char *schema = arena_string(arena, table->schema), *name = arena_string(arena, table->name);
    if (!shown || !definition || !columns || !index || !parts || !fields || !key || !database || !schema || !name) {
        err_no_memory(err);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        size_t place = (size_t)table->columns[i].key_place;
        if (!describe_column(conn, &table->columns[i], &columns[i], arena, err))
            return NULL;
        fields[i] = columns[i].field;
        if (place > 0 && place <= count) {
            key[place - 1] = i;
            parts[place - 1].column = fields[i].name;
            key_count++;
        }
    }
    *index = (struct index_definition){
        .name = name, .parts = parts, .part_count = key_count, .primary = true, .unique = true};
    *definition = (struct table_definition){.dialect = "postgresql",
                                            .columns = columns,
                                            .column_count = count,
                                            .indexes = index,
                                            .index_count = key_count > 0};
    *shown = (struct event_table){{bytes_of(database), bytes_of(schema), bytes_of(name)},
                                  {fields, count, key, key_count, .named = true, .table_name = name},
                                  definition};
    return shown;
}

bool fields_read_value(const struct field *field, struct bytes text, struct value *value, struct arena *arena,
                       struct err *err)
{
    bool ok = true;
    *value = (struct value){field->type, {.bytes = text}};
    if (field->type == TYPE_BYTES) {
        size_t size = text.size > 2 ? text.size / 2 - 1 : 0;
        char *octets = arena_bytes(arena, size);
        if (!octets)
            return err_no_memory(err);
        ok = text.size == 2 * size + strlen("\\x") && hex_decode((struct bytes){text.data + 2, 2 * size}, octets);
        value->as.bytes = (struct bytes){octets, size};
    } else if (!type_holds_bytes(field->type)) {
        ok = wire_text_parse(field->type, text, &value->as);
    }
    return ok || err_set(err, ERR_FATAL, "the log's value for the column %s is not a valid %s", field->name,
                         type_name(field->type));
}
