/* 1.1 and 1.10 are one number but two versions, or two sections. A column in which two such spellings meet is text.
 * Most columns cannot have them, which the survey shows. The others are read again and sorted, in flat memory. */
#include <stdio.h>

#include "data/sorter.h"
#include "tools/sniff/parts.h"

enum { SORT_BYTES = 8 << 20 };

struct collecting {
    const struct survey *survey;
    struct sort_lane *lane;
};

/* Without the zeros that end its fraction, nor then its point. Gives the digits of the fraction that are left. */
static size_t strip_zeros(struct bytes *text, char point)
{
    size_t start = text->size;
    while (start > 0 && is_digit(text->data[start - 1]))
        start--;
    if (start == 0 || text->data[start - 1] != point)
        return 0;
    while (text->data[text->size - 1] == '0')
        text->size--;
    size_t scale = text->size - start;
    text->size -= scale == 0;
    return scale;
}

static unsigned scale_class(size_t scale)
{
    return (unsigned)MIN_OF(scale, (size_t)SCALE_CLASSES - 1);
}

void zeros_evidence_add(struct zeros_evidence *zeros, struct bytes text, char point)
{
    size_t written = text.size;
    unsigned class = scale_class(strip_zeros(&text, point));
    zeros_evidence_note(zeros, class, written - text.size);
}

static bool collect_row(const struct collecting *collecting, const struct records *records, struct err *err)
{
    const struct record *record = &records->record;
    for (size_t i = 0; i < MIN_OF(record->count, collecting->survey->count); i++) {
        const struct column_evidence *column = &collecting->survey->columns[i];
        if (!column->point)
            continue;
        struct bytes text = bytes_trim(field_written(&records->layout->dialect, window_text(&records->window).data,
                                                     record->spans[i])),
                     number = text;
        unsigned class = scale_class(strip_zeros(&number, column->point));
        if (text.size > 0 && (column->numbers[column->point == ','].zeros.mixed >> class & 1) &&
            !sorter_add(collecting->lane, i, (struct sort_record){number, text, records->line}, err))
            return false;
    }
    return true;
}

static bool collect(void *context, struct records *records, bool *enough, struct err *err)
{
    *enough = false;
    enum peek peek = records_peek_header(records, err);
    if (peek == PEEK_RECORD)
        records_take(records);
    for (; peek != PEEK_FAILED && (peek = records_peek(records, scan_record, err)) == PEEK_RECORD;
         records_take(records))
        if (!collect_row(context, records, err))
            return false;
    return peek != PEEK_FAILED;
}

static bool find_twins(struct sorter *sorter, size_t index, struct column_evidence *column, struct err *err)
{
    struct sort_cursor *cursor = sorter_open(sorter, index, err);
    const struct sort_record *record = NULL;
    AUTO_BUF number = {0};
    AUTO_BUF text = {0};
    bool ok = cursor != NULL;
    while (ok && (ok = sorter_next(cursor, &record, err)) && record) {
        if (text.size > 0 && bytes_equal(record->key, buf_bytes(&number)) && record->payload.size != text.size) {
            column->guesses = 0;
            column->misfit.line = record->order;
            (void)snprintf(column->misfit.text, sizeof column->misfit.text, "%.*s, which as a number would equal %.*s",
                           BYTES_ARGS(record->payload), BYTES_ARGS(buf_bytes(&text)));
            break;
        }
        buf_set(&number, record->key);
        buf_set(&text, record->payload);
    }
    sorter_close(cursor);
    return ok && buf_ok(&number, err) && buf_ok(&text, err);
}

bool sniff_zeros(struct sniffer *sniffer, struct survey *survey, struct err *err)
{
    bool any = false;
    for (struct column_evidence *column = survey->columns; column < survey->columns + survey->count; column++) {
        if (column->point && !column->numbers[column->point == ','].zeros.mixed)
            column->point = '\0';
        any |= column->point != '\0';
    }
    if (!any)
        return true;
    struct sorter *sorter = sorter_new(SORT_BYTES, err);
    struct collecting collecting = {survey, sorter ? sorter_take_lane(sorter, err) : NULL};
    bool ok = collecting.lane && sniff_each_content(sniffer, collect, &collecting, err);
    sorter_return_lane(collecting.lane);
    if (ok)
        sorter_seal(sorter);
    for (size_t i = 0; ok && i < survey->count; i++)
        ok = !survey->columns[i].point || find_twins(sorter, i, &survey->columns[i], err);
    sorter_free(sorter);
    return ok;
}
