#include "tools/migrate/core/script.h"

bool script_add_todo(struct script *script, struct todo todo, struct err *err)
{
    script->todos = arena_grow(script->arena, script->todos, script->todo_count, sizeof todo);
    if (!script->todos)
        return err_no_memory(err);
    script->todos[script->todo_count++] = todo;
    return true;
}

size_t script_count_todos(const struct script *script)
{
    size_t count = 0;
    for (size_t i = 0; i < script->todo_count; i++)
        count += !script->todos[i].is_note;
    return count;
}

/* Appends the texts of the clauses at one place, each after `before`. */
static void add_clauses(struct buf *out, const struct table_script *table, unsigned place, size_t column,
                        const char *before)
{
    for (const struct table_clause *clause = table->clauses; clause && clause < table->clauses + table->clause_count;
         clause++)
        if (clause->place == place && clause->column == column && !clause->refused)
            buf_printf(out, "%s%s", before, clause->text);
}

void script_add_create(struct buf *sql, struct buf *columns, const struct script *script,
                       const struct table_script *table, bool marked)
{
    struct sql_design design = table->design;
    AUTO_BUF items = {0};
    AUTO_BUF options = {0};
    for (size_t i = 0; !table->whole && i < design.source.column_count; i++) {
        AUTO_BUF more = {0};
        add_clauses(&more, table, CLAUSE_OF_COLUMN, i, " ");
        buf_add_text(columns, i > 0 ? ",\n  " : "\n  ");
        sql_design_add_column(columns, script->target, &design, i, buf_text(&more));
        add_clauses(columns, table, CLAUSE_AFTER_COLUMN, i, " ");
        sql->failed |= more.failed;
    }
    buf_add_text(&items, design.more_items ? design.more_items : "");
    add_clauses(&items, table, CLAUSE_OF_TABLE, 0, ",\n  ");
    buf_add_char(&items, '\n');
    add_clauses(&options, table, CLAUSE_OPTIONS, 0, "");
    add_clauses(&options, table, CLAUSE_PARTITIONS, 0, "\n");
    design.more_items = buf_text(&items);
    design.options = options.size > 0 ? buf_text(&options) : NULL;
    design.marked = marked;
    script->target->driver->ddl->add_create(sql, script->target, &design, table->whole ? NULL : buf_text(columns));
    sql->failed |= columns->failed || items.failed || options.failed;
}

/* A name or a server's message may have a line break, which must not end the comment. */
static void add_comment(struct buf *out, const char *first, const char *text)
{
    buf_add_text(out, first);
    for (; *text; text++) {
        if (*text == '\n' || *text == '\r')
            buf_add_text(out, "\n--   ");
        else
            buf_add_char(out, *text);
    }
    buf_add_char(out, '\n');
}

/* MySQL's client needs another mark for the end of a statement that has semicolons. */
static void add_statement(struct buf *out, const char *sql, bool compound)
{
    buf_printf(out, compound ? "DELIMITER ;;\n%s\n;;\nDELIMITER ;\n" : "%s;\n", sql);
}

static void add_todo(struct buf *out, const struct todo *todo, bool inert)
{
    AUTO_BUF title = {0};
    buf_printf(&title, "%s%s%s", todo->table ? todo->table : "", todo->table ? ": " : "", todo->what);
    add_comment(out, todo->is_note ? "-- Note: " : "\n-- To do: ", buf_text(&title));
    if (todo->why)
        add_comment(out, "--   ", todo->why);
    if (todo->sql && inert)
        add_comment(out, "--   ", todo->sql);
    else if (todo->sql)
        add_statement(out, todo->sql, todo->compound);
    out->failed |= title.failed;
}

static void add_todos(struct buf *out, const struct script *script, bool inert)
{
    for (size_t i = 0; i < script->todo_count; i++)
        if (!script->todos[i].is_note)
            add_todo(out, &script->todos[i], inert);
    if (script_count_todos(script) < script->todo_count)
        buf_add_text(out, "\n-- These are made, with a difference to know of.\n");
    for (size_t i = 0; i < script->todo_count; i++)
        if (script->todos[i].is_note)
            add_todo(out, &script->todos[i], inert);
}

void script_write_todos(struct buf *out, const struct script *script)
{
    buf_add_text(out, TODO_FILE_HEADING "\n");
    add_comment(out, "-- From: ", script->source_name);
    add_comment(out, "-- To:   ", script->target_name);
    buf_printf(out, "-- What could not be translated is still in %s's SQL. Rewrite it before you run it.\n",
               script->source_system);
    add_todos(out, script, false);
}

static void add_phase(struct buf *out, const struct script *script, enum sql_phase phase)
{
    for (size_t i = 0; phase == PHASE_TABLES && i < script->table_count; i++) {
        AUTO_BUF columns = {0};
        script_add_create(out, &columns, script, &script->tables[i], false);
        buf_add_text(out, ";\n\n");
    }
    for (size_t i = 0; i < script->phases[phase].count; i++) {
        const struct script_step *step = &script->phases[phase].items[i];
        if (step->setup)
            add_statement(out, step->setup, false);
        add_statement(out, step->todo.sql, step->todo.compound);
    }
    buf_add_text(out, script->phases[phase].count > 0 ? "\n" : "");
}

void script_write(struct buf *out, const struct script *script)
{
    const char *session = script->target->driver->ddl->application->session;
    if (session)
        buf_printf(out, "%s;\n\n", session);
    for (enum sql_phase phase = PHASE_TYPES; phase <= PHASE_TRIGGERS; phase++) {
        if (phase == PHASE_INDEXES)
            buf_add_text(out, "-- The rows are loaded here.\n\n");
        add_phase(out, script, phase);
    }
    add_todos(out, script, true);
}

void script_report_todos(struct json_writer *json, const struct script *script)
{
    for (int notes = 0; notes < 2; notes++) {
        json_begin_array(json, notes ? "notes" : "todo");
        for (size_t i = 0; i < script->todo_count; i++) {
            const struct todo *todo = &script->todos[i];
            if (todo->is_note != (notes == 1))
                continue;
            json_begin_object(json, NULL);
            json_put_string(json, "table", todo->table);
            json_put_string(json, "what", todo->what);
            if (!notes)
                json_put_string(json, "why", todo->why);
            json_end_object(json);
        }
        json_end_array(json);
    }
}
