#include "format/columnar/huge_pages.h"

#include <stdint.h>
#include <sys/mman.h>

void *huge_pages_map(size_t size, bool eager)
{
    char *wide = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)wide % HUGE_PAGE;
    if (before > 0)
        (void)munmap(wide, before);
    (void)munmap(wide + before + size, HUGE_PAGE - before);
    if (eager)
        (void)madvise(wide + before, size, MADV_HUGEPAGE);
    return wide + before;
}

void huge_pages_unmap(void *pages, size_t size)
{
    (void)munmap(pages, size);
}
