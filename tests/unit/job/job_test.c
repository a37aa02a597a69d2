#include "unit.h"

#include <stdlib.h>

#include "base/json/properties.h"
#include "captured_log.h"
#include "job/config/secrets.h"
#include "job/load/load.h"

struct config {
    const char *text;
};

static const struct opt options[] = {{.name = "text", .type = OPT_STRING}, {0}};
static const struct plugin reader = {
    .kind = PLUGIN_READER, .name = "in", .options = options, .config_size = sizeof(struct config)};
static const struct plugin writer = {
    .kind = PLUGIN_WRITER, .name = "out", .options = options, .config_size = sizeof(struct config)};
static plugin_list plugins = {&reader, &writer, NULL};

static struct job_variable variables[] = {
    {"d", "1"},      {"dt", "2"},          {"a", "old"},    {"a", "new"},  {"blank", " "},
    {"env", "prod"}, {"again", "$d${dt}"}, {"x.y", "dots"}, {"name", "V"}, {"sly", "${env:JOB_TEST_V}"}};

static struct job *job;
static struct err err;

static bool load(const char *text, const char *setting, const char *top)
{
    AUTO_BUF whole = {0};
    buf_printf(&whole,
               "{%s job: {setting: {%s}, content: {reader: {name: 'in', parameter: {text: \"%s\"}},"
               "writer: {name: 'out'}}}}",
               top, setting, text);
    capture_log();
    job_free(job);
    job = job_load(&(struct job_input){.text = buf_bytes(&whole),
                                       .variables = {variables, COUNT_OF(variables)},

                                       .plugins = plugins},
                   &err);
    return job != NULL;
}

static void variables_are_replaced_once(void **state)
{
    (void)state;
    static const struct {
        const char *text, *expected, *warning;
    } cases[] = {
        {"$d $dt ${d}t $d_x", "1 2 1t $d_x", ""},
        {"$a", "new", ""},
        {"${d and $d} alone", "1 and 1 alone", ""},
        {"V$SESSION pa$$word $ ${} $", "V$SESSION pa$$word $ ${} $", ""},
        {"$again", "$d${dt}", ""},
        {"${x.y}", "dots", ""},
        {"${$}{d} ${$}d ${$}{none} ${$}{env:JOB_TEST_V} ${$}{date:y} $${d}",
         "${d} $d ${none} ${env:JOB_TEST_V} ${date:y} $1", ""},
        {"<${env:JOB_TEST_V}>", "<\"$d\\${env:HOME}>", ""},
        {"${env:JOB_TEST_${name}}", "\"$d\\${env:HOME}", ""},
        {"$sly", "${env:JOB_TEST_V}", ""},
    };
    assert_int_equal(setenv("JOB_TEST_V", "\"$d\\${env:HOME}", 1), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(load(cases[i].text, "", ""));
        assert_string_equal(((const struct config *)job->entries[0].reader.config)->text, cases[i].expected);
        assert_contains(captured_log(), cases[i].warning);
        assert_int_equal(captured.size > 0, cases[i].warning[0] != 0);
    }
}

static void a_variable_without_a_value_is_an_error(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"${d.e}", "${d.e} has no value"},
        {"${d:-1}", "${d} has no value"},
        {"${blank}", "job.content.reader.parameter.text: ${blank} has no value"},
        {"$blank", "${blank} has no value"},
        {"${日期}", "${日期} has no value"},
        {"${one} ${two} ${one}", "The job needs: one, two"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(load(cases[i][0], "", ""));
        assert_int_equal(err.kind, ERR_CONFIG);
        assert_contains(err.text, cases[i][1]);
    }
}

static void a_bare_variable_keeps_the_closing_brace(void **state)
{
    (void)state;
    assert_true(load("", "speed: {\"channel\":$dt}", ""));
    assert_int_equal(job->settings.channels, 2);
    assert_false(load("", "speed: {channel: ${n}}", ""));
    assert_contains(err.text, "${n} has no value");
}

static void channels_follow_the_speed_rules(void **state)
{
    (void)state;
    static const struct {
        const char *speed, *each;
        int channels;
    } cases[] = {
        {"", "", 1},
        {"channel: '3'", "", 3},
        {"channel: ''", "", 1},
        {"channel: -1", "", 1},
        {"channel: 3, byte: 1000, record: '10'", "byte: -1", 3},
        {"channel: 3", "byte: 100", 3},
        {"channel: 3, byte: 1099", "byte: 100", 10},
        {"byte: 1000, record: 40", "byte: 100, record: 10", 4},
        {"byte: 1", "byte: 100", 1},
        {"channel: 100000", "", JOB_MAX_CHANNELS},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF setting = {0};
        AUTO_BUF core = {0};
        buf_printf(&setting, "speed: {%s}", cases[i].speed);
        buf_printf(&core, "core: {transport: {channel: {speed: {%s}}}},", cases[i].each);
        assert_true(load("", buf_text(&setting), buf_text(&core)));
        assert_int_equal(job->settings.channels, cases[i].channels);
    }
}

static void limits_have_their_defaults(void **state)
{
    (void)state;
    assert_true(load("", "", ""));
    assert_true(job->settings.error_records == NO_LIMIT && job->settings.error_fraction == NO_LIMIT);
    assert_int_equal(job->settings.stall_timeout_ms, 3600000);
    assert_int_equal(job->settings.stall_warning_ms, 60000);
    assert_int_equal(zone_offset_at(job->rules.zone, 0), 8 * 3600);
    assert_null(job->rules.datetime_pattern);

    assert_true(load("", "stallTimeout: 10, errorLimit: {record: 5, percentage: 0.1}", ""));
    assert_int_equal(job->settings.stall_warning_ms, 5000);
    assert_true(job->settings.error_records == 5 && job->settings.error_fraction == NO_LIMIT);
    assert_contains(captured_log(), "errorLimit.percentage: ignored");

    assert_true(load("", "stallTimeout: 0, errorLimit: {record: '', percentage: '0.1'}", ""));
    assert_true(job->settings.stall_timeout_ms == 0 && job->settings.stall_warning_ms == 60000);
    assert_true(job->settings.error_records == NO_LIMIT && job->settings.error_fraction == 0.1);
}

static void secret_names_are_recognised(void **state)
{
    (void)state;
    static const char *const secret[] = {
        "password", "*anything", "DB_PWD", "fs.s3a.secret.key", "accessKey", "TOKEN_2", "fs.s3a.encryption.key"};
    static const char *const plain[] = {
        "username", "splitPk", "keyVersion", "passiveMode", "key", "", "fs.s3a.encryption.algorithm"};
    for (size_t i = 0; i < COUNT_OF(secret); i++) {
        assert_true(name_suggests_secret(secret[i]));
        assert_false(name_suggests_secret(plain[i]));
    }
}

static void passwords_in_urls_are_masked(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"jdbc:mysql://h/db?user=u&password=a;b&useSSL=true", "jdbc:mysql://h/db?user=u&password=***&useSSL=true"},
        {"jdbc:sqlserver://h;password=1;x=2", "jdbc:sqlserver://h;password=***;x=2"},
        {"postgresql://u:p@ss@h:1/db?sslpassword=2", "postgresql://u:***@h:1/db?sslpassword=***"},
        {"jdbc:mysql://h:3306/db", "jdbc:mysql://h:3306/db"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF shown = {0};
        assert_true(load(cases[i][0], "", ""));
        job_describe(job, &shown);
        assert_contains(buf_text(&shown), cases[i][1]);
    }
}

static void properties_are_read_as_java_does(void **state)
{
    (void)state;
    AUTO_ARENA arena = {0};
    const struct json *object = properties_parse(
        &arena, bytes_of("# a=0\n! b=0\r\n  a = 1\nb:x\\=\\\r\n   y\\u4e2d\\t\nc d e\na=last\nempty\nk\\ 1=="));
    assert_int_equal(object->count, 5);
    assert_string_equal(json_get_string(object, "a"), "last");
    assert_string_equal(json_get_string(object, "b"), "x=y中\t");
    assert_string_equal(json_get_string(object, "c"), "d e");
    assert_string_equal(json_get_string(object, "empty"), "");
    assert_string_equal(json_get_string(object, "k 1"), "=");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_are_replaced_once),
        cmocka_unit_test(a_variable_without_a_value_is_an_error),
        cmocka_unit_test(a_bare_variable_keeps_the_closing_brace),
        cmocka_unit_test(channels_follow_the_speed_rules),
        cmocka_unit_test(limits_have_their_defaults),
        cmocka_unit_test(secret_names_are_recognised),
        cmocka_unit_test(passwords_in_urls_are_masked),
        cmocka_unit_test(properties_are_read_as_java_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
