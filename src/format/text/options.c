#include "format/text/text.h"

#define CSV(member) .offset = offsetof(struct csv_config, member)
#define READ(member) .offset = offsetof(struct text_read_config, member)
#define WRITE(member) .offset = offsetof(struct text_write_config, member)

static const char *const delimiter_actions[] = {"reject", "escape", "replace", NULL};
static const char *const byte_encodings[] = {"text", "base64", "hex", NULL};
static const char *const sql_dialects[] = {"auto", "mysql", "postgresql", "standard", NULL};

/* clang-format off */
static const struct opt csv_options[] = {
    {.name = "useTextQualifier", .type = OPT_BOOL, CSV(quoting), .fallback = "true",
     .help = "Whether fields may be quoted. With false, a quote is an ordinary character."},
    {.name = "textQualifier", .type = OPT_STRING, CSV(quote), .fallback = "\"", .help = "The quote: one ASCII character."},
    {.name = "escapeMode", .type = OPT_INT, CSV(escape_mode), .fallback = "1", .min = 1, .max = 2,
     .help = "1: a quote inside quotes is doubled. 2: backslash escapes, inside quotes, or everywhere without quoting."},
    {.name = "delimiter", .type = OPT_STRING, CSV(delimiter), .help = "Overrides fieldDelimiter."},
    {.name = "recordDelimiter", .type = OPT_STRING, CSV(record_delimiter),
     .help = "Text that ends a record, instead of a line break."},
    {.name = "comment", .type = OPT_STRING, CSV(comment), .fallback = "#",
     .help = "The character that starts a comment line. A writer quotes a first field that starts with it."},
    {0},
};

static const struct opt csv_reader_options[] = {
    {.type = OPT_INCLUDE, .nested = csv_options},
    {.name = "trimWhitespace", .type = OPT_BOOL, CSV(trim), .fallback = "true",
     .help = "Removes spaces and tabs around unquoted fields, as DataX does. Set it to false to keep them."},
    {.name = "skipEmptyRecords", .type = OPT_BOOL, CSV(skip_empty), .fallback = "true",
     .help = "Passes over empty lines. With false, each is a record of one empty field."},
    {.name = "useComments", .type = OPT_BOOL, CSV(comments), .fallback = "false", .help = "Passes over comment lines."},
    {.name = "safetySwitch", .type = OPT_BOOL, CSV(safety_switch), .fallback = "false",
     .help = "Fails the job on a field of more than 100000 characters. maxRecordSize applies either way."},
    {.name = "caseSensitive", .type = OPT_IGNORED, .help = "It has no effect on records."},
    {.name = "captureRawRecord", .type = OPT_IGNORED, .help = "It has no effect on records."},
    {0},
};

static const struct opt csv_writer_options[] = {
    {.type = OPT_INCLUDE, .nested = csv_options},
    {.name = "forceQualifier", .type = OPT_BOOL, CSV(force_quotes), .fallback = "false",
     .help = "Quotes every value except NULL."},
    {0},
};

const struct opt text_read_options[] = {
    {.name = "column", .type = OPT_JSON, READ(columns), .flags = OPT_TEMPLATE, .example = "[\"*\"]",
     .help = "[\"*\"], the default, gives every field as text. Otherwise a list of objects, each with a type (string, "
             "long, double, boolean, date, or bytes from Base64) and one of index (from 0), name (in the header) and "
             "value (a constant). A date may have a format, which is a Java date pattern. Text has the exact types "
             "decimal (with precision and scale), day, time, timestamp and instant too, and a column may set trim, "
             "decimalSeparator and groupSeparator. In Parquet, ORC and JSON Lines "
             "an entry may be a name alone, and without a type a column keeps its own."},
    {.name = "fieldDelimiter", .type = OPT_STRING, READ(delimiter), .fallback = ",", .flags = OPT_TEMPLATE,
     .help = "Text between fields: one character or several."},
    {.name = "encoding", .type = OPT_STRING, READ(encoding), .fallback = "UTF-8", .flags = OPT_TEMPLATE,
     .help = "Character set, such as UTF-8, GBK or UTF-16LE. A byte order mark overrides it. Bad bytes reject their row."},
    {.name = "skipHeader", .type = OPT_BOOL, READ(skip_header), .fallback = "false", .flags = OPT_TEMPLATE,
     .help = "The first record of each file holds the names of the fields, not data."},
    {.name = "skipLines", .type = OPT_INT, READ(skip_lines), .fallback = "0", .min = 0, .max = INT64_MAX,
     .help = "Lines to pass over at the top of each file, such as a title above the header."},
    {.name = "unitRows", .type = OPT_INT, READ(unit_rows), .fallback = "0", .min = 0, .max = 1000,
     .help = "With skipHeader: records to pass over just below each file's header, such as a row of units."},
    {.name = "footerRows", .type = OPT_INT, READ(footer_rows), .fallback = "0", .min = 0, .max = 1000,
     .help = "Records to pass over at the end of each file, such as totals. Together they may have 16 KiB."},
    {.name = "skipEmptyRows", .type = OPT_BOOL, READ(skip_empty_rows), .fallback = "false",
     .help = "Passes over lines that hold only delimiters, as spreadsheets save their empty rows."},
    {.name = "allowShortRows", .type = OPT_BOOL, READ(short_rows), .fallback = "false",
     .help = "With a list of columns: a field that a record lacks is NULL, and does not reject the row."},
    {.name = "maxFields", .type = OPT_INT, READ(max_fields), .min = 1, .max = 100000,
     .help = "Rejects a record that has text beyond this many fields, as one has whose delimiter lacks its quotes."},
    {.name = "nullFormat", .type = OPT_STRING, READ(null_text), .example = "\"\\\\N\"",
     .help = "An unquoted field with this text is NULL. \"\" makes empty fields NULL. Without it nothing is NULL."},
    {.name = "maxRecordSize", .type = OPT_INT, READ(max_record_size), .fallback = "134217728", .min = 1, .max = 1 << 30,
     .help = "Most bytes in one record. A longer one fails the job, so that an unclosed quote cannot use up memory."},
    {.name = "csvReaderConfig", .type = OPT_OBJECT, READ(csv), .nested = csv_reader_options,
     .help = "Quoting, trimming, comments and the end of a record."},
    {.name = "bufferSize", .type = OPT_IGNORED, .help = "Files are always read in large blocks."},
    {0},
};

const struct opt text_write_options[] = {
    {.name = "fieldDelimiter", .type = OPT_STRING, WRITE(delimiter), .fallback = ",", .flags = OPT_TEMPLATE,
     .help = "Text between values: one character or several."},
    {.name = "lineDelimiter", .type = OPT_STRING, WRITE(line_delimiter), .fallback = "\n", .help = "Text after each row."},
    {.name = "encoding", .type = OPT_STRING, WRITE(encoding), .fallback = "UTF-8",
     .help = "Character set. A row with a character that it lacks is rejected."},
    {.name = "bom", .type = OPT_BOOL, WRITE(bom), .fallback = "false",
     .help = "Starts each UTF-8 file with a byte order mark, by which Excel knows the encoding."},
    {.name = "nullFormat", .type = OPT_STRING, WRITE(null_text), .fallback = "null", .flags = OPT_TEMPLATE,
     .help = "Text written for NULL. csv quotes a value that has the same text."},
    {.name = "dateFormat", .alias = "format", .type = OPT_STRING, WRITE(date_format), .example = "\"yyyy-MM-dd HH:mm:ss\"",
     .help = "Java date pattern for every date and time. Without it they are written in full, with any fraction."},
    {.name = "header", .type = OPT_STRINGS, WRITE(header), .example = "[\"id\", \"name\"]",
     .help = "Names written as the first record of every file, or [\"*\"] for the source's. For sql, the columns; by default the source's."},
    {.name = "onDelimiter", .type = OPT_CHOICE, WRITE(on_delimiter), .choices = delimiter_actions, .fallback = "reject",
     .help = "Without quoting, what happens to a value that holds the delimiter or a line break: its row is rejected, "
             "it gets backslash escapes as Hive reads them, or those characters are replaced. Changes are counted."},
    {.name = "delimiterReplacement", .type = OPT_STRING, WRITE(replacement), .fallback = " ",
     .help = "What onDelimiter replace puts in their place."},
    {.name = "byteEncoding", .type = OPT_CHOICE, WRITE(byte_encoding), .choices = byte_encodings, .fallback = "text",
     .help = "How binary values are written. With text, one that is not valid text rejects its row."},
    {.name = "csvWriterConfig", .type = OPT_OBJECT, WRITE(csv), .nested = csv_writer_options,
     .help = "Quoting and escaping, for csv."},
    {.name = "table", .type = OPT_STRING, WRITE(table), .help = "For sql, which requires it: the table's name."},
    {.name = "quoteChar", .type = OPT_STRING, WRITE(name_quote), .example = "\"`\"",
     .help = "For sql: the character around the names of the table and its columns."},
    {.name = "sqlDialect", .type = OPT_CHOICE, WRITE(sql_dialect), .choices = sql_dialects, .fallback = "auto",
     .help = "For sql: how text and bytes are escaped. auto is mysql if quoteChar is a backtick, otherwise standard."},
    {.name = "commitSize", .type = OPT_INT, WRITE(commit_rows), .fallback = "2000", .min = 1, .max = INT64_MAX,
     .help = "For sql: statements before each \"commit;\"."},
    {0},
};
/* clang-format on */
