#include "base/time/zone_names.h"

#include <stdlib.h>
#include <time.h>

#include "base/bytes.h"
#include "base/small_file.h"

enum { LARGEST_LIST = 1 << 20, NAME_FIELD = 2 };

static int64_t sample_time(size_t index)
{
    return 1 + (int64_t)index * ZONE_SAMPLE_STEP;
}

/* Stops counting at `enough`. */
static size_t count_differences(const struct zone *zone, const int32_t *offsets, size_t enough)
{
    size_t count = 0;
    for (size_t i = 0; i < ZONE_SAMPLE_COUNT && count < enough; i++)
        count += zone_offset_at(zone, sample_time(i)) != offsets[i];
    return count;
}

/* A line of zone1970.tab has countries, coordinates and the name, with tabs between them. */
static struct bytes name_in(struct bytes line)
{
    struct bytes field = {0};
    for (int i = 0; i <= NAME_FIELD; i++)
        if (line.size == 0 || line.data[0] == '#' || !bytes_next_part(&line, '\t', &field))
            return (struct bytes){0};
    return field;
}

static const char *find_region(const struct zone *zone, const int32_t *offsets, struct arena *arena, struct err *err)
{
    AUTO_BUF path = {0};
    AUTO_BUF list = {0};
    buf_printf(&path, "%s/zone1970.tab", zone_folder());
    if (!small_file_read(buf_text(&path), LARGEST_LIST, &list, err))
        return NULL;
    size_t today = MIN_OF((size_t)(time(NULL) / ZONE_SAMPLE_STEP), (size_t)ZONE_SAMPLE_COUNT - 1);
    size_t fewest = ZONE_SAMPLE_COUNT / 20;
    const char *best = NULL;
    for (struct bytes rest = buf_bytes(&list), line; fewest > 0 && bytes_next_part(&rest, '\n', &line);) {
        AUTO_ARENA scratch = {0};
        struct bytes name = name_in(line);
        const char *text = name.size > 0 ? arena_copy(&scratch, name.data, name.size) : NULL;
        const struct zone *region = text ? zone_open(&scratch, text, err) : NULL;
        if (!region || zone_offset_at(region, sample_time(today)) != offsets[today])
            continue;
        size_t differences = count_differences(region, offsets, fewest);
        if (differences < fewest) {
            fewest = differences;
            best = arena_string(arena, text);
        }
    }
    if (!best)
        err_record(err, ERR_CONFIG, "the zone \"%s\" is like none in this machine's tzdata; name the one to use",
                   zone_name(zone));
    return best;
}

const char *zone_find_name(const struct zone *zone, struct arena *arena, struct err *err)
{
    int32_t offsets[ZONE_SAMPLE_COUNT];
    bool fixed = true;
    for (size_t i = 0; i < ZONE_SAMPLE_COUNT; i++) {
        offsets[i] = zone_offset_at(zone, sample_time(i));
        fixed &= offsets[i] == offsets[0];
    }
    const char *name = zone_name(zone);
    bool is_region = strchr(name, '/') && !starts_with(name, "Etc/") && zone_open(arena, name, err);
    if (!is_region && !fixed)
        return find_region(zone, offsets, arena, err);
    int minutes = abs(offsets[0]) / 60;
    if (is_region)
        name = arena_string(arena, name);
    else if (minutes == 0)
        name = "UTC";
    else
        name = arena_printf(arena, "GMT%c%02d:%02d", offsets[0] < 0 ? '-' : '+', minutes / 60, minutes % 60);
    if (!name)
        (void)err_no_memory(err);
    return name;
}
