/* err.h: errors as values. A function that fails fills the caller's `struct err`, and returns false or NULL:
 *
 *     if (fd < 0)
 *         return err_errno(err, errno, "opening %s", path);
 *     if (!parse_header(file, err))
 *         return err_wrap(err, "reading %s", path);
 *
 * Each layer adds context. Only the layer that handles an error logs it, so a plugin does not log what it returns. */
#ifndef ROWFERRY_ERR_H
#define ROWFERRY_ERR_H

#include <stdbool.h>

#include "rowferry/interface.h"

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* The kind decides what the engine does. */
enum err_kind {
    ERR_NONE,
    ERR_CONFIG,    /* The job or the command line is wrong. */
    ERR_DIRTY_ROW, /* One value is at fault. A plugin passes the text to batch_reject, and goes on. */
    ERR_TRANSIENT, /* Nothing was stored, and the same work may succeed if it is done again. */
    ERR_CANCELLED, /* The job is stopping. */
    ERR_HELD,      /* Another run holds this job. */
    ERR_FATAL,
};

/* Lives on the caller's stack; setting it never allocates. */
struct err {
    enum err_kind kind;
    int native; /* errno, server error number or HTTP status. */
    char sqlstate[6];
    char text[1024]; /* "reading orders.csv: line 91: unclosed quote" */
};

/* The macros below, without their result: for a function that returns a pointer. */
void err_record(struct err *err, enum err_kind kind, const char *fmt, ...) EXPORTED(err_record) PRINTF_LIKE(3);
void err_record_errno(struct err *err, int number, const char *fmt, ...) EXPORTED(err_record_errno) PRINTF_LIKE(3);
void err_prefix(struct err *err, const char *fmt, ...) EXPORTED(err_prefix) PRINTF_LIKE(2);

static inline bool err_failed(void)
{
    return false;
}

/* Each gives false, so a failure is one statement. They are macros so that static analysis sees the false. */
#define err_set(err, kind, ...) (err_record(err, kind, __VA_ARGS__), err_failed())
/* ERR_FATAL, with ": " and the system's text for `number` appended. */
#define err_errno(err, number, ...) (err_record_errno(err, number, __VA_ARGS__), err_failed())
/* Puts the text and ": " in front, and keeps the kind. */
#define err_wrap(err, ...) (err_prefix(err, __VA_ARGS__), err_failed())
#define err_no_memory(err) err_set(err, ERR_FATAL, "out of memory")

#endif
