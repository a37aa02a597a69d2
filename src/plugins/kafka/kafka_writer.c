#include <stdlib.h>

#include "data/coerce/cast.h"
#include "data/table_mark.h"
#include "messaging/kafka/producer.h"
#include "plugins/kafka/kafka.h"
#include "plugins/kafka/message_write.h"

#if HAVE_KAFKA
static const struct producer_calls *const kafka = &producer_calls;
#else
static const struct producer_calls *const kafka = NULL;
#endif

enum { COMMIT_BYTES = 16 << 20 };

struct config {
    struct producer_config producer;
    struct strings columns, key_columns;
    const char *topic, *write_type, *delimiter, *null_text, *key_class, *value_class;
};

/* How one source table is written. */
struct layout {
    struct message_style style;
    size_t *key; /* The indexes of the columns in `keyColumn`. */
};

struct job {
    const struct config *config;
    const struct host *host;
    struct arena arena;
    struct producer_pool *pool;
    struct message_style style;
    struct layout *layouts;
    struct producer_topic *topics; /* One, or with "@table" one for each source table. */
    size_t topic_count;
};

struct task {
    const struct job *job;
    const struct layout *layout;
    struct producer *producer;
    struct buf key, value;
};

static void close_job(void *self)
{
    struct job *job = self;
    if (job->pool)
        kafka->close(job->pool);
    arena_free(&job->arena);
    free(job);
}

static bool choose_form(struct job *job, struct err *err)
{
    static const char *const names[] = {[MESSAGE_TEXT] = "text", [MESSAGE_LIST] = "json", [MESSAGE_OBJECT] = "object"};
    const struct config *config = job->config;
    const char *wanted = config->write_type;
    if (is_blank(wanted))
        wanted = is_blank(config->producer.access.servers) ? "object" : "text";
    job->style = (struct message_style){.delimiter = bytes_of(config->delimiter[0] ? config->delimiter : "\t"),
                                        .null_text = bytes_of(config->null_text),
                                        .rules = job->host->rules};
    while (job->style.form < COUNT_OF(names) && strcasecmp(wanted, names[job->style.form]) != 0)
        job->style.form++;
    if (job->style.form == COUNT_OF(names))
        return host_refuse(job->host, "writeType", err, "expected text, json or object, but found \"%.50s\"", wanted);
    const struct bytes *delimiter = &job->style.delimiter;
    return job->style.form != MESSAGE_TEXT ||
           !memchr(config->null_text, delimiter->data[0], job->style.null_text.size) ||
           host_refuse(job->host, "nullFormat", err, "it holds the delimiter's first character");
}

static bool configure(struct job *job, struct err *err)
{
    const struct config *config = job->config;
    if (!choose_form(job, err))
        return false;
    if (!kafka_check_serializer(job->host, "keySerializer", config->key_class, err) ||
        !kafka_check_serializer(job->host, "valueSerializer", config->value_class, err))
        return false;
    const char *sample = table_mark_fill(config->topic, "t", &job->arena);
    if (!(sample || err_no_memory(err)) || !kafka_check_topic(job->host, sample, err))
        return false;
    job->pool = kafka->open(&config->producer, job->host, err);
    return job->pool != NULL;
}

static void *create_job(const void *options, const struct host *host, struct err *err)
{
    const struct config *config = options;
    struct job *job = malloc(sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    *job = (struct job){.config = config, .host = host};
    if (configure(job, err))
        return job;
    close_job(job);
    return NULL;
}

static bool lay_out(struct job *job, const struct schema *schema, struct layout *layout, struct err *err)
{
    struct strings listed = job->config->columns, keys = job->config->key_columns;
    if (listed.count == 1 && strcmp(listed.items[0], "*") == 0)
        listed.count = 0;
    if (listed.count > 0 && listed.count != schema->count && job->style.form != MESSAGE_TEXT)
        return host_refuse(job->host, "column", err, "the reader gives %zu columns, but %zu are named", schema->count,
                           listed.count);
    const char **names = ARENA_NEW(&job->arena, const char *, schema->count);
    layout->key = ARENA_NEW(&job->arena, size_t, keys.count);
    if (!names || !layout->key)
        return err_no_memory(err);
    for (size_t i = 0; i < schema->count; i++) {
        names[i] = i < listed.count ? listed.items[i] : schema->fields[i].name;
        for (size_t j = 0; job->style.form == MESSAGE_OBJECT && j < i; j++)
            if (strcmp(names[i], names[j]) == 0)
                return host_refuse(job->host, "column", err, "two columns are called %.100s", names[i]);
    }
    for (size_t i = 0; i < keys.count; i++) {
        while (layout->key[i] < schema->count && strcasecmp(names[layout->key[i]], keys.items[i]) != 0)
            layout->key[i]++;
        if (layout->key[i] == schema->count)
            return host_refuse(job->host, "keyColumn", err, "no column is called %.100s", keys.items[i]);
    }
    layout->style = job->style;
    return message_name_columns(&layout->style, names, schema->count, &job->arena) || err_no_memory(err);
}

static bool name_topics(struct job *job, const struct source *source, struct err *err)
{
    const char *const *names = &job->config->topic;
    bool separate = table_mark_is_in(*names);
    if (separate && !(names = table_mark_fill_all(*names, source, job->host, "topic", &job->arena, err)))
        return false;
    job->topic_count = separate ? source->table_count : 1;
    job->topics = ARENA_NEW(&job->arena, struct producer_topic, job->topic_count + 1);
    for (size_t i = 0; job->topics && i < job->topic_count; i++)
        job->topics[i].name = names[i];
    return job->topics || err_no_memory(err);
}

/* Whether the job goes on without the table. A broker that stays away would be waited for once for each table. */
static bool give_up(const struct job *job, size_t table, const struct err *why)
{
    return table_mark_is_in(job->config->topic) && why->kind == ERR_CONFIG && host_give_up_table(job->host, table, why);
}

static bool describe(void *self, const struct source *source, struct target *target, struct err *err)
{
    struct job *job = self;
    bool separate = table_mark_is_in(job->config->topic);
    struct table *tables = ARENA_NEW(&job->arena, struct table, source->table_count + 1);
    job->layouts = ARENA_NEW(&job->arena, struct layout, source->table_count);
    if (!job->layouts || !tables)
        return err_no_memory(err);
    if (!name_topics(job, source, err))
        return false;
    for (size_t i = 0; i < source->table_count; i++) {
        tables[i].name = job->topics[separate ? i : 0].name;
        bool ok = source->tables[i].schema->count == 0 || lay_out(job, source->tables[i].schema, &job->layouts[i], err);
        if (!(ok && kafka_check_topic(job->host, tables[i].name, err)) && !give_up(job, i, err))
            return false;
    }
    /* A commit waits for the delivery reports, and so lets the source's progress move on. */
    *target = (struct target){.tables = separate ? tables : NULL,
                              .takes_ragged = job->style.form == MESSAGE_TEXT,
                              .transactions = true,
                              .commit_bytes = COMMIT_BYTES,
                              .separate = separate,
                              .retries_itself = true};
    for (size_t i = 0; i < job->topic_count; i++)
        if (!(separate && host_table_is_given_up(job->host, i)) && !kafka->describe(job->pool, &job->topics[i], err))
            return false;
    return true;
}

static bool prepare(void *self, struct err *err)
{
    struct job *job = self;
    for (size_t i = 0; i < job->topic_count; i++) {
        if (table_mark_is_in(job->config->topic) && host_table_is_given_up(job->host, i))
            continue;
        if (!kafka->create_topic(job->pool, &job->topics[i], err) && !give_up(job, i, err))
            return false;
    }
    return true;
}

static void close_task(void *self)
{
    struct task *task = self;
    if (task->producer)
        kafka->give_back(task->producer);
    buf_free(&task->key);
    buf_free(&task->value);
    free(task);
}

static void *open_task(void *self, const struct write_task *order, struct err *err)
{
    const struct job *job = self;
    struct task *task = malloc(sizeof *task);
    if (!task) {
        (void)err_no_memory(err);
        return NULL;
    }
    *task = (struct task){.job = job, .layout = &job->layouts[order->table]};
    task->producer = kafka->take(job->pool, &job->topics[job->topic_count > 1 ? order->table : 0], err);
    if (task->producer)
        return task;
    close_task(task);
    return NULL;
}

static bool write_row(struct task *task, struct batch *batch, size_t row, struct err *err)
{
    const struct message_style *style = &task->layout->style;
    struct outgoing_message message = {0};
    task->key.size = task->value.size = 0;
    if (message_write(&task->value, style, batch, row))
        message = (struct outgoing_message){.header = MESSAGE_MARK_HEADER, .header_value = MESSAGE_MARK_VERSION};
    if (message_write_key(&task->key, style, batch, row, task->layout->key, task->job->config->key_columns.count))
        message.key = buf_bytes(&task->key);
    message.value = buf_bytes(&task->value);
    if (!buf_ok(&task->key, err) || !buf_ok(&task->value, err))
        return false;
    if (batch->fates[row] != ROW_KEPT || kafka->send(task->producer, &message, err))
        return true;
    if (err->kind == ERR_DIRTY_ROW)
        batch_reject(batch, row, NO_COLUMN, "%s", err->text);
    return err->kind == ERR_DIRTY_ROW;
}

static bool write_batch(void *self, struct batch *batch, struct err *err)
{
    struct task *task = self;
    for (size_t row = 0; row < batch->rows && batch->marked <= batch->reject_room; row++)
        if (!write_row(task, batch, row, err))
            return false;
    if (task->layout->style.form != MESSAGE_LIST)
        cast_count_cut_times(task->job->host, batch, task->job->host->rules);
    buf_clear(&task->value);
    return kafka->collect_reports(task->producer, false, err);
}

static bool commit(void *self, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)progress;
    *durability = COMMIT_DURABLE;
    return kafka->collect_reports(((struct task *)self)->producer, true, err);
}

#define FIELD(member) .offset = offsetof(struct config, member)
/* clang-format off */
static const struct opt options[] = {
    {.type = OPT_INCLUDE, FIELD(producer.access), .nested = kafka_access_options},
    {.name = "topic", .type = OPT_STRING, FIELD(topic), .flags = OPT_REQUIRED | OPT_IDENTITY, .example = "\"orders\"",
     .help = "The topic that gets the messages. @table stands for each source table's name."},
    {.name = "column", .type = OPT_STRINGS, FIELD(columns), .flags = OPT_TEMPLATE, .example = "[\"id\", \"name\"]",
     .help = "A name for each column, by position. The default is the source's names."},
    {.name = "writeType", .type = OPT_STRING, FIELD(write_type), .flags = OPT_TEMPLATE, .example = "\"json\"",
     .help = "text (the default), json for a list of columns, or object for a flat object (the default with brokerList)."},
    {.name = "keyColumn", .type = OPT_STRINGS, FIELD(key_columns),
     .help = "Columns whose text, joined by fieldDelimiter, is the message's key. Equal keys keep their order."},
    {.name = "fieldDelimiter", .type = OPT_STRING, FIELD(delimiter), .fallback = "\t",
     .help = "Text between the values of a text message, and of a key."},
    {.name = "nullFormat", .type = OPT_STRING, FIELD(null_text), .fallback = "null", .help = "Stands for NULL in those."},
    {.name = "ack", .alias = "acks", .type = OPT_STRING, FIELD(producer.acks), .fallback = "all",
     .help = "Which replicas confirm a message: all, or 1 or 0, which turn idempotence off."},
    {.name = "retries", .type = OPT_INT, FIELD(producer.retries), .fallback = "-1", .min = -1, .max = INT32_MAX,
     .help = "Retries of a message without idempotence. With it, or with -1, only `timeout` limits them."},
    {.name = "batchSize", .type = OPT_INT, FIELD(producer.batch_bytes), .fallback = "-1", .min = -1, .max = INT32_MAX,
     .help = "Bytes in a batch of messages. Below 16384, a million are used. The topic's own limit applies too."},
    {.name = "noTopicCreate", .alias = "createTopic", .type = OPT_BOOL, FIELD(producer.create),
     .help = "Despite its name, true creates the topic if it is missing."},
    {.name = "topicNumPartition", .alias = "partitions", .type = OPT_INT, FIELD(producer.partitions), .fallback = "1",
     .min = 0, .max = 100000, .help = "Partitions of that new topic."},
    {.name = "topicReplicationFactor", .type = OPT_INT, FIELD(producer.replicas), .fallback = "1", .min = 1, .max = 10000,
     .help = "Replicas of that new topic."},
    {.name = "keySerializer", .type = OPT_STRING, FIELD(key_class), .help = "Only Java's classes for text and bytes."},
    {.name = "valueSerializer", .type = OPT_STRING, FIELD(value_class), .help = "Likewise."},
    {0},
};
/* clang-format on */

const struct writer_plugin kafka_writer = {
    .plugin = {.kind = PLUGIN_WRITER,
               .name = "kafkawriter",
               .summary = "Sends each row as a message to a Kafka topic.",
               .options = options,
               .config_size = sizeof(struct config),
               .unavailable = HAVE_KAFKA ? NULL : KAFKA_MISSING},
    .create = create_job,
    .describe = describe,
    .prepare = prepare,
    .close = close_job,
    .open = open_task,
    .write = write_batch,
    .commit = commit,
    .close_task = close_task,
};
