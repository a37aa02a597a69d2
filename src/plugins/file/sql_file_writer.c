/* Changes as a script for the mysql client. It is a format on the ordinary file writer's life cycle. */
#include <stdlib.h>

#include "base/log.h"
#include "data/change_key.h"
#include "data/table_mark.h"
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
    buf_add_text(&script->text, script_start);
    return &script->base;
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
    static const char advice[] = "one script has the changes of all tables";
    const struct file_sink_config *names = config;
    if (!table_mark_refuse(host, "path", names->folder, advice, err) ||
        !table_mark_refuse(host, "fileName", names->prefix, advice, err))
        return NULL;
    struct file_sink *job = file_sink_new(config, host, err);
    if (!job)
        return NULL;
    struct script_format *format = ARENA_NEW(&job->arena, struct script_format, 1);
    if (format) {
        *format = (struct script_format){.base.calls = &calls, .rules = host->rules};
        job->format = &format->base;
        job->destination.store = local_store_open(host, err);
    } else {
        (void)err_no_memory(err);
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

#define FIELD(member) .offset = offsetof(struct file_sink_config, member)
/* clang-format off */
static const struct opt options[] = {
    {.name = "path", .type = OPT_STRING, FIELD(folder), .flags = OPT_REQUIRED | OPT_ADDRESS, .example = "\"/data/out\"",
     .help = "Folder of the script. It is made if it is missing."},
    {.name = "fileName", .type = OPT_STRING, FIELD(prefix), .flags = OPT_REQUIRED, .example = "\"changes\"",
     .help = "Start of the script's name. Each run adds a unique part; sorted names give the order of the runs."},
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
};
