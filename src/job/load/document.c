/* To learn where a variable stands, the text is parsed with a marker in its place. A marker is a long number, since
 * only a number is valid both inside a string and outside one. */
#include "job/load/document.h"

#include <stdio.h>

#include "base/number/number.h"
#include "base/secret.h"
#include "base/text/charset.h"
#include "base/utf8.h"
#include "job/config/options.h"
#include "job/config/secrets.h"
#include "job/config/tree.h"
#include "job/config/yaml.h"
#include "job/load/one_value.h"
#include "job/load/variables.h"

enum { PREFIX_DIGITS = 18, INDEX_DIGITS = 6, MAX_VARIABLES = 100000 };

struct filling {
    const struct job_input *input;
    struct arena *arena;
    char prefix[PREFIX_DIGITS + 1]; /* The digits that every marker starts with. The variable's index follows them. */
    enum variable_kind *kinds;
    bool *secret;
    bool unknown_is_secret; /* A variable in a plugin whose options are not known counts as a secret. */
    bool refused;           /* The failure was a value that is not allowed, and not a mistake in the job's text. */
    struct buf path;
};

/* What holds for everything inside a value. */
struct surroundings {
    const char *key;
    const struct plugin *plugin;
    bool secret, unknown_plugin;
    /* The strings are SQL or expressions whatever their keys, since those keys are columns' names. */
    bool sql, expression;
};

static bool decode_as(const char *encoding, struct bytes bytes, struct buf *out, struct err *err)
{
    struct charset *charset = charset_open(encoding, CHARSET_DECODE, err);
    bool ok = charset && (charset_convert_value(charset, bytes, out) ||
                          err_set(err, ERR_CONFIG, "the text is neither UTF-8 nor %s", encoding));
    charset_close(charset);
    return ok && buf_ok(out, err);
}

/* Two bytes of GBK are now and then a character in UTF-8, but longer characters hardly come about by chance. */
static bool is_plainly_utf8(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned char)text.data[i] >= 0xE0)
            return utf8_valid(text);
    return false;
}

bool document_decode(struct bytes bytes, const char *encoding, struct buf *out, struct err *err)
{
    if (bytes.size >= 2 && (memcmp(bytes.data, "\xFF\xFE", 2) == 0 || memcmp(bytes.data, "\xFE\xFF", 2) == 0))
        return decode_as("UTF-16", bytes, out, err);
    if (!charset_is_utf8(encoding) && !is_plainly_utf8(bytes))
        return decode_as(encoding, bytes, out, err) || err_wrap(err, "--job-encoding");
    size_t valid = utf8_valid_prefix(bytes), line = 1;
    if (valid == bytes.size) {
        buf_add_bytes(out, bytes);
        return buf_ok(out, err);
    }
    for (size_t i = 0; i < valid; i++)
        line += bytes.data[i] == '\n';
    AUTO_BUF trial = {0};
    if (decode_as("GBK", bytes, &trial, err))
        return err_set(err, ERR_CONFIG,
                       "line %zu: the text is not UTF-8, but can be read as GBK; if it was saved so, give "
                       "--job-encoding GBK, or save it as UTF-8",
                       line);
    return err_set(err, ERR_CONFIG,
                   "line %zu: the text is not UTF-8; name its encoding with --job-encoding, or save it as UTF-8", line);
}

static struct json *parse_with(struct job_variables variables, struct bytes source, bool yaml, struct arena *arena,
                               struct err *err)
{
    AUTO_BUF text = {0};
    struct bytes undefined;
    variables_substitute(variables, source, &text, &undefined);
    if (!buf_ok(&text, err))
        return NULL;
    if (text.size > JOB_MAX_SIZE) {
        err_record(err, ERR_CONFIG, "the job is larger than the limit of %zu MiB", JOB_MAX_SIZE >> 20);
        return NULL;
    }
    struct json *root =
        yaml ? yaml_job_parse(arena, buf_bytes(&text), err) : json_parse(arena, buf_bytes(&text), JSON_LENIENT, err);
    if (!root && undefined.data)
        err_record(err, err->kind, "%s; note that %.*s has no value", err->text, BYTES_ARGS(undefined));
    return root;
}

/* Blank variables stay undefined, and those that the job declares as JSON are pasted. */
static struct json *parse_marked(const struct filling *filling, struct bytes text, struct err *err)
{
    struct job_variables given = filling->input->variables;
    struct job_variables marked = {ARENA_NEW(filling->arena, struct job_variable, given.count + 1), given.count};
    for (size_t i = 0; marked.items && i < given.count; i++) {
        marked.items[i] = given.items[i];
        if (!is_blank(given.items[i].value) && filling->kinds[i] != VARIABLE_JSON)
            marked.items[i].value = arena_printf(filling->arena, "%s%0*zu", filling->prefix, INDEX_DIGITS, i);
    }
    if (marked.items)
        return parse_with(marked, text, filling->input->yaml, filling->arena, err);
    (void)err_no_memory(err);
    return NULL;
}

/* Sets `*pastes` if a variable is declared as JSON. */
static bool read_kinds(struct filling *filling, const struct json *root, bool *pastes, struct err *err)
{
    static const char *const names[] = {
        [VARIABLE_VALUE] = "value", [VARIABLE_SQL] = "sql", [VARIABLE_PATH] = "path", [VARIABLE_JSON] = "json"};
    const struct json *declared = tree_find(root, "job.variables");
    struct job_variables given = filling->input->variables;
    for (size_t i = 0; declared && i < MAX_OF(declared->count, declared->kind != JSON_OBJECT); i++) {
        const struct json *item = declared->kind == JSON_OBJECT ? &declared->items[i] : NULL;
        size_t kind = item && item->kind == JSON_STRING ? 0 : COUNT_OF(names);
        while (kind < COUNT_OF(names) && !bytes_is_any_case(item->text, names[kind]))
            kind++;
        if (kind == COUNT_OF(names))
            return err_set(err, ERR_CONFIG,
                           "job.variables: expected an object that gives a name one of value, sql, path or json");
        for (size_t k = 0; k < given.count; k++) {
            if (bytes_is(item->key, given.items[k].name)) {
                filling->kinds[k] = (enum variable_kind)kind;
                *pastes |= kind == VARIABLE_JSON;
            }
        }
    }
    return true;
}

static bool fill_text(struct filling *filling, struct bytes *text, const char *key, struct surroundings around,
                      struct err *err)
{
    const char *at = text->data, *end = at + text->size, *marker;
    if (!memmem(at, text->size, filling->prefix, PREFIX_DIGITS))
        return true;
    AUTO_BUF out = {0};
    bool expression = around.expression ||
                      (around.plugin && around.plugin->kind == PLUGIN_TRANSFORMER &&
                       options_find(around.plugin->options, "expression") && word_is_in(key, "expression drop paras"));
    for (; (marker = memmem(at, (size_t)(end - at), filling->prefix, PREFIX_DIGITS));
         at = marker + PREFIX_DIGITS + INDEX_DIGITS) {
        uint64_t index;
        if (end - marker < PREFIX_DIGITS + INDEX_DIGITS ||
            !uint_parse((struct bytes){marker + PREFIX_DIGITS, INDEX_DIGITS}, &index) ||
            index >= filling->input->variables.count)
            return err_set(err, ERR_CONFIG, "a variable follows an unfinished escape");
        buf_add_bytes(&out, bytes_between(at, marker));
        struct variable_place place = {key, buf_bytes(&out), around.secret, around.sql, expression};
        filling->secret[index] |=
            !one_value_in_reference(place.before) && (around.secret || secrets_in_url_password(text->data, marker) ||
                                                      (around.unknown_plugin && filling->unknown_is_secret));
        AUTO_BUF value = {0};
        if (filling->input->literal_variables &&
            !one_value_add(&value, &filling->input->variables.items[index], filling->kinds[index], &place, err)) {
            filling->refused = true;
            return err_wrap(err, "%s", buf_text(&filling->path));
        }
        out.failed |= value.failed;
        buf_add_bytes(&out, buf_bytes(&value));
    }
    buf_add_bytes(&out, bytes_between(at, end));
    *text = (struct bytes){buf_keep(&out, filling->arena, err), out.size};
    return text->data != NULL;
}

/* A variable outside quotes gives a number or a boolean if its value is one, and otherwise text. */
static void choose_kind(struct json *value, struct arena *arena)
{
    struct err not_json;
    const struct json *parsed = json_parse(arena, value->text, JSON_STRICT, &not_json);
    if (parsed && (parsed->kind == JSON_NUMBER || parsed->kind == JSON_BOOL)) {
        value->kind = parsed->kind;
        value->text = parsed->text;
    } else {
        value->kind = JSON_STRING;
    }
}

static struct surroundings enter_member(const struct filling *filling, const struct json *object, const char *key,
                                        struct surroundings around)
{
    if (strcmp(key, "parameter") == 0 && word_is_in(around.key, "reader writer transformer")) {
        const char *name = json_get_string(object, "name");
        const struct plugin *const *plugin = filling->input->plugins;
        while (plugin && *plugin && !(name && strcmp((*plugin)->name, name) == 0))
            plugin++;
        around.plugin = plugin ? *plugin : NULL;
        around.unknown_plugin = !around.plugin;
    }
    around.sql = strcmp(around.key, "assign") == 0;
    around.expression = strcmp(around.key, "values") == 0;
    around.key = key;
    around.secret |=
        name_suggests_secret(key) || (around.plugin && (options_flags_of(around.plugin->options, key) & OPT_SECRET));
    return around;
}

static bool fill_value(struct filling *filling, struct json *value, struct surroundings around, struct err *err)
{
    if (value->kind == JSON_STRING || value->kind == JSON_NUMBER) {
        const char *before = value->text.data;
        if (!fill_text(filling, &value->text, around.key, around, err))
            return false;
        if (value->kind == JSON_NUMBER && value->text.data != before)
            choose_kind(value, filling->arena);
        return true;
    }
    size_t size = filling->path.size;
    for (size_t i = 0; i < value->count; i++) {
        struct json *item = &value->items[i];
        bool member = value->kind == JSON_OBJECT;
        if (member && !fill_text(filling, &item->key, "", (struct surroundings){0}, err))
            return false;
        if (member)
            buf_printf(&filling->path, "%s%.100s", size > 0 ? "." : "", item->key.data);
        else
            buf_printf(&filling->path, "[%zu]", i);
        if (!fill_value(filling, item, member ? enter_member(filling, value, item->key.data, around) : around, err))
            return false;
        filling->path.size = size;
    }
    return true;
}

/* Refuses, from an untrusted sender, the variables that say where the job's settings come from. */
static bool check_steering(struct filling *filling, struct err *err)
{
    struct job_variables given = filling->input->variables;
    for (size_t i = 0; filling->input->literal_variables && i < given.count; i++) {
        const char *name = given.items[i].name;
        if (word_is_in(name, "datax.home env.conf.path") && !is_blank(given.items[i].value) &&
            filling->kinds[i] != VARIABLE_PATH) {
            filling->refused = true;
            return err_set(err, ERR_CONFIG,
                           "-D%s would choose the job's settings. To allow it, declare it under \"job\": "
                           "\"variables\": {\"%s\": \"path\"}",
                           name, name);
        }
    }
    return true;
}

/* Parses the text with markers, and judges each variable by its place. Without `literal_variables` this only finds the
 * secrets, and the tree is not used. */
static struct json *parse_by_place(struct filling *filling, struct bytes text, struct err *err)
{
    size_t count = filling->input->variables.count;
    filling->kinds = ARENA_NEW(filling->arena, enum variable_kind, count + 1);
    if (!filling->kinds || count > MAX_VARIABLES) {
        err_record(err, ERR_CONFIG, "there are too many variables");
        return NULL;
    }
    /* A marker has a 9 only as its first digit, so no two markers can overlap. */
    unsigned salt = 0;
    do
        (void)snprintf(filling->prefix, sizeof filling->prefix, "9817263%011o", salt++);
    while (text.size > 0 && memmem(text.data, text.size, filling->prefix, PREFIX_DIGITS));

    bool pastes = false;
    struct json *root = parse_marked(filling, text, err);
    if (!root || !read_kinds(filling, root, &pastes, err))
        return NULL;
    if (pastes && !(root = parse_marked(filling, text, err)))
        return NULL;
    bool ok = (!json_get(json_get(root, "job"), "content") || check_steering(filling, err)) &&
              fill_value(filling, root, (struct surroundings){.key = ""}, err);
    buf_free(&filling->path);
    return ok ? root : NULL;
}

struct json *document_parse(const struct job_input *input, struct arena *arena, struct err *err)
{
    AUTO_BUF text = {0};
    AUTO_ARENA scratch = {0};
    if (!document_decode(input->text, input->encoding, &text, err))
        return NULL;
    struct filling filling = {input, input->literal_variables ? arena : &scratch,
                              .secret = ARENA_NEW(&scratch, bool, input->variables.count + 1)};
    bool has_variables = text.size > 0 && memchr(text.data, '$', text.size);
    struct json *root = NULL;
    if (filling.secret && (has_variables || input->literal_variables))
        root = parse_by_place(&filling, buf_bytes(&text), err);
    bool remembered = filling.secret != NULL;
    for (size_t i = 0; remembered && i < input->variables.count; i++)
        remembered = !filling.secret[i] || secret_add(input->variables.items[i].value);
    if (!remembered) {
        (void)err_no_memory(err);
        return NULL;
    }
    return input->literal_variables ? root : parse_with(input->variables, buf_bytes(&text), input->yaml, arena, err);
}

bool document_judge_variables(const struct job_input *input, bool *secret, struct err *err)
{
    AUTO_BUF text = {0};
    AUTO_ARENA arena = {0};
    struct filling filling = {input, &arena, .secret = secret, .unknown_is_secret = true};
    bool parsed =
        document_decode(input->text, input->encoding, &text, err) && parse_by_place(&filling, buf_bytes(&text), err);
    for (size_t i = 0; i < input->variables.count; i++)
        secret[i] |= !parsed || name_suggests_secret(input->variables.items[i].name);
    return !filling.refused;
}
