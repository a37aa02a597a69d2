/* turns.h: decides when the writer threads of one transfer may open a transaction. Thread-safe.
 *
 * Transactions usually run side by side. One that runs alone waits for all that are open to end, and holds back new
 * ones while it waits. */
#ifndef ENGINE_CHANNEL_TURNS_H
#define ENGINE_CHANNEL_TURNS_H

#include "engine/core/supervisor.h"

struct transaction_turns;

/* A stop of the run ends every wait. NULL when memory runs out. */
struct transaction_turns *turns_new(struct supervisor *supervisor);
void turns_free(struct transaction_turns *turns); /* Accepts NULL. */

/* Waits for a turn, or for the run to stop. In both cases turns_end must follow. */
void turns_take(struct transaction_turns *turns, bool alone);
void turns_end(struct transaction_turns *turns);

#endif
