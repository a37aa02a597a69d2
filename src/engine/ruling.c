#include "engine/ruling.h"

#include "base/json/write.h"
#include "data/definition.h"
#include "data/table_mark.h"
#include "engine/survey.h"
#include "rules/definition.h"

bool ruling_check_entry(const struct transfer *transfer, struct err *err)
{
    const struct table_rules *rules = transfer->entry->rules;
    if (rules && transfer->reader->gives_changes)
        return err_set(err, ERR_CONFIG, "job.tables: %s gives changes, whose rules stand in its own `tables`",
                       transfer->reader->plugin.name);
    return !rules || transfer->index > 0 || rules_check(rules, &transfer->reader_host.host, err);
}

/* A file is known by its name up to the first dot, unless the entry names its source. */
static struct table_name name_table(const struct surveyed_reader *reader, const struct table *table, size_t index,
                                    struct arena *arena)
{
    struct table_name name = {0};
    if (reader->plugin->name_table)
        reader->plugin->name_table(reader->job, index, &name);
    if (!name.table)
        name.table = table->schema->table_name ? table->schema->table_name : reader->entry->source_name;
    if (!name.table) {
        const char *slash = strrchr(table->name, '/'), *own = slash ? slash + 1 : table->name;
        name.table = arena_copy(arena, own, strcspn(own, "."));
    }
    return name;
}

static bool apply_rules(const struct surveyed_reader *reader, const struct table *table, size_t index,
                        struct rule_uses *uses, struct ruled_table *ruled, struct arena *arena, struct err *err)
{
    struct table_name name = name_table(reader, table, index, arena);
    if (!name.table)
        return err_no_memory(err);
    if (!rules_apply(uses, name, table->schema, reader->host, ruled, arena, err))
        return false;
    if (ruled->where && !reader->plugin->filter)
        return err_set(err, ERR_CONFIG, "job.tables: `where` is SQL, and %s is in no database; `drop` filters any rows",
                       name.table);
    return true;
}

static bool check_formulas(struct transfer *transfer, size_t index, const struct mapping *mapping, struct err *err)
{
    struct table_definition definition;
    if (!mapping || !transfer->reader->define || !mapping_has_masks(mapping))
        return true;
    if (!definition_from_schema(&definition, mapping->source, &transfer->arena, err))
        return false;
    if (!transfer->reader->define(transfer->reader_job, index, 0, &definition, err))
        return false;
    return mapping_check_formulas(mapping, &definition, transfer->source.tables[index].name, err);
}

/* A writer that names its table itself would pass over a rule's `target` in silence. */
static bool check_target_is_used(const char *writer_text, const char *target, struct err *err)
{
    return !target || strstr(writer_text, TABLE_MARK) || strstr(writer_text, "\"table\":[\"*\"]") ||
           strstr(writer_text, target) ||
           err_set(err, ERR_CONFIG,
                   "job.tables: the target %s is what " TABLE_MARK " stands for, and the writer has no " TABLE_MARK,
                   target);
}

/* The table as the rules give it. One that they cannot be applied to has no columns, like one that cannot be read. */
static bool set_source(struct transfer *transfer, struct pipeline *pipeline, bool applied, struct err *err)
{
    const struct ruled_table *ruled = &pipeline->ruled;
    if (applied && !ruled->mapping && !ruled->target)
        return true;
    struct table *table = ARENA_NEW(&transfer->arena, struct table, 1);
    struct schema *schema = ARENA_NEW(&transfer->arena, struct schema, 1);
    if (!table || !schema)
        return err_no_memory(err);
    if (applied)
        *schema = ruled->mapping ? ruled->mapping->result : *pipeline->read->schema;
    schema->table_name = ruled->target ? ruled->target : pipeline->read->schema->table_name;
    schema->origin = pipeline->read->schema->origin;
    *table = (struct table){pipeline->read->name, schema};
    pipeline->source = table;
    return true;
}

static bool rule_table(struct transfer *transfer, struct pipeline *pipeline, size_t index, struct rule_uses *uses,
                       const char *writer_text, struct err *err)
{
    const struct surveyed_reader reader = {transfer->entry, transfer->reader, transfer->reader_job,
                                           &transfer->reader_host.host};
    struct ruled_table *ruled = &pipeline->ruled;
    if (!apply_rules(&reader, pipeline->read, index, uses, ruled, &transfer->arena, err))
        return false;
    if (transfer_failure_of(transfer, index))
        return true;
    if (!check_target_is_used(writer_text, ruled->target, err))
        return false;
    if (ruled->where && !transfer->reader->filter(transfer->reader_job, index, ruled->where, err))
        return false;
    transfer->source.filtered |= ruled->where || (ruled->mapping && ruled->mapping->drop_count > 0);
    return check_formulas(transfer, index, ruled->mapping, err);
}

static bool rule_tables(struct transfer *transfer, struct pipeline *pipelines, struct rule_uses *uses, struct err *err)
{
    AUTO_BUF writer_text = {0};
    json_write(&writer_text, transfer->entry->writer.parameters, 0);
    struct err first = {0};
    for (size_t i = 0; i < transfer->source.table_count; i++) {
        bool applied = rule_table(transfer, &pipelines[i], i, uses, buf_text(&writer_text), err);
        if (!applied && !transfer_give_up(transfer, i, err))
            return false;
        if (!applied && first.kind == ERR_NONE)
            first = *err;
        if (!applied)
            pipelines[i].ruled.mapping = NULL;
        if (!set_source(transfer, &pipelines[i], applied, err))
            return false;
    }
    if (transfer->run->job->entry_count > 1 || rule_uses_check(uses, err))
        return true;
    /* The rules that such a table had not yet come to only seem unused. */
    if (first.kind != ERR_NONE)
        *err = first;
    return false;
}

bool ruling_apply(struct transfer *transfer, struct pipeline *pipelines, struct err *err)
{
    if (!transfer->entry->rules)
        return true;
    struct rule_uses *uses = rule_uses_new(transfer->entry->rules);
    bool ok = uses ? rule_tables(transfer, pipelines, uses, err) : err_no_memory(err);
    rule_uses_free(uses);
    return ok;
}

struct job_check {
    struct rule_uses *uses;
    struct err unread; /* Of the first source that could not be described. */
};

static bool note_source(void *context, const struct surveyed_reader *reader, struct err *err)
{
    struct job_check *check = context;
    struct source source = {0};
    AUTO_ARENA arena = {0};
    if (!reader->plugin->describe(reader->job, &source, err)) {
        if (check->unread.kind == ERR_NONE)
            check->unread = *err;
        return err->kind != ERR_CANCELLED;
    }
    for (size_t i = 0; i < source.table_count; i++)
        if (!apply_rules(reader, &source.tables[i], i, check->uses, &(struct ruled_table){0}, &arena, err))
            return false;
    return true;
}

bool ruling_check_job(const struct run_context *run, struct err *err)
{
    const struct job *job = run->job;
    if (job->entry_count < 2 || !job->entries[0].rules)
        return true;
    struct job_check check = {.uses = rule_uses_new(job->entries[0].rules)};
    bool ok = check.uses ? survey_readers(run, note_source, &check, err) : err_no_memory(err);
    if (ok && !rule_uses_check(check.uses, err)) {
        ok = false;
        if (check.unread.kind != ERR_NONE)
            err_prefix(err, "not every source can be read (%.300s)", check.unread.text);
    }
    rule_uses_free(check.uses);
    return ok;
}
