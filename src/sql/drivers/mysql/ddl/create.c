/* Making a table. */
#include <inttypes.h>

#include "base/utf8.h"
#include "sql/ddl/declaration.h"
#include "sql/drivers/mysql/my.h"
#include "sql/text.h"

/* The ROOM limits count characters of four bytes. An index takes 3072 bytes and a row 65535, of which about 8000 may
 * lie within its page. */
enum { INDEX_ROOM = 768, FIXED_PART = 8, ROW_ROOM = 12000, PAGE_ROOM = 1000, SHORT_TEXT = 63 };
enum { MAX_DIGITS = 65, MAX_SCALE = 30, MAX_BITS = 64, SECOND_DIGITS = 6 };

/* The state of choose_types. Once the room of a row or a page is used up, further strings become longtext. */
struct chooser {
    struct my_conn *conn;
    struct sql_design *design;
    uint64_t row_room, page_room;
};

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

/* A binary collation, without padding where the server has one, so that no two of the source's keys become equal. */
static const char *exact_collation(const struct my_conn *conn)
{
    unsigned long version = mysql_get_server_version(conn->mysql);
    return conn->mariadb && version >= 100200   ? "utf8mb4_nopad_bin"
           : !conn->mariadb && version >= 80017 ? "utf8mb4_0900_bin"
                                                : "utf8mb4_bin";
}

static bool is_string(const struct column_definition *column)
{
    enum type type = column->field.type;
    return column->out_of_range || type == TYPE_NULL || type_holds_bytes(type);
}

/* Gives the characters that each long column of the key may have, once the short ones have taken theirs. */
static uint64_t key_room(const struct sql_design *design)
{
    uint64_t room = INDEX_ROOM, shares = 0, even = INDEX_ROOM / design->key->part_count;
    for (size_t i = 0; i < design->key->part_count; i++) {
        const struct column_definition *column = definition_find_column(&design->source, design->key->parts[i].column);
        uint64_t length = !is_string(column) ? FIXED_PART : column->field.type == TYPE_UUID ? 36 : column->field.length;
        if (length > 0 && length <= even)
            room -= length;
        else
            shares++;
    }
    return room / MAX_OF(shares, 1);
}

static void add_string_type(struct buf *type, struct chooser *chooser, const struct column_definition *column)
{
    bool binary = column->field.type == TYPE_BYTES;
    uint64_t length = column->out_of_range || (!binary && column->field.type != TYPE_TEXT) ? 0 : column->field.length;
    if (sql_design_key_part(chooser->design, column)) {
        uint64_t room = key_room(chooser->design), even = INDEX_ROOM / chooser->design->key->part_count;
        length = length > 0 && length <= MAX_OF(room, even) ? length : room;
    } else if (length > chooser->row_room || (length <= SHORT_TEXT && length > chooser->page_room)) {
        length = 0;
    }
    chooser->row_room -= MIN_OF(length, chooser->row_room);
    chooser->page_room -= length <= SHORT_TEXT ? MIN_OF(length, chooser->page_room) : 0;
    if (length > 0)
        buf_printf(type, "%s(%" PRIu64 ")", binary ? "varbinary" : "varchar", length);
    else
        buf_add_text(type, binary ? "longblob" : "longtext");
}

static void add_decimal_type(struct buf *type, const struct sql_design *design, const struct column_definition *column)
{
    const struct field *field = &column->field;
    int scale = MAX_OF(field->scale, 0), whole = MAX_OF(field->precision - field->scale, 0);
    if (field->precision == 0 && column->measured) {
        scale = MAX_OF(column->fraction_digits, MIN_OF(MAX_SCALE, MAX_DIGITS - column->whole_digits));
        whole = MAX_OF(MAX_DIGITS - scale, column->whole_digits);
    }
    if (definition_is_real_as_digits(&design->source, field))
        buf_add_text(type, "double");
    else if (whole + scale > 0 && whole + scale <= MAX_DIGITS && scale <= MAX_SCALE)
        buf_printf(type, "decimal(%d,%d)", whole + scale, scale);
}

/* Appends nothing where only a string holds the values. An instant is a datetime, since a timestamp ends in 2038. */
static void add_nearest_type(struct buf *type, const struct sql_design *design, const struct column_definition *column)
{
    static const char *const plain[TYPE_NAMED + 1] = {
        [TYPE_BOOL] = "boolean", [TYPE_UINT] = "bigint unsigned", [TYPE_FLOAT] = "float", [TYPE_DOUBLE] = "double",
        [TYPE_DATE] = "date",    [TYPE_UUID] = "char(36)"};
    const struct field *field = &column->field;
    int bits = sql_integer_bits(field), scale = field->flags & FIELD_SCALED ? field->scale : SECOND_DIGITS;
    if (plain[field->type])
        buf_add_text(type, plain[field->type]);
    else if (field->type == TYPE_INT)
        buf_add_text(type, bits <= 16 ? "smallint" : bits == 32 ? "int" : "bigint");
    else if (field->type == TYPE_DECIMAL)
        add_decimal_type(type, design, column);
    else if (field->type == TYPE_BITS && (field->flags & FIELD_PADDED) && field->length - 1 < MAX_BITS)
        buf_printf(type, "bit(%" PRIu64 ")", field->length);
    else if (field->type >= TYPE_TIME && field->type <= TYPE_INSTANT)
        buf_printf(type, "%s(%d)", field->type <= TYPE_DURATION ? "time" : "datetime", MIN_OF(scale, SECOND_DIGITS));
}

/* Appends the source's collation if the server has it. A trial tells, since MariaDB lists its newer collations under
 * other names than its columns show. */
static bool add_collation(struct buf *type, struct chooser *chooser, const struct column_definition *column,
                          struct err *err)
{
    const char *collation = column->own_collation;
    struct sql_conn *conn = &chooser->conn->base;
    if (!chooser->conn->known_collation || strcmp(chooser->conn->known_collation, collation) != 0) {
        AUTO_BUF sql = {0};
        buf_add_text(&sql, "DO CONVERT('' USING ");
        buf_add_quoted(&sql, (struct bytes){collation, strcspn(collation, "_")}, '`');
        buf_add_text(&sql, ") COLLATE ");
        sql_add_name(&sql, &mysql_driver, collation);
        if (!sql_run(conn, &sql, NULL, err))
            return !conn->broken && err->kind != ERR_CANCELLED &&
                   sql_design_omit(chooser->design, err, "collation of %s", column->field.name);
        chooser->conn->known_collation = arena_string(conn->login->arena, collation);
    }
    buf_add_text(type, " COLLATE ");
    sql_add_name(type, &mysql_driver, collation);
    return true;
}

/* MariaDB and MySQL each have types that the other lacks, and a key cannot be a whole text or blob. */
static bool keeps_type(const struct chooser *chooser, const struct column_definition *column)
{
    enum type type = column->field.type;
    bool shared =
        type != TYPE_NAMED && type != TYPE_UUID &&
        (type != TYPE_BYTES || column->field.length > 0 || (column->own_type && strstr(column->own_type, "blob")));
    const struct index_part *part = sql_design_key_part(chooser->design, column);
    bool unsized = (type == TYPE_TEXT || type == TYPE_BYTES || type == TYPE_JSON) && column->field.length == 0 &&
                   column->field.native != MY_LABELS;
    return sql_design_keeps_type(chooser->design, column, &mysql_driver) &&
           (shared || (strcmp(chooser->design->source.dialect, "mariadb") == 0) == chooser->conn->mariadb) &&
           !(unsized && part && part->prefix == 0);
}

static bool choose_types(struct sql_conn *conn, struct sql_design *design, struct err *err)
{
    struct chooser chooser = {my_conn_of(conn), design, ROW_ROOM, PAGE_ROOM};
    for (size_t i = 0; i < design->source.column_count; i++) {
        struct column_definition *column = &design->source.columns[i];
        AUTO_BUF type = {0};
        bool kept = keeps_type(&chooser, column);
        if (kept)
            buf_add_text(&type, column->own_type);
        else if (!column->out_of_range)
            add_nearest_type(&type, design, column);
        column->out_of_range |= type.size == 0 && column->field.type == TYPE_DECIMAL;
        bool is_text = type.size == 0 && column->field.type != TYPE_BYTES;
        if (type.size == 0)
            add_string_type(&type, &chooser, column);
        if (is_text && design->purpose == DESIGN_ALTERATION)
            buf_printf(&type, " COLLATE %s", exact_collation(chooser.conn));
        if (kept && column->own_collation && !add_collation(&type, &chooser, column, err))
            return false;
        /* Old servers would make a TIMESTAMP NOT NULL, and renew the first one at each update. */
        if (kept && column->field.type == TYPE_INSTANT)
            buf_add_text(&type, column->not_null ? "" : " NULL");
        bool integer = !column->out_of_range && (column->field.type == TYPE_INT || column->field.type == TYPE_UINT);
        if (column->automatic && integer && design->key &&
            strcmp(design->key->parts[0].column, column->field.name) == 0)
            buf_add_text(&type, " AUTO_INCREMENT");
        if (!(design->types[i] = buf_keep(&type, design->arena, err)))
            return false;
    }
    return true;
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

static void add_create(struct buf *sql, struct sql_conn *conn, const struct sql_design *design, const char *columns)
{
    const char *comment = design->marked ? SQL_UNFINISHED : design->source.comment;
    uint64_t next_value = definition_next_value(&design->source);
    buf_printf(sql, "CREATE TABLE %s (%s", design->name, columns);
    sql_add_design_key(sql, &mysql_driver, design);
    buf_printf(sql, "%s)", design->more_items ? design->more_items : "");
    if (next_value > 1)
        buf_printf(sql, " AUTO_INCREMENT = %" PRIu64, next_value);
    if (comment)
        add_column_comment(sql, conn, comment);
    if (design->options)
        buf_printf(sql, " %s", design->options);
    else
        buf_printf(sql, " ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = %s", exact_collation(my_conn_of(conn)));
}

static const struct field *find_field(const struct sql_table *table, const char *name)
{
    for (size_t i = 0; table && i < table->column_count; i++)
        if (strcasecmp(table->columns[i].field.name, name) == 0)
            return &table->columns[i].field;
    return NULL;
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
        const struct field *field = part->column ? find_field(table, part->column) : NULL;
        uint64_t room = INDEX_ROOM / index->part_count, prefix = (uint64_t)part->prefix;
        bool string = field && (field->type == TYPE_TEXT || field->type == TYPE_BYTES) && index->kind == INDEX_ORDERED;
        if (prefix == 0 && string && field->length > room &&
            (!sql_speaks(&mysql_driver, &design->source) || field->length >= UINT16_MAX))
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
static bool advance_counter(struct sql_conn *conn, const char *table, const char *column, uint64_t next_value,
                            struct err *err)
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
                          const char *type, struct err *err)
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
    buf_add_bytes(&sql,
                  bytes_between(declared.type.data + declared.type.size, declared.whole.data + declared.whole.size));
    if (!prepare(conn, buf_text(&sql), err))
        return false;
    return sql_run(conn, &sql, NULL, err);
}

static bool retype_column(struct sql_conn *conn, const char *table, const char *column, const char *type,
                          struct err *err)
{
    return change_column(conn, table, column, column, type, err);
}

static bool rename_column(struct sql_conn *conn, const char *table, const char *column, const char *name,
                          struct err *err)
{
    const struct my_conn *my = my_conn_of(conn);
    if (mysql_get_server_version(my->mysql) < (my->mariadb ? 100502 : 80003))
        return change_column(conn, table, column, name, NULL, err);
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
    .choose_types = choose_types,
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
    .rename_column = rename_column,
};
