#include "base/shared_library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool load(struct shared_library *library, struct err *err)
{
    void *handle = NULL;
    for (const char *const *file = library->files; *file && !handle; file++)
        handle = dlopen(*file, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return err_set(err, ERR_FATAL, "cannot load %s; is it installed? %s", library->files[0], dlerror());
    for (const struct shared_symbol *symbol = library->symbols; symbol->name; symbol++) {
        void *address = dlsym(handle, symbol->name);
        if (!address)
            return err_set(err, ERR_FATAL, "%s is too old: it lacks %s", library->files[0], symbol->name);
        memcpy((char *)library->functions + symbol->offset, (const void *)&address, sizeof address);
    }
    return !library->start || library->start(err);
}

bool shared_library_load(struct shared_library *library, struct err *err)
{
    pthread_mutex_lock(&lock);
    if (!library->loaded)
        library->loaded = load(library, err);
    bool loaded = library->loaded;
    pthread_mutex_unlock(&lock);
    return loaded;
}
