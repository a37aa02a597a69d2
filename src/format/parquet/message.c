/* The text form of a schema, which DataX jobs give as parquetSchema. */
#include "base/number/number.h"
#include "format/parquet/node.h"
#include "format/parquet/parquet.h"

struct words {
    const char *rest;
    struct bytes word; /* The next one: a name or one mark. Empty at the end. */
};

static struct bytes take_word(struct words *in)
{
    static const char marks[] = "{}();,=";
    struct bytes taken = in->word;
    while (is_space(*in->rest))
        in->rest++;
    const char *start = in->rest;
    while (*in->rest && !is_space(*in->rest) && !strchr(marks, *in->rest))
        in->rest++;
    in->rest += in->rest == start && *start;
    in->word = bytes_between(start, in->rest);
    return taken;
}

static bool take_if(struct words *in, const char *word)
{
    return bytes_is_any_case(in->word, word) && take_word(in).data;
}

/* The index of the next word among `choices`, or -1. */
static int take_choice(struct words *in, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (take_if(in, choices[i]))
            return i;
    return -1;
}

static bool take_number(struct words *in, int *number)
{
    uint64_t value;
    if (!uint_parse(in->word, &value) || value > INT32_MAX)
        return false;
    *number = (int)value;
    return take_word(in).data;
}

static bool take_truth(struct words *in, bool *truth)
{
    return take_if(in, ",") && ((*truth = take_if(in, "true")) || take_if(in, "false")) && take_if(in, ")");
}

static bool take_annotation(struct words *in, struct annotation *as)
{
    static const char *const units[] = {"MILLIS", "MICROS", "NANOS", NULL};
    static const char *const names[] = {"STRING", "UUID", "DECIMAL", "TIME", "TIMESTAMP", "INTEGER", NULL};
    static const enum logical meanings[] = {LOGICAL_STRING, LOGICAL_UUID,      LOGICAL_DECIMAL,
                                            LOGICAL_TIME,   LOGICAL_TIMESTAMP, LOGICAL_INTEGER};
    int choice = take_choice(in, names);
    if (choice < 0)
        return annotation_named(in->word, as) && take_word(in).data;
    as->logical = meanings[choice];
    if (as->logical == LOGICAL_STRING || as->logical == LOGICAL_UUID)
        return true;
    if (!take_if(in, "("))
        return false;
    if (as->logical == LOGICAL_DECIMAL)
        return take_number(in, &as->precision) && (!take_if(in, ",") || take_number(in, &as->scale)) &&
               take_if(in, ")") && as->scale <= as->precision;
    if (as->logical != LOGICAL_INTEGER)
        return (as->scale = 3 * take_choice(in, units) + 3) > 0 && take_truth(in, &as->utc);
    bool is_signed = true, taken = take_number(in, &as->bits) && take_truth(in, &is_signed);
    as->is_unsigned = !is_signed;
    return taken;
}

static bool skip_group(struct words *in)
{
    if (!take_if(in, "{"))
        return false;
    for (size_t depth = 1; depth > 0; take_word(in)) {
        if (in->word.size == 0)
            return false;
        depth += (size_t)(bytes_is(in->word, "{") - bytes_is(in->word, "}"));
    }
    (void)take_if(in, ";");
    return true;
}

static bool take_node(struct words *in, struct parquet_node *node)
{
    static const char *const repetitions[] = {"required", "optional", "repeated", NULL};
    static const char *const physicals[] = {
        "boolean", "int32", "int64", "int96", "float", "double", "binary", "fixed_len_byte_array", "group", NULL};
    int repetition = take_choice(in, repetitions), physical = repetition < 0 ? -1 : take_choice(in, physicals), id;
    if (physical < 0)
        return false;
    *node = (struct parquet_node){.physical = (enum physical)physical, .repetition = (enum repetition)repetition};
    if (physical == PHYSICAL_FIXED && !(take_if(in, "(") && take_number(in, &node->length) && take_if(in, ")")))
        return false;
    node->name = take_word(in);
    if (take_if(in, "(") && !(take_annotation(in, &node->as) && take_if(in, ")")))
        return false;
    if (take_if(in, "=") && !take_number(in, &id))
        return false;
    return physical == PHYSICAL_GROUP ? skip_group(in) : take_if(in, ";");
}

bool parquet_parse_message(const char *text, struct arena *arena, struct schema *schema, const char **root_name,
                           struct err *err)
{
    struct words in = {.rest = text};
    take_word(&in);
    *schema = (struct schema){.named = true};
    bool understood = take_if(&in, "message");
    struct bytes root = understood ? take_word(&in) : in.word;
    if (!(*root_name = arena_copy(arena, root.data, root.size)))
        return err_no_memory(err);
    understood = understood && take_if(&in, "{");
    for (struct parquet_node node; understood && !take_if(&in, "}") && (understood = take_node(&in, &node));) {
        if (!(schema->fields = arena_grow(arena, schema->fields, schema->count, sizeof *schema->fields)))
            return err_no_memory(err);
        struct field *field = &schema->fields[schema->count++];
        if (node.physical != PHYSICAL_GROUP && node.repetition != REPEATED)
            *field = node_to_field(&node);
        if (!(field->name = arena_copy(arena, node.name.data, node.name.size)))
            return err_no_memory(err);
    }
    if (understood && in.word.size == 0 && schema->count > 0)
        return true;
    return err_set(
        err, ERR_CONFIG,
        "\"%.*s\" at character %zu is not understood; expected a schema such as \"message m { optional int64 id; }\"",
        BYTES_ARGS(in.word), (size_t)(in.word.data - text) + 1);
}
