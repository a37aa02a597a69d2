#include "tools/copy/entry.h"

#include "tools/copy/database.h"
#include "tools/copy/to_files.h"

static void put_step(struct draft *draft, struct json *entry, const char *side, const char *family,
                     const struct json *parameters)
{
    struct json *step = draft_object(draft, entry, side);
    draft_text(draft, step, "name", draft_printf(draft, "%s%s", family, side));
    draft_put(draft, step, "parameter", *parameters);
}

bool copy_add_entry(struct copy_plan *plan, const char *reader_family, const struct json *reader, const char *table,
                    struct err *err)
{
    struct json writer = {.kind = JSON_OBJECT};
    draft_merge(&plan->draft, &writer, &plan->target.access);
    if (plan->target.kind == ENDPOINT_DATABASE)
        copy_write_database(plan, table, &writer);
    else if (!copy_write_files(plan, table, &writer, err))
        return false;
    /* Without a header the columns' names are made up. */
    const char *format = json_get_string(reader, "fileFormat");
    if (plan->target.kind == ENDPOINT_DATABASE && format && strcmp(format, "csv") == 0 &&
        !json_get_bool(reader, "skipHeader"))
        draft_text(&plan->draft, &writer, "matchColumns", "position");
    struct json *entry = draft_object(&plan->draft, &plan->content, NULL);
    put_step(&plan->draft, entry, "reader", reader_family, reader);
    put_step(&plan->draft, entry, "writer", plan->target.family, &writer);
    return true;
}
