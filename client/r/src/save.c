/* Having the workers write a file. */
#include "glue.h"

/* `inputs` is a list of handles, and `members` is NULL or has a name for each. */
SEXP save_arrays(SEXP connection, SEXP inputs, SEXP members, SEXP path)
{
    int count = Rf_length(inputs);
    const pbd_dataset **datasets = (const pbd_dataset **)R_alloc(count, sizeof(void *));
    const char **names = (const char **)R_alloc(Rf_length(members), sizeof *names);
    for (int i = 0; i < count; i++)
        datasets[i] = dataset_of(VECTOR_ELT(inputs, i));
    for (int i = 0; i < Rf_length(members); i++)
        names[i] = CHAR(STRING_ELT(members, i));
    pbd_saved_arrays arrays = {.count = (size_t)count, .datasets = datasets, .names = names};
    pbd_error err;
    check_call(pbd_save_all(client_of(connection), text_of(path), &arrays, PBD_SAVE_ANYWHERE, &err),
               &err);
    return R_NilValue;
}
