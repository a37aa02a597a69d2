/* session.h: an SSH connection to a server's SFTP subsystem, as a link. */
#ifndef STORAGE_SFTP_SESSION_H
#define STORAGE_SFTP_SESSION_H

#include "storage/remote/remote.h"

struct ssh_server {
    struct remote remote;
    const struct ftp_config *config;
    int port;
    pthread_mutex_t login_lock; /* One login at a time, since servers drop those beyond a few. */
};

struct session {
    struct link link;
    pthread_mutex_t lock; /* Guards `fd`, which this struct owns. libssh has a copy of the descriptor. */
    int fd;
    struct ssh_session_struct *ssh;
    struct ssh_channel_struct *channel; /* NULL until it is connected. */
};

/* For a `struct protocol`. */
bool session_open(struct link *link, struct err *err);
void session_close(struct link *link);
void session_interrupt(struct link *link);

/* Checks the host key and logs in. */
MUST_USE bool session_connect(struct session *self, struct err *err);
/* Both move exactly that many bytes. */
MUST_USE bool session_write(struct session *self, struct bytes data, struct err *err);
MUST_USE bool session_read(struct session *self, char *out, size_t size, struct err *err);

#endif
