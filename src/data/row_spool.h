/* row_spool.h: keeps rows in an external sort, for a writer that needs them grouped and not as they come.
 *
 * A bucket's rows come back by their key, and within a key in the order of the job's splits and then as they were
 * added. The caller owns the sorter. Each writer and reader belongs to one thread. */
#ifndef DATA_ROW_SPOOL_H
#define DATA_ROW_SPOOL_H

#include "data/sorter.h"
#include "rowferry/plugin.h"

struct spool_writer {
    struct sort_buffer *buffer;
    size_t table;
    uint64_t order;
};

/* A sorter whose memory is shared among so many threads. */
struct sorter *row_spool_new(size_t threads, struct err *err);

/* spool_writer_close must follow, even after a failure. */
MUST_USE bool spool_writer_open(struct spool_writer *writer, struct sorter *sorter, const struct write_task *task,
                                struct err *err);
/* Adds `count` rows of the batch: those that `rows` lists, or if that is NULL the first. */
MUST_USE bool spool_writer_add(struct spool_writer *writer, uint64_t bucket, struct bytes key,
                               const struct batch *batch, const uint32_t *rows, size_t count, struct err *err);
void spool_writer_close(struct spool_writer *writer);

struct spool_reader {
    struct sort_cursor *cursor;
    const struct sort_record *record; /* NULL after the last. */
    struct bytes rest;                /* The rows of `record` that have not been given. */

    /* The rows that spool_reader_next gave last. They have one key, and come from one source table. */
    struct batch batch;
    struct buf key;
    size_t table;
};

/* For a sealed sorter. spool_reader_close must follow, even after a failure. */
MUST_USE bool spool_reader_open(struct spool_reader *reader, struct sorter *sorter, uint64_t bucket, struct err *err);
/* Fills the reader's batch. It has no rows at the end. */
MUST_USE bool spool_reader_next(struct spool_reader *reader, const struct schema *schema, struct err *err);
void spool_reader_close(struct spool_reader *reader);

#endif
