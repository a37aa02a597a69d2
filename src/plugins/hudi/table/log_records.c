#include "plugins/hudi/table/log_records.h"

#include "base/log.h"
#include "format/parquet/parquet.h"

enum { BATCH_BYTES = 1 << 20 };

#define ORDERING_TYPES                                                                                             \
    "[\"null\",\"boolean\",\"int\",\"long\",\"float\",\"double\",\"bytes\",\"string\",\"int\",\"bytes\",\"long\"," \
    "\"long\"]"

struct reading {
    struct log_sink *sink;
    const struct schema *schema;
    struct arena arena, scratch;
    struct value *values;
    struct buf content;
};

struct memory_input {
    struct input input;
    struct bytes bytes;
};

enum delete_branch log_delete_branch(const struct avro_type *type)
{
    bool nullable;
    type = avro_sole_type(type, &nullable);
    if (!type || type->kind < AVRO_INT || type->kind == AVRO_BYTES || type->kind > AVRO_STRING)
        return BRANCH_NULL;
    return type->values == TYPE_DATE || type->values == TYPE_TIME ? BRANCH_NULL : (enum delete_branch)type->kind;
}

static bool differs(const struct field *stored, const struct field *wanted)
{
    return stored->type != wanted->type || (wanted->type == TYPE_DECIMAL && stored->scale != wanted->scale);
}

bool log_choose_columns(struct log_sink *sink, struct table_file *file, struct err *err)
{
    const struct schema *schema = &sink->table->columns.schema;
    size_t *chosen = ARENA_NEW(&file->arena, size_t, schema->count);
    if (!chosen)
        return err_no_memory(err);
    for (size_t i = 0; i < schema->count; i++) {
        const char *former = columns_former_name(&sink->table->columns, i);
        chosen[i] = sink->wanted[i] ? table_find(&file->schema, schema->fields[i].name) : ABSENT_COLUMN;
        if (former && sink->wanted[i] && chosen[i] == ABSENT_COLUMN)
            chosen[i] = table_find(&file->schema, former);
        sink->other_types |= chosen[i] != ABSENT_COLUMN && differs(&file->schema.fields[chosen[i]], &schema->fields[i]);
    }
    return table_choose(file, chosen, schema->count, err);
}

bool log_next_rows(struct log_sink *sink, struct table_file *file, struct batch *batch, bool *end, struct err *err)
{
    if (!table_next(file, batch, end, err))
        return false;
    if (batch->marked > 0) {
        memset(batch->fates, ROW_KEPT, batch->rows);
        batch->marked = 0;
        sink->other_types = true;
    }
    return true;
}

static bool give(struct reading *reading, bool deletes, struct err *err)
{
    if (!type_holds_bytes(reading->values[META_KEY].type))
        return err_set(err, ERR_FATAL, "a record has no key");
    bool ok = reading->sink->take(reading->sink, reading->values, deletes, err);
    if (reading->scratch.used > BATCH_BYTES)
        arena_reset(&reading->scratch);
    return ok;
}

static void clear_values(struct reading *reading)
{
    memset(reading->values, 0, reading->schema->count * sizeof *reading->values);
}

static size_t find_logged_column(const struct hudi_columns *columns, const char *name)
{
    size_t column = columns_find(columns, name);
    for (size_t i = 0; column == ABSENT_COLUMN && i < columns->former_count; i++)
        if (columns->former[i] && strcasecmp(columns->former[i], name) == 0)
            column = i;
    return column;
}

static bool read_avro_records(struct reading *reading, const char *schema_text, struct wire in, struct err *err)
{
    AUTO_ARENA arena = {0};
    const struct avro_type *record = avro_parse_schema(bytes_of(schema_text ? schema_text : ""), &arena, err);
    size_t *columns = record ? ARENA_NEW(&arena, size_t, record->count + 1) : NULL;
    if (!record)
        return false;
    if (!columns)
        return err_no_memory(err);
    if (record->kind != AVRO_RECORD || wire_be32(&in) < 2)
        return err_set(err, ERR_FATAL, "a block of records is of an unknown kind");
    for (size_t i = 0; i < record->count; i++) {
        struct field field = avro_member_field(&record->members[i]);
        size_t column = columns[i] = find_logged_column(&reading->sink->table->columns, field.name);
        if (column != ABSENT_COLUMN && !reading->sink->wanted[column])
            columns[i] = ABSENT_COLUMN;
        else if (column != ABSENT_COLUMN)
            reading->sink->other_types |= differs(&field, &reading->schema->fields[column]);
    }
    for (uint32_t left = wire_be32(&in); left > 0 && !in.failed; left--) {
        struct wire datum = wire_of(wire_take(&in, wire_be32(&in)));
        clear_values(reading);
        for (size_t i = 0; i < record->count; i++) {
            struct value unwanted, *value = columns[i] == ABSENT_COLUMN ? &unwanted : &reading->values[columns[i]];
            if (!avro_read_value(&datum, record->members[i].type, &reading->scratch, value, err))
                return false;
            reading->sink->other_types |= value != &unwanted && value->type == TYPE_BYTES &&
                                          reading->schema->fields[columns[i]].type != TYPE_BYTES;
        }
        if (!give(reading, false, err))
            return false;
    }
    return (!in.failed && wire_left(&in) == 0) || err_set(err, ERR_FATAL, "a block of records is damaged");
}

static struct value take_optional_text(struct wire *in)
{
    return avro_take_long(in) == 0 ? (struct value){0} : (struct value){TYPE_TEXT, {.bytes = avro_take_bytes(in)}};
}

/* Hudi heeds a delete's ordering value only if it has the same Java class as the record's, and is not the int 0. */
static bool take_ordering(struct reading *reading, const struct avro_type *branches, struct wire *in, struct err *err)
{
    size_t column = reading->sink->precombine;
    struct wire again = *in;
    struct value value;
    if (!avro_read_value(in, branches, &reading->scratch, &value, err))
        return false;
    if (column == ABSENT_COLUMN)
        return true;
    bool nullable;
    const struct avro_type *type = reading->sink->table->columns.record->members[column].type;
    int64_t branch = avro_take_long(&again);
    if (branch == BRANCH_NULL || branch != log_delete_branch(type) || (branch == BRANCH_INT && value.as.integer == 0))
        return true;
    return avro_read_value(&again, avro_sole_type(type, &nullable), &reading->scratch, &reading->values[column], err);
}

static bool read_deletes(struct reading *reading, struct wire in, struct err *err)
{
    const struct avro_type *branches = avro_parse_schema(bytes_of(ORDERING_TYPES), &reading->arena, err);
    if (!branches)
        return false;
    if (wire_be32(&in) != LOG_CONTENT_VERSION)
        return err_set(err, ERR_FATAL, "it has deletes in the form of a Hudi before 0.14; let Spark compact the table");
    (void)wire_be32(&in);
    for (uint64_t left = 0; !in.failed && (left > 0 || (left = avro_take_count(&in)) > 0); left--) {
        clear_values(reading);
        reading->values[META_KEY] = take_optional_text(&in);
        (void)take_optional_text(&in);
        if (!take_ordering(reading, branches, &in, err) || !give(reading, true, err))
            return false;
    }
    return (!in.failed && wire_left(&in) == 0) || err_set(err, ERR_FATAL, "a block of deletes is damaged");
}

static bool read_memory(struct input *input, uint64_t offset, char *out, size_t size, size_t *got, struct err *err)
{
    struct bytes all = ((struct memory_input *)input)->bytes;
    (void)err;
    offset = MIN_OF(offset, all.size);
    *got = MIN_OF(size, all.size - offset);
    memcpy(out, all.data + offset, *got);
    return true;
}

static bool read_parquet_records(struct reading *reading, struct bytes content, struct err *err)
{
    static const struct input_calls calls = {.read_at = read_memory};
    struct memory_input input = {{&calls, "a Parquet block", .local = true}, content};
    struct table_file *file = parquet_open(&input.input, content.size, (struct table_read_options){0}, err);
    struct batch batch = {0};
    bool ok = file && log_choose_columns(reading->sink, file, err);
    for (bool end = false; ok && !end;) {
        ok = batch_reset(&batch, reading->schema, SIZE_MAX, BATCH_BYTES, err);
        ok = ok && log_next_rows(reading->sink, file, &batch, &end, err);
        for (size_t row = 0; ok && row < batch.rows; row++) {
            for (size_t i = 0; i < reading->schema->count; i++)
                reading->values[i] = column_get(&batch.columns[i], row);
            ok = give(reading, false, err);
        }
    }
    batch_free(&batch);
    table_close(file);
    return ok;
}

static bool read_block(struct reading *reading, struct input *input, const struct log_block *block, struct err *err)
{
    if (block->type == LOG_HFILE || block->headers[HEADER_COMPACTED])
        return err_set(err, ERR_FATAL, "it has a block of HFile or of a log compaction; let Spark compact the table");
    if (!hudi_check_cancel(reading->sink->table, err) || !log_read_content(input, block, &reading->content, err))
        return false;
    struct bytes content = buf_bytes(&reading->content);
    if (block->type == LOG_PARQUET)
        return read_parquet_records(reading, content, err);
    return block->type == LOG_DELETES
               ? read_deletes(reading, wire_of(content), err)
               : read_avro_records(reading, block->headers[HEADER_SCHEMA], wire_of(content), err);
}

static bool is_rolled_back(const struct log_block *block, const struct log_blocks *own, const struct log_blocks *end)
{
    for (const struct log_blocks *file = own; file < end; file++) {
        for (size_t i = file == own ? (size_t)(block - own->items) : 0; i < file->count; i++) {
            const char *target = file->items[i].headers[HEADER_TARGET];
            if (file->items[i].type == LOG_COMMAND && target && strcmp(target, block->headers[HEADER_TIME]) == 0)
                return true;
        }
    }
    return false;
}

static bool commit_names(const struct json *commit, const struct data_file *file, uint64_t *size)
{
    const struct json *partitions = json_get(commit, "partitionToWriteStats");
    for (size_t p = 0; partitions && p < partitions->count; p++) {
        for (size_t i = 0; i < partitions->items[p].count; i++) {
            const struct json *stat = &partitions->items[p].items[i];
            const char *path = json_get_string(stat, "path");
            *size = (uint64_t)json_get_int(stat, "fileSizeInBytes", 0);
            if (path && strcmp(path_name(path), path_name(file->path)) == 0)
                return true;
        }
    }
    return false;
}

/* A writer that dies leaves a torn block, which readers pass over. In a file that a commit names, it is damage. */
static bool check_torn(const struct timeline *timeline, const struct data_file *file, const char *time, struct err *err)
{
    const struct instant *commit;
    for (size_t back = 0; (commit = timeline_commit_from_end(timeline, back)); back++) {
        AUTO_ARENA arena = {0};
        const struct json *content = timeline_read(timeline, commit, COMPLETED, &arena, err);
        uint64_t size;
        if (!content)
            return false;
        if (commit_names(content, file, &size) && (size >= file->size || (time && strcmp(time, commit->time) == 0)))
            return err_set(err, ERR_FATAL, "it is cut short or damaged, and holds rows of the commit %s", commit->time);
    }
    if (time && timeline_has_committed(timeline, time))
        log_warn("%s has a torn block of %s, which is passed over as Hudi's readers do", file->path, time);
    return true;
}

static bool read_file(struct reading *reading, const struct data_file *file, const struct log_blocks *own,
                      const struct log_blocks *end, struct err *err)
{
    const struct hudi_table *table = reading->sink->table;
    struct input *input = NULL;
    bool ok = own->count > 0 || check_torn(&table->timeline, file, NULL, err);
    for (size_t i = 0; ok && i < own->count; i++) {
        const struct log_block *block = &own->items[i];
        const char *time = block->headers[HEADER_TIME];
        if (block->type == LOG_CORRUPT) {
            ok = check_torn(&table->timeline, file, time, err);
        } else if (block->type != LOG_COMMAND && block->type != LOG_CDC && time &&
                   timeline_has_committed(&table->timeline, time) && !is_rolled_back(block, own, end)) {
            if (!input)
                input = table->store->calls->open(table->store, file->path, 0, err);
            ok = input && read_block(reading, input, block, err);
        }
    }
    input_close(input);
    return ok || err_wrap(err, "%s", file->path);
}

bool log_read_records(struct data_files logs, struct log_sink *sink, struct err *err)
{
    struct reading reading = {sink, .schema = &sink->table->columns.schema};
    struct log_blocks *blocks = ARENA_NEW(&reading.arena, struct log_blocks, logs.count + 1);
    reading.values = ARENA_NEW(&reading.arena, struct value, reading.schema->count);
    bool ok = (blocks && reading.values) || err_no_memory(err);
    for (size_t i = 0; ok && i < logs.count; i++)
        ok = log_list_file(sink->table->store, logs.items[i].path, logs.items[i].size, &reading.arena, &blocks[i], err);
    for (size_t i = 0; ok && i < logs.count; i++)
        ok = read_file(&reading, &logs.items[i], &blocks[i], blocks + logs.count, err);
    buf_free(&reading.content);
    arena_free(&reading.scratch);
    arena_free(&reading.arena);
    return ok;
}
