/* A statement in the binary log is refused, or leaves a definition that a position can hold. */
#include <stdlib.h>

#include "sql/drivers/mysql/binlog/ddl/alter.h"
#include "sql/drivers/mysql/binlog/ddl/compare.h"
#include "sql/drivers/mysql/binlog/ddl/statement.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_table(const struct binlog_table *before, const struct binlog_table *after, struct arena *arena)
{
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    struct err err;
    table_write(&json, NULL, after);
    const struct binlog_table *read = table_read(json_parse(arena, buf_bytes(&text), JSON_STRICT, &err), arena, &err);
    if (!read || read->column_count != after->column_count || read->key_count != after->key_count)
        abort();
    ddl_compare(before, after, ARENA_NEW(arena, size_t, after->column_count), &(struct schema_change){0});
    (void)ddl_adds_unique_key(before, after);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char columns[] = "(id int KEY, a text, b enum('x'), c decimal(5,2), UNIQUE (a(3), b), FOREIGN KEY (c) "
                                  "REFERENCES p (k)) CHARSET latin1";
    AUTO_ARENA arena = {0};
    AUTO_BUF normal = {0};
    struct ddl_parser parser = {columns, &arena, "d", .mariadb = size % 2};
    const struct binlog_table *before = ddl_create(&parser, (struct binlog_name){"d", "t"});
    ddl_add_normal_form(&normal, (struct bytes){(const char *)data, size}, size % 3);
    parser.at = buf_text(&normal);
    struct ddl_steps steps = ddl_read_statement(&parser);
    for (size_t i = 0; i < steps.count; i++) {
        const struct ddl_step *step = &steps.items[i];
        const struct binlog_table *after = NULL;
        parser.at = step->body;
        parser.failed = false;
        if (step->kind == STEP_CREATE)
            after = ddl_create(&parser, step->name);
        else if (step->kind == STEP_ALTER)
            after = ddl_alter(&parser, before, false, &(bool){false});
        if (after)
            check_table(before, after, &arena);
    }
    return 0;
}
