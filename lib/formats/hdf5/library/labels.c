/* AnnData has kept a data frame as a vector of records, whose first field is the index, and then as
 * a group. There the index is strings, nullable strings, or a categorical. */
#include "formats/hdf5/library/labels.h"

#include "base/memory.h"
#include "formats/hdf5/library/storage.h"
#include "formats/text/text.h"
#include "formats/text/utf8.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    char *items; /* NULL if the dataset holds no text */
    int64_t count;
    size_t size;
    bool are_pointers, are_padded;
} strings;

static pbd_cell string_at(const strings *all, int64_t index)
{
    const char *item = all->items + (size_t)index * all->size;
    if (all->are_pointers) {
        memcpy(&item, item, sizeof item);
        return pbd_cell_of(item ? item : "");
    }
    const char *end = item + strnlen(item, all->size);
    while (all->are_padded && end > item && end[-1] == ' ')
        end--;
    return (pbd_cell){item, end, 0};
}

/* Reads a whole dataset, in elements of this type. NULL on failure. */
static void *read_all(pbd_inspection *self, hid_t dataset, hid_t type, int64_t *count,
                      pbd_error *err)
{
    *count = H5Sget_simple_extent_npoints(H5Dget_space(dataset));
    int64_t bytes = pbd_times(*count, (int64_t)H5Tget_size(type));
    if ((*count < 0 && !pbd_hdf5_fail_damaged(err)) || !pbd_hdf5_check_filters(dataset, err) ||
        !pbd_inspection_claim(self, dataset, (double)bytes, err))
        return NULL;
    pbd_inspection_allow(bytes);
    void *items = pbd_new(pbd_plus(bytes, 1), 1, err);
    if (!items || H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, items) >= 0)
        return items;
    pbd_hdf5_fail_damaged(err);
    free(items);
    return NULL;
}

static bool read_strings(pbd_inspection *self, hid_t dataset, strings *all, pbd_error *err)
{
    hid_t stored = H5Dget_type(dataset);
    bool has_records = H5Tget_class(stored) == H5T_COMPOUND;
    hid_t text = has_records ? H5Tget_member_type(stored, 0) : stored, type = text;
    if (H5Tget_class(text) != H5T_STRING)
        return true;
    *all = (strings){.size = H5Tget_size(text),
                     .are_pointers = H5Tis_variable_str(text) > 0,
                     .are_padded = H5Tget_strpad(text) == H5T_STR_SPACEPAD};
    if (has_records) {
        type = H5Tcreate(H5T_COMPOUND, all->size);
        H5Tinsert(type, H5Tget_member_name(stored, 0), 0, text);
    }
    return (all->items = read_all(self, dataset, type, &all->count, err)) != NULL;
}

/* With `codes`, label i is string number codes[i]. */
static bool append_labels(pbd_inspection *self, const strings *all, const int64_t *codes,
                          int64_t count, pbd_hdf5_extent *labels, pbd_error *err)
{
    pbd_text text = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < count; i++) {
        int64_t index = codes ? codes[i] : i;
        pbd_cell label = index >= 0 && index < all->count ? string_at(all, index) : pbd_cell_of("");
        ok = (pbd_check_utf8(label, err) ||
              pbd_fail(err, PBD_INVALID, "the label %s is not UTF-8", pbd_quote(label).text)) &&
             pbd_text_append(&text, label.text, (size_t)(label.end - label.text), err) &&
             pbd_text_append(&text, "", 1, err);
    }
    ok = ok && pbd_inspection_append(self, labels, text.text, (int64_t)text.size, err);
    free(text.text);
    return ok;
}

static bool copy_column(pbd_inspection *self, const char *path, int64_t length,
                        pbd_hdf5_extent *labels, pbd_error *err)
{
    pbd_hdf5_name values = pbd_hdf5_join(path, "values"), codes_path = pbd_hdf5_join(path, "codes");
    pbd_hdf5_name categories = pbd_hdf5_join(path, "categories");
    bool is_categorical = pbd_hdf5_has(self, codes_path.text);
    hid_t dataset = pbd_hdf5_require(self,
                                     is_categorical                    ? categories.text
                                     : pbd_hdf5_has(self, values.text) ? values.text
                                                                       : path,
                                     err);
    strings all = {0};
    if (dataset < 0 || !read_strings(self, dataset, &all, err))
        return false;
    if (!all.items)
        return true;
    int64_t count = all.count, *codes = NULL;
    bool ok =
        (!is_categorical || ((dataset = pbd_hdf5_require(self, codes_path.text, err)) >= 0 &&
                             (codes = read_all(self, dataset, H5T_NATIVE_INT64, &count, err)))) &&
        (count == length ||
         pbd_fail(err, PBD_INVALID, "there are %" PRId64 ", and should be %" PRId64, count,
                  length)) &&
        append_labels(self, &all, codes, count, labels, err);
    free(codes);
    free(all.items);
    return ok;
}

bool pbd_hdf5_copy_labels(pbd_inspection *self, const char *path, int64_t length,
                          pbd_hdf5_extent *labels, pbd_error *err)
{
    if (!self->request->wants_labels || !length || !pbd_hdf5_has(self, path))
        return true;
    pbd_hdf5_name index = pbd_hdf5_text_attribute(pbd_hdf5_open(self, path), "_index");
    if (copy_column(self, *index.text ? pbd_hdf5_join(path, index.text).text : path, length, labels,
                    err))
        return true;
    pbd_error_append(err, "; --labels no reads it without them");
    return pbd_fail_at(err, "the labels in %s", pbd_quote(pbd_cell_of(path)).text);
}
