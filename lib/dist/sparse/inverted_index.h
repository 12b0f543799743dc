/* An inverted index of sparse columns. A row looks up its features, and adds to a dense accumulator
 * of overlaps, as in Gustavson's sparse matrix product. A feature that many columns have is also
 * kept densely, and added by whole vectors. Its zeros change no bit of a sum. */
#pragma once

#include "dist/sparse/pair.h"

typedef struct __attribute__((packed)) {
    double value; /* above the background */
    int32_t column;
} pbd_posting;

/* So many postings can be read from any on: spare ones of the first column follow the last. */
enum { PBD_POSTING_GROUP = 8 };

/* The postings of a feature lie together, by column. */
typedef struct {
    int64_t feature, begin, end; /* an empty slot has the feature -1 */
    double *dense;               /* NULL, or its value in each column from the index's `origin` */
} pbd_posting_list;

typedef struct {
    int bits; /* of a slot's number */
    bool direct;
    pbd_posting_list *slots;
    pbd_posting *postings;
    int64_t bytes;
    pbd_range columns;
    int64_t origin; /* at most the first of them, and where a cache line of overlaps begins */
    double *dense;
    int64_t dense_bytes;
} pbd_inverted_index;

/* Indexes a range of the columns, which keep their numbers, for overlaps of this term. It must be
 * freed even if this fails. */
bool pbd_inverted_index_make(pbd_inverted_index *index, const pbd_sparse_points *columns,
                             pbd_range range, pbd_term term, pbd_context *ctx);
void pbd_inverted_index_free(pbd_inverted_index *index, pbd_context *ctx);

/* Fibonacci hashing, unless each feature can have a slot of its own. */
static inline uint64_t pbd_first_slot(const pbd_inverted_index *index, int64_t feature)
{
    return index->direct ? (uint64_t)feature
                         : (uint64_t)feature * 0x9E3779B97F4A7C15 >> (64 - index->bits);
}

/* The list is empty if no column has the feature. */
static inline pbd_posting_list *pbd_postings_of(const pbd_inverted_index *index, int64_t feature)
{
    uint64_t at = pbd_first_slot(index, feature);
    while (!index->direct && index->slots[at].feature != feature && index->slots[at].feature >= 0)
        at = (at + 1) & ((1ULL << index->bits) - 1);
    return &index->slots[at];
}

/* One row against the indexed columns from `first` on. */
typedef struct {
    const pbd_sparse_points *rows, *columns;
    int64_t row, first;
    double power;
} pbd_row_scan;

/* Adds the row's overlap with each of those to `overlaps`, by the column's number. Each pair adds
 * its features in rising order, whatever the block. */
bool pbd_add_overlaps(pbd_term term, const pbd_inverted_index *index, pbd_row_scan scan,
                      double *overlaps, pbd_context *ctx);
