/* A message is a line, or the lines of a document that is spread over several. A file's key in a position holds a hash
 * of its first message, so a new file under an old name is read from its start. A checksum of the messages that were
 * passed stands beside it, since a new file may begin like the old one. */
#include "plugins/cdc/file_feed.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json/write.h"
#include "codec/hash.h"
#include "storage/archive/compression.h"
#include "storage/search.h"

enum { READ_BYTES = 256 * 1024, MAX_MESSAGE_BYTES = 256 << 20 };

struct file_feed {
    struct feed feed;
    struct feed_part part;
    struct strings paths;
    struct store *store;
    struct arena arena;
    struct file_list files;
    const struct json *saved;
};

struct feed_cursor {
    struct file_feed *feed;
    const struct json *position;
    size_t next_file;
    struct input *file, *content;
    struct unpacker *unpacker;
    struct buf text; /* Bytes read from the file. Those before `taken` have been passed. */
    size_t taken;
    bool in_comment;
    uint64_t line;         /* The number of the next line. */
    uint64_t first_wanted; /* The first line not yet applied; 0 until the file's first message is known. */
    uint64_t checksum;
    const char *saved_checksum; /* NULL once it has been compared. */
    size_t message_size, message_lines;
    struct buf key, checksum_key; /* The names of this file's members in a position. */
    struct buf finished;          /* The members of the files that have been read, as JSON without the braces. */
    struct json_writer finished_json;
};

static bool plan(struct feed *self, const struct json *saved, struct err *err)
{
    struct file_feed *feed = (struct file_feed *)self;
    feed->saved = saved;
    return search_files(feed->store, feed->paths, &feed->arena, &feed->files, err) ||
           err_wrap(err, "%s.path", feed->store->host->path);
}

static struct feed_cursor *open_cursor(struct feed *self, const struct feed_request *request, struct err *err)
{
    struct feed_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor) {
        (void)err_no_memory(err);
        return NULL;
    }
    *cursor = (struct feed_cursor){.feed = (struct file_feed *)self, .position = request->position};
    cursor->finished_json = json_compact(&cursor->finished);
    return cursor;
}

static const char *path_of(const struct feed_cursor *cursor)
{
    return cursor->feed->files.items[cursor->next_file - 1].path;
}

/* Writes the current file's two members of a position. */
static void put_file(const struct feed_cursor *cursor, struct json_writer *json)
{
    if (cursor->key.size == 0 || cursor->key.failed || cursor->checksum_key.failed)
        return;
    json_put_uint(json, cursor->key.data, MAX_OF(cursor->line, cursor->first_wanted));
    json_put_printf(json, cursor->checksum_key.data, "%016" PRIx64, cursor->checksum);
}

static void close_file(struct feed_cursor *cursor)
{
    put_file(cursor, &cursor->finished_json);
    buf_clear(&cursor->key);
    buf_clear(&cursor->checksum_key);
    unpacker_close(cursor->unpacker);
    input_close(cursor->file);
    cursor->unpacker = NULL;
    cursor->file = cursor->content = NULL;
}

static bool open_file(struct feed_cursor *cursor, struct err *err)
{
    const struct file_info *info = &cursor->feed->files.items[cursor->next_file++];
    struct store *store = cursor->feed->store;
    cursor->text.size = cursor->taken = 0;
    cursor->line = 1;
    cursor->first_wanted = cursor->checksum = 0;
    cursor->in_comment = false;
    cursor->file = store->calls->open(store, info->path, 0, err);
    if (!cursor->file)
        return false;
    cursor->unpacker = unpacker_open(cursor->file, info->size, COMPRESSION_UNSTATED, err);
    if (!cursor->unpacker)
        return false;
    return unpacker_next(cursor->unpacker, &cursor->content, err);
}

static bool read_more(struct feed_cursor *cursor, struct err *err)
{
    struct buf *text = &cursor->text;
    if (cursor->taken > 0)
        memmove(text->data, text->data + cursor->taken, text->size - cursor->taken);
    text->size -= cursor->taken;
    cursor->taken = 0;
    if (text->size > MAX_MESSAGE_BYTES)
        return err_set(err, ERR_FATAL, "%s line %" PRIu64 ": the message is longer than 256 MiB", path_of(cursor),
                       cursor->line);
    size_t wanted = MAX_OF(text->size, (size_t)READ_BYTES), got = 0;
    char *room = buf_reserve(text, wanted);
    if (!buf_ok(text, err) || !cursor->content->calls->read(cursor->content, room, wanted, &got, err))
        return false;
    text->size += got;
    return got > 0 || unpacker_next(cursor->unpacker, &cursor->content, err);
}

/* The line that starts `from` bytes into the text, with its line feed. It is empty at the file's end. */
static bool find_line(struct feed_cursor *cursor, size_t from, struct bytes *line, struct err *err)
{
    for (;;) {
        const char *start = buf_bytes(&cursor->text).data + cursor->taken + from;
        size_t size = cursor->text.size - cursor->taken - from;
        const char *feed = memchr(start, '\n', size);
        *line = (struct bytes){start, feed ? (size_t)(feed + 1 - start) : size};
        if (feed || !cursor->content)
            return true;
        if (!read_more(cursor, err))
            return false;
    }
}

/* How many more brackets the line opens than it closes. No JSON string holds a line break, so a line starts outside
 * one. */
static int64_t depth_added(struct bytes line, bool with_lists)
{
    int64_t added = 0;
    bool quoted = false;
    for (size_t i = 0; i < line.size; i++) {
        char c = line.data[i];
        i += quoted && c == '\\';
        quoted ^= c == '"';
        added += quoted ? 0 : (c == '{') - (c == '}') + (with_lists ? (c == '[') - (c == ']') : 0);
    }
    return added;
}

static bool is_comment(struct feed_cursor *cursor, struct bytes line)
{
    bool opens = line.size >= 2 && line.data[0] == '/' && line.data[1] == '*';
    if (!cursor->in_comment && !opens)
        return line.size == 0 || line.data[0] == '#' || (line.size >= 2 && line.data[0] == '/' && line.data[1] == '/');
    cursor->in_comment = !memmem(line.data, line.size, "*/", 2);
    return true;
}

/* Sets the size of the message that begins with `line`. A damaged document ends where the next one starts, at the
 * beginning of a line. */
static bool measure_message(struct feed_cursor *cursor, struct bytes line, struct err *err)
{
    struct bytes trimmed = bytes_trim(line);
    bool is_list = trimmed.data[0] == '[';
    cursor->message_size = line.size;
    cursor->message_lines = 1;
    if (!is_list && (trimmed.data[0] != '{' || trimmed.data[trimmed.size - 1] == '}') &&
        !(cursor->text.size > cursor->taken + line.size && strchr(" \t,}", line.data[line.size])))
        return true;
    for (int64_t depth = depth_added(line, true); depth > 0; depth += depth_added(line, true)) {
        if (!find_line(cursor, cursor->message_size, &line, err))
            return false;
        if (line.size == 0 || (!is_list && line.data[0] == '{' && bytes_trim(line).size > 1))
            break;
        cursor->message_size += line.size;
        cursor->message_lines++;
    }
    return true;
}

static struct bytes message_text(const struct feed_cursor *cursor)
{
    return bytes_trim((struct bytes){buf_bytes(&cursor->text).data + cursor->taken, cursor->message_size});
}

static void pass_lines(struct feed_cursor *cursor)
{
    cursor->taken += cursor->message_size;
    cursor->line += cursor->message_lines;
    cursor->message_size = 0;
}

/* Whether the file ends inside the current message, which will then be rejected. A square bracket after a whole
 * document does not count, since it may be a separator. */
static bool is_cut_by_the_end(const struct feed_cursor *cursor)
{
    if (cursor->content || cursor->taken + cursor->message_size < cursor->text.size)
        return false;
    struct bytes text = message_text(cursor);
    return depth_added(text, text.data[0] == '[') > 0;
}

/* The position stays before a message that the file's end cuts short, since its writer may yet finish it. */
static void advance(struct feed_cursor *cursor)
{
    if (cursor->line >= cursor->first_wanted && is_cut_by_the_end(cursor))
        cursor->message_lines = 0;
    else
        cursor->checksum = hash_more(cursor->checksum, message_text(cursor));
    pass_lines(cursor);
}

static bool identify_file(struct feed_cursor *cursor, struct err *err)
{
    buf_printf(&cursor->key, "%s#%016" PRIx64, path_of(cursor), hash_bytes(message_text(cursor)));
    const char *key = buf_text(&cursor->key);
    buf_printf(&cursor->checksum_key, "%s#checksum", key);
    const struct json *position = json_get(cursor->position, key) ? cursor->position : cursor->feed->saved;
    cursor->first_wanted = (uint64_t)MAX_OF(json_get_int(position, key, 1), 1);
    cursor->saved_checksum = json_get_string(position, buf_text(&cursor->checksum_key));
    return buf_ok(&cursor->key, err) && buf_ok(&cursor->checksum_key, err);
}

static bool check_passed_lines(struct feed_cursor *cursor, struct err *err)
{
    const char *saved = cursor->saved_checksum;
    bool is_short = cursor->line < cursor->first_wanted;
    cursor->saved_checksum = NULL;
    return (!is_short && (!saved || strtoull(saved, NULL, 16) == cursor->checksum)) ||
           err_set(err, ERR_FATAL,
                   "%s %s the %" PRIu64 " lines that were applied from it; under another name it is read from its "
                   "start, and `rowferry state reset` forgets all files",
                   path_of(cursor), is_short ? "is shorter than" : "no longer begins with", cursor->first_wanted - 1);
}

/* Moves to the next message that is wanted. `message_size` is 0 at the file's end. */
static bool find_message(struct feed_cursor *cursor, struct err *err)
{
    for (struct bytes line; find_line(cursor, 0, &line, err);) {
        if (line.size == 0)
            return check_passed_lines(cursor, err);
        bool has_mark = cursor->line == 1 && line.size >= 3 && memcmp(line.data, "\xEF\xBB\xBF", 3) == 0;
        cursor->message_size = has_mark ? 3 : line.size;
        cursor->message_lines = !has_mark;
        if (has_mark || is_comment(cursor, bytes_trim(line))) {
            pass_lines(cursor);
            continue;
        }
        if (!measure_message(cursor, line, err))
            return false;
        if (!cursor->first_wanted && !identify_file(cursor, err))
            return false;
        if (cursor->line >= cursor->first_wanted)
            return check_passed_lines(cursor, err);
        advance(cursor);
    }
    return false;
}

static bool peek(struct feed_cursor *cursor, int wait_ms, enum feed_event *event, struct feed_message *message,
                 struct err *err)
{
    (void)wait_ms;
    while (cursor->message_size == 0) {
        *event = FEED_END;
        if (!cursor->file && cursor->next_file == cursor->feed->files.count)
            return buf_ok(&cursor->finished, err);
        if (!cursor->file && !open_file(cursor, err))
            return false;
        if (!find_message(cursor, err))
            return false;
        if (cursor->message_size == 0)
            close_file(cursor);
    }
    *event = FEED_MESSAGE;
    *message = (struct feed_message){.value = message_text(cursor), .origin = path_of(cursor), .ordinal = cursor->line};
    return true;
}

static void position(const struct feed_cursor *cursor, struct json_writer *json)
{
    /* The finished files' members are copied as one piece, since there may be thousands of them. */
    if (cursor->finished.size > 0)
        buf_add_bytes(json_put_key(json, NULL), buf_bytes(&cursor->finished));
    put_file(cursor, json);
    json->out->failed |= cursor->finished.failed;
}

static void close_cursor(struct feed_cursor *cursor)
{
    close_file(cursor);
    buf_free(&cursor->text);
    buf_free(&cursor->key);
    buf_free(&cursor->checksum_key);
    buf_free(&cursor->finished);
    free(cursor);
}

static void close_feed(struct feed *self)
{
    struct file_feed *feed = (struct file_feed *)self;
    store_close(feed->store);
    arena_free(&feed->arena);
    free(feed);
}

struct feed *file_feed_new(struct strings paths, const struct host *host, struct err *err)
{
    static const struct feed_calls calls = {.plan = plan,
                                            .open = open_cursor,
                                            .peek = peek,
                                            .advance = advance,
                                            .position = position,
                                            .close_cursor = close_cursor,
                                            .close = close_feed};
    struct file_feed *feed = calloc(1, sizeof *feed);
    if (!feed) {
        (void)err_no_memory(err);
        return NULL;
    }
    feed->feed = (struct feed){&calls, "line", &feed->part, 1};
    feed->paths = paths;
    feed->store = local_store_open(host, err);
    if (feed->store)
        return &feed->feed;
    close_feed(&feed->feed);
    return NULL;
}
