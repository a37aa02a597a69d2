/* Any bytes are read as ORC or refused by name, within the memory limit. */
#include "../unit/format/table_trials.h"
#include "format/orc/orc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_table(orc_open, (struct bytes){(const char *)data, size}, NULL);
    return 0;
}
