/* Sorts the suspect records, which brings equal rows together and, around them, the rows of one key. */
#include <errno.h>

#include "base/printable.h"
#include "data/sorter.h"
#include "tools/verify/parts.h"

enum { SORT_BYTES = 16 << 20 };

/* Copies of one record that the other side has no match for. */
struct surplus {
    struct buf record;
    uint64_t count;
};

struct examining {
    struct verifier *verifier;
    struct verified_table *table;
    struct buf record; /* The one in hand, */
    int64_t balance;   /* and how many more of it the source has. */
    struct buf key;
    struct surplus held[SIDES]; /* Under that key, waiting for a partner from the other side. */
    struct buf text;
};

static const char *keep(struct examining *examining, struct err *err)
{
    const char *kept = buf_keep(&examining->text, &examining->verifier->arena, err);
    buf_clear(&examining->text);
    return kept;
}

static bool add_example(struct examining *examining, const struct difference *difference, struct err *err)
{
    struct verified_table *table = examining->table;
    struct example *examples =
        arena_grow(&examining->verifier->arena, table->examples, table->example_count, sizeof *examples);
    if (!examples)
        return err_no_memory(err);
    table->examples = examples;
    struct example *example = &examples[table->example_count];
    example->rows = difference->count;
    difference_write_text(&examining->text, table, difference);
    if (!(example->text = keep(examining, err)))
        return false;
    difference_write_json(&examining->text, table, difference);
    table->example_count += (example->json = keep(examining, err)) != NULL;
    return example->json != NULL;
}

static bool write_line(struct examining *examining, const struct difference *difference, struct err *err)
{
    struct buf *text = &examining->text;
    difference_write_json(text, examining->table, difference);
    buf_add_char(text, '\n');
    AUTO_BUF shown = {0};
    printable_add(&shown, buf_bytes(text), BREAKS_KEPT);
    bool written = buf_ok(text, err) && buf_ok(&shown, err) &&
                   (fwrite(shown.data, 1, shown.size, examining->verifier->options.differences) == shown.size ||
                    err_errno(err, errno, "cannot write the differences"));
    buf_clear(text);
    return written;
}

static void count_columns(struct verified_table *table, const struct difference *difference)
{
    struct bytes source = difference->records[SOURCE], target = difference->records[TARGET];
    for (size_t i = 0; i < table->column_count; i++) {
        struct recorded_value values[SIDES];
        record_take(&source, i < table->key_count, &values[SOURCE]);
        record_take(&target, i < table->key_count, &values[TARGET]);
        table->column_differences[i] +=
            bytes_equal(values[SOURCE].encoded, values[TARGET].encoded) ? 0 : difference->count;
    }
}

static bool tell(struct examining *examining, enum difference_kind kind, uint64_t count, struct err *err)
{
    const struct verify_options *options = &examining->verifier->options;
    struct verified_table *table = examining->table;
    struct difference difference = {
        kind, count, {buf_bytes(&examining->held[SOURCE].record), buf_bytes(&examining->held[TARGET].record)}};
    examining->held[SOURCE].count -= kind != DIFFERENCE_EXTRA ? count : 0;
    examining->held[TARGET].count -= kind != DIFFERENCE_MISSING ? count : 0;
    if (count == 0 || (kind == DIFFERENCE_EXTRA && options->ignore_extra))
        return true;
    *(kind == DIFFERENCE_MISSING ? &table->missing
      : kind == DIFFERENCE_EXTRA ? &table->extra
                                 : &table->different) += count;
    if (kind == DIFFERENCE_CHANGED)
        count_columns(table, &difference);
    return (table->example_count >= options->examples || add_example(examining, &difference, err)) &&
           (!options->differences || write_line(examining, &difference, err));
}

static bool release(struct examining *examining, enum side side, struct err *err)
{
    return tell(examining, side == SOURCE ? DIFFERENCE_MISSING : DIFFERENCE_EXTRA, examining->held[side].count, err);
}

static struct bytes key_of(const struct verified_table *table, struct bytes record)
{
    struct bytes rest = record;
    struct recorded_value value;
    for (size_t i = 0; i < table->key_count; i++)
        record_take(&rest, true, &value);
    return table->key_count > 0 ? bytes_between(record.data, rest.data) : record;
}

static void replace(struct buf *buf, struct bytes content)
{
    buf->size = 0;
    buf_add_bytes(buf, content);
}

/* Deals with the record in hand, once all its copies are counted. */
static bool settle_record(struct examining *examining, struct err *err)
{
    if (examining->balance == 0)
        return true;
    enum side side = examining->balance > 0 ? SOURCE : TARGET;
    struct bytes record = buf_bytes(&examining->record), key = key_of(examining->table, record);
    bool same_key = bytes_equal(key, buf_bytes(&examining->key));
    if (!release(examining, side, err) || (!same_key && !release(examining, side == SOURCE ? TARGET : SOURCE, err)))
        return false;
    struct surplus *held = examining->held;
    replace(&examining->key, key);
    replace(&held[side].record, record);
    held[side].count = (uint64_t)(side == SOURCE ? examining->balance : -examining->balance);
    examining->balance = 0;
    return buf_ok(&examining->key, err) && buf_ok(&held[side].record, err) &&
           tell(examining, DIFFERENCE_CHANGED, MIN_OF(held[SOURCE].count, held[TARGET].count), err);
}

static bool walk(struct examining *examining, struct sort_cursor *cursor, struct err *err)
{
    for (const struct sort_record *next;;) {
        if (__atomic_load_n(&examining->verifier->stopping, __ATOMIC_RELAXED))
            return err_set(err, ERR_CANCELLED, "stopped by a signal");
        if (!sorter_next(cursor, &next, err))
            return false;
        if (!next)
            return settle_record(examining, err) && release(examining, SOURCE, err) && release(examining, TARGET, err);
        if (!bytes_equal(next->key, buf_bytes(&examining->record))) {
            if (!settle_record(examining, err))
                return false;
            replace(&examining->record, next->key);
            if (!buf_ok(&examining->record, err))
                return false;
        }
        examining->balance += next->order == SOURCE ? 1 : -1;
    }
}

static bool add_suspect(void *lane, enum side side, struct bytes record, struct err *err)
{
    return sorter_add(lane, 0, (struct sort_record){record, bytes_of(""), side}, err);
}

static struct sort_cursor *sort_suspects(struct verifier *verifier, const struct comparison *comparison,
                                         struct sorter *sorter, struct err *err)
{
    struct sort_lane *lane = sorter_take_lane(sorter, err);
    bool added = lane && sink_each_suspect(verifier, comparison, add_suspect, lane, err);
    sorter_return_lane(lane);
    if (!added)
        return NULL;
    sorter_seal(sorter);
    return sorter_open(sorter, 0, err);
}

bool verify_examine(struct verifier *verifier, struct comparison *comparison, struct err *err)
{
    struct examining examining = {.verifier = verifier, .table = &comparison->result};
    struct sorter *sorter = sorter_new(SORT_BYTES, err);
    struct sort_cursor *cursor = sorter ? sort_suspects(verifier, comparison, sorter, err) : NULL;
    bool examined = cursor && walk(&examining, cursor, err);
    sorter_close(cursor);
    sorter_free(sorter);
    struct buf *bufs[] = {&examining.record, &examining.key, &examining.held[SOURCE].record,
                          &examining.held[TARGET].record, &examining.text};
    for (size_t i = 0; i < COUNT_OF(bufs); i++)
        buf_free(bufs[i]);
    return examined;
}
