/* log.h: messages for the user, from any thread. The secrets of the job are masked in them. */
#ifndef ROWFERRY_LOG_H
#define ROWFERRY_LOG_H

#include "rowferry/err.h"

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR, LOG_OFF };

void log_write(enum log_level level, const char *fmt, ...) EXPORTED(log_write) PRINTF_LIKE(2);
#define log_debug(...) log_write(LOG_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LOG_INFO, __VA_ARGS__)
#define log_warn(...) log_write(LOG_WARN, __VA_ARGS__)
#define log_error(...) log_write(LOG_ERROR, __VA_ARGS__)

#endif
