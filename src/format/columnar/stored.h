/* stored.h: the fields of a file that is being written. Their limits are what a cast (data/coerce/cast.h) enforces. */
#ifndef FORMAT_COLUMNAR_STORED_H
#define FORMAT_COLUMNAR_STORED_H

#include "format/format.h"

#define STORED_HIVE_DIGITS 38
#define STORED_USUAL_PART_SIZE ((size_t)48 << 20)

/* A field's `native`, where a type can be stored in more ways than one. */
enum stored_form {
    STORED_USUAL,
    STORED_INT96,   /* Parquet: a timestamp or an instant. */
    STORED_MILLIS,  /* Parquet: a time, a timestamp or an instant, which are otherwise at least microseconds. */
    STORED_FIXED,   /* Parquet: a decimal, a UUID, or bytes of one length. A decimal's `length` of 0 is the least. */
    STORED_CHAR,    /* ORC. */
    STORED_VARCHAR, /* ORC. */
};

/* What a source's field is stored as when the job does not say: nullable, and with no limit that a transformer or a
 * server's loose typing could break, except the width of an integer and the digits of a decimal. */
struct field stored_from_source(const struct field *source);

/* Sets the range of an integer of that many bits. */
void stored_set_bits(struct field *field, int bits, bool is_signed);
/* 8, 16, 32 or 64: the narrowest signed integer that holds an integer field. */
int stored_bits(const struct field *field);

/* Adapts a field to what every columnar format can hold: a decimal of at most `max_digits` or else text, dates that are
 * finite and in range, and text for the types that the format lacks. */
void stored_adapt(struct field *field, int max_digits);

/* For readers that have no integers without a sign. */
void stored_unsigned_as_decimal(struct field *field);

/* A write format's `check`: ERR_CONFIG if two fields have one name. */
MUST_USE bool stored_check_names(const struct write_format *format, const struct schema *schema, struct err *err);

#endif
