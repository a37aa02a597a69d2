#include "sql/write/links/staged.h"

#include "sql/change_dialect.h"
#include "sql/text.h"
#include "sql/upsert.h"
#include "sql/write/target/each_row.h"

enum { REJECTS_AT_ONCE = 256, REJECTED_BYTES = 1 << 20 };

struct rejecting {
    const struct host *host;
    size_t source_table;
    const struct route *route;
    const char *reason;
    struct batch batch;
    uint64_t count;
};

static bool hand_over_rejects(struct rejecting *rejecting, struct err *err)
{
    struct batch *batch = &rejecting->batch;
    if (batch->rows > 0 && !host_reject_written(rejecting->host, rejecting->source_table, batch, err))
        return false;
    if (!batch_reset(batch, &rejecting->route->target.schema, REJECTS_AT_ONCE, REJECTED_BYTES, err))
        return false;
    batch->origin = rejecting->route->source_name;
    /* A row has lost its place in the source by now, so the rows are only counted. */
    batch->ordinal_name = "reject";
    return true;
}

static bool reject_row(void *context, const struct batch *from, size_t row, struct err *err)
{
    struct rejecting *rejecting = context;
    struct batch *batch = &rejecting->batch;
    if (batch_full(batch) && !hand_over_rejects(rejecting, err))
        return false;
    for (size_t i = 0; i < batch->schema->count; i++) {
        struct value value = column_get(&from->columns[i], row);
        column_set(&batch->columns[i], batch->rows, value);
        if (type_holds_bytes(value.type) &&
            !batch_set_bytes(batch, &batch->columns[i], batch->rows, value.type, value.as.bytes))
            return err_no_memory(err);
    }
    batch_reject(batch, batch_add_row(batch, ++rejecting->count), NO_COLUMN, "%s", rejecting->reason);
    return true;
}

static bool reject_rows(const struct staged_tables *staged, const struct target_table *table, const char *rest,
                        const char *reason, struct err *err)
{
    const struct write_plan *plan = staged->plan;
    size_t index = plan->table_count > 1 ? target_index(plan, table) : 0;
    struct rejecting rejecting = {plan->pool.host, index, &plan->routes[index], .reason = reason};
    const struct schema *schema = &rejecting.route->target.schema;
    AUTO_BUF columns = {0};
    for (size_t i = 0; i < schema->count; i++) {
        buf_add_text(&columns, i > 0 ? ", " : "");
        sql_add_name(&columns, staged->conn->driver, schema->fields[i].name);
    }
    struct sql_select select = {buf_text(&columns), rest};
    bool ok = buf_ok(&columns, err) && hand_over_rejects(&rejecting, err);
    ok = ok && sql_each_row(staged->conn, select, true, reject_row, &rejecting, err);
    ok = ok && hand_over_rejects(&rejecting, err);
    batch_free(&rejecting.batch);
    return ok;
}

bool staged_remove(const struct staged_tables *staged, const struct target_table *table, const char *condition,
                   const char *reason, uint64_t *count, struct err *err)
{
    const char *staging = staged->staging_of(staged->owner, table);
    AUTO_ARENA scratch = {0};
    AUTO_BUF own_name = {0};
    struct sql_rows rows = {.arena = &scratch};
    const char *rest = arena_printf(&scratch, "FROM %s " STAGED_ROW " WHERE %s", staging, condition);
    if (!rest)
        return err_no_memory(err);
    if (!sql_runf(staged->conn, &rows, err, "SELECT COUNT(*) %s", rest))
        return false;
    *count = (uint64_t)sql_cell_int(&rows, 0, 0);
    if (*count == 0)
        return true;
    if (reason && !reject_rows(staged, table, rest, reason, err))
        return false;
    /* MariaDB's DELETE takes no alias. */
    sql_add_replacing(&own_name, condition, STAGED_ROW, staging);
    return buf_ok(&own_name, err) &&
           sql_runf(staged->conn, NULL, err, "DELETE FROM %s WHERE %s", staging, buf_text(&own_name));
}

static void add_names(struct buf *out, const struct sql_driver *driver, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buf_add_text(out, i > 0 ? ", " : "");
        if (driver)
            sql_add_name(out, driver, names[i]);
        else
            buf_add_text(out, names[i]);
    }
}

/* MySQL deletes from a table by a subquery on that same table only if the subquery reads a copy. */
static void add_no_parent_in(struct buf *out, const struct sql_driver *driver, const struct target_foreign_key *key,
                             const char *table, bool as_copy)
{
    buf_add_text(out, " AND NOT EXISTS (SELECT 1 FROM ");
    if (as_copy) {
        buf_add_text(out, "(SELECT DISTINCT ");
        add_names(out, driver, key->parent_columns, key->column_count);
        buf_printf(out, " FROM %s)", table);
    } else {
        buf_add_text(out, table);
    }
    for (size_t i = 0; i < key->column_count; i++) {
        buf_add_text(out, i > 0 ? " AND rowferry_parent." : " rowferry_parent WHERE rowferry_parent.");
        sql_add_name(out, driver, key->parent_columns[i]);
        buf_add_text(out, " = " STAGED_ROW ".");
        sql_add_name(out, driver, key->columns[i]);
    }
    buf_add_char(out, ')');
}

static bool reject_by_key(const struct staged_tables *staged, const struct target_foreign_key *key, uint64_t *count,
                          struct err *err)
{
    const struct sql_driver *driver = staged->conn->driver;
    const char *arriving = key->parent ? staged->staging_of(staged->owner, key->parent) : NULL;
    AUTO_BUF orphan = {0};
    AUTO_BUF reason = {0};
    for (size_t i = 0; i < key->column_count; i++) {
        buf_add_text(&orphan, i > 0 ? " AND " STAGED_ROW "." : STAGED_ROW ".");
        sql_add_name(&orphan, driver, key->columns[i]);
        buf_add_text(&orphan, " IS NOT NULL");
    }
    if (!arriving || !staged->replace)
        add_no_parent_in(&orphan, driver, key, key->parent_name, false);
    if (arriving)
        add_no_parent_in(&orphan, driver, key, arriving, key->parent == key->child && driver->deletes_by_copy);
    buf_add_text(&reason, "the foreign key (");
    add_names(&reason, NULL, key->columns, key->column_count);
    buf_printf(&reason, ") refers to a row that %s lacks", key->parent_name);
    return buf_ok(&orphan, err) && buf_ok(&reason, err) &&
           staged_remove(staged, key->child, buf_text(&orphan), buf_text(&reason), count, err);
}

bool staged_reject_orphans(const struct staged_tables *staged, struct err *err)
{
    /* Parents come first, so only a row that leaves a circle can make orphans of rows that were looked at. */
    for (bool again = true; again;) {
        again = false;
        for (size_t i = 0; i < staged->tables.count; i++) {
            const struct target_table *table = staged->tables.items[i];
            struct foreign_key_list keys = links_keys_of(staged->links, table);
            for (size_t k = 0; k < keys.count && staged->staging_of(staged->owner, table); k++) {
                uint64_t count;
                if (!reject_by_key(staged, keys.items[k], &count, err))
                    return err_wrap(err, "table %s", table->name);
                again |= count > 0 && links_place(staged->links, table).circular;
            }
        }
    }
    return true;
}

static const char *write_insert(const struct staged_tables *staged, const struct target_table *table, bool only_new,
                                struct arena *arena, struct err *err)
{
    const struct sql_driver *driver = staged->conn->driver;
    AUTO_BUF sql = {0};
    buf_printf(&sql, "INSERT INTO %s (", table->name);
    sql_add_columns(&sql, driver, &table->target);
    buf_printf(&sql, ")%s SELECT ", driver->changes->insert_option);
    sql_add_columns(&sql, driver, &table->target);
    buf_printf(&sql, " FROM %s " STAGED_ROW, staged->staging_of(staged->owner, table));
    if (only_new && table->target.key) {
        buf_printf(&sql, " WHERE NOT EXISTS (SELECT 1 FROM %s rowferry_old WHERE ", table->name);
        sql_add_key_match(&sql, driver, &table->target, "rowferry_old.@", STAGED_ROW ".@");
        buf_add_char(&sql, ')');
    }
    return buf_keep(&sql, arena, err);
}

bool staged_insert(const struct staged_tables *staged, struct table_list circle, bool only_new, struct err *err)
{
    AUTO_ARENA scratch = {0};
    const char **inserts = ARENA_NEW(&scratch, const char *, circle.count);
    size_t count = 0;
    if (!inserts)
        return err_no_memory(err);
    for (size_t i = 0; i < circle.count; i++) {
        if (!staged->staging_of(staged->owner, circle.items[i]))
            continue;
        inserts[count] = write_insert(staged, circle.items[i], only_new, &scratch, err);
        if (!inserts[count++])
            return false;
    }
    if (count == 0)
        return true;
    bool ok = links_place(staged->links, circle.items[0]).circular
                  ? staged->conn->driver->run_together(staged->conn, (struct strings){inserts, count}, err)
                  : sql_execute(staged->conn, inserts[0], NULL, err);
    return ok || err_wrap(err, "table %s%s", circle.items[0]->name, count > 1 ? " and its circle" : "");
}
