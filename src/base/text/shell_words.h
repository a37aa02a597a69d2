/* shell_words.h: splits text by the POSIX shell's quoting rules. Nothing is expanded or executed. */
#ifndef BASE_TEXT_SHELL_WORDS_H
#define BASE_TEXT_SHELL_WORDS_H

#include "rowferry/arena.h"

struct shell_word {
    char *text;
    bool would_expand; /* A shell would have replaced a "$" or a backquote in it. */
};

struct shell_words {
    struct shell_word *items;
    size_t count;
};

/* An unclosed quote is ERR_CONFIG. The message quotes none of the text. */
MUST_USE bool shell_split(const char *text, struct arena *arena, struct shell_words *words, struct err *err);

#endif
