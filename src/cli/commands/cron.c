#include "base/time/cron.h"

#include <time.h>

#include "base/time/datetime.h"
#include "cli/commands/commands.h"

enum { DEFAULT_COUNT = 5, MAX_COUNT = 10000 };

struct cron_settings {
    const char *zone, *from;
    int64_t count;
};

static bool read_start(const char *text, const struct zone *zone, int64_t *start, struct err *err)
{
    struct parsed_datetime parsed;
    *start = time(NULL);
    if (!text)
        return true;
    if (!datetime_parse(bytes_of(text), &parsed) || !parsed.has_date || !datetime_is_real(&parsed.when))
        return err_set(err, ERR_CONFIG, "--from: expected a time such as \"2025-03-30 00:00:00\"");
    if (!parsed.has_offset)
        (void)zone_to_utc(zone, &parsed.when);
    *start = datetime_seconds(&parsed.when) - parsed.offset;
    return true;
}

static void add_time(struct buf *out, const struct zone *zone, int64_t instant)
{
    char text[2 * DATETIME_TEXT_MAX];
    int32_t offset = zone_offset_at(zone, instant);
    struct datetime when = datetime_from_seconds(instant + offset, 0);
    buf_add_bytes(out, bytes_between(text, offset_format(datetime_format(text, &when), offset)));
    buf_add_char(out, '\n');
}

static int run(struct command_line *line)
{
    const struct cron_settings *settings = line->settings;
    if (line->operand_count != 1)
        return command_misuse(&cron_command, "expected an expression, in quotes");
    int64_t times = settings->count, instant;
    AUTO_ARENA arena = {0};
    struct err err;
    struct cron cron;
    const struct zone *zone = settings->zone ? zone_open(&arena, settings->zone, &err) : zone_of_machine(&arena, &err);
    if (!zone)
        return command_misuse(&cron_command, err.text);
    if (!cron_parse(&cron, line->operands[0], &err) || !read_start(settings->from, zone, &instant, &err))
        return command_misuse(&cron_command, err.text);
    AUTO_BUF out = {0};
    for (; times > 0; times--) {
        instant = cron_next(&cron, zone, instant);
        if (instant == CRON_NEVER)
            break;
        add_time(&out, zone, instant);
    }
    return command_print(&out);
}

#define FILLS(flag_kind, member) .kind = (flag_kind), .offset = offsetof(struct cron_settings, member)

static const struct flag flags[] = {
    {"zone", "NAME", "By default, this machine's.", FILLS(FLAG_TEXT, zone)},
    {"from", "TIME", "By default, now.", FILLS(FLAG_TEXT, from)},
    {"count", "N", "By default, 5.", FILLS(FLAG_NUMBER, count), .min = 1, .max = MAX_COUNT, .fallback = DEFAULT_COUNT},
    {0},
};

static const struct flag_group groups[] = {
    {.flags = flags},
    {0},
};

const struct command cron_command = {
    .name = "cron",
    .arguments = "'EXPRESSION' [OPTIONS]",
    .summary = "Prints the times at which a schedule fires.",
    .introduction = "Five fields are a crontab's; six or seven are Quartz's, and start with seconds.",
    .groups = groups,
    .settings_size = sizeof(struct cron_settings),
    .run = run,
};
