#include "base/bytes.h"
#include "data/key_set.h"
#include "unit.h"

static struct key_place find(struct key_set *set, uint64_t number)
{
    struct key_digest key = key_digest_of((struct key_digest){0}, (struct bytes){(const char *)&number, sizeof number});
    struct key_place place;
    struct err err;
    assert_true(key_set_find(set, key, &place, &err));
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

static struct key_digest pair(struct value first, struct value second)
{
    AUTO_BUF text = {0};
    struct key_digest key = key_digest_add((struct key_digest){0}, first.type, &first.as, &text);
    return key_digest_add(key, second.type, &second.as, &text);
}

static bool are_equal(struct key_digest a, struct key_digest b)
{
    assert_int_equal(a.hash == b.hash, a.check == b.check);
    return a.hash == b.hash;
}

static struct value written(enum type type, const char *text)
{
    return (struct value){type, {.bytes = bytes_of(text)}};
}

static bool are_one_key(enum type type, const char *a1, const char *a2, const char *b1, const char *b2)
{
    return are_equal(pair(written(type, a1), written(type, a2)), pair(written(type, b1), written(type, b2)));
}

static bool is_integer(int64_t number, enum type type, const char *text)
{
    struct value other = written(TYPE_TEXT, "x");
    return are_equal(pair((struct value){TYPE_INT, {.integer = number}}, other), pair(written(type, text), other));
}

static void an_integer_is_one_key_with_its_own_text_only(void **state)
{
    (void)state;
    assert_true(is_integer(0, TYPE_TEXT, "0"));
    assert_true(is_integer(-7, TYPE_TEXT, "-7"));
    assert_true(is_integer(7, TYPE_DECIMAL, "7.00"));
    assert_true(is_integer(999999999999999999, TYPE_TEXT, "999999999999999999"));
    assert_true(is_integer(-1000000000000000000, TYPE_TEXT, "-1000000000000000000"));
    assert_true(is_integer(INT64_MIN, TYPE_TEXT, "-9223372036854775808"));
    assert_false(is_integer(7, TYPE_TEXT, "007"));
    assert_false(is_integer(7, TYPE_TEXT, "-7"));
    assert_false(is_integer(0, TYPE_TEXT, "-0"));
    assert_false(is_integer(0, TYPE_TEXT, ""));
    assert_false(are_one_key(TYPE_TEXT, "1", "2", "2", "1"));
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
        cmocka_unit_test(an_integer_is_one_key_with_its_own_text_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
