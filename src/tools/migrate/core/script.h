/* script.h: what a migration does to its target, and what it leaves to the user. All of it lives in its arena. */
#ifndef TOOLS_MIGRATE_CORE_SCRIPT_H
#define TOOLS_MIGRATE_CORE_SCRIPT_H

#include "base/json/write.h"
#include "sql/ddl/application.h"

/* Something that the target lacks. */
struct todo {
    const char *table; /* As the source shows it; NULL for none. */
    const char *what;  /* Such as "trigger audit". */
    const char *why;   /* May be NULL. */
    const char *sql;   /* The whole of it; may be NULL. */
    bool compound;     /* As in `struct sql_object`. */
    bool is_note;      /* It is made, with a difference to know of. Nothing needs doing. */
};

/* A part of a CREATE TABLE without which the table can still be made. */
struct table_clause {
    enum { CLAUSE_OF_COLUMN, CLAUSE_AFTER_COLUMN, CLAUSE_OF_TABLE, CLAUSE_OPTIONS, CLAUSE_PARTITIONS } place;
    size_t column;
    const char *text;
    struct todo todo; /* For the case that the target refuses it. */
    bool refused;
};

struct table_script {
    const char *shown;        /* In the source. */
    struct sql_design design; /* With the target's names. Its `options` are those without any clause. */
    bool whole;               /* It is made from its `own_form`. */
    struct table_clause *clauses;
    size_t clause_count;
};

enum step_state { STEP_PENDING, STEP_DONE, STEP_REFUSED };

/* One statement, or several that are one transaction. */
struct script_step {
    struct todo todo;           /* What it makes, with its SQL. `why` is set once it is refused. */
    const char *setup, *drop;   /* As in `struct sql_object`. */
    struct table_script *table; /* The table that it belongs to; may be NULL. */
    const char *member;         /* The name of the table's index or constraint that it makes; otherwise NULL. */
    const char *key;            /* Otherwise, tells its object from the target's others. */
    bool shared;                /* One that exists is used as it is. */
    enum step_state state;
};

struct step_list {
    struct script_step *items;
    size_t count;
};

struct script {
    struct arena *arena;
    struct sql_conn *target;               /* For the driver's way of writing SQL. */
    const char *source_name, *target_name; /* Without credentials. */
    const char *source_system;
    struct table_script *tables;
    size_t table_count;
    struct step_list phases[PHASE_TRIGGERS + 1];
    struct todo *todos;
    size_t todo_count;
};

MUST_USE bool script_add_todo(struct script *script, struct todo todo, struct err *err);
/* How many things are left to do, which the notes are not. */
size_t script_count_todos(const struct script *script);

/* Appends the table's statement, with the clauses that are not refused, and its columns alone to `columns`. */
void script_add_create(struct buf *sql, struct buf *columns, const struct script *script,
                       const struct table_script *table, bool marked);

/* For a dry run: all the statements, and the things to do as comments. */
void script_write(struct buf *out, const struct script *script);
/* The file of things to do. */
#define TODO_FILE_HEADING "-- Rowferry: things to do after a migration"
void script_write_todos(struct buf *out, const struct script *script);
/* Writes the members "todo" and "notes" of a report. */
void script_report_todos(struct json_writer *json, const struct script *script);

#endif
