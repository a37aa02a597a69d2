/* wording.h: makes messages name the options of `copy` in place of the keys of its job, which its users never see. */
#ifndef TOOLS_COPY_WORDING_H
#define TOOLS_COPY_WORDING_H

#include "base/buf.h"

/* For secret_mask_reword. If a job's key starts at `at`, appends its option and gives the key's length; otherwise 0. */
size_t copy_reword(struct buf *out, const char *at);

#endif
