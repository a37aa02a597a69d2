#include "transform/java_regex.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/buf.h"

enum { MOST_HEAP_KIB = 64 * 1024 };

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

static bool compile(struct java_regex *regex, const char *expression, struct err *err)
{
    AUTO_BUF pattern = {0};
    buf_add_text(&pattern, "(*ANY)"); /* In Java, too, a dot matches no kind of line break. */
    if (!translate(&pattern, expression, err))
        return false;
    int code;
    PCRE2_SIZE offset;
    regex->code =
        pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size,
                      PCRE2_UTF | PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_NEVER_BACKSLASH_C, &code, &offset, NULL);
    if (!regex->code) {
        PCRE2_UCHAR reason[256];
        (void)pcre2_get_error_message(code, reason, sizeof reason);
        return err_set(err, ERR_CONFIG, "not a valid regular expression: %s", (const char *)reason);
    }
    (void)pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE); /* Without it, matching is only slower. */
    regex->match = pcre2_match_data_create(1, NULL);
    regex->limits = pcre2_match_context_create(NULL);
    return (regex->match && regex->limits && pcre2_set_heap_limit(regex->limits, MOST_HEAP_KIB) == 0) ||
           err_no_memory(err);
}

struct java_regex *java_regex_new(const char *expression, struct err *err)
{
    struct java_regex *regex = calloc(1, sizeof *regex);
    if (regex ? compile(regex, expression, err) : err_no_memory(err))
        return regex;
    java_regex_free(regex);
    return NULL;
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

static int run(struct java_regex *regex, struct bytes text, uint32_t options)
{
    return pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.size, 0, PCRE2_NO_UTF_CHECK | options, regex->match,
                       regex->limits);
}

bool java_regex_matches(struct java_regex *regex, struct bytes text, bool *matches, struct err *err)
{
    int result = run(regex, text, 0);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result = run(regex, text, PCRE2_NO_JIT);
    *matches = result >= 0;
    if (result == PCRE2_ERROR_NOMEMORY)
        return err_no_memory(err);
    return result >= PCRE2_ERROR_NOMATCH ||
           err_set(err, ERR_DIRTY_ROW, "the regular expression needs too many steps for this text");
}
