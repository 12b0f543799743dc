/* The columns are indexed a panel at a time. Each row adds up its overlaps with the panel, and then
 * takes them out again, which leaves the accumulator zeroed. Only the overlaps that pass a
 * threshold, the candidates, are turned into distances. */
#include "dist/sparse/near.h"

#include "base/memory.h"
#include "dist/sparse/inverted_index.h"

#include <string.h>

enum {
    LONG_LIST = 16,    /* postings, which make the cost of looking up their feature small */
    SAMPLE_SHARE = 16, /* of the narrowest panel, from which the length of lists is estimated */
    SAMPLE_LOOKUPS = 4096,
    POSTING_COST = 4, /* to take out an overlap by its posting, in columns of a whole line */
    BATCH = 64,       /* candidates, after which the thresholds are renewed */
    PIECE = 256,      /* overlaps that are taken out at once */
    PREFETCHED = 96,  /* postings of a list */
};
_Static_assert(BATCH + PIECE + PBD_POSTING_GROUP <= PBD_SWEEP_COLUMNS,
               "the candidates are taken at once");

bool pbd_sparse_skips_pairs(const pbd_metric *metric)
{
    return !isnan(pbd_disjoint_distance(metric));
}

int64_t pbd_sparse_near_points(const pbd_metric *metric, int64_t entries, int64_t features)
{
    return pbd_sparse_skips_pairs(metric) ? pbd_times(features / entries, LONG_LIST) : 0;
}

typedef struct {
    const pbd_metric *metric;
    const pbd_sparse_points *sides[2]; /* the rows and the columns */
    const pbd_sparse_collector *collector;
    const pbd_sparse_kernel *kernel;
    pbd_context *ctx;
    double disjoint;     /* the distance of such pairs */
    double least_own[2]; /* among the ordinary points of each side */
    double *overlaps;    /* for each column; 0 between rows */
    float *thresholds;   /* for each column */

    pbd_range panel;
    pbd_inverted_index index;
    bool mutual; /* its columns take the present rows too */
    /* The panel's columns that every row must be paired with: those that are not ordinary, or may
     * take a disjoint row. */
    int32_t *open;
    int64_t open_count;

    int64_t done, all; /* rows of all panels, for the progress */
    int64_t row;
    float threshold; /* of the row */
    pbd_overlap_list candidates;
} near_search;

static bool is_of_no_use(const near_search *s, int side, int64_t point)
{
    return isnan(s->sides[side]->own[point]) && !s->collector->wants_nan;
}

static bool is_ordinary(const near_search *s, int side, int64_t point)
{
    return pbd_is_ordinary(s->metric, s->sides[side], point);
}

static float threshold_of(const near_search *s, int side, int64_t point)
{
    return pbd_overlap_threshold(s->metric, s->collector->bound(s->collector->self, side, point),
                                 s->sides[side]->own[point], s->least_own[!side]);
}

/* Gives the collector the candidates' distances. If the work stops, a later yield point says so. */
static void deliver_candidates(near_search *s)
{
    pbd_overlap_list *candidates = &s->candidates;
    double distances[PBD_SWEEP_COLUMNS];
    s->kernel->finish_listed(s->metric, s->sides[0], s->row, s->sides[1], candidates, distances,
                             s->ctx);
    s->collector->take(s->collector->self, s->row, 0, candidates->columns, candidates->count,
                       distances, s->mutual);
    s->threshold = threshold_of(s, 0, s->row);
    for (int64_t i = 0; s->mutual && i < candidates->count; i++)
        s->thresholds[candidates->columns[i]] = threshold_of(s, 1, candidates->columns[i]);
    candidates->count = 0;
}

static void deliver_full_batch(near_search *s)
{
    if (s->candidates.count >= BATCH)
        deliver_candidates(s);
}

/* Makes a column a candidate, whatever its overlap. */
static void take_column(near_search *s, int32_t column)
{
    s->candidates.columns[s->candidates.count] = column;
    s->candidates.overlaps[s->candidates.count++] = s->overlaps[column];
    s->overlaps[column] = 0;
    deliver_full_batch(s);
}

/* Takes the first columns, until enough of them are no farther than a disjoint one. Returns the
 * column after those. */
static int64_t take_first_columns(near_search *s, int64_t enough)
{
    int64_t column = s->panel.begin;
    for (; enough > 0 && column < s->panel.end; column++) {
        enough -= s->overlaps[column] >= 0 && is_ordinary(s, 1, column);
        take_column(s, (int32_t)column);
    }
    return column;
}

static bool is_open(const near_search *s, int32_t column)
{
    const pbd_sparse_collector *c = s->collector;
    return !is_ordinary(s, 1, column) ||
           (s->mutual && c->wants(c->self, 1, column, s->row, s->disjoint));
}

/* Those before `first` have been taken. */
static void take_open_columns(near_search *s, int64_t first)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < s->open_count; i++) {
        const int32_t column = s->open[i];
        if (!is_open(s, column))
            continue;
        s->open[kept++] = column;
        if (column >= first)
            take_column(s, column);
    }
    s->open_count = kept;
}

/* A column that comes again has the overlap 0 by then, which passes no threshold. So it does no
 * harm to go on to the end of a group, into the next list. */
static inline __attribute__((always_inline)) void
filter_postings(near_search *s, const pbd_posting *at, int64_t count, bool mutual)
{
    pbd_overlap_list *candidates = &s->candidates;
    double *overlaps = s->overlaps;
    const float *thresholds = s->thresholds, own = s->threshold;
    int64_t found = candidates->count;
    for (const pbd_posting *end = at + count; at < end; at += PBD_POSTING_GROUP)
#pragma GCC unroll 8
        for (int i = 0; i < PBD_POSTING_GROUP; i++) {
            const int32_t column = at[i].column;
            const double overlap = overlaps[column];
            const float threshold = mutual && thresholds[column] < own ? thresholds[column] : own;
            overlaps[column] = 0;
            candidates->columns[found] = column;
            candidates->overlaps[found] = overlap;
            found += overlap > threshold;
        }
    candidates->count = found;
}

static bool filter_by_postings(near_search *s)
{
    const pbd_sparse_points *rows = s->sides[0];
    for (int64_t i = rows->starts[s->row]; i < rows->starts[s->row + 1]; i++) {
        const pbd_posting_list *list = pbd_postings_of(&s->index, rows->entries[i].feature);
        for (int64_t at = list->begin; at < list->end; at += PIECE) {
            const int64_t count = pbd_min(PIECE, list->end - at);
            if (s->mutual)
                filter_postings(s, s->index.postings + at, count, true);
            else
                filter_postings(s, s->index.postings + at, count, false);
            deliver_full_batch(s);
        }
        if (!pbd_yield_after(1 + list->end - list->begin, s->ctx))
            return false;
    }
    return true;
}

static void filter_line(near_search *s)
{
    for (int64_t at = s->panel.begin; at < s->panel.end; at += PIECE) {
        s->kernel->filter(s->overlaps, s->thresholds, s->threshold,
                          (pbd_range){at, pbd_min(at + PIECE, s->panel.end)}, &s->candidates);
        deliver_full_batch(s);
    }
}

static void deliver_line(near_search *s)
{
    double distances[PBD_SWEEP_COLUMNS];
    for (int64_t at = s->panel.begin; at < s->panel.end; at += PBD_SWEEP_COLUMNS) {
        const int64_t count = pbd_min(PBD_SWEEP_COLUMNS, s->panel.end - at);
        s->kernel->finish(s->metric, s->sides[0], s->row, s->sides[1], (pbd_range){at, at + count},
                          s->overlaps, distances, s->ctx);
        s->collector->take(s->collector->self, s->row, at, NULL, count, distances, s->mutual);
        memset(s->overlaps + at, 0, (size_t)count * sizeof *s->overlaps);
    }
}

/* Counts the row's postings, and prefetches them and the slots of the next row. If the work stops,
 * a later yield point says so. */
static int64_t look_up_row(const near_search *s)
{
    const pbd_sparse_points *rows = s->sides[0];
    const pbd_posting *postings = s->index.postings;
    const int64_t *starts = rows->starts + s->row;
    const int64_t length = starts[1] - starts[0], last = rows->starts[rows->count] - 1;
    int64_t count = 0;
    for (int64_t i = starts[0]; i < starts[1] && pbd_yield_at(i, s->ctx); i++) {
        const int64_t later = rows->entries[pbd_min(i + length, last)].feature;
        __builtin_prefetch(&s->index.slots[pbd_first_slot(&s->index, later)].begin);
        const pbd_posting_list *list = pbd_postings_of(&s->index, rows->entries[i].feature);
        const int64_t first =
            list->dense ? list->end : pbd_max(list->begin, list->end - PREFETCHED);
        const char *end = (const char *)(postings + list->end);
        for (const char *at = (const char *)(postings + first); at < end; at += PBD_LINE)
            __builtin_prefetch(at);
        count += list->end - list->begin;
    }
    return count;
}

static bool search_row(near_search *s)
{
    const pbd_sparse_collector *c = s->collector;
    const pbd_row_scan scan = {s->sides[0], s->sides[1], s->row, 0, s->metric->power};
    const int64_t postings = look_up_row(s), line = s->panel.end - s->panel.begin;
    if (!pbd_add_overlaps(pbd_term_of(s->metric), &s->index, scan, s->overlaps, s->ctx))
        return false;
    if (s->sides[0] == s->sides[1]) /* Its distance from itself would be summed directly. */
        s->overlaps[s->row] = 0;
    const int64_t ties =
        c->wants(c->self, 0, s->row, s->panel.begin, s->disjoint) ? c->most_ties : 0;
    if (ties >= line || !is_ordinary(s, 0, s->row)) {
        deliver_line(s);
        return true;
    }
    s->threshold = threshold_of(s, 0, s->row);
    take_open_columns(s, take_first_columns(s, ties));
    if (postings * POSTING_COST >= line)
        filter_line(s);
    else if (!filter_by_postings(s))
        return false;
    if (s->candidates.count > 0)
        deliver_candidates(s);
    return true;
}

static bool search_rows(near_search *s, pbd_range rows, bool mutual)
{
    s->mutual = mutual;
    s->open_count = 0;
    for (int32_t column = (int32_t)s->panel.begin; column < s->panel.end; column++) {
        s->thresholds[column] = mutual ? threshold_of(s, 1, column) : INFINITY;
        if (!is_of_no_use(s, 1, column))
            s->open[s->open_count++] = column;
        if (!pbd_yield_at(column, s->ctx))
            return false;
    }
    const pbd_phase outer =
        pbd_phase_enter_part(s->done, s->done + rows.end - rows.begin, s->all, s->ctx);
    bool ok = true;
    for (s->row = rows.begin; ok && s->row < rows.end; s->row++)
        ok = (is_of_no_use(s, 0, s->row) || search_row(s)) &&
             pbd_yield_with((double)(s->row + 1 - rows.begin) / (double)(rows.end - rows.begin),
                            s->ctx);
    s->done += rows.end - rows.begin;
    s->ctx->phase = outer;
    return ok;
}

/* A list takes many neighbours at once much faster than one by one, as a column's does. So within
 * one block, each point first searches its own panel, and few rows pass its threshold after that.
 */
static bool search_panel(near_search *s)
{
    const bool itself = s->sides[0] == s->sides[1];
    const pbd_range others = {0, itself ? s->panel.begin : s->sides[0]->count};
    const bool ok =
        pbd_inverted_index_make(&s->index, s->sides[1], s->panel, pbd_term_of(s->metric), s->ctx) &&
        (!itself || search_rows(s, s->panel, false)) &&
        search_rows(s, others, s->collector->symmetric);
    pbd_inverted_index_free(&s->index, s->ctx);
    return ok;
}

/* A panel is just so wide that the lists which the rows look up are long. So where some features
 * are frequent it is narrow, and stays in the caches. */
static bool count_panels(const near_search *s, int64_t *panels)
{
    const pbd_sparse_points *rows = s->sides[0], *columns = s->sides[1];
    const int64_t entries = pbd_ceil_div(columns->starts[columns->count], columns->count);
    const int64_t narrowest = pbd_sparse_block_points(entries);
    *panels = 1;
    if (columns->count <= narrowest)
        return true;
    const int64_t sample = pbd_ceil_div(narrowest, SAMPLE_SHARE), end = rows->starts[rows->count];
    const int64_t lookups = pbd_min(end, SAMPLE_LOOKUPS);
    pbd_inverted_index index;
    const bool ok =
        pbd_inverted_index_make(&index, columns, (pbd_range){0, sample}, PBD_NO_TERM, s->ctx);
    int64_t found = 0;
    for (int64_t i = end - lookups; ok && i < end; i++) {
        const pbd_posting_list *list = pbd_postings_of(&index, rows->entries[i].feature);
        found += list->end - list->begin;
    }
    pbd_inverted_index_free(&index, s->ctx);
    const int64_t wanted = LONG_LIST * sample * lookups / (found + 1);
    *panels = pbd_ceil_div(columns->count, pbd_max(narrowest, wanted));
    return ok;
}

static double least_own(const near_search *s, int side)
{
    const pbd_sparse_points *points = s->sides[side];
    double least = INFINITY;
    for (int64_t point = 0; point < points->count; point++)
        if (points->own[point] < least && is_ordinary(s, side, point))
            least = points->own[point];
    return least;
}

static bool search_panels(near_search *s, pbd_context *ctx)
{
    const int64_t count = s->sides[1]->count;
    const int64_t bytes =
        count * (int64_t)(sizeof(double) + sizeof(int32_t) + sizeof(float)) + PBD_LINE;
    if (!(s->overlaps = pbd_metered(bytes, ctx)))
        return false;
    s->open = (int32_t *)(s->overlaps + count);
    s->thresholds = (float *)(s->open + count);
    for (int side = 0; side < 2; side++)
        s->least_own[side] = least_own(s, side);
    int64_t panels = 0;
    bool ok = pbd_fill_yielding(s->overlaps, bytes / 8, 8, 0, ctx) && count_panels(s, &panels);
    for (int64_t panel = 0; panel < panels; panel++)
        s->all += s->sides[0] == s->sides[1]
                      ? pbd_even_part((pbd_range){0, count}, panels, panel).end
                      : s->sides[0]->count;
    for (int64_t panel = 0; ok && panel < panels; panel++) {
        s->panel = pbd_even_part((pbd_range){0, count}, panels, panel);
        ok = search_panel(s);
    }
    pbd_metered_free(s->overlaps, bytes, ctx);
    return ok;
}

bool pbd_sparse_run_near(const pbd_dist_work *work, const pbd_pair_block *block,
                         const pbd_sparse_points *rows, const pbd_sparse_points *columns,
                         const pbd_sparse_collector *collector, pbd_context *ctx)
{
    near_search s = {&work->metric, {rows, columns},
                     collector,     pbd_sparse_kernel_for(ctx->isa),
                     ctx,           .disjoint = pbd_disjoint_distance(&work->metric)};
    return isnan(s.disjoint) || pbd_sparse_suits_table(&work->metric, rows)
               ? pbd_sparse_run(work, block, rows, columns, ctx)
               : search_panels(&s, ctx);
}
