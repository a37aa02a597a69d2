#include "sql/drivers/mysql/write/warnings.h"

#include <mysqld_error.h>

#include "sql/text.h"

static bool is_harmless_warning(int64_t number)
{
    enum { MYSQL_DEPRECATED_SYNTAX = 1287 };
    return number == ER_BINLOG_UNSAFE_STATEMENT || number == MYSQL_DEPRECATED_SYNTAX;
}

static bool says_value_adjusted(int64_t number)
{
    return number == WARN_DATA_TRUNCATED || number == ER_WARN_DATA_OUT_OF_RANGE || number == ER_TRUNCATED_WRONG_VALUE ||
           number == ER_TRUNCATED_WRONG_VALUE_FOR_FIELD || number == ER_WARN_INVALID_TIMESTAMP ||
           number == ER_DATA_TOO_LONG;
}

bool my_may_hold_empty_label(const struct field *field)
{
    return field->native == MY_LABELS && (field->flags & FIELD_OR_ZERO);
}

static bool is_of_empty_label(const struct my_loader *loader, int64_t number, const char *message)
{
    int column = sql_blamed_column(&loader->target->schema, message);
    return number == WARN_DATA_TRUNCATED && column != NO_COLUMN &&
           my_may_hold_empty_label(&loader->target->schema.fields[column]);
}

/* Warnings are judged by their numbers, since their texts may be in any language. */
bool my_loader_verify(struct my_loader *loader, size_t rows, uint64_t affected, bool lenient, size_t *skipped,
                      struct err *err)
{
    enum sql_write_mode mode = loader->target->mode;
    unsigned warnings = mysql_warning_count(loader->conn->mysql);
    AUTO_ARENA arena = {0};
    struct sql_rows shown = {.arena = &arena};
    if (warnings > 0 && !sql_execute(&loader->conn->base, "SHOW WARNINGS", &shown, err))
        return false;
    if (lenient && (shown.rows != warnings || warnings == UINT16_MAX))
        return err_set(err, ERR_DIRTY_ROW, "the server gave more warnings than it keeps");
    size_t duplicates = 0;
    for (size_t i = 0; i < shown.rows; i++) {
        int64_t number = sql_cell_int(&shown, i, 1);
        if (loader->takes_empty_labels && is_of_empty_label(loader, number, sql_cell_text(&shown, i, 2)))
            continue;
        if (number == ER_DUP_ENTRY && mode == SQL_INSERT_IGNORE)
            duplicates++;
        else if (lenient || loader->takes_empty_labels
                     ? !is_harmless_warning(number)
                     : says_value_adjusted(number) && loader->target->table->transactional)
            return err_set(err, ERR_DIRTY_ROW, "%s (warning %d)", sql_cell_text(&shown, i, 2), (int)number);
    }
    *skipped += loader->target->statement && affected == 0;
    if (!lenient)
        return true;
    /* A replaced row counts twice. */
    if (mode == SQL_REPLACE ? affected < rows : affected + duplicates != rows)
        return err_set(err, ERR_DIRTY_ROW, "the server stored another number of rows than were sent");
    *skipped += duplicates;
    return true;
}
