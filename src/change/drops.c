#include "change/drops.h"

#include "base/log.h"
#include "change/merges.h"

#define DROPPED_NOTE "dropped"

bool drops_empty_target(const struct router *router, const struct source_table *source)
{
    return source->admitted && source->destination->rule->config->truncate == TRUNCATE_APPLY &&
           !merges_has_others(router, source);
}

void drops_note(struct source_table *source)
{
    if (source->destination->rule->config->truncate == TRUNCATE_IGNORE || note_next(source->drop_note, NULL))
        return;
    log_warn("%s was dropped; %s keeps its rows", source->name, source->table->name);
    note_append(source->drop_note, source->name);
}

bool drops_check(struct router *router, struct source_table *source, const struct change *change, struct err *err)
{
    if (!source->drop_note)
        source->drop_note = notes_open(&router->notes, DROPPED_NOTE, source->name);
    if (!source->drop_note)
        return err_no_memory(err);
    if (source->drop_note->names.size == 0 || change->drops_table)
        return true;
    if (source->destination->rule->config->truncate == TRUNCATE_IGNORE) {
        note_replace(source->drop_note, bytes_of(""));
        return true;
    }
    return err_set(err, ERR_FATAL,
                   "%s was dropped and has come back, and %s still has the rows from before. The job stops before this "
                   "change; delete those rows unless they are wanted, and run it once with \"truncate\": \"ignore\" in "
                   "the table's entry in `tables`",
                   source->name, source->destination->table->name);
}
