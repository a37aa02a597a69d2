#include "storage/hdfs/namenodes.h"

#include "base/log.h"
#include "codec/percent.h"
#include "net/uri.h"

enum { HTTP_OK = 200, HTTP_BAD_REQUEST = 400, HTTP_UNAUTHORIZED = 401, HTTP_NOT_FOUND = 404, GUESS_TIMEOUT_MS = 10000 };

static struct bytes authority_of(const char *url)
{
    struct bytes scheme, authority;
    const char *path;
    uri_split(url, &scheme, &authority, &path);
    return authority;
}

static bool prepare(struct http_link *self, const char *method, const char *url, bool logs_in, struct err *err)
{
    struct cluster *cluster = (struct cluster *)self->link.remote;
    http_prepare(&self->http, url, URL_HTTP);
    http_set(&self->http, CURLOPT_PROXY, ""); /* Hadoop's own client ignores the proxy variables too. */
    http_set(&self->http, CURLOPT_CUSTOMREQUEST, method);
    http_add_line(&self->http, "Expect:");
    http_add_line(&self->http, "X-XSRF-HEADER: rowferry");
    http_add_line(&self->http, "Content-Type: application/octet-stream");
    if (cluster->secured && logs_in) {
        AUTO_BUF token = {0};
        struct bytes host_name;
        int port;
        if (!uri_split_host(authority_of(url), &host_name, &port))
            return err_set(err, ERR_FATAL, "the address has a bad port");
        if (!kerberos_token(&cluster->kerberos, host_name, &token, err))
            return false;
        http_add_line(&self->http, "Authorization: Negotiate %s", buf_text(&token));
    }
    http_set(&self->http, CURLOPT_HTTPHEADER, self->http.lines);
    return true;
}

static bool is_passing(const char *exception, const char *message)
{
    static const char *const marks[] = {
        "StandbyException",
        "RetriableException",
        "SafeModeException",
        "RecoveryInProgressException",
        "ConnectException",
        "SocketTimeoutException",
        "AlreadyBeingCreatedException",
        "ObserverRetryOnActiveException",
        "EOFException",
        "NotReplicatedYetException",
        "BlockMissingException",
        "Failed to find datanode",
        "in startup mode",
        "Namenode is in startup mode",
        "is in safe mode",
        "not supported in state standby",
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strcmp(exception, marks[i]) == 0 || (strchr(marks[i], ' ') && strstr(message, marks[i])))
            return true;
    return false;
}

static const char *advice_for(const struct cluster *cluster, long status, const char *exception, const char *body)
{
    if (status == HTTP_UNAUTHORIZED)
        return cluster->secured ? "; the Kerberos ticket was refused: name the host as its HTTP/ principal does"
                                : "; the cluster wants Kerberos: set haveKerberos, kerberosKeytabFilePath and "
                                  "kerberosPrincipal";
    if (strcmp(exception, "AccessControlException") == 0 && !cluster->secured)
        return "; hdfsUsername sets the user";
    if (strstr(body, "IPC port"))
        return "; that is the RPC port, not the HTTP one";
    return status == HTTP_NOT_FOUND && !*exception ? "; is WebHDFS switched off (dfs.webhdfs.enabled)?" : "";
}

static const struct json *remote_exception(struct http_link *self, struct arena *arena)
{
    struct err ignored;
    return json_get(json_parse(arena, buf_bytes(&self->http.body), JSON_STRICT, &ignored), "RemoteException");
}

bool webhdfs_refusal(struct http_link *self, struct err *err)
{
    long status = http_status(&self->http);
    if (!http_finish(&self->http, err) && status < HTTP_BAD_REQUEST)
        return false;
    AUTO_ARENA arena = {0};
    const struct json *thrown = remote_exception(self, &arena);
    const char *exception = json_get_string(thrown, "exception"), *message = json_get_string(thrown, "message");
    message = message ? message : "";
    const char *advice =
        advice_for((struct cluster *)self->link.remote, status, exception ? exception : "", buf_text(&self->http.body));
    if (exception)
        err_record(err, is_passing(exception, message) ? ERR_TRANSIENT : http_error_kind(status), "%s: %.*s%s",
                   exception, (int)MIN_OF(strcspn(message, "\n"), (size_t)400), message, advice);
    else
        err_record(err, http_error_kind(status), "the server answered with status %ld%s", status, advice);
    err->native = (int)status;
    return false;
}

/* Another cluster may share the host, so a guess counts only if its NameNode has the job's RPC port. */
static bool confirm_guess(struct http_link *self, const struct namenode *node, const char *guess, struct err *err)
{
    AUTO_ARENA arena = {0};
    const char *url = arena_printf(&arena, "%s/jmx?qry=Hadoop:service=NameNode,name=NameNodeStatus", guess);
    const struct cluster *cluster = (struct cluster *)self->link.remote;
    AUTO_BUF login = {0};
    buf_printf(&login, "%s%s", url ? url : "", cluster->secured ? "" : "&user.name=");
    percent_encode(&login, cluster->secured ? "" : cluster->user, "");
    if (!(url || err_no_memory(err)) || !prepare(self, "GET", buf_text(&login), true, err))
        return false;
    http_set(&self->http, CURLOPT_CONNECTTIMEOUT_MS, (long)GUESS_TIMEOUT_MS);
    if (!http_finish(&self->http, err))
        return false;
    if (http_status(&self->http) == HTTP_UNAUTHORIZED || http_error_kind(http_status(&self->http)) == ERR_TRANSIENT)
        return webhdfs_refusal(self, err);
    struct err ignored;
    const struct json *beans =
        json_get(json_parse(&arena, buf_bytes(&self->http.body), JSON_STRICT, &ignored), "beans");
    const char *address = beans && beans->count > 0 ? json_get_string(beans->items, "HostAndPort") : NULL;
    struct bytes host_name;
    int port = 0;
    if (http_status(&self->http) != HTTP_OK || !address || !uri_split_host(bytes_of(address), &host_name, &port))
        return err_set(err, ERR_FATAL, "it does not show itself to be a NameNode");
    return port == node->rpc_port ||
           err_set(err, ERR_FATAL, "it is the NameNode of another cluster, with RPC port %d", port);
}

static bool find_url(struct http_link *self, struct namenode *node, struct err *err)
{
    AUTO_BUF tried = {0};
    enum err_kind kind = ERR_FATAL;
    for (size_t i = 0; i < node->guess_count && !self->link.control.interrupted; i++) {
        if (confirm_guess(self, node, node->guesses[i], err)) {
            if (!atomic_exchange(&node->url, node->guesses[i]))
                log_info("%s is reached through WebHDFS at %s", self->link.remote->name, node->guesses[i]);
            return true;
        }
        kind = err->kind == ERR_TRANSIENT ? ERR_TRANSIENT : kind;
        buf_printf(&tried, " (%s: %.250s)", node->guesses[i], err->text);
    }
    return err_set(err, kind, "the NameNode's HTTP address is not known; set webhdfsUrl, or \"%s\" in hadoopConfig%s",
                   node->setting, buf_text(&tried));
}

static bool ask_node(struct http_link *self, struct namenode *node, struct webhdfs_call call, struct err *err)
{
    const struct cluster *cluster = (struct cluster *)self->link.remote;
    if (!node->url && !find_url(self, node, err))
        return false;
    AUTO_BUF url = {0};
    buf_printf(&url, "%s/webhdfs/v1", node->url);
    percent_encode(&url, call.path, "/=");
    buf_printf(&url, "?op=%s%s", call.operation, call.arguments ? call.arguments : "");
    if (!cluster->secured) {
        buf_add_text(&url, "&user.name=");
        percent_encode(&url, cluster->user, "");
    }
    if (!buf_ok(&url, err) || !prepare(self, call.method, buf_text(&url), true, err))
        return false;
    /* libcurl repeats a request unasked when a reused connection dies, so a rename gets a new connection. */
    http_set(&self->http, CURLOPT_FRESH_CONNECT, (long)(strcmp(call.operation, "RENAME") == 0));
    if (*call.method == 'P')
        http_whole_body(&self->http, bytes_of(""));
    if (!http_start(&self->http, err))
        return false;
    if (http_status(&self->http) < HTTP_BAD_REQUEST)
        return true;
    (void)webhdfs_refusal(self, err);
    return err->native == HTTP_NOT_FOUND && starts_with(err->text, "FileNotFoundException");
}

bool webhdfs_ask(struct http_link *self, struct webhdfs_call call, struct err *err)
{
    struct cluster *cluster = (struct cluster *)self->link.remote;
    if (*call.path != '/')
        return err_set(err, ERR_CONFIG, "a path on HDFS must start with '/'");
    size_t first = cluster->active;
    AUTO_BUF others = {0};
    for (size_t i = 0;; i++) {
        size_t index = (first + i) % cluster->node_count;
        struct namenode *node = &cluster->nodes[index];
        if (ask_node(self, node, call, err)) {
            if (i > 0 && atomic_exchange(&cluster->active, index) != index)
                log_info("the active NameNode of %s is %s", cluster->remote.name, node->url);
            return true;
        }
        if (cluster->node_count == 1 || (err->kind != ERR_TRANSIENT && node->url) || self->link.control.interrupted)
            return false;
        /* A fail-over is under way. The address is right, so the call gets all its retries. */
        if (starts_with(err->text, "StandbyException"))
            cluster->remote.reached = true;
        buf_printf(&others, "%s%s: %.300s", i > 0 ? "; " : "", node->url ? node->url : node->setting, err->text);
        /* The request may have been carried out, so one that is not safe to repeat goes back to the caller. */
        bool unknown = strcmp(call.operation, "RENAME") == 0 && self->http.result != CURLE_OK &&
                       self->http.result != CURLE_COULDNT_CONNECT;
        if (unknown || i + 1 == cluster->node_count)
            return err_set(err, ERR_TRANSIENT, "no NameNode is active: %s", buf_text(&others));
    }
}

bool webhdfs_follow(struct http_link *self, const char *method, struct err *err)
{
    const struct cluster *cluster = (struct cluster *)self->link.remote;
    if (!http_finish(&self->http, err))
        return false;
    AUTO_BUF url = {0};
    buf_add_bytes(&url, http_header(&self->http, "Location"));
    if (http_status(&self->http) / 100 != 3 || url.size == 0)
        return webhdfs_refusal(self, err);
    const char *from = cluster->nodes[cluster->active].url;
    if (from && starts_with(from, "https:") && !starts_with(buf_text(&url), "https:"))
        return err_set(err, ERR_FATAL, "the NameNode sends us on to %.*s without TLS",
                       BYTES_ARGS(authority_of(buf_text(&url))));
    /* A DataNode takes the token that is in the URL. HttpFS sends us back to itself, and wants a ticket again. */
    return buf_ok(&url, err) && prepare(self, method, buf_text(&url), !strstr(buf_text(&url), "delegation="), err);
}
