/* commands.h: the commands of the program. Each has a file in this folder. */
#ifndef CLI_COMMANDS_COMMANDS_H
#define CLI_COMMANDS_COMMANDS_H

#include "cli/parser/command.h"

extern const struct command run_command, copy_command, verify_command, check_command, state_command, serve_command,
    cron_command, hudi_command, plugins_command, template_command, datax_command;

#endif
