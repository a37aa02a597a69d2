/* table_folders.h: notices files that belong to a table of Hudi, Delta Lake, Iceberg, Paimon or transactional Hive.
 * Such a folder also holds old versions of rows, deleted rows and unfinished writes, so its files are not the table. */
#ifndef PLUGINS_FILE_TABLE_FOLDERS_H
#define PLUGINS_FILE_TABLE_FOLDERS_H

#include "rowferry/options.h"
#include "storage/store.h"

enum table_format { TABLE_NONE, TABLE_HUDI, TABLE_DELTA, TABLE_ICEBERG, TABLE_PAIMON, TABLE_HIVE_ACID };

struct table_folder {
    enum table_format format;
    const char *path;
};

/* The first such table that one of `files` belongs to. `paths` are those that found the files: a file that they name
 * in full is meant as a file, and so is a folder of Hive's that they name. */
MUST_USE bool table_folder_find(struct store *store, struct strings paths, struct file_list files, struct arena *arena,
                                struct table_folder *found, struct err *err);

/* Gives false, and an error that names the table's format and the way to read it. */
bool table_folder_refuse(const struct table_folder *folder, struct err *err);

#endif
