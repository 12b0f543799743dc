/* An axis's share of the variance is its eigenvalue over the total. */
#include "jobs/axes.h"

#include "base/memory.h"
#include "pictures/pictures.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { COORDINATES, EIGENVALUES };
enum { MOST_SHARES_TOLD = 10 };

static void tell_shares(const char *prefix, const double *values, int64_t axes, double total)
{
    fflush(stdout);
    fputs("Share of the variance:", stderr);
    for (int64_t axis = 0; axis < axes && axis < MOST_SHARES_TOLD; axis++)
        fprintf(stderr, "%s %s%" PRId64 " %.1f%%", axis ? "," : "", prefix, axis + 1,
                100 * values[axis] / total);
    if (axes > MOST_SHARES_TOLD)
        fprintf(stderr, ", and %" PRId64 " more axes", axes - MOST_SHARES_TOLD);
    fputc('\n', stderr);
}

/* Draws the first two axes, or else tells the shares of all. */
static bool show_variance(const pbd_verb_job *job, const pbd_axes_form *form, pbd_error *err)
{
    pbd_dataset *const *results = job->results.datasets;
    const int64_t axes = results[EIGENVALUES]->array.dims[0].length;
    double total, *values = pbd_new(axes, sizeof *values, err);
    bool ok = values && pbd_get(results[EIGENVALUES], values, err) &&
              pbd_get(results[form->total], &total, err);
    if (ok && !job->output.format)
        ok = axes < 2 ? pbd_fail(err, PBD_INVALID, "a picture needs two axes, and there is one")
                      : pbd_draw_scatter(job->command, results[COORDINATES], form->prefix,
                                         (double[]){values[0] / total, values[1] / total}, err);
    else if (ok && total > 0 && isfinite(total))
        tell_shares(form->prefix, values, axes, total);
    free(values);
    return ok;
}

bool pbd_axes_present(pbd_verb_job *job, const pbd_axes_form *form, pbd_error *err)
{
    if (!job->output.format)
        return job->results.count > form->total
                   ? show_variance(job, form, err)
                   : pbd_fail(err, PBD_USAGE,
                              "the job kept only its coordinates: run it again with -o %s",
                              job->output.path);
    return pbd_verb_job_write(job, form->members, err) &&
           (job->results.count <= form->total || !isatty(STDERR_FILENO) ||
            show_variance(job, form, err));
}
