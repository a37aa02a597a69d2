#include "tools/verify/report.h"

#include <inttypes.h>

#include "base/json/write.h"
#include "base/secret.h"
#include "format/columns/json_value.h"
#include "tools/verify/record.h"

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
    bool two_sided = difference->kind == DIFFERENCE_VALUES;
    for (size_t shown = 0; next_shown(&columns); shown++) {
        if (shown == MAX_SHOWN_COLUMNS) {
            buf_add_text(out, ", ...");
            break;
        }
        add_name(out, shown == 0 ? (two_sided ? ": " : " ") : two_sided ? "; " : ", ", columns.name);
        buf_add_text(out, two_sided ? " is " : " = ");
        describe_value(out, &columns.values[SOURCE]);
        if (two_sided) {
            buf_add_text(out, " in the source, ");
            describe_value(out, &columns.values[TARGET]);
            buf_add_text(out, " in the target");
        }
    }
    if (difference->count > 1)
        buf_printf(out, " (%" PRIu64 " times)", difference->count);
}

static void put_value(struct json_writer *json, const char *key, const struct recorded_value *recorded)
{
    struct value value = recorded->value;
    if (value.type == TYPE_JSON || (value.type == TYPE_DECIMAL && recorded->size > 0))
        value.type = TYPE_TEXT;
    if (recorded->size == 0) {
        json_value_write(json_put_key(json, key), value);
        return;
    }
    json_begin_object(json, key);
    json_value_write(json_put_key(json, "start"), value);
    json_put_uint(json, "bytes", recorded->size);
    json_end_object(json);
}

static void put_masked(struct json_writer *json, const char *key, const char *text)
{
    AUTO_BUF masked = {0};
    secret_mask(&masked, text ? text : "");
    json_put_string(json, key, text ? buf_text(&masked) : NULL);
}

void difference_write_json(struct buf *out, const struct verified_table *table, const struct difference *difference)
{
    struct json_writer json = json_spaced(out, 0);
    struct columns columns = columns_of(table, difference);
    bool two_sided = difference->kind == DIFFERENCE_VALUES;
    json_begin_object(&json, NULL);
    put_masked(&json, "table", table->names[TARGET]);
    json_put_string(&json, "kind", kind_names[difference->kind]);
    json_put_uint(&json, "count", difference->count);
    json_begin_object(&json, table->key_count > 0 ? "key" : "row");
    while (next_column(&columns, true))
        put_value(&json, columns.name, &columns.values[SOURCE]);
    if (two_sided) {
        json_end_object(&json);
        json_begin_object(&json, "columns");
    }
    while (next_shown(&columns)) {
        if (two_sided) {
            json_begin_object(&json, columns.name);
            put_value(&json, "source", &columns.values[SOURCE]);
            put_value(&json, "target", &columns.values[TARGET]);
            json_end_object(&json);
        } else {
            put_value(&json, columns.name, &columns.values[SOURCE]);
        }
    }
    json_end_object(&json);
    json_end_object(&json);
}

bool verified_table_differs(const struct verified_table *table)
{
    return table->lack || (table->adjustment_count > 0 && !table->adjustments_accepted) ||
           table->missing + table->extra + table->different + table->rejected[SOURCE] + table->rejected[TARGET] > 0;
}

static void put_counters(struct json_writer *json, const struct verified_table *table)
{
    json_put_uint(json, "sourceRows", table->rows[SOURCE]);
    json_put_uint(json, "targetRows", table->rows[TARGET]);
    json_put_uint(json, "missing", table->missing);
    json_put_uint(json, "extra", table->extra);
    json_put_uint(json, "different", table->different);
    json_put_uint(json, "sourceRejected", table->rejected[SOURCE]);
    json_put_uint(json, "targetRejected", table->rejected[TARGET]);
}

/* Each example gets a line of its own, though the rest of its table is on one. */
static void put_examples(struct json_writer *json, const struct verified_table *table)
{
    int broken_levels = json->broken_levels;
    json_begin_array(json, "differences");
    json->broken_levels = json->depth;
    for (size_t i = 0; i < table->example_count; i++)
        json_put_raw(json, NULL, table->examples[i].json);
    json->broken_levels = broken_levels;
    json_end_array(json);
}

static void put_repair(struct json_writer *json, const struct table_repair *repair)
{
    json_begin_object(json, "repair");
    json_put_uint(json, "inserted", repair->inserted);
    json_put_uint(json, "updated", repair->updated);
    json_put_uint(json, "deleted", repair->deleted);
    json_put_uint(json, "settled", repair->settled);
    json_put_uint(json, "left", repair->left);
    json_put_string(json, "reason", repair->reason);
    json_end_object(json);
}

static void put_table(struct json_writer *json, const struct verified_table *table, const struct table_repair *repair)
{
    json_begin_object(json, NULL);
    put_masked(json, "source", table->names[SOURCE]);
    put_masked(json, "target", table->names[TARGET]);
    json_put_string(json, "status", table->error ? "failed" : verified_table_differs(table) ? "different" : "same");
    put_counters(json, table);
    put_masked(json, "lacks", table->lack);
    put_masked(json, "error", table->error);
    json_begin_array(json, "key");
    for (size_t i = 0; i < table->key_count; i++)
        put_masked(json, NULL, table->columns[i]);
    json_end_array(json);
    json_begin_object(json, "columns");
    for (size_t i = 0; i < table->column_count; i++)
        if (table->column_differences[i] > 0)
            json_put_uint(json, table->columns[i], table->column_differences[i]);
    json_end_object(json);
    json_begin_array(json, "changes");
    for (size_t i = 0; i < table->adjustment_count; i++) {
        json_begin_object(json, NULL);
        put_masked(json, "column", table->adjustments[i].column);
        put_masked(json, "change", table->adjustments[i].what);
        json_put_uint(json, "count", table->adjustments[i].count);
        json_end_object(json);
    }
    json_end_array(json);
    if (repair)
        put_repair(json, repair);
    put_examples(json, table);
    json_end_object(json);
}

struct table_repair verdict_total_repair(const struct verdict *verdict)
{
    struct table_repair total = {0};
    for (const struct table_repair *repair = verdict->repairs; repair < verdict->repairs + verdict->table_count;
         repair++) {
        total.inserted += repair->inserted;
        total.updated += repair->updated;
        total.deleted += repair->deleted;
        total.settled += repair->settled;
        total.left += repair->left;
        total.reason = total.reason ? total.reason : repair->reason;
    }
    return total;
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
    const char *status = verdict->status == RUN_DONE           ? (verdict->repairs ? "repaired" : "same")
                         : verdict->status == VERIFY_DIFFERENT ? "different"
                                                               : run_status_name((enum run_status)verdict->status);
    struct json_writer json = json_spaced(out, 2);
    json_begin_object(&json, NULL);
    json_put_string(&json, "status", status);
    json_put_int(&json, "exit", verdict->status);
    put_counters(&json, &total);
    if (verdict->repairs) {
        struct table_repair repairs = verdict_total_repair(verdict);
        put_repair(&json, &repairs);
        json_put_bool(&json, "dryRun", verdict->dry_run);
    }
    json_put_fixed(&json, "seconds", verdict->seconds, 3);
    put_masked(&json, "error", verdict->error.kind == ERR_NONE ? NULL : verdict->error.text);
    json_begin_array(&json, "tables");
    for (size_t i = 0; i < verdict->table_count; i++)
        put_table(&json, verdict->tables[i], verdict->repairs ? &verdict->repairs[i] : NULL);
    json_end_array(&json);
    json_end_object(&json);
    buf_add_char(out, '\n');
}
