#include "format/parquet/chunk_writer.h"

#include <zlib.h>

#include "base/time/datetime.h"
#include "data/uuid.h"
#include "format/columnar/scaled.h"
#include "format/parquet/hybrid.h"

enum { PAGE_ROWS = 20 * GATHER_STEP, PAGE_BYTES = 1024 * 1024, DICTIONARY_BYTES = 1024 * 1024 };

static bool holds_words(const struct parquet_node *node)
{
    return node->physical < PHYSICAL_BINARY && node->physical != PHYSICAL_INT96;
}

static enum bounds_order order_of(const struct parquet_node *node)
{
    static const enum bounds_order orders[] = {ORDER_SIGNED, ORDER_SIGNED, ORDER_SIGNED, ORDER_NONE,
                                               ORDER_FLOAT,  ORDER_DOUBLE, ORDER_BYTES,  ORDER_BYTES};
    if (node->physical == PHYSICAL_FIXED && node->as.logical == LOGICAL_DECIMAL)
        return ORDER_SIGNED_BYTES;
    return node->as.is_unsigned ? ORDER_UNSIGNED : orders[node->physical];
}

void chunk_writer_init(struct chunk_writer *self, const struct field *field, struct page_tools *tools)
{
    *self = (struct chunk_writer){field, node_of_field(field), tools, .indexing = field->type != TYPE_BOOL};
    self->order = order_of(&self->node);
}

void chunk_writer_free(struct chunk_writer *self)
{
    buf_free(&self->levels);
    buf_free(&self->values);
    buf_free(&self->pages.spans);
    dictionary_free(&self->dictionary);
    bounds_free(&self->bounds);
}

static void make_words(const struct chunk_writer *self, struct gathered *step)
{
    const union cell *cells = step->cells;
    uint64_t *words = step->words;
    size_t count = step->count;
    int scale = self->node.as.scale;
    enum type type = self->field->type;
    if (type == TYPE_FLOAT) {
        for (size_t i = 0; i < count; i++)
            words[i] = float_to_bits(cells[i].real);
    } else if (type == TYPE_DECIMAL) {
        for (size_t i = 0; i < count; i++)
            words[i] = (uint64_t)scaled_parse(cells[i].bytes, scale);
    } else if (type == TYPE_DATE) {
        for (size_t i = 0; i < count; i++)
            words[i] = (uint64_t)datetime_days(&cells[i].datetime);
    } else if (type == TYPE_TIME) {
        for (size_t i = 0; i < count; i++)
            words[i] = cells[i].natural / powers_of_ten[9 - scale];
    } else if (type_holds_datetime(type)) {
        for (size_t i = 0; i < count; i++) {
            uint32_t nanos = cells[i].datetime.nanos;
            words[i] =
                (uint64_t)datetime_seconds(&cells[i].datetime) * powers_of_ten[scale] + (scale == 6   ? nanos / 1000
                                                                                         : scale == 3 ? nanos / 1000000
                                                                                                      : nanos);
        }
    } else {
        for (size_t i = 0; i < count; i++)
            words[i] = cells[i].natural;
    }
}

static void put_fixed(const struct chunk_writer *self, const union cell *cell, char *out, size_t width)
{
    if (self->field->type == TYPE_DECIMAL) {
        scaled_parse_bytes(cell->bytes, self->node.as.scale, out, width);
    } else if (self->field->type == TYPE_UUID) {
        (void)uuid_parse(cell->bytes, out);
    } else if (self->field->type == TYPE_BYTES) {
        size_t size = MIN_OF(cell->bytes.size, width);
        memset(mempcpy(out, cell->bytes.data, size), 0, width - size);
    } else {
        put_le32(put_le64(out, (uint64_t)datetime_nanos_of_day(&cell->datetime)),
                 (uint32_t)(datetime_days(&cell->datetime) + JULIAN_DAY_OF_1970));
    }
}

static bool make_values(const struct chunk_writer *self, struct gathered *step, struct err *err)
{
    size_t width = node_width(&self->node);
    char *out = buf_reserve(&self->tools->made, step->count * width);
    if (!out)
        return buf_ok(&self->tools->made, err);
    for (size_t i = 0; i < step->count; i++, out += width) {
        if (width > 0)
            put_fixed(self, &step->cells[i], out, width);
        step->values[i] = width > 0 ? (struct bytes){out, width} : step->cells[i].bytes;
    }
    return true;
}

static void add_plain_words(struct buf *buf, const uint64_t *words, size_t count, size_t width)
{
    char *out = buf_reserve(buf, count * width);
    if (!out)
        return;
    for (size_t i = 0; i < count; i++)
        out = width == 4 ? put_le32(out, (uint32_t)words[i]) : put_le64(out, words[i]);
    buf_end_at(buf, out);
}

static void add_plain_values(struct buf *buf, const struct bytes *values, size_t count, bool with_sizes)
{
    size_t total = 4 * count;
    for (size_t i = 0; i < count; i++)
        total += values[i].size;
    char *out = buf_reserve(buf, total);
    if (!out)
        return;
    for (size_t i = 0; i < count; i++)
        out = mempcpy(with_sizes ? put_le32(out, (uint32_t)values[i].size) : out, values[i].data, values[i].size);
    buf_end_at(buf, out);
}

static size_t dictionary_size(const struct chunk_writer *self)
{
    size_t count = self->dictionary.count;
    if (holds_words(&self->node))
        return count * node_width(&self->node);
    return self->dictionary.bytes.size + (self->node.physical == PHYSICAL_BINARY ? 4 * count : 0);
}

/* Compresses `body`, and appends it to `out` under a header. */
static bool add_page(struct chunk_writer *self, struct spooled *out, struct bytes body, enum page_type type,
                     size_t count, enum parquet_encoding encoding, struct err *err)
{
    struct page_tools *tools = self->tools;
    struct bytes packed = body;
    if (tools->coder.codec != BLOCK_NONE) {
        if (!block_compress(&tools->coder, body, &tools->packed, err))
            return false;
        packed = buf_bytes(&tools->packed);
    }
    AUTO_BUF head = {0};
    struct thrift_out header = {&head, 0};
    thrift_put_int(&header, 1, THRIFT_I32, type);
    thrift_put_int(&header, 2, THRIFT_I32, (int64_t)body.size);
    thrift_put_int(&header, 3, THRIFT_I32, (int64_t)packed.size);
    thrift_put_int(&header, 4, THRIFT_I32, (int32_t)crc32_z(0, (const Bytef *)packed.data, packed.size));
    struct thrift_out details = thrift_put_struct(&header, type == PAGE_DATA ? 5 : 7);
    thrift_put_int(&details, 1, THRIFT_I32, (int64_t)count);
    thrift_put_int(&details, 2, THRIFT_I32, encoding);
    for (int id = 3; type == PAGE_DATA && id <= 4; id++)
        thrift_put_int(&details, id, THRIFT_I32, ENCODING_RLE);
    thrift_end(details);
    thrift_end(header);
    if (!buf_ok(&head, err) || !spool_add(&tools->spool, out, buf_bytes(&head), err) ||
        !spool_add(&tools->spool, out, packed, err))
        return false;
    self->plain_size += head.size + body.size;
    tools->plain_total += body.size;
    tools->packed_total += packed.size;
    buf_clear(&tools->packed);
    buf_clear(&tools->plain);
    return true;
}

static void add_levels(const struct chunk_writer *self, struct buf *body)
{
    buf_add_le32(body, 0);
    if (self->page_nulls > 0) {
        hybrid_write(body, (const uint32_t *)self->levels.data, self->page_rows, 1);
    } else {
        buf_add_varint(body, self->page_rows << 1);
        buf_add_char(body, 1);
    }
    if (!body->failed)
        put_le32(body->data, (uint32_t)body->size - 4);
}

static bool end_page(struct chunk_writer *self, struct err *err)
{
    struct buf *body = &self->tools->plain;
    if (self->page_rows == 0)
        return true;
    if (self->node.repetition == OPTIONAL)
        add_levels(self, body);
    const uint32_t *numbers = (const uint32_t *)self->values.data;
    size_t count = self->page_rows - self->page_nulls;
    bool indexed = self->indexing && self->dictionary.count > 0;
    if (indexed) {
        int width = MAX_OF(bits_needed(self->dictionary.count - 1), 1);
        buf_add_char(body, (char)width);
        hybrid_write(body, numbers, count, width);
    } else if (self->node.physical == PHYSICAL_BOOLEAN) {
        hybrid_pack(body, numbers, count, 1);
    } else {
        buf_add_bytes(body, buf_bytes(&self->values));
    }
    buf_clear(&self->values);
    *(indexed ? &self->has_indexed_page : &self->has_plain_page) = true;
    size_t rows = self->page_rows;
    self->levels.size = self->page_rows = self->page_nulls = 0;
    return buf_ok(body, err) && add_page(self, &self->pages, buf_bytes(body), PAGE_DATA, rows,
                                         indexed ? ENCODING_PLAIN_DICTIONARY : ENCODING_PLAIN, err);
}

static void note_levels(struct chunk_writer *self, const struct gathered *step, size_t rows)
{
    size_t nulls = rows - step->count, known = self->levels.size / sizeof(uint32_t);
    size_t wanted = self->page_nulls + nulls > 0 ? self->page_rows + rows : 0;
    if (wanted > 0 && buf_reserve(&self->levels, (wanted - known) * sizeof(uint32_t))) {
        uint32_t *levels = (uint32_t *)self->levels.data;
        for (; known < self->page_rows; known++)
            levels[known] = 1;
        for (size_t row = 0; row < rows; row++)
            levels[known + row] = step->types[row] != TYPE_NULL;
        self->levels.size = wanted * sizeof(uint32_t);
    }
    self->page_rows += rows;
    self->page_nulls += nulls;
    self->rows += rows;
    self->nulls += nulls;
}

/* Only values that are new to the dictionary can move the bounds. */
static bool add_indexes(struct chunk_writer *self, struct gathered *step, struct err *err)
{
    struct dictionary *dictionary = &self->dictionary;
    uint32_t known = dictionary->count;
    bool words = holds_words(&self->node);
    if (!(words ? dictionary_add_words(dictionary, step->words, step->count, step->indexes)
                : gather_indexes(step, dictionary, &self->bounds, self->order)))
        return err_no_memory(err);
    buf_add(&self->values, step->indexes, step->count * sizeof(uint32_t));
    if (words && dictionary->count > known)
        bounds_add_words(&self->bounds, self->order, dictionary_words(dictionary) + known, dictionary->count - known);
    return true;
}

static void add_plain(struct chunk_writer *self, struct gathered *step)
{
    if (!holds_words(&self->node)) {
        bounds_add_bytes(&self->bounds, self->order, step->values, step->count);
        add_plain_values(&self->values, step->values, step->count, self->node.physical == PHYSICAL_BINARY);
        return;
    }
    bounds_add_words(&self->bounds, self->order, step->words, step->count);
    if (self->node.physical != PHYSICAL_BOOLEAN) {
        add_plain_words(&self->values, step->words, step->count, node_width(&self->node));
        return;
    }
    for (size_t i = 0; i < step->count; i++)
        step->indexes[i] = (uint32_t)step->words[i];
    buf_add(&self->values, step->indexes, step->count * sizeof(uint32_t));
}

static bool stop_indexing(struct chunk_writer *self, struct err *err)
{
    bool ended = end_page(self, err);
    self->indexing = false;
    dictionary_close(&self->dictionary);
    return ended;
}

/* Whether a value is so large that it would fill the dictionary alone, and only be copied once more on its way. */
static bool has_huge_value(const struct gathered *step)
{
    bool huge = false;
    for (size_t i = 0; i < step->count; i++)
        huge |= step->values[i].size >= DICTIONARY_BYTES;
    return huge;
}

bool chunk_writer_add(struct chunk_writer *self, const struct column *column, size_t first, size_t rows,
                      struct err *err)
{
    struct gathered *step = &self->tools->step;
    if (!gather(step, self->field, column, first, rows, err))
        return false;
    if (holds_words(&self->node))
        make_words(self, step);
    else if (!make_values(self, step, err) || (self->indexing && has_huge_value(step) && !stop_indexing(self, err)))
        return false;
    note_levels(self, step, rows);
    if (!self->indexing)
        add_plain(self, step);
    else if (!add_indexes(self, step, err))
        return false;
    if (!buf_ok(&self->values, err) || !buf_ok(&self->levels, err))
        return false;
    if (self->indexing && dictionary_size(self) >= DICTIONARY_BYTES)
        return stop_indexing(self, err);
    return (self->page_rows < PAGE_ROWS && self->values.size < PAGE_BYTES) || end_page(self, err);
}

struct chunk_sizes chunk_writer_sizes(const struct chunk_writer *self)
{
    size_t indexes = self->values.size / sizeof(uint32_t) * (size_t)bits_needed(self->dictionary.count | 1) / 8;
    bool numbered = self->indexing || self->node.physical == PHYSICAL_BOOLEAN;
    return (struct chunk_sizes){self->pages.size, dictionary_size(self) + (numbered ? indexes : self->values.size),
                                self->pages.size + self->values.size + self->levels.size +
                                    dictionary_memory(&self->dictionary)};
}

static bool add_dictionary_page(struct chunk_writer *self, struct spooled *out, struct err *err)
{
    const struct dictionary *dictionary = &self->dictionary;
    struct buf *body = &self->tools->plain;
    if (holds_words(&self->node))
        add_plain_words(body, dictionary_words(dictionary), dictionary->count, node_width(&self->node));
    for (uint32_t i = 0; !holds_words(&self->node) && i < dictionary->count; i++)
        add_plain_values(body, (struct bytes[]){dictionary_entry(dictionary, i)}, 1,
                         self->node.physical == PHYSICAL_BINARY);
    return buf_ok(body, err) &&
           add_page(self, out, buf_bytes(body), PAGE_DICTIONARY, dictionary->count, ENCODING_PLAIN_DICTIONARY, err);
}

static void put_bound(const struct chunk_writer *self, struct thrift_out *out, int id, bool least)
{
    if (!holds_words(&self->node)) {
        thrift_put_binary(out, id, buf_bytes(least ? &self->bounds.min_bytes : &self->bounds.max_bytes));
        return;
    }
    size_t width = MAX_OF(node_width(&self->node), 1);
    uint64_t word = least ? self->bounds.least : self->bounds.most, sign = UINT64_C(1) << (8 * width - 1);
    /* The format wants a bound of zero to cover both zeros. */
    if ((self->order == ORDER_FLOAT || self->order == ORDER_DOUBLE) && (word & ~sign) == 0)
        word = least ? sign : 0;
    char plain[sizeof word];
    put_le64(plain, word);
    thrift_put_binary(out, id, (struct bytes){plain, width});
}

static void put_statistics(const struct chunk_writer *self, struct thrift_out out)
{
    bool known = bounds_known(&self->bounds);
    /* Old readers know only the first pair, which is right where the order is signed. */
    if (known && holds_words(&self->node) && self->order != ORDER_UNSIGNED) {
        put_bound(self, &out, 1, false);
        put_bound(self, &out, 2, true);
    }
    thrift_put_int(&out, 3, THRIFT_I64, (int64_t)self->nulls);
    if (known) {
        put_bound(self, &out, 5, false);
        put_bound(self, &out, 6, true);
    }
    thrift_end(out);
}

static void put_encodings(const struct chunk_writer *self, struct thrift_out *out)
{
    thrift_put_list(out, 2, THRIFT_I32, 1 + (size_t)self->has_indexed_page + self->has_plain_page);
    buf_add_varint(out->buf, zigzag(ENCODING_RLE));
    if (self->has_indexed_page)
        buf_add_varint(out->buf, zigzag(ENCODING_PLAIN_DICTIONARY));
    if (self->has_plain_page)
        buf_add_varint(out->buf, zigzag(ENCODING_PLAIN));
}

static void put_chunk(const struct chunk_writer *self, struct buf *footer, uint64_t offset, size_t dictionary_bytes)
{
    static const enum codec_number codecs[BLOCK_LZO + 1] = {
        [BLOCK_SNAPPY] = CODEC_SNAPPY, [BLOCK_GZIP] = CODEC_GZIP,     [BLOCK_ZSTD] = CODEC_ZSTD,
        [BLOCK_LZ4] = CODEC_LZ4,       [BLOCK_BROTLI] = CODEC_BROTLI,
    };
    struct thrift_out chunk = {footer, 0};
    thrift_put_int(&chunk, 2, THRIFT_I64, (int64_t)offset);
    struct thrift_out out = thrift_put_struct(&chunk, 3);
    thrift_put_int(&out, 1, THRIFT_I32, self->node.physical);
    put_encodings(self, &out);
    thrift_put_list(&out, 3, THRIFT_BINARY, 1);
    buf_add_varint(footer, self->node.name.size);
    buf_add_bytes(footer, self->node.name);
    thrift_put_int(&out, 4, THRIFT_I32, codecs[self->tools->coder.codec]);
    thrift_put_int(&out, 5, THRIFT_I64, (int64_t)self->rows);
    thrift_put_int(&out, 6, THRIFT_I64, (int64_t)self->plain_size);
    thrift_put_int(&out, 7, THRIFT_I64, (int64_t)(dictionary_bytes + self->pages.size));
    thrift_put_int(&out, 9, THRIFT_I64, (int64_t)(offset + dictionary_bytes));
    if (dictionary_bytes > 0)
        thrift_put_int(&out, 11, THRIFT_I64, (int64_t)offset);
    put_statistics(self, thrift_put_struct(&out, 12));
    thrift_end(out);
    thrift_end(chunk);
}

bool chunk_writer_flush(struct chunk_writer *self, struct output *output, uint64_t *offset, uint64_t *plain_size,
                        struct buf *footer, struct err *err)
{
    struct spooled dictionary = {0};
    bool written = end_page(self, err) && (!self->has_indexed_page || add_dictionary_page(self, &dictionary, err));
    if (written)
        written = spooled_write(&dictionary, output, err) && spooled_write(&self->pages, output, err);
    buf_free(&dictionary.spans);
    if (!written)
        return false;
    put_chunk(self, footer, *offset, dictionary.size);
    *offset += dictionary.size + self->pages.size;
    *plain_size += self->plain_size;
    chunk_writer_free(self);
    chunk_writer_init(self, self->field, self->tools);
    return true;
}
