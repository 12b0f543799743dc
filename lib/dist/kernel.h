/* What the loop over blocks (dist.c) asks of the vector code, and the layout that they share.
 *
 * Points are packed into panels, a stretch of features at a time. A panel holds as many points as
 * fill one cache line, with a line for each feature, so that lanes hold different pairs. A tile is
 * the pairs of PBD_TILE_ROWS points with the points of PBD_TILE_PANELS panels. None of these sizes
 * depends on the instruction set, so neither does the order of any sum. */
#pragma once

#include "array/cut.h"
#include "base/arithmetic.h"
#include "dist/metric.h"
#include "dist/view.h"

enum {
    PBD_STRETCH = 512,
    /* The stretches of a chapter are added up plainly, which costs little accuracy even in f32. The
     * chapters are then added in order, so they may be tallied anywhere. */
    PBD_CHAPTER = 16 * PBD_STRETCH,
    PBD_TILE_ROWS = 8,
    PBD_TILE_PANELS = 3,
    /* What a tile carries from one stretch to the next. */
    PBD_TALLY_BYTES = (4 * PBD_TILE_ROWS * PBD_TILE_PANELS + 1) * PBD_LINE,
};

static inline int64_t pbd_chapters(int64_t features)
{
    return pbd_max(1, pbd_ceil_div(features, PBD_CHAPTER));
}

static inline pbd_range pbd_chapter_features(pbd_range chapters, int64_t features)
{
    return (pbd_range){pbd_min(chapters.begin * PBD_CHAPTER, features),
                       pbd_min(chapters.end * PBD_CHAPTER, features)};
}

/* After its values, a panel has these sets of one bit for each value. */
typedef enum { PBD_MISSING, PBD_ZERO, PBD_PLUS_INFINITY, PBD_MINUS_INFINITY, PBD_MARKS } pbd_mark;

/* A line of flags, a line of counts, the values, and the marks. */
static inline int64_t pbd_panel_bytes(int64_t depth, int64_t element_size)
{
    return (2 + depth + PBD_MARKS * pbd_ceil_div(depth, 8 * element_size)) * PBD_LINE;
}

/* One row of pairs: the distances to `columns` go to `values`. */
typedef struct {
    void *values;
    pbd_range columns;
} pbd_line;

/* A run of tiles side by side, over one stretch or chapter. */
typedef struct {
    const pbd_metric *metric;
    int64_t features; /* in all stretches */
    int64_t feature;  /* the first of this one */
    int depth;        /* in this one */
    bool first, last; /* to be added to the tallies; the last finishes them */

    const void *row_panel;
    int row_lane, rows; /* where the tiles' rows start in that panel, and how many there are */
    int64_t diagonal; /* the first row's own number among the columns, in a triangle; or else -1 */
    const void *column_panels;
    pbd_range columns; /* the points in those panels */

    void *tallies;     /* one for each tile, unless the stretch is both first and last */
    const void *parts; /* for `fold`: the tallies of the chapter */
    pbd_line lines[PBD_TILE_ROWS]; /* filled by the last */
} pbd_sweep;

typedef struct {
    /* Packs the stretch of a sweep. The last panel is filled up with its last point. */
    void (*pack)(void *panels, pbd_view from, int64_t points, const pbd_sweep *stretch);
    void (*sweep)(const pbd_sweep *sweep);
    void (*fold)(const pbd_sweep *sweep);
} pbd_dist_kernel;
