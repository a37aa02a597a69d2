#include "codec/crc32c.h"
#include "codec/hex.h"
#include "codec/percent.h"
#include "unit.h"

static void test_percent_decoding_leaves_what_is_no_escape(void **state)
{
    (void)state;
    AUTO_ARENA arena = {0};
    assert_string_equal(percent_decoded(&arena, bytes_of("a%2Fb+%e4%B8%AD%zz%4"), PLUS_KEPT), "a/b+中%zz%4");
    assert_string_equal(percent_decoded(&arena, bytes_of("a+%2B%"), PLUS_IS_SPACE), "a +%");
    assert_string_equal(percent_decoded(&arena, (struct bytes){"%41", 2}, PLUS_KEPT), "%4");
}

static void test_percent_decoding_undoes_encoding(void **state)
{
    (void)state;
    char every_byte[256] = {0};
    for (int i = 0; i < 255; i++)
        every_byte[i] = (char)(i + 1);
    AUTO_ARENA arena = {0};
    AUTO_BUF encoded = {0};
    percent_encode(&encoded, every_byte, "/");
    assert_contains(buf_text(&encoded), "%2B%2C-./0");
    assert_string_equal(percent_decoded(&arena, buf_bytes(&encoded), PLUS_IS_SPACE), every_byte);
}

static void test_hexadecimal_needs_whole_pairs(void **state)
{
    (void)state;
    char out[2];
    assert_true(hex_decode(bytes_of("00fF"), out));
    assert_memory_equal(out, "\x00\xFF", 2);
    assert_false(hex_decode(bytes_of("00f"), out));
    assert_false(hex_decode(bytes_of("0g"), out));
}

/* The value is from RFC 3720, B.4. */
static void test_crc32c_of_32_zero_bytes(void **state)
{
    (void)state;
    static const char zeros[32];
    assert_int_equal(crc32c((struct bytes){zeros, sizeof zeros}), 0x8A9136AA);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_percent_decoding_leaves_what_is_no_escape),
        cmocka_unit_test(test_percent_decoding_undoes_encoding),
        cmocka_unit_test(test_hexadecimal_needs_whole_pairs),
        cmocka_unit_test(test_crc32c_of_32_zero_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
