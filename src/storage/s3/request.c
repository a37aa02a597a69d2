/* Requests signed by Signature Version 4. libcurl's own signer is missing or faulty in the versions that are common. */
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <time.h>

#include "base/log.h"
#include "codec/percent.h"
#include "storage/s3/s3.h"

enum { HTTP_CONFLICT = 409, HTTP_PRECONDITION_FAILED = 412, HTTP_NOT_IMPLEMENTED = 501 };
enum { OWN_HEADERS = 4, DAY_DIGITS = 8 };

struct signing {
    struct arena arena;
    const char *headers[S3_MAX_HEADERS + OWN_HEADERS];
    size_t count;
    char time[sizeof "20240131T235959Z"];
    struct buf path, body_hash;
    bool failed;
};

static void add_hash(struct buf *out, struct bytes data, bool *failed)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    *failed |= !SHA256((const unsigned char *)(data.size ? data.data : ""), data.size, digest);
    buf_add_hex(out, (struct bytes){(const char *)digest, sizeof digest});
}

/* One step of deriving the signing key: the HMAC of `text` replaces the key. */
static void chain(struct buf *key, struct bytes text, bool *failed)
{
    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    *failed |= key->failed || !HMAC(EVP_sha256(), key->data, (int)key->size, (const unsigned char *)text.data,
                                    text.size, digest, NULL);
    buf_clear(key);
    buf_add(key, digest, sizeof digest);
}

static void add_header(struct signing *self, const char *header)
{
    self->failed |= !header;
    if (header)
        self->headers[self->count++] = header;
}

static int compare_names(const void *a, const void *b)
{
    const char *first = *(const char *const *)a, *second = *(const char *const *)b;
    size_t first_size = strcspn(first, ":"), second_size = strcspn(second, ":");
    int order = memcmp(first, second, MIN_OF(first_size, second_size));
    return order ? order : (first_size > second_size) - (first_size < second_size);
}

static void add_authorization(struct link *link, struct signing *self, const struct s3_request *request)
{
    const struct bucket *bucket = (struct bucket *)link->remote;
    AUTO_BUF names = {0}, canonical = {0}, scope = {0}, summary = {0}, key = {0}, signature = {0};
    qsort((void *)self->headers, self->count, sizeof *self->headers, compare_names);
    buf_printf(&canonical, "%s\n%s\n%s\n", request->method, buf_text(&self->path),
               request->query ? request->query : "");
    for (size_t i = 0; i < self->count; i++) {
        buf_printf(&canonical, "%s\n", self->headers[i]);
        buf_printf(&names, "%s%.*s", i ? ";" : "", (int)strcspn(self->headers[i], ":"), self->headers[i]);
    }
    buf_printf(&canonical, "\n%s\n%s", buf_text(&names), buf_text(&self->body_hash));
    buf_printf(&scope, "%.*s/%s/s3/aws4_request", DAY_DIGITS, self->time, bucket->region);
    buf_printf(&summary, "AWS4-HMAC-SHA256\n%s\n%s\n", self->time, buf_text(&scope));
    add_hash(&summary, buf_bytes(&canonical), &self->failed);
    buf_printf(&key, "AWS4%s", bucket->secret_key);
    for (struct bytes rest = buf_bytes(&scope), part; bytes_next_part(&rest, '/', &part);)
        chain(&key, part, &self->failed);
    chain(&key, buf_bytes(&summary), &self->failed);
    buf_add_hex(&signature, buf_bytes(&key));
    self->failed |= names.failed || canonical.failed || scope.failed || summary.failed || signature.failed;
    http_add_line(link_http(link), "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                  bucket->access_id, buf_text(&scope), buf_text(&names), buf_text(&signature));
}

static void prepare(struct link *link, struct signing *self, const struct s3_request *request)
{
    const struct bucket *bucket = (struct bucket *)link->remote;
    struct http_client *http = link_http(link);
    struct tm now;
    time_t seconds = time(NULL);
    (void)strftime(self->time, sizeof self->time, "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &now));
    buf_add_text(&self->path, bucket->root);
    percent_encode(&self->path, request->key, "/");
    add_hash(&self->body_hash, request->body, &self->failed);
    AUTO_BUF url = {0};
    buf_printf(&url, "%s://%s%s%s%s", bucket->scheme, bucket->authority, buf_text(&self->path),
               request->query ? "?" : "", request->query ? request->query : "");
    http_prepare(http, buf_text(&url), URL_HTTP);
    add_header(self, arena_printf(&self->arena, "host:%s", bucket->authority));
    add_header(self, arena_printf(&self->arena, "x-amz-date:%s", self->time));
    add_header(self, arena_printf(&self->arena, "x-amz-content-sha256:%s", buf_text(&self->body_hash)));
    if (bucket->session_token)
        add_header(self, arena_printf(&self->arena, "x-amz-security-token:%s", bucket->session_token));
    for (size_t i = 0; i < S3_MAX_HEADERS; i++)
        if (request->headers[i])
            add_header(self, request->headers[i]);
    for (size_t i = 0; i < self->count; i++)
        http_add_line(http, "%s", self->headers[i]);
    if (bucket->access_id)
        add_authorization(link, self, request);
    http_add_line(http, "Expect:");
    http_set(http, CURLOPT_HTTPHEADER, http->lines);
    http_set(http, CURLOPT_CUSTOMREQUEST, request->method);
    http_set(http, CURLOPT_NOBODY, (long)(*request->method == 'H'));
    if (*request->method == 'P')
        http_whole_body(http, request->body);
    http->out_of_memory |= self->failed || url.failed || self->path.failed || self->body_hash.failed;
}

static bool is_passing(const char *code)
{
    static const char *const codes[] = {"InternalError",
                                        "SlowDown",
                                        "RequestTimeout",
                                        "ServiceUnavailable",
                                        "OperationAborted",
                                        "IncompleteBody",
                                        "BadDigest",
                                        "XAmzContentSHA256Mismatch",
                                        "ConditionalRequestConflict"};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (strcmp(code, codes[i]) == 0)
            return true;
    return false;
}

static bool refuse(struct link *link, const struct xml *error, struct err *err)
{
    const struct http_client *http = link_http(link);
    long status = http_status(http);
    const char *code = xml_text(error, "Code"), *message = xml_text(error, "Message");
    struct bytes region = http_header(http, "x-amz-bucket-region");
    if (region.size == 0 && xml_text(error, "Region"))
        region = bytes_of(xml_text(error, "Region"));
    AUTO_BUF advice = {0};
    if (region.size > 0 && !bytes_is(region, ((struct bucket *)link->remote)->region))
        buf_printf(&advice, "; the bucket is in the region %.*s", BYTES_ARGS(region));
    if (code)
        err_record(err, is_passing(code) ? ERR_TRANSIENT : http_error_kind(status), "%.100s: %.400s%s", code,
                   message ? message : "", buf_text(&advice));
    else
        err_record(err, http_error_kind(status), "the server answered with status %ld%s", status, buf_text(&advice));
    err->native = (int)status;
    return false;
}

bool s3_start(struct link *link, const struct s3_request *request, struct err *err)
{
    struct http_client *http = link_http(link);
    const struct bucket *bucket = (struct bucket *)link->remote;
    if (bucket->credentials_advice)
        return err_set(err, ERR_CONFIG, "%s", bucket->credentials_advice);
    struct signing signing = {0};
    prepare(link, &signing, request);
    arena_free(&signing.arena);
    buf_free(&signing.path);
    buf_free(&signing.body_hash);
    bool started = http_start(http, err);
    long status = http_status(http);
    if (status < 300 || status == request->tolerated)
        return started;
    AUTO_ARENA arena = {0};
    return refuse(link, http_finish(http, err) ? xml_parse(&arena, buf_bytes(&http->body), err) : NULL, err);
}

bool s3_call(struct link *link, const struct s3_request *request, struct arena *arena, struct xml **reply,
             struct err *err)
{
    struct http_client *http = link_http(link);
    if (!s3_start(link, request, err) || !http_finish(http, err))
        return false;
    if (!arena)
        return true;
    /* A slow server sends spaces first, to keep the connection alive. */
    if (!(*reply = xml_parse(arena, bytes_trim(buf_bytes(&http->body)), err)))
        return err_wrap(err, "the reply is not that of an S3 server");
    return strcmp((*reply)->name, "Error") != 0 || refuse(link, *reply, err);
}

const char *s3_encryption_header(const struct link *link)
{
    return ((const struct bucket *)link->remote)->encrypt ? "x-amz-server-side-encryption:AES256" : NULL;
}

/* Sets `*ours` if an earlier attempt made the object, and only its answer was lost. */
static bool look_for(struct link *link, const char *key, const char *token, bool *exists, bool *ours, struct err *err)
{
    enum { HTTP_NOT_FOUND = 404 };
    struct http_client *http = link_http(link);
    if (!s3_call(link, &(struct s3_request){"HEAD", key, .tolerated = HTTP_NOT_FOUND}, NULL, NULL, err))
        return false;
    *exists = http_status(http) != HTTP_NOT_FOUND;
    *ours = *exists && bytes_is(http_header(http, S3_TOKEN_HEADER), token);
    return true;
}

static bool send_commit(struct link *link, const struct s3_request *request, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct xml *reply;
    return s3_call(link, request, strcmp(request->method, "POST") == 0 ? &arena : NULL, &reply, err);
}

bool s3_commit(struct link *link, struct s3_request request, const char *token, struct err *err)
{
    struct bucket *bucket = (struct bucket *)link->remote;
    bool exists = false, ours = false;
    if (!token)
        return send_commit(link, &request, err);
    /* Some servers ignore the condition of a write, so look for the object first. */
    if (!look_for(link, request.key, token, &exists, &ours, err))
        return false;
    if (exists)
        return ours || err_set(err, ERR_HELD, "it exists");
    const char *condition = bucket->aliyun ? "x-oss-forbid-overwrite:true" : "if-none-match:*";
    bool conditional = !bucket->unconditional;
    request.headers[S3_MAX_HEADERS - 1] = conditional ? condition : NULL;
    if (send_commit(link, &request, err))
        return true;
    if (err->native == HTTP_PRECONDITION_FAILED ||
        (err->native == HTTP_CONFLICT && starts_with(err->text, "FileAlreadyExists")))
        return look_for(link, request.key, token, &exists, &ours, err) && (ours || err_set(err, ERR_HELD, "it exists"));
    if (!conditional || !(err->native == HTTP_NOT_IMPLEMENTED || starts_with(err->text, "NotImplemented")))
        return false;
    if (!atomic_exchange(&bucket->unconditional, true))
        log_warn("%s has no conditional writes, so two runs that start in the same instant may not notice each other",
                 link->remote->name);
    request.headers[S3_MAX_HEADERS - 1] = NULL;
    return send_commit(link, &request, err);
}
