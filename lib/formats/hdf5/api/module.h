/* The contract of the module hdf5.so, which holds all code that calls libhdf5. The library only
 * finds where elements lie, or makes room for them. pbd reads and writes them itself. */
#pragma once

#include "pbd/types.h"

/* An inspection writes a report: a file that starts with a pbd_hdf5_report, which refers to the
 * rest of it. */
typedef struct {
    int64_t offset, size;
} pbd_hdf5_extent;

typedef enum {
    PBD_HDF5_CONTIGUOUS, /* the extent is the elements, in the file */
    PBD_HDF5_CHUNKED,    /* it is a pbd_hdf5_chunk for each chunk, row-major, in the report */
    PBD_HDF5_DECODED,    /* it is the elements as libhdf5 has read them, in the report */
} pbd_hdf5_layout;

enum { PBD_HDF5_SHUFFLE = 1, PBD_HDF5_DEFLATE = 2 }; /* in the order of writing */

typedef struct {
    int64_t address;
    uint32_t size, filters;
} pbd_hdf5_chunk;

/* How one dataset is stored. */
typedef struct {
    char dtype[8]; /* as NumPy writes it: "<f4" */
    int32_t layout, ndim;
    int64_t shape[PBD_MAX_DIMS], chunk[PBD_MAX_DIMS];
    pbd_hdf5_extent extent;
} pbd_hdf5_storage;

typedef enum { PBD_HDF5_DENSE, PBD_HDF5_CSR, PBD_HDF5_CSC } pbd_hdf5_encoding;

/* The datasets of a sparse matrix. A dense array has only the first. */
enum { PBD_HDF5_DATA, PBD_HDF5_INDICES, PBD_HDF5_INDPTR, PBD_HDF5_PARTS };

typedef struct {
    int32_t is_complete;
    pbd_error error; /* if its code is not PBD_OK, nothing below holds */
    char summary[256];
    int32_t encoding;
    int64_t shape[2]; /* of a sparse matrix */
    int64_t points;   /* whose distances the array is, condensed or as triples; or 0 */
    pbd_hdf5_storage parts[PBD_HDF5_PARTS];
    pbd_hdf5_extent labels[PBD_MAX_DIMS], point_labels; /* as the text of pbd_labels */
    pbd_hdf5_extent categories; /* likewise, if the array is codes and those stand for words */
} pbd_hdf5_report;

typedef struct {
    int file, report;    /* descriptors */
    int64_t start, size; /* of the HDF5 within the file */
    const char *member;  /* or NULL */
    int64_t budget;      /* as in pbd_read_options */
    bool wants_labels;
} pbd_hdf5_request;

/* An array to make room for. A sparse one is a matrix. */
typedef struct {
    const pbd_array *array;
    const char *name;
    bool is_first, is_anndata;
    pbd_hdf5_encoding encoding;
    int64_t entries;
    pbd_type index_type;
} pbd_hdf5_member;

typedef struct {
    /* A damaged file can crash libhdf5, so this is for a process of its own. */
    void (*inspect)(const pbd_hdf5_request *request);
    /* Adds a member to the file, with all but its elements, and says where those belong. The first
     * member creates the file. Safe from any thread. */
    bool (*allocate)(int file, const pbd_hdf5_member *member, pbd_hdf5_extent parts[PBD_HDF5_PARTS],
                     pbd_error *err);
} pbd_hdf5_module;

/* The descriptors of the program lib/pbd/hdf5-inspector. */
enum { PBD_HDF5_FILE_FD = 0, PBD_HDF5_REPORT_FD = 1 };
