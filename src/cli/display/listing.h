/* listing.h: shows the tables of a side, or their columns, in aligned columns. */
#ifndef CLI_DISPLAY_LISTING_H
#define CLI_DISPLAY_LISTING_H

#include "tools/tables/tables.h"

void listing_describe_tables(struct buf *out, const struct table_listing *listing);
void listing_describe_columns(struct buf *out, const struct table_listing *listing);

#endif
