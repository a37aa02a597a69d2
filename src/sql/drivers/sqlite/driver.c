/* SQLite's `struct sql_driver`. lite.h says where its members are. */
#include <math.h>

#include "base/number/number.h"
#include "sql/change_dialect.h"
#include "sql/drivers/sqlite/foreign_keys.h"
#include "sql/drivers/sqlite/lite.h"
#include "sql/snapshot_dialect.h"

static bool add_literal(struct buf *out, struct value value, const struct field *field, bool exact)
{
    char digits[NUMBER_TEXT_MAX];
    if (value.type == TYPE_INT) {
        buf_add_bytes(out, bytes_between(digits, int_format(digits, value.as.integer)));
        return true;
    }
    if (value.type == TYPE_BYTES) {
        buf_add_text(out, "X'");
        buf_add_hex(out, value.as.bytes);
        buf_add_char(out, '\'');
        return true;
    }
    if (value.type == TYPE_TEXT) {
        buf_add_quoted(out, value.as.bytes, '\'');
        return !memchr(value.as.bytes.data, 0, value.as.bytes.size);
    }
    /* SQLite's parsing could swap two bounds that differ only in their last digits, or round one past an integer. */
    (void)field;
    buf_printf(out, "%.12e", value.as.real);
    return !exact && fabs(value.as.real) < 1e12;
}

const struct sql_driver sqlite_driver = {
    .name = "SQLite",
    .schemes = "sqlite",
    .quote = '"',
    .is_null = "IS NULL",
    .as_spelled = "@ COLLATE BINARY",
    .as_text = "@",
    .is_not_ascii = "@ GLOB '*[^ -~]*'",
    .begin = "BEGIN IMMEDIATE",
    .passes_connections_on = true,
    .one_writer = true,
    .undoes_definitions = true,
    .read_url = lite_read_url,
    .inspect = lite_inspect,
    .connect = lite_connect,
    .disconnect = lite_disconnect,
    .execute = lite_execute,
    .check_syntax = lite_check_syntax,
    .add_literal = add_literal,
    .describe_query = lite_describe_query,
    .describe_keys = lite_describe_keys,
    .describe_table = lite_describe_table,
    .identify_table = lite_identify_table,
    .try_query = lite_try_query,
    .snapshots = &sqlite_snapshots,
    .scan = lite_scan,
    .fetch = lite_fetch,
    .close_cursor = lite_close_cursor,
    .adapt_field = affinity_adapt_field,
    .check_target = lite_check_target,
    .open_loader = lite_open_loader,
    .load = lite_load,
    .refused_row = lite_refused_row,
    .close_loader = lite_close_loader,
    .changes = &sqlite_changes,
    .same_database = lite_same_database,
    .list_read_tables = lite_list_read_tables,
    .observe = lite_observe,
    .lock = lite_lock,
    .is_locked = lite_is_locked,
    .find_state_table = "SELECT 'main.rowferry_state', count(*) FROM main.sqlite_master WHERE name = 'rowferry_state'",
    .state_columns = "(job TEXT NOT NULL, item INTEGER NOT NULL, epoch INTEGER NOT NULL, stamp INTEGER NOT NULL, state "
                     "TEXT NOT NULL, PRIMARY KEY (job, item))",
    .for_update = "",
    .create_like = lite_create_like,
    .list_foreign_keys = lite_list_foreign_keys,
    .run_together = lite_run_together,
    .refill = lite_refill,
    .ddl = &sqlite_ddl,
};
