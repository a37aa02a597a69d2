/* Parses a command line by its command's tables. */
#include <getopt.h>
#include <inttypes.h>
#include <pthread.h>

#include "base/command/command.h"
#include "base/number/number.h"
#include "base/text/nearest.h"

/* What getopt_long gives for a long option is this plus the option's index, which no letter equals. */
enum { FIRST_LONG = 256 };

static const struct flag help_flag = {"help", .kind = FLAG_SWITCH, .letter = 'h'};

struct parser {
    struct command_line *line;
    struct given_flag *known; /* Every flag of the command, with its group. */
    size_t known_count;
    struct option *long_options;
    char *letters;
};

static bool add_known(struct parser *parser, const struct flag *flag, const struct flag_group *group)
{
    parser->known = arena_grow(&parser->line->arena, parser->known, parser->known_count, sizeof *parser->known);
    if (parser->known)
        parser->known[parser->known_count++] = (struct given_flag){.flag = flag, .group = group};
    return parser->known != NULL;
}

static bool describe_to_getopt(struct parser *parser)
{
    struct arena *arena = &parser->line->arena;
    struct option *option = parser->long_options = ARENA_NEW(arena, struct option, parser->known_count + 1);
    char *letter = parser->letters = ARENA_NEW(arena, char, 2 * parser->known_count + sizeof "+:");
    if (!option || !letter)
        return false;
    /* The order of the words stays, and getopt prints no message of its own. */
    letter = stpcpy(letter, "+:");
    for (size_t i = 0; i < parser->known_count; i++) {
        const struct flag *flag = parser->known[i].flag;
        bool takes_value = flag->kind != FLAG_SWITCH;
        if (flag->name)
            *option++ =
                (struct option){flag->name, takes_value ? required_argument : no_argument, NULL, FIRST_LONG + (int)i};
        if (flag->letter)
            *letter++ = flag->letter;
        if (flag->letter && takes_value)
            *letter++ = ':';
    }
    return true;
}

static void *member_of(const struct command_line *line, struct given_flag given)
{
    return (char *)line->settings + given.group->offset + given.flag->offset;
}

static bool prepare(struct parser *parser)
{
    struct command_line *line = parser->line;
    for (const struct flag_group *group = line->command->groups; group && group->flags; group++)
        for (const struct flag *flag = flag_at(group->flags); !flag_ends_table(flag); flag = flag_at(flag + 1))
            if (!add_known(parser, flag, group))
                return false;
    line->operands = ARENA_NEW(&line->arena, char *, line->word_count + 1);
    line->given = ARENA_NEW(&line->arena, struct given_flag, line->word_count + 1);
    line->settings = ARENA_NEW(&line->arena, max_align_t, line->command->settings_size / sizeof(max_align_t) + 1);
    if (!line->operands || !line->given || !line->settings || !add_known(parser, &help_flag, NULL))
        return false;
    for (const struct given_flag *known = parser->known; known < parser->known + parser->known_count; known++)
        if (known->flag->kind == FLAG_NUMBER)
            *(int64_t *)member_of(line, *known) = known->flag->fallback;
    return describe_to_getopt(parser);
}

/* What follows "=" or a single letter may be a secret, so it is not shown. */
static bool refuse_unknown(const struct parser *parser, const char *word, struct err *err)
{
    size_t dashes = word[1] == '-' ? 2 : 1, size = strcspn(word, "=");
    const char *name = arena_copy(&parser->line->arena, word + dashes, size - dashes);
    struct nearest nearest = {.wanted = name ? name : ""};
    for (size_t i = 0; i < parser->known_count; i++)
        if (parser->known[i].flag->name)
            nearest_offer(&nearest, parser->known[i].flag->name);
    bool close =
        size > dashes + 1 && nearest.name && (nearest.distance == 0 || is_slip_of(nearest.wanted, nearest.name));
    int shown = dashes == 2 || close ? (int)size : 2;
    const char *rest = !word[shown] ? "" : word[shown] == '=' ? "=..." : "...";
    if (close && dashes == 2 && nearest.distance == 0 && strcmp(nearest.name, nearest.wanted) == 0)
        return err_set(err, ERR_CONFIG, "--%s takes no value", nearest.name);
    if (close)
        return err_set(err, ERR_CONFIG, "there is no option %.*s%s; did you mean --%s?", shown, word, rest,
                       nearest.name);
    return err_set(err, ERR_CONFIG, "there is no option %.*s%s", shown, word, rest);
}

/* getopt_long also takes a prefix of a name. That is refused, since a later release's flag could change its meaning. */
static const struct given_flag *find_known(const struct parser *parser, int code, const char *word)
{
    if (code >= FIRST_LONG) {
        const struct given_flag *known = &parser->known[code - FIRST_LONG];
        return bytes_is((struct bytes){word + 2, strcspn(word + 2, "=")}, known->flag->name) ? known : NULL;
    }
    for (size_t i = 0; code && i < parser->known_count; i++)
        if (parser->known[i].flag->letter == code)
            return &parser->known[i];
    return NULL;
}

static bool check_choice(const struct flag *flag, const char *value, struct err *err)
{
    AUTO_BUF list = {0};
    for (struct bytes rest = bytes_of(flag->choices), choice; bytes_next_part(&rest, ' ', &choice);) {
        if (bytes_is_any_case(choice, value))
            return true;
        buf_printf(&list, "%s%.*s", list.size == 0 ? "" : rest.data ? ", " : " or ", BYTES_ARGS(choice));
    }
    return err_set(err, ERR_CONFIG, "--%s: expected %s", flag->name, buf_text(&list));
}

static bool append(struct strings *list, const char *item, struct arena *arena, struct err *err)
{
    const char **items = (const char **)arena_grow(arena, (void *)list->items, list->count, sizeof *items);
    if (!items)
        return err_no_memory(err);
    items[list->count++] = item;
    list->items = items;
    return true;
}

static bool store_number(const struct flag *flag, const char *value, int64_t *number, struct err *err)
{
    if (int_parse(bytes_of(value), number) && *number >= flag->min && *number <= flag->max)
        return true;
    return err_set(err, ERR_CONFIG, "--%s: expected a number from %" PRId64 " to %" PRId64, flag->name, flag->min,
                   flag->max);
}

static bool store(struct command_line *line, struct given_flag given, struct err *err)
{
    const struct flag *flag = given.flag;
    void *member = member_of(line, given);
    line->given[line->given_count++] = given;
    if (flag->choices && !check_choice(flag, given.value, err))
        return false;
    if (flag->unstored)
        return true;
    switch (flag->kind) {
    case FLAG_SWITCH:
        *(bool *)member = true;
        return true;
    case FLAG_LIST:
        return append(member, given.value, &line->arena, err);
    case FLAG_NUMBER:
        return store_number(flag, given.value, member, err);
    default:
        if (flag->kind == FLAG_ONCE && *(const char **)member)
            return err_set(err, ERR_CONFIG, "--%s is given twice", flag->name);
        *(const char **)member = given.value;
        return true;
    }
}

/* Whether the word is `dashes` and the name of one of the command's flags, with or without a value. */
static bool spells_a_flag(const struct parser *parser, const char *word, const char *dashes)
{
    if (!starts_with(word, dashes))
        return false;
    struct bytes name = {word + strlen(dashes), strcspn(word + strlen(dashes), "=")};
    for (size_t i = 0; i < parser->known_count; i++)
        if (parser->known[i].flag->name && bytes_is(name, parser->known[i].flag->name))
            return true;
    return false;
}

/* getopt_long sees one flag at a time, so that `translate` can act between flags, and so that the letters of a
 * mistyped word are not taken for further flags. `next` may be NULL. Sets `*took_next` if it was the value. */
static bool take_flag(const struct parser *parser, const char *word, const char *next, bool *took_next, struct err *err)
{
    const char *window[] = {"rowferry", word, next, NULL};
    /* getopt_long keeps its state in globals, and the service parses on other threads than the main one. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    optind = 0;
    int code = getopt_long(next ? 3 : 2, (char *const *)window, parser->letters, parser->long_options, NULL);
    int words_read = optind, failed_code = optopt;
    const char *argument = optarg;
    pthread_mutex_unlock(&lock);
    bool lacks_value = code == ':', has_more_letters = words_read < 2;
    const struct given_flag *known = find_known(parser, lacks_value ? failed_code : code, word);
    /* A script's unset variable must not turn `--report $FILE --dry-run` into a real run. */
    bool took_a_flag = next && words_read > 2 && spells_a_flag(parser, next, "--");
    *took_next = words_read > 2 && !took_a_flag;
    /* With one dash, -resume would pass for -r with the value "esume". */
    if (!known || has_more_letters || spells_a_flag(parser, word, "-"))
        return refuse_unknown(parser, word, err);
    if (lacks_value || took_a_flag)
        return err_set(err, ERR_CONFIG, "%s needs a value", word);
    if (known->flag == &help_flag) {
        parser->line->help = true;
        return true;
    }
    const char *value = known->flag->kind == FLAG_SWITCH ? NULL : argument;
    return store(parser->line, (struct given_flag){known->flag, known->group, value}, err);
}

/* Gives the number of words that it took. */
static size_t take_word(const struct parser *parser, size_t at)
{
    struct command_line *line = parser->line;
    const char *word = line->words[at];
    size_t dropped = line->command->translate ? line->command->translate(&word, &line->arena) : 0;
    if (dropped > 0)
        return dropped;
    if (word[0] != '-' || !word[1]) {
        line->operands[line->operand_count++] = line->words[at];
        return 1;
    }
    struct err err;
    bool took_next;
    const char *next = at + 1 < line->word_count ? line->words[at + 1] : NULL;
    if (!take_flag(parser, word, next, &took_next, &err) && line->error.kind == ERR_NONE)
        line->error = err;
    return took_next ? 2 : 1;
}

void command_line_parse(struct command_line *line, const struct command *command, char **words, size_t count)
{
    *line = (struct command_line){.command = command, .words = words, .word_count = count};
    struct parser parser = {.line = line};
    if (!prepare(&parser)) {
        (void)err_no_memory(&line->error);
        return;
    }
    size_t at = 0;
    while (at < count && strcmp(words[at], "--") != 0)
        at += take_word(&parser, at);
    while (++at < count)
        line->operands[line->operand_count++] = words[at];
}

bool command_line_uses(const struct command_line *line, const struct flag *flags)
{
    for (size_t i = 0; i < line->given_count; i++)
        if (line->given[i].group->flags == flags)
            return true;
    return false;
}
