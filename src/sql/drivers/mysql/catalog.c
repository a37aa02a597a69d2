/* What the server says about its tables. SHOW takes a name as the job wrote it, so none has to be taken apart. */
#include "base/number/number.h"
#include "sql/drivers/mysql/my.h"
#include "sql/text.h"

const char *my_named_text(const struct sql_rows *rows, size_t row, const char *name)
{
    const char *cell = sql_cell_named(rows, row, name);
    return cell ? cell : "";
}

static bool is_whole_column(const struct sql_rows *rows, size_t row)
{
    const char *kind = my_named_text(rows, row, "Index_type");
    return sql_cell_named(rows, row, "Column_name") && strcmp(kind, "FULLTEXT") != 0 && strcmp(kind, "SPATIAL") != 0;
}

/* Rows of one index are together, and the primary key's come first. */
static bool read_keys(struct sql_conn *conn, const char *table, struct sql_keys *keys, size_t *unique_count,
                      struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    *keys = (struct sql_keys){0};
    if (!sql_runf(conn, &rows, err, "SHOW INDEX FROM %s", table)) {
        /* A user with privileges on some columns only may not ask. */
        if (!conn->broken && err->kind == ERR_FATAL && conn->purpose == SQL_READ)
            err->kind = ERR_CONFIG;
        return false;
    }
    for (size_t first = 0, end; first < rows.rows; first = end) {
        const char *name = my_named_text(&rows, first, "Key_name");
        bool usable = true, prefixed = false, unique = strcmp(my_named_text(&rows, first, "Non_unique"), "0") == 0;
        for (end = first; end < rows.rows && strcmp(my_named_text(&rows, end, "Key_name"), name) == 0; end++) {
            usable &= is_whole_column(&rows, end);
            prefixed |= sql_cell_named(&rows, end, "Sub_part") != NULL;
        }
        /* A key on a column's prefix also matches rows with other values, so it counts as a second unique key. */
        *unique_count += unique ? 1 + prefixed : 0;
        if (!usable)
            continue;
        if (!sql_keys_add(keys, strcmp(name, "PRIMARY") == 0, unique, conn->login->arena, err))
            return false;
        for (size_t row = first; row < end; row++)
            if (!sql_keys_add_column(keys, my_named_text(&rows, row, "Column_name"),
                                     strcmp(my_named_text(&rows, row, "Null"), "YES") == 0, conn->login->arena, err))
                return false;
    }
    return true;
}

bool my_describe_keys(struct sql_conn *conn, const char *table, struct sql_keys *keys, struct err *err)
{
    size_t unique_count = 0;
    return read_keys(conn, table, keys, &unique_count, err);
}

static bool read_column(struct my_conn *conn, const struct sql_rows *rows, size_t row, struct sql_column *column,
                        struct err *err)
{
    const char *extra = my_named_text(rows, row, "Extra");
    bool not_null = strcmp(my_named_text(rows, row, "Null"), "NO") == 0;
    bool computed = strcasestr(extra, "VIRTUAL") || strcasestr(extra, "STORED") || strcasestr(extra, "PERSISTENT");
    column->automatic = strcasestr(extra, "auto_increment") != NULL;
    column->invisible = strcasestr(extra, "INVISIBLE") != NULL;
    column->field = (struct field){
        .name = my_named_text(rows, row, "Field"),
        .declared = my_named_text(rows, row, "Type"),
        .flags = (not_null && !column->automatic ? FIELD_NOT_NULL : 0) | (computed ? FIELD_COMPUTED : 0),
    };
    column->not_null = not_null;
    column->collation = sql_cell_named(rows, row, "Collation");
    column->required = not_null && !column->automatic && !computed && !sql_cell_named(rows, row, "Default") &&
                       !starts_with(column->field.declared, "enum") &&
                       !starts_with(column->field.declared, "timestamp");
    return my_read_column_type(conn, &column->field, sql_cell_named(rows, row, "Collation"), err);
}

bool my_engine_has_transactions(const char *engine)
{
    return url_word_index("MyISAM Aria MEMORY HEAP CSV ARCHIVE MRG_MyISAM FEDERATED CONNECT", engine) < 0;
}

static bool read_engine(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    /* A view, or a table that we may not ask about, counts as having transactions: a rollback says if it has none. */
    table->transactional = true;
    if (!sql_runf(conn, &rows, err, "SHOW CREATE TABLE %s", name))
        return !conn->broken && err->kind != ERR_CANCELLED;
    /* Under sql_mode ANSI, MariaDB leaves the table's options out. */
    if (!strstr(sql_cell_text(&rows, 0, 1), "\n) ENGINE=") && my_conn_of(conn)->mariadb &&
        !sql_runf(conn, &rows, err,
                  "SET STATEMENT sql_mode = IF(@@sql_mode LIKE '%%ANSI_QUOTES%%', 'ANSI_QUOTES', '') FOR SHOW CREATE "
                  "TABLE %s",
                  name))
        return !conn->broken && err->kind != ERR_CANCELLED;
    const char *engine = strstr(sql_cell_text(&rows, 0, 1), "\n) ENGINE=");
    if (!engine)
        return true;
    engine += strlen("\n) ENGINE=");
    const char *word = arena_copy(&scratch, engine, strcspn(engine, " \n"));
    if (!word)
        return err_no_memory(err);
    table->transactional = my_engine_has_transactions(word);
    return true;
}

bool my_describe_columns(struct sql_conn *conn, const char *name, struct sql_table *table, struct sql_rows *rows,
                         struct err *err)
{
    if (!sql_runf(conn, rows, err, "SHOW FULL COLUMNS FROM %s", name))
        return false;
    table->columns = ARENA_NEW(rows->arena, struct sql_column, rows->rows);
    if (!table->columns)
        return err_no_memory(err);
    table->column_count = rows->rows;
    for (size_t row = 0; row < rows->rows; row++)
        if (!read_column(my_conn_of(conn), rows, row, &table->columns[row], err))
            return false;
    return true;
}

/* Even a binary collation takes "a" and "a " for equal, unless it has no padding. */
static void mark_folding_keys(struct sql_table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const char *collation = table->columns[i].collation;
        bool folds = collation && !strstr(collation, "nopad_bin") && !strstr(collation, "0900_bin");
        for (size_t k = 0; folds && k < table->keys.count; k++)
            table->keys.items[k].folds |= sql_key_has(&table->keys.items[k], table->columns[i].field.name);
    }
}

bool my_describe_table(struct sql_conn *conn, const char *name, struct sql_table *table, struct err *err)
{
    size_t unique_count = 0;
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!my_describe_columns(conn, name, table, &rows, err))
        return false;
    if (!read_keys(conn, name, &table->keys, &unique_count, err))
        return false;
    if (!read_engine(conn, name, table, err))
        return false;
    table->bulk_loadable = table->transactional;
    table->unconstrained = unique_count <= 1;
    mark_folding_keys(table);
    return true;
}

bool my_identify_table(struct sql_conn *conn, const char *name, struct buf *out, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows rows = {.arena = &scratch};
    const char *dot = sql_schema_dot(name);
    if (!dot && !sql_execute(conn, "SELECT DATABASE()", &rows, err))
        return false;
    if (dot)
        sql_unquote(out, bytes_between(name, dot));
    else
        buf_add_text(out, sql_cell_text(&rows, 0, 0));
    buf_add_char(out, '.');
    sql_add_bare_name(out, name);
    /* OceanBase's tenants share an address. */
    buf_printf(out, " %s%s", conn->login->url.tenant ? conn->login->url.tenant : "", strchrnul(conn->login->user, '@'));
    return true;
}

void my_add_schema_match(struct buf *out, const char *schema_column, const char *table)
{
    const char *dot = sql_schema_dot(table);
    AUTO_BUF name = {0};
    buf_printf(out, "%s = %s", schema_column, dot ? "" : "DATABASE()");
    if (dot) {
        sql_unquote(&name, bytes_between(table, dot));
        my_add_text_literal(out, buf_bytes(&name));
    }
}

void my_add_table_match(struct buf *out, const char *schema_column, const char *name_column, const char *table)
{
    AUTO_BUF name = {0};
    sql_add_bare_name(&name, table);
    buf_printf(out, "%s = ", name_column);
    my_add_text_literal(out, buf_bytes(&name));
    buf_add_text(out, " AND ");
    my_add_schema_match(out, schema_column, table);
}

bool my_has_triggers(struct sql_conn *conn, const char *table, bool *found, struct err *err)
{
    AUTO_ARENA scratch = {0};
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "SELECT 1 FROM information_schema.TRIGGERS WHERE EVENT_MANIPULATION = 'INSERT' AND ");
    my_add_table_match(&sql, "EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE", table);
    struct sql_rows rows = {.arena = &scratch};
    bool ok = sql_run(conn, &sql, &rows, err);
    *found = rows.rows > 0;
    return ok;
}

bool my_estimate_rows(struct sql_conn *conn, const char *table, uint64_t *rows, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows plan = {.arena = &scratch};
    if (!sql_runf(conn, &plan, err, "EXPLAIN SELECT 1 FROM %s", table))
        return false;
    if (!uint_parse(bytes_of(my_named_text(&plan, 0, "rows")), rows))
        *rows = 0;
    return true;
}

bool my_check_replica(struct sql_conn *conn, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows state = {.arena = &scratch};
    struct sql_rows status = {.arena = &scratch};
    if (!sql_execute(conn, "SELECT @@read_only, TIME_TO_SEC(CURTIME())", &state, err))
        return false;
    if (sql_cell_int(&state, 0, 0) == 0)
        return true;
    bool new_words = !my_conn_of(conn)->mariadb && mysql_get_server_version(my_conn_of(conn)->mysql) >= 80022;
    if (!sql_execute(conn, new_words ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS", &status, err))
        return false;
    int64_t lag = 0;
    if (strcmp(my_named_text(&status, 0, new_words ? "Replica_IO_Running" : "Slave_IO_Running"), "Yes") != 0 ||
        strcmp(my_named_text(&status, 0, new_words ? "Replica_SQL_Running" : "Slave_SQL_Running"), "Yes") != 0 ||
        !int_parse(bytes_of(my_named_text(&status, 0, new_words ? "Seconds_Behind_Source" : "Seconds_Behind_Master")),
                   &lag))
        return err_set(err, ERR_FATAL, "checkSlave: the server is read-only, and its replication is not running");
    return lag <= sql_cell_int(&state, 0, 1) ||
           err_set(err, ERR_FATAL, "checkSlave: the replica has not yet reached midnight");
}
