#include "serve/xxl/log.h"

#include <inttypes.h>

#include "serve/runs/files.h"
#include "serve/xxl/protocol.h"

/* The admin's page asks only once for a finished run's log. So a reply always reaches the end, and a long one leaves
 * out the middle. */
enum { PIECE_BYTES = 256 * 1024, HALF_REPLY_BYTES = 512 * 1024 };

struct excerpt {
    struct buf head, tail;
    int64_t first_line, lines;
    int64_t left_out;
};

static void add_line_part(struct excerpt *excerpt, struct bytes part)
{
    if (excerpt->lines + 1 < excerpt->first_line)
        return;
    struct buf *tail = &excerpt->tail;
    buf_add_bytes(excerpt->head.size < HALF_REPLY_BYTES ? &excerpt->head : tail, part);
    if (tail->size > (size_t)2 * HALF_REPLY_BYTES) {
        size_t dropped = tail->size - HALF_REPLY_BYTES;
        memmove(tail->data, tail->data + dropped, HALF_REPLY_BYTES);
        tail->size = HALF_REPLY_BYTES;
        excerpt->left_out += (int64_t)dropped;
    }
}

static bool read_excerpt(const struct serve_config *config, int64_t id, struct excerpt *excerpt)
{
    AUTO_BUF piece = {0};
    for (int64_t offset = 0, size = 1; offset < size; offset += PIECE_BYTES) {
        buf_clear(&piece);
        size = run_file_read(config, id, "log", offset, PIECE_BYTES, &piece);
        if (size < 0)
            return false;
        for (struct bytes rest = buf_bytes(&piece), line; bytes_next_part(&rest, '\n', &line);
             excerpt->lines += rest.data != NULL)
            add_line_part(excerpt, (struct bytes){line.data, line.size + (rest.data != NULL)});
        if (piece.size < PIECE_BYTES)
            break;
    }
    return true;
}

static int64_t find_run(struct history *history, int64_t log)
{
    history_lock(history);
    sqlite3_stmt *query = history_query(history, "SELECT max(id) FROM runs WHERE xxl_log = ?", "i", log);
    int64_t id = history_next(query) ? sqlite3_column_int64(query, 0) : 0;
    history_end_query(&query);
    history_unlock(history);
    return id;
}

void xxl_log_read(const struct serve_config *config, struct history *history, int64_t log, int64_t first_line,
                  struct buf *out)
{
    struct excerpt excerpt = {.first_line = first_line};
    int64_t id = find_run(history, log);
    bool found = id && read_excerpt(config, id, &excerpt);
    if (excerpt.left_out > 0)
        buf_printf(&excerpt.head, "\n[%" PRId64 " bytes are left out here; the console has them as run %" PRId64 "]\n",
                   excerpt.left_out, id);
    buf_add_bytes(&excerpt.head, buf_bytes(&excerpt.tail));
    /* A line that is still being written comes with the next request. */
    struct bytes text = buf_bytes(&excerpt.head);
    const char *last_break = memrchr(text.data, '\n', text.size);
    text.size = last_break ? (size_t)(last_break + 1 - text.data) : 0;
    struct json_writer json = json_compact(out);
    json_begin_object(&json, NULL);
    json_put_int(&json, "fromLineNum", first_line);
    json_put_int(&json, "toLineNum", excerpt.lines);
    xxl_put_text(&json, "logContent", found ? text : bytes_of("This executor has no log of that run.\n"));
    json_put_bool(&json, "isEnd", !found);
    json_end_object(&json);
    buf_free(&excerpt.head);
    buf_free(&excerpt.tail);
}
