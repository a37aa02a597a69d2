/* An input that goes on where it was after a broken connection, and notices a file that changes under it. */
#include <stdlib.h>

#include "storage/remote/remote.h"

/* A gap up to this size is read and dropped, which is cheaper than a new request. */
enum { FIRST_WINDOW = 64 << 10, WIDEST_GAP = 256 << 10, WIDEST_WINDOW = 64 << 20 };

struct cursor {
    struct link *link; /* Of the download under way, if any. */
    uint64_t offset, end;
    uint64_t window; /* Doubles while reads follow one another. */
};

struct download {
    struct input input;
    struct remote *remote;
    struct arena arena;
    struct file_info file;
    struct cursor stream, ranges;
    bool requested, ended;
};

static bool check_unchanged(const struct download *self, struct link *link, struct err *err)
{
    struct file_info now;
    if (!self->remote->protocol->stat(link, self->file.path, &now, err))
        return false;
    return (now.kind == self->file.kind && now.size == self->file.size && now.modified == self->file.modified &&
            now.version == self->file.version) ||
           err_set(err, ERR_FATAL, "it changed while it was being read");
}

static bool request(struct download *self, struct cursor *cursor, struct link *link, struct err *err)
{
    const struct protocol *protocol = self->remote->protocol;
    if (self->requested && !protocol->checks_version && !check_unchanged(self, link, err))
        return false;
    self->requested = link->streaming = true;
    uint64_t size = cursor->end == TO_THE_END ? TO_THE_END : cursor->end - cursor->offset;
    return protocol->download(link, &self->file, cursor->offset, size, err);
}

static bool try_read(struct download *self, struct cursor *cursor, struct link *link, char *out, size_t size,
                     size_t *got, struct err *err)
{
    const struct protocol *protocol = self->remote->protocol;
    *got = 0;
    if (!link->streaming && cursor->offset > 0 && cursor->offset == self->file.size)
        return check_unchanged(self, link, err);
    if ((!link->streaming && !request(self, cursor, link, err)) || !protocol->receive(link, out, size, got, err))
        return false;
    if (*got == 0 && cursor->offset < MIN_OF(cursor->end, self->file.size))
        return err_set(err, ERR_TRANSIENT, "the server sent only part of it");
    link->streaming = *got > 0;
    if (*got == 0 || cursor->offset + *got < cursor->end)
        return true;
    /* Reading past the end of the range completes the request, which frees the connection for the next. */
    char beyond;
    size_t more;
    link->streaming = false;
    return protocol->receive(link, &beyond, 1, &more, err) &&
           (more == 0 || err_set(err, ERR_FATAL, "the server sent more than the range that was asked for"));
}

static bool read_on(struct download *self, struct cursor *cursor, char *out, size_t size, size_t *got, struct err *err)
{
    struct attempt attempt = ATTEMPT(self->remote, "read", self->file.path, err);
    attempt.link = cursor->link;
    *got = 0;
    size = (size_t)MIN_OF(size, cursor->end - cursor->offset);
    while (attempt_next(&attempt))
        attempt.ok = try_read(self, cursor, attempt.link, out, size, got, err);
    cursor->link = attempt.link;
    if (attempt.ok)
        cursor->offset += *got;
    return attempt.ok;
}

static bool read_stream(struct input *input, char *out, size_t size, size_t *got, struct err *err)
{
    struct download *self = (struct download *)input;
    *got = 0;
    if (self->ended || size == 0)
        return true;
    if (!read_on(self, &self->stream, out, size, got, err))
        return false;
    self->ended = *got == 0;
    return true;
}

static bool skip_to(struct download *self, uint64_t offset, struct err *err)
{
    struct cursor *cursor = &self->ranges;
    char dropped[16 << 10];
    for (size_t got; cursor->link && cursor->offset < offset;)
        if (!read_on(self, cursor, dropped, (size_t)MIN_OF(sizeof dropped, offset - cursor->offset), &got, err))
            return false;
    return true;
}

static bool try_end(struct link *link, struct err *err)
{
    const struct protocol *protocol = link->remote->protocol;
    link->streaming = false;
    if (protocol->end_download)
        return protocol->end_download(link, err);
    char dropped[16 << 10];
    for (size_t got = 1, total = 0; got > 0; total += got)
        if ((total > WIDEST_GAP && !err_set(err, ERR_FATAL, "it has grown")) ||
            !protocol->receive(link, dropped, sizeof dropped, &got, err))
            return false;
    return true;
}

/* Ends a download, and keeps its connection for later if that is cheap. */
static void end_cursor(struct download *self, struct cursor *cursor)
{
    struct err ignored;
    struct attempt attempt = ATTEMPT(self->remote, "read", self->file.path, &ignored);
    attempt.once = true;
    attempt.link = cursor->link;
    cursor->link = NULL;
    bool cheap =
        self->remote->protocol->end_download || MIN_OF(cursor->end, self->file.size) - cursor->offset <= WIDEST_GAP;
    if (!attempt.link || !cheap)
        link_close(attempt.link);
    else
        while (attempt_next(&attempt))
            attempt.ok = try_end(attempt.link, &ignored);
}

static bool read_range(struct input *input, uint64_t offset, char *out, size_t size, size_t *got, struct err *err)
{
    struct download *self = (struct download *)input;
    struct cursor *cursor = &self->ranges;
    *got = 0;
    if (offset >= self->file.size || size == 0)
        return true;
    bool follows = cursor->window > 0 && offset >= cursor->offset && offset - cursor->offset <= WIDEST_GAP;
    if (follows && !skip_to(self, offset, err))
        return false;
    if (!cursor->link || cursor->offset != offset) {
        end_cursor(self, cursor);
        uint64_t window = MAX_OF(follows ? MIN_OF(cursor->window * 2, (uint64_t)WIDEST_WINDOW) : FIRST_WINDOW, size);
        uint64_t end = self->remote->protocol->costly_ranges ? TO_THE_END : offset + window;
        *cursor = (struct cursor){NULL, offset, MIN_OF(end, self->file.size), window};
    }
    return read_on(self, cursor, out, size, got, err);
}

static void close_download(struct input *input)
{
    struct download *self = (struct download *)input;
    end_cursor(self, &self->stream);
    end_cursor(self, &self->ranges);
    arena_free(&self->arena);
    free(self);
}

static bool start_download(struct download *self, const char *path, uint64_t offset, struct err *err)
{
    static const struct input_calls calls = {read_stream, read_range, close_download};
    struct store *store = &self->remote->store;
    self->input = (struct input){&calls, .name = arena_printf(&self->arena, "%s%s%s", PATH_ARGS(self->remote, path))};
    path = arena_string(&self->arena, path);
    if (!path || !self->input.name)
        return err_no_memory(err);
    if (!store->calls->stat(store, path, &self->file, err))
        return false;
    self->stream = (struct cursor){.offset = offset, .end = TO_THE_END};
    self->ended = offset > 0 && offset >= self->file.size;
    return self->file.kind == FILE_REGULAR ||
           err_set(err, ERR_FATAL, "cannot open %s: %s", self->input.name,
                   self->file.kind == FILE_MISSING ? "it does not exist" : "it is not a file");
}

struct input *remote_open(struct store *store, const char *path, uint64_t offset, struct err *err)
{
    struct download *self = calloc(1, sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    self->remote = (struct remote *)store;
    if (start_download(self, path, offset, err))
        return &self->input;
    close_download(&self->input);
    return NULL;
}
