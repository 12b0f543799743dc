/* Heuristics that find the column that labels the rows, if any. They go by its cells and its name,
 * and fail and offer each reading where those are ambiguous. */
#include "formats/table/sniffer.h"

#include "formats/table/advice.h"
#include "formats/table/labels.h"

#include <inttypes.h>
#include <stdio.h>

static bool ask(const pbd_sniffer *table, pbd_error *err)
{
    const pbd_sampled_row *header = table->header;
    return pbd_fail(err, PBD_INVALID,
                    "line %" PRId64 ": the %s%s seems to number the rows, so it may be their "
                    "labels or data",
                    (header ? header : table->body)->record.line,
                    header ? "column " : "first column",
                    header ? pbd_quote(header->first).text : "") ||
           pbd_offer(err, "labels=yes") || pbd_offer(err, "labels=no");
}

/* R quotes every name, and pandas none. So quotes say that a column is data, whatever its name,
 * only where some name or the corner goes without. */
static bool has_bare_name(const pbd_sniffer *table)
{
    const pbd_sampled_row *header = table->header;
    const char *cursor = header->record.text;
    for (int64_t column = 0; column < header->used; column++) {
        pbd_cell name = pbd_next_cell(&cursor, header->record.end, table->dialect);
        if (!name.escape && pbd_classify_cell(name) != PBD_NUMBER)
            return true;
    }
    return false;
}

/* Some writers quote every name that has a blank, so those quotes say nothing. */
static bool names_rows(pbd_cell name, bool quotes_tell)
{
    return pbd_names_rows(name) && !(name.escape && quotes_tell && !pbd_cell_has(name, ' '));
}

/* "# sample data" may be a header or a remark. */
static bool may_be_prose(const pbd_sniffer *table)
{
    return table->header == table->body->comment && table->dialect->sep == ' ';
}

/* Distinct integers under "ENTREZID", or many under "siteid", which ends as "lipid" does. */
static bool may_be_ids(const pbd_sniffer *table, pbd_first_column column)
{
    pbd_cell name = table->header->first;
    if (name.end - name.text < 3 || column.integers < column.rows ||
        !(memcmp(name.end - 2, "ID", 2) == 0 ||
          (memcmp(name.end - 2, "id", 2) == 0 && column.rows >= PBD_SIGNIFICANT_COUNT)))
        return false;
    for (const pbd_sampled_row *row = table->body; row < table->end; row++)
        for (const pbd_sampled_row *above = table->body; above < row; above++)
            if (pbd_cells_equal(row->first, above->first))
                return false;
    return true;
}

/* Whether the header is the one that pbd writes for triples or neighbours. */
static bool lists_pairs(const pbd_sniffer *table)
{
    pbd_cell first = table->header->first, second = pbd_sniffer_cell(table, table->header, 1);
    return (pbd_cell_is(first, "i") && pbd_cell_is(second, "j")) ||
           (pbd_cell_is(first, "query") && pbd_cell_is(second, "neighbour"));
}

/* A frame may have two rows of names, or two columns of labels. */
static bool check_second_level(const pbd_sniffer *table, pbd_error *err)
{
    const pbd_sampled_row *header = table->header, *row = table->body;
    if (header->first_kind != PBD_EMPTY)
        return true;
    if (row->first_kind == PBD_EMPTY && !row->first.escape && !table->options->rows)
        return pbd_fail(err, PBD_INVALID,
                        "line %" PRId64 ": the row has no label, so it may be a second header",
                        row->record.line) ||
               pbd_offer(err, "rows=2-") || pbd_offer(err, "skip=%" PRId64, header->record.line) ||
               pbd_offer(err, "labels=yes");
    pbd_cell name = pbd_sniffer_cell(table, header, 1);
    bool is_index = !table->options->columns && table->width > 2 && pbd_cell_is_empty(name) &&
                    !pbd_quoted_apart(name, header->first);
    for (int64_t value; is_index && row < table->end; row++)
        is_index = pbd_cell_integer(pbd_sniffer_cell(table, row, 1), &value);
    return !is_index ||
           pbd_fail(err, PBD_INVALID,
                    "line %" PRId64 ": column 2 has no name, and seems to label the rows too",
                    header->record.line) ||
           pbd_offer(err, "columns=3-") || pbd_offer(err, "columns=2-");
}

static bool judge_first_column(const pbd_sniffer *table, bool *has_labels, pbd_error *err)
{
    const pbd_sampled_row *header = table->header;
    pbd_first_column column = pbd_sniff_first_column(table, table->body);
    *has_labels = column.is_text ||
                  (header && (pbd_lacks_corner(table, header) || header->first_kind == PBD_EMPTY));
    if (*has_labels)
        return !header || check_second_level(table, err);
    if (header && names_rows(header->first, header->first.escape && has_bare_name(table)) &&
        !(pbd_names_iterations(header->first) && pbd_has_fractions(table, 0))) {
        *has_labels = !may_be_prose(table) || column.counts || pbd_names_ids(header->first);
        return *has_labels || table->options->columns || ask(table, err);
    }
    if (table->options->columns ||
        (header && (pbd_starts_quoted(table, header) || lists_pairs(table))))
        return true;
    int significant = table->is_wide ? PBD_FEWEST_RECORDS - 2 : PBD_SIGNIFICANT_COUNT;
    /* A format such as %03d pads the numbers of every column alike. */
    pbd_cell first = table->body->first, second = pbd_sniffer_cell(table, table->body, 1);
    bool are_padded_alike = !header && first.end - first.text == second.end - second.text;
    bool is_ambiguous =
        (header && may_be_ids(table, column)) ||
        (column.has_leading_zeros && column.integers == column.numbers && !are_padded_alike) ||
        (column.rises_by_one && column.rows >= significant);
    return !is_ambiguous || ask(table, err);
}

/* The columns after the first whose names say that they tell the rows apart. */
typedef struct {
    int64_t count, first; /* from 0 */
    pbd_cell name;        /* of the first */
    char others[96];      /* the columns of values, as --columns takes them; cut if too long */
} id_columns;

/* Appends the columns from `first` up to `end`, counted from 0. The last range is left open, as in
 * "7-": a precision of 0 prints nothing for 0. */
static void list_range(id_columns *ids, int64_t first, int64_t end, bool is_last)
{
    size_t used = strlen(ids->others);
    if (first < end)
        snprintf(ids->others + used, sizeof ids->others - used, "%s%" PRId64 "-%.0" PRId64,
                 used ? "," : "", first + 1, is_last ? 0 : end);
}

static id_columns find_id_columns(const pbd_sniffer *table, int64_t labels)
{
    bool has_labels = labels == 0;
    const pbd_record *header = &table->header->record;
    const char *cursor = header->text;
    bool quotes_tell = has_bare_name(table);
    id_columns ids = {0};
    pbd_choice are_measured = {0};
    int64_t values = has_labels;
    for (int64_t column = pbd_lacks_corner(table, table->header); cursor; column++) {
        pbd_cell name = pbd_next_cell(&cursor, header->end, table->dialect);
        if (!column || column == labels || column >= table->width || !names_rows(name, quotes_tell))
            continue;
        /* Away from the first column, "index" and "sample" name measurements too. The first such
         * column speaks for all, since finding a cell takes a pass over its row. */
        if (!pbd_names_ids(name)) {
            if (pbd_names_iterations(name))
                continue;
            if (!are_measured)
                are_measured = pbd_has_fractions(table, column) ? PBD_YES : PBD_NO;
            if (are_measured == PBD_YES)
                continue;
        }
        /* In a matrix of distances between states, ID is Idaho. */
        if (has_labels && column <= table->end - table->body &&
            pbd_cells_equal(name, table->body[column - 1].first))
            continue;
        if (!ids.count++) {
            ids.first = column;
            ids.name = name;
        }
        list_range(&ids, values, column, false);
        values = column + 1;
    }
    list_range(&ids, values, table->width, true);
    return ids;
}

/* Where another column is given, the first may have labels all the same: pandas' index. */
static bool check_first_column(const pbd_sniffer *table, pbd_error *err)
{
    bool has_labels = false;
    if (table->options->labels || table->options->columns ||
        (judge_first_column(table, &has_labels, err) && !has_labels))
        return true;
    return pbd_fail(err, PBD_INVALID, "line %" PRId64 ": column 1 seems to name the rows too",
                    table->body->record.line) ||
           pbd_offer(err, "columns=2-") || pbd_offer(err, "labels=no");
}

bool pbd_sniff_labels(const pbd_sniffer *table, int64_t *column, pbd_error *err)
{
    const pbd_read_options *options = table->options;
    bool has_labels = *column >= 0 || options->labels == PBD_YES;
    if (*column > 0 ? !check_first_column(table, err)
                    : !has_labels && !options->labels && table->width > 1 &&
                          !judge_first_column(table, &has_labels, err))
        return false;
    *column = has_labels && *column < 0 ? 0 : *column;
    if (!table->header || options->columns || (options->labels == PBD_NO && !has_labels))
        return true;
    id_columns ids = find_id_columns(table, *column);
    if (!ids.count || !*ids.others)
        return true;
    if (!has_labels && ids.count == 1 && pbd_names_ids(ids.name) && !may_be_prose(table)) {
        *column = ids.first;
        return true;
    }
    pbd_error_set(err, PBD_INVALID,
                  "line %" PRId64 ": column %" PRId64 ", %s, seems to name the rows%s",
                  table->header->record.line, ids.first + 1, pbd_quote(ids.name).text,
                  has_labels ? " too" : "");
    if (has_labels)
        pbd_offer(err, "columns=%s", ids.others);
    if (pbd_is_printable(ids.name))
        pbd_offer(err, "label-column=%.*s%s%s", (int)(ids.name.end - ids.name.text), ids.name.text,
                  has_labels ? "\tlabels=\tcolumns=" : "", has_labels ? ids.others : "");
    return pbd_offer(err, "columns=%d-", 1 + (*column == 0));
}
