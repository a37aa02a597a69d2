/* endpoint.h: what the stores share as sides of `copy`. Each store's own file, in ../stores/, declares its schemes and
 * parses its addresses. from_files.h makes tables of files, with groups.h and formats.h, and to_files.h writes them. */
#ifndef PLUGINS_FILE_ENDPOINT_ENDPOINT_H
#define PLUGINS_FILE_ENDPOINT_ENDPOINT_H

#include "plugins/file/endpoint/formats.h"
#include "plugins/file/endpoint/from_files.h"
#include "plugins/file/endpoint/to_files.h"

/* The first step of a store's `parse`. The URL's query gives further parameters of the plugin. */
static inline void files_start_endpoint(const struct endpoint_address *address, struct endpoint *endpoint,
                                        struct draft *draft)
{
    endpoint->kind = ENDPOINT_FILES;
    endpoint->abilities = ENDPOINT_APPENDS | ENDPOINT_REPLACES | ENDPOINT_COMPRESSES;
    endpoint->single = address->side == ENDPOINT_TARGET && files_path_is_one_file(endpoint);
    draft_merge(draft, &endpoint->access, &address->options);
}

/* The members of a store's `struct endpoint_type`, other than `schemes`, `parse` and `read`. */
#define FILE_ENDPOINT_CALLS                                                                            \
    .form = ADDRESS_STORE, .formats = COPY_FORMAT_NAMES, .check = files_check, .gather = files_gather, \
    .write = files_write, .finish = files_check_source_is_safe, .source_flags = files_source_flags,    \
    .target_flags = files_target_flags

#endif
