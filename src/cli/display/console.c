#include "cli/display/console.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/secret.h"
#include "cli/display/text.h"

#define CLEAR_LINE "\r\033[K"

enum {
    MAX_TABLES = 20,
    MAX_ADJUSTMENTS = 20,
    MAX_OMISSION_LINES = 100,
    MAX_NAME_WIDTH = 48,
    DEFAULT_COLUMNS = 80,
    COUNTERS = 5
};

static struct {
    pthread_mutex_t lock;
    bool line_is_live, colour;
} terminal = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void write_message(void *context, enum log_level level, const char *message)
{
    (void)context;
    const char *label = level == LOG_ERROR ? "error: " : level == LOG_WARN ? "warning: " : "";
    const char *colour = !terminal.colour || !*label ? "" : level == LOG_ERROR ? "\033[1;31m" : "\033[1;33m";
    pthread_mutex_lock(&terminal.lock);
    (void)fprintf(stderr, "%s%s%s%s%s\n", terminal.line_is_live ? CLEAR_LINE : "", colour, label,
                  *colour ? "\033[0m" : "", message);
    terminal.line_is_live = false;
    pthread_mutex_unlock(&terminal.lock);
}

static void describe_progress(struct buf *line, const struct run_progress *progress)
{
    const struct counters *counters = &progress->counters;
    double seconds = MAX_OF(progress->seconds, 1e-3), rate = (double)counters->read / seconds;
    buf_printf(line, "%s rows, %s rows/s, %s/s", text_count(counters->read).text, text_count((uint64_t)rate).text,
               text_size((double)counters->bytes / seconds).text);
    if (counters->rejected > 0)
        buf_printf(line, ", %s rejected", text_count(counters->rejected).text);
    double done = progress->expected_rows > counters->read ? (double)counters->read / (double)progress->expected_rows
                  : progress->splits > 0 ? (double)progress->finished_splits / (double)progress->splits
                                         : 0;
    if (done > 0 && done < 1)
        buf_printf(line, ", %d%%, about %s left", (int)(done * 100), text_duration(seconds * (1 - done) / done).text);
}

static void log_progress(const struct run_progress *progress, bool due)
{
    if (!due)
        return;
    AUTO_BUF line = {0};
    describe_progress(&line, progress);
    log_info("progress: %s", buf_text(&line));
}

static void draw_progress(const struct run_progress *progress, bool due)
{
    (void)due;
    struct winsize size;
    int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : DEFAULT_COLUMNS;
    AUTO_BUF line = {0};
    describe_progress(&line, progress);
    pthread_mutex_lock(&terminal.lock);
    /* A line that wraps could not be redrawn. */
    (void)fprintf(stderr, CLEAR_LINE "%.*s", columns - 1, buf_text(&line));
    terminal.line_is_live = true;
    pthread_mutex_unlock(&terminal.lock);
}

static void warn_of_omissions(const struct report *report)
{
    size_t first = 0;
    for (int lines = 0; first < report->omission_count && lines < MAX_OMISSION_LINES; lines++) {
        const char *table = report->omissions[first].table;
        AUTO_BUF list = {0};
        for (; first < report->omission_count && strcmp(report->omissions[first].table, table) == 0; first++)
            buf_printf(&list, "%s%s", list.size > 0 ? "; " : "", report->omissions[first].what);
        log_warn("not carried over from %s: %s", table, buf_text(&list));
    }
    if (first < report->omission_count)
        log_warn("%zu more things were not carried over; --report lists them", report->omission_count - first);
}

void console_warn_of_losses(const struct report *report)
{
    warn_of_omissions(report);
    for (size_t i = 0; i < MIN_OF(report->adjustment_count, MAX_ADJUSTMENTS); i++) {
        const struct adjustment_report *adjustment = &report->adjustments[i];
        log_warn("%s %s of %s %s %s", text_count(adjustment->count).text, adjustment->count == 1 ? "value" : "values",
                 adjustment->column, adjustment->count == 1 ? "was" : "were", adjustment->what);
    }
    if (report->adjustment_count > MAX_ADJUSTMENTS)
        log_warn("values were adjusted in %zu more ways; --report lists them",
                 report->adjustment_count - MAX_ADJUSTMENTS);
    uint64_t rejected = report->totals.counters.rejected;
    if (rejected == 0)
        return;
    log_warn("%s %s REJECTED and not written%s%s%s", text_count(rejected).text, rejected == 1 ? "row was" : "rows were",
             report->status == RUN_DONE_WITH_REJECTS ? ", and the job sets no errorLimit" : "",
             report->reject_file ? "; see " : "", report->reject_file ? report->reject_file : "");
}

/* The name is masked before it is cut, since half a secret would no longer be recognised. */
static const char *name_table(struct buf *name, const struct table_report *table)
{
    const char *source = table->source ? table->source : "", *target = table->target ? table->target : "";
    buf_clear(name);
    if (table->as_of)
        buf_printf(name, "%s ", table->as_of);
    secret_mask(name, source);
    if (*target && strcmp(source, target) != 0) {
        buf_add_text(name, *source ? " -> " : "");
        secret_mask(name, target);
    }
    return buf_text(name);
}

/* Chooses the tables to show, in their order; those with rejected rows are the last to be left out. */
static size_t choose_tables(const struct report *report, size_t max_tables, const struct table_report **chosen)
{
    size_t with_rejects = 0, count = 0;
    for (size_t i = 0; i < report->table_count; i++)
        with_rejects += report->tables[i].counters.rejected > 0;
    size_t clean_places = max_tables - MIN_OF(with_rejects, max_tables);
    for (size_t i = 0; i < report->table_count && count < max_tables; i++) {
        bool clean = report->tables[i].counters.rejected == 0;
        if (clean && clean_places == 0)
            continue;
        clean_places -= clean;
        chosen[count++] = &report->tables[i];
    }
    return count;
}

static uint64_t counter(const struct counters *counters, int index)
{
    return (const uint64_t[COUNTERS]){counters->read, counters->written, counters->rejected, counters->filtered,
                                      counters->skipped}[index];
}

/* With NULL `counters` it adds the headings. Filtered and skipped rows get columns only when there are some. */
static void add_row(struct buf *out, const char *name, size_t name_width, const struct counters *counters,
                    const struct counters *total, bool failed)
{
    static const char *const headings[COUNTERS] = {"Read", "Written", "Rejected", "Filtered", "Skipped"};
    text_add_cell(out, name, name_width);
    for (int i = 0; i < COUNTERS; i++) {
        if (i >= 3 && counter(total, i) == 0)
            continue;
        int width = (int)MAX_OF(strlen(headings[i]), strlen(text_count(counter(total, i)).text));
        struct phrase count = text_count(counters ? counter(counters, i) : 0);
        buf_printf(out, "  %*s", width, counters ? count.text : headings[i]);
    }
    buf_add_text(out, failed ? "  FAILED\n" : "\n");
}

/* With keepGoing each table may fail by itself, so all are shown. */
static void draw_table(const struct job *job, const struct report *report)
{
    AUTO_ARENA arena = {0};
    size_t max_tables = job && job->settings.keep_going ? report->table_count : MAX_TABLES;
    const struct table_report **chosen = ARENA_NEW(&arena, const struct table_report *, max_tables);
    const struct counters *total = &report->totals.counters;
    size_t count = chosen ? choose_tables(report, max_tables, chosen) : 0, width = strlen("Table");
    AUTO_BUF name = {0};
    AUTO_BUF out = {0};
    for (size_t i = 0; i < count; i++)
        width = MAX_OF(width, MIN_OF(text_width(name_table(&name, chosen[i])), MAX_NAME_WIDTH));
    add_row(&out, "Table", width, NULL, total, false);
    for (size_t i = 0; i < count; i++)
        add_row(&out, name_table(&name, chosen[i]), width, &chosen[i]->counters, total, chosen[i]->error != NULL);
    if (count < report->table_count)
        buf_printf(&out, "... and %zu more; --report lists them\n", report->table_count - count);
    if (report->table_count != 1)
        add_row(&out, "Total", width, total, total, false);
    log_info("\n%s", buf_text(&out));
}

static void log_counters(const char *label, const struct counters *counters, bool failed)
{
    log_info("%s: read %" PRIu64 ", written %" PRIu64 ", rejected %" PRIu64 ", filtered %" PRIu64 ", skipped %" PRIu64
             "%s",
             label, counters->read, counters->written, counters->rejected, counters->filtered, counters->skipped,
             failed ? ", FAILED" : "");
}

static void log_tables(const struct job *job, const struct report *report)
{
    (void)job;
    AUTO_BUF name = {0};
    for (size_t i = 0; report->table_count > 1 && i < report->table_count; i++)
        log_counters(name_table(&name, &report->tables[i]), &report->tables[i].counters,
                     report->tables[i].error != NULL);
    log_counters("total", &report->totals.counters, false);
}

/* Leaves out the table whose error the run's own error already quotes. */
static void log_failed_tables(const struct report *report)
{
    for (size_t i = 0; i < report->table_count; i++)
        if (report->tables[i].error && !strstr(report->error.text, report->tables[i].error))
            log_error("%s: %s", report->tables[i].source, report->tables[i].error);
}

static void show_outcome(const struct job *job, const struct report *report,
                         void (*show_tables)(const struct job *, const struct report *))
{
    const struct counters *counters = &report->totals.counters;
    bool done = report->status == RUN_DONE || report->status == RUN_DONE_WITH_REJECTS;
    if (done && report->dry_run) {
        log_info("dry run: every check passed, and nothing was changed");
        return;
    }
    if (done && report->nothing_done) {
        log_warn("%s", report->nothing_done);
        return;
    }
    if (done || counters->read > 0 || (job && job->settings.keep_going && report->table_count > 1 && !report->dry_run))
        show_tables(job, report);
    if (done)
        log_info("done in %s: %s, %s rows/s", text_duration(report->seconds).text,
                 text_size((double)counters->bytes).text,
                 text_count((uint64_t)((double)counters->read / MAX_OF(report->seconds, 1e-3))).text);
    console_warn_of_losses(report);
    log_failed_tables(report);
    if (!done)
        log_error("%s", report->error.text);
}

static void finish_on_terminal(const struct job *job, const struct report *report)
{
    show_outcome(job, report, draw_table);
}

static void finish_in_pipe(const struct job *job, const struct report *report)
{
    show_outcome(job, report, log_tables);
}

const struct display *console_open(enum log_level level)
{
    static const struct display live = {.progress = draw_progress, .finish = finish_on_terminal};
    static const struct display plain = {.progress = log_progress, .finish = finish_in_pipe};
    const char *kind = getenv("TERM");
    log_set_level(level);
    if (level > LOG_INFO || !isatty(STDERR_FILENO) || (kind && strcmp(kind, "dumb") == 0))
        return &plain;
    terminal.colour = is_blank(getenv("NO_COLOR"));
    log_set_sink(write_message, NULL);
    return &live;
}
