/* Opening a file, and waiting for its locks. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "sql/drivers/sqlite/lite.h"

enum { STEPS_BETWEEN_CHECKS = 20000, MAX_SLEEP_MS = 20 };

#define PRAGMAS                                                                                                     \
    "journal_mode synchronous foreign_keys cache_size temp_store mmap_size recursive_triggers case_sensitive_like " \
    "secure_delete"

static const char *path_of(const struct jdbc_url *url)
{
    const char *path = url->database;
    if (starts_with(path, "file:"))
        path += strlen("file:");
    return starts_with(path, "///") ? path + 2 : path;
}

bool lite_read_url(struct sql_login *login, struct err *err)
{
    const struct jdbc_url *url = &login->url;
    const char *path = path_of(url);
    if (!*path || *path == ':')
        return err_set(err, ERR_CONFIG, "the URL names no file; write jdbc:sqlite:FILE");
    int64_t ignored = 0;
    for (size_t i = 0; i < url->parameter_count; i++)
        for (const char *at = url->parameters[i].value; url_word_index(PRAGMAS, url->parameters[i].name) >= 0 && *at;
             at++)
            if (!is_word(*at) && *at != '-')
                return err_set(err, ERR_CONFIG, "the URL's %s is not a word or a number", url->parameters[i].name);
    return url_get_count(url, "busy_timeout", &ignored, err) &&
           url_check_names(
               url, PRAGMAS " busy_timeout mode open_mode cache shared_cache transaction_mode date_string_format",
               "key password cipher", "encrypted databases are not supported", err);
}

void lite_inspect(const struct sql_login *login, enum sql_purpose purpose)
{
    struct stat status;
    (void)purpose;
    if (stat(path_of(&login->url), &status) != 0)
        log_warn("%s: the file %s does not exist on this machine", login->host->path, path_of(&login->url));
}

static void interrupt(void *context)
{
    struct lite_conn *conn = context;
    conn->stop = true;
}

static int must_stop(void *context)
{
    struct lite_conn *conn = context;
    return conn->stop || (conn->deadline && clock_nanos() > conn->deadline);
}

static int on_progress(void *context)
{
    struct lite_conn *conn = context;
    watch_tick(conn->base.watch);
    return must_stop(conn);
}

/* SQLite's locks cannot be waited on, only tried again. The stall limit ends the wait. */
static int on_busy(void *context, int tries)
{
    if (must_stop(context))
        return 0;
    (void)sqlite3_sleep(MIN_OF(tries + 1, MAX_SLEEP_MS));
    return 1;
}

static void set_handlers(struct lite_conn *conn, sqlite3 *db)
{
    (void)sqlite3_extended_result_codes(db, 1);
    (void)sqlite3_busy_handler(db, on_busy, conn);
    sqlite3_progress_handler(db, STEPS_BETWEEN_CHECKS, on_progress, conn);
}

static bool open_file(struct lite_conn *conn, struct err *err)
{
    const char *path = path_of(&conn->base.login->url);
    enum sql_purpose purpose = conn->base.purpose;
    struct stat status;
    if (purpose != SQL_SCRIPT && stat(path, &status) != 0) {
        err_errno(err, errno, "the file %s", path);
        err->kind = err->native == ENOENT ? ERR_CONFIG : ERR_FATAL;
        return false;
    }
    /* A reader may have to roll back a killed writer's journal, so it too opens the file for writing where it can. */
    int flags = SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE | (purpose == SQL_SCRIPT ? SQLITE_OPEN_CREATE : 0);
    if (sqlite3_open_v2(path, &conn->db, flags, NULL) != SQLITE_OK)
        return conn->db ? lite_fail(conn, err) : err_no_memory(err);
    set_handlers(conn, conn->db);
    return true;
}

static bool apply_pragmas(struct sql_conn *conn, struct err *err)
{
    struct bytes names = bytes_of(PRAGMAS);
    for (struct bytes name; bytes_next_part(&names, ' ', &name);) {
        AUTO_BUF word = {0};
        buf_add_bytes(&word, name);
        const char *value = url_get(&conn->login->url, buf_text(&word));
        if (value && !sql_runf(conn, NULL, err, "PRAGMA %s = %s", buf_text(&word), value))
            return false;
    }
    return true;
}

struct sql_conn *lite_connect(struct sql_login *login, enum sql_purpose purpose, struct err *err)
{
    struct lite_conn *conn = calloc(1, sizeof *conn);
    if (!conn) {
        err_no_memory(err);
        return NULL;
    }
    int64_t busy_ms = 0;
    if (!url_get_count(&login->url, "busy_timeout", &busy_ms, err))
        busy_ms = 0;
    bool ok = sql_conn_init(&conn->base, login, purpose, -1, interrupt, busy_ms, err);
    ok = ok && open_file(conn, err);
    if (ok && apply_pragmas(&conn->base, err))
        return &conn->base;
    lite_disconnect(&conn->base);
    return NULL;
}

void lite_disconnect(struct sql_conn *conn)
{
    struct lite_conn *lite = lite_conn_of(conn);
    (void)sqlite3_close_v2(lite->db);
    for (size_t i = 0; i < lite->lock_count; i++)
        lite->lock_folder->calls->release(lite->lock_folder, lite->locks[i]);
    arena_free(&lite->arena);
    for (size_t i = 0; i < LITE_CATALOG_COUNT; i++)
        arena_free(&lite->catalogs[i].arena);
    store_close(lite->lock_folder);
    sql_conn_release(conn);
    free(conn);
}

static bool names_file(const char *address, const struct stat *file)
{
    AUTO_ARENA arena = {0};
    struct jdbc_url url;
    struct err ignored;
    struct stat other;
    return url_parse(&url, address, &arena, &ignored) && strcmp(url.scheme, "sqlite") == 0 &&
           stat(path_of(&url), &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool shares_file(const struct lite_conn *conn)
{
    struct strings addresses = conn->base.login->host->peer_outline->addresses;
    struct stat file;
    if (stat(path_of(&conn->base.login->url), &file) != 0)
        return false;
    for (size_t i = 0; i < addresses.count; i++)
        if (names_file(addresses.items[i], &file))
            return true;
    return false;
}

bool lite_blocks_own_writer(struct lite_conn *conn, bool *blocks, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct sql_rows mode = {.arena = &arena};
    *blocks = shares_file(conn);
    if (*blocks && !sql_execute(&conn->base, "PRAGMA journal_mode", &mode, err))
        return false;
    *blocks = *blocks && strcmp(sql_cell_text(&mode, 0, 0), "wal") != 0;
    return true;
}

/* One step holds the read lock throughout, so the copy is of one instant. */
static bool back_up(struct lite_conn *conn, sqlite3 *copy, struct err *err)
{
    sqlite3_backup *backup = sqlite3_backup_init(copy, "main", conn->db, "main");
    int status = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
    (void)sqlite3_backup_finish(backup);
    return status == SQLITE_DONE ||
           err_set(err, ERR_FATAL, "copying the database to a temporary file: %s", sqlite3_errstr(status));
}

bool lite_switch_to_private_copy(struct lite_conn *conn, struct err *err)
{
    sqlite3 *copy = NULL;
    bool ok = sqlite3_open_v2("", &copy, SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL) ==
                  SQLITE_OK ||
              err_no_memory(err);
    ok = ok && sql_enter(&conn->base, "copying the database", err);
    if (ok) {
        ok = back_up(conn, copy, err);
        ok = sql_leave(&conn->base, ok, err);
    }
    (void)sqlite3_close_v2(ok ? conn->db : copy);
    if (!ok)
        return false;
    conn->db = copy;
    set_handlers(conn, copy);
    return apply_pragmas(&conn->base, err) && sql_run_session(&conn->base, err);
}
