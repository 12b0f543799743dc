/* The search for each point's nearest centre: the one that `measure` of points.h puts nearest, or
 * the first of several. A filter bounds the distances of a tile of points from all centres, in f32.
 * Pairs are measured only where the bounds leave a doubt, so the filter never changes the answer.
 */
#pragma once

#include "clustering/kmeans/points.h"
#include "neighbours/quantised/quantised.h"

typedef enum {
    PBD_BY_ENTRIES,   /* the Gram expansion on the entries of sparse points */
    PBD_BY_QUANTISED, /* the Gram expansion on one byte a value: neighbours/quantised */
    PBD_BY_ROUNDED,   /* differences of points that are rounded to f32 */
    PBD_UNFILTERED,
} pbd_centre_filter;

enum { PBD_POINT_TILE = PBD_CODE_TILE, PBD_MOST_ROUNDED_FEATURES = 1 << 16 };

/* Up to a tile of points, and what is known of each. */
typedef struct {
    int count;
    _Alignas(PBD_LINE) int32_t rows[PBD_POINT_TILE]; /* rising */
    int32_t nearest[PBD_POINT_TILE];
    float upper[PBD_POINT_TILE]; /* bound on the distance from that centre */
    float lower[PBD_POINT_TILE]; /* bound on the distance from any other */

    /* The filter gives each pair a key. The distance is at least the key, or its root if `squared`,
     * times 1 - `margin`, less the point's error. */
    float least[PBD_POINT_TILE], error[PBD_POINT_TILE], margin;
    bool squared;
} pbd_point_tile;

/* A pair with a greater key is farther apart than `distance`. */
static inline float pbd_key_cutoff(const pbd_point_tile *tile, int place, float distance)
{
    const float reach = (distance + tile->error[place]) * (1 + 2 * tile->margin);
    return tile->squared ? reach * reach : reach;
}

/* A pair with this key is at least so far apart. */
static inline float pbd_key_bound(const pbd_point_tile *tile, int place, float key)
{
    return (tile->squared ? __builtin_sqrtf(key) : key) * (1 - tile->margin) - tile->error[place];
}

/* The tile of all points from `first`, which is a multiple of a tile, up to `end` at most. */
static inline void pbd_point_tile_at(pbd_point_tile *tile, int64_t first, int64_t end)
{
    tile->count = (int)pbd_min(PBD_POINT_TILE, end - first);
    for (int place = 0; place < PBD_POINT_TILE; place++)
        tile->rows[place] = (int32_t)first + place;
}

/* Set the first three members, open it, and then give it centres any number of times. */
typedef struct {
    pbd_kmeans_points points;
    pbd_centre_filter filter;
    int64_t most_centres;

    int64_t centre_count;
    const char *centres;
    float (*keys)[PBD_POINT_TILE]; /* of the last tile, for each centre */

    /* Private. After the points' tiles comes one more, in which scattered points are gathered. */
    const pbd_kmeans_kernel *kernel;
    const struct pbd_filter_kernel *filter_kernel;
    const pbd_code_kernel *code_kernel;
    double *origin;
    int32_t *contenders;
    pbd_square_sum *squares; /* of the centres, for sparse points */
    float *spare, *panels, *rounded_centres;
    pbd_quantised_points *codes, *centre_codes;
    void *memory;
} pbd_centre_search;

int64_t pbd_centre_search_bytes(pbd_centre_search search);

/* It must be closed even if this fails. */
bool pbd_centre_search_open(pbd_centre_search *search, pbd_context *ctx);
void pbd_centre_search_close(pbd_centre_search *search);

/* It borrows the centres, whose magnitudes must be within the points' scale. */
bool pbd_centre_search_set(pbd_centre_search *search, const void *centres, int64_t count,
                           pbd_context *ctx);

/* The squared distance of a pair. */
static inline double pbd_centre_measure(const pbd_centre_search *s, int64_t row, int64_t centre)
{
    return s->kernel->measure(&s->points, row,
                              s->centres + centre * pbd_kmeans_row_bytes(&s->points),
                              s->squares + centre);
}

static inline bool pbd_is_doubtful(const pbd_point_tile *tile, int place)
{
    return place < tile->count && !(tile->upper[place] < tile->lower[place]);
}

/* Fills the keys and the tile, whose `nearest` is then only that with the least key. */
bool pbd_centre_bound(const pbd_centre_search *search, pbd_point_tile *tile, pbd_context *ctx);

/* The same, and then makes `nearest` certain. */
bool pbd_centre_find(const pbd_centre_search *search, pbd_point_tile *tile, pbd_context *ctx);

/* With more than so many of a tile's points to search, all of it is faster than gathering those. */
int pbd_centre_most_gathered(const pbd_centre_search *search);

/* Keys are computed for a multiple of this many centres. */
enum { PBD_CENTRES_AT_ONCE = 16 };

/* The centres that might be nearest to some point of a tile. */
typedef struct {
    int64_t count;
    int32_t *centres;
    float cutoffs[PBD_POINT_TILE]; /* given: a greater key rules a centre out for that point */
    float beyond[PBD_POINT_TILE];  /* each point's least key among all other centres */
} pbd_contenders;

typedef struct pbd_filter_kernel {
    /* Writes a dense row, less the origin and scaled, as f32. */
    void (*round)(const pbd_centre_search *search, const void *row, float *to);
    /* `place` is where the tile's points lie among the panels or the codes. */
    void (*bound)(const pbd_centre_search *search, pbd_point_tile *tile, int64_t place);
    /* Tightens the bounds of the doubtful points by distances in f32, if the points suit that. */
    void (*refine)(const pbd_centre_search *search, pbd_point_tile *tile);
    void (*list)(const pbd_centre_search *search, pbd_contenders *contenders);
} pbd_filter_kernel;

/* The panel of rounded points that has a place: a line for each feature, and one of errors. */
static inline float *pbd_rounded_panel(const pbd_centre_search *s, int64_t place)
{
    return s->panels + place / PBD_POINT_TILE * (s->points.features + 1) * PBD_POINT_TILE;
}
