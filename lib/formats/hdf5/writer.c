/* Writes plain HDF5 and AnnData. libhdf5 lays the file out in memory as a skeleton, with holes
 * where the elements belong. Those go straight to the output, and the skeleton is copied last. */
#include "array/elements.h"
#include "base/memory.h"
#include "base/module.h"
#include "formats/hdf5/api/module.h"
#include "formats/hdf5/reader.h"
#include "formats/text/text.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BATCH = 32 * PBD_KIB };

typedef struct {
    pbd_source skeleton;
    pbd_text holes;                        /* a pbd_hdf5_extent for each */
    pbd_hdf5_extent parts[PBD_HDF5_PARTS]; /* what is yet to be filled of the present member */
    pbd_type index_type;
    int64_t line_length, lines;
    int64_t entries, started; /* so far; the second counts lines */
    int64_t indices[BATCH], starts[BATCH];
    int32_t narrow[BATCH];
} hdf5_output;

static bool check_array(const pbd_writer *writer, const pbd_hdf5_member *member, pbd_error *err)
{
    const pbd_array *array = writer->array;
    if (writer->sink.gzip || lseek(writer->sink.fd, 0, SEEK_CUR) < 0)
        return pbd_fail(err, PBD_USAGE, "HDF5 cannot go through a pipe or gzip");
    if (writer->is_sparse && array->ndim > 2)
        return pbd_fail(err, PBD_USAGE, "sparse data in HDF5 is a matrix, and this is %s: use .npz",
                        pbd_shape(array).text);
    if (member->is_anndata && member->is_first &&
        (array->ndim > 2 || array->content == PBD_CONDENSED))
        return pbd_fail(err, PBD_USAGE, ".h5ad holds a matrix, and this is none: use .h5%s",
                        array->content == PBD_CONDENSED ? ", or --form square" : "");
    return writer->is_sparse || array->order == PBD_ROW_MAJOR || array->ndim < 2 ||
           pbd_fail(err, PBD_USAGE, "HDF5 is row-major, and this array is not: use .npy or .npz");
}

/* A vector becomes one column. */
static pbd_array as_matrix(const pbd_array *array)
{
    pbd_array matrix = *array;
    for (; matrix.ndim < 2; matrix.order = PBD_COLUMN_MAJOR)
        matrix.dims[matrix.ndim++] = (pbd_dim){.length = 1};
    return matrix;
}

static void plan_sparse(hdf5_output *out, pbd_hdf5_member *member, int64_t entries)
{
    const pbd_dim *dims = member->array->dims;
    bool by_columns = member->array->order == PBD_COLUMN_MAJOR;
    out->lines = dims[by_columns].length;
    out->line_length = dims[!by_columns].length;
    int64_t largest = pbd_max(entries, pbd_max(out->lines, out->line_length));
    member->encoding = by_columns ? PBD_HDF5_CSC : PBD_HDF5_CSR;
    member->entries = entries;
    member->index_type = out->index_type = largest > INT32_MAX ? PBD_I64 : PBD_I32;
}

static bool begin_file(pbd_writer *writer, pbd_error *err)
{
    hdf5_output *out = writer->state = pbd_new(1, sizeof *out, err);
    if (!out)
        return false;
    out->skeleton.fd = memfd_create("skeleton", MFD_CLOEXEC);
    return (out->skeleton.is_open = out->skeleton.fd >= 0) ||
           pbd_fail(err, PBD_SYSTEM, "cannot write it: %m");
}

/* It is called again for each further array. */
static bool open_member(pbd_writer *writer, const pbd_write_options *options, pbd_error *err)
{
    pbd_hdf5_member member = {writer->array, options->member ? options->member : "X",
                              .is_first = !writer->state,
                              .is_anndata = strcmp(writer->format->extension, ".h5ad") == 0};
    const pbd_hdf5_module *module = pbd_module_load("hdf5", err);
    if (!module || !check_array(writer, &member, err) ||
        (member.is_first && !begin_file(writer, err)))
        return false;
    hdf5_output *out = writer->state;
    pbd_array matrix = as_matrix(writer->array);
    if (writer->is_sparse || (member.is_anndata && member.is_first))
        member.array = &matrix;
    if (writer->is_sparse)
        plan_sparse(out, &member, options->entries);
    return module->allocate(out->skeleton.fd, &member, out->parts, err) &&
           pbd_text_append(&out->holes, out->parts, sizeof out->parts, err);
}

static bool fill(pbd_writer *writer, int part, const void *bytes, int64_t size, pbd_error *err)
{
    pbd_hdf5_extent *hole = &((hdf5_output *)writer->state)->parts[part];
    assert(size <= hole->size);
    *hole = (pbd_hdf5_extent){hole->offset + size, hole->size - size};
    return !size || pbd_sink_write_at(&writer->sink, hole->offset - size, bytes, (size_t)size, err);
}

static bool write_values(pbd_writer *writer, const void *values, int64_t count, pbd_error *err)
{
    return fill(writer, PBD_HDF5_DATA, values, count * pbd_type_size(writer->array->type), err);
}

static bool write_indices(pbd_writer *writer, int part, const int64_t *indices, int64_t count,
                          pbd_error *err)
{
    hdf5_output *out = writer->state;
    if (out->index_type == PBD_I64)
        return fill(writer, part, indices, count * 8, err);
    pbd_convert(out->narrow, PBD_I32, indices, PBD_I64, count);
    return fill(writer, part, out->narrow, count * 4, err);
}

/* The next line starts after the entries so far. Its start is written with a batch of others. */
static bool start_line(pbd_writer *writer, pbd_error *err)
{
    hdf5_output *out = writer->state;
    int64_t place = out->started++ % BATCH;
    out->starts[place] = out->entries;
    return (place + 1 < BATCH && out->started <= out->lines) ||
           write_indices(writer, PBD_HDF5_INDPTR, out->starts, place + 1, err);
}

static bool write_entries(pbd_writer *writer, const int64_t *keys, const void *values,
                          int64_t count, pbd_error *err)
{
    hdf5_output *out = writer->state;
    for (int64_t first = 0; first < count; first += BATCH) {
        int64_t size = pbd_min(BATCH, count - first);
        for (int64_t i = 0; i < size; i++, out->entries++) {
            while (keys[first + i] >= out->started * out->line_length)
                if (!start_line(writer, err))
                    return false;
            out->indices[i] = keys[first + i] - (out->started - 1) * out->line_length;
        }
        if (!write_indices(writer, PBD_HDF5_INDICES, out->indices, size, err))
            return false;
    }
    return write_values(writer, values, count, err);
}

/* The first hole that starts at `offset` or later. The last is an empty one at the end. */
static pbd_hdf5_extent next_hole(const hdf5_output *out, int64_t offset)
{
    pbd_hdf5_extent next = {out->skeleton.size, 0};
    const pbd_hdf5_extent *holes = (const pbd_hdf5_extent *)out->holes.text;
    for (size_t i = 0; i < out->holes.size / sizeof *holes; i++)
        if (holes[i].size && holes[i].offset >= offset && holes[i].offset < next.offset)
            next = holes[i];
    return next;
}

static bool finish_hdf5(pbd_writer *writer, pbd_error *err)
{
    hdf5_output *out = writer->state;
    while (writer->is_sparse && out->started <= out->lines)
        if (!start_line(writer, err))
            return false;
    out->skeleton.size = lseek(out->skeleton.fd, 0, SEEK_END);
    for (int64_t at = 0; at < out->skeleton.size;) {
        pbd_hdf5_extent hole = next_hole(out, at);
        int64_t size = pbd_min(hole.offset - at, sizeof out->indices);
        if (!pbd_source_read(&out->skeleton, at, out->indices, size, err) ||
            !pbd_sink_write_at(&writer->sink, at, out->indices, (size_t)size, err))
            return false;
        at += size ? size : hole.size;
    }
    return true;
}

static void close_hdf5(void *state)
{
    hdf5_output *out = state;
    pbd_source_close(&out->skeleton);
    free(out->holes.text);
    free(out);
}

static const pbd_encoder encoder = {.open = open_member,
                                    .write = write_values,
                                    .finish = finish_hdf5,
                                    .write_entries = write_entries,
                                    .close = close_hdf5};

const pbd_format pbd_format_hdf5 = {
    .name = "HDF5",
    .extension = ".h5",
    .summary = "HDF5 datasets, and 10x's matrices",
    .decoder = &pbd_hdf5_decoder,
    .encoder = &encoder,
    .recognises = pbd_hdf5_recognises,
    .is_raw = true,
    .takes_rows = true,
    .is_archive = true,
};

/* Any HDF5 file is recognised as the format above, whose decoder these two share. */
const pbd_format pbd_format_anndata = {
    .name = "AnnData",
    .extension = ".h5ad",
    .summary = "AnnData, dense or sparse",
    .decoder = &pbd_hdf5_decoder,
    .encoder = &encoder,
    .takes_rows = true,
    .is_archive = true,
};

const pbd_format pbd_format_biom = {
    .name = "BIOM",
    .extension = ".biom",
    .summary = "A BIOM 2 table",
    .decoder = &pbd_hdf5_decoder,
};
