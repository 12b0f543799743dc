/* Writes Matrix Market coordinates, which several threads print. A vector is one column. */
#include "base/arithmetic.h"
#include "formats/sparse/market_header.h"
#include "formats/text/numbers.h"
#include "formats/text/printing.h"
#include "formats/text/text.h"

#include <inttypes.h>
#include <stdio.h>

static int64_t length_of(const pbd_array *array, int dim)
{
    return dim < array->ndim ? array->dims[dim].length : 1;
}

static bool open_market(pbd_writer *writer, const pbd_write_options *options, pbd_error *err)
{
    const pbd_array *array = writer->array;
    char header[160];
    if (array->ndim > 2)
        return pbd_fail(err, PBD_USAGE, "Matrix Market holds a vector or a whole matrix: use .npy");
    int size = snprintf(header, sizeof header,
                        "%%%%MatrixMarket matrix coordinate %s general\n%s%" PRId64 " %" PRId64
                        " %" PRId64 "\n",
                        pbd_type_is_float(array->type) ? "real" : "integer",
                        array == &writer->numbers ? PBD_MARKET_BOOLS "\n" : "", length_of(array, 0),
                        length_of(array, 1), options->entries);
    return writer->first > 0 || pbd_sink_write(&writer->sink, header, (size_t)size, err);
}

static char *print_batch(char *to, const pbd_array *array, const int64_t *keys, const void *values,
                         int count)
{
    bool by_rows = array->order == PBD_ROW_MAJOR;
    int64_t inner = length_of(array, by_rows), slow[PBD_BATCH], fast[PBD_BATCH];
    for (int i = 0; i < count; i++) {
        slow[i] = keys[i] / inner + 1;
        fast[i] = keys[i] % inner + 1;
    }
    pbd_printed_batch fields[3];
    pbd_print_numbers(&fields[0], PBD_I64, by_rows ? slow : fast, count);
    pbd_print_numbers(&fields[1], PBD_I64, by_rows ? fast : slow, count);
    pbd_print_numbers(&fields[2], array->type, values, count);
    for (int i = 0; i < count; i++)
        for (int field = 0; field < 3; field++) {
            to = pbd_append_number(to, &fields[field].at[i]);
            *to++ = field < 2 ? ' ' : '\n';
        }
    return to;
}

enum { CHUNK = 32 * PBD_BATCH, LONGEST_LINE = 3 * (PBD_LONGEST_NUMBER + 1) };

typedef struct {
    const pbd_array *array;
    const int64_t *keys;
    const char *values;
    int64_t count;
} market_entries;

static bool print_chunk(void *arg, int64_t index, void *workspace, pbd_error *err)
{
    const market_entries *all = arg;
    pbd_text *text = workspace;
    int64_t end = pbd_min((index + 1) * CHUNK, all->count);
    if (!pbd_text_reserve(text, CHUNK * LONGEST_LINE, err))
        return false;
    char *to = text->text;
    for (int64_t at = index * CHUNK; at < end; at += PBD_BATCH)
        to = print_batch(to, all->array, all->keys + at,
                         all->values + at * pbd_type_size(all->array->type),
                         (int)pbd_min(PBD_BATCH, end - at));
    text->size = (size_t)(to - text->text);
    return true;
}

static bool write_entries(pbd_writer *writer, const int64_t *keys, const void *values,
                          int64_t count, pbd_error *err)
{
    return pbd_print_in_parallel(&writer->sink, print_chunk,
                                 &(market_entries){writer->array, keys, values, count},
                                 pbd_ceil_div(count, CHUNK), err);
}

const pbd_format pbd_format_market = {
    .name = "Matrix Market",
    .extension = ".mtx",
    .summary = "Matrix Market: a sparse matrix or vector",
    .decoder = &pbd_market_decoder,
    .encoder = &(const pbd_encoder){.open = open_market,
                                    .write_entries = write_entries,
                                    .drops_labels = true,
                                    .divides = true},
    .magic = "%%MatrixMarket",
    .is_text = true,
    .is_sparse = true,
};
