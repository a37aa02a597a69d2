#include "storage/remote/http_link.h"

bool http_link_open(struct link *link, struct err *err)
{
    return http_open(link_http(link), &link->control, link->remote->network.ca_file, err);
}

void http_link_close(struct link *link)
{
    http_close(link_http(link));
}

void http_link_interrupt(struct link *link)
{
    http_interrupt(link_http(link));
}

bool http_link_receive(struct link *link, char *out, size_t size, size_t *got, struct err *err)
{
    return http_receive(link_http(link), out, size, got, err);
}
