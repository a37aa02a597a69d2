#include "sql/read/increment/restart.h"

#include <inttypes.h>

#include "base/number/number.h"
#include "codec/hash.h"
#include "sql/ddl/definition.h"

enum { MAX_SAMPLES = 4 };

struct sample {
    int64_t id;
    const char *hashes; /* Two hex digits for each column. */
};

/* By ascending id. */
struct samples {
    struct sample items[MAX_SAMPLES];
    size_t count;
};

static const struct sample *find_sample(const struct samples *samples, int64_t id)
{
    for (size_t i = 0; i < samples->count; i++)
        if (samples->items[i].id == id)
            return &samples->items[i];
    return NULL;
}

static void insert_sample(struct samples *samples, struct sample sample)
{
    if (samples->count == MAX_SAMPLES || find_sample(samples, sample.id))
        return;
    size_t place = samples->count++;
    for (; place > 0 && samples->items[place - 1].id > sample.id; place--)
        samples->items[place] = samples->items[place - 1];
    samples->items[place] = sample;
}

/* Hashes the table's own columns, since the job's may be expressions that differ in each run. */
static bool read_samples(const struct advance *advance, const char *clause, struct samples *samples, struct err *err)
{
    const struct selection *selection = &advance->table->select;
    struct sql_rows rows = {.arena = advance->arena};
    if (!sql_runf(advance->conn, &rows, err, "SELECT *, %s AS rowferry_id FROM %s%s WHERE %s %s", advance->column,
                  selection->only ? "ONLY " : "", selection->name, advance->column, clause))
        return false;
    for (size_t row = 0; row < rows.rows; row++) {
        AUTO_BUF hashes = {0};
        for (size_t i = 0; i + 1 < rows.columns; i++)
            buf_printf(&hashes, "%02x", (unsigned)(hash_bytes(bytes_of(sql_cell_text(&rows, row, i))) % 251));
        struct sample sample = {.hashes = buf_keep(&hashes, advance->arena, err)};
        if (!sample.hashes)
            return false;
        if (int_parse(bytes_of(sql_cell_text(&rows, row, rows.columns - 1)), &sample.id))
            insert_sample(samples, sample);
    }
    return true;
}

static bool read_ends(const struct advance *advance, struct samples *ends, struct err *err)
{
    return read_samples(advance, "IS NOT NULL ORDER BY rowferry_id LIMIT 2", ends, err) &&
           read_samples(advance, "IS NOT NULL ORDER BY rowferry_id DESC LIMIT 2", ends, err);
}

static bool read_again(const struct advance *advance, const struct samples *saved, struct samples *now, struct err *err)
{
    AUTO_BUF clause = {0};
    for (size_t i = 0; i < saved->count; i++)
        buf_printf(&clause, "%s%" PRId64, i > 0 ? ", " : "IN (", saved->items[i].id);
    buf_printf(&clause, ") LIMIT %d", MAX_SAMPLES);
    return saved->count == 0 || (buf_ok(&clause, err) && read_samples(advance, buf_text(&clause), now, err));
}

static struct samples load_samples(const struct json *list)
{
    struct samples samples = {0};
    for (size_t i = 0; list && i < list->count; i++)
        if (json_get_string(&list->items[i], "hashes"))
            insert_sample(&samples, (struct sample){json_get_int(&list->items[i], "id", 0),
                                                    json_get_string(&list->items[i], "hashes")});
    return samples;
}

static void write_samples(struct json_writer *json, const struct samples *samples)
{
    if (samples->count == 0)
        return;
    json_begin_array(json, "samples");
    for (size_t i = 0; i < samples->count; i++) {
        json_begin_object(json, NULL);
        json_put_int(json, "id", samples->items[i].id);
        json_put_string(json, "hashes", samples->items[i].hashes);
        json_end_object(json);
    }
    json_end_array(json);
}

/* Whether most of the columns that told the saved rows apart have changed, not counting the id's own. */
static bool is_another_row(const struct samples *saved, const struct sample *before, const struct sample *now)
{
    size_t size = strlen(before->hashes), telling = 0, changed = 0;
    for (size_t i = 0; i < saved->count; i++)
        if (strlen(saved->items[i].hashes) != size || strlen(now->hashes) != size)
            return false;
    for (size_t at = 0; at < size; at += 2) {
        bool tells = false;
        for (size_t i = 0; i < saved->count; i++)
            tells |= memcmp(saved->items[i].hashes + at, before->hashes + at, 2) != 0;
        telling += tells;
        changed += tells && memcmp(now->hashes + at, before->hashes + at, 2) != 0;
    }
    return changed > 0 && changed * 2 > telling - 1;
}

/* `*next` is the id that the table will hand out, or 0 where no sequence that is in use tells. */
static bool find_next_id(const struct advance *advance, int64_t highest, int64_t *next, struct err *err)
{
    const struct sql_driver *driver = advance->conn->driver;
    struct table_definition definition;
    *next = 0;
    if (!advance->automatic)
        return true;
    if (!driver->ddl->define(advance->conn, advance->table->select.name, DEFINE_TABLE, &definition, err))
        return sql_may_go_on(advance->conn, err);
    /* Without AUTOINCREMENT, SQLite goes on from the highest id that is left. */
    uint64_t next_value = definition_next_value(&definition);
    if (next_value == 0 && driver->one_writer)
        *next = highest + 1;
    else if ((int64_t)next_value > highest)
        *next = (int64_t)next_value;
    return true;
}

static bool refuse(const char *evidence, struct err *err)
{
    return err_set(err, ERR_CONFIG,
                   "its ids have started again (%s), so new rows lie behind the cursor; `rowferry state reset` copies "
                   "all its rows, `rowferry state reset --to ID` those from an id on, and `rowferry state reset "
                   "--accept` goes on as it is",
                   evidence);
}

static bool check_rows(const struct advance *advance, const struct samples *saved, const struct samples *ends,
                       struct err *err)
{
    struct samples now = {0};
    if (!read_again(advance, saved, &now, err))
        return false;
    size_t replaced = 0;
    for (size_t i = 0; i < now.count; i++) {
        const struct sample *before = find_sample(saved, now.items[i].id);
        replaced += before && is_another_row(saved, before, &now.items[i]);
    }
    bool fell = ends->items[ends->count - 1].id < saved->items[saved->count - 1].id;
    if (replaced == now.count && replaced >= (fell ? 1 : 2) && find_sample(&now, saved->items[0].id))
        return refuse("ids that were copied now belong to other rows", err);
    return ends->items[0].id >= MIN_OF(saved->items[0].id, advance->from) || find_sample(&now, saved->items[0].id) ||
           refuse("it has lower ids than it had", err);
}

static bool check_highest(const struct advance *advance, const struct samples *saved, int64_t highest, struct err *err)
{
    int64_t next;
    if (advance->from == NO_POINT || highest >= advance->from - 1 ||
        (saved->count > 0 && highest == saved->items[saved->count - 1].id))
        return true;
    if (!find_next_id(advance, highest, &next, err))
        return false;
    int64_t was_lowest = saved->count > 0 ? saved->items[0].id : 0;
    int64_t was_highest = saved->count > 0 ? saved->items[saved->count - 1].id : advance->from;
    if (next > 0 ? next >= advance->from : highest >= was_lowest / 2 + was_highest / 2)
        return true;
    if (advance->increment->hidden)
        return refuse("the highest is now far below the cursor", err);
    AUTO_BUF evidence = {0};
    buf_printf(&evidence, "the highest is now %" PRId64 ", and the cursor is at %" PRId64, highest, advance->from);
    return refuse(buf_text(&evidence), err);
}

/* The job's filter is left out, since the newest rows may just have stopped meeting it. */
static bool find_highest(const struct advance *advance, struct sql_rows *rows, struct err *err)
{
    struct selection unfiltered = advance->table->select;
    AUTO_BUF sql = {0};
    if (selection_is_table(&unfiltered))
        unfiltered.filter = NULL;
    buf_printf(&sql, "SELECT MAX(%s) ", advance->column);
    selection_add_from(&sql, &unfiltered, NULL);
    *rows = (struct sql_rows){.arena = advance->arena};
    return sql_run(advance->conn, &sql, rows, err);
}

bool guard_restarted_ids(const struct advance *advance, struct err *err)
{
    const struct read_table *table = advance->table;
    struct samples ends = {0}, saved = load_samples(json_get(advance->cursor, "samples"));
    /* Without an index, each look at the table's ends would scan all of it. */
    bool sampled = advance->conn->driver->ddl && advance->indexed && table->keys.count > 0;
    if (sampled && !read_ends(advance, &ends, err)) {
        sampled = false;
        if (!sql_may_go_on(advance->conn, err))
            return false;
    }
    bool checked = advance->cursor && !advance->increment->accepted;
    if (sampled) {
        /* An empty table proves nothing, so the saved samples are kept until it has rows again. */
        write_samples(advance->notes, ends.count > 0 || !checked ? &ends : &saved);
        if (!checked || ends.count == 0)
            return true;
        if (saved.count > 0 && !check_rows(advance, &saved, &ends, err))
            return false;
        return check_highest(advance, &saved, ends.items[ends.count - 1].id, err);
    }
    /* Without samples, only the highest id is noted. It is queried only when no row lies at the cursor or beyond. */
    struct sql_rows rows = {0};
    bool quiet = advance->newest == NO_POINT;
    if (quiet && advance->cursor && !find_highest(advance, &rows, err))
        return false;
    if (quiet && !sql_cell(&rows, 0, 0)) {
        write_samples(advance->notes, &saved);
        return true;
    }
    insert_sample(&ends, (struct sample){0, ""});
    insert_sample(&ends, (struct sample){quiet ? sql_cell_int(&rows, 0, 0) : advance->newest, ""});
    write_samples(advance->notes, &ends);
    return !quiet || !checked || check_highest(advance, &saved, sql_cell_int(&rows, 0, 0), err);
}
