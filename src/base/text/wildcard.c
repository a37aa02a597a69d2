#include "base/text/wildcard.h"

#include <ctype.h>

static const char *after_character(const char *text)
{
    for (text++; (*text & 0xC0) == 0x80; text++)
        continue;
    return text;
}

/* Only the latest star need ever take more, so the work is at most the product of the two lengths. */
bool wildcard_matches(struct bytes pattern, const char *name)
{
    const char *at = pattern.data, *end = at + pattern.size, *after_star = NULL, *star_end = NULL;
    while (*name) {
        if (at < end && *at == '*') {
            after_star = ++at;
            star_end = name;
        } else if (at < end && (*at == '?' || tolower((unsigned char)*at) == tolower((unsigned char)*name))) {
            name = *at++ == '?' ? after_character(name) : name + 1;
        } else if (after_star) {
            at = after_star;
            name = star_end = after_character(star_end);
        } else {
            return false;
        }
    }
    while (at < end && *at == '*')
        at++;
    return at == end;
}

static bool starts_repetition(struct bytes pattern, size_t at)
{
    return at + 1 < pattern.size && pattern.data[at] == '.' &&
           (pattern.data[at + 1] == '*' || pattern.data[at + 1] == '?');
}

bool wildcard_looks_like_regex(struct bytes pattern)
{
    for (size_t at = 0; at < pattern.size; at++)
        if (starts_repetition(pattern, at) && (at == 0 || strchr("_-.", pattern.data[at - 1])))
            return true;
    return false;
}

void wildcard_add_regex_reading(struct buf *out, struct bytes pattern)
{
    for (size_t at = 0; at < pattern.size; at++)
        if (!starts_repetition(pattern, at) && !(at + 1 == pattern.size && pattern.data[at] == '$'))
            buf_add_char(out, pattern.data[at]);
}

bool wildcard_check(const char *patterns, struct err *err)
{
    for (struct bytes rest = bytes_of(patterns), pattern; bytes_next_part(&rest, ',', &pattern);) {
        pattern = bytes_trim(pattern);
        if (!wildcard_looks_like_regex(pattern))
            continue;
        AUTO_BUF as_regex = {0};
        AUTO_BUF with_dot = {0};
        wildcard_add_regex_reading(&as_regex, pattern);
        for (size_t at = 0; at < pattern.size; at++) {
            buf_add(&with_dot, "*", starts_repetition(pattern, at));
            buf_add_char(&with_dot, pattern.data[at]);
        }
        return err_set(err, ERR_CONFIG,
                       "%.*s has two readings. Patterns are not regular expressions: for any text, write %s. If the "
                       "dot is meant, write %s",
                       BYTES_ARGS(pattern), buf_text(&as_regex), buf_text(&with_dot));
    }
    return true;
}
