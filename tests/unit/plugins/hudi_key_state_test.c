/* The key state, driven through resolve_events, since a change of key needs the order that it gives.
 *
 * The table has the columns id (the key), part (the partition), version (the ordering column) and note. It has the
 * partitions a, b and c, each with one file group. */
#include "unit.h"

#include "fake_host.h"
#include "plugins/hudi/table/scan.h"
#include "plugins/hudi/write/resolve.h"

enum { ID = META_COUNT, PART, VERSION, NOTE, WIDTH };
enum { PARTS = 3, KEYS = 6, ROUNDS = 1500 };
enum mode { ORDERED = 1, CHANGES = 2, GLOBAL = 4, MERGED_ON_READ = 8, TEXT_VERSION = 16 };

/* A member that is 0 is left out of the packed row. */
struct row {
    int id;
    char part;
    int version;
    char note;
};

struct write {
    enum { INSERT, UPDATE, DELETE } kind;
    char partition;
    struct row row;
};

struct fixture {
    struct arena arena;
    unsigned mode;
    struct hudi_table table;
    struct binding binding;
    struct write_buffer buffer;
    struct file_group file_group;
    struct target_group groups[PARTS];
    struct sort_buffer *sort_buffer;
    uint64_t order;

    /* From resolve. */
    struct resolve_counters counters;
    struct write writes[KEYS * PARTS];
    size_t write_count;
    struct err err;
};

static void begin(struct fixture *f, unsigned mode)
{
    static const struct hudi_write_options upserting = {.write_option = WRITE_UPSERT};
    static const char *const key[] = {"id"}, *const partitions[] = {"part"};
    const struct field fields[] = {
        {"id", .type = TYPE_INT},
        {"part", .type = TYPE_TEXT},
        {"version", .type = mode & TEXT_VERSION ? TYPE_TEXT : TYPE_INT},
        {"note", .type = TYPE_TEXT},
    };
    *f = (struct fixture){.mode = mode, .order = ORDER_OF_STORED + 1};
    struct host *host = &fake_host_new(&f->arena, "writer")->host;
    host->changes = mode & CHANGES;
    f->table.host = host;
    f->table.config = (struct table_config){.precombine = "version",
                                            .key = {key, 1},
                                            .partitions = {partitions, 1},
                                            .merge_on_read = mode & MERGED_ON_READ,
                                            .event_time = mode & ORDERED};
    assert_true(columns_add(&f->table.columns, "t", fields, COUNT_OF(fields), &f->arena, &f->err));
    f->binding = (struct binding){.host = host,
                                  .options = &upserting,
                                  .table = &f->table,
                                  .global = mode & (GLOBAL | CHANGES),
                                  .precombine = VERSION,
                                  .ordered = mode & ORDERED};
    assert_true(key_rules_init(&f->binding.keys, &f->table, false, &f->arena, &f->err));

    write_buffer_init(&f->buffer);
    assert_true(write_buffer_open(&f->buffer, true, 1, &f->err));
    f->buffer.needs_whole_rows = mode & CHANGES;
    struct partition_index own = {0};
    for (size_t i = 0; i < PARTS; i++) {
        f->groups[i].group = &f->file_group;
        f->groups[i].partition = partitions_find(&f->buffer.partitions, &own, (struct bytes){&"abc"[i], 1}, &f->err);
    }
    partition_index_free(&own);
    f->sort_buffer = sorter_take_buffer(f->buffer.events, &f->err);
}

static void end(struct fixture *f)
{
    write_buffer_free(&f->buffer);
    arena_free(&f->arena);
}

static struct bytes text_of(struct fixture *f, int number)
{
    return bytes_of(arena_printf(&f->arena, "%d", number));
}

static void pack(struct fixture *f, struct buf *out, int key, struct row row)
{
    const struct value values[WIDTH] = {
        [META_KEY] = {TYPE_TEXT, {.bytes = text_of(f, key)}},
        [ID] = {TYPE_INT, {.integer = row.id}},
        [PART] = {TYPE_TEXT, {.bytes = {&row.part, 1}}},
        [VERSION] = f->mode & TEXT_VERSION ? (struct value){TYPE_TEXT, {.bytes = text_of(f, row.version)}}
                                           : (struct value){TYPE_INT, {.integer = row.version}},
        [NOTE] = {TYPE_TEXT, {.bytes = {&row.note, 1}}},
    };
    const bool absent[WIDTH] = {[ID] = !row.id, [PART] = !row.part, [VERSION] = !row.version, [NOTE] = !row.note};
    for (size_t i = 0; i < WIDTH; i++) {
        if (absent[i])
            packed_add_absent(out);
        else
            packed_add(out, values[i].type, &values[i].as);
    }
}

static void add_event(struct fixture *f, int key, uint64_t order, struct event event, struct row row)
{
    AUTO_BUF scratch = {0};
    const struct target_partition *scope = f->binding.global ? NULL : f->groups[row.part - 'a'].partition;
    pack(f, event_begin(f->sort_buffer, &scratch, scope, text_of(f, key), order, event), key, row);
    assert_true(sorter_end_record(f->sort_buffer, &f->err));
}

/* `kind` is EVENT_STORED or EVENT_STORED_DELETED. */
static void store(struct fixture *f, enum event_kind kind, struct row row)
{
    add_event(f, row.id, ORDER_OF_STORED, (struct event){&f->groups[row.part - 'a'], kind}, row);
}

static void give(struct fixture *f, enum event_kind kind, struct row row)
{
    void *partition = f->mode & CHANGES || row.part < 'a' ? NULL : f->groups[row.part - 'a'].partition;
    add_event(f, row.id, f->order++, (struct event){partition, kind}, row);
}

static void give_rekey(struct fixture *f, int old_key, struct row row)
{
    add_event(f, old_key, ORDER_OF_REKEY, (struct event){NULL, EVENT_REKEY}, row);
    add_event(f, old_key, f->order++, (struct event){NULL, EVENT_REKEY_FROM}, row);
    add_event(f, row.id, ORDER_OF_REKEY, (struct event){NULL, EVENT_REKEY}, row);
    add_event(f, row.id, f->order++, (struct event){NULL, EVENT_REKEY_TO}, row);
}

/* With `part` 0, of the whole table. */
static void give_truncate(struct fixture *f, char part)
{
    AUTO_BUF condition = {0};
    pack(f, &condition, 0, (struct row){.part = part});
    assert_true(truncates_add(&f->buffer.truncates, f->order++, &condition, &f->err));
}

static char letter_of(struct value value)
{
    return (char)(value.type == TYPE_TEXT ? value.as.bytes.data[0] : 0);
}

static void collect(struct fixture *f, const struct target_group *group, bool inserts)
{
    struct sort_cursor *cursor =
        sorter_open(f->buffer.writes, inserts ? (uintptr_t)group->partition : (uintptr_t)group, &f->err);
    uint64_t counts[DELETE + 1] = {0};
    for (;;) {
        const struct sort_record *record;
        assert_true(sorter_next(cursor, &record, &f->err));
        if (!record)
            break;
        struct bytes packed =
            bytes_between(record->payload.data + !inserts, record->payload.data + record->payload.size);
        struct value values[WIDTH];
        packed_to_values(packed, values, WIDTH);
        assert_true(f->write_count < COUNT_OF(f->writes));
        struct write *write = &f->writes[f->write_count++];
        write->kind = inserts ? INSERT : record->payload.data[0] == PUT_ROW ? UPDATE : DELETE;
        write->partition = group->partition->path[0];
        write->row = (struct row){(int)values[ID].as.integer, letter_of(values[PART]),
                                  values[VERSION].type == TYPE_INT ? (int)values[VERSION].as.integer : 0,
                                  letter_of(values[NOTE])};
        assert_true(bytes_equal(record->key, text_of(f, write->row.id)));
        assert_true(bytes_equal(record->key, values[META_KEY].as.bytes));
        counts[write->kind]++;
    }
    sorter_close(cursor);
    /* Files are written only for the groups and partitions whose counters say so. */
    if (inserts) {
        assert_int_equal(group->partition->has_inserts, counts[INSERT] > 0);
    } else {
        assert_int_equal(group->updates, counts[UPDATE]);
        assert_int_equal(group->deletes, counts[DELETE]);
    }
}

static bool resolve(struct fixture *f)
{
    sorter_return_buffer(f->sort_buffer);
    if (!resolve_events(&f->binding, &f->buffer, 2, &f->counters, &f->err))
        return false;
    sorter_seal(f->buffer.writes);
    for (size_t i = 0; i < PARTS; i++) {
        collect(f, &f->groups[i], false);
        collect(f, &f->groups[i], true);
    }
    return true;
}

/* The writes by partition, each as "kind partition: id part version note; ". */
static const char *writes_of(struct fixture *f)
{
    static const char *const kinds[] = {"insert", "update", "delete"};
    assert_true(resolve(f));
    const char *text = "";
    for (const struct write *at = f->writes; at < f->writes + f->write_count; at++)
        text = arena_printf(&f->arena, "%s%s %c: %d %c %d %c; ", text, kinds[at->kind], at->partition, at->row.id,
                            at->row.part ? at->row.part : '-', at->row.version, at->row.note ? at->row.note : '-');
    return text;
}

static void the_later_row_wins_without_an_ordering_column(void **state)
{
    (void)state;
    struct fixture f;
    begin(&f, 0);
    store(&f, EVENT_STORED, (struct row){1, 'a', 9, 's'});
    store(&f, EVENT_STORED, (struct row){2, 'a', 9, 's'});
    give(&f, EVENT_INSERT, (struct row){1, 'a', 5, 'x'});
    give(&f, EVENT_INSERT, (struct row){1, 'a', 3, 'y'});
    give(&f, EVENT_INSERT, (struct row){3, 'b', 1, 'z'});
    assert_string_equal(writes_of(&f), "update a: 1 a 3 y; insert b: 3 b 1 z; ");
    assert_int_equal(f.counters.superseded, 1);
    end(&f);
}

static void the_greater_ordering_value_wins_and_a_tie_goes_to_the_later_row(void **state)
{
    (void)state;
    struct fixture f;
    begin(&f, ORDERED);
    store(&f, EVENT_STORED, (struct row){1, 'a', 5, 's'});
    store(&f, EVENT_STORED, (struct row){2, 'a', 5, 's'});
    give(&f, EVENT_INSERT, (struct row){1, 'a', 4, 'x'});
    give(&f, EVENT_INSERT, (struct row){2, 'a', 5, 'y'});
    assert_string_equal(writes_of(&f), "update a: 2 a 5 y; ");
    assert_int_equal(f.counters.stale, 1);
    end(&f);
}

static void a_delete_beats_an_older_row_that_follows_it_except_among_changes(void **state)
{
    (void)state;
    for (unsigned changes = 0; changes <= CHANGES; changes += CHANGES) {
        struct fixture f;
        begin(&f, ORDERED | changes);
        store(&f, EVENT_STORED, (struct row){1, 'a', 2, 's'});
        give(&f, EVENT_DELETE, (struct row){.id = 1, .part = 'a', .version = 7});
        give(&f, EVENT_INSERT, (struct row){1, 'a', 6, 'x'});
        assert_string_equal(writes_of(&f), changes ? "update a: 1 a 6 x; " : "delete a: 1 a 2 s; ");
        end(&f);
    }
}

static void a_partial_update_keeps_the_other_columns_and_needs_a_row(void **state)
{
    (void)state;
    struct fixture f;
    begin(&f, ORDERED | CHANGES);
    store(&f, EVENT_STORED, (struct row){1, 'b', 5, 's'});
    give(&f, EVENT_UPDATE, (struct row){.id = 1, .note = 'x'});
    give(&f, EVENT_UPDATE, (struct row){.id = 1, .version = 6});
    give(&f, EVENT_UPDATE, (struct row){.id = 2, .note = 'y'});
    assert_string_equal(writes_of(&f), "update b: 1 b 6 x; ");
    assert_int_equal(f.counters.missing, 1);
    end(&f);
}

static void only_a_global_key_moves_between_partitions(void **state)
{
    (void)state;
    for (unsigned global = 0; global <= GLOBAL; global += GLOBAL) {
        struct fixture f;
        begin(&f, global);
        store(&f, EVENT_STORED, (struct row){1, 'a', 1, 's'});
        give(&f, EVENT_INSERT, (struct row){1, 'c', 2, 'x'});
        assert_string_equal(writes_of(&f), global ? "delete a: 1 a 1 s; insert c: 1 c 2 x; " : "insert c: 1 c 2 x; ");
        end(&f);
    }
}

static void two_rows_swap_their_keys_by_way_of_a_third(void **state)
{
    (void)state;
    struct fixture f;
    begin(&f, CHANGES);
    store(&f, EVENT_STORED, (struct row){1, 'a', 1, 'x'});
    store(&f, EVENT_STORED, (struct row){2, 'b', 2, 'y'});
    give_rekey(&f, 1, (struct row){.id = 3});
    give_rekey(&f, 2, (struct row){.id = 1});
    give_rekey(&f, 3, (struct row){.id = 2});
    assert_string_equal(writes_of(&f), "delete a: 1 a 1 x; insert a: 2 a 1 x; delete b: 2 b 2 y; insert b: 1 b 2 y; ");
    end(&f);
}

static void a_key_that_a_log_deleted_returns_to_its_group_which_is_rewritten(void **state)
{
    (void)state;
    struct fixture f;
    begin(&f, ORDERED | MERGED_ON_READ);
    store(&f, EVENT_STORED_DELETED, (struct row){1, 'a', 1, 's'});
    give(&f, EVENT_INSERT, (struct row){1, 'a', 2, 'x'});
    assert_string_equal(writes_of(&f), "update a: 1 a 2 x; ");
    assert_true(f.groups[0].needs_rewrite);
    end(&f);
}

static void a_group_is_rewritten_where_engines_would_read_its_log_differently(void **state)
{
    (void)state;
    struct fixture f;
    begin(&f, MERGED_ON_READ);
    store(&f, EVENT_STORED, (struct row){1, 'a', 5, 's'});
    give(&f, EVENT_INSERT, (struct row){1, 'a', 6, 'x'});
    store(&f, EVENT_STORED, (struct row){2, 'b', 5, 's'});
    give(&f, EVENT_INSERT, (struct row){2, 'b', 4, 'y'}); /* Its ordering value falls. */
    store(&f, EVENT_STORED, (struct row){3, 'c', 5, 's'});
    store(&f, EVENT_STORED, (struct row){3, 'c', 5, 's'}); /* The file has the key twice. */
    give(&f, EVENT_INSERT, (struct row){3, 'c', 6, 'z'});
    assert_string_equal(writes_of(&f), "update a: 1 a 6 x; update b: 2 b 4 y; update c: 3 c 6 z; ");
    assert_false(f.groups[0].needs_rewrite);
    assert_true(f.groups[1].needs_rewrite);
    assert_true(f.groups[2].needs_rewrite);
    end(&f);
}

static void numbers_in_a_text_column_that_sort_the_wrong_way_are_refused(void **state)
{
    (void)state;
    struct fixture f;
    begin(&f, ORDERED | TEXT_VERSION);
    store(&f, EVENT_STORED, (struct row){1, 'a', 9, 's'});
    give(&f, EVENT_INSERT, (struct row){1, 'a', 10, 'x'});
    assert_false(resolve(&f));
    assert_contains(f.err.text, "the key 1 has rows whose version is 10 and 9");
    end(&f);
}

/* The model applies each event at once to an array of rows by key, in which an id of 0 means no row. */
struct model {
    unsigned mode;
    struct row rows[KEYS + 1];
    int deleted_at[KEYS + 1]; /* The version of the key's last delete, if the source is a table. */
    bool is_new[KEYS + 1];
    struct resolve_counters counters;
};

static struct row overlay(struct row under, struct row over)
{
    return (struct row){over.id, (char)(over.part ? over.part : under.part),
                        over.version ? over.version : under.version, (char)(over.note ? over.note : under.note)};
}

/* `key` differs from the row's id only in an EVENT_REKEY. */
static void model_apply(struct model *model, enum event_kind kind, int key, struct row row)
{
    struct row old = model->rows[key];
    if (!old.id && (kind == EVENT_UPDATE || kind == EVENT_REKEY)) {
        model->counters.missing++;
        return;
    }
    if ((model->mode & ORDERED) && row.version && row.version < (old.id ? old.version : model->deleted_at[key])) {
        model->counters.stale++;
        return;
    }
    model->rows[key] = (struct row){0};
    if (kind == EVENT_DELETE) {
        model->deleted_at[key] = model->mode & CHANGES ? 0 : row.version;
        return;
    }
    model->counters.superseded += old.id && model->is_new[key] && !(model->mode & CHANGES);
    model->is_new[key] = true;
    model->rows[row.id] = overlay(old, row);
}

static int below(uint64_t *seed, int limit)
{
    return (int)(next_random(seed) % (uint64_t)limit);
}

static struct row random_row(uint64_t *seed, int key, unsigned mode)
{
    struct row row = {.id = key};
    row.part = (char)('a' + (mode & (GLOBAL | CHANGES) ? below(seed, PARTS) : key % PARTS));
    row.version = 1 + below(seed, 6);
    row.note = (char)('d' + below(seed, 20));
    return row;
}

static void random_event(struct fixture *f, struct model *model, uint64_t *seed)
{
    static const enum event_kind kinds[] = {EVENT_INSERT, EVENT_INSERT, EVENT_DELETE,
                                            EVENT_UPDATE, EVENT_UPDATE, EVENT_REKEY};
    bool changes = f->mode & CHANGES;
    int key = 1 + below(seed, KEYS);
    struct row row = random_row(seed, key, f->mode);
    enum event_kind kind = kinds[below(seed, changes ? 6 : 3)];
    if (changes && below(seed, 25) == 0) {
        char part = (char)(below(seed, 2) ? row.part : 0);
        give_truncate(f, part);
        for (size_t i = 1; i <= KEYS; i++)
            if (!part || model->rows[i].part == part)
                model->rows[i] = (struct row){0};
        return;
    }
    if (changes && kind != EVENT_INSERT) {
        int given = below(seed, 8);
        row = (struct row){key, (char)(given & 1 ? row.part : 0), given & 2 ? row.version : 0,
                           (char)(given & 4 ? row.note : 0)};
    }
    if (kind == EVENT_REKEY) {
        row.id = 1 + (key + below(seed, KEYS - 1)) % KEYS;
        give_rekey(f, key, row);
    } else {
        give(f, kind, row);
    }
    model_apply(model, kind, key, row);
}

static bool is_same_row(struct row a, struct row b)
{
    return a.id == b.id && a.part == b.part && a.version == b.version && a.note == b.note;
}

/* Whether the writes, applied to the stored rows, give the model's rows, each once and in its own partition. */
static bool writes_give_model(const struct fixture *f, const struct row *stored, const struct model *model)
{
    for (int key = 1; key <= KEYS; key++) {
        for (int part = 'a'; part < 'a' + PARTS; part++) {
            struct row row = stored[key].part == part ? stored[key] : (struct row){0};
            for (const struct write *at = f->writes; at < f->writes + f->write_count; at++) {
                if (at->row.id != key || at->partition != part)
                    continue;
                if ((at->kind == INSERT) == (row.id != 0))
                    return false;
                row = at->kind == DELETE ? (struct row){0} : at->row;
            }
            if (!is_same_row(row, model->rows[key].part == part ? model->rows[key] : (struct row){0}))
                return false;
        }
    }
    return true;
}

static void random_events_give_the_rows_and_the_counters_of_the_model(void **state)
{
    (void)state;
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t seed = round;
        struct model model = {.mode = round % (2 * MERGED_ON_READ)};
        struct row stored[KEYS + 1] = {0};
        struct fixture f;
        begin(&f, model.mode);
        for (int key = 1; key <= KEYS; key++) {
            if (below(&seed, 3) == 0)
                continue;
            model.rows[key] = stored[key] = random_row(&seed, key, model.mode);
            store(&f, EVENT_STORED, stored[key]);
        }
        for (int left = below(&seed, 30); left > 0; left--)
            random_event(&f, &model, &seed);
        const char *writes = writes_of(&f);
        if (!writes_give_model(&f, stored, &model))
            fail_msg("seed %u: the writes do not give the model's rows: %s", round, writes);
        if (f.counters.stale != model.counters.stale || f.counters.missing != model.counters.missing ||
            f.counters.superseded != model.counters.superseded)
            fail_msg("seed %u: the counters differ from the model's", round);
        end(&f);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_later_row_wins_without_an_ordering_column),
        cmocka_unit_test(the_greater_ordering_value_wins_and_a_tie_goes_to_the_later_row),
        cmocka_unit_test(a_delete_beats_an_older_row_that_follows_it_except_among_changes),
        cmocka_unit_test(a_partial_update_keeps_the_other_columns_and_needs_a_row),
        cmocka_unit_test(only_a_global_key_moves_between_partitions),
        cmocka_unit_test(two_rows_swap_their_keys_by_way_of_a_third),
        cmocka_unit_test(a_key_that_a_log_deleted_returns_to_its_group_which_is_rewritten),
        cmocka_unit_test(a_group_is_rewritten_where_engines_would_read_its_log_differently),
        cmocka_unit_test(numbers_in_a_text_column_that_sort_the_wrong_way_are_refused),
        cmocka_unit_test(random_events_give_the_rows_and_the_counters_of_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
