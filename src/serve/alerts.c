/* Telling people of a failed run, in the form that each kind of receiver takes. */
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "codec/base64.h"
#include "codec/percent.h"
#include "net/http_call.h"
#include "net/mail.h"
#include "serve/members.h"
#include "serve/service.h"

enum {
    MAX_WAITING = 1000,
    ATTEMPTS = 3,
    CALL_LIMIT_MS = 10000,
    LAST_CALL_LIMIT_MS = 2000,
    MAIL_LINE_BYTES = 57,
    SUBJECT_WORD_BYTES = 42
};

struct alert {
    struct arena arena;
    const char *job, *status, *message;
    int64_t run, time;
    struct alert *next;
};

struct wording {
    struct buf title, link, text;
    char host[256];
};

static void free_alert(struct alert *alert)
{
    if (alert)
        arena_free(&alert->arena);
    free(alert);
}

void alerts_raise(struct service *service, const char *job, int64_t run, const char *status, const char *message)
{
    if (service->config->alerts.count == 0)
        return;
    struct alert *alert = service->alert_count < MAX_WAITING ? calloc(1, sizeof *alert) : NULL;
    if (!alert || !(alert->job = arena_string(&alert->arena, job)) ||
        !(alert->message = arena_string(&alert->arena, message))) {
        service->totals.alerts_failed++;
        log_error("too many alerts are waiting, so none is sent for %s", job);
        free_alert(alert);
        return;
    }
    alert->status = status;
    alert->run = run;
    alert->time = wall_ms();
    struct alert **link = &service->alerts;
    while (*link)
        link = &(*link)->next;
    *link = alert;
    service->alert_count++;
    pthread_cond_broadcast(&service->changed);
}

static void word(struct wording *wording, const struct alert *alert, const char *public_url)
{
    (void)gethostname(wording->host, sizeof wording->host - 1);
    buf_printf(&wording->title, "Rowferry: %s: %s", alert->job, alert->status);
    if (public_url && alert->run)
        buf_printf(&wording->link, "%s%s#/runs/%" PRId64, public_url,
                   public_url[strlen(public_url) - 1] == '/' ? "" : "/", alert->run);
    buf_printf(&wording->text, "%s\n%s\nRun %" PRId64 " on %s\n%s", buf_text(&wording->title), alert->message,
               alert->run, wording->host, buf_text(&wording->link));
}

/* A chat would take markup and mentions in a value for its own. */
static void put_chat_text(struct buf *out, const char *key, const char *text, bool entities)
{
    AUTO_BUF plain = {0};
    for (; *text; text++) {
        const char *escape = *text == '<'               ? (entities ? "&lt;" : "＜")
                             : *text == '>'             ? (entities ? "&gt;" : "＞")
                             : *text == '&' && entities ? "&amp;"
                                                        : NULL;
        buf_add(&plain, escape ? escape : text, escape ? strlen(escape) : 1);
    }
    put_text(out, key, buf_text(&plain));
}

static void add_signature(struct buf *out, struct bytes key, struct bytes text)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    out->failed |=
        !HMAC(EVP_sha256(), key.data, (int)key.size, (const unsigned char *)text.data, text.size, digest, NULL);
    if (!out->failed)
        base64_encode(out, (struct bytes){(const char *)digest, sizeof digest});
}

/* DingTalk signs "milliseconds\nsecret" with the secret, in the URL. Feishu signs nothing with "seconds\nsecret". */
static void sign(const struct alert_target *target, struct buf *url, struct buf *body)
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
        put_text(body, "timestamp", buf_text(&time));
        put_text(body, "sign", buf_text(&signature));
        return;
    }
    buf_printf(url, "%ctimestamp=%s&sign=", strchr(target->url, '?') ? '&' : '?', buf_text(&time));
    percent_encode(url, buf_text(&signature), "");
}

static void write_hook(const struct alert_target *target, const struct alert *alert, struct wording *wording,
                       struct buf *body)
{
    const char *text = buf_text(&wording->text);
    if (target->kind == ALERT_WEBHOOK) {
        put_text(body, "job", alert->job);
        put_int(body, "run", alert->run);
        put_text(body, "status", alert->status);
        put_text(body, "message", alert->message);
        put_text(body, "host", wording->host);
        put_int(body, "time", alert->time);
        put_text(body, "url", wording->link.size > 0 ? buf_text(&wording->link) : NULL);
    } else if (target->kind == ALERT_SLACK) {
        put_chat_text(body, "text", text, true);
        put_bool(body, "mrkdwn", false);
    } else {
        bool feishu = target->kind == ALERT_FEISHU;
        put_text(body, feishu ? "msg_type" : "msgtype", "text");
        put_json(body, feishu ? "content" : "text", "{");
        put_chat_text(body, feishu ? "text" : "content", text, false);
        buf_add_char(body, '}');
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
    buf_add_char(&body, '{');
    write_hook(target, alert, wording, &body);
    if (target->secret && (target->kind == ALERT_DINGTALK || target->kind == ALERT_FEISHU))
        sign(target, &url, &body);
    buf_add_char(&body, '}');
    if (!buf_ok(&body, err) ||
        !http_call_ok(&(struct http_call){buf_text(&url), buf_bytes(&body), .ca_file = target->certificate,
                                          .limit_ms = limit_ms, .max_reply = HTTP_SMALL_REPLY},
                      &reply, err))
        return false;
    /* These chats refuse a message with status 200. */
    const struct json *answer =
        target->kind == ALERT_WEBHOOK ? NULL : json_parse(&arena, buf_bytes(&reply), JSON_STRICT, err);
    return json_get_int(answer, target->kind == ALERT_FEISHU ? "code" : "errcode", 0) == 0 ||
           err_set(err, ERR_TRANSIENT, "it answered %.200s", buf_text(&reply));
}

/* As encoded words, so no character of a job's name can end the header. None splits a character. */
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

/* Called with the lock, which it lets go while it sends. */
static bool deliver(struct service *service, const struct alert *alert, size_t index)
{
    const struct alert_target *target = (const struct alert_target *)service->config->alerts.items + index;
    struct wording wording = {0};
    struct err err;
    bool sent = false;
    word(&wording, alert, is_blank(service->config->public_url) ? NULL : service->config->public_url);
    for (int attempt = 1; !sent && attempt <= (service->stopped ? 1 : ATTEMPTS); attempt++) {
        for (int64_t until = clock_nanos() + (attempt - 1) * NANOS_PER_SECOND;
             !service->stopped && clock_nanos() < until;)
            service_wait(service, until);
        long limit_ms = service->stopped ? LAST_CALL_LIMIT_MS : CALL_LIMIT_MS;
        pthread_mutex_unlock(&service->lock);
        sent = (target->kind == ALERT_EMAIL ? send_mail : send_hook)(target, alert, &wording, limit_ms, &err);
        pthread_mutex_lock(&service->lock);
    }
    service->totals.alerts_failed += !sent;
    if (!sent)
        log_error("alerts[%zu] did not take the alert for %s: %s", index, alert->job, err.text);
    buf_free(&wording.title);
    buf_free(&wording.link);
    buf_free(&wording.text);
    return sent;
}

void *alerts_send(void *argument)
{
    struct service *service = argument;
    bool giving_up = false;
    pthread_mutex_lock(&service->lock);
    while (service->alerts || !service->stopped) {
        struct alert *alert = service->alerts;
        if (!alert) {
            pthread_cond_wait(&service->changed, &service->lock);
            continue;
        }
        service->alerts = alert->next;
        service->alert_count--;
        bool sent = true;
        for (size_t i = 0; !giving_up && i < service->config->alerts.count; i++)
            sent &= deliver(service, alert, i);
        giving_up |= !sent && service->stopped;
        free_alert(alert);
    }
    pthread_mutex_unlock(&service->lock);
    return NULL;
}
