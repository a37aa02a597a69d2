/* log.h: messages for the user, from any thread. Every message is masked: see secret.h. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "rowferry/err.h"

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR, LOG_OFF };

/* Gets one masked message with no final newline. Calls come one at a time. */
typedef void log_sink_fn(void *context, enum log_level level, const char *message);

/* Until these are called, messages from LOG_INFO up go to stderr. A NULL sink restores that. */
void log_set_level(enum log_level least);
void log_set_sink(log_sink_fn *sink, void *context);

void log_write(enum log_level level, const char *fmt, ...) PRINTF_LIKE(2);
#define log_debug(...) log_write(LOG_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LOG_INFO, __VA_ARGS__)
#define log_warn(...) log_write(LOG_WARN, __VA_ARGS__)
#define log_error(...) log_write(LOG_ERROR, __VA_ARGS__)

#endif
