/* log_records.h: the committed records and deletes in a file group's logs, as packed rows of the table's columns. */
#ifndef PLUGINS_HUDI_TABLE_LOG_RECORDS_H
#define PLUGINS_HUDI_TABLE_LOG_RECORDS_H

#include "plugins/hudi/table/groups.h"
#include "plugins/hudi/table/log_file.h"

/* The branches of a delete's ordering value. The first ones have the numbers of `enum avro_kind`. */
enum delete_branch {
    BRANCH_NULL,
    BRANCH_BOOLEAN,
    BRANCH_INT,
    BRANCH_LONG,
    BRANCH_FLOAT,
    BRANCH_DOUBLE,
    BRANCH_BYTES,
    BRANCH_STRING,
    BRANCH_DATE,
    BRANCH_DECIMAL,
    BRANCH_TIME,
    BRANCH_TIMESTAMP,
};

/* The branch that Hudi uses for a value of this type, or BRANCH_NULL where its releases disagree. */
enum delete_branch log_delete_branch(const struct avro_type *type);

struct log_sink {
    const struct hudi_table *table;
    const bool *wanted; /* For each column, whether to read it. The others are NULL. */
    size_t precombine;
    /* Takes one record. For a delete, `values` has only the key, and the precombine value unless it deletes whatever is
     * there. */
    bool (*take)(struct log_sink *sink, const struct value *values, bool deletes, struct err *err);
    bool other_types; /* Set when values may differ in type from their columns. */
};

/* Gives the records to the sink, in the order in which they apply. */
MUST_USE bool log_read_records(struct data_files logs, struct log_sink *sink, struct err *err);

/* Reads the wanted columns of a base file or a Parquet block, and notes those of other types. */
MUST_USE bool log_choose_columns(struct log_sink *sink, struct table_file *file, struct err *err);
/* As table_next, but a value that is not valid is left for a cast to reject. */
MUST_USE bool log_next_rows(struct log_sink *sink, struct table_file *file, struct batch *batch, bool *end,
                            struct err *err);

#endif
