/* Compatible databases: systems that speak the protocol of MySQL or PostgreSQL. Their bulk paths differ from the
 * original's, so `fastPath` is off unless the job turns it on. Each keeps the default writeMode that it has in
 * DataX. */
#include "plugins/database/define.h"

static bool set_default(struct json *parameters, const char *key, const char *text, struct arena *arena,
                        struct err *err)
{
    const struct json *given = json_get(parameters, key);
    if (given && (given->kind != JSON_STRING || !is_blank(given->text.data)))
        return true;
    return json_set_string(parameters, key, text, arena) || err_no_memory(err);
}

static bool turn_off_fast_path(struct json *parameters, struct arena *arena, struct err *err)
{
    return set_default(parameters, "fastPath", "false", arena, err);
}

static bool rewrite_drds(struct json *parameters, struct arena *arena, struct err *err)
{
    if (!turn_off_fast_path(parameters, arena, err))
        return false;
    return set_default(parameters, "writeMode", "replace", arena, err);
}

static bool rewrite_hologres(struct json *parameters, struct arena *arena, struct err *err)
{
    const char *mode = json_get_string(parameters, "writeMode");
    if (mode && strcasecmp(mode, "ignore") == 0 && !json_set_string(parameters, "writeMode", "insert ignore", arena))
        return err_no_memory(err);
    return rewrite_drds(parameters, arena, err);
}

/* DataX reads obWriteMode alone, and takes any word but "insert" for an upsert. */
static bool rewrite_oceanbase(struct json *parameters, struct arena *arena, struct err *err)
{
    const char *mode = json_get_string(parameters, "obWriteMode");
    if (!turn_off_fast_path(parameters, arena, err))
        return false;
    return json_set_string(parameters, "writeMode", mode && strcmp(mode, "insert") == 0 ? mode : "update", arena) ||
           err_no_memory(err);
}

static const char *text_of(const struct json *parameters, const char *key)
{
    const struct json *value = json_get(parameters, key);
    return value && (value->kind == JSON_STRING || value->kind == JSON_NUMBER) ? value->text.data : "";
}

static bool rewrite_adbpg(struct json *parameters, struct arena *arena, struct err *err)
{
    static const char *const needed[] = {"host", "port", "database", "table"};
    if (json_get(parameters, "connection"))
        return turn_off_fast_path(parameters, arena, err);
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (is_blank(text_of(parameters, needed[i])))
            return err_set(err, ERR_CONFIG, "%s is required, but missing or empty", needed[i]);
    const char *schema = text_of(parameters, "schema");
    const char *url = arena_printf(arena, "jdbc:postgresql://%s:%s/%s", text_of(parameters, "host"),
                                   text_of(parameters, "port"), text_of(parameters, "database"));
    const char *table = arena_printf(arena, "%s%s%s", schema, *schema ? "." : "", text_of(parameters, "table"));
    struct json connection = {.kind = JSON_OBJECT};
    if (!json_set_string(&connection, "jdbcUrl", url, arena) || !json_set_string(&connection, "table", table, arena))
        return err_no_memory(err);
    if (!json_set(parameters, "connection", &connection, arena))
        return err_no_memory(err);
    return turn_off_fast_path(parameters, arena, err);
}

/* Only the plugin's `rewrite` reads such a key, so its value goes to a member that nothing reads. */
#define OWN_KEY(key, text)                                                                                         \
    {                                                                                                              \
        .name = (key), .type = OPT_STRING, .offset = offsetof(struct sql_writer_config, rewritten), .help = (text) \
    }
#define TUNING(key)                                                            \
    {                                                                          \
        .name = (key), .type = OPT_IGNORED, .help = "It tunes DataX's client." \
    }

static const struct opt oceanbase_reader_options[] = {
    {.type = OPT_INCLUDE, .nested = sql_reader_options},
    {.name = "partitionName", .type = OPT_REFUSED, .help = "Write `t PARTITION (p0)` as the table."},
    TUNING("readByPartition"),
    TUNING("readBatchSize"),
    TUNING("weakRead"),
    {0},
};

static const struct opt oceanbase_writer_options[] = {
    {.type = OPT_INCLUDE, .nested = sql_writer_options},
    OWN_KEY("obWriteMode", "`insert`, or by default `update`. It takes the place of `writeMode`."),
    {.name = "obUpdateColumns", .type = OPT_REFUSED, .help = "An upsert sets every column that is written."},
    TUNING("writerThreadCount"),
    TUNING("memstoreThreshold"),
    TUNING("directPath"),
    TUNING("rpcPort"),
    {0},
};

static const struct opt hologres_options[] = {
    {.type = OPT_INCLUDE, .nested = sql_writer_options},
    {.name = "arrayDelimiter", .type = OPT_REFUSED, .help = "Give an array as PostgreSQL's text, such as `{a,b}`."},
    TUNING("client"),
    {0},
};

static const struct opt adbpg_options[] = {
    {.type = OPT_INCLUDE, .nested = sql_writer_options},
    OWN_KEY("host", "With the next four, in place of `connection`."),
    OWN_KEY("port", "The server's port."),
    OWN_KEY("database", "The database's name."),
    OWN_KEY("schema", "The table's schema."),
    OWN_KEY("table", "The table to write."),
    {0},
};

#define READS(what, table) \
    .options = (table), .rewrite = turn_off_fast_path, .summary = "Reads " what ", with `fastPath` off by default."
#define LOADS(what, table, function) \
    .options = (table), .rewrite = (function), .summary = "Loads " what ", with `fastPath` off by default."

DATABASE_READER(oceanbasev10, MYSQL, READS("a MySQL tenant of OceanBase", oceanbase_reader_options));
DATABASE_WRITER(oceanbasev10, MYSQL, LOADS("a MySQL tenant of OceanBase", oceanbase_writer_options, rewrite_oceanbase));
DATABASE_READER(drds, MYSQL, READS("DRDS as MySQL", sql_reader_options));
DATABASE_WRITER(drds, MYSQL, LOADS("DRDS as MySQL, by `replace`", sql_writer_options, rewrite_drds));
DATABASE_WRITER(adbmysql, MYSQL, LOADS("AnalyticDB as MySQL", sql_writer_options, turn_off_fast_path));
DATABASE_READER(doris, MYSQL, READS("Doris as MySQL", sql_reader_options));
DATABASE_READER(starrocks, MYSQL, READS("StarRocks as MySQL", sql_reader_options));
DATABASE_WRITER(adbpg, POSTGRESQL, LOADS("AnalyticDB as PostgreSQL", adbpg_options, rewrite_adbpg));
DATABASE_WRITER(hologresjdbc, POSTGRESQL,
                LOADS("Hologres as PostgreSQL, by `replace`", hologres_options, rewrite_hologres));
DATABASE_READER(gaussdb, POSTGRESQL, READS("GaussDB as PostgreSQL", sql_reader_options));
DATABASE_WRITER(gaussdb, POSTGRESQL, LOADS("GaussDB as PostgreSQL", sql_writer_options, turn_off_fast_path));
DATABASE_READER(kingbasees, POSTGRESQL, READS("KingbaseES as PostgreSQL", sql_reader_options));
DATABASE_WRITER(kingbasees, POSTGRESQL, LOADS("KingbaseES as PostgreSQL", sql_writer_options, turn_off_fast_path));
