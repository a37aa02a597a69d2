/* The user and password in an option file of MySQL's own client. */
#include <stdlib.h>

#include "base/secret.h"
#include "base/small_file.h"
#include "sql/drivers/mysql/my.h"

enum { LARGEST_FILE = 1 << 20 };

static char unescape(char c)
{
    static const char letters[] = "btnrs\\\"'", meanings[] = "\b\t\n\r \\\"'";
    const char *found = c ? strchr(letters, c) : NULL;
    return (char)(found ? meanings[found - letters] : 0);
}

/* "#" starts a comment, unless it is between quotes. */
static const char *read_value(struct bytes text, struct arena *arena, struct err *err)
{
    char quote = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '#' && !quote)
            text.size = i;
        else if (c == '\\' && quote)
            i++;
        else if ((c == '"' || c == '\'') && (!quote || c == quote))
            quote = (char)(quote ? 0 : c);
    }
    text = bytes_trim(text);
    if (text.size >= 2 && (*text.data == '"' || *text.data == '\'') && text.data[text.size - 1] == *text.data)
        text = (struct bytes){text.data + 1, text.size - 2};
    AUTO_BUF value = {0};
    for (size_t i = 0; i < text.size; i++) {
        bool escape = text.data[i] == '\\' && i + 1 < text.size && unescape(text.data[i + 1]);
        buf_add_char(&value, (char)(escape ? unescape(text.data[i + 1]) : text.data[i]));
        i += escape;
    }
    return buf_keep(&value, arena, err);
}

static bool is_for_clients(struct bytes heading)
{
    return bytes_is_any_case(heading, "client") || bytes_is_any_case(heading, "mysql") ||
           bytes_is_any_case(heading, "client-mariadb") || bytes_is_any_case(heading, "mariadb-client");
}

bool my_read_defaults_file(struct sql_login *login, const char *path, struct err *err)
{
    AUTO_BUF whole = {0};
    AUTO_BUF content = {0};
    const char *home = starts_with(path, "~/") ? getenv("HOME") : NULL, *user = "", *password = "";
    buf_printf(&whole, "%s%s", home ? home : "", path + (home != NULL));
    if (!small_file_read(buf_text(&whole), LARGEST_FILE, &content, err)) {
        err->kind = ERR_CONFIG;
        return err_wrap(err, "the URL's defaultsFile");
    }
    bool wanted = false;
    for (struct bytes rest = buf_bytes(&content), line, key; bytes_next_part(&rest, '\n', &line);) {
        line = bytes_trim(line);
        const char *close = line.size > 0 && *line.data == '[' ? memchr(line.data, ']', line.size) : NULL;
        if (close)
            wanted = is_for_clients(bytes_trim(bytes_between(line.data + 1, close)));
        if (close || !wanted || !bytes_next_part(&line, '=', &key) || !line.data)
            continue;
        key = bytes_trim(key);
        const char **place = bytes_is(key, "user") ? &user : bytes_is(key, "password") ? &password : NULL;
        if (place && !(*place = read_value(line, login->arena, err)))
            return false;
    }
    login->user = *login->user ? login->user : user;
    login->password = *login->password ? login->password : password;
    return secret_add(password) || err_no_memory(err);
}
