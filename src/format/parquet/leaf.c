#include "format/parquet/leaf.h"

#include <zlib.h>

#include "format/parquet/unfold.h"

enum { USUAL_HEADER = 256, LARGEST_HEADER = 16 * 1024 * 1024 };

struct page_header {
    int type, plain_size, packed_size, values, encoding;
    int definition_encoding, repetition_encoding; /* Version 1. */
    int definition_size, repetition_size;         /* Version 2. */
    bool stored, has_checksum;
    uint32_t checksum;
};

void leaf_init(struct leaf *leaf, struct parquet_file *file, struct parquet_node *node)
{
    *leaf = (struct leaf){.file = file, .rules = {node, values_field(node, &file->times).type, &file->times}};
}

void leaf_free(struct leaf *leaf)
{
    if (!leaf->file)
        return;
    struct room *rooms[] = {&leaf->range.room, &leaf->page, &leaf->unfolded, &leaf->dictionary.page,
                            &leaf->dictionary.entries};
    for (size_t i = 0; i < COUNT_OF(rooms); i++)
        room_free(rooms[i], &leaf->file->table.allowance);
    arena_free(&leaf->dictionary.arena);
}

bool leaf_plan(struct leaf *leaf, size_t part, struct err *err)
{
    const struct chunk *chunk = &leaf->file->chunks[part][leaf->rules.node->first_leaf];
    if (chunk->elsewhere)
        return err_set(err, ERR_FATAL, "it is encrypted or kept in another file, which is not supported");
    if (chunk->codec >= CODEC_COUNT)
        return err_set(err, ERR_FATAL, "compression codec %d is not known", chunk->codec);
    leaf->codec = chunk->codec;
    leaf->unloaded = chunk->values;
    leaf->left = 0;
    leaf->peeked = false;
    leaf->dictionary.values = (struct dictionary_entries){0};
    return ranges_plan(&leaf->file->table.ranges, &leaf->range, chunk->offset, chunk->size, err);
}

/* `members` gives the place of each count, by field id. */
static void read_details(struct thrift_in in, int *const *members, size_t count, struct page_header *header)
{
    enum { IS_COMPRESSED = 7 };
    while (thrift_next(&in)) {
        if (in.id > 0 && (size_t)in.id < count && members[in.id])
            *members[in.id] = thrift_count(&in);
        else if (in.id == IS_COMPRESSED)
            header->stored = !thrift_bool(&in);
        else
            thrift_skip(&in);
    }
}

static void read_header(struct wire *wire, struct page_header *header)
{
    enum { PACKED_SIZE = 3, CHECKSUM, DATA, DICTIONARY = 7, DATA_V2 };
    int *const sizes[] = {NULL, &header->type, &header->plain_size, &header->packed_size};
    int *const first[] = {NULL, &header->values, &header->encoding, &header->definition_encoding,
                          &header->repetition_encoding};
    int *const second[] = {
        NULL, &header->values, NULL, NULL, &header->encoding, &header->definition_size, &header->repetition_size};
    *header = (struct page_header){0};
    for (struct thrift_in in = thrift_start(wire); thrift_next(&in);) {
        header->has_checksum |= in.id == CHECKSUM;
        if (in.id > 0 && in.id <= PACKED_SIZE)
            *sizes[in.id] = thrift_count(&in);
        else if (in.id == CHECKSUM)
            header->checksum = (uint32_t)thrift_int(&in);
        else if (in.id == DATA || in.id == DICTIONARY)
            read_details(thrift_struct(&in), first, in.id == DATA ? COUNT_OF(first) : 3, header);
        else if (in.id == DATA_V2)
            read_details(thrift_struct(&in), second, COUNT_OF(second), header);
        else
            thrift_skip(&in);
    }
}

static bool take_page(struct leaf *leaf, struct page_header *header, struct bytes *body, struct err *err)
{
    struct ranges *ranges = &leaf->file->table.ranges;
    struct range *range = &leaf->range;
    if (range_left(range) == 0)
        return table_damaged(err, "there are fewer values than rows");
    /* A header does not say how long it is. */
    for (size_t wanted = USUAL_HEADER;; wanted = 4 * range->held.size) {
        if (!range_hold(ranges, range, wanted, err))
            return false;
        struct wire wire = wire_of(range->held);
        read_header(&wire, header);
        if (!wire.failed) {
            range_take(range, range->held.size - wire_left(&wire));
            break;
        }
        if (range->held.size >= MIN_OF(range_left(range), (uint64_t)LARGEST_HEADER))
            return table_damaged(err, "a page's header is not valid");
    }
    if ((uint64_t)header->packed_size > range_left(range))
        return table_damaged(err, "a page is larger than its column");
    if (!range_hold(ranges, range, (uint64_t)header->packed_size, err))
        return false;
    *body = range_take(range, (size_t)header->packed_size);
    return !header->has_checksum || crc32_z(0, (const Bytef *)body->data, body->size) == header->checksum ||
           table_damaged(err, "a page does not match its checksum");
}

/* Hadoop's framing: each run has its plain size, then blocks that have their packed sizes. */
static bool decompress_framed(struct block_coder *coder, struct bytes packed, char *out, size_t size, struct err *err)
{
    struct wire in = wire_of(packed);
    size_t done = 0;
    while (wire_left(&in) > 0) {
        size_t end = done + __builtin_bswap32(wire_le32(&in));
        for (size_t made = 0; done < end; done += made) {
            struct bytes block = wire_take(&in, __builtin_bswap32(wire_le32(&in)));
            if (in.failed || end > size || !block_decompress(coder, block, out + done, end - done, &made, err))
                return false;
        }
    }
    return done == size && !in.failed;
}

/* With `keep`, the result is in `room` even if the page is not compressed. */
static bool decompress(struct leaf *leaf, struct bytes *data, size_t size, struct room *room, bool keep,
                       struct err *err)
{
    if (size == 0)
        data->size = 0;
    if (size == 0 || (leaf->codec == CODEC_NONE && !keep))
        return true;
    struct block_coder *coder = &leaf->file->coders[leaf->codec];
    if (!room_reserve(room, size, &leaf->file->table.allowance, err))
        return false;
    size_t made = size;
    /* Writers disagree on whether these two codecs are framed. */
    bool framed = (leaf->codec == CODEC_HADOOP_LZ4 || leaf->codec == CODEC_LZO) &&
                  decompress_framed(coder, *data, room->data, size, err);
    if (!framed && !block_decompress(coder, *data, room->data, size, &made, err))
        return false;
    *data = (struct bytes){room->data, size};
    return made == size || table_damaged(err, "a page is not of the size that it says");
}

static bool load_dictionary(struct leaf *leaf, const struct page_header *header, struct bytes body, struct err *err)
{
    struct leaf_dictionary *dictionary = &leaf->dictionary;
    struct allowance *allowance = &leaf->file->table.allowance;
    size_t count = (size_t)header->values, growth = values_growth(&leaf->rules);
    if (header->encoding > ENCODING_PLAIN_DICTIONARY || leaf->rules.type == TYPE_BOOL ||
        header->values > header->plain_size)
        return table_damaged(err, "a dictionary is not valid");
    size_t charge = growth > 0 ? count * growth + 3 * (size_t)header->plain_size : 0;
    if (!decompress(leaf, &body, (size_t)header->plain_size, &dictionary->page, true, err))
        return false;
    if (!room_reserve(&dictionary->entries, count * (sizeof(union cell) + 1), allowance, err))
        return false;
    if (charge > dictionary->charged && !allowance_take(allowance, charge - dictionary->charged, err))
        return false;
    dictionary->charged = MAX_OF(charge, dictionary->charged);
    arena_reset(&dictionary->arena);
    union cell *cells = (union cell *)dictionary->entries.data;
    struct cells out = {(uint8_t *)(cells + count), cells, &dictionary->arena, false};
    struct wire in = wire_of(body);
    if (!values_take(&leaf->rules, &in, count, true, &out, err))
        return false;
    dictionary->values = dictionary_entries_of(&out, count, leaf->rules.type);
    return true;
}

static struct hybrid take_levels(struct wire *in, unsigned highest, int encoding, size_t count)
{
    int width = bits_needed(highest);
    if (width == 0)
        return (struct hybrid){0};
    if (encoding == ENCODING_BIT_PACKED)
        return hybrid_of_run(wire_take(in, (count * (size_t)width + 7) / 8), width, RUN_PACKED_HIGH_FIRST);
    if (encoding != ENCODING_RLE)
        wire_fail(in);
    return hybrid_of(wire_take(in, wire_le32(in)), width);
}

static bool start_values(struct leaf *leaf, enum parquet_encoding encoding, struct bytes values, struct err *err)
{
    struct wire in = wire_of(values);
    leaf->source = FROM_PLAIN;
    if (leaf->rules.type == TYPE_BOOL && (encoding == ENCODING_PLAIN || encoding == ENCODING_RLE)) {
        leaf->source = FROM_BOOLEANS;
        leaf->indexes =
            encoding == ENCODING_PLAIN ? hybrid_of_run(values, 1, RUN_PACKED) : take_levels(&in, 1, encoding, 0);
    } else if (encoding == ENCODING_PLAIN_DICTIONARY || encoding == ENCODING_RLE_DICTIONARY) {
        int width = wire_byte(&in);
        if (width > 32)
            return table_damaged(err, "dictionary indexes are wider than 32 bits");
        leaf->source = FROM_DICTIONARY;
        leaf->indexes = hybrid_of(bytes_between(in.at, in.end), width);
    } else if (encoding != ENCODING_PLAIN && values.size > 0) {
        struct unfolding job = {leaf->rules.node, leaf->left, &leaf->unfolded, &leaf->file->scratch,
                                &leaf->file->table.allowance};
        if (!unfold_values(&job, encoding, &values, err))
            return false;
    }
    leaf->plain = wire_of(values);
    return true;
}

static bool load_data(struct leaf *leaf, const struct page_header *header, struct bytes body, struct err *err)
{
    const struct parquet_node *node = leaf->rules.node;
    size_t count = (size_t)header->values, size = (size_t)header->plain_size;
    if (count > leaf->unloaded)
        return table_damaged(err, "the pages have more values than their column");
    if (header->type == PAGE_DATA && !decompress(leaf, &body, size, &leaf->page, false, err))
        return false;
    struct wire in = wire_of(body);
    if (header->type == PAGE_DATA) {
        leaf->repetitions = take_levels(&in, node->repetition_level, header->repetition_encoding, count);
        leaf->definitions = take_levels(&in, node->definition_level, header->definition_encoding, count);
    } else {
        leaf->repetitions =
            hybrid_of(wire_take(&in, (uint64_t)header->repetition_size), bits_needed(node->repetition_level));
        leaf->definitions =
            hybrid_of(wire_take(&in, (uint64_t)header->definition_size), bits_needed(node->definition_level));
    }
    struct bytes values = bytes_between(in.at, in.end);
    size_t levels = body.size - values.size;
    if (in.failed || levels > size)
        return table_damaged(err, "a page's levels are cut short");
    if (header->type == PAGE_DATA_V2 && !header->stored &&
        !decompress(leaf, &values, size - levels, &leaf->page, false, err))
        return false;
    leaf->unloaded -= count;
    leaf->left = count;
    return start_values(leaf, (enum parquet_encoding)header->encoding, values, err);
}

bool leaf_load(struct leaf *leaf, struct err *err)
{
    while (leaf->left == 0) {
        struct page_header header;
        struct bytes body;
        if (!take_page(leaf, &header, &body, err))
            return false;
        if (header.type == PAGE_DICTIONARY && !load_dictionary(leaf, &header, body, err))
            return false;
        if ((header.type == PAGE_DATA || header.type == PAGE_DATA_V2) && !load_data(leaf, &header, body, err))
            return false;
    }
    return true;
}

size_t leaf_value_size(const struct leaf *leaf)
{
    if (!type_holds_bytes(leaf->rules.type))
        return 0;
    if (leaf->source == FROM_DICTIONARY)
        return leaf->dictionary.values.longest;
    return wire_left(&leaf->plain) / leaf->left + values_growth(&leaf->rules);
}

bool leaf_take_values(struct leaf *leaf, size_t count, struct cells *out, struct err *err)
{
    if (leaf->source == FROM_PLAIN)
        return count == 0 || values_take(&leaf->rules, &leaf->plain, count, false, out, err);
    uint32_t indexes[LEAF_STEP];
    if (!hybrid_take(&leaf->indexes, indexes, count))
        return table_damaged(err, "a page has fewer values than it says");
    if (leaf->source == FROM_DICTIONARY)
        return cells_look_up(&leaf->dictionary.values, indexes, count, out, err);
    memset(out->types, TYPE_BOOL, count);
    for (size_t i = 0; i < count; i++)
        out->cells[i].integer = indexes[i] != 0;
    return true;
}
