#include "tools/migrate/target/journal.h"

#include "sql/text.h"

#define VERSION "1"

static const char *const kind_names[] = {
    [ENTRY_VERSION] = "version", [ENTRY_TABLE] = "table", [ENTRY_OBJECT] = "object", [ENTRY_REFUSED] = "refused",
    [ENTRY_FILLED] = "filled",   [ENTRY_SETUP] = "setup", [ENTRY_PAUSED] = "paused", [ENTRY_LOADED] = "loaded"};

static bool remember(struct journal *journal, struct journal_entry entry)
{
    struct journal_entry *grown =
        arena_grow(journal->target->login->arena, journal->entries, journal->count, sizeof entry);
    if (!grown)
        return false;
    journal->entries = grown;
    grown[journal->count++] = entry;
    return true;
}

bool journal_read(struct journal *journal, struct migration_side *target, bool exists, struct err *err)
{
    struct sql_rows rows = {.arena = target->login->arena};
    *journal = (struct journal){target, .exists = exists};
    if (exists &&
        !sql_execute(target->conn, "SELECT kind, name, body FROM " SQL_MIGRATION_TABLE " ORDER BY place", &rows, err))
        return err_wrap(err, "reading the table " SQL_MIGRATION_TABLE);
    for (size_t row = 0; row < rows.rows; row++) {
        size_t kind = 0;
        while (kind < COUNT_OF(kind_names) && strcmp(kind_names[kind], sql_cell_text(&rows, row, 0)) != 0)
            kind++;
        if (kind == COUNT_OF(kind_names) ||
            (row == 0 && (kind != ENTRY_VERSION || strcmp(sql_cell_text(&rows, 0, 1), VERSION) != 0)))
            return err_set(err, ERR_CONFIG,
                           "the target's table " SQL_MIGRATION_TABLE " is not one that this release of Rowferry wrote");
        if (!remember(journal, (struct journal_entry){(enum entry_kind)kind, sql_cell_text(&rows, row, 1),
                                                      sql_cell_text(&rows, row, 2)}))
            return err_no_memory(err);
    }
    return true;
}

const struct journal_entry *journal_find(const struct journal *journal, enum entry_kind kind)
{
    for (size_t i = 0; i < journal->count; i++)
        if (journal->entries[i].kind == kind)
            return &journal->entries[i];
    return NULL;
}

void journal_add_statement(struct buf *sql, struct journal *journal, struct journal_entry entry)
{
    buf_printf(sql, "INSERT INTO " SQL_MIGRATION_TABLE " VALUES (%zu, '%s', ", journal->count, kind_names[entry.kind]);
    sql_add_text(sql, journal->target->driver, entry.name);
    buf_add_text(sql, ", ");
    sql_add_text(sql, journal->target->driver, entry.text);
    buf_add_char(sql, ')');
    sql->failed |= !remember(journal, entry);
}

bool journal_add(struct journal *journal, struct journal_entry entry, struct err *err)
{
    AUTO_BUF sql = {0};
    journal_add_statement(&sql, journal, entry);
    return sql_run(journal->target->conn, &sql, NULL, err);
}

static bool replace_entries(struct journal *journal, const char *request, const struct journal_entry *entries,
                            size_t count, struct err *err)
{
    struct sql_conn *conn = journal->target->conn;
    journal->entries = NULL;
    journal->count = 0;
    if (!sql_runf(conn, NULL, err, "%s", conn->driver->begin) ||
        !sql_execute(conn, "DELETE FROM " SQL_MIGRATION_TABLE, NULL, err))
        return false;
    if (!journal_add(journal, (struct journal_entry){ENTRY_VERSION, VERSION, request}, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!journal_add(journal, entries[i], err))
            return false;
    return sql_execute(conn, "COMMIT", NULL, err);
}

bool journal_start(struct journal *journal, const char *request, const struct journal_entry *entries, size_t count,
                   struct err *err)
{
    struct migration_side *target = journal->target;
    if (!journal->exists && !sql_runf(target->conn, NULL, err,
                                      "CREATE TABLE " SQL_MIGRATION_TABLE
                                      " (place integer PRIMARY KEY, kind varchar(20), name %1$s, body %1$s)",
                                      target->application->long_text))
        return err_wrap(err, "creating the table " SQL_MIGRATION_TABLE);
    journal->exists = true;
    return replace_entries(journal, request, entries, count, err) ||
           err_wrap(err, "writing the table " SQL_MIGRATION_TABLE);
}

bool journal_remove(struct journal *journal, struct err *err)
{
    journal->exists = false;
    return sql_execute(journal->target->conn, "DROP TABLE " SQL_MIGRATION_TABLE, NULL, err);
}
