#include "plugins/hudi/table/timeline.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/number/number.h"
#include "base/time/datetime.h"
#include "base/time/zone.h"
#include "format/avro/avro.h"
#include "format/columnar/calendar.h"

enum { DIGITS_TO_SECONDS = 14, MILLI_DIGITS = 3, NOTABLE_LEAD_MS = 60000, FILLING_MS = 5000, FILLING_STEP_MS = 20 };

static const char *const action_names[] = {"commit", "deltacommit", "replacecommit", "compaction", "logcompaction",
                                           "clean",  "rollback",    "savepoint",     "restore",    "indexing"};
static const char *const stage_endings[] = {".requested", ".inflight", ""};

const char *instant_action_name(const struct instant *instant, enum instant_stage stage)
{
    enum action action = instant->action;
    if (stage == COMPLETED && (action == ACTION_COMPACTION || action == ACTION_LOGCOMPACTION))
        action = action == ACTION_COMPACTION ? ACTION_COMMIT : ACTION_DELTACOMMIT;
    return action_names[action];
}

const char *timeline_path(const struct timeline *timeline, const struct instant *instant, enum instant_stage stage,
                          struct arena *arena)
{
    if (instant->action == ACTION_COMMIT && stage == INFLIGHT)
        return arena_printf(arena, "%s/%s.inflight", timeline->folder, instant->time);
    return arena_printf(arena, "%s/%s.%s%s", timeline->folder, instant->time, instant_action_name(instant, stage),
                        stage_endings[stage]);
}

static bool parse_name(const char *name, struct instant *instant)
{
    size_t digits = strspn(name, "0123456789");
    if (digits == 0 || digits >= INSTANT_SIZE || name[digits] != '.')
        return false;
    *instant = (struct instant){0};
    memcpy(instant->time, name, digits);
    name = strcmp(name + digits, ".inflight") == 0 ? "commit.inflight" : name + digits + 1;
    for (size_t action = 0; action < COUNT_OF(action_names); action++) {
        for (size_t stage = 0; stage <= COMPLETED && starts_with(name, action_names[action]); stage++) {
            instant->action = (enum action)action;
            instant->reached[stage] = strcmp(name + strlen(action_names[action]), stage_endings[stage]) == 0;
            if (instant->reached[stage])
                return true;
        }
    }
    return false;
}

static int compare_instants(const void *left, const void *right)
{
    const struct instant *a = left, *b = right;
    int order = strcmp(a->time, b->time);
    return order != 0 ? order : (int)a->action - (int)b->action;
}

static void join_stages(struct timeline *timeline, size_t count)
{
    qsort(timeline->items, count, sizeof *timeline->items, compare_instants);
    for (const struct instant *next = timeline->items; next < timeline->items + count; next++) {
        struct instant *last = timeline->count > 0 ? &timeline->items[timeline->count - 1] : NULL;
        if (!last || strcmp(last->time, next->time) != 0 || (last->action != next->action && !instant_writes(next))) {
            timeline->items[timeline->count++] = *next;
            continue;
        }
        last->action = next->action;
        for (size_t stage = 0; stage <= COMPLETED; stage++)
            last->reached[stage] |= next->reached[stage];
    }
}

/* Hudi can archive the commits after a savepoint and leave the savepoint's own, so that one does not mark the start. */
static const char *find_start(const struct timeline *timeline)
{
    const char *start = "";
    for (const struct instant *at = timeline->items, *end = at + timeline->count; at < end; at++) {
        if (!instant_is_commit(at))
            continue;
        if (at + 1 == end || at[1].action != ACTION_SAVEPOINT || strcmp(at->time, at[1].time) != 0)
            return at->time;
        start = *start ? start : at->time;
    }
    return start;
}

static bool add_pending(struct timeline *timeline, const struct instant *instant, const char *partition, const char *id,
                        struct err *err)
{
    const char *group = arena_printf(&timeline->arena, "%s/%s", partition ? partition : "", id ? id : "");
    timeline->pending =
        arena_grow(&timeline->arena, timeline->pending, timeline->pending_count, sizeof *timeline->pending);
    if (!group || !timeline->pending)
        return err_no_memory(err);
    timeline->pending[timeline->pending_count++] = (struct pending_action){group, instant};
    return true;
}

static bool add_planned(struct timeline *timeline, const struct instant *instant, const struct json *list,
                        struct err *err)
{
    for (size_t i = 0; list && i < list->count; i++)
        if (!add_pending(timeline, instant, json_get_string(&list->items[i], "partitionPath"),
                         json_get_string(&list->items[i], "fileId"), err))
            return false;
    return true;
}

static bool load_pending(struct timeline *timeline, struct instant *instant, struct err *err)
{
    bool done = instant->reached[COMPLETED];
    if (!(instant->action == ACTION_REPLACECOMMIT || (instant->action == ACTION_COMPACTION && !done)) ||
        !(done || instant->reached[REQUESTED]))
        return true;
    AUTO_ARENA arena = {0};
    const struct json *content = timeline_read(timeline, instant, done ? COMPLETED : REQUESTED, &arena, err);
    const struct json *replaced = json_get(content, "partitionToReplaceFileIds");
    const struct json *clusters = json_get(json_get(content, "clusteringPlan"), "inputGroups");
    bool ok = content && add_planned(timeline, instant, json_get(content, "operations"), err);
    for (size_t i = 0; ok && replaced && i < replaced->count; i++)
        for (size_t k = 0; ok && k < replaced->items[i].count; k++)
            ok =
                add_pending(timeline, instant, replaced->items[i].key.data, replaced->items[i].items[k].text.data, err);
    for (size_t i = 0; ok && clusters && i < clusters->count; i++)
        ok = add_planned(timeline, instant, json_get(&clusters->items[i], "slices"), err);
    instant->clustering = clusters != NULL;
    instant->empty_plan = ok && instant->action == ACTION_COMPACTION && content->count == 0;
    return ok;
}

static int compare_groups(const void *left, const void *right)
{
    return strcmp(((const struct pending_action *)left)->group, ((const struct pending_action *)right)->group);
}

/* Of two actions on one group, the completed one comes first. */
static int compare_pending(const void *left, const void *right)
{
    int order = compare_groups(left, right);
    return order != 0 ? order
                      : ((const struct pending_action *)right)->instant->reached[COMPLETED] -
                            ((const struct pending_action *)left)->instant->reached[COMPLETED];
}

bool timeline_load(struct timeline *timeline, struct err *err)
{
    arena_reset(&timeline->arena);
    *timeline = (struct timeline){timeline->store, timeline->folder, timeline->arena, .start = ""};
    struct file_list list;
    if (!files_list(timeline->store, timeline->folder, &timeline->arena, &list, err))
        return false;
    if (!(timeline->items = ARENA_NEW(&timeline->arena, struct instant, list.count + 1)))
        return err_no_memory(err);
    size_t count = 0;
    timeline->temporary_files.items = list.items;
    for (size_t i = 0; i < list.count; i++) {
        const char *name = path_name(list.items[i].path);
        count += list.items[i].kind == FILE_REGULAR && parse_name(name, &timeline->items[count]);
        if (starts_with(name, ".rowferry-"))
            list.items[timeline->temporary_files.count++] = list.items[i];
    }
    join_stages(timeline, count);
    timeline->start = find_start(timeline);
    for (size_t i = 0; i < timeline->count; i++)
        if (!load_pending(timeline, &timeline->items[i], err))
            return false;
    if (timeline->pending)
        qsort(timeline->pending, timeline->pending_count, sizeof *timeline->pending, compare_pending);
    return true;
}

const struct instant *timeline_find(const struct timeline *timeline, const char *time)
{
    for (size_t i = timeline->count; i-- > 0;)
        if (instant_writes(&timeline->items[i]) && strcmp(timeline->items[i].time, time) == 0)
            return &timeline->items[i];
    return NULL;
}

bool timeline_has_committed(const struct timeline *timeline, const char *time)
{
    const struct instant *found = timeline_find(timeline, time);
    return found ? found->reached[COMPLETED] : strcmp(time, timeline->start) < 0;
}

const struct instant *timeline_commit_from_end(const struct timeline *timeline, size_t back)
{
    for (size_t i = timeline->count; i-- > 0;)
        if (instant_is_commit(&timeline->items[i]) && back-- == 0)
            return &timeline->items[i];
    return NULL;
}

const struct instant *timeline_pending_action(const struct timeline *timeline, const char *group)
{
    struct pending_action wanted = {group, NULL};
    const struct pending_action *found =
        timeline->pending ? bsearch(&wanted, timeline->pending, timeline->pending_count, sizeof wanted, compare_groups)
                          : NULL;
    while (found && found > timeline->pending && compare_groups(found - 1, found) == 0)
        found--;
    return found ? found->instant : NULL;
}

static const struct json *parse_record(struct bytes content, struct arena *arena, struct err *err)
{
    const struct json *json =
        *content.data == 'O' ? avro_file_read(content, arena, err) : json_parse(arena, content, JSON_STRICT, err);
    if (json && json->kind != JSON_OBJECT) {
        err_record(err, ERR_FATAL, "it holds no record");
        return NULL;
    }
    return json;
}

/* On a local disk Hudi creates a file under its final name, and then fills it. */
static bool await_growth(struct store *store, const char *path, size_t size, bool *grown, struct err *err)
{
    for (int waited = 0; waited < FILLING_MS; waited += FILLING_STEP_MS) {
        struct file_info info;
        if (!store->calls->stat(store, path, &info, err))
            return false;
        *grown = info.kind != FILE_REGULAR || info.size != size;
        if (*grown || clock_wall_micros() / 1000 - info.modified / NANOS_PER_MILLI > FILLING_MS)
            break;
        if (waited == 0)
            log_info("waiting for %s, which another writer may still be filling", path);
        if (!host_pause(store->host, FILLING_STEP_MS, err))
            return false;
    }
    return true;
}

const struct json *timeline_read(const struct timeline *timeline, const struct instant *instant,
                                 enum instant_stage stage, struct arena *arena, struct err *err)
{
    static const struct json empty = {.kind = JSON_OBJECT};
    const char *path = timeline_path(timeline, instant, stage, arena);
    /* An empty commit file is never accepted: the schema and the progress of the commit before would be used in its
     * place. */
    bool is_commit = stage == COMPLETED && instant_writes(instant);
    bool is_plan = stage == REQUESTED && instant->action > ACTION_DELTACOMMIT;
    struct bytes content;
    struct err damage;
    for (bool grown = true; grown;) {
        if (!files_read(timeline->store, path, arena, &content, err))
            return NULL;
        if (!content.data) {
            err_record(err, ERR_FATAL, "%s has just been removed by another writer", path);
            return NULL;
        }
        const struct json *json =
            content.size == 0 && !is_commit && !is_plan ? &empty : parse_record(content, arena, &damage);
        if (json)
            return json;
        if (!await_growth(timeline->store, path, content.size, &grown, err))
            return NULL;
    }
    if (content.size == 0 && is_plan)
        return &empty;
    err_record(err, ERR_FATAL, "%s is damaged: %s", path, damage.text);
    return NULL;
}

static bool millis_of(const char *time, int64_t *millis)
{
    struct parsed_datetime parsed;
    int64_t fraction = 999;
    if (strlen(time) < DIGITS_TO_SECONDS || !datetime_parse((struct bytes){time, DIGITS_TO_SECONDS}, &parsed) ||
        !datetime_is_real(&parsed.when))
        return false;
    if (strlen(time) >= DIGITS_TO_SECONDS + MILLI_DIGITS &&
        !int_parse((struct bytes){time + DIGITS_TO_SECONDS, MILLI_DIGITS}, &fraction))
        return false;
    *millis = datetime_seconds(&parsed.when) * 1000 + fraction;
    return true;
}

static int64_t local_millis(const struct zone *zone)
{
    int64_t now = clock_wall_micros() / 1000;
    return now + (int64_t)zone_offset_at(zone, now / 1000) * 1000;
}

bool instant_is_near_now(const struct instant *instant, const struct zone *zone, int64_t within_ms)
{
    int64_t now = local_millis(zone), then;
    return millis_of(instant->time, &then) && then > now - within_ms && then < now + within_ms;
}

bool timeline_new_instant(const struct timeline *timeline, const struct zone *zone, int64_t lag_ms, enum action action,
                          struct instant *instant, struct err *err)
{
    const char *newest = timeline->count > 0 ? timeline->items[timeline->count - 1].time : "";
    int64_t now = local_millis(zone) - lag_ms, last;
    if (millis_of(newest, &last) && last >= now) {
        if (last > now + lag_ms + NOTABLE_LEAD_MS && action <= ACTION_DELTACOMMIT)
            log_warn("the table's newest instant, %s, is ahead of this machine's clock; give all its writers one time "
                     "zone, since Hudi's own take their clock as it is",
                     newest);
        now = last + 1;
    }
    struct datetime when = calendar_from_ticks(now, 1000);
    *instant = (struct instant){.action = action};
    (void)snprintf(instant->time, sizeof instant->time, "%04u%02u%02u%02u%02u%02u%03u", (unsigned)when.year % 10000,
                   when.month, when.day, when.hour, when.minute, when.second, when.nanos / 1000000 % 1000);
    return strcmp(instant->time, newest) > 0 ||
           err_set(err, ERR_FATAL, "%s has the instant %s, and no time comes after that", timeline->folder, newest);
}

bool timeline_publish(const struct timeline *timeline, struct instant *instant, enum instant_stage stage,
                      const char *schema, const struct buf *content, struct err *err)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF encoded = {0};
    const char *path = timeline_path(timeline, instant, stage, &arena);
    if (!path)
        return err_no_memory(err);
    if (content && !buf_ok(content, err))
        return false;
    if (content && schema) {
        const struct json *record = json_parse(&arena, buf_bytes(content), JSON_STRICT, err);
        if (!record || !avro_file_write(&encoded, schema, record, err))
            return err_wrap(err, "%s", path);
    }
    struct bytes bytes = buf_bytes(content && !schema ? content : &encoded);
    instant->reached[stage] = timeline->store->calls->put_new(timeline->store, path, bytes, err);
    return instant->reached[stage];
}

bool timeline_remove(const struct timeline *timeline, const struct instant *instant, enum instant_stage stage,
                     struct err *err)
{
    AUTO_ARENA arena = {0};
    return !instant->reached[stage] ||
           files_remove(timeline->store, timeline_path(timeline, instant, stage, &arena), err);
}

bool timeline_remove_pending(const struct timeline *timeline, const struct instant *instant, struct err *err)
{
    if (!timeline_remove(timeline, instant, INFLIGHT, err))
        return false;
    return timeline_remove(timeline, instant, REQUESTED, err);
}
