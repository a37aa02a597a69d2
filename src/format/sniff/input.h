/* input.h: the sniffer's files, which each step reads again with what the earlier steps have found. */
#ifndef FORMAT_SNIFF_INPUT_H
#define FORMAT_SNIFF_INPUT_H

#include "format/sniff/sniff.h"
#include "format/text/records.h"

struct sniffer {
    const struct text_flags *options;
    struct odd_row_flags odd_rows;
    const char *name; /* For messages. */
    struct arena *arena;
    struct store *store;
    struct file_list files;
    struct text_read_config config; /* The result so far, and the only member that a step may set. */
};

/* A visitor sets `*enough` to end the reading. */
typedef bool sniff_visitor(void *context, struct records *records, bool *enough, struct err *err);
/* Visits the records of each file, or of each entry of an archive, as the sniffer's `config` lays them out. */
MUST_USE bool sniff_each_content(const struct sniffer *sniffer, sniff_visitor *visit, void *context, struct err *err);

#endif
