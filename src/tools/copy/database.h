/* database.h: the parameters of a copy's reader and writer, where that side is a database. */
#ifndef TOOLS_COPY_DATABASE_H
#define TOOLS_COPY_DATABASE_H

#include "tools/copy/plan.h"

struct json copy_read_database(struct copy_plan *plan);
/* Adds the writer's parameters for `table` to `writer`. */
void copy_write_database(struct copy_plan *plan, const char *table, struct json *writer);
/* A table's name as the writer wants it: quoted for a database, unless it holds "@table". */
const char *copy_quote_table(struct copy_plan *plan, const char *name);

#endif
