#include "dist/covariance.h"

#include <float.h>
#include <math.h>

PBD_DECLARE_KERNEL(pbd_matrix_kernel, pbd_matrix_kernel, f64);
static const pbd_matrix_kernel *const kernels[PBD_ISAS] = PBD_KERNEL_TABLE(pbd_matrix_kernel, f64);

pbd_norm pbd_norm_pool(const pbd_norm norms[2], const int64_t counts[2])
{
    static const pbd_metric centring = {.preparation = PBD_CENTRED};
    pbd_spread all = {0};
    for (int side = 0; side < 2; side++)
        if (counts[side] > 0)
            pbd_spread_add(&all, pbd_spread_of(norms[side], (double)counts[side], 1, &centring));
    double scale = (double)(1 / sqrtl(all.sum / (all.weight - 1)));
    double unit = isnormal(scale) ? ldexp(1, ilogb(scale)) : 1;
    return (pbd_norm){unit, all.origin * unit, (double)(all.mean * unit), scale};
}

void pbd_covariance_add(double *sums, pbd_range rows, pbd_view from, int64_t points,
                        int64_t features, const pbd_norm *norms, double *room, pbd_isa isa)
{
    for (int64_t point = 0; point < points; point++) {
        const double *values = pbd_view_point(from, point, features, room + points * features);
        for (int64_t k = 0; k < features; k++)
            room[point * features + k] =
                (values[k] * norms[k].unit - norms[k].origin) - norms[k].mean;
    }
    for (int64_t row = rows.begin; row < rows.end; row++, sums += features)
        kernels[isa]->add_rows(sums, room, points, features, room + row);
}

bool pbd_covariance_eliminate(double *matrix, int64_t features, int64_t feature, pbd_isa isa)
{
    double *row = matrix + feature * features, pivot = row[feature];
    if (pivot <= 16 * (double)features * DBL_EPSILON)
        return false;
    row[feature] = 1;
    for (int64_t k = 0; k < features; k++)
        row[k] /= pivot;
    for (double *other = matrix; other < matrix + features * features; other += features)
        if (other != row) {
            double factor = -other[feature];
            other[feature] = 0;
            kernels[isa]->add_rows(other, row, 1, features, &factor);
        }
    return true;
}

void pbd_multiply_point(const pbd_preparer *preparer, const double *values, pbd_range features,
                        double *to)
{
    kernels[preparer->isa]->multiply(to, preparer->metric->matrix, preparer->features, values,
                                     features);
}
