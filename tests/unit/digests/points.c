/* Distances and neighbours. */
#include "digests.h"

#include "dist/harness.h"
#include "neighbours/harness.h"

void digest_distances(pbd_type type, kind of)
{
    const char *const methods[] = {
        "euclidean",   "manhattan", "maximum", "minkowski", "canberra",   "binary",
        "sqeuclidean", "cosine",    "dot",     "chord",     "braycurtis", "jensenshannon",
        "ruzicka",     "horn",      "hamming", "jaccard",   "yule",       "haversine"};
    const int64_t shapes[][3] = {{61, 0, 2}, {30, 0, 37}, {2, 29, 130}, {9, 0, 1100}};
    for (size_t m = 0; m < PBD_COUNT(methods); m++) {
        for (size_t s = 0; s < (strcmp(methods[m], "haversine") ? PBD_COUNT(shapes) : 1); s++) {
            const trial t = {methods[m],
                             2.5,
                             .type = type,
                             .rows = shapes[s][0],
                             .columns = shapes[s][1],
                             .features = shapes[s][2],
                             .x = operands[0],
                             .y = shapes[s][1] ? operands[1] : NULL,
                             .isa = context.isa};
            const pbd_pairs pairs = pairs_of(&t);
            double *distances = run_trial(t);
            add(distances, PBD_F64, pbd_pairs_count(&pairs));
            free(distances);
        }
        report("distance", methods[m], type, of);
    }
}

void digest_neighbours(kind of)
{
    const pbd_filter *filters[] = {&pbd_no_filter, &pbd_kd_tree_filter, &pbd_quantised_filter};
    for (size_t f = 0; f < PBD_COUNT(filters); f++) {
        for (int64_t features = 3; features < 100; features *= 5) {
            pbd_search search = search_of("euclidean", features, 7);
            search.filter = filters[f];
            pbd_hits hits;
            find(search, operands[0], 300, 0, &hits, context.isa);
            for (int64_t i = 0; i < hits.count; i++)
                add((double[]){(double)hits.items[i].index, hits.items[i].distance}, PBD_F64, 2);
            free(hits.items);
        }
        report("neighbours", filters[f]->name, PBD_F64, of);
    }
}
