/* The standard's dialect, Oracle's and SQL Server's. */
#include "sql/drivers/odbc/odbc.h"

static bool is_declared(const struct field *field, const char *types)
{
    return field->declared && url_word_index(types, field->declared) >= 0;
}

/* A NUMBER with no scale is described as a double, but holds 38 decimal digits. */
static bool correct_oracle_type(struct field *field, struct err *err)
{
    (void)err;
    if (is_declared(field, "BINARY_FLOAT BINARY_DOUBLE")) {
        field->flags &= ~(unsigned)FIELD_FINITE;
    } else if (field->type == TYPE_DOUBLE || (field->type == TYPE_DECIMAL && field->scale < -84)) {
        *field = (struct field){
            .name = field->name, .type = TYPE_DECIMAL, .declared = field->declared, .flags = FIELD_FINITE};
        odbc_field_set_native(field, ODBC_ORACLE, SQL_VARCHAR);
    }
    return true;
}

static const char *oracle_adjustment(const struct field *field, const struct value *value)
{
    (void)field;
    return type_holds_bytes(value->type) && value->as.bytes.size == 0 ? "empty, which Oracle stores as NULL" : NULL;
}

/* `datetime` counts in three-hundredths of a second, and `smalldatetime` in minutes. */
static const char *sql_server_adjustment(const struct field *field, const struct value *value)
{
    if (value->type != TYPE_TIMESTAMP)
        return NULL;
    uint32_t last_digit = value->as.datetime.nanos / 1000000 % 10;
    bool between_ticks = last_digit != 0 && last_digit != 3 && last_digit != 7;
    return (between_ticks && is_declared(field, "datetime")) ||
                   (value->as.datetime.second != 0 && is_declared(field, "smalldatetime"))
               ? "rounded to the steps of their type"
               : NULL;
}

static const struct odbc_dialect standard = {.system = ODBC_STANDARD};

static const struct odbc_dialect oracle = {
    .system = ODBC_ORACLE,
    .name_part = "Oracle",
    .setup = "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,'",
    .clock = "SELECT TO_CHAR(SYSTIMESTAMP, 'YYYY-MM-DD HH24:MI:SS.FF6'), "
             "TO_CHAR(SYS_EXTRACT_UTC(SYSTIMESTAMP), 'YYYY-MM-DD HH24:MI:SS.FF6') FROM DUAL",
    .own_schema = "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL",
    .dirty_errors = "1 1400 1407 1426 1438 1722 1841 2290 2291 12899 14400",
    .transient_errors = "54 60 8177",
    .lost_errors = "28 1012 3113 3114 3135",
    .config_errors = "900 904 923 933 936 942",
    .correct_type = correct_oracle_type,
    .adjustment = oracle_adjustment,
};

static const struct odbc_dialect sql_server = {
    .system = ODBC_SQL_SERVER,
    .name_part = "SQL Server",
    .savepoint = "SAVE TRANSACTION rowferry",
    .undo = "ROLLBACK TRANSACTION rowferry",
    .setup = "SET ANSI_WARNINGS ON SET TEXTSIZE 2147483647", /* Either would let text be cut short. */
    .clock = "SELECT CONVERT(varchar(27), SYSDATETIME(), 121), CONVERT(varchar(27), SYSUTCDATETIME(), 121)",
    .own_schema = "SELECT SCHEMA_NAME()",
    .dirty_errors = "2628 8152",
    .transient_errors = "1222",
    .adjustment = sql_server_adjustment,
};

const struct odbc_dialect *odbc_dialect_for(const char *name)
{
    static const struct odbc_dialect *const known[] = {&odbc_postgresql, &odbc_sqlite, &odbc_mysql,
                                                       &odbc_mariadb,    &oracle,      &sql_server};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcasestr(name, known[i]->name_part))
            return known[i];
    return &standard;
}
