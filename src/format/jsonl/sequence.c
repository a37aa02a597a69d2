#include "format/jsonl/sequence.h"

enum json_start json_sequence_start(struct bytes text)
{
    const char *at = text.data, *end = at + text.size;
    while (at < end && is_space(*at))
        at++;
    if (at == end)
        return START_UNKNOWN;
    char first = *at++;
    if (first != '[' && first != '{')
        return START_OTHER;
    for (; at < end && is_space(*at); at++)
        if (first == '{' && *at == '\n')
            return START_TALL_OBJECT;
    if (at == end)
        return START_UNKNOWN;
    return first == '[' && (*at == '{' || *at == ']') ? START_ARRAY : START_OTHER;
}

/* Passes over what stands between records. False if the text ends there. */
static bool find_start(struct json_sequence *sequence, struct bytes text)
{
    for (; sequence->end < text.size; sequence->end++) {
        char c = text.data[sequence->end];
        if (c == (sequence->in_array ? ']' : '['))
            sequence->in_array = !sequence->in_array;
        else if (!is_space(c) && c != ',')
            break;
    }
    sequence->start = sequence->end;
    sequence->begun = sequence->end < text.size;
    return sequence->begun;
}

bool json_sequence_scan(struct json_sequence *sequence, struct bytes text)
{
    if (!sequence->begun && !find_start(sequence, text))
        return false;
    for (; sequence->end < text.size; sequence->end++) {
        char c = text.data[sequence->end];
        bool closes = c == '}' || c == ']';
        if (sequence->in_string) {
            /* An escape may reach one byte past the text, where the next call goes on. */
            sequence->end += c == '\\';
            sequence->in_string = c != '"';
        } else if (sequence->depth == 0 && sequence->end > sequence->start && (closes || c == ',' || is_space(c))) {
            return true;
        } else if (closes && sequence->depth <= 1) {
            sequence->end++;
            return true;
        } else {
            sequence->in_string = c == '"';
            sequence->depth += (size_t)(c == '{' || c == '[') - closes;
        }
    }
    return false;
}
