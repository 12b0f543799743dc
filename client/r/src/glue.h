/* The glue between R and libpbd. The R code checks arguments; these files only pass them on.
 *
 * R leaves a function by longjmp, which must never cross libpbd. So whatever can allocate comes
 * before a call into libpbd, and `check_call` raises errors and interrupts after it.
 *
 * Any call into libpbd may run R code through `watch`, and so collect garbage. Whatever is used
 * after it must be protected across it. */
#pragma once

#define R_NO_REMAP
#include <R_ext/Rdynload.h>
#include <Rinternals.h>
#include <pbd.h>

/* ---- watch.c */

void prepare_watching(void);

/* Shows progress, and cancels the call when R wants to leave it, as on Ctrl-C. */
pbd_watcher watch;

/* Follows each call into libpbd. It returns only if that succeeded and was not interrupted. */
void finish_call(bool ok, const pbd_error *err);

static inline void check_call(bool ok, const pbd_error *err)
{
    finish_call(ok, err);
    if (!ok)
        __builtin_unreachable();
}

/* ---- handles.c */

pbd_client *client_of(SEXP connection);
pbd_dataset *dataset_of(SEXP handle);

/* An external pointer that is NULL, and keeps `owners` alive. */
SEXP new_pointer(SEXP owners, R_CFinalizer_t finalise);

/* An empty handle, which keeps `owners` alive. `fill` gives it the outcome of a call. */
SEXP new_handle(SEXP owners);
void fill(SEXP handle, pbd_dataset *dataset, const pbd_error *err);

/* From list(name, replace, scratch, fetch, detach), whose name is NULL or in UTF-8. */
pbd_target target_of(SEXP target);

static inline const char *text_of(SEXP string)
{
    return Rf_isNull(string) ? NULL : CHAR(STRING_ELT(string, 0));
}

/* ---- labels.c */

void prepare_labels(DllInfo *library);

/* A character vector, or NULL if the dimension has no labels. */
SEXP labels_in_r(const pbd_dim *dim);

/* ---- send.c */

/* From list(type, shape, labels, points), where each dimension's labels are a raw vector, and
 * `points` is NULL, or list(length, labels) of condensed distances. */
pbd_array array_of(SEXP layout);

/* Integers or logicals as doubles, where NA stays NA. */
void widen(double *to, const int *from, int64_t count);

/* ---- jobs.c */

/* Follows a call that gives a job's results, as check_call does, and makes a list of their handles.
 * If R leaves it by an error or an interrupt, the results that have no handle yet are released. */
SEXP take_results(pbd_dataset **results, bool ok, const pbd_error *err);

/* ---- What R calls */

SEXP connect_to(SEXP url);
SEXP is_live(SEXP connection);
SEXP begin_work(void);
SEXP repeat_work(SEXP message);
SEXP end_work(void);
SEXP open_dataset(SEXP connection, SEXP name);
SEXP remove_dataset(SEXP connection, SEXP name);
SEXP release(SEXP handle);

SEXP as_bytes(SEXP logicals);
SEXP borrow(SEXP connection, SEXP layout, SEXP elements);
SEXP put(SEXP connection, SEXP layout, SEXP pieces, SEXP target);

/* The device and the inode, as text, of a folder or a regular file that is not empty; or NULL. */
SEXP identify_file(SEXP path);

/* The first `size` bytes of a file, as the job `parse` takes them. */
SEXP put_file(SEXP connection, SEXP path, SEXP size);

SEXP keys_from_zero(SEXP keys);
SEXP borrow_compressed(SEXP connection, SEXP layout, SEXP values, SEXP rows, SEXP starts);
SEXP borrow_sparse(SEXP connection, SEXP layout, SEXP values, SEXP keys, SEXP absent);
SEXP pack(SEXP x, SEXP storage, SEXP parts, SEXP target);

/* The raw vector that labels were made from, or NULL once R has read them. */
SEXP unread_text(SEXP labels);

SEXP describe(SEXP handle);
SEXP fetch(SEXP handle, SEXP mode, SEXP attributes);

/* The leaves from left to right, of a tree whose merges are an integer matrix as in hclust. */
SEXP leaf_order(SEXP merge);

SEXP list_jobs(SEXP connection);
SEXP wait_for_job(SEXP connection, SEXP id);
SEXP cancel_job(SEXP connection, SEXP id);

SEXP run_job(SEXP connection, SEXP kind, SEXP options, SEXP inputs, SEXP target);
SEXP save_arrays(SEXP connection, SEXP inputs, SEXP members, SEXP path);
SEXP own_model(SEXP connection);
