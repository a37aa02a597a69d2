#include "unit.h"

#include "base/json/write.h"

/* The document written back on one line, or the error. */
static void check(const char *text, enum json_dialect dialect, const char *expected)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF out = {0};
    struct err err;
    const struct json *root = json_parse(&arena, bytes_of(text), dialect, &err);
    if (root)
        json_write(&out, root, 0);
    else
        assert_int_equal(err.kind, ERR_CONFIG);
    if (root ? strcmp(buf_text(&out), expected) != 0
             : !starts_with(expected, "line") || !starts_with(err.text, expected))
        fail_msg("%s gives %s, not %s", text, root ? buf_text(&out) : err.text, expected);
}

static void standard_json_is_kept_exactly(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {" {\"a\" : [1, -0, 1.50E+3, 9007199254740993, true, false, null, {}, []]}\r\n",
         "{\"a\":[1,-0,1.50E+3,9007199254740993,true,false,null,{},[]]}"},
        {"\"long enough \\u0000\\u4e2d\\ud83d\\ude00\\/\\b\\f\\n\\r\\t\\\"\\\\ 杭州'\"",
         "\"long enough \\u0000中😀/\\b\\f\\n\\r\\t\\\"\\\\ 杭州'\""},
        {"{\"a\":1,\"b\":2,\"a\":3,\"\":4}", "{\"a\":3,\"b\":2,\"\":4}"},
        {"12", "12"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check(cases[i][0], JSON_STRICT, cases[i][1]);
        check(cases[i][0], JSON_LENIENT, cases[i][1]);
    }
}

static void only_job_files_may_be_loose(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"\xEF\xBB\xBF{}", "{}"},
        {"{\"a\":[1,2,],}", "{\"a\":[1,2]}"},
        {"{\"a\":1 \"b\":[1 2\"x\"{}]}", "{\"a\":1,\"b\":[1,2,\"x\",{}]}"},
        {"{'a':'say \"it\\'s\"'}", "{\"a\":\"say \\\"it's\\\"\"}"},
        {"{name:1, 市 : 2, *password:3}", "{\"name\":1,\"市\":2,\"*password\":3}"},
        {"\"a\n\tb\"", "\"a\\n\\tb\""},
        {"//x\n/*y*/{/*a*/\"k\"/**/://b\n//c\n[1/*d*/,//e\n\"//\"]//f\n}/*g*///h", "{\"k\":[1,\"//\"]}"},
        {"\"\\x41\\xe9\\1\\001\\v\\F\\.\\#\\&\\[\\]\\@\\(\\)\"", "\"Aé\\u0001\\u000001\\u000b\\f.#&[]@()\""},
        {"[+1, 007, -00.50, 3L, 1.5F, 2D, 1B, 1S, .5, 5., +1e3]", "[1,7,-0.50,3,1.5,2,1,1,0.5,5,1e3]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check(cases[i][0], JSON_LENIENT, cases[i][1]);
        check(cases[i][0], JSON_STRICT, "line 1");
    }
}

static void errors_name_their_place(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"", "line 1, column 1: expected a value"},
        {"{\n\"市\": hunter2}", "line 2, column 6: expected a value; text needs quotes"},
        {"[\"a\\N\"]", "line 1, column 4: unknown escape"},
        {"[\n \"abc]", "line 2, column 2: this string is never closed"},
        {"{\"a\":[1]", "line 1, column 1: this object is never closed"},
        {"{\"a\":[1}", "line 1, column 8: expected ',' or ']'"},
        {"{\"a\" 1}", "line 1, column 6: expected ':'"},
        {"[1,,2]", "line 1, column 4"},
        {"[1-2]", "line 1, column 2: this is not a valid number"},
        {"{\"a\":1\xEF\xBC\x8Cz:2}", "line 1, column 6: this is not a valid number"},
        {"{\"a\":1*z:2}", "line 1, column 6: this is not a valid number"},
        {"[1e]", "line 1, column 2"},
        {"[nulltrue]", "line 1, column 2"},
        {"{} {}", "line 1, column 4: there is more text"},
        {"\"\\ud83d\"", "line 1, column 2: this escape is half"},
        {"\"\\ude00\\ud83d\"", "line 1, column 2: this escape is half"},
        {"\"\\u12\"", "line 1, column 2"},
        {"\"\\", "line 1, column 2"},
        {"\"\xBA\xBC\xD6\xDD\"", "line 1, column 2: the text is not UTF-8"},
        {"# no\n{}", "line 1, column 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check(cases[i][0], JSON_LENIENT, cases[i][1]);
        check(cases[i][0], JSON_STRICT, cases[i][1]);
    }
    check("[1 /* open", JSON_LENIENT, "line 1, column 4: this comment is never closed");
    check("{\"n\": ${n}}", JSON_LENIENT, "line 1, column 7: expected a value, but found a variable");
}

static void nesting_has_a_limit(void **state)
{
    (void)state;
    char text[2 * JSON_MAX_DEPTH + 1] = "";
    memset(text, '[', JSON_MAX_DEPTH);
    memset(text + JSON_MAX_DEPTH, ']', JSON_MAX_DEPTH);
    check(text, JSON_STRICT, text);
    text[JSON_MAX_DEPTH] = '[';
    check(text, JSON_STRICT, "line 1, column 201: the nesting is deeper than 200");
}

static void objects_of_any_size_merge_repeated_keys(void **state)
{
    (void)state;
    for (size_t keys = 1; keys < 300000; keys *= 3) {
        AUTO_ARENA arena = {0};
        AUTO_BUF text = {0};
        for (size_t i = 0; i < 2 * keys; i++)
            buf_printf(&text, "%c\"column_%zu\":%zu", i ? ',' : '{', i % keys, i);
        buf_add_char(&text, '}');
        struct err err;
        const struct json *root = json_parse(&arena, buf_bytes(&text), JSON_STRICT, &err);
        assert_non_null(root);
        assert_int_equal(root->count, keys);
        assert_string_equal(root->items[0].key.data, "column_0");
        assert_int_equal(json_get_int(root, "column_0", -1), keys);
    }
}

static void members_are_found_by_kind(void **state)
{
    (void)state;
    AUTO_ARENA arena = {0};
    struct err err;
    const struct json *root = json_parse(&arena, bytes_of("{n:null,i:7,s:'8',b:true,f:1.5}"), JSON_LENIENT, &err);
    assert_null(json_get(root, "n"));
    assert_null(json_get(NULL, "n"));
    assert_null(json_get_string(root, "i"));
    assert_string_equal(json_get_string(root, "s"), "8");
    assert_string_equal(json_get(root, "i")->text.data, "7");
    assert_int_equal(json_get_int(root, "f", -1), -1);
    assert_true(json_get_bool(root, "b"));
    assert_false(json_get_bool(root, "i"));
}

static void output_is_indented_and_always_valid(void **state)
{
    (void)state;
    AUTO_ARENA arena = {0};
    AUTO_BUF out = {0};
    struct err err;
    json_write(&out, json_parse(&arena, bytes_of("{a:[1],b:{}}"), JSON_LENIENT, &err), 2);
    json_write_string(&out, bytes_of("x\xFFy\xE4"));
    assert_string_equal(buf_text(&out), "{\n  \"a\": [\n    1\n  ],\n  \"b\": {}\n}\"x\uFFFDy\uFFFD\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(standard_json_is_kept_exactly),
        cmocka_unit_test(only_job_files_may_be_loose),
        cmocka_unit_test(errors_name_their_place),
        cmocka_unit_test(nesting_has_a_limit),
        cmocka_unit_test(objects_of_any_size_merge_repeated_keys),
        cmocka_unit_test(members_are_found_by_kind),
        cmocka_unit_test(output_is_indented_and_always_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
