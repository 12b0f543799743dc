/* Presenting an ordination, whose first results are the coordinates and the eigenvalues. */
#pragma once

#include "jobs/job.h"

typedef struct {
    const char *prefix;         /* of the axes' names, as the job gives them */
    const char *const *members; /* of an archive, ending in NULL */
    int total;                  /* the result that is the sum of all eigenvalues */
} pbd_axes_form;

/* Draws the results; or writes them, and tells a terminal each axis's share of the variance. */
bool pbd_axes_present(pbd_verb_job *job, const pbd_axes_form *form, pbd_error *err);
