#include "sql/drivers/mysql/binlog/column_plan.h"

#include "base/utf8.h"
#include "sql/drivers/mysql/binlog/numbers.h"
#include "sql/drivers/mysql/binlog/rows.h"
#include "sql/drivers/mysql/labels.h"

enum { TIMESTAMP2 = 17, DATETIME2 = 18, TIME2 = 19, COMPRESSED_BLOB = 140, COMPRESSED_VARCHAR = 141, VECTOR = 242 };
enum { METADATA_NAMES = 4, METADATA_SET_LABELS = 5, METADATA_ENUM_LABELS = 6 };
enum { MAX_COLUMNS = 4200, MAX_DIGITS = 6 };

#define BLOB_TYPES "tinytext text mediumtext longtext tinyblob blob mediumblob longblob"

static const struct logged_type {
    unsigned code;
    enum column_form form;
    unsigned size, metadata_size;
    const char *declared; /* The types that are logged so. */
} logged_types[] = {
    {MYSQL_TYPE_TINY, FORM_NUMBER, 1, 0, "tinyint"},
    {MYSQL_TYPE_SHORT, FORM_NUMBER, 2, 0, "smallint"},
    {MYSQL_TYPE_INT24, FORM_NUMBER, 3, 0, "mediumint"},
    {MYSQL_TYPE_LONG, FORM_NUMBER, 4, 0, "int"},
    {MYSQL_TYPE_LONGLONG, FORM_NUMBER, 8, 0, "bigint"},
    {MYSQL_TYPE_DOUBLE, FORM_NUMBER, 8, 1, "double"},
    {MYSQL_TYPE_FLOAT, FORM_FLOAT, 4, 1, "float"},
    {MYSQL_TYPE_NEWDECIMAL, FORM_DECIMAL, 0, 2, "decimal"},
    {MYSQL_TYPE_BIT, FORM_BITS, 0, 2, "bit"},
    {MYSQL_TYPE_YEAR, FORM_YEAR, 0, 0, "year"},
    {MYSQL_TYPE_DATE, FORM_DATE, 0, 0, "date"},
    {MYSQL_TYPE_DATETIME, FORM_DATETIME, 0, 0, "datetime"},
    {MYSQL_TYPE_TIMESTAMP, FORM_TIMESTAMP, 0, 0, "timestamp"},
    {MYSQL_TYPE_TIME, FORM_TIME, 0, 0, "time"},
    {DATETIME2, FORM_DATETIME, 0, 1, "datetime"},
    {TIMESTAMP2, FORM_TIMESTAMP, 0, 1, "timestamp"},
    {TIME2, FORM_TIME, 0, 1, "time"},
    {MYSQL_TYPE_VARCHAR, FORM_STRING, 0, 2, "varchar varbinary vector"},
    {MYSQL_TYPE_STRING, FORM_STRING, 0, 2, "char binary uuid inet4 inet6 enum set"},
    {MYSQL_TYPE_BLOB, FORM_STRING, 0, 1, BLOB_TYPES},
    {MYSQL_TYPE_GEOMETRY, FORM_STRING, 0, 1,
     "geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection"},
    {VECTOR, FORM_STRING, 0, 1, "vector"},
    {MYSQL_TYPE_JSON, FORM_JSON, 0, 1, "json"},
    {COMPRESSED_BLOB, FORM_COMPRESSED, 0, 1, BLOB_TYPES},
    {COMPRESSED_VARCHAR, FORM_COMPRESSED, 0, 2, "varchar varbinary"},
};

struct planner {
    const struct row_source *source;
    struct arena *arena;
    struct wire metadata;
    struct wire names, set_labels, enum_labels; /* Empty unless binlog_row_metadata is FULL. */
};

static const struct logged_type *find_type(uint8_t code)
{
    for (size_t i = 0; i < COUNT_OF(logged_types); i++)
        if (logged_types[i].code == code)
            return &logged_types[i];
    return NULL;
}

/* The metadata has the real type, and the greatest size with two of its bits hidden in that type. */
static bool plan_fixed_string(struct column_plan *plan, const struct binlog_column *column, unsigned low, unsigned high)
{
    unsigned real_type = low | 0x30, size = high + (((low & 0x30) ^ 0x30) << 4);
    if (real_type == MYSQL_TYPE_ENUM || real_type == MYSQL_TYPE_SET) {
        plan->form = real_type == MYSQL_TYPE_ENUM ? FORM_ENUM : FORM_SET;
        plan->size = high;
        return high <= 8 && column_is(column, plan->form == FORM_ENUM ? "enum" : "set");
    }
    plan->size = size > UINT8_MAX ? 2 : 1;
    plan->digits = size;
    plan->form = column_is(column, "char")     ? FORM_STRING
                 : column_is(column, "binary") ? FORM_BINARY
                 : column_is(column, "uuid")   ? FORM_UUID
                                               : FORM_ADDRESS;
    return !column_is(column, "enum set");
}

/* Gives false if the map and the definition disagree. */
static bool plan_layout(struct column_plan *plan, const struct logged_type *type, const struct binlog_column *column,
                        unsigned metadata)
{
    unsigned low = metadata & 0xFF, high = metadata >> 8;
    plan->form = type->form;
    plan->size = type->size;
    switch (type->form) {
    case FORM_NUMBER:
        plan->sign = column_is_unsigned(column) || type->size == 8 ? 0 : UINT64_C(1) << (type->size * 8 - 1);
        return true;
    case FORM_DECIMAL:
        plan->size = low;
        plan->digits = high;
        return low == column_size(column) && high == column_scale(column);
    case FORM_BITS:
        plan->digits = high * 8 + low;
        plan->size = (plan->digits + 7) / 8;
        return plan->digits == column_size(column) && plan->size <= 8;
    case FORM_DATETIME:
    case FORM_TIMESTAMP:
    case FORM_TIME:
        plan->old = type->metadata_size == 0;
        plan->digits = column_size(column);
        return plan->digits <= MAX_DIGITS && (plan->old || low == plan->digits);
    case FORM_STRING:
    case FORM_COMPRESSED:
    case FORM_JSON:
        if (type->code == MYSQL_TYPE_STRING)
            return plan_fixed_string(plan, column, low, high);
        plan->size = type->metadata_size == 1 ? low : metadata > UINT8_MAX ? 2 : 1;
        return plan->size <= 4;
    default:
        return true;
    }
}

static bool plan_labels(struct planner *planner, struct column_plan *plan, const struct binlog_column *column,
                        struct err *err)
{
    const char **labels, *list = strchr(column->type, '(');
    if (!my_parse_labels(list ? list + 1 : "", &labels, &plan->label_count, planner->arena, err))
        return false;
    plan->labels = ARENA_NEW(planner->arena, struct bytes, plan->label_count + 1);
    if (!plan->labels)
        return err_no_memory(err);
    for (size_t i = 0; i < plan->label_count; i++)
        if (!column->hides_labels || !strchr(labels[i], '?'))
            plan->labels[i] = bytes_of(labels[i]);

    struct wire *logged = plan->form == FORM_ENUM ? &planner->enum_labels : &planner->set_labels;
    uint64_t count = take_packed(logged);
    for (size_t i = 0; i < count && !logged->failed; i++) {
        struct bytes label = take_counted(logged);
        if (i < plan->label_count && !plan->labels[i].data && !plan->charset && utf8_valid(label))
            plan->labels[i] = (struct bytes){arena_copy(planner->arena, label.data, label.size), label.size};
    }
    return true;
}

static bool refuse_mismatch(const char *what, struct err *err)
{
    return err_set(err, ERR_FATAL,
                   "its rows in the binary log do not fit its known definition (%s), as after a change that was not "
                   "logged; copy the table again",
                   what);
}

static bool plan_column(struct planner *planner, size_t index, const struct logged_type *type, struct column_plan *plan,
                        struct err *err)
{
    const struct binlog_column *column = &planner->source->table->columns[index];
    struct bytes name = take_counted(&planner->names);
    plan->name = column->name;
    plan->old = planner->source->old_json;
    plan->type = planner->source->described->schema.fields[index].type;
    plan->charset = planner->source->charsets[index];
    if (!type || !column_is(column, type->declared) || (name.size > 0 && !bytes_is_any_case(name, column->name)) ||
        !plan_layout(plan, type, column, (unsigned)take_le(&planner->metadata, type->metadata_size)))
        return refuse_mismatch(column->name, err);
    return (plan->form != FORM_ENUM && plan->form != FORM_SET) || plan_labels(planner, plan, column, err);
}

/* The catalogue lacks a versioned table's two times, MariaDB's hash for each long unique key, and the row id that
 * some servers give a table without a primary key. */
static bool plan_hidden_columns(struct planner *planner, struct bytes types, struct row_plan *plan)
{
    const struct binlog_table *table = planner->source->table;
    size_t index = table->column_count, numbers = !table_find_key(table, "PRIMARY", false);
    for (size_t i = 0; i < table->key_count; i++)
        numbers += table->keys[i].kind == KEY_UNIQUE;
    for (int times = table->versioned && plan->version_end == SIZE_MAX ? 2 : 0; times > 0; times--, index++) {
        if (index >= types.size || types.data[index] != TIMESTAMP2 || wire_byte(&planner->metadata) != MAX_DIGITS)
            return false;
        plan->columns[index] = (struct column_plan){.form = FORM_TIMESTAMP, .type = TYPE_INSTANT, .digits = MAX_DIGITS};
        plan->version_end = index;
    }
    for (; index < types.size; index++) {
        if (types.data[index] != MYSQL_TYPE_LONGLONG || numbers-- == 0)
            return false;
        plan->columns[index] = (struct column_plan){.form = FORM_NUMBER, .type = TYPE_INT, .size = 8};
    }
    return true;
}

static bool fill_plan(struct planner *planner, struct wire in, struct row_plan *plan, struct err *err)
{
    const struct binlog_table *table = planner->source->table;
    struct bytes types = take_counted(&in);
    planner->metadata = wire_of(take_counted(&in));
    planner->names = planner->set_labels = planner->enum_labels = wire_of(bytes_of(""));
    wire_take(&in, (types.size + 7) / 8);
    while (wire_left(&in) > 0) {
        uint8_t field = wire_byte(&in);
        struct wire value = wire_of(take_counted(&in));
        planner->names = field == METADATA_NAMES ? value : planner->names;
        planner->set_labels = field == METADATA_SET_LABELS ? value : planner->set_labels;
        planner->enum_labels = field == METADATA_ENUM_LABELS ? value : planner->enum_labels;
    }
    if (in.failed || types.size == 0 || types.size > MAX_COLUMNS)
        return refuse_damaged("table map", err);
    if (types.size < table->column_count)
        return refuse_mismatch("fewer columns", err);
    *plan = (struct row_plan){planner->source->described, ARENA_NEW(planner->arena, struct column_plan, types.size),
                              types.size, SIZE_MAX};
    if (!plan->columns)
        return err_no_memory(err);
    for (size_t i = 0; i < table->column_count; i++) {
        if (!plan_column(planner, i, find_type((uint8_t)types.data[i]), &plan->columns[i], err))
            return false;
        plan->version_end = table->versioned && table->columns[i].ends_version ? i : plan->version_end;
    }
    if (!plan_hidden_columns(planner, types, plan))
        return refuse_mismatch("other columns", err);
    return !planner->metadata.failed || refuse_damaged("table map", err);
}

const struct row_plan *rows_plan(const struct row_source *source, struct bytes layout, struct arena *arena,
                                 struct err *err)
{
    struct planner planner = {.source = source, .arena = arena};
    struct row_plan *plan = ARENA_NEW(arena, struct row_plan, 1);
    if (!plan)
        err_no_memory(err);
    return plan && fill_plan(&planner, wire_of(layout), plan, err) ? plan : NULL;
}
