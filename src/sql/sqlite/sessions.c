/* Other processes on the same file. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/hash.h"
#include "sql/sqlite/lite.h"

/* SQLite's clock is this machine's, in UTC. It has one writer at a time, so values commit in the order they were made.
 */
bool lite_observe(struct sql_conn *conn, bool transactions, struct sql_activity *activity, struct arena *arena,
                  struct err *err)
{
    (void)conn, (void)transactions, (void)arena, (void)err;
    *activity = (struct sql_activity){.clock = clock_wall_micros()};
    return true;
}

bool lite_lock(struct sql_conn *conn, const char *name, struct err *err)
{
    struct lite_conn *lite = lite_conn_of(conn);
    AUTO_BUF path = {0};
    buf_printf(&path, "%s-rowferry-%016" PRIx64 ".lock", sqlite3_db_filename(lite->db, "main"),
               hash_bytes(bytes_of(name)));
    const char *text = buf_text(&path);
    struct claim **locks = arena_grow(&lite->arena, lite->locks, lite->lock_count, sizeof(struct claim *));
    if (!locks || path.failed)
        return err_no_memory(err);
    lite->locks = locks;
    if (!lite->lock_folder && !(lite->lock_folder = local_store_open(conn->login->host, err)))
        return false;
    struct claim *lock = store_claim_patiently(lite->lock_folder, text, STATE_LOCK_WAIT_MS, err);
    if (lock)
        locks[lite->lock_count++] = lock;
    return lock != NULL;
}
