/* command.h: the one command-line parser. A command describes its flags in tables, which give parsing, the help and
 * the manual page, so every command takes `--name value`, `--name=value` and `--` alike, and refuses a wrong flag
 * alike. */
#ifndef BASE_COMMAND_COMMAND_H
#define BASE_COMMAND_COMMAND_H

#include "base/buf.h"
#include "rowferry/options.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_STOPPED = 143 };

/* The type of the member that a flag fills. */
enum flag_kind {
    FLAG_TEXT,   /* const char *. The last value wins. */
    FLAG_ONCE,   /* const char *. A second value is refused. */
    FLAG_SWITCH, /* bool. It takes no value. */
    FLAG_LIST,   /* struct strings, with each value given. */
    FLAG_NUMBER, /* int64_t, from `min` to `max`. */
};

struct flag {
    const char *name;  /* After "--"; NULL for a flag that has only a letter. */
    const char *value; /* What the help calls the value, such as FILE. */
    const char *help;  /* NULL leaves the flag out of the help. */
    enum flag_kind kind;
    size_t offset;              /* Of its member, in the struct that its group fills. */
    char letter;                /* After "-"; may be 0. */
    const char *choices;        /* NULL, or the values that it takes in any letter case, with spaces between. */
    int64_t min, max, fallback; /* For FLAG_NUMBER. */
    bool unstored;              /* It fills no member, and is found among the line's `given`. */
    /* In a row of its own: the table goes on with this one, which is made at run time. */
    const struct flag *(*more)(void);
};

struct flag_group {
    const struct flag *flags; /* Ends with {0}. */
    size_t offset;            /* Of the struct that the flags fill, in the command's settings. */
    const char *heading;      /* A paragraph of the help before these flags; may be NULL. */
    bool hidden;              /* They are accepted, and left out of the help. */
};

/* One flag as it was given. */
struct given_flag {
    const struct flag *flag;
    const struct flag_group *group;
    const char *value; /* NULL for a switch. */
};

/* Everything in it points into the words. */
struct command_line {
    struct arena arena;
    const struct command *command;
    char **words, **operands; /* All that follow the command's name, and those that are no flag or value of one. */
    size_t word_count, operand_count;
    struct given_flag *given;
    size_t given_count;
    void *settings; /* The command's own struct, zeroed and then filled from the flags. */
    bool help;
    struct err error; /* The first mistake; ERR_NONE without one. It quotes no value, since that may be a secret. */
};

struct command {
    const char *name;
    const char *arguments, *summary;    /* A NULL summary hides the command from the help. */
    const char *introduction, *closing; /* Paragraphs of the help, before and after the flags; may be NULL. */
    const struct flag_group *groups;    /* Ends with {0}; may be NULL. */
    size_t settings_size;
    /* Optional. It sees each word that is not a flag's value, and may replace it by another spelling. It gives the
     * number of words to drop from there, which is usually 0. */
    size_t (*translate)(const char **word, struct arena *arena);
    /* Optional. It is called in the place of `run` for a wrong command line, and gives the exit status. */
    int (*refuse)(struct command_line *line);
    int (*print_help)(void); /* Optional, in the place of the usual help. */
    int (*run)(struct command_line *line);
};

/* Reads every word even after a mistake, so that a command can still write its report. Free the arena afterwards. */
void command_line_parse(struct command_line *line, const struct command *command, char **words, size_t count);

/* Whether one of the table's flags was given. */
bool command_line_uses(const struct command_line *line, const struct flag *flags);

/* Prints what is wrong and the usage line to stderr. Gives EXIT_USAGE. */
int command_misuse(const struct command *command, const char *problem);
/* Prints a command's result to stdout, with control characters escaped. EXIT_FAILED if that cannot be done. */
int command_print(const struct buf *text);

static inline bool flag_ends_table(const struct flag *flag)
{
    return !flag->name && !flag->letter;
}

/* Steps through a table: for (flag = flag_at(table); !flag_ends_table(flag); flag = flag_at(flag + 1)) */
static inline const struct flag *flag_at(const struct flag *row)
{
    return row->more ? row->more() : row;
}

#endif
