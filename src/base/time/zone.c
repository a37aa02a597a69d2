#include "base/time/zone.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buf.h"
#include "base/small_file.h"
#include "base/time/datetime.h"
#include "base/time/scanner.h"
#include "base/time/zone_rule.h"

enum { LARGEST_FILE = 128 * 1024, LONGEST_NAME = 128, TZIF_HEADER = 44, TZIF_TYPE = 6 };

struct zone {
    const char *name;
    int32_t first_offset;
    struct zone_transition *transitions;
    size_t count;
    bool has_rule; /* It takes over at the last transition. */
    struct zone_rule rule;
};

static struct zone *zone_new(struct arena *arena, const char *name, int32_t first_offset, size_t count)
{
    struct zone *zone = ARENA_NEW(arena, struct zone, 1);
    if (!zone)
        return NULL;
    zone->name = arena_string(arena, name);
    zone->first_offset = first_offset;
    zone->transitions = ARENA_NEW(arena, struct zone_transition, count);
    zone->count = count;
    return zone->name && zone->transitions ? zone : NULL;
}

const struct zone *zone_from_transitions(struct arena *arena, const char *name, int32_t first_offset,
                                         const struct zone_transition *transitions, size_t count)
{
    struct zone *zone = zone_new(arena, name, first_offset, count);
    if (zone && count > 0)
        memcpy(zone->transitions, transitions, count * sizeof *transitions);
    return zone;
}

const struct zone *zone_copy(struct arena *arena, const struct zone *zone)
{
    struct zone *copy =
        (struct zone *)zone_from_transitions(arena, zone->name, zone->first_offset, zone->transitions, zone->count);
    if (copy) {
        copy->has_rule = zone->has_rule;
        copy->rule = zone->rule;
    }
    return copy;
}

/* One header of a TZif file with its data. */
struct tzif_block {
    size_t time_size, time_count, type_count, leap_count;
    const char *times, *type_indexes, *types;
};

static uint32_t load_32(const char *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return be32toh(value);
}

static bool take_block(struct bytes *file, size_t time_size, struct tzif_block *block)
{
    if (file->size < TZIF_HEADER || memcmp(file->data, "TZif", 4) != 0)
        return false;
    const char *counts = file->data + 20;
    uint64_t leaps = load_32(counts + 8), times = load_32(counts + 12), types = load_32(counts + 16);
    uint64_t size = TZIF_HEADER + times * (time_size + 1) + types * TZIF_TYPE + leaps * (time_size + 4) +
                    load_32(counts) + load_32(counts + 4) + load_32(counts + 20);
    if (size > file->size)
        return false;
    *block = (struct tzif_block){time_size, times, types, leaps, .times = file->data + TZIF_HEADER};
    block->type_indexes = block->times + times * time_size;
    block->types = block->type_indexes + times;
    *file = (struct bytes){file->data + size, file->size - size};
    return true;
}

static bool read_offset(const struct tzif_block *block, size_t type, int32_t *offset)
{
    if (type >= block->type_count)
        return false;
    *offset = (int32_t)load_32(block->types + type * TZIF_TYPE);
    return *offset >= -ZONE_MAX_OFFSET && *offset <= ZONE_MAX_OFFSET;
}

static bool read_transitions(const struct tzif_block *block, struct zone *zone)
{
    for (size_t i = 0; i < zone->count; i++) {
        struct zone_transition *transition = &zone->transitions[i];
        const char *time = block->times + i * block->time_size;
        transition->at = block->time_size == 4 ? (int32_t)load_32(time)
                                               : (int64_t)((uint64_t)load_32(time) << 32 | load_32(time + 4));
        if (!read_offset(block, (unsigned char)block->type_indexes[i], &transition->offset) ||
            (i > 0 && transition->at <= transition[-1].at))
            return false;
    }
    return read_offset(block, 0, &zone->first_offset);
}

static bool read_footer(struct bytes footer, struct zone *zone)
{
    const char *end =
        footer.size >= 2 && footer.data[0] == '\n' ? memchr(footer.data + 1, '\n', footer.size - 1) : NULL;
    if (!end)
        return false;
    zone->has_rule = end > footer.data + 1;
    return !zone->has_rule || zone_rule_parse(bytes_between(footer.data + 1, end), &zone->rule);
}

const struct zone *zone_from_tzif(struct arena *arena, const char *name, struct bytes file, struct err *err)
{
    bool modern = file.size > 4 && file.data[4] != '\0';
    struct tzif_block block;
    if (take_block(&file, 4, &block) && (!modern || take_block(&file, 8, &block))) {
        if (block.leap_count > 0) {
            err_record(err, ERR_CONFIG, "the time zone \"%s\" counts leap seconds, which databases do not", name);
            return NULL;
        }
        struct zone *zone = zone_new(arena, name, 0, block.time_count);
        if (!zone) {
            err_no_memory(err);
            return NULL;
        }
        if (read_transitions(&block, zone) && (!modern || read_footer(file, zone)))
            return zone;
    }
    err_record(err, ERR_CONFIG, "the file of the time zone \"%s\" is not a valid TZif file", name);
    return NULL;
}

static const char *expand_short_id(const char *name)
{
    static const char *const ids[][2] = {
        {"ACT", "Australia/Darwin"},
        {"AET", "Australia/Sydney"},
        {"AGT", "America/Argentina/Buenos_Aires"},
        {"ART", "Africa/Cairo"},
        {"AST", "America/Anchorage"},
        {"BET", "America/Sao_Paulo"},
        {"BST", "Asia/Dhaka"},
        {"CAT", "Africa/Harare"},
        {"CNT", "America/St_Johns"},
        {"CST", "America/Chicago"},
        {"CTT", "Asia/Shanghai"},
        {"EAT", "Africa/Addis_Ababa"},
        {"ECT", "Europe/Paris"},
        {"EST", "-05:00"},
        {"HST", "-10:00"},
        {"IET", "America/Indiana/Indianapolis"},
        {"IST", "Asia/Kolkata"},
        {"JST", "Asia/Tokyo"},
        {"MIT", "Pacific/Apia"},
        {"MST", "-07:00"},
        {"NET", "Asia/Yerevan"},
        {"NST", "Pacific/Auckland"},
        {"PLT", "Asia/Karachi"},
        {"PNT", "America/Phoenix"},
        {"PRC", "Asia/Shanghai"},
        {"PRT", "America/Puerto_Rico"},
        {"PST", "America/Los_Angeles"},
        {"SST", "Pacific/Guadalcanal"},
        {"VST", "Asia/Ho_Chi_Minh"},
    };
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (strcmp(name, ids[i][0]) == 0)
            return ids[i][1];
    return name;
}

static bool parse_fixed(const char *name, int32_t *offset)
{
    struct scanner in = {name, name + strlen(name)};
    *offset = 0;
    bool prefixed = scan_text(&in, "GMT") || scan_text(&in, "UTC") || scan_text(&in, "UT");
    return (prefixed && scan_done(&in)) || offset_parse(bytes_between(in.at, in.end), offset);
}

/* Without dots, a name cannot leave the folder. "localtime" is a link to the machine's own zone. */
static bool is_file_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!is_word(*at) && !strchr("/+-", *at))
            return false;
    return is_word(name[0]) && strlen(name) <= LONGEST_NAME && strcmp(name, "localtime") != 0;
}

const char *zone_folder(void)
{
    const char *folder = secure_getenv("TZDIR");
    return is_blank(folder) ? "/usr/share/zoneinfo" : folder;
}

static bool read_zone_file(const char *name, struct buf *content)
{
    AUTO_BUF path = {0};
    buf_printf(&path, "%s/%s", zone_folder(), name);
    FILE *file = fopen(buf_text(&path), "rbe");
    if (!file)
        return false;
    char *room = buf_reserve(content, LARGEST_FILE);
    if (room)
        buf_end_at(content, room + fread(room, 1, LARGEST_FILE, file));
    bool read = !ferror(file);
    (void)fclose(file);
    return read;
}

const struct zone *zone_of_machine(struct arena *arena, struct err *err)
{
    const char *name = getenv("TZ");
    name = name ? name + (name[0] == ':') : "";
    if (*name && *name != '/')
        return zone_open(arena, name, err);
    AUTO_BUF content = {0};
    if (!small_file_read(*name ? name : "/etc/localtime", LARGEST_FILE, &content, err))
        return zone_open(arena, "UTC", err);
    return zone_from_tzif(arena, "local", buf_bytes(&content), err);
}

const struct zone *zone_open(struct arena *arena, const char *name, struct err *err)
{
    const char *id = expand_short_id(name);
    int32_t offset;
    if (parse_fixed(id, &offset)) {
        const struct zone *zone = zone_new(arena, name, offset, 0);
        if (!zone)
            err_no_memory(err);
        return zone;
    }
    AUTO_BUF content = {0};
    if (!is_file_name(id) || !read_zone_file(id, &content)) {
        err_record(err, ERR_CONFIG,
                   "unknown time zone \"%s\"; give an offset such as GMT+8, or a name from the tzdata package such as "
                   "Asia/Shanghai",
                   name);
        return NULL;
    }
    return buf_ok(&content, err) ? zone_from_tzif(arena, name, buf_bytes(&content), err) : NULL;
}

void zone_assign(const struct zone *zone, const struct zone *other)
{
    *(struct zone *)zone = *other;
}

const char *zone_name(const struct zone *zone)
{
    return zone->name;
}

bool zone_is_fixed(const struct zone *zone)
{
    return zone->count == 0 && !zone->rule.has_summer;
}

static struct zone_period period_at(const struct zone *zone, int64_t utc_seconds)
{
    const struct zone_transition *transitions = zone->transitions;
    size_t passed = 0, limit = zone->count;
    if (limit > 0 && transitions[limit - 1].at <= utc_seconds)
        passed = limit;
    while (passed < limit) {
        size_t middle = (passed + limit) / 2;
        if (transitions[middle].at <= utc_seconds)
            passed = middle + 1;
        else
            limit = middle;
    }
    int64_t start = passed > 0 ? transitions[passed - 1].at : INT64_MIN;
    if (passed == zone->count && zone->has_rule) {
        struct zone_period period = zone_rule_period(&zone->rule, utc_seconds);
        period.start = MAX_OF(period.start, start);
        return period;
    }
    return (struct zone_period){start, passed < zone->count ? transitions[passed].at : INT64_MAX,
                                passed > 0 ? transitions[passed - 1].offset : zone->first_offset};
}

int32_t zone_offset_at(const struct zone *zone, int64_t utc_seconds)
{
    return period_at(zone, utc_seconds).offset;
}

void zone_to_local(const struct zone *zone, struct datetime *when)
{
    if (datetime_is_real(when))
        datetime_shift(when, zone_offset_at(zone, zone_is_fixed(zone) ? 0 : datetime_seconds(when)));
}

enum local_time zone_to_utc(const struct zone *zone, struct datetime *when)
{
    if (!datetime_is_real(when))
        return LOCAL_UNIQUE;
    int64_t local = datetime_seconds(when);
    struct zone_period period = period_at(zone, local - ZONE_MAX_OFFSET);
    int32_t offset = period.offset;
    int readings = 0;
    for (;;) {
        int64_t utc = local - period.offset;
        if (readings == 0 && utc >= period.start)
            offset = period.offset;
        readings += utc >= period.start && utc < period.end;
        if (period.end > local + ZONE_MAX_OFFSET)
            break;
        period = period_at(zone, period.end);
    }
    datetime_shift(when, -(int64_t)offset);
    if (readings == 0)
        return LOCAL_SKIPPED;
    return readings == 1 ? LOCAL_UNIQUE : LOCAL_REPEATED;
}
