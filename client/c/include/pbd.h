/* libpbd, the C client of pbd.
 *
 * A call that fails returns false or NULL, and fills `err`. A client may be used from several
 * threads at once. A process that has connected cannot use pbd in a child of fork(): calls there
 * fail, and say so. */
#ifndef PBD_H
#define PBD_H

#include <pbd/model.h>
#include <pbd/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- Connecting */

typedef struct pbd_client pbd_client;

/* To `url`; if that is NULL, to PBD_URL; if that is not set, to the local daemon. pbd_connect
 * starts that if need be, and its client reconnects; pbd_attach does neither. */
pbd_client *pbd_connect(const char *url, pbd_error *err);
pbd_client *pbd_attach(const char *url, pbd_error *err);

/* A call that loses its connection waits up to two minutes for a new one and starts over, without
 * doing twice what has taken effect. Handles to named datasets go on working. Other datasets are
 * lost, so make several calls that depend on them one piece of work, which starts over as a whole:
 *
 *     pbd_work_begin();
 *     do
 *         ok = put_compute_and_get(client, &err);
 *     while (pbd_work_repeats(ok, &err));
 *
 * Each attempt must make the same calls, on this thread and with one client. A stream that has
 * begun starts over only in this way. The work ends when pbd_work_repeats is false. One piece
 * inside another is part of it. */
void pbd_work_begin(void);
bool pbd_work_repeats(bool done, pbd_error *err);

/* Cancels its jobs and frees its datasets that have no name. Its pbd_dataset objects must still be
 * released, before or after, and are of no other use. NULL is allowed. */
void pbd_close(pbd_client *client);

/* Called about ten times a second during long calls, on the calling thread. `stage` is "sending",
 * "waiting", "computing", "fetching" or "reconnecting", `done` runs from 0 to 1, and `seconds_left`
 * is 0 while it is not known. Returning false cancels the call. A stage that was watched ends with
 * one more call, with a NULL stage. */
typedef bool pbd_watcher(void *context, const char *stage, double done, double seconds_left);
void pbd_watch(pbd_client *client, pbd_watcher *watcher, void *context);

/* ---- The daemon */

/* Settings as pbdd's options take them; NULL leaves the default. */
typedef struct {
    const char *workers, *memory, *hostfile, *config;
} pbd_start_options;

/* Returns when the local daemon can run jobs. If one is running, the options have no effect. */
bool pbd_start(const pbd_start_options *options, pbd_error *err);

/* Stops the daemon that pbd_attach would reach. For the local one it returns when all processes
 * have ended, also if they hang or none is running; for another, when it has agreed to stop. */
bool pbd_stop(const char *url, pbd_error *err);

typedef struct {
    int rank, pid;
    const char *host, *isa;
} pbd_rank_status;

typedef struct {
    const char *version, *url;
    int workers;
    const pbd_rank_status *ranks; /* the front end, then the workers */
    int64_t memory_limit, memory_used, datasets, jobs, clients;
    int64_t restarts;                      /* of the ranks */
    int64_t jobs_done, jobs_failed;        /* since the ranks started */
    double uptime, busy;                   /* seconds since then, and those spent on jobs */
    int64_t unrecovered, stray_files;      /* see pbd_recover */
    const char *warning;                   /* tells the user of those; empty if both are 0 */
    double longest_step, longest_step_cpu; /* of any job, in seconds of real and of CPU time */
    const char *longest_step_job;          /* the kind of job that took the first */
} pbd_status;

pbd_status *pbd_status_get(pbd_client *client, pbd_error *err);
void pbd_status_free(pbd_status *status);

typedef struct {
    void (*dataset)(void *context, const char *name);
    void (*stray)(void *context, const char *path, int64_t bytes);
    void *context;
} pbd_recovery;

/* Brings back the datasets that the store's files hold and its catalogue has lost, and reports
 * each. Then it reports the stray files, of which no dataset can be made. With `discard`, it
 * deletes those. */
bool pbd_recover(pbd_client *client, bool discard, const pbd_recovery *report, pbd_error *err);

/* ---- Datasets */

typedef struct {
    int rank;
    const char *storage;
    int64_t stored;
} pbd_part_status;

/* A handle, which keeps its dataset alive. Only this library makes them. */
typedef struct {
    const char *name; /* empty if it has none */
    pbd_array array;
    int part_count;
    const pbd_part_status *parts;
    /* These four are as they were when the handle was made. */
    bool sparse;      /* it stores some keys, and the others hold its fill */
    const void *fill; /* one element, if it is sparse */
    int64_t stored, bytes;
} pbd_dataset;

/* What becomes of a new dataset. NULL or zeroed: it has no name, and lives until it is released. */
typedef struct {
    const char *name;
    bool replace; /* allows a name that is taken */
    bool scratch; /* it need not outlive the daemon */
    bool fetch;   /* a job's result is about to be read, so a small one may come with the reply */
    /* The job outlives the client and the daemon. The call returns once it is on disk, and in place
     * of the result gives the job's id, as a dataset of one i64. */
    bool detach;
    const char *note; /* kept with a detached job, for whoever waits for it */
} pbd_target;

pbd_dataset *pbd_put(pbd_client *client, const pbd_array *array, const void *elements,
                     const pbd_target *target, pbd_error *err);

/* The caller's own memory, as an input for jobs. Nothing is sent before a job needs it, and a small
 * array travels with the job's request. The labels and the elements must outlive the handle. */
pbd_dataset *pbd_borrow(pbd_client *client, const pbd_array *array, const void *elements,
                        pbd_error *err);

pbd_dataset *pbd_open(pbd_client *client, const char *name, pbd_error *err);

/* Describes the dataset as it is now, which ends the life of the labels and parts that it had.
 * After rows have been appended, jobs refuse the handle until this is called. No other thread may
 * be using the handle. */
bool pbd_refresh(pbd_dataset *dataset, pbd_error *err);

/* All elements, in the array's order, with each update whole or not at all. A sparse dataset is
 * made dense on the workers first. */
bool pbd_get(const pbd_dataset *dataset, void *elements, pbd_error *err);

/* NULL is allowed. */
void pbd_release(pbd_dataset *dataset);

bool pbd_remove(pbd_client *client, const char *name, pbd_error *err);

/* Calls `visit` for each named dataset, by name. It is given a description without labels, which
 * is not a handle and lasts only for the call. */
bool pbd_list(pbd_client *client, void (*visit)(void *context, const pbd_dataset *dataset),
              void *context, pbd_error *err);

/* ---- Datasets a chunk at a time */

/* Fills or consumes the next `count` elements. */
typedef bool pbd_stream(void *context, void *elements, int64_t count, pbd_error *err);

/* The array's labels are read after the last element, so the stream may still be adding them. */
pbd_dataset *pbd_put_stream(pbd_client *client, const pbd_array *array, pbd_stream *source,
                            void *context, const pbd_target *target, pbd_error *err);

/* The indices `begin` to `end - 1` of one dimension, with all of every other. */
typedef struct {
    int dim;
    int64_t begin, end;
} pbd_slab;

/* The elements of the slab, or all if it is NULL, in the array's order. */
bool pbd_get_stream(const pbd_dataset *dataset, const pbd_slab *slab, pbd_stream *sink,
                    void *context, pbd_error *err);

typedef struct {
    int64_t top, rows, left, columns;
} pbd_rectangle;

/* A part of a matrix, in the array's order. A vector is one column. */
bool pbd_get_rectangle(const pbd_dataset *dataset, const pbd_rectangle *part, void *elements,
                       pbd_error *err);

/* For several gets that must see the same values. It is good for nothing else, and `dataset` must
 * outlive it. */
pbd_dataset *pbd_snapshot(const pbd_dataset *dataset, pbd_error *err);

/* ---- Sparse datasets. A key is the position of an element in the array's order, from 0. */

/* In any order. Repeated keys are summed. A NULL fill is 0. */
typedef struct {
    int64_t count;
    const int64_t *keys;
    const void *values, *fill;
} pbd_sparse;

/* As pbd_borrow. With no entries and pbd_pack, it creates a vector. */
pbd_dataset *pbd_borrow_sparse(pbd_client *client, const pbd_array *array,
                               const pbd_sparse *entries, pbd_error *err);

/* Likewise for a matrix as compressed rows if it is row-major, and otherwise as compressed columns.
 * Starts and indices count from 0, and there is one start more than there are rows or columns. */
pbd_dataset *pbd_borrow_compressed(pbd_client *client, const pbd_array *matrix,
                                   const int32_t *starts, const int32_t *indices,
                                   const void *values, pbd_error *err);

/* Any dataset as a sparse one, in `parts` partitions or with 0 in one for each worker; and back. */
pbd_dataset *pbd_pack(const pbd_dataset *x, pbd_storage storage, int parts,
                      const pbd_target *target, pbd_error *err);
pbd_dataset *pbd_unpack(const pbd_dataset *x, const pbd_target *target, pbd_error *err);

/* The stored keys, ascending, their values, and one element of fill. Release both datasets, even
 * on failure. */
bool pbd_list_entries(const pbd_dataset *x, pbd_dataset **keys, pbd_dataset **values, void *fill,
                      pbd_error *err);

/* The values of any dataset at some keys, which are i64. To write by key, give pbd_eval the program
 * "@x <- new", at `new`. */
pbd_dataset *pbd_lookup(const pbd_dataset *x, const pbd_dataset *keys, const pbd_target *target,
                        pbd_error *err);

/* ---- A job of any kind. The kinds are the fields of the message Job in pbd.proto, and a kind's
 * options are the fields of its own message, whose comments say what its inputs and results are. */

/* A field and its value. Make one with the macros below.
 *
 * Dots lead into nested messages: "metric.method". Each value of a repeated field is appended. In a
 * list of messages, "arguments[].name" starts a new one, and "arguments.input" goes on with the
 * last. Any value may be text: "cosine", "2.5", "true", or the name of an enum's value in either
 * case. A number that its field cannot hold exactly is refused. NULL text or an empty list leaves
 * the field as it is. */
typedef struct {
    const char *name, *text;
    pbd_type type; /* of the `count` numbers that stand in place of text: PBD_I64 or PBD_F64 */
    size_t count;
    const void *list; /* NULL if the one number is in the next two */
    int64_t integer;
    double real;
} pbd_job_option;

#define PBD_TEXT_OPTION(name, text) ((pbd_job_option){name, text, PBD_I64, 0, NULL, 0, 0})
#define PBD_INTEGER_OPTION(name, x) ((pbd_job_option){name, NULL, PBD_I64, 1, NULL, x, 0})
#define PBD_REAL_OPTION(name, x) ((pbd_job_option){name, NULL, PBD_F64, 1, NULL, 0, x})
#define PBD_INTEGERS_OPTION(name, list, n) ((pbd_job_option){name, NULL, PBD_I64, n, list, 0, 0})
#define PBD_REALS_OPTION(name, list, n) ((pbd_job_option){name, NULL, PBD_F64, n, list, 0, 0})

typedef struct {
    const char *kind; /* such as "dist" */
    size_t option_count;
    const pbd_job_option *options;
    size_t input_count;
    const pbd_dataset *const *inputs;
    /* For the first results; any others have no name. The first target also says, for the whole
     * job, whether to fetch or to detach. */
    size_t target_count;
    const pbd_target *targets;
    const char *strategy; /* optional, for tests and tuning: see Job.strategy */
    size_t most_results;  /* optional: a caller that knows this saves a few microseconds */
} pbd_job_request;

enum { PBD_MOST_RESULTS = 17 };

typedef struct {
    int count;
    pbd_dataset *datasets[PBD_MOST_RESULTS]; /* handles to release, and then NULLs */
    char strategy[128]; /* those that ran, joined by commas; empty if the job reports none */
} pbd_job_results;

/* Returns when the job is done. After a failure there are no results. */
bool pbd_run_job(pbd_client *client, const pbd_job_request *job, pbd_job_results *results,
                 pbd_error *err);

static inline void pbd_job_results_release(pbd_job_results *results)
{
    while (results->count > 0) {
        pbd_release(results->datasets[--results->count]);
        results->datasets[results->count] = NULL;
    }
}

/* ---- Typed calls for the common jobs. Their inputs must be handles of one client. */

typedef enum { PBD_FORM_CONDENSED, PBD_FORM_SQUARE, PBD_FORM_TRIPLES } pbd_form;

/* Zeroed: euclidean. A metric takes at most one of the three datasets. */
typedef struct {
    const char *method;
    bool has_p;
    double p;                              /* for minkowski; 2 if not given */
    bool scipy;                            /* the values of SciPy wherever they differ from R's */
    const pbd_dataset *weights;            /* one for each feature */
    const pbd_dataset *variances;          /* for seuclidean; NULL for those of the data */
    const pbd_dataset *inverse_covariance; /* for mahalanobis; NULL for that of the data */
} pbd_metric_options;

/* NULL or zeroed: euclidean distances between rows, condensed. */
typedef struct {
    pbd_metric_options metric;
    bool by_columns;
    pbd_form form;
    /* Unless `count` is 0, only these indices of the result's first dimension. */
    int64_t first, count;
} pbd_dist_options;

/* `y` may be NULL. */
pbd_dataset *pbd_dist(const pbd_dataset *x, const pbd_dataset *y, const pbd_dist_options *options,
                      const pbd_target *target, pbd_error *err);

/* NULL or zeroed: euclidean distances between rows. */
typedef struct {
    pbd_metric_options metric;
    bool by_columns;
} pbd_search_options;

/* The k nearest points of `base` for each query, nearest first; ties go to the lower index. If
 * `queries` is NULL, each point of the base is one, and is not its own neighbour. The results are
 * distances and indices, each of queries by k. A NaN distance is no neighbour: where a query has no
 * more, they hold NaN and the number of points in the base. `targets` may be NULL. */
bool pbd_knn(const pbd_dataset *base, const pbd_dataset *queries, int64_t k,
             const pbd_search_options *options, const pbd_target targets[2],
             pbd_dataset *results[2], pbd_error *err);

/* The same as one table of PBD_NEIGHBOURS, which has the labels of both inputs. */
pbd_dataset *pbd_knn_table(const pbd_dataset *base, const pbd_dataset *queries, int64_t k,
                           const pbd_search_options *options, const pbd_target *target,
                           pbd_error *err);

/* Such a table of all neighbours at a distance of `radius` or less. */
pbd_dataset *pbd_radius(const pbd_dataset *base, const pbd_dataset *queries, double radius,
                        const pbd_search_options *options, const pbd_target *target,
                        pbd_error *err);

/* The distances as an f64 matrix of at most `side` rows and columns, for a picture. A cell is the
 * mean of the finite distances of its points, or NaN. Without `y`, only the upper triangle is
 * filled. The distances themselves are never held. */
pbd_dataset *pbd_heat_map(const pbd_dataset *x, const pbd_dataset *y, int side,
                          const pbd_search_options *options, pbd_error *err);

typedef enum { PBD_FILE_DECIDES, PBD_PRESENT, PBD_ABSENT } pbd_presence;

/* How a file was read. */
typedef struct {
    char summary[256];     /* for people */
    bool is_logical;       /* it holds bools, whatever type they were read as */
    bool has_open_columns; /* it does not say which columns it has, as LIBSVM does not */
} pbd_load_notes;

/* As pbdctl's options of these names. NULL or zeroed lets the file decide. */
typedef struct {
    const char *type, *columns, *encoding, *member;
    pbd_presence header, labels;
    pbd_presence empty_rows; /* if present, they hold missing values */
    char sep, decimal;
    int64_t skip;
    pbd_presence quotes; /* if absent, a quote is a character like any other */
    const char *comment;
    bool rounds; /* --integers round */
    const char *label_column, *na, *rows;
    const char *name;      /* what messages call the file, if not by its path */
    pbd_load_notes *notes; /* unless NULL, it is filled; not for a job that is detached */
    bool distances;        /* --method precomputed */
} pbd_load_options;

/* Each worker reads its own part of a file, whose path is absolute and inside data_dirs. */
pbd_dataset *pbd_load(pbd_client *client, const char *path, const pbd_load_options *options,
                      const pbd_target *target, pbd_error *err);

/* The same for a file that the caller holds open, wherever it lies. It fails with PBD_DENIED unless
 * the caller owns the daemon and all workers are on its host. */
pbd_dataset *pbd_load_open_file(pbd_client *client, int fd, const pbd_load_options *options,
                                const pbd_target *target, pbd_error *err);

/* The workers write the dataset to a file, in the format that its extension names. The file appears
 * whole or not at all. If the caller owns the daemon and all workers are on its host, the file may
 * lie anywhere; otherwise it must be inside data_dirs. */
bool pbd_save(const pbd_dataset *dataset, const char *path, pbd_error *err);

enum { PBD_MOST_SAVED = 64 };

/* With no datasets, saving only checks that the file could be written. */
typedef struct {
    size_t count;
    const pbd_dataset *const *datasets;
    const char *const *names; /* one for each, in an archive; may be NULL for a single dataset */
    bool lower, diag, upper;  /* as pbdctl dist's --form lower, --diag and --upper */
} pbd_saved_arrays;

/* Who opens the file. A way that is not allowed fails with PBD_DENIED. */
typedef enum {
    PBD_SAVE_ANYWHERE,     /* the first of the next two that is allowed */
    PBD_SAVE_LENT,         /* the caller, which lends it to the workers */
    PBD_SAVE_IN_DATA_DIRS, /* the workers */
} pbd_save_way;

bool pbd_save_all(pbd_client *client, const char *path, const pbd_saved_arrays *arrays,
                  pbd_save_way way, pbd_error *err);

/* A name that a program can use: for a dataset, or else for a constant such as "0.5" or "TRUE". */
typedef struct {
    const char *name;
    const pbd_dataset *dataset;
    const char *constant;
} pbd_named_value;

typedef struct {
    int count;
    const pbd_named_value *values;
} pbd_arguments;

/* What R would call a result's values, whatever type holds them. */
typedef enum { PBD_R_DOUBLE, PBD_R_INTEGER, PBD_R_LOGICAL } pbd_r_mode;

typedef struct {
    const char *function; /* "median", "x / sum(x)" or "function(v, s) mad(v) / s" */
    int margin_count;
    const int *margin; /* the dimensions that are kept, from 0 */
    pbd_arguments arguments;
    /* Unless NULL, it is filled, and a vector for each slice comes first in the result, as in R. */
    pbd_r_mode *r_mode;
} pbd_apply_options;

pbd_dataset *pbd_apply(const pbd_dataset *x, const pbd_apply_options *options,
                       const pbd_target *target, pbd_error *err);

typedef struct {
    const char *program;
    pbd_arguments arguments;
    pbd_r_mode *r_mode;    /* filled, unless NULL */
    const pbd_dataset *at; /* unless NULL, the program runs on its stored keys alone */
    bool keep_storage;     /* of the partitions that it assigns to */
} pbd_eval_options;

/* `*result` is NULL if the program ends in an assignment. */
bool pbd_eval(pbd_client *client, const pbd_eval_options *options, const pbd_target *target,
              pbd_dataset **result, pbd_error *err);

/* The program before and after shear, as text for free(). Nothing is assigned. */
char *pbd_explain(pbd_client *client, const pbd_eval_options *options, bool graphviz,
                  pbd_error *err);

/* ---- Predicting collectives. Times are seconds, and a model's rank r is worker r. */

/* NULL or zeroed: the linear model. */
typedef struct {
    const char *model;
    double patience; /* the time after which one measurement stops repeating */
    bool serial;     /* one pair of workers at a time, however many cores there are */
} pbd_calibrate_options;

typedef struct {
    int64_t measurements, precise; /* in all, and those that reached the stated confidence */
} pbd_calibration;

/* Measures the links, and makes the model of them the daemon's own. `outcome` may be NULL. */
bool pbd_calibrate(pbd_client *client, const pbd_calibrate_options *options,
                   pbd_calibration *outcome, pbd_error *err);

/* The daemon's own model. */
pbd_model *pbd_model_get(pbd_client *client, pbd_error *err);
void pbd_model_free(pbd_model *model);

typedef struct {
    size_t count;
    const int64_t *values;
} pbd_integers;

/* There is a case for each size, root and tree. What is zeroed has pbdctl's default. */
typedef struct {
    const char *operation;
    pbd_integers bytes, counts; /* one of the two */
    pbd_integers roots;
    bool all_roots;
    size_t tree_count;
    const char *const *trees;
    pbd_integers parents; /* a tree of the caller's: each rank's parent, and -1 for the root */
    const char *order, *sends;
    const pbd_model *model;
    bool measure;
    bool explain; /* list the branches of the one case */
} pbd_predict_options;

typedef struct {
    int64_t bytes;
    int root;
    const char *tree;
    double seconds;
    double measured, error, open_mpi; /* NaN unless measured; the error is relative */
} pbd_case;

/* A rank, and the message between it and its parent. */
typedef struct {
    int rank, parent;
    int64_t bytes;
    double start, end;
    bool critical;
} pbd_branch;

typedef struct {
    int64_t case_count, branch_count;
    pbd_case *cases;
    pbd_branch *branches; /* in preorder, the root first */
} pbd_prediction;

bool pbd_predict(pbd_client *client, const pbd_predict_options *options, pbd_prediction *prediction,
                 pbd_error *err);
void pbd_prediction_free(pbd_prediction *prediction);

/* ---- Jobs by their ids */

typedef enum {
    PBD_JOB_QUEUED,
    PBD_JOB_RUNNING,
    PBD_JOB_DONE,
    PBD_JOB_FAILED,
    PBD_JOB_CANCELLED
} pbd_job_state;

const char *pbd_job_state_name(pbd_job_state state);

typedef struct {
    uint64_t id;
    char kind[32], note[256];
    pbd_job_state state;
    bool detached;
    double done, seconds_left; /* as for a watcher */
    pbd_error error;
} pbd_job_status;

/* Calls `visit` for each job that has not ended, and each detached one that is kept. */
bool pbd_jobs(pbd_client *client, void (*visit)(void *context, const pbd_job_status *job),
              void *context, pbd_error *err);

typedef struct {
    pbd_job_status job;
    pbd_dataset *results[PBD_MOST_RESULTS]; /* handles to release, and then NULLs */
} pbd_outcome;

/* Waits for a detached job, and fails if that does. Cancelling the wait leaves the job alone. */
bool pbd_wait(pbd_client *client, uint64_t id, pbd_outcome *outcome, pbd_error *err);

/* Stops any client's job. A detached one that has ended is forgotten. */
bool pbd_cancel(pbd_client *client, uint64_t id, pbd_error *err);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
