/* The list of all kinds of job. */
#include "jobs/kinds.h"

#include "base/arithmetic.h"

/* For each field NAME of the message Job, a folder beside this file exports pbd_job_NAME. */
// clang-format off
#define KINDS(X) \
    X(apply) X(calibrate) X(dbscan) X(dist) X(entries) X(eval) X(hclust) X(hdbscan) X(heat_map) \
    X(kmeans) X(load) X(lookup) X(neighbours) X(pack) X(parse) X(pca) X(pcoa) X(permanova) \
    X(predict) X(save) X(silhouette) X(store) X(unpack)
// clang-format on

#define DECLARE(name) extern const pbd_job_kind pbd_job_##name;
#define ADDRESS(name) &pbd_job_##name,
KINDS(DECLARE)
static const pbd_job_kind *const kinds[] = {KINDS(ADDRESS)};

const pbd_job_kind *pbd_job_kind_of(const Pbd__Job *spec, pbd_error *err)
{
    for (size_t i = 0; spec && i < PBD_COUNT(kinds); i++)
        if (kinds[i]->kind == spec->kind_case)
            return kinds[i];
    pbd_error_set(err, PBD_INVALID, "the request names no kind of job that pbd %s knows",
                  PBD_VERSION);
    return NULL;
}
