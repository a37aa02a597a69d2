/* Any text either loads as a job that can be shown as JSON, or is refused with a reason. So do launch variables. */
#include <stdlib.h>

#include "base/json/properties.h"
#include "base/log.h"
#include "base/secret.h"
#include "base/small_file.h"
#include "base/text/shell_words.h"
#include "job/load/load.h"
#include "plugins/registry.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* These take the place of base/secret.c, whose list would grow with every input. */
bool secret_add(const char *secret)
{
    return secret != NULL;
}

void secret_mask(struct buf *out, const char *text)
{
    buf_add_text(out, text);
}

/* And this of base/small_file.c, so that the fuzzer opens no file of its own choosing. */
bool small_file_read(const char *path, size_t limit, struct buf *out, struct err *err)
{
    buf_add(out, path, strnlen(path, limit));
    return buf_ok(out, err);
}

int private_file_open(const char *path, int flags, struct err *err)
{
    (void)flags;
    err_record(err, ERR_FATAL, "loading a job must not open %s", path);
    abort();
}

static void load(struct bytes text, bool yaml, bool literal)
{
    static struct job_variable variables[] = {{"n", "2"}, {"s", "it's ${n}"}, {"empty", ""}};
    struct job_input input = {.text = text,
                              .variables = {variables, COUNT_OF(variables)},

                              .plugins = builtin_plugins,
                              .literal_variables = literal,
                              .yaml = yaml,
                              .only_checking = true};
    struct err err = {0};
    struct job *job = job_load(&input, &err);
    if (!job) {
        if (err.kind == ERR_NONE || !err.text[0])
            abort();
        return;
    }
    AUTO_ARENA arena = {0};
    AUTO_BUF shown = {0};
    job_describe(job, &shown);
    if (!json_parse(&arena, buf_bytes(&shown), JSON_STRICT, &err) || job->entry_count == 0 ||
        job->settings.channels < 1 || job->settings.channels > JOB_MAX_CHANNELS)
        abort();
    job_free(job);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes text = {(const char *)data, size};
    log_set_level(LOG_OFF);
    load(text, false, false);
    load(text, true, false);
    load(text, size % 2 == 0, true);

    AUTO_ARENA arena = {0};
    struct shell_words words;
    struct err err;
    const char *line = arena_copy(&arena, text.data, size);
    if (!properties_parse(&arena, text) || (!shell_split(line, &arena, &words, &err) && err.kind != ERR_CONFIG))
        abort();
    return 0;
}
