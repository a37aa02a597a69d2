#include "sql/drivers/mysql/write/insert.h"

#include <inttypes.h>
#include <mysqld_error.h>
#include <stdio.h>

#include "sql/drivers/mysql/write/execution.h"
#include "sql/drivers/mysql/write/warnings.h"
#include "sql/text.h"
#include "sql/upsert.h"

enum { MAX_PARAMETERS = 65535, USUAL_STATEMENT_BYTES = 1024 * 1024 };

bool my_guards_key(const struct sql_target *target)
{
    return sql_matches_one_key(target) && (!target->table->unconstrained || target->spelling != SQL_ANY_SPELLING);
}

static void add_new_value(struct buf *out, const char *column, const char *relation)
{
    sql_add_name(out, &mysql_driver, column);
    buf_printf(out, " %s VALUES(", relation);
    sql_add_name(out, &mysql_driver, column);
    buf_add_char(out, ')');
}

/* ON DUPLICATE KEY UPDATE updates whichever row any unique key finds, and an expression has no way to raise an error.
 * So the guard provokes two: a subquery with two rows if the row was found by another key, and an overflow if its key
 * is spelled otherwise. explain_clash translates them. */
static void add_key_guard(struct buf *out, const struct sql_target *target)
{
    const struct sql_key *key = target->key;
    struct sql_target plain = *target;
    plain.spelling = SQL_ANY_SPELLING;
    sql_add_name(out, &mysql_driver, key->columns[0]);
    buf_add_text(out, " = IF((");
    sql_add_key_match(out, &mysql_driver, &plain, "@", "VALUES(@)");
    buf_add_text(out, " OR (SELECT 1 UNION ALL SELECT 1))");
    if (target->spelling != SQL_ANY_SPELLING) {
        buf_add_text(out, " AND (");
        sql_add_key_match(out, &mysql_driver, target, "@", "VALUES(@)");
        buf_add_text(out, " OR 18446744073709551615 + (");
        add_new_value(out, key->columns[0], "=");
        buf_add_text(out, "))");
    }
    buf_add_text(out, ", ");
    for (int branch = 0; branch < 2; branch++) {
        sql_add_name(out, &mysql_driver, key->columns[0]);
        buf_add_text(out, branch == 0 ? ", " : "), ");
    }
}

void my_add_insert(struct buf *out, const struct sql_target *target, size_t rows, bool ignore)
{
    if (target->statement) {
        buf_add_text(out, target->statement);
        return;
    }
    bool guarded = my_guards_key(target);
    buf_printf(out, "%s INTO %s (",
               target->mode == SQL_REPLACE && !guarded ? "REPLACE"
               : ignore                                ? "INSERT IGNORE"
                                                       : "INSERT",
               target->name);
    sql_add_columns(out, &mysql_driver, target);
    buf_add_text(out, ") VALUES ");
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < target->sent_count; i++)
            buf_add_text(out, i > 0 ? ",?" : row > 0 ? ",(?" : "(?");
        buf_add_char(out, ')');
    }
    if (target->mode != SQL_UPDATE && !guarded)
        return;
    buf_add_text(out, " ON DUPLICATE KEY UPDATE ");
    if (guarded)
        add_key_guard(out, target);
    for (size_t i = 0, count = 0; i < target->table->column_count; i++) {
        const struct sql_column *column = &target->table->columns[i];
        if (!sql_upsert_sets(target, column))
            continue;
        buf_add_text(out, count++ > 0 ? ", " : "");
        add_new_value(out, column->field.name, "=");
    }
}

/* Rewords the errors that add_key_guard provokes. Returns false. */
static bool explain_clash(const struct sql_target *target, struct err *err)
{
    bool other_key = err->native == ER_SUBQUERY_NO_1_ROW && my_guards_key(target);
    if (err->native == ER_DATA_OUT_OF_RANGE && target->spelling != SQL_ANY_SPELLING &&
        strstr(err->text, "18446744073709551615"))
        return sql_refuse_guarded_row(target, err);
    if (other_key)
        err_record(
            err, ERR_DIRTY_ROW,
            "the row is a duplicate of another row by a unique key other than the one that it is matched on (%s%s)",
            target->key->columns[0], target->key->column_count > 1 ? ", ..." : "");
    if (other_key || err->native == ER_DUP_ENTRY)
        (void)snprintf(err->sqlstate, sizeof err->sqlstate, SQL_UNIQUE_VIOLATION);
    if (err->native == ER_NO_REFERENCED_ROW || err->native == ER_NO_REFERENCED_ROW_2)
        (void)snprintf(err->sqlstate, sizeof err->sqlstate, SQL_FOREIGN_KEY_VIOLATION);
    return false;
}

/* Encodes rows from `first` on, and says how many of them one statement takes: a power of two. */
static bool encode_rows(struct my_loader *loader, const struct batch *batch, size_t first, size_t count, size_t *rows,
                        struct err *err)
{
    uint64_t budget = MIN_OF(loader->conn->max_packet, (uint64_t)USUAL_STATEMENT_BYTES);
    size_t most =
        MIN_OF(MIN_OF(count, MAX_PARAMETERS / loader->target->sent_count), (size_t)1 << (MY_INSERT_SIZES - 1));
    *rows = (size_t)1 << (63 - __builtin_clzll(most));
    for (size_t fitting; (fitting = my_encode_execution(loader, batch, first, *rows, budget)) < *rows;)
        *rows = (size_t)1 << (63 - __builtin_clzll(MAX_OF(fitting, 1)));
    if (!buf_ok(&loader->data, err))
        return false;
    return loader->data.size + MY_PACKET_OVERHEAD <= loader->conn->max_packet ||
           err_set(err, ERR_DIRTY_ROW, "the row takes %zu bytes, and the server's max_allowed_packet is %" PRIu64,
                   loader->data.size + MY_PACKET_OVERHEAD, loader->conn->max_packet);
}

static bool execute(struct my_loader *loader, size_t rows, bool ignore, size_t *skipped, struct err *err)
{
    struct my_conn *conn = loader->conn;
    bool usual = ignore == (loader->target->mode == SQL_INSERT_IGNORE);
    MYSQL_STMT **statement = usual ? &loader->inserts[__builtin_ctzl(rows)] : &loader->strict_insert;
    if (!*statement) {
        AUTO_BUF sql = {0};
        my_add_insert(&sql, loader->target, rows, ignore);
        const char *text = buf_text(&sql);
        if (!buf_ok(&sql, err))
            return false;
        *statement = my_prepare(conn, text, err);
        if (!*statement)
            return false;
    }
    if (loader->activity.size == 0)
        my_add_insert(&loader->activity, loader->target, 1, ignore);
    if (!sql_enter(&conn->base, buf_text(&loader->activity), err))
        return false;
    bool ok = my_send_execution(loader, *statement);
    buf_clear(&loader->data);
    if (!sql_leave(&conn->base, ok || my_fail(conn, err), err))
        return false;
    return my_loader_verify(loader, rows, mysql_affected_rows(conn->mysql), ignore, skipped, err);
}

bool my_insert(struct my_loader *loader, const struct batch *batch, size_t first, size_t count, size_t *skipped,
               struct err *err)
{
    const struct sql_target *target = loader->target;
    /* IGNORE would also hide a bad row, so a single row goes without it. */
    bool ignore = target->mode == SQL_INSERT_IGNORE && count > 1;
    for (size_t done = 0, rows; done < count; done += rows) {
        if (encode_rows(loader, batch, first + done, count - done, &rows, err) &&
            execute(loader, rows, ignore, skipped, err))
            continue;
        if (target->mode == SQL_INSERT_IGNORE && count == 1 && err->native == ER_DUP_ENTRY) {
            ++*skipped;
            return true;
        }
        return explain_clash(target, err);
    }
    return true;
}
