/* A tile as the kernels see it, and what a formula supplies. */
#pragma once

#include "dist/kernel.h"
#include "simd/panels.h"

enum {
    PANEL_POINTS = PBD_LINE / sizeof(elem),
    PANEL_VECTORS = PANEL_POINTS / LANES,
    TILE_COLUMNS = PBD_TILE_PANELS * PANEL_POINTS,
    ROW_VECTORS = PBD_TILE_PANELS * PANEL_VECTORS,
    TILE_VECTORS = PBD_TILE_ROWS * ROW_VECTORS,
    WORD_BITS = 8 * sizeof(elem),
    /* Up to these depths, ties are worth more than speed. */
    FEW_FEATURES = 64,
    FEW_PRODUCTS = 32,
};

/* A stretch's sum of powers is trusted between these. Below, its terms may have vanished; above,
 * there is no room to add the other stretches. */
#define LEAST_SUM (ELEM_MIN * 0x1p31f)
#define GREATEST_SUM (ELEM_MAX * 0x1p-38f)

enum {
    MARKED = 1,      /* its marks are filled in; otherwise none is set */
    NOT_FINITE = 2,  /* it needs the masked step */
    EXTREME = 4,     /* it has values so large or small that the step may fail on them */
    NOT_BOOLEAN = 8, /* it has values other than 0 and 1 */
};

typedef struct {
    _Alignas(PBD_LINE) unsigned flags;
    union {
        _Alignas(PBD_LINE) elem zeros[PANEL_POINTS]; /* in each point, if the metric counts bits */
        elem squares[PANEL_POINTS];                  /* of each weighted point, if weighs_points */
    };
    elem values[]; /* [feature][point] */
} panel;

typedef struct {
    const pbd_metric *metric;
    const double *weights; /* of this stretch's features, or NULL */
    int depth;
    unsigned flags; /* of all its panels */
    const panel *row_panel, *column_panels[PBD_TILE_PANELS];
    int row_lane;
    int rows, row_vectors; /* how much of the tile holds pairs */

    /* If weighs_points: */
    const panel *weighted_rows;
    int columns;
    int64_t diagonal; /* nobody wants the columns up to this one plus the row */
    bool *crowded;    /* the tile before this one had only close pairs */
} tile;

/* What is known of each pair of a tile. */
typedef struct {
    bool has_excess, has_gaps, has_scale; /* if not, that member is not kept: it is 0, 0 or 1 */
    union {
        struct {
            _Alignas(PBD_LINE) vec sum[TILE_VECTORS];
            vec excess[TILE_VECTORS]; /* what rounding has added to the sum, between chapters */
            ivec gaps[TILE_VECTORS];
            vec scale[TILE_VECTORS]; /* the unit in which a sum of powers measures differences */
        };
        vec sums[4][TILE_VECTORS]; /* of a formula with plain sums; the first is `sum` */
    };
} tally;

_Static_assert(sizeof(tally) == PBD_TALLY_BYTES, "the caller allocates tallies");

typedef struct {
    /* Sets the sums of one stretch. `masked` adds nothing at a gap, and otherwise gives the same
     * bits as `clean`. */
    void (*clean)(const tile *, tally *);
    void (*masked)(const tile *, tally *);
    /* Optional: corrects the sums of a tile that has extreme values. */
    void (*rescue)(const tile *, tally *);
    /* Adds later sums to the total. It may change both. */
    void (*merge)(tally *total, tally *part, const pbd_metric *);
    /* Optional: turns the sums into distances. */
    void (*finish)(tally *, const pbd_sweep *);
    /* If not 0, it has only `clean`, `finish` and this many sums, which stretches simply add to. It
     * sees to missing values itself. */
    int plain_sums;
} formula;

/* Begins the definition of a formula of dist/methods.h. */
#define FORMULA_OF(name) const formula PBD_KERNEL(pbd_formula_##name)

#define pack_panels PBD_KERNEL(pbd_pack_panels)
void pack_panels(void *panels, pbd_view from, int64_t points, const pbd_sweep *stretch);

/* With an excess this is Kahan's sum, whose error does not grow with the number of chapters. */
static inline void add_sums(tally *total, tally *part, const pbd_metric *metric)
{
    (void)metric;
    if (!total->has_excess) {
        for (int i = 0; i < TILE_VECTORS; i++)
            total->sum[i] += part->sum[i];
        return;
    }
    for (int i = 0; i < TILE_VECTORS; i++) {
        vec term = part->sum[i] - total->excess[i], sum = total->sum[i] + term;
        total->excess[i] = vec_select(sum < INFINITY, (sum - total->sum[i]) - term, (vec){0});
        total->sum[i] = sum;
    }
}

/* The other preparations have applied the weights already. */
PBD_INLINE const double *step_weights(const pbd_metric *metric)
{
    return metric->preparation && metric->preparation != PBD_MULTIPLIED ? NULL : metric->weights;
}

/* Whether a stretch weighs the points in place of their differences, where that is accurate enough.
 * A short one does not, so that equal differences tie. */
PBD_INLINE bool weighs_points(const pbd_metric *metric, int depth)
{
    if (sizeof(elem) < sizeof(double) || !step_weights(metric) || metric->indefinite)
        return false;
    return metric->formula == PBD_MAHALANOBIS
               ? depth > FEW_PRODUCTS
               : depth > FEW_FEATURES &&
                     (metric->formula == PBD_EUCLIDEAN || metric->formula == PBD_SQEUCLIDEAN);
}

PBD_INLINE vec features_used(const tally *of, int i, const pbd_sweep *sweep)
{
    ivec gaps = of->has_gaps ? of->gaps[i] : (ivec){0};
    return __builtin_convertvector((ielem)sweep->features - gaps, vec);
}

PBD_INLINE int mark_words(int depth)
{
    return (depth + WORD_BITS - 1) / WORD_BITS;
}

/* The marks of a panel, as [word][mark][point]. */
PBD_INLINE const uelem *panel_marks(const panel *of, int depth)
{
    static const _Alignas(PBD_LINE) uelem none[PBD_STRETCH / WORD_BITS * PBD_MARKS * PANEL_POINTS];
    return of->flags & MARKED ? (const uelem *)(of->values + depth * PANEL_POINTS) : none;
}

/* Given the marks of both points, gives the features to count. */
typedef bitvec mark_test(const bitvec x[PBD_MARKS], const bitvec y[PBD_MARKS]);

PBD_INLINE void count_marks(const tile *t, ivec counts[TILE_VECTORS], mark_test *test)
{
    for (int v = 0; v < ROW_VECTORS; v++) {
        const uelem *xs = panel_marks(t->row_panel, t->depth) + t->row_lane;
        const uelem *ys =
            panel_marks(t->column_panels[v / PANEL_VECTORS], t->depth) + v % PANEL_VECTORS * LANES;
        ivec count[PBD_TILE_ROWS] = {0};
        for (int word = 0; word < mark_words(t->depth); word++) {
#pragma GCC unroll 8
            for (int row = 0; row < PBD_TILE_ROWS; row++) {
                bitvec x[PBD_MARKS], y[PBD_MARKS];
#pragma GCC unroll 4
                for (int mark = 0; mark < PBD_MARKS; mark++) {
                    int line = (word * PBD_MARKS + mark) * PANEL_POINTS;
                    x[mark] = xs[line + row] + (bitvec){0};
                    y[mark] = *(const bitvec *)(ys + line);
                }
                count[row] += vec_count_bits(test(x, y));
            }
        }
#pragma GCC unroll 8
        for (int row = 0; row < PBD_TILE_ROWS; row++)
            counts[row * ROW_VECTORS + v] = count[row];
    }
}
