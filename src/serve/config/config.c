#include "serve/config/config.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/secret.h"
#include "base/small_file.h"
#include "job/config/options.h"
#include "job/load/undefined.h"
#include "job/load/variables.h"

enum { MAX_FILE_BYTES = 1 << 20, MIN_PARALLEL = 4 };

#define KEY(key, opt_type, member) .name = (key), .type = (opt_type), .offset = offsetof(struct alert_target, member)

static const char *const alert_kinds[] = {"webhook", "dingtalk", "wecom", "feishu", "slack", "email", NULL};

static const char *const tls_requirements[] = {"false", "true", "login", NULL};

static const struct opt alert_options[] = {
    {KEY("type", OPT_CHOICE, kind), .choices = alert_kinds, .fallback = "webhook"},
    {KEY("url", OPT_STRING, url), .flags = OPT_REQUIRED | OPT_SECRET,
     .help = "It is the hook's, or the mail server's."},
    {KEY("secret", OPT_STRING, secret), .flags = OPT_SECRET},
    {KEY("from", OPT_STRING, from)},
    {KEY("to", OPT_STRINGS, to)},
    {KEY("username", OPT_STRING, username)},
    {KEY("password", OPT_STRING, password), .flags = OPT_SECRET},
    {KEY("requireTls", OPT_CHOICE, require_tls), .choices = tls_requirements, .fallback = "login"},
    {KEY("caFile", OPT_STRING, certificate)},
    {0},
};

#undef KEY
#define KEY(key, opt_type, member) .name = (key), .type = (opt_type), .offset = offsetof(struct serve_config, member)

static const struct opt serve_options[] = {
    {KEY("jobs", OPT_STRING, jobs), .flags = OPT_REQUIRED, .help = "Give the folder of job files with --jobs."},
    {KEY("data", OPT_STRING, data), .fallback = "rowferry-data"},
    {KEY("home", OPT_STRING, home)},
    {KEY("jobEncoding", OPT_STRING, job_encoding)},
    {KEY("listen", OPT_STRING, listen), .fallback = "127.0.0.1:8700"},
    {KEY("publicUrl", OPT_STRING, public_url)},
    {KEY("token", OPT_STRING, token), .flags = OPT_SECRET},
    {KEY("tokenFile", OPT_STRING, token_file)},
    {KEY("noToken", OPT_BOOL, no_token)},
    {KEY("timeZone", OPT_STRING, zone_name)},
    {KEY("maxParallel", OPT_INT, max_parallel), .min = 1, .max = 256},
    {KEY("maxQueued", OPT_INT, max_queued), .fallback = "1000", .min = 1, .max = 10000},
    {KEY("keepFor", OPT_DURATION, keep_ms), .fallback = "30d"},
    {KEY("keepRuns", OPT_INT, keep_runs), .fallback = "1000000", .min = 1, .max = INT32_MAX},
    {KEY("alerts", OPT_OBJECTS, alerts), .nested = alert_options, .item_size = sizeof(struct alert_target)},
    {KEY("xxlAdmin", OPT_STRINGS, xxl_admins)},
    {KEY("xxlApp", OPT_STRING, xxl_app)},
    {KEY("xxlListen", OPT_STRING, xxl_listen)},
    {KEY("xxlAddress", OPT_STRING, xxl_address)},
    {KEY("xxlAllow", OPT_STRINGS, xxl_allowed)},
    {KEY("xxlCaFile", OPT_STRING, xxl_certificate)},
    {KEY("xxlToken", OPT_STRING, xxl_token), .flags = OPT_SECRET},
    {KEY("xxlTokenFile", OPT_STRING, xxl_token_file)},
    {KEY("xxlWeakToken", OPT_BOOL, xxl_weak_token)},
    {KEY("allowGlue", OPT_STRINGS, glue)},
    {0},
};

static bool merge_file(const char *path, struct json *settings, struct arena *arena, struct err *err)
{
    AUTO_BUF text = {0};
    if (!small_file_read(path, MAX_FILE_BYTES, &text, err))
        return err_wrap(err, "--config");
    struct json *file = json_parse(arena, buf_bytes(&text), JSON_LENIENT, err);
    if (!file)
        return err_wrap(err, "%s", path);
    if (!undefined_check(&(struct job_input){0}, file, err) ||
        !variables_expand(&(struct job_input){0}, file, true, arena, err))
        return err_wrap(err, "%s", path);
    if (file->kind != JSON_OBJECT)
        return err_set(err, ERR_CONFIG, "%s: expected an object", path);
    struct json *items = ARENA_NEW(arena, struct json, settings->count + file->count);
    if (!items)
        return err_no_memory(err);
    for (size_t i = 0; i < settings->count; i++)
        items[i] = settings->items[i];
    settings->items = items;
    for (size_t i = 0; i < file->count; i++)
        if (!json_get(settings, file->items[i].key.data))
            items[settings->count++] = file->items[i];
    return true;
}

static bool split_at_commas(struct strings *list, struct arena *arena, struct err *err)
{
    const char **items = NULL;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        for (struct bytes rest = bytes_of(list->items[i]), part; bytes_next_part(&rest, ',', &part);) {
            part = bytes_trim(part);
            if (part.size == 0)
                continue;
            items = (const char **)arena_grow(arena, (void *)items, count, sizeof *items);
            const char *copy = arena_copy(arena, part.data, part.size);
            if (!items || !copy)
                return err_no_memory(err);
            items[count++] = copy;
        }
    }
    *list = (struct strings){items, count};
    return true;
}

/* The token comes from `file`, or else the settings, or else the environment variable. That variable is removed, so
 * that no run inherits it. */
static bool read_token(const char **token, const char *file, const char *variable, struct arena *arena, struct err *err)
{
    AUTO_BUF text = {0};
    if (file && !small_file_read(file, MAX_FILE_BYTES, &text, err))
        return false;
    const char *given = file ? "" : *token ? *token : getenv(variable);
    buf_add_text(&text, given ? given : "");
    (void)unsetenv(variable);
    struct bytes trimmed = bytes_trim(bytes_of(buf_text(&text)));
    *token = NULL;
    for (size_t i = 0; i < trimmed.size; i++)
        if ((unsigned char)trimmed.data[i] < ' ')
            return err_set(err, ERR_CONFIG, "%s: a token must be one line", file ? file : variable);
    if (trimmed.size == 0)
        return true;
    *token = arena_copy(arena, trimmed.data, trimmed.size);
    return (*token && secret_add(*token)) || err_no_memory(err);
}

static bool is_one_line(const char *text)
{
    return text && *text && !strpbrk(text, "\r\n<>");
}

static bool check_alerts(const struct serve_config *config, struct err *err)
{
    const struct alert_target *targets = config->alerts.items;
    for (size_t i = 0; i < config->alerts.count; i++) {
        const struct alert_target *target = &targets[i];
        bool mail = target->kind == ALERT_EMAIL;
        if (!starts_with(target->url, mail ? "smtp://" : "http://") &&
            !starts_with(target->url, mail ? "smtps://" : "https://"))
            return err_set(err, ERR_CONFIG, "alerts[%zu].url: expected %s", i,
                           mail ? "smtp:// or smtps://" : "http:// or https://");
        bool addressed = is_one_line(target->from) && target->to.count > 0;
        for (size_t k = 0; k < target->to.count; k++)
            addressed &= is_one_line(target->to.items[k]);
        if (mail && !addressed)
            return err_set(err, ERR_CONFIG, "alerts[%zu]: an e-mail needs from and to, as plain addresses", i);
    }
    return true;
}

static bool check_xxl(const struct serve_config *config, struct err *err)
{
    if (config->xxl_admins.count == 0 && !config->xxl_listen && !config->xxl_app)
        return true;
    if (config->xxl_admins.count == 0 || !is_one_line(config->xxl_app) || is_blank(config->xxl_listen))
        return err_set(err, ERR_CONFIG, "an XXL-JOB executor needs --xxl-admin, --xxl-app and --xxl-listen");
    for (size_t i = 0; i < config->xxl_admins.count; i++)
        if (!starts_with(config->xxl_admins.items[i], "http://") &&
            !starts_with(config->xxl_admins.items[i], "https://"))
            return err_set(err, ERR_CONFIG,
                           "--xxl-admin: expected whole URLs, such as http://admin:8080/xxl-job-admin");
    if (!config->xxl_weak_token && (!config->xxl_token || strcmp(config->xxl_token, "default_token") == 0))
        return err_set(err, ERR_CONFIG,
                       "XXL-JOB's token is blank or the one that it ships with, so anyone could start jobs here; "
                       "set " XXL_TOKEN_VARIABLE " or --xxl-token-file, or accept that with --xxl-weak-token");
    for (size_t i = 0; i < config->glue.count; i++)
        if (strcmp(config->glue.items[i], "shell") != 0 && strcmp(config->glue.items[i], "python") != 0)
            return err_set(err, ERR_CONFIG, "--allow-glue: expected shell or python");
    return true;
}

bool serve_config_read(struct serve_config *config, const struct json *flags, const char *file, struct err *err)
{
    *config = (struct serve_config){.max_parallel = MAX_OF(2 * sysconf(_SC_NPROCESSORS_ONLN), MIN_PARALLEL)};
    struct arena *arena = &config->arena;
    struct json settings = *flags;
    if (file && !merge_file(file, &settings, arena, err))
        return false;
    if (!options_fill(serve_options, &settings, config, "", arena, err))
        return false;
    struct strings *lists[] = {&config->xxl_admins, &config->xxl_allowed, &config->glue};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (!split_at_commas(lists[i], arena, err))
            return false;
    if (!read_token(&config->token, config->token_file, CONSOLE_TOKEN_VARIABLE, arena, err))
        return false;
    if (!read_token(&config->xxl_token, config->xxl_token_file, XXL_TOKEN_VARIABLE, arena, err))
        return false;
    if (config->no_token && config->token)
        return err_set(err, ERR_CONFIG, "--no-token: a token is given too");
    if (!check_alerts(config, err) || !check_xxl(config, err))
        return false;
    config->zone = config->zone_name ? zone_open(arena, config->zone_name, err) : zone_of_machine(arena, err);
    return config->zone != NULL;
}
