/* define.h: macros that define a database's reader and writer plugins from its driver. Private to this folder. */
#ifndef PLUGINS_DATABASE_DEFINE_H
#define PLUGINS_DATABASE_DEFINE_H

#include "plugins/database/database_plugins.h"
#include "sql/read/reader.h"
#include "sql/write/writer.h"

#if HAVE_MYSQL
#define MYSQL_DRIVER (&mysql_driver)
#define MYSQL_LACK NULL
#else
#define MYSQL_DRIVER NULL
#define MYSQL_LACK "this build of Rowferry lacks MariaDB Connector/C (libmariadb)"
#endif
#if HAVE_POSTGRESQL
#define POSTGRESQL_DRIVER (&postgresql_driver)
#define POSTGRESQL_LACK NULL
#else
#define POSTGRESQL_DRIVER NULL
#define POSTGRESQL_LACK "this build of Rowferry lacks libpq"
#endif
#if HAVE_SQLITE
#define SQLITE_DRIVER (&sqlite_driver)
#define SQLITE_LACK NULL
#else
#define SQLITE_DRIVER NULL
#define SQLITE_LACK "this build of Rowferry lacks libsqlite3"
#endif
#if HAVE_ODBC
#define ODBC_DRIVER (&odbc_driver)
#define ODBC_LACK NULL
#else
#define ODBC_DRIVER NULL
#define ODBC_LACK "this build of Rowferry lacks unixODBC"
#endif

/* These define <id>_reader and <id>_writer. `family` is the prefix of a pair of macros such as those above, and
 * further members of `struct plugin` follow it. */
#define DATABASE_READER(id, family, ...)                                                          \
    static void *id##_create_reader(const void *config, const struct host *host, struct err *err) \
    {                                                                                             \
        const struct sql_driver *driver = family##_DRIVER;                                        \
        return driver ? sql_reader_create(driver, config, host, err) : NULL;                      \
    }                                                                                             \
    const struct reader_plugin id##_reader = {                                                    \
        .plugin = {.kind = PLUGIN_READER,                                                         \
                   .name = #id "reader",                                                          \
                   .config_size = sizeof(struct sql_reader_config),                               \
                   .unavailable = family##_LACK,                                                  \
                   __VA_ARGS__},                                                                  \
        .create = id##_create_reader,                                                             \
        .inspect = sql_reader_inspect,                                                            \
        .narrow = sql_reader_push_down,                                                           \
        .advance = sql_reader_advance,                                                            \
        .track_positions = sql_reader_track_positions,                                            \
        .describe = sql_reader_describe,                                                          \
        .define = sql_reader_define,                                                              \
        .name_table = sql_reader_name_table,                                                      \
        .summarize = sql_reader_summarize,                                                        \
        .filter = sql_reader_filter,                                                              \
        .rehearse = sql_reader_rehearse,                                                          \
        .want_rows = sql_reader_want_rows,                                                        \
        .split = sql_reader_split,                                                                \
        .session_zone = sql_reader_session_zone,                                                  \
        .rest = sql_reader_rest,                                                                  \
        .close = sql_reader_close,                                                                \
        .open = sql_reader_open,                                                                  \
        .next = sql_reader_next,                                                                  \
        .close_task = sql_reader_close_task,                                                      \
    }

#define DATABASE_WRITER(id, family, ...)                                                          \
    static void *id##_create_writer(const void *config, const struct host *host, struct err *err) \
    {                                                                                             \
        const struct sql_driver *driver = family##_DRIVER;                                        \
        return driver ? sql_writer_create(driver, config, host, err) : NULL;                      \
    }                                                                                             \
    const struct writer_plugin id##_writer = {                                                    \
        .plugin = {.kind = PLUGIN_WRITER,                                                         \
                   .name = #id "writer",                                                          \
                   .config_size = sizeof(struct sql_writer_config),                               \
                   .unavailable = family##_LACK,                                                  \
                   __VA_ARGS__},                                                                  \
        .create = id##_create_writer,                                                             \
        .inspect = sql_writer_inspect,                                                            \
        .open_state = sql_writer_open_state,                                                      \
        .use_state = sql_writer_use_state,                                                        \
        .ask_for_narrowing = sql_writer_ask_for_pushdown,                                         \
        .own_cursor = sql_writer_own_cursor,                                                      \
        .find_empty = sql_writer_find_empty,                                                      \
        .abort = sql_writer_abort,                                                                \
        .describe = sql_writer_describe,                                                          \
        .find_table = sql_writer_find_table,                                                      \
        .prepare = sql_writer_prepare,                                                            \
        .end_stage = sql_writer_end_stage,                                                        \
        .finish = sql_writer_finish,                                                              \
        .close = sql_writer_close,                                                                \
        .open = sql_writer_open,                                                                  \
        .write = sql_writer_write,                                                                \
        .commit = sql_writer_commit,                                                              \
        .session_zone = sql_writer_session_zone,                                                  \
        .read_back = sql_writer_read_back,                                                        \
        .close_task = sql_writer_close_task,                                                      \
    }

#endif
