#include "base/time/cron.h"

#include <time.h>

#include "base/number/number.h"
#include "base/time/datetime.h"
#include "cli/commands.h"

enum { DEFAULT_COUNT = 5, MAX_COUNT = 10000 };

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

static int run(int count, char **words)
{
    static const char *const names[] = {"--zone", "--from", "--count"};
    const char *values[COUNT_OF(names)] = {0};
    for (int i = 1; i < count; i += 2) {
        size_t option = 0;
        while (option < COUNT_OF(names) && strcmp(words[i], names[option]) != 0)
            option++;
        if (option == COUNT_OF(names) || i + 1 == count)
            return command_misuse(&cron_command, "expected the expression in quotes, then options with their values");
        values[option] = words[i + 1];
    }
    int64_t times = DEFAULT_COUNT, instant;
    if (count == 0 || (values[2] && (!int_parse(bytes_of(values[2]), &times) || times < 1 || times > MAX_COUNT)))
        return command_misuse(&cron_command, count == 0 ? "expected an expression" : "--count runs from 1 to 10000");
    AUTO_ARENA arena = {0};
    struct err err;
    struct cron cron;
    const struct zone *zone = values[0] ? zone_open(&arena, values[0], &err) : zone_of_machine(&arena, &err);
    if (!zone || !cron_parse(&cron, words[0], &err) || !read_start(values[1], zone, &instant, &err))
        return command_misuse(&cron_command, err.text);
    AUTO_BUF out = {0};
    while (times-- > 0 && (instant = cron_next(&cron, zone, instant)) != CRON_NEVER)
        add_time(&out, zone, instant);
    return command_print(&out);
}

const struct command cron_command = {
    .name = "cron",
    .arguments = "'EXPRESSION' [OPTIONS]",
    .summary = "Prints the times at which a schedule fires.",
    .details = "Five fields are a crontab's; six or seven are Quartz's, and start with seconds.\n\n"
               "  --zone NAME  By default, this machine's.\n"
               "  --from TIME  By default, now.\n"
               "  --count N    By default, 5.\n",
    .run = run,
};
