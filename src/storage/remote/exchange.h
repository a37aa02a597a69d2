/* exchange.h: one libcurl handle as a link, driven by the caller's reads and writes. */
#ifndef STORAGE_REMOTE_EXCHANGE_H
#define STORAGE_REMOTE_EXCHANGE_H

#include "net/libcurl.h"
#include "storage/remote/remote.h"

#define EXCHANGE_SOCKETS 16

struct exchange {
    struct link link;
    const struct libcurl *curl;
    CURLM *multi;
    CURL *easy;
    struct curl_slist *list; /* Header lines or commands. */
    bool out_of_memory, running, done, paused;
    CURLcode result;
    int64_t moved_at;
    struct buf head;  /* The lines of the reply's head, or all replies of an FTP server. */
    struct buf spill; /* What came beyond `room`. */
    size_t spill_taken;
    char *out;
    size_t room;
    struct bytes unsent;
    bool all_given;
    pthread_mutex_t lock; /* Of the sockets. */
    int sockets[EXCHANGE_SOCKETS];
    size_t socket_count;
    char why[CURL_ERROR_SIZE];
};

/* For a `struct protocol`. */
bool exchange_open(struct link *link, struct err *err);
void exchange_close(struct link *link);
void exchange_interrupt(struct link *link);
bool exchange_receive(struct link *link, char *out, size_t size, size_t *got, struct err *err);
bool exchange_send(struct link *link, struct bytes data, struct err *err);

/* Sets a request up afresh. The caller then sets options and adds to the list. */
void exchange_prepare(struct exchange *self, const char *url, const char *schemes);
void exchange_add(struct exchange *self, const char *format, ...) PRINTF_LIKE(2);
#define exchange_set(self, option, value) ((void)(self)->curl->easy_setopt((self)->easy, option, value))
/* What is sent comes from exchange_send, until exchange_finish. */
void exchange_stream_body(struct exchange *self);
/* Borrows `body`. */
void exchange_whole_body(struct exchange *self, struct bytes body);

/* Runs until the reply's body starts or the reply ends, or until a streamed body is wanted. */
MUST_USE bool exchange_start(struct exchange *self, struct err *err);
/* Runs to the end. The reply's body is then in `spill`. */
MUST_USE bool exchange_finish(struct exchange *self, struct err *err);

long exchange_status(const struct exchange *self);
/* Of the reply; empty if it is absent. */
struct bytes exchange_header(const struct exchange *self, const char *name);
/* ERR_TRANSIENT or ERR_FATAL. */
enum err_kind http_error_kind(long status);

#endif
