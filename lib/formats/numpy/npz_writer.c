/* Writes NumPy's archive: a zip of .npy files. A sparse array becomes the members that
 * scipy.sparse.load_npz takes: for CSR or CSC if it is a matrix with at least as many entries as
 * lines, and otherwise for COO. */
#include "formats/numpy/npy.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/words.h"
#include "formats/bytes/zip_writer.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    pbd_zip_writer zip;
    /* The members that are being filled. Only a sparse matrix has all three. */
    pbd_zip_entry *values, *rows, *columns;
    /* For compressed lines, in place of the last two. */
    pbd_zip_entry *indices, *starts;
    int64_t index_size, lines, line_length;
    int64_t started, written; /* lines and entries */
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

static bool begin_compressed(npz_output *out, int64_t count, pbd_error *err)
{
    const bool is_narrow = pbd_max(count, out->line_length) <= INT32_MAX;
    pbd_array indices = {is_narrow ? PBD_I32 : PBD_I64, .ndim = 1, .dims = {{.length = count}}};
    pbd_array starts = {indices.type, .ndim = 1, .dims = {{.length = out->lines + 1}}};
    out->index_size = pbd_type_size(indices.type);
    return (out->indices = begin_array(out, "indices", &indices, err)) &&
           (out->starts = begin_array(out, "indptr", &starts, err));
}

/* In COO, a matrix has the arrays "row" and "col". Other shapes have one, "coords". */
static bool begin_sparse(npz_output *out, const pbd_array *array, int64_t count, pbd_error *err)
{
    int64_t shape[PBD_MAX_DIMS];
    for (int d = 0; d < array->ndim; d++)
        shape[d] = array->dims[d].length;
    pbd_dim dims = {.length = array->ndim}, entries = {.length = count};
    pbd_array values = {array->type, .ndim = 1, .dims = {entries}};
    pbd_array indices = {PBD_I64, .ndim = 1, .dims = {entries}};
    pbd_array coords = {PBD_I64, PBD_COLUMN_MAJOR, 2, .dims = {dims, entries}};
    const int dim = array->ndim == 2 ? pbd_array_slowest(array, 0) : 0;
    const bool compresses = array->ndim == 2 && count > 0 && shape[dim] <= count;
    const char *format = !compresses ? "coo" : dim == 0 ? "csr" : "csc";
    out->lines = compresses ? shape[dim] : 0;
    out->line_length = compresses ? shape[1 - dim] : 0;
    return add_whole(out, "format", (pbd_array){0}, "|S3", format, 3, err) &&
           add_whole(out, "_is_array", (pbd_array){0}, "|b1", "\1", 1, err) &&
           add_whole(out, "shape", (pbd_array){.ndim = 1, .dims = {dims}}, "<i8", shape,
                     array->ndim * (int64_t)sizeof *shape, err) &&
           (out->values = begin_array(out, "data", &values, err)) &&
           (compresses         ? begin_compressed(out, count, err)
            : array->ndim == 2 ? (out->rows = begin_array(out, "row", &indices, err)) &&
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

enum { AT_ONCE = 1 << 14 };

/* Says that the lines before `end`, unless they have started, start at the next entry. `starts` has
 * `*held` that are still to be written. */
static bool start_lines(npz_output *out, int64_t end, int64_t *starts, int64_t *held,
                        pbd_error *err)
{
    bool ok = true;
    for (; ok && out->started < end; out->started++) {
        pbd_word_set(starts, (*held)++, out->index_size, (uint64_t)out->written);
        if (*held == AT_ONCE) {
            ok = pbd_zip_write(&out->zip, out->starts, starts, *held * out->index_size, err);
            *held = 0;
        }
    }
    return ok;
}

/* After the entries it starts the lines before `end`. */
static bool write_compressed(npz_output *out, const int64_t *keys, int64_t count, int64_t end,
                             pbd_error *err)
{
    const int64_t size = out->index_size, length = out->line_length;
    int64_t *starts = pbd_buffer(AT_ONCE * (int64_t)sizeof *starts + count * size, err), held = 0;
    void *indices = starts ? starts + AT_ONCE : NULL;
    bool ok = starts != NULL;
    for (int64_t i = 0; ok && i < count;) {
        const int64_t line = keys[i] / length, base = line * length, first = i;
        ok = start_lines(out, line + 1, starts, &held, err);
        for (; i < count && keys[i] - base < length; i++)
            pbd_word_set(indices, i, size, (uint64_t)(keys[i] - base));
        out->written += i - first;
    }
    ok = ok && start_lines(out, end, starts, &held, err) &&
         pbd_zip_write(&out->zip, out->indices, indices, count * size, err) &&
         pbd_zip_write(&out->zip, out->starts, starts, held * size, err);
    pbd_buffer_free(starts);
    return ok;
}

static bool write_entries(pbd_writer *writer, const int64_t *keys, const void *values,
                          int64_t count, pbd_error *err)
{
    npz_output *out = writer->state;
    int ndim = writer->array->ndim;
    if (out->starts)
        return write_values(writer, values, count, err) &&
               write_compressed(out, keys, count, 0, err);
    return write_values(writer, values, count, err) &&
           write_indices(writer, out->rows, 0, ndim == 2 ? 1 : ndim, keys, count, err) &&
           (ndim != 2 || write_indices(writer, out->columns, 1, 2, keys, count, err));
}

static bool finish_npz(pbd_writer *writer, pbd_error *err)
{
    npz_output *out = writer->state;
    return (!out->starts || write_compressed(out, NULL, 0, out->lines + 1, err)) &&
           pbd_zip_finish(&out->zip, err);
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
