#include "sql/read/source/naming.h"

#include "sql/ddl/definition.h"
#include "sql/text.h"

static const char *name_database(const struct jdbc_url *url, struct arena *arena)
{
    /* All that follows such a scheme may hold a login. */
    if (is_blank(url->database) || word_is_in(url->scheme, URL_ODBC_SCHEMES))
        return NULL;
    if (strcmp(url->scheme, "sqlite") != 0)
        return url->database;
    const char *slash = strrchr(url->database, '/'), *file = slash ? slash + 1 : url->database;
    return arena_copy(arena, file, strcspn(file, "."));
}

void read_name_table(struct read_plan *plan, const struct read_table *table, struct table_name *name)
{
    struct arena *arena = &plan->pool.arena;
    const struct jdbc_url *url = &table->database->login->url;
    const char *dot = selection_is_table(&table->written) ? sql_schema_dot(table->written.name) : NULL;
    const char *schema = table->listed ? table->listed->schema : NULL;
    if (!schema && dot) {
        AUTO_BUF plain = {0};
        (void)sql_unquote(&plain, bytes_between(table->written.name, dot));
        schema = arena_string(arena, buf_text(&plain));
    }
    /* MySQL's schemas are its databases, and SQLite calls every file's "main". */
    bool schema_is_database = word_is_in(url->scheme, "mysql mariadb oceanbase");
    *name = (struct table_name){schema && schema_is_database ? schema : name_database(url, arena),
                                schema_is_database || strcmp(url->scheme, "sqlite") == 0 ? NULL : schema,
                                table->shape.schema.table_name};
}
