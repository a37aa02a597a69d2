#include "format/sniff/spellings.h"

#include <stdio.h>

#include "data/sorter.h"

enum { SORT_BYTES = 8 << 20 };

struct collecting {
    const struct profile *profile;
    struct sort_buffer *sort_buffer;
};

static bool collect_row(const struct collecting *collecting, const struct records *records, struct err *err)
{
    const struct record *record = &records->record;
    for (size_t i = 0; i < MIN_OF(record->count, collecting->profile->count); i++) {
        const struct column_evidence *column = &collecting->profile->columns[i];
        if (!column->point)
            continue;
        struct bytes text = bytes_trim(field_written(&records->layout->dialect, window_text(&records->window).data,
                                                     record->spans[i])),
                     number = text;
        unsigned class = zeros_strip(&number, column->point);
        if (text.size > 0 && (column->numbers[column->point == ','].zeros.mixed >> class & 1) &&
            !sorter_add(collecting->sort_buffer, i, (struct sort_record){number, text, records->line}, err))
            return false;
    }
    return true;
}

static bool collect(void *context, struct records *records, bool *enough, struct err *err)
{
    *enough = false;
    enum peek peek = records_peek_header(records, err);
    if (peek == PEEK_RECORD && !records_take_header(records, err))
        return false;
    for (; peek != PEEK_FAILED && (peek = records_peek_body(records, err)) == PEEK_RECORD; records_take(records))
        if (!collect_row(context, records, err))
            return false;
    return peek != PEEK_FAILED;
}

static bool find_two_spellings(struct sorter *sorter, size_t index, struct column_evidence *column, struct err *err)
{
    struct sort_cursor *cursor = sorter_open(sorter, index, err);
    const struct sort_record *record = NULL;
    AUTO_BUF number = {0};
    AUTO_BUF text = {0};
    bool ok = cursor != NULL;
    while (ok && (ok = sorter_next(cursor, &record, err)) && record) {
        if (text.size > 0 && bytes_equal(record->key, buf_bytes(&number)) && record->payload.size != text.size) {
            column->guesses = 0;
            column->counterexample.line = record->order;
            (void)snprintf(column->counterexample.text, sizeof column->counterexample.text,
                           "%.*s, which as a number would equal %.*s", BYTES_ARGS(record->payload),
                           BYTES_ARGS(buf_bytes(&text)));
            break;
        }
        buf_set(&number, record->key);
        buf_set(&text, record->payload);
    }
    sorter_close(cursor);
    return ok && buf_ok(&number, err) && buf_ok(&text, err);
}

bool sniff_spellings(const struct sniffer *sniffer, struct profile *profile, struct err *err)
{
    bool any = false;
    for (struct column_evidence *column = profile->columns; column < profile->columns + profile->count; column++) {
        if (column->point && !column->numbers[column->point == ','].zeros.mixed)
            column->point = '\0';
        any |= column->point != '\0';
    }
    if (!any)
        return true;
    struct sorter *sorter = sorter_new(SORT_BYTES, err);
    struct collecting collecting = {profile, sorter ? sorter_take_buffer(sorter, err) : NULL};
    bool ok = collecting.sort_buffer && sniff_each_content(sniffer, collect, &collecting, err);
    sorter_return_buffer(collecting.sort_buffer);
    if (ok)
        sorter_seal(sorter);
    for (size_t i = 0; ok && i < profile->count; i++)
        ok = !profile->columns[i].point || find_two_spellings(sorter, i, &profile->columns[i], err);
    sorter_free(sorter);
    return ok;
}
