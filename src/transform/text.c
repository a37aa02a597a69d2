/* dx_substr, dx_replace and dx_pad. Positions count code points, so that no character is ever cut in two. */
#include "base/utf8.h"
#include "transform/step.h"

/* A batch of short values grows by this much for each row. */
enum { LONGEST_PAD = 16384 };

struct text_step {
    struct step step;
    size_t start, length;
    struct bytes text; /* The replacement, or the pad. */
    size_t pad_length;
    bool left;
};

static bool configure_span(struct step *step, const char *const *paras, const struct field *field, struct err *err)
{
    (void)field;
    struct text_step *self = (struct text_step *)step;
    self->text = bytes_of(step->kind->para_count > 2 ? paras[2] : "");
    return step_count(step, paras, 0, INT32_MAX, &self->start, err) &&
           step_count(step, paras, 1, INT32_MAX, &self->length, err);
}

static bool find_span(struct text_step *self, const struct batch *batch, size_t row, struct bytes *text,
                      struct bytes *span, struct err *err)
{
    if (!step_text(&self->step, batch, row, text, err))
        return false;
    size_t start = utf8_offset(*text, self->start);
    if (start == text->size && utf8_length(*text) < self->start)
        return err_set(err, ERR_DIRTY_ROW, "the transformer starts at position %zu, but the text has %zu characters",
                       self->start, utf8_length(*text));
    *span = (struct bytes){text->data + start, text->size - start};
    span->size = utf8_offset(*span, self->length);
    return true;
}

static bool apply_substr(struct step *step, struct batch *batch, size_t row, struct err *err)
{
    struct bytes text, span;
    if (step_value(step, batch, row).type == TYPE_NULL)
        return true;
    if (!find_span((struct text_step *)step, batch, row, &text, &span, err))
        return false;
    struct column *column = &batch->columns[step->column];
    if (text.data == step->scratch.data)
        return batch_set_bytes(batch, column, row, TYPE_TEXT, span) || err_no_memory(err);
    column_set(column, row, (struct value){TYPE_TEXT, {.bytes = span}});
    return true;
}

static bool apply_replace(struct step *step, struct batch *batch, size_t row, struct err *err)
{
    struct text_step *self = (struct text_step *)step;
    struct bytes text, span;
    if (step_value(step, batch, row).type == TYPE_NULL)
        return true;
    if (!find_span(self, batch, row, &text, &span, err))
        return false;
    char *out = step_result(step, batch, row, text.size - span.size + self->text.size, err);
    if (!out)
        return false;
    size_t before = (size_t)(span.data - text.data);
    out = mempcpy(mempcpy(out, text.data, before), self->text.data, self->text.size);
    memcpy(out, span.data + span.size, text.size - before - span.size);
    return true;
}

static bool configure_pad(struct step *step, const char *const *paras, const struct field *field, struct err *err)
{
    (void)field;
    struct text_step *self = (struct text_step *)step;
    self->left = strcasecmp(paras[0], "l") == 0;
    if (!self->left && strcasecmp(paras[0], "r") != 0)
        return host_refuse(step->host, "paras[0]", err, "expected l or r, but found \"%.50s\"", paras[0]);
    self->text = bytes_of(paras[2]);
    self->pad_length = utf8_length(self->text);
    if (self->pad_length == 0)
        return host_refuse(step->host, "paras[2]", err, "the pad is empty");
    return step_count(step, paras, 1, LONGEST_PAD, &self->length, err);
}

static bool apply_pad(struct step *step, struct batch *batch, size_t row, struct err *err)
{
    struct text_step *self = (struct text_step *)step;
    struct bytes text, pad = self->text;
    if (!step_text(step, batch, row, &text, err))
        return false;
    text.size = utf8_offset(text, self->length);
    size_t missing = self->length - utf8_length(text);
    size_t fill = missing / self->pad_length * pad.size + utf8_offset(pad, missing % self->pad_length);
    char *out = step_result(step, batch, row, text.size + fill, err);
    if (!out)
        return false;
    memcpy(self->left ? out + fill : out, text.data, text.size);
    out += self->left ? 0 : text.size;
    for (size_t i = 0; i < fill; i++)
        out[i] = *(i < pad.size ? &pad.data[i] : &out[i - pad.size]);
    return true;
}

static void *open_substr(const void *config, const struct host *host, struct schema *schema, struct err *err)
{
    static const struct step_kind kind = {
        sizeof(struct text_step), 2, "start and length", TYPE_TEXT, .configure = configure_span, .apply = apply_substr};
    return step_open(&kind, config, host, schema, err);
}

static void *open_replace(const void *config, const struct host *host, struct schema *schema, struct err *err)
{
    static const struct step_kind kind = {sizeof(struct text_step),    3,
                                          "start, length and text",    TYPE_TEXT,
                                          .configure = configure_span, .apply = apply_replace};
    return step_open(&kind, config, host, schema, err);
}

static void *open_pad(const void *config, const struct host *host, struct schema *schema, struct err *err)
{
    static const struct step_kind kind = {sizeof(struct text_step),   3,
                                          "l or r, length and pad",   TYPE_TEXT,
                                          .configure = configure_pad, .apply = apply_pad};
    return step_open(&kind, config, host, schema, err);
}

STEP_OPTIONS(substr_options, "[\"0\", \"4\"]", "The start, counted from 0, and the length, in characters.");
STEP_OPTIONS(replace_options, "[\"3\", \"4\", \"****\"]", "The start and the length of a span, and the text for it.");
STEP_OPTIONS(pad_options, "[\"l\", \"8\", \"0\"]", "The side (l or r), the length of the result, and the pad.");

const struct transformer_plugin substr_transformer =
    STEP_PLUGIN("dx_substr", "Keeps a part of a column's text.", substr_options, open_substr);
const struct transformer_plugin replace_transformer =
    STEP_PLUGIN("dx_replace", "Replaces a span of a column's text.", replace_options, open_replace);
const struct transformer_plugin pad_transformer =
    STEP_PLUGIN("dx_pad", "Pads or cuts a column's text to one length.", pad_options, open_pad);
