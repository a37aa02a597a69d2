/* log.h: where messages for the user go. Every message is masked and escaped: see secret.h and printable.h. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "rowferry/log.h"

/* Gets one masked message with no final newline. Calls come one at a time. */
typedef void log_sink_fn(void *context, enum log_level level, const char *message);

/* Until these are called, messages from LOG_INFO up go to stderr. A NULL sink restores that. */
void log_set_level(enum log_level least);
void log_set_sink(log_sink_fn *sink, void *context);

#endif
