#include "net/http_call.h"

#include "net/libcurl.h"

#if HAVE_CURL
#include "net/http.h"
#include "net/retry.h"

static void prepare(struct http_client *http, const struct http_call *call)
{
    http_prepare(http, call->url, URL_HTTP);
    http_set(http, CURLOPT_PATH_AS_IS, 0L);
    http_set(http, CURLOPT_TIMEOUT_MS, (long)call->limit_ms);
    http_set(http, CURLOPT_FOLLOWLOCATION, (long)(call->max_redirects > 0));
    http_set(http, CURLOPT_MAXREDIRS, (long)call->max_redirects);
    if (call->user) {
        /* Given a choice of methods, libcurl waits for the server's challenge. */
        http_set(http, CURLOPT_HTTPAUTH, (long)(CURLAUTH_BASIC | CURLAUTH_DIGEST));
        http_set(http, CURLOPT_USERNAME, call->user);
        http_set(http, CURLOPT_PASSWORD, call->password);
    }
    if (call->json.data) {
        http_add_line(http, "Content-Type: application/json;charset=UTF-8");
        http_add_line(http, "Expect:");
        http_set(http, CURLOPT_POSTFIELDSIZE, (long)call->json.size);
        http_set(http, CURLOPT_POSTFIELDS, call->json.data);
    }
    for (const char *const *header = call->headers; header && *header; header++)
        http_add_line(http, "%s", *header);
    http_set(http, CURLOPT_HTTPHEADER, http->lines);
}

static bool perform(struct http_client *http, const struct http_call *call, long *status, struct buf *reply,
                    struct err *err)
{
    enum { STEP = 16 << 10 };
    prepare(http, call);
    if (!http_start(http, err))
        return false;
    for (size_t got = 1; got > 0 && reply->size <= call->max_reply; reply->size += got) {
        char *room = buf_reserve(reply, STEP);
        if (!room)
            return err_no_memory(err);
        if (!http_receive(http, room, STEP, &got, err))
            return false;
    }
    *status = http_status(http);
    return true;
}

static bool try_once(const struct http_call *call, long *status, struct buf *reply, struct err *err)
{
    struct call_control control = {0};
    struct http_client http;
    bool ok = http_open(&http, &control, call->ca_file, err) && perform(&http, call, status, reply, err);
    if (!ok)
        http_hide_url(&http, err);
    http_close(&http);
    return ok;
}

bool http_call(const struct http_call *call, long *status, struct buf *reply, struct err *err)
{
    struct retry retry = {.limit = call->retries};
    while (retry.failures < retry.limit) {
        if (try_once(call, status, reply, err)) {
            if (http_error_kind(*status) != ERR_TRANSIENT)
                return true;
            err_record(err, ERR_TRANSIENT, "the server answered with status %ld", *status);
        }
        if (!retry_after(&retry, err))
            return false;
        buf_clear(reply);
    }
    return try_once(call, status, reply, err);
}
#else
bool http_call(const struct http_call *call, long *status, struct buf *reply, struct err *err)
{
    (void)call, (void)reply;
    *status = 0;
    return libcurl_load(err) != NULL;
}
#endif

bool http_call_ok(const struct http_call *call, struct buf *reply, struct err *err)
{
    long status;
    if (!http_call(call, &status, reply, err))
        return false;
    return status / 100 == 2 || err_set(err, ERR_TRANSIENT, "it answered with HTTP status %ld", status);
}
