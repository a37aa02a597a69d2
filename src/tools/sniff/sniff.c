#include <inttypes.h>

#include "base/json/write.h"
#include "base/log.h"
#include "base/number/number.h"
#include "job/config/options.h"
#include "tools/sniff/parts.h"

static bool check_choice(const char *flag, const char *given, const char *one, const char *other, struct err *err)
{
    return !given || strcmp(given, one) == 0 || strcmp(given, other) == 0 ||
           err_set(err, ERR_CONFIG, "%s takes %s or %s", flag, one, other);
}

static bool take_options(struct sniffer *sniffer, struct err *err)
{
    const struct sniff_options *options = sniffer->options;
    struct text_read_config *config = &sniffer->config;
    if (!options_fill(text_read_options, NULL, config, "", sniffer->arena, err) ||
        !check_choice("--header", options->header, "yes", "no", err) ||
        !check_choice("--decimal", options->decimal, "point", "comma", err))
        return false;
    if (options->skip_lines &&
        (!int_parse(bytes_of(options->skip_lines), &config->skip_lines) || config->skip_lines < 0))
        return err_set(err, ERR_CONFIG, "--skip-lines takes a number of lines");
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

static void write_text(struct buf *json, const char *before, const char *text)
{
    buf_add_text(json, before);
    json_write_string(json, bytes_of(text));
}

static void write_layout(const struct text_read_config *config, struct buf *json)
{
    write_text(json, "{\"encoding\":", config->encoding);
    write_text(json, ",\"fieldDelimiter\":", config->delimiter);
    write_text(json, ",\"nullFormat\":", config->null_text);
    if (config->skip_lines > 0)
        buf_printf(json, ",\"skipLines\":%" PRId64, config->skip_lines);
    buf_add_text(json, config->skip_header ? ",\"skipHeader\":true" : "");
    buf_add_text(json, config->skip_empty_rows ? ",\"skipEmptyRows\":true" : "");
    buf_add_text(json, config->short_rows ? ",\"allowShortRows\":true" : "");
    if (config->max_fields > 0)
        buf_printf(json, ",\"maxFields\":%" PRId64, config->max_fields);
    buf_printf(json, ",\"csvReaderConfig\":{\"trimWhitespace\":%s", config->csv.trim ? "true" : "false");
    buf_add_text(json, config->csv.quoting ? "" : ",\"useTextQualifier\":false");
    buf_add_text(json, config->csv.escape_mode == ESCAPE_BY_BACKSLASH ? ",\"escapeMode\":2" : "");
    buf_add_text(json, config->csv.skip_empty ? "" : ",\"skipEmptyRecords\":false");
    if (*config->csv.quote != '"')
        write_text(json, ",\"textQualifier\":", config->csv.quote);
    buf_add_text(json, "},\"column\":");
}

static void tell_of_layout(const struct sniffer *sniffer)
{
    const struct text_read_config *config = &sniffer->config;
    AUTO_BUF text = {0};
    if (strcmp(config->delimiter, NO_DELIMITER) == 0)
        buf_add_text(&text, "one column");
    else
        write_text(&text, "delimiter ", config->delimiter);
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

static struct json *examine(struct sniffer *sniffer, struct err *err)
{
    struct survey survey;
    AUTO_BUF columns = {0};
    AUTO_BUF summary = {0};
    AUTO_BUF json = {0};
    if (!take_options(sniffer, err) || !sniff_encoding(sniffer, err) || !sniff_layout(sniffer, err) ||
        !sniff_survey(sniffer, &survey, err) || !sniff_types(sniffer, &survey, &columns, &summary, err))
        return NULL;
    tell_of_layout(sniffer);
    log_info("%s: %s", sniffer->name, buf_text(&summary));
    write_layout(&sniffer->config, &json);
    buf_add_bytes(&json, buf_bytes(&columns));
    buf_add_char(&json, '}');
    return buf_ok(&columns, err) && buf_ok(&json, err) ? json_parse(sniffer->arena, buf_bytes(&json), JSON_STRICT, err)
                                                       : NULL;
}

struct json *sniff_text(struct store *store, struct file_list files, const char *name,
                        const struct sniff_options *options, struct arena *arena, struct err *err)
{
    return examine(&(struct sniffer){.options = options, .name = name, .arena = arena, .store = store, .files = files},
                   err);
}
