#include "plugins/hudi/hudi.h"

#include "base/log.h"
#include "cli/commands.h"
#include "engine/engine.h"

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

static int run(int count, char **words)
{
    AUTO_ARENA arena = {0};
    struct request request = {.parameters.kind = JSON_OBJECT};
    struct err err = {0};
    if (count < 2 || strcmp(words[0], "ddl") != 0)
        return command_misuse(&hudi_command, "expected ddl and the table's path");
    bool ok = json_set_string(&request.parameters, "tablePath", words[1], &arena);
    for (int i = 2; ok && i < count; i += 2) {
        const char *value = i + 1 < count ? words[i + 1] : NULL, *equals = value ? strchr(value, '=') : NULL;
        if (value && strcmp(words[i], "--database") == 0) {
            request.database = value;
        } else if (equals && strcmp(words[i], "--set") == 0) {
            const char *key = arena_copy(&arena, value, (size_t)(equals - value));
            ok = key && json_set_string(&request.parameters, key, equals + 1, &arena);
        } else {
            return command_misuse(&hudi_command, "expected --database NAME or --set KEY=VALUE after the path");
        }
    }
    ok = ok ? engine_lend_host("reader", "--set", write_ddl, &request, &err) : err_no_memory(&err);
    int status = ok ? command_print(&request.out) : err.kind == ERR_CONFIG ? EXIT_USAGE : EXIT_FAILED;
    if (!ok)
        log_error("%s", err.text);
    buf_free(&request.out);
    return status;
}

const struct command hudi_command = {
    .name = "hudi",
    .arguments = "ddl PATH [OPTIONS]",
    .summary = "Prints the Hive statements that register a Hudi table and its partitions.",
    .details = "PATH is the table's folder or URI. The statements may be run again, to add new partitions.\n\n"
               "  --database NAME  By default, the one that the table names.\n"
               "  --set KEY=VALUE  A parameter of hudireader, such as webhdfsUrl or hadoopConfDir.\n",
    .run = run,
};
