/* What servers say about their files: FTP's listings, SFTP's attributes and S3's XML. */
#include <stdlib.h>

#include "base/buf.h"
#include "codec/xml.h"
#include "storage/ftp/ftp.h"
#include "storage/sftp/packet.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require_within(struct bytes part, struct bytes whole)
{
    if (part.data < whole.data || part.size > whole.size || part.data + part.size > whole.data + whole.size)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes text = {(const char *)data, size}, name;
    struct file_info info;
    if (size == 0)
        return 0;
    if (ftp_parse_facts(text, &name, &info) >= FTP_LINE_ENTRY)
        require_within(name, text);
    if (ftp_parse_list(text, &name, &info) >= FTP_LINE_ENTRY)
        require_within(name, text);
    struct packet reply = {.rest = text};
    (void)packet_take_attributes(&reply, &info);
    require_within(packet_take_string(&reply), text);
    AUTO_ARENA arena = {0};
    struct err err;
    const struct xml *root = xml_parse(&arena, text, &err);
    if (root && !root->text)
        abort();
    return 0;
}
