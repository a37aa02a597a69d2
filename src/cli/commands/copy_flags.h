/* copy_flags.h: the flags and operands that make a `struct copy_request`, which `copy` and `verify` share. */
#ifndef CLI_COMMANDS_COPY_FLAGS_H
#define CLI_COMMANDS_COPY_FLAGS_H

#include "base/command/command.h"
#include "tools/copy/copy.h"

extern const struct flag copy_selection_flags[]; /* Which rows go where. */
extern const struct flag copy_channel_flags[];
extern const struct flag copy_writing_flags[]; /* How the rows are written. */
extern const struct flag copy_text_flags[];    /* The shape of delimited text. */

/* Takes SOURCE and TARGET from the operands, as far as they are given. It copies them, and then blanks them in the
 * command line where they may hold a password. */
MUST_USE bool copy_take_sides(struct copy_request *request, struct command_line *line, struct err *err);

#endif
