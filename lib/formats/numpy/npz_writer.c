/* Writes NumPy's archive: a zip of .npy files. A sparse array becomes the members that
 * scipy.sparse.load_npz takes for COO. */
#include "formats/numpy/npy.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/bytes/zip_writer.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    pbd_zip_writer zip;
    /* The members that are being filled. Only a sparse matrix has all three. */
    pbd_zip_entry *values, *rows, *columns;
} npz_output;

/* Adds a member, and writes its .npy header. NULL on failure. */
static pbd_zip_entry *begin_member(npz_output *out, const char *name, const pbd_array *array,
                                   const char *dtype, int64_t bytes, pbd_error *err)
{
    pbd_npy_header header = pbd_npy_header_of(array, dtype);
    int64_t size = (int64_t)header.size;
    pbd_zip_entry *entry = pbd_zip_add(&out->zip, name, ".npy", pbd_plus(size, bytes), err);
    return entry && pbd_zip_write(&out->zip, entry, header.text, size, err) ? entry : NULL;
}

static pbd_zip_entry *begin_array(npz_output *out, const char *name, const pbd_array *array,
                                  pbd_error *err)
{
    return begin_member(out, name, array, NULL, pbd_array_bytes(array), err);
}

static bool add_whole(npz_output *out, const char *name, pbd_array array, const char *dtype,
                      const void *bytes, int64_t size, pbd_error *err)
{
    pbd_zip_entry *entry = begin_member(out, name, &array, dtype, size, err);
    return entry && pbd_zip_write(&out->zip, entry, bytes, size, err);
}

/* A matrix has the arrays "row" and "col". Other shapes have one, "coords". */
static bool begin_sparse(npz_output *out, const pbd_array *array, int64_t count, pbd_error *err)
{
    int64_t shape[PBD_MAX_DIMS];
    for (int d = 0; d < array->ndim; d++)
        shape[d] = array->dims[d].length;
    pbd_dim dims = {.length = array->ndim}, entries = {.length = count};
    pbd_array values = {array->type, .ndim = 1, .dims = {entries}};
    pbd_array indices = {PBD_I64, .ndim = 1, .dims = {entries}};
    pbd_array coords = {PBD_I64, PBD_COLUMN_MAJOR, 2, .dims = {dims, entries}};
    return add_whole(out, "format", (pbd_array){0}, "|S3", "coo", 3, err) &&
           add_whole(out, "_is_array", (pbd_array){0}, "|b1", "\1", 1, err) &&
           add_whole(out, "shape", (pbd_array){.ndim = 1, .dims = {dims}}, "<i8", shape,
                     array->ndim * (int64_t)sizeof *shape, err) &&
           (out->values = begin_array(out, "data", &values, err)) &&
           (array->ndim == 2 ? (out->rows = begin_array(out, "row", &indices, err)) &&
                                   (out->columns = begin_array(out, "col", &indices, err))
                             : (out->rows = begin_array(out, "coords", &coords, err)) != NULL);
}

/* It is called again for each further array. */
static bool open_npz(pbd_writer *writer, const pbd_write_options *options, pbd_error *err)
{
    if (writer->sink.gzip || lseek(writer->sink.fd, 0, SEEK_CUR) < 0)
        return pbd_fail(err, PBD_USAGE, "an .npz archive cannot go through a pipe or gzip");
    if (!writer->state && !(writer->state = pbd_new(1, sizeof(npz_output), err)))
        return false;
    npz_output *out = writer->state;
    out->zip.sink = &writer->sink;
    if (options->sparse)
        return begin_sparse(out, writer->array, options->entries, err);
    out->values = begin_array(out, options->member ? options->member : "arr_0", writer->array, err);
    return out->values != NULL;
}

static bool write_values(pbd_writer *writer, const void *values, int64_t count, pbd_error *err)
{
    npz_output *out = writer->state;
    if (writer->position == 0 && !writer->is_sparse)
        pbd_sink_expect(&writer->sink, pbd_array_bytes(writer->array));
    return pbd_zip_write(&out->zip, out->values, values, count * pbd_type_size(writer->array->type),
                         err);
}

/* Writes the indices of the keys along the dimensions from `first` to `end`. */
static bool write_indices(pbd_writer *writer, pbd_zip_entry *entry, int first, int end,
                          const int64_t *keys, int64_t count, pbd_error *err)
{
    const pbd_array *array = writer->array;
    int64_t width = end - first, *indices = pbd_new(count * width, sizeof *indices, err);
    for (int d = first; indices && d < end; d++)
        for (int64_t i = 0, stride = pbd_array_stride(array, d); i < count; i++)
            indices[i * width + d - first] = keys[i] / stride % array->dims[d].length;
    bool ok = indices && pbd_zip_write(&((npz_output *)writer->state)->zip, entry, indices,
                                       count * width * (int64_t)sizeof *indices, err);
    free(indices);
    return ok;
}

static bool write_entries(pbd_writer *writer, const int64_t *keys, const void *values,
                          int64_t count, pbd_error *err)
{
    const npz_output *out = writer->state;
    int ndim = writer->array->ndim;
    return write_values(writer, values, count, err) &&
           write_indices(writer, out->rows, 0, ndim == 2 ? 1 : ndim, keys, count, err) &&
           (ndim != 2 || write_indices(writer, out->columns, 1, 2, keys, count, err));
}

static bool finish_npz(pbd_writer *writer, pbd_error *err)
{
    return pbd_zip_finish(&((npz_output *)writer->state)->zip, err);
}

const pbd_format pbd_format_npz = {
    .name = ".npz",
    .extension = ".npz",
    .summary = "NumPy arrays, or a SciPy sparse array",
    .decoder = &pbd_npz_decoder,
    .encoder = &(const pbd_encoder){open_npz, write_values, finish_npz, write_entries, free,
                                    .drops_labels = true},
    .magic = "PK\3\4",
    .is_archive = true,
};
