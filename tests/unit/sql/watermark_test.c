/* Watermarks, against a server whose open transactions each test lays down. */
#include "sql/read/increment/watermark.h"

#include "fake_host.h"
#include "sql/conn.h"
#include "unit.h"

enum { CLOCK = 1000, MAX_OPEN = 3, PATIENCE_MS = 200 };

struct transaction {
    const char *id;
    int64_t started_at;
    int first_look, last_look; /* It is open in these calls of `observe`, from 1 on. 0 is no limit. */
};

struct server {
    struct sql_conn conn; /* First, so that a pointer to the connection leads here. */
    struct sql_login login;
    struct fake_host *fake;
    struct arena arena;
    struct transaction open[MAX_OPEN];
    int blind_from; /* From this call on, it shows no transactions. 0 is never. */
    int looks;
    struct watermark watermark;
};

static bool observe(struct sql_conn *conn, bool transactions, struct sql_activity *activity, struct arena *arena,
                    struct err *err)
{
    struct server *server = (struct server *)conn;
    *activity = (struct sql_activity){.clock = CLOCK + server->looks};
    int look = ++server->looks;
    if (server->blind_from > 0 && look >= server->blind_from)
        activity->blind = "the user may not see them";
    for (size_t i = 0; transactions && !activity->blind && i < MAX_OPEN && server->open[i].id; i++) {
        const struct transaction *open = &server->open[i];
        if (look >= open->first_look && (open->last_look == 0 || look <= open->last_look))
            assert_true(sql_activity_add(activity, open->id, open->started_at, arena, err));
    }
    return true;
}

static int start(void **state)
{
    static const struct sql_driver driver = {.observe = observe};
    struct server *server = calloc(1, sizeof *server);
    if (!server)
        return -1;
    server->fake = fake_host_new(&server->arena, "reader");
    server->login.host = &server->fake->host;
    server->conn = (struct sql_conn){.driver = &driver, .login = &server->login};
    *state = server;
    return 0;
}

static int stop(void **state)
{
    struct server *server = *state;
    arena_free(&server->arena);
    free(server);
    return 0;
}

static const struct json *cursor_of(struct server *server, const char *text)
{
    struct err err;
    const struct json *cursor = text ? json_parse(&server->arena, bytes_of(text), JSON_STRICT, &err) : NULL;
    assert_true(cursor || !text);
    return cursor;
}

static int64_t look(struct server *server, const char *cursor, bool ids, int64_t patience_ms)
{
    struct err err;
    assert_true(watermark_observe(&server->watermark, &server->conn, true, ids, cursor_of(server, cursor), patience_ms,
                                  &server->arena, &err));
    return server->watermark.since;
}

static void assert_saved(struct server *server, const char *cursor, const char *expected)
{
    AUTO_BUF out = {0};
    struct json_writer json = json_compact(&out);
    json_begin_object(&json, NULL);
    watermark_write(&json, &server->watermark, cursor_of(server, cursor));
    json_end_object(&json);
    assert_string_equal(buf_text(&out), expected);
}

/* `*cursor` becomes the next run's. */
static int64_t committed_id(struct server *server, int64_t next, const char **cursor)
{
    AUTO_BUF out = {0};
    struct json_writer json = json_compact(&out);
    look(server, *cursor, true, 0);
    json_begin_object(&json, NULL);
    int64_t id = watermark_committed_id(&server->watermark, next, cursor_of(server, *cursor), &json);
    json_end_object(&json);
    *cursor = arena_string(&server->arena, buf_text(&out));
    return id;
}

static void without_transactions_it_is_the_clock(void **state)
{
    struct server *server = *state;
    assert_int_equal(look(server, NULL, false, PATIENCE_MS), CLOCK);
    assert_int_equal(server->fake->paused_ms, 0);
    assert_saved(server, NULL, "{\"observed\":1000}");
}

static void the_oldest_transaction_holds_it_back(void **state)
{
    struct server *server = *state;
    server->open[0] = (struct transaction){.id = "a", .started_at = 900};
    server->open[1] = (struct transaction){.id = "b", .started_at = 700};
    assert_int_equal(look(server, NULL, false, PATIENCE_MS), 700);
    assert_int_equal(server->fake->paused_ms, 0);
    assert_saved(server, NULL, "{\"observed\":1000}");
}

static void a_hidden_start_is_bounded_by_the_last_run_that_did_not_see_it(void **state)
{
    struct server *server = *state;
    const char *cursor = "{\"observed\":800,\"hidden\":{\"old\":500,\"ended\":100}}";
    server->open[0] = (struct transaction){.id = "new", .started_at = SQL_START_HIDDEN};
    assert_int_equal(look(server, cursor, false, 0), 800);
    server->open[1] = (struct transaction){.id = "old", .started_at = SQL_START_HIDDEN};
    assert_int_equal(look(server, cursor, false, 0), 500);
    assert_saved(server, cursor, "{\"observed\":1001,\"hidden\":{\"new\":800,\"old\":500}}");
}

static void a_start_that_the_first_run_could_not_bound_stays_unknown(void **state)
{
    struct server *server = *state;
    const char *saved = "{\"observed\":1000,\"hidden\":{\"a\":-9223372036854775808}}";
    server->open[0] = (struct transaction){.id = "a", .started_at = SQL_START_HIDDEN};
    assert_int_equal(look(server, NULL, false, PATIENCE_MS), NO_POINT);
    assert_int_equal(server->fake->paused_ms, PATIENCE_MS);
    assert_saved(server, NULL, saved);
    assert_int_equal(look(server, saved, false, 0), NO_POINT);
}

static void the_wait_ends_with_the_first_transactions_and_keeps_the_first_clock(void **state)
{
    struct server *server = *state;
    server->open[0] = (struct transaction){.id = "a", .started_at = SQL_START_HIDDEN, .last_look = 2};
    server->open[1] = (struct transaction){.id = "later", .started_at = SQL_START_HIDDEN, .first_look = 2};
    assert_int_equal(look(server, NULL, false, PATIENCE_MS), CLOCK);
    assert_int_equal(server->looks, 3);
}

static void ids_wait_even_for_a_known_start(void **state)
{
    struct server *server = *state;
    server->open[0] = (struct transaction){.id = "a", .started_at = 900, .last_look = 1};
    assert_int_equal(look(server, NULL, true, PATIENCE_MS), CLOCK);
    assert_int_equal(server->watermark.activity.open_count, 0);
}

static void a_blind_look_ends_no_transaction(void **state)
{
    struct server *server = *state;
    server->open[0] = (struct transaction){.id = "a", .started_at = SQL_START_HIDDEN};
    server->blind_from = 2;
    assert_int_equal(look(server, NULL, false, PATIENCE_MS), NO_POINT);
}

static void a_blind_run_does_not_claim_to_have_looked(void **state)
{
    struct server *server = *state;
    server->blind_from = 1;
    assert_int_equal(look(server, NULL, false, 0), CLOCK);
    assert_saved(server, NULL, "{}");
}

static void a_stopping_job_does_not_wait(void **state)
{
    struct server *server = *state;
    struct err err;
    server->open[0] = (struct transaction){.id = "a", .started_at = SQL_START_HIDDEN};
    server->fake->stopping = true;
    assert_false(
        watermark_observe(&server->watermark, &server->conn, true, false, NULL, PATIENCE_MS, &server->arena, &err));
    assert_int_equal(err.kind, ERR_CANCELLED);
}

static void ids_are_committed_up_to_the_last_mark_before_the_oldest_transaction(void **state)
{
    struct server *server = *state;
    const char *cursor = "{\"marks\":[{\"at\":100,\"next\":10},{\"at\":200,\"next\":20},{\"at\":300,\"next\":30}]}";
    server->open[0] = (struct transaction){.id = "a", .started_at = 99, .last_look = 1};
    server->open[1] = (struct transaction){.id = "b", .started_at = 250, .last_look = 2};
    assert_int_equal(committed_id(server, 40, &cursor), NO_POINT);
    assert_int_equal(committed_id(server, 50, &cursor), 20);
    assert_string_equal(cursor, "{\"marks\":[{\"at\":200,\"next\":20},{\"at\":300,\"next\":30},"
                                "{\"at\":1000,\"next\":40},{\"at\":1001,\"next\":50}]}");
    assert_int_equal(committed_id(server, 60, &cursor), 60);
    assert_string_equal(cursor, "{\"marks\":[{\"at\":1002,\"next\":60}]}");
}

static void a_long_transaction_keeps_its_mark_among_a_bounded_number(void **state)
{
    struct server *server = *state;
    const char *cursor = "{\"marks\":[{\"at\":100,\"next\":10}]}";
    server->open[0] = (struct transaction){.id = "a", .started_at = 150};
    for (int64_t next = 11; next < 100; next++)
        assert_int_equal(committed_id(server, next, &cursor), 10);
    assert_in_range(json_get(cursor_of(server, cursor), "marks")->count, 2, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(without_transactions_it_is_the_clock, start, stop),
        cmocka_unit_test_setup_teardown(the_oldest_transaction_holds_it_back, start, stop),
        cmocka_unit_test_setup_teardown(a_hidden_start_is_bounded_by_the_last_run_that_did_not_see_it, start, stop),
        cmocka_unit_test_setup_teardown(a_start_that_the_first_run_could_not_bound_stays_unknown, start, stop),
        cmocka_unit_test_setup_teardown(the_wait_ends_with_the_first_transactions_and_keeps_the_first_clock, start,
                                        stop),
        cmocka_unit_test_setup_teardown(ids_wait_even_for_a_known_start, start, stop),
        cmocka_unit_test_setup_teardown(a_blind_look_ends_no_transaction, start, stop),
        cmocka_unit_test_setup_teardown(a_blind_run_does_not_claim_to_have_looked, start, stop),
        cmocka_unit_test_setup_teardown(a_stopping_job_does_not_wait, start, stop),
        cmocka_unit_test_setup_teardown(ids_are_committed_up_to_the_last_mark_before_the_oldest_transaction, start,
                                        stop),
        cmocka_unit_test_setup_teardown(a_long_transaction_keeps_its_mark_among_a_bounded_number, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
