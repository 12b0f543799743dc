/* How a metric's distances follow from gaps: the true distances between its points in one of three
 * norms, which are what a sieve can bound. All of this holds for ordinary points alone. */
#pragma once

#include "dist/metric.h"

/* A point is ordinary if no value is missing or beyond PBD_GREATEST_VALUE, so that nothing
 * overflows in f32. Gaps below PBD_LEAST_GAP, whose squares may vanish, are never told apart. */
#define PBD_GREATEST_VALUE 1e15F
#define PBD_LEAST_GAP 1e-15F

/* The number is twice the inverse of the norm's power. */
typedef enum { PBD_LARGEST_DIFFERENCE, PBD_ROOT_OF_SQUARES, PBD_SUM_OF_DIFFERENCES } pbd_gap_norm;

typedef struct {
    pbd_gap_norm norm;
    /* The distance, or its root if `squared`, lies between `least` and `most` times the gap. */
    bool squared;
    double least, most;
} pbd_gauge;

/* The gap of two places is the chord between them, on a sphere so small that the rounding of their
 * angles is within the least gap. An arc grows faster than its chord, so it needs no widening. */
#define PBD_GLOBE_RADIUS 0x1p-7

static inline bool pbd_is_on_globe(const pbd_metric *metric)
{
    return metric->formula == PBD_HAVERSINE;
}

/* False if the metric has no such bounds. */
bool pbd_gauge_of(const pbd_metric *metric, int64_t features, pbd_gauge *gauge);

/* The tile loop is within 1e-5 of the truth, and the rest is room for rounding in f32. */
#define PBD_GAUGE_MARGIN 1.0002

/* A pair whose gap is greater than this has a computed distance greater than `distance`. */
static inline float pbd_gauge_reach(const pbd_gauge *gauge, double distance)
{
    double gap = (gauge->squared ? __builtin_sqrt(distance) : distance) / gauge->least;
    return (float)(gap * PBD_GAUGE_MARGIN) + PBD_LEAST_GAP;
}

/* A pair whose gap is greater than gap * this + PBD_LEAST_GAP has a greater computed distance than
 * any pair within `gap`. */
static inline float pbd_gauge_widening(const pbd_gauge *gauge)
{
    return (float)(gauge->most / gauge->least * PBD_GAUGE_MARGIN);
}
