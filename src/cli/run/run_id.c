#include "cli/run/run_id.h"

#include "base/utf8.h"
#include "job/load/dates.h"
#include "job/load/variables.h"

enum { MAX_RUN_ID_BYTES = 200 };

bool run_id_fill(const struct launch *launch, const struct job *job, struct buf *id, struct err *err)
{
    AUTO_BUF text = {0};
    AUTO_ARENA arena = {0};
    struct bytes undefined;
    variables_substitute(launch->variables, bytes_of(launch->run_id), &text, &undefined);
    struct json value = {.kind = JSON_STRING, .text = bytes_of(buf_text(&text))};
    if (!buf_ok(&text, err) || !variables_expand(&(struct job_input){0}, &value, true, &arena, err))
        return err_wrap(err, "--run-id");
    if (!dates_expand_text(value.text.data, job->date_clock, &job->rules, id, err))
        return err_wrap(err, "--run-id");
    const char *filled = buf_text(id);
    bool unfilled = strchr(filled, '`') || strstr(filled, "$[") || strstr(filled, "{{") || strstr(filled, "%Y");
    for (const char *dollar = filled; (dollar = strchr(dollar, '$')); dollar++)
        unfilled |= (dollar[1] == '{' || dollar[1] == '(' || (is_word(dollar[1]) && !is_digit(dollar[1])));
    if (unfilled)
        return err_set(err, ERR_CONFIG,
                       "--run-id: nothing fills the variable or command in %.200s, so every run would have this id; "
                       "define it with "
                       "-D, or write a date as in ${date:yyyyMMddHHmm}",
                       filled);
    return (!is_blank(filled) && id->size <= MAX_RUN_ID_BYTES && utf8_valid(buf_bytes(id))) ||
           err_set(err, ERR_CONFIG, "--run-id: expected a text of 1 to %d bytes", MAX_RUN_ID_BYTES);
}
