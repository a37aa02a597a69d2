/* uuid.h: a UUID's 16 bytes and its text. */
#ifndef DATA_UUID_H
#define DATA_UUID_H

#include "rowferry/value.h"

enum { UUID_SIZE = 16, UUID_TEXT_SIZE = 36 };

/* Takes 32 hexadecimal digits in any case, with optional hyphens between bytes and braces around them. */
bool uuid_parse(struct bytes text, char octets[UUID_SIZE]);
void uuid_format(char text[UUID_TEXT_SIZE], const char octets[UUID_SIZE]);

#endif
