#include "serve/http/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <unistd.h>

#include "base/number/number.h"

enum { BACKLOG = 512, IPV4_AT = 12 };

static struct in6_addr as_ipv6(const struct sockaddr *address)
{
    struct in6_addr mapped = {.s6_addr = {[IPV4_AT - 2] = 0xFF, [IPV4_AT - 1] = 0xFF}};
    if (address->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)address)->sin6_addr;
    memcpy(mapped.s6_addr + IPV4_AT, &((const struct sockaddr_in *)address)->sin_addr, sizeof(struct in_addr));
    return mapped;
}

static bool bind_and_listen(int descriptor, const struct addrinfo *found, struct sockaddr_storage *bound)
{
    int yes = 1;
    socklen_t size = sizeof *bound;
    if (setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0)
        return false;
    if (bind(descriptor, found->ai_addr, found->ai_addrlen) != 0 || listen(descriptor, BACKLOG) != 0)
        return false;
    return getsockname(descriptor, (struct sockaddr *)bound, &size) == 0;
}

static int listen_on(const struct addrinfo *found, struct sockaddr_storage *bound)
{
    int descriptor = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0 || bind_and_listen(descriptor, found, bound))
        return descriptor;
    int cause = errno;
    (void)close(descriptor);
    errno = cause;
    return -1;
}

int address_listen(const char *address, struct sockaddr_storage *bound, struct err *err)
{
    const char *colon = strrchr(address, ':');
    int64_t port;
    if (!colon || !int_parse(bytes_of(colon + 1), &port) || port < 0 || port > UINT16_MAX) {
        err_record(err, ERR_CONFIG, "\"%s\" is not HOST:PORT", address);
        return -1;
    }
    AUTO_BUF host = {0};
    bool bracketed = address[0] == '[' && colon > address + 1 && colon[-1] == ']';
    buf_add_bytes(&host, bytes_between(address + bracketed, colon - bracketed));
    struct addrinfo *found;
    int failure = getaddrinfo(host.size > 0 ? buf_text(&host) : "0.0.0.0", colon + 1,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, &found);
    if (failure) {
        err_record(err, ERR_CONFIG, "cannot listen on %s: %s", address, gai_strerror(failure));
        return -1;
    }
    int descriptor = listen_on(found, bound);
    if (descriptor < 0) {
        err_record_errno(err, errno, "cannot listen on %s", address);
        err->kind = ERR_CONFIG;
    }
    freeaddrinfo(found);
    return descriptor;
}

static void find_own_address(struct in6_addr *ip)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return;
    const struct ifaddrs *one = all;
    while (one && (!one->ifa_addr || one->ifa_addr->sa_family != AF_INET ||
                   (one->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING))
        one = one->ifa_next;
    if (one)
        *ip = as_ipv6(one->ifa_addr);
    freeifaddrs(all);
}

void address_add(struct buf *out, const struct sockaddr_storage *address)
{
    struct in6_addr ip = as_ipv6((const struct sockaddr *)address);
    if (IN6_IS_ADDR_UNSPECIFIED(&ip) || (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr32[3] == 0))
        find_own_address(&ip);
    char text[INET6_ADDRSTRLEN] = "";
    bool four = IN6_IS_ADDR_V4MAPPED(&ip);
    (void)inet_ntop(four ? AF_INET : AF_INET6, ip.s6_addr + (four ? IPV4_AT : 0), text, sizeof text);
    buf_printf(out, "%s%s%s:%d", four ? "" : "[", text, four ? "" : "]",
               ntohs(((const struct sockaddr_in *)address)->sin_port));
}

bool network_parse(struct network *network, const char *text, struct err *err)
{
    const char *slash = strchrnul(text, '/');
    bool four = !strchr(text, ':');
    int64_t max_bits = four ? 32 : 128, bits = max_bits;
    AUTO_BUF address = {0};
    buf_printf(&address, "%s%.*s", four ? "::ffff:" : "", (int)(slash - text), text);
    if (inet_pton(AF_INET6, buf_text(&address), network->octets) != 1 ||
        (*slash && (!int_parse(bytes_of(slash + 1), &bits) || bits < 0 || bits > max_bits)))
        return err_set(err, ERR_CONFIG, "\"%s\" is not an address such as 10.0.0.7 or 10.0.0.0/8", text);
    network->bits = (int)(128 - max_bits + bits);
    return true;
}

bool network_has(const struct network *network, const struct sockaddr *address)
{
    struct in6_addr ip = as_ipv6(address);
    for (int bit = 0; bit < network->bits; bit++)
        if ((ip.s6_addr[bit / 8] ^ network->octets[bit / 8]) >> (7 - bit % 8) & 1)
            return false;
    return true;
}
