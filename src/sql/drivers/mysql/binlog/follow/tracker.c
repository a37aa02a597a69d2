#include "sql/drivers/mysql/binlog/follow/tracker.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "sql/drivers/mysql/binlog/ddl/alter.h"
#include "sql/drivers/mysql/binlog/ddl/compare.h"
#include "sql/drivers/mysql/binlog/ddl/statement.h"
#include "sql/drivers/mysql/binlog/describe.h"
#include "sql/drivers/mysql/binlog/follow/names.h"
#include "sql/drivers/mysql/charsets.h"
#include "sql/text.h"

#define MEMBER_PREFIX "table:"

enum { MODE_REAL_AS_FLOAT = 1, MODE_NO_BACKSLASH_ESCAPES = 1 << 20, SHOWN_CHARACTERS = 300 };

struct tracker {
    const struct log_job *job;
    struct arena arena;
    struct sql_login login;
    struct sql_conn *conn; /* Only while a statement needs it, since an idle one would time out. */
    bool mariadb, announces;
    bool uncommitted; /* Some table differs from the position. */
    struct known_tables tables;
    struct buf events;
    size_t events_taken;
    const char *statement; /* The start of the one that is being applied. */
};

static struct my_conn *connection(struct tracker *tracker, struct err *err)
{
    if (!tracker->conn)
        tracker->conn = sql_connect(&tracker->login, SQL_READ, err);
    return my_conn_of(tracker->conn);
}

static void disconnect(struct tracker *tracker)
{
    sql_disconnect(tracker->conn);
    tracker->conn = NULL;
}

static bool define(struct tracker *tracker, struct known_table *known, const struct binlog_table *table,
                   struct err *err)
{
    struct my_conn *conn = connection(tracker, err);
    known->plan = NULL;
    return conn && binlog_describe(conn, table, &known->now, err);
}

static bool load_member(struct tracker *tracker, const struct json *member, struct err *err)
{
    const struct binlog_table *table = table_read(json_get(member, "definition"), &tracker->arena, err);
    struct known_table *known =
        table ? names_get(&tracker->tables, bytes_of(table->name.schema), bytes_of(table->name.table), err) : NULL;
    if (!known || !define(tracker, known, table, err))
        return false;
    const struct json *shadow = json_get(member, "shadow");
    if (shadow && !(known->shadow = table_read(shadow, &tracker->arena, err)))
        return false;
    known->saved = table;
    known->saved_shadow = known->shadow;
    known->member = arena_string(&tracker->arena, member->key.data + strlen(MEMBER_PREFIX));
    return known->member || err_no_memory(err);
}

static bool load(struct tracker *tracker, const struct json *position, struct err *err)
{
    struct sql_rows rows = {.arena = &tracker->arena};
    struct my_conn *conn = connection(tracker, err);
    if (!conn || !sql_execute(&conn->base, "SELECT @@lower_case_table_names", &rows, err))
        return false;
    tracker->mariadb = conn->mariadb;
    tracker->tables = (struct known_tables){.arena = &tracker->arena, .any_case = sql_cell_int(&rows, 0, 0) != 0};
    for (size_t i = 0; i < position->count; i++) {
        const struct json *member = &position->items[i];
        if (member->kind != JSON_NULL && starts_with(member->key.data, MEMBER_PREFIX) &&
            !load_member(tracker, member, err))
            return false;
    }
    disconnect(tracker);
    return true;
}

struct tracker *tracker_open(const struct log_job *job, const struct json *position, bool announces, struct err *err)
{
    struct tracker *tracker = calloc(1, sizeof *tracker);
    if (!tracker) {
        err_no_memory(err);
        return NULL;
    }
    const struct sql_login *login = job->login;
    tracker->job = job;
    tracker->announces = announces;
    tracker->login = (struct sql_login){login->driver,   login->host,    login->url,      login->user,
                                        login->password, login->session, &tracker->arena, .settings = login->settings};
    if (load(tracker, position, err))
        return tracker;
    tracker_close(tracker);
    return NULL;
}

struct sql_login *tracker_login(struct tracker *tracker)
{
    return &tracker->login;
}

static bool queue(struct tracker *tracker, struct change_event event, struct err *err)
{
    buf_add(&tracker->events, &event, sizeof event);
    return buf_ok(&tracker->events, err);
}

static bool queue_change(struct tracker *tracker, const struct event_table *table, struct schema_change change,
                         struct err *err)
{
    struct schema_change *kept = ARENA_NEW(&tracker->arena, struct schema_change, 1);
    if (!kept)
        return err_no_memory(err);
    *kept = change;
    kept->statement = tracker->statement ? arena_string(&tracker->arena, tracker->statement) : NULL;
    return queue(tracker, (struct change_event){EVENT_SCHEMA, table, .schema_change = kept}, err);
}

bool tracker_has_events(const struct tracker *tracker)
{
    return tracker->events_taken < tracker->events.size;
}

struct change_event tracker_take_event(struct tracker *tracker)
{
    struct change_event event;
    memcpy(&event, tracker->events.data + tracker->events_taken, sizeof event);
    tracker->events_taken += sizeof event;
    return event;
}

/* A new table's snapshot brings its definition, so the event has only its name. */
static bool announce(struct tracker *tracker, struct known_table *known, struct err *err)
{
    struct binlog_name name = known->name;
    known->announced = true;
    if (!tracker->announces || names_find_owner(&tracker->tables, name) ||
        !tracker->job->selects(tracker->job->context, name.schema, name.table))
        return true;
    struct event_table *table = ARENA_NEW(&tracker->arena, struct event_table, 1);
    if (!table)
        return err_no_memory(err);
    *table = (struct event_table){{bytes_of(name.schema), bytes_of(""), bytes_of(name.table)},
                                  .schema = {.named = true, .table_name = name.table}};
    return queue_change(tracker, table, (struct schema_change){.kind = SCHEMA_CREATED}, err);
}

bool tracker_map(struct tracker *tracker, const struct binlog_map *map, const struct row_plan **plan, struct err *err)
{
    struct known_table *known = names_get(&tracker->tables, map->schema, map->table, err);
    *plan = NULL;
    if (!known)
        return false;
    if (!known->now.table)
        return known->announced || announce(tracker, known, err);
    if (!known->plan || !bytes_equal(known->layout, map->layout)) {
        known->layout =
            (struct bytes){arena_copy(&tracker->arena, map->layout.data, map->layout.size), map->layout.size};
        if (!known->layout.data)
            return err_no_memory(err);
        known->plan = rows_plan(&known->now, known->layout, &tracker->arena, err);
    }
    *plan = known->plan;
    return known->plan || err_wrap(err, "table %s", known->member);
}

static void set_shadow(struct tracker *tracker, struct known_table *owner, const struct binlog_table *shadow)
{
    owner->shadow = shadow;
    owner->changed = tracker->uncommitted = true;
}

/* The tracked table whose shadow has this name, or NULL. */
static struct known_table *shadowed_by(const struct tracker *tracker, struct binlog_name name)
{
    struct known_table *owner = names_find_owner(&tracker->tables, name);
    return owner && owner->shadow && names_equal(&tracker->tables, owner->shadow->name.table, name.table) ? owner
                                                                                                          : NULL;
}

static struct known_table *find_tracked(const struct tracker *tracker, struct binlog_name name)
{
    struct known_table *known = names_find(&tracker->tables, bytes_of(name.schema), bytes_of(name.table));
    return known && known->now.table ? known : NULL;
}

static bool drop(struct tracker *tracker, struct known_table *known, struct err *err)
{
    const struct event_table *before = known->now.described;
    known->now = (struct row_source){0};
    known->announced = false;
    set_shadow(tracker, known, NULL);
    return queue_change(tracker, before, (struct schema_change){SCHEMA_DROPPED, .before = before}, err);
}

static bool replace(struct tracker *tracker, struct known_table *known, const struct binlog_table *after,
                    bool moves_rows, struct err *err)
{
    struct row_source before = known->now;
    size_t *sources = ARENA_NEW(&tracker->arena, size_t, after->column_count);
    struct binlog_table *settled = table_copy(after, false, &tracker->arena);
    if (!sources || !settled)
        return err_no_memory(err);
    settled->name = before.table->name;
    struct schema_change change = {SCHEMA_ALTERED, before.described, sources, .moves_rows = moves_rows};
    ddl_compare(before.table, after, sources, &change);
    set_shadow(tracker, known, NULL);
    return define(tracker, known, settled, err) && queue_change(tracker, known->now.described, change, err);
}

/* Gives whether any name has changed. */
static bool rename_parent_columns(const struct known_tables *tables, struct binlog_key *key, struct binlog_name parent,
                                  const struct binlog_table *after)
{
    bool renamed = false;
    if (key->kind != KEY_FOREIGN || !names_equal(tables, key->parent.table, parent.table) ||
        !names_equal(tables, key->parent.schema, parent.schema))
        return false;
    for (size_t i = 0; i < key->column_count; i++) {
        const char *old = key->parent_columns[i];
        for (size_t k = 0; k < after->column_count; k++)
            if (after->columns[k].origin && strcasecmp(after->columns[k].origin, old) == 0)
                key->parent_columns[i] = after->columns[k].name;
        renamed |= strcmp(key->parent_columns[i], old) != 0;
    }
    return renamed;
}

/* A child's foreign key names the columns of its parent. */
static bool rename_in_children(struct tracker *tracker, const struct binlog_table *parent, struct err *err)
{
    bool any = false;
    for (size_t i = 0; i < parent->column_count; i++)
        any |= parent->columns[i].origin && strcmp(parent->columns[i].origin, parent->columns[i].name) != 0;
    for (size_t i = 0; any && i < tracker->tables.count; i++) {
        struct known_table *known = tracker->tables.items[i];
        if (!known->now.table)
            continue;
        struct binlog_table *child = table_copy(known->now.table, false, &tracker->arena);
        if (!child)
            return err_no_memory(err);
        bool renamed = false;
        for (size_t k = 0; k < child->key_count; k++)
            renamed |= rename_parent_columns(&tracker->tables, &child->keys[k], parent->name, parent);
        if (renamed && !replace(tracker, known, child, false, err))
            return false;
    }
    return true;
}

static bool refuse(const struct tracker *tracker, const struct known_table *known, const char *why, struct err *err)
{
    return err_set(err, ERR_FATAL, "table %s cannot be followed past \"%s\": %s; copy the table again", known->member,
                   tracker->statement, why);
}

static bool alter(struct tracker *tracker, const struct ddl_step *step, struct ddl_parser *parser, struct err *err)
{
    struct known_table *known = find_tracked(tracker, step->name), *owner = shadowed_by(tracker, step->name);
    bool moves_rows = step->moves_rows;
    if (!known) {
        /* A shadow that is not understood is forgotten, and its swap then brings a new table. */
        const struct binlog_table *shadow = owner ? ddl_alter(parser, owner->shadow, true, &moves_rows) : NULL;
        if (owner)
            set_shadow(tracker, owner, moves_rows ? NULL : shadow);
        return true;
    }
    const struct binlog_table *after = ddl_alter(parser, known->now.table, false, &moves_rows);
    if (!after)
        return refuse(tracker, known, "Rowferry does not understand the statement", err);
    return replace(tracker, known, after, moves_rows, err) && rename_in_children(tracker, after, err);
}

static bool create(struct tracker *tracker, const struct ddl_step *step, struct ddl_parser *parser, struct err *err)
{
    struct known_table *known =
        names_get(&tracker->tables, bytes_of(step->name.schema), bytes_of(step->name.table), err);
    if (!known)
        return false;
    if (known->now.table && step->if_new)
        return true;
    if (known->now.table && !drop(tracker, known, err))
        return false;
    struct known_table *owner = names_find_owner(&tracker->tables, known->name);
    if (!owner)
        return announce(tracker, known, err);
    if (!word_is_in(strrchr(known->name.table, '_'), "_gho _new"))
        return true;
    struct binlog_table *shadow = NULL;
    if (!step->other.table)
        shadow = ddl_create(parser, known->name);
    else if (find_tracked(tracker, step->other) == owner)
        shadow = table_copy(owner->now.table, false, &tracker->arena);
    for (size_t i = shadow && step->other.table ? shadow->key_count : 0; i-- > 0;)
        if (shadow->keys[i].kind == KEY_FOREIGN) /* LIKE leaves those out. */
            memmove(&shadow->keys[i], &shadow->keys[i + 1], (--shadow->key_count - i) * sizeof *shadow->keys);
    if (shadow)
        shadow->name = known->name;
    set_shadow(tracker, owner, shadow);
    return true;
}

static struct known_table *start_renaming(struct tracker *tracker, struct binlog_name name, struct err *err)
{
    struct known_table *known = names_get(&tracker->tables, bytes_of(name.schema), bytes_of(name.table), err);
    if (known && !known->renamed) {
        known->renamed = true;
        known->holder = known;
    }
    return known;
}

static bool rename_table(struct tracker *tracker, const struct ddl_step *step, struct err *err)
{
    struct known_table *from = start_renaming(tracker, step->name, err);
    struct known_table *to = from ? start_renaming(tracker, step->other, err) : NULL;
    if (!to)
        return false;
    struct known_table *moved = from->holder;
    from->holder = NULL;
    to->holder = moved;
    return true;
}

/* Both tools copy rows with INSERT IGNORE, so a new unique key may drop some. */
static bool finish_renaming(struct tracker *tracker, struct known_table *known, struct err *err)
{
    known->renamed = false;
    if (known->holder == known)
        return true;
    if (known->holder && shadowed_by(tracker, known->holder->name) == known)
        return replace(tracker, known, known->shadow, ddl_adds_unique_key(known->now.table, known->shadow), err);
    if (known->now.table && !drop(tracker, known, err))
        return false;
    return !known->holder || announce(tracker, known, err);
}

static bool finish_renames(struct tracker *tracker, struct ddl_steps steps, struct err *err)
{
    for (size_t i = 0; i < 2 * steps.count; i++) {
        const struct ddl_step *step = &steps.items[i / 2];
        if (step->kind != STEP_RENAME)
            continue;
        struct binlog_name name = i % 2 ? step->other : step->name;
        struct known_table *known = names_find(&tracker->tables, bytes_of(name.schema), bytes_of(name.table));
        if (known && known->renamed && !finish_renaming(tracker, known, err))
            return false;
    }
    for (size_t i = 0; i < steps.count; i++) {
        struct known_table *owner =
            steps.items[i].kind == STEP_RENAME ? shadowed_by(tracker, steps.items[i].name) : NULL;
        if (owner)
            set_shadow(tracker, owner, NULL);
    }
    return true;
}

/* A write to another table of a tracked one's database counts too, since a view or a trigger may pass it on. */
static bool check_write(const struct tracker *tracker, const struct ddl_step *step, const char *text, struct err *err)
{
    for (size_t i = 0; i < tracker->tables.count; i++) {
        const struct known_table *known = tracker->tables.items[i];
        if (!known->now.table)
            continue;
        if (step->kind == STEP_WRITE_ANYWHERE || names_equal(&tracker->tables, known->name.schema, step->name.schema) ||
            (step->kind == STEP_WRITE_NAMED && sql_mentions(text, known->name.schema)))
            return refuse(tracker, known, "it is logged without its rows, so set binlog_format = ROW for all clients",
                          err);
    }
    return true;
}

static bool drop_schema(struct tracker *tracker, const char *schema, struct err *err)
{
    for (size_t i = 0; i < tracker->tables.count; i++) {
        struct known_table *known = tracker->tables.items[i];
        if (known->now.table && names_equal(&tracker->tables, known->name.schema, schema) && !drop(tracker, known, err))
            return false;
    }
    return true;
}

static bool truncate_table(struct tracker *tracker, const struct known_table *known, struct err *err)
{
    return queue(tracker, (struct change_event){EVENT_CHANGE, known->now.described, .operation = ROW_TRUNCATE}, err);
}

static bool apply_step(struct tracker *tracker, const struct ddl_step *step, struct ddl_parser parser, const char *text,
                       struct err *err)
{
    struct known_table *known = find_tracked(tracker, step->name);
    parser.arena = &tracker->arena;
    parser.at = step->body;
    switch (step->kind) {
    case STEP_CREATE:
        return create(tracker, step, &parser, err);
    case STEP_ALTER:
        return alter(tracker, step, &parser, err);
    case STEP_RENAME:
        return rename_table(tracker, step, err);
    case STEP_DROP:
        if (shadowed_by(tracker, step->name))
            set_shadow(tracker, shadowed_by(tracker, step->name), NULL);
        return !known || drop(tracker, known, err);
    case STEP_DROP_SCHEMA:
        return drop_schema(tracker, step->name.schema, err);
    case STEP_TRUNCATE:
        return !known || truncate_table(tracker, known, err);
    default:
        return check_write(tracker, step, text, err);
    }
}

/* The statement is in its client's character set. */
static bool add_as_utf8(struct tracker *tracker, const struct binlog_query *query, struct buf *out, struct err *err)
{
    const MARIADB_CHARSET_INFO *info = mariadb_get_charset_by_nr(query->client_collation);
    bool ascii = true;
    for (size_t i = 0; i < query->text.size; i++)
        ascii &= (uint8_t)query->text.data[i] < 0x80;
    if (ascii || !info || starts_with(info->csname, "utf8") || strcmp(info->csname, "binary") == 0) {
        buf_add_bytes(out, query->text);
        return buf_ok(out, err);
    }
    struct my_conn *conn = connection(tracker, err);
    const struct my_charset *charset = conn ? my_charset_learn(conn, info->csname, err) : NULL;
    const char *iconv_name = charset ? my_charset_iconv_name(charset) : NULL;
    struct charset *converter = iconv_name ? charset_open(iconv_name, CHARSET_DECODE, err) : NULL;
    if (!charset || (iconv_name && !converter))
        return false;
    if (!my_charset_decode_value(charset, converter, query->text, out))
        buf_set(out, query->text);
    charset_close(converter);
    return buf_ok(out, err);
}

static bool apply_text(struct tracker *tracker, const char *text, struct ddl_parser parser, struct err *err)
{
    struct ddl_steps steps = ddl_read_statement(&parser);
    for (size_t i = 0; parser.failed && i < tracker->tables.count; i++) {
        const struct known_table *known = tracker->tables.items[i];
        if (known->now.table && sql_mentions(text, known->name.table))
            return refuse(tracker, known, "Rowferry does not understand the statement", err);
    }
    for (size_t i = 0; !parser.failed && i < steps.count; i++)
        if (!apply_step(tracker, &steps.items[i], parser, text, err))
            return false;
    return finish_renames(tracker, steps, err);
}

/* Values, and passwords in a table's options, are all in quotes, and stay out of messages. */
static const char *summarize(const char *text, struct arena *arena)
{
    struct bytes start = bytes_trim((struct bytes){text, strcspn(text, "'\"")});
    start.size = utf8_valid_prefix((struct bytes){start.data, MIN_OF(start.size, SHOWN_CHARACTERS)});
    return arena_printf(arena, "%.*s%s", BYTES_ARGS(start), is_blank(start.data + start.size) ? "" : " ...");
}

bool tracker_apply(struct tracker *tracker, const struct binlog_query *query, struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF converted = {0};
    AUTO_BUF normal = {0};
    if (!add_as_utf8(tracker, query, &converted, err))
        return false;
    ddl_add_normal_form(&normal, buf_bytes(&converted), !(query->sql_mode & MODE_NO_BACKSLASH_ESCAPES));
    struct ddl_parser parser = {.at = buf_text(&normal),
                                .arena = &arena,
                                .database = arena_copy(&arena, query->database.data, query->database.size),
                                .mariadb = tracker->mariadb,
                                .real_is_float = query->sql_mode & MODE_REAL_AS_FLOAT};
    tracker->statement = summarize(parser.at, &arena);
    bool ok = !normal.failed && parser.database && tracker->statement ? apply_text(tracker, parser.at, parser, err)
                                                                      : err_no_memory(err);
    tracker->statement = NULL;
    disconnect(tracker);
    return ok;
}

void tracker_commit(struct tracker *tracker)
{
    for (size_t i = 0; tracker->uncommitted && i < tracker->tables.count; i++) {
        struct known_table *known = tracker->tables.items[i];
        known->saved = known->now.table;
        known->saved_shadow = known->shadow;
    }
    tracker->uncommitted = false;
    tracker->events.size = tracker->events_taken = 0;
}

void tracker_write_member(struct json_writer *json, const char *name, const struct binlog_table *table,
                          const struct binlog_table *shadow)
{
    AUTO_BUF key = {0};
    buf_printf(&key, MEMBER_PREFIX "%s", name);
    json->out->failed |= key.failed;
    if (!table) {
        json_put_null(json, buf_text(&key));
        return;
    }
    json_begin_object(json, buf_text(&key));
    table_write(json, "definition", table);
    if (shadow)
        table_write(json, "shadow", shadow);
    json_end_object(json);
}

void tracker_write(const struct tracker *tracker, struct json_writer *json)
{
    for (size_t i = 0; i < tracker->tables.count; i++) {
        const struct known_table *known = tracker->tables.items[i];
        if (known->changed)
            tracker_write_member(json, known->member, known->saved, known->saved_shadow);
    }
}

void tracker_close(struct tracker *tracker)
{
    if (!tracker)
        return;
    disconnect(tracker);
    buf_free(&tracker->events);
    arena_free(&tracker->arena);
    free(tracker);
}
