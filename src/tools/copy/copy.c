#include "tools/copy/copy.h"

#include <inttypes.h>

#include "base/json/write.h"
#include "base/number/number.h"
#include "codec/hash.h"
#include "job/job.h"
#include "job/load/variables.h"
#include "sql/url.h"
#include "tools/copy/database.h"
#include "tools/copy/entry.h"
#include "tools/copy/from_files.h"
#include "tools/copy/to_files.h"

enum { DEFAULT_CHANNELS = 4 };

static bool add_database(struct copy_plan *plan, struct err *err)
{
    struct json reader = copy_read_database(plan);
    const char *table = copy_quote_table(plan, plan->request->to ? plan->request->to : "@table");
    return copy_add_entry(plan, plan->source.family, &reader, table, err);
}

static bool read_mode(struct copy_plan *plan, struct err *err)
{
    const struct copy_request *request = plan->request;
    if (request->mode)
        plan->mode = (enum copy_mode)(COPY_APPEND + url_word_index("append upsert replace", request->mode));
    else if (request->incremental)
        plan->mode = plan->target.kind == ENDPOINT_DATABASE ? COPY_UPSERT : COPY_APPEND;
    if (request->key && plan->mode != COPY_UPSERT)
        return err_set(err, ERR_CONFIG, "--key is for --mode upsert");
    return !request->incremental || plan->mode != COPY_REPLACE ||
           err_set(err, ERR_CONFIG, "--mode replace would keep only the new rows that --incremental reads");
}

static bool writes_its_source(const struct copy_plan *plan)
{
    const struct copy_request *request = plan->request;
    bool files = plan->target.kind == ENDPOINT_FILES;
    if (!endpoint_is_same(&plan->source, &plan->target))
        return false;
    if (files && copy_target_is_one_file(plan))
        return true;
    /* Files may be put beside their sources in another form. */
    if (!request->to || strcmp(request->to, "@table") == 0)
        return !files || !(request->format || request->compress);
    for (size_t i = 0; i < request->tables.count; i++)
        if (strcmp(request->tables.items[i], request->to) == 0)
            return true;
    return false;
}

static bool check_request(const struct copy_plan *plan, struct err *err)
{
    const struct copy_request *request = plan->request;
    bool from_database = plan->source.kind == ENDPOINT_DATABASE, to_database = plan->target.kind == ENDPOINT_DATABASE;
    if (!from_database && (request->where || request->incremental))
        return err_set(err, ERR_CONFIG, "%s needs a database as the source",
                       request->where ? "--where" : "--incremental");
    if (request->to && is_blank(request->to))
        return err_set(err, ERR_CONFIG, "--to is blank");
    if (request->where && is_blank(request->where) && plan->mode == COPY_REPLACE)
        return err_set(
            err, ERR_CONFIG,
            "--where is blank, so --mode replace would replace every row; leave --where out if that is meant");
    if (from_database && (request->source_format || (to_database && request->format)))
        return err_set(err, ERR_CONFIG, "a format is given, but a database has none");
    if (to_database && request->compress)
        return err_set(err, ERR_CONFIG, "--compress is for a target that is files; a source's is recognised");
    if (!to_database && request->add_columns)
        return err_set(err, ERR_CONFIG, "--add-columns needs a database as the target");
    if (plan->target.kind == ENDPOINT_FILES && plan->mode == COPY_REPLACE && !is_blank(request->where))
        return err_set(err, ERR_CONFIG,
                       "--mode replace would drop the rows outside --where, since a file is replaced whole; write to "
                       "another name, or remove the file first");
    if (request->incremental && strchr(request->incremental, ',') && !strpbrk(request->incremental, "(\"`"))
        return err_set(err, ERR_CONFIG, "--incremental takes one column: an id, or the time of a row's last change");
    if (plan->source.kind == ENDPOINT_PIPE && request->resume)
        return err_set(err, ERR_CONFIG, "--resume cannot tell whether a pipe brings the same rows again");
    return !writes_its_source(plan) ||
           err_set(err, ERR_CONFIG, "the source is the target; --to can name another table");
}

/* Progress lives in the target, so the name need only tell apart the copies that share one. A copy into a database that
 * saves none needs it to find what the same copy with --resume has left unfinished. */
static const char *choose_name(struct copy_plan *plan)
{
    const struct copy_request *request = plan->request;
    if (request->name || !(request->incremental || request->resume || plan->target.kind == ENDPOINT_DATABASE))
        return request->name;
    AUTO_BUF identity = {0};
    buf_printf(&identity, "%s\n%s", plan->source.identity, request->to ? request->to : "");
    for (size_t i = 0; i < request->tables.count; i++)
        buf_printf(&identity, "\n%s", request->tables.items[i]);
    plan->draft.failed |= identity.failed;
    return draft_printf(&plan->draft, "copy-%016" PRIx64, hash_bytes(buf_bytes(&identity)));
}

static bool put_settings(struct copy_plan *plan, struct json *setting, struct err *err)
{
    const struct copy_request *request = plan->request;
    struct draft *draft = &plan->draft;
    /* Which of two rows in files wins an upsert, and the order of the rows in a new file, depend on one channel. */
    bool in_order =
        plan->source.kind != ENDPOINT_DATABASE && (plan->target.kind != ENDPOINT_DATABASE || plan->mode == COPY_UPSERT);
    int64_t channels = in_order || copy_target_is_one_file(plan) ? 1 : DEFAULT_CHANNELS;
    if (request->channels &&
        (!int_parse(bytes_of(request->channels), &channels) || channels < 1 || channels > JOB_MAX_CHANNELS))
        return err_set(err, ERR_CONFIG, "--channels: expected a number from 1 to %d", JOB_MAX_CHANNELS);
    draft_number(draft, draft_object(draft, setting, "speed"), "channel", channels);
    int64_t rejects = 0;
    if (request->error_limit && (!int_parse(bytes_of(request->error_limit), &rejects) || rejects < 0))
        return err_set(err, ERR_CONFIG, "--error-limit: expected a number of rows");
    if (request->error_limit)
        draft_number(draft, draft_object(draft, setting, "errorLimit"), "record", rejects);
    draft_true(draft, setting, "keepGoing");
    draft_true(draft, setting, "exact");
    if (request->resume)
        draft_true(draft, setting, "resume");
    if (!request->incremental)
        return !request->staging || err_set(err, ERR_CONFIG, "--staging is for --incremental");
    struct json *increment = draft_object(draft, setting, "incremental");
    draft_text(draft, increment, "column", request->incremental);
    if (request->staging)
        draft_true(draft, increment, "staging");
    return true;
}

/* Refuses a variable that neither the shell nor -D filled, since as plain text it would select other rows. */
static bool check_no_variable(const char *flag, const char *text, struct err *err)
{
    for (const char *dollar = text; dollar && (dollar = strchr(dollar, '$')); dollar++) {
        struct bytes name = variables_name_at(dollar);
        if (name.size > 0)
            return err_set(err, ERR_CONFIG,
                           "%s: ${%.*s} has no value; let the shell fill it, or write " LITERAL_DOLLAR
                           "{%.*s} for that very text",
                           flag, BYTES_ARGS(name), BYTES_ARGS(name));
    }
    return true;
}

bool copy_build_job(const struct copy_request *request, struct copy_job *job, struct arena *arena, struct err *err)
{
    struct copy_plan plan = {request, {.arena = arena}, .content.kind = JSON_ARRAY};
    struct draft *draft = &plan.draft;
    if (!request->source || !request->target)
        return err_set(err, ERR_CONFIG, "expected a SOURCE and a TARGET");
    if (!check_no_variable("--where", request->where, err) || !check_no_variable("--to", request->to, err) ||
        !check_no_variable("TARGET", request->target, err))
        return false;
    if (!endpoint_parse(&plan.source, request->source, ENDPOINT_SOURCE, draft, err))
        return err_wrap(err, "SOURCE");
    if (!endpoint_parse(&plan.target, request->target, ENDPOINT_TARGET, draft, err))
        return err_wrap(err, "TARGET");
    struct json root = {.kind = JSON_OBJECT};
    struct json *body = draft_object(draft, &root, "job");
    draft_text(draft, body, "name", choose_name(&plan));
    if (!read_mode(&plan, err) || !check_request(&plan, err))
        return false;
    if (!put_settings(&plan, draft_object(draft, body, "setting"), err))
        return false;
    bool added = plan.source.kind == ENDPOINT_DATABASE ? add_database(&plan, err) : copy_add_files(&plan, err);
    if (!added)
        return false;
    if (!copy_check_source_is_safe(&plan, err))
        return false;
    draft_put(draft, body, "content", plan.content);
    struct json *values = draft_object(draft, draft_object(draft, &root, "common"), "column");
    draft_text(draft, values, "timeZone", request->zone ? request->zone : SESSION_ZONE);
    draft_text(draft, values, "epochUnit", request->epoch_unit);

    AUTO_BUF plain = {0};
    AUTO_BUF text = {0};
    json_write(&plain, &root, 2);
    variables_escape(&text, buf_text(&plain));
    draft->failed |= plain.failed;
    buf_add_char(&text, '\n');
    const char *first = plan.source.variables, *second = plan.target.variables;
    *job = (struct copy_job){buf_keep(&text, arena, err),
                             draft_printf(draft, "%s%s%s", first, *first && *second ? ", " : "", second)};
    return (job->text && !draft->failed) || err_no_memory(err);
}
