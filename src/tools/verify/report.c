/* Differences and the verdict, in words and as JSON. */
#include <inttypes.h>

#include "base/json/write.h"
#include "base/secret.h"
#include "format/columns/json_value.h"
#include "tools/verify/parts.h"

enum { MAX_SHOWN_COLUMNS = 8 };

static const char *const kind_names[] = {"missing", "extra", "different"};
/* Stands for the fields that a row has beyond its columns, or lacks. */
#define SHAPE_NAME "(fields)"

/* Goes through the columns of a difference. */
struct columns {
    const struct verified_table *table;
    struct bytes records[SIDES];
    size_t next;
    const char *name;
    struct recorded_value values[SIDES];
};

/* A row that only one side has stands for both. */
static struct columns columns_of(const struct verified_table *table, const struct difference *difference)
{
    return (struct columns){.table = table,
                            .records = {difference->records[difference->kind == DIFFERENCE_EXTRA ? TARGET : SOURCE],
                                        difference->records[difference->kind == DIFFERENCE_MISSING ? SOURCE : TARGET]}};
}

static bool next_column(struct columns *columns, bool key)
{
    const struct verified_table *table = columns->table;
    if (key ? columns->next == table->key_count : columns->records[SOURCE].size + columns->records[TARGET].size == 0)
        return false;
    columns->name = columns->next < table->column_count ? table->columns[columns->next] : SHAPE_NAME;
    columns->next++;
    for (int side = SOURCE; side < SIDES; side++)
        record_take(&columns->records[side], key, &columns->values[side]);
    return true;
}

/* Under a key only the columns that differ are worth showing. Without one, the values are all that names the row. */
static bool next_shown(struct columns *columns)
{
    while (next_column(columns, false))
        if (columns->table->key_count == 0 ||
            !bytes_equal(columns->values[SOURCE].encoded, columns->values[TARGET].encoded))
            return true;
    return false;
}

static void describe_value(struct buf *out, const struct recorded_value *value)
{
    value_describe(out, value->value);
    if (value->size > 0)
        buf_printf(out, " (the start of %" PRIu64 " bytes)", value->size);
}

/* A name may come from a file's header, so it may hold anything. */
static void add_name(struct buf *out, const char *before, const char *name)
{
    buf_add_text(out, before);
    for (; *name; name++)
        buf_add_char(out, (char)((uint8_t)*name < ' ' || *name == 0x7F ? '?' : *name));
}

void difference_write_text(struct buf *out, const struct verified_table *table, const struct difference *difference)
{
    struct columns columns = columns_of(table, difference);
    buf_printf(out, "%-9s", kind_names[difference->kind]);
    for (const char *before = " "; next_column(&columns, true); before = ", ") {
        add_name(out, before, columns.name);
        buf_add_text(out, " = ");
        describe_value(out, &columns.values[SOURCE]);
    }
    bool changed = difference->kind == DIFFERENCE_CHANGED;
    for (size_t shown = 0; next_shown(&columns); shown++) {
        if (shown == MAX_SHOWN_COLUMNS) {
            buf_add_text(out, ", ...");
            break;
        }
        add_name(out, shown == 0 ? (changed ? ": " : " ") : changed ? "; " : ", ", columns.name);
        buf_add_text(out, changed ? " is " : " = ");
        describe_value(out, &columns.values[SOURCE]);
        if (changed) {
            buf_add_text(out, " in the source, ");
            describe_value(out, &columns.values[TARGET]);
            buf_add_text(out, " in the target");
        }
    }
    if (difference->count > 1)
        buf_printf(out, " (%" PRIu64 " times)", difference->count);
}

static void write_value(struct buf *out, const struct recorded_value *recorded)
{
    struct value value = recorded->value;
    if (value.type == TYPE_JSON || (value.type == TYPE_DECIMAL && recorded->size > 0))
        value.type = TYPE_TEXT;
    buf_add_text(out, recorded->size > 0 ? "{\"start\": " : "");
    json_value_write(out, value);
    if (recorded->size > 0)
        buf_printf(out, ", \"bytes\": %" PRIu64 "}", recorded->size);
}

static void write_key(struct buf *out, bool first, const char *name)
{
    buf_add_text(out, first ? "" : ", ");
    json_write_string(out, bytes_of(name));
    buf_add_text(out, ": ");
}

static void write_text(struct buf *out, const char *before, const char *text)
{
    AUTO_BUF masked = {0};
    buf_add_text(out, before);
    secret_mask(&masked, text ? text : "");
    if (text)
        json_write_string(out, buf_bytes(&masked));
    else
        buf_add_text(out, "null");
}

void difference_write_json(struct buf *out, const struct verified_table *table, const struct difference *difference)
{
    struct columns columns = columns_of(table, difference);
    bool changed = difference->kind == DIFFERENCE_CHANGED;
    write_text(out, "{\"table\": ", table->names[TARGET]);
    buf_printf(out, ", \"kind\": \"%s\", \"count\": %" PRIu64 ", \"%s\": {", kind_names[difference->kind],
               difference->count, table->key_count > 0 ? "key" : "row");
    for (bool first = true; next_column(&columns, true); first = false) {
        write_key(out, first, columns.name);
        write_value(out, &columns.values[SOURCE]);
    }
    buf_add_text(out, changed ? "}, \"columns\": {" : "");
    for (bool first = true; next_shown(&columns); first = false) {
        write_key(out, first, columns.name);
        buf_add_text(out, changed ? "{\"source\": " : "");
        write_value(out, &columns.values[SOURCE]);
        if (changed) {
            buf_add_text(out, ", \"target\": ");
            write_value(out, &columns.values[TARGET]);
            buf_add_char(out, '}');
        }
    }
    buf_add_text(out, "}}");
}

bool verified_table_differs(const struct verified_table *table)
{
    return table->lack || (table->change_count > 0 && !table->changes_accepted) ||
           table->missing + table->extra + table->different + table->rejected[SOURCE] + table->rejected[TARGET] > 0;
}

static void write_counts(struct buf *out, const struct verified_table *table, const char *separator)
{
    const struct {
        const char *key;
        uint64_t count;
    } counts[] = {
        {"sourceRows", table->rows[SOURCE]},
        {"targetRows", table->rows[TARGET]},
        {"missing", table->missing},
        {"extra", table->extra},
        {"different", table->different},
        {"sourceRejected", table->rejected[SOURCE]},
        {"targetRejected", table->rejected[TARGET]},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        buf_printf(out, "%s\"%s\": %" PRIu64, separator, counts[i].key, counts[i].count);
}

static void write_table(struct buf *out, const struct verified_table *table)
{
    write_text(out, "{\"source\": ", table->names[SOURCE]);
    write_text(out, ", \"target\": ", table->names[TARGET]);
    buf_printf(out, ", \"status\": \"%s\"",
               table->error                    ? "failed"
               : verified_table_differs(table) ? "different"
                                               : "same");
    write_counts(out, table, ", ");
    write_text(out, ", \"lacks\": ", table->lack);
    write_text(out, ", \"error\": ", table->error);
    buf_add_text(out, ",\n     \"key\": [");
    for (size_t i = 0; i < table->key_count; i++)
        write_text(out, i > 0 ? ", " : "", table->columns[i]);
    buf_add_text(out, "], \"columns\": {");
    for (size_t i = 0, count = 0; i < table->column_count; i++) {
        if (table->column_differences[i] > 0) {
            write_key(out, count++ == 0, table->columns[i]);
            buf_printf(out, "%" PRIu64, table->column_differences[i]);
        }
    }
    buf_add_text(out, "}, \"changes\": [");
    for (size_t i = 0; i < table->change_count; i++) {
        write_text(out, i > 0 ? ", {\"column\": " : "{\"column\": ", table->changes[i].column);
        write_text(out, ", \"change\": ", table->changes[i].what);
        buf_printf(out, ", \"count\": %" PRIu64 "}", table->changes[i].count);
    }
    buf_add_text(out, "], \"differences\": [");
    for (size_t i = 0; i < table->example_count; i++)
        buf_printf(out, "%s\n       %s", i > 0 ? "," : "", table->examples[i].json);
    buf_add_text(out, "]}");
}

void verdict_write_json(struct buf *out, const struct verdict *verdict)
{
    struct verified_table total = {0};
    for (size_t i = 0; i < verdict->table_count; i++) {
        const struct verified_table *table = verdict->tables[i];
        for (int side = SOURCE; side < SIDES; side++) {
            total.rows[side] += table->rows[side];
            total.rejected[side] += table->rejected[side];
        }
        total.missing += table->missing;
        total.extra += table->extra;
        total.different += table->different;
    }
    const char *status = verdict->status == RUN_DONE           ? "same"
                         : verdict->status == VERIFY_DIFFERENT ? "different"
                                                               : run_status_name((enum run_status)verdict->status);
    buf_printf(out, "{\n  \"status\": \"%s\",\n  \"exit\": %d", status, verdict->status);
    write_counts(out, &total, ",\n  ");
    buf_printf(out, ",\n  \"seconds\": %.3f", verdict->seconds);
    write_text(out, ",\n  \"error\": ", verdict->error.kind == ERR_NONE ? NULL : verdict->error.text);
    buf_add_text(out, ",\n  \"tables\": [");
    for (size_t i = 0; i < verdict->table_count; i++) {
        buf_add_text(out, i > 0 ? ",\n    " : "\n    ");
        write_table(out, verdict->tables[i]);
    }
    buf_add_text(out, "]\n}\n");
}
