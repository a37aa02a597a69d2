/* Parsing connects to nothing, so the hosts here need not exist. */
#include "tools/copy/address.h"

#include <stdlib.h>

#include "base/buf.h"
#include "base/json/write.h"
#include "base/secret.h"
#include "plugins/registry.h"
#include "unit.h"

static struct arena arena;
static struct parsed_side last; /* The side that was parsed last. */

static int set_up(void **state)
{
    (void)state;
    static const char *const variables[] = {"HOME", "MYSQL_PWD", "PGPASSWORD", "ROWFERRY_SOURCE_PASSWORD",
                                            "ROWFERRY_TARGET_PASSWORD"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        unsetenv(variables[i]);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    arena_free(&arena);
    return 0;
}

static struct endpoint parse_as(const char *text, enum endpoint_side side)
{
    struct draft draft = {.arena = &arena};
    struct err err;
    if (!address_parse(&last, &(struct side_request){text, side, NULL, builtin_plugins}, &draft, &err))
        fail_msg("%s: %s", text, err.text);
    assert_false(draft.failed);
    return last.endpoint;
}

static struct endpoint parse(const char *text)
{
    return parse_as(text, ENDPOINT_SOURCE);
}

static const char *refusal(const char *text, enum endpoint_side side)
{
    struct draft draft = {.arena = &arena};
    struct err err = {0};
    if (address_parse(&last, &(struct side_request){text, side, NULL, builtin_plugins}, &draft, &err))
        fail_msg("%s was accepted", text);
    assert_int_equal(err.kind, ERR_CONFIG);
    return arena_string(&arena, err.text);
}

static const char *access_of(const struct endpoint *endpoint)
{
    struct err err;
    return json_keep(&endpoint->access, &arena, &err);
}

static bool are_same(const char *one, const char *other)
{
    struct endpoint a = parse(one), b = parse(other);
    return endpoint_is_same(&a, &b);
}

static void database_urls_become_jdbc_urls(void **state)
{
    (void)state;
    static const struct {
        const char *text, *family, *url, *shown;
    } cases[] = {
        {"mysql://ann@db/shop", "mysql", "jdbc:mysql://db/shop", "mysql://db/shop"},
        {"MariaDB://ann@db:3307/shop", "mysql", "jdbc:mysql://db:3307/shop", "mariadb://db:3307/shop"},
        {"postgres://ann@[::1]:5433/shop", "postgresql", "jdbc:postgresql://[::1]:5433/shop",
         "postgres://[::1]:5433/shop"},
        {"jdbc:postgresql://db/shop?user=ann&sslmode=require", "postgresql",
         "jdbc:postgresql://db/shop?sslmode=require", "postgresql://db/shop"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct endpoint endpoint = parse(cases[i].text);
        assert_int_equal(endpoint.kind, ENDPOINT_DATABASE);
        assert_true(starts_with(last.plugin->name, cases[i].family));
        assert_string_equal(endpoint.own, cases[i].url);
        assert_string_equal(endpoint.shown, cases[i].shown);
        assert_string_equal(access_of(&endpoint), "{\"username\":\"ann\"}");
        assert_string_equal(last.variables, "");
    }
}

static void odd_passwords_reach_only_the_environment(void **state)
{
    (void)state;
    static const struct {
        const char *text, *password;
    } cases[] = {
        {"mysql://ann:tiger@lily@db/shop", "tiger@lily"},
        {"mysql://ann:tiger/lily@db/shop", "tiger/lily"},
        {"mysql://ann:tiger?lily@db/shop", "tiger?lily"},
        {"mysql://ann:tiger:lily#1@db/shop", "tiger:lily#1"},
        {"mysql://ann:tiger+lily@db/shop", "tiger+lily"},
        {"mysql://ann:tiger@li/ly@db/shop", "tiger@li/ly"},
        {"mysql://ann:1234/tiger@db/shop", "1234/tiger"},
        {"mysql://ann:tiger%40%2F%20lily@db/shop", "tiger@/ lily"},
        {"mysql://ann@db/shop?password=tiger%26lily", "tiger&lily"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct endpoint endpoint = parse_as(cases[i].text, ENDPOINT_TARGET);
        assert_string_equal(getenv("ROWFERRY_TARGET_PASSWORD"), cases[i].password);
        assert_string_equal(last.variables, "ROWFERRY_TARGET_PASSWORD");
        assert_string_equal(access_of(&endpoint),
                            "{\"username\":\"ann\",\"password\":\"${env:ROWFERRY_TARGET_PASSWORD}\"}");
        assert_string_equal(endpoint.own, "jdbc:mysql://db/shop");
        assert_string_equal(endpoint.shown, "mysql://db/shop");
        assert_string_equal(endpoint.identity, "mysql://db:3306/shop");
        AUTO_BUF masked = {0};
        secret_mask(&masked, cases[i].password);
        assert_null(strstr(buf_text(&masked), "tiger"));
    }
}

static void our_password_variable_wins_over_the_clients(void **state)
{
    (void)state;
    setenv("PGPASSWORD", "theirs", 1);
    struct endpoint endpoint = parse("postgresql://ann@db/shop");
    assert_string_equal(json_get_string(&endpoint.access, "password"), "${env:PGPASSWORD}");
    setenv("ROWFERRY_SOURCE_PASSWORD", "ours", 1);
    endpoint = parse("postgresql://ann@db/shop");
    assert_string_equal(json_get_string(&endpoint.access, "password"), "${env:ROWFERRY_SOURCE_PASSWORD}");
    assert_string_equal(last.variables, "");
}

static void sqlite_is_known_by_its_scheme_or_its_ending(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"sqlite:shop", "jdbc:sqlite:shop"},
        {"sqlite:///data/shop.db", "jdbc:sqlite:/data/shop.db"},
        {"jdbc:sqlite:/data/shop?mode=ro", "jdbc:sqlite:/data/shop?mode=ro"},
        {"data/shop.sqlite3", "jdbc:sqlite:data/shop.sqlite3"},
        {"file:///data/shop.db", "jdbc:sqlite:/data/shop.db"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct endpoint endpoint = parse(cases[i][0]);
        assert_int_equal(endpoint.kind, ENDPOINT_DATABASE);
        assert_true(starts_with(last.plugin->name, "sqlite"));
        assert_string_equal(endpoint.own, cases[i][1]);
    }
}

static void each_store_gets_its_plugins_parameters(void **state)
{
    (void)state;
    static const struct {
        const char *text, *family, *path, *access;
    } cases[] = {
        {"shop.db/orders", "txtfile", "shop.db/orders", "{}"},
        {"file:///in/a.csv", "txtfile", "/in/a.csv", "{}"},
        {"s3://lake", "s3", "/", "{\"bucket\":\"lake\"}"},
        {"s3a://lake/in/a?.csv?region=north", "s3", "/in/a?.csv", "{\"region\":\"north\",\"bucket\":\"lake\"}"},
        {"oss://id:long/key@lake/in", "oss", "/in",
         "{\"bucket\":\"lake\",\"accessId\":\"id\",\"accessKey\":\"${env:ROWFERRY_SOURCE_ACCESSKEY}\"}"},
        {"hdfs://hive@node:9000/in", "hdfs", "/in", "{\"defaultFS\":\"hdfs://node:9000\",\"hdfsUsername\":\"hive\"}"},
        {"webhdfs://node/in", "hdfs", "/in", "{\"defaultFS\":\"webhdfs://node\"}"},
        {"ftp://box/in", "ftp", "/in", "{\"protocol\":\"ftp\",\"host\":\"box\",\"username\":\"anonymous\"}"},
        {"sftp://ann@box:2222/~/in", "ftp", "in",
         "{\"protocol\":\"sftp\",\"host\":\"box\",\"port\":2222,\"username\":\"ann\"}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct endpoint endpoint = parse(cases[i].text);
        assert_int_equal(endpoint.kind, ENDPOINT_FILES);
        assert_true(starts_with(last.plugin->name, cases[i].family));
        assert_string_equal(endpoint.path, cases[i].path);
        assert_string_equal(access_of(&endpoint), cases[i].access);
    }
    assert_string_equal(getenv("ROWFERRY_SOURCE_ACCESSKEY"), "long/key");
}

static void a_dash_is_a_pipe(void **state)
{
    (void)state;
    assert_int_equal(parse("-").kind, ENDPOINT_PIPE);
    assert_int_equal(parse("./-").kind, ENDPOINT_FILES);
    assert_false(are_same("-", "-"));
}

static void spellings_of_one_endpoint_are_the_same(void **state)
{
    (void)state;
    assert_true(are_same("mysql://ann@localhost/shop", "mariadb://bob@127.0.0.1:3306/shop"));
    assert_true(are_same("./shop.db", "sqlite:shop.db"));
    assert_false(are_same("mysql://db/shop", "mysql://db:3307/shop"));
    assert_false(are_same("postgresql://db/shop?currentSchema=a", "postgresql://db/shop?currentSchema=b"));
}

static void other_programs_connection_strings_are_refused_unshown(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "host=db dbname=shop password=hunter2",
        "Server=db;Uid=ann;Pwd = hunter2",
        "ann:hunter2@tcp(db:3306)/shop",
        "ann/hunter2@db:1521/shop",
        "ann/hunter2@//db/shop",
        "jdbc:oracle:thin:ann/hunter2@db:1521/shop",
        "jdbc:sqlserver://db;password=hunter2",
        "mysql://ann:hunter2/shop",
        "mysql://db/shop;password=hunter2",
        "mysql:ann:hunter2@db/shop",
        "mongodb://ann:hunter2@db/shop",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_null(strstr(refusal(texts[i], ENDPOINT_SOURCE), "hunter2"));
        assert_null(strstr(refusal(texts[i], ENDPOINT_TARGET), "hunter2"));
    }
    assert_null(strstr(refusal("ann/hunter2@shop", ENDPOINT_SOURCE), "hunter2"));
    assert_string_equal(parse_as("out/ann@home.csv", ENDPOINT_TARGET).path, "out/ann@home.csv");
}

static void a_wrong_endpoint_is_told_what_it_lacks(void **state)
{
    (void)state;
    assert_contains(refusal("mysql://ann@db", ENDPOINT_SOURCE), "names no database");
    assert_contains(refusal("ftp://box:99999/in", ENDPOINT_SOURCE), "port is not a number");
    assert_contains(refusal("gopher://box/in", ENDPOINT_SOURCE), "gopher: is not one of");
    assert_contains(refusal("", ENDPOINT_TARGET), "it is empty");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(database_urls_become_jdbc_urls),
        TEST(odd_passwords_reach_only_the_environment),
        TEST(our_password_variable_wins_over_the_clients),
        TEST(sqlite_is_known_by_its_scheme_or_its_ending),
        TEST(each_store_gets_its_plugins_parameters),
        TEST(a_dash_is_a_pipe),
        TEST(spellings_of_one_endpoint_are_the_same),
        TEST(other_programs_connection_strings_are_refused_unshown),
        TEST(a_wrong_endpoint_is_told_what_it_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
