#include "sql/write/tables/create.h"

#include "base/log.h"
#include "sql/ddl/alter.h"
#include "sql/text.h"
#include "sql/write/tables/design.h"
#include "sql/write/tables/examine.h"
#include "sql/write/tables/follow.h"
#include "sql/write/target/columns.h"
#include "sql/write/target/pre_sql.h"

struct creation {
    struct write_plan *plan;
    const struct run_locks *locks;
    struct swap *swap;
    struct sql_design **designs; /* By table; NULL for one that needs no work after its rows. */
};

struct creation *creation_new(struct write_plan *plan, const struct run_locks *locks, struct swap *swap)
{
    struct creation *creation = ARENA_NEW(&plan->pool.arena, struct creation, 1);
    if (creation)
        *creation = (struct creation){.plan = plan, .locks = locks, .swap = swap};
    return creation;
}

typedef bool table_work(struct creation *creation, struct sql_conn *conn, struct target_table *table, struct err *err);

/* Returns whether the job goes on without a table whose work has failed. It cannot if the failure may have ended
 * SQLite's shared transaction, or if a resumed run will count the steps of each table. */
static bool give_up_table(struct creation *creation, struct sql_conn *conn, const struct target_table *table,
                          struct err *err)
{
    bool counts_steps = creation->plan->resumable && (pre_sql_exists(creation->plan) || creation->plan->config->swap) &&
                        !creation->plan->loaded;
    err_prefix(err, "%s: table %s", table->path, table->name);
    sql_blame_no_row(err);
    if (conn->broken || counts_steps || (conn->driver->one_writer && err->kind != ERR_CONFIG))
        return false;
    return target_give_up(creation->plan, table, err);
}

/* Works on the tables from `*index` on that are in one database. SQLite syncs its file at each commit, so its
 * statements can share one transaction. */
static bool work_on_database(struct creation *creation, size_t *index, table_work *work, bool in_one_transaction,
                             struct err *err)
{
    struct sql_login *login = creation->plan->tables[*index].login;
    in_one_transaction &= login->driver->one_writer;
    if (login->driver->one_writer && !creation->plan->loaded) {
        struct sql_conn *maker = sql_pool_open(&creation->plan->pool, login, SQL_SCRIPT, err);
        if (!maker)
            return false;
        sql_disconnect(maker);
    }
    struct sql_conn *lent = creation->plan->loaded ? locks_lend_holder(creation->locks, login, SQL_WRITE) : NULL;
    struct sql_conn *conn = lent ? lent : sql_pool_open(&creation->plan->pool, login, SQL_WRITE, err);
    bool ok = conn && (!in_one_transaction || sql_execute(conn, conn->driver->begin, NULL, err));
    for (; ok && *index < creation->plan->table_count && creation->plan->tables[*index].login == login; ++*index) {
        struct target_table *table = &creation->plan->tables[*index];
        if (!table->source || target_is_given_up(creation->plan, table))
            continue;
        if (!work(creation, conn, table, err))
            ok = give_up_table(creation, conn, table, err);
    }
    if (ok && in_one_transaction)
        ok = sql_execute(conn, "COMMIT", NULL, err);
    if (conn && !ok)
        conn->broken = true;
    if (!lent)
        sql_pool_give(&creation->plan->pool, conn);
    return ok;
}

/* Work that is done `in_one_transaction` must not ask the reader, which may have the same file open. */
static bool work_on_tables(struct creation *creation, table_work *work, bool in_one_transaction, struct err *err)
{
    if (!creation->designs)
        creation->designs = ARENA_NEW(&creation->plan->pool.arena, struct sql_design *, creation->plan->table_count);
    if (!creation->designs)
        return err_no_memory(err);
    for (size_t index = 0; index < creation->plan->table_count;)
        if (!work_on_database(creation, &index, work, in_one_transaction, err))
            return false;
    return true;
}

static void warn_of_wider_type(const struct target_table *table, const struct column_definition *column,
                               const char *type)
{
    if (column->out_of_range)
        log_warn("%s: the column %s is made %s, since no type more like the source's holds all its values", table->name,
                 column->field.name, type);
}

/* Creates a small table with its indexes in one statement. If the server refuses that, the indexes come one by one
 * after the rows, which shows the one at fault. */
static bool create_with_indexes(struct sql_conn *conn, const struct target_table *table,
                                const struct sql_design *design, const char *columns)
{
    const struct sql_ddl *ddl = conn->driver->ddl;
    struct sql_design whole = *design;
    AUTO_BUF clauses = {0};
    struct err ignored;
    if (!ddl->add_index_clause || !whole.source.small || conn->login->host->incremental)
        return false;
    for (size_t i = 0; i < whole.source.index_count; i++) {
        AUTO_BUF name = {0};
        design_add_index_name(&name, ddl, table, design, &whole.source.indexes[i]);
        if (&whole.source.indexes[i] != whole.key)
            ddl->add_index_clause(&clauses, &whole, &whole.source.indexes[i], buf_text(&name));
    }
    whole.marked = false;
    whole.more_items = buf_text(&clauses);
    return !clauses.failed && sql_design_create(conn, &whole, columns, &ignored);
}

static bool create_table(struct sql_conn *conn, struct target_table *table, struct sql_design *design, struct err *err)
{
    AUTO_BUF columns = {0};
    if (!sql_design_choose_types(conn, design, err))
        return false;
    for (size_t i = 0; i < design->source.column_count; i++) {
        buf_add_text(&columns, i > 0 ? ", " : "");
        sql_design_add_column(&columns, conn, design, i, "");
        warn_of_wider_type(table, &design->source.columns[i], design->types[i]);
    }
    const char *list = buf_text(&columns);
    bool whole = design->marked && !columns.failed && create_with_indexes(conn, table, design, list);
    if (!whole && (!buf_ok(&columns, err) || !sql_design_create(conn, design, list, err)))
        return err_wrap(err, "creating it");
    log_info("created %s (%s)", table->name, list);
    table->created = table->fresh = true;
    table->unfinished = design->marked && !whole;
    return true;
}

static bool alter_table(struct sql_conn *conn, struct target_table *table, struct sql_design *design, struct err *err)
{
    struct sql_design added;
    const struct table_definition *source = &design->source;
    if (!follow_alter(conn, table, err))
        return false;
    if (!sql_alter_design(conn, table->name, source->dialect, source->columns, source->column_count, &added, err))
        return false;
    for (size_t i = 0; i < source->column_count; i++) {
        if (target_find_column(&table->table, source->columns[i].field.name))
            continue;
        if (!sql_alter_add_column(conn, &added, i, err))
            return false;
        warn_of_wider_type(table, &added.source.columns[i], added.types[i]);
    }
    return true;
}

static struct sql_design **design_of(const struct creation *creation, const struct target_table *table)
{
    return &creation->designs[target_index(creation->plan, table)];
}

static struct sql_design *make_design(struct creation *creation, struct sql_conn *conn,
                                      const struct target_table *table, struct err *err)
{
    struct sql_design *design = ARENA_NEW(&creation->plan->pool.arena, struct sql_design, 1);
    if (!design) {
        err_no_memory(err);
        return NULL;
    }
    *design_of(creation, table) = design;
    return design_table(creation->plan, conn, table, design, err) ? design : NULL;
}

static bool design_if_needed(struct creation *creation, struct sql_conn *conn, struct target_table *table,
                             struct err *err)
{
    return table->need == NEEDS_NOTHING || make_design(creation, conn, table, err);
}

static bool is_named_earlier(const struct creation *creation, const struct target_table *table)
{
    for (const struct target_table *other = creation->plan->tables; !creation->plan->separate && other < table; other++)
        if (target_is_same(other, table))
            return true;
    return false;
}

static bool build(struct creation *creation, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    if (table->need == NEEDS_NOTHING)
        return true;
    struct sql_design *design = *design_of(creation, table);
    if (!is_named_earlier(creation, table) &&
        !(table->need == NEEDS_TABLE ? create_table : alter_table)(conn, table, design, err))
        return false;
    if (table->need == NEEDS_COLUMNS)
        *design_of(creation, table) = NULL;
    table->need = NEEDS_NOTHING;
    if (!table_examine(creation->plan, creation->swap, conn, table, err))
        return false;
    return table->described || err_set(err, ERR_FATAL, "it is not as it was just made");
}

static bool examine(struct creation *creation, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    return table->described || table_examine(creation->plan, creation->swap, conn, table, err);
}

static bool may_create(const struct write_plan *plan)
{
    return plan->config->create && !plan->pool.host->repairing;
}

bool create_tables(struct creation *creation, struct err *err)
{
    bool needed = false;
    for (size_t i = 0; i < creation->plan->table_count; i++)
        needed |=
            !creation->plan->tables[i].described && !target_is_given_up(creation->plan, &creation->plan->tables[i]);
    if (!may_create(creation->plan) || !needed)
        return true;
    /* preSql may have created or altered the tables since they were examined. */
    if (pre_sql_exists(creation->plan) && !work_on_tables(creation, examine, false, err))
        return false;
    if (!work_on_tables(creation, design_if_needed, false, err))
        return false;
    return work_on_tables(creation, build, true, err);
}

static bool is_made(const struct table_definition *present, const struct index_definition *index, const char *name)
{
    for (size_t i = 0; i < present->index_count; i++) {
        const struct index_definition *made = &present->indexes[i];
        bool same = index->unique && made->unique && index_is_plain(made) && index_is_plain(index) &&
                    made->part_count == index->part_count;
        for (size_t k = 0; same && k < index->part_count; k++)
            same = strcmp(made->parts[k].column, index->parts[k].column) == 0;
        if (same || strcmp(made->name, name) == 0)
            return true;
    }
    return false;
}

static bool add_indexes(struct creation *creation, struct sql_conn *conn, const struct target_table *table,
                        struct err *err)
{
    const struct sql_ddl *ddl = conn->driver->ddl;
    struct sql_design *design = *design_of(creation, table);
    struct index_definition key = design->key ? *design->key : (struct index_definition){0};
    struct table_definition present = {.indexes = &key, .index_count = design->key != NULL};
    key.name = "";
    if (!table->created && !ddl->define(conn, table->name, DEFINE_OUTLINE, &present, err))
        return false;
    for (size_t i = 0; i < design->source.index_count; i++) {
        struct index_definition index = design->source.indexes[i];
        AUTO_BUF name = {0};
        AUTO_BUF sql = {0};
        design_add_index_name(&name, ddl, table, design, &index);
        if (is_made(&present, &index, buf_text(&name)))
            continue;
        index.primary = false;
        ddl->add_index(&sql, design, &table->table, &index, buf_text(&name));
        const char *text = buf_text(&sql);
        log_debug("writer: %s", text);
        if (buf_ok(&sql, err) && conn->driver->execute(conn, text, NULL, err))
            continue;
        /* If this server cannot have such an index, or not on these rows, the index is reported as left out. */
        if (conn->broken || (err->kind != ERR_CONFIG && err->kind != ERR_DIRTY_ROW))
            return err_wrap(err, "its rows are copied, but the index %s is not made", buf_text(&name));
        struct err why = *err;
        if (!sql_design_omit(design, err, "index %s: %s", index.name, why.text))
            return false;
    }
    return ddl->unmark(conn, table->name, design->source.comment, err);
}

static bool has_sequence(const struct sql_conn *conn, const struct target_table *table)
{
    for (size_t i = 0; !conn->driver->ddl->counts_given_values && i < table->table.column_count; i++)
        if (table->table.columns[i].automatic && sql_target_sends(&table->target, table->table.columns[i].field.name))
            return true;
    return false;
}

static bool advance_sequences(struct creation *creation, struct sql_conn *conn, const struct target_table *table,
                              struct err *err)
{
    struct sql_design *design = *design_of(creation, table);
    for (size_t i = 0; i < table->table.column_count; i++) {
        const char *name = table->table.columns[i].field.name;
        if (!table->table.columns[i].automatic || !sql_target_sends(&table->target, name))
            continue;
        const struct column_definition *source = definition_find_column(&design->source, name);
        const struct column_definition own = {.field = table->table.columns[i].field};
        if (conn->driver->ddl->advance_counter(conn, table->name, &own, source ? source->next_value : 0, err))
            continue;
        struct err why = *err;
        if (conn->broken || err->kind == ERR_CANCELLED ||
            !sql_design_omit(design, err, "the position of the sequence of %s: %s", name, why.text))
            return false;
    }
    return true;
}

/* An earlier run may have created the table, and left its indexes or its sequences to this one. */
static bool recall_design(struct creation *creation, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    if (*design_of(creation, table) || !(table->unfinished || has_sequence(conn, table)))
        return true;
    struct sql_design *design = make_design(creation, NULL, table, err);
    if (!design)
        return false;
    design->omission_count = table->unfinished ? design->omission_count : 0;
    return true;
}

static bool complete(struct creation *creation, struct sql_conn *conn, struct target_table *table, struct err *err)
{
    const struct sql_design *design = *design_of(creation, table);
    if (!design)
        return true;
    if (has_sequence(conn, table) && !advance_sequences(creation, conn, table, err))
        return false;
    if (table->unfinished && !add_indexes(creation, conn, table, err))
        return false;
    const char *name = table->source->table_name ? table->source->table_name : table->name;
    if (table->created || table->unfinished)
        definition_report_rest(&design->source, PART_COMMENTS | PART_INDEXES | PART_COUNTERS | PART_COLLATIONS,
                               creation->plan->pool.host, name);
    for (size_t i = 0; i < design->omission_count; i++)
        host_leave_out(creation->plan->pool.host, name, design->omissions[i]);
    return true;
}

/* A repair's rows bring their own numbers, which the table's sequences must not give again. */
static bool pass_repaired_rows(struct creation *creation, struct sql_conn *conn, struct target_table *table,
                               struct err *err)
{
    (void)creation;
    for (size_t i = 0; i < table->table.column_count; i++) {
        const struct column_definition own = {.field = table->table.columns[i].field};
        if (!table->table.columns[i].automatic || !sql_target_sends(&table->target, own.field.name) ||
            conn->driver->ddl->advance_counter(conn, table->name, &own, 0, err))
            continue;
        if (!sql_may_go_on(conn, err))
            return false;
        log_warn("the sequence of %s in %s may be behind its rows: %s", own.field.name, table->name, err->text);
    }
    return true;
}

bool create_indexes_and_sequences(struct creation *creation, struct err *err)
{
    const struct sql_pool *pool = &creation->plan->pool;
    if (pool->host->repairing && !pool->host->changes && pool->driver->ddl && !pool->driver->ddl->counts_given_values)
        return work_on_tables(creation, pass_repaired_rows, false, err);
    if (!may_create(creation->plan))
        return true;
    if (!work_on_tables(creation, recall_design, false, err))
        return false;
    return work_on_tables(creation, complete, true, err);
}
