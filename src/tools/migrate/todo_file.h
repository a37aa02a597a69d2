/* todo_file.h: writes a migration's file of things to do. `path` is the user's choice, or NULL. */
#ifndef TOOLS_MIGRATE_TODO_FILE_H
#define TOOLS_MIGRATE_TODO_FILE_H

#include "tools/migrate/core/script.h"

#define TODO_FILE_STEM "rowferry-todo"

/* Refuses, as ERR_CONFIG, a file that cannot be written, or that exists and is no such file. */
MUST_USE bool todo_file_check(const char *path, struct err *err);

/* Without a `path` it writes nothing if there is nothing to say, and takes another name rather than replace a file that
 * someone may have worked on. `*written` is the file's path, in the script's arena, or NULL. */
MUST_USE bool todo_file_write(const char *path, const struct script *script, const char **written, struct err *err);

#endif
