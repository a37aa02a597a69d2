#include "sql/read/source/wanted.h"

#include <inttypes.h>

#include "sql/text.h"

bool read_want_rows(struct read_plan *plan, struct read_table *table, const struct wanted_rows *wanted, struct err *err)
{
    const struct sql_driver *driver = table->database->login->driver;
    if (wanted->field >= table->shape.schema.count || !driver->ddl || !selection_is_table(&table->select) ||
        table->select.tail || !read_field_is_column(plan, table, wanted->field))
        return true;
    const struct field *field = &table->shape.schema.fields[wanted->field];
    if (field->type != TYPE_INT && field->type != TYPE_UINT)
        return true;
    AUTO_BUF filter = {0};
    if (table->select.filter)
        buf_printf(&filter, "(%s) AND ", table->select.filter);
    sql_add_name(&filter, driver, field->name);
    for (size_t i = 0; i < wanted->id_count; i++)
        buf_printf(&filter, "%s%" PRId64, i > 0 ? ", " : " IN (", wanted->ids[i]);
    buf_add_char(&filter, ')');
    table->select.filter = buf_keep(&filter, &plan->pool.arena, err);
    return table->select.filter != NULL;
}
