/* jvm_words.h: the words of a Java launch line, which mean nothing to us. */
#ifndef CLI_RUN_JVM_WORDS_H
#define CLI_RUN_JVM_WORDS_H

#include <stdbool.h>

/* Whether the next word is this option's value, as after -classpath. */
bool jvm_option_takes_value(const char *word);
/* Whether the word is a JVM option that stands alone, or the name of DataX's main class. */
bool is_jvm_word(const char *word);

#endif
