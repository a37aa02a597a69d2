#include "sql/drivers/postgresql/wal/inspection.h"

#include "base/log.h"
#include "codec/hash.h"
#include "sql/drivers/postgresql/wal/compare.h"
#include "sql/drivers/postgresql/wal/fields.h"
#include "sql/drivers/postgresql/wal/place.h"

struct finding {
    struct tracked_table *table; /* NULL for a new one. */
    uint64_t revision;
    const char *present; /* The catalogue's text for it; NULL if it is gone. */
};

static bool add_finding(struct inspection *inspection, struct tracked_table *table, const char *present,
                        struct err *err)
{
    struct finding *findings =
        arena_grow(&inspection->arena, inspection->findings, inspection->count, sizeof *findings);
    const char *kept = present ? arena_string(&inspection->arena, present) : NULL;
    if (!findings || (present && !kept))
        return err_no_memory(err);
    findings[inspection->count++] = (struct finding){table, table ? table->revision : 0, kept};
    inspection->findings = findings;
    return true;
}

/* Sets `*stays` unless it is gone under its name. `text` is the catalogue's, or NULL. */
static bool inspect_tracked(struct inspection *inspection, struct tracked_table *table, const char *text, bool *stays,
                            struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct wal_table before, present;
    *stays = text && table->seen == hash_bytes(bytes_of(text));
    if (*stays)
        return true;
    if (text &&
        !(wal_table_parse(table->text, &before, &scratch, err) && wal_table_parse(text, &present, &scratch, err)))
        return false;
    *stays = text && strcmp(before.schema, present.schema) == 0 && strcmp(before.name, present.name) == 0 &&
             present.is_partition <= before.is_partition;
    if (!*stays)
        return add_finding(inspection, table, NULL, err);
    const char *kept = wal_table_format(&present, &scratch, err);
    if (!kept)
        return false;
    if (strcmp(kept, table->text) != 0)
        return add_finding(inspection, table, text, err);
    table->seen = hash_bytes(bytes_of(text));
    return true;
}

static bool was_announced(const struct inspection *inspection, uint32_t oid)
{
    for (size_t at = 0; at < inspection->announced.size; at += sizeof oid)
        if (memcmp(inspection->announced.data + at, &oid, sizeof oid) == 0)
            return true;
    return false;
}

static bool unpublish(const struct log_job *job, struct sql_conn *conn, const struct sql_rows *listed, bool *any,
                      struct err *err)
{
    for (size_t i = 0; i < listed->rows; i++) {
        const char *name = sql_cell(listed, i, LISTED_OBSTACLE);
        if (name && !sql_runf(conn, NULL, err, "ALTER PUBLICATION %s DROP TABLE ONLY %s", job->name, name))
            return err_wrap(
                err, "%s has lost its replica identity, so the source refuses to update it while it is published",
                name);
        if (name)
            log_warn("%s can no longer be followed, and was taken out of the publication %s", name, job->name);
        *any |= name != NULL;
    }
    return true;
}

/* The listing has only the published tables whole. */
static bool read_whole(const struct log_job *job, struct sql_conn *conn, const struct sql_rows *listed, size_t row,
                       const char **text, struct err *err)
{
    struct sql_rows one = {.arena = listed->arena};
    *text = sql_cell(listed, row, LISTED_TABLE);
    if (*text || row == listed->rows)
        return true;
    if (!wal_list_tables(conn, job->name, (uint32_t)sql_cell_int(listed, row, LISTED_OID), &one, err))
        return false;
    *text = sql_cell(&one, 0, LISTED_TABLE);
    return true;
}

/* A table that has taken another's name comes after that one's end. */
static bool compare_all(struct inspection *inspection, const struct log_job *job, struct sql_conn *conn,
                        struct tracked *tracked, const struct sql_rows *listed, struct err *err)
{
    bool *stays = ARENA_NEW(listed->arena, bool, listed->rows + 1);
    const char *text;
    if (!stays)
        return err_no_memory(err);
    for (size_t i = 0, next = 0; i < tracked->count; i++) {
        struct tracked_table *table = &tracked->tables[i];
        while (next < listed->rows && sql_cell_int(listed, next, LISTED_OID) < table->oid)
            next++;
        size_t row = sql_cell_int(listed, next, LISTED_OID) == table->oid ? next : listed->rows;
        if (table->text && !(read_whole(job, conn, listed, row, &text, err) &&
                             inspect_tracked(inspection, table, text, &stays[row], err)))
            return false;
    }
    for (size_t row = 0; row < listed->rows; row++) {
        if (stays[row] || was_announced(inspection, (uint32_t)sql_cell_int(listed, row, LISTED_OID)) ||
            !job->selects(job->context, sql_cell_text(listed, row, LISTED_SCHEMA),
                          sql_cell_text(listed, row, LISTED_NAME)))
            continue;
        if (!read_whole(job, conn, listed, row, &text, err) || (text && !add_finding(inspection, NULL, text, err)))
            return false;
    }
    return true;
}

bool inspection_run(struct inspection *inspection, const struct log_job *job, struct sql_conn *conn,
                    struct tracked *tracked, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct sql_rows listed = {.arena = &scratch};
    struct wal_place present = {0};
    arena_free(&inspection->arena);
    *inspection = (struct inspection){.announced = inspection->announced};
    for (bool again = true; again;) {
        again = false;
        if (!wal_list_tables(conn, job->name, 0, &listed, err) || !unpublish(job, conn, &listed, &again, err))
            return false;
    }
    if (!compare_all(inspection, job, conn, tracked, &listed, err))
        return false;
    if (inspection->count > 0 && !wal_place_mark(conn, &present, err))
        return false;
    inspection->lsn = present.lsn;
    return true;
}

static bool announce_new(struct inspection *inspection, struct sql_conn *conn, struct tracked *tracked,
                         const struct wal_table *table, struct change_event *event, struct err *err)
{
    static const struct schema_change created = {.kind = SCHEMA_CREATED};
    buf_add(&inspection->announced, &table->oid, sizeof table->oid);
    *event = (struct change_event){EVENT_SCHEMA, fields_describe(conn, table, &tracked->arena, err),
                                   .schema_change = &created};
    return event->table && buf_ok(&inspection->announced, err);
}

bool inspection_take(struct inspection *inspection, struct sql_conn *conn, struct tracked *tracked,
                     struct change_event *event, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct finding finding = inspection->findings[inspection->next++];
    struct tracked_table *table = finding.table;
    struct wal_table present = {0};
    event->schema_change = NULL;
    if (inspection->next == inspection->count)
        inspection->lsn = 0;
    if (finding.present && !wal_table_parse(finding.present, &present, &scratch, err))
        return false;
    if (!table)
        return !finding.present || announce_new(inspection, conn, tracked, &present, event, err);
    /* A table that is gone stays gone, whatever the log has said of it since. */
    inspection->overtaken |= finding.present && table->revision != finding.revision;
    if (!table->text || (finding.present && table->revision != finding.revision))
        return true;
    if (!tracked_load(tracked, table, conn, err))
        return false;
    if (!finding.present)
        return tracked_drop(tracked, table, event, err);

    struct schema_change change = {0};
    size_t *sources = ARENA_NEW(&scratch, size_t, present.column_count);
    if (!sources)
        return err_no_memory(err);
    (void)compare_columns(&table->table, &present, sources);
    change.fills_values = compare_fills_values(&table->table, &present, sources);
    if (!compare_moves_rows(conn, &table->table, &present, &change.moves_rows, err))
        return false;
    return tracked_alter(tracked, table, conn, &present, change, event, err);
}

void inspection_free(struct inspection *inspection)
{
    arena_free(&inspection->arena);
    buf_free(&inspection->announced);
}
