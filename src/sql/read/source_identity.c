#include "sql/read/source_identity.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "codec/hash.h"
#include "sql/read/origin.h"

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_more(hash, (struct bytes){text ? text : "", text ? strlen(text) + 1 : 1});
}

uint64_t source_identify(const struct host *host, const struct source *source)
{
    uint64_t hash = hash_bytes(bytes_of(host->peer_name));
    /* A database's address is taken below, in a form without its parameters. */
    for (size_t i = 0; !source->catalogued && i < host->peer_outline->addresses.count; i++)
        hash = hash_text(hash, host->peer_outline->addresses.items[i]);
    for (size_t i = 0; i < source->table_count; i++) {
        const struct table *table = &source->tables[i];
        struct sql_selection read = sql_origin_selection(table->schema);
        if (starts_with(table->name, "/dev/"))
            return 0;
        char *path = read.login ? NULL : realpath(table->name, NULL);
        hash = hash_text(hash, path ? path : table->name);
        hash = hash_text(hash_text(hash, read.query), read.filter);
        hash = hash_text(hash, read.login ? read.login->url.shown : NULL);
        free(path);
    }
    return hash | 1;
}
