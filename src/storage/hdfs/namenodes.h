/* namenodes.h: where a cluster's NameNodes answer HTTP, and requests that find the active one. */
#ifndef STORAGE_HDFS_NAMENODES_H
#define STORAGE_HDFS_NAMENODES_H

#include "net/kerberos.h"
#include "storage/remote/http_link.h"

struct namenode {
    _Atomic(const char *) url; /* NULL until one of the guesses is confirmed. */
    const char **guesses;
    size_t guess_count;
    int rpc_port;
    const char *setting; /* The Hadoop property that would give the URL. */
};

struct cluster {
    struct remote remote;
    const struct hadoop_config *config;
    const char *user;
    const char *new_file_arguments, *new_folder_arguments; /* For a webhdfs_call. */
    bool secured;
    struct kerberos kerberos;
    struct namenode *nodes;
    size_t node_count;
    atomic_size_t active;
};

/* Fills all but `config` and `kerberos` from the settings alone. */
MUST_USE bool cluster_locate(struct cluster *self, struct bytes scheme, struct bytes authority, struct err *err);

struct webhdfs_call {
    const char *method, *operation, *path;
    const char *arguments; /* "&name=value", escaped; may be NULL. */
};

/* Sends a call to the active NameNode, and runs until the reply's body starts. On success the status is below 400, or
 * is 404 for a path that does not exist. */
MUST_USE bool webhdfs_ask(struct http_link *self, struct webhdfs_call call, struct err *err);
/* Prepares the request that the last reply redirected to. */
MUST_USE bool webhdfs_follow(struct http_link *self, const char *method, struct err *err);
/* Reads the rest of a reply that is a refusal, and gives false. An error's `native` is the status. */
bool webhdfs_refusal(struct http_link *self, struct err *err);

#endif
