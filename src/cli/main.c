#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text/nearest.h"
#include "cli/commands/commands.h"
#include "cli/display/help.h"

/* Only a build with AddressSanitizer has it. */
void __lsan_do_leak_check(void) __attribute__((weak));

static const struct command *const commands[] = {
    &run_command,     &copy_command,     &migrate_command, &verify_command, &tables_command,
    &check_command,   &state_command,    &serve_command,   &cron_command,   &hudi_command,
    &plugins_command, &template_command, &datax_command,
};

#define PURPOSE "Rowferry moves tables between databases and files. It runs DataX job files as they are."

static void describe_commands(struct buf *out)
{
    buf_add_text(out, PURPOSE "\n\nUsage: rowferry COMMAND [ARGUMENTS]\n\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i]->summary)
            buf_printf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    buf_add_text(out,
                 "  help       Shows this, or with a command's name, its options. With --man, prints the manual page.\n"
                 "  --version  Shows the version, and the optional libraries that this build lacks.\n");
}

static int print_version(void)
{
    AUTO_BUF text = {0};
    buf_add_text(&text, "rowferry " ROWFERRY_VERSION "\n");
    if (!is_blank(ROWFERRY_MISSING_LIBRARIES))
        buf_add_text(&text, "built without: " ROWFERRY_MISSING_LIBRARIES "\n");
    return command_print(&text);
}

static const struct command *find_command(const char *name)
{
    struct nearest nearest = {.wanted = name};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        if (commands[i]->summary)
            nearest_offer(&nearest, commands[i]->name);
    }
    /* A misplaced -D word or address may hold a secret. */
    int shown = (int)strcspn(name, "=@?:");
    if (nearest_is_close(&nearest))
        log_error("there is no command '%.*s'; did you mean '%s'?", shown, name, nearest.name);
    else
        log_error("there is no command '%.*s'; to run a job, use 'rowferry run JOB'. See 'rowferry help'.", shown,
                  name);
    return NULL;
}

static bool is_help_option(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int run_with(const struct command *command, char **words, size_t count)
{
    struct command_line line;
    command_line_parse(&line, command, words, count);
    int status;
    if (line.help)
        status = help_print(command);
    else if (line.error.kind == ERR_NONE)
        status = command->run(&line);
    else if (line.error.kind == ERR_CONFIG && command->refuse)
        status = command->refuse(&line);
    else
        status = command_misuse(command, line.error.text);
    arena_free(&line.arena);
    return status;
}

static int dispatch(int argc, char **argv)
{
    AUTO_BUF overview = {0};
    if (argc < 2) {
        describe_commands(&overview);
        log_error("no command was given\n\n%s", buf_text(&overview));
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "version") == 0)
        return print_version();
    bool help = strcmp(argv[1], "help") == 0 || is_help_option(argv[1]);
    if (help && (argc == 2 || strcmp(argv[2], "help") == 0 || is_help_option(argv[2]))) {
        describe_commands(&overview);
        return command_print(&overview);
    }
    if (help && strcmp(argv[2], "--man") == 0)
        return help_print_manual(PURPOSE, commands, COUNT_OF(commands));
    const struct command *command = find_command(argv[help ? 2 : 1]);
    if (!command)
        return EXIT_USAGE;
    return help ? help_print(command) : run_with(command, argv + 2, (size_t)argc - 2);
}

int main(int argc, char **argv)
{
    /* A closed pipe and a file size limit then fail the write, and the job can roll back and say why. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    int status = dispatch(argc, argv);

    /* A thread that a stalled server held up may still be inside OpenSSL, and the libraries' exit handlers would free
     * what it uses. So they are skipped, and with them the leak check, unless it is called here. */
    (void)fflush(NULL);
    if (__lsan_do_leak_check)
        __lsan_do_leak_check();
    _exit(status);
}
