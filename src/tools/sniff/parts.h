/* parts.h: what the guesser's files share. */
#ifndef TOOLS_SNIFF_PARTS_H
#define TOOLS_SNIFF_PARTS_H

#include "base/time/date_pattern.h"
#include "format/text/number_style.h"
#include "format/text/records.h"
#include "tools/sniff/sniff.h"

/* The delimiter of a file with one column. */
#define NO_DELIMITER "\x1F"

struct sniffer {
    const struct sniff_options *options;
    const char *name; /* For messages. */
    struct arena *arena;
    struct store *store;
    struct file_list files;
    struct text_read_config config; /* As far as it is known. */
    struct strings header;          /* Empty if there is none. */
    size_t width;                   /* Of the header, or of most rows. */
    size_t unnamed; /* 1 if the header lacks the first column, as R writes it; `header` then has a blank for it. */
};

/* sniff_input.c */
/* Sets `*enough` to be given no more. */
typedef bool sniff_visitor(void *context, struct records *records, bool *enough, struct err *err);
/* Visits the records of each file or entry of an archive, as `config` lays them out. */
MUST_USE bool sniff_each_content(struct sniffer *sniffer, sniff_visitor *visit, void *context, struct err *err);

/* sniff_encoding.c: sets the encoding. */
MUST_USE bool sniff_encoding(struct sniffer *sniffer, struct err *err);

/* sniff_layout.c: sets the delimiter, trimming, the lines to skip, the header and the width, from the first records. */
MUST_USE bool sniff_layout(struct sniffer *sniffer, struct err *err);

/* sniff_column.c: what the values of one column allow it to be. */
enum guess {
    GUESS_POINT = 1U << 0, /* A number with a decimal point, */
    GUESS_COMMA = 1U << 1, /* or with a decimal comma. */
    GUESS_BOOL = 1U << 2,
    GUESS_ISO = 1U << 3, /* A date with the year first, or a time. */
    GUESS_PATTERN = 1U << 4,
    GUESS_ANY = (1U << 5) - 1,
};

enum date_order { ORDER_EITHER, ORDER_DAY_FIRST, ORDER_MONTH_FIRST };

#define MAX_DATE_FORMS 64
struct date_forms {
    const struct date_pattern *patterns[MAX_DATE_FORMS];
    enum date_order orders[MAX_DATE_FORMS];
    size_t count;
    bool given; /* The one pattern is the user's. */
};

/* A value to show in a message. */
struct witness {
    uint64_t line; /* 0 if there is none. */
    char text[80];
};

/* How many zeros end the numbers' fractions, by the count of the fraction's other digits. */
#define SCALE_CLASSES 32
struct zeros_evidence {
    uint8_t first[SCALE_CLASSES]; /* One more than the characters that the first such number could do without. */
    uint32_t mixed;               /* By bit, the classes in which they differ. Only there can 1.1 meet 1.10. */
};

static inline void zeros_evidence_note(struct zeros_evidence *zeros, unsigned class, size_t needless)
{
    if (zeros->first[class] == 0)
        zeros->first[class] = (uint8_t)(needless + 1);
    else if (zeros->first[class] != needless + 1)
        zeros->mixed |= UINT32_C(1) << class;
}

struct number_evidence {
    struct zeros_evidence zeros;
    struct bytes group;
    int64_t whole_digits, scale;
    bool fraction, beyond_64_bits;
};

struct column_evidence {
    unsigned guesses; /* Those that every value allows. */
    uint64_t values;
    unsigned markers; /* By bit, the null_markers that were seen. They are not among the values. */
    bool blanks, padding;
    char point;                        /* Its decimal mark, once it is taken for a column of fractions. */
    struct number_evidence numbers[2]; /* With a point, and with a comma. */
    uint64_t forms;                    /* By bit, the date forms that fit. */
    unsigned shapes;                   /* By bit, the types of its dates and times. */
    struct witness misfit;             /* The first value that left no guess. */
    struct witness doubt;              /* The first value that two guesses read differently. */
};

#define NULL_MARKER_COUNT 3
extern const char *const null_markers[NULL_MARKER_COUNT];

MUST_USE bool date_forms_init(struct date_forms *forms, const char *option, struct arena *arena, struct err *err);
/* `text` is the field without its quotes. */
void column_evidence_add(struct column_evidence *column, const struct date_forms *forms, struct bytes text,
                         uint64_t line);

/* sniff_survey.c: reads every row. Sets the quoting, and which empty rows are skipped. */
struct survey {
    struct date_forms forms;
    struct column_evidence *columns;
    size_t count;
    uint64_t rows;
};
MUST_USE bool sniff_survey(struct sniffer *sniffer, struct survey *survey, struct err *err);

/* sniff_zeros.c */
void zeros_evidence_add(struct zeros_evidence *zeros, struct bytes text, char point);
/* Of the columns with a `point`, makes text of those that have one number both with and without zeros at its end. */
MUST_USE bool sniff_zeros(struct sniffer *sniffer, struct survey *survey, struct err *err);

/* sniff_types.c: sets the text of NULL, and appends the reader's `column` list, and the same in words. */
MUST_USE bool sniff_types(struct sniffer *sniffer, struct survey *survey, struct buf *json, struct buf *summary,
                          struct err *err);

#endif
