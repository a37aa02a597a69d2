/* source_identity.h: tells whether two runs read the same rows, for the locks that keep a job from running twice. */
#ifndef SQL_READ_SOURCE_IDENTITY_H
#define SQL_READ_SOURCE_IDENTITY_H

#include "rowferry/plugin.h"

/* A hash of what the reader opposite this writer reads. No secret goes into it. 0 for a pipe, which brings other rows
 * each time. */
uint64_t source_identify(const struct host *host, const struct source *source);

#endif
