/* Writes .npy, in version 1.0 of the format. */
#include "formats/numpy/npy.h"

#include "base/arithmetic.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { PREFIX = 10, ALIGNMENT = 64 };

pbd_npy_header pbd_npy_header_of(const pbd_array *array, const char *dtype)
{
    static const char *const dtypes[] = {[PBD_F64] = "<f8",
                                         [PBD_F32] = "<f4",
                                         [PBD_I64] = "<i8",
                                         [PBD_I32] = "<i4",
                                         [PBD_BOOL] = "|b1"};
    pbd_npy_header whole = {.text = "\x93NUMPY\1"};
    char *header = whole.text, *end = header + PREFIX;
    end += sprintf(end, "{'descr': '%s', 'fortran_order': %s, 'shape': (",
                   dtype ? dtype : dtypes[array->type],
                   array->order == PBD_COLUMN_MAJOR ? "True" : "False");
    for (int d = 0; d < array->ndim; d++)
        end += sprintf(end, "%s%" PRId64, d ? ", " : "", array->dims[d].length);
    end = stpcpy(end, array->ndim == 1 ? ",), }" : "), }");
    int64_t size = pbd_round_up(end + 1 - header, ALIGNMENT);
    memset(end, ' ', (size_t)(header + size - end));
    header[size - 1] = '\n';
    memcpy(header + PREFIX - 2, &(uint16_t){(uint16_t)(size - PREFIX)}, 2);
    whole.size = (size_t)size;
    return whole;
}

static bool open_npy(pbd_writer *writer, const pbd_write_options *options, pbd_error *err)
{
    (void)options;
    pbd_npy_header header = pbd_npy_header_of(writer->array, NULL);
    return writer->first > 0 || pbd_sink_write(&writer->sink, header.text, header.size, err);
}

static bool write_npy(pbd_writer *writer, const void *elements, int64_t count, pbd_error *err)
{
    int64_t size = pbd_type_size(writer->array->type);
    if (writer->position == writer->first)
        pbd_sink_expect(&writer->sink, (writer->end - writer->first) * size);
    return pbd_sink_write(&writer->sink, elements, (size_t)(count * size), err);
}

static int64_t offset_of(const pbd_array *array, int64_t position)
{
    return (int64_t)pbd_npy_header_of(array, NULL).size + position * pbd_type_size(array->type);
}

const pbd_format pbd_format_npy = {
    .name = ".npy",
    .extension = ".npy",
    .summary = "A NumPy array",
    .decoder = &pbd_npy_decoder,
    .encoder = &(const pbd_encoder){.open = open_npy,
                                    .write = write_npy,
                                    .drops_labels = true,
                                    .divides = true,
                                    .offset_of = offset_of},
    .magic = "\x93NUMPY",
    .is_raw = true,
};
