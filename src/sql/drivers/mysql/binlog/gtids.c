#include "sql/drivers/mysql/binlog/gtids.h"

#include <inttypes.h>

#include "base/number/number.h"
#include "codec/wire.h"

static struct gtid_range *ranges_of(const struct gtid_set *set)
{
    return (struct gtid_range *)(void *)set->ranges.data;
}

static size_t count_of(const struct gtid_set *set)
{
    return set->ranges.size / sizeof(struct gtid_range);
}

static int compare_sources(const struct gtid_range *a, const struct gtid_range *b)
{
    if (a->domain != b->domain)
        return a->domain < b->domain ? -1 : 1;
    int order = memcmp(a->uuid, b->uuid, sizeof a->uuid);
    return order != 0 ? order : strcmp(a->tag, b->tag);
}

static bool lies_before(const struct gtid_set *set, const struct gtid_range *a, const struct gtid_range *b)
{
    int order = compare_sources(a, b);
    return order < 0 || (order == 0 && !set->by_domain && a->last + 1 < b->first);
}

bool gtids_add(struct gtid_set *set, const struct gtid_range *range, struct err *err)
{
    if (!buf_reserve(&set->ranges, sizeof *range))
        return err_no_memory(err);
    struct gtid_range *ranges = ranges_of(set), merged = *range;
    size_t count = count_of(set), start = 0;
    while (start < count && lies_before(set, &ranges[start], range))
        start++;
    size_t end = start;
    for (; end < count && !lies_before(set, range, &ranges[end]); end++) {
        merged.first = MIN_OF(merged.first, ranges[end].first);
        merged.last = MAX_OF(merged.last, ranges[end].last);
    }
    memmove(&ranges[start + 1], &ranges[end], (count - end) * sizeof *range);
    ranges[start] = set->by_domain ? *range : merged;
    set->ranges.size = (start + 1 + count - end) * sizeof *range;
    return true;
}

bool gtids_contain(const struct gtid_set *set, const struct gtid_range *id)
{
    for (size_t i = 0; i < count_of(set); i++) {
        const struct gtid_range *range = &ranges_of(set)[i];
        if (compare_sources(range, id) == 0 && id->last <= range->last && (set->by_domain || id->last >= range->first))
            return true;
    }
    return false;
}

/* Gives how many numbers there are between dashes, or 0 if there is anything else. */
static size_t parse_numbers(struct bytes text, uint64_t numbers[3])
{
    size_t count = 0;
    for (struct bytes part; bytes_next_part(&text, '-', &part); count++)
        if (count == 3 || !uint_parse(part, &numbers[count]))
            return 0;
    return count;
}

static bool parse_uuid(struct bytes text, uint8_t uuid[16])
{
    size_t digits = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '-')
            continue;
        if (digits == 32 || hex_value(text.data[i]) < 0)
            return false;
        uuid[digits / 2] = (uint8_t)(uuid[digits / 2] << 4 | hex_value(text.data[i]));
        digits++;
    }
    return digits == 32;
}

static bool refuse_text(struct bytes text, struct err *err)
{
    return err_set(err, ERR_FATAL, "\"%.*s\" is not a GTID", BYTES_ARGS(text));
}

static bool parse_domain(struct gtid_set *set, struct bytes text, struct err *err)
{
    uint64_t numbers[3];
    if (parse_numbers(text, numbers) != 3)
        return refuse_text(text, err);
    struct gtid_range id = {
        .domain = (uint32_t)numbers[0], .server = (uint32_t)numbers[1], .first = numbers[2], .last = numbers[2]};
    return gtids_add(set, &id, err);
}

static bool parse_source(struct gtid_set *set, struct bytes text, struct err *err)
{
    struct gtid_range range = {0};
    struct bytes rest = text, part;
    if (!bytes_next_part(&rest, ':', &part) || !parse_uuid(part, range.uuid))
        return refuse_text(text, err);
    while (bytes_next_part(&rest, ':', &part)) {
        if (part.size > 0 && part.size <= GTID_TAG_MAX && !is_digit(*part.data)) {
            *(char *)mempcpy(range.tag, part.data, part.size) = '\0';
            continue;
        }
        uint64_t numbers[3];
        size_t count = parse_numbers(part, numbers);
        if (count == 0 || count == 3 || numbers[0] > numbers[count - 1])
            return refuse_text(text, err);
        range.first = numbers[0];
        range.last = numbers[count - 1];
        if (!gtids_add(set, &range, err))
            return false;
    }
    return true;
}

bool gtids_parse(struct gtid_set *set, const char *text, struct err *err)
{
    for (struct bytes rest = bytes_of(text), part; bytes_next_part(&rest, ',', &part);) {
        part = bytes_trim(part);
        if (part.size > 0 && !(set->by_domain ? parse_domain(set, part, err) : parse_source(set, part, err)))
            return false;
    }
    return true;
}

static void add_uuid(struct buf *out, const uint8_t uuid[16])
{
    for (size_t i = 0; i < 16; i++)
        buf_printf(out, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid[i]);
}

void gtids_add_text(struct buf *out, const struct gtid_set *set)
{
    for (size_t i = 0; i < count_of(set); i++) {
        const struct gtid_range *range = &ranges_of(set)[i];
        const char *comma = i > 0 ? "," : "";
        if (set->by_domain) {
            buf_printf(out, "%s%" PRIu32 "-%" PRIu32 "-%" PRIu64, comma, range->domain, range->server, range->last);
            continue;
        }
        if (i == 0 || compare_sources(range - 1, range) != 0) {
            buf_add_text(out, comma);
            add_uuid(out, range->uuid);
            buf_printf(out, "%s%s", *range->tag ? ":" : "", range->tag);
        }
        buf_printf(out, ":%" PRIu64, range->first);
        if (range->last > range->first)
            buf_printf(out, "-%" PRIu64, range->last);
    }
}

static void add_le64(struct buf *out, uint64_t value)
{
    value = htole64(value);
    buf_add(out, &value, sizeof value);
}

void gtids_add_encoded(struct buf *out, const struct gtid_set *set)
{
    const struct gtid_range *ranges = ranges_of(set);
    size_t count = count_of(set);
    uint64_t sources = 0;
    bool tagged = false;
    for (size_t i = 0; i < count; i++) {
        sources += i == 0 || compare_sources(&ranges[i - 1], &ranges[i]) != 0;
        tagged |= *ranges[i].tag != '\0';
    }
    add_le64(out, tagged ? UINT64_C(1) << 56 | sources << 8 | 1 : sources);
    for (size_t i = 0, end = 0; i < count;) {
        while (end < count && compare_sources(&ranges[i], &ranges[end]) == 0)
            end++;
        buf_add(out, ranges[i].uuid, sizeof ranges[i].uuid);
        if (tagged) {
            buf_add_char(out, (char)(strlen(ranges[i].tag) * 2));
            buf_add_text(out, ranges[i].tag);
        }
        add_le64(out, end - i);
        for (; i < end; i++) {
            add_le64(out, ranges[i].first);
            add_le64(out, ranges[i].last + 1);
        }
    }
}

void gtids_free(struct gtid_set *set)
{
    buf_free(&set->ranges);
}
