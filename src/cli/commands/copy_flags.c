#include "cli/commands/copy_flags.h"

#include "cli/commands/endpoint_flags.h"
#include "job/job.h"
#include "tools/copy/address.h"

#define FILLS(flag_kind, member) .kind = (flag_kind), .offset = offsetof(struct copy_request, member)

const struct flag copy_selection_flags[] = {
    {"table", "PATTERN", "Only these tables or files; * is any text and ? one character. May be repeated.",
     FILLS(FLAG_LIST, flags.tables)},
    {"exclude", "PATTERN", "Not these. May be repeated.", FILLS(FLAG_LIST, flags.excluded)},
    {"to", "NAME", "The target's table. @table stands for the source's name, as in ods_@table.",
     FILLS(FLAG_ONCE, flags.to)},
    {"where", "CONDITION",
     "Only the rows for which this SQL is true. TABLE:CONDITION is for one table or pattern, and may be repeated.",
     FILLS(FLAG_LIST, rules.filters)},
    {"rules", "FILE", "Rules for each table or pattern, in JSON or YAML: cursors, filters, renames and masks.",
     FILLS(FLAG_ONCE, rules.file)},
    {"mask", "COLUMN[=HOW]",
     "Hides a column, or TABLE.COLUMN, wherever it exists. HOW is redact, null, hash, sha256, first N or last N.",
     FILLS(FLAG_LIST, rules.masks)},
    {"rename", "OLD=NEW", "Renames a column, or TABLE.OLD.", FILLS(FLAG_LIST, rules.renames)},
    {"exclude-column", "COLUMN", "Leaves out a column, or TABLE.COLUMN.", FILLS(FLAG_LIST, rules.excluded_columns)},
    {"compute", "NAME=EXPR", "Adds a column, or TABLE.NAME, as in total=price*quantity.",
     FILLS(FLAG_LIST, rules.computed)},
    {"source-column", "NAME", "Adds a column with the name of each row's source table.",
     FILLS(FLAG_ONCE, rules.source_column)},
    {"time-zone", "ZONE",
     "Between instants and wall-clock times. By default the source's session's, or else the target's, or else this "
     "machine's.",
     FILLS(FLAG_ONCE, zone)},
    {"epoch-unit", "UNIT", "s, ms, us or ns: what integers count since 1970 where the target takes times.",
     FILLS(FLAG_ONCE, epoch_unit), .choices = "s ms us ns"},
    {.more = endpoint_flags},
};

const struct flag copy_channel_flags[] = {
    {"channels", "N", "Tables, or parts of large ones, at one time. 4 by default.", FILLS(FLAG_NUMBER, channels),
     .min = 1, .max = JOB_MAX_CHANNELS},
    {0},
};

const struct flag copy_writing_flags[] = {
    {"mode", "MODE",
     "append adds rows, upsert updates them by key, and replace removes the old ones: with --where, only those that it "
     "selects.",
     FILLS(FLAG_ONCE, flags.mode), .choices = COPY_MODE_NAMES},
    {"add-columns", NULL, "Adds the columns that a table lacks even from a file, or if its old rows get NULL.",
     FILLS(FLAG_SWITCH, flags.add_columns)},
    {"widen", NULL, "Widens any table's columns to hold the source's values, not only those of Rowferry's own tables.",
     FILLS(FLAG_SWITCH, flags.widen)},
    {"no-widen", NULL, "Widens no column.", FILLS(FLAG_SWITCH, flags.no_widen)},
    {"renamed", "OLD=NEW", "The source has renamed this column, or TABLE.OLD, so the target does too.",
     FILLS(FLAG_LIST, flags.renamed)},
    {"dropped", "COLUMN", "The source has dropped this column, or TABLE.COLUMN. It stays in the target.",
     FILLS(FLAG_LIST, flags.dropped)},
    {"key", "COLUMNS", "That upsert matches rows on, and a new table's primary key. By default the source's.",
     FILLS(FLAG_ONCE, flags.key)},
    {"incremental", "COLUMN",
     "Only what is new since the last run, by an id or a time. TABLE:COLUMN is for one table or pattern, and may be "
     "repeated.",
     FILLS(FLAG_LIST, rules.cursors)},
    {"staging", NULL, "With --incremental: others take rows away from the target, so it may be empty.",
     FILLS(FLAG_SWITCH, staging)},
    {"resume", NULL, "Saves progress in the target, and finishes a run that was cut short.",
     FILLS(FLAG_SWITCH, flags.resume)},
    {"name", "NAME", "Under which progress is saved. By default it follows from the source and its tables.",
     FILLS(FLAG_ONCE, name)},
    {"error-limit", "N", "A table fails once more than N of its rows are rejected.", FILLS(FLAG_ONCE, error_limit)},
    {"compress", "CODEC", "For files, such as gzip or zstd.", FILLS(FLAG_ONCE, flags.compress)},
    {0},
};

const struct flag copy_text_flags[] = {
    {"encoding", "NAME", "Such as UTF-8, GBK or windows-1252.", FILLS(FLAG_ONCE, flags.text.encoding)},
    {"delimiter", "TEXT", "Between fields; tab for a tab, none for one column.",
     FILLS(FLAG_ONCE, flags.text.delimiter)},
    {"quote", "CHARACTER", "Around fields; none if quotes are data.", FILLS(FLAG_ONCE, flags.text.quote)},
    {"header", "yes|no", "Whether the first row holds the names of the columns.", FILLS(FLAG_ONCE, flags.text.header)},
    {"skip-lines", "N", "Lines above the header or the first row, such as a title.",
     FILLS(FLAG_ONCE, flags.text.skip_lines)},
    {"null", "TEXT", "What stands for NULL. By default an empty field does.", FILLS(FLAG_ONCE, flags.text.null_text)},
    {"decimal", "point|comma", "What 1,234 and 1.234 mean.", FILLS(FLAG_ONCE, flags.text.decimal)},
    {"dates", "ORDER", "dmy or mdy for a date such as 01/02/2024, or a pattern: dd.MM.yy.",
     FILLS(FLAG_ONCE, flags.text.dates)},
    {"text", "COLUMNS", "Names of columns that stay text, joined by commas; * for all.",
     FILLS(FLAG_ONCE, flags.text.text_columns)},
    {0},
};

/* Other users of the machine can read a process's arguments. */
static void blank_login(char *word)
{
    char *slashes = strstr(word, "://");
    if (slashes && strpbrk(slashes, "@?"))
        memset(slashes + 3, '*', strlen(slashes + 3));
    else if (address_hides_login(word))
        memset(word, '*', strlen(word));
}

bool copy_take_sides(struct copy_request *request, struct command_line *line, struct err *err)
{
    const char **sides[] = {&request->source, &request->target};
    if (line->operand_count > COUNT_OF(sides))
        return err_set(err, ERR_CONFIG, "expected SOURCE and TARGET alone; put a pattern with * between quotes");
    for (size_t i = 0; i < MIN_OF(line->operand_count, COUNT_OF(sides)); i++) {
        *sides[i] = arena_string(&line->arena, line->operands[i]);
        if (!*sides[i])
            return err_no_memory(err);
        blank_login(line->operands[i]);
    }
    request->flags.where = rule_flags_common_filter(&request->rules);
    request->plugins = endpoint_plugins();
    return endpoint_flags_collect(line, &request->flags.own, err);
}
