#include <stdatomic.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "format/jsonl/path.h"
#include "messaging/kafka/topic_feed.h"
#include "plugins/kafka/kafka.h"
#include "plugins/kafka/message_read.h"

enum { SAMPLED_MESSAGES = 200, MAX_COLUMNS = 4096, GATHER_MS = 20 };
enum read_type { READ_JSON, READ_TEXT };

struct config {
    struct topic_feed_config feed;
    int read_type;
    struct strings types, columns;
    const char *delimiter, *null_text, *missing, *key_class, *value_class;
    int64_t max_messages;
};

struct job {
    const struct config *config;
    const struct host *host;
    struct arena arena;
    struct feed *feed;
    const struct json *saved;
    struct message_style style;
    struct schema schema;
    struct table table;
    atomic_int_fast64_t allowance; /* Messages that may still be read. */
};

struct task {
    struct job *job;
    struct feed_cursor *cursor;
    const char *origin;
    struct arena scratch;
    struct buf position;
};

static void close_job(void *self)
{
    struct job *job = self;
    if (job->feed)
        job->feed->calls->close(job->feed);
    arena_free(&job->arena);
    free(job);
}

/* The Java reader takes the delimiter as a regular expression. Escapes and a class of one character are understood
 * here, and all else stands for itself. */
static bool read_delimiter(struct job *job, struct err *err)
{
    const char *at = job->config->delimiter[0] ? job->config->delimiter : "\t";
    AUTO_BUF text = {0};
    if (strlen(at) == 3 && at[0] == '[' && at[2] == ']') {
        buf_add_char(&text, at[1]);
        at += 3;
    }
    while (*at) {
        char encoded[4];
        if (at[0] != '\\' || !at[1]) {
            buf_add_char(&text, *at++);
        } else if (at[1] == 'u' && strspn(at + 2, "0123456789abcdefABCDEF") >= 4) {
            uint32_t code = 0;
            for (int i = 2; i < 6; i++)
                code = code << 4 | (uint32_t)hex_value(at[i]);
            buf_add_bytes(&text, bytes_between(encoded, utf8_put(encoded, code)));
            at += 6;
        } else if (at[1] == 't' || !is_word(at[1])) {
            buf_add(&text, at[1] == 't' ? "\t" : &at[1], 1);
            at += 2;
        } else {
            return host_refuse(job->host, "fieldDelimiter", err, "\\%c is not supported; give the delimiter's own text",
                               at[1]);
        }
    }
    job->style.delimiter = (struct bytes){buf_keep(&text, &job->arena, err), text.size};
    return job->style.delimiter.data != NULL;
}

static bool add_field(struct job *job, const char *name, enum type type, struct err *err)
{
    struct schema *schema = &job->schema;
    if (schema->count == MAX_COLUMNS)
        return err_set(err, ERR_CONFIG, "%s: a message may have %d columns at most", job->host->path, MAX_COLUMNS);
    schema->fields = arena_grow(&job->arena, schema->fields, schema->count, sizeof *schema->fields);
    name = name ? arena_string(&job->arena, name) : arena_printf(&job->arena, "column%zu", schema->count + 1);
    if (!schema->fields || !name)
        return err_no_memory(err);
    schema->fields[schema->count++] = (struct field){.name = name, .type = type, .flags = FIELD_LOOSE};
    return true;
}

static bool read_column_types(struct job *job, struct err *err)
{
    static const struct {
        const char *name;
        enum type type;
    } known[] = {[COLUMN_STRING] = {"STRING", TYPE_TEXT},    [COLUMN_LONG] = {"LONG", TYPE_INT},
                 [COLUMN_DOUBLE] = {"DOUBLE", TYPE_DECIMAL}, [COLUMN_DATE] = {"DATE", TYPE_TIMESTAMP},
                 [COLUMN_BOOLEAN] = {"BOOLEAN", TYPE_BOOL},  [COLUMN_BYTES] = {"BYTES", TYPE_BYTES}};
    struct strings names = job->config->types;
    enum column_type *types = ARENA_NEW(&job->arena, enum column_type, names.count);
    if (!types)
        return err_no_memory(err);
    job->style.types = types;
    for (size_t i = 0; i < names.count; i++) {
        while (types[i] < COUNT_OF(known) && strcasecmp(names.items[i], known[types[i]].name) != 0)
            types[i]++;
        if (types[i] == COUNT_OF(known))
            return host_refuse(job->host, "columnType", err,
                               "expected STRING, LONG, DOUBLE, DATE, BOOLEAN or BYTES, but found \"%.50s\"",
                               names.items[i]);
        if (!add_field(job, NULL, known[types[i]].type, err))
            return false;
    }
    return true;
}

static bool is_star(struct strings columns)
{
    return columns.count == 1 && strcmp(columns.items[0], "*") == 0;
}

static bool name_by_path(struct job *job, size_t index, struct json_path *path, const char **name, struct err *err)
{
    struct strings listed = job->config->columns;
    bool in_full = false;
    if (!json_path_parse(listed.items[index], &job->arena, path, err))
        return err_wrap(err, "%s.column[%zu]", job->host->path, index);
    for (size_t i = 0; !in_full && i < listed.count; i++)
        in_full = i != index && json_path_ends_alike(listed.items[index], listed.items[i]);
    *name = json_path_name(path, in_full, &job->arena);
    return *name || err_no_memory(err);
}

static bool list_members(struct job *job, struct err *err)
{
    struct strings listed = job->config->columns;
    struct json_path *paths = ARENA_NEW(&job->arena, struct json_path, listed.count);
    if (!paths)
        return err_no_memory(err);
    job->style.listed = listed.items;
    for (size_t i = 0; i < listed.count; i++) {
        const char *name = listed.items[i];
        if (json_path_is_meant(name) && !name_by_path(job, i, &paths[i], &name, err))
            return false;
        if (paths[i].count > 0)
            job->style.paths = paths;
        if (!add_field(job, name, TYPE_NULL, err))
            return false;
    }
    return true;
}

static bool configure(struct job *job, struct err *err)
{
    const struct config *config = job->config;
    job->style = (struct message_style){
        .null_text = bytes_of(config->null_text), .rules = job->host->rules, .missing = config->missing};
    if (!kafka_check_serializer(job->host, "keyDeserializer", config->key_class, err) ||
        !kafka_check_serializer(job->host, "valueDeserializer", config->value_class, err))
        return false;
    if (config->read_type == READ_TEXT) {
        job->style.form = MESSAGE_TEXT;
        job->schema.ragged = true;
        return read_delimiter(job, err);
    }
    if (config->types.count > 0) {
        job->style.form = MESSAGE_LIST;
        return read_column_types(job, err);
    }
    if (config->columns.count == 0)
        return host_refuse(job->host, is_blank(config->feed.access.servers) ? "column" : "columnType", err,
                           "JSON messages need columnType, for a list of columns, or column, for a flat object");
    job->style.form = MESSAGE_OBJECT;
    job->style.all_members = is_star(config->columns);
    job->schema.named = true;
    return job->style.all_members || list_members(job, err);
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
    job->allowance = job->config->max_messages > 0 ? job->config->max_messages : INT64_MAX;
    job->feed = topic_feed_new(&job->config->feed, host, false, err);
    if (job->feed && configure(job, err))
        return job;
    close_job(job);
    return NULL;
}

static bool is_marked(const struct job *job, struct feed_cursor *cursor, struct bytes value)
{
    return message_may_be_marked(&job->style, value) && job->feed->calls->has_header(cursor, MESSAGE_MARK_HEADER);
}

static bool learn_members(struct job *job, struct bytes value, struct err *err)
{
    AUTO_ARENA scratch = {0};
    struct err ignored;
    const struct json *root = json_parse(&scratch, value, JSON_STRICT, &ignored);
    for (size_t i = 0; root && root->kind == JSON_OBJECT && i < root->count; i++) {
        size_t known = 0;
        while (known < job->schema.count && strcmp(job->schema.fields[known].name, root->items[i].key.data) != 0)
            known++;
        if (known == job->schema.count && !add_field(job, root->items[i].key.data, TYPE_NULL, err))
            return false;
    }
    return true;
}

static size_t most_common(const size_t *widths, size_t count)
{
    size_t best = 0, best_votes = 0;
    for (size_t i = 0; i < count; i++) {
        size_t votes = 0;
        for (size_t j = 0; j < count; j++)
            votes += widths[j] == widths[i];
        if (votes > best_votes) {
            best = widths[i];
            best_votes = votes;
        }
    }
    return best;
}

struct sample {
    size_t widths[SAMPLED_MESSAGES], count; /* For text: the number of values in each message. */
    bool has_message;                       /* Even if only a tombstone. */
};

static bool sample_part(struct job *job, struct feed_cursor *cursor, struct sample *sample, struct err *err)
{
    while (sample->count < SAMPLED_MESSAGES) {
        enum feed_event event;
        struct feed_message message;
        if (!feed_await(job->feed, cursor, job->host, &event, &message, err))
            return false;
        if (event != FEED_MESSAGE)
            break;
        sample->has_message = true;
        if (message.value.data) {
            size_t width = 0;
            if (job->style.form == MESSAGE_TEXT)
                width = message_count_fields(&job->style, message.value, is_marked(job, cursor, message.value));
            else if (!learn_members(job, message.value, err))
                return false;
            sample->widths[sample->count++] = width;
        }
        job->feed->calls->advance(cursor);
    }
    return true;
}

/* Learns the columns from the first messages, for text and for "column": ["*"]. */
static bool sample_columns(struct job *job, struct err *err)
{
    struct feed *feed = job->feed;
    struct sample sample = {0};
    for (size_t part = 0; part < feed->part_count && sample.count < SAMPLED_MESSAGES; part++) {
        struct feed_cursor *cursor = feed->calls->open(feed, &(struct feed_request){part, 1, .sample_only = true}, err);
        if (!cursor)
            return false;
        bool ok = sample_part(job, cursor, &sample, err);
        feed->calls->close_cursor(cursor);
        if (!ok)
            return false;
    }
    size_t width = MAX_OF(most_common(sample.widths, sample.count), sample.has_message ? 1U : 0U);
    while (job->schema.count < width)
        if (!add_field(job, NULL, TYPE_TEXT, err))
            return false;
    return true;
}

static const char *split_json(size_t part, struct arena *arena, struct err *err)
{
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    json_put_uint(&json, "part", part);
    json_end_object(&json);
    return buf_keep(&text, arena, err);
}

static void start_at(void *self, const struct json *offsets)
{
    ((struct job *)self)->saved = offsets;
}

static bool describe(void *self, struct source *source, struct err *err)
{
    struct job *job = self;
    if (!job->feed->calls->plan(job->feed, job->saved, err))
        return false;
    while (job->style.form == MESSAGE_TEXT && job->schema.count < job->host->peer_outline->listed_columns)
        if (!add_field(job, NULL, TYPE_TEXT, err))
            return false;
    if (job->schema.count == 0 && !sample_columns(job, err))
        return false;
    job->table = (struct table){job->config->feed.topics.items[0], &job->schema};
    *source = (struct source){.tables = &job->table, .table_count = 1};
    return true;
}

static bool split(void *self, struct splits *splits, struct err *err)
{
    struct job *job = self;
    const struct feed *feed = job->feed;
    struct split *items = ARENA_NEW(&job->arena, struct split, feed->part_count);
    if (!items)
        return err_no_memory(err);
    *splits = (struct splits){items, 0};
    for (size_t i = 0; i < feed->part_count; i++) {
        uint64_t size = (uint64_t)(feed->parts[i].end - feed->parts[i].start);
        if (size == 0 && !feed->parts[i].must_save && (splits->count > 0 || i + 1 < feed->part_count))
            continue;
        const char *json = split_json(i, &job->arena, err);
        if (!json)
            return false;
        items[splits->count++] = (struct split){.json = json, .size = size, .rows = size};
    }
    return true;
}

static bool chosen_starts(void *self, const char **position, struct err *err)
{
    struct job *job = self;
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    for (const struct feed_part *part = job->feed->parts; part < job->feed->parts + job->feed->part_count; part++) {
        if (!part->must_save)
            continue;
        json_put_int(&json, part->key, part->start);
        json_put_string(&json, part->last_key, part->last ? part->last : "");
    }
    json_end_object(&json);
    *position = buf_keep(&text, &job->arena, err);
    return *position != NULL;
}

static bool ack(void *self, const struct split *split, const char *position, struct err *err)
{
    (void)split;
    struct job *job = self;
    return job->feed->calls->ack(job->feed, position, err);
}

static void close_task(void *self)
{
    struct task *task = self;
    if (task->cursor)
        task->job->feed->calls->close_cursor(task->cursor);
    arena_free(&task->scratch);
    buf_free(&task->position);
    free(task);
}

static void *open_task(void *self, const struct read_task *order, struct err *err)
{
    struct job *job = self;
    struct task *task = calloc(1, sizeof *task);
    if (!task) {
        (void)err_no_memory(err);
        return NULL;
    }
    struct feed_request request = {(size_t)json_get_int(order->split, "part", 0), 1, .position = order->position};
    task->job = job;
    task->origin = job->feed->parts[request.first].origin;
    task->cursor = job->feed->calls->open(job->feed, &request, err);
    if (task->cursor)
        return task;
    close_task(task);
    return NULL;
}

static bool add_message(struct task *task, const struct feed_message *message, struct batch *batch)
{
    size_t row = batch_add_row(batch, message->ordinal);
    if (message->value.data)
        return message_read(&task->job->style, message->value, is_marked(task->job, task->cursor, message->value),
                            batch, row, &task->scratch);
    /* A tombstone holds no row. */
    for (size_t i = 0; i < batch->schema->count; i++)
        batch->columns[i].types[row] = TYPE_NULL;
    batch_filter(batch, row);
    return true;
}

static bool next(void *self, struct batch *batch, bool *end, struct err *err)
{
    struct task *task = self;
    struct job *job = task->job;
    const struct feed_calls *calls = job->feed->calls;
    enum feed_event event = FEED_MESSAGE;
    while (event == FEED_MESSAGE && !batch_full(batch)) {
        struct feed_message message;
        if (!(batch->rows == 0 ? feed_await(job->feed, task->cursor, job->host, &event, &message, err)
                               : calls->peek(task->cursor, GATHER_MS, &event, &message, err)))
            return false;
        if (event == FEED_MESSAGE && job->config->max_messages > 0 && job->allowance-- <= 0)
            event = FEED_END;
        if (event != FEED_MESSAGE)
            break;
        if (!add_message(task, &message, batch))
            return err_no_memory(err);
        calls->advance(task->cursor);
    }
    *end = event == FEED_END;
    batch->origin = task->origin;
    batch->ordinal_name = job->feed->ordinal_name;
    buf_clear(&task->position);
    struct json_writer json = json_compact(&task->position);
    json_begin_object(&json, NULL);
    calls->position(task->cursor, &json);
    json_end_object(&json);
    batch->position = buf_keep(&task->position, &batch->arena, err);
    return batch->position != NULL;
}

#define FIELD(member) .offset = offsetof(struct config, member)
/* clang-format off */
static const struct opt options[] = {
    {.type = OPT_INCLUDE, FIELD(feed), .nested = topic_feed_options},
    {.name = "readType", .alias = "writeType", .type = OPT_CHOICE, FIELD(read_type), .fallback = "json",
     .flags = OPT_TEMPLATE, .choices = (const char *const[]){"json", "text", NULL}, .help = "The form of the messages."},
    {.name = "columnType", .type = OPT_STRINGS, FIELD(types), .flags = OPT_TEMPLATE, .example = "[\"LONG\", \"STRING\"]",
     .help = "For a JSON list of columns: STRING, LONG, DOUBLE, DATE, BOOLEAN or BYTES for each, by position."},
    {.name = "column", .type = OPT_STRINGS, FIELD(columns),
     .help = "For a JSON object: the members to read, or paths such as $.buyer.city, or [\"*\"] for those of the first messages."},
    {.name = "missingKeyValue", .type = OPT_STRING, FIELD(missing),
     .help = "Text for a member that an object lacks. Without it the row is rejected, or has NULL under [\"*\"]."},
    {.name = "fieldDelimiter", .type = OPT_STRING, FIELD(delimiter), .fallback = "\t",
     .help = "For text: what stands between values. Escapes of regular expressions, such as \\|, are understood."},
    {.name = "nullFormat", .type = OPT_STRING, FIELD(null_text), .fallback = "null", .help = "For text: stands for NULL."},
    {.name = "maxMessageNumber", .type = OPT_INT, FIELD(max_messages), .min = 1, .max = INT64_MAX,
     .help = "Stops after this many messages, if the end offsets do not come first."},
    {.name = "keyDeserializer", .type = OPT_STRING, FIELD(key_class), .help = "Only Java's classes for text and bytes."},
    {.name = "valueDeserializer", .type = OPT_STRING, FIELD(value_class), .help = "Likewise."},
    {.name = "pollTimeoutMs", .type = OPT_IGNORED, .help = "The read ends at the end offsets, not after a silence."},
    {.name = "maxPollRecords", .type = OPT_IGNORED, .help = "Messages are fetched ahead, within a limit in bytes."},
    {.name = "retries", .alias = "joinGroupSuccessRetries", .type = OPT_IGNORED,
     .help = "No group is joined. `timeout` limits the wait for a broker."},
    {0},
};
/* clang-format on */

const struct reader_plugin kafka_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "kafkareader",
               .summary = "Reads the messages that a Kafka topic holds when the job starts.",
               .options = options,
               .config_size = sizeof(struct config),
               .unavailable = HAVE_KAFKA ? NULL : KAFKA_MISSING},
    .create = create_job,
    .start_at = start_at,
    .describe = describe,
    .split = split,
    .ack = ack,
    .close = close_job,
    .open = open_task,
    .next = next,
    .close_task = close_task,
    .chosen_starts = chosen_starts,
};
