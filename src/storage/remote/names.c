#include "storage/remote/names.h"

#include "base/log.h"
#include "base/text/charset.h"
#include "base/utf8.h"

static bool convert(const struct remote *remote, enum charset_direction direction, struct bytes text, struct buf *out,
                    bool *converted, struct err *err)
{
    struct charset *charset = charset_open(remote->name_encoding, direction, err);
    if (!charset)
        return false;
    *converted = charset_convert_value(charset, text, out);
    charset_close(charset);
    return buf_ok(out, err);
}

bool remote_set_name_encoding(struct remote *remote, const char *encoding, struct err *err)
{
    const struct host *host = remote->store.host;
    AUTO_BUF sample = {0};
    bool converted;
    if (is_blank(encoding) || charset_is_utf8(encoding))
        return true;
    remote->name_encoding = encoding;
    if (!convert(remote, CHARSET_ENCODE, bytes_of("/a."), &sample, &converted, err))
        return err_wrap(err, "%s.nameEncoding", host->path);
    return bytes_is(buf_bytes(&sample), "/a.") ||
           host_refuse(host, "nameEncoding", err, "%s cannot spell a path", encoding);
}

const char *remote_encode_path(const struct remote *remote, const char *path, struct buf *room, struct err *err)
{
    bool converted;
    if (!remote->name_encoding)
        return path;
    buf_clear(room);
    if (!convert(remote, CHARSET_ENCODE, bytes_of(path), room, &converted, err))
        return NULL;
    if (!converted)
        err_record(err, ERR_FATAL, "the name has a character that %s lacks (nameEncoding)", remote->name_encoding);
    return converted ? buf_text(room) : NULL;
}

bool remote_list_add(struct remote *remote, struct file_list *list, struct arena *arena, const char *folder,
                     struct bytes name, struct file_info info, struct err *err)
{
    AUTO_BUF decoded = {0};
    bool converted;
    if (!remote->name_encoding) {
        if (!utf8_valid(name) && !atomic_flag_test_and_set(&remote->warned_of_names))
            log_warn("%s has names in %s that are not UTF-8; nameEncoding, such as GBK, says what they are",
                     remote->name, folder);
        return file_list_add(list, arena, folder, name, info, err);
    }
    if (!convert(remote, CHARSET_DECODE, name, &decoded, &converted, err))
        return false;
    if (!converted)
        return err_set(err, ERR_FATAL, "a name that starts with \"%s\" is not valid %s (nameEncoding)",
                       buf_text(&decoded), remote->name_encoding);
    return file_list_add(list, arena, folder, buf_bytes(&decoded), info, err);
}
