/* shared_scan.h: where a table's splits cannot be read side by side at one instant, one scan reads the whole table, and
 * each batch goes to whichever channel asks next. So the writers still work side by side. The planning thread makes and
 * frees it. Any thread may make the other calls, which take its lock. */
#ifndef SQL_READ_SCAN_SHARED_SCAN_H
#define SQL_READ_SCAN_SHARED_SCAN_H

#include "sql/read/scan/scan.h"

struct shared_scan;

struct shared_scan *shared_scan_new(struct err *err);
void shared_scan_free(struct shared_scan *shared); /* Accepts NULL. */
/* Whether the table is read this way. The first call decides for all its splits. */
bool shared_scan_decide(struct shared_scan *shared, const struct scan_plan *planned, bool wanted);
MUST_USE bool shared_scan_fetch(struct shared_scan *shared, struct batch *batch, bool *end, struct err *err);
/* For a channel that fails before the end. Its batch is lost, so the scan then fails for the other channels too. */
void shared_scan_abandon(struct shared_scan *shared);

#endif
