/* The binary log: GTID sets, events that MariaDB 10.11 and MySQL 8.4 have written, and DDL. */
#include "unit.h"

#if HAVE_MYSQL
#include "sql/drivers/mysql/binlog/ddl/alter.h"
#include "sql/drivers/mysql/binlog/ddl/compare.h"
#include "sql/drivers/mysql/binlog/ddl/statement.h"
#include "sql/drivers/mysql/binlog/describe.h"
#include "sql/drivers/mysql/binlog/payload.h"
#include "sql/drivers/mysql/binlog/place.h"
#include "sql/wire_text.h"

#define UUID "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee"
#define COLUMNS                                                                                               \
    "(y year, i int, u int unsigned, n decimal(11,4), t time(2), b bit(64), k binary(4), e enum('a','b'), d " \
    "datetime(3), j json) CHARSET utf8mb4"
#define ROW                                                                                                      \
    "2024|-1|4294967295|-57.1234|-00:00:00.01|1111111111111111111111111111111111111111111111111111111111111111|" \
    "41000000|b|2024-02-29 01:02:03.5|"

static const char mariadb_map[] =
    "8ba4366b13010000003e000000b4020000000055000000000001000164000174000a0d0303f61310fefe12fc0b0b04020008fe04f70103"
    "04ff03ddf7789e";
static const char mariadb_insert[] =
    "8ba4366b17010000007200000026030000000055000000000001000aff0300fc7cffffffffffffffff7fffffc6fb2d7fffffffffffffff"
    "ffffffff01410299b2ba10831388250000007b2264223a20302e312c202273223a202261206c6f6e6720656e6f7567682074657874227d"
    "c024b350";
static const char mysql_map[] =
    "8ca4366b13010000004400000081010000000072010000000001000164000174000a0d0303f61310fefe12f50b0b04020008fe04f70103"
    "04ff030101a002013f66bb7506";
static const char mysql_insert[] =
    "8ca4366b1e010000007d000000fe0100000000720100000000010002000affff00007cffffffffffffffff7fffffc6fb2d7fffffffffff"
    "ffffffffffff01410299b2ba108313882e0000000002002d0012000100130001000f14000c1a006473f604020180011261206c6f6e6720"
    "656e6f7567682074657874f2b24719";
static const char mysql_partial_update[] =
    "8ca4366b2701000000b5000000b60300000000720100000000010002000affffffff00007cffffffffffffffff7fffffc6fb2d7fffffff"
    "ffffffffffffffff01410299b2ba108313882e0000000002002d0012000100130001000f14000c1a006473f604020180011261206c6f6e"
    "6720656e6f7567682074657874010100007cffffffffffffffff7fffffc6fb2d7fffffffffffffffffffffff01410299b2ba1083138809"
    "0000000003242e73030c0178675109ca";
static const char mysql_payload[] =
    "8ca4366b2801000000c9000000ed04000000000201000303fc27030101a60028b52ffd602702e5040022881d28706bd201a430a0460010"
    "d088585c001680b711a14f025210879c1dfdaf84c8ef46a076632664cb14ff1756264496cbc31c1024e4e667a431c6e74c8a01d1d45a17"
    "9febe641e77c109491208c268d738367ac5bbd957c62baa82d7334189562eb281d9f854d1ca0d23ef4c2f77cecbcf89b17b565010f0080"
    "10042f12813d2557358008c13e84202024247b04ab398b2cf6407b40bc01cc01277dc7ca";

static struct arena arena;
static struct err err;

static void assert_set(const struct gtid_set *set, const char *expected)
{
    AUTO_BUF text = {0};
    gtids_add_text(&text, set);
    assert_string_equal(buf_text(&text), expected);
}

static void gtid_sets_keep_their_gaps(void **state)
{
    (void)state;
    struct gtid_set set = {0}, domains = {.by_domain = true};
    assert_true(gtids_parse(&set, UUID ":9-10:tag:3,\n" UUID ":1-7", &err));
    assert_set(&set, UUID ":1-7:9-10," UUID ":tag:3");
    assert_true(gtids_parse(&set, UUID ":8", &err));
    assert_set(&set, UUID ":1-10," UUID ":tag:3");
    assert_false(gtids_parse(&set, UUID ":7-1", &err));
    assert_false(gtids_parse(&set, "0-1-9", &err));

    assert_true(gtids_parse(&domains, "2-1-5,0-1-9,2-7-6", &err));
    assert_set(&domains, "0-1-9,2-7-6");
    assert_true(gtids_contain(&domains, &(struct gtid_range){.domain = 0, .last = 9}));
    assert_false(gtids_contain(&domains, &(struct gtid_range){.domain = 2, .last = 7}));
    gtids_free(&set);
    gtids_free(&domains);
}

static void files_are_ordered_by_number(void **state)
{
    (void)state;
    struct binlog_offset old = {"1", "log.999999", .bytes = 900}, new = {"1", "log.1000000", .bytes = 4};
    assert_true(offset_reaches(&new, &old));
    assert_false(offset_reaches(&old, &new));
    assert_false(offset_reaches(&(struct binlog_offset){"2", "log.1000000", .bytes = 4}, &old));
}

static struct binlog_table *create(const char *body, bool mariadb)
{
    struct ddl_parser parser = {body, &arena, "d", .mariadb = mariadb};
    struct binlog_table *table = ddl_create(&parser, (struct binlog_name){"d", "t"});
    assert_non_null(table);
    return table;
}

static struct bytes from_hex(const char *hex)
{
    size_t size = strlen(hex) / 2;
    char *bytes = arena_bytes(&arena, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(hex_value(hex[2 * i]) * 16 + hex_value(hex[2 * i + 1]));
    return (struct bytes){bytes, size};
}

static struct binlog_event read_event(const char *hex)
{
    struct binlog_event event;
    assert_true(binlog_read_event(from_hex(hex), &(bool){true}, &event, &err));
    return event;
}

static const struct row_plan *plan_for(const char *columns, const char *map)
{
    struct sql_login login = {.arena = &arena};
    struct my_conn conn = {.base.login = &login, .settings = &(struct my_settings){0}, .mariadb = map == mariadb_map};
    struct row_source source;
    assert_true(binlog_describe(&conn, create(columns, conn.mariadb), &source, &err));
    return rows_plan(&source, read_event(map).as.map.layout, &arena, &err);
}

/* NULL if the row is refused. */
static const char *show_row(const char *map, struct binlog_rows rows)
{
    struct row_reader reader = {0};
    struct change_event event;
    AUTO_BUF text = {0};
    assert_true(rows_start(&reader, plan_for(COLUMNS, map), &rows, &err));
    bool ok = rows_next(&reader, &event, &(bool){false}, &err);
    for (size_t i = 0; ok && i < event.table->schema.count; i++) {
        struct value value = event.row.values[i];
        char room[64];
        buf_add_text(&text, i > 0 ? "|" : "");
        if (value.type == TYPE_BYTES)
            buf_add_hex(&text, value.as.bytes);
        else if (type_holds_bytes(value.type))
            buf_add_bytes(&text, value.as.bytes);
        else if (value.type != TYPE_NULL)
            buf_add_bytes(&text, bytes_between(room, wire_text_write(room, value.type, &value.as)));
    }
    rows_free(&reader);
    return ok ? buf_keep(&text, &arena, &err) : NULL;
}

static void rows_have_the_values_that_were_stored(void **state)
{
    (void)state;
    static const char inserted[] = ROW "{\"d\": 0.1, \"s\": \"a long enough text\"}";
    assert_string_equal(show_row(mariadb_map, read_event(mariadb_insert).as.rows), inserted);
    assert_string_equal(show_row(mysql_map, read_event(mysql_insert).as.rows), inserted);
    assert_string_equal(show_row(mysql_map, read_event(mysql_partial_update).as.rows),
                        ROW "{\"d\": 0.1, \"s\": \"x\"}");
}

static void a_compressed_transaction_gives_its_events(void **state)
{
    (void)state;
    static const enum binlog_kind kinds[] = {BINLOG_QUERY, BINLOG_MAP, BINLOG_ROWS, BINLOG_COMMIT};
    struct binlog_event event = read_event(mysql_payload);
    struct payload payload = {0};
    struct bytes whole;
    payload_open(&payload, event.as.payload.data, event.as.payload.compressed);
    for (size_t i = 0; HAVE_ZSTD && i < COUNT_OF(kinds); i++) {
        assert_true(payload_next(&payload, &whole, &err));
        assert_true(binlog_read_event(whole, &(bool){false}, &event, &err));
        assert_int_equal(event.kind, kinds[i]);
        if (event.kind == BINLOG_ROWS)
            assert_contains(show_row(mysql_map, event.as.rows), "|[\"ééé");
    }
    assert_int_equal(payload_next(&payload, &whole, &err) && !payload.is_open, HAVE_ZSTD);
    payload_free(&payload);
}

static void damage_is_refused(void **state)
{
    (void)state;
    struct binlog_event event = read_event(mysql_partial_update);
    while (--event.as.rows.images.size > 0)
        assert_null(show_row(mysql_map, event.as.rows));

    struct bytes whole = from_hex(mysql_insert);
    ((char *)whole.data)[40] ^= 1;
    assert_false(binlog_read_event(whole, &(bool){true}, &event, &err));
    assert_contains(err.text, "checksum");

    assert_null(plan_for("(y year, i bigint)", mysql_map));
    assert_contains(err.text, "do not fit its known definition (i)");
    assert_null(plan_for("(y year, i int)", mysql_map));
}

static struct ddl_steps read_steps(const char *statement)
{
    AUTO_BUF normal = {0};
    ddl_add_normal_form(&normal, bytes_of(statement), true);
    struct ddl_parser parser = {buf_keep(&normal, &arena, &err), &arena, "d", .mariadb = true};
    struct ddl_steps steps = ddl_read_statement(&parser);
    assert_false(parser.failed);
    return steps;
}

/* Gives each column with its former index, then the keys, then what became of the rows. */
static const char *show_altered(const char *statement)
{
    struct binlog_table *before = create("(id int KEY, a int, b varchar(5), UNIQUE (a)) CHARSET latin1", true);
    struct ddl_parser parser = {read_steps(statement).items[0].body, &arena, "d", .mariadb = true};
    struct schema_change change = {0};
    struct binlog_table *after = ddl_alter(&parser, before, false, &change.moves_rows);
    if (!after)
        return "unknown";
    size_t sources[8];
    ddl_compare(before, after, sources, &change);

    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    table_write(&json, NULL, after);
    after = table_read(json_parse(&arena, buf_bytes(&text), JSON_STRICT, &err), &arena, &err);
    text.size = 0;
    for (size_t i = 0; i < after->column_count; i++)
        if (strcmp(after->columns[i].name, "id") != 0)
            buf_printf(&text, "%s %s<%d ", after->columns[i].name, after->columns[i].type, (int)sources[i]);
    for (size_t i = 1; i < after->key_count; i++)
        buf_printf(&text, "%s(%s) ", after->keys[i].name, after->keys[i].columns[0]);
    buf_add_text(&text, change.moves_rows ? "moves" : change.fills_values ? "fills" : "keeps");
    return buf_keep(&text, &arena, &err);
}

static void ddl_changes_a_definition(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"ALTER TABLE t CHANGE a b BIGINT, CHANGE b a TEXT", "b bigint<1 a text<2 a(b) keeps"},
        {"alter /* it's */ table d.t add z bool first, modify a int after b",
         "z tinyint(1)<-1 b varchar(5)<2 a int<1 a(a) keeps"},
        {"ALTER TABLE t ADD a INT, DROP a", "b varchar(5)<2 a int<-1 a(a) keeps"},
        {"ALTER TABLE t DROP a, ADD c DEC DEFAULT 1", "b varchar(5)<2 c decimal(10,0)<-1 fills"},
        {"SET STATEMENT x=1 FOR ALTER TABLE t /*M!100500 RENAME COLUMN a TO `c``` */",
         "c` int<1 b varchar(5)<2 a(c`) keeps"},
        {"ALTER TABLE t MODIFY a INT UNSIGNED", "a int unsigned<1 b varchar(5)<2 a(a) fills"},
        {"ALTER TABLE t MODIFY b CHAR(9)", "a int<1 b char(9)<2 a(a) fills"},
        {"ALTER TABLE t MODIFY id SMALLINT", "a int<1 b varchar(5)<2 a(a) moves"},
        {"ALTER TABLE t CONVERT TO CHARSET binary", "a int<1 b varbinary(5)<2 a(a) fills"},
        {"ALTER TABLE t DROP PARTITION p0, p1", "a int<1 b varchar(5)<2 a(a) moves"},
        {"ALTER TABLE t ADD FOREIGN KEY (b) REFERENCES p (k)", "a int<1 b varchar(5)<2 a(a) t_ibfk_1(b) keeps"},
        {"CREATE UNIQUE INDEX u USING BTREE ON t (B DESC)", "a int<1 b varchar(5)<2 a(a) u(b) keeps"},
        {"DROP INDEX a ON t", "a int<1 b varchar(5)<2 keeps"},
        {"ALTER TABLE t DROP missing", "unknown"},
        {"ALTER TABLE t SHUFFLE a", "unknown"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(show_altered(cases[i][0]), cases[i][1]);
}

static void statements_name_their_tables(void **state)
{
    (void)state;
    struct ddl_steps steps = read_steps("rename /* gh-ost */ table `e`.`t` to _t_del, _t_gho TO e.t");
    assert_int_equal(steps.count, 2);
    assert_string_equal(steps.items[0].name.schema, "e");
    assert_string_equal(steps.items[1].name.schema, "d");
    assert_string_equal(steps.items[1].other.table, "t");
    assert_true(read_steps("ALTER TABLE p EXCHANGE PARTITION a WITH TABLE t").items[1].moves_rows);
    assert_int_equal(read_steps("INSERT IGNORE t SELECT 1").items[0].kind, STEP_WRITE);
    assert_int_equal(read_steps("DROP /*!40005 TEMPORARY */ TABLE t").count, 0);
    assert_int_equal(read_steps("CREATE TRIGGER g AFTER INSERT ON t FOR EACH ROW DELETE FROM t").count, 0);
}
#endif

int main(void)
{
#if HAVE_MYSQL
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gtid_sets_keep_their_gaps),
        cmocka_unit_test(files_are_ordered_by_number),
        cmocka_unit_test(rows_have_the_values_that_were_stored),
        cmocka_unit_test(a_compressed_transaction_gives_its_events),
        cmocka_unit_test(damage_is_refused),
        cmocka_unit_test(ddl_changes_a_definition),
        cmocka_unit_test(statements_name_their_tables),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
#endif
}
