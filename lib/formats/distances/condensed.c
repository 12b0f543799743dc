/* A bit for each pair says whether it has been given, since NaN is a value that a file may give. */
#include "formats/distances/condensed.h"

#include "array/distances.h"
#include "array/elements.h"
#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/table/labels.h"
#include "formats/text/numerals.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    char *values;
    uint8_t *given;
    double greatest; /* of the finite distances so far */
    pbd_text labels;
} condensed;

void pbd_condensed_close(void *state)
{
    condensed *self = state;
    pbd_buffer_free(self->values);
    free(self->given);
    free(self->labels.text);
    free(self);
}

bool pbd_condensed_begin(pbd_reader *reader, const pbd_read_options *options, int64_t points,
                         pbd_error *err)
{
    const pbd_type type = options->has_type ? options->type : PBD_F64;
    const int64_t pairs = pbd_times(points, pbd_max(0, points - 1)) / 2;
    if (type != PBD_F64 && type != PBD_F32)
        return pbd_fail(err, PBD_USAGE, "distances are read as f64 or f32, and not as %s",
                        pbd_type_name(type));
    if (pairs > reader->source.size)
        return pbd_fail(err, PBD_INVALID, "it is too short for the distances of %" PRId64 " points",
                        points);
    reader->array = (pbd_array){type,          PBD_ROW_MAJOR,       1, {{.length = pairs}},
                                PBD_CONDENSED, {{.length = points}}};
    const int64_t bytes = pbd_array_bytes(&reader->array);
    condensed *self = reader->state = pbd_new(1, sizeof *self, err);
    return self && pbd_source_claim(&reader->source, bytes + pairs / 8, err) &&
           (self->values = pbd_buffer(bytes, err)) &&
           (self->given = pbd_new(pairs / 8 + 1, 1, err));
}

static int64_t position_of(const pbd_reader *reader, int64_t from, int64_t to)
{
    const int64_t first = pbd_min(from, to), points = reader->array.points[0].length;
    return pbd_pairs_before(points, first) + llabs(from - to) - 1;
}

bool pbd_condensed_has(const pbd_reader *reader, int64_t from, int64_t to)
{
    const int64_t at = position_of(reader, from, to);
    return ((const condensed *)reader->state)->given[at / 8] >> at % 8 & 1;
}

static double widened(const void *element, pbd_type type)
{
    return type == PBD_F32 ? *(const float *)element : *(const double *)element;
}

bool pbd_condensed_set(pbd_reader *reader, int64_t from, int64_t to, pbd_cell cell,
                       const pbd_dialect *dialect, pbd_error *err)
{
    condensed *self = reader->state;
    const pbd_type type = reader->array.type;
    union {
        double f64;
        float f32;
    } element;
    if (!pbd_cell_value(cell, dialect, type, &element, err))
        return false;
    const double value = widened(&element, type);
    const double allowed = self->greatest * pbd_symmetry_tolerance(type);
    if (from == to)
        return fabs(value) <= allowed ||
               pbd_fail(err, PBD_INVALID, "the distance of a point to itself is %g, and not 0",
                        value);
    const int64_t at = position_of(reader, from, to);
    char *kept = self->values + at * pbd_type_size(type);
    if (pbd_condensed_has(reader, from, to)) {
        const double other = widened(kept, type);
        return (!(fabs(value - other) > allowed) && isnan(value) == isnan(other)) ||
               pbd_fail(err, PBD_INVALID,
                        "the distances are not symmetric: this one is %.9g, and the same pair had "
                        "%.9g before",
                        value, other);
    }
    memcpy(kept, &element, (size_t)pbd_type_size(type));
    self->given[at / 8] |= (uint8_t)(1 << at % 8);
    self->greatest = isfinite(value) ? fmax(self->greatest, fabs(value)) : self->greatest;
    return true;
}

bool pbd_condensed_name(pbd_reader *reader, pbd_cell cell, pbd_error *err)
{
    return pbd_source_claim(&reader->source, cell.end - cell.text + 1, err) &&
           pbd_label_from_cell(&((condensed *)reader->state)->labels, cell, err);
}

void pbd_condensed_end(pbd_reader *reader, const char *form)
{
    condensed *self = reader->state;
    pbd_dim *points = &reader->array.points[0];
    points->labels = (pbd_labels){self->labels.text, self->labels.size};
    self->labels = (pbd_text){0};
    snprintf(reader->summary, sizeof reader->summary, "the distances of %" PRId64 " points, %s%s",
             points->length, form, points->labels.size ? ", with labels" : "");
}

bool pbd_condensed_read(pbd_reader *reader, int64_t first, int64_t count, void *elements,
                        pbd_error *err)
{
    (void)err;
    const int64_t size = pbd_type_size(reader->array.type);
    memcpy(elements, ((condensed *)reader->state)->values + first * size, (size_t)(count * size));
    return true;
}
