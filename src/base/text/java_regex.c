#include "base/text/java_regex.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/utf8.h"

enum { MAX_HEAP_KIB = 64 * 1024 };

struct java_regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

/* \p{Alpha} is ASCII's class in Java, and \p{IsHan} is PCRE2's \p{Han}. Returns the end of the escape. */
static const char *translate_property(struct buf *out, const char *at, bool in_class)
{
    static const char *const classes[] = {"lower", "upper", "ascii", "alpha", "digit",  "alnum", "punct",
                                          "graph", "print", "blank", "cntrl", "xdigit", "space"};
    const char *first = at + 3, *close = first + strcspn(first, "}");
    for (size_t i = 0; *close && i < COUNT_OF(classes); i++) {
        if (bytes_is_any_case(bytes_between(first, close), classes[i])) {
            buf_printf(out, "%s[:%s%s:]%s", in_class ? "" : "[", at[1] == 'P' ? "^" : "", classes[i],
                       in_class ? "" : "]");
            return close + 1;
        }
    }
    buf_add(out, at, 3);
    return starts_with(first, "Is") ? first + 2 : first;
}

static const char *translate_escape(struct buf *out, const char *at, bool in_class)
{
    if (at[1] == 'u' && strspn(at + 2, "0123456789abcdefABCDEF") >= 4) {
        buf_printf(out, "\\x{%.4s}", at + 2);
        return at + 6;
    }
    if ((at[1] == 'p' || at[1] == 'P') && at[2] == '{')
        return translate_property(out, at, in_class);
    const char *end = at + 2;
    if (at[1] == 'Q') {
        const char *close = strstr(at + 2, "\\E");
        end = close ? close + 2 : at + strlen(at);
    }
    buf_add_bytes(out, bytes_between(at, end));
    return end;
}

static bool translate(struct buf *out, const char *at, struct err *err)
{
    const char *class_start = NULL;
    while (*at) {
        if (at[0] == '\\' && at[1]) {
            at = translate_escape(out, at, class_start != NULL);
            continue;
        }
        if (class_start && (*at == '[' || starts_with(at, "&&")))
            return err_set(err, ERR_CONFIG,
                           "a character class cannot hold another class or &&; write \\[ for a bracket");
        if (*at == '[')
            class_start = at + 1 + (at[1] == '^');
        else if (*at == ']' && at != class_start)
            class_start = NULL;
        buf_add_char(out, *at++);
    }
    return buf_ok(out, err);
}

static bool compile(struct java_regex *regex, const char *expression, uint32_t anchors, struct err *err)
{
    AUTO_BUF pattern = {0};
    buf_add_text(&pattern, "(*ANY)"); /* In Java, too, a dot matches no kind of line break. */
    if (!translate(&pattern, expression, err))
        return false;
    int code;
    PCRE2_SIZE offset;
    regex->code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size, PCRE2_UTF | anchors | PCRE2_NEVER_BACKSLASH_C,
                                &code, &offset, NULL);
    if (!regex->code) {
        PCRE2_UCHAR reason[256];
        (void)pcre2_get_error_message(code, reason, sizeof reason);
        return err_set(err, ERR_CONFIG, "not a valid regular expression: %s", (const char *)reason);
    }
    (void)pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE); /* Without it, matching is only slower. */
    regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL);
    regex->limits = pcre2_match_context_create(NULL);
    return (regex->match && regex->limits && pcre2_set_heap_limit(regex->limits, MAX_HEAP_KIB) == 0) ||
           err_no_memory(err);
}

static struct java_regex *create(const char *expression, uint32_t anchors, struct err *err)
{
    struct java_regex *regex = calloc(1, sizeof *regex);
    if (regex ? compile(regex, expression, anchors, err) : err_no_memory(err))
        return regex;
    java_regex_free(regex);
    return NULL;
}

struct java_regex *java_regex_new(const char *expression, struct err *err)
{
    return create(expression, PCRE2_ANCHORED | PCRE2_ENDANCHORED, err);
}

struct java_regex *java_regex_new_search(const char *expression, struct err *err)
{
    return create(expression, 0, err);
}

void java_regex_free(struct java_regex *regex)
{
    if (!regex)
        return;
    pcre2_match_context_free(regex->limits);
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
    free(regex);
}

static int run(struct java_regex *regex, struct bytes text, size_t start, uint32_t options)
{
    return pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.size, start, PCRE2_NO_UTF_CHECK | options, regex->match,
                       regex->limits);
}

static bool find(struct java_regex *regex, struct bytes text, size_t start, bool *matches, struct err *err)
{
    int result = run(regex, text, start, 0);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result = run(regex, text, start, PCRE2_NO_JIT);
    *matches = result >= 0;
    if (result == PCRE2_ERROR_NOMEMORY)
        return err_no_memory(err);
    return result >= PCRE2_ERROR_NOMATCH ||
           err_set(err, ERR_DIRTY_ROW, "the regular expression needs too many steps for this text");
}

bool java_regex_matches(struct java_regex *regex, struct bytes text, bool *matches, struct err *err)
{
    return find(regex, text, 0, matches, err);
}

/* Reads the group that follows a dollar sign. Digits belong to its number for as long as such a group exists. -1 for no
 * group. */
static int take_group(const struct java_regex *regex, const char **at, const char *end)
{
    int groups = (int)pcre2_get_ovector_count(regex->match), number = -1;
    const char *close = *at < end && **at == '{' ? memchr(*at, '}', (size_t)(end - *at)) : NULL;
    if (close) {
        AUTO_BUF name = {0};
        buf_add_bytes(&name, bytes_between(*at + 1, close));
        *at = close + 1;
        return pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)buf_text(&name));
    }
    while (*at < end && is_digit(**at) && MAX_OF(number, 0) * 10 + (**at - '0') < groups)
        number = MAX_OF(number, 0) * 10 + (*(*at)++ - '0');
    return number;
}

static bool add_replacement(const struct java_regex *regex, struct bytes text, struct bytes replacement, size_t limit,
                            struct buf *out, struct err *err)
{
    const PCRE2_SIZE *spans = pcre2_get_ovector_pointer(regex->match);
    for (const char *at = replacement.data, *end = at + replacement.size; at < end && out->size <= limit;) {
        if (*at != '$') {
            at += *at == '\\' && at + 1 < end;
            buf_add_char(out, *at++);
            continue;
        }
        at++;
        int group = take_group(regex, &at, end);
        if (group < 0)
            return err_set(err, ERR_DIRTY_ROW,
                           "the replacement names no group after a $; write \\$ for the sign itself");
        const PCRE2_SIZE *span = spans + (size_t)2 * (size_t)group;
        if (span[0] != PCRE2_UNSET && span[0] < span[1])
            buf_add(out, text.data + span[0], span[1] - span[0]);
    }
    return true;
}

bool java_regex_replace_all(struct java_regex *regex, struct bytes text, struct bytes replacement, size_t limit,
                            struct buf *out, struct err *err)
{
    const PCRE2_SIZE *span = pcre2_get_ovector_pointer(regex->match);
    size_t copied = 0;
    for (size_t start = 0; start <= text.size && out->size <= limit;) {
        bool found;
        if (!find(regex, text, start, &found, err))
            return false;
        if (!found)
            break;
        buf_add(out, text.data + copied, span[0] - copied);
        if (!add_replacement(regex, text, replacement, limit, out, err))
            return false;
        start = copied = span[1];
        if (span[0] == span[1])
            start += MAX_OF(utf8_offset((struct bytes){text.data + start, text.size - start}, 1), 1);
    }
    buf_add(out, text.data + copied, text.size - copied);
    return true;
}
