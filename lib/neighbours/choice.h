/* Choosing how to search. The choice changes the time, and never the answer. */
#pragma once

#include "neighbours/search.h"

/* The sieve that suits a base of so many points, if they spread in all directions. */
pbd_sieve pbd_sieve_choose(const pbd_search *search, int64_t points);

/* Whether a search within one set, with its sieve, gains from taking each pair once for both. */
bool pbd_mutual_pays(const pbd_search *search, int64_t points);

/* Points that lie in clusters, or near a curve or a surface, suit boxes although they have many
 * features. This is the size of a sample that can show it at little cost, on a worker that has so
 * many queries; or 0. */
int64_t pbd_trial_points(const pbd_search *search, int64_t points, int64_t queries);

/* Searches a sample of the `points` with boxes and with the search's own sieve. `gain` receives the
 * time that boxes save, as a share of the time for measuring all pairs. It may be negative. */
bool pbd_trial_run(const pbd_search *search, const pbd_point_block *sample, int64_t points,
                   double radius, double *gain, pbd_error *err);

/* The sample has at most this size. */
enum { PBD_TRIAL_BYTES = 4 * PBD_MIB };
