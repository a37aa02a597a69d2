#include "sql/pool.h"

#include "base/log.h"

enum { PLANNING_ATTEMPTS = 3, PLANNING_PAUSE_MS = 400 };

#define FIELD(member) .offset = offsetof(struct sql_access_config, member)

const struct opt sql_access_options[] = {
    {.name = "username",
     .type = OPT_STRING,
     FIELD(username),
     .flags = OPT_TEMPLATE,
     .help = "The database user. It wins over one in the URL. SQLite needs none."},
    {.name = "password",
     .type = OPT_STRING,
     FIELD(password),
     .flags = OPT_SECRET | OPT_TEMPLATE,
     .help = "The user's password, which may be empty."},
    {.name = "session",
     .type = OPT_STRINGS,
     FIELD(session),
     .example = "[\"set session sql_mode='ANSI'\"]",
     .help = "Statements that run first on every connection."},
    {.name = "maxConnections",
     .type = OPT_INT,
     FIELD(max_connections),
     .min = 1,
     .max = 10000,
     .help = "The most connections to open at once. Fewer channels are used if need be."},
    {.name = "fastPath",
     .type = OPT_BOOL,
     FIELD(fast_path),
     .fallback = "true",
     .help = "Use the database's bulk protocol. With false, rows move as text results and INSERT statements."},
    {.name = "projectName", .type = OPT_IGNORED, .help = "Only job.preHandler reads it, with -Denv.conf.name."},
    {.name = "driver", .alias = "jdbcDriver", .type = OPT_IGNORED, .help = "No Java driver is used."},
    {0},
};

struct sql_known_login {
    struct sql_login login;
    const char *url;
    struct sql_known_login *next;
};

void sql_pool_init(struct sql_pool *pool, const struct sql_driver *driver, const struct sql_access_config *config,
                   const struct host *host, enum sql_purpose purpose)
{
    *pool = (struct sql_pool){.driver = driver, .config = config, .host = host, .purpose = purpose};
    pthread_mutex_init(&pool->lock, NULL);
}

/* Takes a connection to the login if the list has one, and otherwise the one that has been there longest. */
static struct sql_conn *take_from(struct sql_pool *pool, struct sql_conn **list, const struct sql_login *login)
{
    pthread_mutex_lock(&pool->lock);
    struct sql_conn **link = list;
    while (*link && (*link)->login != login && (*link)->next)
        link = &(*link)->next;
    struct sql_conn *conn = *link;
    if (conn)
        *link = conn->next;
    pthread_mutex_unlock(&pool->lock);
    return conn;
}

static void put_in(struct sql_pool *pool, struct sql_conn **list, struct sql_conn *conn)
{
    pthread_mutex_lock(&pool->lock);
    conn->next = *list;
    *list = conn;
    pthread_mutex_unlock(&pool->lock);
}

void sql_pool_destroy(struct sql_pool *pool)
{
    sql_pool_close_idle(pool);
    for (struct sql_conn *conn; (conn = take_from(pool, &pool->kept, NULL));)
        sql_disconnect(conn);
    pthread_mutex_destroy(&pool->lock);
    arena_free(&pool->arena);
}

static const char *credential(const char *from_job, const char *from_url)
{
    return from_job && *from_job ? from_job : from_url ? from_url : "";
}

struct sql_login *sql_pool_login(struct sql_pool *pool, const char *url, struct err *err)
{
    for (struct sql_known_login *known = pool->logins; known; known = known->next)
        if (strcmp(known->url, url) == 0)
            return &known->login;
    struct sql_known_login *known = ARENA_NEW(&pool->arena, struct sql_known_login, 1);
    if (!known) {
        err_no_memory(err);
        return NULL;
    }
    struct sql_login *login = &known->login;
    *login = (struct sql_login){
        .driver = pool->driver, .host = pool->host, .session = pool->config->session, .arena = &pool->arena};
    if (!url_parse(&login->url, url, &pool->arena, err))
        return NULL;
    if (url_word_index(pool->driver->schemes, login->url.scheme) < 0) {
        err_record(err, ERR_CONFIG, "a jdbc:%s: URL does not name %s %s database", login->url.scheme,
                   strchr("AEIOU", *pool->driver->name) ? "an" : "a", pool->driver->name);
        return NULL;
    }
    login->user = credential(pool->config->username, url_get(&login->url, "user"));
    login->password = credential(pool->config->password, url_get(&login->url, "password"));
    if (login->url.tenant)
        login->user = arena_printf(&pool->arena, "%s:%s", login->url.tenant, login->user);
    if (!login->user) {
        err_no_memory(err);
        return NULL;
    }
    if (!pool->driver->read_url(login, err))
        return NULL;
    known->url = url;
    known->next = pool->logins;
    pool->logins = known;
    return login;
}

const char *sql_pool_url_of(const struct sql_login *login)
{
    return ((const struct sql_known_login *)login)->url;
}

void sql_pool_inspect(const struct sql_pool *pool)
{
    for (const struct sql_known_login *known = pool->logins; known && pool->driver->inspect; known = known->next)
        pool->driver->inspect(&known->login, pool->purpose);
}

static struct sql_conn *take_kept(struct sql_keeper keeper, struct sql_login *login)
{
    struct err ignored;
    struct sql_conn *conn = keeper.pool ? take_from(keeper.pool, &keeper.pool->kept, keeper.login) : NULL;
    if (conn && conn->login == keeper.login && sql_conn_pass(conn, login, &ignored))
        return conn;
    sql_disconnect(conn);
    return NULL;
}

struct sql_conn *sql_pool_take(struct sql_pool *pool, struct sql_login *login, struct err *err)
{
    struct sql_conn *conn = take_from(pool, &pool->idle, login);
    if (conn && conn->login == login)
        return conn;
    /* An idle connection is closed for each new one, so a job over many shards holds no more than it has channels. */
    sql_disconnect(conn);
    conn = take_kept(pool->keeper, login);
    return conn ? conn : sql_connect(login, pool->purpose, err);
}

void sql_pool_give(struct sql_pool *pool, struct sql_conn *conn)
{
    if (!conn || conn->broken)
        sql_disconnect(conn);
    else
        put_in(pool, &pool->idle, conn);
}

void sql_pool_close_idle(struct sql_pool *pool)
{
    struct sql_keeper keeper = pool->keeper;
    struct err ignored;
    for (struct sql_conn *conn; (conn = take_from(pool, &pool->idle, NULL));) {
        if (keeper.pool && !host_stopping(pool->host) && sql_conn_pass(conn, keeper.login, &ignored))
            put_in(keeper.pool, &keeper.pool->kept, conn);
        else
            sql_disconnect(conn);
    }
}

bool sql_pool_may_retry(struct sql_pool *pool, int *attempts, struct err *err)
{
    if (err->kind != ERR_TRANSIENT || ++*attempts >= PLANNING_ATTEMPTS)
        return false;
    log_warn("%s; trying again", err->text);
    return host_pause(pool->host, (int64_t)PLANNING_PAUSE_MS * *attempts, err);
}

struct sql_conn *sql_pool_open(struct sql_pool *pool, struct sql_login *login, enum sql_purpose purpose,
                               struct err *err)
{
    for (int attempts = 0;;) {
        struct sql_conn *conn =
            purpose == pool->purpose ? sql_pool_take(pool, login, err) : sql_connect(login, purpose, err);
        if (conn || !sql_pool_may_retry(pool, &attempts, err))
            return conn;
    }
}

bool sql_pool_session_zone(struct sql_pool *pool, struct sql_login *login, const struct zone **zone, struct err *err)
{
    *zone = NULL;
    if (!login || !login->driver->session_zone)
        return true;
    struct sql_conn *conn = sql_pool_open(pool, login, pool->purpose, err);
    if (conn)
        *zone = login->driver->session_zone(conn, err);
    sql_pool_give(pool, conn);
    return *zone != NULL;
}
