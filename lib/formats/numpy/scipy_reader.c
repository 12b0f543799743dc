/* A CSR or CSC matrix stays in the file, as compressed lines. Of any other, each member is loaded
 * whole. The function for its format then checks the indices against the shape, and turns them into
 * keys. */
#include "formats/numpy/scipy_reader.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    pbd_array array;
    int64_t count;
    void *elements;
} scipy_member;

typedef struct {
    pbd_archive *archive;
    pbd_array *array;
    int64_t rows, columns; /* a vector is one row */
    scipy_member data, shape, indices[2];
    pbd_reader *reader;
    bool by_columns; /* it is CSC */
} scipy_matrix;

static const pbd_read_options as_integers = {.has_type = true, .type = PBD_I64};

static bool load(scipy_matrix *self, pbd_reader *member, scipy_member *to, pbd_error *err)
{
    const int64_t bytes = pbd_array_bytes(&member->array);
    *to = (scipy_member){member->array, .count = pbd_array_count(&member->array)};
    return pbd_source_claim(&self->reader->source, bytes, err) &&
           (to->elements = pbd_buffer(bytes, err)) &&
           pbd_npy_decoder.read(member, 0, to->count, to->elements, err);
}

static const int64_t *load_integers(scipy_matrix *self, const char *name, scipy_member *to,
                                    pbd_error *err)
{
    pbd_reader member = {0};
    bool ok = pbd_member_open(&member, self->archive, name, &as_integers, err) &&
              load(self, &member, to, err);
    pbd_member_close(&member);
    return ok ? to->elements : NULL;
}

static bool fail_inconsistent(pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID,
                    "the sparse matrix is damaged: its shape, indices and data do not agree");
}

static bool is_within(int64_t index, int64_t length)
{
    return index >= 0 && index < length;
}

static uint64_t value_at(const scipy_matrix *self, int64_t position)
{
    return pbd_word(self->data.elements, position, pbd_type_size(self->array->type));
}

static bool report_progress_at(const scipy_matrix *self, int64_t index, pbd_error *err)
{
    return (index + 1) % PBD_YIELD_EVERY != 0 || pbd_source_advance(&self->reader->source, err);
}

static void add(scipy_matrix *self, int64_t key, uint64_t value)
{
    pbd_coo_add(&self->reader->coo, self->array->type, key, value);
}

/* Where each entry has an index of its own, the keys overwrite those indices as they are read, and
 * the values stay where they are. */
static void list_in_place(scipy_matrix *self, const scipy_member *indices)
{
    self->reader->coo = (pbd_coo){
        .capacity = self->data.count, .keys = indices->elements, .values = self->data.elements};
}

static bool list_apart(scipy_matrix *self, pbd_error *err)
{
    return pbd_coo_reserve(&self->reader->coo, self->array->type, self->data.count,
                           &self->reader->source, err);
}

/* The compressed formats CSR, CSC and BSR. A run is a row or a column of blocks, and only in BSR is
 * a block more than one number. */
static bool read_runs(scipy_matrix *self, pbd_error *err)
{
    const pbd_array *data = &self->data.array;
    bool by_rows = !self->by_columns, has_blocks = data->ndim == 3;
    int64_t height = has_blocks ? data->dims[1].length : 1,
            width = has_blocks ? data->dims[2].length : 1;
    if (!height || !width)
        return fail_inconsistent(err);
    const int64_t *starts = load_integers(self, "indptr", &self->indices[0], err);
    const int64_t *places = starts ? load_integers(self, "indices", &self->indices[1], err) : NULL;
    if (!places || (has_blocks && !list_apart(self, err)))
        return false;
    int64_t runs = by_rows ? self->rows / height : self->columns;
    int64_t length = by_rows ? self->columns / width : self->rows;
    if (self->array->ndim > 2 || self->indices[0].count - 1 != runs ||
        self->indices[1].count != data->dims[0].length || starts[0] != 0)
        return fail_inconsistent(err);
    if (!has_blocks)
        list_in_place(self, &self->indices[1]);
    int64_t strides[3] = {0};
    for (int d = 0; d < data->ndim; d++)
        strides[d] = pbd_array_stride(data, d);
    for (int64_t run = 0; run < runs; run++) {
        if (starts[run] > starts[run + 1] || starts[run + 1] > self->indices[1].count)
            return fail_inconsistent(err);
        if (!report_progress_at(self, run, err))
            return false;
        for (int64_t at = starts[run]; at < starts[run + 1]; at++) {
            if (!report_progress_at(self, at, err))
                return false;
            if (!is_within(places[at], length))
                return fail_inconsistent(err);
            int64_t corner = by_rows ? run * height * self->columns + places[at] * width
                                     : places[at] * self->columns + run;
            for (int64_t row = 0; row < height; row++)
                for (int64_t column = 0; column < width; column++)
                    add(self, corner + row * self->columns + column,
                        value_at(self, at * strides[0] + row * strides[1] + column * strides[2]));
        }
    }
    return true;
}

/* A matrix has the arrays "row" and "col"; other shapes have one, "coords". */
static bool read_coordinates(scipy_matrix *self, pbd_error *err)
{
    bool apart = !pbd_archive_has(self->archive, "coords");
    scipy_member *lists = self->indices;
    if (!load_integers(self, apart ? "row" : "coords", &lists[0], err) ||
        (apart && !load_integers(self, "col", &lists[1], err)))
        return false;
    int64_t count = self->data.count;
    int ndim = apart ? 2 : self->array->ndim;
    if (apart ? self->array->ndim > 2 || lists[0].count != count || lists[1].count != count
              : lists->array.ndim != 2 || lists->array.dims[0].length != ndim ||
                    lists->array.dims[1].length != count)
        return fail_inconsistent(err);
    list_in_place(self, lists);
    int64_t across = apart ? 0 : pbd_array_stride(&lists->array, 0),
            along = apart ? 1 : pbd_array_stride(&lists->array, 1);
    for (int64_t at = 0; at < count; at++) {
        int64_t key = 0;
        for (int d = 0; d < ndim; d++) {
            int64_t index =
                ((const int64_t *)lists[apart ? d : 0].elements)[d * across + at * along];
            int64_t length = !apart ? self->array->dims[d].length : d ? self->columns : self->rows;
            if (!is_within(index, length))
                return fail_inconsistent(err);
            key = key * length + index;
        }
        add(self, key, value_at(self, at));
        if (!report_progress_at(self, at, err))
            return false;
    }
    return true;
}

static bool read_diagonals(scipy_matrix *self, pbd_error *err)
{
    const int64_t *offsets = load_integers(self, "offsets", &self->indices[0], err);
    const pbd_array *data = &self->data.array;
    if (!offsets || !list_apart(self, err))
        return false;
    if (self->array->ndim != 2 || self->indices[0].count != data->dims[0].length)
        return fail_inconsistent(err);
    int64_t across = pbd_array_stride(data, 0), along = pbd_array_stride(data, 1), row;
    for (int64_t diagonal = 0; diagonal < data->dims[0].length; diagonal++)
        for (int64_t column = 0; column < pbd_min(data->dims[1].length, self->columns); column++) {
            uint64_t value = value_at(self, diagonal * across + column * along);
            if (value && !__builtin_sub_overflow(column, offsets[diagonal], &row) &&
                is_within(row, self->rows))
                add(self, row * self->columns + column, value);
            if (!report_progress_at(self, diagonal * across + column * along, err))
                return false;
        }
    return true;
}

typedef struct {
    const char *name;
    int data_ndim;
    bool (*read)(scipy_matrix *self, pbd_error *err);
} scipy_format;

static const scipy_format scipy_formats[] = {{"csr", 1, read_runs},
                                             {"csc", 1, read_runs},
                                             {"bsr", 3, read_runs},
                                             {"coo", 1, read_coordinates},
                                             {"dia", 2, read_diagonals}};

/* The member "format" is a .npy of one string, in bytes or in UTF-32, so the name is its last
 * bytes. */
static const scipy_format *find_format(pbd_archive *archive, pbd_error *err)
{
    char tail[12], name[sizeof tail + 1] = "";
    pbd_source source;
    bool ok = pbd_archive_unpack(archive, "format", &source, err);
    int64_t size = pbd_min(source.size, sizeof tail), length = 0;
    ok = ok && pbd_source_read(&source, source.size - size, tail, size, err);
    pbd_source_close(&source);
    if (!ok)
        return NULL;
    for (int64_t i = 0; i < size; i++)
        if (tail[i] > ' ')
            name[length++] = tail[i];
    for (size_t i = 0; i < PBD_COUNT(scipy_formats); i++)
        if (strcmp(name, scipy_formats[i].name) == 0)
            return &scipy_formats[i];
    pbd_error_set(err, PBD_INVALID, "the sparse matrix is not CSR, CSC, BSR, COO or DIA");
    return NULL;
}

static bool read_shape(scipy_matrix *self, pbd_error *err)
{
    const int64_t *lengths = load_integers(self, "shape", &self->shape, err);
    if (!lengths)
        return false;
    pbd_array *array = self->array;
    if (self->shape.count < 1 || self->shape.count > PBD_MAX_DIMS)
        return fail_inconsistent(err);
    for (int64_t count = 1; array->ndim < self->shape.count; array->ndim++) {
        if ((array->dims[array->ndim].length = lengths[array->ndim]) < 0)
            return fail_inconsistent(err);
        if (__builtin_mul_overflow(count, pbd_max(lengths[array->ndim], 1), &count))
            return pbd_fail(err, PBD_LIMIT, "the matrix has more than 2^63 - 1 elements");
    }
    self->rows = array->ndim > 1 ? lengths[0] : 1;
    self->columns = lengths[array->ndim - 1];
    return true;
}

static int compare_keys(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Bools that repeat are one true value, but as numbers they would be summed. */
static bool drop_repeats(scipy_matrix *self, pbd_error *err)
{
    pbd_coo *coo = &self->reader->coo;
    int64_t size = pbd_type_size(self->array->type), kept = 0, *keys = coo->keys;
    uint64_t one = 0;
    bool is_sorted = true;
    for (int64_t at = 0; at < coo->count; at++)
        if (pbd_word(coo->values, at, size)) {
            one = pbd_word(coo->values, at, size);
            is_sorted &= !kept || keys[kept - 1] <= keys[at];
            keys[kept++] = keys[at];
        }
    if (!is_sorted) {
        /* glibc's qsort merges, in a copy. */
        if (!pbd_source_claim(&self->reader->source, kept * (int64_t)sizeof *keys, err))
            return false;
        qsort(keys, (size_t)kept, sizeof *keys, compare_keys);
    }
    coo->count = 0;
    for (int64_t at = 0; at < kept; at++)
        if (!coo->count || keys[at] != keys[coo->count - 1])
            add(self, keys[at], one);
    return true;
}

bool pbd_archive_is_sparse(const pbd_archive *archive)
{
    return pbd_archive_has(archive, "format") && pbd_archive_has(archive, "shape") &&
           pbd_archive_has(archive, "data");
}

static bool open_lines(scipy_matrix *self, pbd_scipy_lines *lines, pbd_error *err)
{
    pbd_reader *reader = self->reader;
    const int64_t count = self->by_columns ? self->columns : self->rows;
    const int64_t held = pbd_array_count(&lines->values.array);
    if (!pbd_member_open(&lines->starts, self->archive, "indptr", &as_integers, err) ||
        !pbd_member_open(&lines->indices, self->archive, "indices", &as_integers, err))
        return false;
    if (pbd_array_count(&lines->starts.array) - 1 != count ||
        pbd_array_count(&lines->indices.array) != held)
        return fail_inconsistent(err);
    lines->starts.source.watcher = lines->indices.source.watcher = NULL;
    lines->values.source.watcher = NULL;
    reader->is_compressed = true;
    reader->array.order = self->by_columns ? PBD_COLUMN_MAJOR : PBD_ROW_MAJOR;
    /* SciPy allows unused room after the last line. */
    return pbd_npy_decoder.read(&lines->starts, count, 1, &reader->entries, err) &&
           ((reader->entries >= 0 && reader->entries <= held) || fail_inconsistent(err));
}

static bool read_matrix(scipy_matrix *self, const scipy_format *kind, pbd_scipy_lines *lines,
                        pbd_error *err)
{
    pbd_reader *reader = self->reader, *values = &lines->values;
    if (!read_shape(self, err) ||
        !pbd_member_open(values, self->archive, "data", self->archive->options, err))
        return false;
    if (values->array.ndim != kind->data_ndim)
        return fail_inconsistent(err);
    self->by_columns = strcmp(kind->name, "csc") == 0;
    reader->array.type = values->array.type;
    reader->is_logical = values->is_logical;
    const bool counts_bools = reader->is_logical && reader->array.type != PBD_BOOL;
    if (kind->read == read_runs && kind->data_ndim == 1 && reader->array.ndim == 2 && !counts_bools)
        return open_lines(self, lines, err);
    return load(self, values, &self->data, err) && kind->read(self, err) &&
           (!counts_bools || drop_repeats(self, err));
}

bool pbd_scipy_read(pbd_reader *reader, pbd_archive *archive, pbd_scipy_lines *lines,
                    pbd_error *err)
{
    scipy_matrix self = {archive, &reader->array, .reader = reader};
    const scipy_format *kind = find_format(archive, err);
    const bool ok = kind && read_matrix(&self, kind, lines, err);
    /* The entries may have taken over the memory of two members. */
    void *loaded[] = {self.data.elements, self.shape.elements, self.indices[0].elements,
                      self.indices[1].elements};
    for (size_t i = 0; i < PBD_COUNT(loaded); i++)
        if (loaded[i] != reader->coo.keys && loaded[i] != reader->coo.values)
            pbd_buffer_free(loaded[i]);
    if (ok)
        snprintf(reader->summary, sizeof reader->summary, "a SciPy sparse array in %s format",
                 kind->name);
    return ok;
}
