#include "storage/sftp/session.h"

#include <errno.h>
#include <fcntl.h>
#include <libssh/libssh.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/shared_library.h"

/* clang-format off */
#define SSH_FUNCTIONS(X) \
    X(new) X(free) X(options_set) X(connect) X(get_error) X(is_connected) X(get_server_publickey) X(key_free) \
    X(get_publickey_hash) X(get_fingerprint_hash) X(clean_pubkey_hash) X(string_free_char) \
    X(session_is_known_server) X(session_update_known_hosts) X(pki_import_privkey_file) X(userauth_publickey) \
    X(userauth_publickey_auto) X(userauth_password) X(userauth_kbdint) X(userauth_kbdint_getnprompts) \
    X(userauth_kbdint_setanswer) X(channel_new) X(channel_open_session) X(channel_request_subsystem) \
    X(channel_write) X(channel_read_timeout) X(channel_is_eof)
/* clang-format on */

static struct libssh {
#define MEMBER(name) __typeof__(ssh_##name) *(name);
    SSH_FUNCTIONS(MEMBER)
} ssh;

enum { LOOK_EVERY_MS = 100, MAX_PROMPTS = 3, NO_LIMIT_SECONDS = 1000000 };

bool session_open(struct link *link, struct err *err)
{
#define SYMBOL(name) {"ssh_" #name, offsetof(struct libssh, name)},
    static const struct shared_symbol symbols[] = {SSH_FUNCTIONS(SYMBOL){0}};
    static const char *const files[] = {"libssh.so.4", NULL};
    static struct shared_library library = {.files = files, .symbols = symbols, .functions = &ssh};
    struct session *self = (struct session *)link;
    pthread_mutex_init(&self->lock, NULL);
    self->fd = -1;
    return shared_library_load(&library, err);
}

void session_interrupt(struct link *link)
{
    struct session *self = (struct session *)link;
    pthread_mutex_lock(&self->lock);
    if (self->fd >= 0)
        (void)shutdown(self->fd, SHUT_RDWR);
    pthread_mutex_unlock(&self->lock);
}

static void replace_socket(struct session *self, int fd)
{
    pthread_mutex_lock(&self->lock);
    if (self->fd >= 0)
        (void)close(self->fd);
    self->fd = fd;
    pthread_mutex_unlock(&self->lock);
}

void session_close(struct link *link)
{
    struct session *self = (struct session *)link;
    session_interrupt(link);
    if (self->ssh)
        ssh.free(self->ssh);
    replace_socket(self, -1);
    pthread_mutex_destroy(&self->lock);
}

static bool out_of_time(const struct session *self, int64_t since)
{
    return self->link.control.interrupted || (self->link.control.timeout_ms > 0 &&
                                              clock_nanos() - since >= self->link.control.timeout_ms * NANOS_PER_MILLI);
}

/* Gives 0 or an errno. */
static int connect_to(struct session *self, const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1, number = 0;
    if (fd < 0)
        return errno;
    replace_socket(self, fd);
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    (void)setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    if (connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)
        return errno;
    for (int64_t start = clock_nanos(); poll(&(struct pollfd){fd, POLLOUT, 0}, 1, LOOK_EVERY_MS) <= 0;)
        if (out_of_time(self, start))
            return ETIMEDOUT;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &number, &(socklen_t){sizeof number}) == 0 ? number : errno;
}

static bool connect_socket(struct session *self, const struct ssh_server *server, struct err *err)
{
    char port[16];
    (void)snprintf(port, sizeof port, "%d", server->port);
    struct addrinfo *addresses;
    int failure = getaddrinfo(server->config->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (failure != 0)
        return err_set(err, ERR_TRANSIENT, "cannot find the host: %s", gai_strerror(failure));
    failure = EHOSTUNREACH;
    for (const struct addrinfo *address = addresses; address && failure != 0; address = address->ai_next)
        failure = connect_to(self, address);
    freeaddrinfo(addresses);
    if (failure == 0)
        return true;
    (void)err_errno(err, failure, "cannot connect");
    err->kind = ERR_TRANSIENT;
    return false;
}

static bool broken(const struct session *self, struct err *err)
{
    const char *why = ssh.get_error(self->ssh);
    if (strstr(why, "no match for method"))
        return err_set(err, ERR_FATAL, "the server has no algorithm that we allow (see oldAlgorithms): %s", why);
    return err_set(err, ERR_TRANSIENT, "the connection failed%s%s", *why ? ": " : "", why);
}

/* AES comes first because processors do it in hardware. */
#define CIPHERS \
    "aes128-gcm@openssh.com,aes256-gcm@openssh.com,chacha20-poly1305@openssh.com,aes128-ctr,aes192-ctr,aes256-ctr"
#define OLD_CIPHERS CIPHERS ",aes128-cbc,aes192-cbc,aes256-cbc,3des-cbc"
#define OLD_MACS "hmac-sha2-256-etm@openssh.com,hmac-sha2-512-etm@openssh.com,hmac-sha2-256,hmac-sha2-512,hmac-sha1"
#define OLD_KEYS \
    "ssh-ed25519,ecdsa-sha2-nistp521,ecdsa-sha2-nistp384,ecdsa-sha2-nistp256,rsa-sha2-512,rsa-sha2-256,ssh-rsa"

static bool choose_algorithms(struct session *self, bool old)
{
    static const struct {
        enum ssh_options_e option;
        const char *usual, *old;
    } lists[] = {
        {SSH_OPTIONS_CIPHERS_C_S, CIPHERS, OLD_CIPHERS},
        {SSH_OPTIONS_CIPHERS_S_C, CIPHERS, OLD_CIPHERS},
        {SSH_OPTIONS_HMAC_C_S, NULL, OLD_MACS},
        {SSH_OPTIONS_HMAC_S_C, NULL, OLD_MACS},
        {SSH_OPTIONS_HOSTKEYS, NULL, OLD_KEYS},
        {SSH_OPTIONS_PUBLICKEY_ACCEPTED_TYPES, NULL, OLD_KEYS},
        {SSH_OPTIONS_KEY_EXCHANGE, NULL,
         "curve25519-sha256,ecdh-sha2-nistp256,diffie-hellman-group-exchange-sha256,diffie-hellman-group14-sha256,"
         "diffie-hellman-group14-sha1,diffie-hellman-group-exchange-sha1,diffie-hellman-group1-sha1"},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const char *list = old ? lists[i].old : lists[i].usual;
        if (list && ssh.options_set(self->ssh, lists[i].option, list) != 0)
            return false;
    }
    return true;
}

static void set_time_limit(struct session *self)
{
    long seconds =
        self->link.control.timeout_ms > 0 ? (long)(self->link.control.timeout_ms + 999) / 1000 : NO_LIMIT_SECONDS;
    (void)ssh.options_set(self->ssh, SSH_OPTIONS_TIMEOUT, &seconds);
}

static bool shake_hands(struct session *self, const struct ssh_server *server, struct err *err)
{
    const struct ftp_config *config = server->config;
    if (!(self->ssh = ssh.new()))
        return err_no_memory(err);
    bool reads_config = false;
    if (ssh.options_set(self->ssh, SSH_OPTIONS_PROCESS_CONFIG, &reads_config) != 0 ||
        ssh.options_set(self->ssh, SSH_OPTIONS_HOST, config->host) != 0 ||
        ssh.options_set(self->ssh, SSH_OPTIONS_PORT, &server->port) != 0 ||
        ssh.options_set(self->ssh, SSH_OPTIONS_USER, config->user) != 0 ||
        !choose_algorithms(self, config->old_algorithms) ||
        (!is_blank(config->known_hosts) &&
         ssh.options_set(self->ssh, SSH_OPTIONS_KNOWNHOSTS, config->known_hosts) != 0))
        return err_set(err, ERR_CONFIG, "%s", ssh.get_error(self->ssh));
    set_time_limit(self);
    /* libssh closes its descriptor on any fault, after which an interruption could hit another's socket. */
    int copy = fcntl(self->fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return err_errno(err, errno, "cannot connect");
    (void)ssh.options_set(self->ssh, SSH_OPTIONS_FD, &copy);
    return ssh.connect(self->ssh) == SSH_OK || broken(self, err);
}

static bool take_fingerprint(struct session *self, char *out, size_t size, struct err *err)
{
    ssh_key key = NULL;
    unsigned char *hash = NULL;
    size_t hash_size;
    char *text = NULL;
    if (ssh.get_server_publickey(self->ssh, &key) == SSH_OK &&
        ssh.get_publickey_hash(key, SSH_PUBLICKEY_HASH_SHA256, &hash, &hash_size) == 0)
        text = ssh.get_fingerprint_hash(SSH_PUBLICKEY_HASH_SHA256, hash, hash_size);
    bool taken = text && snprintf(out, size, "%s", text) > 0;
    ssh.string_free_char(text);
    ssh.clean_pubkey_hash(&hash);
    ssh.key_free(key);
    return taken || err_set(err, ERR_FATAL, "cannot read the server's host key");
}

static bool check_host_key(struct session *self, const struct ftp_config *config, struct err *err)
{
    char key[80];
    const char *file = is_blank(config->known_hosts) ? "~/.ssh/known_hosts" : config->known_hosts;
    if (!take_fingerprint(self, key, sizeof key, err))
        return false;
    if (!is_blank(config->host_key))
        return bytes_is(bytes_trim(bytes_of(config->host_key)), key) ||
               err_set(err, ERR_FATAL, "the server's host key is %s, not the one in hostKey", key);
    if (config->host_key_check == HOST_KEY_OFF)
        return true;
    enum ssh_known_hosts_e known = ssh.session_is_known_server(self->ssh);
    if (known == SSH_KNOWN_HOSTS_OK)
        return true;
    if (known == SSH_KNOWN_HOSTS_CHANGED || known == SSH_KNOWN_HOSTS_OTHER)
        return err_set(err, ERR_FATAL,
                       "the server's host key has changed to %s, so it may be an impostor; if the change "
                       "is expected, remove the old key from %s",
                       key, file);
    if (known == SSH_KNOWN_HOSTS_ERROR)
        return err_set(err, ERR_FATAL, "cannot check the host key against %s: %s", file, ssh.get_error(self->ssh));
    if (config->host_key_check == HOST_KEY_STRICT)
        return err_set(err, ERR_FATAL, "the server's host key %s is not in %s; add it, or give it as hostKey", key,
                       file);
    if (ssh.session_update_known_hosts(self->ssh) != SSH_OK)
        return err_set(err, ERR_FATAL,
                       "the server's host key %s cannot be saved in %s; give it as hostKey, or set knownHosts", key,
                       file);
    log_warn("%s was not known; its host key %s is now in %s", self->link.remote->name, key, file);
    return true;
}

/* Servers that use PAM often take a password only as the answer to a prompt. */
static int try_password(struct session *self, const char *password)
{
    int result = ssh.userauth_password(self->ssh, NULL, password);
    if (result != SSH_AUTH_DENIED)
        return result;
    for (int round = 0; (result = ssh.userauth_kbdint(self->ssh, NULL, NULL)) == SSH_AUTH_INFO; round++) {
        int prompts = ssh.userauth_kbdint_getnprompts(self->ssh);
        if (round == MAX_PROMPTS || prompts > 1 ||
            (prompts == 1 && ssh.userauth_kbdint_setanswer(self->ssh, 0, password) < 0))
            return SSH_AUTH_DENIED;
    }
    return result;
}

static bool log_in(struct session *self, const struct ftp_config *config, struct err *err)
{
    bool has_password = config->password && *config->password;
    /* Without a passphrase, libssh would ask on the terminal. */
    const char *passphrase = config->key_passphrase ? config->key_passphrase : "";
    int result = SSH_AUTH_DENIED;
    if (!is_blank(config->key_file)) {
        ssh_key key = NULL;
        if (access(config->key_file, R_OK) != 0)
            return err_errno(err, errno, "cannot read the key %s", config->key_file);
        if (ssh.pki_import_privkey_file(config->key_file, passphrase, NULL, NULL, &key) != SSH_OK)
            return err_set(err, ERR_FATAL, "%s is no private key, or keyPass is not its passphrase", config->key_file);
        result = ssh.userauth_publickey(self->ssh, NULL, key);
        ssh.key_free(key);
    } else if (!has_password) {
        result = ssh.userauth_publickey_auto(self->ssh, NULL, passphrase);
    }
    if (has_password && (result == SSH_AUTH_DENIED || result == SSH_AUTH_PARTIAL))
        result = try_password(self, config->password);
    if (result == SSH_AUTH_ERROR || result == SSH_AUTH_AGAIN)
        return broken(self, err);
    return result == SSH_AUTH_SUCCESS || err_set(err, ERR_FATAL, "the login as %s was refused", config->user);
}

static bool connect_and_log_in(struct session *self, const struct ssh_server *server, struct err *err)
{
    if (!connect_socket(self, server, err))
        return false;
    if (self->link.control.interrupted)
        return err_set(err, ERR_CANCELLED, "stopped");
    if (!shake_hands(self, server, err) || !check_host_key(self, server->config, err))
        return false;
    return log_in(self, server->config, err);
}

bool session_connect(struct session *self, struct err *err)
{
    struct ssh_server *server = (struct ssh_server *)self->link.remote;
    pthread_mutex_lock(&server->login_lock);
    bool in = connect_and_log_in(self, server, err);
    pthread_mutex_unlock(&server->login_lock);
    if (!in)
        return false;
    if (!(self->channel = ssh.channel_new(self->ssh)) || ssh.channel_open_session(self->channel) != SSH_OK)
        return broken(self, err);
    if (ssh.channel_request_subsystem(self->channel, "sftp") == SSH_OK)
        return true;
    return ssh.is_connected(self->ssh) ? err_set(err, ERR_FATAL, "the server does not offer SFTP") : broken(self, err);
}

static bool silent(const struct session *self, struct err *err)
{
    return err_set(err, ERR_TRANSIENT, "the server was silent for %g s", (double)self->link.control.timeout_ms / 1000);
}

bool session_write(struct session *self, struct bytes data, struct err *err)
{
    set_time_limit(self);
    int64_t start = clock_nanos();
    int count = ssh.channel_write(self->channel, data.data, (uint32_t)data.size);
    watch_tick(self->link.control.watch);
    if (count < 0)
        return broken(self, err);
    return ((size_t)count == data.size && !out_of_time(self, start)) || silent(self, err);
}

bool session_read(struct session *self, char *out, size_t size, struct err *err)
{
    for (int64_t moved_at = clock_nanos(); size > 0;) {
        int count = ssh.channel_read_timeout(self->channel, out, (uint32_t)size, 0, LOOK_EVERY_MS);
        if (count > 0) {
            out += count;
            size -= (size_t)count;
            moved_at = clock_nanos();
            watch_tick(self->link.control.watch);
        } else if (count == SSH_ERROR || ssh.channel_is_eof(self->channel) || !ssh.is_connected(self->ssh)) {
            return broken(self, err);
        } else if (out_of_time(self, moved_at)) {
            return silent(self, err);
        }
    }
    return true;
}
