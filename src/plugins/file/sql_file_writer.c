/* Changes as a script for the mysql client. It is a format on the ordinary file writer's life cycle. */
#include <stdlib.h>

#include "base/log.h"
#include "data/change_key.h"
#include "data/row_spool.h"
#include "data/value_text.h"
#include "format/text/lines.h"
#include "plugins/file/file.h"
#include "plugins/file/file_sink.h"

/* Whatever the session's settings, the literals below mean what they say, and a script cut short changes nothing. */
static const char script_start[] =
    "SET NAMES utf8mb4;\n"
    "SET sql_mode = TRIM(BOTH ',' FROM REPLACE(REPLACE(CONCAT(@@sql_mode, ',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'), "
    "'NO_BACKSLASH_ESCAPES', ''), ',,', ','));\n"
    "BEGIN;\n";

struct script_table {
    struct change_table base;
    const char *sql_name;
    const struct assignment *assignments;
    size_t assignment_count;
};

/* A task's changes. With "@table" they are sorted by table first, so that only one script is open at a time. */
struct script_task {
    struct file_sink *job;
    size_t index;
    struct encoded_file *file;
    struct sorter *sorter;
    struct sort_buffer *sort_buffer;
    uint64_t statements;
};

struct script_format {
    struct write_format base;
    const struct text_rules *rules;
};

struct script {
    struct encoder base;
    const struct text_rules *rules;
    struct output *output;
    struct buf text;
    /* The change that is being written. */
    const struct batch *batch;
    const struct script_table *table;
    size_t row;
};

static void add_name(struct buf *out, const char *name)
{
    buf_add_quoted(out, bytes_of(name), '`');
}

static void add_literal(struct script *script, struct value value)
{
    struct buf *out = &script->text;
    if (value.type == TYPE_INSTANT)
        zone_to_local(text_rules_zone(script->rules, NULL), &value.as.datetime);
    value.type = value.type == TYPE_INSTANT ? TYPE_TIMESTAMP : value.type;
    if (value.type == TYPE_NULL) {
        buf_add_text(out, "NULL");
    } else if (value.type == TYPE_BYTES) {
        buf_add_text(out, "X'");
        buf_add_hex(out, value.as.bytes);
        buf_add_char(out, '\'');
    } else if (value.type <= TYPE_UINT ||
               (value.type == TYPE_DECIMAL && is_digit(value.as.bytes.data[value.as.bytes.size - 1]))) {
        value_format_canonical(out, value);
    } else if (type_holds_bytes(value.type)) {
        buf_add(out, "b", value.type == TYPE_BITS);
        lines_add_mysql_text(out, value.as.bytes);
    } else {
        buf_add_char(out, '\'');
        value_format_canonical(out, value);
        buf_add_char(out, '\'');
    }
}

static void add_pair(struct script *script, const char *before, size_t field, const char *relation,
                     const struct column *column)
{
    buf_add_text(&script->text, before);
    add_name(&script->text, script->batch->schema->fields[field].name);
    buf_add_text(&script->text, relation);
    add_literal(script, column_get(column, script->row));
}

static void add_settings(struct script *script, bool with_key)
{
    const struct batch *batch = script->batch;
    const char *before = " ";
    for (size_t i = 0; i < batch->schema->count; i++) {
        if (!batch->changes.present[i][script->row] || (!with_key && schema_is_key(batch->schema, i)))
            continue;
        add_pair(script, before, i, " = ", &batch->columns[i]);
        before = ", ";
    }
    for (size_t i = 0; i < script->table->assignment_count; i++, before = ", ") {
        buf_add_text(&script->text, before);
        add_name(&script->text, script->table->assignments[i].column);
        buf_printf(&script->text, " = %s", script->table->assignments[i].sql);
    }
    if (before[0] == ' ') /* The statement needs at least one assignment. */
        add_pair(script, before, batch->schema->key[0], " = ", &batch->columns[batch->schema->key[0]]);
}

static void add_match(struct script *script, bool old)
{
    const struct batch *batch = script->batch;
    bool keyless = script->table->base.keyless;
    for (size_t k = 0; k < batch->schema->key_count; k++) {
        size_t field = batch->schema->key[k];
        const struct column *column = old ? &batch->changes.old_key[k] : &batch->columns[field];
        buf_add_text(&script->text, k > 0 ? " AND " : " WHERE ");
        if (keyless && column->types[script->row] == TYPE_JSON) {
            /* MySQL would take the literal for a JSON string, and find no row. Two paths give an array, since MariaDB
             * strips a lone string of its quotes on one side only. */
            add_pair(script, "JSON_EXTRACT(", field, ", '$', '$') <=> JSON_EXTRACT(", column);
            buf_add_text(&script->text, ", '$', '$')");
        } else {
            add_pair(script, "", field, keyless ? " <=> " : " = ", column);
        }
    }
    /* Among rows that a collation finds equal, such as 'a' and 'A', the very same one comes first. */
    for (size_t k = 0, count = 0; keyless && k < batch->schema->key_count; k++) {
        size_t field = batch->schema->key[k];
        const struct column *column = old ? &batch->changes.old_key[k] : &batch->columns[field];
        if (column->types[script->row] != TYPE_TEXT)
            continue;
        add_pair(script, count++ > 0 ? ", HEX(CONVERT(" : " ORDER BY HEX(CONVERT(", field, " USING utf8mb4)) = HEX(",
                 column);
        buf_add_text(&script->text, ") DESC");
    }
    buf_add_text(&script->text, keyless ? " LIMIT 1" : "");
}

/* MySQL updates whichever row has any of the unique values. If that row has another key, a subquery of two rows makes
 * the statement fail, and with it the script. */
static void add_key_guard(struct script *script)
{
    const struct schema *schema = script->batch->schema;
    AUTO_BUF first = {0};
    add_name(&first, schema->fields[schema->key[0]].name);
    buf_printf(&script->text, " %s = IF(", buf_text(&first));
    for (size_t k = 0; k < schema->key_count; k++)
        add_pair(script, k > 0 ? " AND " : "", schema->key[k], " = ", &script->batch->columns[schema->key[k]]);
    buf_printf(&script->text, ", %1$s, (SELECT %1$s UNION ALL SELECT %1$s)),", buf_text(&first));
    script->text.failed |= first.failed;
}

static void add_statement(struct script *script)
{
    const struct batch *batch = script->batch;
    struct buf *out = &script->text;
    enum row_operation operation = (enum row_operation)batch->changes.operations[script->row];
    if (operation == ROW_INSERT) {
        buf_printf(out, "INSERT INTO %s SET", script->table->sql_name);
        add_settings(script, true);
        if (!script->table->base.keyless) {
            buf_add_text(out, " ON DUPLICATE KEY UPDATE");
            add_key_guard(script);
            add_settings(script, false);
        }
    } else if (operation == ROW_UPDATE || operation == ROW_REKEY) {
        buf_printf(out, "UPDATE %s SET", script->table->sql_name);
        add_settings(script, operation == ROW_REKEY);
        add_match(script, operation == ROW_REKEY);
    } else {
        buf_printf(out, "DELETE FROM %s", script->table->sql_name);
        if (operation == ROW_DELETE)
            add_match(script, false);
        for (size_t i = 0, count = 0; operation == ROW_TRUNCATE && i < batch->schema->count; i++)
            if (batch->changes.present[i][script->row])
                add_pair(script, count++ > 0 ? " AND " : " WHERE ", i, " = ", &batch->columns[i]);
    }
    buf_add_text(out, ";\n");
}

static bool flush(struct script *script, struct err *err)
{
    bool ok = buf_ok(&script->text, err) && script->output->calls->write(script->output, buf_bytes(&script->text), err);
    buf_clear(&script->text);
    return ok;
}

static bool write_batch(struct encoder *encoder, struct batch *batch, struct err *err)
{
    struct script *script = (struct script *)encoder;
    script->batch = batch;
    script->table = (const struct script_table *)batch->changes.table;
    for (script->row = 0; script->row < batch->rows; script->row++)
        add_statement(script);
    return flush(script, err);
}

static bool finish_script(struct encoder *encoder, struct err *err)
{
    buf_add_text(&((struct script *)encoder)->text, "COMMIT;\n");
    return flush((struct script *)encoder, err);
}

static void close_script(struct encoder *encoder)
{
    buf_free(&((struct script *)encoder)->text);
    free(encoder);
}

static struct encoder *open_script(const struct write_format *format, struct output *output,
                                   const struct schema *schema, struct err *err)
{
    static const struct encoder_calls calls = {.write = write_batch, .finish = finish_script, .close = close_script};
    (void)schema;
    struct script *script = malloc(sizeof *script);
    if (!script) {
        (void)err_no_memory(err);
        return NULL;
    }
    *script =
        (struct script){.base = {&calls}, .rules = ((const struct script_format *)format)->rules, .output = output};
    if (output->calls->write(output, bytes_of(script_start), err))
        return &script->base;
    close_script(&script->base);
    return NULL;
}

static bool takes_any_schema(const struct write_format *format, const struct schema *schema, struct err *err)
{
    (void)format, (void)schema, (void)err;
    return true;
}

static void *create_job(const void *config, const struct host *host, struct err *err)
{
    static const struct write_format_calls calls = {.check = takes_any_schema, .open = open_script};
    if (!host->changes) {
        err_record(
            err, ERR_CONFIG,
            "%s: sqlfilewriter takes the changes of cdcreader; for rows, txtfilewriter has \"fileFormat\": \"sql\"",
            host->path);
        return NULL;
    }
    struct file_sink *job = file_sink_new(config, host, err);
    if (!job)
        return NULL;
    struct script_format *format = ARENA_NEW(&job->arena, struct script_format, 1);
    if (!format) {
        (void)err_no_memory(err);
    } else if (sink_targets_check_names(job, err)) {
        *format = (struct script_format){.base.calls = &calls, .rules = host->rules};
        job->format = &format->base;
        job->destination.store = local_store_open(host, err);
    }
    if (job->destination.store)
        return job;
    file_sink_close(job);
    return NULL;
}

static bool add_field(struct schema *schema, const char *name, struct arena *arena)
{
    if (schema_find_field(schema, name) == NO_FIELD)
        schema->fields[schema->count++] = (struct field){.name = arena_string(arena, name)};
    return schema->fields[schema->count - 1].name != NULL;
}

/* Nothing is known of the tables, so all keep their order, and have whatever columns come. */
static bool find_table(void *self, const struct table_request *request, struct change_table **found, struct err *err)
{
    struct arena *arena = &((struct file_sink *)self)->arena;
    struct script_table *table = ARENA_NEW(arena, struct script_table, 1);
    struct schema schema = {.fields = ARENA_NEW(arena, struct field, request->field_count + request->key.count),
                            .named = true};
    bool ok = table && schema.fields;
    for (size_t i = 0; ok && i < request->field_count + request->key.count; i++)
        ok = add_field(
            &schema, i < request->field_count ? request->fields[i].name : request->key.items[i - request->field_count],
            arena);
    const char *name = arena_string(arena, request->name);
    AUTO_BUF quoted = {0};
    add_name(&quoted, request->name);
    if (!ok || !name)
        return err_no_memory(err);
    *table = (struct script_table){{.name = name, .schema = schema, .order = ORDER_STRICT, .takes_any_column = true},
                                   request->named_by_job ? name : buf_keep(&quoted, arena, err),
                                   request->assignments,
                                   request->assignment_count};
    *found = &table->base;
    ok = table->sql_name && (request->key.count > 0 ? change_key_set(&table->base.schema, request->key, arena, err)
                                                    : change_key_guess(&table->base, request, arena, err));
    if (ok && table->base.keyless && schema.count > 0)
        log_warn("neither the job nor the messages name a key for %s, so its statements match whole rows", name);
    return ok;
}

static void close_task(void *self)
{
    struct script_task *task = self;
    encoded_file_drop(&task->file);
    sorter_free(task->sorter);
    free(task);
}

static bool start_task(struct script_task *task, struct err *err)
{
    if (!sink_targets_follow_tables(task->job)) {
        task->file =
            encoded_file_open(&task->job->targets->maker, (struct output_name){NULL, task->index, ""}, NULL, err);
        return task->file != NULL;
    }
    task->sorter = row_spool_new(1, err);
    if (task->sorter)
        task->sort_buffer = sorter_take_buffer(task->sorter, err);
    return task->sort_buffer != NULL;
}

static void *open_task(void *job, const struct write_task *given, struct err *err)
{
    struct script_task *task = malloc(sizeof *task);
    if (!task) {
        (void)err_no_memory(err);
        return NULL;
    }
    *task = (struct script_task){job, .index = given->index};
    if (start_task(task, err))
        return task;
    close_task(task);
    return NULL;
}

static bool write_changes(void *self, struct batch *batch, struct err *err)
{
    struct script_task *task = self;
    if (task->file)
        return encoded_file_write(task->file, batch, err);
    struct script script = {
        .rules = task->job->host->rules, .batch = batch, .table = (const struct script_table *)batch->changes.table};
    struct bytes table = bytes_of(script.table->base.name);
    bool ok = true;
    for (; ok && script.row < batch->rows; script.row++) {
        script.text.size = 0;
        add_statement(&script);
        ok = buf_ok(&script.text, err) &&
             sorter_add(task->sort_buffer, 0, (struct sort_record){table, buf_bytes(&script.text), task->statements++},
                        err);
    }
    buf_free(&script.text);
    return ok;
}

/* Two tables' names may give one file name, so each script has a number of its own. */
static bool start_script(struct script_task *task, const char *table, size_t number, struct err *err)
{
    struct sink_target target;
    if (!encoded_file_finish(&task->file, err) || !sink_target_name(task->job, table, &target, err))
        return false;
    if (!file_sink_stage(task->job, &target, 0, err))
        return false;
    task->file = encoded_file_open(&target.maker, (struct output_name){NULL, number, ""}, NULL, err);
    return task->file != NULL;
}

static bool write_scripts(struct script_task *task, struct sort_cursor *statements, struct err *err)
{
    enum { WRITE_BYTES = 256 << 10 };
    AUTO_BUF table = {0};
    AUTO_BUF text = {0};
    for (size_t scripts = 0;;) {
        const struct sort_record *record;
        if (!sorter_next(statements, &record, err))
            return false;
        bool same = record && task->file && bytes_equal(record->key, buf_bytes(&table));
        if (task->file && (!same || text.size >= WRITE_BYTES)) {
            if (!buf_ok(&text, err) || !encoded_file_add(task->file, buf_bytes(&text), err))
                return false;
            text.size = 0;
        }
        if (!record)
            return true;
        if (!same) {
            buf_set(&table, record->key);
            if (!buf_ok(&table, err) || !start_script(task, buf_text(&table), scripts++, err))
                return false;
        }
        buf_add_bytes(&text, record->payload);
    }
}

static bool commit_task(void *self, const struct progress *progress, enum durability *durability, struct err *err)
{
    (void)progress;
    struct script_task *task = self;
    *durability = COMMIT_DEFERRED;
    if (task->sorter) {
        sorter_return_buffer(task->sort_buffer);
        sorter_seal(task->sorter);
        struct sort_cursor *statements = sorter_open(task->sorter, 0, err);
        bool written = statements && write_scripts(task, statements, err);
        sorter_close(statements);
        if (!written)
            return false;
    }
    return encoded_file_finish(&task->file, err);
}

#define FIELD(member) .offset = offsetof(struct file_sink_config, member)
/* clang-format off */
static const struct opt options[] = {
    {.name = "path", .type = OPT_STRING, FIELD(folder), .flags = OPT_REQUIRED | OPT_ADDRESS, .example = "\"/data/out\"",
     .help = "Folder of the script. It is made if it is missing."},
    {.name = "fileName", .type = OPT_STRING, FIELD(prefix), .flags = OPT_REQUIRED, .example = "\"changes\"",
     .help = "Start of the script's name. Each run adds a unique part; sorted names give the order of the runs. "
             "With @table here or in path, each table that has changes gets a script of its own."},
    {.name = "writeMode", .type = OPT_CHOICE, FIELD(mode), .fallback = "append",
     .choices = (const char *const[]){"truncate", "append", "nonConflict", NULL},
     .help = "Whether this fileName's earlier scripts are removed, kept, or an error."},
    {.name = "suffix", .type = OPT_STRING, FIELD(suffix), .fallback = ".sql", .help = "End of the script's name."},
    {.name = "compress", .type = OPT_STRING, FIELD(compress), .help = "gzip, bzip2, zstd, zip or none."},
    {0},
};
/* clang-format on */

const struct writer_plugin sql_file_writer = {
    .plugin = {.kind = PLUGIN_WRITER,
               .name = "sqlfilewriter",
               .summary = "Writes the changes of cdcreader as a MySQL script.",
               .options = options,
               .config_size = sizeof(struct file_sink_config)},
    .create = create_job,
    .find_table = find_table,
    FILE_SINK_CALLS,
    .prepare = file_sink_prepare,
    .finish = file_sink_finish,
    .abort = file_sink_abort,
    .close = file_sink_close,
    .open = open_task,
    .write = write_changes,
    .commit = commit_task,
    .close_task = close_task,
};
