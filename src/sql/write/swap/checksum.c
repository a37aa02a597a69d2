#include "sql/write/swap/checksum.h"

#include <inttypes.h>

#include "codec/hash.h"
#include "data/value_text.h"
#include "sql/text.h"
#include "sql/write/target/each_row.h"
#include "sql/write/target/inheritance.h"

#define SWAPPED "swapped"

struct checksum {
    uint64_t sum;
    struct buf row;
};

/* The rows' hashes are added up, so that their order does not matter. */
static bool add_row(void *context, const struct batch *batch, size_t row, struct err *err)
{
    struct checksum *checksum = context;
    buf_clear(&checksum->row);
    for (size_t i = 0; i < batch->schema->count; i++) {
        struct value value = column_get(&batch->columns[i], row);
        if (value.type != TYPE_NULL)
            value_format_canonical(&checksum->row, value);
        buf_printf(&checksum->row, " %d %zu,", (int)value.type, checksum->row.size);
    }
    /* Unmixed, FNV hashes of rows that exchange a value could add up to the same. */
    uint64_t hash = hash_bytes(buf_bytes(&checksum->row));
    hash = (hash ^ (hash >> 32)) * UINT64_C(0x9E3779B97F4A7C15);
    checksum->sum += hash ^ (hash >> 29);
    return buf_ok(&checksum->row, err);
}

static const char *sum_rows(struct write_plan *plan, struct sql_conn *conn, const struct swap_table *table,
                            bool locking, struct err *err)
{
    const struct sql_driver *driver = conn->driver;
    const char *own_rows = target_own_rows(plan, table->planned, conn, err);
    if (!own_rows || (locking && driver->lock_mode &&
                      !sql_runf(conn, NULL, err, "LOCK TABLE %s IN %s MODE", table->planned->name, driver->lock_mode)))
        return NULL;
    AUTO_BUF columns = {0};
    AUTO_BUF rest = {0};
    for (size_t i = 0; i < table->planned->table.column_count; i++) {
        buf_add_text(&columns, i > 0 ? ", " : "");
        sql_add_name(&columns, driver, table->planned->table.columns[i].field.name);
    }
    buf_printf(&rest, "FROM %s WHERE %s%s", own_rows, table->filter.condition ? table->filter.condition : "1 = 1",
               locking && !driver->lock_mode ? driver->for_update : "");
    struct sql_select select = {buf_text(&columns), buf_text(&rest)};
    struct checksum checksum = {0};
    if (!buf_ok(&columns, err) || !buf_ok(&rest, err))
        return NULL;
    bool ok = sql_each_row(conn, select, locking, add_row, &checksum, err);
    buf_clear(&checksum.row);
    buf_printf(&checksum.row, "v1 %016" PRIx64, checksum.sum);
    const char *text = ok ? buf_keep(&checksum.row, &plan->pool.arena, err) : NULL;
    buf_free(&checksum.row);
    return text;
}

bool swap_checksum_drop(struct sql_conn *conn, const struct swap_table *table, struct err *err)
{
    return !table->planned->is_read || sql_runf(conn, NULL, err, "DROP TABLE IF EXISTS %s_sum", table->staging);
}

bool swap_checksum_save(struct write_plan *plan, struct sql_conn *conn, const struct swap_table *table, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows saved = {.arena = &arena};
    if (!table->planned->is_read)
        return true;
    /* A swap that fails must take its mark back, and MySQL's default engine may have no transactions. */
    const char *engine = conn->driver->quote == '`' ? " ENGINE = InnoDB" : "";
    if (!sql_runf(conn, NULL, err, "CREATE TABLE IF NOT EXISTS %s_sum (id INTEGER PRIMARY KEY, total VARCHAR(40))%s",
                  table->staging, engine))
        return false;
    if (!sql_runf(conn, &saved, err, "SELECT total FROM %s_sum", table->staging))
        return false;
    if (saved.rows > 0)
        return true;
    const char *sum = sum_rows(plan, conn, table, false, err);
    return sum && sql_runf(conn, NULL, err, "INSERT INTO %s_sum VALUES (1, '%s')", table->staging, sum);
}

bool swap_checksum_compare(struct write_plan *plan, struct sql_conn *conn, const struct swap_table *table,
                           bool *swapped, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows saved = {.arena = &arena};
    *swapped = false;
    if (!table->planned->is_read)
        return true;
    if (!sql_runf(conn, &saved, err, "SELECT total FROM %s_sum", table->staging))
        return false;
    *swapped = strcmp(sql_cell_text(&saved, 0, 0), SWAPPED) == 0;
    if (*swapped)
        return true;
    const char *sum = sum_rows(plan, conn, table, true, err);
    if (!sum)
        return false;
    if (strcmp(sum, sql_cell_text(&saved, 0, 0)) != 0)
        return err_set(err, ERR_FATAL,
                       "it is the job's source too, and its rows changed while the job ran, which the swap would undo; "
                       "stop its other writers, and %srun the job again",
                       plan->resumable ? "after `rowferry state reset --unfinished` " : "");
    return sql_runf(conn, NULL, err, "UPDATE %s_sum SET total = '" SWAPPED "'", table->staging);
}
