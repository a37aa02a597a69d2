/* verdict.h: shows a comparison to people. */
#ifndef CLI_DISPLAY_VERDICT_H
#define CLI_DISPLAY_VERDICT_H

#include "tools/verify/verify.h"

/* Draws the live line, for a stderr that is a terminal. */
void verify_show_progress(const uint64_t rows[SIDES]);
void verify_clear_progress(void);

/* Appends the differences that were kept, a line for each table, and the conclusion. */
void verify_describe(struct buf *out, const struct verdict *verdict);

#endif
