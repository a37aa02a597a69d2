/* One prepared statement, run for each row. A statement that fails leaves nothing, so no batch is ever retried. */
#include <stdio.h>
#include <stdlib.h>

#include "sql/drivers/sqlite/lite.h"
#include "sql/text.h"
#include "sql/upsert.h"
#include "sql/wire_text.h"

struct lite_loader {
    struct lite_conn *conn;
    const struct sql_target *target;
    struct buf sql;
    sqlite3_stmt *statement;
    size_t last_row; /* The last row that was tried. */
};

/* OR ABORT overrides the conflict clauses in the table's triggers too, so it is sent only where it is needed. */
const char *lite_insert_verb(const struct sql_conn *conn, const struct sql_target *target)
{
    const struct host *host = conn->login->host;
    return target->table->hides_conflicts && (host->exact || host->incremental) ? "INSERT OR ABORT" : "INSERT";
}

static void write_insert(struct buf *sql, const struct sql_conn *conn, const struct sql_target *target)
{
    bool replaces = target->mode == SQL_REPLACE && !target->one_key;
    buf_printf(sql, "%s INTO %s (", replaces ? "REPLACE" : lite_insert_verb(conn, target), target->name);
    sql_add_columns(sql, &sqlite_driver, target);
    for (size_t i = 0; i < target->sent_count; i++)
        buf_add_text(sql, i > 0 ? ", ?" : ") VALUES (?");
    buf_add_char(sql, ')');
    if (!replaces)
        sql_add_on_conflict(sql, &sqlite_driver, target);
}

struct sql_loader *lite_open_loader(struct sql_conn *conn, const struct sql_target *target, struct err *err)
{
    struct lite_loader *loader = calloc(1, sizeof *loader);
    if (!loader) {
        err_no_memory(err);
        return NULL;
    }
    *loader = (struct lite_loader){.conn = lite_conn_of(conn), .target = target};
    if (target->statement)
        buf_add_text(&loader->sql, target->statement);
    else
        write_insert(&loader->sql, conn, target);
    const char *sql = buf_text(&loader->sql);
    if (buf_ok(&loader->sql, err) && (loader->statement = lite_prepare(loader->conn, sql, err)))
        return (struct sql_loader *)loader;
    lite_close_loader((struct sql_loader *)loader);
    return NULL;
}

void lite_close_loader(struct sql_loader *any)
{
    struct lite_loader *loader = (struct lite_loader *)any;
    (void)sqlite3_finalize(loader->statement);
    buf_free(&loader->sql);
    free(loader);
}

bool lite_check_target(struct sql_conn *conn, const struct sql_target *target, struct err *err)
{
    const char *missing = sql_missing_column(target);
    if (missing)
        return sql_refuse_missing_column(missing, err);
    if (sqlite3_db_readonly(lite_conn_of(conn)->db, "main") == 1)
        return err_set(err, ERR_FATAL, "the file cannot be written");
    struct sql_loader *loader = lite_open_loader(conn, target, err);
    if (loader)
        lite_close_loader(loader);
    return loader != NULL;
}

/* SQLITE_MISMATCH if the value would not read back as it is. */
static int bind(const struct lite_loader *loader, int place, const struct field *field, struct value value)
{
    sqlite3_stmt *statement = loader->statement;
    char text[WIRE_TEXT_MAX];
    if (!affinity_store(field, loader->conn->base.login->host->rules, &value, text))
        return SQLITE_MISMATCH;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the library's own constant. */
    sqlite3_destructor_type lifetime = value.as.bytes.data == text ? SQLITE_TRANSIENT : SQLITE_STATIC;
    if (value.type == TYPE_NULL)
        return sqlite3_bind_null(statement, place);
    if (value.type <= TYPE_UINT)
        return sqlite3_bind_int64(statement, place, value.as.integer);
    if (value.type <= TYPE_DOUBLE)
        return sqlite3_bind_double(statement, place, value.as.real);
    if (value.type == TYPE_BYTES)
        return sqlite3_bind_blob64(statement, place, value.as.bytes.data, value.as.bytes.size, lifetime);
    return sqlite3_bind_text64(statement, place, value.as.bytes.data, value.as.bytes.size, lifetime, SQLITE_UTF8);
}

static bool insert_row(const struct lite_loader *loader, struct batch *batch, size_t row, size_t *skipped,
                       struct err *err)
{
    const struct sql_target *target = loader->target;
    sqlite3 *db = loader->conn->db;
    for (size_t i = 0; i < target->sent_count; i++) {
        const struct field *field = sql_sent_field(target, i);
        int status = bind(loader, (int)i + 1, field, column_get(&batch->columns[target->sent[i]], row));
        if (status == SQLITE_MISMATCH)
            batch_reject(batch, row, (int)target->sent[i], AFFINITY_REFUSAL, field->declared);
        else if (status == SQLITE_TOOBIG)
            batch_reject(batch, row, (int)target->sent[i], "the value is too large for SQLite");
        if (status != SQLITE_OK)
            return batch->fates[row] == ROW_REJECTED || lite_fail(loader->conn, err);
    }
    int before = sqlite3_total_changes(db);
    bool stored = sqlite3_step(loader->statement) == SQLITE_DONE || lite_fail(loader->conn, err);
    int code = sqlite3_extended_errcode(db);
    (void)sqlite3_reset(loader->statement);
    if (stored && sqlite3_total_changes(db) == before && sql_upsert_is_guarded(target))
        return sql_refuse_guarded_row(target, err);
    if (stored) {
        *skipped +=
            (target->mode <= SQL_INSERT_IGNORE || target->table->has_triggers) && sqlite3_total_changes(db) == before;
        return true;
    }
    /* An error in a generated column or an index expression, such as malformed JSON, is the row's fault too. */
    if (err->kind != ERR_DIRTY_ROW && err->kind != ERR_CONFIG)
        return false;
    if (sqlite3_get_autocommit(db)) {
        err->kind = ERR_FATAL;
        return err_wrap(err, "the table's own rule rolled the whole transaction back");
    }
    /* The caller may try this row again later. */
    if ((target->one_key || target->statement) &&
        (code == SQLITE_CONSTRAINT_UNIQUE || code == SQLITE_CONSTRAINT_PRIMARYKEY)) {
        (void)snprintf(err->sqlstate, sizeof err->sqlstate, SQL_UNIQUE_VIOLATION);
        return false;
    }
    if (code == SQLITE_CONSTRAINT_FOREIGNKEY) {
        (void)snprintf(err->sqlstate, sizeof err->sqlstate, SQL_FOREIGN_KEY_VIOLATION);
        return false;
    }
    batch_reject(batch, row, sql_blamed_column(batch->schema, err->text), "%s", err->text);
    return true;
}

bool lite_load(struct sql_loader *any, struct batch *batch, size_t first, size_t count, size_t *skipped,
               struct err *err)
{
    struct lite_loader *loader = (struct lite_loader *)any;
    struct sql_conn *conn = &loader->conn->base;
    if (!sql_enter(conn, buf_text(&loader->sql), err))
        return false;
    bool ok = true;
    for (size_t row = first; ok && row < first + count && batch->marked <= batch->reject_room; row++) {
        loader->last_row = row;
        ok = insert_row(loader, batch, row, skipped, err);
    }
    (void)sqlite3_clear_bindings(loader->statement);
    return sql_leave(conn, ok, err);
}

size_t lite_refused_row(const struct sql_loader *any)
{
    return ((const struct lite_loader *)any)->last_row;
}
