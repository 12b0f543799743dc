/* Reading any range of one dataset's elements, from where an inspection has found them. */
#pragma once

#include "formats/hdf5/api/module.h"
#include "formats/numpy/dtype.h"

/* Start it zeroed. A band is the chunks that have the same range of the first dimension. */
typedef struct {
    pbd_hdf5_storage storage;
    pbd_dtype dtype;
    const pbd_source *source; /* of the elements, or of their chunks */
    int64_t count;
    pbd_hdf5_chunk *chunks;
    int64_t chunk_bytes, band_chunks, band_count; /* the last in elements */
    /* The bands that were last decoded, as the elements from `first` to `end`. */
    char *window;
    int64_t window_bands, first, end;
} pbd_hdf5_dataset;

/* Checks the storage against the two sources, which must outlive the dataset. Close it even if this
 * fails. */
bool pbd_hdf5_dataset_open(pbd_hdf5_dataset *self, const pbd_hdf5_storage *storage,
                           const pbd_source *file, const pbd_source *report,
                           const pbd_read_options *options, pbd_error *err);

/* Delivers them in the type of the reader's array. One call at a time. */
bool pbd_hdf5_dataset_read(pbd_hdf5_dataset *self, const pbd_reader *reader, int64_t first,
                           int64_t count, void *elements, pbd_error *err);
void pbd_hdf5_dataset_close(pbd_hdf5_dataset *self);
