/* The text is copied into the arena once, and each string and number is then finished in its own place in that copy.
 * The items of open containers wait on one stack until their number is known. */
#include "rowferry/json.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "base/utf8.h"
#include "base/word.h"

enum { LOCAL_ITEMS = 96, FEW_MEMBERS = 8, LOCAL_SLOTS = 512 };

struct parser {
    const char *start, *at, *end;
    char *copy;
    bool lenient;
    struct arena *arena;
    struct err *err;
    struct json *stack, *local_stack;
    size_t count, capacity;
};

static const struct json blank = {.key = {"", 0}, .text = {"", 0}};

__attribute__((cold)) static void record_fault(const struct parser *parser, const char *place, const char *fault)
{
    size_t line = 1;
    const char *line_start = parser->start;
    for (const char *at = parser->start; at < place; at++) {
        if (*at == '\n') {
            line++;
            line_start = at + 1;
        }
    }
    err_record(parser->err, ERR_CONFIG, "line %zu, column %zu: %s", line,
               utf8_length(bytes_between(line_start, place)) + 1, fault);
}

static inline bool fail_at(const struct parser *parser, const char *place, const char *fault)
{
    record_fault(parser, place, fault);
    return false;
}

static inline char peek(const struct parser *parser)
{
    if (parser->at < parser->end)
        return *parser->at;
    return '\0';
}

static inline bool take(struct parser *parser, char wanted)
{
    bool found = peek(parser) == wanted;
    parser->at += found;
    return found;
}

static inline bool take_word(struct parser *parser, const char *word)
{
    size_t size = strlen(word);
    bool found = (size_t)(parser->end - parser->at) >= size && memcmp(parser->at, word, size) == 0;
    parser->at += found ? size : 0;
    return found;
}

static inline char *copy_of(const struct parser *parser, const char *place)
{
    return parser->copy + (place - parser->start);
}

/* The text from `first` up to the current place. */
static inline struct bytes keep_token(const struct parser *parser, const char *first)
{
    *copy_of(parser, parser->at) = '\0';
    return (struct bytes){copy_of(parser, first), (size_t)(parser->at - first)};
}

static bool skip_space_and_comments(struct parser *parser)
{
    for (;;) {
        const char *first = parser->at;
        char c = peek(parser);
        if (c == ' ' || c == '\n' || c == '\r' || c == '\t' || (parser->lenient && (c == '\f' || c == '\b'))) {
            parser->at++;
        } else if (parser->lenient && take_word(parser, "//")) {
            while (parser->at < parser->end && *parser->at != '\n' && *parser->at != '\r')
                parser->at++;
        } else if (parser->lenient && take_word(parser, "/*")) {
            const char *close = memmem(parser->at, (size_t)(parser->end - parser->at), "*/", 2);
            if (!close)
                return fail_at(parser, first, "this comment is never closed");
            parser->at = close + 2;
        } else {
            return true;
        }
    }
}

static inline bool skip_blank(struct parser *parser)
{
    unsigned char c = (unsigned char)peek(parser);
    return (c > ' ' && c != '/') || skip_space_and_comments(parser);
}

static bool take_hex(struct parser *parser, int digits, uint32_t *value)
{
    for (*value = 0; digits > 0; digits--, parser->at++) {
        int digit = hex_value(peek(parser));
        if (digit < 0)
            return false;
        *value = *value << 4 | (uint32_t)digit;
    }
    return true;
}

static bool parse_unicode_escape(struct parser *parser, const char *escape, uint32_t *code_point)
{
    if (!take_hex(parser, 4, code_point))
        return fail_at(parser, escape, "\\u needs four hexadecimal digits");
    if (*code_point < 0xD800 || *code_point > 0xDFFF)
        return true;
    uint32_t low;
    if (*code_point > 0xDBFF || !take_word(parser, "\\u") || !take_hex(parser, 4, &low) || low < 0xDC00 || low > 0xDFFF)
        return fail_at(parser, escape, "this escape is half of a surrogate pair");
    *code_point = 0x10000 + ((*code_point - 0xD800) << 10) + (low - 0xDC00);
    return true;
}

static bool parse_escape(struct parser *parser, uint32_t *code_point)
{
    static const char letters[] = "\"\\/bfnrt"
                                  "'.#&[]@()vF01234567";
    static const char meanings[] = "\"\\/\b\f\n\r\t"
                                   "'.#&[]@()\v\f\0\1\2\3\4\5\6\7";
    const char *escape = parser->at++;
    if (take(parser, 'u'))
        return parse_unicode_escape(parser, escape, code_point);
    if (parser->lenient && take(parser, 'x'))
        return take_hex(parser, 2, code_point) || fail_at(parser, escape, "\\x needs two hexadecimal digits");
    const char *letter = memchr(letters, peek(parser), parser->lenient ? sizeof letters - 1 : 8);
    if (!letter)
        return fail_at(parser, escape, "unknown escape; a backslash itself is written as \\\\");
    parser->at++;
    *code_point = (unsigned char)meanings[letter - letters];
    return true;
}

/* No escape is shorter than what it stands for, so the content never outgrows its place. */
static bool parse_string(struct parser *parser, struct bytes *text)
{
    const char *open = parser->at++;
    char *first = copy_of(parser, parser->at), *out = first;
    for (;;) {
        const char *special = find_string_special(parser->at, parser->end, *open);
        if (out != copy_of(parser, parser->at))
            memcpy(out, parser->at, (size_t)(special - parser->at));
        out += special - parser->at;
        parser->at = special;
        if (special == parser->end)
            return fail_at(parser, open, "this string is never closed");
        if (take(parser, *open))
            break;
        uint32_t code_point = (unsigned char)*special;
        if (*special == '\\') {
            if (!parse_escape(parser, &code_point))
                return false;
        } else if (parser->lenient) {
            parser->at++;
        } else {
            return fail_at(parser, special, "a control character in a string must be escaped");
        }
        out = utf8_put(out, code_point);
    }
    *out = '\0';
    *text = bytes_between(first, out);
    return true;
}

static inline struct bytes take_digits(struct parser *parser)
{
    const char *first = parser->at;
    while (is_digit(peek(parser)))
        parser->at++;
    return bytes_between(first, parser->at);
}

/* In a job file commas are optional, so "1-2" and "nulltrue" must not pass for two values. Nor may a bare key
 * follow at once, since a token's terminator would replace its first byte. */
static inline bool token_ends(const struct parser *parser)
{
    char c = peek(parser);
    return c == ',' || c == '}' || (unsigned char)c <= ' ' || strchr(":{[]\"'/#", c);
}

/* Writes a lenient number as valid JSON. */
static bool respell_number(const struct parser *parser, bool negative, struct bytes whole, struct bytes fraction,
                           struct bytes exponent, struct bytes *text)
{
    while (whole.size > 0 && whole.data[0] == '0')
        whole = (struct bytes){whole.data + 1, whole.size - 1};
    if (whole.size == 0)
        whole = bytes_of("0");
    char *first = arena_bytes(parser->arena, whole.size + fraction.size + exponent.size + 3), *out = first;
    if (!first)
        return err_no_memory(parser->err);
    out = mempcpy(mempcpy(out, "-", negative), whole.data, whole.size);
    out = mempcpy(mempcpy(out, ".", fraction.size > 0 ? 1 : 0), fraction.data, fraction.size);
    out = mempcpy(out, exponent.data, exponent.size);
    *out = '\0';
    *text = bytes_between(first, out);
    return true;
}

static bool parse_number(struct parser *parser, struct bytes *text)
{
    const char *first = parser->at;
    bool negative = take(parser, '-'), plus = !negative && take(parser, '+');
    struct bytes whole = take_digits(parser);
    bool point = take(parser, '.');
    struct bytes fraction = take_digits(parser), exponent = {parser->at, 0};
    bool sound = whole.size + fraction.size > 0;
    if (take(parser, 'e') || take(parser, 'E')) {
        parser->at += peek(parser) == '+' || peek(parser) == '-';
        sound &= take_digits(parser).size > 0;
        exponent = bytes_between(exponent.data, parser->at);
    }
    bool standard =
        !plus && (whole.size == 1 || (whole.size > 1 && whole.data[0] != '0')) && point == (fraction.size > 0);
    if (sound && standard && token_ends(parser)) {
        *text = keep_token(parser, first);
        return true;
    }
    parser->at += parser->at < parser->end && is_word(*parser->at) && strchr("LFDBS", *parser->at);
    if (!sound || !parser->lenient || !token_ends(parser))
        return fail_at(parser, first, "this is not a valid number");
    return respell_number(parser, negative, whole, fraction, exponent, text);
}

static inline bool at_string(const struct parser *parser)
{
    return peek(parser) == '"' || (parser->lenient && peek(parser) == '\'');
}

static bool parse_key(struct parser *parser, struct bytes *key)
{
    const char *first = parser->at;
    if (at_string(parser)) {
        if (!parse_string(parser, key))
            return false;
    } else {
        while (parser->lenient && (unsigned char)peek(parser) > ' ' && !strchr(":,{}[]\"'/\\#", *parser->at))
            parser->at++;
        if (parser->at == first)
            return fail_at(parser, first, "expected a key in quotes");
        *key = keep_token(parser, first);
    }
    return skip_blank(parser) && (take(parser, ':') || fail_at(parser, parser->at, "expected ':' after the key")) &&
           skip_blank(parser);
}

static bool grow_stack(struct parser *parser)
{
    bool local = parser->stack == parser->local_stack;
    struct json *grown = reallocarray(local ? NULL : parser->stack, parser->capacity * 2, sizeof *grown);
    if (!grown)
        return err_no_memory(parser->err);
    if (local)
        memcpy(grown, parser->stack, parser->count * sizeof *grown);
    parser->stack = grown;
    parser->capacity *= 2;
    return true;
}

/* The seed differs between processes, so that no prepared set of keys collides. */
static inline uint64_t hash_key(struct bytes key)
{
    uint64_t hash = (uintptr_t)&blank ^ key.size;
    for (size_t i = 0; i < key.size; i += 8) {
        uint64_t word = word_load(key.data + i); /* Keys lie in the arena, which may be read past their end. */
        if (key.size - i < 8)
            word &= (UINT64_C(1) << 8 * (key.size - i)) - 1;
        unsigned __int128 product = (unsigned __int128)(hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
        hash = (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    return hash;
}

/* This function and the next merge repeated keys: a key keeps its first position, and gets its last value. */
static void merge_few_members(struct json *object)
{
    size_t kept = 0;
    for (size_t i = 0; i < object->count; i++) {
        size_t place = 0;
        while (place < kept && !bytes_equal(object->items[place].key, object->items[i].key))
            place++;
        kept += place == kept;
        if (place != i)
            object->items[place] = object->items[i];
    }
    object->count = kept;
}

__attribute__((noinline)) static bool merge_many_members(struct json *object, struct err *err)
{
    size_t size = (size_t)4 << (63 - __builtin_clzll(object->count)), kept = 0;
    size_t local_slots[LOCAL_SLOTS]; /* 0 for a free slot, or a member's index plus one. */
    size_t *slots = size > LOCAL_SLOTS ? calloc(size, sizeof *slots) : memset(local_slots, 0, size * sizeof *slots);
    if (!slots)
        return err_no_memory(err);
    for (size_t i = 0; i < object->count; i++) {
        size_t slot = hash_key(object->items[i].key) & (size - 1);
        while (slots[slot] && !bytes_equal(object->items[slots[slot] - 1].key, object->items[i].key))
            slot = (slot + 1) & (size - 1);
        if (!slots[slot])
            slots[slot] = ++kept;
        if (slots[slot] - 1 != i)
            object->items[slots[slot] - 1] = object->items[i];
    }
    object->count = kept;
    if (size > LOCAL_SLOTS)
        free(slots);
    return true;
}

static bool close_container(struct parser *parser, struct json *container, size_t base)
{
    container->count = parser->count - base;
    parser->count = base;
    container->items = arena_aligned(parser->arena, container->count * sizeof(struct json));
    if (!container->items)
        return err_no_memory(parser->err);
    memcpy(container->items, parser->stack + base, container->count * sizeof(struct json));
    if (container->kind == JSON_ARRAY)
        return true;
    if (container->count > FEW_MEMBERS)
        return merge_many_members(container, parser->err);
    merge_few_members(container);
    return true;
}

static bool parse_value(struct parser *parser, struct json *value, int depth);

static bool parse_container(struct parser *parser, struct json *container, int depth)
{
    const char *open = parser->at++;
    bool object = *open == '{', comma = false;
    size_t base = parser->count;
    container->kind = object ? JSON_OBJECT : JSON_ARRAY;
    if (depth > JSON_MAX_DEPTH)
        return fail_at(parser, open, "the nesting is deeper than 200 levels");
    for (;;) {
        if (!skip_blank(parser))
            return false;
        if (parser->at == parser->end)
            return fail_at(parser, open, object ? "this object is never closed" : "this array is never closed");
        if ((!comma || parser->lenient) && take(parser, object ? '}' : ']'))
            return close_container(parser, container, base);
        if (!comma && parser->count > base && (!parser->lenient || *parser->at == '}' || *parser->at == ']'))
            return fail_at(parser, parser->at, object ? "expected ',' or '}'" : "expected ',' or ']'");
        struct json item = blank;
        if ((object && !parse_key(parser, &item.key)) || !parse_value(parser, &item, depth) || !skip_blank(parser))
            return false;
        if (parser->count == parser->capacity && !grow_stack(parser))
            return false;
        parser->stack[parser->count++] = item;
        comma = take(parser, ',');
    }
}

static bool parse_value(struct parser *parser, struct json *value, int depth)
{
    const char *first = parser->at;
    char c = peek(parser);
    if (at_string(parser)) {
        value->kind = JSON_STRING;
        return parse_string(parser, &value->text);
    }
    if (is_digit(c) || c == '-' || c == '+' || c == '.') {
        value->kind = JSON_NUMBER;
        return parse_number(parser, &value->text);
    }
    if (c == '{' || c == '[')
        return parse_container(parser, value, depth + 1);
    bool boolean = take_word(parser, "true") || take_word(parser, "false");
    if ((boolean || take_word(parser, "null")) && token_ends(parser)) {
        value->kind = boolean ? JSON_BOOL : JSON_NULL;
        if (boolean)
            value->text = bytes_of(c == 't' ? "true" : "false");
        return true;
    }
    if (c == '$' && parser->lenient)
        return fail_at(parser, first, "expected a value, but found a variable that is not defined");
    return fail_at(parser, first, is_word(c) ? "expected a value; text needs quotes" : "expected a value");
}

static bool parse_document(struct parser *parser, struct json *root)
{
    const char *valid_end = parser->start + utf8_valid_prefix(bytes_between(parser->start, parser->end));
    if (valid_end != parser->end)
        return fail_at(parser, valid_end, "the text is not UTF-8");
    *root = blank;
    return skip_blank(parser) && parse_value(parser, root, 0) && skip_blank(parser) &&
           (parser->at == parser->end || fail_at(parser, parser->at, "there is more text after the end of the JSON"));
}

struct json *json_parse(struct arena *arena, struct bytes text, enum json_dialect dialect, struct err *err)
{
    if (text.size == 0)
        text.data = "";
    if (dialect == JSON_LENIENT && text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0)
        text = (struct bytes){text.data + 3, text.size - 3};
    struct json local_stack[LOCAL_ITEMS];
    struct parser parser = {
        .start = text.data,
        .at = text.data,
        .end = text.data + text.size,
        .copy = arena_copy(arena, text.data, text.size),
        .lenient = dialect == JSON_LENIENT,
        .arena = arena,
        .err = err,
        .stack = local_stack,
        .local_stack = local_stack,
        .capacity = LOCAL_ITEMS,
    };
    struct json *root = arena_aligned(arena, sizeof *root);
    bool parsed = root && parser.copy ? parse_document(&parser, root) : err_no_memory(err);
    if (parser.stack != local_stack)
        free(parser.stack);
    return parsed ? root : NULL;
}
