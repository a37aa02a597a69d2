#include "sql/read/split/ranges.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/number/number.h"
#include "base/utf8.h"
#include "sql/text.h"

enum {
    SAMPLES_PER_PART = 32,
    FEWEST_ROWS_TO_GUESS = 100000,
    SCAN_BYTES = 256 * 1024,
};

struct splitting {
    struct sql_conn *conn;
    const struct split_request *request;
    struct arena *arena;
    struct sql_shape shape;
    const char **bounds; /* Ascending literals. */
    size_t bound_count;
    uint64_t rows;
};

/* Every `stride`th key in the server's order. When it is full, every other one goes and the stride doubles. */
struct sample {
    char **literals;
    size_t count, capacity;
    uint64_t stride, seen;
};

static bool add_bound(struct splitting *splitting, const char *literal, struct err *err)
{
    if (splitting->bound_count > 0 && strcmp(splitting->bounds[splitting->bound_count - 1], literal) == 0)
        return true;
    const char *copy = arena_string(splitting->arena, literal);
    splitting->bounds[splitting->bound_count++] = copy;
    return copy || err_no_memory(err);
}

/* Unique integers that nearly fill their range can be cut by arithmetic, with no scan. */
static bool cut_dense_integers(struct splitting *splitting, struct err *err)
{
    const struct split_request *request = splitting->request;
    enum type type = splitting->shape.schema.fields[0].type;
    if (request->filter || !request->unique || request->estimated_rows < FEWEST_ROWS_TO_GUESS ||
        (type != TYPE_INT && type != TYPE_UINT))
        return true;
    struct sql_rows rows = {.arena = splitting->arena};
    if (!sql_runf(splitting->conn, &rows, err, "SELECT (SELECT MIN(%s) FROM %s), (SELECT MAX(%s) FROM %s)",
                  request->key, request->table, request->key, request->table))
        return false;
    int64_t low;
    int64_t high;
    if (!int_parse(bytes_of(sql_cell_text(&rows, 0, 0)), &low) ||
        !int_parse(bytes_of(sql_cell_text(&rows, 0, 1)), &high))
        return true;
    uint64_t span = (uint64_t)high - (uint64_t)low;
    if (span > request->estimated_rows + request->estimated_rows / 4 || span < request->parts)
        return true;
    splitting->rows = MIN_OF(span + 1, request->estimated_rows);
    for (size_t part = 1; part < request->parts; part++) {
        char literal[NUMBER_TEXT_MAX];
        *int_format(literal, low + (int64_t)((span + 1) * part / request->parts)) = '\0';
        if (!add_bound(splitting, literal, err))
            return false;
    }
    return true;
}

static void thin_out(struct sample *sample)
{
    for (size_t i = 0; i < sample->count; i++) {
        if (i % 2)
            free(sample->literals[i]);
        else
            sample->literals[i / 2] = sample->literals[i];
    }
    sample->count /= 2;
    sample->stride *= 2;
}

static bool sample_batch(const struct splitting *splitting, struct sample *sample, const struct batch *batch,
                         struct err *err)
{
    AUTO_BUF literal = {0};
    for (size_t row = 0; row < batch->rows; row++) {
        /* If a key cannot be written as a literal, the next one is sampled in its place. */
        if (sample->seen++ < sample->count * sample->stride)
            continue;
        struct value value = column_get(&batch->columns[0], row);
        literal.size = 0;
        if (batch->fates[row] != ROW_KEPT || value.type == TYPE_NULL || value_size(value) > SQL_LONGEST_BOUND ||
            (value.type == TYPE_TEXT && !utf8_valid(value.as.bytes)) ||
            !splitting->conn->driver->add_literal(&literal, value, &splitting->shape.schema.fields[0], false))
            continue;
        char *copy = strdup(buf_text(&literal));
        sample->literals[sample->count++] = copy;
        if (!copy || literal.failed)
            return err_no_memory(err);
        if (sample->count == sample->capacity)
            thin_out(sample);
    }
    return true;
}

static bool scan_keys(struct splitting *splitting, struct sample *sample, struct err *err)
{
    const struct split_request *request = splitting->request;
    const struct sql_driver *driver = splitting->conn->driver;
    AUTO_BUF rest = {0};
    buf_printf(&rest, "FROM %s WHERE %s IS NOT NULL", request->table, request->key);
    if (request->filter)
        buf_printf(&rest, " AND (%s)", request->filter);
    buf_add_text(&rest, " ORDER BY ");
    sql_add_sort_key(&rest, driver, request->key, &splitting->shape.schema.fields[0]);
    struct sql_scan scan = {.select = {request->key, buf_text(&rest)}, .shape = &splitting->shape, .fast = true};
    struct sql_cursor *cursor = buf_ok(&rest, err) ? driver->scan(splitting->conn, &scan, err) : NULL;
    if (!cursor)
        return false;
    struct batch batch = {0};
    bool ok = true;
    for (bool end = false; ok && !end;) {
        ok = batch_reset(&batch, &splitting->shape.schema, SIZE_MAX, SCAN_BYTES, err);
        ok = ok && driver->fetch(cursor, &batch, &end, err);
        ok = ok && sample_batch(splitting, sample, &batch, err);
    }
    batch_free(&batch);
    driver->close_cursor(cursor);
    return ok;
}

/* Bounds are real keys in the server's own order, so they suit any type, collation and spread. */
static bool cut_by_sample(struct splitting *splitting, struct err *err)
{
    size_t parts = splitting->request->parts;
    struct sample sample = {.capacity = parts * SAMPLES_PER_PART * 2, .stride = 1};
    sample.literals = (char **)calloc(sample.capacity, sizeof *sample.literals);
    if (!sample.literals)
        return err_no_memory(err);
    bool ok = scan_keys(splitting, &sample, err);
    splitting->rows = sample.seen;
    for (size_t part = 1; ok && sample.count > 0 && part < parts; part++) {
        const char *literal = sample.literals[sample.count * part / parts];
        ok = strcmp(literal, sample.literals[0]) == 0 || add_bound(splitting, literal, err);
    }
    for (size_t i = 0; i < sample.count; i++)
        free(sample.literals[i]);
    free((void *)sample.literals);
    return ok;
}

static bool write_ranges(const struct splitting *splitting, struct key_ranges *ranges, struct err *err)
{
    const char *key = splitting->request->key;
    const char **bounds = splitting->bounds;
    size_t last = splitting->bound_count;
    struct arena *arena = splitting->arena;
    const char **conditions = ARENA_NEW(arena, const char *, last + 2);
    if (!conditions)
        return err_no_memory(err);
    conditions[0] = arena_printf(arena, "%s < %s", key, bounds[0]);
    for (size_t i = 1; i < last; i++)
        conditions[i] = arena_printf(arena, "%s >= %s AND %s < %s", key, bounds[i - 1], key, bounds[i]);
    conditions[last] = arena_printf(arena, "%s >= %s", key, bounds[last - 1]);
    conditions[last + 1] = arena_printf(arena, "%s %s", key, splitting->conn->driver->is_null);
    for (size_t i = 0; i < last + 2; i++)
        if (!conditions[i])
            return err_no_memory(err);
    *ranges = (struct key_ranges){conditions, last + 1 + splitting->request->nullable, last + 1, splitting->rows};
    return true;
}

bool sql_split(struct sql_conn *conn, const struct split_request *request, struct key_ranges *ranges, struct err *err)
{
    *ranges = (struct key_ranges){0};
    struct splitting splitting = {.conn = conn, .request = request, .arena = conn->login->arena};
    splitting.bounds = ARENA_NEW(splitting.arena, const char *, request->parts);
    struct sql_select select = {request->key, arena_printf(splitting.arena, "FROM %s", request->table)};
    if (!splitting.bounds || !select.rest)
        return err_no_memory(err);
    if (!conn->driver->describe_query(conn, select, &splitting.shape, err))
        return false;
    if (splitting.shape.schema.count != 1)
        return err_set(err, ERR_CONFIG, "it must be one column");
    if (request->parts < 2)
        return true;
    if (!cut_dense_integers(&splitting, err))
        return sql_blame_no_row(err);
    if (splitting.bound_count == 0 && !cut_by_sample(&splitting, err))
        return sql_blame_no_row(err);
    ranges->rows = splitting.rows;
    return splitting.bound_count == 0 || write_ranges(&splitting, ranges, err);
}
