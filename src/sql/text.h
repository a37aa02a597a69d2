/* text.h: names and pieces of SQL text, in any dialect. */
#ifndef SQL_TEXT_H
#define SQL_TEXT_H

#include "sql/driver.h"

#define SQL_MAX_TABLES 100000

/* Appends the tables that one entry of `table` stands for: "a, b", "t_[0-99]", "db_[0-1].t_[00-15]". */
MUST_USE bool sql_expand_tables(const char *entry, const char ***tables, size_t *count, struct arena *arena,
                                struct err *err);

/* Makes a job's SQL safe to embed: it loses outer spaces and one final semicolon, and gets a line break if it may end
 * in a comment. NULL when memory runs out. */
const char *sql_tidy(const char *sql, struct arena *arena);
/* Whether the statement starts with one of the words, after comments and brackets. */
bool sql_starts_with(const char *sql, const char *words);
/* Whether the name stands anywhere in the SQL as a whole word, in any letter case. */
bool sql_mentions(const char *sql, const char *name);
/* Appends `text` with `replacement` for each `mark`. */
void sql_add_replacing(struct buf *out, const char *text, const char *mark, const char *replacement);

/* Appends any text as a literal. */
void sql_add_text(struct buf *out, const struct sql_driver *driver, const char *text);
/* Appends a name in quotes. */
void sql_add_name(struct buf *out, const struct sql_driver *driver, const char *name);
/* Appends a name without its quotes, and says whether it had any. */
bool sql_unquote(struct buf *out, struct bytes written);
/* Whether a name as a job wrote it, quoted or not, means `name`, in any letter case. */
bool sql_names(const char *written, const char *name);

/* The dot between a table's schema and its name, or NULL. */
const char *sql_schema_dot(const char *table);
/* Appends a table's own name, without its schema and its quotes. */
void sql_add_bare_name(struct buf *out, const char *table);

/* What to sort a column by so that the order agrees with `<`. */
void sql_add_sort_key(struct buf *out, const struct sql_driver *driver, const char *column, const struct field *field);
/* Joins a condition to those in `out` with AND. It may be NULL, and must have no OR outside brackets. */
void sql_add_condition(struct buf *out, const char *condition);
void sql_add_select(struct buf *out, struct sql_select select);

/* These append a list of quoted names: the columns that a target sends, or those of a key. */
void sql_add_columns(struct buf *out, const struct sql_driver *driver, const struct sql_target *target);
void sql_add_key_columns(struct buf *out, const struct sql_driver *driver, const struct sql_key *key);

static inline const struct field *sql_sent_field(const struct sql_target *target, size_t index)
{
    return &target->schema.fields[target->sent[index]];
}

/* Whether no two rows can share the key's value. */
bool sql_key_identifies(const struct sql_driver *driver, const struct sql_key *key);
/* Whether a row that is written again replaces itself, or is left out. */
bool sql_target_is_keyed(const struct sql_driver *driver, const struct sql_target *target);
bool sql_key_has(const struct sql_key *key, const char *column);
bool sql_target_sends(const struct sql_target *target, const char *column);
/* A column that every insert needs and that the target leaves out; NULL if there is none. */
const char *sql_missing_column(const struct sql_target *target);
/* Sets the error for a column that sql_missing_column found. Gives false. */
bool sql_refuse_missing_column(const char *column, struct err *err);

/* The column that a server's message names, or NO_COLUMN. */
int sql_blamed_column(const struct schema *schema, const char *message);

/* Writes a value for the tab-separated text of LOAD DATA and COPY. `out` must have room for twice its size.
 * Returns the end. */
char *sql_escape_field(char *out, struct bytes value);

#endif
