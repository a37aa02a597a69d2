/* names.h: for a server whose names of files are not in UTF-8. Everywhere but on the wire, paths stay UTF-8. Any
 * thread. */
#ifndef STORAGE_REMOTE_NAMES_H
#define STORAGE_REMOTE_NAMES_H

#include "storage/remote/remote.h"

/* Sets the store's encoding from the option `nameEncoding`, which may be NULL. */
MUST_USE bool remote_set_name_encoding(struct remote *remote, const char *encoding, struct err *err);

/* Gives the path as the server spells it, in `room` unless that is the same. NULL after an error. */
const char *remote_encode_path(const struct remote *remote, const char *path, struct buf *room, struct err *err);

/* As file_list_add, for a name as the server spells it. */
MUST_USE bool remote_list_add(struct remote *remote, struct file_list *list, struct arena *arena, const char *folder,
                              struct bytes name, struct file_info info, struct err *err);

#endif
