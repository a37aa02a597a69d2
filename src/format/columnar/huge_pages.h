/* huge_pages.h: zeroed memory straight from the system, in huge pages where it has them. They spare a fault for every
 * 4 KiB, and unlike aligned blocks of the heap they leave no holes behind. Sizes are multiples of HUGE_PAGE. */
#ifndef FORMAT_COLUMNAR_HUGE_PAGES_H
#define FORMAT_COLUMNAR_HUGE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

#define HUGE_PAGE ((size_t)2 << 20)

/* NULL when memory runs out. Without `eager` the pages stay small, for memory of which little may be used. */
void *huge_pages_map(size_t size, bool eager);
void huge_pages_unmap(void *pages, size_t size);

#endif
