#include "base/bytes.h"
#include "base/clock.h"
#include "base/number/number.h"
#include "base/time/datetime.h"
#include "storage/ftp/ftp.h"

int64_t ftp_parse_time(struct bytes text)
{
    enum { DIGITS = 14 };
    uint64_t n;
    if (text.size < DIGITS || !uint_parse((struct bytes){text.data, DIGITS}, &n))
        return 0;
    struct datetime when = {.year = (int32_t)(n / 10000000000),
                            .month = (uint8_t)(n / 100000000 % 100),
                            .day = (uint8_t)(n / 1000000 % 100),
                            .hour = (uint8_t)(n / 10000 % 100),
                            .minute = (uint8_t)(n / 100 % 100),
                            .second = (uint8_t)(n % 100)};
    bool fits = when.year >= 1970 && when.year < 2262 && datetime_is_real(&when);
    return fits ? datetime_seconds(&when) * NANOS_PER_SECOND : 0;
}

enum ftp_line ftp_parse_facts(struct bytes line, struct bytes *name, struct file_info *info)
{
    struct bytes facts, fact, key, type = {"", 0};
    bool sized = false;
    *info = (struct file_info){0};
    *name = line;
    if (!bytes_next_part(name, ' ', &facts) || !name->data)
        return FTP_LINE_BAD;
    while (bytes_next_part(&facts, ';', &fact)) {
        if (!bytes_next_part(&fact, '=', &key) || !fact.data)
            continue;
        if (bytes_is_any_case(key, "type"))
            type = fact;
        else if (bytes_is_any_case(key, "size"))
            sized = uint_parse(fact, &info->size);
        else if (bytes_is_any_case(key, "modify"))
            info->modified = ftp_parse_time(fact);
    }
    if (bytes_is_any_case(type, "cdir") || bytes_is_any_case(type, "pdir"))
        return FTP_LINE_NOTHING;
    info->kind = bytes_is_any_case(type, "dir") ? FILE_FOLDER : FILE_REGULAR;
    return info->kind == FILE_FOLDER || (sized && bytes_is_any_case(type, "file")) ? FTP_LINE_ENTRY : FTP_LINE_LINK;
}

static struct bytes take_word(struct bytes *rest)
{
    const char *start = rest->data, *end = start + rest->size;
    while (start < end && *start == ' ')
        start++;
    const char *stop = start;
    while (stop < end && *stop != ' ')
        stop++;
    *rest = bytes_between(stop, end);
    return bytes_between(start, stop);
}

/* "01-31-24  09:15PM  <DIR>  name" */
static enum ftp_line parse_windows(struct bytes rest, struct bytes *name, struct file_info *info)
{
    (void)take_word(&rest);
    (void)take_word(&rest);
    struct bytes size = take_word(&rest);
    const char *end = rest.data + rest.size;
    *name = bytes_between(take_word(&rest).data, end);
    info->kind = bytes_is(size, "<DIR>") ? FILE_FOLDER : FILE_REGULAR;
    return name->size > 0 && (info->kind == FILE_FOLDER || uint_parse(size, &info->size)) ? FTP_LINE_ENTRY
                                                                                          : FTP_LINE_BAD;
}

static bool is_month(struct bytes word)
{
    static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    for (size_t i = 0; word.size == 3 && months[i]; i += 3)
        if (strncasecmp(word.data, months + i, 3) == 0)
            return true;
    return false;
}

/* "-rw-r--r-- 1 owner group 12 Jan 31 09:15 name". Servers leave out the group, so the month is the landmark. */
static enum ftp_line parse_unix(struct bytes rest, struct bytes *name, struct file_info *info)
{
    char type = rest.data[0];
    struct bytes before = take_word(&rest), word = take_word(&rest);
    for (int words = 2; !(words > 3 && is_month(word) && uint_parse(before, &info->size)); words++) {
        before = word;
        if ((word = take_word(&rest)).size == 0)
            return FTP_LINE_BAD;
    }
    (void)take_word(&rest);
    (void)take_word(&rest);
    if (rest.size < 2)
        return FTP_LINE_BAD;
    *name = (struct bytes){rest.data + 1, rest.size - 1};
    const char *arrow = type == 'l' ? memmem(name->data, name->size, " -> ", 4) : NULL;
    if (arrow)
        *name = bytes_between(name->data, arrow);
    info->kind = type == 'd' ? FILE_FOLDER : FILE_STREAM;
    if (type == '-')
        info->kind = FILE_REGULAR;
    return type == 'l' ? FTP_LINE_LINK : FTP_LINE_ENTRY;
}

enum ftp_line ftp_parse_list(struct bytes line, struct bytes *name, struct file_info *info)
{
    *info = (struct file_info){0};
    struct bytes rest = line;
    if (line.size == 0 || bytes_is_any_case(take_word(&rest), "total"))
        return FTP_LINE_NOTHING;
    return is_digit(line.data[0]) ? parse_windows(line, name, info) : parse_unix(line, name, info);
}
