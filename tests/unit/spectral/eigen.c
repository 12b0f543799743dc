/* The eigensolver on operators whose spectra are known: diagonal matrices between two reflections.
 */
#include "spectral/eigen.h"
#include "simd/isa.h"
#include "unit.h"

#include <math.h>
#include <string.h>

enum { SIZE = 1100 };

typedef struct {
    int64_t size;
    double spectrum[SIZE], normal[SIZE];
} reflected;

static void reflect(const reflected *m, double *vector, int64_t step)
{
    double along = 0, square = 0;
    for (int64_t i = 0; i < m->size; i++) {
        along += m->normal[i] * vector[i * step];
        square += m->normal[i] * m->normal[i];
    }
    for (int64_t i = 0; i < m->size; i++)
        vector[i * step] -= 2 * along / square * m->normal[i];
}

static void apply(const reflected *m, const double *from, int64_t from_step, double *to,
                  int64_t step)
{
    for (int64_t i = 0; i < m->size; i++)
        to[i * step] = from[i * from_step];
    reflect(m, to, step);
    for (int64_t i = 0; i < m->size; i++)
        to[i * step] *= m->spectrum[i];
    reflect(m, to, step);
}

static bool multiply(void *self, const double *vectors, double *product, pbd_context *ctx)
{
    (void)ctx;
    for (int column = 0; column < PBD_THIN; column++)
        apply(self, vectors + column, PBD_THIN, product + column, PBD_THIN);
    return true;
}

static void check_pair(const reflected *m, const pbd_eigenproblem *p, int64_t pair, double allowed)
{
    const double *vector = p->vectors + pair;
    double image[SIZE], residual = 0, largest = 0;
    apply(m, vector, p->wanted, image, 1);
    for (int64_t i = 0; i < m->size; i++) {
        residual = hypot(residual, image[i] - p->values[pair] * vector[i * p->wanted]);
        largest = fabs(vector[i * p->wanted]) > fabs(largest) ? vector[i * p->wanted] : largest;
    }
    assert_true(fabs(p->values[pair] - m->spectrum[pair]) <= allowed);
    assert_true(residual <= allowed && largest > 0);
    for (int64_t other = 0; other <= pair; other++) {
        double product = 0;
        for (int64_t i = 0; i < m->size; i++)
            product += vector[i * p->wanted] * p->vectors[i * p->wanted + other];
        assert_true(fabs(product - (other == pair)) < 1e-12);
    }
}

/* The spectrum must not rise. */
static void check(double (*eigenvalue)(int64_t i), int64_t size, int64_t wanted)
{
    static double values[SIZE], vectors[SIZE * 30];
    reflected m = {.size = size};
    for (int64_t i = 0; i < size; i++) {
        m.spectrum[i] = eigenvalue(i);
        m.normal[i] = (double)random_below(1000) - 499.5;
    }
    const pbd_eigenproblem problem = {
        {&m, multiply, size, (double)size}, wanted, PBD_F64, values, vectors};
    pbd_context ctx = {&(pbd_error){0}, .isa = pbd_isa_of_process()};
    assert_true(pbd_eigen_solve(&problem, &ctx));
    for (int64_t pair = 0; pair < wanted; pair++)
        check_pair(&m, &problem, pair,
                   1e-8 * fabs(m.spectrum[0]) + 1e-13 * fabs(m.spectrum[size - 1]));
}

#define SPECTRUM(name, formula)                                                                    \
    static double name(int64_t index)                                                              \
    {                                                                                              \
        const double i = (double)index;                                                            \
        return formula;                                                                            \
    }                                                                                              \
    static void finds_##name(void **state)                                                         \
    {                                                                                              \
        (void)state;                                                                               \
        const int64_t shapes[][2] = {{1, 1},   {7, 7},     {121, 8},  {129, 1},                    \
                                     {300, 3}, {SIZE, 30}, {150, 149}};                            \
        for (size_t shape = 0; shape < PBD_COUNT(shapes); shape++)                                 \
            check(name, shapes[shape][0], shapes[shape][1]);                                       \
    }

SPECTRUM(even_gaps, 1000 - i)
SPECTRUM(steep_decay, pow(0.1, i))
SPECTRUM(many_copies, i < 20 ? 5 : 1 / i)
SPECTRUM(copies_of_each, 10 - floor(i / 11))
SPECTRUM(a_tight_cluster, i < 25 ? 1 - 1e-7 * i : 0.9 - i / 1000)
SPECTRUM(past_large_negative_ones, i < 1000 ? 1 / (1 + i) : -i / 200)
SPECTRUM(deficient_rank, fmax(0, 2 - i))
SPECTRUM(a_multiple_of_the_identity, 3 + 0 * i)
SPECTRUM(zeros, 0 * i)

static void says_so_if_it_does_not_converge(void **state)
{
    (void)state;
    static double values[1], vectors[SIZE];
    reflected m = {.size = SIZE};
    for (int64_t i = 0; i < SIZE; i++) {
        m.spectrum[i] = 1 - pow((double)i, 4);
        m.normal[i] = 1;
    }
    const pbd_eigenproblem problem = {{&m, multiply, SIZE, SIZE}, 1, PBD_F64, values, vectors};
    pbd_error err;
    assert_false(pbd_eigen_solve(&problem, &(pbd_context){&err, .isa = pbd_isa_of_process()}));
    assert_non_null(strstr(err.message, "did not converge"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_even_gaps),       cmocka_unit_test(finds_steep_decay),
        cmocka_unit_test(finds_many_copies),     cmocka_unit_test(finds_copies_of_each),
        cmocka_unit_test(finds_a_tight_cluster), cmocka_unit_test(finds_past_large_negative_ones),
        cmocka_unit_test(finds_deficient_rank),  cmocka_unit_test(finds_a_multiple_of_the_identity),
        cmocka_unit_test(finds_zeros),           cmocka_unit_test(says_so_if_it_does_not_converge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
