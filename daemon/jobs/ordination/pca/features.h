/* The matrix X of a pca, and the centre and the weight of each of its features. Every worker holds
 * those of all features. The matrix that is decomposed is (X - centre) * weight. */
#pragma once

#include "jobs/api/job.h"
#include "jobs/metric/points.h"
#include "sparse/lines.h"

typedef struct {
    pbd_dim points, feature_dim;
    int64_t features;
    pbd_type type;
    bool point_major; /* each point's features lie together */
    bool sparse;
} pbd_pca_input;

typedef struct {
    /* Given. */
    pbd_pca_input x;
    bool by_columns;
    pbd_task *task;

    double *centres, *scales;
    double *weights; /* `unit` over the scale, or 0 for a feature that is the centre throughout */
    double unit;     /* a power of 2 that brings the greatest value of the matrix near 1 */
    double fill;     /* of a sparse X */
    int64_t *stored; /* how many entries each feature of a sparse X has */
    /* From pbd_features_measure: the matrix's sum of squares, and the greatest of any feature. */
    double squares, most_squares;

    double *least, *greatest, *roots;
    int64_t *words;
} pbd_features;

/* Gives it its arrays, as pbd_arena_take does. */
void pbd_features_in_arena(pbd_features *features, char *memory, int64_t *used);

/* Both are collective, and refuse a value that cannot be used. The first finds the centres and the
 * scales, and the second takes them as they are. */
bool pbd_features_measure(pbd_features *features, bool centres, bool scales, pbd_context *ctx);
bool pbd_features_adopt(pbd_features *features, pbd_context *ctx);

/* X as points, or with its features for points. */
pbd_points pbd_features_points(const pbd_features *features, bool transposed);

/* Collective: the points of a sparse X as lines, or its features. */
bool pbd_features_lines(const pbd_features *features, bool transposed, pbd_lines *lines,
                        pbd_context *ctx);

/* Whether a value can be used; and else, what to call it. */
bool pbd_is_usable(double value);
const char *pbd_unusable_name(double value);
