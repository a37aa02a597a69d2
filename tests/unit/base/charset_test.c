#include "unit.h"

#include <iconv.h>

#include "base/text/charset.h"
#include "base/utf8.h"

#define BYTES(literal) ((struct bytes){literal, sizeof(literal) - 1})

static void utf8_agrees_with_iconv(void **state)
{
    (void)state;
    static const unsigned char edges[] = {0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF,
                                          0xC1, 0xC2, 0xE0, 0xED, 0xF0, 0xF4, 0xF5};
    iconv_t reference = iconv_open("UTF-32LE", "UTF-8");
    uint64_t seed = 1;
    for (int i = 0; i < 50000; i++) {
        char text[100], wide[400], *end = text;
        for (int length = i % 80; end - text < length;) {
            uint64_t random = next_random(&seed);
            end = utf8_put(end,
                           (uint32_t)(random % 8 > 0 || i % 3 == 0 ? 'a' : (random >> (43 + random % 13)) % 0x10FFFF));
        }
        for (int k = 0; k < i % 5; k++)
            *end++ = (char)edges[next_random(&seed) % sizeof edges];
        end = mempcpy(end, "abcdefghij", (size_t)(i % 11));
        char *from = text, *to = wide;
        size_t left = (size_t)(end - text), room = sizeof wide;
        (void)iconv(reference, &from, &left, &to, &room);
        struct bytes valid = bytes_between(text, from), rest = valid;
        assert_int_equal(utf8_valid_prefix(bytes_between(text, end)), valid.size);
        assert_int_equal(utf8_length(valid), (to - wide) / 4);
        for (size_t k = 0; rest.size > 0; k++) {
            assert_int_equal(utf8_offset(valid, k), rest.data - text);
            uint32_t code_point = utf8_take(&rest);
            assert_memory_equal(&code_point, wide + 4 * k, 4);
        }
        assert_int_equal(utf8_offset(valid, 1000), valid.size);
    }
    iconv_close(reference);
}

static bool convert(const char *name, enum charset_direction direction, struct bytes input, struct buf *out)
{
    struct err err;
    struct charset *charset = charset_open(name, direction, &err);
    assert_non_null(charset);
    (void)charset_convert_value(charset, input, out); /* No state may stay for the second time. */
    buf_clear(out);
    bool converted = charset_convert_value(charset, input, out);
    charset_close(charset);
    return converted;
}

static void names_mean_what_they_do_in_java(void **state)
{
    (void)state;
    const struct {
        const char *name, *text;
        struct bytes encoded;
    } cases[] = {
        {"gbk", "杭州", BYTES("\xBA\xBC\xD6\xDD")},
        {"MS936", "杭", BYTES("\xBA\xBC")},
        {"GB18030", "😀", BYTES("\x94\x39\xFC\x36")},
        {"UTF-16", "a", BYTES("\xFE\xFF\0a")},
        {"UTF-16LE", "a", BYTES("a\0")},
        {"UnicodeLittle", "a",
         BYTES("\xFF\xFE"
               "a\0")},
        {"UTF_32", "a", BYTES("\0\0\0a")},
        {"ISO8859_1", "é", BYTES("\xE9")},
        {"Cp1252", "€", BYTES("\x80")},
        {"Shift_JIS", "\\N", BYTES("\\N")},
        {"EUC_JP", "あ", BYTES("\xA4\xA2")},
        {"ISO-2022-JP", "あ", BYTES("\x1B$B$\"\x1B(B")},
        {"utf8", "é", BYTES("é")},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF out = {0};
        assert_true(convert(cases[i].name, CHARSET_ENCODE, bytes_of(cases[i].text), &out));
        assert_true(bytes_equal(buf_bytes(&out), cases[i].encoded));
        assert_true(convert(cases[i].name, CHARSET_DECODE, cases[i].encoded, &out));
        assert_string_equal(buf_text(&out), cases[i].text);
    }
    const char *unknown[] = {"", "-", "klingon", "GBK//IGNORE"};
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        struct err err;
        assert_null(charset_open(unknown[i], CHARSET_ENCODE, &err));
        assert_int_equal(err.kind, ERR_CONFIG);
    }
}

static void nothing_is_replaced_or_dropped(void **state)
{
    (void)state;
    AUTO_BUF out = {0};
    assert_false(convert("GBK", CHARSET_ENCODE, bytes_of("a😀"), &out));
    assert_false(convert("GBK", CHARSET_ENCODE, bytes_of("a\U000E0041"), &out)); /* iconv skips tag characters. */
    assert_false(convert("EUC-JP", CHARSET_ENCODE, bytes_of("¥"), &out));        /* iconv writes a backslash. */
    assert_false(convert("GBK", CHARSET_DECODE, bytes_of("\xBA"), &out));
    assert_false(convert("UTF-16BE", CHARSET_DECODE, BYTES("\xD8\0\0a"), &out));
    assert_false(convert(NULL, CHARSET_DECODE, bytes_of("\xED\xA0\x80"), &out));
}

static void input_may_arrive_byte_by_byte(void **state)
{
    (void)state;
    const struct {
        const char *name;
        struct bytes encoded;
    } cases[] = {{"UTF-16", BYTES("\xFF\xFEx\0\x3D\xD8\0\xDE")},
                 {"UTF-16", BYTES("\0x\xD8\x3D\xDE\0")},
                 {"GB18030", BYTES("x\x94\x39\xFC\x36")},
                 {"UTF-8", BYTES("x😀")}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct err err;
        struct charset *charset = charset_open(cases[i].name, CHARSET_DECODE, &err);
        AUTO_BUF out = {0};
        struct bytes waiting = {cases[i].encoded.data, 0};
        for (size_t k = 0; k < cases[i].encoded.size; k++) {
            waiting.size++;
            enum charset_status status = charset_convert(charset, &waiting, &out);
            assert_int_equal(status, waiting.size > 0 ? CHARSET_INCOMPLETE : CHARSET_DONE);
        }
        assert_string_equal(buf_text(&out), "x😀");
        charset_close(charset);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(utf8_agrees_with_iconv),
        cmocka_unit_test(names_mean_what_they_do_in_java),
        cmocka_unit_test(nothing_is_replaced_or_dropped),
        cmocka_unit_test(input_may_arrive_byte_by_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
