#include "serve/alerts/delivery.h"

#include <inttypes.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <unistd.h>

#include "base/json/write.h"
#include "codec/base64.h"
#include "codec/percent.h"
#include "net/http_call.h"
#include "net/mail.h"
#include "serve/system/system.h"

enum { MAIL_LINE_BYTES = 57, SUBJECT_WORD_BYTES = 42 };

struct wording {
    struct buf title, link, text;
    char host[256];
};

static void compose(struct wording *wording, const struct alert *alert, const char *public_url)
{
    (void)gethostname(wording->host, sizeof wording->host - 1);
    buf_printf(&wording->title, "Rowferry: %s: %s", alert->job, alert->status);
    if (public_url && alert->run)
        buf_printf(&wording->link, "%s%s#/runs/%" PRId64, public_url,
                   public_url[strlen(public_url) - 1] == '/' ? "" : "/", alert->run);
    buf_printf(&wording->text, "%s\n%s\nRun %" PRId64 " on %s\n%s", buf_text(&wording->title), alert->message,
               alert->run, wording->host, buf_text(&wording->link));
}

/* Escapes angle brackets, since a chat would read them in an error's text as markup or mentions. */
static void put_chat_text(struct json_writer *json, const char *key, const char *text, bool entities)
{
    AUTO_BUF plain = {0};
    for (; *text; text++) {
        const char *escape = *text == '<'               ? (entities ? "&lt;" : "＜")
                             : *text == '>'             ? (entities ? "&gt;" : "＞")
                             : *text == '&' && entities ? "&amp;"
                                                        : NULL;
        buf_add(&plain, escape ? escape : text, escape ? strlen(escape) : 1);
    }
    json_put_string(json, key, buf_text(&plain));
}

static void add_signature(struct buf *out, struct bytes key, struct bytes text)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    out->failed |=
        !HMAC(EVP_sha256(), key.data, (int)key.size, (const unsigned char *)text.data, text.size, digest, NULL);
    if (!out->failed)
        base64_encode(out, (struct bytes){(const char *)digest, sizeof digest});
}

/* DingTalk signs "milliseconds\nsecret" with the secret, in the URL. Feishu signs an empty text with the key
 * "seconds\nsecret", in the body. */
static void sign(const struct alert_target *target, struct buf *url, struct json_writer *body)
{
    bool in_url = target->kind == ALERT_DINGTALK;
    AUTO_BUF time = {0};
    AUTO_BUF both = {0};
    AUTO_BUF signature = {0};
    buf_printf(&time, "%" PRId64, wall_ms() / (in_url ? 1 : 1000));
    buf_printf(&both, "%s\n%s", buf_text(&time), target->secret);
    add_signature(&signature, in_url ? bytes_of(target->secret) : buf_bytes(&both),
                  in_url ? buf_bytes(&both) : bytes_of(""));
    if (!in_url) {
        json_put_string(body, "timestamp", buf_text(&time));
        json_put_string(body, "sign", buf_text(&signature));
        return;
    }
    buf_printf(url, "%ctimestamp=%s&sign=", strchr(target->url, '?') ? '&' : '?', buf_text(&time));
    percent_encode(url, buf_text(&signature), "");
}

static void write_hook(const struct alert_target *target, const struct alert *alert, struct wording *wording,
                       struct json_writer *body)
{
    const char *text = buf_text(&wording->text);
    if (target->kind == ALERT_WEBHOOK) {
        json_put_string(body, "job", alert->job);
        json_put_int(body, "run", alert->run);
        json_put_string(body, "status", alert->status);
        json_put_string(body, "message", alert->message);
        json_put_string(body, "host", wording->host);
        json_put_int(body, "time", alert->time);
        json_put_string(body, "url", wording->link.size > 0 ? buf_text(&wording->link) : NULL);
    } else if (target->kind == ALERT_SLACK) {
        put_chat_text(body, "text", text, true);
        json_put_bool(body, "mrkdwn", false);
    } else {
        bool feishu = target->kind == ALERT_FEISHU;
        json_put_string(body, feishu ? "msg_type" : "msgtype", "text");
        json_begin_object(body, feishu ? "content" : "text");
        put_chat_text(body, feishu ? "text" : "content", text, false);
        json_end_object(body);
    }
}

static bool send_hook(const struct alert_target *target, const struct alert *alert, struct wording *wording,
                      long limit_ms, struct err *err)
{
    AUTO_BUF url = {0};
    AUTO_BUF body = {0};
    AUTO_BUF reply = {0};
    AUTO_ARENA arena = {0};
    buf_add_text(&url, target->url);
    struct json_writer json = json_compact(&body);
    json_begin_object(&json, NULL);
    write_hook(target, alert, wording, &json);
    if (target->secret && (target->kind == ALERT_DINGTALK || target->kind == ALERT_FEISHU))
        sign(target, &url, &json);
    json_end_object(&json);
    if (!buf_ok(&body, err) ||
        !http_call_ok(&(struct http_call){buf_text(&url), buf_bytes(&body), .ca_file = target->certificate,
                                          .limit_ms = limit_ms, .max_reply = HTTP_SMALL_REPLY},
                      &reply, err))
        return false;
    /* DingTalk, WeCom and Feishu answer with status 200 even when they refuse a message. */
    const struct json *answer =
        target->kind == ALERT_WEBHOOK ? NULL : json_parse(&arena, buf_bytes(&reply), JSON_STRICT, err);
    return json_get_int(answer, target->kind == ALERT_FEISHU ? "code" : "errcode", 0) == 0 ||
           err_set(err, ERR_TRANSIENT, "it answered %.200s", buf_text(&reply));
}

/* Writes MIME encoded words, so that no character of a job's name can end the header. No word splits a character. */
static void add_subject(struct buf *mail, struct bytes title)
{
    buf_add_text(mail, "Subject:");
    for (size_t size; title.size > 0; title = (struct bytes){title.data + size, title.size - size}) {
        for (size = MIN_OF(title.size, SUBJECT_WORD_BYTES);
             size > 1 && size < title.size && (title.data[size] & 0xC0) == 0x80;)
            size--;
        buf_add_text(mail, " =?UTF-8?B?");
        base64_encode(mail, (struct bytes){title.data, size});
        buf_add_text(mail, "?=\r\n");
    }
}

static bool send_mail(const struct alert_target *target, const struct alert *alert, struct wording *wording,
                      long limit_ms, struct err *err)
{
    AUTO_BUF mail = {0};
    char date[64];
    struct tm fields;
    (void)strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S +0000", gmtime_r(&(time_t){alert->time / 1000}, &fields));
    buf_printf(&mail, "Date: %s\r\nMessage-ID: <%" PRId64 ".%" PRId64 ".rowferry@%s>\r\nFrom: %s\r\nTo:", date,
               alert->time, alert->run, wording->host, target->from);
    for (size_t i = 0; i < target->to.count; i++)
        buf_printf(&mail, " %s%s\r\n", target->to.items[i], i + 1 < target->to.count ? "," : "");
    add_subject(&mail, buf_bytes(&wording->title));
    buf_add_text(
        &mail,
        "MIME-Version: 1.0\r\nContent-Type: text/plain; charset=UTF-8\r\nContent-Transfer-Encoding: base64\r\n\r\n");
    for (size_t done = 0; done < wording->text.size; done += MAIL_LINE_BYTES) {
        base64_encode(&mail,
                      (struct bytes){wording->text.data + done, MIN_OF(wording->text.size - done, MAIL_LINE_BYTES)});
        buf_add_text(&mail, "\r\n");
    }
    bool requires_tls = target->require_tls == TLS_REQUIRED ||
                        (target->require_tls == TLS_REQUIRED_FOR_LOGIN && !is_blank(target->password));
    struct mail sending = {.url = target->url,
                           .ca_file = target->certificate,
                           .user = target->username,
                           .password = target->password,
                           .requires_tls = requires_tls,
                           .from = target->from,
                           .to = target->to,
                           .message = buf_bytes(&mail),
                           .limit_ms = limit_ms};
    return buf_ok(&mail, err) && mail_send(&sending, err);
}

bool alert_deliver(const struct alert *alert, const struct alert_target *target, const char *public_url, long limit_ms,
                   struct err *err)
{
    struct wording wording = {0};
    compose(&wording, alert, is_blank(public_url) ? NULL : public_url);
    bool sent = (target->kind == ALERT_EMAIL ? send_mail : send_hook)(target, alert, &wording, limit_ms, err);
    buf_free(&wording.title);
    buf_free(&wording.link);
    buf_free(&wording.text);
    return sent;
}
