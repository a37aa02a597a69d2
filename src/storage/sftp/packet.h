/* packet.h: the packets of SFTP version 3. libssh's own client cannot overlap writes or rename over a file. */
#ifndef STORAGE_SFTP_PACKET_H
#define STORAGE_SFTP_PACKET_H

#include "storage/sftp/session.h"

enum packet_type {
    SFTP_INIT = 1,
    SFTP_VERSION,
    SFTP_OPEN,
    SFTP_CLOSE,
    SFTP_READ,
    SFTP_WRITE,
    SFTP_OPENDIR = 11,
    SFTP_READDIR,
    SFTP_REMOVE,
    SFTP_MKDIR,
    SFTP_RMDIR,
    SFTP_STAT = 17,
    SFTP_RENAME,
    SFTP_STATUS = 101,
    SFTP_HANDLE,
    SFTP_DATA,
    SFTP_NAME,
    SFTP_ATTRS,
    SFTP_EXTENDED = 200,
};

enum sftp_status { SFTP_OK, SFTP_EOF, SFTP_NO_SUCH_FILE };

/* What is left of a reply. Reading past its end gives zeros and sets `damaged`. */
struct packet {
    enum packet_type type;
    uint32_t id;
    struct bytes rest;
    bool damaged;
};

struct conversation {
    struct session session;
    struct buf out, in;
    size_t start; /* Where the last packet starts in `out`. */
    uint32_t last_id;
    bool renames_over, syncs;
};

/* Connects, unless it is connected. */
MUST_USE bool conversation_begin(struct conversation *self, struct err *err);

/* Starts the next request, and gives its ID. Requests gather until packet_flush. */
uint32_t packet_start(struct conversation *self, enum packet_type type);
void packet_add_number(struct conversation *self, uint64_t number, int size);
void packet_add_string(struct conversation *self, struct bytes text);
MUST_USE bool packet_flush(struct conversation *self, struct err *err);

/* The next reply, which lives until the one after. */
MUST_USE bool packet_receive(struct conversation *self, struct packet *reply, struct err *err);
/* Sends one request, and waits for a reply of the `wanted` type. A status reply must report success. */
MUST_USE bool packet_call(struct conversation *self, enum packet_type wanted, struct packet *reply, struct err *err);
/* An error's `native` is an enum sftp_status, or 0. */
MUST_USE bool packet_expect(struct packet *reply, enum packet_type wanted, struct err *err);

uint64_t packet_take_number(struct packet *reply, int size);
struct bytes packet_take_string(struct packet *reply);
/* Reads a file's attributes. False if they lack the kind or the size, as for a link. */
bool packet_take_attributes(struct packet *reply, struct file_info *info);

#endif
