/* A bucket's address and credentials. No metadata service is ever asked. */
#include <arpa/inet.h>
#include <stdlib.h>

#include "base/secret.h"
#include "base/small_file.h"
#include "net/uri.h"
#include "storage/s3/s3.h"

enum { SMALLEST_PART_MIB = 5, LARGEST_PROFILES = 1 << 20 };

static const char *first_given(const char *value, const char *variable, const char *other_variable)
{
    if (is_blank(value))
        value = getenv(variable);
    if (is_blank(value) && other_variable)
        value = getenv(other_variable);
    return is_blank(value) ? NULL : value;
}

static bool keep(struct bucket *self, const char **member, struct bytes text, struct err *err)
{
    text = bytes_trim(text);
    *member = text.size > 0 ? arena_copy(&self->remote.arena, text.data, text.size) : NULL;
    return *member || text.size == 0 || err_no_memory(err);
}

static bool keep_credentials(struct bucket *self, const char *id, const char *secret, const char *token,
                             struct err *err)
{
    if (!keep(self, &self->access_id, bytes_of(id ? id : ""), err))
        return false;
    if (!keep(self, &self->secret_key, bytes_of(secret ? secret : ""), err))
        return false;
    return keep(self, &self->session_token, bytes_of(token ? token : ""), err);
}

static bool read_profile(struct bucket *self, struct err *err)
{
    const char *home = getenv("HOME"), *profile = first_given(NULL, "AWS_PROFILE", NULL);
    const char *path = first_given(NULL, "AWS_SHARED_CREDENTIALS_FILE", NULL);
    if (!path && home)
        path = path_join(&self->remote.arena, home, ".aws/credentials");
    AUTO_BUF text = {0};
    struct err absent;
    if (!path || !small_file_read(path, LARGEST_PROFILES, &text, &absent))
        return true;
    bool inside = false, kept = true;
    for (struct bytes rest = buf_bytes(&text), line, name; kept && bytes_next_part(&rest, '\n', &line);) {
        line = bytes_trim(line);
        if (line.size >= 2 && line.data[0] == '[')
            inside = bytes_is(bytes_trim((struct bytes){line.data + 1, line.size - 2}), profile ? profile : "default");
        if (!inside || !bytes_next_part(&line, '=', &name) || !line.data)
            continue;
        if (bytes_is_any_case(bytes_trim(name), "aws_access_key_id"))
            kept = keep(self, &self->access_id, line, err);
        else if (bytes_is_any_case(bytes_trim(name), "aws_secret_access_key"))
            kept = keep(self, &self->secret_key, line, err);
        else if (bytes_is_any_case(bytes_trim(name), "aws_session_token"))
            kept = keep(self, &self->session_token, line, err);
    }
    return kept;
}

static bool find_credentials(struct bucket *self, const struct s3_config *config, struct err *err)
{
    static const char *const aws[] = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"};
    static const char *const oss[] = {"OSS_ACCESS_KEY_ID", "OSS_ACCESS_KEY_SECRET", "OSS_SESSION_TOKEN"};
    static const char *const cloud[] = {"ALIBABA_CLOUD_ACCESS_KEY_ID", "ALIBABA_CLOUD_ACCESS_KEY_SECRET",
                                        "ALIBABA_CLOUD_SECURITY_TOKEN"};
    const struct host *host = self->remote.store.host;
    if (is_blank(config->access_id) != is_blank(config->secret_key))
        return err_set(err, ERR_CONFIG, "%s: an access key's ID and its secret must be given together", host->path);
    if (!is_blank(config->access_id))
        return keep_credentials(self, config->access_id, config->secret_key, config->session_token, err);
    const char *const *names = config->aliyun ? oss : aws;
    if (config->aliyun && is_blank(getenv(oss[0])))
        names = cloud;
    if (!keep_credentials(self, getenv(names[0]), getenv(names[1]), getenv(names[2]), err))
        return false;
    if (!config->aliyun && !self->access_id &&
        !(keep_credentials(self, NULL, NULL, NULL, err) && read_profile(self, err)))
        return false;
    if (!self->access_id || !self->secret_key)
        self->credentials_advice =
            config->aliyun
                ? "no credentials are found: give them in the job, or as OSS_ACCESS_KEY_ID and OSS_ACCESS_KEY_SECRET"
                : "no credentials are found: give them in the job, as AWS_ACCESS_KEY_ID and "
                  "AWS_SECRET_ACCESS_KEY, or in ~/.aws/credentials";
    return true;
}

static bool fits_header(const char *text)
{
    while (text && *text > ' ' && *text < 0x7F)
        text++;
    return !text || !*text;
}

static bool guard_credentials(const struct bucket *self, struct err *err)
{
    if (!fits_header(self->access_id) || !fits_header(self->session_token) || !fits_header(self->region))
        return err_set(err, ERR_CONFIG, "%s: the access ID, the token or the region holds a space or an odd character",
                       self->remote.store.host->path);
    return ((!self->secret_key || secret_add(self->secret_key)) &&
            (!self->session_token || secret_add(self->session_token))) ||
           err_no_memory(err);
}

/* From s3.eu-west-1.amazonaws.com, s3-eu-west-1.amazonaws.com or oss-cn-hangzhou-internal.aliyuncs.com. */
static struct bytes region_in(const char *host_name)
{
    const char *end = strstr(host_name, ".amazonaws.com");
    if (!end)
        end = strstr(host_name, ".aliyuncs.com");
    const char *dot = end ? memrchr(host_name, '.', (size_t)(end - host_name)) : NULL,
               *start = dot ? dot + 1 : host_name;
    if (!end || starts_with(start, "s3.") || starts_with(start, "s3-external"))
        return bytes_of("");
    if (starts_with(start, "s3-") || starts_with(start, "oss-"))
        start = strchr(start, '-') + 1;
    const char *internal = strstr(start, "-internal.");
    return bytes_between(start, internal && internal < end ? internal : end);
}

static bool has_no_subdomains(const char *host_name)
{
    struct in_addr address;
    return *host_name == '[' || inet_pton(AF_INET, host_name, &address) == 1 || strcasecmp(host_name, "localhost") == 0;
}

static const char *choose_endpoint(struct bucket *self, const struct s3_config *config, const char *region,
                                   struct err *err)
{
    const char *endpoint = is_blank(config->cname) ? config->endpoint : config->cname;
    if (!config->aliyun)
        endpoint = first_given(endpoint, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
    if (config->aliyun && is_blank(endpoint)) {
        (void)host_refuse(self->remote.store.host, "endpoint", err, "required (in hadoopConfig it is fs.oss.endpoint)");
        return NULL;
    }
    const char *scheme = config->tls ? "https://" : "http://";
    if (endpoint)
        endpoint = arena_printf(&self->remote.arena, "%s%.*s", strstr(endpoint, "://") ? "" : scheme,
                                BYTES_ARGS(bytes_trim(bytes_of(endpoint))));
    else
        endpoint = arena_printf(&self->remote.arena, "%ss3.%s.amazonaws.com%s", scheme, region,
                                starts_with(region, "cn-") ? ".cn" : "");
    if (!endpoint)
        (void)err_no_memory(err);
    return endpoint;
}

static bool find_address(struct bucket *self, const struct s3_config *config, struct err *err)
{
    struct arena *arena = &self->remote.arena;
    const char *region = first_given(config->region, "AWS_REGION", "AWS_DEFAULT_REGION"), *path, *host_name;
    region = region ? region : "us-east-1";
    const char *endpoint = choose_endpoint(self, config, region, err);
    if (!endpoint)
        return false;
    struct bytes scheme, authority, host_bytes;
    int port;
    uri_split(endpoint, &scheme, &authority, &path);
    bool tls = bytes_is_any_case(scheme, "https");
    if ((!tls && !bytes_is_any_case(scheme, "http")) || strcmp(path, "/") != 0 || strpbrk(endpoint, "@?#") ||
        !fits_header(endpoint) || !uri_split_host(authority, &host_bytes, &port) || host_bytes.size == 0)
        return host_refuse(self->remote.store.host, "endpoint", err,
                           "expected an address such as https://host:9000, with no path");
    if (!(host_name = arena_copy(arena, host_bytes.data, host_bytes.size)))
        return err_no_memory(err);
    struct bytes named = is_blank(config->region) ? region_in(host_name) : bytes_of("");
    /* A wildcard certificate does not cover a bucket with dots. */
    bool own_host = !is_blank(config->cname);
    bool in_path =
        !own_host && (config->path_style || has_no_subdomains(host_name) || (tls && strchr(self->name, '.')));
    bool in_host = !own_host && !in_path;
    self->scheme = tls ? "https" : "http";
    self->authority =
        arena_printf(arena, "%s%s%.*s", in_host ? self->name : "", in_host ? "." : "", BYTES_ARGS(authority));
    self->root = in_path ? arena_printf(arena, "/%s/", self->name) : "/";
    return ((self->authority && self->root) || err_no_memory(err)) &&
           keep(self, &self->region, named.size > 0 ? named : bytes_of(region), err);
}

bool bucket_configure(struct bucket *self, const struct s3_config *config, struct err *err)
{
    self->aliyun = config->aliyun;
    self->encrypt = config->encrypt;
    self->part_size = (size_t)MAX_OF(config->part_mib, SMALLEST_PART_MIB) << 20;
    if (!keep(self, &self->name, bytes_of(config->bucket), err))
        return false;
    const char *c = self->name;
    while (c && (is_word(*c) || *c == '-' || *c == '.'))
        c++;
    if (!c || *c || *self->name == '.')
        return host_refuse(self->remote.store.host, "bucket", err, "expected only the name of a bucket");
    self->remote.name = arena_printf(&self->remote.arena, "%s://%s", config->aliyun ? "oss" : "s3", self->name);
    if (!self->remote.name)
        return err_no_memory(err);
    if (!find_address(self, config, err))
        return false;
    remote_identify(&self->remote, self->authority);
    return (config->anonymous || find_credentials(self, config, err)) && guard_credentials(self, err);
}
