#include "unit.h"

#include "captured_log.h"
#include "job/config/options.h"
#include "plugins/registry.h"

struct place {
    const char *url;
    int64_t port;
};

struct login {
    const char *user, *password;
};

struct config {
    const char *text;
    struct strings list;
    int64_t count, wait_ms;
    double share;
    bool flag;
    int mode;
    const struct json *raw;
    struct place place;
    struct objects places;
    struct login login;
};

#define AT(owner, member) .offset = offsetof(struct owner, member)

static const struct opt place_options[] = {
    {.name = "url", .type = OPT_STRING, AT(place, url)},
    {.name = "port", .type = OPT_INT, AT(place, port), .fallback = "80"},
    {0},
};
static const struct opt login_options[] = {
    {.name = "username", .alias = "user", .type = OPT_STRING, AT(login, user)},
    {.name = "key", .type = OPT_STRING, AT(login, password), .flags = OPT_SECRET},
    {0},
};
static const char *const modes[] = {"append", "truncate", NULL};
static const struct opt options[] = {
    {.name = "text", .type = OPT_STRING, AT(config, text), .fallback = "plain"},
    {.name = "list", .type = OPT_STRINGS, AT(config, list)},
    {.name = "count", .type = OPT_INT, AT(config, count), .fallback = "7", .min = 1, .max = 100},
    {.name = "wait", .type = OPT_DURATION, AT(config, wait_ms)},
    {.name = "share", .type = OPT_DOUBLE, AT(config, share), .min = 0, .max = 1},
    {.name = "flag", .type = OPT_BOOL, AT(config, flag)},
    {.name = "mode", .type = OPT_CHOICE, AT(config, mode), .choices = modes},
    {.name = "raw", .type = OPT_JSON, AT(config, raw)},
    {.name = "place", .type = OPT_OBJECT, AT(config, place), .nested = place_options},
    {.name = "places",
     .type = OPT_OBJECTS,
     AT(config, places),
     .nested = place_options,
     .item_size = sizeof(struct place)},
    {.type = OPT_INCLUDE, AT(config, login), .nested = login_options},
    {.name = "heap", .type = OPT_IGNORED},
    {.name = "kerberos", .type = OPT_REFUSED, .help = "Use a password."},
    {0},
};

static struct arena arena;
static struct config config;
static struct err err;

static bool fill_from(const struct opt *table, const char *text)
{
    capture_log();
    config = (struct config){0};
    const struct json *object = json_parse(&arena, bytes_of(text), JSON_LENIENT, &err);
    assert_non_null(object);
    return options_fill(table, object, &config, "p", &arena, &err);
}

static bool fill(const char *text)
{
    return fill_from(options, text);
}

static void fills_every_type(void **state)
{
    (void)state;
    assert_true(fill("{text: 1.50, list: ['a', 2], count: '42', wait: '1.5m', share: '0.25', flag: 'TRUE', heap: 1,"
                     "mode: 'Truncate', raw: [1, 2, 3], place: {url: ['u']}, places: [{}, {port: 1}], user: 'me'}"));
    assert_string_equal(config.text, "1.50");
    assert_int_equal(config.list.count, 2);
    assert_string_equal(config.list.items[1], "2");
    assert_int_equal(config.count, 42);
    assert_int_equal(config.wait_ms, 90000);
    assert_true(config.share == 0.25 && config.flag);
    assert_int_equal(config.mode, 1);
    assert_int_equal(config.raw->count, 3);
    assert_string_equal(config.place.url, "u");
    const struct place *places = config.places.items;
    assert_int_equal(config.places.count, 2);
    assert_true(places[0].port == 80 && places[1].port == 1);
    assert_string_equal(config.login.user, "me");
    assert_string_equal(captured_log(), "");
}

static void blank_is_absent_except_for_text(void **state)
{
    (void)state;
    assert_true(fill("{text: '', count: ' ', flag: '', mode: '', wait: null, kerberos: false}"));
    assert_string_equal(config.text, "");
    assert_int_equal(config.count, 7);
    assert_int_equal(config.place.port, 80);
    assert_null(config.list.items);
    assert_true(fill("{list: [], places: {url: 'one'}}"));
    assert_string_equal(config.text, "plain");
    assert_true(config.list.items && config.list.count == 0);
    assert_int_equal(config.places.count, 1);
}

static void reads_durations(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t milliseconds;
    } cases[] = {{"{wait: 2}", 2000},       {"{wait: '500ms'}", 500},   {"{wait: '90 s'}", 90000}, {"{wait: 0}", 0},
                 {"{wait: '2H'}", 7200000}, {"{wait: '1d'}", 86400000}, {"{wait: 0.00001}", 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(fill(cases[i].text));
        assert_int_equal(config.wait_ms, cases[i].milliseconds);
    }
}

static void errors_name_the_path(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{count: 1.5}", "p.count: expected a whole number, but found \"1.5\""},
        {"{count: 101}", "p.count: expected a number from 1 to 100"},
        {"{count: 99999999999999999999}", "p.count: expected a whole number"},
        {"{share: 'NaN'}", "p.share: expected a number"},
        {"{share: 2}", "p.share: expected a number from 0 to 1"},
        {"{flag: 1}", "p.flag: expected true or false"},
        {"{mode: 'merge'}", "p.mode: expected one of append, truncate"},
        {"{wait: '-1s'}", "p.wait: expected seconds"},
        {"{wait: '1e30d'}", "p.wait: expected seconds"},
        {"{wait: 'ms'}", "p.wait: expected seconds"},
        {"{text: {}}", "p.text: expected text, but found an object"},
        {"{text: 'a\\u0000b'}", "p.text: the text holds a zero byte"},
        {"{list: ['a', []]}", "p.list[1]: expected text, but found a list"},
        {"{places: [{}, {port: 'x'}]}", "p.places[1].port: expected a whole number"},
        {"{places: [null]}", "p.places[0]: expected an object, but found null"},
        {"{place: 'x'}", "p.place: expected an object, but found text"},
        {"{kerberos: true}", "p.kerberos: not supported. Use a password."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(fill(cases[i][0]));
        assert_int_equal(err.kind, ERR_CONFIG);
        assert_contains(err.text, cases[i][1]);
    }
}

static void required_means_not_empty(void **state)
{
    (void)state;
    static const struct opt table[] = {{.name = "list", .type = OPT_STRINGS, AT(config, list), .flags = OPT_REQUIRED},
                                       {0}};
    static const char *const cases[] = {"{}", "{list: null}", "{list: []}", "{list: ' '}"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(fill_from(table, cases[i]));
        assert_contains(err.text, "p.list: required");
    }
    assert_true(fill_from(table, "{list: 'a'}"));
}

static void unknown_keys_get_the_nearest(void **state)
{
    (void)state;
    assert_true(fill("{userName: 'x', place: {prot: 1}}"));
    assert_contains(captured_log(), "p.userName: unknown key, ignored; did you mean \"username\"?");
    assert_contains(captured_log(), "p.place.prot: unknown key, ignored; did you mean \"port\"?");
}

static void secrets_are_masked_from_then_on(void **state)
{
    (void)state;
    assert_true(fill("{key: 'open-sesame'}"));
    log_info("the server says open-sesame");
    assert_string_equal(captured_log(), "the server says ***\n");
}

static void check_table(const char *owner, const struct opt *table, size_t config_size)
{
    for (const struct opt *option = table; option && !option_ends_table(option); option++) {
        if (option->nested)
            check_table(owner, option->nested, option->type == OPT_OBJECTS ? option->item_size : config_size);
        if (option->type == OPT_INCLUDE)
            continue;
        if (is_blank(option->help))
            fail_msg("%s.%s has no help", owner, option->name);
        if (option->example && !json_parse(&arena, bytes_of(option->example), JSON_STRICT, &err))
            fail_msg("%s.%s: the example is not JSON: %s", owner, option->name, err.text);
        const struct opt alone[] = {*option, {0}};
        if (option->fallback && !options_fill(alone, NULL, arena_array(&arena, 1, config_size), owner, &arena, &err))
            fail_msg("a default is wrong: %s", err.text);
    }
}

static void built_in_tables_are_sound(void **state)
{
    (void)state;
    assert_non_null(builtin_plugins[0]);
    for (const struct plugin *const *plugin = builtin_plugins; *plugin; plugin++)
        check_table((*plugin)->name, (*plugin)->options, (*plugin)->config_size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fills_every_type),
        cmocka_unit_test(blank_is_absent_except_for_text),
        cmocka_unit_test(reads_durations),
        cmocka_unit_test(errors_name_the_path),
        cmocka_unit_test(required_means_not_empty),
        cmocka_unit_test(unknown_keys_get_the_nearest),
        cmocka_unit_test(secrets_are_masked_from_then_on),
        cmocka_unit_test(built_in_tables_are_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
