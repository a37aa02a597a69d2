/* console.h: shows a run on stderr: a live line and a closing table on a terminal, plain lines in a pipe. */
#ifndef CLI_DISPLAY_CONSOLE_H
#define CLI_DISPLAY_CONSOLE_H

#include "base/log.h"
#include "cli/display/display.h"

/* On a terminal it takes over the log, to keep messages clear of the live line. */
const struct display *console_open(enum log_level level);

/* Warns of what was not carried over, of adjusted values and of rejected rows. */
void console_warn_of_losses(const struct report *report);

#endif
