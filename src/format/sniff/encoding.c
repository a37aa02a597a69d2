#include "format/sniff/encoding.h"

#include "base/log.h"
#include "base/shared_library.h"
#include "base/utf8.h"
#include "base/word.h"
#include "codec/hash.h"
#include "data/value_text.h"

#if HAVE_UCHARDET
#include <uchardet.h>
#endif

/* With fewer bytes beyond ASCII than ENOUGH_BYTES, uchardet is often wrong. */
enum { SAMPLE_BYTES = 64 * 1024, ENOUGH_BYTES = 64, LONGEST_FIELD = 4096, SEEN_WORDS = 1024 };

struct evidence {
    const char *marked;
    uint64_t valid, invalid;   /* Counts of the fields beyond ASCII that are UTF-8, and that are not. */
    struct buf sample;         /* The fields that are not UTF-8, each once, one on each line. */
    size_t high_bytes;         /* The bytes beyond ASCII in the sample. */
    uint64_t seen[SEEN_WORDS]; /* By bit, the hashes of the sample's fields. */
};

static bool is_high(char c)
{
    return (uint8_t)c >= 0x80;
}

/* None of these is the later byte of a character in any encoding. */
static bool ends_field(char c)
{
    return c == '\n' || c == '\r' || c == '\t' || c == ',' || c == ';' || c == '"';
}

static const char *find_high(const char *at, const char *end)
{
    while (end - at >= 8 && !(word_load(at) & EACH_BYTE(0x80)))
        at += 8;
    while (at < end && !is_high(*at))
        at++;
    return at;
}

static void add_to_sample(struct evidence *evidence, struct bytes field)
{
    uint64_t hash = hash_bytes(field) % (SEEN_WORDS * UINT64_C(64)), bit = UINT64_C(1) << hash % 64;
    if (evidence->seen[hash / 64] & bit)
        return;
    evidence->seen[hash / 64] |= bit;
    for (size_t i = 0; i < field.size; i++)
        evidence->high_bytes += is_high(field.data[i]);
    buf_add_bytes(&evidence->sample, field);
    buf_add_char(&evidence->sample, '\n');
}

/* Counts the fields beyond ASCII. Gives how many bytes it used: a field that is cut off waits for more text. */
static size_t weigh_text(struct evidence *evidence, struct bytes text, bool last)
{
    const char *end = text.data + text.size;
    for (const char *at = text.data, *high; (high = find_high(at, end)) < end;) {
        const char *start = high;
        while (start > at && high - start < LONGEST_FIELD && !ends_field(start[-1]))
            start--;
        for (at = high; at < end && !ends_field(*at) && (at - high < LONGEST_FIELD || is_high(*at));)
            at++;
        struct bytes field = bytes_between(start, at);
        size_t valid = utf8_valid_prefix(field);
        if (at == end && !last && field.size < SAMPLE_BYTES)
            return (size_t)(start - text.data);
        if (at == end && !last && utf8_is_cut(bytes_between(start + valid, end)))
            return (size_t)(start + valid - text.data);
        evidence->valid += valid == field.size;
        evidence->invalid += valid < field.size;
        if (valid < field.size && evidence->sample.size < SAMPLE_BYTES)
            add_to_sample(evidence, field);
    }
    return text.size;
}

static bool weigh_content(void *context, struct records *records, bool *enough, struct err *err)
{
    struct evidence *evidence = context;
    struct window *window = &records->window;
    window->keep_bytes = window->takes_any_utf16 = true;
    while (!window->last && !*enough) {
        if (!window_fill(window, err))
            return false;
        if (window->encoding != records->layout->encoding)
            evidence->marked = window->encoding;
        window->start += weigh_text(evidence, window_text(window), window->last);
        *enough = evidence->marked || evidence->sample.size >= SAMPLE_BYTES;
    }
    return buf_ok(&evidence->sample, err);
}

#if HAVE_UCHARDET
static const char *ask_uchardet(struct bytes sample, struct arena *arena)
{
    static struct calls {
        __typeof__(uchardet_new) *new;
        __typeof__(uchardet_handle_data) *handle_data;
        __typeof__(uchardet_data_end) *data_end;
        __typeof__(uchardet_get_charset) *get_charset;
        __typeof__(uchardet_delete) *delete;
    } calls;
#define SYMBOL(name)                                    \
    {                                                   \
        "uchardet_" #name, offsetof(struct calls, name) \
    }
    static const struct shared_symbol symbols[] = {SYMBOL(new),         SYMBOL(handle_data), SYMBOL(data_end),
                                                   SYMBOL(get_charset), SYMBOL(delete),      {0}};
    static const char *const files[] = {"libuchardet.so.0", NULL};
    static struct shared_library library = {.files = files, .symbols = symbols, .functions = &calls};
    struct err missing;
    uchardet_t detector = shared_library_load(&library, &missing) ? calls.new() : NULL;
    if (!detector)
        return NULL;
    bool handled = calls.handle_data(detector, sample.data, sample.size) == 0;
    calls.data_end(detector);
    const char *name = handled ? text_or(arena_string(arena, calls.get_charset(detector)), NULL) : NULL;
    calls.delete(detector);
    /* Files that claim these nearly always come from Windows, which has letters where they have control codes. */
    return name && (strcmp(name, "ISO-8859-1") == 0 || strcmp(name, "WINDOWS-1252") == 0) ? "windows-1252" : name;
}
#else
static const char *ask_uchardet(struct bytes sample, struct arena *arena)
{
    (void)sample, (void)arena;
    return NULL;
}
#endif

static bool decodes(const char *encoding, struct bytes sample, struct buf *out)
{
    struct err unknown;
    struct charset *charset = encoding ? charset_open(encoding, CHARSET_DECODE, &unknown) : NULL;
    out->size = 0;
    bool whole = charset && charset_convert_value(charset, sample, out);
    charset_close(charset);
    return whole;
}

static void describe_first_line(struct buf *out, struct bytes text)
{
    struct bytes line = text;
    (void)bytes_next_part(&text, '\n', &line);
    value_describe(out, (struct value){TYPE_TEXT, {.bytes = line}});
}

/* Shows the text in uchardet's encoding and in the common ones, so that the user can pick the one that reads well. */
static bool ask_for_encoding(const struct sniffer *sniffer, struct bytes sample, const char *verdict, struct err *err)
{
    enum { SHOWN_CHARACTERS = 16 };
    const char *const candidates[] = {verdict,   "windows-1252", "windows-1250", "windows-1251", "windows-1254",
                                      "GB18030", "Big5",         "CP932",        "EUC-KR"};
    AUTO_BUF text = {0};
    AUTO_BUF list = {0};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if ((i > 0 && verdict && strcasecmp(verdict, candidates[i]) == 0) || !decodes(candidates[i], sample, &text))
            continue;
        const char *end = text.data + text.size, *high = find_high(text.data, end);
        const char *start = high - MIN_OF(high - text.data, SHOWN_CHARACTERS / 2);
        struct bytes rest = bytes_between(start, end);
        for (int taken = 0; taken < SHOWN_CHARACTERS && rest.size > 0; taken++)
            (void)utf8_take(&rest);
        buf_printf(&list, "%s--encoding %s for ", list.size > 0 ? ", " : ": ", candidates[i]);
        describe_first_line(&list, bytes_between(start, rest.data));
    }
    return err_set(err, ERR_CONFIG, "%s is not UTF-8, and its text does not show what it is. Give its --encoding%s",
                   sniffer->name, buf_text(&list));
}

static bool choose_encoding(struct sniffer *sniffer, const struct evidence *evidence, struct err *err)
{
    /* A few damaged fields do not make UTF-8 another encoding. Their rows are rejected. */
    if (evidence->marked || evidence->invalid == 0 || evidence->invalid < evidence->valid) {
        sniffer->config.encoding = evidence->marked ? evidence->marked : "UTF-8";
        return true;
    }
    AUTO_BUF text = {0};
    AUTO_BUF shown = {0};
    struct bytes sample = buf_bytes(&evidence->sample);
    const char *encoding = ask_uchardet(sample, sniffer->arena);
    /* However long it is, Turkish text from Windows gets the verdict ISO-8859-3, which garbles it. */
    if (evidence->high_bytes < ENOUGH_BYTES || !decodes(encoding, sample, &text) || strcmp(encoding, "ISO-8859-3") == 0)
        return ask_for_encoding(sniffer, sample, encoding, err);
    describe_first_line(&shown, buf_bytes(&text));
    log_warn("%s is not UTF-8. As %s it has the text %s; if that is garbled, set --encoding", sniffer->name, encoding,
             buf_text(&shown));
    sniffer->config.encoding = encoding;
    return true;
}

bool sniff_encoding(struct sniffer *sniffer, struct err *err)
{
    if (sniffer->options->encoding) {
        struct charset *charset = charset_open(sniffer->options->encoding, CHARSET_DECODE, err);
        sniffer->config.encoding = charset ? sniffer->options->encoding : NULL;
        charset_close(charset);
        return sniffer->config.encoding || err_wrap(err, "--encoding");
    }
    struct evidence evidence = {0};
    bool chosen =
        sniff_each_content(sniffer, weigh_content, &evidence, err) && choose_encoding(sniffer, &evidence, err);
    buf_free(&evidence.sample);
    return chosen;
}
