/* A categorical is codes and categories, and a negative code is a missing value. */
#include "input/annotation.h"

#include "array/elements.h"
#include "base/memory.h"
#include "formats/formats.h"
#include "formats/hdf5/reader.h"
#include "formats/table/names.h"
#include "formats/text/digits.h"
#include "formats/text/text.h"
#include "input/label_list.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static pbd_reader *open_part(const char *path, const char *before, const char *column,
                             const char *after, pbd_error *err)
{
    static char member[1024]; /* which must outlive the reader */
    snprintf(member, sizeof member, "obs/%s%s%s", before, column, after);
    return pbd_reader_open(path, &(pbd_read_options){.member = member, .are_fixed = true}, err);
}

static bool read_vector(pbd_group_column *vector, pbd_reader *reader, pbd_error *err)
{
    const pbd_array *array = pbd_reader_array(reader);
    return (array->ndim == 1 || pbd_fail(err, PBD_INVALID, "it is not a vector")) &&
           pbd_array_copy(&vector->array, array, err) &&
           (vector->elements = pbd_new(pbd_array_bytes(array), 1, err)) &&
           pbd_reader_read(reader, vector->elements, array->dims[0].length, err);
}

static double value_at(const pbd_group_column *vector, int64_t i)
{
    const pbd_type type = vector->array.type;
    double value;
    pbd_convert(&value, PBD_F64, (const char *)vector->elements + i * pbd_type_size(type), type, 1);
    return value;
}

static bool spell_numbers(const pbd_group_column *vector, pbd_labels *cells, pbd_error *err)
{
    const pbd_type type = vector->array.type;
    pbd_text text = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < vector->array.dims[0].length; i++) {
        char digits[PBD_MOST_DIGITS + 1] = "";
        if (!isnan(value_at(vector, i)))
            *pbd_print_digits(digits, type, (char *)vector->elements + i * pbd_type_size(type)) = 0;
        ok = pbd_text_append(&text, digits, strlen(digits) + 1, err);
    }
    *cells = (pbd_labels){text.text, text.size};
    return ok;
}

/* AnnData 0.7 kept them in one group, and a column that has none there holds plain numbers. */
static bool read_numeric_categories(pbd_dim *categories, const char *path, const char *column,
                                    bool has_codes, pbd_error *err)
{
    pbd_reader *reader = has_codes ? open_part(path, "", column, "/categories", err)
                                   : open_part(path, "__categories/", column, "", err);
    if (!reader)
        return !has_codes;
    pbd_group_column numbers = {0};
    const bool ok =
        read_vector(&numbers, reader, err) && spell_numbers(&numbers, &categories->labels, err);
    categories->length = numbers.array.dims[0].length;
    pbd_reader_close(reader);
    pbd_group_column_free(&numbers);
    return ok;
}

static bool spell_codes(pbd_group_column *groups, pbd_dim categories, pbd_error *err)
{
    const char **names;
    pbd_text text = {0};
    bool ok = pbd_list_labels(categories, &names, err);
    for (int64_t i = 0; ok && i < groups->array.dims[0].length; i++) {
        const double code = value_at(groups, i);
        ok = code < (double)categories.length ||
             pbd_fail(err, PBD_INVALID, "the code %g has no category", code);
        const char *name = ok && code >= 0 ? names[(int64_t)code] : "";
        ok = ok && pbd_text_append(&text, name, strlen(name) + 1, err);
    }
    groups->cells = (pbd_labels){text.text, text.size};
    groups->is_categorical = true;
    free(names);
    return ok;
}

static bool check_complete(const pbd_group_column *groups, pbd_error *err)
{
    const char *cell = groups->cells.text;
    for (int64_t i = 0; i < groups->array.dims[0].length; i++, cell = pbd_next_name(cell))
        if (!*cell)
            return pbd_fail(err, PBD_INVALID,
                            "the group in row %" PRId64
                            " (counting from 1) is missing: give one, or leave the row out",
                            i + 1);
    return true;
}

bool pbd_input_annotation(pbd_group_column *groups, const char *path, const char *column,
                          bool allows_missing, pbd_error *err)
{
    pbd_reader *reader = open_part(path, "", column, "/codes", err);
    const bool has_codes = reader != NULL;
    if (!has_codes)
        reader = open_part(path, "", column, "", err);
    /* The reader's advice is about --member, which does not choose a column. */
    if (!reader && strstr(err->message, "it has no array"))
        return pbd_fail(err, PBD_INVALID,
                        "%s: obs has no column \"%s\" of categories or plain numbers: check the "
                        "name, or write the table with adata.obs.to_csv(\"obs.csv\") and give "
                        "obs.csv:COLUMN",
                        path, column);
    if (!reader)
        return false;
    pbd_dim categories = {0};
    bool ok = read_vector(groups, reader, err) && pbd_hdf5_categories(reader, &categories, err);
    pbd_reader_close(reader);
    if (ok && !categories.length)
        ok = read_numeric_categories(&categories, path, column, has_codes, err);
    ok = ok &&
         (has_codes || categories.length ? spell_codes(groups, categories, err)
                                         : spell_numbers(groups, &groups->cells, err)) &&
         (allows_missing || check_complete(groups, err));
    free(categories.labels.text);
    return ok || pbd_fail_at(err, "%s, column \"%s\" of obs", path, column);
}
