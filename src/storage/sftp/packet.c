#include "storage/sftp/packet.h"

#include <sys/stat.h>

#include "base/clock.h"

enum { PROTOCOL_VERSION = 3, LARGEST_PACKET = 4 << 20 };
enum { HAS_SIZE = 1, HAS_OWNERS = 2, HAS_MODE = 4, HAS_TIMES = 8 };
#define HAS_EXTENSIONS UINT32_C(0x80000000)

void packet_add_number(struct conversation *self, uint64_t number, int size)
{
    while (size-- > 0)
        buf_add_char(&self->out, (char)(number >> (8 * size)));
}

void packet_add_string(struct conversation *self, struct bytes text)
{
    packet_add_number(self, text.size, 4);
    buf_add_bytes(&self->out, text);
}

static void fill_in_size(struct conversation *self)
{
    for (size_t i = 0; i < 4 && self->out.size > 0 && !self->out.failed; i++)
        self->out.data[self->start + i] = (char)((self->out.size - self->start - 4) >> (24 - 8 * i));
}

uint32_t packet_start(struct conversation *self, enum packet_type type)
{
    fill_in_size(self);
    self->start = self->out.size;
    packet_add_number(self, 0, 4);
    packet_add_number(self, type, 1);
    packet_add_number(self, type == SFTP_INIT ? PROTOCOL_VERSION : ++self->last_id, 4);
    return self->last_id;
}

bool packet_flush(struct conversation *self, struct err *err)
{
    fill_in_size(self);
    bool sent =
        buf_ok(&self->out, err) && (self->out.size == 0 || session_write(&self->session, buf_bytes(&self->out), err));
    self->out.size = 0;
    return sent;
}

static struct bytes take(struct packet *reply, size_t size)
{
    reply->damaged |= size > reply->rest.size;
    struct bytes taken = {reply->rest.data, reply->damaged ? 0 : size};
    reply->rest = (struct bytes){taken.data + taken.size, reply->rest.size - taken.size};
    return taken;
}

uint64_t packet_take_number(struct packet *reply, int size)
{
    struct bytes digits = take(reply, (size_t)size);
    uint64_t number = 0;
    for (size_t i = 0; i < digits.size; i++)
        number = number << 8 | (uint8_t)digits.data[i];
    return number;
}

struct bytes packet_take_string(struct packet *reply)
{
    return take(reply, packet_take_number(reply, 4));
}

bool packet_take_attributes(struct packet *reply, struct file_info *info)
{
    uint64_t has = packet_take_number(reply, 4);
    info->size = has & HAS_SIZE ? packet_take_number(reply, 8) : 0;
    (void)take(reply, has & HAS_OWNERS ? 8 : 0);
    uint64_t mode = has & HAS_MODE ? packet_take_number(reply, 4) : 0;
    info->modified = has & HAS_TIMES ? (int64_t)(packet_take_number(reply, 8) & UINT32_MAX) * NANOS_PER_SECOND : 0;
    for (uint64_t left = has & HAS_EXTENSIONS ? 2 * packet_take_number(reply, 4) : 0; left > 0 && !reply->damaged;
         left--)
        (void)packet_take_string(reply);
    info->kind = S_ISDIR(mode) ? FILE_FOLDER : FILE_STREAM;
    if (S_ISREG(mode) || (mode & S_IFMT) == 0)
        info->kind = FILE_REGULAR;
    return (mode & S_IFMT) != 0 && !S_ISLNK(mode) && (has & HAS_SIZE);
}

bool packet_receive(struct conversation *self, struct packet *reply, struct err *err)
{
    char head[4];
    *reply = (struct packet){.rest = {head, sizeof head}};
    if (!session_read(&self->session, head, sizeof head, err))
        return false;
    size_t size = packet_take_number(reply, 4);
    reply->rest = bytes_of("");
    if (size > LARGEST_PACKET)
        return err_set(err, ERR_FATAL, "the server's answer is not SFTP; does the account print something at login?");
    char *body = buf_reserve(&self->in, size);
    if (!(body || err_no_memory(err)) || !session_read(&self->session, body, size, err))
        return false;
    reply->rest = (struct bytes){body, size};
    reply->type = (enum packet_type)packet_take_number(reply, 1);
    reply->id = (uint32_t)packet_take_number(reply, 4);
    return true;
}

bool packet_expect(struct packet *reply, enum packet_type wanted, struct err *err)
{
    if (reply->damaged || (reply->type != wanted && reply->type != SFTP_STATUS))
        return err_set(err, ERR_FATAL, "the server breaks the SFTP protocol");
    if (reply->type != SFTP_STATUS)
        return true;
    int status = (int)packet_take_number(reply, 4);
    if (status == SFTP_OK && wanted == SFTP_STATUS && !reply->damaged)
        return true;
    struct bytes message = packet_take_string(reply);
    err_record(err, ERR_FATAL, "the server says: %.*s%s", BYTES_ARGS(message),
               bytes_is(message, "Failure") ? " (which is all it says of a full disk, too)" : "");
    err->native = status;
    return false;
}

bool packet_call(struct conversation *self, enum packet_type wanted, struct packet *reply, struct err *err)
{
    if (!packet_flush(self, err) || !packet_receive(self, reply, err))
        return false;
    reply->damaged |= wanted != SFTP_VERSION && reply->id != self->last_id;
    return packet_expect(reply, wanted, err);
}

bool conversation_begin(struct conversation *self, struct err *err)
{
    if (self->session.channel)
        return true;
    struct packet reply;
    (void)packet_start(self, SFTP_INIT);
    if (!session_connect(&self->session, err) || !packet_call(self, SFTP_VERSION, &reply, err))
        return false;
    if (reply.id != PROTOCOL_VERSION)
        return err_set(err, ERR_FATAL, "the server speaks SFTP version %u, not %d", reply.id, PROTOCOL_VERSION);
    while (reply.rest.size > 0 && !reply.damaged) {
        struct bytes name = packet_take_string(&reply);
        (void)packet_take_string(&reply);
        self->renames_over |= bytes_is(name, "posix-rename@openssh.com");
        self->syncs |= bytes_is(name, "fsync@openssh.com");
    }
    return true;
}
