/* transfer.h: one libcurl handle as a link, driven by the caller's reads and writes. */
#ifndef STORAGE_CURL_TRANSFER_H
#define STORAGE_CURL_TRANSFER_H

#include "base/libcurl.h"
#include "storage/remote/remote.h"

#define TRANSFER_SOCKETS 16

struct transfer {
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
    int sockets[TRANSFER_SOCKETS];
    size_t socket_count;
    char why[CURL_ERROR_SIZE];
};

/* For a `struct protocol`. */
bool transfer_open(struct link *link, struct err *err);
void transfer_close(struct link *link);
void transfer_interrupt(struct link *link);
bool transfer_receive(struct link *link, char *out, size_t size, size_t *got, struct err *err);
bool transfer_send(struct link *link, struct bytes data, struct err *err);

/* Sets a request up afresh. The caller then sets options and adds to the list. */
void transfer_prepare(struct transfer *self, const char *url, const char *schemes);
void transfer_add(struct transfer *self, const char *format, ...) PRINTF_LIKE(2);
#define transfer_set(self, option, value) ((void)(self)->curl->easy_setopt((self)->easy, option, value))
/* What is sent comes from transfer_send, until transfer_finish. */
void transfer_stream_body(struct transfer *self);
/* Borrows `body`. */
void transfer_whole_body(struct transfer *self, struct bytes body);

/* Runs until the reply's body starts or the reply ends, or until a streamed body is wanted. */
MUST_USE bool transfer_start(struct transfer *self, struct err *err);
/* Runs to the end. The reply's body is then in `spill`. */
MUST_USE bool transfer_finish(struct transfer *self, struct err *err);

long transfer_status(const struct transfer *self);
/* Of the reply; empty if it is absent. */
struct bytes transfer_header(const struct transfer *self, const char *name);
/* ERR_TRANSIENT or ERR_FATAL. */
enum err_kind http_error_kind(long status);

#endif
