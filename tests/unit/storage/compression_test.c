#include "unit.h"

#include "unpack.h"

static const enum compression kinds[] = {
    COMPRESSION_GZIP,
    COMPRESSION_ZIP,
#if HAVE_BZIP2
    COMPRESSION_BZIP2,
#endif
#if HAVE_ZSTD
    COMPRESSION_ZSTD,
#endif
};

static void add_noise(struct buf *out, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size; i++)
        buf_add_char(out, (char)(next_random(&seed) % 199));
}

static void contents_come_back_whatever_the_size_of_reads(void **state)
{
    (void)state;
    static const size_t sizes[] = {0, 1, 4096, 1200000}, steps[] = {7, SIZE_MAX};
    struct err err;
    for (size_t i = 0; i < COUNT_OF(kinds) * COUNT_OF(sizes); i++) {
        AUTO_BUF content = {0};
        AUTO_BUF file = {0};
        add_noise(&content, sizes[i % COUNT_OF(sizes)], i);
        assert_true(pack(buf_bytes(&content), kinds[i / COUNT_OF(sizes)], &file, &err));
        for (size_t step = 0; step < COUNT_OF(steps); step++) {
            AUTO_BUF back = {0};
            assert_true(unpack(buf_bytes(&file), COMPRESSION_UNSTATED, steps[step], &back, &err));
            assert_true(bytes_equal(buf_bytes(&back), buf_bytes(&content)));
        }
    }
}

static void every_truncation_is_an_error_that_names_the_file(void **state)
{
    (void)state;
    struct err err;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        AUTO_BUF file = {0};
        assert_true(pack(bytes_of("1,a\n2,b\n3,c\n"), kinds[i], &file, &err));
        for (size_t size = 0; size < file.size; size++) {
            AUTO_BUF back = {0};
            assert_false(unpack((struct bytes){file.data, size}, kinds[i], SIZE_MAX, &back, &err));
            assert_contains(err.text, "memory");
        }
    }
}

static void no_flipped_bit_changes_the_content_in_silence(void **state)
{
    (void)state;
    struct err err;
    AUTO_BUF content = {0};
    add_noise(&content, 60, 1);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        AUTO_BUF file = {0};
        assert_true(pack(buf_bytes(&content), kinds[i], &file, &err));
        for (size_t bit = 0; bit < file.size * 8; bit++) {
            AUTO_BUF back = {0};
            ((uint8_t *)file.data)[bit / 8] ^= 1U << bit % 8;
            if (unpack(buf_bytes(&file), kinds[i], SIZE_MAX, &back, &err) &&
                !bytes_equal(buf_bytes(&back), buf_bytes(&content)))
                fail_msg("%s: bit %zu", compression_name(kinds[i]), bit);
            ((uint8_t *)file.data)[bit / 8] ^= 1U << bit % 8;
        }
    }
}

static void members_and_padding_are_read_but_other_bytes_are_not(void **state)
{
    (void)state;
    struct err err;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        AUTO_BUF file = {0};
        AUTO_BUF back = {0};
        assert_true(pack(bytes_of("one "), kinds[i], &file, &err) && pack(bytes_of(""), kinds[i], &file, &err) &&
                    pack(bytes_of("two"), kinds[i], &file, &err));
        buf_add(&file, "\0\0\0", 3);
        if (kinds[i] == COMPRESSION_ZIP) {
            assert_false(unpack(buf_bytes(&file), kinds[i], 1, &back, &err));
            continue;
        }
        assert_true(unpack(buf_bytes(&file), kinds[i], 1, &back, &err));
        assert_string_equal(buf_text(&back), "one two");
        file.size -= 3;
        buf_add_text(&file, "3,a row that was appended\n");
        assert_false(unpack(buf_bytes(&file), kinds[i], SIZE_MAX, &back, &err));
        assert_contains(err.text, "damaged");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(contents_come_back_whatever_the_size_of_reads),
        cmocka_unit_test(every_truncation_is_an_error_that_names_the_file),
        cmocka_unit_test(no_flipped_bit_changes_the_content_in_silence),
        cmocka_unit_test(members_and_padding_are_read_but_other_bytes_are_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
