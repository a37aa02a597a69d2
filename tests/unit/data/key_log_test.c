#include "data/key_log.h"
#include "unit.h"

struct reading {
    uint64_t count, next_row;
};

static struct key_digest digest_of(uint64_t number)
{
    return key_digest_of((struct key_digest){0}, (struct bytes){(const char *)&number, sizeof number});
}

static bool check_key(void *context, struct key_digest key, struct key_holder holder, struct err *err)
{
    struct reading *reading = context;
    (void)err;
    assert_int_equal(key.hash, digest_of(holder.table).hash);
    assert_int_equal(key.check, digest_of(holder.table).check);
    assert_true(holder.row >= reading->next_row);
    reading->next_row = holder.row + 1;
    reading->count++;
    return true;
}

static void keys_come_back_in_order_from_the_file_and_from_memory(void **state)
{
    enum { ROWS = 200003, KEYS = 5 };
    struct key_log log = {0};
    struct reading reading = {0};
    struct err err;
    (void)state;
    for (uint64_t row = 0; row < ROWS; row++)
        assert_true(key_log_add(&log, digest_of(row % KEYS), (struct key_holder){(uint32_t)(row % KEYS), row}, &err));
    assert_true(log.file_size > 0);
    for (size_t part = 0; part < KEY_LOG_PARTS; part++) {
        reading.next_row = 0;
        assert_true(key_log_visit(&log, part, check_key, &reading, &err));
    }
    assert_int_equal(reading.count, ROWS);
    key_log_free(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keys_come_back_in_order_from_the_file_and_from_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
