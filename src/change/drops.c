#include "change/drops.h"

#include "base/log.h"
#include "change/merges.h"

#define DROPPED_NOTE "dropped"

bool drops_empty_target(const struct routing *routing, const struct change_source *source)
{
    return source->admitted && source->target->rule->config->truncate == TRUNCATE_APPLY &&
           !merges_has_others(routing, source);
}

void drops_note(struct change_source *source)
{
    if (source->target->rule->config->truncate == TRUNCATE_IGNORE || note_next(source->drop_note, NULL))
        return;
    log_warn("%s was dropped; %s keeps its rows", source->name, source->table->name);
    note_append(source->drop_note, source->name);
}

bool drops_check(struct notes *notes, struct change_source *source, const struct change *change, struct err *err)
{
    if (!source->drop_note)
        source->drop_note = notes_open(notes, DROPPED_NOTE, source->name);
    if (!source->drop_note)
        return err_no_memory(err);
    if (source->drop_note->names.size == 0 || change->drops_table)
        return true;
    if (source->target->rule->config->truncate == TRUNCATE_IGNORE) {
        note_replace(source->drop_note, bytes_of(""));
        return true;
    }
    return err_set(err, ERR_FATAL,
                   "%s was dropped and has come back, and %s still has the rows from before. The job stops before this "
                   "change; delete those rows unless they are wanted, and run it once with \"truncate\": \"ignore\" in "
                   "the table's entry in `tables`",
                   source->name, source->target->table->name);
}
