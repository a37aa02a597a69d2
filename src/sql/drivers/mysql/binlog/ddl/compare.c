#include "sql/drivers/mysql/binlog/ddl/compare.h"

/* The type's place in a list of types of growing size, from 1; or 0. */
static int rank_in(const struct binlog_column *column, const char *const types[5])
{
    for (int i = 0; i < 5 && types[i]; i++)
        if (column_is(column, types[i]))
            return i + 1;
    return 0;
}

static bool keeps_strings(const struct binlog_column *old, const struct binlog_column *new)
{
    static const char *const large[5] = {"tinytext tinyblob", "text blob", "mediumtext mediumblob",
                                         "longtext longblob"};
    static const char small[] = "char varchar varbinary";
    if (!old->charset != !new->charset)
        return false;
    bool same_charset = !old->charset || strcmp(old->charset, new->charset) == 0;
    if (!same_charset && !(word_is_in(old->charset, "latin1 utf8mb3") && strcmp(new->charset, "utf8mb4") == 0))
        return false;
    /* Converted text may need more bytes than its type has. */
    bool grows = !same_charset && strcmp(old->charset, "latin1") == 0;
    if (rank_in(old, large) > 0)
        return rank_in(new, large) >= rank_in(old, large) + grows;
    if (column_is(old, "enum set")) /* More labels may follow. */
        return strncmp(old->type, new->type, strlen(old->type) - 1) == 0 && !old->hides_labels;
    if (!column_is(old, small))
        return strcmp(old->type, new->type) == 0;
    if (column_is(new, small)) /* CHAR drops trailing spaces. */
        return column_size(new) >= column_size(old) && column_is(new, "char") <= column_is(old, "char");
    return rank_in(new, large) > (column_size(old) > UINT16_MAX / 4 ? 2 : 1);
}

static bool keeps_values(const struct binlog_column *old, const struct binlog_column *new)
{
    static const char *const integers[5] = {"tinyint", "smallint", "mediumint", "int", "bigint"};
    static const char *const times[5] = {"datetime", "timestamp", "time"};
    bool was_unsigned = column_is_unsigned(old), is_unsigned = column_is_unsigned(new);
    if (new->refilled || new->not_null > old->not_null || is_unsigned > was_unsigned)
        return false;
    if (rank_in(old, integers) > 0)
        return rank_in(new, integers) >= rank_in(old, integers) + (was_unsigned > is_unsigned);
    if (column_is(old, "decimal") && column_is(new, "decimal"))
        return column_scale(new) >= column_scale(old) &&
               column_size(new) - column_scale(new) >= column_size(old) - column_scale(old);
    if (rank_in(old, times) > 0)
        return rank_in(new, times) == rank_in(old, times) && column_size(new) >= column_size(old);
    return keeps_strings(old, new);
}

static bool starts_null(const struct binlog_column *column)
{
    return !column->not_null && !column->generated && !column->refilled && column->default_kind == DEFAULT_NONE;
}

/* Whether rows may be found by this column. */
static bool identifies(const struct binlog_table *table, const char *name)
{
    const struct binlog_key *primary = table_find_key(table, "PRIMARY", false);
    for (size_t i = 0; primary && i < primary->column_count; i++)
        if (strcmp(primary->columns[i], name) == 0)
            return true;
    return !primary;
}

void ddl_compare(const struct binlog_table *before, const struct binlog_table *after, size_t *sources,
                 struct schema_change *change)
{
    for (size_t i = 0; i < after->column_count; i++) {
        const struct binlog_column *new = &after->columns[i];
        const struct binlog_column *old = new->origin ? table_find_column(before, new->origin) : NULL;
        sources[i] = old ? (size_t)(old - before->columns) : EVENT_NEW_COLUMN;
        if (old ? keeps_values(old, new) : starts_null(new))
            continue;
        change->fills_values = true;
        change->moves_rows |= identifies(after, new->name);
    }
}

static bool is_unique(const struct binlog_key *key)
{
    return key->kind == KEY_PRIMARY || key->kind == KEY_UNIQUE;
}

/* Whether all columns of `old` are in `new`, which is a key of `after`. */
static bool implies(const struct binlog_key *old, const struct binlog_key *new, const struct binlog_table *after)
{
    size_t found = 0;
    for (size_t i = 0; i < new->column_count; i++) {
        const struct binlog_column *column = table_find_column(after, new->columns[i]);
        for (size_t k = 0; column && column->origin && k < old->column_count; k++)
            found += strcasecmp(old->columns[k], column->origin) == 0;
    }
    return is_unique(old) && found == old->column_count && new->partial == old->partial;
}

bool ddl_adds_unique_key(const struct binlog_table *before, const struct binlog_table *after)
{
    for (size_t i = 0; i < after->key_count; i++) {
        bool implied = !is_unique(&after->keys[i]);
        for (size_t k = 0; !implied && k < before->key_count; k++)
            implied = implies(&before->keys[k], &after->keys[i], after);
        if (!implied)
            return true;
    }
    return false;
}
