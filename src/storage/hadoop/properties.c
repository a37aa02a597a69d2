#include "storage/hadoop/properties.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/small_file.h"
#include "codec/xml.h"

enum { LARGEST_FILE = 16 << 20, LONGEST_NAME = 512, LONGEST_VALUE = 1 << 16, MAX_SUBSTITUTIONS = 20 };

static bool add(struct hadoop_properties *all, const char *name, const char *value, bool from_job, struct err *err)
{
    struct bytes trimmed = bytes_trim(bytes_of(name));
    name = arena_copy(all->arena, trimmed.data, trimmed.size);
    struct hadoop_setting *items = arena_grow(all->arena, all->items, all->count, sizeof *items);
    if (!name || !items)
        return err_no_memory(err);
    items[all->count++] = (struct hadoop_setting){name, value, from_job};
    all->items = items;
    return true;
}

static bool add_file(struct hadoop_properties *all, const char *path, bool from_job, struct err *err)
{
    AUTO_BUF text = {0};
    if (!small_file_read(path, LARGEST_FILE, &text, err))
        return false;
    const struct xml *root = xml_parse(all->arena, buf_bytes(&text), err);
    if (!root)
        return err_wrap(err, "%s", path);
    for (const struct xml *property = xml_child(root, "property"); property; property = xml_next(property)) {
        const char *name = xml_text(property, "name"), *value = xml_text(property, "value");
        if (name && value && !add(all, name, value, from_job, err))
            return false;
    }
    return true;
}

static const char *usual_folder(struct arena *arena)
{
    const char *folder = getenv("HADOOP_CONF_DIR"), *home = getenv("HADOOP_HOME");
    if (!is_blank(folder))
        return folder;
    return is_blank(home) ? "/etc/hadoop/conf" : path_join(arena, home, "etc/hadoop");
}

/* Reads a configuration folder. If it is missing, that is the machine's fault and not the job's, so it is only a
 * warning. */
static bool add_folder(struct hadoop_properties *all, const char *named, struct err *err)
{
    static const char *const files[] = {"core-site.xml", "hdfs-site.xml"};
    bool from_job = !is_blank(named), found = false;
    const char *folder = from_job ? named : usual_folder(all->arena);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = folder ? path_join(all->arena, folder, files[i]) : NULL;
        if (!path)
            return err_no_memory(err);
        if (access(path, F_OK) != 0)
            continue;
        found = true;
        if (add_file(all, path, from_job, err))
            continue;
        if (from_job)
            return false;
        log_warn("%s; the file is passed over", err->text);
    }
    if (from_job && !found)
        log_warn("%s holds neither core-site.xml nor hdfs-site.xml", folder);
    return true;
}

bool hadoop_properties_load(struct hadoop_properties *all, const struct hadoop_config *config, const struct host *host,
                            struct arena *arena, struct err *err)
{
    *all = (struct hadoop_properties){.arena = arena};
    if (!add_folder(all, config->conf_folder, err))
        return err_wrap(err, "%s.hadoopConfDir", host->path);
    if (!is_blank(config->site_file) && !add_file(all, config->site_file, true, err))
        return err_wrap(err, "%s.hdfsSitePath", host->path);
    const struct json *given = config->properties;
    /* DataX-Web hands the object over as text. */
    if (given && given->kind == JSON_STRING) {
        if (is_blank(given->text.data))
            return true;
        if (!(given = json_parse(arena, given->text, JSON_LENIENT, err)))
            return err_wrap(err, "%s.hadoopConfig", host->path);
    }
    if (given && given->kind != JSON_OBJECT)
        return host_refuse(host, "hadoopConfig", err, "expected an object of Hadoop properties");
    for (size_t i = 0; given && i < given->count; i++) {
        const struct json *item = &given->items[i];
        if (item->text.data && item->kind != JSON_NULL && !add(all, item->key.data, item->text.data, true, err))
            return false;
    }
    return true;
}

const struct hadoop_setting *hadoop_setting(const struct hadoop_properties *all, const char *name)
{
    for (size_t i = all->count; i-- > 0;)
        if (strcmp(all->items[i].name, name) == 0)
            return is_blank(all->items[i].value) ? NULL : &all->items[i];
    return NULL;
}

static const char *substitute(struct hadoop_properties *all, const char *value)
{
    for (int i = 0; value && i < MAX_SUBSTITUTIONS && strlen(value) < LONGEST_VALUE; i++) {
        const char *start = strstr(value, "${"), *end = start ? strchr(start, '}') : NULL;
        const char *name = end ? arena_copy(all->arena, start + 2, (size_t)(end - start) - 2) : NULL;
        if (!name)
            break;
        const struct hadoop_setting *other = hadoop_setting(all, name);
        const char *inner = starts_with(name, "env.") ? getenv(name + strlen("env.")) : NULL;
        if (!other && !inner)
            break;
        value =
            arena_printf(all->arena, "%.*s%s%s", (int)(start - value), value, other ? other->value : inner, end + 1);
    }
    return value;
}

const char *hadoop_property(struct hadoop_properties *all, const char *name_format, ...)
{
    char name[LONGEST_NAME];
    va_list arguments;
    va_start(arguments, name_format);
    (void)vsnprintf(name, sizeof name, name_format, arguments);
    va_end(arguments);
    const struct hadoop_setting *setting = hadoop_setting(all, name);
    const char *value = setting ? substitute(all, setting->value) : NULL;
    struct bytes trimmed = bytes_trim(bytes_of(value ? value : ""));
    return trimmed.size > 0 ? arena_copy(all->arena, trimmed.data, trimmed.size) : NULL;
}
