/* What the server says of a table, for a copy of it. */
#include <stdlib.h>

#include "sql/ddl/declaration.h"
#include "sql/drivers/mysql/labels.h"
#include "sql/text.h"

bool my_list_tables(struct sql_conn *conn, bool everywhere, struct sql_listing *listing, struct err *err)
{
#define LISTING(condition)                                                                                           \
    "SELECT TABLE_SCHEMA, TABLE_NAME, CASE TABLE_TYPE WHEN 'VIEW' THEN 'view' WHEN 'SEQUENCE' THEN 'sequence' END, " \
    "CAST(TABLE_SCHEMA AS BINARY) = CAST(DATABASE() AS BINARY) OR (@@lower_case_table_names > 0 AND TABLE_SCHEMA = " \
    "DATABASE()) FROM information_schema.TABLES WHERE " condition                                                    \
    " ORDER BY CAST(TABLE_SCHEMA AS BINARY), CAST(TABLE_NAME AS BINARY)"
    return sql_listing_read(conn,
                            everywhere ? LISTING("TABLE_SCHEMA NOT IN ('information_schema', 'performance_schema', "
                                                 "'mysql', 'sys')")
                                       : LISTING("TABLE_SCHEMA = DATABASE()"),
                            listing, err);
}

static bool add_extra(struct sql_conn *conn, struct table_definition *definition, const char *what, struct err *err)
{
    return definition_add_extra(definition, (struct table_extra){.what = what}, conn->login->arena, err);
}

/* The catalogue shows a character beyond three bytes as "?". */
static bool may_hide_characters(const struct column_definition *column)
{
    const char *collation = column->own_collation;
    return collation && (starts_with(collation, "utf8mb4") || starts_with(collation, "utf16") ||
                         starts_with(collation, "utf32") || starts_with(collation, "gb18030"));
}

static bool define_labels(struct sql_conn *conn, const char *table, struct table_definition *definition,
                          struct column_definition *column, struct err *err)
{
    struct arena *arena = conn->login->arena;
    struct field *field = &column->field;
    if (field->native != MY_LABELS || field->labels)
        return true;
    if (may_hide_characters(column) && !my_recover_labels(conn, table, field, &column->own_type, err))
        return false;
    if (!column->own_type)
        return add_extra(conn, definition,
                         arena_printf(arena, "the labels of %s, some of which the server does not show", field->name),
                         err);
    const char **labels;
    if (!my_parse_labels(strchr(column->own_type, '(') + 1, &labels, &field->label_count, arena, err))
        return false;
    field->labels = labels;
    return true;
}

static bool define_columns(struct sql_conn *conn, const char *table, enum sql_detail detail,
                           struct table_definition *definition, struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    struct sql_table described = {0};
    if (!my_describe_columns(conn, table, &described, &rows, err))
        return false;
    if (!sql_definition_start(definition, my_conn_of(conn)->mariadb ? "mariadb" : "mysql", &described, rows.arena, err))
        return false;
    definition->indexes_named_by_table = true;
    for (size_t i = 0; i < rows.rows; i++) {
        struct column_definition *column = &definition->columns[i];
        struct field *field = &column->field;
        const char *collation = column->own_collation, *comment = my_named_text(&rows, i, "Comment");
        column->own_type = field->declared;
        column->comment = *comment ? comment : NULL;
        column->pads = collation && !strstr(collation, "nopad") && !strstr(collation, "_0900_");
        if (detail != DEFINE_OUTLINE && !define_labels(conn, table, definition, column, err))
            return false;
        if ((field->type == TYPE_TEXT || field->type == TYPE_BYTES) && !strchr(field->declared, '(')) {
            field->precision = (int)MIN_OF(field->length, (uint64_t)INT32_MAX);
            field->length = 0;
        }
    }
    return true;
}

static struct index_definition start_index(const struct sql_rows *rows, size_t row)
{
    const char *name = my_named_text(rows, row, "Key_name"), *kind = my_named_text(rows, row, "Index_type");
    bool unique = strcmp(my_named_text(rows, row, "Non_unique"), "0") == 0;
    return (struct index_definition){name, .primary = strcmp(name, "PRIMARY") == 0, .unique = unique,
                                     .kind = strcmp(kind, "FULLTEXT") == 0  ? INDEX_FULL_TEXT
                                             : strcmp(kind, "SPATIAL") == 0 ? INDEX_SPATIAL
                                             : strcmp(kind, "VECTOR") == 0  ? INDEX_OTHER
                                                                            : INDEX_ORDERED};
}

static bool define_indexes(struct sql_conn *conn, const char *table, struct table_definition *definition,
                           struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_runf(conn, &rows, err, "SHOW INDEX FROM %s", table))
        return false;
    for (size_t row = 0; row < rows.rows;) {
        struct index_definition index = start_index(&rows, row);
        for (; row < rows.rows && strcmp(my_named_text(&rows, row, "Key_name"), index.name) == 0; row++) {
            struct index_part part = {sql_cell_named(&rows, row, "Column_name"),
                                      .descending = strcmp(my_named_text(&rows, row, "Collation"), "D") == 0};
            if (index.kind == INDEX_ORDERED)
                part.prefix = strtoll(my_named_text(&rows, row, "Sub_part"), NULL, 10);
            if (!index_add_part(&index, part, rows.arena, err))
                return false;
        }
        if (!definition_add_index(definition, index, rows.arena, err))
            return false;
    }
    return true;
}

static struct sql_token next_token(const char **at)
{
    return sql_next_token_in(SYNTAX_MYSQL, at);
}

static bool read_comment(struct sql_token token, struct table_definition *definition, struct arena *arena,
                         struct err *err)
{
    AUTO_BUF comment = {0};
    sql_add_token_value(&comment, SYNTAX_MYSQL, token);
    definition->unfinished = bytes_is(buf_bytes(&comment), SQL_UNFINISHED);
    if (definition->unfinished)
        return true;
    definition->comment = buf_keep(&comment, arena, err);
    return definition->comment != NULL;
}

/* Of NAME=VALUE, only what holds on another server too is kept: no folder, and no address with its password. */
static bool read_option(struct sql_conn *conn, struct sql_token name, struct sql_token value, struct buf *kept,
                        struct table_definition *definition, struct err *err)
{
    struct arena *arena = conn->login->arena;
    if (sql_token_is(name, "comment"))
        return read_comment(value, definition, arena, err);
    definition->copied |= sql_token_is(name, "avg_row_length") && bytes_is(value.text, MY_COPY_MARK);
    for (size_t i = 0; sql_token_is(name, "auto_increment") && i < definition->column_count; i++)
        if (definition->columns[i].automatic)
            definition->columns[i].next_value = strtoull(value.text.data, NULL, 10);
    if (sql_token_is(name, "engine") && !sql_token_is(value, "InnoDB MyISAM Aria MEMORY"))
        return add_extra(conn, definition, arena_printf(arena, "engine %.*s", BYTES_ARGS(value.text)), err);
    if (sql_token_is(name, "engine charset collate row_format key_block_size compression encryption `encrypted` "
                           "`page_compressed` stats_persistent stats_auto_recalc stats_sample_pages"))
        buf_printf(kept, "%s%.*s=%.*s", kept->size > 0 ? " " : "", BYTES_ARGS(name.text), BYTES_ARGS(value.text));
    return true;
}

static bool read_options(struct sql_conn *conn, const char *at, struct table_definition *definition, struct err *err)
{
    AUTO_BUF kept = {0};
    struct sql_token last = {0}, token;
    for (; (token = next_token(&at)).kind != SQL_TOKEN_END && !sql_token_is(token, "partition"); last = token) {
        if (sql_token_is(token, "=") && !read_option(conn, last, next_token(&at), &kept, definition, err))
            return false;
        if (sql_token_is(token, "versioning") && !add_extra(conn, definition, "earlier versions of its rows", err))
            return false;
    }
    if (token.kind != SQL_TOKEN_END) {
        const char *end = at;
        while (next_token(&at).kind != SQL_TOKEN_END)
            end = at;
        definition->own_partitions = arena_copy(conn->login->arena, token.text.data, (size_t)(end - token.text.data));
        if (!definition->own_partitions)
            return err_no_memory(err);
    }
    definition->own_options = buf_keep(&kept, conn->login->arena, err);
    return definition->own_options != NULL;
}

static bool is_shown_whole(struct bytes literal)
{
    for (size_t i = 0; i < literal.size; i++)
        if ((unsigned char)literal.data[i] >= 0x80 || literal.data[i] == '?')
            return false;
    return true;
}

/* Finds the next literal with a character set before it that may have lost something on its way here. */
static bool find_doubtful_literal(const char **at, struct sql_token *charset, struct sql_token *literal)
{
    *literal = next_token(at);
    while (literal->kind != SQL_TOKEN_END) {
        *charset = *literal;
        *literal = next_token(at);
        if (charset->kind == SQL_TOKEN_WORD && *charset->text.data == '_' && literal->kind == SQL_TOKEN_STRING &&
            !is_shown_whole(literal->text))
            return true;
    }
    return false;
}

static bool add_as_utf8(struct sql_conn *conn, struct buf *out, struct sql_token charset, struct sql_token literal,
                        struct err *err)
{
    AUTO_BUF stored = {0};
    AUTO_BUF hex = {0};
    struct sql_rows rows = {.arena = conn->login->arena};
    sql_add_token_value(&stored, SYNTAX_MYSQL, literal);
    buf_add_hex(&hex, buf_bytes(&stored));
    if (sql_token_is(charset, "_binary")) {
        buf_printf(out, "x'%s'", buf_text(&hex));
        return true;
    }
    if (!sql_runf(conn, &rows, err, "SELECT CONVERT(%.*s X'%s' USING utf8mb4)", BYTES_ARGS(charset.text),
                  buf_text(&hex)))
        return false;
    buf_add_text(out, "_utf8mb4");
    sql_add_quoted_text(out, SYNTAX_MYSQL, sql_cell_text(&rows, 0, 0));
    return true;
}

/* MySQL shows the texts in an expression in the character set of the client that wrote them, and then garbles them by
 * converting the whole statement. So such a statement is read again unconverted, and each text is converted alone. */
static bool mend_literals(struct sql_conn *conn, const char *table, const char **statement, struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    struct sql_token charset, literal;
    const char *at = *statement;
    if (my_conn_of(conn)->mariadb || !find_doubtful_literal(&at, &charset, &literal))
        return true;
    if (!sql_execute(conn, MY_RESULTS_AS_STORED, NULL, err))
        return false;
    if (!sql_runf(conn, &rows, err, "SHOW CREATE TABLE %s", table) ||
        !sql_execute(conn, MY_RESULTS_AS_UTF8, NULL, err)) {
        conn->broken = true;
        return false;
    }
    AUTO_BUF mended = {0};
    const char *copied = at = sql_cell_text(&rows, 0, 1);
    for (; find_doubtful_literal(&at, &charset, &literal); copied = at) {
        buf_add_bytes(&mended, bytes_between(copied, charset.text.data));
        if (!add_as_utf8(conn, &mended, charset, literal, err))
            return false;
    }
    buf_add_text(&mended, copied);
    *statement = buf_keep(&mended, rows.arena, err);
    return *statement != NULL;
}

/* MySQL puts newer clauses into comments that only newer servers run. Parts of the statement are used alone, and must
 * not end inside such a comment, so its marks go. */
static const char *without_version_marks(const char *statement, struct arena *arena, struct err *err)
{
    AUTO_BUF plain = {0};
    bool marked = false;
    for (const char *at = statement; *at;) {
        const char *gap = at;
        struct sql_token token = next_token(&at);
        struct bytes blanks = bytes_between(gap, token.text.data);
        bool opens = memmem(blanks.data, blanks.size, "/*!", 3) != NULL;
        bool closes = marked && memmem(blanks.data, blanks.size, "*/", 2);
        marked = opens || (marked && !closes);
        buf_add_bytes(&plain, opens || closes ? bytes_of(" ") : blanks);
        buf_add_bytes(&plain, token.text);
    }
    return buf_keep(&plain, arena, err);
}

/* Reads what only SHOW CREATE TABLE tells reliably. information_schema's AUTO_INCREMENT may be a day old. */
static bool read_create_statement(struct sql_conn *conn, const char *table, struct table_definition *definition,
                                  struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_runf(conn, &rows, err, "SHOW CREATE TABLE %s", table))
        return sql_may_go_on(conn, err) &&
               add_extra(conn, definition, "its defaults and constraints, which this user may not see", err);
    const char *statement = sql_cell_text(&rows, 0, 1), *options;
    if (!starts_with(statement, "CREATE TABLE"))
        return true;
    if (!mend_literals(conn, table, &statement, err))
        return false;
    statement = without_version_marks(statement, rows.arena, err);
    if (!statement || !declaration_read_table(SYNTAX_MYSQL, statement, definition, &options, rows.arena, err))
        return false;
    definition->own_form = arena_copy(rows.arena, statement, (size_t)(options - statement));
    return definition->own_form ? read_options(conn, options, definition, err) : err_no_memory(err);
}

/* How to ask for a constant default that the statement may not show whole; NULL if it does. */
static const char *how_to_ask(const struct column_definition *column)
{
    const char *shown = column->default_sql ? column->default_sql : "";
    if (column->field.type == TYPE_FLOAT)
        return strspn(shown, "'-.0123456789") > strlen("123456") ? "0e0 + " : NULL;
    if (column->field.type == TYPE_BYTES)
        return *shown == '\'' && !is_shown_whole(bytes_of(shown)) ? "HEX" : NULL;
    return may_hide_characters(column) && (starts_with(shown, "0x") || (*shown == '\'' && strchr(shown, '?'))) ? ""
                                                                                                               : NULL;
}

/* MariaDB tells the default of a column that may not be NULL only if the table has a row. */
static bool recover_default(struct sql_conn *conn, const char *table, struct table_definition *definition,
                            struct column_definition *column, struct err *err)
{
    const char *function = how_to_ask(column);
    struct sql_rows rows = {.arena = conn->login->arena};
    AUTO_BUF name = {0};
    AUTO_BUF sql = {0};
    sql_add_name(&name, conn->driver, column->field.name);
    for (int attempt = 0; function && attempt < 2 && rows.rows == 0; attempt++) {
        rows = (struct sql_rows){.arena = rows.arena};
        if (!sql_runf(conn, &rows, err, "SELECT %s(DEFAULT(%s))%s FROM %s %s", function, buf_text(&name),
                      attempt > 0 ? ", COUNT(*)" : "", table, attempt > 0 ? "" : "LIMIT 1") &&
            !sql_may_go_on(conn, err))
            return false;
    }
    const char *value = sql_cell(&rows, 0, 0);
    if (!value)
        return !function || !strchr(column->default_sql, '?') ||
               add_extra(conn, definition,
                         arena_printf(rows.arena, "the default of %s, if its ? stands for another character",
                                      column->field.name),
                         err);
    buf_add_text(&sql, column->field.type == TYPE_BYTES ? "x" : "");
    sql_add_quoted_text(&sql, SYNTAX_MYSQL, value);
    column->default_sql = buf_keep(&sql, rows.arena, err);
    return column->default_sql != NULL;
}

/* MariaDB's JSON is a text with a check. */
static void find_json_columns(struct table_definition *definition)
{
    for (size_t i = 0; i < definition->check_count; i++) {
        struct check_definition *check = &definition->checks[i];
        struct column_definition *column = definition_find_column(definition, check->column);
        const char *at = check->condition_sql;
        if (!column || strcmp(column->field.declared, "longtext") != 0 || !sql_token_is(next_token(&at), "json_valid"))
            continue;
        next_token(&at);
        next_token(&at);
        if (strcmp(at, ")") == 0)
            column->field.type = TYPE_JSON;
    }
}

static bool list_triggers(struct sql_conn *conn, const char *table, struct table_definition *definition,
                          struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "SELECT CONCAT('trigger ', TRIGGER_NAME) FROM information_schema.TRIGGERS WHERE ");
    my_add_table_match(&sql, "EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE", table);
    if (!sql_run(conn, &sql, &rows, err))
        return false;
    return sql_definition_add_extras(definition, &rows, err);
}

bool my_define(struct sql_conn *conn, const char *table, enum sql_detail detail, struct table_definition *definition,
               struct err *err)
{
    if (!define_columns(conn, table, detail, definition, err))
        return false;
    if (!define_indexes(conn, table, definition, err))
        return false;
    if (!read_create_statement(conn, table, definition, err))
        return false;
    if (detail == DEFINE_OUTLINE)
        return true;
    find_json_columns(definition);
    for (size_t i = 0; i < definition->column_count; i++)
        if (!recover_default(conn, table, definition, &definition->columns[i], err))
            return false;
    if (!sql_definition_read_defaults(definition, SYNTAX_MYSQL, conn->login->arena, err))
        return false;
    return detail != DEFINE_ATTACHMENTS || list_triggers(conn, table, definition, err);
}

/* By custom, tinyint(1) is MySQL's boolean. */
static bool is_flag(const struct column_definition *column)
{
    return column->field.type == TYPE_INT && starts_with(column->field.declared, "tinyint(1)") && !column->automatic;
}

void my_add_profile(struct buf *sql, const struct column_definition *column, const char *name, unsigned risks)
{
    if (column->field.type == TYPE_UINT && (risks & TYPE_RISK_LARGE_UNSIGNED))
        buf_printf(sql, "MAX(%s) > 9223372036854775807", name);
    else if (is_flag(column) && (risks & TYPE_RISK_WIDE_FLAGS))
        buf_printf(sql, "MAX(%s NOT IN (0, 1))", name);
    else if (type_holds_datetime(column->field.type) && column->not_null && (risks & TYPE_RISK_ZERO_DATES))
        buf_printf(sql,
                   "MAX(COALESCE(DAY(%1$s) BETWEEN 1 AND 28 AND MONTH(%1$s) > 0 OR DAY(%1$s) BETWEEN 1 AND "
                   "DAY(LAST_DAY(%1$s)), 0) = 0)",
                   name);
}

void my_read_profile(struct column_definition *column, int64_t value, unsigned risks)
{
    (void)risks;
    if (is_flag(column))
        column->field.type = value == 0 ? TYPE_BOOL : TYPE_INT;
    else if (column->field.type != TYPE_UINT)
        column->not_null = value == 0;
    else if (value == 0)
        column->field.type = TYPE_INT;
    else
        column->out_of_range = true;
}
