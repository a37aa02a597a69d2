#include "storage/ftp/ftp.h"

#include <inttypes.h>

#include "base/number/number.h"
#include "codec/percent.h"
#include "storage/remote/http_link.h"
#include "storage/remote/names.h"

enum { FTP_PORT = 21, IMPLICIT_TLS_PORT = 990 };

/* In order of preference. A server that refuses one is asked with the next from then on. */
static const char *const listing_commands[] = {"MLSD", "LIST -a", "LIST"};

struct ftp {
    struct remote remote;
    const struct ftp_config *config;
    const char *url;
    atomic_size_t listing_command;
};

static bool prepare(struct http_link *self, const char *path, const char *ending, struct err *err)
{
    const struct ftp *ftp = (struct ftp *)self->link.remote;
    if (strpbrk(path, "\r\n"))
        return err_set(err, ERR_FATAL, "FTP cannot carry a name that holds a line break");
    if (*path != '/')
        return err_set(err, ERR_CONFIG, "a path on an FTP server must start with '/'");
    AUTO_BUF url = {0};
    AUTO_BUF room = {0};
    path = remote_encode_path(&ftp->remote, path, &room, err);
    if (!path)
        return false;
    buf_printf(&url, "%s/", ftp->url);
    if (ending) {
        buf_add_text(&url, "%2F");
        percent_encode(&url, path + 1, "/");
        buf_add_text(&url, ending);
    }
    http_prepare(&self->http, buf_text(&url), URL_FTP);
    http_set(&self->http, CURLOPT_PROXY, "");
    http_set(&self->http, CURLOPT_USERNAME, ftp->config->user);
    http_set(&self->http, CURLOPT_PASSWORD, ftp->config->password ? ftp->config->password : "");
    http_set(&self->http, CURLOPT_FTP_FILEMETHOD, (long)CURLFTPMETHOD_NOCWD);
    http_set(&self->http, CURLOPT_FTP_SKIP_PASV_IP, 1L);
    if (ftp->config->protocol != PROTOCOL_FTP)
        http_set(&self->http, CURLOPT_USE_SSL, (long)CURLUSESSL_ALL);
    if (ftp->config->data_mode == FTP_ACTIVE)
        http_set(&self->http, CURLOPT_FTPPORT, "-");
    return buf_ok(&url, err);
}

/* `prepare` has taken the path, so it can be encoded. */
static void add_command(struct http_link *self, const char *command, const char *path)
{
    AUTO_BUF room = {0};
    struct err ignored;
    const char *encoded = remote_encode_path(self->link.remote, path, &room, &ignored);
    http_add_line(&self->http, "%s %s", command, encoded ? encoded : "");
}

/* The last line of a reply, counted back from the latest. Empty if there is none. */
static struct bytes reply(const struct http_link *self, size_t back)
{
    struct bytes rest = buf_bytes(&self->http.head);
    while (rest.size > 0) {
        const char *feed = memrchr(rest.data, '\n', rest.size - 1), *start = feed ? feed + 1 : rest.data;
        struct bytes line = bytes_between(start, rest.data + rest.size);
        rest.size -= line.size;
        if (line.size > 4 && is_digit(start[0]) && is_digit(start[1]) && is_digit(start[2]) && start[3] == ' ' &&
            !back--)
            return bytes_trim(line);
    }
    return bytes_of("");
}

static int code_of(struct bytes line)
{
    uint64_t code;
    return line.size >= 3 && uint_parse((struct bytes){line.data, 3}, &code) ? (int)code : 0;
}

static struct bytes text_of(struct bytes line)
{
    return bytes_trim(bytes_between(line.data + 3, line.data + line.size));
}

static bool refuse(struct bytes line, struct err *err)
{
    enum { DISK_FULL = 452 };
    int code = code_of(line);
    err_record(err, code / 100 == 4 && code != DISK_FULL ? ERR_TRANSIENT : ERR_FATAL, "the server says: %.*s",
               BYTES_ARGS(line));
    err->native = code;
    return false;
}

/* After a failure, puts the server's own reply into the error, since it says more than libcurl's text. */
static bool explain(struct http_link *self, bool succeeded, struct err *err)
{
    if (succeeded || code_of(reply(self, 0)) < 400)
        return succeeded;
    if (self->http.result == CURLE_USE_SSL_FAILED)
        return err_set(err, ERR_FATAL, "the server does not offer TLS");
    (void)refuse(reply(self, 0), err);
    return self->http.result == CURLE_LOGIN_DENIED && err_wrap(err, "the login was refused");
}

/* Sends the commands that were added as lines. One that starts with '*' may fail. */
static bool run_commands(struct http_link *self, struct err *err)
{
    http_set(&self->http, CURLOPT_NOBODY, 1L);
    http_set(&self->http, CURLOPT_QUOTE, self->http.lines);
    return explain(self, http_finish(&self->http, err), err);
}

/* Finds the reply to the last TYPE command. Other replies are counted from there, since libcurl may add commands of its
 * own afterwards. */
static size_t find_mark(const struct http_link *self)
{
    enum { TYPE_SET = 200 };
    size_t back = 0;
    while (reply(self, back).size > 0 && code_of(reply(self, back)) != TYPE_SET)
        back++;
    return back;
}

static bool ftp_stat(struct link *link, const char *path, struct file_info *info, struct err *err)
{
    enum { STATUS = 213, UNKNOWN_COMMAND = 500, NOT_IMPLEMENTED = 502 };
    struct http_link *self = (struct http_link *)link;
    *info = (struct file_info){.path = path};
    if (!prepare(self, path, NULL, err))
        return false;
    http_add_line(&self->http, "TYPE I");
    add_command(self, "*CWD", path);
    add_command(self, "*SIZE", path);
    add_command(self, "*MDTM", path);
    http_add_line(&self->http, "TYPE I");
    if (!run_commands(self, err))
        return false;
    size_t mark = find_mark(self);
    struct bytes time = reply(self, mark + 1), size = reply(self, mark + 2), entered = reply(self, mark + 3);
    if (code_of(entered) / 100 == 2) {
        info->kind = FILE_FOLDER;
    } else if (code_of(size) == STATUS && uint_parse(text_of(size), &info->size)) {
        info->kind = FILE_REGULAR;
        info->modified = code_of(time) == STATUS ? ftp_parse_time(text_of(time)) : 0;
    } else if (code_of(size) / 100 != 5 || code_of(size) == UNKNOWN_COMMAND || code_of(size) == NOT_IMPLEMENTED) {
        return refuse(size, err);
    }
    return true;
}

/* The folder is entered first, because servers read LIST's argument as a pattern, and list a missing one as empty. */
static bool fetch_listing(struct http_link *self, const char *folder, size_t *command, struct err *err)
{
    struct ftp *ftp = (struct ftp *)self->link.remote;
    for (*command = ftp->listing_command;; ++*command) {
        if (!prepare(self, folder, NULL, err))
            return false;
        add_command(self, "CWD", folder);
        http_set(&self->http, CURLOPT_QUOTE, self->http.lines);
        http_set(&self->http, CURLOPT_CUSTOMREQUEST, listing_commands[*command]);
        if (explain(self, http_finish(&self->http, err), err))
            break;
        if (err->kind != ERR_FATAL || self->http.result == CURLE_QUOTE_ERROR ||
            self->http.result == CURLE_LOGIN_DENIED || *command + 1 == COUNT_OF(listing_commands))
            return false;
    }
    ftp->listing_command = *command;
    /* libcurl takes 450 for an empty folder. */
    return code_of(reply(self, 0)) < 400 || refuse(reply(self, 0), err);
}

static bool ftp_list(struct link *link, const char *folder, struct arena *arena, struct file_list *list,
                     struct err *err)
{
    struct http_link *self = (struct http_link *)link;
    size_t command;
    if (!fetch_listing(self, folder, &command, err))
        return false;
    AUTO_BUF text = self->http.body;
    self->http.body = (struct buf){0};
    for (struct bytes rest = buf_bytes(&text), line, name; bytes_next_part(&rest, '\n', &line);) {
        line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
        struct file_info info;
        enum ftp_line kind = FTP_LINE_NOTHING;
        if (line.size > 0)
            kind = command == 0 ? ftp_parse_facts(line, &name, &info) : ftp_parse_list(line, &name, &info);
        if (kind == FTP_LINE_BAD)
            return err_set(err, ERR_FATAL, "this line of the listing is not understood: %.*s", BYTES_ARGS(line));
        size_t index = list->count;
        if (kind != FTP_LINE_NOTHING && !remote_list_add(link->remote, list, arena, folder, name, info, err))
            return false;
        if (kind == FTP_LINE_LINK && list->count > index &&
            !ftp_stat(link, list->items[index].path, &list->items[index], err))
            return false;
    }
    return true;
}

static bool run_command(struct link *link, const char *command, const char *path, struct err *err)
{
    struct http_link *self = (struct http_link *)link;
    if (!prepare(self, path, NULL, err))
        return false;
    add_command(self, command, path);
    return run_commands(self, err);
}

static bool ftp_make_folder(struct link *link, const char *folder, struct err *err)
{
    return run_command(link, "MKD", folder, err);
}

static bool ftp_remove(struct link *link, const char *path, struct err *err)
{
    struct file_info info;
    struct err ignored;
    if (run_command(link, "DELE", path, err))
        return true;
    if (err->kind != ERR_FATAL || !ftp_stat(link, path, &info, &ignored))
        return false;
    return info.kind == FILE_MISSING || (info.kind == FILE_FOLDER && run_command(link, "RMD", path, err));
}

static bool send_rename(struct http_link *self, const char *from, const char *to, struct err *err)
{
    if (!prepare(self, to, NULL, err) || !prepare(self, from, NULL, err))
        return false;
    add_command(self, "RNFR", from);
    add_command(self, "RNTO", to);
    return run_commands(self, err);
}

static bool ftp_rename(struct link *link, const char *from, const char *to, bool replace, struct err *err)
{
    struct http_link *self = (struct http_link *)link;
    struct file_info source, target;
    if (!ftp_stat(link, to, &target, err))
        return false;
    if (!replace && target.kind != FILE_MISSING)
        return err_set(err, ERR_HELD, "it exists");
    if (send_rename(self, from, to, err))
        return true;
    /* Servers on Windows do not rename over a file, so the old one is removed first. */
    if (err->kind != ERR_FATAL || target.kind != FILE_REGULAR)
        return false;
    if (!ftp_stat(link, from, &source, err) || source.kind != FILE_REGULAR)
        return false;
    if (!ftp_remove(link, to, err))
        return false;
    return send_rename(self, from, to, err);
}

static bool ftp_download(struct link *link, const struct file_info *file, uint64_t offset, uint64_t size,
                         struct err *err)
{
    (void)size; /* An FTP download always goes to the end of the file. */
    struct http_link *self = (struct http_link *)link;
    if (!prepare(self, file->path, "", err))
        return false;
    http_set(&self->http, CURLOPT_RESUME_FROM_LARGE, (curl_off_t)offset);
    return explain(self, http_start(&self->http, err), err);
}

static bool ftp_receive(struct link *link, char *out, size_t size, size_t *got, struct err *err)
{
    return explain((struct http_link *)link, http_receive(link_http(link), out, size, got, err), err);
}

static bool ftp_upload(struct link *link, const char *path, enum upload_mode mode, uint64_t offset, struct err *err)
{
    (void)offset;
    struct http_link *self = (struct http_link *)link;
    if (!prepare(self, path, "", err))
        return false;
    http_stream_body(&self->http);
    http_set(&self->http, CURLOPT_APPEND, (long)(mode == UPLOAD_RESUME));
    return explain(self, http_start(&self->http, err), err);
}

static bool ftp_send(struct link *link, struct bytes data, struct err *err)
{
    return explain((struct http_link *)link, http_send(link_http(link), data, err), err);
}

static bool ftp_end_upload(struct link *link, struct err *err)
{
    struct http_link *self = (struct http_link *)link;
    return explain(self, http_finish(&self->http, err), err);
}

struct store *plain_ftp_store_open(const struct ftp_config *config, const struct host *host, struct err *err)
{
    static const struct protocol protocol = {
        .link_size = sizeof(struct http_link),
        .costly_ranges = true,
        .looks_first = true,
        .open_link = http_link_open,
        .close_link = http_link_close,
        .interrupt = http_link_interrupt,
        .stat = ftp_stat,
        .list = ftp_list,
        .make_folder = ftp_make_folder,
        .rename = ftp_rename,
        .remove = ftp_remove,
        .download = ftp_download,
        .receive = ftp_receive,
        .upload = ftp_upload,
        .send = ftp_send,
        .end_upload = ftp_end_upload,
    };
    bool bad_user = strpbrk(config->user, "\r\n") != NULL;
    if (bad_user || (config->password && strpbrk(config->password, "\r\n"))) {
        (void)host_refuse(host, bad_user ? "username" : "password", err, "it holds a line break");
        return NULL;
    }
    /* In active mode libcurl 7.88 leaves the data connection without TLS. */
    if (config->protocol != PROTOCOL_FTP && config->data_mode == FTP_ACTIVE) {
        (void)host_refuse(host, "connectPattern", err, "FTPS needs PASV");
        return NULL;
    }
    struct ftp *self = remote_new(sizeof *self, &protocol, &config->network, host, err);
    if (!self)
        return NULL;
    bool implicit = config->protocol == PROTOCOL_FTPS_IMPLICIT,
         bare_ipv6 = *config->host != '[' && strchr(config->host, ':');
    int64_t usual_port = implicit ? IMPLICIT_TLS_PORT : FTP_PORT;
    self->config = config;
    self->remote.name = self->url =
        arena_printf(&self->remote.arena, "%s://%s%s%s:%" PRId64, implicit ? "ftps" : "ftp", bare_ipv6 ? "[" : "",
                     config->host, bare_ipv6 ? "]" : "", config->port ? config->port : usual_port);
    if (self->url) {
        remote_identify(&self->remote, config->user);
        return &self->remote.store;
    }
    (void)err_no_memory(err);
    store_close(&self->remote.store);
    return NULL;
}
