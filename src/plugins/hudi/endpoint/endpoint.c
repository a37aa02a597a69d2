#include "plugins/hudi/endpoint/endpoint.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buf.h"
#include "storage/store.h"

static bool is_table(const struct endpoint_address *address)
{
    AUTO_BUF properties = {0};
    buf_printf(&properties, "%s/.hoodie/hoodie.properties", address->path);
    return strcmp(address->scheme, "file") == 0 && access(buf_text(&properties), F_OK) == 0;
}

static bool parse_address(const struct endpoint_address *address, struct endpoint *endpoint, struct draft *draft,
                          struct err *err)
{
    (void)address, (void)draft;
    endpoint->kind = ENDPOINT_FILES;
    return endpoint->local || err_set(err, ERR_CONFIG, "a Hudi table must be in a folder of this machine");
}

static bool read_table(struct copy *copy, struct err *err)
{
    char *whole = realpath(copy->source->path, NULL);
    if (!whole)
        return err_errno(err, errno, "cannot find %s", copy->source->path);
    const char *path = draft_printf(copy->draft, "%s", whole);
    free(whole);
    const char *table = copy_name_table(copy, path_name(path), true);
    if (!table)
        return true;
    struct copy_entry *entry = copy_add_entry(copy, table, err);
    if (entry)
        draft_text(copy->draft, &entry->reader, "tablePath", path);
    return entry != NULL;
}

const struct endpoint_type hudi_endpoint = {
    .form = ADDRESS_STORE, .formats = "hudi", .claims = is_table, .parse = parse_address, .read = read_table};
