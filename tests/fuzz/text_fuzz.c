/* Any bytes give the same rows, or the same error, read at once, in a trickle, or in pieces.
 * The first byte chooses the layout, and the second the size of the reads and pieces. */
#include "../unit/format/text_properties.h"
#include "base/log.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    log_set_level(LOG_OFF);
    if (size >= 2 && !text_reads_agree(text_layouts[data[0] % COUNT_OF(text_layouts)],
                                       (struct bytes){(const char *)data + 2, size - 2}, 1 + (size_t)data[1]))
        abort();
    return 0;
}
