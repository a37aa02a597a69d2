#include "serve/console/token.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/small_file.h"

enum { RANDOM_BYTES = 24, TOKEN_SIZE = 2 * RANDOM_BYTES, MAX_FILE_BYTES = 4096 };

/* A token that others could have read or put there is no secret. */
static bool is_private(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IRWXG | S_IRWXO));
}

static bool make_token(const char *path, struct buf *token, struct err *err)
{
    char random[RANDOM_BYTES];
    if (getrandom(random, sizeof random, 0) != (ssize_t)sizeof random)
        return err_errno(err, errno, "making a token");
    buf_clear(token);
    buf_add_hex(token, (struct bytes){random, sizeof random});
    (void)unlink(path);
    int file = buf_ok(token, err) ? private_file_open(path, O_EXCL, err) : -1;
    if (file < 0)
        return false;
    bool written = dprintf(file, "%s\n", buf_text(token)) >= 0;
    written = close(file) == 0 && written;
    return written || err_errno(err, errno, "cannot write %s", path);
}

const char *token_keep(const char *path, struct arena *arena, struct err *err)
{
    AUTO_BUF token = {0};
    bool kept = is_private(path) && small_file_read(path, MAX_FILE_BYTES, &token, err) &&
                strspn(buf_text(&token), "0123456789abcdef") == TOKEN_SIZE;
    if (!kept && !make_token(path, &token, err))
        return NULL;
    token.size = TOKEN_SIZE;
    return buf_keep(&token, arena, err);
}
