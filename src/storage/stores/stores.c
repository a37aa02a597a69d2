#include "storage/stores/stores.h"

#include <stdlib.h>

#include "base/buf.h"
#include "net/uri.h"
#include "storage/hadoop/properties.h"
#include "storage/remote/names.h"

#if HAVE_CURL
#include "storage/ftp/ftp.h"
#include "storage/hdfs/hdfs.h"
#endif
#if HAVE_SSH
#include "storage/sftp/sftp.h"
#endif

#if !HAVE_CURL || !HAVE_SSH
static struct store *lacking(const char *what, const char *library, struct err *err)
{
    err_record(err, ERR_CONFIG, "%s needs %s, which this build lacks; install its development package and build again",
               what, library);
    return NULL;
}
#endif
#if !HAVE_CURL
#define hdfs_store_open(scheme, authority, config, host, err) lacking("HDFS", "libcurl", err)
#define plain_ftp_store_open(config, host, err) lacking("FTP", "libcurl", err)

struct store *s3_store_open(const struct s3_config *config, const struct host *host, struct err *err)
{
    (void)config, (void)host;
    return lacking("S3", "libcurl", err);
}
#endif
#if !HAVE_SSH
#define sftp_store_open(config, host, err) lacking("SFTP", "libssh", err)
#endif

struct store *ftp_store_open(const struct ftp_config *config, const struct host *host, struct err *err)
{
    if (strpbrk(config->host, "/@?# ")) {
        (void)host_refuse(host, "host", err, "expected only a name or an address");
        return NULL;
    }
    struct store *store = config->protocol == PROTOCOL_SFTP ? sftp_store_open(config, host, err)
                                                            : plain_ftp_store_open(config, host, err);
    if (!store || remote_set_name_encoding((struct remote *)store, config->name_encoding, err))
        return store;
    store_close(store);
    return NULL;
}

/* Hadoop lets "fs.s3a.bucket.NAME.x" override "fs.s3a.x". */
static const char *bucket_property(struct hadoop_properties *all, const struct s3_config *config, const char *name)
{
    const char *family = config->aliyun ? "oss" : "s3a";
    const char *value = hadoop_property(all, "fs.%s.bucket.%s.%s", family, config->bucket, name);
    return value ? value : hadoop_property(all, "fs.%s.%s", family, name);
}

static bool bucket_flag(struct hadoop_properties *all, const struct s3_config *config, const char *name, bool usual)
{
    const char *value = bucket_property(all, config, name);
    return value ? strcasecmp(value, "true") == 0 : usual;
}

static struct store *open_bucket(bool aliyun, struct bytes bucket, const struct hadoop_config *hadoop,
                                 const struct host *host, struct err *err)
{
    enum { PART_MIB = 10 };
    AUTO_ARENA arena = {0};
    struct hadoop_properties all;
    struct s3_config config = {.bucket = arena_copy(&arena, bucket.data, bucket.size),
                               .aliyun = aliyun,
                               .part_mib = PART_MIB,
                               .network = hadoop->network};
    if (!(config.bucket || err_no_memory(err)) || !hadoop_properties_load(&all, hadoop, host, &arena, err))
        return NULL;
    config.endpoint = bucket_property(&all, &config, "endpoint");
    config.region = bucket_property(&all, &config, aliyun ? "region" : "endpoint.region");
    config.access_id = bucket_property(&all, &config, aliyun ? "accessKeyId" : "access.key");
    config.secret_key = bucket_property(&all, &config, aliyun ? "accessKeySecret" : "secret.key");
    config.session_token = bucket_property(&all, &config, aliyun ? "securityToken" : "session.token");
    config.path_style = bucket_flag(&all, &config, "path.style.access", false);
    config.tls = bucket_flag(&all, &config, aliyun ? "connection.secure.enabled" : "connection.ssl.enabled", true);
    const char *encryption = bucket_property(&all, &config, "server-side-encryption-algorithm");
    if (!encryption)
        encryption = bucket_property(&all, &config, "encryption.algorithm");
    if (encryption && strcasecmp(encryption, "AES256") != 0) {
        (void)host_refuse(host, "hadoopConfig", err, "of the encryption algorithms only AES256 can be asked for");
        return NULL;
    }
    config.encrypt = encryption != NULL;
    return s3_store_open(&config, host, err);
}

static bool is_one_of(struct bytes word, const char *const *words)
{
    while (*words && !bytes_is_any_case(word, *words))
        words++;
    return *words != NULL;
}

struct store *store_open_uri(const char *uri, const char *key, const struct hadoop_config *config,
                             const struct host *host, const char **path, struct err *err)
{
    static const char *const buckets[] = {"s3", "s3a", "s3n", "oss", NULL};
    static const char *const clusters[] = {"hdfs", "webhdfs", "swebhdfs", NULL};
    struct bytes scheme, authority;
    uri_split(uri, &scheme, &authority, path);
    if (scheme.size == 0 ||
        (bytes_is_any_case(scheme, "file") && (authority.size == 0 || bytes_is(authority, "localhost"))))
        return local_store_open(host, err);
    if (memchr(authority.data, '@', authority.size))
        (void)host_refuse(host, key, err, "a user or a password does not belong in the URI");
    else if (is_one_of(scheme, buckets))
        return open_bucket(bytes_is_any_case(scheme, "oss"), authority, config, host, err);
    else if (is_one_of(scheme, clusters))
        return hdfs_store_open(scheme, authority, config, host, err);
    else
        (void)host_refuse(
            host, key, err,
            "expected a URI that starts with hdfs://, webhdfs://, swebhdfs://, s3a://, oss:// or file:///");
    return NULL;
}
