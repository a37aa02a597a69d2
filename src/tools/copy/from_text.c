/* How the delimited text of a copy's source is read. */
#include "tools/copy/files.h"

bool copy_describe_text(struct copy_plan *plan, struct store *store, const struct file_group *group,
                        struct json *reader, struct err *err)
{
    struct sniff_options options = plan->request->text;
    if (group->format == COPY_TSV && !options.delimiter)
        options.delimiter = "\t";
    const char *name = plan->source.kind == ENDPOINT_PIPE ? "standard input"
                       : plan->stream_name                ? plan->source.shown
                                                          : group->files.items[0].path;
    if (group->files.count > 1)
        name = draft_printf(&plan->draft, "%s (and %zu more)", name, group->files.count - 1);
    const struct json *found = sniff_text(store, group->files, name, &options, plan->draft.arena, err);
    if (found)
        draft_merge(&plan->draft, reader, found);
    return found != NULL;
}
