/* table_file.h: a Parquet or ORC file that is open for reading: its columns, its parts (row groups or stripes), and
 * their rows. It belongs to one thread. Every error names the file.
 *
 * This folder holds what the two formats share: for reading, this file with ranges.h and cells.h; for writing,
 * gather.h, dictionary.h, bounds.h and spool.h. */
#ifndef FORMAT_COLUMNAR_TABLE_FILE_H
#define FORMAT_COLUMNAR_TABLE_FILE_H

#include "format/columnar/cells.h"
#include "format/columnar/ranges.h"
#include "rowferry/batch.h"

#define TABLE_MAX_DEPTH 100
#define TABLE_USUAL_MEMORY ((size_t)512 << 20)
#define ABSENT_COLUMN SIZE_MAX

struct table_read_options {
    size_t memory_limit;   /* 0 is TABLE_USUAL_MEMORY. */
    bool wall_clock_int96; /* Parquet's INT96 is otherwise an instant, unless the file names its writer's zone. */
};

struct table_part {
    uint64_t offset, size, rows;
};

struct table_file {
    const struct table_file_calls *calls;
    struct schema schema; /* A nested column is TYPE_JSON. */
    struct table_part *parts;
    size_t part_count;

    struct arena arena;
    struct allowance allowance;
    struct ranges ranges;
    struct table_slot *slots;
    size_t slot_count;
    size_t part, end_part;  /* The next part, and the part at which to stop. */
    uint64_t left, ordinal; /* The rows left in the current part, and the number of the next row. */
};

/* Borrows `input`, which has `size` bytes and allows ranged reads. */
typedef struct table_file *table_open_fn(struct input *input, uint64_t size, struct table_read_options options,
                                         struct err *err);
void table_close(struct table_file *file); /* Accepts NULL. */

/* The column of that name, or else of that name in another case, or ABSENT_COLUMN. */
size_t table_find(const struct schema *schema, const char *name);

/* Says, once for a file, from which of its columns each of a batch's columns is read. ABSENT_COLUMN is read as NULL. */
MUST_USE bool table_choose(struct table_file *file, const size_t *columns, size_t count, struct err *err);
/* The same by the names of the fields. Values keep the types that the file gives them. */
MUST_USE bool table_choose_names(struct table_file *file, const struct schema *wanted, struct err *err);

/* Reading goes on at part `first`, and ends before `end`. Until this is called it covers all parts. */
void table_seek(struct table_file *file, size_t first, size_t end);

/* As a reader's `next`. It marks the rows that have a value which is not valid for its column's type. */
MUST_USE bool table_next(struct table_file *file, struct batch *batch, bool *end, struct err *err);

/* The declarations below are for Parquet and ORC to implement and to call. */

struct table_file_calls {
    const char *part_name;
    void *(*open_column)(struct table_file *file, size_t column, struct err *err);
    /* Optional: comes before the columns' `plan`. */
    bool (*enter)(struct table_file *file, size_t part, struct err *err);
    /* Plans the ranges of the column in this part. */
    bool (*plan)(void *column, size_t part, struct err *err);
    /* Lowers `*rows` to what can be read at once in about `budget` bytes, but not below one. */
    bool (*ready)(void *column, size_t budget, size_t *rows, struct err *err);
    bool (*read)(void *column, size_t rows, struct cells *out, struct err *err);
    /* Optional, after a part's last row: whether the column has ended too. */
    bool (*ended)(void *column);
    void (*close_column)(void *column);
    void (*close)(struct table_file *file);
};

/* A zeroed struct of `struct_size` bytes that starts with a table_file. */
void *table_new(size_t struct_size, const struct table_file_calls *calls, struct input *input, uint64_t size,
                struct table_read_options options, struct err *err);
/* Names the file in the error, and closes it. Returns NULL. */
struct table_file *table_abandon(struct table_file *file, struct err *err);

#define TABLE_NEW(file, type, count, err) \
    ((type *)allowance_array(&(file)->allowance, &(file)->arena, count, sizeof(type), err))
/* A column's name; one that is not text is an error. */
const char *table_keep_name(struct table_file *file, struct bytes name, struct err *err);

#endif
