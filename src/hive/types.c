#include "hive/types.h"

#include "base/time/scanner.h"
#include "format/columnar/stored.h"
#include "format/text/columns.h"
#include "job/config/options.h"

enum { MAX_DIGITS = 76 };

struct column_config {
    const char *name, *type;
    int64_t precision, scale;
};

#define FIELD(member) .offset = offsetof(struct column_config, member)
static const struct opt column_options[] = {
    {.name = "name", .type = OPT_STRING, FIELD(name), .flags = OPT_REQUIRED},
    {.name = "type", .type = OPT_STRING, FIELD(type), .flags = OPT_REQUIRED},
    {.name = "precision", .type = OPT_INT, FIELD(precision), .min = 1, .max = MAX_DIGITS},
    {.name = "scale", .type = OPT_INT, FIELD(scale), .max = MAX_DIGITS},
    {0},
};

static const struct hive_type {
    const char *name;
    enum type type;
    int bits;
    enum stored_form form;
} hive_types[] = {
    {"tinyint", TYPE_INT, .bits = 8},
    {"smallint", TYPE_INT, .bits = 16},
    {"int", TYPE_INT, .bits = 32},
    {"integer", TYPE_INT, .bits = 32},
    {"bigint", TYPE_INT, .bits = 64},
    {"long", TYPE_INT, .bits = 64},
    {"float", .type = TYPE_FLOAT},
    {"double", .type = TYPE_DOUBLE},
    {"decimal", .type = TYPE_DECIMAL},
    {"numeric", .type = TYPE_DECIMAL},
    {"string", .type = TYPE_TEXT},
    {"varchar", TYPE_TEXT, .form = STORED_VARCHAR},
    {"char", TYPE_TEXT, .form = STORED_CHAR},
    {"boolean", .type = TYPE_BOOL},
    {"binary", .type = TYPE_BYTES},
    {"bytes", .type = TYPE_BYTES},
    {"date", .type = TYPE_DATE},
    {"timestamp", .type = TYPE_TIMESTAMP},
    {"timestamp with local time zone", .type = TYPE_INSTANT},
};

static bool scan_spaced(struct scanner *in, char before, int *number)
{
    if (!scan_char(in, before))
        return false;
    while (scan_char(in, ' '))
        continue;
    bool found = !number || scan_number(in, 1, 9, number);
    while (scan_char(in, ' '))
        continue;
    return found;
}

/* Reads "(size)" or "(size, scale)". */
static bool read_arguments(const char *text, int *size, int *scale)
{
    struct scanner in = scanner_of(bytes_of(text));
    if (!scan_spaced(&in, '(', size))
        return false;
    if (!scan_done(&in) && *in.at == ',' && !scan_spaced(&in, ',', scale))
        return false;
    return scan_spaced(&in, ')', NULL) && scan_done(&in) && *size > 0;
}

static bool read_type(const struct column_config *config, struct decimal_size bare, struct field *field,
                      struct err *err)
{
    const char *bracket = strchrnul(config->type, '(');
    struct bytes word = bytes_trim(bytes_between(config->type, bracket));
    const struct hive_type *known = hive_types;
    while (known < hive_types + COUNT_OF(hive_types) && !bytes_is_any_case(word, known->name))
        known++;
    if (known == hive_types + COUNT_OF(hive_types))
        return err_set(err, ERR_CONFIG,
                       "\"%s\" is not one of tinyint, smallint, int, bigint, float, double, decimal(p,s), string, "
                       "varchar(n), char(n), boolean, binary, date and timestamp",
                       config->type);
    int size = 0, scale = 0;
    if (*bracket && !read_arguments(bracket, &size, &scale))
        return err_set(err, ERR_CONFIG, "\"%s\" has arguments that are not understood", config->type);
    *field = (struct field){.name = config->name, .type = known->type, .declared = config->type};
    if (known->bits > 0)
        stored_set_bits(field, known->bits, true);
    if (known->form != STORED_USUAL && size > 0) {
        field->native = known->form;
        field->length = (uint64_t)size;
    }
    if (type_holds_datetime(field->type) || field->type == TYPE_DECIMAL)
        field->flags |= FIELD_FINITE;
    if (field->type != TYPE_DECIMAL)
        return true;
    field->flags |= FIELD_SCALED;
    field->precision = size > 0 ? size : config->precision > 0 ? (int)config->precision : bare.precision;
    field->scale = size > 0 ? scale : config->scale >= 0 ? (int)config->scale : bare.scale;
    return (field->scale <= field->precision && field->precision <= MAX_DIGITS) ||
           err_set(err, ERR_CONFIG, "decimal(%d,%d) has too many digits, or more after the point than in all",
                   field->precision, field->scale);
}

bool hive_type_parse(const char *name, const char *type, struct decimal_size bare_decimal, struct field *field,
                     struct err *err)
{
    return read_type(&(struct column_config){name, type, .scale = -1}, bare_decimal, field, err);
}

bool hive_columns_parse(const struct json *list, struct decimal_size bare_decimal, const struct host *host,
                        struct arena *arena, struct schema *schema, struct err *err)
{
    *schema = (struct schema){.named = true};
    if (text_columns_are_all(list))
        return true;
    if (list->kind != JSON_ARRAY)
        return host_refuse(host, "column", err, "expected a list of objects, each with a name and a type");
    if (!(schema->fields = ARENA_NEW(arena, struct field, list->count)))
        return err_no_memory(err);
    for (; schema->count < list->count; schema->count++) {
        struct column_config config = {.scale = -1};
        const char *path = arena_printf(arena, "%s.column[%zu]", host->path, schema->count);
        if (!path)
            return err_no_memory(err);
        if (!options_fill(column_options, &list->items[schema->count], &config, path, arena, err))
            return false;
        if (!read_type(&config, bare_decimal, &schema->fields[schema->count], err))
            return err_wrap(err, "%s.type", path);
    }
    return true;
}
