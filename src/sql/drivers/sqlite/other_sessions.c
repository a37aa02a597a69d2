/* Other processes on the same file. */
#include <inttypes.h>

#include "base/clock.h"
#include "codec/hash.h"
#include "sql/drivers/sqlite/lite.h"

/* SQLite's clock is this machine's, in UTC. It has one writer at a time, so values commit in the order they were made.
 */
bool lite_observe(struct sql_conn *conn, bool transactions, struct sql_activity *activity, struct arena *arena,
                  struct err *err)
{
    (void)conn, (void)transactions, (void)arena, (void)err;
    *activity = (struct sql_activity){.clock = clock_wall_micros()};
    return true;
}

static struct claim *claim(struct lite_conn *conn, const char *name, int64_t wait_ms, struct err *err)
{
    AUTO_BUF path = {0};
    buf_printf(&path, "%s-rowferry-%016" PRIx64 ".lock", sqlite3_db_filename(conn->db, "main"),
               hash_bytes(bytes_of(name)));
    const char *text = buf_text(&path);
    if (!buf_ok(&path, err) ||
        (!conn->lock_folder && !(conn->lock_folder = local_store_open(conn->base.login->host, err))))
        return NULL;
    return store_claim_patiently(conn->lock_folder, text, wait_ms, err);
}

bool lite_lock(struct sql_conn *conn, const char *name, int wait_ms, struct err *err)
{
    struct lite_conn *lite = lite_conn_of(conn);
    struct claim **locks = arena_grow(&lite->arena, lite->locks, lite->lock_count, sizeof(struct claim *));
    if (!locks)
        return err_no_memory(err);
    lite->locks = locks;
    struct claim *lock = claim(lite, name, wait_ms, err);
    if (lock)
        locks[lite->lock_count++] = lock;
    return lock != NULL;
}

bool lite_is_locked(struct sql_conn *conn, const char *name, bool *locked, struct err *err)
{
    struct lite_conn *lite = lite_conn_of(conn);
    struct claim *lock = claim(lite, name, 0, err);
    *locked = !lock;
    if (lock)
        lite->lock_folder->calls->release(lite->lock_folder, lock);
    return lock || err->kind == ERR_HELD;
}
