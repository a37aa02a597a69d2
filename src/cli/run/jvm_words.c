#include "cli/run/jvm_words.h"

#include "base/bytes.h"

static bool is_one_of(const char *word, const char *const *list, bool as_prefix)
{
    for (; *list; list++)
        if (as_prefix ? starts_with(word, *list) : strcmp(word, *list) == 0)
            return true;
    return false;
}

bool jvm_option_takes_value(const char *word)
{
    static const char *const words[] = {"-cp", "-classpath", "--class-path", "--add-opens", "--add-exports", NULL};
    return is_one_of(word, words, false);
}

bool is_jvm_word(const char *word)
{
    static const char *const words[] = {
        "-server", "-client", "-d64", "-ea", "-da", "com.alibaba.datax.core.Engine", "com.wgzhao.addax.core.Engine",
        NULL};
    static const char *const prefixes[] = {
        "-X",           "-verbose",       "-agentlib:",    "-agentpath:", "-javaagent:",
        "--add-opens=", "--add-exports=", "--class-path=", NULL};
    return is_one_of(word, words, false) || is_one_of(word, prefixes, true);
}
