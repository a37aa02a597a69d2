#include "change/notes.h"

struct note *notes_open(struct notes *notes, const char *kind, const char *table)
{
    const char *key = arena_printf(&notes->arena, "#%s#%s", kind, table);
    struct note *note = key ? notes->first : NULL;
    while (note && strcmp(note->key, key) != 0)
        note = note->next;
    if (note || !key)
        return note;
    note = ARENA_NEW(&notes->arena, struct note, 1);
    if (!note)
        return NULL;
    *note = (struct note){.key = key, .next = notes->first};
    notes->first = note;
    const struct json *saved = json_get(notes->saved, key);
    for (size_t i = 0; saved && i < saved->count; i++)
        if (saved->items[i].kind == JSON_STRING)
            note_append(note, saved->items[i].text.data);
    note->modified = false;
    return note->names.failed ? NULL : note;
}

static bool is_of_kind(const char *key, const char *kind)
{
    return key[0] == '#' && starts_with(key + 1, kind) && key[1 + strlen(kind)] == '#';
}

bool notes_any(const struct notes *notes, const char *kind, bool (*accepts)(const void *context, const char *name),
               const void *context)
{
    for (const struct note *note = notes->first; note; note = note->next)
        for (const char *name = NULL; is_of_kind(note->key, kind) && (name = note_next(note, name));)
            if (accepts(context, name))
                return true;
    for (size_t i = 0; notes->saved && i < notes->saved->count; i++) {
        const struct json *saved = &notes->saved->items[i];
        for (size_t k = 0; k < saved->count && is_of_kind(saved->key.data, kind); k++)
            if (saved->items[k].kind == JSON_STRING && accepts(context, saved->items[k].text.data))
                return true;
    }
    return false;
}

void notes_add_to_position(const struct notes *notes, struct json_writer *position)
{
    for (const struct note *note = notes->first; note; note = note->next) {
        if (!note->modified)
            continue;
        json_begin_array(position, note->key);
        for (const char *name = NULL; (name = note_next(note, name));)
            json_put_string(position, NULL, name);
        json_end_array(position);
        position->out->failed |= note->names.failed;
    }
}

void notes_free(struct notes *notes)
{
    for (struct note *note = notes->first; note; note = note->next)
        buf_free(&note->names);
    arena_free(&notes->arena);
}

const char *note_next(const struct note *note, const char *previous)
{
    size_t at = previous ? (size_t)(previous - note->names.data) + strlen(previous) + 1 : 0;
    return at < note->names.size ? note->names.data + at : NULL;
}

void note_append(struct note *note, const char *name)
{
    buf_add(&note->names, name, strlen(name) + 1);
    note->modified = true;
}

void note_replace(struct note *note, struct bytes names)
{
    if (bytes_equal(buf_bytes(&note->names), names))
        return;
    buf_set(&note->names, names);
    note->modified = true;
}
