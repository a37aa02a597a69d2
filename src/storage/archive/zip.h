/* zip.h: zip archives, zip64 included. Reading follows the central directory, and checks each entry's size and CRC. */
#ifndef STORAGE_ARCHIVE_ZIP_H
#define STORAGE_ARCHIVE_ZIP_H

#include "storage/store.h"

enum zip_signature {
    ZIP_LOCAL_HEADER = 0x04034b50,
    ZIP_DATA_DESCRIPTOR = 0x08074b50,
    ZIP_CENTRAL_HEADER = 0x02014b50,
    ZIP_END = 0x06054b50,
    ZIP_END64 = 0x06064b50,
    ZIP_END64_LOCATOR = 0x07064b50,
};
enum zip_method { ZIP_STORED = 0, ZIP_DEFLATE = 8, ZIP_BZIP2 = 12, ZIP_ZSTD = 93 };
enum { ZIP_EXTRA_ZIP64 = 1 };

struct zip;

/* Borrows `archive`, which has `size` bytes and allows ranged reads. */
struct zip *zip_open(struct input *archive, uint64_t size, struct err *err);
/* The next entry, named "archive!entry", or NULL after the last. It is the zip's, and lives until the next call.
 * Folders and the resource files that macOS adds are passed over. */
MUST_USE bool zip_next(struct zip *zip, struct input **entry, struct err *err);
void zip_close(struct zip *zip); /* Accepts NULL. */

/* An archive of one deflated entry. Borrows `inner`, and leaves it unfinished. */
struct output *zip_output(struct output *inner, const char *entry_name, struct err *err);

#endif
