/* layout.h: finds the delimiter, a title and the header, from the first records. */
#ifndef FORMAT_SNIFF_LAYOUT_H
#define FORMAT_SNIFF_LAYOUT_H

#include "format/sniff/input.h"

/* The delimiter of a file with one column. */
#define NO_DELIMITER "\x1F"

struct table_shape {
    struct strings header; /* Empty if there is none. */
    size_t width;          /* The fields of the header, or of most rows. */
    size_t unnamed; /* 1 if the header lacks the first column, as R writes it; `header` then has a blank for it. */
};

/* Sets the delimiter, trimming and the lines to skip in the sniffer's config. */
MUST_USE bool sniff_layout(struct sniffer *sniffer, struct table_shape *shape, struct err *err);

#endif
