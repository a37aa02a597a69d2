#include "cli/display/help.h"

#include "job/external.h"
#include "job/job.h"

static const char ENDING[] = ".SH ENVIRONMENT\n"
                             ".TP\n.B DATAX_HOME\nThe folder that holds conf/core.json, unless \\-\\-home names one.\n"
                             ".TP\n.B " JOB_VARIABLES_VARIABLE "\nVariables of the job, as a JSON object.\n"
                             ".TP\n.B " EXTERNAL_FOLDERS_VARIABLE "\nFurther folders of plugins, with colons between.\n"
                             ".SH FILES\nThese are under the prefix of the installation, such as /usr.\n"
                             ".TP\n.I share/doc/rowferry/\nThe whole manual.\n"
                             ".TP\n.I share/rowferry/bin/datax.py\nDataX\\(aqs launcher.\n"
                             ".TP\n.I share/rowferry/job.schema.json\nA JSON Schema for job files.\n"
                             ".TP\n.I share/rowferry/examples/\nJobs to start from.\n"
                             ".TP\n.I lib/rowferry/plugins/\nPlugins in shared libraries.\n";

/* Appends one line of the manual page. The leading "\&" keeps roff from taking it for a request. */
static void add_line(struct buf *out, const char *font, struct bytes text)
{
    static const char special[] = "\\-'`~^";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(ti", "\\(ha"};
    buf_printf(out, "\\&\\f%s", font);
    for (size_t i = 0; i < text.size; i++) {
        const char *found = strchr(special, text.data[i]);
        if (found)
            buf_add_text(out, escapes[found - special]);
        else
            buf_add_char(out, text.data[i]);
    }
    buf_add_text(out, "\\fR\n");
}

/* An indented line of a paragraph is an example. */
static void add_manual_text(struct buf *out, const char *text)
{
    if (!text)
        return;
    buf_add_text(out, ".PP\n");
    for (struct bytes rest = bytes_of(text), line; bytes_next_part(&rest, '\n', &line);) {
        if (line.size == 0 || line.data[0] == ' ')
            buf_add_text(out, line.size == 0 ? ".PP\n" : ".IP\n");
        if (line.size > 0)
            add_line(out, "R", bytes_trim(line));
    }
}

/* Such as "-p, --params TEXT". */
static void add_label(struct buf *out, const struct flag *flag)
{
    if (flag->letter)
        buf_printf(out, "-%c%s", flag->letter, flag->name ? ", " : "");
    if (flag->name)
        buf_printf(out, "--%s%s", flag->name, flag->value ? " " : "");
    buf_add_text(out, flag->value ? flag->value : "");
}

static bool is_shown(const struct flag_group *group, const struct flag *flag)
{
    return flag->help && !group->hidden;
}

static void add_manual_flags(struct buf *out, const struct command *command)
{
    for (const struct flag_group *group = command->groups; group && group->flags; group++) {
        add_manual_text(out, group->heading);
        for (const struct flag *flag = flag_at(group->flags); !flag_ends_table(flag); flag = flag_at(flag + 1)) {
            if (!is_shown(group, flag))
                continue;
            AUTO_BUF label = {0};
            add_label(&label, flag);
            buf_add_text(out, ".TP\n");
            add_line(out, "B", buf_bytes(&label));
            add_line(out, "R", bytes_of(flag->help));
        }
    }
}

static void add_flag(struct buf *out, const struct flag *flag)
{
    enum { MEANING_COLUMN = 26, WIDTH = 110 };
    AUTO_BUF label = {0};
    add_label(&label, flag);
    size_t line_start = out->size;
    buf_printf(out, "  %-*s ", MEANING_COLUMN - 4, buf_text(&label));
    for (struct bytes rest = bytes_of(flag->help), word; bytes_next_part(&rest, ' ', &word);) {
        if (out->size - line_start + word.size >= WIDTH) {
            line_start = out->size + 1;
            buf_printf(out, "\n%*s", MEANING_COLUMN - 1, "");
        }
        buf_printf(out, " %.*s", BYTES_ARGS(word));
    }
    buf_add_char(out, '\n');
}

void help_add_flags(struct buf *out, const struct command *command)
{
    for (const struct flag_group *group = command->groups; group && group->flags; group++) {
        if (group->heading)
            buf_printf(out, "\n%s\n", group->heading);
        if (group->heading || group == command->groups)
            buf_add_char(out, '\n');
        for (const struct flag *flag = flag_at(group->flags); !flag_ends_table(flag); flag = flag_at(flag + 1))
            if (is_shown(group, flag))
                add_flag(out, flag);
    }
}

int help_print(const struct command *command)
{
    if (command->print_help)
        return command->print_help();
    AUTO_BUF text = {0};
    buf_printf(&text, "Usage: rowferry %s %s\n\n%s\n", command->name, command->arguments, command->summary);
    if (command->introduction)
        buf_printf(&text, "\n%s\n", command->introduction);
    help_add_flags(&text, command);
    if (command->closing)
        buf_printf(&text, "\n%s\n", command->closing);
    return command_print(&text);
}

int help_print_manual(const char *purpose, const struct command *const *commands, size_t count)
{
    AUTO_BUF out = {0};
    buf_add_text(&out, ".TH ROWFERRY 1 \"\" \"Rowferry " ROWFERRY_VERSION "\"\n.nh\n.ad l\n"
                       ".SH NAME\nrowferry \\- move tables between databases and files\n"
                       ".SH SYNOPSIS\n.B rowferry\n.I COMMAND\n.RI [ ARGUMENTS ]\n.SH DESCRIPTION\n");
    add_line(&out, "R", bytes_of(purpose));
    buf_add_text(&out, ".SH COMMANDS\n");
    for (size_t i = 0; i < count; i++) {
        const struct command *command = commands[i];
        if (!command->summary)
            continue;
        AUTO_BUF usage = {0};
        buf_printf(&usage, "rowferry %s %s", command->name, command->arguments);
        buf_add_text(&out, ".SS\n");
        add_line(&out, "B", buf_bytes(&usage));
        add_line(&out, "R", bytes_of(command->summary));
        add_manual_text(&out, command->introduction);
        add_manual_flags(&out, command);
        add_manual_text(&out, command->closing);
    }
    buf_add_text(&out, ENDING);
    return command_print(&out);
}
