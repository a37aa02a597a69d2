#include "unit.h"

#include "base/log.h"
#include "text_properties.h"

#define BACKSLASHES "{nullFormat: '\\\\N', csvReaderConfig: {escapeMode: 2"

static void records_are_read_as_written(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"{}", "a,b\r\nc\rd,,\n\n \t\ne", "1: <a> <b>\n2: <c>\n3: <d> <> <>\n6: <e>\n"},
        {"{}", " a\t, \" b \" ,5\" disk\n", "1: <a> < b > <5\" disk>\n"},
        {"{}", "\"a\r\nb\",\"\"\"\"\n\"\"\n", "1: <a\r\nb> <\">\n3: <>\n"},
        {"{}", "\"a\"b,\"c\nd\"\ne\n", "1: <\"a\"b> <c\nd> rejected\n3: <e>\n"},
        {"{}", "\xEF\xBB\xBF\"a\"\nb\xFF\nc", "1: <a>\n2: <b\xFF> rejected\n3: <c>\n"},
        {"{encoding: 'GBK', fieldDelimiter: '|'}", "\x81|||\n\x81\n", "1: <\xE4\xBA\x85> <> <>\n2: <\\x81> rejected\n"},
        {"{nullFormat: ''}", ",\"\", \n", "1: NULL <> NULL\n"},
        {"{csvReaderConfig: {trimWhitespace: false}}", " a , \"b\"\n \n", "1: < a > < \"b\">\n2: < >\n"},
        {"{csvReaderConfig: {skipEmptyRecords: false}}", "a\n\nb\n", "1: <a>\n2: <>\n3: <b>\n"},
        {"{csvReaderConfig: {useComments: true}}", "#\"x\na,#\n", "2: <a> <#>\n"},
        {"{skipHeader: true, csvReaderConfig: {useComments: true}}", "#id\n1\n", "2: <1>\n"},
        {"{skipHeader: true}", "\n\"i\nd\"\n1\n", "4: <1>\n"},
        {"{skipHeader: true, skipLines: 2}", "5\" report\n\nid\n1\n", "4: <1>\n"},
        {"{csvReaderConfig: {textQualifier: \"'\", delimiter: ';'}}", "'a;''';\"\n", "1: <a;'> <\">\n"},
        {"{csvReaderConfig: {recordDelimiter: '$$'}}", "a\nb,$c$$\"$$\"$$d", "1: <a\nb> <$c>\n2: <$$>\n4: <d>\n"},
        {"{fieldDelimiter: '||'}", "a|b|||c||\n", "1: <a|b> <|c> <>\n"},
        {"{fieldDelimiter: '\\t'}", "\ta\t\t\"b\"\t\n", "1: <> <a> <> <b> <>\n"},
        {BACKSLASHES "}}", "\"a\\\"\\n\\\\\",b\\n,\\N\n", "1: <a\"\n\\> <b\\n> NULL\n"},
        {BACKSLASHES "}}", "\"\\u4e2d\\ud83d\\ude00\\x41\\101\\e\\q\"",
         "1: <\xE4\xB8\xAD\xF0\x9F\x98\x80"
         "AA\x1Bq>\n"},
        {BACKSLASHES "}}", "\"\\ud83d\"\n\"\\xZ\"", "1: <\\ud83d> rejected\n2: <\\xZ> rejected\n"},
        {BACKSLASHES ", useTextQualifier: false}}", "a\\,\\\nb\\  ,\\\\N,\\N\nc\\",
         "1: <a,\nb > <\\N> NULL\n3: <c\\>\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text_trial trial;
        AUTO_BUF rows = {0};
        start_trial(&trial, cases[i][0], bytes_of(cases[i][1]));
        assert_true(show_piece(&trial, WHOLE_FILE, SIZE_MAX, true, &rows));
        assert_string_equal(buf_text(&rows), cases[i][2]);
        arena_free(&trial.arena);
        for (size_t step = 1; step < 5; step++)
            assert_true(text_reads_agree(cases[i][0], bytes_of(cases[i][1]), step));
    }
}

static void faults_name_their_line(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"{}", "\"a\nb\",\"c\nd\n", "line 2: unclosed quote: the file ends"},
        {"{}", "a\n1,\"5 inch\n2,b\n3,\"c\"\n", "line 2: unclosed quote: the next one, on line 4"},
        {"{maxRecordSize: 8}", "1234567\n12345678\n", "line 2: the record is longer than maxRecordSize"},
        {"{maxRecordSize: 8}", "a\n\"1\n2\n3\n4\n5\n6\n", "line 2: unclosed quote"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text_trial trial;
        AUTO_BUF rows = {0};
        start_trial(&trial, cases[i][0], bytes_of(cases[i][1]));
        assert_false(show_piece(&trial, WHOLE_FILE, 1, true, &rows));
        assert_contains(trial.err.text, cases[i][2]);
        arena_free(&trial.arena);
    }
}

static void whole_trickled_and_split_reads_agree(void **state)
{
    (void)state;
    static const char *const parts[] = {",",
                                        ",",
                                        "\n",
                                        "\n",
                                        "\r",
                                        "\r\n",
                                        "\"",
                                        "\"\"",
                                        ",\"a\n,\",",
                                        " ",
                                        "a",
                                        "1",
                                        "|",
                                        "\\",
                                        "#",
                                        "\t",
                                        "\xE4\xB8\xAD",
                                        "\xEF\xBB\xBF",
                                        "\x81",
                                        "2024-01-02",
                                        "a run of text that is longer than one block of marks, at 64 bytes"};
    uint64_t seed = 1;
    for (size_t round = 0; round < 6000; round++) {
        AUTO_BUF file = {0};
        for (size_t left = next_random(&seed) % 40; left > 0; left--)
            buf_add_text(&file, parts[next_random(&seed) % COUNT_OF(parts)]);
        const char *layout = text_layouts[round % COUNT_OF(text_layouts)];
        if (!text_reads_agree(layout, buf_bytes(&file), 1 + next_random(&seed) % 9))
            fail_msg("round %zu, %s: %s", round, layout, buf_text(&file));
    }
}

int main(void)
{
    log_set_level(LOG_OFF);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_are_read_as_written),
        cmocka_unit_test(faults_name_their_line),
        cmocka_unit_test(whole_trickled_and_split_reads_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
