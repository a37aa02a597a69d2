#include "storage/sftp/sftp.h"

#include <unistd.h>

#include "base/log.h"
#include "storage/remote/names.h"
#include "storage/sftp/packet.h"

/* Every server takes pieces of this size. Many are kept under way, so that distance costs little. */
enum { PIECE = 32 << 10, MAX_UNDER_WAY = 64, FIRST_UNDER_WAY = 4, SSH_PORT = 22 };
enum { FOR_READING = 1, FOR_WRITING = 2, CREATING = 8, TRUNCATING = 16, EXCLUSIVELY = 32 };

/* A read that was asked for. Servers may answer in any order. */
struct slot {
    size_t wanted, taken;
    bool answered;
    struct buf data;
};

struct sftp {
    struct conversation talk;
    struct buf handle;
    uint64_t offset, end; /* The offset of the next piece to ask for or to write, and where the range ends. */
    uint64_t delivered;
    uint32_t under_way, depth;
    struct slot slots[MAX_UNDER_WAY]; /* By request ID. */
};

static bool add_path(struct sftp *self, const char *path, struct err *err)
{
    AUTO_BUF room = {0};
    const char *encoded = remote_encode_path(((struct link *)self)->remote, path, &room, err);
    if (encoded)
        packet_add_string(&self->talk, bytes_of(encoded));
    return encoded != NULL;
}

static bool start_on_path(struct sftp *self, enum packet_type type, const char *path, struct err *err)
{
    if (!conversation_begin(&self->talk, err))
        return false;
    (void)packet_start(&self->talk, type);
    return add_path(self, *path ? path : ".", err);
}

static uint32_t start_on_handle(struct sftp *self, enum packet_type type)
{
    uint32_t id = packet_start(&self->talk, type);
    packet_add_string(&self->talk, buf_bytes(&self->handle));
    return id;
}

static bool call_for_status(struct sftp *self, struct err *err)
{
    struct packet reply;
    return packet_call(&self->talk, SFTP_STATUS, &reply, err);
}

static bool call_for_handle(struct sftp *self, struct err *err)
{
    struct packet reply;
    if (!packet_call(&self->talk, SFTP_HANDLE, &reply, err))
        return false;
    buf_clear(&self->handle);
    buf_add_bytes(&self->handle, packet_take_string(&reply));
    return buf_ok(&self->handle, err) && packet_expect(&reply, SFTP_HANDLE, err);
}

static bool close_handle(struct sftp *self, struct err *err)
{
    (void)start_on_handle(self, SFTP_CLOSE);
    buf_clear(&self->handle);
    return call_for_status(self, err);
}

static bool has_status(const struct err *err, enum sftp_status status)
{
    return err->kind == ERR_FATAL && err->native == (int)status && starts_with(err->text, "the server says");
}

static bool sftp_stat(struct link *link, const char *path, struct file_info *info, struct err *err)
{
    struct sftp *self = (struct sftp *)link;
    struct packet reply;
    *info = (struct file_info){.path = path};
    if (!start_on_path(self, SFTP_STAT, path, err) || !packet_call(&self->talk, SFTP_ATTRS, &reply, err))
        return has_status(err, SFTP_NO_SUCH_FILE);
    (void)packet_take_attributes(&reply, info);
    return packet_expect(&reply, SFTP_ATTRS, err);
}

static bool add_names(struct remote *remote, struct packet *reply, const char *folder, struct arena *arena,
                      struct file_list *list, struct err *err)
{
    for (uint64_t left = packet_take_number(reply, 4); left > 0; left--) {
        struct bytes name = packet_take_string(reply);
        struct file_info info = {0};
        (void)packet_take_string(reply);
        if (!packet_take_attributes(reply, &info))
            info.kind = FILE_MISSING;
        if (!packet_expect(reply, SFTP_NAME, err) || !remote_list_add(remote, list, arena, folder, name, info, err))
            return false;
    }
    return true;
}

static bool sftp_list(struct link *link, const char *folder, struct arena *arena, struct file_list *list,
                      struct err *err)
{
    struct sftp *self = (struct sftp *)link;
    struct packet reply;
    if (!start_on_path(self, SFTP_OPENDIR, folder, err) || !call_for_handle(self, err))
        return false;
    do
        (void)start_on_handle(self, SFTP_READDIR);
    while (packet_call(&self->talk, SFTP_NAME, &reply, err) &&
           add_names(link->remote, &reply, folder, arena, list, err));
    if (!has_status(err, SFTP_EOF) || !close_handle(self, err))
        return false;
    /* Links are followed. One that leads out of reach stays FILE_MISSING. */
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].kind == FILE_MISSING && !sftp_stat(link, list->items[i].path, &list->items[i], err) &&
            err->kind != ERR_FATAL)
            return false;
    return true;
}

static bool sftp_make_folder(struct link *link, const char *folder, struct err *err)
{
    struct sftp *self = (struct sftp *)link;
    if (!start_on_path(self, SFTP_MKDIR, folder, err))
        return false;
    packet_add_number(&self->talk, 0, 4); /* No attributes. */
    return call_for_status(self, err);
}

static bool sftp_remove(struct link *link, const char *path, struct err *err)
{
    struct sftp *self = (struct sftp *)link;
    struct file_info info;
    struct err ignored;
    if ((start_on_path(self, SFTP_REMOVE, path, err) && call_for_status(self, err)) ||
        has_status(err, SFTP_NO_SUCH_FILE))
        return true;
    if (err->kind != ERR_FATAL || !sftp_stat(link, path, &info, &ignored) || info.kind != FILE_FOLDER)
        return false;
    return start_on_path(self, SFTP_RMDIR, path, err) && call_for_status(self, err);
}

static bool send_rename(struct sftp *self, const char *from, const char *to, bool over, struct err *err)
{
    if (!start_on_path(self, over ? SFTP_EXTENDED : SFTP_RENAME, over ? "posix-rename@openssh.com" : from, err))
        return false;
    if ((over && !add_path(self, from, err)) || !add_path(self, to, err))
        return false;
    return call_for_status(self, err);
}

static bool sftp_rename(struct link *link, const char *from, const char *to, bool replace, struct err *err)
{
    struct sftp *self = (struct sftp *)link;
    struct file_info source, target = {0};
    /* A plain SFTP rename must not replace a file, but some servers let it, so look first. */
    if (!conversation_begin(&self->talk, err) || (!replace && !sftp_stat(link, to, &target, err)))
        return false;
    bool over = replace && self->talk.renames_over;
    if (target.kind == FILE_MISSING && send_rename(self, from, to, over, err))
        return true;
    struct err ignored;
    if (target.kind == FILE_MISSING &&
        (over || err->kind != ERR_FATAL || !sftp_stat(link, to, &target, &ignored) || target.kind == FILE_MISSING))
        return false;
    if (!replace)
        return err_set(err, ERR_HELD, "it exists");
    return sftp_stat(link, from, &source, &ignored) && source.kind == FILE_REGULAR && sftp_remove(link, to, err) &&
           send_rename(self, from, to, false, err);
}

static bool open_file(struct sftp *self, const char *path, unsigned flags, uint64_t offset, struct err *err)
{
    if (!start_on_path(self, SFTP_OPEN, path, err))
        return false;
    packet_add_number(&self->talk, flags, 4);
    packet_add_number(&self->talk, 0, 4); /* No attributes. */
    self->offset = self->delivered = offset;
    self->depth = FIRST_UNDER_WAY;
    return call_for_handle(self, err);
}

static bool sftp_download(struct link *link, const struct file_info *file, uint64_t offset, uint64_t size,
                          struct err *err)
{
    struct sftp *self = (struct sftp *)link;
    self->end = size == TO_THE_END ? TO_THE_END : offset + size;
    return open_file(self, file->path, FOR_READING, offset, err);
}

static bool ask_ahead(struct sftp *self, struct err *err)
{
    if (self->under_way > self->depth / 2)
        return true;
    for (; self->under_way < self->depth && self->offset < self->end; self->under_way++) {
        struct slot *slot = &self->slots[start_on_handle(self, SFTP_READ) % MAX_UNDER_WAY];
        slot->wanted = (size_t)MIN_OF(self->end - self->offset, (uint64_t)PIECE);
        slot->taken = slot->data.size = 0;
        slot->answered = false;
        packet_add_number(&self->talk, self->offset, 8);
        packet_add_number(&self->talk, slot->wanted, 4);
        self->offset += slot->wanted;
    }
    self->depth = MIN_OF(self->depth * 2, (uint32_t)MAX_UNDER_WAY);
    return packet_flush(&self->talk, err);
}

static struct slot *oldest_slot(struct sftp *self)
{
    return &self->slots[(self->talk.last_id - self->under_way + 1) % MAX_UNDER_WAY];
}

static bool await_oldest(struct sftp *self, struct err *err)
{
    while (!oldest_slot(self)->answered) {
        struct packet reply;
        if (!packet_receive(&self->talk, &reply, err))
            return false;
        struct slot *slot = &self->slots[reply.id % MAX_UNDER_WAY];
        struct bytes data = reply.type == SFTP_DATA ? packet_take_string(&reply) : bytes_of("");
        reply.damaged |= self->talk.last_id - reply.id >= self->under_way || slot->answered || data.size > slot->wanted;
        if (!packet_expect(&reply, SFTP_DATA, err) && !has_status(err, SFTP_EOF))
            return false;
        buf_add_bytes(&slot->data, data);
        slot->answered = true;
        if (!buf_ok(&slot->data, err))
            return false;
    }
    return true;
}

/* After a short answer, the reads that are under way would leave a gap. So they are dropped and asked for again. */
static bool ask_afresh(struct sftp *self, bool at_end, struct err *err)
{
    for (; self->under_way > 0; self->under_way--)
        if (!await_oldest(self, err))
            return false;
    self->offset = self->delivered;
    self->depth = 1;
    if (at_end)
        self->end = self->delivered;
    return true;
}

static bool sftp_receive(struct link *link, char *out, size_t size, size_t *got, struct err *err)
{
    struct sftp *self = (struct sftp *)link;
    for (*got = 0; *got < size && self->delivered < self->end;) {
        if (!ask_ahead(self, err) || !await_oldest(self, err))
            return false;
        struct slot *slot = oldest_slot(self);
        size_t part = MIN_OF(size - *got, slot->data.size - slot->taken);
        memcpy(out + *got, buf_bytes(&slot->data).data + slot->taken, part);
        slot->taken += part;
        self->delivered += part;
        *got += part;
        if (slot->taken < slot->data.size)
            break;
        self->under_way--;
        if (slot->data.size < slot->wanted && !ask_afresh(self, slot->data.size == 0, err))
            return false;
    }
    return *got > 0 || close_handle(self, err);
}

static bool sftp_end_download(struct link *link, struct err *err)
{
    return ask_afresh((struct sftp *)link, true, err) && close_handle((struct sftp *)link, err);
}

static bool sftp_upload(struct link *link, const char *path, enum upload_mode mode, uint64_t offset, struct err *err)
{
    static const unsigned flags[] = {
        [UPLOAD_NEW] = CREATING | EXCLUSIVELY, [UPLOAD_REPLACE] = CREATING | TRUNCATING, [UPLOAD_RESUME] = 0};
    return open_file((struct sftp *)link, path, FOR_WRITING | flags[mode], offset, err);
}

static bool await_writes(struct sftp *self, uint32_t max_left, struct err *err)
{
    struct packet reply;
    for (; self->under_way > max_left; self->under_way--) {
        if (!packet_flush(&self->talk, err) || !packet_receive(&self->talk, &reply, err))
            return false;
        if (!packet_expect(&reply, SFTP_STATUS, err))
            return false;
    }
    return true;
}

static bool sftp_send(struct link *link, struct bytes data, struct err *err)
{
    struct sftp *self = (struct sftp *)link;
    for (size_t done = 0, part; done < data.size; done += part) {
        part = MIN_OF(data.size - done, (size_t)PIECE);
        (void)start_on_handle(self, SFTP_WRITE);
        packet_add_number(&self->talk, self->offset, 8);
        packet_add_string(&self->talk, (struct bytes){data.data + done, part});
        self->offset += part;
        self->under_way++;
        if (!packet_flush(&self->talk, err) || !await_writes(self, MAX_UNDER_WAY, err))
            return false;
    }
    return true;
}

static bool sftp_end_upload(struct link *link, struct err *err)
{
    struct sftp *self = (struct sftp *)link;
    if (!await_writes(self, 0, err))
        return false;
    if (self->talk.syncs) {
        (void)packet_start(&self->talk, SFTP_EXTENDED);
        packet_add_string(&self->talk, bytes_of("fsync@openssh.com"));
        packet_add_string(&self->talk, buf_bytes(&self->handle));
        if (!call_for_status(self, err))
            return false;
    }
    return close_handle(self, err);
}

static void sftp_close_link(struct link *link)
{
    struct sftp *self = (struct sftp *)link;
    session_close(link);
    for (size_t i = 0; i < MAX_UNDER_WAY; i++)
        buf_free(&self->slots[i].data);
    buf_free(&self->handle);
    buf_free(&self->talk.in);
    buf_free(&self->talk.out);
}

static void sftp_inspect(struct remote *remote)
{
    const char *key = ((struct ssh_server *)remote)->config->key_file;
    if (!is_blank(key) && access(key, R_OK) != 0)
        log_warn("%s.keyPath: cannot read %s on this machine", remote->store.host->path, key);
}

static void sftp_close(struct remote *remote)
{
    pthread_mutex_destroy(&((struct ssh_server *)remote)->login_lock);
}

struct store *sftp_store_open(const struct ftp_config *config, const struct host *host, struct err *err)
{
    static const struct protocol protocol = {
        .link_size = sizeof(struct sftp),
        .writes_anywhere = true,
        .open_link = session_open,
        .close_link = sftp_close_link,
        .interrupt = session_interrupt,
        .close = sftp_close,
        .inspect = sftp_inspect,
        .stat = sftp_stat,
        .list = sftp_list,
        .make_folder = sftp_make_folder,
        .rename = sftp_rename,
        .remove = sftp_remove,
        .download = sftp_download,
        .receive = sftp_receive,
        .end_download = sftp_end_download,
        .upload = sftp_upload,
        .send = sftp_send,
        .end_upload = sftp_end_upload,
    };
    struct ssh_server *self = remote_new(sizeof *self, &protocol, &config->network, host, err);
    if (!self)
        return NULL;
    pthread_mutex_init(&self->login_lock, NULL);
    self->config = config;
    self->port = config->port ? (int)config->port : SSH_PORT;
    self->remote.name = arena_printf(&self->remote.arena, "sftp://%s:%d", config->host, self->port);
    if (self->remote.name) {
        remote_identify(&self->remote, config->user);
        return &self->remote.store;
    }
    (void)err_no_memory(err);
    store_close(&self->remote.store);
    return NULL;
}
