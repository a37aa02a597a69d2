#include "storage/hdfs/hdfs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "codec/percent.h"
#include "storage/hdfs/namenodes.h"

enum { HTTP_OK = 200, HTTP_BAD_REQUEST = 400, HTTP_NOT_FOUND = 404 };

/* `*reply` is NULL for a path that does not exist, and for an empty reply. */
static bool ask_json(struct link *link, struct webhdfs_call call, struct arena *arena, const struct json **reply,
                     struct err *err)
{
    struct http_link *self = (struct http_link *)link;
    *reply = NULL;
    if (!webhdfs_ask(self, call, err) || !http_finish(&self->http, err))
        return false;
    if (http_status(&self->http) == HTTP_NOT_FOUND)
        return true;
    if (http_status(&self->http) != HTTP_OK)
        return webhdfs_refusal(self, err);
    if (self->http.body.size == 0 || (*reply = json_parse(arena, buf_bytes(&self->http.body), JSON_STRICT, err)))
        return true;
    return err_set(err, ERR_FATAL, "the reply is not JSON, so the server is not WebHDFS");
}

static bool is_missing(struct link *link)
{
    return http_status(link_http(link)) == HTTP_NOT_FOUND;
}

static bool take_status(const struct json *status, struct file_info *info, struct err *err)
{
    const char *type = json_get_string(status, "type");
    int64_t size = json_get_int(status, "length", -1);
    if (!type || size < 0)
        return err_set(err, ERR_FATAL, "the reply holds no status of a file");
    info->kind = strcmp(type, "DIRECTORY") == 0 ? FILE_FOLDER : FILE_MISSING; /* Hadoop does not follow links. */
    if (strcmp(type, "FILE") == 0)
        info->kind = FILE_REGULAR;
    info->size = (uint64_t)size;
    info->modified = (int64_t)((uint64_t)json_get_int(status, "modificationTime", 0) * NANOS_PER_MILLI);
    info->version = (uint64_t)json_get_int(status, "fileId", 0);
    return true;
}

static bool hdfs_stat(struct link *link, const char *path, struct file_info *info, struct err *err)
{
    AUTO_ARENA arena = {0};
    const struct json *reply;
    *info = (struct file_info){.path = path};
    /* The NameNode refuses to look below a file. */
    if (!ask_json(link, (struct webhdfs_call){"GET", "GETFILESTATUS", path, NULL}, &arena, &reply, err))
        return err->kind == ERR_FATAL && strstr(err->text, "is not a directory");
    return is_missing(link) || take_status(json_get(reply, "FileStatus"), info, err);
}

static bool add_entries(const struct json *page, const char *folder, struct arena *arena, struct file_list *list,
                        struct err *err)
{
    const struct json *entries = json_get(json_get(page, "FileStatuses"), "FileStatus");
    if (!entries)
        return err_set(err, ERR_FATAL, page ? "the reply holds no listing" : "it does not exist");
    for (size_t i = 0; i < entries->count; i++) {
        const char *name = json_get_string(&entries->items[i], "pathSuffix");
        struct file_info info = {0};
        if (!name || !*name)
            return err_set(err, ERR_FATAL, "it is not a folder");
        if (!take_status(&entries->items[i], &info, err) ||
            !file_list_add(list, arena, folder, bytes_of(name), info, err))
            return false;
    }
    return true;
}

static bool hdfs_list(struct link *link, const char *folder, struct arena *arena, struct file_list *list,
                      struct err *err)
{
    for (;;) {
        AUTO_ARENA scratch = {0};
        AUTO_BUF after = {0};
        size_t before = list->count;
        if (before > 0) {
            buf_add_text(&after, "&startAfter=");
            percent_encode(&after, path_name(list->items[before - 1].path), "");
        }
        const struct json *reply;
        struct webhdfs_call call = {"GET", "LISTSTATUS_BATCH", folder, buf_text(&after)};
        if (!buf_ok(&after, err) || !ask_json(link, call, &scratch, &reply, err)) {
            /* Before Hadoop 2.8 there are no pages. */
            call.operation = "LISTSTATUS";
            return before == 0 && err->native == HTTP_BAD_REQUEST && ask_json(link, call, &scratch, &reply, err) &&
                   add_entries(reply, folder, arena, list, err);
        }
        const struct json *listing = json_get(reply, "DirectoryListing");
        if (!add_entries(json_get(listing, "partialListing"), folder, arena, list, err))
            return false;
        if (json_get_int(listing, "remainingEntries", 0) == 0)
            return true;
        if (list->count == before)
            return err_set(err, ERR_FATAL, "the server promises more entries, but sends none");
    }
}

static bool hdfs_check_access(struct link *link, const char *folder, struct err *err)
{
    AUTO_ARENA arena = {0};
    const struct json *reply;
    /* Older servers and HttpFS do not know the call. */
    return ask_json(link, (struct webhdfs_call){"GET", "CHECKACCESS", folder, "&fsaction=-wx"}, &arena, &reply, err) ||
           (err->kind == ERR_FATAL && !starts_with(err->text, "AccessControlException"));
}

static bool hdfs_make_folder(struct link *link, const char *folder, struct err *err)
{
    AUTO_ARENA arena = {0};
    const struct json *reply;
    return ask_json(
               link,
               (struct webhdfs_call){"PUT", "MKDIRS", folder, ((struct cluster *)link->remote)->new_folder_arguments},
               &arena, &reply, err) &&
           (json_get_bool(reply, "boolean") || err_set(err, ERR_FATAL, "the NameNode refuses"));
}

static bool hdfs_remove(struct link *link, const char *path, struct err *err)
{
    AUTO_ARENA arena = {0};
    const struct json *reply;
    return ask_json(link, (struct webhdfs_call){"DELETE", "DELETE", path, "&recursive=false"}, &arena, &reply, err);
}

static bool send_rename(struct link *link, const char *from, const char *to, bool replace, bool *done, struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF arguments = {0};
    buf_printf(&arguments, "%s&destination=", replace ? "&renameoptions=OVERWRITE" : "");
    percent_encode(&arguments, to, "/");
    const struct json *reply;
    if (!buf_ok(&arguments, err) ||
        !ask_json(link, (struct webhdfs_call){"PUT", "RENAME", from, buf_text(&arguments)}, &arena, &reply, err))
        return false;
    /* A refusal comes with status 200 too, and gives no reason. */
    *done = !is_missing(link) && (reply ? json_get_bool(reply, "boolean") : replace);
    return true;
}

static bool hdfs_rename(struct link *link, const char *from, const char *to, bool replace, struct err *err)
{
    struct file_info source, target = {0};
    bool done;
    /* If the target is a folder, a plain rename would move the file into it. */
    if (!replace && !hdfs_stat(link, to, &target, err))
        return false;
    if (target.kind != FILE_MISSING)
        return err_set(err, ERR_HELD, "it exists");
    if (!send_rename(link, from, to, replace, &done, err))
        return false;
    if (done)
        return true;
    if (!hdfs_stat(link, from, &source, err) || !hdfs_stat(link, to, &target, err))
        return false;
    if (source.kind == FILE_MISSING)
        return err_set(err, ERR_FATAL, "%s does not exist", from);
    if (!replace)
        return err_set(err, ERR_HELD, "it exists");
    /* HttpFS ignores the request to overwrite. */
    if (target.kind == FILE_REGULAR && !(hdfs_remove(link, to, err) && send_rename(link, from, to, true, &done, err)))
        return false;
    return done || err_set(err, ERR_FATAL, "the NameNode refuses; does the folder exist?");
}

static bool start_at_datanode(struct http_link *self, struct err *err)
{
    return http_start(&self->http, err) ||
           err_wrap(err, "the NameNode sent us on to a DataNode, which must be reachable from here");
}

static bool hdfs_download(struct link *link, const struct file_info *file, uint64_t offset, uint64_t size,
                          struct err *err)
{
    struct http_link *self = (struct http_link *)link;
    char range[64];
    int used = snprintf(range, sizeof range, "&offset=%" PRIu64, offset);
    if (size != TO_THE_END)
        (void)snprintf(range + used, sizeof range - (size_t)used, "&length=%" PRIu64, size);
    if (!webhdfs_ask(self, (struct webhdfs_call){"GET", "OPEN", file->path, range}, err))
        return false;
    if (http_status(&self->http) != HTTP_OK && !(webhdfs_follow(self, "GET", err) && start_at_datanode(self, err)))
        return false;
    return http_status(&self->http) == HTTP_OK || webhdfs_refusal(self, err);
}

static bool hdfs_upload(struct link *link, const char *path, enum upload_mode mode, uint64_t offset, struct err *err)
{
    (void)offset;
    struct http_link *self = (struct http_link *)link;
    char arguments[160];
    (void)snprintf(arguments, sizeof arguments, "&overwrite=%s%s", mode == UPLOAD_NEW ? "false" : "true",
                   ((struct cluster *)link->remote)->new_file_arguments);
    struct webhdfs_call call = {"PUT", "CREATE", path, arguments};
    if (mode == UPLOAD_RESUME)
        call = (struct webhdfs_call){"POST", "APPEND", path, NULL};
    if (!webhdfs_ask(self, call, err) || !webhdfs_follow(self, call.method, err))
        return false;
    http_stream_body(&self->http);
    return start_at_datanode(self, err);
}

static bool hdfs_send(struct link *link, struct bytes data, struct err *err)
{
    struct http_link *self = (struct http_link *)link;
    return http_send(link_http(link), data, err) ||
           (http_status(&self->http) >= HTTP_BAD_REQUEST && webhdfs_refusal(self, err));
}

static bool hdfs_end_upload(struct link *link, struct err *err)
{
    struct http_link *self = (struct http_link *)link;
    return (http_finish(&self->http, err) && http_status(&self->http) / 100 == 2) || webhdfs_refusal(self, err);
}

static void hdfs_inspect(struct remote *remote)
{
    const struct cluster *self = (struct cluster *)remote;
    if (self->secured && self->kerberos.keytab && access(self->kerberos.keytab, R_OK) != 0)
        log_warn("%s.kerberosKeytabFilePath: cannot read %s on this machine", remote->store.host->path,
                 self->kerberos.keytab);
}

static void hdfs_close(struct remote *remote)
{
    kerberos_destroy(&((struct cluster *)remote)->kerberos);
}

struct store *hdfs_store_open(struct bytes scheme, struct bytes authority, const struct hadoop_config *config,
                              const struct host *host, struct err *err)
{
    static const struct protocol protocol = {
        .link_size = sizeof(struct http_link),
        .open_link = http_link_open,
        .close_link = http_link_close,
        .interrupt = http_link_interrupt,
        .close = hdfs_close,
        .inspect = hdfs_inspect,
        .stat = hdfs_stat,
        .list = hdfs_list,
        .check_access = hdfs_check_access,
        .make_folder = hdfs_make_folder,
        .rename = hdfs_rename,
        .remove = hdfs_remove,
        .download = hdfs_download,
        .receive = http_link_receive,
        .upload = hdfs_upload,
        .send = hdfs_send,
        .end_upload = hdfs_end_upload,
    };
    struct cluster *self = remote_new(sizeof *self, &protocol, &config->network, host, err);
    if (!self)
        return NULL;
    self->config = config;
    kerberos_init(&self->kerberos, config->keytab, config->principal);
    /* The Kerberos library takes its configuration from nowhere else. */
    if ((!config->kerberos || is_blank(config->krb5_conf) || setenv("KRB5_CONFIG", config->krb5_conf, 1) == 0 ||
         err_no_memory(err)) &&
        cluster_locate(self, scheme, authority, err)) {
        /* Many clusters give their name service the same name, so the first NameNode's address tells them apart. */
        const struct namenode *first = self->nodes;
        remote_identify(&self->remote, first->guess_count > 0 ? first->guesses[0] : atomic_load(&first->url));
        return &self->remote.store;
    }
    store_close(&self->remote.store);
    return NULL;
}
