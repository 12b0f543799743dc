/* Each job takes handles and gives a handle. */
#include "glue.h"

/* From list(method, p, weights, variances, inverse covariance). */
static pbd_metric_options metric_of(SEXP metric)
{
    SEXP p = VECTOR_ELT(metric, 1);
    return (pbd_metric_options){.method = text_of(VECTOR_ELT(metric, 0)),
                                .has_p = !Rf_isNull(p),
                                .p = Rf_asReal(p),
                                .weights = dataset_of(VECTOR_ELT(metric, 2)),
                                .variances = dataset_of(VECTOR_ELT(metric, 3)),
                                .inverse_covariance = dataset_of(VECTOR_ELT(metric, 4))};
}

SEXP run_dist(SEXP x, SEXP y, SEXP by_columns, SEXP metric, SEXP target)
{
    pbd_error err;
    pbd_target destination = target_of(target);
    pbd_dist_options options = {.metric = metric_of(metric),
                                .by_columns = Rf_asLogical(by_columns),
                                .form = Rf_isNull(y) ? PBD_FORM_CONDENSED : PBD_FORM_SQUARE};
    SEXP result = PROTECT(new_handle(R_NilValue));
    fill(result, pbd_dist(dataset_of(x), dataset_of(y), &options, &destination, &err), &err);
    UNPROTECT(1);
    return result;
}

/* One of `k` and `within` is NULL. */
SEXP run_search(SEXP x, SEXP queries, SEXP k, SEXP within, SEXP metric, SEXP target)
{
    pbd_error err;
    pbd_target destination = target_of(target);
    pbd_search_options options = {.metric = metric_of(metric)};
    const pbd_dataset *base = dataset_of(x), *asked = dataset_of(queries);
    SEXP result = PROTECT(new_handle(R_NilValue));
    fill(result,
         Rf_isNull(k)
             ? pbd_radius(base, asked, Rf_asReal(within), &options, &destination, &err)
             : pbd_knn_table(base, asked, (int64_t)Rf_asReal(k), &options, &destination, &err),
         &err);
    UNPROTECT(1);
    return result;
}

/* From a list of handles, with names in UTF-8. */
static pbd_arguments arguments_of(SEXP inputs)
{
    int count = Rf_length(inputs);
    pbd_named_value *values = (pbd_named_value *)R_alloc(count, sizeof *values);
    SEXP names = Rf_getAttrib(inputs, R_NamesSymbol);
    for (int i = 0; i < count; i++) {
        SEXP input = VECTOR_ELT(inputs, i);
        values[i] = (pbd_named_value){.name = CHAR(STRING_ELT(names, i))};
        if (Rf_isString(input))
            values[i].constant = text_of(input);
        else
            values[i].dataset = dataset_of(input);
    }
    return (pbd_arguments){count, values};
}

SEXP run_apply(SEXP x, SEXP margin, SEXP function, SEXP inputs, SEXP target)
{
    pbd_error err;
    pbd_target destination = target_of(target);
    pbd_apply_options options = {.function = text_of(function),
                                 .margin_count = Rf_length(margin),
                                 .margin = INTEGER_RO(margin),
                                 .arguments = arguments_of(inputs),
                                 .r_mode = &(pbd_r_mode){0}};
    SEXP result = PROTECT(new_handle(R_NilValue));
    fill(result, pbd_apply(dataset_of(x), &options, &destination, &err), &err);
    UNPROTECT(1);
    return result;
}

/* The handle has the attribute "mode". It is NULL if the program ends in an assignment. */
SEXP run_eval(SEXP connection, SEXP program, SEXP inputs, SEXP at, SEXP keep_storage, SEXP target)
{
    static const char *modes[] = {"double", "integer", "logical"};
    pbd_error err;
    pbd_target destination = target_of(target);
    pbd_r_mode mode = PBD_R_DOUBLE;
    pbd_eval_options options = {text_of(program), arguments_of(inputs), &mode, dataset_of(at),
                                Rf_asLogical(keep_storage)};
    pbd_dataset *dataset;
    SEXP result = PROTECT(new_handle(R_NilValue));
    bool ok = pbd_eval(client_of(connection), &options, &destination, &dataset, &err);
    R_SetExternalPtrAddr(result, dataset);
    settle(ok, &err);
    Rf_setAttrib(result, Rf_install("mode"), PROTECT(Rf_mkString(modes[mode])));
    UNPROTECT(2);
    return dataset ? result : R_NilValue;
}
