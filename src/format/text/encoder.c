/* The write format for delimited text: the header, the character set, and the loop over rows. */
#include <stdlib.h>

#include "base/log.h"
#include "base/text/charset.h"
#include "base/utf8.h"
#include "data/coerce/cast.h"
#include "data/table_mark.h"
#include "format/text/lines.h"

enum { FLUSH_SIZE = 256 * 1024 };

static const char *const change_texts[LINE_KINDS] = {
    [LINE_ESCAPED] = "written with backslash escapes",
    [LINE_REPLACED] = "written with a replacement for delimiters or line breaks",
    [LINE_LOOKS_NULL] = "written as the same text as NULL",
    [LINE_NULL_QUOTED] = "NULL, and written as quoted empty text so that their lines are not empty",
};

struct text_format {
    struct write_format format;
    struct line_style style;
    const struct host *host;
    const char *encoding;
};

struct text_encoder {
    struct encoder encoder;
    const struct text_format *format;
    const struct schema *schema;
    struct output *output;
    struct arena arena;
    struct lines lines;
    struct charset *charset; /* NULL for UTF-8, where `lines.text` is written as it is. */
    struct buf converted, insert_head;
    uint64_t (*counts)[LINE_KINDS]; /* By column, since the last batch. */
    bool counted;
    int64_t uncommitted; /* INSERT statements. */
};

static struct buf *pending(struct text_encoder *self)
{
    return self->charset ? &self->converted : &self->lines.text;
}

static bool flush(struct text_encoder *self, struct err *err)
{
    struct buf *out = pending(self);
    if (!buf_ok(&self->lines.text, err) || !buf_ok(&self->lines.scratch, err) || !buf_ok(out, err) ||
        !self->output->calls->write(self->output, buf_bytes(out), err))
        return false;
    buf_clear(out);
    buf_clear(&self->lines.scratch);
    return true;
}

/* Moves the new line into the output's character set. If that lacks a character, drops the line and gives that one. */
static bool convert_line(struct text_encoder *self, struct bytes *lacking)
{
    if (!self->charset || self->lines.text.failed)
        return true;
    size_t start = self->converted.size;
    struct bytes rest = buf_bytes(&self->lines.text);
    bool converted = charset_convert(self->charset, &rest, &self->converted) == CHARSET_DONE;
    self->lines.text.size = 0;
    if (converted)
        return true;
    *lacking = (struct bytes){rest.data, utf8_offset(rest, 1)};
    charset_finish(self->charset, &self->converted);
    self->converted.size = MIN_OF(start, self->converted.size);
    return false;
}

static bool convert_own_text(struct text_encoder *self, struct err *err)
{
    struct bytes lacking;
    return convert_line(self, &lacking) ||
           host_refuse(self->format->host, "encoding", err, "%s lacks \"%.*s\", which the job asks to have written",
                       self->format->encoding, BYTES_ARGS(lacking));
}

static void reject_unmappable(const struct text_encoder *self, struct batch *batch, size_t row, struct bytes lacking)
{
    int column = NO_COLUMN;
    for (size_t i = row_width(batch, row); i-- > 0;) {
        struct value value = row_value(batch, row, i);
        if (type_holds_bytes(value.type) &&
            memmem(value.as.bytes.data, value.as.bytes.size, lacking.data, lacking.size))
            column = blamed_column(batch, i);
    }
    batch_reject(batch, row, column, "the character U+%04X cannot be written in %s", (unsigned)utf8_take(&lacking),
                 self->format->encoding);
}

static void count_adjustments(struct text_encoder *self, bool kept)
{
    for (size_t i = 0; i <= self->schema->count; i++) {
        self->counts[i][self->lines.adjustments[i]] += kept;
        self->lines.adjustments[i] = LINE_NONE;
    }
    self->lines.adjusted = false;
    self->counted = true;
}

static void report_changes(struct text_encoder *self)
{
    for (size_t i = 0; self->counted && i <= self->schema->count; i++) {
        const char *name = i < self->schema->count ? self->schema->fields[i].name : "(extra fields)";
        for (int change = LINE_NONE + 1; change < LINE_KINDS; change++)
            host_count_change(self->format->host, name, change_texts[change], self->counts[i][change]);
        memset(self->counts[i], 0, sizeof self->counts[i]);
    }
    self->counted = false;
}

static bool add_commit(struct text_encoder *self, struct err *err)
{
    self->uncommitted = 0;
    buf_add_text(&self->lines.text, "commit;");
    buf_add_bytes(&self->lines.text, self->format->style.terminator);
    return convert_own_text(self, err);
}

static bool write_batch(struct encoder *encoder, struct batch *batch, struct err *err)
{
    struct text_encoder *self = (struct text_encoder *)encoder;
    const struct text_write_config *config = self->format->style.config;
    struct lines *lines = &self->lines;
    for (size_t row = 0; row < batch->rows; row++) {
        size_t start = lines->text.size;
        struct bytes lacking;
        if (config->style == STYLE_SQL)
            lines_add_insert(lines, buf_bytes(&self->insert_head), batch, row);
        else
            lines_add_row(lines, batch, row);
        if (batch->fates[row] != ROW_KEPT)
            lines->text.size = MIN_OF(start, lines->text.size);
        else if (!convert_line(self, &lacking))
            reject_unmappable(self, batch, row, lacking);
        else if (config->style == STYLE_SQL && ++self->uncommitted == config->commit_rows && !add_commit(self, err))
            return false;
        if (lines->adjusted)
            count_adjustments(self, batch->fates[row] == ROW_KEPT);
        if ((pending(self)->size >= FLUSH_SIZE || lines->text.failed) && !flush(self, err))
            return false;
    }
    report_changes(self);
    cast_count_cut_times(self->format->host, batch, &self->format->style.rules);
    return true;
}

static bool finish(struct encoder *encoder, struct err *err)
{
    struct text_encoder *self = (struct text_encoder *)encoder;
    if (self->uncommitted > 0 && !add_commit(self, err))
        return false;
    if (self->charset)
        charset_finish(self->charset, &self->converted);
    return flush(self, err);
}

static void close_encoder(struct encoder *encoder)
{
    struct text_encoder *self = (struct text_encoder *)encoder;
    charset_close(self->charset);
    buf_free(&self->lines.text);
    buf_free(&self->lines.scratch);
    buf_free(&self->converted);
    buf_free(&self->insert_head);
    arena_free(&self->arena);
    free(self);
}

bool text_header_follows_source(const struct text_write_config *config)
{
    return config->style != STYLE_SQL && config->header.count == 1 && strcmp(config->header.items[0], "*") == 0;
}

static bool add_header(struct text_encoder *self, struct err *err)
{
    const struct text_write_config *config = self->format->style.config;
    const char **names = ARENA_NEW(&self->arena, const char *, self->schema->count + 1);
    for (size_t i = 0; names && i < self->schema->count; i++)
        names[i] = self->schema->fields[i].name;
    if (names)
        lines_add_header(&self->lines, text_header_follows_source(config) ? (struct strings){names, self->schema->count}
                                                                          : config->header);
    return names || err_no_memory(err);
}

static bool start_file(struct text_encoder *self, struct err *err)
{
    const struct line_style *style = &self->format->style;
    self->lines.adjustments = ARENA_NEW(&self->arena, uint8_t, self->schema->count + 1);
    self->counts = arena_array(&self->arena, self->schema->count + 1, sizeof *self->counts);
    if (!self->lines.adjustments || !self->counts)
        return err_no_memory(err);
    if (!charset_is_utf8(self->format->encoding) &&
        !(self->charset = charset_open(self->format->encoding, CHARSET_ENCODE, err)))
        return false;
    if (style->config->bom)
        buf_add_text(&self->lines.text, "\xEF\xBB\xBF");
    if (style->config->style == STYLE_SQL)
        lines_add_insert_head(style, self->schema, &self->insert_head);
    else if (!add_header(self, err))
        return false;
    return buf_ok(&self->insert_head, err) && convert_own_text(self, err);
}

static struct encoder *open_encoder(const struct write_format *base, struct output *output, const struct schema *schema,
                                    struct err *err)
{
    static const struct encoder_calls calls = {write_batch, finish, close_encoder};
    const struct text_format *format = (const struct text_format *)base;
    struct text_encoder *self = malloc(sizeof *self);
    if (!self) {
        (void)err_no_memory(err);
        return NULL;
    }
    *self = (struct text_encoder){{&calls}, format, schema, output, .lines = {.style = &format->style}};
    if (start_file(self, err))
        return &self->encoder;
    close_encoder(&self->encoder);
    return NULL;
}

static bool check(const struct write_format *base, const struct schema *schema, struct err *err)
{
    const struct text_format *format = (const struct text_format *)base;
    struct strings header = format->style.config->header;
    if (format->style.config->style == STYLE_SQL && schema->count > 0) {
        if (!schema->table_name && table_mark_is_in(format->style.config->table))
            return host_refuse(format->host, "table", err, TABLE_MARK " needs tables as the source");
        if (header.count == 0 && !schema->named)
            return host_refuse(format->host, "header", err, "required for fileFormat sql, as the source has no names");
        if (header.count > 0 && header.count != schema->count)
            return host_refuse(format->host, "header", err, "it has %zu names, but the source has %zu columns",
                               header.count, schema->count);
    } else if (header.count > 1 && schema->count > 0 && header.count != schema->count) {
        log_warn("%s.header has %zu names, but the source has %zu columns", format->host->path, header.count,
                 schema->count);
    }
    return true;
}

/* The job's own text must fit the character set, or every row would be rejected. */
static bool check_encoding(const struct text_format *format, struct err *err)
{
    const struct line_style *style = &format->style;
    if (style->config->bom && !charset_is_utf8(format->encoding))
        return host_refuse(format->host, "bom", err, "it is for UTF-8; the encoding UTF-16 always writes one");
    struct charset *known = charset_open(format->encoding, CHARSET_ENCODE, err);
    if (!known)
        return err_wrap(err, "%s.encoding", format->host->path);
    charset_close(known);
    struct text_encoder *trial = (struct text_encoder *)open_encoder(&format->format, NULL, &(struct schema){0}, err);
    if (!trial)
        return false;
    buf_printf(&trial->lines.text, "%s%s%s%s", style->delimiter.data, style->terminator.data, style->null_text.data,
               text_or(style->config->table, ""));
    bool fits = convert_own_text(trial, err);
    close_encoder(&trial->encoder);
    return fits;
}

struct write_format *text_write_format(const struct text_write_config *config, const struct host *host,
                                       struct arena *arena, struct err *err)
{
    static const struct write_format_calls calls = {check, open_encoder};
    struct text_format *format = ARENA_NEW(arena, struct text_format, 1);
    if (!format) {
        (void)err_no_memory(err);
        return NULL;
    }
    format->format = (struct write_format){&calls, .takes_ragged = config->style != STYLE_SQL};
    format->host = host;
    format->encoding = text_or(config->encoding, "UTF-8");
    return line_style_init(&format->style, config, host, arena, err) && check_encoding(format, err) ? &format->format
                                                                                                    : NULL;
}
