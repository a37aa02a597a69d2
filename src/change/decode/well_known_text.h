/* well_known_text.h: a geometry in the text that Maxwell sends, such as POINT (7 9). */
#ifndef CHANGE_DECODE_WELL_KNOWN_TEXT_H
#define CHANGE_DECODE_WELL_KNOWN_TEXT_H

#include "base/buf.h"

/* Whether the text starts like one. Base64 never does, since it has no space or bracket. */
bool wkt_is_likely(struct bytes text);

/* Appends it as MySQL stores it: an SRID of 0, then the well-known binary. False unless it is a whole geometry of two
 * dimensions, with collections at most 32 deep. */
MUST_USE bool wkt_decode(struct bytes text, struct buf *out);

#endif
