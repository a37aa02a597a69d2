#include "job/external.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buf.h"

union any_plugin {
    struct plugin plugin;
    struct reader_plugin reader;
    struct writer_plugin writer;
    struct transformer_plugin transformer;
};

static struct {
    struct external_plugins result;
    const struct plugin **plugins;
    size_t count;
    struct buf refusals;
    struct arena arena;
} loaded;

static bool is_whole(const union any_plugin *any)
{
    const struct reader_plugin *reader = &any->reader;
    const struct writer_plugin *writer = &any->writer;
    const struct endpoint_type *endpoint = any->plugin.endpoint;
    if (endpoint && !(endpoint->parse && (any->plugin.kind == PLUGIN_READER ? !!endpoint->read : !!endpoint->write)))
        return false;
    if (any->plugin.kind == PLUGIN_READER)
        return reader->create && reader->describe && reader->split && reader->close && reader->open && reader->next &&
               reader->close_task;
    if (any->plugin.kind == PLUGIN_WRITER)
        return writer->create && writer->describe && writer->close && writer->open && writer->write && writer->commit &&
               writer->close_task;
    return any->transformer.open && any->transformer.apply && any->transformer.close;
}

/* Copies the plugin into a struct of the present size, so that members newer than its library are zero. */
static bool adopt(const struct plugin_library *library, const struct plugin *plugin, struct err *err)
{
    if ((unsigned)plugin->kind > PLUGIN_TRANSFORMER || is_blank(plugin->name))
        return err_set(err, ERR_CONFIG, "a plugin in it lacks its kind or its name");
    union any_plugin *copy = ARENA_NEW(&loaded.arena, union any_plugin, 1);
    const struct plugin **all =
        (const struct plugin **)realloc((void *)loaded.plugins, (loaded.count + 2) * sizeof(const struct plugin *));
    loaded.plugins = all ? all : loaded.plugins;
    if (!copy || !all)
        return err_no_memory(err);
    memcpy(copy, plugin, MIN_OF(library->sizes[plugin->kind], sizeof *copy));
    copy->plugin.summary = plugin->summary ? plugin->summary : "";
    all[loaded.count++] = &copy->plugin;
    return plugin->unavailable || is_whole(copy) ||
           err_set(err, ERR_CONFIG, "its plugin %s lacks a function that is not optional", plugin->name);
}

static bool check_version(const struct plugin_library *library, struct err *err)
{
    return (library->major == ROWFERRY_INTERFACE_MAJOR && library->minor <= ROWFERRY_INTERFACE_MINOR) ||
           err_set(err, ERR_CONFIG,
                   "it was built for plugin interface %u.%u, and this program has %d.%d; build it again with this "
                   "program's headers",
                   library->major, library->minor, ROWFERRY_INTERFACE_MAJOR, ROWFERRY_INTERFACE_MINOR);
}

static bool load_library(const char *path, struct err *err)
{
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    bool linked = handle != NULL;
    if (!linked) {
        err_record(err, ERR_CONFIG, "%s", dlerror());
        /* A library that lacks a function was probably built for another version, so look at its version. */
        if (!(handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL)))
            return false;
    }
    const struct plugin_library *library = dlsym(handle, "rowferry_library");
    if (!library)
        return err_set(err, ERR_CONFIG, "it does not list its plugins with ROWFERRY_PLUGINS");
    if (!check_version(library, err) || !linked)
        return false;
    for (const struct plugin *const *plugin = library->plugins; *plugin; plugin++)
        if (!adopt(library, *plugin, err))
            return false;
    return true;
}

static void refuse(const char *path, const char *reason)
{
    buf_printf(&loaded.refusals, "%s%s: %s", loaded.refusals.size > 0 ? "; " : "", path,
               reason + (starts_with(reason, path) && reason[strlen(path)] == ':' ? strlen(path) + 2 : 0));
}

static int is_library(const struct dirent *entry)
{
    const char *dot = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && dot && strcmp(dot, ".so") == 0;
}

static void load_folder(const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_library, alphasort);
    if (count < 0) {
        if (errno != ENOENT)
            refuse(folder, strerror(errno));
        return;
    }
    for (int i = 0; i < count; i++) {
        AUTO_BUF path = {0};
        struct err err;
        size_t before = loaded.count;
        buf_printf(&path, "%s/%s", folder, entries[i]->d_name);
        const char *text = buf_text(&path);
        if (!buf_ok(&path, &err) || !load_library(text, &err)) {
            loaded.count = before;
            refuse(text, err.text);
        }
        free(entries[i]);
    }
    free((void *)entries);
}

static void load_all(void)
{
    static plugin_list none = {NULL};
    AUTO_BUF folder = {0};
    const char *named = getenv(EXTERNAL_FOLDERS_VARIABLE);
    for (struct bytes rest = bytes_of(named ? named : ""), part; bytes_next_part(&rest, ':', &part); folder.size = 0) {
        buf_add_bytes(&folder, part);
        if (part.size > 0)
            load_folder(buf_text(&folder));
    }
    char program[PATH_MAX];
    ssize_t size = readlink("/proc/self/exe", program, sizeof program);
    const char *slash = size > 0 ? memrchr(program, '/', (size_t)size) : NULL;
    /* Only an installed program has a folder of its own: beside any other, "../lib" could be anyone's. */
    if (slash && slash - program >= 4 && memcmp(slash - 4, "/bin", 4) == 0) {
        buf_printf(&folder, "%.*s/lib/rowferry/plugins", BYTES_ARGS(bytes_between(program, slash - 4)));
        load_folder(buf_text(&folder));
    }
    if (loaded.plugins)
        loaded.plugins[loaded.count] = NULL;
    loaded.result = (struct external_plugins){loaded.plugins ? loaded.plugins : none, buf_text(&loaded.refusals)};
}

const struct external_plugins *external_plugins(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_all);
    return &loaded.result;
}

const struct plugin *const *external_plugins_after(const struct plugin *const *built_in, struct arena *arena)
{
    const struct external_plugins *external = external_plugins();
    size_t count = 0;
    while (built_in[count])
        count++;
    const struct plugin **all = ARENA_NEW(arena, const struct plugin *, count + loaded.count + 1);
    if (!all)
        return NULL;
    memcpy((void *)all, (const void *)built_in, count * sizeof(const struct plugin *));
    if (*external->refusals)
        log_warn("a library of plugins was refused: %s", external->refusals);
    for (const struct plugin *const *plugin = external->plugins; *plugin; plugin++) {
        size_t twin = 0;
        while (twin < count && (all[twin]->kind != (*plugin)->kind || strcmp(all[twin]->name, (*plugin)->name) != 0))
            twin++;
        if (twin < count)
            log_warn("a second plugin named %s is never used", (*plugin)->name);
        else
            all[count++] = *plugin;
    }
    return all;
}
