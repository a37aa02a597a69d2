/* parts.h: the state that the verifier's files share. */
#ifndef TOOLS_VERIFY_PARTS_H
#define TOOLS_VERIFY_PARTS_H

#include <pthread.h>

#include "engine/engine.h"
#include "tools/verify/record.h"
#include "tools/verify/verify.h"

enum { BUCKET_BITS = 10, BUCKETS = 1 << BUCKET_BITS };

/* One target table, and all the source's that feed it. */
struct comparison {
    struct verified_table result;
    const char *place;
    size_t width;           /* With the columns that are not compared. */
    size_t *positions;      /* Of the compared columns, in the first source table. */
    uint64_t sums[BUCKETS]; /* Of the source's hashes, less the target's. */
    uint64_t last_block;    /* Of its records in the scratch file; 0 if there is none. */
    bool incomplete;        /* Some records were not kept. */
    bool settled;           /* It takes no more rows. */
    bool *wanted;           /* On a second reading: the buckets whose records are kept. */
    bool target_taken;      /* By this reading. */
};

/* The rows of one side of one table, on their way into a comparison. It lives as long as its entry's writer. */
struct feed {
    struct comparison *comparison;
    struct read_back back;
    struct record_layout layout;
    const struct schema *from, *written; /* The source's; `written` is NULL where values keep their own types. */
    struct fit_rules fit;
    int channels;      /* For reading the target. */
    const char *path;  /* Of the writer's parameters. */
    struct feed *next; /* In the queue of targets. */
};

struct active_run {
    struct run *run;
    enum side side;
    struct active_run *next;
};

struct verifier {
    const struct job *job;
    struct verify_options options;
    uint64_t seed;
    struct verdict verdict;

    pthread_mutex_t lock; /* Guards the rest, and the comparisons. */
    pthread_cond_t changed;
    struct arena arena;
    struct comparison **comparisons;
    size_t comparison_count;
    struct comparison **fed; /* For each line of the source run's report. */
    size_t fed_count;
    const struct feed *reading; /* The first of the entry whose rows are moving, or NULL. */
    struct active_run *runs;
    bool stopping;
    bool second_reading, once_only;
    uint64_t rows[SIDES], shown_rejects;
    uint64_t ignored_found; /* By bit, the names in that option that some table has. */
    int scratch;
    uint64_t scratch_size;
};

/* verify.c */
/* Runs a job whose writer is one of the verifier's, with none of the settings that write or save anything.
 * `take` gets the report, whatever the outcome. */
typedef void report_taker(void *context, const struct report *report);
MUST_USE bool verify_run_side(struct verifier *verifier, struct job *job, enum side side, report_taker *take,
                              void *context, struct err *err);
/* The source has failed, and its own error must stand. */
void verify_stop_targets(struct verifier *verifier);
void verify_note_reject(struct verifier *verifier, enum side side, const char *summary);

/* verify_source.c: reads every entry's source, and meanwhile its targets. */
MUST_USE bool verify_read_sides(struct verifier *verifier, struct err *err);

/* verify_pairing.c: gives the feed its comparison, which may be new, and its layout. */
MUST_USE bool verify_pair(struct verifier *verifier, struct feed *feed, const struct table *source, struct arena *arena,
                          struct err *err);
/* Once all tables are paired: each column to be ignored is in one of them. */
MUST_USE bool verify_check_ignored(const struct verifier *verifier, struct err *err);

/* verify_target.c: reads targets on threads of its own, with a bounded number of channels in all. */
struct target_readers;
struct target_readers *target_readers_start(struct verifier *verifier, int channels, size_t tables, struct err *err);
/* Any thread. Does nothing if that comparison's target was asked for before. */
void target_readers_add(struct target_readers *readers, struct feed *feed, int channels);
/* Waits for all that was added, unless the verifier is stopping. Accepts NULL. */
void target_readers_end(struct target_readers *readers);

/* verify_sink.c: the tasks of the verifier's writers. */
/* Tables for a writer's `describe`, under which the engine leaves every value as it is. */
MUST_USE bool sink_describe(const struct source *source, struct target *target, struct arena *arena, struct err *err);
void *sink_open(struct verifier *verifier, const struct feed *feed, enum side side, const struct host *host,
                struct err *err);
bool sink_write(void *task, struct batch *batch, struct err *err);
bool sink_commit(void *task, const struct progress *progress, enum durability *durability, struct err *err);
void sink_close(void *task);
/* Visits the records that were kept under the sums that are not zero. */
typedef bool record_visitor(void *context, enum side side, struct bytes record, struct err *err);
MUST_USE bool sink_each_suspect(struct verifier *verifier, const struct comparison *comparison, record_visitor *visit,
                                void *context, struct err *err);

/* verify_changes.c: the values that the source's run changes and counts, by table. */
/* What this thread counts from now on is the feed's; with NULL it is that of the verifier's `reading`. */
void verify_count_changes_for(const struct feed *feed);
/* The run's `on_adjustment`. */
void verify_note_change(void *context, const struct host *host, const struct adjustment_report *change);

/* verify_examine.c: finds the differences among those records. */
MUST_USE bool verify_examine(struct verifier *verifier, struct comparison *comparison, struct err *err);

/* verify_report.c */
enum difference_kind { DIFFERENCE_MISSING, DIFFERENCE_EXTRA, DIFFERENCE_CHANGED };
struct difference {
    enum difference_kind kind;
    uint64_t count;
    struct bytes records[SIDES]; /* Only of the sides that have the row. */
};
void difference_write_text(struct buf *out, const struct verified_table *table, const struct difference *difference);
void difference_write_json(struct buf *out, const struct verified_table *table, const struct difference *difference);

#endif
