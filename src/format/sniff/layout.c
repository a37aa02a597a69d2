#include "format/sniff/layout.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/number/number.h"
#include "base/utf8.h"
#include "data/value_text.h"
#include "format/sniff/column.h"

enum { SAMPLE_ROWS = 200, SAMPLE_BYTES = 4 << 20, MAX_TITLE_ROWS = 30 };

struct sample_row {
    struct bytes *cells; /* Trimmed. */
    size_t count, filled;
    size_t used; /* Cells up to the last that is filled. */
    uint64_t line;
    bool first_quoted, all_quoted;
    bool spaced; /* A space stands beside some delimiter. */
    bool padded; /* A space stands beside most of its delimiters. */
};

/* The first records that are not empty, under one delimiter. */
struct sample {
    struct arena arena;
    const char *delimiter;
    struct sample_row rows[SAMPLE_ROWS];
    size_t count;
    bool faulty;  /* Its quoting is malformed. */
    size_t width; /* The row width that accounts for the most cells. */
    size_t first; /* The first row of that width. */
    double agreement;
};

static bool keep_row(struct sample *sample, const struct records *records, struct err *err)
{
    const struct record *record = &records->record;
    const char *text = window_text(&records->window).data;
    struct sample_row row = {ARENA_NEW(&sample->arena, struct bytes, record->count), record->count,
                             .line = records->line};
    size_t padded = 0, quoted = 0;
    for (size_t i = 0; i < record->count; i++) {
        struct span span = record->spans[i];
        struct bytes cell = bytes_between(text + span.start, text + span.end);
        char *kept = arena_copy(&sample->arena, cell.data, cell.size);
        if (!kept || !row.cells)
            return err_no_memory(err);
        if (!(span.flags & SPAN_ESCAPED) || !field_unescape(&records->layout->dialect, &cell, kept))
            cell.data = kept;
        row.cells[i] = bytes_trim(cell);
        padded +=
            span.flags & SPAN_QUOTED ? span.start >= 2 && text[span.start - 2] == ' ' : row.cells[i].size < cell.size;
        quoted += (span.flags & SPAN_QUOTED) != 0;
        row.first_quoted |= i == 0 && quoted > 0;
        row.filled += row.cells[i].size > 0;
        row.used = row.cells[i].size > 0 ? i + 1 : row.used;
    }
    row.spaced = padded > 0;
    row.all_quoted = quoted == record->count;
    row.padded = padded > 0 && padded * 2 >= row.filled;
    sample->faulty |= (record->flags & SPAN_MALFORMED) != 0;
    if (row.filled > 0)
        sample->rows[sample->count++] = row;
    return true;
}

static bool fill_sample(void *context, struct records *records, bool *enough, struct err *err)
{
    struct sample *sample = context;
    if (records_peek_header(records, err) == PEEK_FAILED)
        return false;
    for (; sample->count < SAMPLE_ROWS && (sample->arena.used < SAMPLE_BYTES || sample->count < 2);
         records_take(records)) {
        /* Under a wrong delimiter quotes need not pair up. A fault that is real comes again when every row is read. */
        struct err fault;
        enum peek peek = records_peek_body(records, &fault);
        sample->faulty |= peek == PEEK_FAILED;
        if (peek != PEEK_RECORD)
            break;
        if (!keep_row(sample, records, err))
            return false;
        if (sample->count == 0)
            arena_reset(&sample->arena);
    }
    *enough = sample->count > 0 || sample->faulty;
    return true;
}

static void measure(struct sample *sample)
{
    size_t most = 0;
    sample->width = 1;
    for (size_t first = 0; first < MIN_OF(sample->count, (size_t)MAX_TITLE_ROWS); first++) {
        size_t width = sample->rows[first].count, same = 0, split = 0;
        for (size_t i = first; i < sample->count; i++) {
            same += sample->rows[i].count == width;
            split += sample->rows[i].count > 1;
        }
        size_t rest = sample->count - first;
        if (width == 1 || same * width <= most || (first > 0 && same < 2) || split * 2 < rest)
            continue;
        most = same * width;
        sample->width = width;
        sample->first = first;
        /* Rows above count against a delimiter too, but less: they may be a title. */
        sample->agreement = (double)same / ((double)rest + (double)first / 2) * (sample->faulty ? 0.5 : 1);
    }
}

static bool take_sample(struct sniffer *sniffer, const char *delimiter, struct sample *sample, struct err *err)
{
    arena_free(&sample->arena);
    *sample = (struct sample){.delimiter = delimiter};
    sniffer->config.delimiter = delimiter;
    if (!sniff_each_content(sniffer, fill_sample, sample, err))
        return false;
    measure(sample);
    return true;
}

/* If the quotes are malformed and --quote is not given, also tries the delimiter without quoting. */
static bool take_best_sample(struct sniffer *sniffer, const char *delimiter, struct sample *sample, struct err *err)
{
    if (!take_sample(sniffer, delimiter, sample, err))
        return false;
    if (!sample->faulty || sniffer->options->quote)
        return true;
    double quoted = sample->count > 0 ? sample->agreement : -1;
    sniffer->config.csv.quoting = false;
    bool taken = take_sample(sniffer, delimiter, sample, err);
    sniffer->config.csv.quoting = true;
    sample->agreement *= 0.9;
    return taken && (sample->agreement > quoted || take_sample(sniffer, delimiter, sample, err));
}

static bool choose_delimiter(struct sniffer *sniffer, struct sample *sample, struct err *err)
{
    /* On a tie the earlier wins, as it is the less likely inside a value. */
    static const char *const delimiters[] = {"\1", "\t", ";", "|", ","};
    const char *best = sniffer->config.delimiter;
    double agreement = 0;
    for (size_t i = 0, count = best ? 0 : COUNT_OF(delimiters); i < count; i++) {
        if (!take_best_sample(sniffer, delimiters[i], sample, err))
            return false;
        if (sample->agreement > agreement) {
            agreement = sample->agreement;
            best = delimiters[i];
        }
    }
    return take_best_sample(sniffer, best ? best : NO_DELIMITER, sample, err);
}

static bool is_among(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

/* A number, a date, a time or a truth value, as no column is likely to be called. */
static bool is_value(struct bytes cell)
{
    size_t digits = 0;
    for (size_t i = 0; i < cell.size; i++) {
        digits += is_digit(cell.data[i]);
        if (!is_digit(cell.data[i]) && !is_among(cell.data[i], " +-.,:/'") &&
            !(digits > 0 && is_among(cell.data[i], "TZeE")))
            return bytes_is_any_case(cell, "true") || bytes_is_any_case(cell, "false");
    }
    return digits > 0;
}

static bool is_missing(struct bytes cell)
{
    for (size_t i = 0; i < NULL_MARKER_COUNT; i++)
        if (bytes_is(cell, null_markers[i]))
            return true;
    return cell.size == 0;
}

enum verdict {
    ROW_IS_DATA,
    ROW_IS_HEADER,
    ROW_MAY_BE_EITHER,
    ROW_SEEMS_HEADER /* All is text, so nothing proves it. */
};

static enum verdict judge_row(const struct sample *sample, size_t index)
{
    const struct sample_row *row = &sample->rows[index];
    size_t names_over_values = 0, values = 0, recurring = 0;
    for (size_t column = 0; column < row->count; column++) {
        struct bytes cell = row->cells[column];
        size_t below = 0, values_below = 0, same = 0;
        for (const struct sample_row *other = row + 1; other < sample->rows + sample->count; other++) {
            bool present = column < other->count && !is_missing(other->cells[column]);
            below += present;
            values_below += present && is_value(other->cells[column]);
            same += present && bytes_equal(other->cells[column], cell);
        }
        bool name_over_values = !is_missing(cell) && !is_value(cell) && values_below * 2 >= below && values_below > 0;
        values += is_value(cell) || (name_over_values && column_is_placeholder(cell));
        names_over_values += name_over_values;
        recurring += same > 0;
    }
    if (names_over_values > 0)
        return values == 0 ? ROW_IS_HEADER : ROW_MAY_BE_EITHER;
    return values > 0 || recurring > 0 ? ROW_IS_DATA : ROW_SEEMS_HEADER;
}

/* The first row that is not too narrow or too empty to belong to the table. */
static size_t find_top(const struct sample *sample)
{
    size_t fullest = 0, widest = 0;
    for (size_t i = sample->first; i < sample->count; i++) {
        fullest = MAX_OF(fullest, sample->rows[i].count == sample->width ? sample->rows[i].filled : 0);
        widest = MAX_OF(widest, sample->rows[i].count == sample->width ? sample->rows[i].used : 0);
    }
    for (size_t i = 0; i < MIN_OF(sample->count - 1, (size_t)MAX_TITLE_ROWS); i++) {
        const struct sample_row *row = &sample->rows[i];
        bool unnamed_index = row->used == widest && row->filled + 1 == widest && row->cells[0].size == 0;
        if (row->count >= widest && (row->filled * 2 > fullest || unnamed_index))
            return i;
    }
    return sample->first;
}

static bool ask_about_top(const struct sniffer *sniffer, const struct sample *sample, struct err *err)
{
    const struct sample_row *row = sample->rows;
    return err_set(err, ERR_CONFIG,
                   "%s: line %" PRIu64
                   " has %zu field%s, and most lines have %zu. If it is a title, give --skip-lines %" PRIu64
                   "; if it belongs to the table, --skip-lines 0, and if the file has one column, --delimiter none",
                   sniffer->name, row->line, row->count, row->count == 1 ? "" : "s", sample->width,
                   sample->rows[sample->first].line - 1);
}

/* R names its rows in the first column, and leaves that column out of the header. */
static bool is_header_without_first(const struct sample *sample)
{
    const struct sample_row *first = sample->rows;
    bool fits = sample->count > 1 && first->count > 1 && first->filled == first->count;
    for (size_t i = 0; fits && i < first->count; i++)
        fits = !is_value(first->cells[i]);
    size_t used = 0;
    for (const struct sample_row *row = first + 1; fits && row < first + sample->count; row++) {
        fits = row->count == first->count + 1 && row->cells[0].size > 0;
        used += row->used == row->count;
    }
    return fits && used > 0;
}

static bool choose_top(struct sniffer *sniffer, const struct sample *sample, size_t *top, struct err *err)
{
    const char *header = sniffer->options->header;
    *top = sniffer->options->skip_lines ? 0 : find_top(sample);
    if (*top == 0)
        return true;
    /* Rows are left out only above a header: without one they may be data. */
    enum verdict first = judge_row(sample, 0), verdict = judge_row(sample, *top);
    bool headed = header ? strcmp(header, "yes") == 0 && verdict != ROW_IS_DATA : verdict != ROW_IS_DATA;
    bool as_wide = sample->rows[0].count >= sample->width;
    if (headed && !(as_wide && first == ROW_IS_DATA && verdict == ROW_SEEMS_HEADER)) {
        sniffer->config.skip_lines = (int64_t)sample->rows[*top].line - 1;
        return true;
    }
    *top = 0;
    return as_wide || (sample->rows[0].count > 1 && first == ROW_IS_DATA) || ask_about_top(sniffer, sample, err);
}

static bool keep_header(struct sniffer *sniffer, struct table_shape *shape, const struct sample_row *row,
                        struct err *err)
{
    size_t count = row->count + shape->unnamed;
    const char **names = ARENA_NEW(sniffer->arena, const char *, count);
    if (!names)
        return err_no_memory(err);
    names[0] = "";
    for (size_t i = 0; i < row->count; i++)
        if (!(names[i + shape->unnamed] =
                  arena_copy(sniffer->arena, row->cells[i].data, utf8_valid(row->cells[i]) ? row->cells[i].size : 0)))
            return err_no_memory(err);
    shape->header = (struct strings){names, count};
    shape->width = count;
    sniffer->config.skip_header = true;
    sniffer->config.skip_lines = (int64_t)row->line - 1;
    return true;
}

static bool choose_header(struct sniffer *sniffer, struct table_shape *shape, const struct sample *sample, size_t top,
                          struct err *err)
{
    const struct sample_row *row = &sample->rows[top];
    const char *given = sniffer->options->header;
    enum verdict verdict = !given ? judge_row(sample, top) : strcmp(given, "yes") == 0 ? ROW_IS_HEADER : ROW_IS_DATA;
    if (verdict == ROW_MAY_BE_EITHER)
        return err_set(err, ERR_CONFIG,
                       "%s: line %" PRIu64
                       " has both names and values, so it may be a header or a row; give --header yes or --header no",
                       sniffer->name, row->line);
    if (verdict == ROW_SEEMS_HEADER)
        log_warn("%s has only text, and line %" PRIu64 " is taken for its header; if that is a row, give --header no",
                 sniffer->name, row->line);
    shape->width = sample->width;
    return verdict == ROW_IS_DATA || keep_header(sniffer, shape, row, err);
}

static bool has_distinct_row_names(const struct sample *sample)
{
    for (size_t i = 2; i < sample->count; i++)
        for (size_t k = 1; k < i; k++)
            if (bytes_equal(sample->rows[i].cells[0], sample->rows[k].cells[0]))
                return false;
    return true;
}

/* Whether two whole numbers stand side by side, which may be one number with a comma. */
static bool has_whole_pair(const struct sample_row *row)
{
    bool after_whole = false;
    for (size_t i = 0; i < row->count; i++) {
        int64_t number;
        bool whole = int_parse(row->cells[i], &number);
        if (whole && after_whole)
            return true;
        after_whole = whole;
    }
    return false;
}

/* A comma without its quotes in each row, as in Smith, John or 12,50, also makes the rows wider than their header. R's
 * own quotes rule that out. So do another delimiter, and a first column of names with no space after them. */
static bool is_surely_from_r(const struct sample *sample)
{
    bool quoted = sample->rows->all_quoted, named = sample->count > 2;
    for (const struct sample_row *row = sample->rows + 1; row < sample->rows + sample->count; row++) {
        quoted &= row->first_quoted;
        named &= !row->spaced && !is_value(row->cells[0]) && is_value(row->cells[1]) && !has_whole_pair(row);
    }
    return has_distinct_row_names(sample) && (quoted || named || strcmp(sample->delimiter, ",") != 0);
}

/* Where a header with one field too few may be something else, it needs --header yes. */
static bool take_short_header(struct sniffer *sniffer, struct table_shape *shape, const struct sample *sample,
                              struct err *err)
{
    if (!sniffer->options->header && !is_surely_from_r(sample))
        return err_set(err, ERR_CONFIG,
                       "%s: line %" PRIu64 " has %zu fields, and the others have %zu. If it is a header that lacks the "
                       "first column, as R writes it, give --header yes; if it is a title, --skip-lines %" PRIu64,
                       sniffer->name, sample->rows->line, sample->rows->count, sample->rows->count + 1,
                       sample->rows->line);
    log_info("%s: the header lacks the first column, as R writes it, so that is called column_1", sniffer->name);
    shape->unnamed = 1;
    return keep_header(sniffer, shape, sample->rows, err);
}

static void log_title(const struct sniffer *sniffer, const struct sample *sample, size_t top)
{
    for (size_t i = 0; i < top; i++) {
        AUTO_BUF shown = {0};
        const struct bytes *cell = sample->rows[i].cells;
        while (cell->size == 0)
            cell++;
        value_describe(&shown, (struct value){TYPE_TEXT, {.bytes = *cell}});
        log_info("%s: line %" PRIu64 ", %s, stands above the header and is left out (--skip-lines)", sniffer->name,
                 sample->rows[i].line, buf_text(&shown));
    }
}

static bool choose_layout(struct sniffer *sniffer, struct table_shape *shape, struct sample *sample, struct err *err)
{
    size_t top = 0, padded = 0;
    if (!choose_delimiter(sniffer, sample, err))
        return false;
    if (sample->count == 0)
        return sample->faulty || err_set(err, ERR_CONFIG, "%s is empty, so it shows no columns", sniffer->name);
    const char *header = sniffer->options->header;
    bool is_short = is_header_without_first(sample) && !(header && strcmp(header, "no") == 0) &&
                    judge_row(sample, 1) != ROW_IS_HEADER;
    if (!is_short && !choose_top(sniffer, sample, &top, err))
        return false;
    if (is_short ? !take_short_header(sniffer, shape, sample, err) : !choose_header(sniffer, shape, sample, top, err))
        return false;
    log_title(sniffer, sample, top);
    for (size_t i = top; i < sample->count; i++)
        padded += sample->rows[i].padded;
    /* Spaces are data, unless every line has them. */
    sniffer->config.csv.trim = sample->width > 1 && padded == sample->count - top && padded > 1;
    return true;
}

bool sniff_layout(struct sniffer *sniffer, struct table_shape *shape, struct err *err)
{
    struct sample sample = {0};
    *shape = (struct table_shape){0};
    sniffer->config.csv.trim = true;
    bool chosen = choose_layout(sniffer, shape, &sample, err);
    arena_free(&sample.arena);
    return chosen;
}
