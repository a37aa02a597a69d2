#include "base/secret.h"
#include "cli/commands/commands.h"
#include "cli/commands/copy_flags.h"
#include "cli/commands/endpoint_flags.h"
#include "cli/display/listing.h"
#include "cli/run/launch.h"
#include "tools/copy/wording.h"

struct tables_settings {
    struct copy_request request; /* First, since the plugins' flags fill it. */
    struct launch launch;
    bool columns, json;
};

static bool read_line(struct command_line *line, struct err *err)
{
    struct tables_settings *settings = line->settings;
    struct copy_request *request = &settings->request;
    if (line->operand_count < 1 || line->operand_count > 2)
        return err_set(err, ERR_CONFIG, "expected a SIDE, and perhaps a TABLE; put a pattern with * between quotes");
    if (!copy_take_sides(request, line, err) || !launch_complete(&settings->launch, line, err))
        return false;
    if (!request->target)
        return true;
    if (request->flags.tables.count > 0 || strstr(request->target, "://"))
        return err_set(err, ERR_CONFIG, "give one SIDE, and either a TABLE or --table");
    request->flags.tables = (struct strings){&request->target, 1};
    settings->columns = true;
    return true;
}

static int tables(struct command_line *line)
{
    struct tables_settings *settings = line->settings;
    struct err err;
    if (!read_line(line, &err))
        return command_misuse(&tables_command, err.text);
    /* The messages of a copy about what it finds would only repeat the listing. */
    log_set_level(settings->launch.log_level == LOG_INFO ? LOG_WARN : settings->launch.log_level);
    secret_mask_reword(copy_reword);
    struct job_input input = launch_job_input(&settings->launch);
    input.home = NULL;
    input.variables.count = 0;
    struct table_listing listing;
    if (!tables_list(&settings->request, settings->columns, input, &listing, &line->arena, &err)) {
        log_error("%s", err.text);
        return err.kind == ERR_CONFIG ? EXIT_USAGE : EXIT_FAILED;
    }
    AUTO_BUF out = {0};
    if (settings->json)
        tables_write_json(&out, &listing);
    else if (settings->columns)
        listing_describe_columns(&out, &listing);
    else
        listing_describe_tables(&out, &listing);
    return command_print(&out);
}

#define FILLS(flag_kind, member) .kind = (flag_kind), .offset = offsetof(struct tables_settings, member)

static const struct flag flags[] = {
    {"table", "PATTERN", "Only these tables; * is any text and ? one character. May be repeated.",
     FILLS(FLAG_LIST, request.flags.tables)},
    {"exclude", "PATTERN", "Not these. May be repeated.", FILLS(FLAG_LIST, request.flags.excluded)},
    {"columns", NULL, "Lists the columns of each table.", FILLS(FLAG_SWITCH, columns)},
    {"json", NULL, "Prints JSON, with exact numbers.", FILLS(FLAG_SWITCH, json)},
    {0},
};

static const struct flag_group groups[] = {
    {.flags = flags},
    {launch_log_flags, .offset = offsetof(struct tables_settings, launch)},
    {(const struct flag[]){{.more = endpoint_flags}}, .hidden = true},
    {copy_text_flags, .hidden = true},
    {0},
};

const struct command tables_command = {
    .name = "tables",
    .arguments = "[OPTIONS] SIDE [TABLE]",
    .summary = "Lists tables with their sizes and keys, or one table's columns.",
    .introduction =
        "SIDE is written as for copy, and these are the tables that copy would take. A server's counts of rows\n"
        "are its estimates. --format and copy's options for text are accepted too.",
    .closing = "Exit status: 0 done; 1 failed; 2 wrong command line, or no such table.",
    .groups = groups,
    .settings_size = sizeof(struct tables_settings),
    .run = tables,
};
