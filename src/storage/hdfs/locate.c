/* A job names the RPC address or a name service. This works out the HTTP addresses, or what to try for them. */
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/number/number.h"
#include "net/uri.h"
#include "storage/hadoop/properties.h"
#include "storage/hdfs/namenodes.h"

#define RPC_KEY "dfs.namenode.rpc-address"

enum { USUAL_RPC_PORT = 8020, USUAL_HTTP_PORT = 9870, USUAL_HTTPS_PORT = 9871 };

struct search {
    struct cluster *cluster;
    const struct host *host;
    struct arena *arena;
    struct hadoop_properties all;
    const char *scheme; /* "http" or "https". */
};

static struct namenode *add_node(struct search *search, const char *url, struct err *err)
{
    struct cluster *cluster = search->cluster;
    cluster->nodes = arena_grow(search->arena, cluster->nodes, cluster->node_count, sizeof *cluster->nodes);
    if (!cluster->nodes) {
        (void)err_no_memory(err);
        return NULL;
    }
    cluster->nodes[cluster->node_count].url = url;
    return &cluster->nodes[cluster->node_count++];
}

static bool add_url(struct search *search, struct bytes host_name, int port, struct err *err)
{
    const char *url = arena_printf(search->arena, "%s://%.*s:%d", search->scheme, BYTES_ARGS(host_name), port);
    return (url || err_no_memory(err)) && add_node(search, url, err);
}

static bool add_guess(struct search *search, struct namenode *node, struct bytes host_name, int port, struct err *err)
{
    const char *url = arena_printf(search->arena, "%s://%.*s:%d", search->scheme, BYTES_ARGS(host_name), port);
    node->guesses = (const char **)arena_grow(search->arena, (void *)node->guesses, node->guess_count, sizeof url);
    if (!url || !node->guesses)
        return err_no_memory(err);
    if (node->guess_count == 0 || strcmp(node->guesses[0], url) != 0)
        node->guesses[node->guess_count++] = url;
    return true;
}

static bool add_usual_guesses(struct search *search, struct namenode *node, struct bytes host_name, struct err *err)
{
    static const char *const plain[] = {"9870", "50070"}, *const secure[] = {"9871", "50470"};
    struct strings ports = search->cluster->config->ports;
    if (!ports.items)
        ports = (struct strings){strcmp(search->scheme, "https") == 0 ? secure : plain, COUNT_OF(plain)};
    for (size_t i = 0; i < ports.count; i++) {
        uint64_t port;
        if (!uint_parse(bytes_of(ports.items[i]), &port) || port == 0 || port > UINT16_MAX)
            return host_refuse(search->host, "webhdfsPorts", err, "\"%s\" is no port", ports.items[i]);
        if (!add_guess(search, node, host_name, (int)port, err))
            return false;
    }
    return true;
}

static bool split_address(const char *address, struct bytes *host_name, int *port, struct err *err)
{
    return (!strpbrk(address, "/@?# ") && uri_split_host(bytes_of(address), host_name, port) && host_name->size > 0) ||
           err_set(err, ERR_CONFIG, "\"%s\" is not a host and a port", address);
}

/* `suffix` is what follows the names of this NameNode's properties, such as ".ns.nn1". Unless `certain`, the
 * properties may be those of another cluster. */
static bool add_namenode(struct search *search, const char *rpc_address, const char *suffix, bool certain,
                         struct err *err)
{
    struct bytes rpc_host = {"", 0}, http_host = {"", 0};
    int rpc_port = USUAL_RPC_PORT,
        http_port = strcmp(search->scheme, "https") == 0 ? USUAL_HTTPS_PORT : USUAL_HTTP_PORT;
    const char *setting = arena_printf(search->arena, "dfs.namenode.%s-address%s", search->scheme, suffix);
    if (!setting)
        return err_no_memory(err);
    const char *address = hadoop_property(&search->all, "%s", setting);
    if ((rpc_address && !split_address(rpc_address, &rpc_host, &rpc_port, err)) ||
        (address && !split_address(address, &http_host, &http_port, err)))
        return err_wrap(err, "%s", search->host->path);
    if (bytes_is(http_host, "0.0.0.0") || http_host.size == 0)
        http_host = rpc_host;
    if (http_host.size == 0)
        return host_refuse(search->host, "hadoopConfig", err, RPC_KEY "%s is missing", suffix);
    if (address && (certain || hadoop_setting(&search->all, setting)->from_job))
        return add_url(search, http_host, http_port, err);
    struct namenode *node = add_node(search, NULL, err);
    if (!node)
        return false;
    node->rpc_port = rpc_port;
    node->setting = setting;
    return (!address || add_guess(search, node, rpc_host, http_port, err)) &&
           add_usual_guesses(search, node, rpc_host, err);
}

static bool add_service(struct search *search, const char *service, const char *ids, struct err *err)
{
    for (struct bytes rest = bytes_of(ids), id; bytes_next_part(&rest, ',', &id);) {
        id = bytes_trim(id);
        const char *suffix = arena_printf(search->arena, ".%s.%.*s", service, BYTES_ARGS(id));
        if (!suffix)
            return err_no_memory(err);
        if (id.size > 0 &&
            !add_namenode(search, hadoop_property(&search->all, RPC_KEY "%s", suffix), suffix, true, err))
            return false;
    }
    return search->cluster->node_count > 0 ||
           host_refuse(search->host, "hadoopConfig", err, "dfs.ha.namenodes.%s names no NameNode", service);
}

static bool add_by_rpc_address(struct search *search, const char *authority, struct err *err)
{
    const char *rpc_address = hadoop_property(&search->all, RPC_KEY ".%s", authority);
    if (rpc_address) {
        const char *suffix = arena_printf(search->arena, ".%s", authority);
        return (suffix || err_no_memory(err)) && add_namenode(search, rpc_address, suffix, true, err);
    }
    for (size_t i = search->all.count; i-- > 0;) {
        const char *name = search->all.items[i].name;
        const char *value = starts_with(name, RPC_KEY) ? hadoop_property(&search->all, "%s", name) : NULL;
        if (value && strcasecmp(value, authority) == 0)
            return add_namenode(search, authority, name + strlen(RPC_KEY), true, err);
    }
    return add_namenode(search, authority, "", false, err);
}

static bool add_given_urls(struct search *search, struct strings urls, struct err *err)
{
    for (size_t i = 0; i < urls.count; i++) {
        struct bytes url = bytes_trim(bytes_of(urls.items[i]));
        while (url.size > 0 && url.data[url.size - 1] == '/')
            url.size--;
        char *copy = arena_copy(search->arena, url.data, url.size), *api = copy ? strstr(copy, "/webhdfs/v1") : NULL;
        if (!copy)
            return err_no_memory(err);
        if (api)
            *api = '\0';
        if (!(starts_with(copy, "http://") || starts_with(copy, "https://")) || strpbrk(copy, "@?#"))
            return host_refuse(search->host, "webhdfsUrl", err, "expected a URL such as http://namenode:9870");
        if (!add_node(search, copy, err))
            return false;
    }
    return true;
}

static const char *choose_user(struct search *search)
{
    const char *user = search->cluster->config->user;
    if (is_blank(user))
        user = getenv("HADOOP_USER_NAME");
    if (is_blank(user))
        user = hadoop_property(&search->all, "HADOOP_USER_NAME");
    if (!is_blank(user))
        return user;
    struct passwd entry, *found = NULL;
    char text[4096];
    (void)getpwuid_r(geteuid(), &entry, text, sizeof text, &found);
    return arena_string(search->arena, found ? found->pw_name : "nobody");
}

/* Reads a size, which may end in k, m or g. It is 0 if the property is absent. */
static bool read_size(struct search *search, const char *name, uint64_t *size, struct err *err)
{
    static const char units[] = "kmg";
    const char *text = hadoop_property(&search->all, "%s", name);
    struct bytes digits = bytes_of(text ? text : "0");
    const char *unit = strchr(units, digits.data[digits.size - 1] | 0x20);
    digits.size -= unit != NULL;
    if (!uint_parse(digits, size) || (unit && *size > UINT32_MAX))
        return host_refuse(search->host, "hadoopConfig", err, "%s is not a number", name);
    *size <<= unit ? 10 * (unit - units + 1) : 0;
    return true;
}

/* Gives the rights that new files may have. An octal mask names those to withhold, and a symbolic one those to allow.
 */
static bool read_umask(const char *text, unsigned long *allowed)
{
    if (strspn(text, "01234567") == strlen(text)) {
        *allowed = ~strtoul(text, NULL, 8);
        return true;
    }
    for (struct bytes rest = bytes_of(text), clause; bytes_next_part(&rest, ',', &clause);) {
        clause = bytes_trim(clause);
        size_t users = strspn(clause.data, "ugoa");
        if (users >= clause.size || clause.data[users] != '=' ||
            users + 1 + strspn(clause.data + users + 1, "rwx-") != clause.size)
            return false;
        unsigned long who = users == 0 ? 0777 : 0, rights = 0;
        for (size_t i = 0; i < users; i++)
            who |= (const unsigned long[]){0700, 0070, 0007, 0777}[strcspn("ugoa", (char[]){clause.data[i], 0})];
        for (size_t i = users + 1; i < clause.size; i++)
            rights |= (const unsigned long[]){0444, 0222, 0111, 0}[strcspn("rwx-", (char[]){clause.data[i], 0})];
        *allowed = (*allowed & ~who) | (rights & who);
    }
    return true;
}

/* Replication, block size and permissions are the client's to send. Otherwise the DataNode would use its own. */
static bool choose_new_file_arguments(struct search *search, struct err *err)
{
    enum { FILE_MODE = 0666, FOLDER_MODE = 0777 };
    AUTO_BUF file = {0}, folder = {0};
    uint64_t replication, block_size;
    if (!read_size(search, "dfs.replication", &replication, err) ||
        !read_size(search, "dfs.blocksize", &block_size, err))
        return false;
    if (replication > 0)
        buf_printf(&file, "&replication=%" PRIu64, replication);
    if (block_size > 0)
        buf_printf(&file, "&blocksize=%" PRIu64, block_size);
    const char *umask_text = hadoop_property(&search->all, "fs.permissions.umask-mode");
    unsigned long allowed = 0;
    if (umask_text && !read_umask(umask_text, &allowed))
        return host_refuse(search->host, "hadoopConfig", err,
                           "fs.permissions.umask-mode is neither octal, as 027, nor symbolic, as u=rwx,g=rx,o=");
    if (umask_text) {
        buf_printf(&file, "&permission=%lo", FILE_MODE & allowed);
        buf_printf(&folder, "&permission=%lo", FOLDER_MODE & allowed);
    }
    return (search->cluster->new_file_arguments = buf_keep(&file, search->arena, err)) &&
           (search->cluster->new_folder_arguments = buf_keep(&folder, search->arena, err));
}

bool cluster_locate(struct cluster *self, struct bytes scheme, struct bytes authority, struct err *err)
{
    struct search search = {self, self->remote.store.host, &self->remote.arena, {0}, "http"};
    if (!hadoop_properties_load(&search.all, self->config, search.host, search.arena, err) ||
        !choose_new_file_arguments(&search, err))
        return false;
    const char *usual = hadoop_property(&search.all, "fs.defaultFS"), *path;
    if (authority.size == 0 && usual && starts_with(usual, "hdfs://"))
        uri_split(usual, &scheme, &authority, &path);
    if (authority.size == 0)
        return err_set(err, ERR_CONFIG, "%s: the URI names no NameNode, and nor does fs.defaultFS", search.host->path);
    const char *name = arena_copy(search.arena, authority.data, authority.size);
    self->remote.name = arena_printf(search.arena, "%.*s://%.*s", BYTES_ARGS(scheme), BYTES_ARGS(authority));
    self->user = choose_user(&search);
    if (!name || !self->remote.name || !self->user)
        return err_no_memory(err);
    const char *policy = hadoop_property(&search.all, "dfs.http.policy");
    const char *login = hadoop_property(&search.all, "hadoop.security.authentication");
    self->secured = self->config->kerberos || (login && strcasecmp(login, "kerberos") == 0 &&
                                               hadoop_setting(&search.all, "hadoop.security.authentication")->from_job);
    bool by_rpc = bytes_is_any_case(scheme, "hdfs"), tls = bytes_is_any_case(scheme, "swebhdfs");
    if (tls || (by_rpc && policy && strcasecmp(policy, "HTTPS_ONLY") == 0))
        search.scheme = "https";
    if (self->config->urls.count > 0)
        return add_given_urls(&search, self->config->urls, err);
    const char *ids = hadoop_property(&search.all, "dfs.ha.namenodes.%s", name);
    if (ids)
        return add_service(&search, name, ids, err);
    if (by_rpc)
        return add_by_rpc_address(&search, name, err);
    struct bytes host_name;
    int port = tls ? USUAL_HTTPS_PORT : USUAL_HTTP_PORT;
    return split_address(name, &host_name, &port, err) && add_url(&search, host_name, port, err);
}
