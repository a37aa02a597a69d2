#include "storage/search.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <search.h>
#include <stdlib.h>

#include "base/buf.h"
#include "base/log.h"
#include "storage/destination.h"

/* DataX turns a pattern into a regular expression and leaves its other characters active. We take them literally,
 * and fall back on DataX's reading only where that finds nothing. */
enum reading { LITERAL, REGULAR_EXPRESSION, READINGS };

struct search {
    struct store *store;
    struct arena *arena;
    struct search_rules rules;
    pcre2_code *patterns[READINGS]; /* Both NULL for a plain path. */
    pcre2_match_data *match;
    /* The files that each reading finds. The second list has only those that the first lacks. */
    struct file_list found[READINGS];
    struct file_info open_folders[SEARCH_MAX_DEPTH];
};

static bool add_file(struct arena *arena, struct file_list *list, struct file_info file, struct err *err)
{
    list->items = arena_grow(arena, list->items, list->count, sizeof *list->items);
    file.path = arena_string(arena, file.path);
    if (!list->items || !file.path)
        return err_no_memory(err);
    list->items[list->count++] = file;
    return true;
}

/* `c` is at a '['. Returns its ']'. */
static const char *add_class(struct buf *text, const char *c)
{
    bool negated = c[1] == '^' || c[1] == '!';
    buf_add_text(text, negated ? "[^/" : "[");
    for (c += 1 + negated; *c != ']'; c++)
        if (*c == '-')
            buf_add_char(text, '-');
        else
            buf_printf(text, "\\x%02X", (unsigned char)*c);
    buf_add_char(text, ']');
    return c;
}

/* Takes a part of a Hadoop glob that is neither a plain character nor a wildcard, if `*at` is at one. */
static bool add_hadoop_syntax(struct buf *text, const char **at, int *braces)
{
    char c = **at;
    if (c == '[' && strchr(*at, ']')) {
        *at = add_class(text, *at);
    } else if (c == '\\' && (*at)[1]) {
        buf_printf(text, "\\x%02X", (unsigned char)*++*at);
    } else if (c == '{' || (*braces > 0 && c == '}')) {
        buf_add_text(text, c == '{' ? "(?:" : ")");
        *braces += c == '{' ? 1 : -1;
    } else if (*braces > 0 && c == ',') {
        buf_add_char(text, '|');
    } else {
        return false;
    }
    return true;
}

static pcre2_code *compile(const char *path, enum pattern_style style, enum reading reading)
{
    AUTO_BUF text = {0};
    const char *any = style >= PATTERN_SHELL ? "[^/]" : ".";
    int braces = 0;
    for (const char *c = path; *c && !(style >= PATTERN_SHELL && strcmp(c, "/") == 0); c++) {
        if (style == PATTERN_HADOOP && add_hadoop_syntax(&text, &c, &braces))
            continue;
        if (*c == '*')
            buf_printf(&text, "%s*", any);
        else if (*c == '?')
            buf_printf(&text,
                       style == PATTERN_DATAX ? "(?:[\\xC0-\\xFF][\\x80-\\xBF]+|%s)?"
                                              : "(?>[\\xC0-\\xFF][\\x80-\\xBF]+|%s)",
                       any);
        else if (reading == LITERAL)
            buf_printf(&text, "\\x%02X", (unsigned char)*c);
        else
            buf_add_char(&text, *c);
    }
    if (style >= PATTERN_SHELL)
        buf_add_text(&text, "(?:/.*)?");
    buf_add_text(&text, reading == LITERAL ? "\\z" : "");
    int code;
    PCRE2_SIZE offset;
    return text.failed ? NULL
                       : pcre2_compile((PCRE2_SPTR)text.data, text.size,
                                       PCRE2_ANCHORED | (reading == LITERAL ? 0 : PCRE2_ENDANCHORED) | PCRE2_DOTALL,
                                       &code, &offset, NULL);
}

static int try_pattern(const struct search *search, enum reading reading, const char *path)
{
    const pcre2_code *pattern = search->patterns[reading];
    return pattern ? pcre2_match(pattern, (PCRE2_SPTR)path, PCRE2_ZERO_TERMINATED, 0, 0, search->match, NULL)
                   : PCRE2_ERROR_NOMATCH;
}

/* Whether the text of the pattern before its first wildcard allows anything in the folder to match. */
static bool may_hold_matches(const struct search *search, const char *pattern, const char *folder)
{
    if (search->rules.style != PATTERN_DATAX && search->patterns[LITERAL]) {
        AUTO_BUF start = {0};
        buf_printf(&start, "%s/", folder);
        return start.failed || pcre2_match(search->patterns[LITERAL], (PCRE2_SPTR)start.data, start.size, 0,
                                           PCRE2_PARTIAL_HARD, search->match, NULL) != PCRE2_ERROR_NOMATCH;
    }
    for (; *folder && !strchr("*?\\[({|+^$", *pattern); pattern++, folder++)
        if (*pattern != *folder && *pattern != '.')
            return false;
    return true;
}

static bool consider(struct search *search, struct file_info file, struct err *err)
{
    enum reading reading = LITERAL;
    int result = search->patterns[LITERAL] ? try_pattern(search, LITERAL, file.path) : 0;
    if (result == PCRE2_ERROR_NOMATCH) {
        reading = REGULAR_EXPRESSION;
        if (file.kind != FILE_REGULAR || try_pattern(search, reading, file.path) < 0)
            return true;
    } else if (result < 0) {
        return err_set(err, ERR_FATAL, "the pattern has too many wildcards to be matched against %s", file.path);
    }
    if (file.kind == FILE_MISSING)
        return err_set(err, ERR_FATAL, "cannot read %s: it is a broken link, out of reach, or gone", file.path);
    if (file.kind == FILE_REGULAR)
        return add_file(search->arena, &search->found[reading], file, err);
    log_warn("%s is passed over: a pipe or a device is read only if a path names it in full", file.path);
    return true;
}

/* Whether the name is Hadoop's work in progress, whose rows would be read twice, or a marker that holds none. */
static bool is_hadoop_bookkeeping(const char *name)
{
    static const char *const starts[] = {"_temporary",
                                         "_tmp.",
                                         "_task_tmp.",
                                         ".hive-staging",
                                         ".spark-staging",
                                         "_spark_metadata",
                                         "_impala_insert_staging",
                                         ".Trash",
                                         "_SUCCESS",
                                         "_metadata",
                                         "_common_metadata"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(name, starts[i]))
            return true;
    const char *ending = strrchr(name, '.');
    return ending && (strcmp(ending, "._COPYING_") == 0 || (*name == '.' && strcmp(ending, ".crc") == 0));
}

static bool is_passed_over(const struct search_rules *rules, const struct file_info *entry)
{
    const char *name = path_name(entry->path);
    if (staging_owns(name) || (rules->skip_hidden && (*name == '.' || *name == '_')))
        return true;
    if (!rules->hadoop_folder || !is_hadoop_bookkeeping(name))
        return false;
    if (entry->kind == FILE_FOLDER || strstr(name, "._COPYING_"))
        log_info("%s is passed over: it is not part of the table", entry->path);
    return true;
}

static bool walk(struct search *search, const char *pattern, struct file_info folder, size_t depth, struct err *err)
{
    if (host_stopping(search->store->host))
        return err_set(err, ERR_CANCELLED, "stopped while listing %s", folder.path);
    for (size_t i = 0; i < depth && folder.inode; i++)
        if (search->open_folders[i].inode == folder.inode && search->open_folders[i].volume == folder.volume)
            return true; /* A link to a folder above is not followed, since its files are found under that folder. */
    if (depth == search->rules.max_depth)
        return err_set(err, ERR_FATAL, "%s is more than %zu folders deep", folder.path, depth);
    search->open_folders[depth] = folder;
    AUTO_ARENA listing = {0};
    struct file_list entries;
    if (!search->store->calls->list(search->store, folder.path, &listing, &entries, err))
        return false;
    for (size_t i = 0; i < entries.count; i++) {
        struct file_info entry = entries.items[i];
        if (is_passed_over(&search->rules, &entry))
            continue;
        if (entry.kind != FILE_FOLDER
                ? !consider(search, entry, err)
                : may_hold_matches(search, pattern, entry.path) && !walk(search, pattern, entry, depth + 1, err))
            return false;
    }
    return true;
}

char *search_tidy(struct arena *arena, const char *path)
{
    char *tidied = arena_string(arena, path), *out = tidied;
    for (const char *c = path; tidied && *c; c++) {
        bool starts_name = out == tidied || out[-1] == '/';
        bool needless = *c == '/' ? c > path && starts_name : *c == '.' && starts_name && c[1] == '/';
        if (!needless)
            *out++ = *c;
    }
    if (tidied)
        *out = '\0';
    return tidied;
}

static bool search_path(struct search *search, const char *path, struct err *err)
{
    const char *wildcard = strpbrk(path, "*?"), *root = path;
    enum pattern_style style = search->rules.style;
    struct file_info info = {0};
    /* A name may hold a bracket, so without a wildcard it is tried as it stands first. */
    if (style == PATTERN_HADOOP && !wildcard && strpbrk(path, "[{") &&
        !search->store->calls->stat(search->store, path, &info, err))
        return false;
    if (style == PATTERN_HADOOP && info.kind == FILE_MISSING)
        wildcard = strpbrk(path, wildcard ? "*?[{\\" : "[{");
    if (wildcard) {
        const char *slash = memrchr(path, '/', (size_t)(wildcard - path));
        root = arena_copy(search->arena, path, slash ? (size_t)(slash - path) + 1 : 0);
        search->patterns[LITERAL] = compile(path, style, LITERAL);
        if (style == PATTERN_HADOOP && !search->patterns[LITERAL])
            return err_set(err, ERR_CONFIG, "%s is not a valid pattern", path);
        search->patterns[REGULAR_EXPRESSION] = style == PATTERN_DATAX ? compile(path, style, REGULAR_EXPRESSION) : NULL;
        search->match = pcre2_match_data_create(1, NULL);
        if (!root || !search->patterns[LITERAL] || !search->match)
            return err_no_memory(err);
    }
    if (!search->store->calls->stat(search->store, root, &info, err))
        return false;
    if (info.kind == FILE_MISSING)
        return search->rules.allow_none || err_set(err, ERR_FATAL, "%s does not exist", root);
    if (info.kind == FILE_FOLDER)
        return walk(search, path, info, 0, err);
    return add_file(search->arena, &search->found[LITERAL], info, err);
}

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const struct file_info *)a)->path, ((const struct file_info *)b)->path);
}

static struct file_list choose_reading(const struct search *search, const char *path)
{
    struct file_list chosen = search->found[LITERAL], others = search->found[REGULAR_EXPRESSION];
    if (others.count > 0 && chosen.count == 0) {
        log_warn("%s matches no file as it is written, so it is read as a regular expression, as in DataX", path);
        chosen = others;
    } else if (others.count > 0) {
        log_warn("%s does not match %s, which DataX would read too (%zu such files): only * and ? are wildcards", path,
                 others.items[0].path, others.count);
    }
    if (chosen.count > 0)
        qsort(chosen.items, chosen.count, sizeof *chosen.items, compare_files);
    return chosen;
}

static bool find_sorted(struct store *store, const char *path, struct search_rules rules, struct arena *arena,
                        struct file_list *found, struct err *err)
{
    struct search search = {.store = store, .arena = arena, .rules = rules};
    const char *tidied = search_tidy(arena, path);
    bool searched = tidied ? search_path(&search, tidied, err) : err_no_memory(err);
    pcre2_code_free(search.patterns[LITERAL]);
    pcre2_code_free(search.patterns[REGULAR_EXPRESSION]);
    pcre2_match_data_free(search.match);
    if (searched)
        *found = choose_reading(&search, path);
    return searched;
}

static bool add_new_files(struct arena *arena, struct file_list found, bool skip_empty, void **seen,
                          struct file_list *files, struct err *err)
{
    for (size_t i = 0; i < found.count; i++) {
        if (skip_empty && found.items[i].kind == FILE_REGULAR && found.items[i].size == 0)
            continue;
        struct file_info *const *first = tsearch(&found.items[i], seen, compare_files);
        if (!first)
            return err_no_memory(err);
        if (*first == &found.items[i] && !add_file(arena, files, found.items[i], err))
            return false;
    }
    return true;
}

static void keep_node(void *node)
{
    (void)node;
}

bool search_files(struct store *store, struct strings paths, struct arena *arena, struct file_list *files,
                  struct err *err)
{
    return search_files_by(store, paths, (struct search_rules){0}, arena, files, err);
}

bool search_files_by(struct store *store, struct strings paths, struct search_rules rules, struct arena *arena,
                     struct file_list *files, struct err *err)
{
    if (rules.max_depth == 0 || rules.max_depth > SEARCH_MAX_DEPTH)
        rules.max_depth = SEARCH_MAX_DEPTH;
    *files = (struct file_list){0};
    AUTO_ARENA scratch = {0};
    void *seen = NULL;
    bool searched = true;
    for (size_t i = 0; searched && i < paths.count; i++) {
        struct file_list found = {0};
        searched = find_sorted(store, paths.items[i], rules, &scratch, &found, err) &&
                   add_new_files(arena, found, rules.hadoop_folder, &seen, files, err);
        if (searched && found.count == 0 && paths.count > 1)
            log_warn("no file is found at %s", paths.items[i]);
    }
    tdestroy(seen, keep_node);
    if (searched && files->count == 0 && !rules.allow_none)
        return err_set(err, ERR_FATAL, "no file %sis found at %s", rules.hadoop_folder ? "that holds anything " : "",
                       paths.count == 1 ? paths.items[0] : "any of the paths");
    return searched;
}
