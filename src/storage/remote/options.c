#include "storage/remote/options.h"

#define NETWORK(member) .offset = offsetof(struct network_config, member)
#define HADOOP(member) .offset = offsetof(struct hadoop_config, member)
#define S3(member) .offset = offsetof(struct s3_config, member)
#define FTP(member) .offset = offsetof(struct ftp_config, member)

static const char *const protocols[] = {"ftp", "ftps", "ftps-implicit", "sftp", NULL};
static const char *const data_modes[] = {"PASV", "PORT", NULL};
static const char *const host_key_checks[] = {"acceptNew", "strict", "off", NULL};

/* clang-format off */
static const struct opt network_options[] = {
    {.name = "timeout", .type = OPT_INT, NETWORK(timeout_ms), .fallback = "60000", .min = 0, .max = 86400000,
     .help = "Milliseconds of silence from the server after which a call is tried again. 0 leaves it to stallTimeout."},
    {.name = "retryTimes", .type = OPT_INT, NETWORK(retries), .fallback = "12", .min = 0, .max = 1000,
     .help = "How often a call is repeated after a passing fault. The pauses grow from 0.1 to 10 seconds."},
    {.name = "leaseTimeout", .type = OPT_DURATION, NETWORK(lease_ms), .fallback = "2m",
     .help = "How long a writer may be silent before other machines take it for dead and clear its files away."},
    {.name = "caFile", .type = OPT_STRING, NETWORK(ca_file),
     .help = "PEM file of the certificates that TLS trusts, instead of the system's."},
    {0},
};

const struct opt hadoop_options[] = {
    {.name = "hadoopConfig", .type = OPT_JSON, HADOOP(properties), .flags = OPT_PLACEHOLDERS,
     .help = "Hadoop properties, which override those of the configuration folder: name services, NameNode addresses, "
             "and fs.s3a.* or fs.oss.* keys."},
    {.name = "hadoopConfDir", .type = OPT_STRING, HADOOP(conf_folder),
     .help = "Folder of core-site.xml and hdfs-site.xml. By default $HADOOP_CONF_DIR, $HADOOP_HOME/etc/hadoop or "
             "/etc/hadoop/conf."},
    {.name = "hdfsSitePath", .type = OPT_STRING, HADOOP(site_file), .help = "One more file of Hadoop properties."},
    {.name = "webhdfsUrl", .type = OPT_STRINGS, HADOOP(urls), .example = "[\"http://namenode:9870\"]",
     .help = "HTTP address of each NameNode, or of HttpFS. Without it the address is worked out."},
    {.name = "webhdfsPorts", .type = OPT_STRINGS, HADOOP(ports),
     .help = "Ports to try on the NameNode's host when no setting gives its HTTP address. By default 9870 and 50070, "
             "or 9871 and 50470 if dfs.http.policy is HTTPS_ONLY."},
    {.name = "hdfsUsername", .type = OPT_STRING, HADOOP(user),
     .help = "User, without Kerberos. By default $HADOOP_USER_NAME, or the name of this account."},
    {.name = "haveKerberos", .type = OPT_BOOL, HADOOP(kerberos), .fallback = "false", .help = "Logs in with Kerberos."},
    {.name = "kerberosKeytabFilePath", .type = OPT_STRING, HADOOP(keytab),
     .help = "The keytab. Without it, the ticket that kinit left is used."},
    {.name = "kerberosPrincipal", .type = OPT_STRING, HADOOP(principal), .help = "The principal in the keytab."},
    {.name = "kerberosConfFilePath", .type = OPT_STRING, HADOOP(krb5_conf),
     .help = "The krb5.conf to use, for the whole job. By default $KRB5_CONFIG or the system's."},
    {.type = OPT_INCLUDE, HADOOP(network), .nested = network_options},
    {0},
};

const struct opt s3_options[] = {
    {.name = "endpoint", .type = OPT_STRING, S3(endpoint), .flags = OPT_TEMPLATE | OPT_ADDRESS, .example = "\"https://s3.example.com\"",
     .help = "Address of the service. For S3, by default $AWS_ENDPOINT_URL, or Amazon's for the region."},
    {.name = "bucket", .type = OPT_STRING, S3(bucket), .flags = OPT_REQUIRED | OPT_ADDRESS, .example = "\"warehouse\"",
     .help = "The bucket, which must exist."},
    {.name = "region", .type = OPT_STRING, S3(region),
     .help = "By default the one in the endpoint's name, $AWS_REGION, or us-east-1."},
    {.name = "accessId", .type = OPT_STRING, S3(access_id), .flags = OPT_TEMPLATE,
     .help = "Access key ID. Without it, the usual environment variables and ~/.aws/credentials are used."},
    {.name = "accessKey", .type = OPT_STRING, S3(secret_key), .flags = OPT_SECRET | OPT_TEMPLATE, .help = "Its secret key."},
    {.name = "sessionToken", .alias = "securityToken", .type = OPT_STRING, S3(session_token), .flags = OPT_SECRET,
     .help = "The token of temporary credentials."},
    {.name = "anonymous", .type = OPT_BOOL, S3(anonymous), .fallback = "false", .help = "Sends no credentials."},
    {.name = "pathStyleAccessEnabled", .type = OPT_BOOL, S3(path_style), .fallback = "false",
     .help = "Puts the bucket in the path, not in the host name. This is always done for an IP address or localhost."},
    {.name = "cname", .type = OPT_STRING, S3(cname), .help = "A host name that stands for the bucket, used instead of endpoint."},
    {.name = "sslEnabled", .type = OPT_BOOL, S3(tls), .fallback = "true",
     .help = "Whether an endpoint without a scheme is reached by HTTPS."},
    {.name = "encrypt", .type = OPT_BOOL, S3(encrypt), .fallback = "false",
     .help = "Asks the server to encrypt what is written (AES256)."},
    {.name = "blockSizeInMB", .type = OPT_INT, S3(part_mib), .fallback = "10", .min = 1, .max = 1024,
     .help = "MiB in each part of an upload, at least 5. It doubles after every 1000 parts."},
    {.type = OPT_INCLUDE, S3(network), .nested = network_options},
    {0},
};

#define NO_PROXY_KEY .type = OPT_IGNORED, .help = "DataX does not read it either; set $https_proxy."
const struct opt oss_unused_options[] = {
    {.name = "proxyHost", NO_PROXY_KEY},
    {.name = "proxyPort", NO_PROXY_KEY},
    {.name = "proxyUsername", NO_PROXY_KEY},
    {.name = "proxyPassword", NO_PROXY_KEY},
    {.name = "proxyDomain", NO_PROXY_KEY},
    {.name = "proxyWorkstation", NO_PROXY_KEY},
    {0},
};

const struct opt ftp_options[] = {
    {.name = "protocol", .type = OPT_CHOICE, FTP(protocol), .choices = protocols, .flags = OPT_REQUIRED, .example = "\"sftp\"",
     .help = "ftps starts as FTP and insists on TLS; ftps-implicit speaks TLS from the start."},
    {.name = "host", .type = OPT_STRING, FTP(host), .flags = OPT_REQUIRED | OPT_ADDRESS, .example = "\"files.example.com\"",
     .help = "Name or address of the server."},
    {.name = "port", .type = OPT_INT, FTP(port), .flags = OPT_ADDRESS, .min = 1, .max = 65535,
     .help = "By default 21, 990 for ftps-implicit, or 22 for sftp."},
    {.name = "username", .type = OPT_STRING, FTP(user), .flags = OPT_REQUIRED, .example = "\"etl\"",
     .help = "The user."},
    {.name = "password", .type = OPT_STRING, FTP(password), .flags = OPT_SECRET | OPT_TEMPLATE, .help = "The user's password."},
    {.name = "nameEncoding", .type = OPT_STRING, FTP(name_encoding), .example = "\"GBK\"",
     .help = "Character set of the server's names for files and folders, if that is not UTF-8."},
    {.name = "connectPattern", .type = OPT_CHOICE, FTP(data_mode), .choices = data_modes, .fallback = "PASV",
     .help = "For FTP: whether we open the data connections (PASV) or the server does (PORT). FTPS needs PASV."},
    {.name = "keyPath", .type = OPT_STRING, FTP(key_file),
     .help = "For SFTP: file of the private key. With neither it nor a password, the agent and ~/.ssh are tried."},
    {.name = "keyPass", .type = OPT_STRING, FTP(key_passphrase), .flags = OPT_SECRET, .help = "The key's passphrase."},
    {.name = "useKey", .type = OPT_IGNORED, .help = "A key is used whenever keyPath is given."},
    {.name = "hostKey", .type = OPT_STRING, FTP(host_key),
     .help = "For SFTP: the server's fingerprint, as SHA256:... With it, knownHosts is not used."},
    {.name = "knownHosts", .type = OPT_STRING, FTP(known_hosts), .help = "For SFTP: by default ~/.ssh/known_hosts."},
    {.name = "hostKeyCheck", .type = OPT_CHOICE, FTP(host_key_check), .choices = host_key_checks, .fallback = "acceptNew",
     .help = "For SFTP: acceptNew remembers an unknown server and refuses a changed key; strict refuses both."},
    {.name = "oldAlgorithms", .type = OPT_BOOL, FTP(old_algorithms), .fallback = "false",
     .help = "For SFTP: also allows SHA-1 and CBC, which are weak, for a server that has nothing better."},
    {.type = OPT_INCLUDE, FTP(network), .nested = network_options},
    {0},
};
/* clang-format on */
