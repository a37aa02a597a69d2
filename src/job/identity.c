#include "job/identity.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json/write.h"
#include "codec/hash.h"
#include "job/config/options.h"
#include "job/config/secrets.h"
#include "job/config/tree.h"
#include "job/table_rules.h"

struct fingerprint {
    const struct opt *options;
    unsigned wanted, unwanted; /* Only options with one of the `wanted` flags count, or all if that is 0. */
    struct buf path;
    struct json_writer json;
    bool dated;
    bool any_day;
};

/* A URL's credentials and parameters say how to connect, not where. */
static void add_address(struct buf *out, const char *url)
{
    const char *slashes = strstr(url, "://");
    const char *host = slashes ? slashes + 3 : url;
    const char *at_sign = slashes ? memrchr(host, '@', strcspn(host, "/?")) : NULL;
    host = at_sign ? at_sign + 1 : host;
    buf_add(out, host, starts_with(url, "jdbc:") ? strcspn(host, "?;") : strlen(host));
}

static void add_content(struct buf *out, const struct json *value, unsigned flags)
{
    for (size_t i = 0; value->kind == JSON_ARRAY && i < value->count; i++)
        add_content(out, &value->items[i], flags);
    if (value->kind == JSON_ARRAY)
        return;
    if (value->kind == JSON_STRING && (flags & OPT_ADDRESS))
        add_address(out, value->text.data);
    else if (value->kind == JSON_STRING)
        buf_add_bytes(out, value->text);
    else
        json_write(out, value, 0);
    buf_add_char(out, '\0');
}

static void drop_digits_of_filter(const struct fingerprint *print, struct buf *content)
{
    const char *dot = print->path.size > 0 ? memrchr(print->path.data, '.', print->path.size) : NULL;
    struct bytes key = dot ? bytes_between(dot + 1, print->path.data + print->path.size) : (struct bytes){0};
    if (!bytes_is(key, "where") && !bytes_is(key, "querySql"))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < content->size; i++)
        if (!is_digit(content->data[i]))
            content->data[kept++] = content->data[i];
    content->size = kept;
}

static void add_leaf(struct fingerprint *print, const struct json *value, unsigned flags)
{
    if ((print->wanted && !(flags & print->wanted)) || (flags & print->unwanted))
        return;
    AUTO_BUF content = {0};
    /* `copy` named UTC here in release 0.1, whose unfinished runs go on. The zone in use is saved on its own. */
    static const struct json utc = {.kind = JSON_STRING, .text = {"UTC", sizeof "UTC" - 1}};
    bool session_zone =
        bytes_is(buf_bytes(&print->path), "common.column.timeZone") && bytes_is(value->text, SESSION_ZONE);
    add_content(&content, session_zone ? &utc : value, flags);
    print->dated |= content.size > 0 && memmem(content.data, content.size, DATE_VARIABLE, strlen(DATE_VARIABLE));
    if (print->any_day)
        drop_digits_of_filter(print, &content);
    print->json.out->failed |= content.failed || print->path.failed;
    json_put_printf(&print->json, buf_text(&print->path), "%016" PRIx64, hash_bytes(buf_bytes(&content)));
}

static void add_value(struct fingerprint *print, const struct json *value, unsigned flags)
{
    bool object = value->kind == JSON_OBJECT;
    /* A path for each column of thousands of tables would be far more than the rest of the progress. */
    bool one_hash = value->key.data && bytes_is(value->key, "sources") && (flags & OPT_IDENTITY);
    if (!object &&
        !(!one_hash && value->kind == JSON_ARRAY && value->count > 0 && value->items[0].kind == JSON_OBJECT)) {
        if (value->kind != JSON_NULL)
            add_leaf(print, value, flags);
        return;
    }
    size_t size = print->path.size;
    for (size_t i = 0; i < value->count; i++) {
        const char *key = value->items[i].key.data;
        if (object && (name_suggests_secret(key) || strcmp(key, "username") == 0))
            continue;
        if (object)
            buf_printf(&print->path, ".%s", key);
        else
            buf_printf(&print->path, "[%zu]", i);
        add_value(print, &value->items[i], flags | (object ? options_flags_of(print->options, key) : 0));
        print->path.size = size;
    }
}

static void add_part(struct fingerprint *print, const struct json *parent, const char *prefix, const char *path,
                     unsigned flags)
{
    const struct json *value = tree_find(parent, path);
    buf_clear(&print->path);
    buf_printf(&print->path, "%s%s", prefix, path);
    if (value)
        add_value(print, value, flags);
}

static const struct json *undated_entry(const struct job *job, size_t entry)
{
    return tree_item(tree_find(job->undated, "job.content"), entry);
}

void identity_write(const struct job *job, size_t entry, enum identity_scope scope, struct buf *out)
{
    const struct json *given = undated_entry(job, entry);
    char prefix[48];
    (void)snprintf(prefix, sizeof prefix, "job.content[%zu].", entry);
    struct fingerprint print = {.wanted = scope == IDENTITY_WHOLE ? 0 : OPT_IDENTITY | OPT_ADDRESS,
                                .unwanted = OPT_SECRET,
                                .json = json_compact(out),
                                .any_day = scope == IDENTITY_ANY_DAY};
    json_begin_object(&print.json, NULL);
    add_part(&print, job->undated, "", "job.setting.incremental.column", OPT_IDENTITY);
    add_part(&print, job->undated, "", "job.setting.incremental.unit", OPT_IDENTITY);
    add_part(&print, job->undated, "", "common", 0);
    add_part(&print, job->undated, "", "job.tables", 0);
    add_part(&print, given, prefix, "transformer", 0);
    add_part(&print, given, prefix, "reader.name", OPT_IDENTITY);
    add_part(&print, given, prefix, "writer.name", OPT_IDENTITY);
    print.options = job->entries[entry].reader.plugin->options;
    add_part(&print, given, prefix, "reader.parameter", 0);
    /* Progress that the target keeps is found under any of its addresses, and each increment may go to a new folder. */
    if (scope != IDENTITY_WHOLE || !job->settings.state.url)
        print.unwanted |= OPT_ADDRESS;
    print.options = job->entries[entry].writer.plugin->options;
    add_part(&print, given, prefix, "writer.parameter", 0);
    json_end_object(&print.json);
    buf_free(&print.path);
}

bool identity_check(const struct job *job, size_t entry, enum identity_scope scope, const struct json *saved,
                    struct err *err)
{
    AUTO_BUF text = {0};
    AUTO_ARENA arena = {0};
    identity_write(job, entry, scope, &text);
    const struct json *now = buf_ok(&text, err) ? json_parse(&arena, buf_bytes(&text), JSON_STRICT, err) : NULL;
    if (!now)
        return false;
    buf_clear(&text);
    for (size_t i = 0; i < now->count; i++) {
        const char *before = json_get_string(saved, now->items[i].key.data);
        if (!before || !bytes_is(now->items[i].text, before))
            buf_printf(&text, "%s%s was %s", text.size ? ", " : "", now->items[i].key.data,
                       before ? "changed" : "added");
    }
    for (size_t i = 0; saved && saved->kind == JSON_OBJECT && i < saved->count; i++)
        if (!json_get(now, saved->items[i].key.data))
            buf_printf(&text, "%s%s was removed", text.size ? ", " : "", saved->items[i].key.data);
    return buf_ok(&text, err) && (text.size == 0 || err_set(err, ERR_CONFIG, "%.500s", buf_text(&text)));
}

bool identity_has_same_rows(const struct job *job, size_t entry, const struct json *saved)
{
    AUTO_BUF text = {0};
    AUTO_ARENA arena = {0};
    struct err ignored;
    identity_write(job, entry, IDENTITY_ROWS, &text);
    const struct json *now = json_parse(&arena, buf_bytes(&text), JSON_STRICT, &ignored);
    for (size_t i = 0; now && i < now->count; i++) {
        const char *before = json_get_string(saved, now->items[i].key.data);
        if (!before || !bytes_is(now->items[i].text, before))
            return false;
    }
    return now != NULL;
}

/* Whether a date variable stands in an option with one of the `wanted` flags, or in any if there are none. */
static bool is_dated(const struct job *job, size_t entry, const char *path, const struct job_step *step,
                     unsigned wanted)
{
    AUTO_BUF unused = {0};
    struct fingerprint print = {.options = step->plugin->options, .wanted = wanted, .json = json_compact(&unused)};
    add_part(&print, undated_entry(job, entry), "", path, 0);
    buf_free(&print.path);
    return print.dated;
}

bool identity_target_is_dated(const struct job *job, size_t entry)
{
    return is_dated(job, entry, "writer.parameter", &job->entries[entry].writer, OPT_ADDRESS);
}

bool identity_target_table_is_dated(const struct job *job, size_t entry)
{
    return is_dated(job, entry, "writer.parameter", &job->entries[entry].writer, OPT_ADDRESS | OPT_IDENTITY);
}

bool identity_source_is_dated(const struct job *job, size_t entry)
{
    return is_dated(job, entry, "reader.parameter.connection", &job->entries[entry].reader, 0);
}

bool identity_rows_are_dated(const struct job *job, size_t entry)
{
    for (size_t i = 0; job->table_rules && i < job->table_rules->count; i++) {
        const char *where = job->table_rules->items[i].undated_where;
        if (where && strstr(where, DATE_VARIABLE))
            return true;
    }
    return is_dated(job, entry, "reader.parameter", &job->entries[entry].reader, OPT_ADDRESS | OPT_IDENTITY);
}
