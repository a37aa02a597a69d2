#include "plugins/file/endpoint/formats.h"

#include "base/bytes.h"
#include "storage/store.h"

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

static struct bytes name_of(enum copy_format format)
{
    struct bytes rest = bytes_of(COPY_FORMAT_NAMES), name = {0};
    for (int i = 0; i <= (int)format; i++)
        (void)bytes_next_part(&rest, ' ', &name);
    return name;
}

static enum copy_format find_format(struct bytes text)
{
    struct bytes rest = bytes_of(COPY_FORMAT_NAMES), name;
    for (int i = 0; bytes_next_part(&rest, ' ', &name); i++)
        if (name.size == text.size && strncasecmp(name.data, text.data, text.size) == 0)
            return (enum copy_format)i;
    return COPY_UNKNOWN;
}

struct file_name copy_read_name(const char *path)
{
    struct file_name name = {bytes_of(path_name(path)), COPY_UNKNOWN, NULL};
    for (size_t i = 0; !name.compression && i < COUNT_OF(compressions); i++)
        if (take_ending(&name.stem, compressions[i].ending))
            name.compression = compressions[i].name;
    const char *dot = memrchr(name.stem.data, '.', name.stem.size);
    if (dot && dot > name.stem.data)
        name.format = find_format(bytes_between(dot + 1, name.stem.data + name.stem.size));
    if (name.format != COPY_UNKNOWN)
        name.stem = bytes_between(name.stem.data, dot);
    for (size_t i = 0; name.format == COPY_UNKNOWN && i < COUNT_OF(other_endings); i++)
        if (take_ending(&name.stem, other_endings[i].ending))
            name.format = other_endings[i].format;
    return name;
}

enum copy_format copy_parse_format(const char *text)
{
    return text ? find_format(bytes_of(text)) : COPY_UNKNOWN;
}

const char *copy_format_name(struct draft *draft, enum copy_format format)
{
    return draft_keep(draft, name_of(format));
}

const char *copy_format_option(struct draft *draft, enum copy_format format)
{
    return draft_keep(draft, name_of(format <= COPY_TSV ? COPY_CSV : format));
}

const char *copy_format_ending(struct draft *draft, enum copy_format format, const char *compression)
{
    for (size_t i = 0; compression && format < COPY_PARQUET && i < COUNT_OF(compressions); i++)
        if (strcasecmp(compressions[i].name, compression) == 0)
            return draft_printf(draft, ".%.*s.%s", BYTES_ARGS(name_of(format)), compressions[i].ending);
    return draft_printf(draft, ".%.*s", BYTES_ARGS(name_of(format)));
}
