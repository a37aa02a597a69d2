#include "storage/remote/exchange.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

/* libcurl may receive a hundred steps in one call, and all that the caller has no room for must be kept. */
enum { RECEIVING_STEP = 64 << 10, SENDING_STEP = 256 << 10 };
enum { LONGEST_WAIT_MS = 100, LARGEST_REPLY = 256 << 20, LARGEST_HEAD = 1 << 20 };

static void note_progress(struct exchange *self)
{
    self->moved_at = clock_nanos();
    watch_tick(self->link.watch);
}

static bool timed_out(const struct exchange *self)
{
    return self->link.timeout_ms > 0 && clock_nanos() - self->moved_at > self->link.timeout_ms * NANOS_PER_MILLI;
}

static size_t on_head(char *data, size_t unit, size_t count, void *context)
{
    struct exchange *self = context;
    buf_add(&self->head, data, unit * count);
    note_progress(self);
    return self->head.failed || self->head.size > LARGEST_HEAD ? 0 : unit * count;
}

static size_t on_body(char *data, size_t unit, size_t count, void *context)
{
    struct exchange *self = context;
    size_t size = unit * count, direct = MIN_OF(size, self->room);
    if (direct > 0) {
        memcpy(self->out, data, direct);
        self->out += direct;
        self->room -= direct;
    }
    buf_add(&self->spill, data + direct, size - direct);
    note_progress(self);
    return self->spill.failed || self->spill.size > LARGEST_REPLY ? 0 : size;
}

static size_t on_body_wanted(char *out, size_t unit, size_t count, void *context)
{
    struct exchange *self = context;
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
    const struct exchange *self = context;
    return self->link.interrupted || timed_out(self);
}

static curl_socket_t on_open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    struct exchange *self = context;
    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    pthread_mutex_lock(&self->lock);
    if (fd >= 0 && self->socket_count < EXCHANGE_SOCKETS)
        self->sockets[self->socket_count++] = fd;
    pthread_mutex_unlock(&self->lock);
    return fd;
}

static int on_close_socket(void *context, curl_socket_t fd)
{
    struct exchange *self = context;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < self->socket_count; i++)
        if (self->sockets[i] == fd)
            self->sockets[i] = self->sockets[--self->socket_count];
    pthread_mutex_unlock(&self->lock);
    return close(fd);
}

bool exchange_open(struct link *link, struct err *err)
{
    struct exchange *self = (struct exchange *)link;
    pthread_mutex_init(&self->lock, NULL);
    if (!(self->curl = libcurl_load(err)))
        return false;
    self->multi = self->curl->multi_init();
    self->easy = self->curl->easy_init();
    if (!self->multi || !self->easy)
        return err_no_memory(err);
    (void)self->curl->multi_setopt(self->multi, CURLMOPT_MAXCONNECTS, (long)EXCHANGE_SOCKETS / 2);
    return true;
}

void exchange_interrupt(struct link *link)
{
    struct exchange *self = (struct exchange *)link;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < self->socket_count; i++)
        (void)shutdown(self->sockets[i], SHUT_RDWR);
    pthread_mutex_unlock(&self->lock);
}

static void detach(struct exchange *self)
{
    if (self->running)
        (void)self->curl->multi_remove_handle(self->multi, self->easy);
    self->running = false;
    self->curl->slist_free_all(self->list);
    self->list = NULL;
}

void exchange_close(struct link *link)
{
    struct exchange *self = (struct exchange *)link;
    /* Otherwise libcurl would wait for an FTP server's goodbye, which a stalled one never sends. */
    link->interrupted = true;
    exchange_interrupt(link);
    if (self->curl) {
        if (self->easy) {
            exchange_set(self, CURLOPT_HEADERFUNCTION, NULL);
            exchange_set(self, CURLOPT_HEADERDATA, NULL);
        }
        detach(self);
        self->curl->easy_cleanup(self->easy);
        (void)self->curl->multi_cleanup(self->multi);
    }
    buf_free(&self->head);
    buf_free(&self->spill);
    pthread_mutex_destroy(&self->lock);
}

void exchange_prepare(struct exchange *self, const char *url, const char *schemes)
{
    detach(self);
    self->curl->easy_reset(self->easy);
    buf_clear(&self->head);
    buf_clear(&self->spill);
    self->spill_taken = self->room = self->unsent.size = 0;
    self->done = self->paused = self->out_of_memory = false;
    self->all_given = true;
    self->why[0] = '\0';
    exchange_set(self, CURLOPT_URL, url);
#if LIBCURL_VERSION_NUM >= 0x075500
    exchange_set(self, CURLOPT_PROTOCOLS_STR, schemes);
#else
    exchange_set(self, CURLOPT_PROTOCOLS,
                 (long)(*schemes == 'f' ? CURLPROTO_FTP | CURLPROTO_FTPS : CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    exchange_set(self, CURLOPT_NOSIGNAL, 1L);
    exchange_set(self, CURLOPT_PATH_AS_IS, 1L);
    exchange_set(self, CURLOPT_TCP_KEEPALIVE, 1L);
    exchange_set(self, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    exchange_set(self, CURLOPT_USERAGENT, "rowferry/" ROWFERRY_VERSION);
    exchange_set(self, CURLOPT_ERRORBUFFER, self->why);
    exchange_set(self, CURLOPT_BUFFERSIZE, (long)RECEIVING_STEP);
    exchange_set(self, CURLOPT_HEADERFUNCTION, on_head);
    exchange_set(self, CURLOPT_HEADERDATA, self);
    exchange_set(self, CURLOPT_WRITEFUNCTION, on_body);
    exchange_set(self, CURLOPT_WRITEDATA, self);
    exchange_set(self, CURLOPT_READFUNCTION, on_body_wanted);
    exchange_set(self, CURLOPT_READDATA, self);
    exchange_set(self, CURLOPT_XFERINFOFUNCTION, on_waiting);
    exchange_set(self, CURLOPT_XFERINFODATA, self);
    exchange_set(self, CURLOPT_NOPROGRESS, 0L);
    exchange_set(self, CURLOPT_OPENSOCKETFUNCTION, on_open_socket);
    exchange_set(self, CURLOPT_OPENSOCKETDATA, self);
    exchange_set(self, CURLOPT_CLOSESOCKETFUNCTION, on_close_socket);
    exchange_set(self, CURLOPT_CLOSESOCKETDATA, self);
    if (!is_blank(self->link.remote->network.ca_file))
        exchange_set(self, CURLOPT_CAINFO, self->link.remote->network.ca_file);
}

void exchange_add(struct exchange *self, const char *format, ...)
{
    char *line;
    va_list arguments;
    va_start(arguments, format);
    bool made = vasprintf(&line, format, arguments) >= 0;
    va_end(arguments);
    struct curl_slist *list = made ? self->curl->slist_append(self->list, line) : NULL;
    if (list)
        self->list = list;
    self->out_of_memory |= !list;
    if (made)
        free(line);
}

void exchange_stream_body(struct exchange *self)
{
    exchange_set(self, CURLOPT_UPLOAD, 1L);
    exchange_set(self, CURLOPT_UPLOAD_BUFFERSIZE, (long)SENDING_STEP);
    self->all_given = false;
}

void exchange_whole_body(struct exchange *self, struct bytes body)
{
    exchange_stream_body(self);
    exchange_set(self, CURLOPT_INFILESIZE_LARGE, (curl_off_t)body.size);
    self->unsent = body;
    self->all_given = true;
}

static enum err_kind kind_of(const struct exchange *self)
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

static bool check_result(const struct exchange *self, struct err *err)
{
    if (!self->done || self->result == CURLE_OK)
        return true;
    if (self->result == CURLE_ABORTED_BY_CALLBACK)
        return err_set(err, ERR_TRANSIENT, "the server was silent for %g s", (double)self->link.timeout_ms / 1000);
    if (self->result == CURLE_WRITE_ERROR)
        return err_set(err, ERR_FATAL, "the server's reply is too large");
    return err_set(err, kind_of(self), "%s%s", *self->why ? self->why : self->curl->easy_strerror(self->result),
                   self->result == CURLE_PEER_FAILED_VERIFICATION ? "; to trust its certificate, set caFile" : "");
}

typedef bool condition_fn(const struct exchange *self);

static bool run_until(struct exchange *self, condition_fn *reached, struct err *err)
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

static bool body_has_begun(const struct exchange *self)
{
    return self->spill.size > 0 || self->paused;
}

static bool never(const struct exchange *self)
{
    (void)self;
    return false;
}

bool exchange_start(struct exchange *self, struct err *err)
{
    if (self->out_of_memory || self->curl->multi_add_handle(self->multi, self->easy) != CURLM_OK)
        return err_no_memory(err);
    self->running = true;
    return run_until(self, body_has_begun, err);
}

bool exchange_finish(struct exchange *self, struct err *err)
{
    self->all_given = true;
    return (self->running || exchange_start(self, err)) && run_until(self, never, err);
}

static bool has_no_room(const struct exchange *self)
{
    return self->room == 0;
}

bool exchange_receive(struct link *link, char *out, size_t size, size_t *got, struct err *err)
{
    struct exchange *self = (struct exchange *)link;
    *got = MIN_OF(size, self->spill.size - self->spill_taken);
    if (*got > 0)
        memcpy(out, self->spill.data + self->spill_taken, *got);
    self->spill_taken += *got;
    if (*got == size)
        return true;
    self->spill.size = self->spill_taken = 0;
    self->out = out + *got;
    self->room = size - *got;
    bool ran = run_until(self, has_no_room, err);
    *got = size - self->room;
    self->room = 0;
    /* What came before a fault is good, and the next call meets the fault again. */
    return ran || (*got > 0 && self->done);
}

static bool has_sent_all(const struct exchange *self)
{
    return self->unsent.size == 0;
}

bool exchange_send(struct link *link, struct bytes data, struct err *err)
{
    struct exchange *self = (struct exchange *)link;
    self->unsent = data;
    bool ran = run_until(self, has_sent_all, err);
    self->unsent.size = 0;
    return ran && (!self->done || err_set(err, ERR_TRANSIENT, "the server ended the upload early"));
}

long exchange_status(const struct exchange *self)
{
    long status = 0;
    (void)self->curl->easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

struct bytes exchange_header(const struct exchange *self, const char *name)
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
