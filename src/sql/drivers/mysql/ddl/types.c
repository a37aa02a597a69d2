/* The type that each column of a source gets. */
#include <inttypes.h>

#include "base/utf8.h"
#include "sql/drivers/mysql/my.h"
#include "sql/text.h"

/* The ROOM limits count characters of four bytes. A row takes 65535 bytes, of which about 8000 may
 * lie within its page. */
enum { FIXED_PART = 8, ROW_ROOM = 12000, PAGE_ROOM = 1000, SHORT_TEXT = 63 };
enum { MAX_DIGITS = 65, MAX_SCALE = 30, MAX_BITS = 64, SECOND_DIGITS = 6 };

/* The state of choose_types. Once the room of a row or a page is used up, further strings become longtext. */
struct chooser {
    struct my_conn *conn;
    struct sql_design *design;
    uint64_t row_room, page_room;
};

const char *my_exact_collation(const struct my_conn *conn)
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
    uint64_t room = MY_INDEX_ROOM, shares = 0, even = MY_INDEX_ROOM / design->key->part_count;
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
        uint64_t room = key_room(chooser->design), even = MY_INDEX_ROOM / chooser->design->key->part_count;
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

/* A trial tells, since MariaDB lists its newer collations under other names than its columns show. */
static bool has_collation(struct my_conn *conn, const char *collation, bool *has, struct err *err)
{
    *has = conn->known_collation && strcmp(conn->known_collation, collation) == 0;
    if (*has || (conn->unknown_collation && strcmp(conn->unknown_collation, collation) == 0))
        return true;
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "DO CONVERT('' USING ");
    buf_add_quoted(&sql, (struct bytes){collation, strcspn(collation, "_")}, '`');
    buf_add_text(&sql, ") COLLATE ");
    sql_add_name(&sql, &mysql_driver, collation);
    *has = sql_run(&conn->base, &sql, NULL, err);
    *(*has ? &conn->known_collation : &conn->unknown_collation) = arena_string(conn->base.login->arena, collation);
    return *has || sql_may_go_on(&conn->base, err);
}

/* MySQL and MariaDB have the same Unicode collations under other names. */
static void add_twin_collation(struct buf *out, const struct my_conn *conn, const char *collation)
{
    size_t size = strlen(collation);
    const char *strength = size > strlen("ai_ci") ? collation + size - strlen("ai_ci") : "";
    if (word_is_in(strength, "ai_ci as_ci as_cs"))
        buf_printf(out, "utf8mb4_%s_%s", conn->mariadb ? "uca1400_nopad" : "0900", strength);
    else
        buf_add_text(out, strstr(collation, "_ci") ? "utf8mb4_unicode_520_ci" : my_exact_collation(conn));
}

/* Appends the collation if the server has it. An application otherwise gets the nearest. `column` may be NULL. */
static bool add_collation(struct buf *type, struct chooser *chooser, const char *collation, const char *column,
                          struct err *err)
{
    bool application = chooser->design->purpose == DESIGN_APPLICATION, has;
    AUTO_BUF twin = {0};
    if (!has_collation(chooser->conn, collation, &has, err))
        return false;
    if (!has && application) {
        add_twin_collation(&twin, chooser->conn, collation);
        if (!has_collation(chooser->conn, buf_text(&twin), &has, err))
            return false;
        collation = has ? buf_text(&twin) : strstr(collation, "_ci") ? "utf8mb4_unicode_ci" : "utf8mb4_bin";
    }
    if (has || application) {
        buf_add_text(type, " COLLATE ");
        sql_add_name(type, &mysql_driver, collation);
    }
    return has || !column || sql_design_omit(chooser->design, err, "collation of %s", column);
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

/* MySQL cuts the spaces off the end of a label. */
static bool add_enumeration(struct buf *type, struct chooser *chooser, const struct field *field)
{
    enum { LONGEST_LABEL = 255 };
    for (size_t i = 0; i < field->label_count; i++) {
        struct bytes label = bytes_of(field->labels[i]);
        if (utf8_length(label) > LONGEST_LABEL || (label.size > 0 && label.data[label.size - 1] == ' '))
            return false;
    }
    for (size_t i = 0; i < field->label_count; i++) {
        buf_add_text(type, i > 0 ? "," : "enum(");
        mysql_ddl.add_string(type, &chooser->conn->base, field->labels[i]);
    }
    buf_add_char(type, ')');
    return true;
}

/* Appends a type only where an application needs another than a replica does. */
static void add_application_type(struct buf *type, struct chooser *chooser, const struct column_definition *column)
{
    enum { LONGEST_CHAR = 255 };
    const struct field *field = &column->field;
    bool own = sql_speaks(&mysql_driver, &chooser->design->source);
    bool from_mariadb = own && strcmp(chooser->design->source.dialect, "mariadb") == 0;
    if (field->type == TYPE_JSON && !(from_mariadb && chooser->conn->mariadb) &&
        !sql_design_key_part(chooser->design, column))
        buf_add_text(type, "json");
    else if (!own && field->label_count > 0)
        add_enumeration(type, chooser, field);
    else if (!own && field->type == TYPE_TEXT && (field->flags & FIELD_PADDED) && field->length <= LONGEST_CHAR)
        buf_printf(type, "char(%" PRIu64 ") COLLATE utf8mb4_bin", field->length);
}

static bool add_type(struct buf *type, struct chooser *chooser, struct column_definition *column, struct err *err)
{
    struct sql_design *design = chooser->design;
    if (design->purpose == DESIGN_APPLICATION && !column->out_of_range)
        add_application_type(type, chooser, column);
    if (type->size > 0)
        return true;
    if (keeps_type(chooser, column)) {
        buf_add_text(type, column->own_type);
        /* Old servers would make a TIMESTAMP NOT NULL, and renew the first one at each update. */
        if (column->field.type == TYPE_INSTANT && !column->not_null && !column->formula_sql)
            buf_add_text(type, " NULL");
        return !column->own_collation || add_collation(type, chooser, column->own_collation, column->field.name, err);
    }
    if (!column->out_of_range)
        add_nearest_type(type, design, column);
    if (type->size > 0)
        return true;
    column->out_of_range |= column->field.type == TYPE_DECIMAL;
    add_string_type(type, chooser, column);
    if (column->field.type == TYPE_BYTES)
        return true;
    if (design->purpose == DESIGN_APPLICATION && column->case_blind)
        return add_collation(type, chooser, "utf8mb4_0900_as_ci", NULL, err);
    if (design->purpose == DESIGN_ALTERATION)
        buf_printf(type, " COLLATE %s", my_exact_collation(chooser->conn));
    return true;
}

/* Only MariaDB can keep a long text unique as a whole. */
static bool list_cut_keys(struct chooser *chooser, struct err *err)
{
    struct sql_design *design = chooser->design;
    for (size_t i = 0; i < design->source.index_count; i++) {
        const struct index_definition *index = &design->source.indexes[i];
        for (size_t k = 0; index->unique && k < index->part_count; k++) {
            const struct column_definition *column = definition_find_column(&design->source, index->parts[k].column);
            const char *type = column ? design->types[column - design->source.columns] : "";
            if (index == design->key && column && column->field.length == 0 && starts_with(type, "var") &&
                !sql_design_omit(design, err, "the column %s is in the key, so its length is limited: it is %s",
                                 column->field.name, type))
                return false;
            if (starts_with(type, "long") && !chooser->conn->mariadb &&
                !sql_design_omit(design, err, "the index %s compares only the first %zu characters of %s", index->name,
                                 MY_INDEX_ROOM / index->part_count, column->field.name))
                return false;
        }
    }
    return true;
}

/* Between MySQL and MariaDB, only the collation is sure to mean the same. */
static bool choose_options(struct chooser *chooser, struct err *err)
{
    struct sql_design *design = chooser->design;
    const char *own = design->source.own_options, *collation = own ? strstr(own, "COLLATE=") : NULL;
    if ((strcmp(design->source.dialect, "mariadb") == 0) == chooser->conn->mariadb || !collation) {
        design->options = is_blank(own) ? NULL : own;
        return true;
    }
    AUTO_BUF name = {0};
    AUTO_BUF options = {0};
    buf_add(&name, collation + strlen("COLLATE="), strcspn(collation, " ") - strlen("COLLATE="));
    buf_add_text(&options, "ENGINE = InnoDB");
    if (!add_collation(&options, chooser, buf_text(&name), NULL, err))
        return false;
    design->options = buf_keep(&options, design->arena, err);
    return design->options != NULL;
}

bool my_choose_types(struct sql_conn *conn, struct sql_design *design, struct err *err)
{
    struct chooser chooser = {my_conn_of(conn), design, ROW_ROOM, PAGE_ROOM};
    bool application = design->purpose == DESIGN_APPLICATION, counted = false;
    for (size_t i = 0; i < design->source.column_count; i++) {
        struct column_definition *column = &design->source.columns[i];
        AUTO_BUF type = {0};
        if (sql_design_given_type(design, i))
            buf_add_text(&type, sql_design_given_type(design, i));
        else if (!add_type(&type, &chooser, column, err))
            return false;
        /* A table has one counter, whose column must lead an index. `migrate` gives it one if need be. */
        bool integer = !column->out_of_range && (column->field.type == TYPE_INT || column->field.type == TYPE_UINT);
        bool leads = design->key && strcmp(design->key->parts[0].column, column->field.name) == 0;
        bool counts = column->automatic && integer && !counted && (leads || application);
        buf_add_text(&type, counts ? " AUTO_INCREMENT" : "");
        counted |= counts;
        if (application)
            column->automatic = counts;
        if (!(design->types[i] = buf_keep(&type, design->arena, err)))
            return false;
    }
    if (!application)
        return true;
    return sql_speaks(&mysql_driver, &design->source) ? choose_options(&chooser, err) : list_cut_keys(&chooser, err);
}
