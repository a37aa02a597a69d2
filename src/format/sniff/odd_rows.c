#include "format/sniff/odd_rows.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "data/value_text.h"

#define TOTAL_WORDS                                                                                                              \
    "total totals totale totales totaal subtotal grand sum summe gesamt gesamtsumme insgesamt somme suma Итого Всего " \
    "合计 总计 小计 共计 汇总 合計 總計 総計 합계"
#define UNIT_WORDS                                                                                                       \
    "mm cm m km g kg t l ml s ms min h % ‰ °C °F K m/s km/h kW kWh W V A Pa hPa bar ppm pcs lb EUR USD GBP CNY RMB " \
    "JPY CHF € $ £ ¥ 元 万元 个 件 吨"

enum { MIN_TYPED_VALUES = 2 };

/* What a row does to the columns that all other rows give a type. */
struct fit {
    size_t retyped, fitting;
    size_t blank;         /* Of all columns. */
    size_t unusual_blank; /* Of those, the ones that no other row leaves blank. */
    size_t first_retyped;
};

static bool is_one_of(struct bytes word, const char *words)
{
    for (struct bytes rest = bytes_of(words), known; bytes_next_part(&rest, ' ', &known);)
        if (known.size == word.size && strncasecmp(known.data, word.data, word.size) == 0)
            return true;
    return false;
}

static bool keeps_type(struct column_evidence column, const struct profile *profile, struct bytes cell)
{
    column_evidence_add(&column, &profile->forms, cell, 1);
    return column.guesses != 0;
}

bool odd_row_has_only_words(const struct profile *profile, const struct odd_row *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (row->cells[i].size > 0 &&
            (is_digit(*row->cells[i].data) ||
             keeps_type((struct column_evidence){.guesses = GUESS_ANY}, profile, row->cells[i])))
            return false;
    return true;
}

/* `own_gaps` is 1 if the profile has the row's blanks already. */
static struct fit fit_of(const struct profile *profile, const struct odd_row *row, uint64_t own_gaps)
{
    struct fit fit = {0};
    for (size_t i = 0; i < profile->count; i++) {
        const struct column_evidence *column = &profile->columns[i];
        struct bytes cell = i < row->count ? row->cells[i] : bytes_of("");
        if (cell.size == 0) {
            fit.blank++;
            fit.unusual_blank += column->values > 0 && column->gaps <= own_gaps;
        } else if (column->guesses && column->values > 0 && !column_is_placeholder(cell)) {
            bool kept = keeps_type(*column, profile, cell);
            fit.first_retyped = !kept && fit.retyped == 0 ? i : fit.first_retyped;
            fit.retyped += !kept;
            fit.fitting += kept;
        }
    }
    return fit;
}

bool odd_rows_are_sought(const char *flag_value)
{
    return !flag_value || (strcmp(flag_value, "0") != 0 && !strstr(flag_value, ODD_ROWS_ONLY));
}

static struct odd_ending one_odd_row(const struct odd_row *row, struct bytes cell, const char *what)
{
    struct odd_ending odd = {.rows = 1, .what = what, .line = row->line};
    AUTO_BUF shown = {0};
    value_describe(&shown, (struct value){TYPE_TEXT, {.bytes = cell}});
    (void)snprintf(odd.cell, sizeof odd.cell, "%s", buf_text(&shown));
    return odd;
}

static bool ask(const char *name, const struct odd_ending *odd, const char *flag, int64_t left_out, struct err *err)
{
    return err_set(err, ERR_CONFIG,
                   "%s: line %" PRIu64 ", with %s, seems to be %s; %s %" PRId64 " leaves it out%s, and %s %" PRId64
                   "%s takes it for data",
                   name, odd->line, odd->cell, odd->what, flag, left_out + odd->rows,
                   odd->rows > 1 ? " with the rows below it" : "", flag, left_out, left_out > 0 ? ODD_ROWS_ONLY : "");
}

bool odd_row_check_units(const struct profile *profile, const struct odd_row *row, const char *name, int64_t left_out,
                         struct err *err)
{
    struct fit fit = fit_of(profile, row, 1);
    if (fit.retyped == 0)
        return true;
    struct bytes cell = row->cells[fit.first_retyped];
    bool bracketed = strchr("([", *cell.data) && cell.size > 2 && !is_digit(cell.data[1]);
    bool plain = bracketed || is_one_of(cell, UNIT_WORDS);
    bool likely = profile->rows >= MIN_TYPED_VALUES && (fit.retyped > 1 || fit.unusual_blank > 0);
    struct odd_ending odd = one_odd_row(row, cell, "a row of units");
    return !(plain || likely) || ask(name, &odd, "--unit-rows", left_out, err);
}

/* "Total", "Total:" and "Grand total" are, but "TotalEnergies" is not. */
static bool is_total_label(struct bytes cell)
{
    struct bytes word = {cell.data, 0};
    while (word.size < cell.size && !strchr(" :(", cell.data[word.size]) &&
           !(cell.size - word.size >= strlen("：") && !memcmp(cell.data + word.size, "：", strlen("："))))
        word.size++;
    return is_one_of(word, TOTAL_WORDS) &&
           (!bytes_is_any_case(word, "grand") || starts_with_any_case(cell.data, "grand total"));
}

void odd_ending_add(struct odd_ending *ending, const struct profile *profile, const struct odd_row *row)
{
    size_t first = 0;
    while (first < row->count && row->cells[first].size == 0)
        first++;
    if (first == row->count || profile->rows == 0)
        return;
    struct fit fit = fit_of(profile, row, 0);
    bool has_label = is_total_label(row->cells[first]), mostly_blank = fit.blank * 2 >= profile->count;
    /* An odd row above has spoilt the profile, so less must do for this one. */
    if (ending->rows > 0 && (has_label || (fit.blank > 0 && !is_digit(*row->cells[first].data)))) {
        ending->rows++;
        return;
    }
    bool labelled = has_label && fit.fitting > 0;
    if (labelled && (fit.retyped > 0 || fit.unusual_blank > 0))
        *ending = one_odd_row(row, row->cells[first], "a row of totals");
    else if (fit.retyped > 0 && fit.unusual_blank > 0 && mostly_blank && profile->rows >= MIN_TYPED_VALUES)
        *ending = one_odd_row(row, row->cells[fit.first_retyped], "a note under the table");
    else
        *ending = (struct odd_ending){.labelled_line = labelled ? row->line : 0};
}

bool odd_ending_check(const struct odd_ending *ending, const char *name, int64_t left_out, struct err *err)
{
    if (ending->labelled_line > 0)
        log_warn("%s: line %" PRIu64 " is taken for data; if it is a row of totals, give --footer-rows %" PRId64, name,
                 ending->labelled_line, left_out + 1);
    return ending->rows == 0 || ask(name, ending, "--footer-rows", left_out, err);
}
