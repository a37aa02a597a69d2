#include "change/key_change.h"

#include "change/rows.h"

void key_change_watch(struct last_delete *last, const struct change_source *source, const struct change *change,
                      const struct feed_message *message, struct window_row row)
{
    /* MySQL's log has every value, so there the create is whole. */
    if (change->format != FORMAT_DEBEZIUM || change->operation != ROW_DELETE || change->from_mysql)
        return;
    buf_set(&last->key, message->key);
    buf_set(&last->value, message->value);
    last->row = row;
    last->source = last->key.failed || last->value.failed ? NULL : source;
}

static const struct change *parse_one(struct bytes key, struct bytes value, struct arena *scratch)
{
    struct envelope envelope;
    struct err ignored;
    bool parsed = envelope_parse(&envelope, FORMAT_DEBEZIUM, key, value, scratch, &ignored);
    return parsed && envelope.count == 1 && !envelope.changes->no_row ? envelope.changes : NULL;
}

/* The halves of a change of key may go to two partitions, so a delete just before a create can be another row's. */
static bool have_one_log_position(const struct change *a, const struct change *b)
{
    static const char *const members[] = {"lsn", "txId", "scn", "rs_id", "change_lsn"};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const struct json *x = json_get(a->source, members[i]), *y = json_get(b->source, members[i]);
        if (x && y ? !bytes_equal(x->text, y->text) : x != y)
            return false;
    }
    return true;
}

void key_change_join(const struct last_delete *last, const struct routing *routing, struct change_source *source,
                     struct change_window *window, struct change *change, struct arena *scratch)
{
    if (last->source != source || change->operation != ROW_INSERT || !change_has_placeholder(routing, source, change))
        return;
    struct batch *batch = window_ending_with(window, source->target->slot, last->row);
    const struct change *delete = parse_one(buf_bytes(&last->key), buf_bytes(&last->value), scratch);
    if (!batch || batch->fates[last->row.row] != ROW_KEPT || !delete || !have_one_log_position(delete, change))
        return;
    batch_filter(batch, last->row.row);
    change->operation = ROW_UPDATE;
    change->old = delete->row;
}

bool key_change_may_continue(const struct last_delete *last, const struct feed_message *message, struct arena *scratch)
{
    if (!last->source)
        return false;
    if (message->value.size == 0)
        return bytes_equal(message->key, buf_bytes(&last->key));
    const struct change *change = parse_one(message->key, message->value, scratch);
    return change && change->operation == ROW_INSERT;
}

void key_change_free(struct last_delete *last)
{
    buf_free(&last->key);
    buf_free(&last->value);
}
