/* timeline.h: the instants in a table's .hoodie folder, which decide what is committed. Once it is loaded, any thread
 * may read it. */
#ifndef PLUGINS_HUDI_TABLE_TIMELINE_H
#define PLUGINS_HUDI_TABLE_TIMELINE_H

#include "plugins/hudi/table/files.h"

#define INSTANT_SIZE 24

struct zone;

enum action {
    ACTION_COMMIT,
    ACTION_DELTACOMMIT,
    ACTION_REPLACECOMMIT,
    ACTION_COMPACTION,
    ACTION_LOGCOMPACTION,
    ACTION_CLEAN,
    ACTION_ROLLBACK,
    ACTION_SAVEPOINT,
    ACTION_RESTORE,
    ACTION_INDEXING,
};

enum instant_stage { REQUESTED, INFLIGHT, COMPLETED };

struct instant {
    char time[INSTANT_SIZE];
    enum action action;
    bool reached[COMPLETED + 1]; /* The stages for which it has a file. */
    bool clustering;             /* A replacecommit that is pending and has a plan. */
    bool empty_plan;             /* A compaction that is pending, and whose plan is empty so far. */
};

/* A file group that is about to go: a compaction or a clustering is pending for it, or a replacecommit has replaced it
 * and only cleaning remains. */
struct pending_action {
    const char *group; /* "partition/id" */
    const struct instant *instant;
};

struct timeline {
    struct store *store;
    const char *folder;
    struct arena arena;
    struct instant *items; /* Oldest first. */
    size_t count;
    const char *start;              /* The time of the first commit. Older instants have been archived. */
    struct pending_action *pending; /* Sorted by group. */
    size_t pending_count;
    struct file_list temporary_files; /* Hidden files that a killed run of ours has left. */
};

/* Reads the timeline afresh. Earlier pointers into it become invalid. */
MUST_USE bool timeline_load(struct timeline *timeline, struct err *err);

static inline bool instant_writes(const struct instant *instant)
{
    return instant->action <= ACTION_LOGCOMPACTION;
}

static inline bool instant_is_commit(const struct instant *instant)
{
    return instant_writes(instant) && instant->reached[COMPLETED];
}

static inline bool instant_is_pending_write(const struct instant *instant)
{
    return instant->action <= ACTION_REPLACECOMMIT && !instant->reached[COMPLETED] && !instant->clustering;
}

/* The action in the name of the instant's file at that stage: a compaction ends as a commit. */
const char *instant_action_name(const struct instant *instant, enum instant_stage stage);

/* The instant that writes data at that time, or NULL. */
const struct instant *timeline_find(const struct timeline *timeline, const char *time);
bool timeline_has_committed(const struct timeline *timeline, const char *time);
/* The commit that is `back` before the newest, or NULL. */
const struct instant *timeline_commit_from_end(const struct timeline *timeline, size_t back);
/* The replacecommit that has replaced the group, or the compaction or clustering that is pending for it, or NULL. */
const struct instant *timeline_pending_action(const struct timeline *timeline, const char *group);

/* The path of the instant's file at that stage. NULL when memory runs out. */
const char *timeline_path(const struct timeline *timeline, const struct instant *instant, enum instant_stage stage,
                          struct arena *arena);
/* The file's content, be it JSON or Avro. An empty file is an empty object, unless it is a commit. It waits a few
 * seconds for a new file to become whole. */
const struct json *timeline_read(const struct timeline *timeline, const struct instant *instant,
                                 enum instant_stage stage, struct arena *arena, struct err *err);

bool instant_is_near_now(const struct instant *instant, const struct zone *zone, int64_t within_ms);
/* Makes an instant whose time is `lag_ms` behind the clock, but later than every other instant. */
MUST_USE bool timeline_new_instant(const struct timeline *timeline, const struct zone *zone, int64_t lag_ms,
                                   enum action action, struct instant *instant, struct err *err);
/* Writes the instant's file for that stage. `content` is NULL or JSON, which an Avro `schema` turns into a container
 * file. The file appears whole. */
MUST_USE bool timeline_publish(const struct timeline *timeline, struct instant *instant, enum instant_stage stage,
                               const char *schema, const struct buf *content, struct err *err);
MUST_USE bool timeline_remove(const struct timeline *timeline, const struct instant *instant, enum instant_stage stage,
                              struct err *err);
/* Removes the files of an instant that has not completed: first the inflight one, then the requested one. */
MUST_USE bool timeline_remove_pending(const struct timeline *timeline, const struct instant *instant, struct err *err);

#endif
