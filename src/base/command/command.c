#include "base/command/command.h"

#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "base/printable.h"

int command_misuse(const struct command *command, const char *problem)
{
    log_error("%s\nUsage: rowferry %s %s\nSee 'rowferry help %s'.", problem, command->name, command->arguments,
              command->name);
    return EXIT_USAGE;
}

int command_print(const struct buf *text)
{
    struct err err;
    AUTO_BUF shown = {0};
    printable_add(&shown, buf_bytes(text), BREAKS_KEPT);
    struct bytes bytes = buf_bytes(&shown);
    if (buf_ok(text, &err) && buf_ok(&shown, &err)) {
        if (fwrite(bytes.data, 1, bytes.size, stdout) == bytes.size && fflush(stdout) == 0)
            return EXIT_DONE;
        if (errno == EPIPE)
            return EXIT_FAILED;
        err_record_errno(&err, errno, "cannot write to standard output");
    }
    log_error("%s", err.text);
    return EXIT_FAILED;
}
