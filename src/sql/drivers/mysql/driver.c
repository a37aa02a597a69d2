/* MySQL's `struct sql_driver`. my.h says where its members are. */
#include "base/time/datetime.h"
#include "base/time/zone.h"
#include "sql/change_dialect.h"
#include "sql/drivers/mysql/foreign_keys.h"
#include "sql/drivers/mysql/my.h"
#include "sql/snapshot_dialect.h"
#include "sql/stored_text.h"
#include "sql/wire_text.h"

static bool add_literal(struct buf *out, struct value value, const struct field *field, bool exact)
{
    /* The server compares a FLOAT with a literal as a double. */
    if (exact && value.type == TYPE_FLOAT)
        value.type = TYPE_DOUBLE;
    if (value.type == TYPE_BYTES) {
        buf_add_text(out, "X'");
        buf_add_hex(out, value.as.bytes);
        buf_add_char(out, '\'');
    } else if (value.type == TYPE_DECIMAL) {
        buf_add_bytes(out, value.as.bytes);
    } else if (value.type == TYPE_BITS) {
        buf_printf(out, "(b'%.*s' + 0)", BYTES_ARGS(value.as.bytes));
    } else if (type_holds_bytes(value.type)) {
        if (sql_is_stored_codes(field, value.as.bytes))
            return false;
        my_add_text_literal(out, value.as.bytes);
    } else {
        if (type_holds_datetime(value.type) && !datetime_is_real(&value.as.datetime))
            return false;
        if (value.type == TYPE_INSTANT) {
            if (my_is_repeated_time(field->zone, value.as.datetime))
                return false;
            zone_to_local(field->zone, &value.as.datetime);
        }
        char text[WIRE_TEXT_MAX];
        struct bytes digits = bytes_between(text, wire_text_write(text, value.type, &value.as));
        bool real = value.type == TYPE_FLOAT || value.type == TYPE_DOUBLE;
        const char *quote = value.type >= TYPE_DATE ? "'" : "";
        buf_printf(out, "%s%.*s%s%s", quote, BYTES_ARGS(digits), real && !memchr(text, 'e', digits.size) ? "e0" : "",
                   quote);
    }
    return value.type != TYPE_JSON;
}

/* An ENUM sorts by its position in the list, but compares by its text. */
static void add_sort_key(struct buf *out, const char *column, const struct field *field)
{
    buf_printf(out, "%s(%s)", field->native == MY_LABELS ? "CONCAT" : "", column);
}

/* Stored codes pass only between columns of one character set. From any other source they are just characters. */
static void adapt_field(struct field *target, const struct field *source)
{
    /* Outside strict mode an ENUM takes '' in place of a wrong label, and old tables are full of those. */
    bool from_labels = source->type == TYPE_TEXT && source->native == MY_LABELS && !(source->flags & FIELD_LOOSE);
    if (from_labels && target->native == MY_LABELS && !(target->flags & FIELD_LABEL_SET))
        target->flags |= FIELD_OR_ZERO;
    bool same = target->stored_text && source->stored_text &&
                strcmp(target->stored_text->charset, source->stored_text->charset) == 0;
    if (source->stored_text)
        source->stored_text->kept = same;
    if (!same)
        target->stored_text = NULL;
}

const struct sql_driver mysql_driver = {
    .name = "MySQL",
    .schemes = "mysql mariadb oceanbase",
    .quote = '`',
    /* IS NULL is also true for a zero date in a NOT NULL column. */
    .is_null = "<=> NULL",
    .is_timeless = "= 0",
    .escapes = SQL_ESCAPES_MYSQL,
    .as_spelled = "CAST(CONVERT(@ USING utf8mb4) AS BINARY)",
    .as_text = "CONVERT(@ USING utf8mb4)",
    .is_not_ascii = "LENGTH(@) <> CHAR_LENGTH(@)",
    .begin = "BEGIN",
    .first_savepoint = SQL_SAVEPOINT,
    .next_savepoint = SQL_SAVEPOINT,
    .upserts_on_any_key = true,
    .read_url = my_read_url,
    .connect = my_connect,
    .configure = my_configure,
    .disconnect = my_disconnect,
    .execute = my_execute,
    .check_syntax = my_check_syntax,
    .add_literal = add_literal,
    .add_sort_key = add_sort_key,
    .check_replica = my_check_replica,
    .describe_query = my_describe_query,
    .describe_keys = my_describe_keys,
    .describe_table = my_describe_table,
    .identify_table = my_identify_table,
    .list_sizes = {"SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_ROWS, DATA_LENGTH + INDEX_LENGTH "
                   "FROM information_schema.TABLES WHERE TABLE_SCHEMA",
                   ""},
    .list_keys = {"SELECT TABLE_SCHEMA, TABLE_NAME, INDEX_NAME, IF(NULLABLE = '', COLUMN_NAME, NULL) "
                  "FROM information_schema.STATISTICS WHERE NON_UNIQUE = 0 AND TABLE_SCHEMA",
                  "ORDER BY CAST(TABLE_SCHEMA AS BINARY), CAST(TABLE_NAME AS BINARY), INDEX_NAME <> 'PRIMARY', "
                  "INDEX_NAME, SEQ_IN_INDEX"},
    .estimate_rows = my_estimate_rows,
    .try_query = my_try_query,
    .try_table = my_try_table,
    .snapshots = &mysql_snapshots,
    .scan = my_scan,
    .fetch = my_fetch,
    .close_cursor = my_close_cursor,
    .adapt_field = adapt_field,
    .check_target = my_check_target,
    .open_loader = my_open_loader,
    .load = my_load,
    .close_loader = my_close_loader,
    .changes = &mysql_changes,
    .session_zone = my_session_zone,
    .same_database = my_same_database,
    .list_read_tables = my_list_read_tables,
    .observe = my_observe,
    .lock = my_lock,
    .is_locked = my_is_locked,
    .find_state_table = "SELECT CONCAT('`', REPLACE(DATABASE(), '`', '``'), '`.rowferry_state'), COUNT(*) FROM "
                        "information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'rowferry_state'",
    .state_columns =
        "(job VARCHAR(190) NOT NULL, item INT NOT NULL, epoch BIGINT NOT NULL, stamp BIGINT NOT NULL, state LONGTEXT "
        "NOT NULL, PRIMARY KEY (job, item)) ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_bin",
    .for_update = " FOR UPDATE",
    .lock_gaps = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    .create_like = my_create_like,
    .list_foreign_keys = my_list_foreign_keys,
    .run_together = my_run_together,
    .deletes_by_copy = true,
    .refill = my_refill,
    .ddl = &mysql_ddl,
};
