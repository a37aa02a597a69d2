/* Outputs to S3. A small file is one request; a larger one goes in parts, each sent while the next is being filled.
 *
 * Objects cannot be renamed, and copying a large one is slow. So the parts of a file that is to be renamed go straight
 * to its final key, where nothing shows until the upload is completed. The hidden name holds a record of the upload:
 * renaming the record completes the upload, and removing it drops the parts, also from another process. */
#include <stdlib.h>

#include "base/json/write.h"
#include "base/log.h"
#include "base/unique_id.h"
#include "codec/percent.h"
#include "storage/s3/s3.h"

#define RECORD_HEADER "x-amz-meta-rowferry-upload"

enum { HTTP_NOT_FOUND = 404, RECORD_VERSION = 1, MAX_PARTS = 10000, PARTS_PER_DOUBLING = 1000, LARGEST_PART = 1 << 30 };

struct s3_output {
    struct output output;
    struct bucket *bucket;
    struct arena arena;
    const char *path, *final; /* Equal unless the file is to be renamed. */
    const char *upload_id;
    char token[UNIQUE_ID_SIZE];
    struct buf filling;
    bool finished, sending;
    pthread_t sender;
    /* These belong to the sending thread, while there is one. */
    struct buf full, parts;
    int part_count;
    bool sent;
    struct err why;
};

static const char *upload_query(struct buf *query, const char *upload_id)
{
    buf_add_text(query, "uploadId=");
    percent_encode(query, upload_id, "");
    return buf_text(query);
}

static bool drop_upload(struct link *link, const char *key, const char *upload_id, struct err *err)
{
    AUTO_BUF query = {0};
    struct s3_request request = {"DELETE", key, upload_query(&query, upload_id), .tolerated = HTTP_NOT_FOUND};
    return buf_ok(&query, err) && s3_call(link, &request, NULL, NULL, err);
}

static bool complete_upload(struct link *link, const char *key, const char *upload_id, const char *parts,
                            const char *token, struct err *err)
{
    AUTO_BUF query = {0}, body = {0};
    buf_printf(&body, "<CompleteMultipartUpload>%s</CompleteMultipartUpload>", parts);
    struct s3_request request = {
        "POST", key, upload_query(&query, upload_id), {"content-type:application/xml"}, .body = buf_bytes(&body)};
    return buf_ok(&query, err) && buf_ok(&body, err) && s3_commit(link, request, token, err);
}

bool s3_end_upload(struct link *link, const char *path, const char *to, bool *ended, struct err *err)
{
    struct http_client *http = link_http(link);
    struct s3_request request = {"HEAD", s3_key(path), .tolerated = HTTP_NOT_FOUND};
    *ended = false;
    if (*path_name(path) != '.')
        return true;
    if (!s3_call(link, &request, NULL, NULL, err))
        return false;
    if (http_header(http, RECORD_HEADER).size == 0)
        return true;
    AUTO_ARENA arena = {0};
    if (!s3_call(link, &(struct s3_request){"GET", .key = request.key}, NULL, NULL, err))
        return false;
    const struct json *record = json_parse(&arena, buf_bytes(&http->body), JSON_STRICT, err);
    const char *key = json_get_string(record, "key"), *upload_id = json_get_string(record, "uploadId");
    const char *parts = json_get_string(record, "parts"), *token = json_get_string(record, "token");
    if (json_get_int(record, "version", 0) != RECORD_VERSION || !key || !upload_id || !token)
        return err_set(err, ERR_FATAL, "%s is damaged, or was written by a newer version", path);
    *ended = true;
    if (!to)
        return drop_upload(link, key, upload_id, err);
    if (!parts || strcmp(key, s3_key(to)) != 0)
        return err_set(err, ERR_FATAL, "%s is unfinished, or is meant to become %s", path, key);
    if (complete_upload(link, key, upload_id, parts, NULL, err))
        return true;
    /* An earlier attempt or run may have completed it. */
    struct err ignored;
    return err->native == HTTP_NOT_FOUND &&
           s3_call(link, &(struct s3_request){"HEAD", .key = key}, NULL, NULL, &ignored) &&
           bytes_is(http_header(http, S3_TOKEN_HEADER), token);
}

static bool save_record(struct s3_output *self, bool whole, struct err *err)
{
    AUTO_BUF record = {0};
    struct json_writer json = json_compact(&record);
    json_begin_object(&json, NULL);
    json_put_int(&json, "version", RECORD_VERSION);
    json_put_string(&json, "token", self->token);
    json_put_string(&json, "key", s3_key(self->final));
    json_put_string(&json, "uploadId", self->upload_id);
    if (whole)
        json_put_bytes(&json, "parts", buf_bytes(&self->parts));
    json_end_object(&json);
    struct attempt attempt = ATTEMPT(&self->bucket->remote, "write", self->path, err);
    while (attempt_next(&attempt)) {
        struct s3_request request = {"PUT", s3_key(self->path), .body = buf_bytes(&record),
                                     .headers = {RECORD_HEADER ":1", s3_encryption_header(attempt.link)}};
        attempt.ok = buf_ok(&record, err) && s3_commit(attempt.link, request, NULL, err);
    }
    return attempt.ok;
}

static bool begin_upload(struct s3_output *self, struct err *err)
{
    const char *mark = arena_printf(&self->arena, S3_TOKEN_HEADER ":%s", self->token);
    struct attempt attempt = ATTEMPT(&self->bucket->remote, "write", self->final, err);
    while (attempt_next(&attempt)) {
        struct s3_request request = {"POST", s3_key(self->final),
                                     "uploads=", .headers = {mark, s3_encryption_header(attempt.link)}};
        struct xml *reply;
        attempt.ok =
            (mark || err_no_memory(err)) && s3_call(attempt.link, &request, &self->arena, &reply, err) &&
            ((self->upload_id = xml_text(reply, "UploadId")) || err_set(err, ERR_FATAL, "the server names no upload"));
    }
    return attempt.ok && (self->path == self->final || save_record(self, false, err));
}

static bool put_part(struct s3_output *self, struct link *link, struct err *err)
{
    AUTO_BUF query = {0};
    buf_printf(&query, "partNumber=%d&", self->part_count);
    struct s3_request request = {"PUT", s3_key(self->final), upload_query(&query, self->upload_id),
                                 .body = buf_bytes(&self->full)};
    if (!buf_ok(&query, err) || !s3_call(link, &request, NULL, NULL, err))
        return false;
    struct bytes tag = http_header(link_http(link), "ETag");
    if (tag.size == 0 || memchr(tag.data, '<', tag.size) || memchr(tag.data, '&', tag.size))
        return err_set(err, ERR_FATAL, "the server gives no usable ETag for a part");
    buf_printf(&self->parts, "<Part><PartNumber>%d</PartNumber><ETag>%.*s</ETag></Part>", self->part_count,
               BYTES_ARGS(tag));
    return buf_ok(&self->parts, err);
}

static void *send_part(void *argument)
{
    struct s3_output *self = argument;
    struct attempt attempt = ATTEMPT(&self->bucket->remote, "write", self->final, &self->why);
    while (attempt_next(&attempt))
        attempt.ok = put_part(self, attempt.link, &self->why);
    self->sent = attempt.ok;
    return NULL;
}

static bool wait_for_sender(struct s3_output *self, struct err *err)
{
    if (self->sending)
        pthread_join(self->sender, NULL);
    self->sending = false;
    if (!self->sent)
        *err = self->why;
    return self->sent;
}

static bool hand_over(struct s3_output *self, struct err *err)
{
    if (!wait_for_sender(self, err) || (!self->upload_id && !begin_upload(self, err)))
        return false;
    if (self->part_count++ == MAX_PARTS)
        return err_set(err, ERR_FATAL, "%s is larger than an object can be", self->final);
    struct buf empty = self->full;
    self->full = self->filling;
    self->filling = empty;
    self->filling.size = 0;
    int failure = pthread_create(&self->sender, NULL, send_part, self);
    self->sending = failure == 0;
    return self->sending || err_errno(err, failure, "starting a thread");
}

static bool write_object(struct output *output, struct bytes data, struct err *err)
{
    struct s3_output *self = (struct s3_output *)output;
    while (data.size > 0) {
        size_t part_size =
            MIN_OF(self->bucket->part_size << (self->part_count / PARTS_PER_DOUBLING), (size_t)LARGEST_PART);
        size_t size = MIN_OF(data.size, part_size - self->filling.size);
        buf_add(&self->filling, data.data, size);
        data = (struct bytes){data.data + size, data.size - size};
        if (!buf_ok(&self->filling, err) || (self->filling.size == part_size && !hand_over(self, err)))
            return false;
    }
    return true;
}

static bool finish_object(struct output *output, struct err *err)
{
    struct s3_output *self = (struct s3_output *)output;
    if (self->upload_id && !((self->filling.size == 0 || hand_over(self, err)) && wait_for_sender(self, err)))
        return false;
    if (self->upload_id && self->path != self->final)
        return self->finished = save_record(self, true, err);
    struct attempt attempt = ATTEMPT(&self->bucket->remote, "write", self->path, err);
    while (attempt_next(&attempt))
        attempt.ok = self->upload_id ? complete_upload(attempt.link, s3_key(self->path), self->upload_id,
                                                       buf_text(&self->parts), self->token, err)
                                     : s3_put(attempt.link, self->path, buf_bytes(&self->filling), self->token, err);
    if (!attempt.ok && err->kind == ERR_HELD)
        err->kind = ERR_FATAL;
    return self->finished = attempt.ok;
}

static void close_object(struct output *output)
{
    struct s3_output *self = (struct s3_output *)output;
    struct err err;
    (void)wait_for_sender(self, &err);
    if (self->upload_id && !self->finished) {
        struct attempt attempt = ATTEMPT(&self->bucket->remote, "drop the unfinished upload of", self->final, &err);
        attempt.cleans_up = true;
        while (attempt_next(&attempt))
            attempt.ok = drop_upload(attempt.link, s3_key(self->final), self->upload_id, &err);
        if (!attempt.ok)
            log_warn("%s", err.text);
    }
    buf_free(&self->filling);
    buf_free(&self->full);
    buf_free(&self->parts);
    arena_free(&self->arena);
    free(self);
}

struct output *s3_create_for(struct store *store, const char *path, const char *final, struct err *err)
{
    static const struct output_calls calls = {write_object, finish_object, close_object};
    struct s3_output *self = malloc(sizeof *self);
    if (self) {
        *self = (struct s3_output){{&calls}, (struct bucket *)store, .sent = true};
        unique_id(self->token);
        self->path = arena_string(&self->arena, path);
        self->final = final ? arena_string(&self->arena, final) : self->path;
        if (self->path && self->final)
            return &self->output;
        arena_free(&self->arena);
        free(self);
    }
    (void)err_no_memory(err);
    return NULL;
}

struct output *s3_create(struct store *store, const char *path, struct err *err)
{
    return s3_create_for(store, path, NULL, err);
}
