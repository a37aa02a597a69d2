/* A file's views, triggers and the like, and what SQLite can make of another database's. */
#include "sql/ddl/application.h"

#include "sql/drivers/sqlite/lite.h"
#include "sql/text.h"

static bool find_abilities(struct sql_conn *conn, unsigned *abilities, const char **dialect, struct err *err)
{
    (void)conn, (void)err;
    *dialect = "sqlite";
    *abilities = CAN_CHECK | CAN_DEFER_FOREIGN_KEYS | CAN_SET_DEFAULT | CAN_INDEX_EXPRESSIONS | CAN_INDEX_SOME_ROWS |
                 CAN_IGNORE_CASE | CAN_COMPUTE_ON_READ | CAN_COMPUTE_NOT_NULL | CAN_STORE_BOOLEANS;
    return true;
}

static bool add_object(const struct sql_rows *rows, size_t row, struct sql_objects *objects, struct err *err)
{
    const char *kind = sql_cell_text(rows, row, LITE_TYPE);
    AUTO_BUF name = {0};
    sql_add_name(&name, &sqlite_driver, sql_cell_text(rows, row, LITE_NAME));
    struct sql_object object = {kind, buf_keep(&name, rows->arena, err), PHASE_VIEWS,
                                .table = sql_cell(rows, row, LITE_TABLE),
                                .sql = lite_first_statement(sql_cell_text(rows, row, LITE_STATEMENT), rows->arena)};
    if (!object.name || !object.sql)
        return err_no_memory(err);
    if (strcmp(kind, "trigger") == 0) {
        object.phase = PHASE_TRIGGERS;
        object.pause = arena_printf(rows->arena, "DROP TRIGGER %s", object.name);
        object.resume = object.sql;
    }
    if (strcmp(kind, "virtual table") == 0)
        object.remainder = "it is made, but what it stores is not copied; fill it again";
    object.absorbed = strcmp(kind, "setting") == 0;
    return sql_objects_add(objects, object, rows->arena, err);
}

/* Applications keep the version of their schema in user_version. */
static bool list_objects(struct sql_conn *conn, struct sql_objects *objects, struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    *objects = (struct sql_objects){0};
    if (!sql_execute(conn,
                     "SELECT tbl_name, CASE type WHEN 'table' THEN 'virtual table' ELSE type END, name, sql FROM "
                     "sqlite_master WHERE type IN ('view', 'trigger') OR (type = 'table' AND rootpage = 0) "
                     "UNION ALL SELECT NULL, 'setting', 'user_version', 'PRAGMA user_version = ' || user_version FROM "
                     "pragma_user_version WHERE user_version "
                     "UNION ALL SELECT NULL, 'setting', 'application_id', 'PRAGMA application_id = ' || application_id "
                     "FROM pragma_application_id WHERE application_id",
                     &rows, err))
        return false;
    for (size_t row = 0; row < rows.rows; row++)
        if (!add_object(&rows, row, objects, err))
            return false;
    return true;
}

/* The trigger's own UPDATE changes no other column, so it does not fire the trigger again. */
static void add_renewal(struct buf *sql, const struct sql_design *design, size_t column, const char *value,
                        const char *name)
{
    AUTO_BUF own = {0};
    sql_add_name(&own, &sqlite_driver, design->source.columns[column].field.name);
    buf_add_text(sql, "CREATE TRIGGER ");
    sql_add_name(sql, &sqlite_driver, name);
    buf_printf(sql, " AFTER UPDATE ON %1$s WHEN NEW.%2$s IS OLD.%2$s AND (", design->name, buf_text(&own));
    for (int side = 0; side < 2; side++) {
        buf_add_text(sql, side == 0 ? "0" : ") IS NOT (0");
        for (size_t i = 0; i < design->source.column_count; i++) {
            if (design->source.columns[i].on_update_sql)
                continue;
            buf_add_text(sql, side == 0 ? ", NEW." : ", OLD.");
            sql_add_name(sql, &sqlite_driver, design->source.columns[i].field.name);
            buf_add_text(sql, side == 0 && design->source.columns[i].case_blind ? " COLLATE BINARY" : "");
        }
    }
    buf_printf(sql, ")\nBEGIN UPDATE %s SET %s = %s WHERE _rowid_ = NEW._rowid_; END", design->name, buf_text(&own),
               value);
}

const struct sql_application sqlite_application = {
    .find_abilities = find_abilities,
    .list_objects = list_objects,
    .long_text = "TEXT",
    .add_renewal = add_renewal,
    .renewal_kind = "trigger",
};
