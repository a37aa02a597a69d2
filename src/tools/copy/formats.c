#include "tools/copy/formats.h"

#include "base/bytes.h"
#include "storage/store.h"

static const char *const names[] = {"csv", "tsv", "jsonl", "parquet", "orc"};

static const struct {
    const char *ending;
    enum copy_format format;
} other_endings[] = {{"txt", COPY_CSV},      {"psv", COPY_CSV},    {"tab", COPY_TSV},
                     {"ndjson", COPY_JSONL}, {"json", COPY_JSONL}, {"pq", COPY_PARQUET}};

static const struct {
    const char *ending, *name;
} compressions[] = {{"gz", "gzip"},       {"bz2", "bzip2"}, {"zst", "zstd"},       {"zip", "zip"},
                    {"snappy", "snappy"}, {"lz4", "lz4"},   {"deflate", "deflate"}};

static bool take_ending(struct bytes *name, const char *ending)
{
    size_t size = strlen(ending);
    if (name->size < size + 2 || name->data[name->size - size - 1] != '.' ||
        strncasecmp(name->data + name->size - size, ending, size) != 0)
        return false;
    name->size -= size + 1;
    return true;
}

struct file_name copy_read_name(const char *path)
{
    struct file_name name = {bytes_of(path_name(path)), COPY_UNKNOWN, NULL};
    for (size_t i = 0; !name.compression && i < COUNT_OF(compressions); i++)
        if (take_ending(&name.stem, compressions[i].ending))
            name.compression = compressions[i].name;
    for (size_t i = 0; name.format == COPY_UNKNOWN && i < COUNT_OF(names); i++)
        if (take_ending(&name.stem, names[i]))
            name.format = (enum copy_format)i;
    for (size_t i = 0; name.format == COPY_UNKNOWN && i < COUNT_OF(other_endings); i++)
        if (take_ending(&name.stem, other_endings[i].ending))
            name.format = other_endings[i].format;
    return name;
}

enum copy_format copy_parse_format(const char *text)
{
    for (size_t i = 0; text && i < COUNT_OF(names); i++)
        if (strcasecmp(text, names[i]) == 0)
            return (enum copy_format)i;
    return COPY_UNKNOWN;
}

const char *copy_format_option(enum copy_format format)
{
    return names[format <= COPY_TSV ? COPY_CSV : format];
}

const char *copy_format_ending(struct draft *draft, enum copy_format format, const char *compression)
{
    for (size_t i = 0; compression && format < COPY_PARQUET && i < COUNT_OF(compressions); i++)
        if (strcasecmp(compressions[i].name, compression) == 0)
            return draft_printf(draft, ".%s.%s", names[format], compressions[i].ending);
    return draft_printf(draft, ".%s", names[format]);
}
