/* notes.h: what a stream has learnt about its tables and must still know in the next run. A note is a list of names.
 * It travels in the position, as "#KIND#TABLE": [NAME, ...], so it is saved with the offsets and forgotten with them.
 */
#ifndef CHANGE_NOTES_H
#define CHANGE_NOTES_H

#include "base/json/write.h"

struct note {
    const char *key;
    struct buf names; /* Each ends with a zero byte. */
    bool modified;    /* Since it was read from the saved position. */
    struct note *next;
};

/* Starts zeroed. */
struct notes {
    const struct json *saved; /* The position that earlier runs left; may be NULL. */
    struct arena arena;
    struct note *first;
};

/* The note as it stands, which is empty if it is new. NULL when memory runs out. */
struct note *notes_open(struct notes *notes, const char *kind, const char *table);

/* Whether `accepts` is true of any name in any note of this kind, saved or open. */
bool notes_any(const struct notes *notes, const char *kind, bool (*accepts)(const void *context, const char *name),
               const void *context);

/* Writes the modified notes as members of the position, whose object is open. */
void notes_add_to_position(const struct notes *notes, struct json_writer *position);
void notes_free(struct notes *notes);

/* The name after `previous`, or the first if that is NULL. NULL after the last. */
const char *note_next(const struct note *note, const char *previous);
void note_append(struct note *note, const char *name);
/* In `names`, each name ends with a zero byte. */
void note_replace(struct note *note, struct bytes names);

#endif
