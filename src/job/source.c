#include "job/source.h"

#include "base/secret.h"
#include "base/small_file.h"
#include "job/config/tree.h"
#include "job/home.h"
#include "net/libcurl.h"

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

#if HAVE_CURL
enum { DEFAULT_TIMEOUT_MS = 10000, MAX_REDIRECTS = 5, HTTP_OK = 200 };

static size_t collect(char *data, size_t size, size_t count, void *context)
{
    struct buf *body = context;
    buf_add(body, data, size * count);
    return body->failed || body->size > JOB_MAX_SIZE ? 0 : size * count;
}

static bool configure(const struct libcurl *curl, CURL *request, const struct job_input *input, struct err *err)
{
    AUTO_ARENA arena = {0};
    struct json *core, *secrets;
    if (!home_read_core(input, &arena, &core, err) || !home_read_secrets(input->home, &arena, &secrets, err))
        return false;
    long timeout = (long)json_get_int(tree_find(core, "core.dataXServer"), "timeout", DEFAULT_TIMEOUT_MS);
    curl->easy_setopt(request, CURLOPT_TIMEOUT_MS, timeout > 0 ? timeout : (long)DEFAULT_TIMEOUT_MS);
    curl->easy_setopt(request, CURLOPT_NOSIGNAL, 1L);
    curl->easy_setopt(request, CURLOPT_USERAGENT, "rowferry/" ROWFERRY_VERSION);
    /* libcurl keeps the credentials from any other host that a redirect names. */
    curl->easy_setopt(request, CURLOPT_FOLLOWLOCATION, 1L);
    curl->easy_setopt(request, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
#if LIBCURL_VERSION_NUM >= 0x075500
    curl->easy_setopt(request, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
#else
    curl->easy_setopt(request, CURLOPT_REDIR_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    const char *user = json_get_string(secrets, "auth.user"), *password = json_get_string(secrets, "auth.pass");
    if (is_blank(user) || !password)
        return true;
    /* With a choice of methods, they are sent only in answer to a challenge. */
    curl->easy_setopt(request, CURLOPT_HTTPAUTH, (long)(CURLAUTH_BASIC | CURLAUTH_DIGEST));
    curl->easy_setopt(request, CURLOPT_USERNAME, user);
    curl->easy_setopt(request, CURLOPT_PASSWORD, password);
    return secret_add(password) || err_no_memory(err);
}

static bool perform(const struct libcurl *curl, CURL *request, const char *url, struct buf *body, struct err *err)
{
    curl->easy_setopt(request, CURLOPT_URL, url);
    curl->easy_setopt(request, CURLOPT_WRITEFUNCTION, collect);
    curl->easy_setopt(request, CURLOPT_WRITEDATA, body);
    CURLcode code = curl->easy_perform(request);
    if (body->size > JOB_MAX_SIZE)
        return err_set(err, ERR_CONFIG, "the job is larger than the limit of %zu MiB", JOB_MAX_SIZE >> 20);
    if (code != CURLE_OK)
        return err_set(err, ERR_FATAL, "cannot fetch the job: %s", curl->easy_strerror(code));
    long status = 0;
    curl->easy_getinfo(request, CURLINFO_RESPONSE_CODE, &status);
    if (status != HTTP_OK)
        return err_set(err, ERR_FATAL, "cannot fetch the job: the server answered with status %ld", status);
    if (starts_with(buf_text(body), "{\"result\":-1"))
        return err_set(err, ERR_FATAL, "cannot fetch the job: the server answered with \"result\": -1");
    return true;
}

static bool fetch(const char *url, const struct job_input *input, struct buf *body, struct err *err)
{
    const struct libcurl *curl = libcurl_load(err);
    if (!curl)
        return false;
    CURL *request = curl->easy_init();
    if (!request)
        return err_no_memory(err);
    bool ok = configure(curl, request, input, err) && perform(curl, request, url, body, err);
    curl->easy_cleanup(request);
    return ok;
}
#else
static bool fetch(const char *url, const struct job_input *input, struct buf *body, struct err *err)
{
    (void)url, (void)input, (void)body;
    return libcurl_load(err) != NULL;
}
#endif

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
