#include "unit.h"

#include "data/sorter.h"

enum { RECORDS = 20000, BUCKETS = 3, LANES = 2, LARGE = 300000 };

/* The payload repeats the key, and one is larger than a sort buffer and than a cursor's buffer. */
static void add_records(struct sorter *sorter, size_t counts[BUCKETS])
{
    static const char filler[LARGE];
    struct sort_buffer *buffers[LANES];
    struct err err;
    uint64_t seed = 1;
    for (size_t i = 0; i < LANES; i++)
        buffers[i] = sorter_take_buffer(sorter, &err);
    for (uint64_t order = 0; order < RECORDS; order++) {
        char key[12];
        size_t size = next_random(&seed) % sizeof key, bucket = next_random(&seed) % BUCKETS;
        for (size_t i = 0; i < size; i++)
            key[i] = (char)(next_random(&seed) % 2 ? 0 : 0xFF);
        struct sort_buffer *buffer = buffers[order % LANES];
        struct buf *payload = sorter_begin_record(buffer, bucket, (struct bytes){key, size}, order);
        buf_add(payload, key, size);
        buf_add(payload, filler, order == RECORDS / 2 ? LARGE : 0);
        assert_true(sorter_end_record(buffer, &err));
        counts[bucket]++;
    }
}

static void check_bucket(struct sorter *sorter, size_t bucket, size_t expected)
{
    struct err err;
    struct sort_cursor *cursor = sorter_open(sorter, bucket, &err);
    const struct sort_record *record = NULL;
    AUTO_BUF last = {0};
    uint64_t last_order = 0;
    size_t count = 0;
    for (; sorter_next(cursor, &record, &err) && record; count++) {
        int order = memcmp(buf_bytes(&last).data, record->key.data, MIN_OF(last.size, record->key.size));
        assert_true(count == 0 || order < 0 || (order == 0 && last.size < record->key.size) ||
                    (bytes_equal(buf_bytes(&last), record->key) && last_order < record->order));
        assert_int_equal(record->payload.size, record->key.size + (record->order == RECORDS / 2 ? LARGE : 0));
        assert_memory_equal(record->payload.data, record->key.data, record->key.size);
        buf_set(&last, record->key);
        last_order = record->order;
    }
    assert_int_equal(count, expected);
    sorter_close(cursor);
}

static void sorts_in_memory_and_through_its_file(void **state)
{
    (void)state;
    for (size_t buffer_bytes = 4096; buffer_bytes <= 16 << 20; buffer_bytes *= 64) {
        struct err err;
        struct sorter *sorter = sorter_new(buffer_bytes, &err);
        size_t counts[BUCKETS + 1] = {0};
        add_records(sorter, counts);
        sorter_seal(sorter);
        for (size_t bucket = 0; bucket <= BUCKETS; bucket++)
            check_bucket(sorter, bucket, counts[bucket]);
        sorter_free(sorter);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sorts_in_memory_and_through_its_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
