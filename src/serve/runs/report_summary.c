#include "serve/runs/report_summary.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/buf.h"

static const char *const wanted_keys[] = {"read", "written", "rejected", "bytes", "error", "nothingDone", "cursors"};

/* Follows strings and brackets to find where each member of the outermost object begins and ends. The text of a wanted
 * member goes to json_parse, and all other text is dropped. */
struct splitter {
    struct arena *arena;
    struct json *summary;
    size_t found;
    bool done;

    int depth;
    bool in_string, escaped;

    const char *key; /* The current member's key, once it has been read and if it is wanted. */
    struct buf text; /* The key as written, and after its colon the value. */
    bool too_large;
    size_t whole_items; /* Where in `text` the value's last whole item ends, or 0. */
};

static const char *find_wanted_key(struct bytes written)
{
    struct bytes key = bytes_trim(written);
    for (size_t i = 0; key.size >= 2 && i < COUNT_OF(wanted_keys); i++)
        if (bytes_is((struct bytes){key.data + 1, key.size - 2}, wanted_keys[i]))
            return wanted_keys[i];
    return NULL;
}

static void keep_member(struct splitter *splitter)
{
    struct buf *text = &splitter->text;
    if (splitter->too_large) {
        if (splitter->whole_items == 0)
            return;
        text->size = splitter->whole_items;
        buf_add_char(text, bytes_trim(buf_bytes(text)).data[0] == '[' ? ']' : '}');
    }
    struct err ignored;
    const struct json *value = json_parse(splitter->arena, buf_bytes(text), JSON_STRICT, &ignored);
    if (value)
        (void)!json_set(splitter->summary, splitter->key, value, splitter->arena);
}

static void restart_text(struct splitter *splitter)
{
    buf_clear(&splitter->text);
    splitter->too_large = false;
    splitter->whole_items = 0;
}

static void end_member(struct splitter *splitter, bool last)
{
    if (splitter->key) {
        keep_member(splitter);
        splitter->found++;
    }
    splitter->key = NULL;
    restart_text(splitter);
    splitter->done = last || splitter->found == COUNT_OF(wanted_keys);
}

/* Returns true for the punctuation of the outermost object, which is no part of a key or a value. */
static bool take_punctuation(struct splitter *splitter, char c)
{
    if (splitter->depth == 0) {
        splitter->depth = c == '{';
        return true;
    }
    if (splitter->depth == 1 && c == ':') {
        splitter->key = find_wanted_key(buf_bytes(&splitter->text));
        restart_text(splitter);
        return true;
    }
    if (splitter->depth == 1 && (c == ',' || c == '}')) {
        end_member(splitter, c == '}');
        return true;
    }
    if (splitter->depth == 2 && c == ',' && !splitter->too_large)
        splitter->whole_items = splitter->text.size;
    splitter->depth += (c == '{' || c == '[') - (c == '}' || c == ']');
    splitter->in_string = c == '"';
    return false;
}

static void take_byte(struct splitter *splitter, char c)
{
    if (splitter->in_string) {
        splitter->in_string = splitter->escaped || c != '"';
        splitter->escaped = !splitter->escaped && c == '\\';
    } else if (take_punctuation(splitter, c)) {
        return;
    }
    if (splitter->text.size < SUMMARY_MAX_MEMBER_BYTES)
        buf_add_char(&splitter->text, c);
    else
        splitter->too_large = true;
}

const struct json *report_summary_read(const char *path, struct arena *arena)
{
    struct splitter splitter = {.arena = arena, .summary = ARENA_NEW(arena, struct json, 1)};
    int file = splitter.summary ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return NULL;
    *splitter.summary = (struct json){.kind = JSON_OBJECT};
    char piece[4096];
    for (ssize_t size = 1; size > 0 && !splitter.done;) {
        size = read(file, piece, sizeof piece);
        for (ssize_t i = 0; i < size && !splitter.done; i++)
            take_byte(&splitter, piece[i]);
    }
    (void)close(file);
    buf_free(&splitter.text);
    return splitter.done ? splitter.summary : NULL;
}
