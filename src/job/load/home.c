#include "job/load/home.h"

#include <errno.h>

#include "base/json/properties.h"
#include "base/small_file.h"
#include "job/load/document.h"
#include "job/load/undefined.h"
#include "job/load/variables.h"

enum { LARGEST_CONF_FILE = 1 << 20 };

/* Sets *path to NULL if there is no such file. */
static bool read_conf(const char *home, const char *name, struct arena *arena, const char **path, struct buf *text,
                      struct err *err)
{
    *path = NULL;
    if (!home)
        return true;
    const char *file = arena_printf(arena, "%s/conf/%s", home, name);
    if (!file)
        return err_no_memory(err);
    if (!small_file_read(file, LARGEST_CONF_FILE, text, err)) {
        err->kind = ERR_CONFIG;
        return err->native == ENOENT;
    }
    *path = file;
    return true;
}

bool home_read_core(const struct job_input *input, struct arena *arena, struct json **core, struct err *err)
{
    AUTO_BUF raw = {0};
    const char *path;
    *core = NULL;
    if (!read_conf(input->home, "core.json", arena, &path, &raw, err))
        return false;
    if (!path)
        return true;
    struct job_input own = *input;
    own.text = buf_bytes(&raw);
    own.yaml = false;
    *core = document_parse(&own, arena, err);
    if (*core && (*core)->kind != JSON_OBJECT)
        return err_set(err, ERR_CONFIG, "%s: expected an object", path);
    return (*core && undefined_check(input, *core, err) && variables_expand(input, *core, true, arena, err)) ||
           err_wrap(err, "%s", path);
}

bool home_read_secrets(const char *home, struct arena *arena, struct json **secrets, struct err *err)
{
    AUTO_BUF text = {0};
    const char *path;
    *secrets = NULL;
    if (!read_conf(home, ".secret.properties", arena, &path, &text, err))
        return false;
    if (path)
        *secrets = properties_parse(arena, buf_bytes(&text));
    return !path || *secrets || err_no_memory(err);
}
