#include "tools/copy/copy.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/json/write.h"
#include "base/number/number.h"
#include "codec/hash.h"
#include "engine/state_admin.h"
#include "job/job.h"
#include "job/load/dates.h"
#include "job/load/variables.h"
#include "job/settings.h"
#include "sql/url.h"
#include "tools/copy/abilities.h"
#include "tools/copy/entries.h"

enum { DEFAULT_CHANNELS = 4 };

static bool read_mode(struct copy *copy, struct err *err)
{
    const struct copy_flags *flags = copy->flags;
    if (flags->mode)
        copy->mode = (enum copy_mode)(COPY_APPEND + url_word_index(COPY_MODE_NAMES, flags->mode));
    else if (flags->incremental)
        copy->mode = copy->target->abilities & ENDPOINT_UPSERTS ? COPY_UPSERT : COPY_APPEND;
    if (flags->key && copy->mode != COPY_UPSERT && !(copy->target->abilities & ENDPOINT_NEEDS_KEY))
        return err_set(err, ERR_CONFIG, "--key is for --mode upsert");
    return !flags->incremental || copy->mode != COPY_REPLACE ||
           err_set(err, ERR_CONFIG, "--mode replace would keep only the new rows that --incremental reads");
}

static bool writes_its_source(const struct copy *copy)
{
    const struct copy_flags *flags = copy->flags;
    bool files = copy->target->kind == ENDPOINT_FILES;
    if (!endpoint_is_same(copy->source, copy->target))
        return false;
    if (copy->target->single)
        return true;
    /* Files may be put beside their sources in another form. */
    if (!flags->to || strcmp(flags->to, "@table") == 0)
        return !files || !(flags->format || flags->compress);
    for (size_t i = 0; i < flags->tables.count; i++)
        if (strcmp(flags->tables.items[i], flags->to) == 0)
            return true;
    return false;
}

static bool check_flags(const struct copy *copy, struct err *err)
{
    const struct copy_flags *flags = copy->flags;
    if (flags->to && is_blank(flags->to))
        return err_set(err, ERR_CONFIG, "--to is blank");
    if (flags->where && is_blank(flags->where) && copy->mode == COPY_REPLACE)
        return err_set(
            err, ERR_CONFIG,
            "--where is blank, so --mode replace would replace every row; leave --where out if that is meant");
    if (flags->incremental && strchr(flags->incremental, ',') && !strpbrk(flags->incremental, "(\"`"))
        return err_set(err, ERR_CONFIG, "--incremental takes one column: an id, or the time of a row's last change");
    if (copy->source->kind == ENDPOINT_PIPE && flags->resume)
        return err_set(err, ERR_CONFIG, "--resume cannot tell whether a pipe brings the same rows again");
    return !writes_its_source(copy) ||
           err_set(err, ERR_CONFIG, "the source is the target; --to can name another table");
}

/* Progress lives in the target, so the name need only tell apart the copies that share one. A copy into a database that
 * saves none needs it to find what the same copy with --resume has left unfinished. */
static const char *choose_name(const struct copy *copy)
{
    const struct copy_flags *flags = copy->flags;
    if (!(flags->incremental || flags->resume || copy->target->kind == ENDPOINT_DATABASE))
        return NULL;
    AUTO_BUF identity = {0};
    buf_printf(&identity, "%s\n%s", copy->source->identity, flags->to ? flags->to : "");
    for (size_t i = 0; i < flags->tables.count; i++)
        buf_printf(&identity, "\n%s", flags->tables.items[i]);
    copy->draft->failed |= identity.failed;
    return draft_printf(copy->draft, "copy-%016" PRIx64, hash_bytes(buf_bytes(&identity)));
}

static bool put_settings(const struct copy_request *request, const struct copy *copy, struct json *setting,
                         struct err *err)
{
    struct draft *draft = copy->draft;
    /* Which of two rows in files wins an upsert, and the order of the rows in a new file, depend on one channel. */
    bool in_order = copy->source->kind != ENDPOINT_DATABASE &&
                    (copy->target->kind != ENDPOINT_DATABASE || copy->mode == COPY_UPSERT);
    int64_t channels = in_order || copy->target->single ? 1 : DEFAULT_CHANNELS;
    if (request->channels > 0)
        channels = request->channels;
    draft_number(draft, draft_object(draft, setting, "speed"), "channel", channels);
    int64_t rejects = 0;
    if (request->error_limit && (!int_parse(bytes_of(request->error_limit), &rejects) || rejects < 0))
        return err_set(err, ERR_CONFIG, "--error-limit: expected a number of rows");
    if (request->error_limit)
        draft_number(draft, draft_object(draft, setting, "errorLimit"), "record", rejects);
    draft_true(draft, setting, "keepGoing");
    draft_true(draft, setting, "exact");
    if (request->flags.resume)
        draft_true(draft, setting, "resume");
    if (!copy->flags->incremental)
        return !request->staging || err_set(err, ERR_CONFIG, "--staging is for --incremental");
    struct json *increment = draft_object(draft, setting, "incremental");
    draft_text(draft, increment, "column", *copy->flags->incremental ? copy->flags->incremental : NULL);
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

bool copy_write_job(struct copy_job *job, struct arena *arena, struct err *err)
{
    AUTO_BUF plain = {0};
    AUTO_BUF text = {0};
    json_write(&plain, &job->root, 2);
    variables_escape(&text, buf_text(&plain));
    buf_add_char(&text, '\n');
    job->text = buf_keep(&text, arena, err);
    return (job->text && !plain.failed) || err_no_memory(err);
}

const struct zone *copy_date_zone(const struct copy_request *request, struct arena *arena, struct err *err)
{
    if (request->zone && strcmp(request->zone, SESSION_ZONE) != 0) {
        const struct zone *named = zone_open(arena, request->zone, err);
        return named ? named : (err_prefix(err, "--time-zone"), NULL);
    }
    const struct zone *own = zone_of_machine(arena, err);
    return own ? own : zone_open(arena, "UTC", err);
}

/* Files are listed before there is a job, so the dates in their path cannot wait for its loader. */
static bool fill_source_dates(const struct copy_request *request, struct endpoint *source, struct draft *draft,
                              struct err *err)
{
    AUTO_BUF path = {0};
    const struct text_rules rules = {.zone = copy_date_zone(request, draft->arena, err), .locale = DEFAULT_LOCALE};
    int64_t clock = request->date_clock > 0 ? request->date_clock : clock_wall_micros();
    if (!rules.zone || !dates_expand_text(source->path, clock, &rules, &path, err))
        return err_wrap(err, "SOURCE");
    source->path = draft_keep(draft, buf_bytes(&path));
    return true;
}

/* The target comes first, since it decides whose --format is. */
static bool parse_sides(const struct copy_request *request, struct parsed_side *source, struct parsed_side *target,
                        struct draft *draft, struct err *err)
{
    const struct copy_flags *flags = &request->flags;
    struct side_request wanted = {request->target, ENDPOINT_TARGET, copy_format_of(flags, ENDPOINT_TARGET, NULL),
                                  request->plugins};
    struct err target_error;
    bool has_target = address_parse(target, &wanted, draft, &target_error);
    wanted = (struct side_request){request->source, ENDPOINT_SOURCE,
                                   copy_format_of(flags, ENDPOINT_SOURCE, &target->endpoint), request->plugins};
    if (!address_parse(source, &wanted, draft, err))
        return err_wrap(err, "SOURCE");
    if (!has_target)
        *err = target_error;
    return has_target || err_wrap(err, "TARGET");
}

bool copy_build_job(const struct copy_request *request, struct copy_job *job, struct arena *arena, struct err *err)
{
    struct copy_flags completed = request->flags;
    const struct copy_flags *flags = &completed;
    struct draft *draft = &(struct draft){.arena = arena};
    struct json rules;
    struct parsed_side source, target;
    struct copy copy = {.flags = flags, .draft = draft, .source = &source.endpoint, .target = &target.endpoint};
    if (!request->source || !request->target)
        return err_set(err, ERR_CONFIG, "expected a SOURCE and a TARGET");
    if (!rule_flags_read(&request->rules, &completed, &rules, &copy.filtered, draft, err))
        return false;
    if (!check_no_variable("--where", flags->where, err) || !check_no_variable("--to", flags->to, err) ||
        !check_no_variable("TARGET", request->target, err))
        return false;
    if (!parse_sides(request, &source, &target, draft, err))
        return false;
    if (!read_mode(&copy, err) || !copy_check_abilities(&copy, err) || !check_flags(&copy, err))
        return false;

    *job = (struct copy_job){.root.kind = JSON_OBJECT};
    job->source_is_dated = copy.source->kind == ENDPOINT_FILES && strstr(copy.source->path, DATE_VARIABLE);
    if (job->source_is_dated && !fill_source_dates(request, copy.source, draft, err))
        return false;
    struct json *body = draft_object(draft, &job->root, "job");
    struct copy_content content;
    draft_text(draft, body, "name", request->name ? request->name : choose_name(&copy));
    if (!put_settings(request, &copy, draft_object(draft, body, "setting"), err))
        return false;
    if (!copy_make_entries(&copy, &rules, &source, target.plugin, &content, err))
        return false;
    if (rules.count > 0)
        draft_put(draft, body, "tables", rules);
    draft_put(draft, body, "content", content.entries);
    job->entries_apart = content.apart;
    struct json *values = draft_object(draft, draft_object(draft, &job->root, "common"), "column");
    draft_text(draft, values, "timeZone", request->zone ? request->zone : SESSION_ZONE);
    draft_text(draft, values, "epochUnit", request->epoch_unit);

    const char *first = source.variables, *second = target.variables;
    job->variables = draft_printf(draft, "%s%s%s", first, *first && *second ? ", " : "", second);
    return draft->failed ? err_no_memory(err) : copy_write_job(job, arena, err);
}

bool copy_build_reading(const struct copy_request *request, const char *writer_name, bool names_only,
                        struct copy_job *job, const struct copy_entry **entries, struct arena *arena, struct err *err)
{
    struct draft *draft = &(struct draft){.arena = arena};
    struct parsed_side source;
    struct endpoint none = {.kind = ENDPOINT_DATABASE};
    struct copy copy = {.flags = &request->flags,
                        .draft = draft,
                        .source = &source.endpoint,
                        .target = &none,
                        .names_only = names_only};
    const struct side_request wanted = {request->source, ENDPOINT_SOURCE,
                                        copy_format_of(copy.flags, ENDPOINT_SOURCE, &none), request->plugins};
    struct copy_content content;
    if (!address_parse(&source, &wanted, draft, err) || !copy_check_abilities(&copy, err))
        return false;
    if (!copy_make_entries(&copy, NULL, &source, NULL, &content, err))
        return false;
    for (size_t i = 0; i < content.entries.count; i++)
        draft_text(draft, draft_object(draft, &content.entries.items[i], "writer"), "name", writer_name);
    *job = (struct copy_job){.root.kind = JSON_OBJECT, .variables = source.variables};
    struct json *body = draft_object(draft, &job->root, "job");
    draft_true(draft, draft_object(draft, body, "setting"), "exact");
    draft_put(draft, body, "content", content.entries);
    *entries = copy.entries;
    return draft->failed ? err_no_memory(err) : copy_write_job(job, arena, err);
}

bool copy_take_up_saved_run(struct copy_job *job, struct job_input input, struct arena *arena, struct err *err)
{
    if (job->entries_apart.count == 0)
        return true;
    struct json *content = json_get(json_get(&job->root, "job"), "content"), gathered = *content;
    /* The first entry's run is the job's. */
    content->items = job->entries_apart.items;
    content->count = 1;
    if (!copy_write_job(job, arena, err))
        return false;
    input.text = bytes_of(job->text);
    struct err ignored;
    struct job *first = job_load(&input, &ignored);
    if (first && engine_has_unfinished_run(first))
        content->count = job->entries_apart.count;
    else
        *content = gathered;
    job_free(first);
    return copy_write_job(job, arena, err);
}
