/* The words of a command line that make a request. */
#include "tools/copy/copy.h"
#include "tools/copy/endpoint.h"

static const char **find_value(struct copy_request *request, const char *flag)
{
    const struct {
        const char *flag, **value;
    } flags[] = {
        {"--to", &request->to},
        {"--key", &request->key},
        {"--format", &request->format},
        {"--source-format", &request->source_format},
        {"--compress", &request->compress},
        {"--where", &request->where},
        {"--mode", &request->mode},
        {"--incremental", &request->incremental},
        {"--channels", &request->channels},
        {"--time-zone", &request->zone},
        {"--epoch-unit", &request->epoch_unit},
        {"--error-limit", &request->error_limit},
        {"--name", &request->name},
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (strcmp(flags[i].flag, flag) == 0)
            return flags[i].value;
    return sniff_option(&request->text, flag);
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

static bool take_side(struct copy_request *request, char *word, struct arena *arena, struct err *err)
{
    const char **side = !request->source ? &request->source : &request->target;
    if (*side)
        return err_set(err, ERR_CONFIG, "expected SOURCE and TARGET alone; put a pattern with * between quotes");
    if (!(*side = arena_string(arena, word)))
        return err_no_memory(err);
    /* Other users of the machine can read a process's arguments. */
    char *slashes = strstr(word, "://");
    if (slashes && strpbrk(slashes, "@?"))
        memset(slashes + 3, '*', strlen(slashes + 3));
    else if (endpoint_hides_login(word))
        memset(word, '*', strlen(word));
    return true;
}

bool copy_take_word(struct copy_request *request, char **words, int count, int *at, bool *taken, struct arena *arena,
                    struct err *err)
{
    char *word = words[*at];
    *taken = true;
    if (word[0] != '-' || !word[1]) {
        ++*at;
        return take_side(request, word, arena, err);
    }
    bool *given = strcmp(word, "--resume") == 0        ? &request->resume
                  : strcmp(word, "--add-columns") == 0 ? &request->add_columns
                  : strcmp(word, "--staging") == 0     ? &request->staging
                                                       : NULL;
    if (given) {
        ++*at;
        *given = true;
        return true;
    }
    size_t size = strcspn(word, "=");
    const char *flag = arena_copy(arena, word, size);
    if (!flag)
        return err_no_memory(err);
    struct strings *list = strcmp(flag, "--table") == 0     ? &request->tables
                           : strcmp(flag, "--exclude") == 0 ? &request->excluded
                                                            : NULL;
    const char **place = find_value(request, flag);
    *taken = list || place;
    if (!*taken)
        return true;
    if (++*at == count && !word[size])
        return err_set(err, ERR_CONFIG, "%s needs a value", flag);
    const char *value = word[size] ? word + size + 1 : words[(*at)++];
    if (list)
        return append(list, value, arena, err);
    if (*place)
        return err_set(err, ERR_CONFIG, "%s is given twice", flag);
    *place = value;
    return true;
}
