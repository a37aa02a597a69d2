#include "base/text/shell_words.h"

#include "base/buf.h"

/* Returns the end of the word that starts at `at`, or NULL inside a quote. */
static const char *take_word(const char *at, struct buf *text, bool *would_expand)
{
    char quote = 0;
    for (; *at && (quote || !is_space(*at)); at++) {
        if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = (char)(quote ? 0 : *at);
        } else if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("$`\"\\\n", at[1])))) {
            if (*++at != '\n')
                buf_add_char(text, *at);
        } else {
            if (quote != '\'' && (*at == '`' || (*at == '$' && (is_word(at[1]) || at[1] == '(' || at[1] == '{'))))
                *would_expand = true;
            buf_add_char(text, *at);
        }
    }
    return quote ? NULL : at;
}

bool shell_split(const char *text, struct arena *arena, struct shell_words *words, struct err *err)
{
    *words = (struct shell_words){0};
    for (const char *at = text; *at;) {
        if (is_space(*at) || starts_with(at, "\\\n")) {
            at++;
            continue;
        }
        AUTO_BUF content = {0};
        struct shell_word word = {0};
        at = take_word(at, &content, &word.would_expand);
        if (!at)
            return err_set(err, ERR_CONFIG, "a quote is not closed");
        word.text = buf_keep(&content, arena, err);
        words->items = arena_grow(arena, words->items, words->count, sizeof word);
        if (!word.text || !words->items)
            return err_no_memory(err);
        words->items[words->count++] = word;
    }
    return true;
}
