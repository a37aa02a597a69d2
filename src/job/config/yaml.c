#include "job/config/yaml.h"

#if HAVE_YAML
#include <yaml.h>

#include "base/bytes.h"

/* Aliases can multiply a small file's values without bound. */
enum { MAX_VALUES = 200000, MAX_KEYS = 5000 };

struct conversion {
    yaml_document_t document;
    struct arena *arena;
    size_t values;
};

static bool refuse_at(yaml_mark_t mark, const char *problem, struct err *err)
{
    return err_set(err, ERR_CONFIG, "line %zu, column %zu: %s", mark.line + 1, mark.column + 1, problem);
}

static bool copy_scalar(struct arena *arena, const yaml_node_t *node, struct bytes *text, struct err *err)
{
    text->size = node->data.scalar.length;
    text->data = arena_copy(arena, (const char *)node->data.scalar.value, text->size);
    return text->data || err_no_memory(err);
}

static bool convert_scalar(struct arena *arena, const yaml_node_t *node, struct json *value, struct err *err)
{
    value->kind = JSON_STRING;
    if (!copy_scalar(arena, node, &value->text, err))
        return false;
    if (node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return true;
    struct bytes text = value->text;
    struct err not_a_number;
    if (text.size == 0 || bytes_is(text, "~") || bytes_is_any_case(text, "null")) {
        value->kind = JSON_NULL;
    } else if (bytes_is_any_case(text, "true") || bytes_is_any_case(text, "false")) {
        value->kind = JSON_BOOL;
        value->text = bytes_of(bytes_is_any_case(text, "true") ? "true" : "false");
    } else if ((is_digit(text.data[0]) || text.data[0] == '-') && json_parse(arena, text, JSON_STRICT, &not_a_number)) {
        value->kind = JSON_NUMBER;
    }
    return true;
}

static bool put_member(struct arena *arena, struct json *object, const struct json *member, bool replace,
                       struct err *err)
{
    for (size_t i = 0; i < object->count; i++)
        if (bytes_equal(object->items[i].key, member->key)) {
            if (replace)
                object->items[i] = *member;
            return true;
        }
    if (object->count >= MAX_KEYS)
        return err_set(err, ERR_CONFIG, "a mapping has more than %d keys", MAX_KEYS);
    object->items = arena_grow(arena, object->items, object->count, sizeof *member);
    if (!object->items)
        return err_no_memory(err);
    object->items[object->count++] = *member;
    return true;
}

/* Merges the value of a "<<" key, which is a mapping or a list of them. The object's own members win. */
static bool merge(struct arena *arena, struct json *object, const struct json *from, struct err *err)
{
    if (from->kind != JSON_OBJECT && from->kind != JSON_ARRAY)
        return err_set(err, ERR_CONFIG, "\"<<\" takes a mapping, or a list of them");
    for (size_t i = 0; i < from->count; i++) {
        const struct json *item = &from->items[i];
        if (!(from->kind == JSON_ARRAY ? merge(arena, object, item, err) : put_member(arena, object, item, false, err)))
            return false;
    }
    return true;
}

static bool convert(struct conversion *state, int index, int depth, struct json *value, struct err *err);

static bool convert_mapping(struct conversion *state, const yaml_node_t *node, int depth, struct json *object,
                            struct err *err)
{
    object->kind = JSON_OBJECT;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(&state->document, pair->key);
        if (key->type != YAML_SCALAR_NODE)
            return refuse_at(key->start_mark, "a key must be text; put a value with braces between quotes", err);
        struct json member = {0};
        if (!copy_scalar(state->arena, key, &member.key, err) || !convert(state, pair->value, depth + 1, &member, err))
            return false;
        if (!(bytes_is(member.key, "<<") ? merge(state->arena, object, &member, err)
                                         : put_member(state->arena, object, &member, true, err)))
            return err_wrap(err, "line %zu", key->start_mark.line + 1);
    }
    return true;
}

static bool convert(struct conversion *state, int index, int depth, struct json *value, struct err *err)
{
    const yaml_node_t *node = yaml_document_get_node(&state->document, index);
    if (depth >= JSON_MAX_DEPTH)
        return refuse_at(node->start_mark, "values are nested too deeply, or an alias holds itself", err);
    if (++state->values > MAX_VALUES)
        return err_set(err, ERR_CONFIG, "the job has more than %d values", MAX_VALUES);
    if (node->type == YAML_SCALAR_NODE)
        return convert_scalar(state->arena, node, value, err);
    if (node->type == YAML_MAPPING_NODE)
        return convert_mapping(state, node, depth, value, err);
    value->kind = JSON_ARRAY;
    value->count = (size_t)(node->data.sequence.items.top - node->data.sequence.items.start);
    value->items = ARENA_NEW(state->arena, struct json, value->count + 1);
    if (!value->items)
        return err_no_memory(err);
    for (size_t i = 0; i < value->count; i++)
        if (!convert(state, node->data.sequence.items.start[i], depth + 1, &value->items[i], err))
            return false;
    return true;
}

static bool load_document(yaml_parser_t *parser, yaml_document_t *document, struct err *err)
{
    return yaml_parser_load(parser, document) ||
           refuse_at(parser->problem_mark, parser->problem ? parser->problem : "out of memory", err);
}

static bool expect_end(yaml_parser_t *parser, struct err *err)
{
    yaml_document_t next;
    if (!load_document(parser, &next, err))
        return false;
    bool ok = !yaml_document_get_root_node(&next) || refuse_at(next.start_mark, "a second document starts here", err);
    yaml_document_delete(&next);
    return ok;
}

struct json *yaml_job_parse(struct arena *arena, struct bytes text, struct err *err)
{
    enum { ROOT_INDEX = 1 };
    struct json *root = ARENA_NEW(arena, struct json, 1);
    yaml_parser_t parser;
    if (!root || !yaml_parser_initialize(&parser)) {
        (void)err_no_memory(err);
        return NULL;
    }
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.size);
    struct conversion state = {.arena = arena};
    bool ok = load_document(&parser, &state.document, err);
    if (ok) {
        if (yaml_document_get_root_node(&state.document))
            ok = convert(&state, ROOT_INDEX, 0, root, err) && expect_end(&parser, err);
        yaml_document_delete(&state.document);
    }
    yaml_parser_delete(&parser);
    return ok ? root : NULL;
}
#else
struct json *yaml_job_parse(struct arena *arena, struct bytes text, struct err *err)
{
    (void)arena, (void)text;
    err_record(err, ERR_CONFIG, "this build lacks libyaml; write the job as JSON, or install libyaml and build again");
    return NULL;
}
#endif
