#include "neighbours/gauge.h"

#include <math.h>

/* Hölder's inequality bounds one norm by another. */
static pbd_gauge gauge_of_norm(double power, int64_t features)
{
    double nearest = fmin(round(2 / power), PBD_SUM_OF_DIFFERENCES);
    double ratio = pow((double)features, 1 / power - nearest / 2);
    return (pbd_gauge){(pbd_gap_norm)nearest, false, fmin(1, ratio), fmax(1, ratio)};
}

bool pbd_gauge_of(const pbd_metric *metric, int64_t features, pbd_gauge *gauge)
{
    if (metric->parameter && metric->preparation == PBD_AS_GIVEN)
        return false;
    switch (metric->formula) {
    case PBD_EUCLIDEAN:
    case PBD_SQEUCLIDEAN:
        *gauge = (pbd_gauge){PBD_ROOT_OF_SQUARES, metric->formula == PBD_SQEUCLIDEAN, 1, 1};
        return true;
    case PBD_COSINE:
        *gauge = (pbd_gauge){PBD_ROOT_OF_SQUARES, true, M_SQRT1_2, M_SQRT1_2};
        return true;
    case PBD_MANHATTAN:
    case PBD_MINKOWSKI:
        *gauge = gauge_of_norm(metric->power, features);
        return metric->power >= 1;
    case PBD_MAXIMUM:
        *gauge = gauge_of_norm(INFINITY, features);
        return true;
    case PBD_HAVERSINE:
        *gauge =
            (pbd_gauge){PBD_ROOT_OF_SQUARES, false, 1 / PBD_GLOBE_RADIUS, 1 / PBD_GLOBE_RADIUS};
        return true;
    default:
        return false;
    }
}
