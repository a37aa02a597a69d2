/* An output that streams to the server. It keeps the last bytes that it sent, so that after a broken connection it
 * can ask how much arrived and go on from there. */
#include <inttypes.h>
#include <stdlib.h>

#include "storage/remote/remote.h"

/* KEPT is more than all the buffers between this process and a server's disk can hold. */
enum { KEPT = 24 << 20, STEP = 512 << 10, COMPARED = 64 << 10 };

struct upload {
    struct output output;
    struct remote *remote;
    struct link *link;
    char *path, *ring;
    uint64_t size, sent;
    bool started;
};

/* Compares the end of the stored file with the bytes that were sent. If a resumed upload raced with the broken one, the
 * size alone would not show that bytes were shifted. */
static bool check_end(const struct upload *self, struct link *link, const struct file_info *stored, struct err *err)
{
    const struct protocol *protocol = self->remote->protocol;
    uint64_t offset = stored->size - COMPARED;
    if (!protocol->download(link, stored, offset, COMPARED, err))
        return false;
    char part[4096];
    for (size_t got = 1; got > 0;) {
        if (!protocol->receive(link, part, sizeof part, &got, err))
            return false;
        for (size_t i = 0; i < got; i++, offset++)
            if (offset < stored->size && part[i] != self->ring[offset % KEPT])
                return err_set(err, ERR_FATAL, "what the server has of it differs from what was sent");
    }
    return offset == stored->size || err_set(err, ERR_TRANSIENT, "the server is still storing the broken upload");
}

static bool stat_part(const struct upload *self, struct link *link, struct file_info *stored, struct err *err)
{
    return self->remote->protocol->stat(link, self->path, stored, err) &&
           ((stored->kind == FILE_REGULAR && stored->size <= self->size) ||
            err_set(err, ERR_FATAL, "it was removed or changed while it was being written"));
}

/* The size grows until the server has closed the broken upload, and an append would go after those late bytes. A
 * server that allows a file one writer takes an empty append only once that is over. */
static bool await_broken_upload(const struct upload *self, struct link *link, struct file_info *stored, struct err *err)
{
    const struct protocol *protocol = self->remote->protocol;
    if (!protocol->upload(link, self->path, UPLOAD_RESUME, stored->size, err))
        return false;
    if (!protocol->end_upload(link, err))
        return false;
    return stat_part(self, link, stored, err);
}

static bool resume(struct upload *self, struct link *link, struct err *err)
{
    const struct protocol *protocol = self->remote->protocol;
    if (self->size <= KEPT) {
        self->sent = 0;
        return protocol->upload(link, self->path, UPLOAD_REPLACE, 0, err);
    }
    struct file_info stored;
    if (!stat_part(self, link, &stored, err) ||
        (!protocol->writes_anywhere && !await_broken_upload(self, link, &stored, err)))
        return false;
    /* On other servers the size may still grow. */
    if (stored.size < self->size - KEPT + COMPARED)
        return err_set(err, ERR_TRANSIENT, "only %" PRIu64 " of %" PRIu64 " bytes arrived, too few to go on from",
                       stored.size, self->size);
    if (!protocol->writes_anywhere && !check_end(self, link, &stored, err))
        return false;
    self->sent = protocol->writes_anywhere ? self->size - KEPT : stored.size;
    return protocol->upload(link, self->path, UPLOAD_RESUME, self->sent, err);
}

static bool try_send(struct upload *self, struct link *link, bool last, struct err *err)
{
    const struct protocol *protocol = self->remote->protocol;
    if (!link->streaming) {
        bool again = self->started;
        self->started = link->streaming = true;
        if (!(again ? resume(self, link, err) : protocol->upload(link, self->path, UPLOAD_NEW, 0, err)))
            return false;
    }
    while (self->sent < self->size) {
        size_t at = self->sent % KEPT, size = (size_t)MIN_OF(self->size - self->sent, KEPT - at);
        if (!protocol->send(link, (struct bytes){self->ring + at, size}, err))
            return false;
        self->sent += size;
    }
    if (!last)
        return true;
    link->streaming = false;
    struct file_info stored;
    if (!protocol->end_upload(link, err) || !protocol->stat(link, self->path, &stored, err))
        return false;
    if (stored.kind != FILE_REGULAR)
        return err_set(err, ERR_FATAL, "it was removed while it was being written");
    return stored.size == self->size ||
           err_set(err, ERR_TRANSIENT, "the server has %" PRIu64 " bytes of it, not %" PRIu64, stored.size, self->size);
}

static bool flush(struct upload *self, bool last, struct err *err)
{
    struct attempt attempt = ATTEMPT(self->remote, "write", self->path, err);
    attempt.link = self->link;
    while (attempt_next(&attempt))
        attempt.ok = try_send(self, attempt.link, last, err);
    self->link = attempt.link;
    return attempt.ok;
}

static bool write_upload(struct output *output, struct bytes data, struct err *err)
{
    struct upload *self = (struct upload *)output;
    while (data.size > 0) {
        size_t size = MIN_OF(data.size, STEP - self->size % STEP);
        memcpy(self->ring + self->size % KEPT, data.data, size);
        self->size += size;
        data = (struct bytes){data.data + size, data.size - size};
        if (self->size % STEP == 0 && !flush(self, false, err))
            return false;
    }
    return true;
}

static bool finish_upload(struct output *output, struct err *err)
{
    return flush((struct upload *)output, true, err);
}

static void close_upload(struct output *output)
{
    struct upload *self = (struct upload *)output;
    link_close(self->link);
    free(self->path);
    free(self->ring);
    free(self);
}

struct output *remote_create(struct store *store, const char *path, struct err *err)
{
    static const struct output_calls calls = {write_upload, finish_upload, close_upload};
    if (!remote_check_absent(store, path, err))
        return NULL;
    struct upload *self = malloc(sizeof *self);
    if (self) {
        *self = (struct upload){{&calls}, (struct remote *)store, .path = strdup(path), .ring = malloc(KEPT)};
        if (self->path && self->ring)
            return &self->output;
        close_upload(&self->output);
    }
    (void)err_no_memory(err);
    return NULL;
}
