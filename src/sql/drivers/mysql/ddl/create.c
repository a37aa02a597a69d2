/* Making a table. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "sql/ddl/declaration.h"
#include "sql/drivers/mysql/my.h"
#include "sql/text.h"

static unsigned risks(struct sql_conn *conn)
{
    unsigned zero_dates = FIELD_ZERO_DATE | FIELD_ZERO_IN_DATE;
    return TYPE_RISK_FAR_DATES | TYPE_RISK_INFINITE_REALS | TYPE_RISK_DECIMALS | TYPE_RISK_MIXED_TYPES |
           TYPE_RISK_NANOSECONDS |
           ((my_conn_of(conn)->date_flags & zero_dates) == zero_dates ? 0 : TYPE_RISK_ZERO_DATES);
}

/* Up to 64 characters, of at most three bytes each, and no space at the end. InnoDB keeps some names for itself. */
static size_t measure_column_name(const char *name)
{
    enum { LONGEST_NAME = 64, FOUR_BYTES = 0xF0 };
    static const char *const own[] = {"DB_ROW_ID", "DB_TRX_ID", "DB_ROLL_PTR"};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (strcasecmp(name, own[i]) == 0)
            return 0;
    size_t size = 0;
    for (size_t characters = 0; name[size] && (unsigned char)name[size] < FOUR_BYTES; size++)
        if ((name[size] & 0xC0) != 0x80 && ++characters > LONGEST_NAME)
            break;
    while (size > 0 && is_space(name[size - 1]))
        size--;
    return size;
}

static void add_string(struct buf *sql, struct sql_conn *conn, const char *text)
{
    size_t size = strlen(text);
    char *out = buf_reserve(sql, 2 * size + 2);
    if (!out)
        return;
    *out++ = '\'';
    out += mysql_real_escape_string(my_conn_of(conn)->mysql, out, text, size);
    *out++ = '\'';
    buf_end_at(sql, out);
}

/* Comments are kept in a character set that has no emoji. */
static bool holds_comment(const char *comment, bool of_table)
{
    enum { LONGEST_OF_COLUMN = 1024, LONGEST_OF_TABLE = 2048 };
    return utf8_length(bytes_of(comment)) <= (of_table ? LONGEST_OF_TABLE : LONGEST_OF_COLUMN) &&
           !strpbrk(comment, "\xF0\xF1\xF2\xF3\xF4");
}

static void add_column_comment(struct buf *sql, struct sql_conn *conn, const char *comment)
{
    buf_add_text(sql, " COMMENT ");
    add_string(sql, conn, comment);
}

/* Without this setting the server renews a TIMESTAMP at each update. Not every server lets a session set it. */
static bool prepare(struct sql_conn *conn, const char *columns, struct err *err)
{
    return !strstr(columns, " timestamp") ||
           sql_execute(conn, "SET SESSION explicit_defaults_for_timestamp = ON", NULL, err) || !conn->broken;
}

static bool takes_copy_mark(struct sql_conn *conn)
{
    const char *server = mysql_get_server_info(my_conn_of(conn)->mysql);
    return !strcasestr(server, "OceanBase") && !strcasestr(server, "TiDB");
}

static void add_create(struct buf *sql, struct sql_conn *conn, const struct sql_design *design, const char *columns)
{
    const char *comment = design->marked ? SQL_UNFINISHED : design->source.comment;
    uint64_t next_value = definition_next_value(&design->source);
    buf_printf(sql, "CREATE TABLE %s (%s", design->name, columns);
    sql_add_design_key(sql, &mysql_driver, design);
    buf_printf(sql, "%s)", design->more_items ? design->more_items : "");
    if (next_value > 1)
        buf_printf(sql, " AUTO_INCREMENT = %" PRIu64, next_value);
    if (design->purpose == DESIGN_REPLICA && takes_copy_mark(conn))
        buf_add_text(sql, " AVG_ROW_LENGTH = " MY_COPY_MARK);
    if (comment)
        add_column_comment(sql, conn, comment);
    if (design->options)
        buf_printf(sql, " %s", design->options);
    else
        buf_printf(sql, " ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = %s", my_exact_collation(my_conn_of(conn)));
}

/* The characters or bytes that a column of texts or bytes holds; 0 for any other. */
static uint64_t find_length(const struct sql_design *design, const struct sql_table *table, const char *name)
{
    for (size_t i = 0; name && table && i < table->column_count; i++) {
        const struct field *field = &table->columns[i].field;
        if (strcasecmp(field->name, name) == 0)
            return field->type == TYPE_TEXT || field->type == TYPE_BYTES ? field->length : 0;
    }
    const struct column_definition *column = definition_find_column(&design->source, name);
    if (!column || design->purpose != DESIGN_APPLICATION)
        return 0;
    const char *type = design->types[column - design->source.columns];
    if (starts_with(type, "var") && strchr(type, '('))
        return strtoull(strchr(type, '(') + 1, NULL, 10);
    return starts_with(type, "long") || starts_with(type, "mediumtext") || starts_with(type, "text") ? UINT32_MAX : 0;
}

/* `table` is NULL before it is made. */
static void add_index_itself(struct buf *sql, const struct sql_design *design, const struct sql_table *table,
                             const struct index_definition *index, const char *name)
{
    static const char *const kinds[] = {
        [INDEX_ORDERED] = "", [INDEX_FULL_TEXT] = "FULLTEXT ", [INDEX_SPATIAL] = "SPATIAL ", [INDEX_OTHER] = "VECTOR "};
    buf_printf(sql, "%sINDEX ", index->unique ? "UNIQUE " : kinds[index->kind]);
    sql_add_name(sql, &mysql_driver, name);
    if (index->own_form) {
        buf_printf(sql, " %s", index->own_form);
        return;
    }
    for (size_t i = 0; i < index->part_count; i++) {
        const struct index_part *part = &index->parts[i];
        uint64_t length = index->kind == INDEX_ORDERED ? find_length(design, table, part->column) : 0;
        uint64_t room = MY_INDEX_ROOM / index->part_count, prefix = (uint64_t)part->prefix;
        bool whole = index->unique && design->purpose == DESIGN_APPLICATION &&
                     (length < UINT16_MAX || strcmp(design->target_dialect, "mariadb") == 0);
        if (prefix == 0 && length > room && !whole &&
            (!sql_speaks(&mysql_driver, &design->source) || length >= UINT16_MAX))
            prefix = room;
        buf_add_text(sql, i > 0 ? ", " : " (");
        if (part->column)
            sql_add_name(sql, &mysql_driver, part->column);
        else
            buf_printf(sql, "(%s)", part->expression_sql);
        if (prefix > 0)
            buf_printf(sql, "(%" PRIu64 ")", prefix);
        buf_add_text(sql, part->descending ? " DESC" : "");
    }
    buf_add_char(sql, ')');
}

static void add_index(struct buf *sql, const struct sql_design *design, const struct sql_table *table,
                      const struct index_definition *index, const char *name)
{
    buf_printf(sql, "ALTER TABLE %s ADD ", design->name);
    add_index_itself(sql, design, table, index, name);
}

static void add_index_clause(struct buf *sql, const struct sql_design *design, const struct index_definition *index,
                             const char *name)
{
    buf_add_text(sql, ", ");
    add_index_itself(sql, design, NULL, index, name);
}

/* InnoDB raises a value that is too low to the next after its rows, so it has to be asked where the counter is. */
static bool advance_counter(struct sql_conn *conn, const char *table, const struct column_definition *column,
                            uint64_t next_value, struct err *err)
{
    struct table_definition present;
    (void)column;
    if (next_value <= 1)
        return true;
    if (!my_define(conn, table, DEFINE_OUTLINE, &present, err))
        return false;
    return definition_next_value(&present) >= next_value ||
           sql_runf(conn, NULL, err, "ALTER TABLE %s AUTO_INCREMENT = %" PRIu64, table, next_value);
}

static bool unmark(struct sql_conn *conn, const char *table, const char *comment, struct err *err)
{
    AUTO_BUF sql = {0};
    buf_printf(&sql, "ALTER TABLE %s", table);
    add_column_comment(&sql, conn, comment ? comment : "");
    return sql_run(conn, &sql, NULL, err);
}

/* CHANGE COLUMN forgets whatever it is not told, so the rest of the declaration is said again. A NULL `type` stays. */
static bool change_column(struct sql_conn *conn, const char *table, const char *column, const char *name,
                          const char *type, bool nullable, struct err *err)
{
    struct table_definition present;
    struct declared_column declared;
    if (!my_define(conn, table, DEFINE_TABLE, &present, err))
        return false;
    const struct column_definition *own = definition_find_column(&present, column);
    if (!own || !present.own_form || !declaration_find_column(SYNTAX_MYSQL, present.own_form, column, &declared))
        return err_set(err, ERR_CONFIG, "the server does not show how it is declared");
    AUTO_BUF sql = {0};
    buf_printf(&sql, "ALTER TABLE %s CHANGE COLUMN ", table);
    sql_add_name(&sql, conn->driver, column);
    buf_add_char(&sql, ' ');
    sql_add_name(&sql, conn->driver, name);
    buf_add_char(&sql, ' ');
    buf_add_bytes(&sql, type ? bytes_of(type) : own->own_type ? bytes_of(own->own_type) : declared.type);
    struct bytes rest =
        bytes_between(declared.type.data + declared.type.size, declared.whole.data + declared.whole.size);
    if (nullable)
        declaration_add_nullable(&sql, SYNTAX_MYSQL, rest);
    else
        buf_add_bytes(&sql, rest);
    if (!prepare(conn, buf_text(&sql), err))
        return false;
    return sql_run(conn, &sql, NULL, err);
}

static bool retype_column(struct sql_conn *conn, const char *table, const struct field *column, const char *type,
                          struct err *err)
{
    return change_column(conn, table, column->name, column->name, type, false, err);
}

static bool allow_null(struct sql_conn *conn, const char *table, const char *column, struct err *err)
{
    return change_column(conn, table, column, column, NULL, true, err);
}

static bool rename_column(struct sql_conn *conn, const char *table, const char *column, const char *name,
                          struct err *err)
{
    const struct my_conn *my = my_conn_of(conn);
    if (mysql_get_server_version(my->mysql) < (my->mariadb ? 100502 : 80003))
        return change_column(conn, table, column, name, NULL, false, err);
    AUTO_BUF sql = {0};
    buf_printf(&sql, "ALTER TABLE %s RENAME COLUMN ", table);
    sql_add_name(&sql, conn->driver, column);
    buf_add_text(&sql, " TO ");
    sql_add_name(&sql, conn->driver, name);
    return sql_run(conn, &sql, NULL, err);
}

const struct sql_ddl mysql_ddl = {
    .dialects = "mysql mariadb",
    .syntax = SYNTAX_MYSQL,
    .hides_columns = true,
    .folds_columns = true,
    .measure_column_name = measure_column_name,
    .folds_names = "SELECT @@lower_case_table_names > 0",
    .list_tables = my_list_tables,
    .define = my_define,
    .add_profile = my_add_profile,
    .read_profile = my_read_profile,
    .risks = risks,
    .choose_types = my_choose_types,
    .add_string = add_string,
    .holds_comment = holds_comment,
    .add_column_comment = add_column_comment,
    .prepare = prepare,
    .add_create = add_create,
    .add_index = add_index,
    .add_index_clause = add_index_clause,
    .names_indexes_by_table = true,
    .advance_counter = advance_counter,
    .counts_given_values = true,
    .unmark = unmark,
    .retype_column = retype_column,
    .allow_null = allow_null,
    .index_room = MY_INDEX_ROOM,
    .rename_column = rename_column,
    .application = &mysql_application,
};
