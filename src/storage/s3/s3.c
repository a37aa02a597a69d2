/* The store for S3 and for Aliyun OSS. A folder exists while some key starts with its name and a '/'. */
#include "storage/s3/s3.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/number/number.h"
#include "base/time/datetime.h"
#include "codec/percent.h"

enum { HTTP_PARTIAL_CONTENT = 206, HTTP_NOT_FOUND = 404, PAGE_SIZE = 1000, SECONDS_IN_ISO_TIME = 19 };

/* FNV-1a of the ETag. */
static uint64_t version_of(struct bytes tag)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < tag.size; i++)
        if (tag.data[i] != '"')
            hash = (hash ^ (uint8_t)(tag.data[i] | 0x20)) * UINT64_C(0x100000001B3);
    return hash;
}

static bool fetch_page(struct link *link, const char *prefix, const char *token, int size, struct arena *arena,
                       struct xml **page, struct err *err)
{
    AUTO_BUF query = {0};
    if (token) {
        buf_add_text(&query, "continuation-token=");
        percent_encode(&query, token, "");
        buf_add_char(&query, '&');
    }
    buf_printf(&query, "delimiter=%%2F&encoding-type=url&list-type=2&max-keys=%d&prefix=", size);
    percent_encode(&query, prefix, "");
    if (!buf_ok(&query, err) ||
        !s3_call(link, &(struct s3_request){"GET", "", .query = buf_text(&query)}, arena, page, err))
        return false;
    return xml_text(*page, "IsTruncated") || err_set(err, ERR_FATAL, "the reply is no listing of a bucket");
}

static bool look_for_folder(struct link *link, const char *path, struct file_info *info, struct err *err)
{
    AUTO_ARENA arena = {0};
    const char *prefix = path_join(&arena, s3_key(path), "");
    struct xml *page;
    if (!(prefix || err_no_memory(err)) || !fetch_page(link, prefix, NULL, 1, &arena, &page, err))
        return false;
    if (!*prefix || xml_child(page, "Contents") || xml_child(page, "CommonPrefixes") ||
        strcmp(xml_text(page, "IsTruncated"), "true") == 0)
        info->kind = FILE_FOLDER;
    return true;
}

bool s3_stat(struct link *link, const char *path, struct file_info *info, struct err *err)
{
    struct http_client *http = link_http(link);
    const char *key = s3_key(path);
    *info = (struct file_info){.path = path};
    if (!*path_name(key))
        return look_for_folder(link, path, info, err);
    if (!s3_call(link, &(struct s3_request){"HEAD", key, .tolerated = HTTP_NOT_FOUND}, NULL, NULL, err)) {
        /* The answer to HEAD has no body, so a listing is asked for the reason. */
        struct err why;
        if (err->kind == ERR_FATAL && err->native > 0 && !look_for_folder(link, path, info, &why))
            *err = why;
        return info->kind == FILE_FOLDER;
    }
    if (http_status(http) == HTTP_NOT_FOUND)
        return look_for_folder(link, path, info, err);
    char date[64];
    (void)snprintf(date, sizeof date, "%.*s", BYTES_ARGS(http_header(http, "Last-Modified")));
    info->kind = FILE_REGULAR;
    info->modified = (int64_t)((uint64_t)MAX_OF(http->curl->getdate(date, NULL), 0) * NANOS_PER_SECOND);
    info->version = version_of(http_header(http, "ETag"));
    return uint_parse(http_header(http, "Content-Length"), &info->size) ||
           err_set(err, ERR_FATAL, "the server does not give its size");
}

struct listing {
    const char *folder, *prefix;
    struct arena *arena;
    struct file_list *list;
    bool escaped;
};

static bool add_key(const struct listing *listing, char *key, struct file_info info, struct err *err)
{
    if (key && listing->escaped)
        key[percent_decode(key, strlen(key), PLUS_IS_SPACE)] = '\0';
    if (!key || !starts_with(key, listing->prefix))
        return err_set(err, ERR_FATAL, "the server lists a key from another folder");
    char *name = key + strlen(listing->prefix);
    size_t size = strlen(name);
    if (size == 0) /* This key only marks the folder. */
        return true;
    /* The folder in "a//b" has an empty name, and keeps its '/' to differ from its parent. */
    if (info.kind == FILE_FOLDER && size > 1)
        name[size - 1] = '\0';
    struct file_list *list = listing->list;
    info.path = path_join(listing->arena, listing->folder, name);
    list->items = arena_grow(listing->arena, list->items, list->count, sizeof *list->items);
    if (!info.path || !list->items)
        return err_no_memory(err);
    list->items[list->count++] = info;
    return true;
}

static bool add_page(struct listing *listing, const struct xml *page, struct err *err)
{
    listing->escaped = xml_text(page, "EncodingType") != NULL;
    for (const struct xml *object = xml_child(page, "Contents"); object; object = xml_next(object)) {
        const char *size = xml_text(object, "Size"), *time = xml_text(object, "LastModified"),
                   *tag = xml_text(object, "ETag");
        struct file_info info = {.kind = FILE_REGULAR, .version = version_of(bytes_of(tag ? tag : ""))};
        struct parsed_datetime parsed;
        if (!size || !uint_parse(bytes_of(size), &info.size))
            return err_set(err, ERR_FATAL, "the server lists an object without its size");
        /* HEAD gives whole seconds, and a listing must agree with it. */
        if (time && datetime_parse((struct bytes){time, strnlen(time, SECONDS_IN_ISO_TIME)}, &parsed) &&
            datetime_is_real(&parsed.when))
            info.modified = (int64_t)((uint64_t)datetime_seconds(&parsed.when) * NANOS_PER_SECOND);
        if (!add_key(listing, xml_text(object, "Key"), info, err))
            return false;
    }
    for (const struct xml *folder = xml_child(page, "CommonPrefixes"); folder; folder = xml_next(folder))
        if (!add_key(listing, xml_text(folder, "Prefix"), (struct file_info){.kind = FILE_FOLDER}, err))
            return false;
    return true;
}

static bool s3_list(struct link *link, const char *folder, struct arena *arena, struct file_list *list, struct err *err)
{
    struct listing listing = {folder, path_join(arena, s3_key(folder), ""), arena, list, false};
    AUTO_BUF token = {0};
    if (!listing.prefix)
        return err_no_memory(err);
    for (;;) {
        AUTO_ARENA scratch = {0};
        struct xml *page;
        if (!buf_ok(&token, err) ||
            !fetch_page(link, listing.prefix, token.size ? buf_text(&token) : NULL, PAGE_SIZE, &scratch, &page, err) ||
            !add_page(&listing, page, err))
            return false;
        if (strcmp(xml_text(page, "IsTruncated"), "true") != 0)
            return true;
        const char *next = xml_text(page, "NextContinuationToken");
        if (is_blank(next) || strcmp(next, buf_text(&token)) == 0)
            return err_set(err, ERR_FATAL, "the server cannot go on to the next page; it must support ListObjectsV2");
        buf_clear(&token);
        buf_add_text(&token, next);
    }
}

bool s3_put(struct link *link, const char *path, struct bytes content, const char *token, struct err *err)
{
    AUTO_BUF mark = {0};
    buf_printf(&mark, S3_TOKEN_HEADER ":%s", token ? token : "");
    struct s3_request request = {"PUT", s3_key(path), .body = content,
                                 .headers = {s3_encryption_header(link), token ? buf_text(&mark) : NULL}};
    return buf_ok(&mark, err) && s3_commit(link, request, token, err);
}

static bool delete_object(struct link *link, const char *path, struct err *err)
{
    return s3_call(link, &(struct s3_request){"DELETE", s3_key(path), .tolerated = HTTP_NOT_FOUND}, NULL, NULL, err);
}

static bool s3_remove(struct link *link, const char *path, struct err *err)
{
    bool ended;
    return s3_end_upload(link, path, NULL, &ended, err) && delete_object(link, path, err);
}

/* Not atomic, but `to` appears whole, and a repeat finishes what a crash left. */
static bool s3_rename(struct link *link, const char *from, const char *to, bool replace, struct err *err)
{
    (void)replace; /* Only put_new renames without replacing, and on S3 it uses `put` instead. */
    bool ended;
    if (!s3_end_upload(link, from, to, &ended, err))
        return false;
    AUTO_ARENA arena = {0};
    AUTO_BUF source = {0};
    buf_printf(&source, "x-amz-copy-source:/%s/", ((struct bucket *)link->remote)->name);
    percent_encode(&source, s3_key(from), "/");
    struct s3_request copy = {"PUT", s3_key(to), .headers = {buf_text(&source), s3_encryption_header(link)}};
    struct xml *reply;
    return buf_ok(&source, err) && (ended || s3_call(link, &copy, &arena, &reply, err)) &&
           delete_object(link, from, err);
}

static bool s3_download(struct link *link, const struct file_info *file, uint64_t offset, uint64_t size,
                        struct err *err)
{
    struct http_client *http = link_http(link);
    char range[64];
    int used = snprintf(range, sizeof range, "range:bytes=%" PRIu64 "-", offset);
    if (size != TO_THE_END)
        (void)snprintf(range + used, sizeof range - (size_t)used, "%" PRIu64, offset + size - 1);
    bool part = offset > 0 || size < file->size;
    if (!s3_start(link, &(struct s3_request){"GET", s3_key(file->path), .headers = {part ? range : NULL}}, err))
        return false;
    if (version_of(http_header(http, "ETag")) != file->version)
        return err_set(err, ERR_FATAL, "it changed while it was being read");
    return !part || http_status(http) == HTTP_PARTIAL_CONTENT || err_set(err, ERR_FATAL, "the server ignores ranges");
}

static void s3_inspect(struct remote *remote)
{
    const char *advice = ((struct bucket *)remote)->credentials_advice;
    if (advice)
        log_warn("%s: %s", remote->store.host->path, advice);
}

struct store *s3_store_open(const struct s3_config *config, const struct host *host, struct err *err)
{
    static const struct protocol protocol = {
        .link_size = sizeof(struct http_link),
        .checks_version = true,
        .open_link = http_link_open,
        .close_link = http_link_close,
        .interrupt = http_link_interrupt,
        .inspect = s3_inspect,
        .stat = s3_stat,
        .list = s3_list,
        .rename = s3_rename,
        .remove = s3_remove,
        .put = s3_put,
        .download = s3_download,
        .receive = http_link_receive,
    };
    struct bucket *self = remote_new(sizeof *self, &protocol, &config->network, host, err);
    if (!self)
        return NULL;
    self->remote.calls.create = s3_create;
    self->remote.calls.create_for = s3_create_for;
    if (bucket_configure(self, config, err))
        return &self->remote.store;
    store_close(&self->remote.store);
    return NULL;
}
