/* text.h: numbers and names as people read them. */
#ifndef CLI_DISPLAY_TEXT_H
#define CLI_DISPLAY_TEXT_H

#include "base/buf.h"

/* Returned by value, so that one can be an argument of printf: text_count(n).text */
struct phrase {
    char text[40];
};

struct phrase text_count(uint64_t count);    /* "1,234,567" */
struct phrase text_size(double bytes);       /* "12.3 MB" */
struct phrase text_duration(double seconds); /* "0.02 s", "3 min 20 s" */

/* Appends `name` in exactly `width` terminal cells: padded, or cut with "...". Control characters are escaped. */
void text_add_cell(struct buf *out, const char *name, size_t width);
size_t text_width(const char *name);

#endif
