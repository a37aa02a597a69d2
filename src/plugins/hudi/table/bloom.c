#include "plugins/hudi/table/bloom.h"

#include "codec/base64.h"
#include "plugins/hudi/table/columns.h"
#include "plugins/hudi/table/log_file.h"

#define FILTER_KEY "org.apache.hudi.bloomfilter"
#define KIND_KEY "hoodie_bloom_filter_type_code"
#define MIN_KEY "hoodie_min_record_key"
#define MAX_KEY "hoodie_max_record_key"
#define DYNAMIC "DYNAMIC_V0"

/* A full row of the filter has one false positive in 50,000. */
enum { HASHES = 10, BITS_PER_KEY = 24, ROW_BITS = 1 << 20, ROW_KEYS = ROW_BITS / BITS_PER_KEY, MIN_BITS = 1024 };
enum { HEAD_SIZE = 13, MURMUR = 1, MAX_HASHES = 64 };

/* MurmurHash2 as Hadoop has it, whose last bytes are signed and in reverse. */
static inline uint32_t murmur(struct bytes key, uint32_t seed)
{
    const uint32_t multiplier = 0x5BD1E995;
    uint32_t hash = seed ^ (uint32_t)key.size;
    size_t at = 0;
    for (; at + 4 <= key.size; at += 4) {
        uint32_t word = load_le32(key.data + at) * multiplier;
        hash = hash * multiplier ^ (word ^ word >> 24) * multiplier;
    }
    for (size_t i = at; i < key.size; i++)
        hash ^= (uint32_t)(int8_t)key.data[i] << 8 * (key.size - 1 - i);
    if (at < key.size)
        hash *= multiplier;
    hash = (hash ^ hash >> 13) * multiplier;
    return hash ^ hash >> 15;
}

static inline void hash_key(struct bytes key, uint32_t *magnitudes, size_t count)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < count; i++) {
        hash = murmur(key, hash);
        magnitudes[i] = (int32_t)hash < 0 ? -hash : hash;
    }
}

void key_range_add(struct key_range *range, struct bytes key)
{
    struct buf *ends[] = {&range->min, &range->max};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (!range->known || hudi_compare_text(key, buf_bytes(ends[i])) * (i == 0 ? -1 : 1) > 0)
            buf_set(ends[i], key);
    }
    range->known = true;
}

void key_range_free(struct key_range *range)
{
    buf_free(&range->min);
    buf_free(&range->max);
}

static void add_head(struct buf *out, uint32_t bits)
{
    buf_add_be32(out, UINT32_MAX);
    buf_add_be32(out, HASHES);
    buf_add_char(out, MURMUR);
    buf_add_be32(out, bits);
}

static uint32_t waiting_keys(const struct key_summary *summary)
{
    return (uint32_t)(summary->hashes.size / (HASHES * sizeof(uint32_t)));
}

static void end_row(struct key_summary *summary, uint32_t bits)
{
    add_head(&summary->rows, bits);
    uint8_t *row = (uint8_t *)buf_reserve(&summary->rows, bits / 8);
    if (!row)
        return;
    memset(row, 0, bits / 8);
    const uint32_t *hashes = (const uint32_t *)summary->hashes.data;
    for (size_t i = 0; i < summary->hashes.size / sizeof *hashes; i++)
        row[(hashes[i] & (bits - 1)) / 8] |= (uint8_t)(1U << hashes[i] % 8);
    summary->rows.size += bits / 8;
    summary->row_count++;
    summary->hashes.size = 0;
}

void key_summary_add(struct key_summary *summary, struct bytes key)
{
    uint32_t hashes[HASHES];
    if (waiting_keys(summary) == ROW_KEYS)
        end_row(summary, ROW_BITS);
    hash_key(key, hashes, HASHES);
    buf_add(&summary->hashes, hashes, sizeof hashes);
    key_range_add(&summary->range, key);
}

bool key_summary_write(struct key_summary *summary, struct parquet_writer *writer, struct err *err)
{
    uint32_t last_keys = waiting_keys(summary), bits = summary->row_count > 0 ? ROW_BITS : MIN_BITS;
    while (bits < last_keys * BITS_PER_KEY)
        bits *= 2;
    end_row(summary, bits);
    AUTO_BUF filter = {0};
    AUTO_BUF text = {0};
    add_head(&filter, bits);
    buf_add_be32(&filter, bits / BITS_PER_KEY);
    buf_add_be32(&filter, last_keys);
    buf_add_be32(&filter, summary->row_count);
    buf_add_bytes(&filter, buf_bytes(&summary->rows));
    base64_encode(&text, buf_bytes(&filter));
    parquet_add_metadata(writer, FILTER_KEY, buf_bytes(&text));
    parquet_add_metadata(writer, KIND_KEY, bytes_of(DYNAMIC));
    if (summary->range.known) {
        parquet_add_metadata(writer, MIN_KEY, buf_bytes(&summary->range.min));
        parquet_add_metadata(writer, MAX_KEY, buf_bytes(&summary->range.max));
    }
    return buf_ok(&summary->hashes, err) && buf_ok(&summary->rows, err) && buf_ok(&filter, err) && buf_ok(&text, err) &&
           buf_ok(&summary->range.min, err) && buf_ok(&summary->range.max, err);
}

void key_summary_free(struct key_summary *summary)
{
    key_range_free(&summary->range);
    buf_free(&summary->hashes);
    buf_free(&summary->rows);
}

struct filter {
    uint32_t hashes, bits, row_count;
    size_t row_size; /* With its head. */
    const char *rows;
};

/* False if the filter has a form that we do not know. */
static bool parse_filter(struct bytes content, bool dynamic, struct filter *filter)
{
    struct wire in = wire_of(content);
    bool known = wire_be32(&in) == UINT32_MAX;
    filter->hashes = wire_be32(&in);
    known &= wire_byte(&in) == MURMUR;
    filter->bits = wire_be32(&in);
    filter->row_size = HEAD_SIZE + ((size_t)filter->bits + 7) / 8;
    (void)wire_take(&in, dynamic ? 2 * sizeof(uint32_t) : 0);
    filter->row_count = dynamic ? wire_be32(&in) : 1;
    filter->rows = dynamic ? in.at : content.data;
    return known && !in.failed && filter->hashes <= MAX_HASHES && filter->bits > 0 && filter->row_count > 0 &&
           filter->row_count * filter->row_size == (size_t)(in.end - filter->rows);
}

static bool filter_has(const struct filter *filter, struct bytes key)
{
    uint32_t places[MAX_HASHES];
    hash_key(key, places, filter->hashes);
    for (size_t row = 0; row < filter->row_count; row++) {
        const char *bits = filter->rows + row * filter->row_size + HEAD_SIZE;
        size_t i = 0;
        while (i < filter->hashes && bits[places[i] % filter->bits / 8] & 1 << places[i] % filter->bits % 8)
            i++;
        if (i == filter->hashes)
            return true;
    }
    return false;
}

bool bloom_may_hold(const struct table_file *file, const struct key_range *range, const struct bytes *keys,
                    size_t count)
{
    struct bytes least = parquet_metadata(file, MIN_KEY), most = parquet_metadata(file, MAX_KEY);
    struct bytes text = parquet_metadata(file, FILTER_KEY), kind = parquet_metadata(file, KIND_KEY);
    if (least.data && most.data && range->known &&
        (hudi_compare_text(buf_bytes(&range->max), least) < 0 || hudi_compare_text(buf_bytes(&range->min), most) > 0))
        return false;
    AUTO_BUF content = {0};
    struct filter filter;
    if (!keys || !text.data || !buf_reserve(&content, text.size) || !base64_decode(text, content.data, &content.size) ||
        !parse_filter(buf_bytes(&content), bytes_is(kind, DYNAMIC), &filter))
        return true;
    for (size_t i = 0; i < count; i++)
        if (filter_has(&filter, keys[i]))
            return true;
    return false;
}
