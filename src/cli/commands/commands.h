/* commands.h: the commands of the program. Each has a file in this folder with its flags, its help and its `run`
 * function, and cli/main.c lists them. base/command/ reads their command lines, cli/run/ has what the commands that
 * load a job share, and cli/display/ shows the outcome. */
#ifndef CLI_COMMANDS_COMMANDS_H
#define CLI_COMMANDS_COMMANDS_H

#include "base/command/command.h"

extern const struct command run_command, copy_command, migrate_command, verify_command, tables_command, check_command,
    state_command, serve_command, cron_command, hudi_command, plugins_command, template_command, datax_command;

#endif
