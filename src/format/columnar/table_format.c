#include "format/columnar/table_format.h"

#include <stdlib.h>

#include "base/number/number.h"
#include "data/coerce/widening.h"

struct table_format {
    struct read_format format;
    struct table_format_config config;
    struct arena *arena;
    const char *first_file; /* The file that the schema was taken from; NULL until then. */
};

struct table_decoder {
    struct decoder decoder;
    struct table_format *format;
    struct table_file *file;
    size_t *columns; /* The file's column for each of the schema's; NULL until they are matched. */
};

static bool is_ignored(const char *list, size_t position)
{
    uint64_t listed;
    for (struct bytes rest = bytes_of(list ? list : ""), part; bytes_next_part(&rest, ',', &part);)
        if (uint_parse(bytes_trim(part), &listed) && listed == position)
            return true;
    return false;
}

static const char *name_sought(const struct table_format_config *config, const struct pick *pick)
{
    if (pick->column.source == FROM_HEADER || (config->by_name && pick->column.name))
        return pick->column.name;
    return pick->column.index < config->names.count ? config->names.items[pick->column.index] : NULL;
}

static bool find_pick(const struct table_format_config *config, const struct pick *pick, const struct table_file *file,
                      size_t *column, struct err *err)
{
    const char *name = name_sought(config, pick), *path = file->ranges.input->name;
    *column = ABSENT_COLUMN;
    if (pick->column.source == FROM_CONSTANT || (pick->index && is_ignored(config->ignored, pick->column.index)))
        return true;
    if (name)
        *column = table_find(&file->schema, name);
    else if (pick->column.index < file->schema.count)
        *column = pick->column.index;
    if (*column != ABSENT_COLUMN || config->absent_as_null)
        return true;
    const char *advice = "supportAddMiddleColumn reads it as NULL";
    if (name)
        return err_set(err, ERR_CONFIG, "%s: %s has no column \"%s\"; %s", pick->path, path, name, advice);
    return err_set(err, ERR_CONFIG, "%s: %s has %zu columns, so none at index %zu; %s", pick->path, path,
                   file->schema.count, pick->column.index, advice);
}

/* With "*", every file must have the first one's columns, and no others, which would be lost. */
static bool find_all(const struct table_format *format, const struct table_file *file, size_t *columns, struct err *err)
{
    const struct schema *wanted = &format->format.schema, *found = &file->schema;
    const char *path = file->ranges.input->name;
    for (size_t i = 0; i < wanted->count; i++) {
        const char *name = wanted->fields[i].name;
        columns[i] = i < found->count && strcmp(found->fields[i].name, name) == 0 ? i : table_find(found, name);
        if (columns[i] == ABSENT_COLUMN && !format->config.absent_as_null && !format->format.merges)
            return err_set(err, ERR_FATAL,
                           "%s has no column \"%s\", as %s does; supportAddMiddleColumn reads it as NULL", path, name,
                           format->first_file);
    }
    for (size_t column = 0; column < found->count; column++) {
        bool read = column < wanted->count && columns[column] == column;
        for (size_t i = 0; !read && i < wanted->count; i++)
            read = columns[i] == column;
        if (!read)
            return err_set(err, ERR_FATAL,
                           "%s has a column \"%s\" that %s lacks; list the columns that you want in column", path,
                           found->fields[column].name, format->first_file ? format->first_file : "the schema");
    }
    return true;
}

static bool match_columns(struct table_decoder *self, size_t count, struct err *err)
{
    const struct table_format_config *config = &self->format->config;
    if (!(self->columns = ARENA_NEW(&self->file->arena, size_t, count)))
        return err_no_memory(err);
    if (config->picks.count == 0)
        return find_all(self->format, self->file, self->columns, err);
    for (size_t i = 0; i < count; i++)
        if (!find_pick(config, &config->picks.items[i], self->file, &self->columns[i], err))
            return false;
    return true;
}

/* `own` is the file's field, or NULL. */
static struct field picked_field(const struct pick *pick, const struct field *own)
{
    const struct text_column *column = &pick->column;
    struct field field = {.type = column->constant.type != TYPE_NULL ? column->constant.type : column->type};
    if (own && pick_keeps(pick, own->type))
        field = *own;
    field.name = column->name ? column->name : own ? own->name : NULL;
    return field;
}

static bool build_schema(struct table_format *format, const struct table_decoder *sample, struct err *err)
{
    const struct picks *picks = &format->config.picks;
    struct schema *schema = &format->format.schema;
    *schema = (struct schema){.count = picks->count > 0 || !sample ? picks->count : sample->file->schema.count};
    if (!(schema->fields = ARENA_NEW(format->arena, struct field, schema->count)))
        return err_no_memory(err);
    schema->named = schema->count > 0;
    for (size_t i = 0; i < schema->count; i++) {
        size_t column = !sample ? ABSENT_COLUMN : picks->count > 0 ? sample->columns[i] : i;
        const struct field *own = column == ABSENT_COLUMN ? NULL : &sample->file->schema.fields[column];
        struct field *field = &schema->fields[i];
        *field = picked_field(picks->count > 0 ? &picks->items[i] : &(struct pick){0}, own);
        schema->named = schema->named && field->name;
        field->flags &= ~(unsigned)FIELD_NOT_NULL; /* Later files may differ. */
        field->name = field->name ? arena_string(format->arena, field->name) : arena_printf(format->arena, "c%zu", i);
        if (!field->name || (field->declared && !(field->declared = arena_string(format->arena, field->declared))))
            return err_no_memory(err);
    }
    return true;
}

static bool is_real(enum type type)
{
    return type == TYPE_FLOAT || type == TYPE_DOUBLE;
}

/* A field that holds the values of both. Where no other type does, that is text. */
static struct field merged_field(const struct field *known, const struct field *other)
{
    struct field wider, unused;
    bool widens = field_widen(known, other, &wider) != WIDENING_NONE;
    if (widens || known->type == TYPE_NULL)
        return widens ? wider : *other;
    if (other->type == known->type || other->type == TYPE_NULL || field_widen(other, known, &unused) != WIDENING_NONE)
        return *known;
    bool numbers = type_is_number(known->type) && type_is_number(other->type);
    if (numbers && !is_real(known->type) && !is_real(other->type))
        return *known;
    bool has_decimal = known->type == TYPE_DECIMAL || other->type == TYPE_DECIMAL;
    return (struct field){.type = numbers && !has_decimal ? TYPE_DOUBLE : TYPE_TEXT};
}

static size_t count_shared(const struct schema *schema, const struct schema *other)
{
    size_t shared = 0;
    for (size_t i = 0; i < other->count; i++)
        shared += (i < schema->count && strcmp(schema->fields[i].name, other->fields[i].name) == 0) ||
                  table_find(schema, other->fields[i].name) != ABSENT_COLUMN;
    return shared;
}

/* The parts of one table may have gained columns. Files that each have some of their own are of two tables. */
static bool merge_schema(struct table_format *format, const struct table_file *file, struct err *err)
{
    struct schema *schema = &format->format.schema;
    const struct schema *own = &file->schema;
    size_t shared = count_shared(schema, own);
    if (shared < own->count && shared < schema->count)
        return err_set(err, ERR_FATAL, "%s and %s each have columns that the other lacks; copy them one at a time",
                       format->first_file, file->ranges.input->name);
    if (shared < own->count) {
        struct field *fields = ARENA_NEW(format->arena, struct field, schema->count + own->count);
        if (!fields)
            return err_no_memory(err);
        schema->fields = memcpy(fields, schema->fields, schema->count * sizeof *fields);
    }
    for (size_t i = 0; i < own->count; i++) {
        const struct field *field = &own->fields[i];
        size_t at =
            i < schema->count && strcmp(schema->fields[i].name, field->name) == 0 ? i : table_find(schema, field->name);
        bool added = at == ABSENT_COLUMN;
        struct field *known = &schema->fields[added ? schema->count++ : at];
        struct field merged = added ? *field : merged_field(known, field);
        merged.name = added ? arena_string(format->arena, field->name) : known->name;
        merged.flags &= ~(unsigned)FIELD_NOT_NULL;
        if (merged.declared && (added || merged.declared != known->declared))
            merged.declared = arena_string(format->arena, merged.declared);
        if (!merged.name)
            return err_no_memory(err);
        *known = merged;
    }
    return true;
}

static bool describe(struct decoder *decoder, bool *known, struct err *err)
{
    struct table_decoder *self = (struct table_decoder *)decoder;
    struct table_format *format = self->format;
    *known = self->file->schema.count > 0;
    if (!*known)
        return true;
    if (format->first_file)
        return merge_schema(format, self->file, err);
    size_t count = format->config.picks.count;
    if ((count > 0 && !match_columns(self, count, err)) || !build_schema(format, self, err))
        return false;
    return (format->first_file = arena_string(format->arena, self->file->ranges.input->name)) || err_no_memory(err);
}

static bool choose_columns(struct table_decoder *self, struct err *err)
{
    size_t count = self->format->format.schema.count;
    return self->file->slots || self->file->part_count == 0 ||
           (match_columns(self, count, err) && table_choose(self->file, self->columns, count, err));
}

static bool next(struct decoder *decoder, struct batch *batch, bool *end, struct err *err)
{
    struct table_decoder *self = (struct table_decoder *)decoder;
    if (!choose_columns(self, err) || !table_next(self->file, batch, end, err))
        return false;
    for (size_t i = 0; batch->rows > 0 && i < batch->schema->count; i++) {
        const struct field *own =
            self->columns[i] == ABSENT_COLUMN ? NULL : &self->file->schema.fields[self->columns[i]];
        if (!picks_apply(&self->format->config.picks, i, own, batch, err))
            return false;
    }
    return true;
}

static void close_decoder(struct decoder *decoder)
{
    table_close(((struct table_decoder *)decoder)->file);
    free(decoder);
}

/* The first part that starts at or after `offset`. */
static size_t part_at(const struct table_file *file, uint64_t offset)
{
    size_t part = 0;
    while (part < file->part_count && file->parts[part].offset < offset)
        part++;
    return part;
}

static struct decoder *open_decoder(struct read_format *base, struct input *input, struct piece piece, struct err *err)
{
    static const struct decoder_calls calls = {describe, next, close_decoder};
    struct table_format *format = (struct table_format *)base;
    struct table_decoder *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct table_decoder){
        {&calls}, format, .file = format->config.open(input, piece.file_size, format->config.options, err)};
    if (!self->file || (format->first_file && !piece.survey && !choose_columns(self, err))) {
        close_decoder(&self->decoder);
        return NULL;
    }
    table_seek(self->file, part_at(self->file, piece.offset),
               piece.size == WHOLE_FILE.size ? SIZE_MAX : part_at(self->file, piece.offset + piece.size));
    return &self->decoder;
}

/* A piece starts with the part whose middle is the first beyond its share. */
static bool cut_parts(const struct table_file *file, uint64_t piece_size, struct arena *arena, struct pieces *pieces,
                      struct err *err)
{
    if (!(pieces->items = ARENA_NEW(arena, struct piece, file->part_count + 1)))
        return err_no_memory(err);
    struct piece *last = pieces->items;
    *last = WHOLE_FILE;
    uint64_t ordinal = 1;
    for (size_t i = 0; i < file->part_count; ordinal += file->parts[i++].rows) {
        struct table_part part = file->parts[i];
        if (i == 0 || part.offset <= last->offset || part.offset >= file->ranges.file_size ||
            part.offset - last->offset + part.size / 2 < piece_size)
            continue;
        last->size = part.offset - last->offset;
        *++last = (struct piece){.offset = part.offset, .size = WHOLE_FILE.size, .first_ordinal = ordinal};
    }
    pieces->count = (size_t)(last - pieces->items) + 1;
    return true;
}

static bool cut(struct read_format *base, struct input *input, uint64_t size, uint64_t piece_size, struct arena *arena,
                struct pieces *pieces, struct err *err)
{
    const struct table_format_config *config = &((struct table_format *)base)->config;
    struct table_file *file = config->open(input, size, config->options, err);
    bool made = file && cut_parts(file, piece_size, arena, pieces, err);
    table_close(file);
    return made;
}

static bool resolve_picks(struct table_format_config *config, const struct host *host, struct arena *arena,
                          struct err *err)
{
    struct picks *picks = &config->picks;
    for (struct pick *pick = picks->items; picks->count > 0 && pick < picks->items + picks->count; pick++) {
        uint64_t position = 0;
        if (pick->index && !uint_parse(bytes_trim(bytes_of(pick->index)), &position))
            return err_set(err, ERR_CONFIG, "%s.index: expected a column's position, from 0", pick->path);
        pick->column.index = position;
    }
    if (picks->count > 0 || config->names.count == 0)
        return true;
    picks->count = config->names.count;
    if (!(picks->items = ARENA_NEW(arena, struct pick, picks->count)))
        return err_no_memory(err);
    for (size_t i = 0; i < picks->count; i++)
        picks->items[i] = (struct pick){host->path, .column = {.source = FROM_HEADER, .name = config->names.items[i]}};
    return true;
}

struct read_format *table_read_format(const struct table_format_config *config, const struct host *host,
                                      struct arena *arena, struct err *err)
{
    static const struct read_format_calls calls = {open_decoder, cut};
    struct table_format *format = ARENA_NEW(arena, struct table_format, 1);
    if (!format) {
        (void)err_no_memory(err);
        return NULL;
    }
    *format = (struct table_format){{&calls, .needs_sample = true, .ranged = true}, *config, arena, NULL};
    if (!resolve_picks(&format->config, host, arena, err) || !build_schema(format, NULL, err))
        return NULL;
    format->format.merges = config->merges && format->config.picks.count == 0;
    return &format->format;
}
