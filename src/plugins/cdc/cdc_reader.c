#include <stdlib.h>

#include "change/lookup.h"
#include "messaging/kafka/topic_feed.h"
#include "plugins/cdc/cdc.h"
#include "plugins/cdc/file_feed.h"
#include "plugins/cdc/stream.h"

struct config {
    struct topic_feed_config topics;
    struct strings paths;
    int format, unknown_columns;
    struct objects tables;
    bool follow;
    bool absent_is_null;
    const char *placeholder;
};

struct job {
    const struct config *config;
    const struct host *host;
    struct router router;
    struct stream_setup setup;
    struct field message;
    struct schema unrouted;
    struct table table; /* The one table that is declared. It counts only the messages that reach no table. */
    struct split split;
};

static void close_job(void *self)
{
    struct job *job = self;
    if (job->setup.feed)
        job->setup.feed->calls->close(job->setup.feed);
    router_free(&job->router);
    free(job);
}

static bool configure(struct job *job, struct err *err)
{
    const struct config *config = job->config;
    const struct host *host = job->host;
    bool from_files = config->paths.count > 0;
    if (from_files == (config->topics.topics.count > 0))
        return host_refuse(host, "topic", err, "give either topic, with bootstrapServers, or path");
    if (from_files && config->follow)
        return host_refuse(host, "follow", err, "only a topic can be followed");
    job->message = (struct field){.name = "message", .type = TYPE_TEXT};
    job->unrouted = (struct schema){.fields = &job->message, .count = 1};
    job->table = (struct table){(from_files ? config->paths : config->topics.topics).items[0], &job->unrouted};
    job->router.host = host;
    job->router.routing.unknown_columns = (enum unknown_columns)config->unknown_columns;
    job->router.routing.absent_is_null = config->absent_is_null;
    job->setup = (struct stream_setup){.router = &job->router,
                                       .format = (enum change_format)config->format,
                                       .follow = config->follow,
                                       .unrouted = &job->unrouted};
    if (!placeholder_init(&job->router.routing.placeholder, config->placeholder, &job->router.arena, err))
        return err_wrap(err, "%s.unavailableValue", host->path);
    if (!rules_read(&job->router.routing.rules, config->tables, host, &job->router.arena, err))
        return false;
    job->setup.feed = from_files ? file_feed_new(config->paths, host, err)
                                 : topic_feed_new(&config->topics, host, config->follow, err);
    return job->setup.feed != NULL;
}

static void *create_job(const void *config, const struct host *host, struct err *err)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    job->config = config;
    job->host = host;
    if (configure(job, err))
        return job;
    close_job(job);
    return NULL;
}

static const char *default_name(void *self)
{
    const struct topic_feed_config *topics = &((struct job *)self)->config->topics;
    return is_blank(topics->group) ? json_get_string(topics->access.properties, "group.id") : topics->group;
}

static void start_at(void *self, const struct json *offsets)
{
    ((struct job *)self)->router.notes.saved = offsets;
}

static bool describe(void *self, struct source *source, struct err *err)
{
    struct job *job = self;
    *source = (struct source){.tables = &job->table, .table_count = 1, .endless = job->config->follow};
    return job->setup.feed->calls->plan(job->setup.feed, job->router.notes.saved, err);
}

/* All partitions are one split, since one transaction must be able to hold any of their changes. */
static bool split(void *self, struct splits *splits, struct err *err)
{
    struct job *job = self;
    const struct feed *feed = job->setup.feed;
    job->split = (struct split){.json = "{}"};
    for (size_t i = 0; i < feed->part_count && !job->config->follow; i++)
        job->split.rows += (uint64_t)(feed->parts[i].end - feed->parts[i].start);
    *splits = (struct splits){&job->split, 1};
    /* The tables cannot be checked yet if the writer has preSql, which may create them. */
    return job->host->peer_outline->runs_script || lookup_check_rules(job->host, &job->router.routing, err);
}

static bool ack(void *self, const struct split *unused, const char *position, struct err *err)
{
    (void)unused;
    struct feed *feed = ((struct job *)self)->setup.feed;
    return !feed->calls->ack || feed->calls->ack(feed, position, err);
}

static void *open_task(void *self, const struct read_task *task, struct err *err)
{
    return stream_open(&((struct job *)self)->setup, task->position, err);
}

#define FIELD(member) .offset = offsetof(struct config, member)
/* clang-format off */
static const struct opt options[] = {
    {.type = OPT_INCLUDE, FIELD(topics), .nested = topic_feed_options},
    {.name = "path", .type = OPT_STRINGS, FIELD(paths), .help = "In place of a topic: files, folders or patterns that hold the messages."},
    {.name = "format", .type = OPT_CHOICE, FIELD(format), .fallback = "auto", .flags = OPT_TEMPLATE,
     .choices = (const char *const[]){"auto", "ogg", "canal", "debezium", "maxwell", NULL},
     .help = "The messages' format. auto tells it from each message."},
    {.name = "tables", .type = OPT_OBJECTS, FIELD(tables), .nested = rule_options, .item_size = sizeof(struct rule_config),
     .help = "The tables to apply; the first entry that matches counts. Without it, tables and columns match by name."},
    {.name = "unknownColumns", .type = OPT_CHOICE, FIELD(unknown_columns), .fallback = "stop",
     .choices = (const char *const[]){"stop", "ignore", "add", NULL}, .help = "What a column that the target lacks does."},
    {.name = "follow", .type = OPT_BOOL, FIELD(follow), .fallback = "false", .help = "Runs on past the end offsets, until it is stopped."},
    {.name = "absentIsNull", .type = OPT_BOOL, FIELD(absent_is_null), .fallback = "false",
     .help = "For Maxwell with output_nulls=false: a column that a row lacks is NULL, not unchanged."},
    {.name = "unavailableValue", .type = OPT_STRING, FIELD(placeholder), .fallback = USUAL_PLACEHOLDER,
     .help = "Debezium's unavailable.value.placeholder, which stands for a large value that did not change."},
    {0},
};
/* clang-format on */

const struct reader_plugin cdc_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "cdcreader",
               .summary = "Reads the changes of GoldenGate, Canal, Debezium or Maxwell from Kafka or from files.",
               .options = options,
               .config_size = sizeof(struct config)},
    .gives_changes = true,
    .create = create_job,
    .default_name = default_name,
    .start_at = start_at,
    .describe = describe,
    .split = split,
    .ack = ack,
    .close = close_job,
    .open = open_task,
    .next = stream_next,
    .close_task = stream_close,
};
