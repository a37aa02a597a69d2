/* endpoint.h: since 1.1. How a plugin becomes a side of `rowferry copy`, `verify` and `tables`.
 *
 * Those commands build an ordinary job from two addresses. A reader or a writer whose `struct plugin` has an `endpoint`
 * declares there which addresses are its own, and turns one into its parameters. A reader and a writer of one system
 * share one `struct endpoint_type`. All calls come on one thread, before the job is loaded, in this order:
 *
 *     [claims], parse             for the source, and then for the target
 *     [check]                     for the source, and then for the target
 *     read                        for the source: adds the job's entries
 *     [gather]                    for the source, if it has added several and the target is a database
 *     write                       for the target: once for each entry
 *     [finish]                    for the target
 *
 * Whatever they make lives in the draft's arena, and the caller checks the draft's `failed`. */
#ifndef ROWFERRY_ENDPOINT_H
#define ROWFERRY_ENDPOINT_H

#include "rowferry/draft.h"
#include "rowferry/host.h"
#include "rowferry/options.h"

enum endpoint_side { ENDPOINT_SOURCE, ENDPOINT_TARGET };

/* How an address goes on after its scheme. */
enum address_form {
    ADDRESS_SERVER, /* scheme://user:password@host:port/name?key=value, where the name has no slash. */
    ADDRESS_STORE,  /* scheme://user:password@host:port/some/path?key=value */
    ADDRESS_FILE,   /* scheme:path?key=value, for one local file. */
};

/* An address in its parts. It holds no secret: each is in an environment variable, and stands here as the ${env:NAME}
 * that the job's loader fills. */
struct endpoint_address {
    enum endpoint_side side;
    const char *scheme;          /* In lower case. "file" for a plain path, and for "-". */
    const char *user, *password; /* NULL where there is none. */
    const char *host, *path;     /* As written. The host has its port, and is "" for a local path. */
    struct json options;         /* An object with the query's other keys, unescaped. Empty with `keeps_query`. */
    const char *query;           /* With `keeps_query`: those keys as written, joined by "&". Otherwise "". */
};

enum endpoint_kind {
    ENDPOINT_DATABASE, /* It has tables with names and types. */
    ENDPOINT_FILES,
    ENDPOINT_PIPE,
};

/* The flags that a side honours. The command refuses the others, so none is ignored in silence. */
enum endpoint_ability {
    ENDPOINT_FILTERS = 1U << 0,      /* A source takes --where. */
    ENDPOINT_INCREMENTS = 1U << 1,   /* A source takes --incremental. */
    ENDPOINT_APPENDS = 1U << 2,      /* A target takes --mode append. */
    ENDPOINT_UPSERTS = 1U << 3,      /* A target takes --mode upsert and --key. */
    ENDPOINT_REPLACES = 1U << 4,     /* A target takes --mode replace. */
    ENDPOINT_ADDS_COLUMNS = 1U << 5, /* A target follows its source's columns, and takes --add-columns and the like. */
    ENDPOINT_COMPRESSES = 1U << 6,   /* A target takes --compress. */
    ENDPOINT_NEEDS_KEY = 1U << 7,    /* A target keeps its rows by a key, and so takes --key in every mode. */
};

/* One side. `parse` finds `type`, `shown`, `identity` and `path` filled from the address, and the rest empty. */
struct endpoint {
    const struct endpoint_type *type;
    enum endpoint_kind kind;
    unsigned abilities;
    const char *shown; /* For messages, without credentials. */
    /* Tells it from others, so that a copy onto itself is refused. For a local file, its whole path. The name of a
     * copy's saved progress is made from the source's, so it must stay the same from release to release. */
    const char *identity;
    const char *path;
    struct json access; /* An object with the parameters that reach it, such as the login. */
    bool local;         /* `path` is on this machine. */
    bool single;        /* A target that holds one table, in the order of its rows: one file, or a pipe. */
    bool parallel;      /* A target that loads one table faster from several channels. */
    bool folds_case;    /* A target that may take names which differ only in letter case for one table. */
    const void *own;    /* For the type's own use. */
};

/* What `copy` does with a target that has rows. */
enum copy_mode { COPY_INTO_EMPTY, COPY_APPEND, COPY_UPSERT, COPY_REPLACE };

/* The flags for delimited text, as they were typed. NULL leaves the choice to the data, or to the default. */
struct text_flags {
    const char *encoding, *delimiter, *quote, *header, *skip_lines, *null_text, *decimal, *dates, *text_columns;
    void *reserved[7];
};

/* The command's flags, as they were typed. NULL is the default. The source honours `tables` and `excluded`. `where` is
 * the filter for all tables, and `incremental` is "" where only rules name the cursors. */
struct copy_flags {
    struct strings tables, excluded;
    const char *to, *key, *where, *mode, *incremental, *format, *source_format, *compress;
    bool resume, add_columns, widen, no_widen;
    struct strings renamed, dropped; /* The former as OLD=NEW. */
    struct text_flags text;
    struct json own; /* An object with the value of each `struct endpoint_flag` that was given; true for a switch. */
};

/* One reader and one writer in the job. */
struct copy_entry {
    /* The name of the reader, which starts as that of the plugin whose address it was. The same for the writer. */
    const char *reader_name, *writer_name;
    struct json reader, writer; /* Their parameters. Each starts as its side's `access`. */
    const char *table;          /* The target's table, not quoted. "@table" stands for each source table's name. */
    const char *source_table;   /* Optional: the source's own name for it. */
    bool unnamed_columns;       /* The names of the source's columns are made up, so pair them by position. */
    bool reads_text;            /* The flags for text describe this source, and so not the target. */
    /* For `rowferry tables`. A source that sets `format` has measured the table, so its reader is not asked. */
    const char *format;
    uint64_t bytes, files;
    struct copy_entry *next;
};

struct copy;

/* The command fills this table. Plugins call the copy_* functions below. */
struct copy_calls {
    struct copy_entry *(*add_entry)(struct copy *copy, const char *table, struct err *err);
    const char *(*name_table)(struct copy *copy, const char *own, bool alone);
    bool (*add_claimed)(struct copy *copy, const char *path, bool *claimed, struct err *err);
    const void *(*configure)(struct copy *copy, struct json *parameters, struct err *err);
};

/* A copy's job while it is being built. For `rowferry tables` the target has no type, and is an empty database. */
struct copy {
    const struct copy_calls *calls;
    const struct copy_flags *flags;
    struct draft *draft;
    struct endpoint *source, *target;
    enum copy_mode mode;
    struct copy_entry *entries;
    bool names_only;         /* `rowferry tables` wants no columns, so nothing need be read to find them. */
    bool filtered;           /* --where or a rule gives some table a filter. */
    const struct host *host; /* During `read`, for a source that connects in order to list its tables. */
};

/* A flag of one type's own, such as --query. It is refused unless the side that declares it is in use. */
struct endpoint_flag {
    const char *name;  /* After "--". A table ends with {0}. */
    const char *value; /* What the help calls the value; NULL for a switch. */
    const char *help;
    void *reserved[3];
};

struct endpoint_type {
    /* In lower case, with spaces between. May be NULL with `claims` or `formats`. */
    const char *schemes;
    enum address_form form;
    bool keeps_query; /* The query goes on into a URL, so it is not taken apart. */
    /* The password's key, "password" if NULL. One that the URL lacks comes from $ROWFERRY_SOURCE_<KEY> or
     * $ROWFERRY_TARGET_<KEY>, or else from `password_variable`, which is that of the system's own client, or NULL. */
    const char *password_key, *password_variable;
    /* NULL, or the values of --format that it takes, with spaces between. A type without `schemes` gets each path of a
     * store for which one of them is given. */
    const char *formats;
    const struct endpoint_flag *source_flags, *target_flags; /* Each may be NULL. */
    /* Optional: whether a path of a store is of this type, by its ending or its content, and so no plain files. */
    bool (*claims)(const struct endpoint_address *address);
    /* Completes `*endpoint`, and connects to nothing. A wrong address is ERR_CONFIG. */
    bool (*parse)(const struct endpoint_address *address, struct endpoint *endpoint, struct draft *draft,
                  struct err *err);
    /* Optional: refuses, as ERR_CONFIG, flags that do not go together on this side. */
    bool (*check)(struct copy *copy, enum endpoint_side side, struct err *err);
    /* For a reader: calls copy_add_entry for each table, or once for all, and sets each entry's `reader`. */
    bool (*read)(struct copy *copy, struct err *err);
    /* For a writer: sets the entry's `writer`, so that a missing target is created, and `copy->mode` is followed. */
    bool (*write)(struct copy *copy, struct copy_entry *entry, struct err *err);
    /* Optional, for a writer: checks all the entries together. */
    bool (*finish)(struct copy *copy, struct err *err);
    /* Optional, for a reader: sets the empty reader of `all` to one that gives the tables of all the entries, under
     * their own names. One writer then sees them together, as foreign keys need. False if it cannot. */
    bool (*gather)(struct copy *copy, struct copy_entry *all);
    void *reserved[6];
};

/* Appends an entry whose target is `table`. NULL takes that of --to, or else "@table". */
static inline struct copy_entry *copy_add_entry(struct copy *copy, const char *table, struct err *err)
{
    return copy->calls->add_entry(copy, table, err);
}

/* For a source that lists its own tables: gives the target's name for the table `own`, or NULL if --table or --exclude
 * leaves it out. Where the table is `alone`, there is nothing to choose from, so a plain --table gives it its name. */
static inline const char *copy_name_table(struct copy *copy, const char *own, bool alone)
{
    return copy->calls->name_table(copy, own, alone);
}

/* During `read`, for a store: lets the type that `claims` a path below the source add its entries, if there is one. */
static inline bool copy_add_claimed(struct copy *copy, const char *path, bool *claimed, struct err *err)
{
    return copy->calls->add_claimed(copy, path, claimed, err);
}

/* During `read`: fills the secrets into `parameters`, and gives the source's reader's config for them. With that and
 * `copy->host`, the plugin can connect as its `create` would. */
static inline const void *copy_configure(struct copy *copy, struct json *parameters, struct err *err)
{
    return copy->calls->configure(copy, parameters, err);
}

/* For a target with ENDPOINT_ADDS_COLUMNS: sets the writer's addColumns, widenColumns, renamedColumns and
 * droppedColumns from the flags. */
void copy_put_column_flags(struct copy *copy, struct json *writer) EXPORTED(copy_put_column_flags);

#endif
