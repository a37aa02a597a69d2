/* printable.h: text that is safe to put on a terminal or in a log, whatever names and messages it quotes. */
#ifndef BASE_PRINTABLE_H
#define BASE_PRINTABLE_H

#include "base/buf.h"

enum line_breaks { BREAKS_ESCAPED, BREAKS_KEPT };

/* Appends `text` with its control characters, and those that reorder text, written as in JSON (\u001b), so that a JSON
 * document stays the same document. A byte that is not UTF-8 becomes \xe9. Tabs stay. */
void printable_add(struct buf *out, struct bytes text, enum line_breaks breaks);

#endif
