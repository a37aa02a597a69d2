#include "change/decode/envelope.h"

#include "base/bytes.h"

#define MISSING_SUFFIX "_isMissing"
#define TABLE_IN_KEY "__dbz__physicalTableIdentifier"

struct parsing {
    struct envelope *envelope;
    enum change_format format;
    struct bytes key;
    struct arena *arena;
    struct err *err;
};

struct word {
    const char *text;
    enum row_operation operation;
};

const struct json *image_member(const struct json *object, struct bytes name, size_t likely)
{
    if (!object || object->kind != JSON_OBJECT)
        return NULL;
    if (likely < object->count && bytes_equal(object->items[likely].key, name))
        return &object->items[likely];
    for (size_t i = 0; i < object->count; i++)
        if (bytes_equal(object->items[i].key, name))
            return &object->items[i];
    return NULL;
}

static inline struct bytes text_member(const struct json *object, const char *key)
{
    const struct json *member = json_get(object, key);
    return member && member->kind == JSON_STRING ? member->text : (struct bytes){"", 0};
}

void change_set_name(struct change *change, struct bytes dotted)
{
    for (int part = 2; part >= 0; part--) {
        const char *dot = dotted.size > 0 ? memrchr(dotted.data, '.', dotted.size) : NULL;
        change->names[part] = dot ? bytes_between(dot + 1, dotted.data + dotted.size) : dotted;
        dotted.size = dot ? (size_t)(dot - dotted.data) : 0;
    }
    if (change->names[0].size == 0) {
        change->names[0] = change->names[1];
        change->names[1].size = 0;
    }
}

static bool add(struct parsing *parsing, const struct change *change)
{
    struct envelope *envelope = parsing->envelope;
    if (!change->no_row && change->names[2].size == 0)
        return err_set(parsing->err, ERR_DIRTY_ROW, "the message names no table");
    if (!change->no_row && change->operation != ROW_TRUNCATE && !change->row.values)
        return err_set(parsing->err, ERR_DIRTY_ROW, "%s",
                       change->operation == ROW_DELETE ? "the delete has neither the old row nor a key"
                                                       : "the change has no new row");
    envelope->changes = arena_grow(parsing->arena, envelope->changes, envelope->count, sizeof *change);
    if (!envelope->changes)
        return err_no_memory(parsing->err);
    envelope->changes[envelope->count++] = *change;
    return true;
}

static bool add_no_row(struct parsing *parsing)
{
    return add(parsing, &(struct change){.no_row = true});
}

static bool find_word(const struct word *words, struct bytes text, struct change *change)
{
    for (; words->text; words++) {
        if (bytes_is_any_case(text, words->text)) {
            change->operation = words->operation;
            return true;
        }
    }
    return false;
}

static bool refuse_operation(const struct parsing *parsing, const char *member, struct bytes text)
{
    return err_set(parsing->err, ERR_DIRTY_ROW, "\"%s\" is \"%.40s\", which is no known operation", member, text.data);
}

/* An empty object is no image. */
static struct json *object_or_null(struct json *value)
{
    return value && value->kind == JSON_OBJECT && value->count > 0 ? value : NULL;
}

/* GoldenGate's JSON that was made from Avro has a flag NAME_isMissing beside each column. Removes the flags, and the
 * columns that they call missing. */
static void drop_missing_columns(struct json *image)
{
    const size_t suffix = sizeof MISSING_SUFFIX - 1;
    bool flagged = false;
    for (size_t i = 0; image && i < image->count; i++) {
        struct json *flag = &image->items[i];
        if (flag->kind != JSON_BOOL || flag->key.size <= suffix ||
            strcmp(flag->key.data + flag->key.size - suffix, MISSING_SUFFIX) != 0)
            continue;
        const struct json *column = image_member(image, (struct bytes){flag->key.data, flag->key.size - suffix}, i - 1);
        if (column && flag->text.data[0] == 't')
            image->items[column - image->items].text.data = NULL;
        if (column)
            flag->text.data = NULL;
        flagged |= column != NULL;
    }
    size_t kept = 0;
    for (size_t i = 0; flagged && i < image->count; i++)
        if (image->items[i].text.data)
            image->items[kept++] = image->items[i];
    if (flagged)
        image->count = kept;
}

static const struct json *image_fields(const struct json *schema, const char *image)
{
    const struct json *fields = json_get(schema, "fields");
    for (size_t i = 0; fields && i < fields->count; i++)
        if (bytes_is(text_member(&fields->items[i], "field"), image))
            return json_get(&fields->items[i], "fields");
    return NULL;
}

/* Reads `before` and `after`, which GoldenGate and Debezium have. */
static void take_images(struct change *change, const struct json *document, const struct json *schema)
{
    struct json *before = object_or_null(json_get(document, "before")),
                *after = object_or_null(json_get(document, "after"));
    if (change->format == FORMAT_OGG) {
        drop_missing_columns(before);
        drop_missing_columns(after);
    }
    struct image old = {before, image_fields(schema, "before")}, new = {after, image_fields(schema, "after")};
    if (change->operation != ROW_TRUNCATE)
        change->row = change->operation == ROW_DELETE ? old : new;
    if (change->operation == ROW_UPDATE)
        change->old = old;
}

static bool parse_ogg(struct parsing *parsing, const struct json *document, const struct json *schema)
{
    static const struct word words[] = {{"I", ROW_INSERT},      {"U", ROW_UPDATE},          {"D", ROW_DELETE},
                                        {"T", ROW_TRUNCATE},    {"INSERT", ROW_INSERT},     {"UPDATE", ROW_UPDATE},
                                        {"DELETE", ROW_DELETE}, {"TRUNCATE", ROW_TRUNCATE}, {0}};
    struct change change = {.format = FORMAT_OGG, .key_names = json_get(document, "primary_keys")};
    struct bytes operation = text_member(document, "op_type");
    if (!find_word(words, operation, &change))
        return refuse_operation(parsing, "op_type", operation);
    change_set_name(&change, text_member(document, "table"));
    take_images(&change, document, schema);
    return add(parsing, &change);
}

/* Under Kafka Connect's `schemas.enable`, a key or a value lies beside its schema. */
static struct json *unwrap(struct json *document, const struct json **schema)
{
    bool wrapped = document->count == 2 && image_member(document, bytes_of("payload"), 1) &&
                   image_member(document, bytes_of("schema"), 0);
    *schema = wrapped ? json_get(document, "schema") : NULL;
    return wrapped ? json_get(document, "payload") : document;
}

/* Reads the columns of a Debezium key. Sets `*table` only if the key names its table. */
static struct image read_key(struct bytes key, struct arena *arena, struct bytes *table)
{
    struct err ignored;
    const struct json *schema = NULL;
    struct json *root = key.data ? json_parse(arena, key, JSON_STRICT, &ignored) : NULL;
    root = root ? object_or_null(unwrap(root, &schema)) : NULL;
    struct bytes name = text_member(schema, "name");
    if (name.size > strlen(".Key") && strcmp(name.data + name.size - strlen(".Key"), ".Key") == 0)
        *table = (struct bytes){name.data, name.size - strlen(".Key")};
    struct json *marker = json_get(root, TABLE_IN_KEY);
    if (root && marker) {
        *table = marker->text;
        *marker = root->items[--root->count];
    }
    return (struct image){object_or_null(root), json_get(schema, "fields")};
}

bool envelope_tombstone(struct change *change, struct bytes key, struct arena *arena)
{
    struct bytes table = {"", 0};
    *change = (struct change){.format = FORMAT_DEBEZIUM, .operation = ROW_DELETE, .row = read_key(key, arena, &table)};
    change->key_names = change->row.values;
    change->is_tombstone = change->may_count_nanos = true;
    change_set_name(change, table);
    return change->row.values != NULL;
}

static bool parse_debezium(struct parsing *parsing, const struct json *document, const struct json *schema)
{
    static const struct word words[] = {{"u", ROW_UPDATE}, {"c", ROW_INSERT},   {"r", ROW_INSERT},
                                        {"d", ROW_DELETE}, {"t", ROW_TRUNCATE}, {0}};
    const struct json *source = json_get(document, "source");
    struct bytes operation = text_member(document, "op"), connector = text_member(source, "connector"), unused;
    struct change change = {
        .format = FORMAT_DEBEZIUM,
        .from_mysql = bytes_is(connector, "mysql") || bytes_is(connector, "mariadb"),
        .names = {text_member(source, "db"), text_member(source, "schema"), text_member(source, "table")},
    };
    change.source = source;
    change.may_count_nanos = !change.from_mysql && !bytes_is(connector, "postgresql");
    if (bytes_is(operation, "m"))
        return add_no_row(parsing);
    if (!find_word(words, operation, &change))
        return refuse_operation(parsing, "op", operation);
    take_images(&change, document, schema);
    struct image key = read_key(parsing->key, parsing->arena, &unused);
    change.key_names = key.values;
    if (change.operation == ROW_DELETE && !change.row.values)
        change.row = key;
    return add(parsing, &change);
}

static const struct word sql_words[] = {{"update", ROW_UPDATE},
                                        {"insert", ROW_INSERT},
                                        {"delete", ROW_DELETE},
                                        {"truncate", ROW_TRUNCATE},
                                        {"bootstrap-insert", ROW_INSERT},
                                        {"init", ROW_INSERT},
                                        {0}};

static struct change start_mysql_change(enum change_format format, const struct json *document, const char *key_names)
{
    return (struct change){.format = format,
                           .from_mysql = true,
                           .key_names = json_get(document, key_names),
                           .names = {text_member(document, "database"), {"", 0}, text_member(document, "table")}};
}

static bool add_drop(struct parsing *parsing, struct change *change)
{
    change->operation = ROW_TRUNCATE;
    change->drops_table = true;
    return change->names[2].size > 0 ? add(parsing, change) : add_no_row(parsing);
}

static bool parse_canal(struct parsing *parsing, const struct json *document)
{
    struct change change = start_mysql_change(FORMAT_CANAL, document, "pkNames");
    struct bytes type = text_member(document, "type");
    if (bytes_is(type, "ERASE"))
        return add_drop(parsing, &change);
    if (!find_word(sql_words, type, &change))
        return json_get_bool(document, "isDdl") || word_is_in(type.data, "QUERY TIDB_WATERMARK")
                   ? add_no_row(parsing)
                   : refuse_operation(parsing, "type", type);
    if (change.operation == ROW_TRUNCATE)
        return add(parsing, &change);
    const struct json *rows = json_get(document, "data"), *old = json_get(document, "old");
    if (!rows || rows->kind != JSON_ARRAY)
        return err_set(parsing->err, ERR_DIRTY_ROW, "\"data\" is not a list of rows");
    if (old && (old->kind != JSON_ARRAY || (old->count > 0 && old->count != rows->count)))
        return err_set(parsing->err, ERR_DIRTY_ROW, "\"old\" does not have one entry for each row of \"data\"");
    change.row.types = change.old.types = json_get(document, "mysqlType");
    for (size_t i = 0; i < rows->count; i++) {
        change.row.values = object_or_null(&rows->items[i]);
        change.old.values =
            change.operation == ROW_UPDATE && old && old->count > 0 ? object_or_null(&old->items[i]) : NULL;
        if (!add(parsing, &change))
            return false;
    }
    return rows->count > 0 || add_no_row(parsing);
}

static bool parse_maxwell(struct parsing *parsing, const struct json *document)
{
    struct change change = start_mysql_change(FORMAT_MAXWELL, document, "primary_key_columns");
    struct bytes type = text_member(document, "type");
    if (bytes_is(type, "table-drop"))
        return add_drop(parsing, &change);
    if (!find_word(sql_words, type, &change))
        return starts_with(type.data, "bootstrap-") || starts_with(type.data, "table-") ||
                       starts_with(type.data, "database-")
                   ? add_no_row(parsing)
                   : refuse_operation(parsing, "type", type);
    if (change.operation != ROW_TRUNCATE)
        change.row.values = object_or_null(json_get(document, "data"));
    if (change.operation == ROW_UPDATE)
        change.old.values = object_or_null(json_get(document, "old"));
    return add(parsing, &change);
}

static enum change_format detect(const struct json *document)
{
    if (json_get(document, "op_type"))
        return FORMAT_OGG;
    if (json_get(document, "isDdl"))
        return FORMAT_CANAL;
    if (json_get(document, "op") && json_get(document, "source"))
        return FORMAT_DEBEZIUM;
    if (!json_get(document, "type") || !json_get(document, "database"))
        return FORMAT_DETECT;
    /* Flink writes Canal's messages without isDdl. Maxwell's have one row, and no list. */
    const struct json *data = json_get(document, "data");
    return data && data->kind == JSON_ARRAY ? FORMAT_CANAL : FORMAT_MAXWELL;
}

/* Debezium's heartbeats, transaction markers and changes of schema. */
static bool is_debezium_notice(const struct json *document)
{
    return (document->count == 1 && json_get(document, "ts_ms")) ||
           (json_get(document, "status") && json_get(document, "id") &&
            image_member(document, bytes_of("event_count"), 0)) ||
           (json_get(document, "source") && (json_get(document, "ddl") || json_get(document, "tableChanges")));
}

static bool parse_document(struct parsing *parsing, struct json *whole)
{
    static const char *const names[] = {"a known format", "ogg", "canal", "debezium", "maxwell"};
    const struct json *schema, *document = unwrap(whole, &schema);
    if (!document)
        return add_no_row(parsing); /* A tombstone, as old converters wrote it. */
    if (document->kind != JSON_OBJECT)
        return err_set(parsing->err, ERR_DIRTY_ROW, "the message is not a JSON object");
    enum change_format format = detect(document);
    if (format == FORMAT_DETECT && is_debezium_notice(document))
        return add_no_row(parsing);
    if (format == FORMAT_MAXWELL && parsing->format == FORMAT_CANAL)
        format = FORMAT_CANAL; /* Without isDdl. */
    if (format == FORMAT_DETECT || (parsing->format != FORMAT_DETECT && parsing->format != format))
        return err_set(parsing->err, ERR_DIRTY_ROW, "the message is not a change in %s%s%s", names[parsing->format],
                       format ? "; it looks like " : "", format ? names[format] : "");
    if (format == FORMAT_OGG || format == FORMAT_DEBEZIUM)
        return (format == FORMAT_OGG ? parse_ogg : parse_debezium)(parsing, document, schema);
    return (format == FORMAT_CANAL ? parse_canal : parse_maxwell)(parsing, document);
}

/* Where the object that starts at `at` ends, or `end`. */
static const char *object_end(const char *at, const char *end)
{
    for (size_t depth = 0; at < end; at++) {
        if (*at == '"') {
            for (at++; at < end && *at != '"'; at++)
                at += *at == '\\' && at + 1 < end;
            if (at == end)
                break;
        } else if (*at == '{') {
            depth++;
        } else if (*at == '}' && --depth == 0) {
            return at + 1;
        }
    }
    return end;
}

static bool refuse_json(const struct parsing *parsing)
{
    if (parsing->err->kind == ERR_CONFIG)
        parsing->err->kind = ERR_DIRTY_ROW;
    return err_wrap(parsing->err, "the message is not JSON");
}

/* GoldenGate joins a transaction's documents with any text. A quote or a brace there is the rest of a damaged one. */
static bool parse_joined(struct parsing *parsing, struct bytes value)
{
    const char *at = value.data, *end = at + value.size;
    while (at < end) {
        const char *stop = object_end(at, end);
        struct json *document = json_parse(parsing->arena, bytes_between(at, stop), JSON_STRICT, parsing->err);
        if (!document)
            return refuse_json(parsing);
        if (!parse_document(parsing, document))
            return false;
        for (at = stop; at < end && *at != '{'; at++)
            if (*at == '"' || *at == '}')
                return err_set(parsing->err, ERR_DIRTY_ROW, "the message has part of a document after a whole one");
    }
    return true;
}

bool envelope_parse(struct envelope *envelope, enum change_format format, struct bytes key, struct bytes value,
                    struct arena *arena, struct err *err)
{
    *envelope = (struct envelope){0};
    struct parsing parsing = {envelope, format, key, arena, err};
    value = bytes_trim(value);
    struct json *root = json_parse(arena, value, JSON_STRICT, err);
    if (!root)
        return value.size > 0 && value.data[0] == '{' ? parse_joined(&parsing, value) : refuse_json(&parsing);
    if (root->kind == JSON_NULL || (root->kind == JSON_ARRAY && root->count == 0))
        return add_no_row(&parsing);
    if (root->kind != JSON_ARRAY)
        return parse_document(&parsing, root);
    for (size_t i = 0; i < root->count; i++)
        if (!parse_document(&parsing, &root->items[i]))
            return false;
    return true;
}
