/* The last rows of the sample tell the form, since the first may be a header. */
#include "formats/distances/forms.h"

#include "base/memory.h"
#include "formats/distances/condensed.h"

#include <inttypes.h>
#include <stdlib.h>

bool pbd_distance_rows_each(const pbd_source *source, const pbd_sample *sample, int64_t skipped,
                            bool (*take)(void *self, int64_t index, const pbd_record *row,
                                         pbd_error *err),
                            void *self, pbd_error *err)
{
    pbd_scanner scanner = {source, &sample->dialect, sample->offset, source->size,
                           .line = sample->line};
    bool ok = true;
    for (int64_t index = -skipped; ok && !pbd_scanner_done(&scanner);) {
        pbd_record row;
        if (!(ok = pbd_scan_record(&scanner, &row, err)))
            break;
        const pbd_record_kind kind = pbd_classify_record(&row, &sample->dialect);
        if ((kind == PBD_ROW || kind == PBD_HASH_ROW) && index++ >= 0)
            ok = take(self, index - 1, &row, err) || pbd_fail_at(err, "line %" PRId64, row.line);
    }
    pbd_buffer_free(scanner.buffer);
    return ok;
}

static pbd_cell cell_of(const pbd_sample *sample, const pbd_sampled_row *row, int64_t column)
{
    return pbd_cell_at(&row->record, &sample->dialect, column);
}

/* A square of three cells a row has three rows, or four with a header. */
static bool lists_pairs(const pbd_sample *sample)
{
    const pbd_sampled_row *top = sample->rows;
    for (const pbd_sampled_row *row = top; row < sample->end; row++)
        if (row->cells != 3 || (row == top ? row->used : row->filled) < 2)
            return false;
    return sample->end - top > 4 || pbd_is_name(cell_of(sample, sample->end - 1, 1)) ||
           (pbd_cell_is(top->first, "i") && pbd_cell_is(cell_of(sample, top, 1), "j") &&
            pbd_cell_is(cell_of(sample, top, 2), "value"));
}

/* Each row has one more or one fewer than the row before, or else a gap on the diagonal. Two points
 * without a diagonal are one row, under the other point's name. */
static bool is_triangle(const pbd_sample *sample)
{
    const int64_t rows = sample->end - sample->rows;
    if (rows < 2 || sample->end[-1].cells + sample->dialect.indent < 2)
        return false;
    const pbd_sampled_row *last = sample->end - 1, *before = last - 1;
    const int64_t step = last->filled - before->filled;
    if (rows == 2)
        return last->filled + before->filled < 4;
    if (step == 0)
        return before->filled + 1 == before->used && before->filled + 1 == last->cells &&
               (pbd_cell_is_empty(cell_of(sample, before, rows - 2)) ||
                pbd_cell_is_empty(cell_of(sample, before, rows - 3)));
    return llabs(step) == 1 && (rows == 3 || before->filled - before[-1].filled == step);
}

static bool open_reader(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    pbd_sample sample;
    bool ok = pbd_sample_take(&sample, &reader->source, options, err);
    if (ok) {
        pbd_dialect *dialect = &sample.dialect;
        bool has_points = false;
        for (const pbd_sampled_row *row = sample.rows; row < sample.end; row++)
            has_points |= pbd_decimal_mark(cell_of(&sample, row, row->used - 1)) == '.';
        dialect->decimal = options->decimal                     ? options->decimal
                           : dialect->sep == ';' && !has_points ? ','
                                                                : '.';
        ok = (lists_pairs(&sample) ? pbd_read_triples : pbd_read_triangle)(reader, &sample, options,
                                                                           err);
    }
    pbd_sample_free(&sample);
    return ok;
}

static const pbd_decoder decoder = {open_reader, pbd_condensed_read, .close = pbd_condensed_close};
static const pbd_format format = {"a table of distances", .decoder = &decoder, .is_text = true};

extern const pbd_format pbd_format_phylip, pbd_format_txt;

bool pbd_distances_detect(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    /* Without its first line, PHYLIP is a table. */
    if (options->skip && reader->format == &pbd_format_phylip)
        reader->format = &pbd_format_txt;
    if (!options->distances || !reader->format->sep || options->columns || options->rows)
        return true;
    /* The reader of tables meets the same error, and advises on it. */
    pbd_sample sample;
    const bool ok = pbd_sample_take(&sample, &reader->source, options, err);
    if (ok && sample.rows < sample.end && (lists_pairs(&sample) || is_triangle(&sample)))
        reader->format = &format;
    pbd_sample_free(&sample);
    return ok || err->code == PBD_INVALID;
}
