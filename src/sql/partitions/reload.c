#include "sql/partitions/reload.h"

#include "base/bytes.h"

#define WAY_OUT "filter by partition columns alone, or append"

/* A filter of the source names its columns, and means its values. A column that is stored in another type is left
 * unnamed, since a partition might then hold more rows than the filter passes. */
static struct filter_column describe_column(const struct reload_request *request,
                                            const struct table_definition *definition, size_t position)
{
    const struct field *stored = &request->stored->fields[position];
    const struct field *read = &request->source->tables[request->table].schema->fields[position];
    struct filter_column column = {stored->name, stored->type != TYPE_NULL ? stored->type : read->type, false, false};
    column.null_or_empty = request->empty_as_null && column.type == TYPE_TEXT;
    if (!definition)
        return column;
    bool kept = column.type == read->type || (type_is_number(column.type) && read->type <= TYPE_UINT);
    column.name = kept ? read->name : "";
    column.inexact = definition->columns[position].case_blind || definition->columns[position].pads;
    return column;
}

static bool parse(struct reload *reload, const struct reload_request *request,
                  const struct table_definition *definition, struct arena *arena, struct err *err)
{
    struct filter_column *columns = ARENA_NEW(arena, struct filter_column, request->column_count + 1);
    if (!columns)
        return err_no_memory(err);
    for (size_t i = 0; i < request->column_count; i++)
        columns[i] = describe_column(request, definition, request->columns[i]);
    reload->filter = partition_filter_parse(reload->condition, columns, request->column_count, arena, err);
    return reload->filter != NULL;
}

bool reload_plan(struct reload *reload, const struct reload_request *request, struct arena *arena, struct err *err)
{
    const char *name = request->source->tables[request->table].name;
    *reload = (struct reload){.condition = request->replace_where};
    if (!is_blank(request->replace_where))
        return parse(reload, request, NULL, arena, err) || err_wrap(err, "%s.replaceWhere", request->host->path);
    struct table_definition definition;
    if (!host_define(request->host, request->table, 0, &definition, err))
        return false;
    if (definition.is_query)
        return host_refuse(request->host, "replaceWhere", err,
                           "the source is a query, so say which partitions it reloads, such as \"dt = '2024-01-31'\", "
                           "or \"true\" for all");
    reload->condition = definition.filter_sql;
    if (!is_blank(reload->condition) && definition.transformed)
        return host_refuse(request->host, "replaceWhere", err,
                           "the job changes the values of %s, so its filter does not tell which partitions it reloads; "
                           "say that here, or append",
                           name);
    if (is_blank(reload->condition) || parse(reload, request, &definition, arena, err))
        return true;
    return err_set(
        err, ERR_CONFIG,
        "%s: whole partitions are replaced, so rows outside the filter \"%.200s\" would be lost: %s; " WAY_OUT, name,
        reload->condition, err->text);
}

bool reload_check_same(const struct reload *first, const struct reload *other, const char *table, struct err *err)
{
    return strcmp(first->filter ? first->condition : "", other->filter ? other->condition : "") == 0 ||
           err_set(err, ERR_CONFIG, "%s goes into the same partitions as another table, but has another filter", table);
}

bool reload_covers(const struct reload *reload, const char *partition, const struct bytes *values, bool got_rows,
                   bool *covered, struct err *err)
{
    enum coverage coverage = reload->filter ? partition_filter_test(reload->filter, values) : COVERED;
    *covered = coverage != NOT_COVERED;
    if (coverage == NOT_COVERED && got_rows)
        return err_set(err, ERR_FATAL, "rows came for the partition %s, which is outside \"%.200s\"", partition,
                       reload->condition);
    if (coverage == PARTLY_COVERED)
        return err_set(err, ERR_FATAL,
                       "the partition %s has the rows with NULL and those with empty text, and \"%.200s\" passes only "
                       "one kind; let it pass both, or neither",
                       partition, reload->condition);
    if (coverage == MAYBE_COVERED && !got_rows)
        return err_set(err, ERR_FATAL,
                       "the partition %s got no rows, and whether \"%.200s\" covers it depends on how the source "
                       "compares its value; name that very value in the filter, with = or <>",
                       partition, reload->condition);
    return true;
}
