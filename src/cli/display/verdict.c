#include "cli/display/verdict.h"

#include "base/secret.h"
#include "cli/display/text.h"

enum { MAX_NAME_WIDTH = 48, COUNT_WIDTH = 13 };

void verify_show_progress(const uint64_t rows[SIDES])
{
    /* The cursor goes back to the start, so that a message overwrites the line. */
    (void)fprintf(stderr, "\033[K%s rows of the source, %s of the target\r", text_count(rows[SOURCE]).text,
                  text_count(rows[TARGET]).text);
}

void verify_clear_progress(void)
{
    (void)fputs("\033[K", stderr);
}

static void add_name(struct buf *out, const char *name, size_t width)
{
    AUTO_BUF masked = {0};
    secret_mask(&masked, name);
    text_add_cell(out, buf_text(&masked), width > 0 ? width : text_width(buf_text(&masked)));
}

static void describe_columns(struct buf *out, const struct verified_table *table)
{
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->column_differences[i] == 0)
            continue;
        buf_add_text(out, count++ == 0 ? "  columns that differ: " : ", ");
        add_name(out, table->columns[i], 0);
        buf_printf(out, " in %s", text_count(table->column_differences[i]).text);
    }
    buf_add_text(out, count > 0 ? "\n" : "");
}

static void describe_adjustments(struct buf *out, const struct verified_table *table)
{
    for (size_t i = 0; i < table->adjustment_count; i++) {
        const struct adjustment_report *adjustment = &table->adjustments[i];
        buf_printf(out, "  %s %s of ", text_count(adjustment->count).text, adjustment->count == 1 ? "value" : "values");
        add_name(out, adjustment->column, 0);
        buf_printf(out, " %s %s%s\n", adjustment->count == 1 ? "was" : "were", adjustment->what,
                   table->adjustments_accepted ? "" : "; --rounded accepts that");
    }
}

static void describe_differences(struct buf *out, const struct verified_table *table)
{
    add_name(out, table->names[TARGET], 0);
    buf_add_text(out, table->key_count > 0 || table->missing + table->extra == 0 || table->lack
                          ? "\n"
                          : ", which has no key, so a changed row is one missing and one extra (--key names one)\n");
    if (table->lack) {
        buf_add_text(out, "  the target lacks ");
        add_name(out, table->lack, 0);
        buf_add_char(out, '\n');
    }
    uint64_t hidden = table->missing + table->extra + table->different;
    for (size_t i = 0; i < table->example_count; i++) {
        buf_printf(out, "  %s\n", table->examples[i].text);
        hidden -= table->examples[i].rows;
    }
    if (hidden > 0)
        buf_printf(out, "  %s not shown; --differences FILE lists all\n", text_count(hidden).text);
    if (table->different > 1)
        describe_columns(out, table);
    describe_adjustments(out, table);
    if (table->rejected[SOURCE] > 0)
        buf_printf(out, "  rows of the source that the job rejects: %s\n", text_count(table->rejected[SOURCE]).text);
    if (table->rejected[TARGET] > 0)
        buf_printf(out, "  rows of the target that cannot be read: %s\n", text_count(table->rejected[TARGET]).text);
    buf_add_char(out, '\n');
}

static void describe_table(struct buf *out, const struct verified_table *table, size_t width)
{
    const uint64_t counts[] = {table->rows[SOURCE] + table->rejected[SOURCE],
                               table->rows[TARGET] + table->rejected[TARGET], table->missing, table->extra,
                               table->different};
    const char *name = table->names[TARGET];
    /* The end of a path says more than its start. */
    while (text_width(name) > width && strchr(name, '/'))
        name = strchr(name, '/') + 1;
    add_name(out, name, width);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        buf_printf(out, " %*s", COUNT_WIDTH, table->error && i > 0 ? "-" : text_count(counts[i]).text);
    buf_add_text(out, table->error ? "  failed: " : verified_table_differs(table) ? "  differs" : "  same");
    if (table->error)
        secret_mask(out, table->error);
    buf_add_char(out, '\n');
}

static void describe_repair(struct buf *out, const struct table_repair *repair, bool dry_run)
{
    buf_printf(out, dry_run ? "would insert %s, update %s and delete %s" : "inserted %s, updated %s and deleted %s",
               text_count(repair->inserted).text, text_count(repair->updated).text, text_count(repair->deleted).text);
    if (repair->settled > 0)
        buf_printf(out, "; %s no longer differed", text_count(repair->settled).text);
    if (repair->left > 0)
        buf_printf(out, "; %s left", text_count(repair->left).text);
}

static void describe_repairs(struct buf *out, const struct verdict *verdict)
{
    buf_add_char(out, '\n');
    for (size_t i = 0; i < verdict->table_count; i++) {
        const struct table_repair *repair = &verdict->repairs[i];
        if (table_repair_writes(repair) + repair->settled == 0 && !repair->reason)
            continue;
        add_name(out, verdict->tables[i]->names[TARGET], 0);
        buf_add_text(out, ": ");
        describe_repair(out, repair, verdict->dry_run);
        buf_printf(out, "%s%s\n", repair->reason ? ", since " : "", repair->reason ? repair->reason : "");
    }
    struct table_repair total = verdict_total_repair(verdict);
    buf_add_text(out, verdict->dry_run              ? "Dry run: "
                      : verdict->status == RUN_DONE ? "Repaired: "
                                                    : "Differences remain: ");
    describe_repair(out, &total, verdict->dry_run);
    buf_printf(out, " (%s)\n", text_duration(verdict->seconds).text);
}

void verify_describe(struct buf *out, const struct verdict *verdict)
{
    static const char *const headings[] = {"source rows", "target rows", "missing", "extra", "different"};
    size_t width = strlen("table"), differing = 0;
    uint64_t rows = 0;
    for (size_t i = 0; i < verdict->table_count; i++) {
        const struct verified_table *table = verdict->tables[i];
        width = MIN_OF(MAX_OF(width, text_width(table->names[TARGET])), (size_t)MAX_NAME_WIDTH);
        rows += table->rows[SOURCE];
        bool differs = !table->error && verified_table_differs(table);
        differing += differs;
        if (differs || (!table->error && table->adjustment_count > 0))
            describe_differences(out, table);
    }
    text_add_cell(out, "table", width);
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        buf_printf(out, " %*s", COUNT_WIDTH, headings[i]);
    buf_add_char(out, '\n');
    for (size_t i = 0; i < verdict->table_count; i++)
        describe_table(out, verdict->tables[i], width);
    const char *plural = verdict->table_count == 1 ? "" : "s";
    if (verdict->repairs)
        describe_repairs(out, verdict);
    else if (verdict->status == RUN_DONE)
        buf_printf(out, "No differences in %s row%s of %zu table%s (%s)\n", text_count(rows).text, rows == 1 ? "" : "s",
                   verdict->table_count, plural, text_duration(verdict->seconds).text);
    else if (differing > 0)
        buf_printf(out, "Differences in %zu of %zu table%s (%s)\n", differing, verdict->table_count, plural,
                   text_duration(verdict->seconds).text);
}
