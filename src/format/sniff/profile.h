/* profile.h: reads every row, for the evidence on each column and to learn how the file uses quotes. */
#ifndef FORMAT_SNIFF_PROFILE_H
#define FORMAT_SNIFF_PROFILE_H

#include "format/sniff/column.h"
#include "format/sniff/layout.h"

struct profile {
    struct table_shape shape;
    struct date_forms forms;
    struct column_evidence *columns;
    size_t count;
    uint64_t rows;
};

/* Also sets the quoting in the sniffer's config, and what becomes of empty, short and long rows. */
MUST_USE bool sniff_profile(struct sniffer *sniffer, struct table_shape shape, struct profile *profile,
                            struct err *err);

#endif
