#include "unit.h"

#if HAVE_CURL
#include "base/bytes.h"
#include "storage/ftp/ftp.h"

static void lines_of_several_servers(void **state)
{
    (void)state;
    static const struct {
        const char *line, *name;
        enum ftp_line result;
        enum file_kind kind;
        uint64_t size;
    } cases[] = {
        {"-rw-r--r--    1 1001     1001     5000000000 Jan 31 09:15 a  b.csv", "a  b.csv", FTP_LINE_ENTRY, FILE_REGULAR,
         5000000000},
        {"-rw-r--r-- 1 may 12 May  1  2023 Jan 2 x", "Jan 2 x", FTP_LINE_ENTRY, FILE_REGULAR, 12},
        {"drwxr-xr-x 2 ftp ftp 0 Dec 25 09:15 .hidden", ".hidden", FTP_LINE_ENTRY, FILE_FOLDER, 0},
        {"lrwxrwxrwx 1 ftp ftp 4 Dec 25 09:15 now -> 2024", "now", FTP_LINE_LINK, FILE_STREAM, 4},
        {"01-31-24  09:15PM                 1234 a b.csv", "a b.csv", FTP_LINE_ENTRY, FILE_REGULAR, 1234},
        {"01-31-2024  21:15       <DIR>          in", "in", FTP_LINE_ENTRY, FILE_FOLDER, 0},
        {"total 12", .result = FTP_LINE_NOTHING},
        {"ORDERS.CSV;1  2/4  31-JAN-2024 09:15", .result = FTP_LINE_BAD},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bytes name;
        struct file_info info;
        assert_int_equal(ftp_parse_list(bytes_of(cases[i].line), &name, &info), cases[i].result);
        if (!cases[i].name)
            continue;
        assert_true(bytes_is(name, cases[i].name));
        assert_int_equal(info.kind, cases[i].kind);
        assert_int_equal(info.size, cases[i].size);
    }
}

static void facts(void **state)
{
    (void)state;
    struct bytes name;
    struct file_info info;
    assert_int_equal(ftp_parse_facts(bytes_of("Type=file;Size=3;Modify=19700101000002.5; a; b"), &name, &info),
                     FTP_LINE_ENTRY);
    assert_true(bytes_is(name, "a; b"));
    assert_int_equal(info.modified, 2000000000);
    assert_int_equal(ftp_parse_facts(bytes_of("type=cdir; /in"), &name, &info), FTP_LINE_NOTHING);
    assert_int_equal(ftp_parse_facts(bytes_of("type=OS.unix=slink:/a;size=2; b"), &name, &info), FTP_LINE_LINK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lines_of_several_servers), cmocka_unit_test(facts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void)
{
    return 0;
}
#endif
