/* text.h: delimited text, such as CSV. A plugin includes these option tables in its own, and makes the format from the
 * result.
 *
 * Reading goes from window.h (bytes as UTF-8) through scan.h (one record) and records.h to rows.h (a row of a batch),
 * driven by decoder.c. Writing is lines.h, driven by encoder.c. */
#ifndef FORMAT_TEXT_TEXT_H
#define FORMAT_TEXT_TEXT_H

#include "format/format.h"
#include "rowferry/options.h"

enum { ESCAPE_BY_DOUBLING = 1, ESCAPE_BY_BACKSLASH = 2 };

/* csvReaderConfig and csvWriterConfig. */
struct csv_config {
    bool quoting, force_quotes, trim, skip_empty, comments, safety_switch;
    const char *quote, *delimiter, *record_delimiter, *comment;
    int64_t escape_mode;
};

struct text_read_config {
    const struct json *columns;
    const char *delimiter, *encoding, *null_text;
    bool skip_header, skip_empty_rows, short_rows;
    bool merge_schema; /* Only for formats that name their columns. */
    /* Set by the plugin, and by no option: each line is a row, so a quoted field that spans lines is an error. */
    bool hive_rows;
    int64_t skip_lines, max_record_size;
    int64_t unit_rows, footer_rows; /* Records to pass over below the header, and at the end. */
    int64_t max_fields;             /* 0 is any number. */
    struct csv_config csv;
};

enum text_style { STYLE_TEXT, STYLE_CSV, STYLE_SQL };
enum on_delimiter { ON_DELIMITER_REJECT, ON_DELIMITER_ESCAPE, ON_DELIMITER_REPLACE };
enum byte_encoding { BYTES_AS_TEXT, BYTES_AS_BASE64, BYTES_AS_HEX };
enum sql_dialect { SQL_BY_QUOTE_CHAR, SQL_MYSQL, SQL_POSTGRESQL, SQL_STANDARD };

struct text_write_config {
    int style, on_delimiter, byte_encoding, sql_dialect;
    const char *delimiter, *line_delimiter, *encoding, *null_text, *date_format, *replacement;
    bool bom;
    struct strings header;
    struct csv_config csv;
    const char *table, *name_quote;
    int64_t commit_rows;
};

extern const struct opt text_read_options[], text_write_options[];

/* Both check the options. The format lives in `arena`, and borrows `config`. */
struct read_format *text_read_format(const struct text_read_config *config, const struct host *host,
                                     struct arena *arena, struct err *err);
/* Whether `header` is ["*"]. */
bool text_header_follows_source(const struct text_write_config *config);
struct write_format *text_write_format(const struct text_write_config *config, const struct host *host,
                                       struct arena *arena, struct err *err);

/* An option's text, or `fallback` where it is absent or empty, as DataX's templates leave it. */
static inline const char *text_or(const char *text, const char *fallback)
{
    return text && *text ? text : fallback;
}

#endif
