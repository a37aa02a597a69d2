#include <stdlib.h>
#include <zlib.h>

#include "base/buf.h"
#include "storage/archive/codec_stream.h"
#include "storage/archive/zip.h"

enum {
    LOCAL_SIZE = 30,
    CENTRAL_SIZE = 46,
    END_SIZE = 22,
    END64_SIZE = 56,
    LOCATOR_SIZE = 20,
    LONGEST_PART = 0xFFFF, /* Of a name, an extra field or a comment. */
    FLAG_ENCRYPTED = 1,
};

struct entry {
    const char *name;
    uint64_t flags, method, crc, stored_size, size, offset;
};

/* An entry's bytes as the archive holds them. */
struct stored {
    struct input input;
    struct input *archive;
    uint64_t offset, left;
};

struct zip {
    struct input content; /* The current entry, decompressed and checked. */
    struct input *archive, *decompressor;
    struct stored stored;
    struct entry entry;
    uint64_t size_read, crc_read;
    uint64_t directory_start, directory_next, directory_end;
    uint64_t entries, entries_seen;
    uint64_t stored_total;
    struct arena arena;
    char scratch[LOCATOR_SIZE + END_SIZE + 2 * LONGEST_PART];
};

static uint64_t number_at(const char *bytes, size_t width)
{
    uint64_t number = 0;
    while (width-- > 0)
        number = number << 8 | (unsigned char)bytes[width];
    return number;
}

static bool damaged(const char *name, const char *why, struct err *err)
{
    return err_set(err, ERR_FATAL, "%s: the zip archive is damaged: %s", name, why);
}

static bool read_end64(struct zip *zip, uint64_t offset, uint64_t *limit, uint64_t *directory_size, struct err *err)
{
    char end[END64_SIZE];
    if (offset >= *limit)
        return damaged(zip->archive->name, "its zip64 directory is missing", err);
    if (!input_read_range(zip->archive, offset, end, sizeof end, err))
        return false;
    if (number_at(end, 4) != ZIP_END64)
        return damaged(zip->archive->name, "its zip64 directory is missing", err);
    *limit = offset;
    zip->entries = number_at(end + 32, 8);
    *directory_size = number_at(end + 40, 8);
    zip->directory_start = number_at(end + 48, 8);
    return true;
}

static bool find_directory(struct zip *zip, uint64_t size, struct err *err)
{
    const char *name = zip->archive->name, *tail = zip->scratch, *end = NULL;
    size_t tail_size = (size_t)MIN_OF(size, (uint64_t)LOCATOR_SIZE + END_SIZE + LONGEST_PART);
    if (!input_read_range(zip->archive, size - tail_size, zip->scratch, tail_size, err))
        return false;
    for (size_t back = END_SIZE; !end && back <= tail_size; back++) {
        const char *at = tail + tail_size - back;
        if (number_at(at, 4) == ZIP_END && number_at(at + 20, 2) <= back - END_SIZE)
            end = at;
    }
    if (!end)
        return err_set(err, ERR_FATAL, "%s: the zip archive has no directory at its end: the file is truncated", name);
    if (number_at(end + 4, 2) != 0 && number_at(end + 4, 2) != 0xFFFF)
        return err_set(err, ERR_FATAL, "%s: zip archives of several volumes cannot be read; join them first", name);
    uint64_t limit = size - tail_size + (size_t)(end - tail), directory_size = number_at(end + 12, 4);
    zip->entries = number_at(end + 10, 2);
    zip->directory_start = number_at(end + 16, 4);
    if (end - tail >= LOCATOR_SIZE && number_at(end - LOCATOR_SIZE, 4) == ZIP_END64_LOCATOR &&
        !read_end64(zip, number_at(end - LOCATOR_SIZE + 8, 8), &limit, &directory_size, err))
        return false;
    /* This refuses archives that were joined end to end, which would otherwise give the entries of only one. */
    if (zip->directory_start > limit || directory_size != limit - zip->directory_start)
        return damaged(name, "its directory is not where it should be", err);
    zip->directory_next = zip->directory_start;
    zip->directory_end = limit;
    return true;
}

/* Each number that did not fit in 32 bits follows in the zip64 extra field, in a fixed order. */
static void widen(struct entry *entry, struct bytes extra)
{
    while (extra.size >= 4) {
        size_t size = (size_t)MIN_OF(number_at(extra.data + 2, 2), extra.size - 4);
        uint64_t *numbers[] = {&entry->size, &entry->stored_size, &entry->offset};
        for (size_t i = 0, used = 0; number_at(extra.data, 2) == ZIP_EXTRA_ZIP64 && i < COUNT_OF(numbers); i++) {
            if (*numbers[i] == UINT32_MAX && used + 8 <= size) {
                *numbers[i] = number_at(extra.data + 4 + used, 8);
                used += 8;
            }
        }
        extra = (struct bytes){extra.data + 4 + size, extra.size - 4 - size};
    }
}

static bool read_entry(struct zip *zip, struct err *err)
{
    char header[CENTRAL_SIZE];
    if (!input_read_range(zip->archive, zip->directory_next, header, sizeof header, err))
        return false;
    size_t name_size = number_at(header + 28, 2), extra_size = number_at(header + 30, 2);
    uint64_t rest = zip->directory_next + CENTRAL_SIZE;
    zip->directory_next = rest + name_size + extra_size + number_at(header + 32, 2);
    if (number_at(header, 4) != ZIP_CENTRAL_HEADER || zip->directory_next > zip->directory_end)
        return damaged(zip->archive->name, "its directory cannot be read", err);
    if (!input_read_range(zip->archive, rest, zip->scratch, name_size + extra_size, err))
        return false;
    arena_reset(&zip->arena);
    zip->entries_seen++;
    zip->entry = (struct entry){
        .name = arena_copy(&zip->arena, zip->scratch, name_size),
        .flags = number_at(header + 8, 2),
        .method = number_at(header + 10, 2),
        .crc = number_at(header + 16, 4),
        .stored_size = number_at(header + 20, 4),
        .size = number_at(header + 24, 4),
        .offset = number_at(header + 42, 4),
    };
    widen(&zip->entry, (struct bytes){zip->scratch + name_size, extra_size});
    return zip->entry.name ? true : err_no_memory(err);
}

static bool read_stored(struct input *input, char *out, size_t size, size_t *got, struct err *err)
{
    struct stored *self = (struct stored *)input;
    *got = (size_t)MIN_OF(size, self->left);
    self->offset += *got;
    self->left -= *got;
    return input_read_range(self->archive, self->offset - *got, out, *got, err);
}

static bool read_content(struct input *input, char *out, size_t size, size_t *got, struct err *err)
{
    struct zip *zip = (struct zip *)input;
    struct input *inner = zip->decompressor ? zip->decompressor : &zip->stored.input;
    if (!inner->calls->read(inner, out, size, got, err))
        return false;
    zip->size_read += *got;
    zip->crc_read = crc32_z(zip->crc_read, (const Bytef *)out, *got);
    if (zip->size_read > zip->entry.size || (*got == 0 && zip->size_read < zip->entry.size))
        return damaged(input->name, "the entry's size is wrong", err);
    if (zip->size_read == zip->entry.size && zip->crc_read != zip->entry.crc)
        return damaged(input->name, "the entry's CRC is wrong", err);
    return true;
}

static bool start_decompressor(struct zip *zip, struct err *err)
{
    const struct codec *codec = &deflate_codec;
    if (zip->entry.method == ZIP_STORED || zip->entry.stored_size == 0)
        return true;
    if (zip->entry.method == ZIP_BZIP2)
        codec = &bzip2_codec;
    else if (zip->entry.method == ZIP_ZSTD)
        codec = &zstd_codec;
    else if (zip->entry.method != ZIP_DEFLATE)
        return err_set(err, ERR_FATAL, "%s: zip method %d cannot be read; use deflate, bzip2, zstd or none",
                       zip->content.name, (int)zip->entry.method);
    zip->decompressor = codec_input(codec, &zip->stored.input, err);
    return zip->decompressor != NULL;
}

static bool open_entry(struct zip *zip, struct err *err)
{
    static const struct input_calls stored_calls = {.read = read_stored}, content_calls = {.read = read_content};
    const struct entry *entry = &zip->entry;
    const char *name = arena_printf(&zip->arena, "%s!%s", zip->archive->name, entry->name);
    if (!name)
        return err_no_memory(err);
    if (entry->flags & FLAG_ENCRYPTED)
        return err_set(err, ERR_FATAL, "%s: the zip entry is encrypted", name);
    char header[LOCAL_SIZE];
    /* Entries could share their bytes and so make a small archive endless. The limit on their total size prevents
     * that. */
    if (entry->offset > zip->directory_start || entry->stored_size > zip->directory_start - zip->stored_total)
        return damaged(name, "the entry lies outside it", err);
    zip->stored_total += entry->stored_size;
    if (!input_read_range(zip->archive, entry->offset, header, sizeof header, err))
        return false;
    if (number_at(header, 4) != ZIP_LOCAL_HEADER)
        return damaged(name, "the entry's header is missing", err);
    uint64_t start = entry->offset + LOCAL_SIZE + number_at(header + 26, 2) + number_at(header + 28, 2);
    zip->stored = (struct stored){{&stored_calls, .name = name}, zip->archive, start, entry->stored_size};
    zip->content = (struct input){&content_calls, .name = name};
    zip->size_read = zip->crc_read = 0;
    return start_decompressor(zip, err);
}

static bool holds_data(const struct entry *entry)
{
    const char *name = path_name(entry->name);
    return (*name || entry->size > 0) && !starts_with(entry->name, "__MACOSX/") && strcmp(name, ".DS_Store") != 0;
}

static bool check_entries(struct zip *zip, struct err *err)
{
    while (zip->directory_next < zip->directory_end) {
        if (!read_entry(zip, err))
            return false;
        if (strcmp(zip->entry.name, "xl/workbook.xml") == 0)
            return err_set(err, ERR_FATAL, "%s is an Excel workbook; save it as CSV", zip->archive->name);
    }
    /* Old writers let the count wrap around at 65536. */
    if ((zip->entries_seen & 0xFFFF) != (zip->entries & 0xFFFF))
        return damaged(zip->archive->name, "entries are missing from its directory", err);
    zip->directory_next = zip->directory_start;
    return true;
}

struct zip *zip_open(struct input *archive, uint64_t size, struct err *err)
{
    struct zip *zip = calloc(1, sizeof *zip);
    if (!zip) {
        (void)err_no_memory(err);
        return NULL;
    }
    zip->archive = archive;
    if (find_directory(zip, size, err) && check_entries(zip, err))
        return zip;
    zip_close(zip);
    return NULL;
}

bool zip_next(struct zip *zip, struct input **entry, struct err *err)
{
    input_close(zip->decompressor);
    zip->decompressor = *entry = NULL;
    while (zip->directory_next < zip->directory_end) {
        if (!read_entry(zip, err))
            return false;
        if (holds_data(&zip->entry)) {
            *entry = &zip->content;
            return open_entry(zip, err);
        }
    }
    return true;
}

void zip_close(struct zip *zip)
{
    if (!zip)
        return;
    input_close(zip->decompressor);
    arena_free(&zip->arena);
    free(zip);
}
