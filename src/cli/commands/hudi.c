#include "plugins/hudi/hudi.h"

#include "base/log.h"
#include "cli/commands/commands.h"
#include "engine/engine.h"

struct hudi_settings {
    const char *database;
    struct strings assignments;
};

struct request {
    struct json parameters;
    const char *database;
    struct buf out;
};

static bool write_ddl(void *context, struct host *host, struct err *err)
{
    struct request *request = context;
    return hudi_write_ddl(&request->parameters, request->database, host, &request->out, err);
}

static int run(struct command_line *line)
{
    const struct hudi_settings *settings = line->settings;
    struct request request = {.parameters.kind = JSON_OBJECT, .database = settings->database};
    struct err err = {0};
    if (line->operand_count != 2 || strcmp(line->operands[0], "ddl") != 0)
        return command_misuse(&hudi_command, "expected ddl and the table's path");
    bool ok = json_set_string(&request.parameters, "tablePath", line->operands[1], &line->arena);
    for (size_t i = 0; ok && i < settings->assignments.count; i++) {
        const char *assignment = settings->assignments.items[i], *equals = strchr(assignment, '=');
        if (!equals)
            return command_misuse(&hudi_command, "--set: expected KEY=VALUE");
        const char *key = arena_copy(&line->arena, assignment, (size_t)(equals - assignment));
        ok = key && json_set_string(&request.parameters, key, equals + 1, &line->arena);
    }
    ok = ok ? engine_lend_host("reader", "--set", write_ddl, &request, &err) : err_no_memory(&err);
    int status = ok ? command_print(&request.out) : err.kind == ERR_CONFIG ? EXIT_USAGE : EXIT_FAILED;
    if (!ok)
        log_error("%s", err.text);
    buf_free(&request.out);
    return status;
}

#define FILLS(flag_kind, member) .kind = (flag_kind), .offset = offsetof(struct hudi_settings, member)

static const struct flag flags[] = {
    {"database", "NAME", "By default, the one that the table names.", FILLS(FLAG_TEXT, database)},
    {"set", "KEY=VALUE", "A parameter of hudireader, such as webhdfsUrl or hadoopConfDir.",
     FILLS(FLAG_LIST, assignments)},
    {0},
};

static const struct flag_group groups[] = {
    {.flags = flags},
    {0},
};

const struct command hudi_command = {
    .name = "hudi",
    .arguments = "ddl PATH [OPTIONS]",
    .summary = "Prints the Hive statements that register a Hudi table and its partitions.",
    .introduction = "PATH is the table's folder or URI. The statements may be run again, to add new partitions.",
    .groups = groups,
    .settings_size = sizeof(struct hudi_settings),
    .run = run,
};
