/* Heuristics that tell titles, the header and the first row of numbers apart. Where both readings
 * of a row are plausible, they fail and offer each. */
#include "formats/table/sniffer.h"

#include "formats/table/advice.h"
#include "formats/table/labels.h"

#include <inttypes.h>

/* The cells of a possible header, in the columns where the usual row has no text. */
typedef struct {
    int64_t texts, numbers, quoted;
    int64_t start;
    bool rises, counts; /* all are integers, each greater than the last; greater by one */
} top_row;

static top_row inspect_top_row(const pbd_sniffer *table, const pbd_sampled_row *row, int64_t from)
{
    const pbd_record *usual = &table->usual->record;
    const char *cursor = row->record.text, *under = usual->text;
    top_row top = {.rises = true, .counts = true};
    for (int64_t column = 0, value = 0, last = 0; column < row->used && under; column++) {
        pbd_cell cell = pbd_next_cell(&cursor, row->record.end, table->dialect);
        pbd_cell lower = pbd_next_cell(&under, usual->end, table->dialect);
        if (column < from || pbd_kind_of(lower, table->dialect) == PBD_TEXT)
            continue;
        pbd_cell_kind kind = pbd_kind_of(cell, table->dialect);
        top.texts += kind == PBD_TEXT;
        top.numbers += kind == PBD_NUMBER || kind == PBD_NUMERAL;
        top.quoted += kind != PBD_EMPTY && pbd_quoted_apart(cell, lower);
        top.rises &= pbd_cell_integer(cell, &value) && (column == from || value > last);
        top.counts &= top.rises && (column == from || value - 1 == last);
        top.start = column == from ? value : top.start;
        last = value;
    }
    return top;
}

static bool ask(const pbd_sampled_row *row, const char *reason, pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID, "line %" PRId64 ": %s %s, so it may be a header or data",
                    row->record.line,
                    pbd_quote((pbd_cell){row->record.text, row->record.end, 0}).text, reason) ||
           pbd_offer(err, "header=yes") || pbd_offer(err, "header=no");
}

/* pandas names columns 0, 1, 2 and so on. But data may start so too, such as the distances along a
 * line, and then the next row rises as well. */
static bool may_be_from_pandas(const pbd_sniffer *table, const pbd_sampled_row *row, top_row top,
                               int64_t from)
{
    return top.counts && top.start == 0 && top.numbers >= 3 && table->end - row > top.numbers + 1 &&
           table->end - row > 5 && !inspect_top_row(table, row + 1, from).rises;
}

/* Whether a row of rising integers may name the columns: they are years, or stand above numbers
 * that are not integers. */
static bool may_number_columns(const pbd_sniffer *table, const pbd_sampled_row *row, top_row top,
                               int64_t from)
{
    bool may_be_series = table->width == 1 && pbd_cell_is(row->first, "0");
    if (!top.rises || top.numbers < (may_be_series ? 1 : top.counts ? 2 : 3) || !row[1].numbers)
        return false;
    bool are_years = top.counts && top.start > 1 && pbd_starts_count(top.start);
    bool are_above_bools = top.counts && top.start == 0 && row[1].logicals == top.numbers;
    return are_years || are_above_bools || may_be_from_pandas(table, row, top, from) ||
           (top.numbers + (table->end - row) > 4 && !pbd_has_integers(table, row + 1, from));
}

/* Whether the cells above the numbers are mostly text, or quoted where the numbers are not. */
static bool reads_as_names(const pbd_sampled_row *row, top_row top, bool labelled)
{
    bool may_be_corner = labelled || row->first_kind != PBD_NUMBER;
    return (top.quoted && top.quoted >= top.numbers) || (top.texts > top.numbers && may_be_corner);
}

/* Whether the first row of full width is a header. */
static bool judge_top_row(const pbd_sniffer *table, bool *is_header, pbd_error *err)
{
    const pbd_sampled_row *row = table->body;
    *is_header = false;
    if (row + 1 == table->end)
        return true;
    pbd_first_column below = pbd_sniff_first_column(table, row + 1);
    bool labelled = table->options->labels ? table->options->labels == PBD_YES : below.is_text;
    top_row rest = inspect_top_row(table, row, 1),
            whole = labelled ? rest : inspect_top_row(table, row, 0);
    bool is_empty = row->first_kind == PBD_EMPTY && rest.numbers + rest.texts > 0;
    bool names_rows = pbd_names_rows(row->first) &&
                      (!row->first.escape || pbd_sniffer_cell(table, row, 1).escape);
    bool is_from_pandas = rest.counts && rest.numbers && rest.start == 0;
    *is_header = reads_as_names(row, whole, labelled) ||
                 (is_empty && (rest.texts || is_from_pandas || labelled ||
                               pbd_repeats_first_column(table, row))) ||
                 (names_rows &&
                  (rest.texts || is_from_pandas || !labelled || (rest.rises && rest.numbers > 1)));
    if (*is_header)
        return true;
    if (whole.texts || names_rows)
        return ask(row, "mixes text and numbers", err);
    if (is_empty && rest.numbers == table->width - 1 && below.integers == below.rows &&
        table->options->labels != PBD_NO &&
        (rest.rises || below.counts ||
         (!pbd_has_integers(table, row + 1, 1) &&
          pbd_cell_integer(pbd_sniffer_cell(table, row, 1), &(int64_t){0}))))
        return ask(row, "has an empty corner and then numbers", err);
    if (may_number_columns(table, row, whole, labelled))
        return ask(row,
                   table->width == 1 ? "is what pandas calls a column without a name"
                                     : "counts up as names of columns do",
                   err);
    return !pbd_may_name_columns(table, row, labelled) ||
           ask(row, "stands out from the rows below as names of columns do", err);
}

static bool touches_next(const pbd_sniffer *table, const pbd_sampled_row *row)
{
    return row + 1 < table->end && row[1].record.line == row->record.line + 1;
}

static bool has_full_width(const pbd_sniffer *table, const pbd_sampled_row *row)
{
    return row->cells >= table->width && row->used <= table->width && !pbd_lacks_corner(table, row);
}

static bool is_all_words(const pbd_sniffer *table, const pbd_sampled_row *row)
{
    int64_t usual_texts = table->usual->texts - (table->usual->first_kind == PBD_TEXT);
    return has_full_width(table, row) && row->used == table->width && !row->numbers &&
           row->texts > usual_texts + (row->first_kind == PBD_TEXT && table->width > 1);
}

/* Whether the row has gaps and no numbers, and a header such as "#OTU ID" follows it. */
static bool stands_above_ids(const pbd_sampled_row *row)
{
    const pbd_sampled_row *comment = row[1].comment;
    return comment && pbd_names_ids(comment->first) && !row->numbers && row->used < comment->used;
}

/* The first row after the titles. A spreadsheet pads its titles with separators, so the width alone
 * does not tell. */
static const pbd_sampled_row *first_of_table(const pbd_sniffer *table)
{
    const pbd_sampled_row *header = NULL, *row = table->begin;
    for (; row < table->usual; row++) {
        if (is_all_words(table, row))
            header = row;
        else if (row->first_kind != PBD_TEXT || (row->used == table->width && row->numbers))
            break;
        if (header && touches_next(table, header))
            break;
    }
    if (header)
        return header;
    bool may_be_bare_label = table->options->labels == PBD_YES && table->options->header != PBD_YES;
    for (row = table->begin; row < table->usual; row++)
        if (has_full_width(table, row) && !stands_above_ids(row) &&
            (row->filled > 1 || row->first_kind != PBD_TEXT || table->width == 1 ||
             (may_be_bare_label && touches_next(table, row))))
            break;
    return row;
}

/* The numbers of rows and of columns, as above word vectors. */
static bool states_sizes(const pbd_sniffer *table, const pbd_sampled_row *row)
{
    int64_t rows, columns;
    return table->dialect->sep == ' ' && row->used == 2 && !row->first.escape &&
           pbd_cell_integer(row->first, &rows) && rows > 1 &&
           pbd_cell_integer(pbd_sniffer_cell(table, row, 1), &columns) &&
           (columns == table->width || columns == table->width - 1);
}

static bool is_header_without_corner(const pbd_sniffer *table, const pbd_sampled_row *row)
{
    if (!pbd_lacks_corner(table, row))
        return false;
    if (table->options->labels == PBD_YES || table->options->header == PBD_YES)
        return row->filled > 1 || touches_next(table, row);
    pbd_first_column column = pbd_sniff_first_column(table, table->body);
    if (!column.is_text && !column.counts)
        return false;
    if (row->first.escape && row->numbers < 1)
        return true;
    if (row->numbers)
        return column.is_text && (row->first_kind != PBD_TEXT || row->texts > 1) &&
               !states_sizes(table, row);
    return touches_next(table, row) &&
           (row->filled > 1 || (column.is_text && !pbd_cell_has(row->first, ' ')));
}

/* Whether a comment names the columns. One with = or : is more likely prose. */
static bool is_commented_header(const pbd_sniffer *table, const pbd_sampled_row *comment)
{
    return comment && table->width > 1 && comment->used == table->width &&
           (comment->texts > comment->numbers || pbd_names_ids(comment->first)) &&
           (table->dialect->sep == '\t' || !strpbrk(comment->record.text, "=:"));
}

/* "s1,ND,ND" is a row whose values were not detected, as likely as a header. */
static bool repeats_one_word(const pbd_sniffer *table, const pbd_sampled_row *row)
{
    if (table->width < 3 || row->first_kind != PBD_TEXT || row->first.escape ||
        pbd_names_rows(row->first))
        return false;
    const char *cursor = row->record.text;
    pbd_cell word = pbd_sniffer_cell(table, row, 1);
    for (int64_t column = 0; column < table->width; column++) {
        pbd_cell cell = pbd_next_cell(&cursor, row->record.end, table->dialect);
        if (column && !pbd_cells_equal(cell, word))
            return false;
    }
    return true;
}

static bool choose_header(pbd_sniffer *table, pbd_error *err)
{
    const pbd_sampled_row *top = table->body;
    if (table->options->header == PBD_NO)
        return true;
    bool is_wordy = is_all_words(table, top);
    if (!is_wordy && top > table->begin && is_header_without_corner(table, top - 1)) {
        table->header = top - 1;
        return true;
    }
    if (is_wordy && !table->options->header && repeats_one_word(table, top))
        return ask(top, "repeats one word", err);
    bool is_commented = is_commented_header(table, top->comment);
    bool is_header = is_wordy || (table->options->header == PBD_YES && !is_commented);
    if (!is_header && !table->options->header && !judge_top_row(table, &is_header, err))
        return false;
    table->header = is_header ? table->body++ : is_commented ? top->comment : NULL;
    return true;
}

/* Whether a row above the table can be skipped as a title. One that might be data or a header
 * cannot. */
static bool is_title(const pbd_sniffer *table, const pbd_sampled_row *row,
                     const pbd_sampled_row *top)
{
    if (!row->texts || (row->numbers > 1 && row->numbers > row->texts))
        return false;
    if (top == table->header)
        return true;
    pbd_first_column column = pbd_sniff_first_column(table, table->body);
    bool is_label_and_values =
        column.is_text && row->first_kind == PBD_TEXT && row->texts == 1 && row->filled > 1;
    if (is_label_and_values || !touches_next(table, row))
        return !is_label_and_values;
    bool may_be_row_names = column.counts || (row->filled > 1 && column.integers == column.rows);
    if (row + 1 == top && pbd_lacks_corner(table, row) && may_be_row_names)
        return false;
    if (table->dialect->sep != ' ')
        return row->filled == 1 && !(column.is_text && has_full_width(table, row));
    /* Among words, one number is a year, unless one is all that a labelled row has. */
    return row->filled - row->texts < (column.is_text && table->width == 2 ? 1 : 2);
}

/* Numbers with no text but a label are a damaged row, which is not to be skipped. */
static bool may_be_skipped(const pbd_sniffer *table, const pbd_sampled_row *row)
{
    return table->header || !row->numbers ||
           (row->numbers < table->usual->numbers && row->texts > (table->usual->texts > 0));
}

static bool ask_about_title(const pbd_sniffer *table, const pbd_sampled_row *row, pbd_error *err)
{
    pbd_error_set(err, PBD_INVALID,
                  "line %" PRId64 ": %" PRId64 " cell%s, where the table has %" PRId64
                  ": mend the row, or --skip it if it is a title",
                  row->record.line, row->used, row->used == 1 ? "" : "s", table->width);
    if (states_sizes(table, row))
        pbd_offer(err, "skip=%" PRId64, row->record.line);
    if (pbd_lacks_corner(table, row))
        pbd_offer(err, "header=yes");
    else if (has_full_width(table, row))
        pbd_offer(err, "labels=yes");
    /* The titles that follow go in one step. */
    while (row + 1 < table->begin + table->titles && table->header)
        row++;
    return may_be_skipped(table, row) && pbd_offer(err, "skip=%" PRId64, row->record.line);
}

/* Whether the rows could be numbers with decimal commas, and there is a sign that they are: one
 * name above them, a cell such as "05" or "-0", or just many of them. A writer either gives all
 * numbers as many decimals, or leaves out the zeros at their end. */
static bool may_be_one_column(const pbd_sniffer *table)
{
    if (table->header || table->dialect->sep != ',' || table->width != 2 || table->options->sep ||
        table->options->decimal)
        return false;
    const pbd_sampled_row *name = table->body - 1;
    bool is_named = table->titles && name->cells == 1 && touches_next(table, name);
    bool is_odd = false, is_even = true, is_trimmed = true, varies = false;
    int64_t decimals = 0, value;
    for (const pbd_sampled_row *row = table->body; row < table->end; row++) {
        if (row->cells == 1)
            continue;
        pbd_cell rest = {row->first.end + 1, row->record.end, 0};
        if (!pbd_cell_integer(row->first, &value) || rest.text == rest.end ||
            rest.text + strspn(rest.text, "0123456789") != rest.end)
            return false;
        int64_t length = rest.end - rest.text;
        is_odd |= pbd_cell_is(row->first, "-0") || (length > 1 && *rest.text == '0');
        is_even &= !decimals || length == decimals;
        is_trimmed &= length == 1 || rest.end[-1] != '0';
        decimals = length;
        varies |= rest.end[-1] != table->body->record.end[-1];
    }
    return is_named || is_odd ||
           (table->end - table->body >= PBD_SIGNIFICANT_COUNT && varies && (is_even || is_trimmed));
}

bool pbd_sniff_header(pbd_sniffer *table, pbd_error *err)
{
    const pbd_sampled_row *top = table->body = first_of_table(table);
    if (!choose_header(table, err))
        return false;
    top -= top > table->begin && table->header == top - 1;
    table->titles = top - table->begin;
    for (const pbd_sampled_row *row = table->begin; row < top; row++)
        if (!is_title(table, row, top))
            return ask_about_title(table, row, err);
    if (may_be_one_column(table))
        return pbd_fail(err, PBD_INVALID,
                        "line %" PRId64 ": the comma may be a decimal mark or a separator",
                        top->record.line) ||
               pbd_offer(err, "decimal=,") || pbd_offer(err, "sep=,");
    return table->body < table->end || pbd_fail(err, PBD_INVALID, "it has a header and no rows");
}
