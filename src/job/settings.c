#include "job/settings.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/number/number.h"
#include "base/text/charset.h"
#include "job/config/options.h"
#include "job/config/tree.h"
#include "job/json_schema.h"
#include "job/table_rules.h"

/* Every table here fills this one struct, however deep its keys lie. */
struct given {
    int64_t channels, bytes, records, channel_bytes, channel_records;
    int64_t error_records;
    double error_fraction;
    int64_t stall_timeout_ms, stall_warning_ms, report_interval_ms, logged_rejects;
    const char *reject_file;
    bool dry_run, resume, keep_going, exact, staging;
    struct increment increment;
    int epoch_unit, integer_time_unit;
    const char *increment_zone;
    struct job_database state;
    const char *datetime_format, *date_format, *time_format, *zone, *encoding, *locale;
    struct strings extra_formats;
};

#define KEY(key, opt_type, member) .name = (key), .type = (opt_type), .offset = offsetof(struct given, member)
#define GROUP(key, ...)                                                   \
    {                                                                     \
        .name = (key), .type = OPT_OBJECT, .nested = (const struct opt[]) \
        {                                                                 \
            __VA_ARGS__,                                                  \
            {                                                             \
                0                                                         \
            }                                                             \
        }                                                                 \
    }
#define IGNORED(key)                       \
    {                                      \
        .name = (key), .type = OPT_IGNORED \
    }

#define DEFAULT_DATETIME_FORMAT "yyyy-MM-dd HH:mm:ss"
#define DEFAULT_DATE_FORMAT "yyyy-MM-dd"
#define DEFAULT_TIME_FORMAT "HH:mm:ss"
#define DEFAULT_ZONE "GMT+8"

static const char *const epoch_units[] = {"s", "ms", NULL};
static const char *const integer_time_units[] = {"s", "ms", "us", "ns", NULL};

/* clang-format off */
const struct opt settings_cursor_options[] = {
    {KEY("column", OPT_STRING, increment.column)},
    {KEY("overlap", OPT_STRING, increment.overlap)},
    {KEY("unit", OPT_CHOICE, epoch_unit), .choices = epoch_units},
    {KEY("timeZone", OPT_STRING, increment_zone)},
    {0},
};

const struct opt job_setting_options[] = {
    GROUP("speed",
          {KEY("channel", OPT_INT, channels)},
          {KEY("byte", OPT_INT, bytes), .alias = "bytes"},
          {KEY("record", OPT_INT, records)},
          IGNORED("batchSize"), IGNORED("throttle")),
    GROUP("errorLimit",
          {KEY("record", OPT_INT, error_records), .min = 0, .max = INT64_MAX},
          {KEY("percentage", OPT_DOUBLE, error_fraction), .min = 0, .max = 1}),
    {KEY("dryRun", OPT_BOOL, dry_run)},
    {KEY("stallTimeout", OPT_DURATION, stall_timeout_ms), .fallback = "1h"},
    {KEY("stallWarning", OPT_DURATION, stall_warning_ms), .fallback = "60s"},
    {KEY("rejectFile", OPT_STRING, reject_file)},
    {KEY("resume", OPT_BOOL, resume)},
    {KEY("keepGoing", OPT_BOOL, keep_going)},
    {KEY("exact", OPT_BOOL, exact)},
    GROUP("incremental",
          {.type = OPT_INCLUDE, .nested = settings_cursor_options},
          {KEY("staging", OPT_BOOL, staging)},
          {KEY("holdForTransactions", OPT_BOOL, increment.hold_for_transactions), .fallback = "true"}),
    GROUP("state",
          {KEY("jdbcUrl", OPT_STRING, state.url)},
          {KEY("username", OPT_STRING, state.username)},
          {KEY("password", OPT_STRING, state.password), .flags = OPT_SECRET}),
    IGNORED("keyVersion"),
    {0},
};

const struct opt job_core_options[] = {
    GROUP("transport",
          GROUP("channel",
                GROUP("speed",
                      {KEY("byte", OPT_INT, channel_bytes)},
                      {KEY("record", OPT_INT, channel_records)},
                      IGNORED("channel"), IGNORED("batchSize")),
                IGNORED("class"), IGNORED("id"), IGNORED("flowControlInterval"), IGNORED("capacity"),
                IGNORED("byteCapacity")),
          IGNORED("exchanger"), IGNORED("record")),
    GROUP("container",
          GROUP("job",
                {KEY("reportInterval", OPT_INT, report_interval_ms), .fallback = "10000", .min = 0, .max = INT32_MAX},
                IGNORED("sleepInterval"), IGNORED("id"), IGNORED("mode")),
          IGNORED("taskGroup"), IGNORED("task"), IGNORED("trace"), IGNORED("model")),
    GROUP("statistics",
          GROUP("collector",
                GROUP("plugin",
                      {KEY("maxDirtyNumber", OPT_INT, logged_rejects), .fallback = "10"},
                      IGNORED("taskClass")))),
    IGNORED("dataXServer"), IGNORED("server"),
    {0},
};

const struct opt job_common_options[] = {
    GROUP("column",
          {KEY("datetimeFormat", OPT_STRING, datetime_format)},
          {KEY("dateFormat", OPT_STRING, date_format)},
          {KEY("timeFormat", OPT_STRING, time_format)},
          {KEY("extraFormats", OPT_STRINGS, extra_formats), .fallback = "yyyyMMdd"},
          {KEY("timeZone", OPT_STRING, zone)},
          {KEY("epochUnit", OPT_CHOICE, integer_time_unit), .choices = integer_time_units},
          {KEY("encoding", OPT_STRING, encoding)},
          {KEY("locale", OPT_STRING, locale), .fallback = DEFAULT_LOCALE}),
    {0},
};
/* clang-format on */

/* As in DataX, a speed limit for the job and one for each channel together set the number of channels, whatever
 * `channel` says. */
static int count_channels(const struct given *given)
{
    int64_t count = INT64_MAX;
    if (given->bytes > 0 && given->channel_bytes > 0)
        count = given->bytes / given->channel_bytes;
    if (given->records > 0 && given->channel_records > 0)
        count = MIN_OF(count, given->records / given->channel_records);
    bool derived = count != INT64_MAX;
    count = MAX_OF(derived ? count : given->channels, 1);
    if (derived && given->channels > 0 && given->channels != count)
        log_warn("job.setting.speed.channel: ignored; the job's speed limit divided by that of a channel, in "
                 "core.transport.channel.speed, gives %" PRId64,
                 count);
    if (count > JOB_MAX_CHANNELS)
        log_warn("job.setting.speed: %" PRId64 " channels are too many; using %d", count, JOB_MAX_CHANNELS);
    return (int)MIN_OF(count, JOB_MAX_CHANNELS);
}

static struct job_settings resolve_settings(const struct given *given)
{
    enum { SHORTEST_REPORT_INTERVAL_MS = 10 };
    struct job_settings settings = {
        .channels = count_channels(given),
        .bytes_per_second = MAX_OF(given->bytes, 0),
        .records_per_second = MAX_OF(given->records, 0),
        .channel_bytes_per_second = MAX_OF(given->channel_bytes, 0),
        .channel_records_per_second = MAX_OF(given->channel_records, 0),
        .error_records = given->error_records,
        .error_fraction = given->error_records == NO_LIMIT ? given->error_fraction : NO_LIMIT,
        .logged_rejects = MAX_OF(given->logged_rejects, NO_LIMIT),
        .stall_warning_ms = MAX_OF(given->stall_warning_ms, 1),
        .stall_timeout_ms = given->stall_timeout_ms,
        .report_interval_ms = MAX_OF(given->report_interval_ms, SHORTEST_REPORT_INTERVAL_MS),
        .reject_file = is_blank(given->reject_file) ? NULL : given->reject_file,
        .dry_run = given->dry_run,
        .resume = given->resume,
        .keep_going = given->keep_going,
        .exact = given->exact,
        .staging = given->staging,
        .increment = given->increment,
        .state = given->state,
    };
    if (settings.stall_timeout_ms > 0)
        settings.stall_warning_ms = MIN_OF(settings.stall_warning_ms, MAX_OF(settings.stall_timeout_ms / 2, 1));
    /* Beside a limit of 0 records no percentage could matter. */
    if (given->error_records > 0 && given->error_fraction >= 0)
        log_warn("job.setting.errorLimit.percentage: ignored, as in DataX, because errorLimit.record is set");
    return settings;
}

static bool read_pattern(struct job *job, const char *key, const char *text, const char *standard,
                         const struct date_pattern **pattern, struct err *err)
{
    if (is_blank(text) || strcmp(text, standard) == 0)
        return true;
    *pattern = date_pattern_compile(&job->arena, text, job->rules.locale, err);
    return *pattern || err_wrap(err, "common.column.%s", key);
}

static bool read_extra_patterns(struct job *job, struct strings formats, struct err *err)
{
    const struct date_pattern **patterns = ARENA_NEW(&job->arena, const struct date_pattern *, formats.count + 1);
    if (!patterns)
        return err_no_memory(err);
    size_t count = 0;
    for (size_t i = 0; i < formats.count; i++) {
        if (!read_pattern(job, "extraFormats", formats.items[i], "", &patterns[count], err))
            return false;
        count += patterns[count] != NULL;
    }
    job->rules.extra_patterns = patterns;
    job->rules.extra_pattern_count = count;
    return true;
}

static bool read_zone(struct job *job, const char *name, struct err *err)
{
    struct text_rules *rules = &job->rules;
    bool chosen_later = name && strcmp(name, SESSION_ZONE) == 0;
    rules->zone = chosen_later ? zone_of_machine(&job->arena, err)
                               : zone_open(&job->arena, is_blank(name) ? DEFAULT_ZONE : name, err);
    /* $TZ may hold a rule and not a name, which must not stop a job whose source has a zone. */
    if (!rules->zone && chosen_later)
        rules->zone = zone_open(&job->arena, "UTC", err);
    if (!rules->zone)
        return err_wrap(err, "common.column.timeZone");
    if (!chosen_later)
        return true;
    rules->choice = ARENA_NEW(&job->arena, struct zone_choice, 1);
    if (!rules->choice)
        return err_no_memory(err);
    *rules->choice = (struct zone_choice){.zone = rules->zone, .arena = &job->arena};
    return true;
}

static bool read_rules(struct job *job, const struct given *given, struct err *err)
{
    struct text_rules *rules = &job->rules;
    rules->locale = given->locale;
    rules->zone_announced = ARENA_NEW(&job->arena, atomic_flag, 1);
    if (!rules->zone_announced)
        return err_no_memory(err);
    atomic_flag_clear(rules->zone_announced);
    static const int64_t unit_nanos[] = {1000000000, 1000000, 1000, 1};
    rules->epoch_nanos = given->integer_time_unit < 0 ? 0 : unit_nanos[given->integer_time_unit];
    if (!read_zone(job, given->zone, err))
        return false;
    if (!is_blank(given->encoding) && !charset_is_utf8(given->encoding)) {
        struct charset *trial = charset_open(given->encoding, CHARSET_DECODE, err);
        if (!trial)
            return err_wrap(err, "common.column.encoding");
        charset_close(trial);
        rules->encoding = given->encoding;
    }
    if (!read_pattern(job, "datetimeFormat", given->datetime_format, DEFAULT_DATETIME_FORMAT, &rules->datetime_pattern,
                      err))
        return false;
    if (!read_pattern(job, "dateFormat", given->date_format, DEFAULT_DATE_FORMAT, &rules->date_pattern, err))
        return false;
    if (!read_pattern(job, "timeFormat", given->time_format, DEFAULT_TIME_FORMAT, &rules->time_pattern, err))
        return false;
    return read_extra_patterns(job, given->extra_formats, err);
}

static bool read_section(struct job *job, const char *path, const struct opt *table, struct given *given,
                         struct err *err)
{
    return options_fill(table, tree_find(job->root, path), given, path, &job->arena, err);
}

/* Checks and completes `given->increment`. */
static bool resolve_cursor(const struct given *given, const char *path, struct increment *increment,
                           struct arena *arena, struct err *err)
{
    int64_t unused;
    *increment = given->increment;
    if (increment->overlap && !(int_parse(bytes_of(increment->overlap), &unused) && unused >= 0) &&
        !options_parse_duration(bytes_of(increment->overlap), &unused))
        return err_set(err, ERR_CONFIG, "%s.overlap: expected a time such as 90s, 10m or 1d, or a count of ids", path);
    increment->unit = (enum epoch_unit)(given->epoch_unit + 1);
    if (is_blank(given->increment_zone))
        return true;
    increment->zone = zone_open(arena, given->increment_zone, err);
    return increment->zone || err_wrap(err, "%s.timeZone", path);
}

bool settings_read_cursor(const struct json *object, const char *path, struct increment *increment, struct arena *arena,
                          struct err *err)
{
    struct given given = {.increment = *increment, .epoch_unit = (int)increment->unit - 1};
    return options_fill(settings_cursor_options, object, &given, path, arena, err) &&
           resolve_cursor(&given, path, increment, arena, err);
}

static bool read_progress(struct job *job, const struct given *given, struct err *err)
{
    struct job_settings *settings = &job->settings;
    if (!resolve_cursor(given, "job.setting.incremental", &settings->increment, &job->arena, err))
        return false;
    bool in_rules = table_rules_name_cursor(tree_find(job->root, "job.tables"));
    const char *column = settings->increment.column;
    if (tree_find(job->root, "job.setting.incremental") && is_blank(column) && (column || !in_rules))
        return err_set(err, ERR_CONFIG, "job.setting.incremental.column: name the id or time that marks new rows");
    settings->incremental = column || in_rules;
    return !tree_find(job->root, "job.setting.state") || !is_blank(given->state.url) ||
           err_set(err, ERR_CONFIG, "job.setting.state.jdbcUrl: name the database that keeps the job's progress");
}

bool settings_read_rules(struct job *job, struct err *err)
{
    struct given given = {.integer_time_unit = -1};
    return read_section(job, "common", job_common_options, &given, err) && read_rules(job, &given, err);
}

bool settings_read(struct job *job, struct err *err)
{
    struct given given = {.error_records = NO_LIMIT, .error_fraction = NO_LIMIT, .epoch_unit = -1};
    /* Rules are for many tables, each of which should fail alone. */
    given.keep_going = tree_item_count(tree_find(job->root, "job.tables")) > 0;
    if (!read_section(job, "job.setting", job_setting_options, &given, err) ||
        !read_section(job, "core", job_core_options, &given, err))
        return false;
    job->settings = resolve_settings(&given);
    return read_progress(job, &given, err);
}
