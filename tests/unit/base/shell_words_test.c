#include "unit.h"

#include "base/buf.h"
#include "base/text/shell_words.h"

static void splits_as_a_shell_does(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},
        {" a \t b\n", "[a][b]"},
        {"'a b'\"c d\"e\\ f", "[a bc de f]"},
        {"'' \"\"", "[][]"},
        {"\"it's\" 'say \"x\"'", "[it's][say \"x\"]"},
        {"\"\\\" \\\\ \\n \\$\" '\\' \\n", "[\" \\ \\n $][\\][n]"},
        {"a\\\nb \\\n c\\", "[ab][c\\]"},
        {"*;&>#|", "[*;&>#|]"},
        {"$a \"$(b)\" `c` '$d' e$", "[$a]![$(b)]![`c`]![$d][e$]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_ARENA arena = {0};
        AUTO_BUF shown = {0};
        struct shell_words words;
        struct err err;
        assert_true(shell_split(cases[i][0], &arena, &words, &err));
        for (size_t j = 0; j < words.count; j++)
            buf_printf(&shown, "[%s]%s", words.items[j].text, words.items[j].would_expand ? "!" : "");
        assert_string_equal(buf_text(&shown), cases[i][1]);
    }
}

static void refuses_an_open_quote(void **state)
{
    (void)state;
    AUTO_ARENA arena = {0};
    struct shell_words words;
    struct err err;
    assert_false(shell_split("a 'b", &arena, &words, &err));
    assert_false(shell_split("\"a\\\"", &arena, &words, &err));
    assert_string_equal(err.text, "a quote is not closed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(splits_as_a_shell_does),
                                       cmocka_unit_test(refuses_an_open_quote)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
