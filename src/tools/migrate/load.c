#include "tools/migrate/load.h"

/* The member of an object, or the first item of the list that it is. */
static struct json *enter(struct json *object, const char *key)
{
    struct json *member = json_get(object, key);
    return member->kind == JSON_ARRAY ? member->items : member;
}

bool load_adapt_job(struct copy_job *job, const struct catalog *catalog, const struct names *names,
                    const struct load_settings *settings, struct arena *arena, struct err *err)
{
    struct draft *draft = &(struct draft){.arena = arena};
    struct json *body = enter(&job->root, "job"), *entry = enter(body, "content");
    struct json *reader = enter(enter(entry, "reader"), "parameter");
    struct json *writer = enter(enter(entry, "writer"), "parameter");
    struct json *sources = draft_list(draft, enter(reader, "connection"), "table");
    struct json *targets = draft_list(draft, enter(writer, "connection"), "table");
    bool by_place = false;
    for (size_t i = 0; i < catalog->table_count; i++) {
        draft_text(draft, sources, NULL, catalog->tables[i].name);
        /* The job's sessions have the user's search path. */
        const char *quoted = names->tables[i].quoted, *schema = names->tables[i].schema ? NULL : names->target->schema;
        const char *target = schema ? arena_printf(arena, "%s.%s", schema, quoted) : quoted;
        if (!target)
            return err_no_memory(err);
        draft_text(draft, targets, NULL, target);
        by_place |= names->tables[i].renamed_columns;
    }
    draft_put(draft, writer, "createTable", (struct json){.kind = JSON_BOOL, .text = bytes_of("false")});
    draft_text(draft, writer, "matchColumns", by_place ? "position" : "name");
    if (settings->upserts)
        draft_text(draft, writer, "writeMode", "update");
    if (settings->session)
        draft_text(draft, draft_list(draft, writer, "session"), NULL, settings->session);
    /* A database with a row missing is not one to run on. */
    struct json *setting = enter(body, "setting");
    if (!json_get(setting, "errorLimit"))
        draft_number(draft, draft_object(draft, setting, "errorLimit"), "record", 0);
    draft_text(draft, enter(enter(&job->root, "common"), "column"), "timeZone", settings->zone);
    return draft->failed ? err_no_memory(err) : copy_write_job(job, arena, err);
}
