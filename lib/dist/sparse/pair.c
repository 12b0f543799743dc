/* The direct distance of two sparse points: a merge of their sorted entries, summed in long double.
 * It is the reference that the expansion of sparse.h falls back on. */
#include "dist/sparse/pair.h"

pbd_term pbd_term_of(const pbd_metric *metric)
{
    if (metric->preparation == PBD_LOG_RATIOS) /* An absent value has no logarithm. */
        return PBD_NO_TERM;
    switch (metric->formula) {
    case PBD_EUCLIDEAN:
    case PBD_SQEUCLIDEAN:
    case PBD_COSINE:
    case PBD_CHORD:
    case PBD_HORN:
    case PBD_DOT: /* It is half the overlap. */
        return PBD_SQUARED_DIFFERENCE;
    case PBD_MANHATTAN:
    case PBD_BRAYCURTIS:
    case PBD_RUZICKA:
    case PBD_KULCZYNSKI:
        return PBD_ABSOLUTE_DIFFERENCE;
    case PBD_MINKOWSKI: /* A root magnifies rounding, or a power leaves the range of long double. */
        return metric->power > 1 && metric->power <= 15 ? PBD_POWER : PBD_NO_TERM;
    case PBD_MAXIMUM:
        return PBD_PEAK;
    case PBD_CANBERRA:
        return PBD_RATIO;
    case PBD_JENSENSHANNON:
        return PBD_DIVERGENCE;
    case PBD_BINARY:
        return PBD_ONE_IS_ZERO;
    case PBD_HAMMING:
        return PBD_UNEQUAL;
    case PBD_DICE: /* SciPy's takes the values as numbers. */
        return metric->scipy ? PBD_NO_TERM : PBD_ONE_IS_ZERO;
    default:
        return pbd_metric_counts_bits(metric) ? PBD_ONE_IS_ZERO : PBD_NO_TERM;
    }
}

double pbd_disjoint_distance(const pbd_metric *metric)
{
    switch (metric->formula) {
    case PBD_DOT:
        return 0;
    case PBD_CHORD:
        return M_SQRT2;
    case PBD_COSINE:
        return metric->preparation == PBD_UNIT_LENGTH ? 1 : NAN;
    case PBD_BRAYCURTIS:
    case PBD_RUZICKA:
    case PBD_KULCZYNSKI:
    case PBD_HORN:
    case PBD_BINARY:
    case PBD_JACCARD:
    case PBD_DICE:
    case PBD_SOKALSNEATH:
        return 1;
    default:
        return NAN;
    }
}

/* The overlap at which two points have this similarity, which is 1 less their distance. */
static double overlap_at(pbd_formula formula, double similarity, double x, double y)
{
    switch (formula) {
    case PBD_KULCZYNSKI:
        return 4 * similarity / (1 / x + 1 / y);
    case PBD_RUZICKA:
    case PBD_BINARY:
    case PBD_JACCARD:
    case PBD_SOKALSNEATH: /* Its distance is at least jaccard's. */
        return 2 * similarity / (1 + similarity) * (x + y);
    default:
        return similarity * (x + y);
    }
}

/* The margins cover all rounding, also that of a distance to f32. */
float pbd_overlap_threshold(const pbd_metric *metric, double bound, double own, double least_own)
{
    const double margin = 1e-6;
    const double similarity =
        1 - margin - (metric->formula == PBD_CHORD ? bound * bound / 2 : bound);
    const double overlap = metric->formula == PBD_DOT ? 2 * bound
                           : similarity > 0
                               ? overlap_at(metric->formula, similarity, own, least_own)
                               : 0;
    const double threshold = overlap * (1 - margin) - FLT_MIN;
    return threshold > FLT_MAX ? FLT_MAX : threshold > 0 ? (float)threshold : 0;
}

double pbd_sparse_entry_cost(const pbd_metric *metric)
{
    const pbd_term term = pbd_term_of(metric);
    return metric->parameter || term == PBD_NO_TERM ? INFINITY : term == PBD_POWER ? 1000 : 100;
}

/* The range of long double holds the square of any double. */
typedef struct {
    long double terms, totals; /* the second is the divisor of braycurtis and of binary */
    long double own[2];        /* of each point, if the metric sums overlaps */
    long double overlap;
    int64_t gaps;
} pair_sums;

/* As in the tile loop, a feature adds nothing unless one of the two has a share of it. */
static long double divergence(long double x, long double y)
{
    if (!(x > 0 || y > 0))
        return 0;
    const long double t = fabsl(x - y) / (x + y);
    return (x + y) / 2 * ((1 + t) * log1pl(t) + (t < 1 ? (1 - t) * log1pl(-t) : 0));
}

static long double term_of(const pbd_metric *metric, long double x, long double y)
{
    const long double difference = fabsl(x - y);
    switch (pbd_term_of(metric)) {
    case PBD_SQUARED_DIFFERENCE:
        return difference * difference;
    case PBD_POWER:
        return powl(difference, metric->power);
    case PBD_RATIO:
        return isinf(difference) ? 1 : difference > 0 ? difference / (fabsl(x) + fabsl(y)) : 0;
    case PBD_DIVERGENCE:
        return divergence(x, y);
    case PBD_ONE_IS_ZERO:
        return (x == 0) != (y == 0);
    default:
        return difference;
    }
}

static void add(pair_sums *s, const pbd_metric *metric, long double x, long double y, int64_t times)
{
    if (times == 0)
        return;
    if (metric->formula == PBD_DOT) {
        s->terms += x * y * times;
        return;
    }
    const bool missing = metric->rule.infinity_is_missing ? !isfinite(x + y) : isnan(x - y);
    if ((missing && metric->formula != PBD_JENSENSHANNON) ||
        (pbd_counts_shared(metric) && x == 0 && y == 0)) {
        s->gaps += times;
        return;
    }
    const long double term = term_of(metric, x, y);
    s->terms = metric->formula == PBD_MAXIMUM ? fmaxl(s->terms, term) : s->terms + term * times;
    s->totals += (metric->formula == PBD_BINARY ? x != 0 || y != 0 : fabsl(x + y)) * times;
    if (pbd_metric_sums_overlaps(metric)) {
        s->own[0] += term_of(metric, x, 0) * times;
        s->own[1] += term_of(metric, y, 0) * times;
        s->overlap += fminl(x, y) * times;
    }
}

static double cosine_of(long double squares)
{
    return fabsl(squares / 2 - 1) <= PBD_RIGHT_ANGLE(PBD_F64) ? 1 : fmin(2, (double)squares / 2);
}

static double finish(pair_sums s, const pbd_metric *metric, int64_t features)
{
    const pbd_gaps gaps = metric->rule.gaps;
    if (metric->formula == PBD_BINARY)
        return s.gaps == features ? NAN : s.totals > 0 ? (double)s.terms / (double)s.totals : 0;
    if (s.gaps > 0 &&
        (gaps == PBD_GAPS_PROPAGATE || (gaps != PBD_GAPS_IGNORE && s.gaps == features)))
        return NAN;
    if (s.gaps > 0 && gaps == PBD_GAPS_RESCALE)
        s.terms = s.terms * features / (features - s.gaps);
    switch (metric->formula) {
    case PBD_EUCLIDEAN: /* An exact sum gets the same bits as in the tile loop. */
        return s.terms == (double)s.terms ? sqrt((double)s.terms) : (double)sqrtl(s.terms);
    case PBD_MINKOWSKI:
        return (double)powl(s.terms, 1 / (long double)metric->power);
    case PBD_JENSENSHANNON:
        return (double)sqrtl(s.terms / 2);
    case PBD_BRAYCURTIS:
        return (double)(s.terms / s.totals);
    case PBD_COSINE:
        return cosine_of(s.terms);
    case PBD_CHORD:
        return sqrt(2 * cosine_of(s.terms));
    case PBD_RUZICKA:
        return (double)(s.terms / (s.overlap + s.terms));
    case PBD_KULCZYNSKI:
        return (double)((s.own[0] - s.overlap) / s.own[0] + (s.own[1] - s.overlap) / s.own[1]) / 2;
    case PBD_HORN:
        return (double)(s.terms / (s.own[0] + s.own[1]));
    default:
        return (double)s.terms;
    }
}

double pbd_sparse_distance(const pbd_metric *metric, const pbd_sparse_points *rows, int64_t row,
                           const pbd_sparse_points *columns, int64_t column, pbd_context *ctx)
{
    const pbd_feature *x = rows->entries + rows->starts[row],
                      *y = columns->entries + columns->starts[column];
    const pbd_feature *x_end = rows->entries + rows->starts[row + 1];
    const pbd_feature *y_end = columns->entries + columns->starts[column + 1];
    const double x_rest = rows->backgrounds[row], y_rest = columns->backgrounds[column];
    if (pbd_metric_takes_shares(metric) && !metric->scipy && isnan(x_rest + y_rest))
        return NAN;
    if (pbd_metric_sums_overlaps(metric) && isnan(rows->own[row] + columns->own[column]))
        return NAN;
    if (metric->preparation == PBD_SHARES && (x_rest < 0 || y_rest < 0))
        return INFINITY;
    const int64_t entries = (x_end - x) + (y_end - y);
    /* A line may have many such pairs, each too short for a yield point. */
    if (!pbd_yield_after(entries, ctx))
        return NAN;
    int64_t unseen = rows->features;
    pair_sums s = {0};
    for (pbd_range piece = {0}; pbd_next_piece(&piece, entries, ctx);)
        for (int64_t i = piece.begin; i < piece.end && (x < x_end || y < y_end); i++, unseen--) {
            bool has_x = y == y_end || (x < x_end && x->feature <= y->feature);
            bool has_y = x == x_end || (y < y_end && y->feature <= x->feature);
            add(&s, metric, has_x ? x++->value : x_rest, has_y ? y++->value : y_rest, 1);
        }
    add(&s, metric, x_rest, y_rest, unseen);
    return finish(s, metric, rows->features);
}
