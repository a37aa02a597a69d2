#include "tools/copy/abilities.h"

#include "base/bytes.h"

static bool has_formats(const struct endpoint *endpoint)
{
    return endpoint->type && endpoint->type->formats;
}

const char *copy_format_of(const struct copy_flags *flags, enum endpoint_side side, const struct endpoint *target)
{
    if (side == ENDPOINT_TARGET)
        return !target || has_formats(target) ? flags->format : NULL;
    return flags->source_format || !target || has_formats(target) ? flags->source_format : flags->format;
}

static bool check_format(const struct endpoint *endpoint, const char *format, bool is_source, struct err *err)
{
    if (format && !has_formats(endpoint))
        return err_set(err, ERR_CONFIG, "a format is given, but a database has none");
    /* A source that a type has claimed is read as what it is. */
    return !format || word_is_in_any_case(format, endpoint->type->formats) || (is_source && !endpoint->type->schemes) ||
           err_set(err, ERR_CONFIG, "%s cannot have the format %s", endpoint->shown, format);
}

static bool declares(const struct endpoint_flag *flags, const char *name)
{
    for (; flags && flags->name; flags++)
        if (strcmp(flags->name, name) == 0)
            return true;
    return false;
}

static bool check_own_flags(const struct copy *copy, struct err *err)
{
    const struct endpoint_type *source = copy->source->type, *target = copy->target->type;
    for (size_t i = 0; i < copy->flags->own.count; i++) {
        const char *name = copy->flags->own.items[i].key.data;
        if (!declares(source->source_flags, name) && !(target && declares(target->target_flags, name)))
            return err_set(err, ERR_CONFIG, "--%s does not apply to %s%s%s", name, copy->source->shown,
                           target ? ", nor to " : "", target ? copy->target->shown : "");
    }
    return true;
}

static bool check_source(struct copy *copy, struct err *err)
{
    const struct copy_flags *flags = copy->flags;
    const struct endpoint *source = copy->source;
    if ((flags->where || copy->filtered) && !(source->abilities & ENDPOINT_FILTERS))
        return err_set(err, ERR_CONFIG, "--where needs a database as the source");
    if (flags->incremental && !(source->abilities & ENDPOINT_INCREMENTS))
        return err_set(err, ERR_CONFIG, "--incremental needs a database as the source");
    if (!check_format(source, copy_format_of(flags, ENDPOINT_SOURCE, copy->target), true, err))
        return false;
    return !source->type->check || source->type->check(copy, ENDPOINT_SOURCE, err);
}

static bool check_column_flags(const struct copy_flags *flags, const struct endpoint *target, struct err *err)
{
    bool any = flags->widen || flags->no_widen || flags->renamed.count + flags->dropped.count > 0;
    if (any && !(target->abilities & ENDPOINT_ADDS_COLUMNS))
        return err_set(err, ERR_CONFIG, "--widen, --no-widen, --renamed and --dropped need tables as the target");
    if (flags->widen && flags->no_widen)
        return err_set(err, ERR_CONFIG, "--widen and --no-widen contradict each other");
    for (size_t i = 0; i < flags->renamed.count; i++) {
        const char *given = flags->renamed.items[i], *equals = strchr(given, '=');
        if (!equals || equals == given || !equals[1])
            return err_set(err, ERR_CONFIG, "--renamed: expected OLD=NEW");
    }
    return true;
}

static bool check_target(struct copy *copy, struct err *err)
{
    static const unsigned needed[] = {
        [COPY_APPEND] = ENDPOINT_APPENDS, [COPY_UPSERT] = ENDPOINT_UPSERTS, [COPY_REPLACE] = ENDPOINT_REPLACES};
    const struct copy_flags *flags = copy->flags;
    const struct endpoint *target = copy->target;
    if (!check_format(target, copy_format_of(flags, ENDPOINT_TARGET, target), false, err))
        return false;
    if (flags->compress && !(target->abilities & ENDPOINT_COMPRESSES))
        return err_set(err, ERR_CONFIG, "--compress is for a target that is files; a source's is recognised");
    if (flags->add_columns && !(target->abilities & ENDPOINT_ADDS_COLUMNS))
        return err_set(err, ERR_CONFIG, "--add-columns needs a database as the target");
    if (!check_column_flags(flags, target, err))
        return false;
    if (target->type->check && !target->type->check(copy, ENDPOINT_TARGET, err))
        return false;
    return (target->abilities & needed[copy->mode]) == needed[copy->mode] ||
           err_set(err, ERR_CONFIG, "%s does not take %s%s", target->shown, flags->mode ? "--mode " : "--incremental",
                   flags->mode ? flags->mode : "");
}

bool copy_check_abilities(struct copy *copy, struct err *err)
{
    if (!check_own_flags(copy, err) || !check_source(copy, err))
        return false;
    return !copy->target->type || check_target(copy, err);
}
