#include "sql/drivers/mysql/binlog/follow/transactions.h"

#include <stdlib.h>

#include "sql/drivers/mysql/binlog/numbers.h"
#include "sql/tokens.h"

struct prepared_transaction {
    struct buf xid;
    struct buf start; /* The place before it, as JSON. */
    struct row_spool spool;
    bool unreadable;
    struct prepared_transaction *next;
};

struct mapped_table {
    uint64_t id;
    const struct row_plan *plan;
};

bool transactions_open(struct transactions *all, const struct json *log, struct err *err)
{
    const struct json *from = json_get(log, "from");
    all->rereading = from != NULL;
    return place_read(log, &all->done, err) && place_read(from ? from : log, &all->read, err);
}

static void free_prepared(struct prepared_transaction *prepared)
{
    buf_free(&prepared->xid);
    buf_free(&prepared->start);
    binlog_spool_free(&prepared->spool);
    free(prepared);
}

/* Reading by GTID starts at the beginning of a file, so an offset may lie before the one that is known. */
static void move_to(struct transactions *all, const struct binlog_offset *offset)
{
    if (!offset_reaches(&all->read.offset, offset))
        all->read.offset = *offset;
    all->rereading &= !offset_reaches(offset, &all->done.offset);
    if (all->rereading)
        return;
    bool known = offset_reaches(&all->done.offset, offset);
    all->moved |= !known;
    if (!known || (offset->created != 0 && offset_reaches(offset, &all->done.offset)))
        all->done.offset = *offset;
}

static bool add_gtid(struct binlog_place *place, const struct binlog_gtid *gtid, struct err *err)
{
    place->has_gtids &= !gtid->anonymous;
    return !place->has_gtids || gtids_add(&place->gtids, &gtid->id, err);
}

bool transactions_finish(struct transactions *all, const struct binlog_offset *offset, struct err *err)
{
    struct open_transaction *open = &all->open;
    if (!add_gtid(&all->read, &open->gtid, err))
        return false;
    if (!(open->old && all->done.gtids.by_domain) && !add_gtid(&all->done, &open->gtid, err))
        return false;
    all->rereading &= open->old;
    move_to(all, offset);
    tracker_commit(all->tracker);
    for (struct prepared_transaction **link = &all->prepared; all->decided; link = &(*link)->next) {
        if (*link == all->decided) {
            *link = all->decided->next;
            free_prepared(all->decided);
            all->decided = NULL;
            break;
        }
    }
    open->started = open->begun = open->is_xa = open->unreadable = all->committed = false;
    open->maps.size = open->savepoints.size = open->xid.size = 0;
    binlog_spool_cut(&open->spool, 0);
    return true;
}

static bool commit(struct transactions *all, const struct binlog_offset *offset, struct err *err)
{
    if (all->open.old)
        binlog_spool_cut(&all->open.spool, 0);
    all->committed = binlog_spool_remains(&all->open.spool) || tracker_has_events(all->tracker);
    return all->committed || transactions_finish(all, offset, err);
}

/* A transaction whose end never comes was cut short by a crash, and was rolled back. */
static void start(struct transactions *all, const struct binlog_gtid *gtid, const struct binlog_offset *offset)
{
    struct open_transaction *open = &all->open;
    binlog_spool_cut(&open->spool, 0);
    open->savepoints.size = 0;
    open->started = true;
    open->begun = gtid->begins;
    open->is_xa = gtid->prepares;
    open->gtid = *gtid;
    if (offset_shares_server(offset, &all->done.offset) && all->rereading)
        open->old = offset_reaches(&all->done.offset, offset);
    else
        open->old = (all->rereading || !all->done.gtids.by_domain) && all->done.has_gtids && !gtid->anonymous &&
                    gtids_contain(&all->done.gtids, &gtid->id);
}

static bool prepare(struct transactions *all, const struct binlog_offset *offset, struct err *err)
{
    struct prepared_transaction *prepared = calloc(1, sizeof *prepared), **last = &all->prepared;
    if (!prepared)
        return err_no_memory(err);
    while (*last)
        last = &(*last)->next;
    *last = prepared;
    prepared->xid = all->open.xid;
    prepared->spool = all->open.spool;
    prepared->unreadable = all->open.unreadable;
    all->open.xid = (struct buf){0};
    all->open.spool = (struct row_spool){0};
    struct json_writer json = json_compact(&prepared->start);
    json_begin_object(&json, NULL);
    place_write(&json, &all->read);
    json_end_object(&json);
    (void)buf_text(&prepared->start);
    return buf_ok(&prepared->start, err) && commit(all, offset, err);
}

static bool decide(struct transactions *all, struct bytes xid, bool commits, struct err *err)
{
    struct prepared_transaction *prepared = all->prepared;
    while (prepared && !bytes_equal(buf_bytes(&prepared->xid), xid))
        prepared = prepared->next;
    all->decided = prepared;
    if (!commits || all->open.old)
        return true;
    if (!prepared || prepared->unreadable)
        return log_refuse_gap(err, "the XA transaction %.*s was prepared before the job's position", BYTES_ARGS(xid));
    binlog_spool_free(&all->open.spool);
    all->open.spool = prepared->spool;
    prepared->spool = (struct row_spool){0};
    return true;
}

/* A name's quotes depend on the session's settings. */
static void add_savepoint_name(struct buf *out, struct bytes written)
{
    AUTO_BUF copy = {0};
    buf_add_bytes(&copy, written);
    const char *at = buf_text(&copy);
    sql_add_token_value(out, SYNTAX_MYSQL, sql_next_token_in(SYNTAX_MYSQL, &at));
    out->failed |= copy.failed;
}

static bool set_savepoint(struct open_transaction *open, struct bytes name, struct err *err)
{
    uint64_t size = htole64(binlog_spool_size(&open->spool));
    buf_add(&open->savepoints, &size, sizeof size);
    add_savepoint_name(&open->savepoints, name);
    buf_add_char(&open->savepoints, '\0');
    return buf_ok(&open->savepoints, err);
}

/* A savepoint from before the transaction's first row may be missing from the log. */
static bool roll_back_to(struct open_transaction *open, struct bytes written, struct err *err)
{
    AUTO_BUF name = {0};
    add_savepoint_name(&name, written);
    uint64_t size = 0;
    size_t kept = 0;
    for (struct wire in = wire_of(buf_bytes(&open->savepoints)); wire_left(&in) > 0;) {
        uint64_t mark = take_le(&in, 8);
        if (strcasecmp(wire_take(&in, strlen(in.at) + 1).data, buf_text(&name)) == 0) {
            size = mark;
            kept = open->savepoints.size - wire_left(&in);
        }
    }
    open->savepoints.size = kept;
    binlog_spool_cut(&open->spool, size);
    return buf_ok(&name, err);
}

static bool take_prefix(struct bytes *text, const char *prefix)
{
    size_t size = strlen(prefix);
    if (text->size < size || strncasecmp(text->data, prefix, size) != 0)
        return false;
    *text = (struct bytes){text->data + size, text->size - size};
    return true;
}

static bool ends_with(struct bytes text, const char *suffix)
{
    size_t size = strlen(suffix);
    return text.size >= size && memcmp(text.data + text.size - size, suffix, size) == 0;
}

static bool take_query(struct transactions *all, struct binlog_query query, const struct binlog_offset *offset,
                       struct err *err)
{
    struct open_transaction *open = &all->open;
    if (query.compressed && !binlog_inflate(query.text, &all->inflated, err))
        return false;
    struct bytes text = query.text = query.compressed ? buf_bytes(&all->inflated) : query.text;
    if (!open->started)
        start(all, &(struct binlog_gtid){.anonymous = true}, offset);
    bool ok = true;
    if (bytes_is(text, "BEGIN")) {
        open->begun = true;
    } else if (take_prefix(&text, "XA START ")) {
        open->begun = open->is_xa = true;
    } else if (take_prefix(&text, "XA END ")) {
        buf_set(&open->xid, text);
        ok = buf_ok(&open->xid, err);
    } else if (bytes_is(text, "COMMIT") || bytes_is(text, "ROLLBACK")) {
        open->begun = false;
        binlog_spool_cut(&open->spool, bytes_is(text, "COMMIT") ? binlog_spool_size(&open->spool) : 0);
    } else if (take_prefix(&text, "XA COMMIT ")) {
        ok = open->is_xa || decide(all, text, true, err);
        open->begun = false;
    } else if (take_prefix(&text, "XA ROLLBACK ")) {
        ok = decide(all, text, false, err);
        binlog_spool_cut(&open->spool, 0);
        open->begun = false;
    } else if (take_prefix(&text, "SAVEPOINT ")) {
        ok = set_savepoint(open, text, err);
    } else if (take_prefix(&text, "ROLLBACK TO ")) {
        ok = roll_back_to(open, text, err);
    } else {
        open->begun |= ends_with(text, " START TRANSACTION");
        ok = open->old || open->gtid.tentative || tracker_apply(all->tracker, &query, err);
    }
    return ok && (open->begun || commit(all, offset, err));
}

static bool take_map(struct transactions *all, const struct binlog_event *event, struct err *err)
{
    struct open_transaction *open = &all->open;
    struct mapped_table mapped = {.id = event->table_id};
    if (!open->started)
        return log_refuse_gap(err, "its position lies inside a transaction");
    if ((!open->old || open->is_xa) && !tracker_map(all->tracker, &event->as.map, &mapped.plan, err)) {
        if (!open->old)
            return false;
        open->unreadable = true;
    }
    buf_add(&open->maps, &mapped, sizeof mapped);
    return buf_ok(&open->maps, err);
}

static bool take_rows(struct open_transaction *open, const struct binlog_event *event, uint64_t offset, struct err *err)
{
    const struct mapped_table *maps = (void *)open->maps.data;
    size_t index = open->maps.size / sizeof *maps;
    while (index > 0 && maps[index - 1].id != event->table_id)
        index--;
    if (event->as.rows.ends_statement)
        open->maps.size = 0;
    if (event->as.rows.images.size == 0)
        return true;
    if (index == 0)
        return refuse_damaged("transaction, with rows of no table", err);
    struct spooled_rows rows = {maps[index - 1].plan, offset, event->as.rows};
    return !rows.plan || binlog_spool_add(&open->spool, &rows, err);
}

bool transactions_take(struct transactions *all, const struct binlog_event *event, const struct binlog_offset *offset,
                       struct err *err)
{
    switch (event->kind) {
    case BINLOG_GTID:
        start(all, &event->as.gtid, offset);
        return true;
    case BINLOG_QUERY:
        return take_query(all, event->as.query, offset, err);
    case BINLOG_MAP:
        return take_map(all, event, err);
    case BINLOG_ROWS:
        return take_rows(&all->open, event, offset->bytes, err);
    case BINLOG_COMMIT:
        return commit(all, offset, err);
    case BINLOG_PREPARE:
        return prepare(all, offset, err);
    default:
        all->open.started &= event->kind != BINLOG_ROTATE;
        if (!all->open.started)
            move_to(all, offset);
        return true;
    }
}

void transactions_write(const struct transactions *all, struct json_writer *json)
{
    json_begin_object(json, "log");
    place_write(json, &all->done);
    if (all->prepared) {
        json_put_raw(json, "from", all->prepared->start.data);
    } else if (all->rereading) {
        json_begin_object(json, "from");
        place_write(json, &all->read);
        json_end_object(json);
    }
    json_end_object(json);
}

void transactions_free(struct transactions *all)
{
    for (struct prepared_transaction *next; all->prepared; all->prepared = next) {
        next = all->prepared->next;
        free_prepared(all->prepared);
    }
    place_free(&all->read);
    place_free(&all->done);
    buf_free(&all->open.xid);
    buf_free(&all->open.maps);
    buf_free(&all->open.savepoints);
    binlog_spool_free(&all->open.spool);
    buf_free(&all->inflated);
}
