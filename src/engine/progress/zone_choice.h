/* zone_choice.h: chooses the zone for "timeZone": "session". Planning thread only.
 *
 * The zone converts between instants and wall-clock times. It is the one that saved progress used, or else that of the
 * source's session, of the target's, or of this machine. */
#ifndef ENGINE_PROGRESS_ZONE_CHOICE_H
#define ENGINE_PROGRESS_ZONE_CHOICE_H

#include "engine/progress/saved.h"

/* Once both sides are described. It asks no server unless some column needs a zone. */
MUST_USE bool zone_choose(struct saved *saved, struct err *err);

#endif
