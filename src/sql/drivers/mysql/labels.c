#include "sql/drivers/mysql/labels.h"

#include <inttypes.h>

#include "base/number/number.h"
#include "sql/text.h"

struct labels {
    const char **texts;
    bool *known;
    size_t count;
    bool is_set;
};

static char unescape(char c)
{
    return (char)(c == 'n' ? '\n' : c == 'r' ? '\r' : c == '0' ? '\0' : c);
}

bool my_parse_labels(const char *at, const char ***labels, size_t *count, struct arena *arena, struct err *err)
{
    *labels = NULL;
    *count = 0;
    for (; *at == '\''; at += at[1] ? 2 : 1) {
        AUTO_BUF label = {0};
        for (at++; *at && (*at != '\'' || at[1] == '\''); at++) {
            bool pair = (*at == '\'' || *at == '\\') && at[1];
            at += pair;
            buf_add_char(&label, (char)(pair ? unescape(*at) : *at));
        }
        *labels = (const char **)arena_grow(arena, (void *)*labels, *count, sizeof **labels);
        if (!*labels || !((*labels)[(*count)++] = buf_keep(&label, arena, err)))
            return err_no_memory(err);
        if (!*at)
            break;
    }
    return true;
}

/* Notes the labels that `rows` show. Each row has a value's number and its text. A SET's number has a bit for each
 * label in the text. */
static void learn(struct labels *labels, const struct sql_rows *rows)
{
    for (size_t row = 0; row < rows->rows; row++) {
        uint64_t number = 0;
        struct bytes rest = bytes_of(sql_cell_text(rows, row, 1)), part = rest;
        if (!uint_parse(bytes_of(sql_cell_text(rows, row, 0)), &number))
            continue;
        for (size_t i = 0; i < labels->count; i++) {
            bool held = labels->is_set ? (number >> i % 64 & 1) && bytes_next_part(&rest, ',', &part) : number == i + 1;
            const char *text = held && !labels->known[i] ? arena_copy(rows->arena, part.data, part.size) : NULL;
            labels->texts[i] = text ? text : labels->texts[i];
            labels->known[i] |= text != NULL;
        }
    }
}

/* MariaDB lets a variable take a column's type, and so shows the labels that no row has too. */
static bool ask_variable(struct sql_conn *conn, const char *table, const char *column, struct labels *labels,
                         struct err *err)
{
    for (size_t i = 0; i < labels->count; i++) {
        struct sql_rows rows = {.arena = conn->login->arena};
        uint64_t number = labels->is_set ? UINT64_C(1) << i % 64 : i + 1;
        if (!labels->known[i] && !sql_runf(conn, &rows, err,
                                           "BEGIN NOT ATOMIC DECLARE v TYPE OF %1$s.%2$s; SET v = %3$" PRIu64
                                           "; SELECT %3$" PRIu64 ", v; END",
                                           table, column, number))
            return false;
        learn(labels, &rows);
    }
    return true;
}

static bool ask_rows(struct sql_conn *conn, const char *table, const char *column, struct labels *labels,
                     struct err *err)
{
    enum { MAX_VALUES = 65536 };
    struct sql_rows rows = {.arena = conn->login->arena};
    if (!sql_runf(conn, &rows, err, "SELECT DISTINCT CAST(%2$s + 0 AS UNSIGNED), %2$s FROM %1$s LIMIT %3$d", table,
                  column, MAX_VALUES))
        return false;
    learn(labels, &rows);
    return true;
}

bool my_recover_labels(struct sql_conn *conn, const char *table, const struct field *field, const char **type,
                       struct err *err)
{
    struct arena *arena = conn->login->arena;
    struct labels labels = {.is_set = field->flags & FIELD_LABEL_SET};
    AUTO_BUF name = {0};
    AUTO_BUF text = {0};
    *type = NULL;
    if (!my_parse_labels(strchr(field->declared, '(') + 1, &labels.texts, &labels.count, arena, err))
        return false;
    if (!(labels.known = ARENA_NEW(arena, bool, labels.count + 1)))
        return err_no_memory(err);
    for (size_t i = 0; i < labels.count; i++)
        labels.known[i] = !strchr(labels.texts[i], '?');
    sql_add_name(&name, conn->driver, field->name);
    bool asked = my_conn_of(conn)->mariadb && ask_variable(conn, table, buf_text(&name), &labels, err);
    if (!asked && !ask_rows(conn, table, buf_text(&name), &labels, err))
        return false;
    buf_add_text(&text, labels.is_set ? "set" : "enum");
    for (size_t i = 0; i < labels.count; i++) {
        /* Whether a backslash escapes depends on the target's session. */
        if (!labels.known[i] || strchr(labels.texts[i], '\\'))
            return true;
        buf_add_char(&text, i > 0 ? ',' : '(');
        buf_add_quoted(&text, bytes_of(labels.texts[i]), '\'');
    }
    buf_add_char(&text, ')');
    *type = buf_keep(&text, arena, err);
    return *type != NULL;
}
