/* table_mark.h: "@table", which in the options that name a writer's target stands for each source table's name. */
#ifndef DATA_TABLE_MARK_H
#define DATA_TABLE_MARK_H

#include <string.h>

#include "rowferry/plugin.h"

#define TABLE_MARK "@table"

/* `text` may be NULL. */
static inline bool table_mark_is_in(const char *text)
{
    return text && strstr(text, TABLE_MARK);
}

/* Refuses the mark in an option where it is not replaced: taken literally, it would put all tables in one place.
 * `value` may be NULL. */
MUST_USE static inline bool table_mark_refuse(const struct host *host, const char *key, const char *value,
                                              const char *advice, struct err *err)
{
    return !table_mark_is_in(value) ||
           host_refuse(host, key, err, TABLE_MARK " is not replaced here, so all tables would go to one place; %s",
                       advice);
}

/* `pattern` with the table's name for each mark. It may be a path: whatever in the name would lead into another folder,
 * or hide a file, becomes '_'. NULL when memory runs out. */
char *table_mark_fill(const char *pattern, const char *table, struct arena *arena);

/* The start of a path, up to the first name that has the mark; or all of it. NULL when memory runs out. */
char *table_mark_root(const char *path, struct arena *arena);

/* Fills `pattern` for each source table. Refuses the option `key` if a source is no table, or two get one name. */
const char **table_mark_fill_all(const char *pattern, const struct source *source, const struct host *host,
                                 const char *key, struct arena *arena, struct err *err);

/* Refuses the option `key` if two source tables have the same one of `names`. */
MUST_USE bool table_mark_check_distinct(const char *const *names, const struct source *source, const struct host *host,
                                        const char *key, struct err *err);
/* For a copy whose target is a folder for each table: gives the entry's folder, which may still have the mark. A path
 * without the mark gets it as one more name, unless the copy names one table and the path is meant for that alone. */
const char *table_mark_copy_folder(const struct copy *copy, const struct copy_entry *entry);

#endif
