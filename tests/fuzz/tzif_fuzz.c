/* Any file, and any footer after a sound start, is refused or gives a zone in which local time leads back. */
#include <stdlib.h>

#include "base/buf.h"
#include "base/time/datetime.h"
#include "base/time/zone.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_file(struct bytes file)
{
    AUTO_ARENA arena = {0};
    struct err err;
    const struct zone *zone = zone_from_tzif(&arena, "fuzz", file, &err);
    for (int64_t seconds = -3000000000; zone && seconds < 5000000000; seconds += 199999991) {
        struct datetime when = datetime_from_seconds(seconds, 0);
        zone_to_local(zone, &when);
        enum local_time kind = zone_to_utc(zone, &when);
        if (kind == LOCAL_SKIPPED || (kind == LOCAL_UNIQUE && datetime_seconds(&when) != seconds))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char one_type[50] = {'T', 'Z', 'i', 'f', '2', [39] = 1};
    try_file((struct bytes){(const char *)data, size});
    AUTO_BUF file = {0};
    buf_add(&file, one_type, sizeof one_type);
    buf_add(&file, one_type, sizeof one_type);
    buf_add_char(&file, '\n');
    buf_add(&file, data, size);
    buf_add_char(&file, '\n');
    try_file(buf_bytes(&file));
    return 0;
}
