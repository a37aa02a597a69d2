/* batch.h: a batch holds rows of one table, column by column. It has one owner at a time, and the engine recycles it.
 *
 * A value is a type and a 16-byte cell (see value.h). Text and bytes point into the batch's arena, so a reader may
 * place raw input there and point at its parts. A reader adds a row like this:
 *
 *     size_t row = batch_add_row(batch, line_number);
 *     column_set(&batch->columns[0], row, (struct value){TYPE_INT, {.integer = id}});
 *     if (!batch_set_bytes(batch, &batch->columns[1], row, TYPE_TEXT, name))
 *         return err_no_memory(err);
 *
 * A writer calls column_get(&batch->columns[i], row) for each `i` below `batch->schema->count`, and each `row` below
 * `batch->rows`. */
#ifndef ROWFERRY_BATCH_H
#define ROWFERRY_BATCH_H

#include "rowferry/arena.h"
#include "rowferry/changes.h"

/* `types[row]` is TYPE_NULL for NULL. Otherwise it is the value's type, which need not be the field's: SQLite mixes
 * types in a column, and a date in a file may or may not name its offset. A writer that describes a typed field gets
 * only that type and NULL. */
struct column {
    uint8_t *types;
    union cell *cells;
};

/* A row of a ragged table. Missing values are NULL in their columns; values beyond the last column are in `extra`. */
struct row_shape {
    size_t width;
    const struct value *extra;
};

enum row_fate { ROW_KEPT, ROW_FILTERED, ROW_REJECTED };
/* What a change does to its row. Its key is among its columns, and is never NULL unless the table is keyless. */
enum row_operation {
    ROW_INSERT,   /* If the row exists, it is updated. */
    ROW_UPDATE,   /* If the row is missing, nothing happens and the change is skipped. */
    ROW_DELETE,   /* The row may be missing. */
    ROW_TRUNCATE, /* Deletes the rows that are equal in the present columns, which are usually none. */
    ROW_REKEY,    /* An update that finds its row by `old_key`. */
};

struct rejection {
    int column; /* NO_COLUMN when the whole row is at fault. */
    const char *reason;
};
#define NO_COLUMN (-1)

/* The vectors that make a batch of rows a batch of changes. In a batch of rows all are NULL. */
struct changes {
    const struct change_table *table;
    uint8_t *operations;    /* enum row_operation */
    struct column *old_key; /* One column for each of the schema's key fields; NULL but for ROW_REKEY. */
    uint8_t **present;      /* By column, then row: 0 where the change leaves the column as it is. */
};

struct batch {
    const struct schema *schema;
    struct column *columns;
    size_t rows, capacity;
    size_t byte_budget; /* The arena size at which the batch is full. An empty batch always takes one row. */
    struct arena arena;

    /* Where the rows come from. The reader sets these. */
    const char *origin;       /* A table or file, preset to the table's name. It must outlive the rows. */
    const char **origins;     /* NULL, or an origin for each row, used instead of `origin`. */
    const char *ordinal_name; /* What an ordinal counts: "row" (preset), "line" or "offset". */
    uint64_t *ordinals;
    const char *position;     /* JSON from which the reader's `open` can go on after this batch; or NULL. */
    bool boundary;            /* A transaction may end after this batch. Preset to true. */
    bool flush;               /* With `boundary`: commit this batch before the reader is asked for more. */
    struct row_shape *shapes; /* NULL, or a shape for every row: see batch_shapes. */
    struct changes changes;

    /* What became of each row: see batch_reject and batch_filter. The engine counts and removes marked rows after each
     * stage. */
    uint8_t *fates;
    struct rejection *rejections;
    size_t marked;
    size_t reject_room; /* How many rejections the job still allows. A writer stops once `marked` is above it. */
    size_t skipped;     /* Set by a writer: rows that the target left out because the job asked it to. */

    struct column *as_read; /* The columns before any transformer or cast, for the reject file. */
    struct arena storage;   /* Holds the vectors above. */
};

/* Empties the batch, and gives it room for at most `max_rows` rows and about `max_bytes` bytes in all. A zeroed batch
 * is ready for this. A plugin needs it only for batches of its own. */
MUST_USE bool batch_reset(struct batch *batch, const struct schema *schema, size_t max_rows, size_t max_bytes,
                          struct err *err) EXPORTED(batch_reset);
void batch_free(struct batch *batch) EXPORTED(batch_free);

static inline bool batch_full(const struct batch *batch)
{
    return batch->rows == batch->capacity || (batch->rows > 0 && batch->arena.used >= batch->byte_budget);
}

/* Adds a row to a batch that is not full, and returns its index. The caller must then set every column of that row.
 * `ordinal` is the row's number in its origin, for the reject file. */
static inline size_t batch_add_row(struct batch *batch, uint64_t ordinal)
{
    batch->ordinals[batch->rows] = ordinal;
    return batch->rows++;
}

static inline struct value column_get(const struct column *column, size_t row)
{
    return (struct value){(enum type)column->types[row], column->cells[row]};
}

/* Gives a cell, and prefetches its column, for a hot loop that goes row by row: another core wrote the cells, and there
 * may be more columns than the processor's prefetcher follows. A pointer is also faster there than a copied `struct
 * value`. */
static inline const union cell *batch_cell_in_turn(const struct batch *batch, size_t column, size_t row)
{
    enum { ROWS_AHEAD = 16 };
    const union cell *cells = batch->columns[column].cells;
    __builtin_prefetch(&cells[row + ROWS_AHEAD < batch->rows ? row + ROWS_AHEAD : row]);
    return &cells[row];
}

static inline void column_set(struct column *column, size_t row, struct value value)
{
    column->types[row] = (uint8_t)value.type;
    column->cells[row] = value.as;
}

/* Sets a value to a copy of the bytes. False when memory runs out. */
MUST_USE bool batch_set_bytes(struct batch *batch, struct column *column, size_t row, enum type type,
                              struct bytes bytes) EXPORTED(batch_set_bytes);

/* Gives a column whose types and cells may be changed, and keeps the values as they were read for the reject file. NULL
 * when memory runs out. */
struct column *batch_edit(struct batch *batch, size_t column) EXPORTED(batch_edit);

/* Makes `shapes` if it is missing, with the schema's width for every row. NULL when memory runs out. */
struct row_shape *batch_shapes(struct batch *batch) EXPORTED(batch_shapes);

/* Marks a row as rejected, with a reason; `column` may be NO_COLUMN. A row keeps its first mark. A reader first adds a
 * bad row as well as it can, as text or bytes, so that the reject file can show it. */
void batch_reject(struct batch *batch, size_t row, int column, const char *fmt, ...) EXPORTED(batch_reject)
    PRINTF_LIKE(4);
/* Marks a row as left out on purpose. It is counted, and is no error. */
void batch_filter(struct batch *batch, size_t row) EXPORTED(batch_filter);

/* Removes the marked rows, and keeps the order of the others. */
void batch_compact(struct batch *batch) EXPORTED(batch_compact);

/* The sum of value_size over all values. */
uint64_t batch_value_bytes(const struct batch *batch) EXPORTED(batch_value_bytes);
/* The bytes of memory that the batch uses. */
size_t batch_memory(const struct batch *batch) EXPORTED(batch_memory);

#endif
