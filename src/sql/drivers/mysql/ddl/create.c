/* Making a table. */
#include <inttypes.h>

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

static unsigned risks(struct sql_conn *conn, const struct sql_driver *source)
{
    (void)source;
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

static bool is_string(const struct sql_defined_column *column)
{
    enum type type = column->field.type;
    return column->out_of_range || type == TYPE_NULL || type_holds_bytes(type);
}

/* Gives the characters that each long column of the key may have, once the short ones have taken theirs. */
static uint64_t key_room(const struct sql_design *design)
{
    uint64_t room = INDEX_ROOM, shares = 0, even = INDEX_ROOM / design->key->part_count;
    for (size_t i = 0; i < design->key->part_count; i++) {
        const struct sql_defined_column *column = sql_definition_find(&design->source, design->key->parts[i].column);
        uint64_t length = !is_string(column) ? FIXED_PART : column->field.type == TYPE_UUID ? 36 : column->field.length;
        if (length > 0 && length <= even)
            room -= length;
        else
            shares++;
    }
    return room / MAX_OF(shares, 1);
}

static void add_string_type(struct buf *type, struct chooser *chooser, const struct sql_defined_column *column)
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

static void add_decimal_type(struct buf *type, const struct sql_design *design, const struct sql_defined_column *column)
{
    const struct field *field = &column->field;
    int scale = MAX_OF(field->scale, 0), whole = MAX_OF(field->precision - field->scale, 0);
    if (field->precision == 0 && column->measured) {
        scale = MAX_OF(column->fraction_digits, MIN_OF(MAX_SCALE, MAX_DIGITS - column->whole_digits));
        whole = MAX_OF(MAX_DIGITS - scale, column->whole_digits);
    }
    if (sql_is_real_as_digits(design, field))
        buf_add_text(type, "double");
    else if (whole + scale > 0 && whole + scale <= MAX_DIGITS && scale <= MAX_SCALE)
        buf_printf(type, "decimal(%d,%d)", whole + scale, scale);
}

/* Appends nothing where only a string holds the values. An instant is a datetime, since a timestamp ends in 2038. */
static void add_nearest_type(struct buf *type, const struct sql_design *design, const struct sql_defined_column *column)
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
static bool add_collation(struct buf *type, struct chooser *chooser, const struct sql_defined_column *column,
                          struct err *err)
{
    const char *collation = column->collation;
    struct sql_conn *conn = &chooser->conn->base;
    if (!chooser->conn->known_collation || strcmp(chooser->conn->known_collation, collation) != 0) {
        AUTO_BUF sql = {0};
        buf_add_text(&sql, "DO CONVERT('' USING ");
        buf_add_quoted(&sql, (struct bytes){collation, strcspn(collation, "_")}, '`');
        buf_add_text(&sql, ") COLLATE ");
        sql_add_name(&sql, &mysql_driver, collation);
        if (!sql_run(conn, &sql, NULL, err))
            return !conn->broken && err->kind != ERR_CANCELLED &&
                   sql_definition_omit(&chooser->design->source, conn->login->arena, err, "collation of %s",
                                       column->field.name);
        chooser->conn->known_collation = arena_string(conn->login->arena, collation);
    }
    buf_add_text(type, " COLLATE ");
    sql_add_name(type, &mysql_driver, collation);
    return true;
}

/* MariaDB and MySQL each have types that the other lacks, and a key cannot be a whole text or blob. */
static bool keeps_type(const struct chooser *chooser, const struct sql_defined_column *column)
{
    enum type type = column->field.type;
    bool shared =
        type != TYPE_NAMED && type != TYPE_UUID &&
        (type != TYPE_BYTES || column->field.length > 0 || (column->own_type && strstr(column->own_type, "blob")));
    const struct sql_index_part *part = sql_design_key_part(chooser->design, column);
    bool unsized = (type == TYPE_TEXT || type == TYPE_BYTES || type == TYPE_JSON) && column->field.length == 0 &&
                   column->field.native != MY_LABELS;
    return sql_design_keeps_type(chooser->design, column, &mysql_driver) &&
           (shared || chooser->design->source.variant == chooser->conn->mariadb) &&
           !(unsized && part && part->prefix == 0);
}

static bool choose_types(struct sql_conn *conn, struct sql_design *design, const char **types, struct err *err)
{
    struct chooser chooser = {my_conn_of(conn), design, ROW_ROOM, PAGE_ROOM};
    for (size_t i = 0; i < design->source.column_count; i++) {
        struct sql_defined_column *column = &design->source.columns[i];
        AUTO_BUF type = {0};
        bool kept = keeps_type(&chooser, column);
        if (kept)
            buf_add_text(&type, column->own_type);
        else if (!column->out_of_range)
            add_nearest_type(&type, design, column);
        column->out_of_range |= type.size == 0 && column->field.type == TYPE_DECIMAL;
        if (type.size == 0)
            add_string_type(&type, &chooser, column);
        if (kept && column->collation && !add_collation(&type, &chooser, column, err))
            return false;
        /* Old servers would make a TIMESTAMP NOT NULL, and renew the first one at each update. */
        if (kept && column->field.type == TYPE_INSTANT)
            buf_add_text(&type, column->not_null ? "" : " NULL");
        bool integer = !column->out_of_range && (column->field.type == TYPE_INT || column->field.type == TYPE_UINT);
        if (column->automatic && integer && design->key &&
            strcmp(design->key->parts[0].column, column->field.name) == 0)
            buf_add_text(&type, " AUTO_INCREMENT");
        if (!(types[i] = buf_keep(&type, conn->login->arena, err)))
            return false;
    }
    return true;
}

/* The table gets a binary collation, without padding where the server has one, so that no two of the source's keys
 * become equal. */
static bool create(struct sql_conn *conn, const struct sql_design *design, const char *columns, struct err *err)
{
    const struct my_conn *my = my_conn_of(conn);
    unsigned long version = mysql_get_server_version(my->mysql);
    const char *collation = my->mariadb && version >= 100200   ? "nopad_bin"
                            : !my->mariadb && version >= 80017 ? "0900_bin"
                                                               : "bin";
    AUTO_BUF sql = {0};
    buf_printf(&sql, "CREATE TABLE %s (%s", design->name, columns);
    sql_add_design_key(&sql, &mysql_driver, design);
    buf_add_text(&sql, design->early_indexes ? design->early_indexes : "");
    buf_printf(&sql, ") ENGINE = InnoDB CHARSET = utf8mb4 COLLATE = utf8mb4_%s", collation);
    if (design->source.next_value > 1)
        buf_printf(&sql, " AUTO_INCREMENT = %" PRIu64, design->source.next_value);
    buf_add_text(&sql, design->marked ? " COMMENT = '" SQL_UNFINISHED "'" : "");
    /* Without this setting the server renews a TIMESTAMP at each update. Not every server lets a session set it. */
    if (strstr(columns, " timestamp") &&
        !sql_execute(conn, "SET SESSION explicit_defaults_for_timestamp = ON", NULL, err) && conn->broken)
        return false;
    return sql_run(conn, &sql, NULL, err);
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
                             const struct sql_index *index, const char *name)
{
    buf_printf(sql, "%s INDEX ", index->own_form ? index->own_form : index->unique ? "UNIQUE" : "");
    sql_add_name(sql, &mysql_driver, name);
    for (size_t i = 0; i < index->part_count; i++) {
        const struct sql_index_part *part = &index->parts[i];
        const struct field *field = find_field(table, part->column);
        uint64_t room = INDEX_ROOM / index->part_count, prefix = (uint64_t)part->prefix;
        bool string = field && (field->type == TYPE_TEXT || field->type == TYPE_BYTES) && !index->own_form;
        if (prefix == 0 && string && field->length > room &&
            (design->source.driver != &mysql_driver || field->length >= UINT16_MAX))
            prefix = room;
        buf_add_text(sql, i > 0 ? ", " : " (");
        sql_add_name(sql, &mysql_driver, part->column);
        if (prefix > 0)
            buf_printf(sql, "(%" PRIu64 ")", prefix);
        buf_add_text(sql, part->descending ? " DESC" : "");
    }
    buf_add_char(sql, ')');
}

static void add_index(struct buf *sql, const struct sql_design *design, const struct sql_table *table,
                      const struct sql_index *index, const char *name)
{
    buf_printf(sql, "ALTER TABLE %s ADD ", design->name);
    add_index_itself(sql, design, table, index, name);
}

static void add_index_clause(struct buf *sql, const struct sql_design *design, const struct sql_index *index,
                             const char *name)
{
    buf_add_text(sql, ", ");
    add_index_itself(sql, design, NULL, index, name);
}

static bool unmark(struct sql_conn *conn, const char *table, struct err *err)
{
    return sql_runf(conn, NULL, err, "ALTER TABLE %s COMMENT = ''", table);
}

const struct sql_ddl mysql_ddl = {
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
    .create = create,
    .add_index = add_index,
    .add_index_clause = add_index_clause,
    .names_indexes_by_table = true,
    .unmark = unmark,
};
