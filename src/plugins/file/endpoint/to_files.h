/* to_files.h: the writer of a copy to files, or to standard output. */
#ifndef PLUGINS_FILE_ENDPOINT_TO_FILES_H
#define PLUGINS_FILE_ENDPOINT_TO_FILES_H

#include "rowferry/endpoint.h"

extern const struct endpoint_flag files_target_flags[];

/* Whether a target's path names one file, and not a folder. */
bool files_path_is_one_file(const struct endpoint *target);

/* An endpoint's `check`, `write` and `finish`. The last fails if an entry would replace a file that the copy reads. */
MUST_USE bool files_check(struct copy *copy, enum endpoint_side side, struct err *err);
MUST_USE bool files_write(struct copy *copy, struct copy_entry *entry, struct err *err);
MUST_USE bool files_check_source_is_safe(struct copy *copy, struct err *err);

#endif
