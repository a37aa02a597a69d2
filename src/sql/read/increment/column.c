#include "sql/read/increment/column.h"

#include "base/log.h"
#include "base/number/number.h"
#include "data/value_text.h"
#include "job/config/options.h"
#include "sql/read/increment/aggregate.h"
#include "sql/text.h"

#define DEFAULT_TIME_OVERLAP "10m"

enum { DEFAULT_ID_OVERLAP = 1000 };

static bool describe_column(struct advance *advance, struct err *err)
{
    const struct read_table *table = advance->table;
    struct sql_table described = {0};
    if (table->select.name &&
        !advance->conn->driver->describe_table(advance->conn, table->select.name, &described, err) &&
        !sql_may_go_on(advance->conn, err))
        return false;
    const struct sql_column *column = NULL;
    for (size_t i = 0; i < described.column_count; i++)
        column = sql_names(advance->column, described.columns[i].field.name) ? &described.columns[i] : column;
    for (size_t i = 0; i < table->keys.count; i++)
        advance->indexed |= sql_names(advance->column, table->keys.items[i].columns[0]);
    if (column && !advance->indexed)
        log_warn("%s: no index starts with the cursor column %s, so every run scans the whole table",
                 table->select.name, advance->column);
    advance->scanned = column && !advance->indexed && advance->conn->driver->ddl;
    advance->nullable = !column || !column->not_null;
    advance->automatic = column && column->automatic && advance->conn->driver->ddl;
    return true;
}

static bool read_overlap(struct advance *advance, struct err *err)
{
    const char *text = advance->increment->overlap;
    advance->overlap = DEFAULT_ID_OVERLAP;
    if (advance_by_id(advance))
        return !text || int_parse(bytes_of(text), &advance->overlap) ||
               err_set(err, ERR_CONFIG,
                       "it holds ids, so overlap must be a count and not \"%s\"; for epoch time set unit to s or ms",
                       text);
    if (!options_parse_duration(bytes_of(text ? text : DEFAULT_TIME_OVERLAP), &advance->overlap))
        return err_set(err, ERR_CONFIG, "it holds times, so overlap must be a duration such as 10m");
    advance->overlap *= 1000;
    return true;
}

static bool choose_type(struct advance *advance, struct err *err)
{
    const struct selection *selection = &advance->table->select;
    AUTO_BUF rest = {0};
    selection_add_from(&rest, selection, NULL);
    struct sql_select select = {advance->column, buf_text(&rest)};
    if (!buf_ok(&rest, err) || !advance->conn->driver->describe_query(advance->conn, select, &advance->shape, err))
        return false;
    /* SQLite reads an unknown name in double quotes as a text. That passes here, and is refused as the sample. */
    const struct field *field = &advance->shape.schema.fields[0];
    struct aggregate sample = {0};
    if (cursor_type_needs_sample(field) && !aggregate_newest(advance, &sample, NO_POINT, NO_POINT, err))
        return false;
    advance->has_type = !cursor_type_needs_sample(field) || sample.value;
    const char *from = json_get_string(advance->cursor, "from");
    if (!advance->has_type)
        return true;
    if (!cursor_type_choose(&advance->type, field, sample.value, advance->increment->unit,
                            advance->conn->login->host->rules->zone, err))
        return false;
    if (!read_overlap(advance, err))
        return false;
    if (from && !cursor_type_parse(&advance->type, from, &advance->from, err))
        return false;
    advance->from = advance_exact_bound(advance, advance->from, -1);
    return !from || advance->from != NO_POINT ||
           err_set(err, ERR_CONFIG, "\"%.60s\" is not a day of the calendar", from);
}

bool cursor_column_examine(struct advance *advance, struct err *err)
{
    if (!choose_type(advance, err))
        return err_wrap(err, "column %s", advance->column);
    return describe_column(advance, err);
}
