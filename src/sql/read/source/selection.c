#include "sql/read/source/selection.h"

bool selection_is_table(const struct selection *selection)
{
    bool quoted = false;
    for (const char *at = selection->name; at && *at; at++) {
        quoted ^= *at == '"' || *at == '`';
        if (!quoted && (*at == '(' || is_space(*at)))
            return false;
    }
    return selection->name != NULL;
}

void selection_add_from(struct buf *out, const struct selection *selection, const char *condition)
{
    if (selection->query)
        buf_printf(out, "FROM (%s) rowferry", selection->query);
    else
        buf_printf(out, "FROM %s%s", selection->only ? "ONLY " : "", selection->name);
    if (selection->filter)
        buf_printf(out, " WHERE (%s)", selection->filter);
    if (condition)
        buf_printf(out, " %s %s", selection->filter ? "AND" : "WHERE", condition);
}
