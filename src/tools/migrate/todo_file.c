#include "tools/migrate/todo_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "base/secret.h"
#include "base/small_file.h"

enum { LONGEST_FILE = 256 * 1024 * 1024 };

static bool check_folder(const char *path, struct err *err)
{
    AUTO_BUF folder = {0};
    buf_add_text(&folder, path);
    buf_add_char(&folder, '\0');
    if (!buf_ok(&folder, err))
        return false;
    /* Folders that are missing will be made in the nearest that exists. */
    char *name = dirname(folder.data);
    while (access(name, F_OK) != 0 && errno == ENOENT && strlen(name) > 1)
        name = dirname(name);
    return access(name, W_OK) == 0 ||
           err_set(err, ERR_CONFIG, "the things to do cannot be written to %s; name another file with --todo", path);
}

bool todo_file_check(const char *path, struct err *err)
{
    AUTO_BUF text = {0};
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return check_folder(path ? path : TODO_FILE_STEM ".sql", err);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return true;
    bool ours = small_file_read(path, LONGEST_FILE, &text, err) &&
                (text.size == 0 || starts_with(buf_text(&text), TODO_FILE_HEADING));
    return ours || err_set(err, ERR_CONFIG, "--todo: %s exists, and is no file of things to do", path);
}

/* It may hold what a routine's author has put into it, so it is private. */
static bool write_file(const char *path, int flags, struct bytes text, struct err *err)
{
    int descriptor = private_file_open(path, flags, err);
    if (descriptor < 0)
        return false;
    FILE *file = fdopen(descriptor, "w");
    bool written = file && fwrite(text.data, 1, text.size, file) == text.size;
    written &= (file ? fclose(file) : close(descriptor)) == 0;
    return written || err_errno(err, errno, "cannot write %s", path);
}

bool todo_file_write(const char *path, const struct script *script, const char **written, struct err *err)
{
    AUTO_BUF plain = {0};
    AUTO_BUF text = {0};
    *written = path;
    if (!path && script->todo_count == 0)
        return true;
    script_write_todos(&plain, script);
    secret_mask(&text, buf_text(&plain));
    if (!buf_ok(&plain, err) || !buf_ok(&text, err))
        return false;
    if (path)
        return write_file(path, O_TRUNC, buf_bytes(&text), err);
    for (unsigned number = 1;; number++) {
        AUTO_BUF present = {0};
        *written = number == 1 ? TODO_FILE_STEM ".sql" : arena_printf(script->arena, TODO_FILE_STEM "-%u.sql", number);
        if (!*written)
            return err_no_memory(err);
        if (access(*written, F_OK) != 0)
            return write_file(*written, O_EXCL, buf_bytes(&text), err);
        if (small_file_read(*written, LONGEST_FILE, &present, err) &&
            bytes_equal(buf_bytes(&present), buf_bytes(&text)))
            return true;
    }
}
