/* Writes all of a file but its elements, whose datasets are contiguous and allocated at once.
 * Groups and attributes follow AnnData's specification, which a plain file shares for sparse data.
 *
 * A call with an invalid handle fails in turn, so a chain of calls is checked only at its end.
 * Closing the file closes its groups and datasets. */
#include "array/array.h"
#include "base/memory.h"
#include "formats/hdf5/library/library.h"
#include "formats/hdf5/library/objects.h"

#include "array/distances.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const pbd_hdf5_member *member;
    hid_t file, links, text, logical;
    bool ok;
} skeleton;

/* With a count of -1, it is a scalar. */
static void set_attribute(skeleton *s, hid_t object, const char *name, hid_t type, int count,
                          const void *values)
{
    hid_t space = H5Screate_simple(count >= 0, &(hsize_t){(hsize_t)count}, NULL);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    s->ok &= attribute >= 0 && (count == 0 || H5Awrite(attribute, type, values) >= 0);
    H5Aclose(attribute);
    H5Sclose(space);
}

static hid_t set_encoding(skeleton *s, hid_t object, const char *type, const char *version)
{
    set_attribute(s, object, "encoding-type", s->text, -1, &type);
    set_attribute(s, object, "encoding-version", s->text, -1, &version);
    return object;
}

static hid_t add_group(skeleton *s, const char *path, const char *type, const char *version)
{
    return set_encoding(s, H5Gcreate2(s->file, path, s->links, H5P_DEFAULT, H5P_DEFAULT), type,
                        version);
}

static hid_t add_dataset(skeleton *s, const char *path, hid_t type, int ndim, const hsize_t *shape)
{
    hid_t space = H5Screate_simple(ndim, shape, NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    if (type != s->text) {
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    }
    hid_t dataset = H5Dcreate2(s->file, path, type, space, s->links, creation, H5P_DEFAULT);
    s->ok &= dataset >= 0;
    H5Pclose(creation);
    H5Sclose(space);
    return dataset;
}

static hid_t add_numbers(skeleton *s, const char *path, pbd_type type, int ndim,
                         const hsize_t *shape, pbd_hdf5_extent *extent)
{
    const hid_t types[] = {[PBD_F64] = H5T_NATIVE_DOUBLE,
                           [PBD_F32] = H5T_NATIVE_FLOAT,
                           [PBD_I64] = H5T_NATIVE_INT64,
                           [PBD_I32] = H5T_NATIVE_INT32,
                           [PBD_BOOL] = s->logical};
    hid_t dataset = add_dataset(s, path, types[type], ndim, shape);
    int64_t size = (int64_t)H5Dget_storage_size(dataset);
    *extent = (pbd_hdf5_extent){size ? (int64_t)H5Dget_offset(dataset) : 0, size};
    return dataset;
}

/* A dimension without labels gets the numbers from 0, as AnnData gives it. */
static hid_t add_labels(skeleton *s, const char *path, const pbd_dim *dim)
{
    enum { BATCH = 2048 };
    const char *labels[BATCH], *next = dim->labels.text;
    char numbers[BATCH][24];
    hid_t dataset = add_dataset(s, path, s->text, 1, &(hsize_t){(hsize_t)dim->length});
    hid_t space = H5Dget_space(dataset);
    for (int64_t first = 0; s->ok && first < dim->length; first += BATCH) {
        hsize_t count = (hsize_t)pbd_min(BATCH, dim->length - first);
        for (hsize_t i = 0; i < count; i++) {
            labels[i] = dim->labels.size ? next : numbers[i];
            if (dim->labels.size)
                next += strlen(next) + 1;
            else
                snprintf(numbers[i], sizeof numbers[i], "%" PRId64, first + (int64_t)i);
        }
        hid_t memory = H5Screate_simple(1, &count, NULL);
        H5Sselect_hyperslab(space, H5S_SELECT_SET, &(hsize_t){(hsize_t)first}, NULL, &count, NULL);
        s->ok &= H5Dwrite(dataset, s->text, memory, space, H5P_DEFAULT, labels) >= 0;
        H5Sclose(memory);
    }
    H5Sclose(space);
    return dataset;
}

static void add_annotations(skeleton *s)
{
    static const char *const frames[] = {"obs", "var"}, *const index = "_index";
    static const char *const mappings[] = {"layers", "obsm", "obsp", "uns", "varm", "varp"};
    set_encoding(s, s->file, "anndata", "0.1.0");
    for (size_t i = 0; i < PBD_COUNT(mappings); i++)
        add_group(s, mappings[i], "dict", "0.1.0");
    for (int d = 0; d < 2; d++) {
        hid_t frame = add_group(s, frames[d], "dataframe", "0.2.0");
        set_attribute(s, frame, "_index", s->text, -1, &index);
        set_attribute(s, frame, "column-order", H5T_NATIVE_DOUBLE, 0, NULL);
        hid_t labels =
            add_labels(s, pbd_hdf5_join(frames[d], index).text, &s->member->array->dims[d]);
        set_encoding(s, labels, "string-array", "0.2.0");
    }
}

static void add_plain_labels(skeleton *s, const char *path)
{
    const pbd_array *array = s->member->array;
    pbd_hdf5_name group = pbd_hdf5_join(PBD_HDF5_LABELS, path);
    for (int d = 0; d < array->ndim; d++) {
        char number[16];
        snprintf(number, sizeof number, "%d", d);
        if (array->dims[d].labels.size)
            add_labels(s, pbd_hdf5_join(group.text, number).text, &array->dims[d]);
    }
    if (array->points[0].labels.size)
        add_labels(s, pbd_hdf5_join(group.text, "points").text, &array->points[0]);
    if (array->points[1].labels.size)
        add_labels(s, pbd_hdf5_join(group.text, "other_points").text, &array->points[1]);
}

static void add_dense(skeleton *s, const char *path, pbd_hdf5_extent *extent)
{
    const pbd_array *array = s->member->array;
    hsize_t shape[PBD_MAX_DIMS];
    for (int d = 0; d < array->ndim; d++)
        shape[d] = (hsize_t)array->dims[d].length;
    hid_t dataset = add_numbers(s, path, array->type, array->ndim, shape, extent);
    if (s->member->is_anndata)
        set_encoding(s, dataset, "array", "0.2.0");
    const int64_t points = array->points[0].length;
    if (array->content == PBD_CONDENSED ||
        (array->content == PBD_TRIPLES && array->points[1].length == points &&
         array->dims[0].length == pbd_pairs_before(points, points)))
        set_attribute(s, dataset, "condensed_points", H5T_NATIVE_INT64, -1, &points);
}

static void add_sparse(skeleton *s, const char *path, pbd_hdf5_extent *parts)
{
    const pbd_hdf5_member *member = s->member;
    const pbd_array *array = member->array;
    bool by_columns = member->encoding == PBD_HDF5_CSC;
    int64_t shape[] = {array->dims[0].length, array->dims[1].length};
    hsize_t entries = (hsize_t)member->entries, starts = (hsize_t)shape[by_columns] + 1;
    hid_t group = add_group(s, path, by_columns ? "csc_matrix" : "csr_matrix", "0.1.0");
    set_attribute(s, group, "shape", H5T_NATIVE_INT64, 2, shape);
    add_numbers(s, pbd_hdf5_join(path, "data").text, array->type, 1, &entries,
                &parts[PBD_HDF5_DATA]);
    add_numbers(s, pbd_hdf5_join(path, "indices").text, member->index_type, 1, &entries,
                &parts[PBD_HDF5_INDICES]);
    add_numbers(s, pbd_hdf5_join(path, "indptr").text, member->index_type, 1, &starts,
                &parts[PBD_HDF5_INDPTR]);
}

static void add_member(skeleton *s, pbd_hdf5_extent *parts)
{
    const pbd_hdf5_member *member = s->member;
    pbd_hdf5_name unstructured = pbd_hdf5_join("uns", member->name);
    const char *path = !member->is_anndata ? member->name
                       : member->is_first  ? "X"
                                           : unstructured.text;
    if (!member->is_anndata)
        add_plain_labels(s, path);
    else if (member->is_first)
        add_annotations(s);
    (member->encoding == PBD_HDF5_DENSE ? add_dense : add_sparse)(s, path, parts);
}

bool pbd_hdf5_allocate(int file, const pbd_hdf5_member *member,
                       pbd_hdf5_extent parts[PBD_HDF5_PARTS], pbd_error *err)
{
    /* libhdf5 may have been built without a lock of its own. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* The default driver resolves links, which fails for a file that has no name. */
    H5Pset_fapl_stdio(access);
    H5Pset_fclose_degree(access, H5F_CLOSE_STRONG);
    skeleton s = {member,
                  member->is_first ? H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access)
                                   : H5Fopen(name, H5F_ACC_RDWR, access),
                  H5Pcreate(H5P_LINK_CREATE),
                  H5Tcopy(H5T_C_S1),
                  H5Tenum_create(H5T_NATIVE_INT8),
                  true};
    H5Pset_create_intermediate_group(s.links, true);
    H5Tset_size(s.text, H5T_VARIABLE);
    H5Tset_cset(s.text, H5T_CSET_UTF8);
    H5Tenum_insert(s.logical, "FALSE", &(int8_t){0});
    H5Tenum_insert(s.logical, "TRUE", &(int8_t){1});
    add_member(&s, parts);
    H5Tclose(s.logical);
    H5Tclose(s.text);
    H5Pclose(s.links);
    H5Pclose(access);
    s.ok &= H5Fclose(s.file) >= 0;
    pthread_mutex_unlock(&lock);
    return s.ok || pbd_fail(err, PBD_SYSTEM, "libhdf5 cannot lay the file out");
}
