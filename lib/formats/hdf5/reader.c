/* Makes an array of an inspection's report, and trusts none of its numbers. */
#include "formats/hdf5/reader.h"

#include "base/memory.h"
#include "formats/hdf5/dataset.h"
#include "formats/hdf5/inspection.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    pbd_source report;
    pbd_hdf5_dataset parts[PBD_HDF5_PARTS];
    pbd_hdf5_extent categories;
} hdf5_file;

bool pbd_hdf5_recognises(const char *start, int64_t size)
{
    static const char signature[] = "\x89HDF\r\n\x1a\n";
    for (int64_t at = 0; at + 8 <= size; at = at ? 2 * at : 512)
        if (memcmp(start + at, signature, 8) == 0)
            return true;
    return false;
}

static bool read_indices(pbd_reader *reader, int part, int64_t first, int64_t count,
                         int64_t *indices, pbd_error *err)
{
    static const pbd_reader of_integers = {.array.type = PBD_I64};
    hdf5_file *file = reader->state;
    return pbd_hdf5_dataset_read(&file->parts[part], &of_integers, first, count, indices, err);
}

static bool read_elements(pbd_reader *reader, int64_t first, int64_t count, void *elements,
                          pbd_error *err)
{
    hdf5_file *file = reader->state;
    return pbd_hdf5_dataset_read(&file->parts[PBD_HDF5_DATA], reader, first, count, elements, err);
}

static bool read_starts(pbd_reader *reader, int64_t first, int64_t count, int64_t *starts,
                        pbd_error *err)
{
    return read_indices(reader, PBD_HDF5_INDPTR, first, count, starts, err);
}

static bool read_entries(pbd_reader *reader, int64_t first, int64_t count, int64_t *indices,
                         void *values, pbd_error *err)
{
    return read_indices(reader, PBD_HDF5_INDICES, first, count, indices, err) &&
           read_elements(reader, first, count, values, err);
}

static bool open_sparse(pbd_reader *reader, const pbd_hdf5_report *report, int64_t budget,
                        pbd_error *err)
{
    hdf5_file *file = reader->state;
    const pbd_hdf5_dataset *parts = file->parts;
    for (int i = PBD_HDF5_INDICES; i < PBD_HDF5_PARTS; i++) {
        if (!pbd_hdf5_dataset_open(&file->parts[i], &report->parts[i], &reader->source,
                                   &file->report, &(pbd_read_options){.budget = budget}, err))
            return false;
    }
    bool by_columns = report->encoding == PBD_HDF5_CSC;
    pbd_array *array = &reader->array;
    array->order = by_columns ? PBD_COLUMN_MAJOR : PBD_ROW_MAJOR;
    array->ndim = 2;
    for (int d = 0; d < 2; d++)
        if ((array->dims[d].length = report->shape[d]) < 0)
            return pbd_hdf5_fail_report(err);
    if (pbd_array_count(array) == INT64_MAX)
        return pbd_fail(err, PBD_LIMIT,
                        "a sparse matrix has fewer than 2^63 elements, and it is %s",
                        pbd_shape(array).text);
    int64_t lines = report->shape[by_columns];
    if (parts[PBD_HDF5_INDPTR].count - 1 != lines)
        return pbd_fail(err, PBD_INVALID, "\"indptr\" has %" PRId64 " numbers for %" PRId64 " %s",
                        parts[PBD_HDF5_INDPTR].count, lines, by_columns ? "columns" : "rows");
    reader->is_sparse = reader->is_compressed = true;
    if (!read_starts(reader, lines, 1, &reader->entries, err))
        return false;
    return (reader->entries >= 0 && reader->entries <= parts[PBD_HDF5_DATA].count &&
            reader->entries <= parts[PBD_HDF5_INDICES].count) ||
           pbd_fail(err, PBD_INVALID,
                    "\"indptr\" ends at %" PRId64 ", and there are %" PRId64 " values and %" PRId64
                    " indices",
                    reader->entries, parts[PBD_HDF5_DATA].count, parts[PBD_HDF5_INDICES].count);
}

static bool read_labels(pbd_reader *reader, pbd_hdf5_extent extent, pbd_labels *labels,
                        pbd_error *err)
{
    const hdf5_file *file = reader->state;
    if (!pbd_hdf5_is_within(extent, &file->report))
        return pbd_hdf5_fail_report(err);
    labels->size = (size_t)extent.size;
    return !extent.size ||
           (pbd_source_claim(&reader->source, extent.size, err) &&
            (labels->text = pbd_new(extent.size, 1, err)) &&
            pbd_source_read(&file->report, extent.offset, labels->text, extent.size, err));
}

static bool open_hdf5(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    hdf5_file *file = reader->state = pbd_new(1, sizeof *file, err);
    pbd_hdf5_report report;
    if (!file || !pbd_hdf5_run_inspection(&reader->source, options, &report, &file->report, err) ||
        !pbd_hdf5_dataset_open(file->parts, report.parts, &reader->source, &file->report, options,
                               err))
        return false;
    const pbd_hdf5_dataset *data = &file->parts[PBD_HDF5_DATA];
    pbd_array *array = &reader->array;
    array->type = options->has_type ? options->type : data->dtype.type;
    reader->is_logical = data->dtype.type == PBD_BOOL;
    reader->rounds = options->rounds;
    file->categories = report.categories;
    snprintf(reader->summary, sizeof reader->summary, "%s", report.summary);
    if (report.encoding != PBD_HDF5_DENSE && !open_sparse(reader, &report, options->budget, err))
        return false;
    for (; !reader->is_sparse && array->ndim < data->storage.ndim; array->ndim++)
        array->dims[array->ndim].length = data->storage.shape[array->ndim];
    for (int d = 0; d < array->ndim; d++)
        if (!read_labels(reader, report.labels[d], &array->dims[d].labels, err))
            return false;
    array->content = !report.points ? PBD_VALUES : array->ndim == 2 ? PBD_TRIPLES : PBD_CONDENSED;
    for (int side = 0; side < 1 + (array->content == PBD_TRIPLES); side++) {
        array->points[side].length = report.points;
        if (!read_labels(reader, report.point_labels, &array->points[side].labels, err))
            return false;
    }
    return pbd_array_check(array, err);
}

bool pbd_hdf5_categories(pbd_reader *reader, pbd_dim *categories, pbd_error *err)
{
    const hdf5_file *file = reader->state;
    if (!read_labels(reader, file->categories, &categories->labels, err))
        return false;
    for (size_t at = 0; at < categories->labels.size; at++)
        categories->length += !categories->labels.text[at];
    return true;
}

static void close_hdf5(void *state)
{
    hdf5_file *file = state;
    for (int i = 0; i < PBD_HDF5_PARTS; i++)
        pbd_hdf5_dataset_close(&file->parts[i]);
    pbd_source_close(&file->report);
    free(file);
}

const pbd_decoder pbd_hdf5_decoder = {.open = open_hdf5,
                                      .read = read_elements,
                                      .read_starts = read_starts,
                                      .read_entries = read_entries,
                                      .close = close_hdf5};
