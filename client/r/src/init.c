/* Registers the routines that R calls, as c_NAME. */
#include "glue.h"

/* The detour through void (*)(void) tells the compiler that the cast is meant. */
#define ROUTINE(name, arity)                                                                       \
    {                                                                                              \
#name, (DL_FUNC)(void (*)(void))(name), arity                                              \
    }

static const R_CallMethodDef routines[] = {
    ROUTINE(as_bytes, 1),
    ROUTINE(begin_work, 0),
    ROUTINE(borrow, 3),
    ROUTINE(borrow_compressed, 5),
    ROUTINE(borrow_sparse, 5),
    ROUTINE(cancel_job, 2),
    ROUTINE(connect_to, 1),
    ROUTINE(describe, 1),
    ROUTINE(end_work, 0),
    ROUTINE(fetch, 3),
    ROUTINE(identify_file, 1),
    ROUTINE(is_live, 1),
    ROUTINE(keys_from_zero, 1),
    ROUTINE(leaf_order, 1),
    ROUTINE(list_jobs, 1),
    ROUTINE(open_dataset, 2),
    ROUTINE(own_model, 1),
    ROUTINE(pack, 4),
    ROUTINE(put, 4),
    ROUTINE(put_file, 3),
    ROUTINE(release, 1),
    ROUTINE(remove_dataset, 2),
    ROUTINE(repeat_work, 1),
    ROUTINE(run_job, 5),
    ROUTINE(save_arrays, 4),
    ROUTINE(unread_text, 1),
    ROUTINE(wait_for_job, 2),
    {0},
};

__attribute__((visibility("default"))) void R_init_pbdclient(DllInfo *library)
{
    R_registerRoutines(library, NULL, routines, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
    prepare_labels(library);
    prepare_watching();
}
