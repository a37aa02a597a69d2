/* Chooses between COPY, a staged upsert and INSERT. */
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "sql/drivers/postgresql/pg.h"
#include "sql/text.h"
#include "sql/upsert.h"

enum { MIN_ROWS_TO_COPY = 8, MIN_ROWS_TO_STAGE = 64, MAX_PARAMETERS = 65535, MAX_INSERT_ROWS = 1000 };
#define STAGE "pg_temp.rowferry_stage"
#define ROW_NUMBER "rowferry_row"

struct pg_loader {
    struct pg_conn *conn;
    const struct sql_target *target;
    bool bulk, binary, staged, stage_exists;
    char prepared[32]; /* The name of the target's own statement, once the server has it. */
    struct buf copy, scratch;
};

/* COPY always stores an identity column's given value, so INSERT is told to as well. */
void pg_add_insert_head(struct buf *sql, const struct pg_conn *conn, const struct sql_target *target)
{
    buf_printf(sql, "INSERT INTO %s (", target->name);
    sql_add_columns(sql, &postgresql_driver, target);
    buf_add_text(sql, PQserverVersion(conn->pq) >= 100000 ? ") OVERRIDING SYSTEM VALUE " : ") ");
}

bool pg_check_target(struct sql_conn *conn, const struct sql_target *target, struct err *err)
{
    const char *missing = sql_missing_column(target);
    if (missing)
        return sql_refuse_missing_column(missing, err);
    /* Planning checks the privileges and the key. */
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "EXPLAIN ");
    pg_add_insert_head(&sql, pg_conn_of(conn), target);
    for (size_t i = 0; i < target->sent_count; i++)
        buf_add_text(&sql, i > 0 ? ", NULL" : "SELECT NULL");
    buf_add_text(&sql, " WHERE false");
    sql_add_on_conflict(&sql, &postgresql_driver, target);
    return sql_run(conn, &sql, NULL, err);
}

struct sql_loader *pg_open_loader(struct sql_conn *conn, const struct sql_target *target, struct err *err)
{
    struct pg_loader *loader = calloc(1, sizeof *loader);
    if (!loader) {
        err_no_memory(err);
        return NULL;
    }
    *loader = (struct pg_loader){
        .conn = pg_conn_of(conn),
        .target = target,
        .bulk = target->fast && target->table->bulk_loadable,
        .binary = true,
        .staged = target->mode == SQL_INSERT_IGNORE || (target->mode != SQL_INSERT && target->key),
    };
    for (size_t i = 0; i < target->sent_count; i++)
        loader->binary &= sql_sent_field(target, i)->native != PG_OTHER;
    buf_printf(&loader->copy, "COPY %s (", loader->staged ? STAGE : target->name);
    sql_add_columns(&loader->copy, &postgresql_driver, target);
    buf_printf(&loader->copy, "%s) FROM STDIN%s", loader->staged ? ", " ROW_NUMBER : "",
               loader->binary ? " (FORMAT binary)" : "");
    if (buf_ok(&loader->copy, err))
        return (struct sql_loader *)loader;
    pg_close_loader((struct sql_loader *)loader);
    return NULL;
}

void pg_close_loader(struct sql_loader *any)
{
    struct pg_loader *loader = (struct pg_loader *)any;
    if (loader->prepared[0] && !loader->conn->base.broken) {
        struct err ignored;
        loader->conn->base.broken = !sql_runf(&loader->conn->base, NULL, &ignored, "DEALLOCATE %s", loader->prepared);
    }
    buf_free(&loader->copy);
    buf_free(&loader->scratch);
    free(loader);
}

static bool prepare_statement(struct pg_loader *loader, struct err *err)
{
    char name[sizeof loader->prepared];
    (void)snprintf(name, sizeof name, "rowferry_%p", (void *)loader);
    if (!sql_enter(&loader->conn->base, loader->target->statement, err))
        return false;
    AUTO_RESULT result = PQprepare(loader->conn->pq, name, loader->target->statement, 0, NULL);
    if (!sql_leave(&loader->conn->base, pg_check(loader->conn, result, PGRES_COMMAND_OK, err), err))
        return false;
    memcpy(loader->prepared, name, sizeof name);
    return true;
}

/* The values stand one after another in `texts`, each with a zero byte after it; `sizes` has -1 for NULL. */
static bool send_insert(struct pg_loader *loader, const char *sql, const struct buf *texts, int *sizes, size_t count,
                        uint64_t *stored, struct err *err)
{
    struct pg_conn *conn = loader->conn;
    AUTO_ARENA arena = {0};
    const char **values = ARENA_NEW(&arena, const char *, count);
    if (!values)
        return err_no_memory(err);
    for (size_t i = 0, offset = 0; i < count; offset += (size_t)(sizes[i++] + 1))
        values[i] = sizes[i] < 0 ? NULL : texts->data + offset;
    if (!sql_enter(&conn->base, sql, err))
        return false;
    AUTO_RESULT result = loader->prepared[0]
                             ? PQexecPrepared(conn->pq, loader->prepared, (int)count, values, NULL, NULL, 0)
                             : PQexecParams(conn->pq, sql, (int)count, NULL, values, NULL, NULL, 0);
    if (sql_leave(&conn->base, pg_check(conn, result, PGRES_COMMAND_OK, err), err)) {
        *stored += strtoull(PQcmdTuples(result), NULL, 10);
        return true;
    }
    /* A type may report text that it cannot parse as a syntax error. */
    if (err->native > 0 && !conn->base.broken && (err->kind == ERR_DIRTY_ROW || err->kind == ERR_CONFIG)) {
        err->kind = ERR_DIRTY_ROW;
        return err_wrap(err, "column \"%s\"",
                        sql_sent_field(loader->target, (size_t)(err->native - 1) % loader->target->sent_count)->name);
    }
    return false;
}

static bool insert_once(struct pg_loader *loader, const struct batch *batch, size_t first, size_t count,
                        uint64_t *stored, struct err *err)
{
    const struct sql_target *target = loader->target;
    AUTO_ARENA arena = {0};
    AUTO_BUF sql = {0};
    struct buf *texts = &loader->scratch;
    int *sizes = ARENA_NEW(&arena, int, count * target->sent_count);
    if (!sizes)
        return err_no_memory(err);
    buf_clear(texts);
    pg_add_insert_head(&sql, loader->conn, target);
    size_t parameter = 0;
    for (size_t row = first; row < first + count; row++) {
        for (size_t i = 0; i < target->sent_count; i++, parameter++) {
            buf_printf(&sql, "%s$%zu", i > 0 ? "," : row > first ? "),(" : "VALUES (", parameter + 1);
            struct value value = column_get(&batch->columns[target->sent[i]], row);
            size_t start = texts->size;
            if (value.type != TYPE_NULL) {
                pg_encode_text(texts, value);
                buf_add_char(texts, '\0');
            }
            sizes[parameter] = (int)(texts->size - start) - 1;
        }
    }
    buf_add_char(&sql, ')');
    sql_add_on_conflict(&sql, &postgresql_driver, target);
    if (target->statement && !loader->prepared[0] && !prepare_statement(loader, err))
        return false;
    const char *text = target->statement ? target->statement : buf_text(&sql);
    if (!buf_ok(&sql, err) || !buf_ok(texts, err))
        return false;
    return send_insert(loader, text, texts, sizes, parameter, stored, err);
}

static bool insert(struct pg_loader *loader, const struct batch *batch, size_t first, size_t count, uint64_t *stored,
                   struct err *err)
{
    size_t max_rows = MIN_OF(MAX_PARAMETERS / loader->target->sent_count, (size_t)MAX_INSERT_ROWS);
    *stored = 0;
    for (size_t done = 0; done < count; done += max_rows)
        if (!insert_once(loader, batch, first + done, MIN_OF(max_rows, count - done), stored, err))
            return false;
    return true;
}

static bool create_stage(struct pg_loader *loader, struct err *err)
{
    AUTO_BUF columns = {0};
    sql_add_columns(&columns, &postgresql_driver, loader->target);
    return sql_runf(&loader->conn->base, NULL, err,
                    "DROP TABLE IF EXISTS " STAGE
                    "; CREATE TEMP TABLE rowferry_stage ON COMMIT DELETE ROWS AS SELECT %s, 0 AS " ROW_NUMBER
                    " FROM %s WITH NO DATA",
                    buf_text(&columns), loader->target->name);
}

static bool matches_deferrable_key(const struct sql_target *target)
{
    return target->mode >= SQL_REPLACE && target->key && target->key->deferrable;
}

/* ON CONFLICT cannot match on a deferrable key. A row that updates none is inserted, and may then be a duplicate. */
static bool update_then_insert(struct pg_loader *loader, struct err *err)
{
    const struct sql_target *target = loader->target;
    AUTO_BUF assignments = {0};
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "WITH excluded AS (DELETE FROM " STAGE " RETURNING *), rowferry_found AS (");
    bool sets = sql_add_upsert_assignments(&assignments, &postgresql_driver, target, false) > 0;
    if (sets)
        buf_printf(&sql, "UPDATE %s SET %s FROM excluded WHERE ", target->name, buf_text(&assignments));
    else
        buf_printf(&sql, "SELECT excluded." ROW_NUMBER " FROM %s, excluded WHERE ", target->name);
    sql_add_upsert_guard(&sql, &postgresql_driver, target);
    buf_add_text(&sql, sets ? " RETURNING excluded." ROW_NUMBER ") " : ") ");
    pg_add_insert_head(&sql, loader->conn, target);
    buf_add_text(&sql, "SELECT ");
    sql_add_columns(&sql, &postgresql_driver, target);
    buf_add_text(&sql, " FROM excluded WHERE NOT EXISTS (SELECT 1 FROM rowferry_found WHERE rowferry_found." ROW_NUMBER
                       " = excluded." ROW_NUMBER ")");
    const char *text = buf_text(&sql);
    return buf_ok(&assignments, err) && buf_ok(&sql, err) && pg_execute(&loader->conn->base, text, NULL, err);
}

/* Moves the staged rows into the target. One statement may not update a row twice. If no constraint could have refused
 * an earlier row with the same key, only the last one goes in. Otherwise the statement fails, and the caller tries
 * fewer rows at once, which keeps their order. */
static bool merge_stage(struct pg_loader *loader, uint64_t *stored, struct err *err)
{
    const struct sql_target *target = loader->target;
    if (matches_deferrable_key(target))
        return update_then_insert(loader, err);
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "WITH staged AS (DELETE FROM " STAGE " RETURNING *) ");
    pg_add_insert_head(&sql, loader->conn, target);
    buf_add_text(&sql, "SELECT ");
    sql_add_columns(&sql, &postgresql_driver, target);
    if (target->mode != SQL_INSERT_IGNORE && target->table->unconstrained && !target->key->nullable &&
        !sql_upsert_is_guarded(target)) {
        buf_add_text(&sql, " FROM (SELECT DISTINCT ON (");
        sql_add_key_columns(&sql, &postgresql_driver, target->key);
        buf_add_text(&sql, ") * FROM staged ORDER BY ");
        sql_add_key_columns(&sql, &postgresql_driver, target->key);
        buf_add_text(&sql, ", " ROW_NUMBER " DESC) latest");
    } else {
        buf_add_text(&sql, " FROM staged ORDER BY " ROW_NUMBER);
    }
    sql_add_on_conflict(&sql, &postgresql_driver, target);
    AUTO_ARENA arena = {0};
    struct sql_rows result = {.arena = &arena};
    const char *text = buf_text(&sql);
    bool ok = buf_ok(&sql, err) && pg_execute(&loader->conn->base, text, &result, err);
    *stored = result.affected;
    return ok;
}

static bool load_in_bulk(struct pg_loader *loader, const struct batch *batch, size_t first, size_t count,
                         uint64_t *stored, struct err *err)
{
    struct pg_copy copy = {buf_text(&loader->copy), loader->binary, loader->staged};
    if (loader->staged && !loader->stage_exists && !create_stage(loader, err))
        return false;
    if (!pg_copy_in(loader->conn, loader->target, copy, batch, first, count, &loader->scratch, stored, err))
        return false;
    if (loader->staged && !merge_stage(loader, stored, err))
        return false;
    /* This is set only after success, since the rollback after a failure drops a new staging table too. */
    loader->stage_exists = true;
    return true;
}

static bool load_rows(struct pg_loader *loader, const struct batch *batch, size_t first, size_t count, uint64_t *stored,
                      struct err *err)
{
    if (matches_deferrable_key(loader->target))
        return load_in_bulk(loader, batch, first, count, stored, err);
    if (!loader->bulk || count < (loader->staged ? MIN_ROWS_TO_STAGE : MIN_ROWS_TO_COPY))
        return insert(loader, batch, first, count, stored, err);
    if (load_in_bulk(loader, batch, first, count, stored, err))
        return true;
    /* A missing privilege, such as for temporary tables, a missing feature, or one column too many: INSERT may work. */
    bool forbidden =
        starts_with(err->sqlstate, "42") || strcmp(err->sqlstate, "0A000") == 0 || strcmp(err->sqlstate, "54011") == 0;
    if (!forbidden || loader->conn->base.broken)
        return false;
    struct err cause = *err;
    if (!sql_execute(&loader->conn->base, SQL_UNDO, NULL, err) || !insert(loader, batch, first, count, stored, err))
        return false;
    log_info("%s is loaded by multi-row INSERTs, since COPY gave: %s", loader->target->name, cause.text);
    loader->bulk = false;
    return true;
}

bool pg_load(struct sql_loader *any, struct batch *batch, size_t first, size_t count, size_t *skipped, struct err *err)
{
    struct pg_loader *loader = (struct pg_loader *)any;
    uint64_t stored = 0;
    const struct sql_target *target = loader->target;
    if (!load_rows(loader, batch, first, count, &stored, err)) {
        /* ON CONFLICT cannot pass over a deferrable key. */
        bool duplicate = count == 1 && strcmp(err->sqlstate, SQL_UNIQUE_VIOLATION) == 0;
        if (target->mode != SQL_INSERT_IGNORE || !duplicate || !sql_execute(&loader->conn->base, SQL_UNDO, NULL, err))
            return false;
        stored = 0;
    }
    if (stored < count && sql_upsert_is_guarded(target))
        return sql_refuse_guarded_row(target, err);
    /* A trigger or a rule has dropped or diverted the missing rows, unless an upsert merged them. */
    if ((loader->target->mode <= SQL_INSERT_IGNORE || loader->target->table->has_triggers) && stored < count)
        *skipped += count - stored;
    return true;
}
