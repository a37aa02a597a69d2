/* commands.h: the commands. Each takes the words after its name, and returns the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "base/buf.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_STOPPED = 143 };

struct command {
    const char *name;
    const char *arguments, *summary; /* NULL hides the command from the help. */
    const char *details;
    int (*run)(int count, char **words);
};

extern const struct command run_command, copy_command, verify_command, check_command, state_command, serve_command,
    cron_command, hudi_command, plugins_command, template_command, datax_command;

/* Whether the word, up to any "=", is one of `flags`, which have spaces between them. */
bool is_flag_among(const char *word, const char *flags);

/* Prints the command's help to stdout. */
int command_help(const struct command *command);
/* Prints what is wrong and the usage line to stderr. Gives EXIT_USAGE. */
int command_misuse(const struct command *command, const char *problem);
/* Prints a command's result to stdout, with control characters escaped. EXIT_FAILED if that cannot be done. */
int command_print(const struct buf *text);

#endif
