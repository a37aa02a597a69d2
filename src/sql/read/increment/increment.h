/* increment.h: one table's step from its saved cursor to the next. Planning thread only.
 * reader_increment.c works out the window, and cursor_guards.c looks for rows that no window would bring. */
#ifndef SQL_READ_INCREMENT_INCREMENT_H
#define SQL_READ_INCREMENT_INCREMENT_H

#include "sql/read/increment/watermark.h"
#include "sql/read/job.h"

enum { MAX_QUESTIONS = 4 };

/* An aggregate, a count or both, over those of the job's rows that meet a condition. */
struct question {
    const char *condition; /* "" for all rows, and NULL if the question is not to be asked. */
    const char *function, *argument;
    bool counts;
    const char *value; /* The function's; may be NULL. */
    int64_t rows;
};

struct advance {
    struct sql_conn *conn;
    struct source_table *table;
    const struct increment *increment;
    const struct json *cursor; /* NULL on the first run. */
    struct arena *arena;
    const char *column;
    struct sql_shape shape;
    struct axis axis;
    bool has_axis; /* False where the column has no value from which to tell what it holds. */
    struct horizon horizon;
    int64_t overlap;
    int64_t from, newest, to, next_from;            /* Each may be NO_POINT. */
    int64_t rows;                                   /* In the window, where it has a start. */
    bool nullable, indexed, automatic;              /* Of the column. */
    bool scanned;                                   /* Any question about the column reads the whole table. */
    struct question without_cursor, future, behind; /* Asked along with the one for the newest row. */
    struct buf also;  /* Conditions on rows to read besides the window's, joined with OR. */
    struct buf notes; /* The next cursor's further members. */
};

/* Fills in the answers to at most MAX_QUESTIONS. */
MUST_USE bool advance_ask(const struct advance *advance, struct question *const *questions, size_t count,
                          struct err *err);
/* Limits a question to the rows from one point up to another, which is left out. Either may be NO_POINT. */
MUST_USE bool advance_limit(const struct advance *advance, struct question *question, int64_t from, int64_t to,
                            struct err *err);
/* The point that lies `amount` before another and makes a sure bound. */
int64_t advance_step_back(const struct advance *advance, int64_t point, int64_t amount);

/* Sets the guards' questions, `without_cursor` and `behind`. */
MUST_USE bool guards_prepare(struct advance *advance, struct err *err);

/* Each guard adds to `notes` what it needs in the next run. All need the questions answered. */

/* Rows with NULL or no real time in the column: a target with a key gets them again, and any other stops the run. */
MUST_USE bool guard_rows_without_cursor(struct advance *advance, struct err *err);
/* Rows that were copied before a column was added are read again, if they have a value in it. */
MUST_USE bool guard_new_columns(struct advance *advance, bool all_columns, struct err *err);
/* Stops the run if the table's ids have started again. */
MUST_USE bool guard_restarted_ids(struct advance *advance, struct err *err);
/* Stops the run if rows have turned up just behind the cursor of a target without a key. */
MUST_USE bool guard_late_rows(struct advance *advance, struct err *err);

#endif
