/* LAPACK gives the least eigenvalue first, and so gets the negated matrix. It reads by columns. */
#include "spectral/symmetric.h"

#include "base/memory.h"

#include <stddef.h>

/* Every LAPACK has this, while not all come with a C header. Fortran takes the lengths of the two
 * strings last. */
void dsyevd_(const char *job, const char *triangle, const int *order, double *matrix,
             const int *stride, double *values, double *reals, const int *real_count, int *integers,
             const int *integer_count, int *failure, size_t job_length, size_t triangle_length);

static int64_t real_words(int64_t size)
{
    return 1 + 64 * size + 2 * size * size;
}

static int64_t integer_words(int64_t size)
{
    return 3 + 5 * size;
}

int64_t pbd_symmetric_bytes(int64_t size)
{
    return (real_words(size) + integer_words(size)) * (int64_t)sizeof(double);
}

bool pbd_symmetric_solve(double *matrix, int64_t size, double *values, pbd_error *err)
{
    double *work = pbd_buffer(pbd_symmetric_bytes(size), err);
    if (!work)
        return false;
    for (int64_t row = 0; row < size; row++)
        for (int64_t column = row; column < size; column++)
            matrix[row * size + column] *= -1;
    const int order = (int)size, reals = (int)real_words(size), integers = (int)integer_words(size);
    int failure;
    dsyevd_("V", "L", &order, matrix, &order, values, work, &reals, (int *)(work + reals),
            &integers, &failure, 1, 1);
    pbd_buffer_free(work);
    for (int64_t i = 0; i < size; i++)
        values[i] = 0 - values[i];
    return !failure || pbd_fail(err, PBD_INVALID, "the eigenvalues did not converge in LAPACK");
}
