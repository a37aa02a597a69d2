/* streamreader: makes up rows from constants, counters and random values. Its tasks only read the job. */
#include <stdlib.h>
#include <sys/random.h>

#include "base/log.h"
#include "base/number/number.h"
#include "data/value_text.h"
#include "plugins/stream/stream.h"

enum kind { KIND_STRING, KIND_LONG, KIND_DOUBLE, KIND_BOOL, KIND_DATE, KIND_BYTES };
enum rule { RULE_CONSTANT, RULE_RANDOM, RULE_COUNTER };
enum { LONGEST_RANDOM_TEXT = 1 << 30 };

struct column_config {
    int kind;
    const char *value, *random, *counter, *date_format;
};

struct config {
    struct objects columns;
    int64_t rows;
};

struct generator {
    enum kind kind;
    enum rule rule;
    struct value constant;
    int64_t first, second; /* The bounds of RULE_RANDOM, dates in milliseconds; the start and step of RULE_COUNTER. */
    enum type type;
};

struct job {
    const struct config *config;
    const struct host *host;
    struct arena arena;
    struct generator *generators;
    struct schema schema;
    size_t table_count;
};

struct task {
    const struct job *job;
    uint64_t done, first_serial, random_state;
};

static bool parse_date(struct job *job, const struct column_config *column, struct bytes text, struct value *value,
                       struct err *err)
{
    const struct text_rules *rules = job->host->rules;
    const struct date_pattern *pattern = NULL;
    if (column->date_format && !(pattern = date_pattern_compile(&job->arena, column->date_format, rules->locale, err)))
        return false;
    return value_parse_datetime(bytes_trim(text), pattern, rules, value, err);
}

static bool parse_constant(struct job *job, const struct column_config *column, struct value *value, struct err *err)
{
    struct bytes text = bytes_of(column->value);
    switch ((enum kind)column->kind) {
    case KIND_LONG:
        return value_parse_integer(bytes_trim(text), value, err);
    case KIND_DOUBLE:
        return value_parse_decimal(bytes_trim(text), value, err);
    case KIND_DATE:
        return parse_date(job, column, text, value, err);
    case KIND_BOOL:
        *value = (struct value){TYPE_BOOL, {.integer = bytes_is_any_case(text, "true")}};
        if (!value->as.integer && !bytes_is_any_case(text, "false"))
            log_warn("%s.column: the bool value \"%s\" is not \"true\", so it is false", job->host->path, text.data);
        return true;
    default:
        *value = (struct value){column->kind == KIND_BYTES ? TYPE_BYTES : TYPE_TEXT, {.bytes = text}};
        return true;
    }
}

static bool parse_bound(struct job *job, const struct column_config *column, struct bytes text, struct generator *made,
                        int64_t *bound, struct err *err)
{
    if (column->kind != KIND_DATE)
        return int_parse(bytes_trim(text), bound) ||
               err_set(err, ERR_CONFIG, "\"%.*s\" is not a whole number", BYTES_ARGS(text));
    struct value date;
    if (!parse_date(job, column, text, &date, err))
        return false;
    if (!datetime_is_real(&date.as.datetime) || abs(date.as.datetime.year) > 9999)
        return err_set(err, ERR_CONFIG, "\"%.*s\" is not a day up to the year 9999", BYTES_ARGS(text));
    made->type = date.type;
    *bound = datetime_seconds(&date.as.datetime) * 1000 + date.as.datetime.nanos / NANOS_PER_MILLI;
    return true;
}

static bool parse_random(struct job *job, const struct column_config *column, struct generator *made, struct err *err)
{
    const char *comma = strchr(column->random, ',');
    if (!comma)
        return err_set(err, ERR_CONFIG, "give two bounds, such as \"1,10\"");
    if (!parse_bound(job, column, bytes_between(column->random, comma), made, &made->first, err) ||
        !parse_bound(job, column, bytes_of(comma + 1), made, &made->second, err))
        return false;
    if (made->kind != KIND_BOOL && made->first > made->second)
        return err_set(err, ERR_CONFIG, "the first bound is above the second");
    bool counts = made->kind == KIND_BOOL || type_holds_bytes(made->type);
    if (counts && (MIN_OF(made->first, made->second) < 0 || MAX_OF(made->first, made->second) > LONGEST_RANDOM_TEXT))
        return err_set(err, ERR_CONFIG, "the bounds must be from 0 to %d", LONGEST_RANDOM_TEXT);
    return true;
}

static bool parse_counter(struct job *job, const struct column_config *column, struct generator *made, struct err *err)
{
    if (made->kind != KIND_LONG)
        return err_set(err, ERR_CONFIG, "only a long column can count");
    struct bytes rest = bytes_of(column->counter), start = rest;
    (void)bytes_next_part(&rest, ',', &start);
    made->second = 1;
    if (!parse_bound(job, column, start, made, &made->first, err) ||
        (rest.data && !parse_bound(job, column, rest, made, &made->second, err)))
        return false;
    int64_t last;
    if (__builtin_mul_overflow(job->config->rows, job->table_count, &last) ||
        __builtin_mul_overflow(last - 1, made->second, &last) || __builtin_add_overflow(last, made->first, &last))
        return err_set(err, ERR_CONFIG, "the last value would not fit in 64 bits");
    return true;
}

static bool plan_column(struct job *job, size_t index, struct err *err)
{
    static const enum type types[] = {TYPE_TEXT, TYPE_INT, TYPE_DOUBLE, TYPE_BOOL, TYPE_TIMESTAMP, TYPE_BYTES};
    const struct column_config *column = (const struct column_config *)job->config->columns.items + index;
    struct generator *made = &job->generators[index];
    *made = (struct generator){.kind = (enum kind)column->kind, .type = types[column->kind]};
    const char *key = "";
    bool planned;
    if (column->value && !(is_blank(column->value) && (column->random || column->counter))) {
        key = ".value";
        planned = parse_constant(job, column, &made->constant, err);
        made->type = made->constant.type;
    } else if (column->random) {
        key = ".random";
        made->rule = RULE_RANDOM;
        planned = parse_random(job, column, made, err);
    } else if (column->counter) {
        key = ".incr";
        made->rule = RULE_COUNTER;
        planned = parse_counter(job, column, made, err);
    } else {
        planned = err_set(err, ERR_CONFIG, "give \"value\", \"random\" or \"incr\"");
    }
    if (!planned) {
        err->kind = ERR_CONFIG;
        return err_wrap(err, "%s.column[%zu]%s", job->host->path, index, key);
    }
    job->schema.fields[index] = (struct field){.name = arena_printf(&job->arena, "c%zu", index), .type = made->type};
    return job->schema.fields[index].name ? true : err_no_memory(err);
}

static void close_job(void *self)
{
    struct job *job = self;
    arena_free(&job->arena);
    free(job);
}

static bool plan_columns(struct job *job, struct err *err)
{
    job->schema.count = job->config->columns.count;
    job->schema.fields = ARENA_NEW(&job->arena, struct field, job->schema.count);
    job->generators = ARENA_NEW(&job->arena, struct generator, job->schema.count);
    if (!job->schema.fields || !job->generators)
        return err_no_memory(err);
    for (size_t i = 0; i < job->schema.count; i++)
        if (!plan_column(job, i, err))
            return false;
    return true;
}

static void *create_job(const void *config, const struct host *host, struct err *err)
{
    struct job *job = malloc(sizeof *job);
    if (!job) {
        (void)err_no_memory(err);
        return NULL;
    }
    *job = (struct job){.config = config, .host = host, .table_count = (size_t)MAX_OF(host->channels, 1)};
    if (plan_columns(job, err))
        return job;
    close_job(job);
    return NULL;
}

/* A table for each channel, so that N channels can feed N target tables. */
static bool describe(void *self, struct source *source, struct err *err)
{
    struct job *job = self;
    struct table *tables = ARENA_NEW(&job->arena, struct table, job->table_count);
    if (!tables)
        return err_no_memory(err);
    for (size_t i = 0; i < job->table_count; i++) {
        tables[i] = (struct table){arena_printf(&job->arena, "stream %zu", i), &job->schema};
        if (!tables[i].name)
            return err_no_memory(err);
    }
    *source = (struct source){.tables = tables, .table_count = job->table_count};
    return true;
}

static bool split(void *self, struct splits *splits, struct err *err)
{
    struct job *job = self;
    struct split *items = ARENA_NEW(&job->arena, struct split, job->table_count);
    if (!items)
        return err_no_memory(err);
    uint64_t rows = (uint64_t)job->config->rows;
    for (size_t i = 0; i < job->table_count; i++)
        items[i] = (struct split){.table = i, .json = "{}", .size = rows, .rows = rows};
    *splits = (struct splits){items, job->table_count};
    return true;
}

static void *open_task(void *job, const struct read_task *order, struct err *err)
{
    struct task *task = malloc(sizeof *task);
    if (!task) {
        (void)err_no_memory(err);
        return NULL;
    }
    *task = (struct task){.job = job};
    task->first_serial = order->table * (uint64_t)task->job->config->rows;
    if (getrandom(&task->random_state, sizeof task->random_state, GRND_NONBLOCK) < 0)
        task->random_state = (uint64_t)clock_nanos() + task->first_serial;
    return task;
}

static uint64_t random_bits(struct task *task)
{
    task->random_state += UINT64_C(0xA0761D6478BD642F);
    __uint128_t product = (__uint128_t)task->random_state * (task->random_state ^ UINT64_C(0xE7037ED1A0B428DB));
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static int64_t random_between(struct task *task, int64_t low, int64_t high)
{
    __uint128_t span = (__uint128_t)((uint64_t)high - (uint64_t)low) + 1;
    return (int64_t)((uint64_t)low + (uint64_t)((random_bits(task) * span) >> 64));
}

/* DataX's odds, from the weights of false and of true. */
static bool random_bool(struct task *task, int64_t against, int64_t in_favour)
{
    if (against == in_favour || against == 0)
        return true;
    return in_favour > 0 && random_between(task, 0, against + in_favour) > against;
}

static bool random_value(struct task *task, const struct generator *from, struct arena *arena, union cell *cell)
{
    static const char letters[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    if (from->kind == KIND_BOOL) {
        cell->integer = random_bool(task, from->first, from->second);
        return true;
    }
    int64_t drawn = random_between(task, from->first, from->second);
    if (from->kind == KIND_LONG) {
        cell->integer = drawn;
    } else if (from->kind == KIND_DOUBLE) {
        cell->real = (double)drawn + (double)(random_bits(task) >> 11) * 0x1p-53;
    } else if (from->kind == KIND_DATE) {
        int64_t millis = (drawn % 1000 + 1000) % 1000;
        cell->datetime = datetime_from_seconds((drawn - millis) / 1000, (uint32_t)(millis * NANOS_PER_MILLI));
    } else {
        char *text = arena_bytes(arena, (size_t)drawn);
        if (!text)
            return false;
        for (int64_t i = 0; i < drawn; i++)
            text[i] = letters[random_between(task, 0, sizeof letters - 2)];
        cell->bytes = (struct bytes){text, (size_t)drawn};
    }
    return true;
}

static bool generate(struct task *task, const struct generator *from, struct batch *batch, struct column *column,
                     size_t row)
{
    column->types[row] = (uint8_t)from->type;
    if (from->rule == RULE_RANDOM)
        return random_value(task, from, &batch->arena, &column->cells[row]);
    if (from->rule == RULE_COUNTER)
        column->cells[row].integer = from->first + from->second * (int64_t)(task->first_serial + task->done);
    else if (type_holds_bytes(from->type))
        return batch_set_bytes(batch, column, row, from->type, from->constant.as.bytes);
    else
        column->cells[row] = from->constant.as;
    return true;
}

static bool next(void *self, struct batch *batch, bool *end, struct err *err)
{
    struct task *task = self;
    const struct job *job = task->job;
    uint64_t rows = (uint64_t)job->config->rows;
    for (; task->done < rows && !batch_full(batch); task->done++) {
        size_t row = batch_add_row(batch, task->done + 1);
        for (size_t i = 0; i < job->schema.count; i++)
            if (!generate(task, &job->generators[i], batch, &batch->columns[i], row))
                return err_no_memory(err);
    }
    *end = task->done == rows;
    return true;
}

#define COLUMN(member) .offset = offsetof(struct column_config, member)
static const char *const kinds[] = {"string", "long", "double", "bool", "date", "bytes", NULL};
/* clang-format off */
static const struct opt column_options[] = {
    {.name = "type", .type = OPT_CHOICE, COLUMN(kind), .choices = kinds, .fallback = "string", .flags = OPT_TEMPLATE,
     .help = "Type of the values."},
    {.name = "value", .type = OPT_STRING, COLUMN(value), .flags = OPT_TEMPLATE, .example = "\"hello\"",
     .help = "The same value in every row. It wins over random and incr."},
    {.name = "random", .type = OPT_STRING, COLUMN(random), .example = "\"1,10\"",
     .help = "Bounds \"a,b\" of a new value in every row: of a number or date, or of the length of a string or bytes. "
             "For bool, the weights of false and true."},
    {.name = "incr", .type = OPT_STRING, COLUMN(counter), .example = "\"1,1\"",
     .help = "\"start,step\" of a long column that counts. Each channel goes on where the one before it ends."},
    {.name = "dateFormat", .type = OPT_STRING, COLUMN(date_format), .example = "\"yyyy-MM-dd HH:mm:ss\"",
     .help = "Java date pattern of value and of the random bounds. Without it the usual spellings are read."},
    {0},
};

static const struct opt options[] = {
    {.name = "column", .type = OPT_OBJECTS, .offset = offsetof(struct config, columns), .flags = OPT_REQUIRED,
     .nested = column_options, .item_size = sizeof(struct column_config),
     .example = "[{\"type\": \"long\", \"random\": \"1,100\"}, {\"type\": \"string\", \"value\": \"hello\"}]",
     .help = "How each column's values are made."},
    {.name = "sliceRecordCount", .type = OPT_INT, .offset = offsetof(struct config, rows), .flags = OPT_REQUIRED,
     .min = 1, .max = INT64_MAX, .example = "10", .help = "Rows that each channel makes."},
    {0},
};
/* clang-format on */

const struct reader_plugin stream_reader = {
    .plugin = {.kind = PLUGIN_READER,
               .name = "streamreader",
               .summary = "Makes up rows from constants, counters and random values.",
               .options = options,
               .config_size = sizeof(struct config)},
    .create = create_job,
    .describe = describe,
    .split = split,
    .close = close_job,
    .open = open_task,
    .next = next,
    .close_task = free,
};
