/* The centred and scaled matrix of a pca, as lines that are divided among the workers. The lines
 * are its points, or its features. What the workers add up together is in fixed point, so it has
 * the same bits on any number of them. */
#pragma once

#include "jobs/ordination/pca/features.h"
#include "pca/entries.h"

typedef struct {
    /* Given. */
    const struct pbd_pca_reading *reading;
    const pbd_features *features;
    bool by_features;
    int64_t count, length; /* of the lines, and of each */
    pbd_type type;         /* of the arithmetic, where a reading has the choice */

    /* NULL, or for each feature what is still to be subtracted from the lines' values. */
    double *offsets;

    /* The reading's own. */
    pbd_lines lines;
    pbd_entry_lines entries;
    pbd_range own;
    int64_t metered;
} pbd_centred;

/* A way to read X. All calls but `bytes` and `close` are collective. */
typedef struct pbd_pca_reading {
    /* What a worker allocates at most, unmetered: to project on `width` axes, and if the lines
     * are summed, for `add_gram` or `add_product`. */
    int64_t (*bytes)(const pbd_centred *matrix, int64_t width, bool is_summed);
    /* It must be closed even if this fails. */
    bool (*open)(pbd_centred *matrix, pbd_context *ctx);
    void (*close)(pbd_centred *matrix, pbd_context *ctx);

    /* These two add the share of this worker's lines, without the offsets: to their Gram matrix,
     * and to its product with PBD_THIN vectors, times `factor`. Those sums have rows for a whole
     * number of bands. */
    bool (*add_gram)(const pbd_centred *matrix, const pbd_gram *gram, pbd_context *ctx);
    bool (*add_product)(const pbd_centred *matrix, const double *vectors, int64_t *sums,
                        double factor, pbd_context *ctx);

    /* Fills a row of `to` for each line, with `factor` times its inner products with the axes.
     * Those are the first columns of `axes`, which has a point for each place of a line. */
    bool (*project)(const pbd_centred *matrix, pbd_view axes, double factor, const pbd_part *to,
                    pbd_context *ctx);
} pbd_pca_reading;

/* By blocks, each of which is made dense and centred; and by the entries of a sparse X. */
extern const pbd_pca_reading pbd_by_blocks, pbd_by_entries;

/* For the readings. Collective: stores some rows of a projection, which it overwrites. */
bool pbd_projection_store(pbd_team *team, pbd_range lines, double *rows, int64_t row_step,
                          double factor, const pbd_part *to);
