/* stores.h: the stores on other machines. A plugin includes an option table in its own and opens the store
 * from the result. Opening checks the options and connects to nothing; the store borrows them. */
#ifndef STORAGE_STORES_STORES_H
#define STORAGE_STORES_STORES_H

#include "rowferry/options.h"
#include "storage/store.h"

struct network_config {
    int64_t timeout_ms, retries, lease_ms;
    const char *ca_file;
};

struct hadoop_config {
    const struct json *properties;
    const char *conf_folder, *site_file, *user, *keytab, *principal, *krb5_conf;
    struct strings urls, ports;
    bool kerberos;
    struct network_config network;
};

struct s3_config {
    const char *endpoint, *region, *bucket, *access_id, *secret_key, *session_token, *cname;
    bool path_style, tls, anonymous, encrypt;
    bool aliyun; /* Set by the caller, not by an option. */
    int64_t part_mib;
    struct network_config network;
};

enum ftp_protocol { PROTOCOL_FTP, PROTOCOL_FTPS, PROTOCOL_FTPS_IMPLICIT, PROTOCOL_SFTP };
enum ftp_data_mode { FTP_PASSIVE, FTP_ACTIVE };
enum host_key_check { HOST_KEY_ACCEPT_NEW, HOST_KEY_STRICT, HOST_KEY_OFF };

struct ftp_config {
    int protocol, data_mode, host_key_check;
    const char *host, *user, *password, *key_file, *key_passphrase, *known_hosts, *host_key;
    int64_t port;
    bool old_algorithms;
    struct network_config network;
};

extern const struct opt hadoop_options[], s3_options[], oss_unused_options[], ftp_options[];

/* The store of a URI as Hadoop writes it: hdfs, webhdfs, swebhdfs, s3, s3a, s3n, oss, file, or a plain local path.
 * `*path` is the URI's path within the store, and points into `uri` or at a literal. `key` names the option that
 * holds the URI, for messages. */
struct store *store_open_uri(const char *uri, const char *key, const struct hadoop_config *config,
                             const struct host *host, const char **path, struct err *err);

/* Paths are keys; a leading '/' is dropped. It copies what it needs of `config`. */
struct store *s3_store_open(const struct s3_config *config, const struct host *host, struct err *err);

/* For every protocol, SFTP too. */
struct store *ftp_store_open(const struct ftp_config *config, const struct host *host, struct err *err);

/* For a plugin's `unavailable`. */
#if HAVE_CURL && HAVE_EXPAT
#define S3_UNAVAILABLE NULL
#else
#define S3_UNAVAILABLE "this build lacks libcurl or expat; install their development packages and build again"
#endif

#endif
