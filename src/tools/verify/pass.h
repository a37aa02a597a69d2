/* pass.h: what one pass over both sides works with. Most verifications take one pass. A second reads the tables
 * that differ again, if the first had no room for their records. The struct is read-only while a pass runs. */
#ifndef TOOLS_VERIFY_PASS_H
#define TOOLS_VERIFY_PASS_H

#include "tools/verify/verify.h"

struct verify_pass {
    const struct job *job;
    const struct verify_options *options;
    uint64_t seed; /* For record_hash. */
    bool second;
    bool watched; /* The rows go to the watcher of the options, and are not compared. */

    struct pairing *pairing;
    struct comparisons *comparisons;
    struct adjustments *adjustments;
    struct record_spool *spool;
    struct verify_runs *runs;
};

#endif
