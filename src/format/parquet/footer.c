#include "format/parquet/footer.h"

enum { TRAILER_SIZE = 8, MAGIC_SIZE = 4 };

static void read_chunk_details(struct thrift_in in, struct chunk *chunk)
{
    enum { CODEC = 4, VALUES, SIZE = 7, DATA_OFFSET = 9, DICTIONARY_OFFSET = 11, STATISTICS };
    int64_t dictionary = 0;
    while (thrift_next(&in)) {
        const char *start = in.wire->at;
        if (in.id == CODEC)
            chunk->codec = thrift_count(&in);
        else if (in.id == VALUES || in.id == SIZE || in.id == DATA_OFFSET)
            *(in.id == VALUES ? &chunk->values
              : in.id == SIZE ? &chunk->size
                              : &chunk->offset) = (uint64_t)thrift_int(&in);
        else if (in.id == DICTIONARY_OFFSET)
            dictionary = thrift_int(&in);
        else
            thrift_skip(&in);
        if (in.id == STATISTICS)
            chunk->statistics = bytes_between(start, in.wire->at);
    }
    /* Some writers give 0 for a dictionary, or for data pages, that they do not have. */
    if (dictionary >= MAGIC_SIZE && ((uint64_t)dictionary < chunk->offset || chunk->offset == 0))
        chunk->offset = (uint64_t)dictionary;
}

static void read_chunk(struct wire *wire, struct chunk *chunk)
{
    enum { PATH = 1, DETAILS = 3, ENCRYPTION = 8 };
    for (struct thrift_in in = thrift_start(wire); thrift_next(&in);) {
        if (in.id == DETAILS)
            read_chunk_details(thrift_struct(&in), chunk);
        else if (in.id == PATH)
            chunk->elsewhere |= thrift_binary(&in).size > 0;
        else
            thrift_skip(&in);
        chunk->elsewhere |= in.id == ENCRYPTION;
    }
}

static bool read_group(struct parquet_file *file, struct wire *wire, size_t index, struct err *err)
{
    enum { COLUMNS = 1, ROWS = 3 };
    struct table_part *part = &file->table.parts[index];
    size_t count = 0;
    for (struct thrift_in in = thrift_start(wire); thrift_next(&in);) {
        if (in.id == ROWS) {
            part->rows = (uint64_t)thrift_int(&in);
        } else if (in.id == COLUMNS) {
            count = thrift_structs(&in);
            if (!(file->chunks[index] = TABLE_NEW(&file->table, struct chunk, count, err)))
                return false;
            for (size_t i = 0; i < count; i++) {
                read_chunk(wire, &file->chunks[index][i]);
                part->size += file->chunks[index][i].size;
            }
            part->offset = count > 0 ? file->chunks[index]->offset : 0;
        } else {
            thrift_skip(&in);
        }
    }
    return (count == file->nodes->leaf_count && part->rows <= INT64_MAX) ||
           table_damaged(err, "a row group does not match the schema");
}

/* Returns false unless the nodes from `index` on hold a whole tree. */
static bool link_tree(struct parquet_file *file, size_t index, const struct parquet_node *parent, size_t first_leaf,
                      int depth)
{
    if (index >= file->node_count || depth > TABLE_MAX_DEPTH)
        return false;
    struct parquet_node *node = &file->nodes[index];
    if (parent) {
        node->definition_level = parent->definition_level + (node->repetition != REQUIRED);
        node->repetition_level = parent->repetition_level + (node->repetition == REPEATED);
    }
    node->first_leaf = first_leaf;
    node->leaf_count = parent && node->physical != PHYSICAL_GROUP;
    for (size_t i = 0; i < node->child_count; i++) {
        size_t child = index + 1 + node->descendants;
        if (!link_tree(file, child, node, first_leaf + node->leaf_count, depth + 1))
            return false;
        node->descendants += 1 + file->nodes[child].descendants;
        node->leaf_count += file->nodes[child].leaf_count;
    }
    return node->leaf_count > 0 || !parent;
}

static bool read_schema(struct parquet_file *file, const struct thrift_in *in, struct err *err)
{
    file->node_count = thrift_structs(in);
    if (!(file->nodes = TABLE_NEW(&file->table, struct parquet_node, file->node_count, err)))
        return false;
    for (size_t i = 0; i < file->node_count; i++)
        node_read(in->wire, &file->nodes[i]);
    return (!in->wire->failed && link_tree(file, 0, NULL, 0, 0) && file->nodes->descendants + 1 == file->node_count) ||
           table_damaged(err, "the schema is not valid, or more than 100 levels deep");
}

static bool read_groups(struct parquet_file *file, const struct thrift_in *in, struct err *err)
{
    size_t count = thrift_structs(in);
    if (!(file->table.parts = TABLE_NEW(&file->table, struct table_part, count, err)) ||
        !(file->chunks = TABLE_NEW(&file->table, struct chunk *, count, err)))
        return false;
    for (file->table.part_count = 0; file->table.part_count < count; file->table.part_count++)
        if (!read_group(file, in->wire, file->table.part_count, err))
            return false;
    return true;
}

static bool read_metadata(struct parquet_file *file, const struct thrift_in *list, struct err *err)
{
    size_t count = thrift_structs(list);
    if (!(file->metadata = TABLE_NEW(&file->table, struct metadata_pair, count, err)))
        return false;
    file->metadata_count = count;
    for (struct metadata_pair *pair = file->metadata; pair < file->metadata + count; pair++) {
        pair->key = pair->value = bytes_of("");
        for (struct thrift_in in = thrift_start(list->wire); thrift_next(&in);)
            *(in.id == 1 ? &pair->key : &pair->value) = thrift_binary(&in);
    }
    return true;
}

static bool find_footer(struct ranges *ranges, struct bytes *footer, struct err *err)
{
    struct bytes tail;
    if (!ranges_tail(ranges, TRAILER_SIZE, &tail, err))
        return false;
    const char *magic = tail.size >= MAGIC_SIZE + TRAILER_SIZE ? tail.data + tail.size - MAGIC_SIZE : "none";
    if (memcmp(magic, "PARE", MAGIC_SIZE) == 0)
        return err_set(err, ERR_FATAL, "it is encrypted, which is not supported");
    if (memcmp(magic, PARQUET_MAGIC, MAGIC_SIZE) != 0)
        return err_set(err, ERR_FATAL, "it is not a Parquet file, or it is cut short: it does not end with PAR1");
    uint64_t size = load_le32(magic - 4);
    if (size + TRAILER_SIZE > ranges->file_size)
        return table_damaged(err, "the footer is larger than the file");
    if (!ranges_tail(ranges, size + TRAILER_SIZE, &tail, err))
        return false;
    *footer = (struct bytes){tail.data + tail.size - TRAILER_SIZE - size, size};
    return true;
}

bool footer_read(struct parquet_file *file, struct err *err)
{
    enum { SCHEMA = 2, ROWS, GROUPS, METADATA, CREATED_BY };
    struct bytes footer;
    if (!find_footer(&file->table.ranges, &footer, err))
        return false;
    struct wire wire = wire_of(footer);
    bool read = true;
    uint64_t rows = 0, found = 0;
    for (struct thrift_in in = thrift_start(&wire); read && thrift_next(&in);) {
        if (in.id == SCHEMA && !file->nodes)
            read = read_schema(file, &in, err);
        else if (in.id == ROWS)
            rows = (uint64_t)thrift_int(&in);
        else if (in.id == GROUPS && file->nodes)
            read = read_groups(file, &in, err);
        else if (in.id == METADATA)
            read = read_metadata(file, &in, err);
        else if (in.id == CREATED_BY)
            file->created_by = thrift_binary(&in);
        else
            thrift_skip(&in);
    }
    if (!read)
        return false;
    if (wire.failed || !file->chunks)
        return table_damaged(err, "the footer is not valid");
    for (size_t i = 0; i < file->table.part_count; i++)
        found += file->table.parts[i].rows;
    /* Some writers leave the total at 0. */
    return rows == 0 || rows == found ||
           table_damaged(err, "the row groups do not add up to the footer's count of rows");
}
