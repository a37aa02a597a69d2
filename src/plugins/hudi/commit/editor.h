/* editor.h: the right to change a table, and what is done to it between writes. One thread uses it. */
#ifndef PLUGINS_HUDI_COMMIT_EDITOR_H
#define PLUGINS_HUDI_COMMIT_EDITOR_H

#include "codec/compress/block.h"
#include "plugins/hudi/table/groups.h"

/* In a heartbeat, in Hudi's lock file, and as a key in a plan. */
#define OUR_MARK "rowferry"

/* By Hudi's rule, a writer that gives no sign for this long is dead. */
enum { LONGEST_SILENCE_MS = 120000 };

struct editor {
    struct hudi_table *table;
    enum block_codec codec;
    size_t threads;
    int64_t wait_ms;
    size_t keep_commits, compact_after; /* With 0, nothing is cleaned, or compacted. */
    bool shared;                        /* Hudi's own writers may be at work. */
    struct claim *claim;
    const char *location;
    struct editor *next_claimant;
};

/* Keeps other runs of Rowferry out until editor_release, or the end of the process. ERR_HELD after `wait_ms`. */
MUST_USE bool editor_claim(struct editor *editor, struct err *err);
MUST_USE bool editor_check_claim(const struct editor *editor, struct err *err);
void editor_release(struct editor *editor);

/* The lock that Hudi's own writers take for a moment, where they are set up to share a table. */
MUST_USE bool editor_lock(const struct editor *editor, struct err *err);
MUST_USE bool editor_check_lock(const struct editor *editor, struct err *err);
void editor_unlock(const struct editor *editor);

MUST_USE bool editor_new_instant(const struct editor *editor, const struct timeline *timeline, enum action action,
                                 struct instant *instant, struct err *err);

/* A heartbeat tells Hudi's writers that an instant is alive, and later runs of ours that it was ours. */
MUST_USE bool editor_beat(const struct editor *editor, const char *time, struct err *err);
/* Removes an instant's markers, and then its heartbeat. */
MUST_USE bool editor_forget(const struct editor *editor, const char *time, struct err *err);

/* All of these start from a loaded timeline, and leave it loaded. */

/* ERR_HELD if another program is still writing after `wait_ms`. */
MUST_USE bool await_other_writers(struct editor *editor, struct err *err);
/* Rolls dead writes back, and finishes what a killed run had planned. ERR_HELD while another program is writing. */
MUST_USE bool recover_table(struct editor *editor, struct err *err);

MUST_USE bool compact_if_due(struct editor *editor, struct err *err);
/* Leaves another program's plan to that program. */
MUST_USE bool compact_as_planned(struct editor *editor, struct instant instant, struct err *err);

MUST_USE bool clean_if_due(struct editor *editor, struct err *err);
MUST_USE bool clean_as_planned(struct editor *editor, struct instant instant, struct err *err);

MUST_USE bool archive_if_due(struct editor *editor, struct err *err);
/* The value in the newest archived commit whose extraMetadata has the key, or NULL. It needs no claim. */
MUST_USE bool archive_find_metadata(const struct hudi_table *table, const char *key, struct arena *arena,
                                    const char **value, struct err *err);

/* Appends `"key":"text"`, after a comma unless an object has just begun. */
void add_json_member(struct buf *out, const char *key, const char *text);
/* A comma, unless a list or an object has just begun. */
void add_json_comma(struct buf *out);

#endif
