/* pool.h: the databases of one reader or writer, and its idle connections to them. The plugin's job object owns it. Any
 * thread may take and give connections. All else belongs to the planning thread. */
#ifndef SQL_POOL_H
#define SQL_POOL_H

#include <pthread.h>

#include "sql/conn.h"

/* The options that every database plugin has. */
struct sql_access_config {
    const char *username, *password;
    struct strings session;
    int64_t max_connections;
    bool fast_path;
};

extern const struct opt sql_access_options[];

/* A pool that outlives a series of others with the same login, and keeps their idle connections from one to the next.
 */
struct sql_keeper {
    struct sql_pool *pool; /* NULL if there is none. */
    struct sql_login *login;
};

struct sql_pool {
    const struct sql_driver *driver;
    const struct sql_access_config *config;
    const struct host *host;
    enum sql_purpose purpose;
    struct arena arena; /* Only the planning thread may allocate in it. */
    struct sql_known_login *logins;
    struct sql_keeper keeper;

    pthread_mutex_t lock; /* Guards both lists. No other lock is taken while it is held. */
    struct sql_conn *idle;
    struct sql_conn *kept; /* For the pools whose keeper this is. */
};

void sql_pool_init(struct sql_pool *pool, const struct sql_driver *driver, const struct sql_access_config *config,
                   const struct host *host, enum sql_purpose purpose);
void sql_pool_destroy(struct sql_pool *pool);

/* Makes the login for a URL, without connecting. Equal URLs give the same login. */
struct sql_login *sql_pool_login(struct sql_pool *pool, const char *url, struct err *err);
/* The URL from which sql_pool_login made it, which may hold a password. */
const char *sql_pool_url_of(const struct sql_login *login);
void sql_pool_inspect(const struct sql_pool *pool);

/* Any thread. A connection that is given back must have no transaction open, or be broken. */
struct sql_conn *sql_pool_take(struct sql_pool *pool, struct sql_login *login, struct err *err);
void sql_pool_give(struct sql_pool *pool, struct sql_conn *conn); /* Accepts NULL. */
void sql_pool_close_idle(struct sql_pool *pool);

/* While a job is planned: says whether to try a failed connection again, and if so waits briefly first. */
MUST_USE bool sql_pool_may_retry(struct sql_pool *pool, int *attempts, struct err *err);
/* Like sql_pool_take, but with those retries. A purpose other than the pool's gets a new connection. */
struct sql_conn *sql_pool_open(struct sql_pool *pool, struct sql_login *login, enum sql_purpose purpose,
                               struct err *err);

/* The zone in which the login's sessions show instants; NULL if they have none, or if `login` is NULL. */
MUST_USE bool sql_pool_session_zone(struct sql_pool *pool, struct sql_login *login, const struct zone **zone,
                                    struct err *err);

#endif
