/* secret.h: the last line of defence for secrets. Code never puts one in a message, but a server may echo the SQL
 * that holds one, so all text for the user passes through secret_mask. Thread-safe. */
#ifndef BASE_SECRET_H
#define BASE_SECRET_H

#include "base/buf.h"

/* Remembers a copy for the life of the process. False when memory runs out. */
MUST_USE bool secret_add(const char *secret);

/* Appends `text` with "***" for each secret. So that a password such as "1" does not garble every message, one of
 * under 8 bytes is masked only as a whole word, and one of under 4 only between quotes. */
void secret_mask(struct buf *out, const char *text);

/* For a command whose users never see the job that it builds. If a name from the job starts at `at`, the function
 * appends the command's own word for it, and gives the name's size; otherwise 0. Set it before threads start. */
typedef size_t rewording_fn(struct buf *out, const char *at);
void secret_mask_reword(rewording_fn *reword);

/* Whether the text is a secret, or has one that secret_mask would hide. */
bool secret_is_in(const char *text);

#endif
