/* wire_text.h: values as the plain text that servers send and take. */
#ifndef SQL_WIRE_TEXT_H
#define SQL_WIRE_TEXT_H

#include "rowferry/batch.h"

/* Reads a value of a type that holds no bytes. An instant without an offset is left as written. */
MUST_USE bool wire_text_parse(enum type type, struct bytes text, union cell *cell);

/* Sets a value of `type` from a server's text, or keeps the text and rejects the row. False when memory runs out. */
MUST_USE bool wire_text_read(struct batch *batch, size_t column, size_t row, enum type type, struct bytes text);

/* Sets a TYPE_BITS value from `count` bits, which start `skip` bits into `octets`. False when memory runs out. */
MUST_USE bool wire_bits_read(struct batch *batch, size_t column, size_t row, const unsigned char *octets, size_t skip,
                             size_t count);

/* Writes a value that holds no bytes into WIRE_TEXT_MAX bytes, and returns the end. A boolean is 0 or 1, a float has
 * the digits of its exact value as a double, and an instant has no offset. */
#define WIRE_TEXT_MAX 48
char *wire_text_write(char *out, enum type type, const union cell *cell);

#endif
