#include "job/load/source.h"

#include "base/secret.h"
#include "base/small_file.h"
#include "job/config/tree.h"
#include "job/load/home.h"
#include "net/http_call.h"

static bool is_url(const char *location)
{
    return starts_with_any_case(location, "http://") || starts_with_any_case(location, "https://");
}

void job_location_describe(const char *location, struct buf *out)
{
    if (!strstr(location, "://")) {
        buf_add_text(out, location);
        return;
    }
    const char *host = strstr(location, "://") + 3;
    buf_add_bytes(out, bytes_between(location, host));
    const char *at_sign = memrchr(host, '@', strcspn(host, "/"));
    if (at_sign)
        host = at_sign + 1;
    buf_add(out, host, strcspn(host, "?#"));
}

bool job_location_is_yaml(const char *location)
{
    size_t size = is_url(location) ? strcspn(location, "?#") : strlen(location);
    const char *dot = memrchr(location, '.', size);
    struct bytes extension = dot ? bytes_between(dot, location + size) : bytes_of("");
    return bytes_is_any_case(extension, ".yaml") || bytes_is_any_case(extension, ".yml");
}

/* The time limit and the login are DataX's settings, from the files under conf/. */
static bool describe_call(struct http_call *call, const struct job_input *input, struct arena *arena, struct err *err)
{
    enum { DEFAULT_TIMEOUT_MS = 10000 };
    struct json *core, *secrets;
    if (!home_read_core(input, arena, &core, err) || !home_read_secrets(input->home, arena, &secrets, err))
        return false;
    int64_t timeout = json_get_int(tree_find(core, "core.dataXServer"), "timeout", DEFAULT_TIMEOUT_MS);
    call->limit_ms = timeout > 0 ? timeout : DEFAULT_TIMEOUT_MS;
    const char *user = json_get_string(secrets, "auth.user"), *password = json_get_string(secrets, "auth.pass");
    if (is_blank(user) || !password)
        return true;
    call->user = user;
    call->password = password;
    return secret_add(password) || err_no_memory(err);
}

static bool fetch(const char *url, const struct job_input *input, struct buf *body, struct err *err)
{
    enum { MAX_REDIRECTS = 5, RETRIES = 2, HTTP_OK = 200 };
    AUTO_ARENA arena = {0};
    struct http_call call = {url, .max_redirects = MAX_REDIRECTS, .retries = RETRIES, .max_reply = JOB_MAX_SIZE};
    if (!describe_call(&call, input, &arena, err))
        return false;
    long status;
    if (!http_call(&call, &status, body, err))
        return err_wrap(err, "cannot fetch the job");
    if (body->size > JOB_MAX_SIZE)
        return err_set(err, ERR_CONFIG, "the job is larger than the limit of %zu MiB", JOB_MAX_SIZE >> 20);
    if (status != HTTP_OK)
        return err_set(err, ERR_FATAL, "cannot fetch the job: the server answered with status %ld", status);
    if (starts_with(buf_text(body), "{\"result\":-1"))
        return err_set(err, ERR_FATAL, "cannot fetch the job: the server answered with \"result\": -1");
    return true;
}

struct job *job_load_from(const char *location, struct job_input input, struct err *err)
{
    AUTO_BUF text = {0};
    if (!is_url(location) &&
        !small_file_read(strcmp(location, "-") == 0 ? "/dev/stdin" : location, JOB_MAX_SIZE, &text, err)) {
        err->kind = ERR_CONFIG;
        /* That message quotes the location, and a database's address may hold a password. */
        if (strstr(location, "://"))
            err_record(err, ERR_CONFIG, "a job is a file or an http(s) URL; `rowferry copy` takes other addresses");
        return NULL;
    }
    struct job *job = NULL;
    if (!is_url(location) || fetch(location, &input, &text, err)) {
        input.text = buf_bytes(&text);
        input.yaml = job_location_is_yaml(location);
        job = job_load(&input, err);
    }
    if (!job) {
        AUTO_BUF shown = {0};
        job_location_describe(location, &shown);
        err_prefix(err, "%s", buf_text(&shown));
    }
    return job;
}
