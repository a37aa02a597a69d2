/* Prepared multi-row INSERTs: for upserts, for servers that forbid LOAD DATA LOCAL, and to find bad rows. */
#include <inttypes.h>
#include <mysqld_error.h>

#include "base/clock.h"
#include "sql/mysql/loader.h"
#include "sql/text.h"

enum {
    /* The library copies every parameter's description for each statement, so they had better stay in the cache. */
    MOST_PARAMETERS = 3000,
    USUAL_STATEMENT_BYTES = 4 * 1024 * 1024,
    PARAMETER_OVERHEAD = 16,
    PACKET_OVERHEAD = 64
};

struct my_parameter {
    union {
        union cell cell;
        MYSQL_TIME time;
    };
    unsigned long size;
    my_bool is_null;
};

static size_t count_unique_keys(const struct sql_table *table)
{
    size_t count = 0;
    for (size_t i = 0; i < table->keys.count; i++)
        count += table->keys.items[i].unique;
    return count;
}

static bool guards_key(const struct sql_target *target)
{
    return target->key_named && count_unique_keys(target->table) > 1;
}

static void add_new_value(struct buf *out, const char *column, const char *relation)
{
    sql_add_name(out, &mysql_driver, column);
    buf_printf(out, " %s VALUES(", relation);
    sql_add_name(out, &mysql_driver, column);
    buf_add_char(out, ')');
}

/* The server updates whichever row any unique key finds. Where the job named its key, a subquery with two rows turns
 * a match by another key into an error. */
static void add_key_guard(struct buf *out, const struct sql_key *key)
{
    sql_add_name(out, &mysql_driver, key->columns[0]);
    buf_add_text(out, " = IF(");
    for (size_t i = 0; i < key->column_count; i++) {
        buf_add_text(out, i > 0 ? " AND " : "");
        add_new_value(out, key->columns[i], "=");
    }
    buf_add_text(out, " OR (SELECT 1 UNION ALL SELECT 1), ");
    for (int branch = 0; branch < 2; branch++) {
        sql_add_name(out, &mysql_driver, key->columns[0]);
        buf_add_text(out, branch == 0 ? ", " : "), ");
    }
}

void my_add_insert(struct buf *out, const struct sql_target *target, size_t rows, bool ignore)
{
    buf_printf(out, "%s INTO %s (",
               target->mode == SQL_REPLACE ? "REPLACE"
               : ignore                    ? "INSERT IGNORE"
                                           : "INSERT",
               target->name);
    sql_add_columns(out, &mysql_driver, target);
    buf_add_text(out, ") VALUES ");
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < target->sent_count; i++)
            buf_add_text(out, i > 0 ? ",?" : row > 0 ? ",(?" : "(?");
        buf_add_char(out, ')');
    }
    if (target->mode != SQL_UPDATE)
        return;
    buf_add_text(out, " ON DUPLICATE KEY UPDATE ");
    if (guards_key(target))
        add_key_guard(out, target->key);
    for (size_t i = 0; i < target->sent_count; i++) {
        buf_add_text(out, i > 0 ? ", " : "");
        add_new_value(out, sql_sent_field(target, i)->name, "=");
    }
}

static enum enum_field_types parameter_type(enum type type)
{
    switch (type) {
    case TYPE_BOOL:
    case TYPE_INT:
    case TYPE_UINT:
    case TYPE_BITS:
        return MYSQL_TYPE_LONGLONG;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return MYSQL_TYPE_DOUBLE;
    case TYPE_DATE:
        return MYSQL_TYPE_DATE;
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return MYSQL_TYPE_DATETIME;
    case TYPE_DURATION:
        return MYSQL_TYPE_TIME;
    default:
        return type == TYPE_BYTES ? MYSQL_TYPE_BLOB : MYSQL_TYPE_STRING;
    }
}

static bool make_room(struct my_loader *loader, size_t wanted_rows, struct err *err)
{
    const struct sql_target *target = loader->target;
    size_t rows = 1;
    while (rows * 2 <= wanted_rows && rows * 2 * target->sent_count <= MOST_PARAMETERS &&
           rows * 2 < (size_t)1 << MY_INSERT_SIZES)
        rows *= 2;
    if (rows <= loader->most_rows)
        return true;
    loader->binds = ARENA_NEW(&loader->arena, MYSQL_BIND, rows * target->sent_count);
    loader->parameters = ARENA_NEW(&loader->arena, struct my_parameter, rows * target->sent_count);
    if (!loader->binds || !loader->parameters)
        return err_no_memory(err);
    loader->most_rows = rows;
    for (size_t i = 0; i < rows * target->sent_count; i++) {
        enum type type = sql_sent_field(target, i % target->sent_count)->type;
        struct my_parameter *parameter = &loader->parameters[i];
        loader->binds[i] = (MYSQL_BIND){
            .buffer_type = parameter_type(type),
            .buffer = parameter,
            .length = &parameter->size,
            .is_null = &parameter->is_null,
            .is_unsigned = (my_bool)(type == TYPE_UINT || type == TYPE_BITS),
        };
    }
    return true;
}

static MYSQL_TIME duration_parameter(int64_t nanos)
{
    uint64_t micros = (uint64_t)(nanos < 0 ? -nanos : nanos) / 1000;
    unsigned seconds = (unsigned)(micros / 1000000);
    return (MYSQL_TIME){.day = seconds / 86400,
                        .hour = seconds / 3600 % 24,
                        .minute = seconds / 60 % 60,
                        .second = seconds % 60,
                        .second_part = micros % 1000000,
                        .neg = (my_bool)(nanos < 0),
                        .time_type = MYSQL_TIMESTAMP_TIME};
}

/* Gives the value's size. */
static inline size_t bind_value(struct my_loader *loader, size_t index, const struct field *field, enum type type,
                                const union cell *cell)
{
    struct my_parameter *parameter = &loader->parameters[index];
    struct value converted;
    parameter->is_null = (my_bool)(type == TYPE_NULL);
    if (type == TYPE_NULL)
        return 0;
    if (type == TYPE_INSTANT || type == TYPE_BITS) {
        converted = my_loader_value(loader, field, (struct value){type, *cell});
        type = converted.type;
        cell = &converted.as;
    }
    if (type_holds_bytes(type)) {
        loader->binds[index].buffer = (void *)cell->bytes.data;
        parameter->size = cell->bytes.size;
        return cell->bytes.size;
    }
    if (type_holds_datetime(type)) {
        const struct datetime *when = &cell->datetime;
        MYSQL_TIME *time = &parameter->time;
        time->year = (unsigned)when->year;
        time->month = when->month;
        time->day = when->day;
        time->hour = when->hour;
        time->minute = when->minute;
        time->second = when->second;
        time->second_part = when->nanos / 1000;
        time->time_type = MYSQL_TIMESTAMP_DATETIME;
    } else if (type == TYPE_DURATION) {
        parameter->time = duration_parameter(cell->integer);
    } else {
        parameter->cell.natural = cell->natural;
    }
    return sizeof cell->natural;
}

/* Binds rows from `first` on, and says how many of them one statement can take: a power of two. */
static bool bind_rows(struct my_loader *loader, const struct batch *batch, size_t first, size_t count, size_t *taken,
                      struct err *err)
{
    const struct sql_target *target = loader->target;
    uint64_t budget = MIN_OF(loader->conn->max_packet, (uint64_t)USUAL_STATEMENT_BYTES);
    uint64_t size = PACKET_OVERHEAD;
    *taken = 1;
    for (size_t rows = 1; rows <= count && rows <= loader->most_rows; rows++) {
        for (size_t i = 0; i < target->sent_count; i++) {
            size_t column = target->sent[i], row = first + rows - 1;
            size += PARAMETER_OVERHEAD +
                    bind_value(loader, (rows - 1) * target->sent_count + i, sql_sent_field(target, i),
                               (enum type)batch->columns[column].types[row], batch_cell_in_turn(batch, column, row));
        }
        if (rows == 1 && size > loader->conn->max_packet)
            return err_set(err, ERR_DIRTY_ROW,
                           "the row takes %" PRIu64 " bytes, and the server's max_allowed_packet is %" PRIu64, size,
                           loader->conn->max_packet);
        if (size > budget)
            break;
        if (rows == *taken * 2)
            *taken = rows;
    }
    return true;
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
        if (!buf_ok(&sql, err) || !(*statement = my_prepare(conn, text, err)))
            return false;
    }
    if (loader->activity.size == 0)
        my_add_insert(&loader->activity, loader->target, 1, ignore);
    if (!sql_enter(&conn->base, buf_text(&loader->activity), err))
        return false;
    bool ok = mysql_stmt_bind_param(*statement, loader->binds) == 0 && mysql_stmt_execute(*statement) == 0;
    return sql_leave(&conn->base, ok || my_fail_statement(conn, *statement, err), err) &&
           my_loader_verify(loader, rows, mysql_stmt_affected_rows(*statement), ignore, skipped, err);
}

bool my_insert(struct my_loader *loader, const struct batch *batch, size_t first, size_t count, size_t *skipped,
               struct err *err)
{
    const struct sql_target *target = loader->target;
    /* IGNORE would also hide a bad row, so a single row goes without it. */
    bool ignore = target->mode == SQL_INSERT_IGNORE && count > 1;
    if (!make_room(loader, count, err))
        return false;
    for (size_t done = 0, rows; done < count; done += rows) {
        if (bind_rows(loader, batch, first + done, count - done, &rows, err) &&
            execute(loader, rows, ignore, skipped, err))
            continue;
        if (target->mode == SQL_INSERT_IGNORE && count == 1 && err->native == ER_DUP_ENTRY) {
            ++*skipped;
            return true;
        }
        if (err->native == ER_SUBQUERY_NO_1_ROW && guards_key(target))
            return err_set(
                err, ERR_DIRTY_ROW,
                "the row is a duplicate of another row by a unique key other than the one that writeMode names");
        return false;
    }
    return true;
}
