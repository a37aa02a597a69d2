#include "sql/drivers/mysql/binlog/follow/obstacles.h"

#include <mysqld_error.h>

#include "sql/drivers/mysql/binlog/dump.h"
#include "sql/drivers/mysql/binlog/follow/catalog.h"
#include "sql/text.h"

#define RESTART " under [mysqld] in the server's configuration, and restart it"

struct inspection {
    struct sql_conn *conn;
    struct log_faults *faults;
    struct arena *arena;
    bool mariadb;
    const char *account; /* As GRANT names it. */
    struct sql_rows variables, status;
};

static bool add(struct inspection *inspection, const char *what, const char *remedy, struct err *err)
{
    return log_add_fault(inspection->faults, (struct log_fault){what, remedy}, inspection->arena, err);
}

static const char *variable(const struct inspection *inspection, const char *name)
{
    for (size_t i = 0; i < inspection->variables.rows; i++)
        if (strcmp(sql_cell_text(&inspection->variables, i, 0), name) == 0)
            return sql_cell_text(&inspection->variables, i, 1);
    return "";
}

static bool is_set_to(const struct inspection *inspection, const char *name, const char *value)
{
    return strcmp(variable(inspection, name), value) == 0;
}

static bool read_account(struct inspection *inspection, struct err *err)
{
    struct sql_rows rows = {.arena = inspection->arena};
    if (!sql_execute(inspection->conn, "SELECT CURRENT_USER()", &rows, err))
        return false;
    const char *user = sql_cell_text(&rows, 0, 0), *sign = strrchr(user, '@');
    AUTO_BUF account = {0};
    buf_add_quoted(&account, sign ? bytes_between(user, sign) : bytes_of(user), '\'');
    buf_add_char(&account, '@');
    buf_add_quoted(&account, bytes_of(sign ? sign + 1 : "%"), '\'');
    inspection->account = buf_keep(&account, inspection->arena, err);
    return inspection->account != NULL;
}

static bool is_denial(const struct err *err)
{
    return err->native == ER_SPECIFIC_ACCESS_DENIED_ERROR || err->native == ER_ACCESS_DENIED_ERROR ||
           err->native == ER_DBACCESS_DENIED_ERROR || err->native == ER_TABLEACCESS_DENIED_ERROR;
}

static bool add_grant(struct inspection *inspection, const char *deed, const char *privilege, const char *on,
                      struct err *err)
{
    return add(inspection, arena_printf(inspection->arena, "the user may not %s", deed),
               arena_printf(inspection->arena, "GRANT %s ON %s TO %s;", privilege, on, inspection->account), err);
}

static bool check_replica(struct inspection *inspection, struct err *err)
{
    if (is_set_to(inspection, "log_slave_updates", "ON") || is_set_to(inspection, "log_replica_updates", "ON"))
        return true;
    struct sql_rows rows = {.arena = inspection->arena};
    bool renamed = mysql_get_server_version(my_conn_of(inspection->conn)->mysql) >= 80022;
    const char *sql = inspection->mariadb ? "SHOW ALL SLAVES STATUS"
                      : renamed           ? "SHOW REPLICA STATUS"
                                          : "SHOW SLAVE STATUS";
    if (!sql_execute(inspection->conn, sql, &rows, err)) {
        if (!is_denial(err))
            return false;
        return add_grant(inspection, "see whether the server is a replica that leaves changes out of its binary log",
                         inspection->mariadb ? "SLAVE MONITOR" : "REPLICATION CLIENT", "*.*", err);
    }
    return rows.rows == 0 || add(inspection, "the server is a replica, and does not log the changes that it replicates",
                                 "set log_slave_updates = ON" RESTART, err);
}

static bool check_settings(struct inspection *inspection, struct err *err)
{
    if (!is_set_to(inspection, "log_bin", "ON") &&
        !add(inspection, "the server keeps no binary log", "set log_bin = binlog and server_id = 1" RESTART, err))
        return false;
    if (!is_set_to(inspection, "binlog_format", "ROW") &&
        !add(inspection,
             arena_printf(inspection->arena, "binlog_format is %s, so the log lacks rows",
                          variable(inspection, "binlog_format")),
             "SET GLOBAL binlog_format = 'ROW'; put the same in the server's configuration, and let its clients "
             "connect anew",
             err))
        return false;
    if (*variable(inspection, "binlog_row_value_options") && is_set_to(inspection, "binlog_row_image", "MINIMAL") &&
        !add(inspection, "the log has partial updates of JSON without the old values",
             "SET PERSIST binlog_row_image = 'FULL';", err))
        return false;
    return check_replica(inspection, err);
}

static bool read_first_event(struct sql_login *login, struct binlog_place *place, struct err *err)
{
    struct dump dump;
    struct binlog_event event;
    bool ok = dump_open(&dump, login, place, err) && sql_enter(dump.conn, "reading the binary log", err);
    ok = ok && sql_leave(dump.conn, dump_next(&dump, &event, err), err);
    dump_close(&dump);
    return ok;
}

static bool check_access(struct inspection *inspection, struct err *err)
{
    AUTO_PLACE present = {0};
    if (!place_read_present(inspection->conn, &present, err))
        return is_denial(err) &&
               add_grant(inspection, "see the binary log", "REPLICATION CLIENT, REPLICATION SLAVE", "*.*", err);
    if (!place_read_status(inspection->conn, &inspection->status, err))
        return false;
    struct binlog_place start = {.offset = present.offset};
    start.offset.bytes = 4;
    return read_first_event(inspection->conn->login, &start, err) ||
           (is_denial(err) && add_grant(inspection, "read the binary log", "REPLICATION SLAVE", "*.*", err));
}

static bool lists(const char *list, const char *name)
{
    for (struct bytes rest = bytes_of(list), part; bytes_next_part(&rest, ',', &part);)
        if (bytes_is(part, name))
            return true;
    return false;
}

/* The privilege is checked before the table is looked for, so a name that no table has tells it, and locks nothing. */
static bool check_schema(struct inspection *inspection, const char *schema, struct err *err)
{
    const char *only = my_named_text(&inspection->status, 0, "Binlog_Do_DB");
    if ((*only ? !lists(only, schema) : lists(my_named_text(&inspection->status, 0, "Binlog_Ignore_DB"), schema)) &&
        !add(inspection, arena_printf(inspection->arena, "the binary log leaves out the database %s", schema),
             "remove binlog_do_db and binlog_ignore_db" RESTART, err))
        return false;
    AUTO_BUF name = {0};
    sql_add_name(&name, inspection->conn->driver, schema);
    if (inspection->mariadb)
        return true;
    if (sql_runf(inspection->conn, NULL, err, "LOCK TABLES %s.`rowferry: no such table` READ", buf_text(&name)))
        return sql_execute(inspection->conn, "UNLOCK TABLES", NULL, err);
    if (err->native != ER_DBACCESS_DENIED_ERROR)
        return sql_may_go_on(inspection->conn, err);
    buf_add_text(&name, ".*");
    return add_grant(inspection, "lock tables for the moment in which a snapshot opens", "LOCK TABLES", buf_text(&name),
                     err);
}

/* An engine without transactions has no snapshots. Changes made during its copy come again, which needs a key. */
static bool check_table(struct inspection *inspection, const struct log_table *table, struct err *err)
{
    struct arena *arena = inspection->arena;
    struct sql_rows rows = {.arena = arena};
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "SELECT ENGINE FROM information_schema.TABLES WHERE ");
    my_add_table_match(&sql, "TABLE_SCHEMA", "TABLE_NAME", table->sql_name);
    if (!sql_run(inspection->conn, &sql, &rows, err))
        return false;
    const char *engine = sql_cell(&rows, 0, 0);
    if (rows.rows > 0 && (!engine || word_is_in_any_case(engine, "MRG_MyISAM FEDERATED CONNECT SPIDER")))
        return add(inspection,
                   arena_printf(arena, "%s has no rows of its own, so the log lacks its changes", table->name),
                   "follow the tables that it reads", err);
    const struct binlog_table *defined = binlog_catalog_read(inspection->conn, table, arena, err);
    if (!defined)
        return is_denial(err) && add_grant(inspection, arena_printf(arena, "read all of %s", table->name), "SELECT",
                                           table->sql_name, err);
    if (!engine || my_engine_has_transactions(engine) || table_find_key(defined, "PRIMARY", false))
        return true;
    return add(inspection, arena_printf(arena, "%s has neither transactions nor a primary key", table->name),
               arena_printf(arena, "ALTER TABLE %s ENGINE = InnoDB;", table->sql_name), err);
}

bool binlog_list_obstacles(struct sql_conn *conn, const struct log_table *tables, size_t count,
                           struct log_faults *faults, struct arena *arena, struct err *err)
{
    struct inspection inspection = {
        conn, faults, arena, my_conn_of(conn)->mariadb, .variables.arena = arena, .status.arena = arena};
    if (!sql_execute(conn,
                     "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('log_bin', 'binlog_format', 'binlog_row_image', "
                     "'binlog_row_value_options', 'log_slave_updates', 'log_replica_updates')",
                     &inspection.variables, err))
        return false;
    if (!read_account(&inspection, err) || !check_settings(&inspection, err))
        return false;
    if (is_set_to(&inspection, "log_bin", "ON") && !check_access(&inspection, err))
        return false;
    const char *last_schema = "";
    for (size_t i = 0; i < count; i++) {
        const char *schema = binlog_catalog_name_of(&tables[i], arena).schema;
        if (!schema)
            return err_no_memory(err);
        if (strcmp(schema, last_schema) != 0 && !check_schema(&inspection, schema, err))
            return false;
        if (!check_table(&inspection, &tables[i], err))
            return false;
        last_schema = schema;
    }
    return true;
}
