/* pages.h: the files under pages/, which the build turns into C (cmake/embed.cmake). */
#ifndef SERVE_CONSOLE_PAGES_H
#define SERVE_CONSOLE_PAGES_H

#include <stddef.h>

struct page {
    const char *name;
    const unsigned char *data;
    size_t size;
};

extern const struct page console_pages[]; /* Ends with {0}. */

#endif
