/* job.h: a job, read from its file and checked. It is read-only once loaded, so any thread may use it.
 *
 * load/ turns the file's text into this struct, with the helpers for JSON trees and option tables in config/. The other
 * files here read its settings and schedule, find its plugins, and compute the fingerprints that tie saved progress to
 * it. */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include "base/buf.h"
#include "data/value_text.h"
#include "rowferry/plugin.h"

/* A reader, writer or transformer as the job names it. */
struct job_step {
    const struct plugin *plugin;
    const void *config; /* Filled from the plugin's option table. */
    const struct json *parameters;
    const char *path; /* "job.content[0].reader.parameter" */
    struct outline outline;
};

struct job_entry {
    struct job_step reader, writer;
    const struct job_step *transformers;
    size_t transformer_count;
    const struct table_rules *rules; /* The job's; NULL if it has none. */
    const char *source_name;         /* What the rules call its source, where that is no table. May be NULL. */
};

#define JOB_MAX_CHANNELS 512
#define NO_LIMIT (-1)

/* A database besides the source and the target. */
struct job_database {
    const char *url, *username, *password;
};

struct job_settings {
    int channels;                                                 /* At least 1. */
    int64_t bytes_per_second, records_per_second;                 /* For the whole job; 0 is no limit. */
    int64_t channel_bytes_per_second, channel_records_per_second; /* For each channel; 0 is no limit. */
    int64_t error_records;                                        /* Or NO_LIMIT. */
    double error_fraction;                                        /* Or NO_LIMIT. */
    int64_t logged_rejects;                                       /* How many the log shows, or NO_LIMIT. */
    int64_t stall_warning_ms, stall_timeout_ms;                   /* A timeout of 0 is none. */
    int64_t report_interval_ms;
    const char *reject_file; /* May be NULL. */
    bool dry_run, resume, keep_going;
    bool exact, staging;        /* As in `struct host`. */
    bool incremental;           /* `increment` or a rule names a cursor. */
    struct increment increment; /* Its column is NULL in a job that has none for all tables. */
    struct job_database state;  /* Its URL is NULL where progress is saved in the target. */
};

struct side_databases;

struct job {
    struct arena arena;
    struct job *original; /* NULL, or a job that this one was made from, and owns. */
    const char *name;     /* May be NULL. */
    const struct json *root;
    /* The job as written: before references are filled, values decrypted and core.json merged. */
    const struct json *written;
    const struct json *undated; /* `root` before its date variables were filled. */
    int64_t date_clock;         /* The time that the date variables stand for, in microseconds since 1970. */
    bool dated;                 /* The job has date variables. */
    bool unfilled;              /* The job is only being checked, so it lacks the configuration database's values. */
    const struct plugin *const *plugins;
    const struct side_databases *databases;
    const struct job_entry *entries;
    size_t entry_count;
    struct table_rules *table_rules; /* May be NULL. */
    struct job_settings settings;
    struct text_rules rules;
};

/* How a date variable starts. */
#define DATE_VARIABLE "${date:"

struct job_variable {
    const char *name, *value;
};

/* The environment variable that holds further variables as a JSON object, for values that no command line may show. */
#define JOB_VARIABLES_VARIABLE "ROWFERRY_VARIABLES"

/* Of several variables with one name, the last wins. */
struct job_variables {
    struct job_variable *items;
    size_t count;
};

/* The query that reads names and values from a configuration database. `sql` still holds @table and @project. */
struct settings_query {
    struct job_database database;
    const char *sql, *table, *project;
};

/* How to reach the databases that are neither source nor target: that of `setting.state`, and the configuration
 * database. */
struct side_databases {
    struct state_store *(*open_state)(const struct job_database *database, const struct host *host, const char *name,
                                      struct err *err);
    bool (*look_up)(const struct settings_query *query, const struct host *host, struct job_variables *found,
                    struct arena *arena, struct err *err);
};

void job_free(struct job *job); /* Accepts NULL. */

/* Appends the job as indented JSON, with no secret in it. */
void job_describe(const struct job *job, struct buf *out);

/* The `native` code of an error for an unknown plugin. No errno and no server uses a negative code. */
#define JOB_NO_SUCH_PLUGIN (-12)

/* Looks for a plugin in `plugins`, and then in the plugin folders. Without one of that kind and name it gives NULL and
 * ERR_CONFIG, which names the nearest. The plugin that it finds may be `unavailable`. */
const struct plugin *job_find_plugin(const struct plugin *const *plugins, enum plugin_kind kind, const char *name,
                                     struct err *err);
const char *plugin_kind_name(enum plugin_kind kind);

#endif
