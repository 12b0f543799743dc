/* What every job that measures distances starts from: its inputs as points, and its metric. The
 * inputs are X, then perhaps Y, then the metric's parameter if it has one.
 *
 *   plan:  pbd_comparison_plan      checks the inputs; add `scratch` to the plan's
 *          pbd_comparison_problem   describes the pairs, for pbd_schedule_make; add its scratch too
 *   run:   the same two again, and then
 *          pbd_comparison_open      finds the metric's statistics, and makes `source`
 *          pbd_comparison_run       gives a share of the pairs to a consumer, any number of times
 *          pbd_comparison_close
 *
 * jobs/dist/heat_map.c is a short example. A job that needs the points themselves takes them from
 * `source`, which shows them as the metric has prepared them.
 *
 * Sparse inputs are never made dense as a whole, so such a job can set the plan's `takes_sparse`.
 * Either the source makes each block dense as it is fetched, or else `by_entries` is set. Then
 * there is no source and no need of a schedule, and points come from pbd_comparison_entries.
 * Opening also sets it for dense inputs that prove to be mostly zeros (mostly_zeros.h). */
#pragma once

#include "dist/sparse/sparse.h"
#include "jobs/api/strategy.h"
#include "jobs/metric/points.h"

/* All workers together may use this much scratch beyond the size of the inputs. */
enum { PBD_SPARE_BYTES = 32 * PBD_MIB };

/* An input as points with features. A vector is one column. */
typedef struct {
    pbd_dim points, feature_dim;
    int64_t features;
    pbd_type type;
    bool point_major; /* each point's features lie together */
    bool sparse;
    int64_t stored; /* values of a point, on average */
} pbd_point_set;

typedef struct {
    /* From pbd_comparison_plan. */
    pbd_metric metric; /* complete once the comparison is open */
    int operand_count;
    pbd_point_set sides[2]; /* X; and Y, or X again */
    int64_t point_count;    /* of X and Y together */
    pbd_type type;          /* of the distances: f32 or f64 */
    int64_t scratch;        /* bytes that an open comparison holds, on all workers together */
    int64_t input_bytes;    /* of X and Y, as they are stored */
    bool by_columns, has_parameter;
    bool zero_filled;   /* an input is sparse, and none has a fill but 0 */
    bool by_entries;    /* the strategy is the inverted index */
    bool gives_entries; /* pbd_comparison_entries works */
    bool ranks_entries; /* spearman is the correlation of sparse points that are ranked first */
    bool is_settled;    /* the data has been looked at, or is not to be, so those three stay */

    bool rounds_integers; /* may be set before opening: those that f64 lacks are then no error */

    /* From pbd_comparison_open. It must not be moved after that. */
    pbd_task *task;
    pbd_point_source source;

    /* Private to this folder. */
    pbd_phase outer; /* the context's phase before it was opened */
    pbd_points points[2];
    double *parameter; /* what the metric points into */
    pbd_preparer preparer;
    pbd_part kept[2]; /* the norms or the prepared points, where they are worth keeping */
    char *staged;     /* the points of one fetch as given, and then their norms */
    int64_t staged_bytes;
} pbd_comparison;

/* The ways to compare sparse points: by entries, and then in dense blocks. They round their sums
 * differently. */
extern const pbd_strategy pbd_sparse_strategies[];

static inline const char *pbd_feature_noun(const pbd_comparison *comparison)
{
    return comparison->by_columns ? "row" : "column";
}

/* Checks the inputs and finds the metric. `spec` may be NULL, and `job` is a name for messages. */
bool pbd_comparison_plan(pbd_comparison *comparison, const pbd_plan *plan, const char *job,
                         const Pbd__Metric *spec, bool by_columns, pbd_error *err);

/* The same for a job that has `others` inputs of its own, which come before any parameter. */
bool pbd_comparison_plan_besides(pbd_comparison *comparison, const pbd_plan *plan, int others,
                                 const char *job, const Pbd__Metric *spec, bool by_columns,
                                 pbd_error *err);

/* The type for a table of two indices and a distance, which holds each index exactly. */
bool pbd_comparison_table_type(const pbd_comparison *comparison, pbd_type *type, pbd_error *err);

/* Roughly what one pair takes, in features of the tile loop. */
double pbd_comparison_cost(const pbd_comparison *comparison);

/* Before it is open: asks for entries besides the source, which only some inputs and metrics allow.
 * Such points are not for pbd_sparse_run unless `by_entries` is set. */
void pbd_comparison_want_entries(pbd_comparison *comparison);

/* The work of computing these pairs for a result of type `result`. Its features and input size are
 * those of the points that the source shows. */
pbd_problem pbd_comparison_problem(const pbd_comparison *comparison, pbd_pairs pairs,
                                   pbd_type result);

/* Collective: completes the metric with its parameter and the statistics of the data, and makes the
 * source, for arithmetic in `problem->type`; or else turns to entries, and renews the problem. For
 * the progress it takes the front of the context's phase, and leaves the rest as the phase until it
 * is closed. It must be closed even if this fails. */
bool pbd_comparison_open(pbd_comparison *comparison, pbd_task *task, pbd_problem *problem,
                         pbd_context *ctx);
void pbd_comparison_close(pbd_comparison *comparison, pbd_context *ctx);

/* Collective: pbd_dist_run, or its equivalent for sparse points. The work has the metric and the
 * source of the open comparison. A worker's share may be empty. */
bool pbd_comparison_run(const pbd_comparison *comparison, const pbd_dist_work *work,
                        pbd_context *ctx);

/* The points of X (side 0) or Y (side 1) as they are given, for a job that reads a dense input
 * without opening. Such a job checks their integers itself (integers.h). */
pbd_points pbd_comparison_points(const pbd_comparison *comparison, const pbd_task *task, int side);

/* Collective: replaces `points` by these of X (side 0) or Y (side 1). The range may be empty. */
bool pbd_comparison_entries(const pbd_comparison *comparison, int side, pbd_range range,
                            pbd_sparse_points *points, pbd_context *ctx);
