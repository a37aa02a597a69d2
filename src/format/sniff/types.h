/* types.h: chooses each column's name and type from the profile. Where one column is ambiguous, as 1/2/2024 is,
 * the other columns may decide it. */
#ifndef FORMAT_SNIFF_TYPES_H
#define FORMAT_SNIFF_TYPES_H

#include "format/sniff/profile.h"

/* Sets the text of NULL in the sniffer's config. Appends the reader's `column` list to `columns`, as JSON, and the same
 * in words to `summary`. */
MUST_USE bool sniff_types(struct sniffer *sniffer, struct profile *profile, struct buf *columns, struct buf *summary,
                          struct err *err);

#endif
