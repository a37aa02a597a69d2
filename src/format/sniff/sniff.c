#include "format/sniff/sniff.h"

#include <inttypes.h>

#include "base/json/write.h"
#include "base/log.h"
#include "base/number/number.h"
#include "format/sniff/encoding.h"
#include "format/sniff/layout.h"
#include "format/sniff/odd_rows.h"
#include "format/sniff/profile.h"
#include "format/sniff/types.h"
#include "job/config/options.h"

static bool check_choice(const char *flag, const char *given, const char *one, const char *other, struct err *err)
{
    return !given || strcmp(given, one) == 0 || strcmp(given, other) == 0 ||
           err_set(err, ERR_CONFIG, "%s takes %s or %s", flag, one, other);
}

static bool take_row_count(const char *flag, const char *given, int64_t *count, struct err *err)
{
    enum { MAX_ROWS = 1000 };
    if (!given)
        return true;
    const char *only = strstr(given, ODD_ROWS_ONLY);
    struct bytes number = only && strcmp(only, ODD_ROWS_ONLY) == 0 ? bytes_between(given, only) : bytes_of(given);
    return (int_parse(number, count) && *count >= 0 && *count <= MAX_ROWS) ||
           err_set(err, ERR_CONFIG, "%s takes a number of rows, up to %d", flag, MAX_ROWS);
}

static bool take_options(struct sniffer *sniffer, struct err *err)
{
    const struct text_flags *options = sniffer->options;
    struct text_read_config *config = &sniffer->config;
    if (!options_fill(text_read_options, NULL, config, "", sniffer->arena, err))
        return false;
    if (!check_choice("--header", options->header, "yes", "no", err) ||
        !check_choice("--decimal", options->decimal, "point", "comma", err))
        return false;
    if (options->skip_lines &&
        (!int_parse(bytes_of(options->skip_lines), &config->skip_lines) || config->skip_lines < 0))
        return err_set(err, ERR_CONFIG, "--skip-lines takes a number of lines");
    if (!take_row_count("--unit-rows", sniffer->odd_rows.units, &config->unit_rows, err) ||
        !take_row_count("--footer-rows", sniffer->odd_rows.footer, &config->footer_rows, err))
        return false;
    const char *delimiter = options->delimiter, *quote = text_or(options->quote, "\"");
    config->csv.quoting = strcmp(quote, "none") != 0;
    config->csv.quote = config->csv.quoting ? quote : "\"";
    if (strlen(config->csv.quote) != 1 || strchr("\r\n\t\1,;|\\", *config->csv.quote))
        return err_set(err, ERR_CONFIG, "--quote takes one character that is no delimiter, or none");
    if (delimiter && (!*delimiter || strpbrk(delimiter, "\r\n") || (config->csv.quoting && strchr(delimiter, *quote))))
        return err_set(err, ERR_CONFIG, "--delimiter takes text without a line break or the quote, tab, or none");
    bool tab = delimiter && (strcmp(delimiter, "tab") == 0 || strcmp(delimiter, "\\t") == 0);
    config->delimiter = tab ? "\t" : delimiter && strcmp(delimiter, "none") == 0 ? NO_DELIMITER : delimiter;
    config->skip_empty_rows = !options->null_text;
    return true;
}

/* Leaves out most of what is the reader's default. */
static void write_parameters(const struct text_read_config *config, const char *columns, struct buf *out)
{
    struct json_writer json = json_compact(out);
    json_begin_object(&json, NULL);
    json_put_string(&json, "encoding", config->encoding);
    json_put_string(&json, "fieldDelimiter", config->delimiter);
    json_put_string(&json, "nullFormat", config->null_text);
    if (config->skip_lines > 0)
        json_put_int(&json, "skipLines", config->skip_lines);
    if (config->skip_header)
        json_put_bool(&json, "skipHeader", true);
    if (config->unit_rows > 0)
        json_put_int(&json, "unitRows", config->unit_rows);
    if (config->footer_rows > 0)
        json_put_int(&json, "footerRows", config->footer_rows);
    if (config->skip_empty_rows)
        json_put_bool(&json, "skipEmptyRows", true);
    if (config->short_rows)
        json_put_bool(&json, "allowShortRows", true);
    if (config->max_fields > 0)
        json_put_int(&json, "maxFields", config->max_fields);
    json_begin_object(&json, "csvReaderConfig");
    json_put_bool(&json, "trimWhitespace", config->csv.trim);
    if (!config->csv.quoting)
        json_put_bool(&json, "useTextQualifier", false);
    if (config->csv.escape_mode == ESCAPE_BY_BACKSLASH)
        json_put_int(&json, "escapeMode", 2);
    if (!config->csv.skip_empty)
        json_put_bool(&json, "skipEmptyRecords", false);
    if (*config->csv.quote != '"')
        json_put_string(&json, "textQualifier", config->csv.quote);
    json_end_object(&json);
    json_put_raw(&json, "column", columns);
    json_end_object(&json);
}

static void log_layout(const struct sniffer *sniffer)
{
    const struct text_read_config *config = &sniffer->config;
    AUTO_BUF text = {0};
    if (strcmp(config->delimiter, NO_DELIMITER) == 0) {
        buf_add_text(&text, "one column");
    } else {
        buf_add_text(&text, "delimiter ");
        json_write_string(&text, bytes_of(config->delimiter));
    }
    if (config->skip_header)
        buf_printf(&text, ", header on line %" PRId64, config->skip_lines + 1);
    else
        buf_add_text(&text, ", no header");
    buf_printf(&text, ", %s is NULL", text_or(config->null_text, "an empty field"));
    buf_add_text(&text, config->csv.quoting ? "" : ", quotes are data");
    buf_add_text(&text, config->csv.escape_mode == ESCAPE_BY_BACKSLASH ? ", backslashes escape" : "");
    buf_add_text(&text, config->csv.trim ? ", spaces around fields are removed" : "");
    log_info("%s: %s, %s", sniffer->name, config->encoding, buf_text(&text));
}

struct json *sniff_text(struct store *store, struct file_list files, const char *name, const struct text_flags *options,
                        struct odd_row_flags odd_rows, struct arena *arena, struct err *err)
{
    struct sniffer sniffer = {
        .options = options, .odd_rows = odd_rows, .name = name, .arena = arena, .store = store, .files = files};
    if (!take_options(&sniffer, err) || !sniff_encoding(&sniffer, err))
        return NULL;
    struct table_shape shape;
    if (!sniff_layout(&sniffer, &shape, err))
        return NULL;
    if (sniffer.config.unit_rows > 0 && !sniffer.config.skip_header) {
        err_record(err, ERR_CONFIG, "--unit-rows is for rows below a header, and %s has none; give --skip-lines", name);
        return NULL;
    }
    struct profile profile;
    if (!sniff_profile(&sniffer, shape, &profile, err))
        return NULL;
    AUTO_BUF columns = {0};
    AUTO_BUF summary = {0};
    if (!sniff_types(&sniffer, &profile, &columns, &summary, err))
        return NULL;
    log_layout(&sniffer);
    log_info("%s: %s", name, buf_text(&summary));

    AUTO_BUF json = {0};
    write_parameters(&sniffer.config, buf_text(&columns), &json);
    if (!buf_ok(&columns, err) || !buf_ok(&json, err))
        return NULL;
    return json_parse(arena, buf_bytes(&json), JSON_STRICT, err);
}
