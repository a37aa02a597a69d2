#include "engine/progress/zone_choice.h"

#include "base/time/zone_names.h"

/* `to` is NULL where the writer takes any value. A database's column holds one type, but a file's may mix times with
 * and without an offset. */
static bool column_needs_zone(const struct transfer *transfer, const struct schema *source, const struct field *from,
                              const struct field *to)
{
    /* A file of instants may name the zone in which to show them. */
    bool to_database = transfer->writer->session_zone && to;
    if (from->type == TYPE_INSTANT)
        return !to_database || !(from->zone || to->type == TYPE_INSTANT);
    bool mixed = !source->origin || (from->flags & FIELD_LOOSE);
    return to && type_holds_datetime(to->type) && (mixed || from->type != to->type);
}

static bool needs_zone(const struct transfer *transfer)
{
    for (size_t table = 0; table < transfer->source.table_count; table++) {
        const struct schema *from = transfer->transformed.tables[table].schema;
        const struct schema *to = transfer->target.tables ? transfer->target.tables[table].schema : NULL;
        for (size_t i = 0; i < from->count; i++)
            if (column_needs_zone(transfer, from, &from->fields[i], to && i < to->count ? &to->fields[i] : NULL))
                return true;
    }
    return transfer->entry->transformer_count > 0 || transfer->reader->gives_changes;
}

/* `*zone` stays NULL if neither side has sessions. */
static bool ask_sides(const struct transfer *transfer, const struct zone **zone, const char **origin, struct err *err)
{
    *origin = "that of the source's session";
    if (transfer->reader->session_zone && !transfer->reader->session_zone(transfer->reader_job, zone, err))
        return false;
    if (*zone)
        return true;
    *origin = "that of the target's session";
    if (!transfer->writer->session_zone)
        return true;
    return transfer->writer->session_zone(transfer->writer_job, zone, err);
}

bool zone_choose(struct saved *saved, struct err *err)
{
    const struct transfer *transfer = saved->transfer;
    struct zone_choice *choice = transfer->run->job->rules.choice;
    if (!choice || choice->origin)
        return true;
    const char *name = saved_zone_name(saved), *origin = "as in the earlier runs";
    bool needed = name || needs_zone(transfer);
    /* `verify` converts the values itself, so the target's types do not show here. */
    if (!needed && !transfer->run->options.verifying)
        return true;
    if (!name) {
        const struct zone *found = NULL;
        if (!ask_sides(transfer, &found, &origin, err))
            return false;
        origin = found ? origin : "that of this machine";
        /* Saved progress and Parquet files need a name that means the same everywhere. */
        name = zone_find_name(found ? found : choice->zone, choice->arena, err);
    }
    const struct zone *zone = name ? zone_open(choice->arena, name, err) : NULL;
    if (!zone)
        return !needed || err_wrap(err, "common.column.timeZone: %s", origin);
    zone_assign(choice->zone, zone);
    choice->origin = origin;
    return true;
}
