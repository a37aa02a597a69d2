#include "sql/drivers/odbc/sockets.h"

#include <dirent.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/assert.h"
#include "base/number/number.h"

struct open_socket {
    ino_t inode;
    int descriptor;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void list_sockets(struct buf *list)
{
    ASSERT_HOLDS(&lock);
    DIR *folder = opendir("/proc/self/fd");
    list->failed |= !folder;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct stat status;
        int64_t number;
        if (int_parse(bytes_of(entry->d_name), &number) && fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 &&
            S_ISSOCK(status.st_mode))
            buf_add(list, &(struct open_socket){status.st_ino, (int)number}, sizeof(struct open_socket));
    }
    if (folder)
        (void)closedir(folder);
}

static bool holds(const struct buf *list, ino_t inode)
{
    const struct open_socket *sockets = (const struct open_socket *)list->data;
    for (size_t i = 0; i < list->size / sizeof *sockets; i++)
        if (sockets[i].inode == inode)
            return true;
    return false;
}

void sockets_before(struct buf *known)
{
    pthread_mutex_lock(&lock);
    list_sockets(known);
}

int sockets_after(const struct buf *known)
{
    AUTO_BUF now = {0};
    list_sockets(&now);
    pthread_mutex_unlock(&lock);
    const struct open_socket *sockets = (const struct open_socket *)now.data;
    int found = SOCKET_NONE;
    for (size_t i = 0; !known->failed && !now.failed && i < now.size / sizeof *sockets; i++)
        if (!holds(known, sockets[i].inode))
            found = found == SOCKET_NONE ? sockets[i].descriptor : SOCKET_SEVERAL;
    return found;
}
