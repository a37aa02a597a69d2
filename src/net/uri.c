#include "net/uri.h"

#include "base/number/number.h"

void uri_split(const char *uri, struct bytes *scheme, struct bytes *authority, const char **path)
{
    const char *at = uri;
    while (is_word(*at))
        at++;
    *scheme = *authority = bytes_of("");
    *path = uri;
    if (at == uri || !starts_with(at, ":/"))
        return;
    *scheme = bytes_between(uri, at++);
    if (starts_with(at, "//")) {
        *authority = (struct bytes){at + 2, strcspn(at + 2, "/")};
        at += 2 + authority->size;
    }
    *path = *at ? at : "/";
}

bool uri_split_host(struct bytes authority, struct bytes *host, int *port)
{
    const char *colon = memrchr(authority.data, ':', authority.size), *end = authority.data + authority.size;
    *host = authority;
    if (!colon || end[-1] == ']')
        return true;
    *host = bytes_between(authority.data, colon);
    uint64_t number;
    if (!uint_parse(bytes_between(colon + 1, end), &number) || number == 0 || number > UINT16_MAX)
        return false;
    *port = (int)number;
    return true;
}
