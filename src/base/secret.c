#include "base/secret.h"

#include <pthread.h>
#include <stdlib.h>

enum { SHORTEST_ANYWHERE = 8, SHORTEST_AS_WORD = 4 };

struct secret {
    struct secret *next;
    size_t size;
    char text[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct secret *secrets;
static rewording_fn *rewording;

void secret_mask_reword(rewording_fn *reword)
{
    rewording = reword;
}

bool secret_add(const char *secret)
{
    size_t size = strlen(secret);
    if (size == 0)
        return true;
    struct secret *added = malloc(sizeof *added + size + 1);
    if (!added)
        return false;
    added->size = size;
    memcpy(added->text, secret, size + 1);
    pthread_mutex_lock(&lock);
    added->next = secrets;
    secrets = added;
    pthread_mutex_unlock(&lock);
    return true;
}

static bool stands_at(const struct secret *secret, const char *at, char before)
{
    if (strncmp(at, secret->text, secret->size) != 0)
        return false;
    char after = at[secret->size];
    if (secret->size >= SHORTEST_ANYWHERE)
        return true;
    if (secret->size >= SHORTEST_AS_WORD)
        return !is_word(before) && !is_word(after);
    return before == after && (before == '\'' || before == '"');
}

void secret_mask(struct buf *out, const char *text)
{
    pthread_mutex_lock(&lock);
    for (const char *at = text; *at;) {
        size_t longest = 0;
        for (const struct secret *secret = secrets; secret; secret = secret->next)
            if (secret->size > longest && stands_at(secret, at, (char)(at == text ? ' ' : at[-1])))
                longest = secret->size;
        if (longest > 0)
            buf_add_text(out, "***");
        else if (rewording && (at == text || !is_word(at[-1])))
            longest = rewording(out, at);
        if (longest == 0)
            buf_add_char(out, *at);
        at += MAX_OF(longest, 1);
    }
    pthread_mutex_unlock(&lock);
}

bool secret_is_in(const char *text)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (const struct secret *secret = secrets; secret && !found; secret = secret->next) {
        found = strcmp(text, secret->text) == 0;
        for (const char *at = text; *at && !found; at++)
            found = stands_at(secret, at, (char)(at == text ? ' ' : at[-1]));
    }
    pthread_mutex_unlock(&lock);
    return found;
}
