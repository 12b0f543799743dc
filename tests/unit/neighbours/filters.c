/* What a search finds through each filter, against a sort of all distances; and at what cost. */
#include "harness.h"

#include <math.h>
#include <string.h>

typedef enum {
    EVEN,
    WHOLE,
    EXTREME,
    OFFSET,
    NEAR_ONE_POINT,
    ALL_SIZES,
    MISSING,
    CURVE,
    KINDS
} kind;

static double uniform(void)
{
    return (double)random_below(2000001) / 1e6 - 1;
}

/* Whole values are coded without loss, so that only rounding is left. Extreme ones fill the sums of
 * products. Points near each other and far from the centre cancel. */
static double *make_points(kind of, int64_t count, int64_t features)
{
    double *values = calloc((size_t)(count * features), sizeof *values);
    for (int64_t point = 0; point < count; point++) {
        double size = pow(10, 25 * uniform());
        for (int64_t f = 0; f < features; f++) {
            double u = uniform(), far = point % 3 ? 0 : f ? (double)(f * 37 % 90) : 127;
            const double by_kind[KINDS] = {u,
                                           point % 3 ? 0 : far + (f ? round(u) : 0),
                                           point % 3   ? 0
                                           : point % 2 ? 1
                                                       : -1,
                                           1e9 + u,
                                           far + u * 1e-6,
                                           u * size,
                                           random_below(40 * features) ? u : NAN,
                                           sin((double)(point * (f + 1)) / (double)count)};
            values[point * features + f] = by_kind[of];
        }
    }
    return values;
}

static int by_query_and_distance(const void *a, const void *b)
{
    const pbd_hit *x = a, *y = b;
    if (x->query != y->query)
        return x->query < y->query ? -1 : 1;
    if (x->distance != y->distance)
        return x->distance < y->distance ? -1 : 1;
    return x->index < y->index ? -1 : 1;
}

/* `all` has every pair, sorted. */
static void check(pbd_search search, const double *values, int64_t count, const pbd_hits *all,
                  pbd_isa isa)
{
    const double radius = all->count ? all->items[pbd_min(5, all->count - 1)].distance : 1;
    pbd_hits found;
    find(search, values, count, radius, &found, isa);
    if (search.k == 0)
        qsort(found.items, found.count, sizeof(pbd_hit), by_query_and_distance);
    int64_t checked = 0;
    for (int64_t i = 0, place = 0; i < all->count; i++) {
        place = i > 0 && all->items[i].query == all->items[i - 1].query ? place + 1 : 0;
        if (search.k ? place < search.k : all->items[i].distance <= radius)
            assert_memory_equal(&found.items[checked++], &all->items[i], sizeof(pbd_hit));
    }
    assert_int_equal(found.count, checked);
    free(found.items);
}

static void check_filters(const char *method, kind of, int64_t features, pbd_isa isa)
{
    const int64_t count = features > 1000 ? 12 : 50 + random_below(4000 / (features + 20));
    const int64_t ks[] = {0, 1, 2 + random_below(15), 17 + random_below(count / 2)};
    const pbd_filter *filters[] = {&pbd_no_filter, &pbd_kd_tree_filter, &pbd_quantised_filter};
    double *values = make_points(of, count, features);
    pbd_hits all;
    find(search_of(method, features, 0), values, count, INFINITY, &all, isa);
    qsort(all.items, all.count, sizeof(pbd_hit), by_query_and_distance);
    for (size_t i = 0; i < PBD_COUNT(ks); i++)
        for (int f = 0; f < (strstr(method, "euclidean") ? 3 : 2); f++) {
            pbd_search search = search_of(method, features, ks[i]);
            search.filter = filters[f];
            search.symmetric = !search.filter->is_tree && random_below(2);
            if (!search.filter->is_tree || features < 100)
                check(search, values, count, &all, isa);
        }
    free(all.items);
    free(values);
}

static void a_filter_never_changes_the_answer(void **state)
{
    (void)state;
    const int64_t features[] = {1, 3, 9, 16, 63, 530, PBD_MOST_FILTERED_FEATURES};
    const char *methods[] = {"sqeuclidean", "manhattan", "maximum", "minkowski"};
    for (pbd_isa isa = 0; isa < PBD_ISAS && pbd_isa_supported(isa); isa++)
        for (kind of = 0; of < KINDS; of++) {
            for (size_t i = (isa + of) % 2; i < PBD_COUNT(features); i += 2)
                check_filters("euclidean", of, features[i], isa);
            check_filters(methods[(isa + of) % 4], of, 1 + random_below(20), isa);
        }
}

static void a_filter_saves_most_of_the_work_even_among_copies_and_missing_values(void **state)
{
    (void)state;
    enum { COUNT = 2500 };
    const struct {
        const pbd_filter *filter;
        kind of;
        int64_t features;
    } cases[] = {{&pbd_kd_tree_filter, OFFSET, 2},
                 {&pbd_kd_tree_filter, EXTREME, 2},
                 {&pbd_kd_tree_filter, MISSING, 2},
                 {&pbd_quantised_filter, OFFSET, 32},
                 {&pbd_quantised_filter, MISSING, 32}};
    for (pbd_isa isa = 0; isa < PBD_ISAS && pbd_isa_supported(isa); isa++)
        for (size_t i = 0; i < PBD_COUNT(cases); i++) {
            double *values = make_points(cases[i].of, COUNT, cases[i].features);
            pbd_search search = search_of("euclidean", cases[i].features, 3);
            search.filter = cases[i].filter;
            pbd_hits found;
            assert_true(find(search, values, COUNT, 0, &found, isa) < COUNT * COUNT / 3.0);
            free(found.items);
            free(values);
        }
}

static void a_trial_prefers_a_tree_only_for_points_of_low_intrinsic_dimension(void **state)
{
    (void)state;
    enum { COUNT = 8000, FEATURES = 20 };
    for (kind of = EVEN; of < KINDS; of += CURVE - EVEN) {
        double *values = make_points(of, COUNT, FEATURES), costs[2];
        pbd_search search = search_of("euclidean", FEATURES, 10);
        pbd_point_block sample = {values, PBD_F64, .range = {0, COUNT}};
        pbd_context ctx = {&(pbd_error){0}, .isa = pbd_isa_of_process()};
        for (int tree = 0; tree < 2; tree++) {
            search.filter = tree ? &pbd_kd_tree_filter : &pbd_quantised_filter;
            assert_true(
                pbd_trial_run(&search, &sample, (int64_t)10 * COUNT, 0, &costs[tree], &ctx));
        }
        assert_int_equal(costs[1] < costs[0], of == CURVE);
        free(values);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_never_changes_the_answer),
        cmocka_unit_test(a_filter_saves_most_of_the_work_even_among_copies_and_missing_values),
        cmocka_unit_test(a_trial_prefers_a_tree_only_for_points_of_low_intrinsic_dimension),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
