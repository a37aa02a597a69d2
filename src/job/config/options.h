/* options.h: fills a plugin's config from its option table and a JSON object, and checks each value.
 *
 * The files of this folder work on JSON trees alone, and know nothing of `struct job`. */
#ifndef JOB_CONFIG_OPTIONS_H
#define JOB_CONFIG_OPTIONS_H

#include "rowferry/json.h"
#include "rowferry/options.h"

static inline bool option_ends_table(const struct opt *option)
{
    return !option->name && !option->nested;
}

/* `table` and `object` may be NULL. Members with no key and no fallback are left as they were. The config points into
 * `object` and `arena`. `path` is the object's JSON path, or "" for the root. Unknown keys are logged as warnings, and
 * no message quotes a secret. */
MUST_USE bool options_fill(const struct opt *table, const struct json *object, void *config, const char *path,
                           struct arena *arena, struct err *err);

/* The flags of the options of this name, however deep they lie. */
unsigned options_flags_of(const struct opt *table, const char *key);

/* The option that reads this key at the table's own level, or NULL. */
const struct opt *options_find(const struct opt *table, const char *key);

/* Parses the text of an OPT_DURATION, such as "90s". */
MUST_USE bool options_parse_duration(struct bytes text, int64_t *milliseconds);

#endif
