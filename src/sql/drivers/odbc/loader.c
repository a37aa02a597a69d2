/* Inserts go as arrays of rows. The other modes have no statement that every system knows, so they look for each
 * row's key, and then insert, update or delete. */
#include <stdlib.h>

#include "base/log.h"
#include "sql/drivers/odbc/parameters.h"
#include "sql/text.h"

enum { BLOCK_ROWS = 1000, BLOCK_BYTES = 2 * 1024 * 1024 };

/* The state of one sent field. */
struct load_column {
    SQLSMALLINT c_type; /* In the block so far; 0 while all are NULL. */
    size_t width;
    const char *adjustment; /* What the system does to `adjusted` values of this load. */
    uint64_t adjusted;
    bool warned;
};

struct odbc_loader {
    struct odbc_conn *conn;
    const struct sql_target *target;
    bool by_key, exact;
    struct odbc_prepared insert, find, modify; /* `modify` updates or deletes; it is empty if it has nothing to do. */
    struct odbc_block block;
    struct load_column *columns;
    struct arena arena, texts, scratch;
};

static void add_parameter(struct odbc_loader *loader, struct odbc_prepared *statement, const char *before, size_t place)
{
    buf_add_text(&statement->sql, before);
    sql_add_name(&statement->sql, loader->conn->base.driver, sql_sent_field(loader->target, place)->name);
    buf_add_text(&statement->sql, " = ?");
    statement->places[statement->place_count++] = place;
}

/* Adds the key's columns as a condition, or the others as assignments. */
static void add_columns(struct odbc_loader *loader, struct odbc_prepared *statement, bool key)
{
    const struct sql_target *target = loader->target;
    const char *before = key ? " WHERE " : " SET ";
    for (size_t i = 0; i < target->sent_count; i++) {
        if (sql_key_has(target->key, sql_sent_field(target, i)->name) == key) {
            add_parameter(loader, statement, before, i);
            before = key ? " AND " : ", ";
        }
    }
}

static bool write_statements(struct odbc_loader *loader, struct err *err)
{
    const struct sql_target *target = loader->target;
    struct odbc_prepared *all[] = {&loader->insert, &loader->find, &loader->modify};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (!(all[i]->places = ARENA_NEW(&loader->arena, size_t, target->sent_count)))
            return err_no_memory(err);
    buf_printf(&loader->insert.sql, "INSERT INTO %s (", target->name);
    sql_add_columns(&loader->insert.sql, loader->conn->base.driver, target);
    for (size_t i = 0; i < target->sent_count; i++) {
        buf_add_text(&loader->insert.sql, i > 0 ? ", ?" : ") VALUES (?");
        loader->insert.places[loader->insert.place_count++] = i;
    }
    buf_add_char(&loader->insert.sql, ')');
    if (loader->by_key) {
        buf_printf(&loader->find.sql, "SELECT 1 FROM %s", target->name);
        add_columns(loader, &loader->find, true);
    }
    if (loader->by_key && target->mode == SQL_REPLACE) {
        buf_printf(&loader->modify.sql, "DELETE FROM %s", target->name);
        add_columns(loader, &loader->modify, true);
    } else if (loader->by_key && target->mode == SQL_UPDATE && target->key->column_count < target->sent_count) {
        buf_printf(&loader->modify.sql, "UPDATE %s", target->name);
        add_columns(loader, &loader->modify, false);
        add_columns(loader, &loader->modify, true);
    }
    return buf_ok(&loader->insert.sql, err) && buf_ok(&loader->find.sql, err) && buf_ok(&loader->modify.sql, err);
}

static size_t block_rows(const struct odbc_loader *loader)
{
    size_t fitting = BLOCK_BYTES / (loader->target->sent_count * sizeof(struct odbc_parameter));
    return loader->by_key || !loader->target->fast || loader->conn->dialect->no_arrays
               ? 1
               : MAX_OF(MIN_OF(fitting, (size_t)BLOCK_ROWS), 1);
}

struct sql_loader *odbc_open_loader(struct sql_conn *conn, const struct sql_target *target, struct err *err)
{
    struct odbc_loader *loader = calloc(1, sizeof *loader);
    if (!loader) {
        err_no_memory(err);
        return NULL;
    }
    const struct json *exact = json_get(conn->login->host->parameters, "exact");
    *loader = (struct odbc_loader){.conn = odbc_conn_of(conn),
                                   .target = target,
                                   .by_key = target->mode != SQL_INSERT && target->key,
                                   .exact = exact && bytes_is_any_case(exact->text, "true"),
                                   .block.target = target};
    /* One row more, which may turn out to start the next block. */
    loader->block.values =
        ARENA_NEW(&loader->arena, struct odbc_parameter, (block_rows(loader) + 1) * target->sent_count);
    loader->columns = ARENA_NEW(&loader->arena, struct load_column, target->sent_count);
    if (((loader->block.values && loader->columns) || err_no_memory(err)) && write_statements(loader, err))
        return (struct sql_loader *)loader;
    odbc_close_loader((struct sql_loader *)loader);
    return NULL;
}

void odbc_close_loader(struct sql_loader *any)
{
    struct odbc_loader *loader = (struct odbc_loader *)any;
    odbc_prepared_free(loader->conn, &loader->insert);
    odbc_prepared_free(loader->conn, &loader->find);
    odbc_prepared_free(loader->conn, &loader->modify);
    arena_free(&loader->arena);
    arena_free(&loader->texts);
    arena_free(&loader->scratch);
    free(loader);
}

bool odbc_check_target(struct sql_conn *conn, const struct sql_target *target, struct err *err)
{
    (void)conn;
    const char *missing = sql_missing_column(target);
    if (missing)
        return sql_refuse_missing_column(missing, err);
    return target->mode != SQL_REPLACE || target->table->transactional ||
           err_set(err, ERR_CONFIG,
                   "without transactions, writeMode replace would lose the old row if the new one were refused");
}

static bool run(struct odbc_loader *loader, struct odbc_prepared *statement, int64_t *count, struct err *err)
{
    return odbc_prepared_run(loader->conn, statement, &loader->block, &loader->scratch, count, err);
}

static bool send_block(struct odbc_loader *loader, size_t *skipped, struct err *err)
{
    const struct odbc_dialect *dialect = loader->conn->dialect;
    enum sql_write_mode mode = loader->target->mode;
    int64_t found = 0, count = 0, rows = (int64_t)loader->block.rows;
    if (loader->by_key && !run(loader, &loader->find, &found, err))
        return false;
    if (found && loader->modify.place_count > 0 && !run(loader, &loader->modify, &count, err))
        return false;
    if (found && mode != SQL_REPLACE) {
        *skipped += mode == SQL_INSERT_IGNORE;
        return true;
    }
    if (!run(loader, &loader->insert, &count, err))
        return false;
    /* A driver may call a refusal a warning. Such rows are then sent in smaller parts, until each is accounted for. */
    if (count == 0 && rows > 1 && !dialect->counts_arrays)
        return err_set(err, ERR_DIRTY_ROW, "the ODBC driver stored none of the rows, and gave no reason");
    /* A trigger or a rule may have swallowed rows. */
    if (count >= 0 && count < rows && (rows == 1 || dialect->counts_arrays))
        *skipped += (size_t)(rows - count);
    return true;
}

static void start_block(struct odbc_loader *loader)
{
    loader->block.rows = 0;
    for (size_t i = 0; i < loader->target->sent_count; i++) {
        loader->columns[i].c_type = 0;
        loader->columns[i].width = 0;
    }
}

/* Oracle and SQL Server silently replace a character that a column's character set lacks, and only they know which. */
static void warn_of_non_unicode_column(struct odbc_loader *loader, size_t place, const struct value *value)
{
    const struct field *field = sql_sent_field(loader->target, place);
    SQLSMALLINT type = odbc_field_type(field);
    if (loader->conn->dialect->system < ODBC_ORACLE || value->type != TYPE_TEXT || loader->columns[place].warned ||
        (type != SQL_CHAR && type != SQL_VARCHAR && type != SQL_LONGVARCHAR))
        return;
    for (size_t i = 0; i < value->as.bytes.size; i++)
        loader->columns[place].warned |= (unsigned char)value->as.bytes.data[i] >= 0x80;
    if (loader->columns[place].warned)
        log_warn("%s.%s is not a Unicode column, so the database replaces any character that its character set lacks; "
                 "`rowferry verify` finds such values",
                 loader->target->name, field->name);
}

/* Fills the block's next row, or rejects the batch's. */
static bool make_row(struct odbc_loader *loader, struct batch *batch, size_t row, struct err *err)
{
    const struct sql_target *target = loader->target;
    const struct odbc_dialect *dialect = loader->conn->dialect;
    struct odbc_parameter *values = &loader->block.values[loader->block.rows * target->sent_count];
    for (size_t i = 0; i < target->sent_count; i++) {
        const struct field *field = sql_sent_field(target, i);
        struct value value = column_get(&batch->columns[target->sent[i]], row);
        const char *adjustment = dialect->adjustment ? dialect->adjustment(field, &value) : NULL;
        if ((adjustment && loader->exact && !err_set(err, ERR_DIRTY_ROW, "the value would be %s", adjustment)) ||
            !odbc_parameter_make(loader->conn, field, value, &values[i], &loader->texts, err)) {
            if (err->kind == ERR_DIRTY_ROW)
                batch_reject(batch, row, (int)target->sent[i], "%s", err->text);
            return err->kind == ERR_DIRTY_ROW;
        }
        if (adjustment) {
            loader->columns[i].adjustment = adjustment;
            loader->columns[i].adjusted++;
        }
        warn_of_non_unicode_column(loader, i, &value);
    }
    return true;
}

/* Adds the row that make_row filled to the block, unless its types or sizes do not suit the block's arrays. An empty
 * block takes any row. */
static bool join_block(struct odbc_loader *loader)
{
    size_t count = loader->target->sent_count, width = 0;
    const struct odbc_parameter *values = &loader->block.values[loader->block.rows * count];
    bool suits = loader->block.rows < block_rows(loader);
    for (size_t i = 0; i < count; i++) {
        struct load_column *column = &loader->columns[i];
        suits &= !values[i].c_type || !column->c_type || values[i].c_type == column->c_type;
        if (values[i].c_type)
            column->c_type = values[i].c_type;
        column->width = MAX_OF(column->width, odbc_parameter_width(&values[i]));
        width += column->width;
    }
    suits &= loader->block.rows == 0 || width * (loader->block.rows + 1) <= BLOCK_BYTES;
    loader->block.rows += suits;
    return suits;
}

bool odbc_load(struct sql_loader *any, struct batch *batch, size_t first, size_t count, size_t *skipped,
               struct err *err)
{
    struct odbc_loader *loader = (struct odbc_loader *)any;
    struct odbc_block *block = &loader->block;
    size_t width = loader->target->sent_count;
    arena_reset(&loader->texts);
    start_block(loader);
    for (size_t i = 0; i < width; i++)
        loader->columns[i].adjusted = 0;
    for (size_t row = first; row < first + count; row++) {
        if (batch->fates[row] == ROW_KEPT && !make_row(loader, batch, row, err))
            return false;
        if (batch->fates[row] != ROW_KEPT || join_block(loader))
            continue;
        if (!send_block(loader, skipped, err))
            return false;
        memcpy(block->values, &block->values[block->rows * width], width * sizeof *block->values);
        start_block(loader);
        (void)join_block(loader);
    }
    if (block->rows > 0 && !send_block(loader, skipped, err))
        return false;
    for (size_t i = 0; i < width; i++)
        host_count_change(loader->conn->base.login->host, sql_sent_field(loader->target, i)->name,
                          loader->columns[i].adjustment, loader->columns[i].adjusted);
    return true;
}
