/* Dividing space among workers, so that most queries find all their neighbours on one.
 *
 * A run of districts is halved by a plane across one feature, again and again. All points here are
 * ordinary (gauge.h). */
#pragma once

#include "neighbours/block.h"

/* Points below the value lie in the districts before this border. */
typedef struct {
    int64_t feature;
    double value;
} pbd_border;

typedef struct {
    int count;
    int64_t features;
    pbd_border *borders; /* before each district but the first, which has an unused one */
} pbd_districts;

/* Fills the borders so that each district has an even share of a sample, as far as ties allow. */
bool pbd_districts_draw(const pbd_districts *districts, const double *sample, int64_t points,
                        pbd_isa isa, pbd_error *err);

int pbd_district_of(const pbd_districts *districts, const pbd_point_block *block, int64_t point);

/* Lists the districts that may have a point within a gap of this one, and returns their number. */
int pbd_districts_within(const pbd_districts *districts, const pbd_point_block *block,
                         int64_t point, double gap, int32_t *found);
