/* options.h: the option tables of the stores on other machines. A plugin includes one in its own table. */
#ifndef STORAGE_REMOTE_OPTIONS_H
#define STORAGE_REMOTE_OPTIONS_H

#include <stdbool.h>

#include "rowferry/options.h"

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
    const char *name_encoding;
    int64_t port;
    bool old_algorithms;
    struct network_config network;
};

extern const struct opt hadoop_options[], s3_options[], oss_unused_options[], ftp_options[];

#endif
