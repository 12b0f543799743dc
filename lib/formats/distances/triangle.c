/* A matrix of distances of which a half or the diagonal is left out, as R prints a dist. Without a
 * diagonal, a lower triangle also lacks the first point's row. A first pass finds the shape, and a
 * second reads the numbers. */
#include "base/arithmetic.h"
#include "formats/distances/condensed.h"
#include "formats/distances/forms.h"
#include "formats/table/labels.h"
#include "formats/table/sniffer.h"

#include <inttypes.h>

typedef struct {
    pbd_reader *reader;
    const pbd_dialect *dialect;
    bool has_header, has_labels;
    int64_t rows, width;       /* without header and labels, to the last cell that is not empty */
    bool has_other_diagonal;   /* a cell (i, i) is neither 0 nor empty */
    bool has_lower, has_upper; /* some cell on that side of those is not empty */
    int64_t first_point;       /* that has a row */
    const char *names;         /* what is left of the header */
    const char *names_end;
} triangle;

static pbd_cell take_label(const triangle *t, const char **cursor, const pbd_record *row)
{
    return t->has_labels ? pbd_next_cell(cursor, row->end, t->dialect) : pbd_cell_of("");
}

static bool measure_row(void *self, int64_t index, const pbd_record *row, pbd_error *err)
{
    triangle *t = self;
    const char *cursor = row->text;
    take_label(t, &cursor, row);
    for (int64_t column = 0; cursor; column++) {
        const pbd_cell cell = pbd_next_cell(&cursor, row->end, t->dialect);
        double value = 0;
        if (pbd_cell_is_empty(cell))
            continue;
        if (column == index && !pbd_cell_value(cell, t->dialect, PBD_F64, &value, err))
            return false;
        t->width = pbd_max(t->width, column + 1);
        t->has_other_diagonal |= value != 0;
        t->has_lower |= column < index;
        t->has_upper |= column > index;
    }
    t->rows++;
    return true;
}

static pbd_cell next_name(triangle *t)
{
    return t->names ? pbd_edge_label(pbd_next_cell(&t->names, t->names_end, t->dialect))
                    : pbd_cell_of("");
}

/* The last point of a lower triangle has no column. */
static bool name_point(triangle *t, pbd_cell label, bool is_last, pbd_error *err)
{
    const pbd_cell name = next_name(t);
    if (t->has_header && t->has_labels && !pbd_cells_equal(name, pbd_edge_label(label)) &&
        !(is_last && pbd_cell_is_empty(name)))
        return pbd_fail(err, PBD_INVALID, "the row \"%.*s\" is in the place of the column \"%.*s\"",
                        (int)pbd_min(label.end - label.text, 80), label.text,
                        (int)pbd_min(name.end - name.text, 80), name.text);
    return !(t->has_labels || t->has_header) ||
           pbd_condensed_name(t->reader, t->has_labels ? label : name, err);
}

static bool read_row(void *self, int64_t index, const pbd_record *row, pbd_error *err)
{
    triangle *t = self;
    const int64_t point = t->first_point + index, points = t->reader->array.points[0].length;
    const char *cursor = row->text;
    if (index >= t->rows)
        return pbd_fail(err, PBD_INVALID, "the file has changed");
    if (!name_point(t, take_label(t, &cursor, row), point == points - 1, err))
        return false;
    const bool is_lower = t->has_lower || !t->has_upper;
    const int64_t end = t->has_upper ? points : point + 1;
    for (int64_t column = 0; column < end; column++) {
        const bool is_needed = column < point ? is_lower : column > point;
        if (!cursor && is_needed)
            return pbd_fail(err, PBD_INVALID,
                            "point %" PRId64 " has no distance to point %" PRId64
                            ": the row is too short",
                            point + 1, column + 1);
        const pbd_cell cell =
            cursor ? pbd_next_cell(&cursor, row->end, t->dialect) : pbd_cell_of("");
        if ((is_needed || !pbd_cell_is_empty(cell)) &&
            !pbd_condensed_set(t->reader, point, column, cell, t->dialect, err))
            return pbd_fail_at(err, "cell %" PRId64, column + 1 + t->has_labels);
    }
    return true;
}

static bool is_so(pbd_choice choice, bool by_itself)
{
    return choice == PBD_DETECT ? by_itself : choice == PBD_YES;
}

/* Names that are numbers make a header above a lower triangle, whose first row is shorter, and with
 * an empty corner above an upper one, whose last row starts with nothing but a label. */
static void find_labels(triangle *t, const pbd_sample *sample, const pbd_read_options *options)
{
    const pbd_sampled_row *top = sample->rows, *last = sample->end - 1;
    const bool grows = last->filled > last[-1].filled;
    const bool is_numbered = grows
                                 ? top->filled >= top[1].filled
                                 : last->filled < last[-1].filled && top->first_kind == PBD_EMPTY &&
                                       last->first_kind != PBD_EMPTY;
    const pbd_cell name = pbd_cell_at(&top->record, t->dialect, top->used - 1);
    t->has_header = is_so(options->header, is_numbered || (pbd_is_name(name) && top->used > 1) ||
                                               (pbd_is_name(name) && !pbd_is_name(last->first)));
    bool has_names = t->has_header && (top->first_kind == PBD_EMPTY ||
                                       (t->dialect->sep == ' ' && top[1].filled > 1));
    for (const pbd_sampled_row *row = top + t->has_header; row < sample->end; row++)
        has_names |= pbd_is_name(row->first);
    t->has_labels = is_so(options->labels, has_names || (grows && top->filled == 1 &&
                                                         t->has_header && top[1].filled == 2));
}

/* The header has a cell above the labels unless it starts with the name of the first column. */
static void start_header(triangle *t, const pbd_sample *sample)
{
    const pbd_sampled_row *top = sample->rows;
    t->names = top->record.text;
    t->names_end = top->record.end;
    if (t->has_labels && (top->first_kind == PBD_EMPTY ||
                          (top->used > t->width && !pbd_cells_equal(top->first, top[1].first))))
        next_name(t);
}

bool pbd_read_triangle(pbd_reader *reader, const pbd_sample *sample,
                       const pbd_read_options *options, pbd_error *err)
{
    triangle t = {.reader = reader, .dialect = &sample->dialect};
    find_labels(&t, sample, options);
    if (!pbd_distance_rows_each(&reader->source, sample, t.has_header, measure_row, &t, err))
        return false;
    if (t.has_header)
        start_header(&t, sample);
    triangle ahead = t;
    t.first_point = !t.has_upper && (t.has_header && t.has_labels
                                         ? !pbd_cells_equal(next_name(&ahead),
                                                            pbd_edge_label(sample->rows[1].first))
                                         : t.has_other_diagonal);
    /* The last row of an upper triangle is empty, and is none without a label. */
    const int64_t points = t.has_upper && !t.has_lower ? t.width : t.first_point + t.rows;
    if (t.width > points || t.rows > points || t.rows < points - 1)
        return pbd_fail(err, PBD_INVALID,
                        "its %" PRId64 " rows of up to %" PRId64 " numbers are no triangle", t.rows,
                        t.width);
    if (t.first_point && t.has_header != t.has_labels)
        return pbd_fail(
            err, PBD_INVALID,
            "its diagonal is not 0: it holds no distances, or lacks the name of a point");
    if (!pbd_condensed_begin(reader, options, points, err) ||
        (t.first_point && t.has_header && !pbd_condensed_name(reader, next_name(&t), err)) ||
        !pbd_distance_rows_each(&reader->source, sample, t.has_header, read_row, &t, err))
        return false;
    if (t.first_point + t.rows < points && t.has_labels && !t.has_header)
        return pbd_fail(err, PBD_INVALID, "its last point has no row, and so no name");
    if (t.first_point + t.rows < points && t.has_header &&
        !pbd_condensed_name(reader, next_name(&t), err))
        return false;
    pbd_condensed_end(reader, !t.has_upper  ? "as a lower triangle"
                              : t.has_lower ? "as a square"
                                            : "as an upper triangle");
    return true;
}
