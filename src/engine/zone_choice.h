/* zone_choice.h: "timeZone": "session". The zone between instants and wall-clock times is the one that saved progress
 * used, or else that of the source's session, of the target's, or of this machine. Planning thread only. */
#ifndef ENGINE_ZONE_CHOICE_H
#define ENGINE_ZONE_CHOICE_H

#include "base/buf.h"

struct transfer;

/* Once both sides are described. It asks no server unless some column needs a zone. */
MUST_USE bool transfer_choose_zone(struct transfer *transfer, struct err *err);

/* Appends the member of a saved document that lets later runs keep the zone. */
void zone_choice_write(const struct transfer *transfer, struct buf *out);

#endif
