/* gtids.h: sets of global transaction ids. MySQL has ranges of numbers for each source, such as "UUID:1-7:9-10".
 * MariaDB has the last number of each domain, such as "0-1-9,2-1-5". */
#ifndef SQL_DRIVERS_MYSQL_BINLOG_GTIDS_H
#define SQL_DRIVERS_MYSQL_BINLOG_GTIDS_H

#include "base/buf.h"

enum { GTID_TAG_MAX = 32 };

/* One id, or a range of them. */
struct gtid_range {
    uint8_t uuid[16]; /* MySQL. */
    char tag[GTID_TAG_MAX + 1];
    uint32_t domain, server; /* MariaDB. */
    uint64_t first, last;
};

/* A zeroed set is empty. */
struct gtid_set {
    bool by_domain;    /* It is MariaDB's. */
    struct buf ranges; /* In order, and none touches the next. */
};

/* Adds the ids of a text in the server's own form. */
MUST_USE bool gtids_parse(struct gtid_set *set, const char *text, struct err *err);
MUST_USE bool gtids_add(struct gtid_set *set, const struct gtid_range *range, struct err *err);
bool gtids_contain(const struct gtid_set *set, const struct gtid_range *id);
void gtids_add_text(struct buf *out, const struct gtid_set *set);
/* Appends MySQL's set as COM_BINLOG_DUMP_GTID takes it. */
void gtids_add_encoded(struct buf *out, const struct gtid_set *set);
void gtids_free(struct gtid_set *set);

#endif
