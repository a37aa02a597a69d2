#include "serve/xxl/parameter.h"

#include "base/command/command.h"
#include "base/json/write.h"
#include "base/text/shell_words.h"
#include "job/as_of.h"

#define FILLS(flag_kind, member) .kind = (flag_kind), .offset = offsetof(struct run_request, member)

/* The variables are taken in the order given, since the last of a name wins. */
static const struct flag flags[] = {
    {NULL, "name=value", .kind = FLAG_LIST, .letter = 'D', .unstored = true},
    {"params", "TEXT", .kind = FLAG_LIST, .letter = 'p', .unstored = true},
    {"resume", FILLS(FLAG_SWITCH, resume)},
    {"dry-run", FILLS(FLAG_SWITCH, dry_run)},
    {"run-id", "ID", FILLS(FLAG_TEXT, run_id)},
    {"as-of", "DAY", FILLS(FLAG_ONCE, as_of)},
    {0},
};

static const struct command parameter_command = {
    .groups = (const struct flag_group[]){{.flags = flags}, {0}},
    .settings_size = sizeof(struct run_request),
};

static bool add_variable(struct json_writer *variables, const char *definition, struct err *err)
{
    size_t size = strcspn(definition, "=");
    if (size == 0)
        return err_set(err, ERR_CONFIG, "a variable has no name; write -Dname=value");
    AUTO_BUF name = {0};
    buf_add(&name, definition, size);
    json_put_string(variables, buf_text(&name), definition + size + (definition[size] != '\0'));
    return buf_ok(&name, err);
}

static bool add_params(struct json_writer *variables, const char *text, struct arena *arena, struct err *err)
{
    struct shell_words words;
    if (!shell_split(text, arena, &words, err))
        return false;
    for (size_t i = 0; i < words.count; i++) {
        if (!starts_with(words.items[i].text, "-D"))
            return err_set(err, ERR_CONFIG,
                           "-p: word %zu is not -Dname=value; put a value that holds spaces between quotes", i + 1);
        if (!add_variable(variables, words.items[i].text + strlen("-D"), err))
            return false;
    }
    return true;
}

static const char *gather_variables(const struct command_line *line, struct arena *arena, struct err *err)
{
    AUTO_BUF text = {0};
    struct json_writer json = json_compact(&text);
    json_begin_object(&json, NULL);
    for (const struct given_flag *given = line->given; given < line->given + line->given_count; given++) {
        if (given->flag->letter == 'D' && !add_variable(&json, given->value, err))
            return NULL;
        if (given->flag->letter == 'p' && !add_params(&json, given->value, arena, err))
            return NULL;
    }
    json_end_object(&json);
    return buf_keep(&text, arena, err);
}

static bool take_line(const struct command_line *line, const char **job, struct run_request *request,
                      struct arena *arena, struct err *err)
{
    *err = line->error;
    if (err->kind != ERR_NONE)
        return false;
    if (line->help || line->operand_count == 0)
        return err_set(err, ERR_CONFIG, "it names no job; write it as: orders -Dday=2025-01-31");
    if (line->operand_count > 1)
        return err_set(err, ERR_CONFIG,
                       "expected one job, but found %zu words that are no option; put a value that holds spaces "
                       "between quotes",
                       line->operand_count);
    const struct run_request *given = line->settings;
    struct as_of days;
    if (given->as_of && !as_of_parse(given->as_of, &days, err))
        return err_wrap(err, "--as-of");
    *job = line->operands[0];
    request->resume = given->resume;
    request->dry_run = given->dry_run;
    request->run_id = given->run_id;
    request->as_of = given->as_of;
    request->variables = gather_variables(line, arena, err);
    return request->variables != NULL;
}

bool xxl_parameter_read(const char *text, const char **job, struct run_request *request, struct arena *arena,
                        struct err *err)
{
    struct shell_words split;
    if (!shell_split(text, arena, &split, err))
        return false;
    char **words = ARENA_NEW(arena, char *, split.count + 1);
    if (!words)
        return err_no_memory(err);
    for (size_t i = 0; i < split.count; i++)
        words[i] = split.items[i].text;
    struct command_line line;
    command_line_parse(&line, &parameter_command, words, split.count);
    bool ok = take_line(&line, job, request, arena, err);
    arena_free(&line.arena);
    return ok;
}
