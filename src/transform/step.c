#include "transform/step.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/number/number.h"
#include "data/value_text.h"

static bool check_config(const struct step_kind *kind, const struct step_config *config, const struct host *host,
                         const struct schema *schema, struct err *err)
{
    if (config->paras.count != kind->para_count)
        return host_refuse(host, "paras", err, "expected %zu values (%s), but found %zu", kind->para_count,
                           kind->para_names, config->paras.count);
    if (schema && (size_t)config->column >= schema->count)
        return host_refuse(host, "columnIndex", err,
                           "the reader gives %zu columns, counted from 0, so none is %" PRId64, schema->count,
                           config->column);
    return true;
}

void *step_open(const struct step_kind *kind, const struct step_config *config, const struct host *host,
                struct schema *schema, struct err *err)
{
    if (!check_config(kind, config, host, schema, err))
        return NULL;
    struct step *step = calloc(1, kind->size);
    if (!step) {
        err_no_memory(err);
        return NULL;
    }
    *step = (struct step){.kind = kind, .host = host, .column = (size_t)config->column};
    struct field *field = schema ? &schema->fields[step->column] : NULL;
    if (!kind->configure(step, config->paras.items, field, err)) {
        step_close(step);
        return NULL;
    }
    if (field && kind->result != TYPE_NULL)
        *field = (struct field){.name = field->name, .type = kind->result};
    return step;
}

bool step_apply(void *self, struct batch *batch, struct err *err)
{
    struct step *step = self;
    if (step->kind->result != TYPE_NULL && !batch_edit(batch, step->column))
        return err_no_memory(err);
    const uint8_t *present = batch->changes.present ? batch->changes.present[step->column] : NULL;
    for (size_t row = 0; row < batch->rows; row++) {
        if (batch->fates[row] != ROW_KEPT || (present && !present[row]))
            continue;
        if (batch->shapes && batch->shapes[row].width <= step->column) {
            batch_reject(batch, row, NO_COLUMN, "the row has %zu fields, so it has no column %zu to transform",
                         batch->shapes[row].width, step->column);
        } else if (!step->kind->apply(step, batch, row, err)) {
            if (err->kind != ERR_DIRTY_ROW)
                return false;
            batch_reject(batch, row, (int)step->column, "%s", err->text);
        }
    }
    host_count_change(step->host, batch->schema->fields[step->column].name, step->change, step->changed);
    step->changed = 0;
    return true;
}

void step_close(void *self)
{
    struct step *step = self;
    if (step->kind->release)
        step->kind->release(step);
    buf_free(&step->scratch);
    free(step);
}

bool step_text(struct step *step, const struct batch *batch, size_t row, struct bytes *text, struct err *err)
{
    struct value value = step_value(step, batch, row);
    if (type_holds_bytes(value.type) && value.type != TYPE_BYTES) {
        *text = value.as.bytes;
        return true;
    }
    buf_clear(&step->scratch);
    if (!value_format(&step->scratch, value, &batch->schema->fields[step->column], step->host->rules, err))
        return false;
    *text = buf_bytes(&step->scratch);
    return buf_ok(&step->scratch, err);
}

char *step_result(const struct step *step, struct batch *batch, size_t row, size_t size, struct err *err)
{
    char *room = arena_bytes(&batch->arena, size);
    if (room)
        column_set(&batch->columns[step->column], row, (struct value){step->kind->result, {.bytes = {room, size}}});
    else
        err_no_memory(err);
    return room;
}

bool step_count(const struct step *step, const char *const *paras, int index, int64_t most, size_t *count,
                struct err *err)
{
    int64_t value;
    if (!int_parse(bytes_trim(bytes_of(paras[index])), &value) || value < 0 || value > most)
        return err_set(err, ERR_CONFIG,
                       "%s.paras[%d]: expected a whole number from 0 to %" PRId64 ", but found \"%.50s\"",
                       step->host->path, index, most, paras[index]);
    *count = (size_t)value;
    return true;
}
