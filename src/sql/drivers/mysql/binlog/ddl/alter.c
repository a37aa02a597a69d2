#include "sql/drivers/mysql/binlog/ddl/alter.h"

#include "sql/drivers/mysql/binlog/ddl/declarations.h"

/* Clauses that start with these words change neither columns nor keys, though they may name a character set. */
#define OPTION_WORDS                                                                                                  \
    "default character char charset collate engine type auto_increment avg_row_length checksum comment compression "  \
    "connection data index delay_key_write encryption encrypted encryption_key_id engine_attribute insert_method "    \
    "key_block_size max_rows min_rows pack_keys password row_format secondary_engine secondary_engine_attribute "     \
    "secondary_load secondary_unload stats_auto_recalc stats_persistent stats_sample_pages tablespace storage union " \
    "autoextend_size page_checksum page_compressed page_compression_level transactional table_checksum algorithm "    \
    "lock force enable disable with without upgrade `encrypted` `encryption_key_id` `page_compressed` "               \
    "`page_compression_level`"
/* These keep all rows, and their lists have commas of their own. */
#define FINAL_WORDS "order partition remove coalesce reorganize analyze check optimize rebuild repair"

struct alteration {
    struct ddl_parser *parser;
    struct binlog_table *table;
    const char *converts_to;
    bool moves_rows;
};

static void read_options(struct ddl_parser *parser, struct binlog_table *table)
{
    while (!ddl_ends_item(parser) && !ddl_sees(parser, "partition select as")) {
        if (ddl_take_phrase(parser, "with system versioning"))
            table->versioned = true;
        else if (!ddl_take_charset(parser, &table->charset))
            ddl_skip(parser);
    }
}

static void place_column(struct ddl_parser *parser, struct binlog_table *table, const struct binlog_column *column,
                         const struct column_declaration *declared)
{
    const struct binlog_column *after = declared->after ? table_find_column(table, declared->after) : NULL;
    size_t index = declared->first ? 0 : after ? (size_t)(after - table->columns) + 1 : table->column_count;
    if ((declared->after && !after) || !table_insert_column(table, index, column, parser->arena))
        ddl_fail(parser);
}

static void add_item(struct ddl_parser *parser, struct binlog_table *table, bool if_new)
{
    if (ddl_sees_constraint(parser)) {
        ddl_add_constraint(parser, table);
        return;
    }
    struct column_declaration declared = ddl_read_column(parser, table);
    if (table_find_column(table, declared.column.name)) {
        if (!if_new)
            ddl_fail(parser);
        return;
    }
    place_column(parser, table, &declared.column, &declared);
    ddl_add_column_keys(parser, &declared, table);
}

static void add_items(struct ddl_parser *parser, struct binlog_table *table, bool if_new)
{
    ddl_expect(parser, "(");
    do
        add_item(parser, table, if_new);
    while (ddl_take(parser, ","));
    ddl_expect(parser, ")");
}

/* Keys take their columns' own spelling, and a primary key makes them NOT NULL. */
static struct binlog_table *finish(struct ddl_parser *parser, struct binlog_table *table)
{
    for (size_t i = 0; i < table->key_count; i++) {
        for (size_t k = 0; k < table->keys[i].column_count; k++) {
            struct binlog_column *column = table_find_column(table, table->keys[i].columns[k]);
            table->keys[i].partial |= !column;
            if (column) {
                table->keys[i].columns[k] = column->name;
                column->not_null |= table->keys[i].kind == KEY_PRIMARY;
            }
        }
    }
    return parser->failed || table->column_count == 0 ? NULL : table;
}

struct binlog_table *ddl_create(struct ddl_parser *parser, struct binlog_name name)
{
    struct binlog_table *table = ARENA_NEW(parser->arena, struct binlog_table, 1);
    if (!table)
        return NULL;
    table->name = name;
    struct ddl_parser options = *parser;
    ddl_skip(&options);
    do
        read_options(&options, table);
    while (ddl_take(&options, ","));
    add_items(parser, table, false);
    for (size_t i = 0; i < table->column_count; i++) {
        table->columns[i].origin = table->columns[i].name;
        table->columns[i].refilled = false;
    }
    return finish(parser, table);
}

/* A clause names a column as it was before the statement. MariaDB also lets it name one that the statement adds. */
static struct binlog_column *find_former(const struct binlog_table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].former && strcasecmp(table->columns[i].former, name) == 0)
            return &table->columns[i];
    return NULL;
}

static void remove_column(struct binlog_table *table, struct binlog_column *column)
{
    table->column_count--;
    memmove(column, column + 1, (size_t)(table->columns + table->column_count - column) * sizeof *column);
}

static void remove_key(struct binlog_table *table, struct binlog_key *key)
{
    if (!key)
        return;
    table->key_count--;
    memmove(key, key + 1, (size_t)(table->keys + table->key_count - key) * sizeof *key);
}

static void read_drop(struct alteration *alteration)
{
    struct ddl_parser *parser = alteration->parser;
    struct binlog_table *table = alteration->table;
    if (ddl_take_phrase(parser, "primary key")) {
        remove_key(table, table_find_key(table, "PRIMARY", false));
    } else if (ddl_take_phrase(parser, "system versioning")) {
        table->versioned = false;
    } else if (ddl_sees(parser, "foreign index key constraint")) {
        struct sql_token kind = ddl_next(parser);
        ddl_take(parser, "key");
        ddl_take_phrase(parser, "if exists");
        const char *name = ddl_take_name(parser);
        struct binlog_key *key = sql_token_is(kind, "index key") ? NULL : table_find_key(table, name, true);
        remove_key(table, key || sql_token_is(kind, "foreign") ? key : table_find_key(table, name, false));
    } else if (!ddl_take(parser, "check") && !ddl_take_phrase(parser, "period for")) {
        ddl_take(parser, "column");
        bool optional = ddl_take_phrase(parser, "if exists");
        struct binlog_column *column = find_former(table, ddl_take_name(parser));
        if (column)
            remove_column(table, column);
        else if (!optional)
            ddl_fail(parser);
    }
}

/* The first pass: all that is dropped, and the table's options. */
static void drop_and_set(struct alteration *alteration)
{
    struct ddl_parser *parser = alteration->parser;
    if (ddl_take(parser, "drop")) {
        read_drop(alteration);
    } else if (ddl_take_phrase(parser, "convert to")) {
        read_options(parser, alteration->table);
        alteration->converts_to = alteration->table->charset;
        if (!alteration->converts_to)
            ddl_fail(parser);
    } else if (ddl_take_phrase(parser, "add system versioning")) {
        alteration->table->versioned = true;
    } else if (ddl_sees(parser, OPTION_WORDS)) {
        read_options(parser, alteration->table);
    } else if (!ddl_sees(parser, "add change modify alter rename")) {
        ddl_fail(parser);
    }
}

struct column_change {
    const char *old_name;
    bool optional;
    struct column_declaration declared;
};

static struct column_change read_change(struct ddl_parser *parser, const struct binlog_table *table)
{
    bool renames = sql_token_is(ddl_next(parser), "change");
    ddl_take(parser, "column");
    struct column_change change = {.optional = ddl_take_phrase(parser, "if exists")};
    change.old_name = renames ? ddl_take_name(parser) : NULL;
    change.declared = ddl_read_column(parser, table);
    change.old_name = renames ? change.old_name : change.declared.column.name;
    return change;
}

static void replace_column(struct binlog_column *column, struct binlog_column by)
{
    by.origin = column->origin;
    by.former = column->former;
    by.refilled = column->refilled || by.generated || by.automatic > column->automatic;
    *column = by;
}

static void read_rename(struct ddl_parser *parser, struct binlog_table *table)
{
    if (!ddl_sees(parser, "column index key"))
        return;
    bool of_column = sql_token_is(ddl_next(parser), "column");
    bool optional = ddl_take_phrase(parser, "if exists");
    const char *old_name = ddl_take_name(parser);
    ddl_expect(parser, "to");
    struct binlog_column *column = of_column ? find_former(table, old_name) : NULL;
    struct binlog_key *key = of_column ? NULL : table_find_key(table, old_name, false);
    if (column || key)
        *(column ? &column->name : &key->name) = ddl_take_name(parser);
    else if (of_column && !optional)
        ddl_fail(parser);
}

/* The second pass: columns change where they stand. */
static void change_in_place(struct alteration *alteration)
{
    struct ddl_parser *parser = alteration->parser;
    if (ddl_sees(parser, "change modify")) {
        struct column_change change = read_change(parser, alteration->table);
        struct binlog_column *column = find_former(alteration->table, change.old_name);
        if (column)
            replace_column(column, change.declared.column);
    } else if (ddl_take(parser, "rename")) {
        read_rename(parser, alteration->table);
    }
}

/* A column that is dropped and added again stays in its keys, so those are pruned only at the end. */
static void rename_key_columns(struct binlog_table *table)
{
    for (size_t i = 0; i < table->key_count; i++) {
        struct binlog_key *key = &table->keys[i];
        for (size_t k = 0; k < key->column_count; k++) {
            const struct binlog_column *column = find_former(table, key->columns[k]);
            key->columns[k] = column ? column->name : key->columns[k];
        }
    }
}

static void prune_keys(struct binlog_table *table)
{
    for (size_t i = table->key_count; i-- > 0;) {
        struct binlog_key *key = &table->keys[i];
        size_t kept = 0;
        for (size_t k = 0; k < key->column_count; k++)
            if (table_find_column(table, key->columns[k]))
                key->columns[kept++] = key->columns[k];
        if (kept < key->column_count && (kept == 0 || key->kind == KEY_FOREIGN))
            remove_key(table, key);
        else
            key->column_count = kept;
    }
}

static void move_column(struct ddl_parser *parser, struct binlog_table *table)
{
    struct column_change change = read_change(parser, table);
    struct binlog_column *column = find_former(table, change.old_name);
    if (!column && (column = table_find_column(table, change.old_name)))
        replace_column(column, change.declared.column);
    if (!column) {
        if (!change.optional)
            ddl_fail(parser);
        return;
    }
    if (change.declared.first || change.declared.after) {
        struct binlog_column moved = *column;
        remove_column(table, column);
        place_column(parser, table, &moved, &change.declared);
    }
    ddl_add_column_keys(parser, &change.declared, table);
}

static void set_attribute(struct ddl_parser *parser, struct binlog_table *table)
{
    ddl_take(parser, "column");
    ddl_take_phrase(parser, "if exists");
    struct binlog_column *column = table_find_column(table, ddl_take_name(parser));
    if (!column)
        return;
    if (ddl_take_phrase(parser, "set default")) {
        ddl_read_default(parser, column);
    } else if (ddl_take_phrase(parser, "drop default")) {
        column->default_kind = DEFAULT_NONE;
        column->default_text = NULL;
    } else if (ddl_take(parser, "set")) {
        column->invisible = ddl_take(parser, "invisible");
    }
}

/* The third pass: new and moved columns take their places, in the order of their clauses. */
static void add_and_move(struct alteration *alteration)
{
    struct ddl_parser *parser = alteration->parser;
    if (ddl_take_phrase(parser, "add system versioning"))
        return;
    if (ddl_take(parser, "add")) {
        ddl_take(parser, "column");
        bool if_new = ddl_take_phrase(parser, "if not exists");
        (ddl_sees(parser, "(") ? add_items : add_item)(parser, alteration->table, if_new);
    } else if (ddl_sees(parser, "change modify")) {
        move_column(parser, alteration->table);
    } else if (ddl_take(parser, "alter") && !ddl_sees(parser, "index key check constraint")) {
        set_attribute(parser, alteration->table);
    }
}

static bool sees_moved_rows(struct ddl_parser ahead)
{
    return ddl_sees(&ahead, "truncate exchange discard import") || ddl_take_phrase(&ahead, "drop partition") ||
           (ddl_take(&ahead, "convert") && !ddl_sees(&ahead, "to"));
}

static void run_pass(struct alteration *alteration, const char *clauses, void (*apply)(struct alteration *alteration))
{
    struct ddl_parser *parser = alteration->parser;
    parser->at = parser->failed ? "" : clauses;
    do {
        alteration->moves_rows |= sees_moved_rows(*parser);
        if (ddl_ends_item(parser) || sees_moved_rows(*parser) || ddl_sees(parser, FINAL_WORDS) ||
            ddl_take_phrase(parser, "add partition"))
            return;
        apply(alteration);
        ddl_skip_item(parser);
    } while (ddl_take(parser, ","));
}

struct binlog_table *ddl_alter(struct ddl_parser *parser, const struct binlog_table *before, bool keeps_origins,
                               bool *moves_rows)
{
    struct binlog_table *table = table_copy(before, keeps_origins, parser->arena);
    if (!table)
        return NULL;
    for (size_t i = 0; i < table->column_count; i++)
        table->columns[i].former = table->columns[i].name;
    struct alteration alteration = {.parser = parser, .table = table};
    const char *clauses = parser->at;
    run_pass(&alteration, clauses, drop_and_set);
    run_pass(&alteration, clauses, change_in_place);
    rename_key_columns(table);
    run_pass(&alteration, clauses, add_and_move);
    prune_keys(table);
    for (size_t i = 0; alteration.converts_to && i < table->column_count; i++)
        if (table->columns[i].charset)
            ddl_set_charset(parser, &table->columns[i], alteration.converts_to);
    *moves_rows |= alteration.moves_rows;
    return finish(parser, table);
}
