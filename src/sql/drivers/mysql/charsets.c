#include "sql/drivers/mysql/charsets.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/utf8.h"
#include "sql/stored_text.h"

enum {
    UNMAPPED = 0xFFFD,
    CODE_COUNT = 0x10000,
    /* EUC-JP's codes of three bytes start with this byte. To fit in 16 bits, such a code is numbered by its other two
     * bytes, with the top bit cleared. */
    THIRD_PLANE = 0x8F,
};

struct byte_range {
    unsigned char first, last;
};

/* The codes of two bytes that the server takes for well formed. Any byte that leads none is a code by itself. */
static const struct layout {
    const char *names;
    struct byte_range leads[2], trails[3], singles;
    bool euc_jp;
} layouts[] = {
    {"gbk gb18030", {{0x81, 0xFE}}, .trails = {{0x40, 0x7E}, {0x80, 0xFE}}},
    {"gb2312", {{0xA1, 0xF7}}, .trails = {{0xA1, 0xFE}}},
    {"big5", {{0xA1, 0xF9}}, .trails = {{0x40, 0x7E}, {0xA1, 0xFE}}},
    {"euckr", {{0x81, 0xFE}}, .trails = {{0x41, 0x5A}, {0x61, 0x7A}, {0x81, 0xFE}}},
    {"sjis cp932", {{0x81, 0x9F}, {0xE0, 0xFC}}, {{0x40, 0x7E}, {0x80, 0xFC}}, .singles = {0xA1, 0xDF}},
    {"ujis eucjpms", {{0xA1, 0xFE}}, {{0xA1, 0xFE}}, .euc_jp = true},
};
static const struct layout single_bytes = {.singles = {0x80, 0xFF}};

/* These cover Unicode, and go through iconv. GB18030's editions differ in some short codes, so it has a table too. */
static const char *const unicode_forms[][2] = {{"ucs2", "UTF-16BE"},
                                               {"utf16", "UTF-16BE"},
                                               {"utf16le", "UTF-16LE"},
                                               {"utf32", "UTF-32BE"},
                                               {"gb18030", "GB18030"}};

struct my_charset {
    char name[16];
    const char *iconv_name; /* May be NULL. */
    bool has_table, keeps_ascii;
    uint8_t sizes[256]; /* The bytes in a code, by its first byte. */
    uint16_t unicode[CODE_COUNT];
    struct my_charset *next;
};

const char *my_charset_name(const MYSQL_FIELD *field)
{
    enum type type = my_result_type(field);
    /* The collations that are newer than the library are all of UTF-8. */
    const MARIADB_CHARSET_INFO *info = mariadb_get_charset_by_nr(field->charsetnr);
    if ((type != TYPE_TEXT && type != TYPE_JSON) || !info)
        return NULL;
    return starts_with(info->csname, "utf8") || strcmp(info->csname, "binary") == 0 ? NULL : info->csname;
}

bool my_charset_is_lossy(const struct my_conn *conn, const char *name)
{
    /* Only MariaDB lets other bytes into an ASCII column. */
    return url_word_index(
               "gbk gb2312 big5 euckr sjis cp932 ujis eucjpms cp1250 cp1251 cp1256 cp1257 greek hebrew tis620 "
               "geostd8 dec8 hp8 swe7",
               name) >= 0 ||
           (conn->mariadb && strcmp(name, "ascii") == 0);
}

/* The tables that have been learned. The lock is held while the server is asked, so that it is asked only once. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct my_charset *known;

static char *put_code(char *out, unsigned code)
{
    if (code > 0xFF && code < 0x8000)
        *out++ = (char)THIRD_PLANE;
    if (code > 0xFF)
        *out++ = (char)(code >> 8 | 0x80);
    *out++ = (char)code;
    return out;
}

struct code_list {
    uint16_t codes[CODE_COUNT];
    size_t count;
};

static void list_codes(struct code_list *list, unsigned high, struct byte_range low)
{
    for (unsigned byte = low.first; low.last > 0 && byte <= low.last; byte++)
        list->codes[list->count++] = (uint16_t)(high << 8 | byte);
}

static void list_all_codes(const struct layout *layout, struct my_charset *charset, struct code_list *list)
{
    memset(charset->sizes, 1, sizeof charset->sizes);
    list_codes(list, 0, (struct byte_range){0x00, 0x7F});
    list_codes(list, 0, layout->singles);
    for (size_t i = 0; i < COUNT_OF(layout->leads); i++) {
        for (unsigned lead = layout->leads[i].first; lead > 0 && lead <= layout->leads[i].last; lead++) {
            charset->sizes[lead] = 2;
            for (size_t k = 0; k < COUNT_OF(layout->trails); k++)
                list_codes(list, lead, layout->trails[k]);
            if (layout->euc_jp)
                list_codes(list, lead & 0x7F, layout->trails[0]);
        }
    }
    if (layout->euc_jp) {
        enum { HALF_WIDTH_KANA = 0x8E };
        charset->sizes[HALF_WIDTH_KANA] = 2;
        charset->sizes[THIRD_PLANE] = 3;
        list_codes(list, HALF_WIDTH_KANA, (struct byte_range){0xA1, 0xDF});
    }
}

/* The server converts all the codes as one text, which comes back in hex with four digits for each. */
static bool ask_for_table(struct my_conn *conn, struct my_charset *charset, struct err *err)
{
    const struct layout *layout = &single_bytes;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        layout = url_word_index(layouts[i].names, charset->name) >= 0 ? &layouts[i] : layout;
    AUTO_ARENA arena = {0};
    struct code_list *list = ARENA_NEW(&arena, struct code_list, 1);
    if (!list)
        return err_no_memory(err);
    list_all_codes(layout, charset, list);
    AUTO_BUF sql = {0};
    buf_add_text(&sql, "SELECT HEX(CONVERT(CONVERT(X'");
    for (size_t i = 0; i < list->count; i++) {
        char bytes[3];
        buf_add_hex(&sql, bytes_between(bytes, put_code(bytes, list->codes[i])));
    }
    buf_printf(&sql, "' USING %s) USING utf16))", charset->name);
    struct sql_rows rows = {.arena = &arena};
    if (!buf_ok(&sql, err) || !my_execute(&conn->base, buf_text(&sql), &rows, err))
        return false;
    const char *hex = sql_cell_text(&rows, 0, 0);
    if (strlen(hex) != list->count * 4)
        return err_set(err, ERR_FATAL, "the server does not tell how it converts the character set %s", charset->name);
    for (size_t code = 0; code < CODE_COUNT; code++)
        charset->unicode[code] = UNMAPPED;
    charset->keeps_ascii = true;
    for (size_t i = 0; i < list->count; i++) {
        unsigned code = list->codes[i], unit = 0;
        for (size_t digit = 0; digit < 4; digit++)
            unit = unit << 4 | (unsigned)hex_value(*hex++);
        charset->unicode[code] = (uint16_t)(unit == '?' && code != '?' ? UNMAPPED : unit);
        charset->keeps_ascii &= code >= 0x80 || unit == code;
    }
    return true;
}

static struct my_charset *new_charset(struct my_conn *conn, const char *name, struct err *err)
{
    ASSERT_HOLDS(&lock);
    struct my_charset *charset = calloc(1, sizeof *charset);
    if (!charset) {
        err_no_memory(err);
        return NULL;
    }
    (void)snprintf(charset->name, sizeof charset->name, "%s", name);
    for (size_t i = 0; i < COUNT_OF(unicode_forms); i++)
        if (strcmp(name, unicode_forms[i][0]) == 0)
            charset->iconv_name = unicode_forms[i][1];
    charset->has_table = !charset->iconv_name || strcmp(name, "gb18030") == 0;
    if (!charset->has_table || ask_for_table(conn, charset, err))
        return charset;
    free(charset);
    return NULL;
}

/* The tables are the same on every server, so a job over a thousand shards learns each once. */
const struct my_charset *my_charset_learn(struct my_conn *conn, const char *name, struct err *err)
{
    pthread_mutex_lock(&lock);
    struct my_charset *charset = known;
    while (charset && strcmp(charset->name, name) != 0)
        charset = charset->next;
    if (!charset && (charset = new_charset(conn, name, err))) {
        charset->next = known;
        known = charset;
    }
    pthread_mutex_unlock(&lock);
    return charset;
}

static inline unsigned take_code(const struct my_charset *charset, const unsigned char **at, const unsigned char *end)
{
    const unsigned char *start = *at;
    size_t size = charset->sizes[*start] <= end - start ? charset->sizes[*start] : 1;
    *at += size;
    if (size == 1)
        return *start;
    return size == 2 ? (unsigned)start[0] << 8 | start[1] : (start[1] & 0x7FU) << 8 | start[2];
}

/* Writes the value as UTF-8 and returns its end, or returns NULL if it has a code that Unicode lacks. */
static char *put_unicode(const struct my_charset *charset, struct bytes stored, char *out)
{
    const unsigned char *at = (const unsigned char *)stored.data, *end = at + stored.size;
    while (at < end) {
        unsigned unit = charset->unicode[take_code(charset, &at, end)];
        if (unit == UNMAPPED)
            return NULL;
        if (unit < 0x80)
            *out++ = (char)unit;
        else
            out = utf8_put(out, unit);
    }
    return out;
}

static char *put_codes(const struct my_charset *charset, struct bytes stored, char *out)
{
    const unsigned char *at = (const unsigned char *)stored.data, *end = at + stored.size;
    while (at < end) {
        unsigned code = take_code(charset, &at, end);
        out = utf8_put(out, code < 0x80 && charset->keeps_ascii ? code : SQL_STORED_CODE_BASE + code);
    }
    return out;
}

static bool is_ascii(struct bytes text)
{
    unsigned char all = 0;
    for (size_t i = 0; i < text.size; i++)
        all |= (unsigned char)text.data[i];
    return all < 0x80;
}

bool my_charset_leaves(const struct my_charset *charset, struct bytes stored)
{
    return charset->keeps_ascii && is_ascii(stored);
}

const char *my_charset_iconv_name(const struct my_charset *charset)
{
    return charset->iconv_name;
}

bool my_charset_decode_value(const struct my_charset *charset, struct charset *converter, struct bytes stored,
                             struct buf *text)
{
    text->size = 0;
    char *room = buf_reserve(text, stored.size * 4);
    char *end = room && charset->has_table ? put_unicode(charset, stored, room) : NULL;
    if (!end && converter)
        return charset_convert_value(converter, stored, text);
    if (room)
        buf_end_at(text, end ? end : put_codes(charset, stored, room));
    return true;
}

bool my_charset_decode(const struct my_charset *charset, struct batch *batch, size_t index, struct err *err)
{
    struct charset *converter = charset->iconv_name ? charset_open(charset->iconv_name, CHARSET_DECODE, err) : NULL;
    if (charset->iconv_name && !converter)
        return false;
    struct column *column = &batch->columns[index];
    AUTO_BUF text = {0};
    for (size_t row = 0; row < batch->rows && !text.failed; row++) {
        enum type type = (enum type)column->types[row];
        if (type == TYPE_NULL || my_charset_leaves(charset, column->cells[row].bytes))
            continue;
        if (my_charset_decode_value(charset, converter, column->cells[row].bytes, &text)) {
            text.failed |= !batch_set_bytes(batch, column, row, type, buf_bytes(&text));
        } else {
            column->types[row] = TYPE_BYTES;
            batch_reject(batch, row, (int)index, "the stored bytes are not valid %s", charset->name);
        }
    }
    charset_close(converter);
    return buf_ok(&text, err);
}

char *my_put_stored_codes(char *out, struct bytes codes)
{
    while (codes.size > 0) {
        uint32_t point = utf8_take(&codes);
        /* A transformer may have added other characters. 0xFF is a code of no set, so the server refuses the row. */
        out = put_code(out, point >= SQL_STORED_CODE_BASE ? point - SQL_STORED_CODE_BASE : point < 0x80 ? point : 0xFF);
    }
    return out;
}
