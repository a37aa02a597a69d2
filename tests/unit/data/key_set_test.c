#include "base/bytes.h"
#include "data/key_set.h"
#include "unit.h"

static struct key_place find(struct key_set *set, uint64_t number)
{
    struct key_place place;
    struct err err;
    assert_true(key_set_find(set, (struct bytes){(const char *)&number, sizeof number}, &place, &err));
    return place;
}

static void keys_are_found_again_after_they_have_moved_to_a_file(void **state)
{
    enum { KEYS = 2900000, STEP = 997 };
    struct key_set set = {0};
    (void)state;
    for (uint64_t number = 0; number < KEYS; number++) {
        struct key_place place = find(&set, number);
        assert_false(place.found);
        key_set_put(&set, &place, (struct key_holder){7, number * 2});
        /* A new holder must win over the one in the file, before and after it has moved there too. */
        if (number == KEYS / 2 || number == KEYS - 1) {
            place = find(&set, number == KEYS / 2 ? 0 : STEP);
            key_set_put(&set, &place, (struct key_holder){8, place.holder.row});
        }
    }
    assert_true(set.earlier.in_file);
    for (uint64_t number = 0; number < KEYS; number += STEP) {
        struct key_place place = find(&set, number);
        assert_true(place.found);
        assert_int_equal(place.holder.table, number <= STEP ? 8 : 7);
        assert_int_equal(place.holder.row, number * 2);
    }
    key_set_free(&set);
}

static bool are_one_key(enum type type, const char *a1, const char *a2, const char *b1, const char *b2)
{
    AUTO_BUF a = {0};
    AUTO_BUF b = {0};
    key_add_value(&a, (struct value){type, {.bytes = bytes_of(a1)}});
    key_add_value(&a, (struct value){type, {.bytes = bytes_of(a2)}});
    key_add_value(&b, (struct value){type, {.bytes = bytes_of(b1)}});
    key_add_value(&b, (struct value){type, {.bytes = bytes_of(b2)}});
    return bytes_equal(buf_bytes(&a), buf_bytes(&b));
}

static void equal_numbers_are_one_key_and_parts_stay_apart(void **state)
{
    (void)state;
    assert_true(are_one_key(TYPE_DECIMAL, "1.50", "100", "1.5", "1e2"));
    assert_false(are_one_key(TYPE_TEXT, "1.50", "x", "1.5", "x"));
    assert_false(are_one_key(TYPE_TEXT, "ab", "c", "a", "bc"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_found_again_after_they_have_moved_to_a_file),
        cmocka_unit_test(equal_numbers_are_one_key_and_parts_stay_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
