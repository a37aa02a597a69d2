/* The sizes are not known ahead, so they follow the data, and the zip64 forms are always used. */
#include <stdlib.h>
#include <time.h>
#include <zlib.h>

#include "base/buf.h"
#include "base/time/datetime.h"
#include "storage/archive/codec_stream.h"
#include "storage/archive/zip.h"

enum { VERSION_ZIP64 = 45, FLAG_SIZES_FOLLOW = 1 << 3, FLAG_UTF8_NAME = 1 << 11, ZIP64_EXTRA_SIZE = 20 };

struct counter {
    struct output output;
    struct output *inner;
    uint64_t size;
};

struct zip_writer {
    struct output output;
    struct counter archive;
    struct output *deflater;
    struct buf name;
    uint64_t data_start, size, crc, dos_time;
};

static void add_number(struct buf *out, uint64_t number, int width)
{
    for (int i = 0; i < width; i++)
        buf_add_char(out, (char)(number >> (8 * i)));
}

static bool write_counted(struct output *output, struct bytes data, struct err *err)
{
    struct counter *self = (struct counter *)output;
    self->size += data.size;
    return self->inner->calls->write(self->inner, data, err);
}

/* The part that the local and the central header share. */
static void add_description(const struct zip_writer *self, struct buf *out)
{
    add_number(out, VERSION_ZIP64, 2);
    add_number(out, FLAG_SIZES_FOLLOW | FLAG_UTF8_NAME, 2);
    add_number(out, ZIP_DEFLATE, 2);
    add_number(out, self->dos_time, 4);
    add_number(out, self->crc, 4);
    add_number(out, UINT64_MAX, 8); /* Both sizes are in the extra field. */
    add_number(out, self->name.size, 2);
    add_number(out, ZIP64_EXTRA_SIZE, 2);
}

static void add_name_and_sizes(const struct zip_writer *self, struct buf *out)
{
    buf_add_bytes(out, buf_bytes(&self->name));
    add_number(out, ZIP_EXTRA_ZIP64, 2);
    add_number(out, ZIP64_EXTRA_SIZE - 4, 2);
    add_number(out, self->size, 8);
    add_number(out, self->archive.size - self->data_start, 8);
}

static void add_end(struct buf *out, uint64_t directory_start, uint64_t directory_size)
{
    enum { END64_REST = 44 };
    add_number(out, ZIP_END64, 4);
    add_number(out, END64_REST, 8);
    add_number(out, VERSION_ZIP64, 2);
    add_number(out, VERSION_ZIP64, 2);
    add_number(out, 0, 8); /* Volume numbers. */
    add_number(out, 1, 8); /* Entries in this volume. */
    add_number(out, 1, 8); /* Entries in all volumes. */
    add_number(out, directory_size, 8);
    add_number(out, directory_start, 8);

    add_number(out, ZIP_END64_LOCATOR, 4);
    add_number(out, 0, 4);
    add_number(out, directory_start + directory_size, 8);
    add_number(out, 1, 4); /* Volumes. */

    add_number(out, ZIP_END, 4);
    add_number(out, 0, 4);
    add_number(out, 1, 2);
    add_number(out, 1, 2);
    add_number(out, directory_size, 4);
    add_number(out, MIN_OF(directory_start, UINT32_MAX), 4);
    add_number(out, 0, 2); /* No comment. */
}

static bool write_entry(struct output *output, struct bytes data, struct err *err)
{
    struct zip_writer *self = (struct zip_writer *)output;
    self->size += data.size;
    self->crc = crc32_z(self->crc, (const Bytef *)data.data, data.size);
    return self->deflater->calls->write(self->deflater, data, err);
}

static bool finish_archive(struct output *output, struct err *err)
{
    struct zip_writer *self = (struct zip_writer *)output;
    if (!self->deflater->calls->finish(self->deflater, err))
        return false;
    AUTO_BUF tail = {0};
    add_number(&tail, ZIP_DATA_DESCRIPTOR, 4);
    add_number(&tail, self->crc, 4);
    add_number(&tail, self->archive.size - self->data_start, 8);
    add_number(&tail, self->size, 8);
    size_t directory = tail.size;
    add_number(&tail, ZIP_CENTRAL_HEADER, 4);
    add_number(&tail, VERSION_ZIP64, 2);
    add_description(self, &tail);
    add_number(&tail, 0, 6); /* No comment, the first volume, no internal attributes. */
    add_number(&tail, 0, 8); /* No external attributes, and the entry is at offset 0. */
    add_name_and_sizes(self, &tail);
    add_end(&tail, self->archive.size + directory, tail.size - directory);
    return buf_ok(&tail, err) && write_counted(&self->archive.output, buf_bytes(&tail), err);
}

static void close_archive(struct output *output)
{
    struct zip_writer *self = (struct zip_writer *)output;
    output_close(self->deflater);
    buf_free(&self->name);
    free(self);
}

static bool start_archive(struct zip_writer *self, struct err *err)
{
    struct datetime now = datetime_from_seconds(time(NULL), 0);
    self->dos_time = (uint64_t)MAX_OF(now.year - 1980, 0) << 25 |
                     (uint64_t)(now.month << 21 | now.day << 16 | now.hour << 11 | now.minute << 5 | now.second / 2);
    AUTO_BUF header = {0};
    add_number(&header, ZIP_LOCAL_HEADER, 4);
    add_description(self, &header);
    add_name_and_sizes(self, &header);
    self->data_start = header.size;
    self->deflater = codec_output(&deflate_codec, &self->archive.output, err);
    return self->deflater && buf_ok(&self->name, err) && buf_ok(&header, err) &&
           write_counted(&self->archive.output, buf_bytes(&header), err);
}

struct output *zip_output(struct output *inner, const char *entry_name, struct err *err)
{
    static const struct output_calls calls = {write_entry, finish_archive, close_archive};
    static const struct output_calls counter_calls = {.write = write_counted};
    struct zip_writer *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct zip_writer){.output = {&calls}, .archive = {{&counter_calls}, inner, 0}};
    buf_add_text(&self->name, entry_name);
    if (start_archive(self, err))
        return &self->output;
    close_archive(&self->output);
    return NULL;
}
