/* What no server here can show: the connection strings and the type rules for Oracle and SQL Server. */
#include "unit.h"

#if HAVE_ODBC
#include "sql/drivers/odbc/address.h"
#include "sql/drivers/odbc/odbc.h"

static void expect(const char *text, const char *user, const char *password, const char *expected)
{
    AUTO_ARENA arena = {0};
    struct jdbc_url url;
    struct odbc_address address = {0};
    struct err err = {0};
    if (url_parse(&url, text, &arena, &err) && odbc_address_read(&address, &url, user, password, &arena, &err)) {
        assert_string_equal(address.attributes, expected);
        assert_null(strstr(address.shown, "tiger"));
    } else {
        assert_int_equal(err.kind, ERR_CONFIG);
        assert_contains(err.text, expected);
    }
}

static void oracle_urls_are_translated(void **state)
{
    (void)state;
    expect(
        "jdbc:oracle:thin:@db:1521:orcl", "scott", "tiger",
        "DBQ=(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=db)(PORT=1521))(CONNECT_DATA=(SID=orcl)));UID=scott;PWD=tiger;");
    expect("jdbc:oracle:thin:scott/tiger@//db:1521/sales", "", "", "DBQ=//db:1521/sales;UID=scott;PWD=tiger;");
    expect("jdbc:oracle:thin:scott/tiger@db:1521/sales", "me", "mine", "DBQ=db:1521/sales;UID=me;PWD=mine;");
    expect("jdbc:oracle:oci:@(DESCRIPTION=(ADDRESS=(HOST=a:b:c)))", "", "",
           "DBQ=(DESCRIPTION=(ADDRESS=(HOST=a:b:c)));");
    expect("jdbc:oracle:thin:@sales?odbcDriver=Oracle 19", "", "", "Driver=Oracle 19;DBQ=sales;");
    expect("jdbc:oracle:thin:@sales?TNS_ADMIN=/wallet", "", "", "TNS_ADMIN cannot be honoured");
    expect("jdbc:oracle:thin:@db:port:orcl", "", "", "port is not a number");
    expect("jdbc:oracle://db/sales", "", "", "write jdbc:oracle:thin:@");
}

static void sql_server_urls_are_translated(void **state)
{
    (void)state;
    expect("jdbc:sqlserver://db:1433;DatabaseName=shop", "sa", "a;b}=c",
           "Database=shop;Server=db,1433;Encrypt=no;UID=sa;PWD={a;b}}=c};");
    expect("jdbc:sqlserver://db\\one;encrypt=true;trustServerCertificate=false;user=sa;password={tiger;}}}", "", "",
           "Encrypt=yes;TrustServerCertificate=no;Server=db\\one;UID=sa;PWD={tiger;}}};");
    expect("jdbc:sqlserver://;serverName=db;portNumber=14;selectMethod=cursor", "", "", "Server=db,14;Encrypt=no;");
    expect("jdbc:jtds:sqlserver://db:1433/shop", "", "", "Database=shop;Server=db,1433;Encrypt=no;");
    expect("jdbc:sqlserver://db;trustStore=a.jks", "", "", "trustStore cannot be honoured");
    expect("jdbc:jtds:sybase://db:5000/shop", "", "", "write jdbc:sqlserver://");
}

static void odbc_urls_pass_through(void **state)
{
    (void)state;
    expect("jdbc:odbc:shop;UID=old;PWD=tiger;A={x;?y}", "new", "", "DSN=shop;A={x;?y};UID=new;PWD=tiger;");
    expect("jdbc:odbc:Server=db", "", "", "names no data source or driver");
    expect("jdbc:odbc:shop;tiger", "", "", "has no value");
}

static void a_number_of_oracle_is_no_double(void **state)
{
    (void)state;
    struct err err;
    struct field number = {.name = "n", .type = TYPE_DOUBLE, .declared = "NUMBER"};
    struct field binary = {.name = "d", .type = TYPE_DOUBLE, .declared = "BINARY_DOUBLE"};
    const struct odbc_dialect *oracle = odbc_dialect_for("Oracle");
    assert_true(oracle->correct_type(&number, &err) && oracle->correct_type(&binary, &err));
    assert_int_equal(number.type, TYPE_DECIMAL);
    assert_false(number.flags & FIELD_SCALED);
    assert_int_equal(binary.type, TYPE_DOUBLE);
}

static void what_a_system_changes_unasked_is_known(void **state)
{
    (void)state;
    const struct odbc_dialect *oracle = odbc_dialect_for("Oracle"),
                              *sql_server = odbc_dialect_for("Microsoft SQL Server");
    struct field old = {.declared = "datetime"}, exact = {.declared = "datetime2"};
    struct value on_tick = {TYPE_TIMESTAMP, {.datetime = {2024, 1, 2, .nanos = 997000000}}};
    struct value between = {TYPE_TIMESTAMP, {.datetime = {2024, 1, 2, .nanos = 998000000}}};
    assert_null(sql_server->adjustment(&old, &on_tick));
    assert_non_null(sql_server->adjustment(&old, &between));
    assert_null(sql_server->adjustment(&exact, &between));
    assert_non_null(oracle->adjustment(&old, &(struct value){TYPE_TEXT, {.bytes = bytes_of("")}}));
    assert_null(oracle->adjustment(&old, &(struct value){TYPE_TEXT, {.bytes = bytes_of(" ")}}));
}

static void an_offset_of_sql_server_is_applied(void **state)
{
    (void)state;
    struct err err;
    struct field field = {.name = "at", .type = TYPE_INSTANT};
    struct schema schema = {.fields = &field, .count = 1};
    struct batch batch = {0};
    assert_true(batch_reset(&batch, &schema, 1, 1024, &err));
    assert_true(odbc_read_cell(&batch, 0, batch_add_row(&batch, 1), SQL_C_CHAR,
                               bytes_of("2024-01-02 11:04:05.1234567 +08:00")));
    assert_int_equal(batch.marked, 0);
    assert_int_equal(batch.columns[0].cells[0].datetime.hour, 3);
    assert_int_equal(batch.columns[0].cells[0].datetime.nanos, 123456700);
    batch_free(&batch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(oracle_urls_are_translated),
        cmocka_unit_test(sql_server_urls_are_translated),
        cmocka_unit_test(odbc_urls_pass_through),
        cmocka_unit_test(a_number_of_oracle_is_no_double),
        cmocka_unit_test(what_a_system_changes_unasked_is_known),
        cmocka_unit_test(an_offset_of_sql_server_is_applied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void)
{
    print_error("this test needs a build with unixODBC\n");
    return 1;
}
#endif
