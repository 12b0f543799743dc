/* Distances as rows of two points and a value, in any order, and each pair once or both ways. A
 * first pass numbers the points, and a second reads the values. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/distances/condensed.h"
#include "formats/distances/forms.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

/* It lies in a search tree by its name, and in a list in the order of first sight. */
typedef struct named_point {
    pbd_cell name;
    int64_t number;
    struct named_point *next;
    char text[];
} named_point;

typedef struct {
    pbd_reader *reader;
    const pbd_dialect *dialect;
    void *tree;
    named_point *first, **end;
    int64_t points;
    bool second_leads; /* the points of a row are seen in that order */
} triples;

static int compare_names(const void *left, const void *right)
{
    const pbd_cell *a = left, *b = right;
    const int64_t longer = (a->end - a->text) - (b->end - b->text);
    return longer ? (longer > 0) - (longer < 0)
                  : memcmp(a->text, b->text, (size_t)(a->end - a->text));
}

static named_point *find_point(const triples *t, pbd_cell name)
{
    named_point **found = (named_point **)tfind(&name, &t->tree, compare_names);
    return found ? *found : NULL;
}

static bool add_point(triples *t, pbd_cell name, pbd_error *err)
{
    enum { TREE_NODE = 64 };
    const int64_t length = name.end - name.text, bytes = (int64_t)sizeof(named_point) + length;
    if (find_point(t, name))
        return true;
    named_point *point = pbd_source_claim(&t->reader->source, bytes + TREE_NODE, err)
                             ? pbd_new(bytes, 1, err)
                             : NULL;
    if (!point)
        return false;
    memcpy(point->text, name.text, (size_t)length);
    point->name = (pbd_cell){point->text, point->text + length, name.escape};
    point->number = t->points++;
    if (!tsearch(point, &t->tree, compare_names)) {
        free(point);
        return pbd_fail(err, PBD_NO_MEMORY, "out of memory");
    }
    *t->end = point;
    t->end = &point->next;
    return true;
}

static bool split(const triples *t, const pbd_record *row, pbd_cell cells[3], pbd_error *err)
{
    const char *cursor = row->text;
    int count = 0;
    while (cursor && count < 3)
        cells[count++] = pbd_next_cell(&cursor, row->end, t->dialect);
    if (count == 3 && !cursor)
        return true;
    pbd_error_set(err, PBD_INVALID, "a row needs three cells: two points and their distance");
    return false;
}

static bool see_row(void *self, int64_t index, const pbd_record *row, pbd_error *err)
{
    (void)index;
    triples *t = self;
    pbd_cell cells[3];
    return split(t, row, cells, err) && add_point(t, cells[t->second_leads], err) &&
           add_point(t, cells[!t->second_leads], err);
}

static bool read_row(void *self, int64_t index, const pbd_record *row, pbd_error *err)
{
    (void)index;
    triples *t = self;
    pbd_cell cells[3];
    if (!split(t, row, cells, err))
        return false;
    const named_point *from = find_point(t, cells[0]), *to = find_point(t, cells[1]);
    return from && to
               ? pbd_condensed_set(t->reader, from->number, to->number, cells[2], t->dialect, err)
               : pbd_fail(err, PBD_INVALID, "the file has changed");
}

/* Points that are the numbers from 0 or from 1, each once, have no labels and take that order. */
static bool number_by_names(triples *t)
{
    int64_t least = INT64_MAX, greatest = 0, number;
    for (const named_point *point = t->first; point; point = point->next) {
        const pbd_cell name = point->name;
        if (name.escape || !pbd_cell_integer(name, &number) || *name.text == '-' ||
            (*name.text == '0' && name.end - name.text > 1))
            return false;
        least = pbd_min(least, number);
        greatest = pbd_max(greatest, number);
    }
    if (least > 1 || greatest - least != t->points - 1)
        return false;
    for (named_point *point = t->first; point; point = point->next)
        point->number = pbd_cell_integer(point->name, &number) ? number - least : 0;
    return true;
}

static bool check_whole(const triples *t, pbd_error *err)
{
    for (const named_point *a = t->first; a; a = a->next)
        for (const named_point *b = a->next; b; b = b->next)
            if (!pbd_condensed_has(t->reader, a->number, b->number))
                return pbd_fail(err, PBD_INVALID,
                                "no row gives the distance between \"%.*s\" and \"%.*s\"",
                                (int)pbd_min(a->name.end - a->text, 80), a->text,
                                (int)pbd_min(b->name.end - b->text, 80), b->text);
    return true;
}

typedef struct {
    const pbd_dialect *dialect;
    pbd_cell names[2];
} top_row;

static bool lacks_names(void *self, int64_t index, const pbd_record *row, pbd_error *err)
{
    (void)index, (void)err;
    const top_row *top = self;
    for (int column = 0; column < 2; column++) {
        const pbd_cell name = pbd_cell_at(row, top->dialect, column);
        if (!compare_names(&name, &top->names[0]) || !compare_names(&name, &top->names[1]))
            return false;
    }
    return true;
}

/* pandas names a column of values 0. A row with that distance has points that other rows have. */
static bool starts_with_header(const pbd_source *source, const pbd_sample *sample)
{
    const pbd_record *row = &sample->rows->record;
    const pbd_dialect *dialect = &sample->dialect;
    const pbd_cell value = pbd_cell_at(row, dialect, 2);
    top_row top = {dialect, {pbd_cell_at(row, dialect, 0), pbd_cell_at(row, dialect, 1)}};
    return !pbd_is_value(value) ||
           (pbd_cell_is(value, "0") && sample->end - sample->rows > 1 &&
            pbd_distance_rows_each(source, sample, 1, lacks_names, &top, &(pbd_error){0}));
}

bool pbd_read_triples(pbd_reader *reader, const pbd_sample *sample, const pbd_read_options *options,
                      pbd_error *err)
{
    triples t = {reader, &sample->dialect, .end = &t.first};
    const pbd_sampled_row *top = sample->rows;
    const bool has_header = options->header == PBD_DETECT
                                ? starts_with_header(&reader->source, sample)
                                : options->header == PBD_YES;
    /* The point that comes first is the one that the first two rows share. */
    top += has_header;
    t.second_leads = sample->end - top < 2 || compare_names(&top->first, &top[1].first) != 0;
    bool ok = pbd_distance_rows_each(&reader->source, sample, has_header, see_row, &t, err) &&
              pbd_condensed_begin(reader, options, t.points, err);
    if (ok && !number_by_names(&t))
        for (const named_point *point = t.first; ok && point; point = point->next)
            ok = pbd_condensed_name(reader, point->name, err);
    ok = ok && pbd_distance_rows_each(&reader->source, sample, has_header, read_row, &t, err) &&
         check_whole(&t, err);
    if (ok)
        pbd_condensed_end(reader, "as pairs");
    tdestroy(t.tree, free);
    return ok;
}
