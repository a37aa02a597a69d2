/* The driver's members for writing. They choose between LOAD DATA and INSERT. */
#include <mysqld_error.h>
#include <stdlib.h>
#include <time.h>

#include "base/log.h"
#include "base/time/zone.h"
#include "sql/drivers/mysql/write/insert.h"
#include "sql/drivers/mysql/write/load_data.h"
#include "sql/drivers/mysql/write/loader.h"
#include "sql/drivers/mysql/write/warnings.h"
#include "sql/text.h"

enum { MAX_NEEDLESS_FALLBACKS = 3 };

static bool suits_load_data(const struct sql_target *target)
{
    return target->fast && target->table->bulk_loadable && target->mode != SQL_UPDATE && !my_guards_key(target);
}

/* TiDB before 7.6 commits the open transaction at LOAD DATA, so neither a rollback nor saved progress would cover its
 * rows. Its version reads "8.0.11-TiDB-v7.5.1". */
static bool commits_at_load_data(const struct my_conn *conn)
{
    const char *mark = strstr(mysql_get_server_info(conn->mysql), "-TiDB-");
    if (!mark)
        return false;
    char *end;
    long major = strtol(mark + strspn(mark, "-TiDBv"), &end, 10);
    long minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    return major < 7 || (major == 7 && minor < 6);
}

bool my_check_target(struct sql_conn *conn, const struct sql_target *target, struct err *err)
{
    const char *missing = sql_missing_column(target);
    if (missing) {
        /* A trigger may fill the column in. */
        bool has_triggers = false;
        if (!my_has_triggers(conn, target->name, &has_triggers, err))
            return false;
        if (!has_triggers)
            return sql_refuse_missing_column(missing, err);
    }
    /* Preparing checks the privileges. */
    AUTO_BUF sql = {0};
    my_add_insert(&sql, target, 1, false);
    MYSQL_STMT *statement = my_prepare(my_conn_of(conn), buf_text(&sql), err);
    if (statement)
        (void)mysql_stmt_close(statement);
    if (statement && suits_load_data(target) && !my_conn_of(conn)->local_infile && !my_conn_of(conn)->told_of_inserts) {
        log_info("LOAD DATA LOCAL is switched off for %s, so %s is loaded by multi-row INSERTs", conn->login->url.shown,
                 target->name);
        my_conn_of(conn)->told_of_inserts = true;
    }
    return statement != NULL;
}

/* Unless innodb_autoinc_lock_mode is 2, LOAD DATA locks an AUTO_INCREMENT column for its whole length, and the channels
 * would take turns. An INSERT whose rows can be counted does not. */
static bool loads_block_each_other(struct sql_conn *conn, const struct sql_table *table, bool *blocking,
                                   struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows mode = {.arena = &arena};
    bool automatic = false;
    for (size_t i = 0; i < table->column_count; i++)
        automatic |= table->columns[i].automatic;
    if (automatic && conn->login->host->channels > 1 &&
        !sql_execute(conn, "SHOW VARIABLES LIKE 'innodb_autoinc_lock_mode'", &mode, err))
        return false;
    *blocking = sql_cell_int(&mode, 0, 1) == 1;
    return true;
}

struct sql_loader *my_open_loader(struct sql_conn *conn, const struct sql_target *target, struct err *err)
{
    bool bulk = suits_load_data(target) && my_conn_of(conn)->local_infile && !commits_at_load_data(my_conn_of(conn));
    bool blocking = false;
    if (bulk && !loads_block_each_other(conn, target->table, &blocking, err))
        return NULL;
    struct my_loader *loader = calloc(1, sizeof *loader);
    if (!loader) {
        err_no_memory(err);
        return NULL;
    }
    loader->conn = my_conn_of(conn);
    loader->target = target;
    loader->bulk = bulk && !blocking;
    return (struct sql_loader *)loader;
}

void my_close_loader(struct sql_loader *any)
{
    struct my_loader *loader = (struct my_loader *)any;
    for (size_t i = 0; i < MY_INSERT_SIZES; i++)
        if (loader->inserts[i])
            (void)mysql_stmt_close(loader->inserts[i]);
    if (loader->strict_insert)
        (void)mysql_stmt_close(loader->strict_insert);
    buf_free(&loader->load_statement);
    buf_free(&loader->data);
    buf_free(&loader->activity);
    free(loader);
}

/* Whether the row has an empty ENUM value, and may be stored without strict mode. It may not if it has another value
 * for an ENUM whose labels are unknown, since only strict mode would check that one. */
static bool has_only_empty_labels(const struct sql_target *target, const struct batch *batch, size_t row)
{
    bool found = false;
    for (size_t i = 0; i < target->sent_count; i++) {
        const struct field *field = sql_sent_field(target, i);
        struct value value = column_get(&batch->columns[target->sent[i]], row);
        if (!my_may_hold_empty_label(field) || value.type == TYPE_NULL)
            continue;
        if (value.as.bytes.size > 0 && !field->labels)
            return false;
        found |= value.as.bytes.size == 0;
    }
    return found;
}

/* Strict mode refuses an ENUM's empty value, which old tables are full of, so such a row is retried in a lax mode. */
static bool insert_row(struct my_loader *loader, const struct batch *batch, size_t row, size_t *skipped,
                       struct err *err)
{
    struct sql_conn *conn = &loader->conn->base;
    if (my_insert(loader, batch, row, 1, skipped, err))
        return true;
    if (err->native != WARN_DATA_TRUNCATED || !loader->target->table->transactional ||
        !has_only_empty_labels(loader->target, batch, row))
        return false;
    if (!sql_execute(conn,
                     "SET @rowferry_mode = @@session.sql_mode, sql_mode = REPLACE(REPLACE(REPLACE(@@session.sql_mode, "
                     "'TRADITIONAL', ''), 'STRICT_ALL_TABLES', ''), 'STRICT_TRANS_TABLES', '')",
                     NULL, err))
        return false;
    loader->takes_empty_labels = true;
    bool ok = my_insert(loader, batch, row, 1, skipped, err);
    loader->takes_empty_labels = false;
    struct err restoring;
    if (conn->broken || sql_execute(conn, "SET sql_mode = @rowferry_mode", NULL, &restoring))
        return ok;
    *err = restoring;
    return false;
}

static bool load_rows(struct my_loader *loader, const struct batch *batch, size_t first, size_t count, size_t *skipped,
                      struct err *err)
{
    if (count == 1)
        return insert_row(loader, batch, first, skipped, err);
    if (!loader->bulk || count < batch->rows)
        return my_insert(loader, batch, first, count, skipped, err);
    if (my_load_data(loader, batch, skipped, err))
        return true;
    if (err->kind == ERR_TRANSIENT || err->kind == ERR_CANCELLED || loader->conn->base.broken)
        return false;
    /* LOAD DATA stores a damaged row and only warns, so its work is undone and strict INSERTs decide. */
    struct err cause = *err;
    if (!sql_execute(&loader->conn->base, SQL_UNDO, NULL, err)) {
        if (cause.kind != ERR_DIRTY_ROW)
            *err = cause;
        return false;
    }
    if (!my_insert(loader, batch, first, count, skipped, err))
        return false;
    if (cause.kind != ERR_DIRTY_ROW || ++loader->needless_fallbacks == MAX_NEEDLESS_FALLBACKS) {
        log_info("%s is loaded by multi-row INSERTs, since LOAD DATA LOCAL gave: %s", loader->target->name, cause.text);
        loader->bulk = loader->conn->local_infile = false;
    }
    return true;
}

/* Gives the zone of a TIMESTAMP column that has a value in a repeated hour among these rows, or NULL. */
static const struct zone *find_repeated_time(const struct sql_target *target, const struct batch *batch, size_t first,
                                             size_t count)
{
    for (size_t i = 0; i < target->sent_count; i++) {
        const struct zone *zone = sql_sent_field(target, i)->zone;
        const struct column *column = &batch->columns[target->sent[i]];
        for (size_t row = first; zone && !zone_is_fixed(zone) && row < first + count; row++)
            if (column->types[row] == TYPE_INSTANT && my_is_repeated_time(zone, column->cells[row].datetime))
                return zone;
    }
    return NULL;
}

bool my_load(struct sql_loader *any, struct batch *batch, size_t first, size_t count, size_t *skipped, struct err *err)
{
    struct my_loader *loader = (struct my_loader *)any;
    const struct zone *zone = find_repeated_time(loader->target, batch, first, count);
    if (!zone)
        return load_rows(loader, batch, first, count, skipped, err);

    /* For these rows the session keeps today's offset all year: now() stays as it is, and no hour is repeated. */
    struct sql_conn *conn = &loader->conn->base;
    AUTO_ARENA arena = {0};
    AUTO_BUF offset = {0};
    int32_t seconds = zone_offset_at(zone, time(NULL));
    my_add_offset(&offset, seconds);
    const struct zone *fixed = zone_from_transitions(&arena, "", seconds, NULL, 0);
    if (!fixed)
        return err_no_memory(err);
    if (!sql_runf(conn, NULL, err, "SET @rowferry_zone = @@session.time_zone, time_zone = '%s'", buf_text(&offset)))
        return false;
    loader->fixed_zone = fixed;
    bool ok = load_rows(loader, batch, first, count, skipped, err);
    loader->fixed_zone = NULL;
    if (!ok && err->kind != ERR_DIRTY_ROW)
        return false;
    struct err restoring;
    if (sql_execute(conn, "SET time_zone = @rowferry_zone", NULL, &restoring))
        return ok;
    *err = restoring;
    return false;
}
