/* key_change.h: Debezium sends a change of key as a delete and then a create. Where the create has the placeholder for
 * a large value, only the row that the delete removes has that value, so the two must be applied as one update. */
#ifndef CHANGE_KEY_CHANGE_H
#define CHANGE_KEY_CHANGE_H

#include "change/routing.h"
#include "change/source.h"
#include "messaging/feed.h"

/* A partition's last change, if that was a delete. Starts zeroed. */
struct last_delete {
    const struct change_source *source; /* NULL if there is none. */
    struct buf key, value;              /* Of its message. */
    struct window_row row;
};

/* Remembers the change if it is a Debezium delete. Call it after a message's only change has become `row`. */
void key_change_watch(struct last_delete *last, const struct change_source *source, const struct change *change,
                      const struct feed_message *message, struct window_row row);

/* If `change` is the create of a change of key and has a placeholder, filters the delete's row in the window and
 * turns `change` into an update. */
void key_change_join(const struct last_delete *last, const struct routing *routing, struct change_source *source,
                     struct change_window *window, struct change *change, struct arena *scratch);

/* Whether the message may be what follows the delete in a change of key: its tombstone, or the create. */
bool key_change_may_continue(const struct last_delete *last, const struct feed_message *message, struct arena *scratch);

void key_change_free(struct last_delete *last);

#endif
