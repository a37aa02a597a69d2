/* journal.h: the table rowferry_migration, which is in the target while a migration is under way. It lets a later run
 * tell what is Rowferry's own, and how far the migration has come. */
#ifndef TOOLS_MIGRATE_TARGET_JOURNAL_H
#define TOOLS_MIGRATE_TARGET_JOURNAL_H

#include "tools/migrate/core/side.h"

/* What an entry says. Its name and its text mean: */
enum entry_kind {
    ENTRY_VERSION, /* The format's version, and what was asked for. It is the first entry. */
    ENTRY_TABLE,   /* A table that is to be made, as SQL names it. It is ours only while it bears SQL_UNFINISHED. */
    ENTRY_OBJECT,  /* The key of an object that is made, and the statement that drops it. */
    ENTRY_REFUSED, /* The key of a table's clause, and the target's reason. */
    ENTRY_FILLED,  /* A table of the user's that was empty, and is being filled. */
    ENTRY_SETUP,   /* No name, and the statement that must run before that of the next entry. */
    ENTRY_PAUSED,  /* The key of a trigger that is stopped, and the statement that starts it again. */
    ENTRY_LOADED,  /* All rows are loaded. */
};

struct journal_entry {
    enum entry_kind kind;
    const char *name, *text; /* Never NULL. */
};

/* The entries live in the target's arena. */
struct journal {
    struct migration_side *target;
    bool exists;
    struct journal_entry *entries;
    size_t count;
};

/* `exists` says that the target has the table. */
MUST_USE bool journal_read(struct journal *journal, struct migration_side *target, bool exists, struct err *err);
/* The first entry of a kind, or NULL. */
const struct journal_entry *journal_find(const struct journal *journal, enum entry_kind kind);

/* Makes the table if need be, and replaces its entries by the version and those given, in one transaction. */
MUST_USE bool journal_start(struct journal *journal, const char *request, const struct journal_entry *entries,
                            size_t count, struct err *err);
MUST_USE bool journal_add(struct journal *journal, struct journal_entry entry, struct err *err);
/* Appends the statement for an entry, for a caller that runs it in one transaction with another. */
void journal_add_statement(struct buf *sql, struct journal *journal, struct journal_entry entry);
MUST_USE bool journal_remove(struct journal *journal, struct err *err);

#endif
