/* pool.h: the databases of one reader or writer, and its idle connections to them. */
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

struct sql_pool {
    const struct sql_driver *driver;
    const struct sql_access_config *config;
    const struct host *host;
    enum sql_purpose purpose;
    struct arena arena; /* For the planning thread. */
    struct sql_known_login *logins;

    pthread_mutex_t lock;
    struct sql_conn *idle;
};

void sql_pool_init(struct sql_pool *pool, const struct sql_driver *driver, const struct sql_access_config *config,
                   const struct host *host, enum sql_purpose purpose);
void sql_pool_destroy(struct sql_pool *pool);

/* Planning thread. Equal URLs give the same login. Does not connect. */
struct sql_login *sql_pool_login(struct sql_pool *pool, const char *url, struct err *err);
/* The URL from which sql_pool_login made it, which may hold a password. */
const char *sql_pool_url_of(const struct sql_login *login);
void sql_pool_inspect(const struct sql_pool *pool);

/* Any thread. A connection that is given back must have no transaction open, or be broken. */
struct sql_conn *sql_pool_take(struct sql_pool *pool, struct sql_login *login, struct err *err);
void sql_pool_give(struct sql_pool *pool, struct sql_conn *conn); /* Accepts NULL. */
void sql_pool_close_idle(struct sql_pool *pool);

/* Before rows move: waits briefly and says whether to try a failed connection again. */
MUST_USE bool sql_pool_may_retry(struct sql_pool *pool, int *attempts, struct err *err);
/* sql_pool_take, or a new connection for SQL_SCRIPT, with those retries. */
struct sql_conn *sql_pool_open(struct sql_pool *pool, struct sql_login *login, enum sql_purpose purpose,
                               struct err *err);

/* The zone in which the login's sessions show instants; NULL if they have none, or if `login` is NULL. */
MUST_USE bool sql_pool_session_zone(struct sql_pool *pool, struct sql_login *login, const struct zone **zone,
                                    struct err *err);

#endif
