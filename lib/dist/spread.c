#include "dist/spread.h"

#include "base/arithmetic.h"

#include <float.h>
#include <math.h>

pbd_spread pbd_spread_of(pbd_norm norm, double weight, double heaviest, const pbd_metric *metric)
{
    const long double unit = norm.unit, size = 1 / (norm.scale * unit);
    return (pbd_spread){.weight = weight,
                        .mean = norm.mean / unit,
                        .sum = metric->preparation == PBD_SHARES ? size : size * size,
                        .origin = norm.origin / norm.unit,
                        .heaviest = (float)heaviest,
                        .negative = norm.scale < 0};
}

/* The heavier origin stays, because a value of little weight may lie far from the rest. */
void pbd_spread_add(pbd_spread *total, pbd_spread part)
{
    if (part.heaviest > total->heaviest) {
        const pbd_spread lighter = *total;
        *total = part;
        part = lighter;
    }
    if (part.weight == 0 && part.sum == 0)
        return;
    const long double share = part.weight > 0 ? part.weight / (total->weight + part.weight) : 0;
    const long double shift =
        ((long double)part.origin - total->origin) + (part.mean - total->mean);
    total->sum += part.sum + shift * shift * total->weight * share;
    total->mean += shift * share;
    total->weight += part.weight;
    total->negative |= part.negative;
}

pbd_norm pbd_spread_norm(pbd_spread spread, const pbd_metric *metric)
{
    if (spread.negative && (metric->scipy || !isnan(spread.sum)))
        return (pbd_norm){.unit = 1, .scale = -INFINITY};
    const long double size = metric->preparation == PBD_SHARES ? spread.sum : sqrtl(spread.sum);
    double unit = 1;
    if (isnormal(size) && (size < PBD_LEAST_SCALE || size > PBD_GREATEST_SCALE))
        unit = ldexp(1, (int)pbd_max(DBL_MIN_EXP, pbd_min(-ilogbl(size), DBL_MAX_EXP - 1)));
    return (pbd_norm){unit, spread.origin * unit, (double)(spread.mean * unit),
                      (double)(1 / (size * unit))};
}
