/* Cuts a file between records. It follows the quotes from the top with the reader's own scanner, so the pieces give
 * exactly the records and line numbers of one read. */
#include "base/log.h"
#include "format/text/records.h"

/* Whether the byte stands only for itself in the encoding, so that it can be found without converting the file. */
static bool is_unambiguous(const char *encoding, int byte)
{
    static const char *const never_ascii_inside[] = {"ISO-8859", "ISO8859",  "latin", "windows-125",
                                                     "cp125",    "US-ASCII", "ASCII", "EUC"};
    /* In these encodings a character's later bytes are digits, or from '@' up. */
    static const char *const double_byte[] = {"GB", "CP936", "MS936", "windows-936", "Big5", "Shift_JIS", "SJIS"};
    if (byte == NO_BYTE || charset_is_utf8(encoding))
        return true;
    for (size_t i = 0; i < COUNT_OF(never_ascii_inside); i++)
        if (starts_with_any_case(encoding, never_ascii_inside[i]))
            return byte < 0x80;
    for (size_t i = 0; i < COUNT_OF(double_byte); i++)
        if (starts_with_any_case(encoding, double_byte[i]))
            return byte < '@' && !is_digit((char)byte);
    return false;
}

static bool can_cut(const struct text_layout *layout, const char *encoding)
{
    const struct dialect *dialect = &layout->dialect;
    /* Only the first piece would see a byte order mark that overrides the job's encoding. */
    if (encoding != layout->encoding && !(charset_is_utf8(encoding) && charset_is_utf8(layout->encoding)))
        return false;
    bool plain = is_unambiguous(encoding, '\n') && is_unambiguous(encoding, dialect->quote) &&
                 is_unambiguous(encoding, dialect->comment) &&
                 is_unambiguous(encoding, dialect->backslashes ? '\\' : NO_BYTE);
    for (size_t i = 0; i < dialect->delimiter.size; i++)
        plain = plain && is_unambiguous(encoding, (uint8_t)dialect->delimiter.data[i]);
    for (size_t i = 0; i < dialect->terminator.size; i++)
        plain = plain && is_unambiguous(encoding, (uint8_t)dialect->terminator.data[i]);
    return plain;
}

/* Ends the last piece at `offset`, and starts one there that runs to the end of the file. */
static bool start_piece(struct arena *arena, struct pieces *pieces, uint64_t offset, uint64_t line, struct err *err)
{
    pieces->items = arena_grow(arena, pieces->items, pieces->count, sizeof *pieces->items);
    if (!pieces->items)
        return err_no_memory(err);
    if (pieces->count > 0)
        pieces->items[pieces->count - 1].size = offset - pieces->items[pieces->count - 1].offset;
    pieces->items[pieces->count++] = (struct piece){.offset = offset, .size = WHOLE_FILE.size, .first_ordinal = line};
    return true;
}

static bool cut_records(struct records *records, uint64_t size, uint64_t piece_size, struct arena *arena,
                        struct pieces *pieces, struct err *err)
{
    struct window *window = &records->window;
    if (!start_piece(arena, pieces, 0, 1, err) || !window_fill(window, err))
        return false;
    if (records->layout->config->footer_rows > 0) {
        log_info("%s is read whole, since its last rows are left out", window->input->name);
        return true;
    }
    if (!can_cut(records->layout, window->encoding)) {
        log_info("%s is read whole: its records cannot be found in %s without converting it", window->input->name,
                 window->encoding);
        return true;
    }
    enum peek peek = records_peek_header(records, err);
    if (peek == PEEK_RECORD && !records_take_header(records, err))
        return false;
    /* The last piece is never scanned. */
    for (uint64_t goal = piece_size; peek != PEEK_FAILED && goal + piece_size / 2 < size;) {
        peek = records_peek(records, scan_record_end, err);
        if (peek != PEEK_RECORD)
            break;
        records_take(records);
        uint64_t offset = window->offset - window_text(window).size;
        if (offset < goal || offset >= size)
            continue;
        if (!start_piece(arena, pieces, offset, records->line, err))
            return false;
        goal = offset - offset % piece_size + piece_size;
    }
    return peek != PEEK_FAILED;
}

bool records_cut(const struct text_layout *layout, struct input *input, uint64_t size, uint64_t piece_size,
                 struct arena *arena, struct pieces *pieces, struct err *err)
{
    *pieces = (struct pieces){0};
    struct records records = records_on(layout, input, WHOLE_FILE);
    records.window.keep_bytes = true;
    bool cut = cut_records(&records, size, piece_size, arena, pieces, err);
    records_free(&records);
    return cut;
}
