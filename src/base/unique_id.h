/* unique_id.h: names that no other call gives, in any process. */
#ifndef BASE_UNIQUE_ID_H
#define BASE_UNIQUE_ID_H

#define UNIQUE_ID_SIZE 33
/* Random hexadecimal digits and a zero byte. */
void unique_id(char id[UNIQUE_ID_SIZE]);

#endif
