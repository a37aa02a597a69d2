/* Any bytes are unpacked or refused. The input also patches a sound file of each kind, to get past the first checks;
 * one that is still accepted must give the same content whatever the size of the reads. */
#include <stdlib.h>

#include "../unit/storage/unpack.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_file(struct bytes file, enum compression compression)
{
    AUTO_BUF at_once = {0};
    AUTO_BUF trickled = {0};
    struct err err;
    if (unpack(file, compression, SIZE_MAX, &at_once, &err) && unpack(file, compression, 5, &trickled, &err) &&
        at_once.size < MAX_UNPACKED && !bytes_equal(buf_bytes(&at_once), buf_bytes(&trickled)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { KINDS = COMPRESSION_LZ4 - COMPRESSION_GZIP + 1 };
    static struct buf sound[KINDS];
    try_file((struct bytes){(const char *)data, size}, COMPRESSION_UNSTATED);
    try_file((struct bytes){(const char *)data, size}, COMPRESSION_LZO);
    size_t kind = size > 0 ? data[0] % KINDS : 0;
    struct err err;
    if (sound[kind].size == 0 &&
        !pack(bytes_of("1,a\n2,b\n"), (enum compression)(COMPRESSION_GZIP + kind), &sound[kind], &err))
        return 0; /* The library is not in this build. */
    AUTO_BUF file = {0};
    buf_add_bytes(&file, buf_bytes(&sound[kind]));
    for (size_t i = 1; i + 1 < size && file.size > 0; i += 2)
        file.data[data[i] % file.size] = (char)data[i + 1];
    try_file(buf_bytes(&file), (enum compression)(COMPRESSION_GZIP + kind));
    return 0;
}
