#include "job/load/slips.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text/nearest.h"
#include "job/config/options.h"
#include "job/config/tree.h"

#define FILTER_KEYS "where querySql preSql postSql"
#define PLACE_KEYS "table path fileName object tablePath"
/* A job that misspells one of these keys still gives the same rows, or fails with an error. */
#define HARMLESS_KEYS                                                                                                 \
    "speed channel byte splitPk autoPk splitFactor splitSize batchSize batchByteSize fetchSize bufferSize hint core " \
    "jobInfo $schema print errorLimit record percentage username password"

void slips_note(struct buf *first, const char *fmt, ...)
{
    char text[sizeof(struct err){0}.text];
    va_list arguments;
    va_start(arguments, fmt);
    (void)vsnprintf(text, sizeof text, fmt, arguments);
    va_end(arguments);
    log_warn("%s", text);
    if (first->size == 0)
        buf_add_text(first, text);
}

bool slips_key_selects(const char *key)
{
    return word_is_in(key, FILTER_KEYS " " PLACE_KEYS);
}

bool slips_blank_matters(const char *key, struct bytes before)
{
    size_t quotes = 0;
    for (size_t i = 0; i < before.size; i++)
        quotes += before.data[i] == '\'';
    return word_is_in(key, FILTER_KEYS) ? quotes % 2 == 1 : word_is_in(key, "path object tablePath") && before.size > 0;
}

/* DataX's templates list keys with empty values, which ask for nothing. */
static bool is_empty(const struct json *value)
{
    return value->kind == JSON_NULL || (value->kind == JSON_STRING && is_blank(value->text.data)) ||
           ((value->kind == JSON_ARRAY || value->kind == JSON_OBJECT) && value->count == 0);
}

/* Whether ignoring the value changes no row, as with a filter that takes every row, or settings that only tune
 * speed. */
static bool changes_no_row(const struct json *value)
{
    if (value->kind == JSON_STRING)
        return bytes_is(bytes_trim(value->text), "1=1") || bytes_is(bytes_trim(value->text), "1 = 1");
    for (size_t i = 0; value->kind == JSON_OBJECT && i < value->count; i++)
        if (!word_is_in(value->items[i].key.data, HARMLESS_KEYS))
            return false;
    return value->kind == JSON_OBJECT;
}

/* A mark before a key is how people switch it off, since DataX has no comments. */
static bool is_switched_off(const char *key)
{
    return key[0] && strchr("_#/-*", key[0]);
}

static const char *find_meant(const struct opt *table, const struct json *object, const char *key)
{
    for (; table && !option_ends_table(table); table++) {
        const char *included = table->type == OPT_INCLUDE ? find_meant(table->nested, object, key) : NULL;
        if (included)
            return included;
        /* `setting` and `schedule` are marked as ignored only because other tables read them. */
        bool matters = table->name && !word_is_in(table->name, HARMLESS_KEYS) &&
                       (table->type != OPT_IGNORED || word_is_in(table->name, "setting common"));
        const struct json *given = matters ? json_get(object, table->name) : NULL;
        if (matters && (!given || is_empty(given)) && is_slip_of(key, table->name))
            return table->name;
    }
    return NULL;
}

/* Whether the key belongs elsewhere in the job, or is a filter under another name. A writer's `where` does not count,
 * since it has never meant anything. */
static bool is_misplaced(const struct json *object, const char *key, const char *path)
{
    if (word_is_in(key, "transformer incremental dryRun"))
        return true;
    if (strstr(path, ".writer"))
        return word_is_in(key, "preSql postSql writeMode");
    bool has_filter = !word_is_in(key, "where querySql") &&
                      (!is_blank(json_get_string(object, "where")) || json_get(object, "querySql"));
    if (has_filter)
        return false;
    return is_slip_of(key, "where") || is_slip_of(key, "querySql") ||
           word_is_in(key, "whereClause whereSql whereCondition filter condition");
}

void slips_find_misspelt(const struct opt *table, const struct json *object, const char *path, struct buf *first)
{
    for (size_t i = 0; object && object->kind == JSON_OBJECT && i < object->count && first->size == 0; i++) {
        const struct json *member = &object->items[i];
        const char *key = member->key.data;
        const struct opt *option = options_find(table, key);
        AUTO_BUF inner = {0};
        buf_printf(&inner, "%s%s%.100s", path, *path ? "." : "", key);
        if (option && (option->type == OPT_OBJECT || option->type == OPT_OBJECTS)) {
            for (size_t k = 0; k < tree_item_count(member); k++)
                slips_find_misspelt(option->nested, tree_item(member, k), buf_text(&inner), first);
        }
        if (option || is_empty(member) || changes_no_row(member) || is_switched_off(key))
            continue;
        const char *meant = find_meant(table, object, key);
        if (meant)
            buf_printf(first, "%s: unknown key; write \"%s\", or remove it", buf_text(&inner), meant);
        else if (is_misplaced(object, key, path))
            buf_printf(first, "%s: this key has no effect here; move it, rename it or remove it", buf_text(&inner));
    }
}

bool slips_check_transformers(const struct json *root, const struct json *entry, const char *path, struct err *err)
{
    const struct json *places[] = {entry,
                                   json_get(entry, "reader"),
                                   json_get(entry, "writer"),
                                   tree_find(entry, "reader.parameter"),
                                   tree_find(entry, "writer.parameter"),
                                   json_get(root, "job"),
                                   tree_find(root, "job.setting")};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        for (size_t k = 0; places[i] && places[i]->kind == JSON_OBJECT && k < places[i]->count; k++) {
            const struct json *member = &places[i]->items[k];
            if (member->count > 0 && !is_switched_off(member->key.data) &&
                is_slip_of(member->key.data, "transformer") && json_get(tree_item(member, 0), "name"))
                return err_set(err, ERR_CONFIG,
                               "%s: the transformers under \"%s\" would not run; the key is \"transformer\", and it "
                               "stands beside \"reader\" and \"writer\"",
                               path, member->key.data);
        }
    }
    return true;
}

static bool sql_destroys(const struct json *statements)
{
    static const char *const verbs[] = {"truncate", "delete", "drop", "rename",  "exchange", "update",
                                        "merge",    "call",   "exec", "execute", "overwrite"};
    for (size_t i = 0; i < tree_item_count(statements); i++) {
        const struct json *statement = tree_item(statements, i);
        for (const char *at = statement->kind == JSON_STRING ? statement->text.data : ""; *at;) {
            size_t size = 0;
            while (is_word(at[size]))
                size++;
            for (size_t k = 0; k < COUNT_OF(verbs); k++)
                if (bytes_is_any_case((struct bytes){at, size}, verbs[k]))
                    return true;
            at += MAX_OF(size, 1);
        }
    }
    return false;
}

/* The key by which a writer removes what its target holds, or NULL. These are DataX's keys, which plugins share. */
static const char *destroying_key(const struct json *parameters)
{
    const struct json *mode = json_get(parameters, "writeMode"), *swap = json_get(parameters, "swap");
    if (sql_destroys(json_get(parameters, "preSql")))
        return "preSql";
    if (sql_destroys(json_get(parameters, "postSql")))
        return "postSql";
    if (mode && mode->kind == JSON_STRING &&
        (strcasestr(mode->text.data, "truncate") || strcasestr(mode->text.data, "overwrite")))
        return "writeMode";
    return swap && swap->text.data && bytes_is_any_case(bytes_trim(swap->text), "true") ? "swap" : NULL;
}

bool slips_refuse_if_destructive(const struct job *job, struct buf *first, struct err *err)
{
    for (size_t i = 0; first->size > 0 && i < job->entry_count; i++) {
        const struct job_step *writer = &job->entries[i].writer;
        const char *key = destroying_key(writer->parameters);
        if (key)
            return err_set(err, ERR_CONFIG, "%s. The job does not run on this slip, because %s.%s destroys data",
                           buf_text(first), writer->path, key);
    }
    return buf_ok(first, err);
}
