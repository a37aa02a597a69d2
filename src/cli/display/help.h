/* help.h: the help and the manual page, made from the commands' tables. */
#ifndef CLI_DISPLAY_HELP_H
#define CLI_DISPLAY_HELP_H

#include "base/command/command.h"

/* Appends a line or more for each flag that the help shows. */
void help_add_flags(struct buf *out, const struct command *command);

/* Both print to stdout, and give the exit status. */
int help_print(const struct command *command);
int help_print_manual(const char *purpose, const struct command *const *commands, size_t count);

#endif
