/* The flags of `copy` that say how a target follows its source's columns. */
#include "base/bytes.h"
#include "rowferry/endpoint.h"

void copy_put_column_flags(struct copy *copy, struct json *writer)
{
    const struct copy_flags *flags = copy->flags;
    struct draft *draft = copy->draft;
    if (flags->add_columns)
        draft_true(draft, writer, "addColumns");
    if (flags->widen || flags->no_widen)
        draft_put(draft, writer, "widenColumns",
                  (struct json){JSON_BOOL, .text = bytes_of(flags->widen ? "true" : "false")});
    struct json *renamed = flags->renamed.count > 0 ? draft_object(draft, writer, "renamedColumns") : NULL;
    for (size_t i = 0; i < flags->renamed.count; i++) {
        const char *given = flags->renamed.items[i], *equals = strchr(given, '=');
        draft_text(draft, renamed, draft_keep(draft, bytes_between(given, equals)), equals + 1);
    }
    struct json *dropped = flags->dropped.count > 0 ? draft_list(draft, writer, "droppedColumns") : NULL;
    for (size_t i = 0; i < flags->dropped.count; i++)
        draft_text(draft, dropped, NULL, flags->dropped.items[i]);
}
