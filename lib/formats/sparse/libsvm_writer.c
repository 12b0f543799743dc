/* Writes LIBSVM: a line for each row, which starts with the row's label as its class. Indices count
 * from 1. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "formats/sparse/libsvm_reader.h"
#include "formats/table/labels.h"
#include "formats/text/numbers.h"
#include "formats/text/numerals.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { FLUSH_BYTES = 256 * PBD_KIB, LONGEST_PAIR = 2 * PBD_LONGEST_NUMBER + 4 };

typedef struct {
    pbd_text text;
    const char *next_class;
    bool is_blank;              /* the line that is open */
    int64_t first_row, end_row; /* of the part */
    int64_t row, column; /* the line that is open, and its last index; at first, the row before */
} libsvm_output;

static bool open_libsvm(pbd_writer *writer, const pbd_write_options *options, pbd_error *err)
{
    (void)options;
    const pbd_array *array = writer->array;
    pbd_labels labels = array->dims[0].labels;
    if (array->ndim != 2 || array->order != PBD_ROW_MAJOR || !labels.size || !array->dims[1].length)
        return pbd_fail(
            err, PBD_USAGE,
            "LIBSVM holds a row-major matrix with classes as its row labels: use .mtx or .npz");
    for (const char *label = labels.text; label < labels.text + labels.size;
         label += strlen(label) + 1)
        if (*label && !pbd_is_class(pbd_cell_of(label)))
            return pbd_fail(err, PBD_INVALID,
                            "the row label %s is no number, so LIBSVM cannot have it as a class",
                            pbd_quote(pbd_cell_of(label)).text);
    libsvm_output *out = writer->state = pbd_new(1, sizeof *out, err);
    if (!out)
        return false;
    out->first_row = writer->first / array->dims[1].length;
    out->end_row = writer->end / array->dims[1].length;
    out->row = out->first_row - 1;
    out->next_class = labels.text;
    for (int64_t row = 0; row < out->first_row; row++)
        out->next_class += strlen(out->next_class) + 1;
    return true;
}

static bool make_room(pbd_writer *writer, size_t more, pbd_error *err)
{
    pbd_text *text = &((libsvm_output *)writer->state)->text;
    if (text->size >= FLUSH_BYTES) {
        if (!pbd_sink_write(&writer->sink, text->text, text->size, err))
            return false;
        text->size = 0;
    }
    return pbd_text_reserve(text, more, err);
}

static void print_pair(libsvm_output *out, const pbd_printed *column, const pbd_printed *value)
{
    char *to = out->text.text + out->text.size;
    out->is_blank = false;
    *to++ = ' ';
    to = pbd_append_number(to, column);
    *to++ = ':';
    out->text.size = (size_t)(pbd_append_number(to, value) - out->text.text);
}

/* The first line names the last column, since nothing else tells a reader the width. So does a line
 * that would be blank, since readers pass over those. */
static bool go_to_row(pbd_writer *writer, int64_t row, pbd_error *err)
{
    libsvm_output *out = writer->state;
    const pbd_dim *dims = writer->array->dims;
    for (; out->row < row; out->row++) {
        const char *class = out->row + 1 < out->end_row ? out->next_class : "";
        if (!make_room(writer, LONGEST_PAIR + strlen(class), err))
            return false;
        bool is_open = out->row >= out->first_row;
        if (out->is_blank || (is_open && out->row == 0 && out->column < dims[1].length))
            out->text.size +=
                (size_t)sprintf(out->text.text + out->text.size, " %" PRId64 ":0", dims[1].length);
        char *to = stpcpy(out->text.text + out->text.size, is_open ? "\n" : "");
        out->text.size = (size_t)(stpcpy(to, class) - out->text.text);
        out->is_blank = !*class;
        out->next_class += out->row + 1 < out->end_row ? strlen(class) + 1 : 0;
    }
    return true;
}

static bool write_batch(pbd_writer *writer, const int64_t *keys, const void *values, int count,
                        pbd_error *err)
{
    libsvm_output *out = writer->state;
    int64_t width = writer->array->dims[1].length, columns[PBD_BATCH] = {0};
    for (int i = 0; i < count; i++)
        columns[i] = keys[i] % width + 1;
    pbd_printed_batch indices, numbers;
    pbd_print_numbers(&indices, PBD_I64, columns, count);
    pbd_print_numbers(&numbers, writer->array->type, values, count);
    for (int i = 0; i < count; i++) {
        if (!go_to_row(writer, keys[i] / width, err) || !make_room(writer, LONGEST_PAIR, err))
            return false;
        print_pair(out, &indices.at[i], &numbers.at[i]);
        out->column = columns[i];
    }
    return true;
}

static bool write_entries(pbd_writer *writer, const int64_t *keys, const void *values,
                          int64_t count, pbd_error *err)
{
    int64_t size = pbd_type_size(writer->array->type);
    for (int64_t at = 0; at < count; at += PBD_BATCH)
        if (!write_batch(writer, keys + at, (const char *)values + at * size,
                         (int)pbd_min(PBD_BATCH, count - at), err))
            return false;
    return true;
}

static bool finish_libsvm(pbd_writer *writer, pbd_error *err)
{
    const libsvm_output *out = writer->state;
    return go_to_row(writer, out->end_row, err) &&
           pbd_sink_write(&writer->sink, out->text.text, out->text.size, err);
}

static void close_libsvm(void *state)
{
    free(((libsvm_output *)state)->text.text);
    free(state);
}

const pbd_format pbd_format_libsvm = {
    .name = "LIBSVM",
    .extension = ".svm",
    .summary = "LIBSVM: a sparse matrix, with a class for each row",
    .decoder = &pbd_libsvm_decoder,
    .encoder = &(const pbd_encoder){open_libsvm, NULL, finish_libsvm, write_entries, close_libsvm,
                                    .divides = true},
    .recognises = pbd_is_libsvm,
    .is_text = true,
    .has_columns = true,
    .is_sparse = true,
};
