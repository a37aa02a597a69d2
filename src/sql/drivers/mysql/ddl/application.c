/* A database's views, routines, triggers and the like, and what the server can make of another's. */
#include "sql/ddl/application.h"

#include "base/text/wildcard.h"
#include "sql/drivers/mysql/my.h"
#include "sql/text.h"

/* Those that change what a routine does, and that MySQL and MariaDB both have. */
#define SHARED_MODES                                                                                              \
    "ALLOW_INVALID_DATES ANSI_QUOTES ERROR_FOR_DIVISION_BY_ZERO HIGH_NOT_PRECEDENCE IGNORE_SPACE "                \
    "NO_AUTO_VALUE_ON_ZERO NO_BACKSLASH_ESCAPES NO_ENGINE_SUBSTITUTION NO_UNSIGNED_SUBTRACTION NO_ZERO_DATE "     \
    "NO_ZERO_IN_DATE ONLY_FULL_GROUP_BY PAD_CHAR_TO_FULL_LENGTH PIPES_AS_CONCAT REAL_AS_FLOAT STRICT_ALL_TABLES " \
    "STRICT_TRANS_TABLES"
/* Only one of them has these, and the other must refuse an object that depends on them. */
#define OWN_MODES \
    "ORACLE MSSQL EMPTY_STRING_IS_NULL SIMULTANEOUS_ASSIGNMENT TIME_TRUNCATE_FRACTIONAL TIME_ROUND_FRACTIONAL"

static bool find_abilities(struct sql_conn *conn, unsigned *abilities, const char **dialect, struct err *err)
{
    const struct my_conn *my = my_conn_of(conn);
    unsigned long version = mysql_get_server_version(my->mysql);
    (void)err;
    *dialect = my->mariadb ? "mariadb" : "mysql";
    *abilities =
        CAN_ADD_CONSTRAINTS | CAN_IGNORE_CASE | CAN_COMPUTE_ON_READ | CAN_RENEW_COLUMNS | NEEDS_EQUAL_KEY_TYPES;
    /* Older servers take a check, and ignore it. */
    if (version >= (my->mariadb ? 100201 : 80016))
        *abilities |= CAN_CHECK;
    if (!my->mariadb)
        *abilities |= CAN_COMPUTE_NOT_NULL | (version >= 80013 ? CAN_INDEX_EXPRESSIONS : 0);
    return true;
}

static const char *set_modes(const char *modes, struct arena *arena)
{
    AUTO_BUF kept = {0};
    for (struct bytes rest = bytes_of(modes), mode; bytes_next_part(&rest, ',', &mode);)
        if (sql_token_is((struct sql_token){SQL_TOKEN_WORD, mode}, SHARED_MODES " " OWN_MODES))
            buf_printf(&kept, "%s%.*s", kept.size > 0 ? "," : "", BYTES_ARGS(mode));
    return arena_printf(arena, "SET sql_mode = '%s'", buf_text(&kept));
}

/* The target may lack the definer's account, and only an administrator may name another than their own. */
static const char *without_definer(const char *statement, struct arena *arena)
{
    AUTO_BUF kept = {0};
    const char *at = statement;
    struct sql_token token = sql_next_token_in(SYNTAX_MYSQL, &at);
    buf_add_text(&kept, "CREATE ");
    while (token.kind != SQL_TOKEN_END && !sql_token_is(token, "sql view function procedure aggregate trigger event "
                                                               "sequence package")) {
        if (sql_token_is(token, "algorithm") && sql_take_token(&at, "=") && sql_next_token(&at).kind == SQL_TOKEN_WORD)
            buf_printf(&kept, "%.*s ", BYTES_ARGS(bytes_between(token.text.data, at)));
        token = sql_next_token_in(SYNTAX_MYSQL, &at);
    }
    return kept.failed ? NULL : arena_printf(arena, "%s%s", buf_text(&kept), token.text.data);
}

static void describe_sequence(struct sql_object *object, struct arena *arena)
{
    AUTO_BUF name = {0};
    buf_add_quoted(&name, bytes_of(object->name), '\'');
    object->phase = PHASE_TYPES;
    object->drop = arena_printf(arena, "DROP SEQUENCE IF EXISTS %s", object->name);
    /* SETVAL never moves a sequence back. */
    object->position =
        arena_printf(arena, "SELECT CONCAT('DO SETVAL(', %s, ', ', next_not_cached_value, ', 0)') FROM %s",
                     buf_text(&name), object->name);
}

enum { KIND, NAME, TABLE, IS_OWN };

/* information_schema has these statements too, but with their escapes and their wide characters damaged. */
static bool describe(struct sql_conn *conn, const struct sql_rows *listed, size_t row, struct sql_object *object,
                     struct err *err)
{
    struct sql_rows shown = {.arena = listed->arena};
    const char *kind = object->kind;
    if (!sql_runf(conn, &shown, err, "SHOW CREATE %s %s", kind, object->name) && !sql_may_go_on(conn, err))
        return false;
    bool has_modes = !word_is_in(kind, "view sequence");
    const char *statement = sql_cell(&shown, 0, !has_modes ? 1 : strcmp(kind, "event") == 0 ? 3 : 2);
    if (!statement) {
        object->not_made = "the source does not show it to this user";
        return true;
    }
    object->sql = without_definer(statement, shown.arena);
    object->compound = has_modes;
    if (has_modes)
        object->setup = set_modes(sql_cell_text(&shown, 0, 1), shown.arena);
    if (strcmp(kind, "event") == 0)
        object->not_made = "it would start to change the target at once; create it at the cut-over";
    if (strcmp(kind, "sequence") == 0)
        describe_sequence(object, shown.arena);
    /* A trigger cannot be switched off, and only its definer can be sure to make it again. */
    if (strcmp(kind, "trigger") == 0 && sql_cell_int(listed, row, IS_OWN)) {
        object->pause = arena_printf(shown.arena, "DROP TRIGGER %s", object->name);
        object->resume = statement;
    }
    return (object->sql && (object->setup || !has_modes)) || err_no_memory(err);
}

static bool add_objects(struct sql_conn *conn, const char *query, enum sql_phase phase, struct sql_objects *objects,
                        struct err *err)
{
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_execute(conn, query, &rows, err))
        return false;
    for (size_t row = 0; row < rows.rows; row++) {
        AUTO_BUF name = {0};
        sql_add_name(&name, conn->driver, sql_cell_text(&rows, row, NAME));
        struct sql_object object = {sql_cell_text(&rows, row, KIND), buf_keep(&name, rows.arena, err), phase,
                                    .table = sql_cell(&rows, row, TABLE)};
        if (!object.name || !describe(conn, &rows, row, &object, err))
            return false;
        if (!sql_objects_add(objects, object, rows.arena, err))
            return false;
    }
    return true;
}

/* Whether a line of SHOW GRANTS gives one of the privileges on the whole database. Its name may be a pattern there. */
static bool grants(const char *line, const char *privileges, const char *database)
{
    bool listed = false;
    struct sql_token token;
    while ((token = sql_next_token_in(SYNTAX_MYSQL, &line)).kind != SQL_TOKEN_END && !sql_token_is(token, "on"))
        listed |= sql_token_is(token, privileges);
    AUTO_BUF name = {0};
    AUTO_BUF pattern = {0};
    sql_add_token_value(&name, SYNTAX_MYSQL, sql_next_token_in(SYNTAX_MYSQL, &line));
    for (const char *at = buf_text(&name); *at; at++) {
        bool escaped = *at == '\\' && at[1];
        at += escaped;
        buf_add_char(&pattern, (char)(escaped ? *at : *at == '%' ? '*' : *at == '_' ? '?' : *at));
    }
    return listed && starts_with(line, ".*") && wildcard_matches(buf_bytes(&pattern), database);
}

/* The server lists these objects only for a user with some right over them, and says nothing of the others. */
static bool add_unseen(struct sql_conn *conn, struct sql_objects *objects, struct err *err)
{
    static const struct {
        const char *name, *privileges, *advice;
    } kinds[] = {
        {"triggers", "all trigger", "this user would not be shown them; with the privilege TRIGGER they are migrated"},
        {"routines", "all execute routine show_routine",
         "this user would not be shown them; with the privilege EXECUTE they are listed"},
        {"events", "all event", "this user would not be shown them; with the privilege EVENT they are listed"},
    };
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_execute(conn, "SHOW GRANTS", &rows, err))
        return sql_may_go_on(conn, err);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        bool granted = false;
        for (size_t row = 0; row < rows.rows; row++)
            granted |= grants(sql_cell_text(&rows, row, 0), kinds[i].privileges, conn->login->url.database);
        struct sql_object unseen = {"any", kinds[i].name, PHASE_TRIGGERS, .not_made = kinds[i].advice};
        if (!granted && !sql_objects_add(objects, unseen, rows.arena, err))
            return false;
    }
    return true;
}

static bool list_objects(struct sql_conn *conn, struct sql_objects *objects, struct err *err)
{
    static const struct {
        const char *query;
        enum sql_phase phase;
    } lists[] = {
        {"SELECT LOWER(ROUTINE_TYPE), ROUTINE_NAME FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = DATABASE() "
         "ORDER BY 1, 2",
         PHASE_VIEWS},
        {"SELECT LOWER(TABLE_TYPE), TABLE_NAME, IF(TABLE_TYPE = 'VIEW', TABLE_NAME, NULL) FROM "
         "information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND CONCAT(TABLE_TYPE) IN ('VIEW', 'SEQUENCE') "
         "ORDER BY 2",
         PHASE_VIEWS},
        {"SELECT 'trigger', TRIGGER_NAME, EVENT_OBJECT_TABLE, DEFINER = CURRENT_USER() FROM "
         "information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE() ORDER BY 3, ACTION_ORDER, 2",
         PHASE_TRIGGERS},
        {"SELECT 'event', EVENT_NAME FROM information_schema.EVENTS WHERE EVENT_SCHEMA = DATABASE() ORDER BY 2",
         PHASE_TRIGGERS},
    };
    *objects = (struct sql_objects){0};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (!add_objects(conn, lists[i].query, lists[i].phase, objects, err))
            return false;
    return add_unseen(conn, objects, err);
}

const struct sql_application mysql_application = {
    .session = "SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', "
               "sql_quote_show_create = 1, foreign_key_checks = 1, time_zone = '+00:00'",
    .find_abilities = find_abilities,
    .list_objects = list_objects,
    .long_text = "longtext CHARACTER SET utf8mb4",
};
