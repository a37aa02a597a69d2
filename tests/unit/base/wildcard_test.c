#include "base/text/wildcard.h"

#include <fnmatch.h>

#include "unit.h"

static void spell(char *out, unsigned number, const char *letters)
{
    for (unsigned base = (unsigned)strlen(letters); number > 0; number = (number - 1) / base)
        *out++ = letters[(number - 1) % base];
    *out = '\0';
}

static void agrees_with_fnmatch_on_every_short_pattern(void **state)
{
    (void)state;
    char pattern[8], name[8];
    for (unsigned p = 0; p < 1365; p++) {
        spell(pattern, p, "aB*?");
        for (unsigned n = 0; n < 63; n++) {
            spell(name, n, "Ab");
            assert_int_equal(wildcard_matches(bytes_of(pattern), name), fnmatch(pattern, name, FNM_CASEFOLD) == 0);
        }
    }
}

static void a_question_mark_is_one_character_of_any_size(void **state)
{
    (void)state;
    assert_true(wildcard_matches(bytes_of("?单"), "订单"));
    assert_false(wildcard_matches(bytes_of("*???"), "订单"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_fnmatch_on_every_short_pattern),
        cmocka_unit_test(a_question_mark_is_one_character_of_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
