#include "net/mail.h"

#include "net/http.h"

static bool deliver(struct http_client *client, const struct mail *mail, struct err *err)
{
    http_prepare(client, mail->url, URL_SMTP);
    for (size_t i = 0; i < mail->to.count; i++)
        http_add_line(client, "%s", mail->to.items[i]);
    http_set(client, CURLOPT_TIMEOUT_MS, (long)mail->limit_ms);
    http_set(client, CURLOPT_MAIL_FROM, mail->from);
    http_set(client, CURLOPT_MAIL_RCPT, client->lines);
    http_set(client, CURLOPT_USE_SSL, (long)(mail->requires_tls ? CURLUSESSL_ALL : CURLUSESSL_TRY));
    http_set(client, CURLOPT_USERNAME, mail->user);
    http_set(client, CURLOPT_PASSWORD, mail->password);
    http_whole_body(client, mail->message);
    return http_finish(client, err);
}

bool mail_send(const struct mail *mail, struct err *err)
{
    struct call_control control = {0};
    struct http_client client;
    bool ok = http_open(&client, &control, mail->ca_file, err) && deliver(&client, mail, err);
    if (!ok)
        http_hide_url(&client, err);
    http_close(&client);
    return ok;
}
