/* codec_stream.h: inputs that decompress, and outputs that compress. */
#ifndef STORAGE_ARCHIVE_CODEC_STREAM_H
#define STORAGE_ARCHIVE_CODEC_STREAM_H

#include "codec/compress/stream.h"
#include "storage/store.h"

/* Both functions borrow the inner stream, which must outlive them. The input reads every member; data that is cut short
 * or damaged is an error. The output's `finish` ends the member, and leaves the inner output unfinished. */
struct input *codec_input(const struct codec *codec, struct input *inner, struct err *err);
struct output *codec_output(const struct codec *codec, struct output *inner, struct err *err);

#endif
