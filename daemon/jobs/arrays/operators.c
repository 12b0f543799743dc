/* Selecting from arrays, joining them and permuting their dimensions: the table of these array
 * operators. */
#include "jobs/arrays/results.h"

const pbd_job_kind *const pbd_array_operators[] = {
    &pbd_select_operator,
    &pbd_elements_operator,
    &pbd_replace_operator,
    &pbd_replace_elements_operator,
    &pbd_bind_operator,
    &pbd_aperm_operator,
    &pbd_as_sparse_operator,
    &pbd_as_dense_operator,
    &pbd_which_operator,
    &pbd_thin_operator,
    NULL,
};
