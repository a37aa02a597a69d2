#include "net/http.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

/* libcurl may receive a hundred steps in one call, and all that the caller has no room for must be kept. */
enum { RECEIVING_STEP = 64 << 10, SENDING_STEP = 256 << 10 };
enum { LONGEST_WAIT_MS = 100, LARGEST_REPLY = 256 << 20, LARGEST_HEAD = 1 << 20 };

static void note_progress(struct http_client *self)
{
    self->moved_at = clock_nanos();
    if (self->control->watch)
        watch_tick(self->control->watch);
}

static bool timed_out(const struct http_client *self)
{
    return self->control->timeout_ms > 0 &&
           clock_nanos() - self->moved_at > self->control->timeout_ms * NANOS_PER_MILLI;
}

static size_t on_head(char *data, size_t unit, size_t count, void *context)
{
    struct http_client *self = context;
    buf_add(&self->head, data, unit * count);
    note_progress(self);
    return self->head.failed || self->head.size > LARGEST_HEAD ? 0 : unit * count;
}

static size_t on_body(char *data, size_t unit, size_t count, void *context)
{
    struct http_client *self = context;
    size_t size = unit * count, direct = MIN_OF(size, self->room);
    if (direct > 0) {
        memcpy(self->out, data, direct);
        self->out += direct;
        self->room -= direct;
    }
    buf_add(&self->body, data + direct, size - direct);
    note_progress(self);
    return self->body.failed || self->body.size > LARGEST_REPLY ? 0 : size;
}

static size_t on_body_wanted(char *out, size_t unit, size_t count, void *context)
{
    struct http_client *self = context;
    size_t size = MIN_OF(unit * count, self->unsent.size);
    if (size == 0) {
        self->paused = !self->all_given;
        return self->paused ? CURL_READFUNC_PAUSE : 0;
    }
    memcpy(out, self->unsent.data, size);
    self->unsent = (struct bytes){self->unsent.data + size, self->unsent.size - size};
    note_progress(self);
    return size;
}

/* libcurl blocks while it waits for some FTP replies, and calls only this. */
static int on_waiting(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    const struct http_client *self = context;
    return self->control->interrupted || timed_out(self);
}

static curl_socket_t on_open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    struct http_client *self = context;
    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    pthread_mutex_lock(&self->sockets_lock);
    if (fd >= 0 && self->socket_count < HTTP_MAX_SOCKETS)
        self->sockets[self->socket_count++] = fd;
    pthread_mutex_unlock(&self->sockets_lock);
    return fd;
}

static int on_close_socket(void *context, curl_socket_t fd)
{
    struct http_client *self = context;
    pthread_mutex_lock(&self->sockets_lock);
    for (size_t i = 0; i < self->socket_count; i++)
        if (self->sockets[i] == fd)
            self->sockets[i] = self->sockets[--self->socket_count];
    pthread_mutex_unlock(&self->sockets_lock);
    return close(fd);
}

bool http_open(struct http_client *self, struct call_control *control, const char *ca_file, struct err *err)
{
    *self = (struct http_client){.control = control, .ca_file = ca_file};
    pthread_mutex_init(&self->sockets_lock, NULL);
    if (!(self->curl = libcurl_load(err)))
        return false;
    self->multi = self->curl->multi_init();
    self->easy = self->curl->easy_init();
    if (!self->multi || !self->easy)
        return err_no_memory(err);
    (void)self->curl->multi_setopt(self->multi, CURLMOPT_MAXCONNECTS, (long)HTTP_MAX_SOCKETS / 2);
    return true;
}

void http_interrupt(struct http_client *self)
{
    pthread_mutex_lock(&self->sockets_lock);
    for (size_t i = 0; i < self->socket_count; i++)
        (void)shutdown(self->sockets[i], SHUT_RDWR);
    pthread_mutex_unlock(&self->sockets_lock);
}

static void detach(struct http_client *self)
{
    if (self->running)
        (void)self->curl->multi_remove_handle(self->multi, self->easy);
    self->running = false;
    self->curl->slist_free_all(self->lines);
    self->lines = NULL;
}

void http_close(struct http_client *self)
{
    /* Otherwise libcurl would wait for an FTP server's goodbye, which a stalled one never sends. */
    self->control->interrupted = true;
    http_interrupt(self);
    if (self->curl) {
        if (self->easy) {
            http_set(self, CURLOPT_HEADERFUNCTION, NULL);
            http_set(self, CURLOPT_HEADERDATA, NULL);
        }
        detach(self);
        self->curl->easy_cleanup(self->easy);
        (void)self->curl->multi_cleanup(self->multi);
    }
    buf_free(&self->head);
    buf_free(&self->body);
    pthread_mutex_destroy(&self->sockets_lock);
}

static void allow_only(struct http_client *self, enum url_family family)
{
#if LIBCURL_VERSION_NUM >= 0x075500
    static const char *const schemes[] = {[URL_HTTP] = "http,https", [URL_FTP] = "ftp,ftps", [URL_SMTP] = "smtp,smtps"};
    http_set(self, CURLOPT_PROTOCOLS_STR, schemes[family]);
#else
    static const long schemes[] = {[URL_HTTP] = CURLPROTO_HTTP | CURLPROTO_HTTPS,
                                   [URL_FTP] = CURLPROTO_FTP | CURLPROTO_FTPS,
                                   [URL_SMTP] = CURLPROTO_SMTP | CURLPROTO_SMTPS};
    http_set(self, CURLOPT_PROTOCOLS, schemes[family]);
#endif
}

void http_prepare(struct http_client *self, const char *url, enum url_family family)
{
    detach(self);
    self->curl->easy_reset(self->easy);
    buf_clear(&self->head);
    buf_clear(&self->body);
    self->body_taken = self->room = self->unsent.size = 0;
    self->done = self->paused = self->out_of_memory = false;
    self->all_given = true;
    self->why[0] = '\0';
    http_set(self, CURLOPT_URL, url);
    allow_only(self, family);
    http_set(self, CURLOPT_NOSIGNAL, 1L);
    http_set(self, CURLOPT_PATH_AS_IS, 1L);
    http_set(self, CURLOPT_TCP_KEEPALIVE, 1L);
    http_set(self, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    http_set(self, CURLOPT_USERAGENT, "rowferry/" ROWFERRY_VERSION);
    http_set(self, CURLOPT_ERRORBUFFER, self->why);
    http_set(self, CURLOPT_BUFFERSIZE, (long)RECEIVING_STEP);
    http_set(self, CURLOPT_HEADERFUNCTION, on_head);
    http_set(self, CURLOPT_HEADERDATA, self);
    http_set(self, CURLOPT_WRITEFUNCTION, on_body);
    http_set(self, CURLOPT_WRITEDATA, self);
    http_set(self, CURLOPT_READFUNCTION, on_body_wanted);
    http_set(self, CURLOPT_READDATA, self);
    http_set(self, CURLOPT_XFERINFOFUNCTION, on_waiting);
    http_set(self, CURLOPT_XFERINFODATA, self);
    http_set(self, CURLOPT_NOPROGRESS, 0L);
    http_set(self, CURLOPT_OPENSOCKETFUNCTION, on_open_socket);
    http_set(self, CURLOPT_OPENSOCKETDATA, self);
    http_set(self, CURLOPT_CLOSESOCKETFUNCTION, on_close_socket);
    http_set(self, CURLOPT_CLOSESOCKETDATA, self);
    if (!is_blank(self->ca_file))
        http_set(self, CURLOPT_CAINFO, self->ca_file);
}

void http_add_line(struct http_client *self, const char *format, ...)
{
    char *line;
    va_list arguments;
    va_start(arguments, format);
    bool made = vasprintf(&line, format, arguments) >= 0;
    va_end(arguments);
    struct curl_slist *list = made ? self->curl->slist_append(self->lines, line) : NULL;
    if (list)
        self->lines = list;
    self->out_of_memory |= !list;
    if (made)
        free(line);
}

void http_stream_body(struct http_client *self)
{
    http_set(self, CURLOPT_UPLOAD, 1L);
    http_set(self, CURLOPT_UPLOAD_BUFFERSIZE, (long)SENDING_STEP);
    self->all_given = false;
}

void http_whole_body(struct http_client *self, struct bytes body)
{
    http_stream_body(self);
    http_set(self, CURLOPT_INFILESIZE_LARGE, (curl_off_t)body.size);
    self->unsent = body;
    self->all_given = true;
}

static enum err_kind kind_of(const struct http_client *self)
{
    switch (self->result) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_ABORTED_BY_CALLBACK:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_FAIL_REWIND:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_FTP_ACCEPT_FAILED:
    case CURLE_FTP_ACCEPT_TIMEOUT:
    case CURLE_FTP_CANT_GET_HOST:
        return ERR_TRANSIENT;
    default:
        return ERR_FATAL;
    }
}

static bool check_result(const struct http_client *self, struct err *err)
{
    if (!self->done || self->result == CURLE_OK)
        return true;
    if (self->result == CURLE_ABORTED_BY_CALLBACK)
        return err_set(err, ERR_TRANSIENT, "the server was silent for %g s", (double)self->control->timeout_ms / 1000);
    if (self->result == CURLE_WRITE_ERROR)
        return err_set(err, ERR_FATAL, "the server's reply is too large");
    return err_set(err, kind_of(self), "%s%s", *self->why ? self->why : self->curl->easy_strerror(self->result),
                   self->result == CURLE_PEER_FAILED_VERIFICATION ? "; to trust its certificate, set caFile" : "");
}

typedef bool condition_fn(const struct http_client *self);

static bool run_until(struct http_client *self, condition_fn *reached, struct err *err)
{
    const struct libcurl *curl = self->curl;
    self->moved_at = clock_nanos();
    if (self->paused && (self->unsent.size > 0 || self->all_given)) {
        self->paused = false;
        (void)curl->easy_pause(self->easy, CURLPAUSE_CONT);
    }
    for (bool first = true; !self->done && !reached(self); first = false) {
        int count;
        CURLMcode code = first ? CURLM_OK : curl->multi_poll(self->multi, NULL, 0, LONGEST_WAIT_MS, NULL);
        if (code != CURLM_OK || (code = curl->multi_perform(self->multi, &count)) != CURLM_OK)
            return err_set(err, ERR_FATAL, "libcurl failed: %s", curl->multi_strerror(code));
        const CURLMsg *message = curl->multi_info_read(self->multi, &count);
        if (message || on_waiting(self, 0, 0, 0, 0)) {
            self->done = true;
            self->result = message ? message->data.result : CURLE_ABORTED_BY_CALLBACK;
        }
    }
    return check_result(self, err);
}

static bool body_has_begun(const struct http_client *self)
{
    return self->body.size > 0 || self->paused;
}

static bool never(const struct http_client *self)
{
    (void)self;
    return false;
}

bool http_start(struct http_client *self, struct err *err)
{
    if (self->out_of_memory || self->curl->multi_add_handle(self->multi, self->easy) != CURLM_OK)
        return err_no_memory(err);
    self->running = true;
    return run_until(self, body_has_begun, err);
}

bool http_finish(struct http_client *self, struct err *err)
{
    self->all_given = true;
    if (!self->running && !http_start(self, err))
        return false;
    return run_until(self, never, err);
}

static bool has_no_room(const struct http_client *self)
{
    return self->room == 0;
}

bool http_receive(struct http_client *self, char *out, size_t size, size_t *got, struct err *err)
{
    *got = MIN_OF(size, self->body.size - self->body_taken);
    if (*got > 0)
        memcpy(out, self->body.data + self->body_taken, *got);
    self->body_taken += *got;
    if (*got == size)
        return true;
    self->body.size = self->body_taken = 0;
    self->out = out + *got;
    self->room = size - *got;
    bool ran = run_until(self, has_no_room, err);
    *got = size - self->room;
    self->room = 0;
    /* What came before a fault is good, and the next call meets the fault again. */
    return ran || (*got > 0 && self->done);
}

static bool has_sent_all(const struct http_client *self)
{
    return self->unsent.size == 0;
}

bool http_send(struct http_client *self, struct bytes data, struct err *err)
{
    self->unsent = data;
    bool ran = run_until(self, has_sent_all, err);
    self->unsent.size = 0;
    return ran && (!self->done || err_set(err, ERR_TRANSIENT, "the server ended the upload early"));
}

long http_status(const struct http_client *self)
{
    long status = 0;
    (void)self->curl->easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

struct bytes http_header(const struct http_client *self, const char *name)
{
    size_t size = strlen(name);
    for (struct bytes rest = buf_bytes(&self->head), line; bytes_next_part(&rest, '\n', &line);)
        if (line.size > size && line.data[size] == ':' && strncasecmp(line.data, name, size) == 0)
            return bytes_trim(bytes_between(line.data + size + 1, line.data + line.size));
    return bytes_of("");
}

enum err_kind http_error_kind(long status)
{
    return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504) ? ERR_TRANSIENT
                                                                                               : ERR_FATAL;
}

void http_hide_url(const struct http_client *self, struct err *err)
{
    if (self->done && self->result != CURLE_OK)
        err_record(err, err->kind, "%s", self->curl->easy_strerror(self->result));
}
