#include "tools/copy/database.h"

static void put_list(struct draft *draft, struct json *parent, const char *key, struct strings items)
{
    struct json *list = draft_list(draft, parent, key);
    for (size_t i = 0; i < items.count; i++)
        draft_text(draft, list, NULL, items.items[i]);
}

static void put_list_of_one(struct draft *draft, struct json *parent, const char *key, const char *item)
{
    put_list(draft, parent, key, (struct strings){&item, 1});
}

void copy_write_database(struct copy_plan *plan, const char *table, struct json *writer)
{
    struct draft *draft = &plan->draft;
    struct json *connection = draft_object(draft, draft_list(draft, writer, "connection"), NULL);
    draft_text(draft, connection, "jdbcUrl", plan->target.url);
    put_list_of_one(draft, connection, "table", table);
    put_list_of_one(draft, writer, "column", "*");
    draft_true(draft, writer, "createTable");
    const struct copy_request *request = plan->request;
    if (request->add_columns)
        draft_true(draft, writer, "addColumns");
    if (plan->mode == COPY_REPLACE)
        draft_true(draft, writer, "swap");
    if (plan->mode == COPY_REPLACE && !is_blank(request->where))
        draft_true(draft, writer, "swapWhere");
    if (plan->mode == COPY_INTO_EMPTY || plan->mode == COPY_UPSERT)
        draft_true(draft, writer, "requireEmpty");
    /* An increment upserts by default, and says nothing of the tables that have no key for it. */
    if (request->key)
        draft_text(draft, writer, "writeMode", draft_printf(draft, "update (%s)", request->key));
    else if (plan->mode != COPY_UPSERT || !request->incremental)
        draft_text(draft, writer, "writeMode", plan->mode == COPY_UPSERT ? "update" : "insert");
    if (endpoint_is(&plan->source, "mysql") && endpoint_is(&plan->target, "mysql"))
        put_list_of_one(draft, writer, "session",
                        "SET sql_mode = REPLACE(REPLACE(REPLACE(@@sql_mode, 'TRADITIONAL', ''), 'NO_ZERO_DATE', ''), "
                        "'NO_ZERO_IN_DATE', '')");
}

const char *copy_quote_table(struct copy_plan *plan, const char *name)
{
    if (plan->target.kind != ENDPOINT_DATABASE || strstr(name, "@table"))
        return name;
    AUTO_BUF spelled = {0};
    char quote = endpoint_is(&plan->target, "mysql") ? '`' : '"';
    /* Only the user's own name can have a schema; a dot in a file's is part of it. */
    const char *dot = plan->request->to ? strchr(plan->request->to, '.') : NULL;
    if (dot && strncmp(name, plan->request->to, (size_t)(dot + 1 - plan->request->to)) == 0) {
        buf_add_quoted(&spelled, bytes_between(plan->request->to, dot), quote);
        buf_add_char(&spelled, '.');
        name += dot + 1 - plan->request->to;
    }
    buf_add_quoted(&spelled, bytes_of(name), quote);
    plan->draft.failed |= spelled.failed;
    return draft_keep(&plan->draft, buf_bytes(&spelled));
}

struct json copy_read_database(struct copy_plan *plan)
{
    const struct copy_request *request = plan->request;
    struct draft *draft = &plan->draft;
    struct json reader = {.kind = JSON_OBJECT};
    draft_merge(draft, &reader, &plan->source.access);
    struct json *connection = draft_object(draft, draft_list(draft, &reader, "connection"), NULL);
    put_list_of_one(draft, connection, "jdbcUrl", plan->source.url);
    if (request->tables.count > 0)
        put_list(draft, connection, "table", request->tables);
    else
        put_list_of_one(draft, connection, "table", "*");
    draft_true(draft, &reader, "findTables");
    if (request->excluded.count > 0)
        put_list(draft, &reader, "excludeTable", request->excluded);
    put_list_of_one(draft, &reader, "column", "*");
    draft_text(draft, &reader, "where", request->where);
    /* A file keeps its rows in order, and SQLite takes one writer at a time. */
    if (plan->target.kind == ENDPOINT_DATABASE && !endpoint_is(&plan->target, "sqlite"))
        draft_true(draft, &reader, "autoPk");
    return reader;
}
