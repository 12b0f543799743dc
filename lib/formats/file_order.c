#include "formats/file_order.h"

#include "array/elements.h"
#include "base/arithmetic.h"

#include <string.h>

enum { SLAB_BYTES = 4 * PBD_MIB };

pbd_array pbd_array_in_file(const pbd_format *format, const pbd_array *array)
{
    pbd_array written = *array;
    if (format->takes_rows && array->ndim <= 2)
        written.order = PBD_ROW_MAJOR;
    return written;
}

bool pbd_file_transposes(const pbd_format *format, const pbd_array *array)
{
    return format->takes_rows && array->order == PBD_COLUMN_MAJOR && array->ndim == 2 &&
           array->dims[0].length > 1 && array->dims[1].length > 1;
}

int64_t pbd_slab_count(const pbd_array *array, bool transposed)
{
    /* Long rows get more room, or each cache line of a column would be fetched for many slabs. */
    enum { ENOUGH_ROWS = 8, MORE = 4 };
    const int64_t most = SLAB_BYTES / pbd_type_size(array->type);
    const int64_t width = transposed ? array->dims[1].length : 1;
    const int64_t rows = pbd_max(most / width, pbd_min(ENOUGH_ROWS, MORE * most / width));
    return pbd_max(1, pbd_min(pbd_max(1, rows) * width, pbd_array_count(array)));
}

int64_t pbd_slab_bytes(const pbd_array *array, bool transposed)
{
    return pbd_times(pbd_slab_count(array, transposed),
                     (1 + transposed) * pbd_type_size(array->type));
}

void *pbd_slab_transpose(const pbd_array *matrix, void *room, int64_t rows)
{
    const int64_t width = matrix->dims[1].length, size = pbd_type_size(matrix->type);
    char *by_rows = (char *)room + rows * width * size;
    pbd_transpose(by_rows, width, room, rows, width, rows, size);
    return by_rows;
}

bool pbd_file_asks_for_missing(const pbd_format *format, const pbd_array *array)
{
    return array->type == PBD_BOOL && !format->sep;
}

bool pbd_bools_have_missing(const void *bools, int64_t count)
{
    return count > 0 && memchr(bools, PBD_BOOL_NA, (size_t)count) != NULL;
}
