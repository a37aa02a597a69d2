#include "serve/post.h"

#include "net/libcurl.h"

enum { LARGEST_REPLY = 64 * 1024 };

struct call {
    const struct libcurl *curl;
    CURL *handle;
    struct curl_slist *list;
    bool failed;
};

static void call_end(struct call *call)
{
    if (call->handle)
        call->curl->easy_cleanup(call->handle);
    if (call->list)
        call->curl->slist_free_all(call->list);
}
#define AUTO_CALL __attribute__((cleanup(call_end))) struct call

static bool call_begin(struct call *call, const char *url, const char *certificate, long limit_ms, struct err *err)
{
    const struct libcurl *curl = call->curl = libcurl_load(err);
    if (!curl)
        return false;
    if (!(call->handle = curl->easy_init()))
        return err_no_memory(err);
    curl->easy_setopt(call->handle, CURLOPT_URL, url);
    curl->easy_setopt(call->handle, CURLOPT_NOSIGNAL, 1L);
    curl->easy_setopt(call->handle, CURLOPT_TIMEOUT_MS, limit_ms);
    if (certificate)
        curl->easy_setopt(call->handle, CURLOPT_CAINFO, certificate);
    return true;
}

static void call_list(struct call *call, const char *text)
{
    struct curl_slist *longer = call->curl->slist_append(call->list, text);
    call->list = longer ? longer : call->list;
    call->failed |= !longer;
}

static bool call_perform(const struct call *call, struct err *err)
{
    CURLcode code = call->failed ? CURLE_OUT_OF_MEMORY : call->curl->easy_perform(call->handle);
    return code == CURLE_OK || err_set(err, ERR_TRANSIENT, "%s", call->curl->easy_strerror(code));
}

static size_t collect(char *data, size_t size, size_t count, void *context)
{
    struct buf *reply = context;
    if (reply->size < LARGEST_REPLY)
        buf_add(reply, data, size * count);
    return size * count;
}

bool post_json(const struct post *post, struct buf *reply, struct err *err)
{
    AUTO_CALL call = {0};
    if (!call_begin(&call, post->url, post->certificate, post->limit_ms, err))
        return false;
    call_list(&call, "Content-Type: application/json;charset=UTF-8");
    call_list(&call, "Expect:");
    for (const char *const *header = post->headers; header && *header; header++)
        call_list(&call, *header);
    call.curl->easy_setopt(call.handle, CURLOPT_HTTPHEADER, call.list);
    call.curl->easy_setopt(call.handle, CURLOPT_POSTFIELDSIZE, (long)post->body.size);
    call.curl->easy_setopt(call.handle, CURLOPT_POSTFIELDS, post->body.data);
    call.curl->easy_setopt(call.handle, CURLOPT_WRITEFUNCTION, collect);
    call.curl->easy_setopt(call.handle, CURLOPT_WRITEDATA, reply);
    long status = 0;
    if (!call_perform(&call, err))
        return false;
    call.curl->easy_getinfo(call.handle, CURLINFO_RESPONSE_CODE, &status);
    return status / 100 == 2 || err_set(err, ERR_TRANSIENT, "it answered with HTTP status %ld", status);
}

static size_t give(char *out, size_t size, size_t count, void *context)
{
    struct bytes *rest = context;
    size_t given = MIN_OF(size * count, rest->size);
    memcpy(out, rest->data, given);
    *rest = (struct bytes){rest->data + given, rest->size - given};
    return given;
}

bool post_mail(const struct alert_target *target, struct bytes message, long limit_ms, struct err *err)
{
    AUTO_CALL call = {0};
    if (!call_begin(&call, target->url, target->certificate, limit_ms, err))
        return false;
    for (size_t i = 0; i < target->to.count; i++)
        call_list(&call, target->to.items[i]);
    call.curl->easy_setopt(call.handle, CURLOPT_MAIL_FROM, target->from);
    call.curl->easy_setopt(call.handle, CURLOPT_MAIL_RCPT, call.list);
    bool requires_tls = target->require_tls == TLS_REQUIRED ||
                        (target->require_tls == TLS_REQUIRED_FOR_LOGIN && !is_blank(target->password));
    call.curl->easy_setopt(call.handle, CURLOPT_USE_SSL, (long)(requires_tls ? CURLUSESSL_ALL : CURLUSESSL_TRY));
    call.curl->easy_setopt(call.handle, CURLOPT_USERNAME, target->username);
    call.curl->easy_setopt(call.handle, CURLOPT_PASSWORD, target->password);
    call.curl->easy_setopt(call.handle, CURLOPT_UPLOAD, 1L);
    call.curl->easy_setopt(call.handle, CURLOPT_READFUNCTION, give);
    call.curl->easy_setopt(call.handle, CURLOPT_READDATA, &message);
    return call_perform(&call, err);
}
