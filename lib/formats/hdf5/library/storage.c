/* Elements that are stored plainly, or in chunks with shuffle and deflate, are only located.
 * libhdf5 decodes any others into the report. */
#include "formats/hdf5/library/storage.h"

#include "base/memory.h"
#include "formats/hdf5/library/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    pbd_inspection *inspection;
    hid_t dataset, creation, space;
    pbd_hdf5_storage *storage;
    int64_t count, size; /* of elements, and of one */
    int64_t chunk_count;
    int filter_count;
    uint32_t filters[2];
    pbd_hdf5_chunk *chunks;
} search;

static bool is_bool(hid_t type)
{
    int8_t no = -1, yes = -1;
    return H5Tget_class(type) == H5T_ENUM && H5Tget_size(type) == 1 && H5Tget_nmembers(type) == 2 &&
           H5Tenum_valueof(type, "FALSE", &no) >= 0 && H5Tenum_valueof(type, "TRUE", &yes) >= 0 &&
           no == 0 && yes == 1;
}

bool pbd_hdf5_is_numeric(hid_t type)
{
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT || is_bool(type);
}

static hid_t half_type(void)
{
    hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    H5Tset_fields(type, 15, 10, 5, 0, 10);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, 15);
    return type;
}

/* The type itself if NumPy has it, and otherwise a native one that holds it. Names that too. */
static hid_t name_type(hid_t type, char dtype[8])
{
    if (is_bool(type)) {
        snprintf(dtype, 8, "|b1");
        return type;
    }
    const struct {
        hid_t type;
        const char *code;
    } standard[] = {{H5T_IEEE_F64LE, "f8"}, {H5T_IEEE_F32LE, "f4"}, {half_type(), "f2"},
                    {H5T_STD_I64LE, "i8"},  {H5T_STD_I32LE, "i4"},  {H5T_STD_I16LE, "i2"},
                    {H5T_STD_I8LE, "i1"},   {H5T_STD_U64LE, "u8"},  {H5T_STD_U32LE, "u4"},
                    {H5T_STD_U16LE, "u2"},  {H5T_STD_U8LE, "u1"}};
    hid_t little = H5Tcopy(type);
    bool is_big = H5Tget_order(type) == H5T_ORDER_BE && H5Tset_order(little, H5T_ORDER_LE) >= 0;
    for (size_t i = 0; i < PBD_COUNT(standard); i++)
        if (H5Tequal(little, standard[i].type) > 0) {
            snprintf(dtype, 8, "%c%s", is_big ? '>' : '<', standard[i].code);
            return type;
        }
    if (H5Tget_class(type) == H5T_FLOAT) {
        snprintf(dtype, 8, H5Tget_size(type) > 8 ? "<f16" : "<f8");
        return H5Tget_size(type) > 8 ? H5T_NATIVE_LDOUBLE : H5T_NATIVE_DOUBLE;
    }
    snprintf(dtype, 8, H5Tget_sign(type) == H5T_SGN_NONE ? "<u8" : "<i8");
    return H5Tget_precision(type) > 64         ? H5I_INVALID_HID
           : H5Tget_sign(type) == H5T_SGN_NONE ? H5T_NATIVE_UINT64
                                               : H5T_NATIVE_INT64;
}

static H5Z_filter_t filter_at(hid_t creation, int index)
{
    return H5Pget_filter2(creation, (unsigned)index, NULL, NULL, NULL, 0, NULL, NULL);
}

bool pbd_hdf5_check_filters(hid_t dataset, pbd_error *err)
{
    /* The numbers are those that The HDF Group has registered. */
    static const struct {
        H5Z_filter_t id;
        const char *name;
    } plugins[] = {{4, "szip"},    {307, "bzip2"},        {32000, "lzf"},  {32001, "Blosc"},
                   {32004, "LZ4"}, {32008, "bitshuffle"}, {32015, "zstd"}, {32026, "Blosc2"}};
    hid_t creation = H5Dget_create_plist(dataset);
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        H5Z_filter_t id = filter_at(creation, i);
        if (H5Zfilter_avail(id) > 0)
            continue;
        pbd_error_set(err, PBD_INVALID, "it is compressed with the filter %d", id);
        for (size_t p = 0; p < PBD_COUNT(plugins); p++)
            if (plugins[p].id == id)
                pbd_error_set(err, PBD_INVALID, "it is compressed with %s", plugins[p].name);
        pbd_error_append(err, ", and pbd loads no HDF5 plugins: write it again with "
                              "compression=\"gzip\", or with none");
        return false;
    }
    return true;
}

/* Whether the filters are shuffle, deflate, or the two in that order. */
static bool list_filters(search *s)
{
    s->filter_count = H5Pget_nfilters(s->creation);
    if (s->filter_count < 0 || s->filter_count > 2)
        return false;
    for (int i = 0; i < s->filter_count; i++) {
        H5Z_filter_t id = filter_at(s->creation, i);
        s->filters[i] = id == H5Z_FILTER_SHUFFLE   ? PBD_HDF5_SHUFFLE
                        : id == H5Z_FILTER_DEFLATE ? PBD_HDF5_DEFLATE
                                                   : 0;
        if (s->filters[i] <= (i ? s->filters[0] : 0))
            return false;
    }
    return true;
}

/* Fails unless every chunk passes the same filters, which those at the edges may not. */
static bool count_chunks(search *s)
{
    pbd_hdf5_storage *storage = s->storage;
    hsize_t chunk[H5S_MAX_RANK];
    unsigned options;
    if (H5Pget_chunk(s->creation, H5S_MAX_RANK, chunk) != storage->ndim ||
        H5Pget_chunk_opts(s->creation, &options) < 0 || options)
        return false;
    s->chunk_count = 1;
    for (int d = 0; d < storage->ndim; d++) {
        if ((storage->chunk[d] = (int64_t)chunk[d]) < 1)
            return false;
        s->chunk_count =
            pbd_times(s->chunk_count, pbd_ceil_div(storage->shape[d], storage->chunk[d]));
    }
    return true;
}

/* Steps to the corner of the next chunk, row-major. */
static void advance(const pbd_hdf5_storage *storage, hsize_t *corner)
{
    for (int d = storage->ndim - 1; d >= 0; corner[d--] = 0)
        if ((corner[d] += (hsize_t)storage->chunk[d]) < (hsize_t)storage->shape[d])
            return;
}

static bool locate_chunk(const search *s, const hsize_t *corner, pbd_hdf5_chunk *chunk)
{
    pbd_hdf5_extent extent;
    uint32_t skipped;
    if (!pbd_hdf5_find_chunk(s->dataset, corner, &extent, &skipped) || extent.size > UINT32_MAX)
        return false;
    *chunk = (pbd_hdf5_chunk){extent.offset, (uint32_t)extent.size, 0};
    for (int i = 0; i < s->filter_count; i++)
        chunk->filters |= skipped >> i & 1 ? 0 : s->filters[i];
    return true;
}

/* A chunk that was never written holds a fill value, which is left to libhdf5. */
static bool locate_chunks(search *s)
{
    hsize_t corner[H5S_MAX_RANK] = {0};
    bool ok = list_filters(s) && count_chunks(s) &&
              (s->chunks = calloc((size_t)s->chunk_count, sizeof *s->chunks));
    for (int64_t i = 0; ok && i < s->chunk_count; i++) {
        if (i % 1024 == 0)
            pbd_inspection_allow(0);
        ok = locate_chunk(s, corner, &s->chunks[i]);
        advance(s->storage, corner);
    }
    return ok;
}

/* Reads whole bands of chunks, so that each chunk is decoded once. */
static bool decode(search *s, hid_t type, pbd_error *err)
{
    enum { SLAB = 4 * PBD_MIB };
    hsize_t start[H5S_MAX_RANK] = {0}, shape[H5S_MAX_RANK] = {1}, chunk[H5S_MAX_RANK] = {1};
    int ndim = H5Sget_simple_extent_dims(s->space, shape, NULL);
    H5Pget_chunk(s->creation, H5S_MAX_RANK, chunk);
    int64_t rows = (int64_t)shape[0], row_bytes = s->count / rows * s->size;
    int64_t band = pbd_max((int64_t)chunk[0], 1);
    int64_t step = pbd_min(pbd_round_up(pbd_ceil_div(SLAB, row_bytes), band), rows);
    void *slab = pbd_new(step, (size_t)row_bytes, err);
    bool ok = slab != NULL;
    for (int64_t first = 0; ok && first < rows; first += step) {
        start[0] = (hsize_t)first;
        shape[0] = (hsize_t)pbd_min(step, rows - first);
        if (ndim)
            H5Sselect_hyperslab(s->space, H5S_SELECT_SET, start, NULL, shape, NULL);
        pbd_inspection_allow(step * row_bytes);
        hid_t memory = H5Screate_simple(ndim, shape, NULL);
        ok = (H5Dread(s->dataset, type, memory, s->space, H5P_DEFAULT, slab) >= 0 ||
              pbd_hdf5_fail_damaged(err)) &&
             pbd_inspection_append(s->inspection, &s->storage->extent, slab,
                                   (int64_t)shape[0] * row_bytes, err);
        H5Sclose(memory);
    }
    free(slab);
    return ok;
}

static bool locate_or_decode(search *s, hid_t type, bool is_as_stored, pbd_error *err)
{
    pbd_hdf5_storage *storage = s->storage;
    storage->layout = PBD_HDF5_DECODED;
    if (s->count == 0)
        return true;
    int64_t bytes = pbd_times(s->count, s->size);
    H5D_layout_t layout = H5Pget_layout(s->creation);
    if (is_as_stored && layout == H5D_CONTIGUOUS && H5Dget_offset(s->dataset) != HADDR_UNDEF) {
        storage->layout = PBD_HDF5_CONTIGUOUS;
        storage->extent = (pbd_hdf5_extent){(int64_t)H5Dget_offset(s->dataset), bytes};
        return true;
    }
    if (!pbd_hdf5_check_filters(s->dataset, err) ||
        !pbd_inspection_claim(s->inspection, s->dataset, (double)bytes, err))
        return false;
    if (!is_as_stored || layout != H5D_CHUNKED || !locate_chunks(s))
        return decode(s, type, err);
    storage->layout = PBD_HDF5_CHUNKED;
    return pbd_inspection_append(s->inspection, &storage->extent, s->chunks,
                                 s->chunk_count * (int64_t)sizeof *s->chunks, err);
}

bool pbd_hdf5_find_storage(pbd_inspection *self, hid_t dataset, const char *field,
                           pbd_hdf5_storage *storage, pbd_error *err)
{
    search s = {self,    dataset,   H5Dget_create_plist(dataset), H5Dget_space(dataset),
                storage, .count = 1};
    hid_t stored = H5Dget_type(dataset);
    hsize_t shape[H5S_MAX_RANK];
    if (stored < 0 || (storage->ndim = H5Sget_simple_extent_dims(s.space, shape, NULL)) < 0)
        return pbd_hdf5_fail_damaged(err);
    if (field) {
        hid_t row = H5Tget_member_type(stored, (unsigned)H5Tget_member_index(stored, field));
        bool is_row = storage->ndim++ == 1 && H5Tget_array_ndims(row) == 1 &&
                      H5Tget_array_dims2(row, shape + 1) == 1;
        stored = is_row ? H5Tget_super(row) : H5I_INVALID_HID;
    }
    hid_t type = pbd_hdf5_is_numeric(stored) ? name_type(stored, storage->dtype) : H5I_INVALID_HID;
    if (type < 0 || H5Sget_simple_extent_type(s.space) == H5S_NULL)
        return pbd_fail(err, PBD_INVALID, "it is not an array of real numbers");
    s.size = (int64_t)H5Tget_size(type);
    for (int d = 0; d < storage->ndim; d++) {
        if (shape[d] > INT64_MAX)
            return pbd_hdf5_fail_damaged(err);
        s.count = pbd_times(s.count, storage->shape[d] = (int64_t)shape[d]);
    }
    if (field) {
        hid_t row = H5Tarray_create2(type, 1, shape + 1);
        type = H5Tcreate(H5T_COMPOUND, H5Tget_size(row));
        H5Tinsert(type, field, 0, row);
    }
    bool ok = locate_or_decode(&s, type, type == stored, err);
    free(s.chunks);
    return ok;
}
