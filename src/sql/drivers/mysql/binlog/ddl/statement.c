#include "sql/drivers/mysql/binlog/ddl/statement.h"

static void add_step(struct ddl_parser *parser, struct ddl_steps *steps, struct ddl_step step)
{
    struct ddl_step *items = parser->failed ? NULL : arena_grow(parser->arena, steps->items, steps->count, sizeof step);
    if (!items) {
        ddl_fail(parser);
        return;
    }
    items[steps->count++] = step;
    steps->items = items;
}

static void skip_past(struct ddl_parser *parser, const char *word)
{
    while (ddl_peek(parser).kind != SQL_TOKEN_END && !ddl_sees(parser, word))
        ddl_skip(parser);
    ddl_expect(parser, word);
}

/* MariaDB lets a limit on the wait for a lock follow a table's name. */
static struct binlog_name take_locked_table(struct ddl_parser *parser)
{
    struct binlog_name name = ddl_take_table(parser);
    if (ddl_take(parser, "wait"))
        ddl_next(parser);
    ddl_take(parser, "nowait");
    return name;
}

/* CREATE INDEX and DROP INDEX become clauses of an ALTER. */
static void read_index(struct ddl_parser *parser, struct ddl_steps *steps, const char *verb)
{
    const char *start = parser->at;
    skip_past(parser, "on");
    if (parser->failed)
        return;
    AUTO_BUF clause = {0};
    buf_printf(&clause, "%s %.*s ", verb, (int)(parser->at - strlen("on") - start), start);
    struct binlog_name name = take_locked_table(parser);
    buf_add_text(&clause, parser->at);
    add_step(parser, steps, (struct ddl_step){STEP_ALTER, name, .body = ddl_keep(parser, &clause)});
}

static void read_create(struct ddl_parser *parser, struct ddl_steps *steps)
{
    bool replaces = ddl_take_phrase(parser, "or replace");
    ddl_take(parser, "online offline");
    if (ddl_sees(parser, "unique fulltext spatial vector index")) {
        struct ddl_parser dropper = *parser;
        ddl_take(&dropper, "unique fulltext spatial vector");
        if (replaces)
            read_index(&dropper, steps, "DROP");
        read_index(parser, steps, "ADD");
    } else if (ddl_take(parser, "table")) {
        struct ddl_step step = {STEP_CREATE, .if_new = ddl_take_phrase(parser, "if not exists")};
        step.name = ddl_take_table(parser);
        step.body = parser->at;
        if (ddl_take(parser, "like") || ddl_take_phrase(parser, "( like"))
            step.other = ddl_take_table(parser);
        add_step(parser, steps, step);
    } else if (replaces && ddl_take(parser, "database schema")) {
        add_step(parser, steps, (struct ddl_step){STEP_DROP_SCHEMA, .name = {ddl_take_name(parser), ""}});
    }
}

static void read_drop(struct ddl_parser *parser, struct ddl_steps *steps)
{
    ddl_take(parser, "online offline");
    if (ddl_sees(parser, "index")) {
        read_index(parser, steps, "DROP");
    } else if (ddl_take(parser, "table tables")) {
        ddl_take_phrase(parser, "if exists");
        do
            add_step(parser, steps, (struct ddl_step){STEP_DROP, .name = ddl_take_table(parser)});
        while (ddl_take(parser, ","));
    } else if (ddl_take(parser, "database schema")) {
        ddl_take_phrase(parser, "if exists");
        add_step(parser, steps, (struct ddl_step){STEP_DROP_SCHEMA, .name = {ddl_take_name(parser), ""}});
    }
}

/* Finds the clauses that concern a second table. */
static void read_other_tables(struct ddl_parser *parser, struct ddl_steps *steps, struct binlog_name name)
{
    do {
        if (ddl_take(parser, "rename") && !ddl_sees(parser, "column index key")) {
            ddl_take(parser, "to as =");
            add_step(parser, steps, (struct ddl_step){STEP_RENAME, name, .other = ddl_take_table(parser)});
        } else if (ddl_take_phrase(parser, "exchange partition")) {
            skip_past(parser, "table");
            add_step(parser, steps,
                     (struct ddl_step){STEP_ALTER, ddl_take_table(parser), .body = "", .moves_rows = true});
        } else if (ddl_take_phrase(parser, "convert partition")) {
            skip_past(parser, "table");
            add_step(parser, steps, (struct ddl_step){STEP_CREATE, ddl_take_table(parser), .body = ""});
        } else if (ddl_take_phrase(parser, "convert table")) {
            add_step(parser, steps, (struct ddl_step){STEP_DROP, .name = ddl_take_table(parser)});
        }
        ddl_skip_item(parser);
    } while (ddl_take(parser, ","));
}

static void read_alter(struct ddl_parser *parser, struct ddl_steps *steps)
{
    struct ddl_step step = {.kind = STEP_ALTER};
    while (ddl_sees(parser, "online offline ignore"))
        step.moves_rows |= sql_token_is(ddl_next(parser), "ignore"); /* It deletes rows that break a new key. */
    if (!ddl_take(parser, "table"))
        return;
    ddl_take_phrase(parser, "if exists");
    step.name = take_locked_table(parser);
    step.body = parser->at;
    add_step(parser, steps, step);
    read_other_tables(parser, steps, step.name);
}

static void read_renames(struct ddl_parser *parser, struct ddl_steps *steps)
{
    ddl_take_phrase(parser, "if exists");
    do {
        struct ddl_step step = {STEP_RENAME, .name = take_locked_table(parser)};
        ddl_expect(parser, "to");
        step.other = ddl_take_table(parser);
        add_step(parser, steps, step);
    } while (ddl_take(parser, ","));
}

static void read_write(struct ddl_parser *parser, struct ddl_steps *steps)
{
    struct ddl_step step = {STEP_WRITE_NAMED, .name = {parser->database, ""}};
    if (ddl_sees(parser, "select do call")) {
        step.kind = STEP_WRITE_ANYWHERE;
    } else if (ddl_sees(parser, "insert replace load")) {
        if (sql_token_is(ddl_next(parser), "load"))
            skip_past(parser, "table");
        while (ddl_sees(parser, "low_priority delayed high_priority ignore into"))
            ddl_next(parser);
        step = (struct ddl_step){STEP_WRITE, .name = ddl_take_table(parser)};
    }
    add_step(parser, steps, step);
}

struct ddl_steps ddl_read_statement(struct ddl_parser *parser)
{
    struct ddl_steps steps = {0};
    while (ddl_take_phrase(parser, "set statement"))
        skip_past(parser, "for");
    if (ddl_take(parser, "create")) {
        read_create(parser, &steps);
    } else if (ddl_take(parser, "drop")) {
        read_drop(parser, &steps);
    } else if (ddl_take(parser, "alter")) {
        read_alter(parser, &steps);
    } else if (ddl_take(parser, "rename")) {
        if (ddl_take(parser, "table tables"))
            read_renames(parser, &steps);
    } else if (ddl_take(parser, "truncate")) {
        ddl_take(parser, "table");
        add_step(parser, &steps, (struct ddl_step){STEP_TRUNCATE, .name = ddl_take_table(parser)});
    } else if (ddl_sees(parser, "insert replace load update delete with select do call (")) {
        read_write(parser, &steps);
    }
    return steps;
}
