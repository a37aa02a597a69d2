#include "format/sniff/profile.h"

#include <inttypes.h>

#include "base/log.h"
#include "format/sniff/odd_rows.h"

/* How often some kind of row came. */
struct occurrences {
    uint64_t count, line; /* The line of the first. */
};

struct reading {
    struct sniffer *sniffer;
    struct profile *profile;
    struct occurrences shorter, longer, empty, malformed;
    uint64_t cut_off;      /* Those of the shorter rows that end their file without a line break. */
    uint64_t contents;     /* Files and archive entries that had a header. */
    uint64_t quoted;       /* Rows with sound quotes. */
    uint64_t empty_lines;  /* Empty lines in the current file so far. */
    bool inner_empty_line; /* Some row follows an empty line. */
    uint64_t file_rows;    /* Rows of the current file so far. */
    struct odd_row units;  /* Its first row, while that may be one of units and so is not yet in the profile. */
    struct odd_ending ending;
    struct err doubt; /* The first row that seems to be no data. */
    struct err fault; /* What ended the reading early. */
};

static void note_occurrence(struct occurrences *occurrences, uint64_t line)
{
    if (occurrences->count++ == 0)
        occurrences->line = line;
}

static bool widen(struct profile *profile, size_t width, struct arena *arena, struct err *err)
{
    for (; profile->count < width; profile->count++) {
        if (!(profile->columns = arena_grow(arena, profile->columns, profile->count, sizeof *profile->columns)))
            return err_no_memory(err);
        profile->columns[profile->count].guesses = GUESS_ANY;
    }
    return true;
}

static inline unsigned marker_bit(const struct sniffer *sniffer, struct bytes text)
{
    if (sniffer->options->null_text)
        return bytes_is(text, sniffer->options->null_text);
    bool likely = (text.size == 2 && *text.data == '\\') || (text.size == 4 && (*text.data | 0x20) == 'n');
    for (size_t i = 0; likely && i < NULL_MARKER_COUNT; i++)
        if (bytes_is(text, null_markers[i]))
            return 1U << i;
    return 0;
}

static void add_field(struct reading *reading, size_t index, struct bytes field, bool quoted, uint64_t line)
{
    struct column_evidence *column = &reading->profile->columns[index];
    unsigned marker = quoted ? 0 : marker_bit(reading->sniffer, field);
    column->markers |= marker;
    column->gaps += field.size == 0 || marker;
    if (!marker && column->guesses)
        column_evidence_add(column, &reading->profile->forms, field, line);
}

/* A marker of NULL becomes a blank. `row->count` stays 0 when memory runs out. */
static void copy_row(const struct reading *reading, const struct records *records, size_t width, struct arena *arena,
                     struct odd_row *row)
{
    const char *text = window_text(&records->window).data;
    *row = (struct odd_row){ARENA_NEW(arena, struct bytes, width), 0, records->line};
    for (size_t i = 0; row->cells && i < width; i++) {
        struct bytes field = bytes_trim(field_written(&records->layout->dialect, text, records->record.spans[i]));
        field.size = marker_bit(reading->sniffer, field) ? 0 : field.size;
        row->cells[i] = (struct bytes){arena_copy(arena, field.data, field.size), field.size};
        if (!row->cells[i].data)
            return;
    }
    row->count = row->cells ? width : 0;
}

/* Notes one of the last rows if it seems to be no data. True if the row is a first one that must wait for the others.
 */
static bool look_at_edge(struct reading *reading, const struct records *records, size_t width, bool last)
{
    struct sniffer *sniffer = reading->sniffer;
    bool first = reading->file_rows == 0 && sniffer->config.skip_header &&
                 odd_rows_are_sought(sniffer->odd_rows.units) && reading->contents <= 1;
    if (first) {
        copy_row(reading, records, width, sniffer->arena, &reading->units);
        reading->units.count = odd_row_has_only_words(reading->profile, &reading->units) ? reading->units.count : 0;
        return reading->units.count > 0;
    }
    if (last && reading->doubt.kind == ERR_NONE) {
        AUTO_ARENA scratch = {0};
        struct odd_row row;
        copy_row(reading, records, width, &scratch, &row);
        odd_ending_add(&reading->ending, reading->profile, &row);
    }
    return false;
}

static void add_row(struct reading *reading, const struct records *records, bool last)
{
    struct profile *profile = reading->profile;
    const struct record *record = &records->record;
    const struct dialect *dialect = &records->layout->dialect;
    const char *text = window_text(&records->window).data;
    size_t width = record->count;
    while (width > profile->shape.width && bytes_trim(field_written(dialect, text, record->spans[width - 1])).size == 0)
        width--;
    if (width != profile->shape.width)
        note_occurrence(width < profile->shape.width ? &reading->shorter : &reading->longer, records->line);
    reading->cut_off +=
        width < profile->shape.width && text[record->size - 1] != '\n' && text[record->size - 1] != '\r';
    /* The reader rejects a long row: a delimiter may lack its quotes, which puts later values in the wrong columns. */
    if (width > profile->shape.width)
        return;
    bool waits = (reading->file_rows == 0 || last) && look_at_edge(reading, records, width, last);
    reading->file_rows++;
    for (size_t i = 0; i < width; i++) {
        struct bytes field = field_written(dialect, text, record->spans[i]);
        bool quoted = record->spans[i].flags & SPAN_QUOTED;
        if (!waits || reading->units.cells[i].size == 0)
            add_field(reading, i, field, quoted, records->line);
    }
    profile->rows += !waits;
}

static void add_waiting_row(struct reading *reading)
{
    const struct odd_row *row = &reading->units;
    if (row->count == 0)
        return;
    (void)odd_row_check_units(reading->profile, row, reading->sniffer->name, reading->sniffer->config.unit_rows,
                              &reading->doubt);
    for (size_t i = 0; i < row->count; i++)
        if (row->cells[i].size > 0)
            add_field(reading, i, row->cells[i], true, row->line);
    reading->profile->rows++;
    reading->units.count = 0;
}

static void take_record(struct reading *reading, struct records *records, bool last)
{
    const struct record *record = &records->record;
    bool empty = records_all_empty(records);
    if (empty && record->count == 1) {
        reading->empty_lines++;
        return;
    }
    if (empty && reading->sniffer->config.skip_empty_rows) {
        note_occurrence(&reading->empty, records->line);
        return;
    }
    reading->inner_empty_line |= reading->empty_lines > 0;
    if (record->flags & SPAN_MALFORMED)
        note_occurrence(&reading->malformed, records->line);
    else
        reading->quoted += (record->flags & SPAN_QUOTED) != 0;
    /* The reader rejects these by name, and their fields may be anywhere. */
    if (!(record->flags & SPAN_MALFORMED) && window_is_valid(&records->window, record->size))
        add_row(reading, records, last);
}

/* Fields are taken by position, so other names might put values in the wrong columns. */
static bool check_header(const struct sniffer *sniffer, const struct table_shape *shape, const struct records *records,
                         struct err *err)
{
    const struct record *record = &records->record;
    bool same = record->count + shape->unnamed == shape->header.count;
    const char *const *names = shape->header.items + shape->unnamed;
    for (size_t i = 0; same && i < record->count; i++) {
        struct bytes name =
            bytes_trim(field_written(&records->layout->dialect, window_text(&records->window).data, record->spans[i]));
        same = (record->spans[i].flags & ~(unsigned)SPAN_QUOTED) || !*names[i] || bytes_is_any_case(name, names[i]);
    }
    return same || err_set(err, ERR_CONFIG, "the header of %s is not that of %s; copy them one at a time",
                           records->window.input->name, sniffer->files.items[0].path);
}

static bool read_content(void *context, struct records *records, bool *enough, struct err *err)
{
    struct reading *reading = context;
    const struct sniffer *sniffer = reading->sniffer;
    bool seeks_footer = odd_rows_are_sought(sniffer->odd_rows.footer);
    int64_t footer = sniffer->config.footer_rows;
    reading->ending = (struct odd_ending){0};
    enum peek peek = records_peek_header(records, &reading->fault);
    if (peek == PEEK_RECORD && reading->contents++ > 0 &&
        !check_header(reading->sniffer, &reading->profile->shape, records, err))
        return false;
    if (peek == PEEK_RECORD && !records_take_header(records, &reading->fault))
        peek = PEEK_FAILED;
    for (reading->empty_lines = reading->file_rows = 0;
         peek != PEEK_FAILED && (peek = records_peek_body(records, &reading->fault)) == PEEK_RECORD;
         records_take(records)) {
        bool last = false;
        if (seeks_footer && !records_among_last(records, footer + ODD_ENDING_ROWS, &last, err))
            return false;
        take_record(reading, records, last);
    }
    const char *name = sniffer->files.count > 1 ? records->window.input->name : sniffer->name;
    (void)odd_ending_check(&reading->ending, name, footer, &reading->doubt);
    add_waiting_row(reading);
    *enough = peek == PEEK_FAILED;
    if (!*enough)
        reading->fault.kind = ERR_NONE; /* A call that succeeds may leave an error that it has dealt with. */
    return true;
}

static bool read_all(struct sniffer *sniffer, struct profile *profile, struct reading *reading, struct err *err)
{
    *reading = (struct reading){.sniffer = sniffer, .profile = profile};
    *profile = (struct profile){.shape = profile->shape, .forms = profile->forms};
    return widen(profile, profile->shape.width, sniffer->arena, err) &&
           sniff_each_content(sniffer, read_content, reading, err);
}

static bool is_sound(const struct reading *reading)
{
    return reading->fault.kind == ERR_NONE && reading->malformed.count == 0;
}

/* Tries doubled quotes, then quotes escaped by backslashes, then quotes as data, unless many rows use them well. */
static bool read_with_best_quoting(struct sniffer *sniffer, struct profile *profile, struct reading *reading,
                                   struct err *err)
{
    struct csv_config *csv = &sniffer->config.csv;
    if (!read_all(sniffer, profile, reading, err))
        return false;
    if (is_sound(reading) || !csv->quoting)
        return true;
    bool seldom_sound = reading->quoted <= reading->malformed.count;
    csv->escape_mode = ESCAPE_BY_BACKSLASH;
    if (!read_all(sniffer, profile, reading, err))
        return false;
    if (is_sound(reading))
        return true;
    csv->escape_mode = ESCAPE_BY_DOUBLING;
    if (seldom_sound && !sniffer->options->quote) {
        csv->quoting = false;
        if (!read_all(sniffer, profile, reading, err))
            return false;
        if (is_sound(reading) && reading->shorter.count + reading->longer.count == 0)
            return true;
        csv->quoting = true;
    }
    return read_all(sniffer, profile, reading, err);
}

static void warn_of_rows(const struct sniffer *sniffer, struct occurrences rows, const char *what)
{
    if (rows.count == 1)
        log_warn("%s: line %" PRIu64 " has %s", sniffer->name, rows.line, what);
    else if (rows.count > 1)
        log_warn("%s: line %" PRIu64 " and %" PRIu64 " more have %s", sniffer->name, rows.line, rows.count - 1, what);
}

bool sniff_profile(struct sniffer *sniffer, struct table_shape shape, struct profile *profile, struct err *err)
{
    profile->shape = shape;
    struct reading reading;
    if (!date_forms_init(&profile->forms, sniffer->options->dates, sniffer->arena, err) ||
        !read_with_best_quoting(sniffer, profile, &reading, err))
        return false;
    if (reading.fault.kind != ERR_NONE) {
        *err = reading.fault;
        return strstr(err->text, "useTextQualifier")
                   ? err_set(err, err->kind, "%s (here: --quote none)", reading.fault.text)
                   : false;
    }
    /* --text '*' asks for no types, so a row can spoil none. */
    const char *as_text = sniffer->options->text_columns;
    if (reading.doubt.kind != ERR_NONE && !(as_text && strcmp(as_text, "*") == 0)) {
        *err = reading.doubt;
        return false;
    }
    /* Where all other rows are whole, an unfinished last line is a download or an export that broke off. */
    sniffer->config.short_rows = reading.shorter.count > reading.cut_off;
    warn_of_rows(sniffer, reading.shorter,
                 sniffer->config.short_rows
                     ? "too few fields; the missing ones are NULL"
                     : "too few fields and no line break, so the file seems cut off and the row is "
                       "rejected; if it is whole, end it with a line break");
    warn_of_rows(sniffer, reading.longer,
                 "too many fields, so a delimiter may lack its quotes; such rows are rejected");
    warn_of_rows(sniffer, reading.empty, "only delimiters; such lines are left out, unless --null is given");
    sniffer->config.max_fields = reading.longer.count > 0 ? (int64_t)profile->shape.width : 0;
    /* In a file with one column, an empty line is how NULL is written. */
    sniffer->config.csv.skip_empty = profile->count > 1 || !reading.inner_empty_line;
    if (!sniffer->config.csv.skip_empty) {
        profile->columns[0].blanks = profile->columns[0].padding = true;
        log_info("%s has one column, so its empty lines are rows", sniffer->name);
    }
    return true;
}
