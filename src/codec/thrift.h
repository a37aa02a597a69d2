/* thrift.h: Thrift's compact protocol. Parquet's footer and page headers use it. */
#ifndef CODEC_THRIFT_H
#define CODEC_THRIFT_H

#include "codec/wire.h"

enum thrift_type {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
};

/* A struct that is being read, at one of its fields. A value of another type than was asked for fails the wire. */
struct thrift_in {
    struct wire *wire;
    int id;
    enum thrift_type type;
};

static inline struct thrift_in thrift_start(struct wire *wire)
{
    return (struct thrift_in){.wire = wire};
}

/* False after the last field. The caller takes or skips each value. */
bool thrift_next(struct thrift_in *in);
void thrift_skip(const struct thrift_in *in);
int64_t thrift_int(const struct thrift_in *in);
/* An integer from 0 to INT32_MAX. */
int thrift_count(const struct thrift_in *in);
bool thrift_bool(const struct thrift_in *in);
struct bytes thrift_binary(const struct thrift_in *in);
struct thrift_in thrift_struct(const struct thrift_in *in);
/* The length of a list of structs, each of which is then read with thrift_start. */
size_t thrift_structs(const struct thrift_in *in);

/* A struct that is being written. Fields come in ascending order, and thrift_end follows them. */
struct thrift_out {
    struct buf *buf;
    int id;
};

void thrift_put_int(struct thrift_out *out, int id, enum thrift_type type, int64_t value);
void thrift_put_bool(struct thrift_out *out, int id, bool value);
void thrift_put_binary(struct thrift_out *out, int id, struct bytes value);
struct thrift_out thrift_put_struct(struct thrift_out *out, int id);
/* The caller appends the items. */
void thrift_put_list(struct thrift_out *out, int id, enum thrift_type item, size_t count);

static inline void thrift_end(struct thrift_out out)
{
    buf_add_char(out.buf, THRIFT_STOP);
}

#endif
