/* schema.h: what a table's columns are called, and what they hold. A reader needs to set only each field's name and
 * type. A writer also sets the limits of its target, and the engine then rejects the rows that break them. */
#ifndef ROWFERRY_SCHEMA_H
#define ROWFERRY_SCHEMA_H

#include "rowferry/value.h"

struct zone;
struct sql_origin;
struct sql_stored_text;

enum field_flag {
    FIELD_NOT_NULL = 1U << 0,
    FIELD_RANGED = 1U << 1,         /* `min` and `max` apply. */
    FIELD_SCALED = 1U << 2,         /* `scale` applies. */
    FIELD_PADDED = 1U << 3,         /* CHAR(n), BINARY(n), BIT(n): every value is filled up to `length`. */
    FIELD_LOOSE = 1U << 4,          /* Values may have any type, whatever the column declares (SQLite). */
    FIELD_FINITE = 1U << 5,         /* No NaN and no infinity. */
    FIELD_NO_ZERO_BYTE = 1U << 6,   /* Text cannot hold U+0000. */
    FIELD_ZERO_DATE = 1U << 7,      /* Holds 0000-00-00. */
    FIELD_ZERO_IN_DATE = 1U << 8,   /* Holds 2021-02-00. */
    FIELD_INVALID_DATE = 1U << 9,   /* Holds 2021-02-31. */
    FIELD_OR_ZERO = 1U << 10,       /* Holds 0 as well as `min` to `max` (YEAR). */
    FIELD_LABEL_SET = 1U << 11,     /* A value is several of `labels`, joined with commas. */
    FIELD_BINARY_NUMBER = 1U << 12, /* Its numbers are stored as 64-bit integers or doubles. */
    FIELD_COMPUTED = 1U << 13,      /* The target works the value out itself. */
};

/* How a target shortens a fraction of a second. */
enum rounding { ROUND_HALF_UP, ROUND_DOWN, ROUND_HALF_AWAY_FROM_2000 };

/* What a source's field wants done with its zero and impossible dates. */
enum zero_dates { ZERO_DATES_KEEP_OR_NULL, ZERO_DATES_NULL, ZERO_DATES_REJECT, ZERO_DATES_ROUND };

/* A column. One with only `name` and `type` set is nullable, and has no limits. */
struct field {
    const char *name;     /* Never NULL. */
    enum type type;       /* The usual type of its values. */
    const char *declared; /* The system's own name for the type, such as "decimal(12,2)"; may be NULL. */
    uint32_t native;      /* The plugin's own code for the type. */
    unsigned flags;
    int precision;      /* Digits of a decimal; 0 is any number. For text or bytes, a size that is no limit. */
    int scale;          /* Digits after the point, of a number or of seconds. */
    uint64_t length;    /* Characters, bytes or bits; 0 is any number. */
    uint64_t max_bytes; /* The size of text in UTF-8; 0 is any number. */
    /* The range of an integer, of a time in whole seconds since 1970, or of a duration in whole seconds. */
    int64_t min;
    uint64_t max;
    enum rounding rounding;
    enum zero_dates zero_dates;
    const struct zone *zone;   /* Where its instants are shown as wall-clock time; NULL is the job's zone. */
    const char *const *labels; /* The values that an enumeration allows. */
    size_t label_count;
    struct sql_stored_text *stored_text; /* Since 1.1. For the built-in database plugins; otherwise NULL. */
    void *reserved[1];
};

struct schema {
    struct field *fields;
    size_t count;      /* 0 for a source too empty to tell, which gives no rows and suits any target. */
    const size_t *key; /* The fields that identify a row, where the source has such and all are read. */
    size_t key_count;
    bool named;                /* The names are the data's own, not made up from positions. */
    bool ragged;               /* Rows may have fewer or more values than there are fields: see `struct row_shape`. */
    const char *table_name;    /* The table's own, without a schema or quotes. May be NULL. */
    struct sql_origin *origin; /* For the built-in database plugins; otherwise NULL. */
};

#endif
