/* Any text can be read as a table's declaration, and as an expression it is either translated or refused. */
#include <stdlib.h>

#include "sql/ddl/declaration.h"
#include "sql/expression/translate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const labels[] = {"lo", "hi"};
static const struct {
    struct column_definition source;
    const char *type;
} samples[] = {
    {{.field = {"a", .type = TYPE_INT}}, "integer"},
    {{.field = {"d", .type = TYPE_DECIMAL, .precision = 8, .scale = 2}}, "decimal(8,2)"},
    {{.field = {"s", .type = TYPE_TEXT}, .case_blind = true, .pads = true}, "citext"},
    {{.field = {"e", .type = TYPE_TEXT, .labels = labels, .label_count = 2}}, "enum('lo','hi')"},
    {{.field = {"t", .type = TYPE_INSTANT}}, "timestamp"},
    {{.field = {"b", .type = TYPE_BITS, .length = 4}}, "bit(4)"},
};

static void check(const char *translated, const struct err *err)
{
    if (!translated && err->kind != ERR_CONFIG)
        abort();
}

static void translate(const char *text, enum sql_syntax from, enum sql_syntax to, struct arena *arena)
{
    struct sql_operand operands[COUNT_OF(samples)];
    struct sql_translation translation = {from, to, operands, COUNT_OF(samples), NULL, arena};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        operands[i] = sql_operand_of(&samples[i].source, samples[i].source.field.name, samples[i].type, to);
    struct err err = {0};
    check(sql_translate_condition(&translation, text, NULL, &err), &err);
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        err.kind = ERR_NONE;
        check(sql_translate_default(&translation, text, &operands[i], &err), &err);
        err.kind = ERR_NONE;
        check(sql_translate_formula(&translation, text, i > 0 ? &operands[i] : NULL, &err), &err);
    }
}

static void read_declaration(const char *text, enum sql_syntax syntax, struct arena *arena)
{
    struct column_definition columns[] = {samples[0].source, samples[2].source};
    struct index_part parts[] = {{.column = "a"}, {0}};
    struct index_definition index = {"k", parts, .part_count = COUNT_OF(parts)};
    struct table_definition definition = {.columns = columns, .column_count = 2, .indexes = &index, .index_count = 1};
    struct declared_column declared;
    const char *options;
    struct err err;
    if (!declaration_read_table(syntax, text, &definition, &options, arena, &err) ||
        !declaration_read_index(syntax, text, &index, arena, &err))
        abort();
    (void)declaration_find_column(syntax, text, "a", &declared);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA arena = {0};
    const char *text = arena_copy(&arena, (const char *)data, size);
    for (enum sql_syntax from = SYNTAX_MYSQL; from <= SYNTAX_SQLITE; from++) {
        read_declaration(text, from, &arena);
        for (enum sql_syntax to = SYNTAX_MYSQL; to <= SYNTAX_SQLITE; to++)
            translate(text, from, to, &arena);
    }
    return 0;
}
