/* Chooses a member, and walks the file to list them where there is a choice. */
#include "formats/hdf5/library/members.h"

#include "formats/hdf5/library/storage.h"
#include "formats/text/utf8.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    pbd_inspection *inspection;
    bool is_anndata;
    int64_t count, listed;
    pbd_hdf5_name last;
    char list[800];
} listing;

bool pbd_hdf5_is_anndata(pbd_inspection *self)
{
    return pbd_hdf5_has(self, "obs") && pbd_hdf5_has(self, "var");
}

bool pbd_hdf5_is_biom(pbd_inspection *self)
{
    return pbd_hdf5_has(self, "observation/ids") && pbd_hdf5_has(self, "sample/ids");
}

bool pbd_hdf5_is_sparse(pbd_inspection *self, const char *path)
{
    return pbd_hdf5_has(self, pbd_hdf5_join(path, "indptr").text) &&
           pbd_hdf5_has(self, pbd_hdf5_join(path, "indices").text);
}

const char *pbd_hdf5_find_field(pbd_inspection *self, const char *path, hid_t *records)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return NULL;
    pbd_hdf5_name parent;
    snprintf(parent.text, sizeof parent.text, "%.*s", (int)(slash - path), path);
    *records = pbd_hdf5_open(self, parent.text);
    hid_t type = H5Dget_type(*records);
    return H5Tget_class(type) == H5T_COMPOUND && H5Tget_member_index(type, slash + 1) >= 0
               ? slash + 1
               : NULL;
}

static void add_member(listing *found, const char *path)
{
    size_t used = strlen(found->list);
    char name[256], *end = name;
    for (const char *at = path, *stop = at + strlen(at); at < stop && end < name + sizeof name - 8;)
        end = pbd_copy_printable(end, &at, stop);
    *end = '\0';
    if (used + strlen(name) + 5 < sizeof found->list)
        snprintf(found->list + used, sizeof found->list - used, "%s\"%s\"",
                 found->listed++ ? ", " : "", name);
    found->count++;
    snprintf(found->last.text, sizeof found->last.text, "%s", path);
}

/* AnnData's many columns of annotations would crowd out its matrices. */
static void add_dataset(listing *found, const char *path, hid_t dataset)
{
    hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    if (pbd_hdf5_is_numeric(type) && (!found->is_anndata || H5Sget_simple_extent_ndims(space) > 1))
        add_member(found, path);
    for (int i = 0; H5Tget_class(type) == H5T_COMPOUND && i < H5Tget_nmembers(type); i++)
        if (H5Tget_member_class(type, (unsigned)i) == H5T_ARRAY)
            add_member(found, pbd_hdf5_join(path, H5Tget_member_name(type, (unsigned)i)).text);
    H5Sclose(space);
    H5Tclose(type);
}

static bool is_within_sparse(pbd_inspection *self, const char *path)
{
    pbd_hdf5_name group;
    snprintf(group.text, sizeof group.text, "%s", path);
    for (char *slash; (slash = strrchr(group.text, '/'));) {
        *slash = '\0';
        if (pbd_hdf5_is_sparse(self, group.text))
            return true;
    }
    return false;
}

static herr_t visit(hid_t root, const char *path, const H5L_info_t *link, void *arg)
{
    (void)root;
    listing *found = arg;
    pbd_inspection *self = found->inspection;
    if (link->type == H5L_TYPE_SOFT || is_within_sparse(self, path))
        return 0;
    hid_t object = pbd_hdf5_open(self, path);
    if (object < 0 || pbd_hdf5_is_sparse(self, path))
        add_member(found, path);
    else if (pbd_hdf5_is_dataset(object))
        add_dataset(found, path, object);
    H5Oclose(object);
    return 0;
}

/* What lies in another file or cannot be opened counts, so that the error says so. */
static bool is_member(pbd_inspection *self, const char *path)
{
    hid_t object = pbd_hdf5_open(self, path);
    return self->refusal || (object < 0 && pbd_hdf5_has(self, path)) ||
           pbd_hdf5_is_dataset(object) || pbd_hdf5_is_sparse(self, path) ||
           pbd_hdf5_find_field(self, path, &object);
}

/* Under AnnData's "raw", the first versions wrote "raw.X" for "raw/X". */
static bool find_member(pbd_inspection *self, const char *wanted, pbd_hdf5_name *path)
{
    wanted += strspn(wanted, "/");
    snprintf(path->text, sizeof path->text, "%s", wanted);
    for (char *end = strchr(path->text, '\0'); end > path->text && end[-1] == '/';)
        *--end = '\0';
    if (pbd_hdf5_is_anndata(self) && (!strcmp(path->text, "raw") || !strcmp(path->text, "raw/X")))
        snprintf(path->text, sizeof path->text, pbd_hdf5_has(self, "raw.X") ? "raw.X" : "raw/X");
    return *path->text && is_member(self, path->text);
}

bool pbd_hdf5_choose_member(pbd_inspection *self, pbd_hdf5_name *path, pbd_error *err)
{
    const char *wanted = self->request->member;
    listing found = {self, .is_anndata = pbd_hdf5_is_anndata(self)};
    const char *usual = found.is_anndata                        ? "X"
                        : pbd_hdf5_is_biom(self)                ? "observation/matrix"
                        : pbd_hdf5_has(self, "matrix/barcodes") ? "matrix"
                                                                : "";
    if (find_member(self, wanted ? wanted : usual, path))
        return true;
    if (H5Lvisit(self->file, H5_INDEX_NAME, H5_ITER_INC, visit, &found) < 0)
        return pbd_hdf5_fail_damaged(err);
    *path = found.last;
    if (found.count == 0)
        return pbd_fail(err, PBD_INVALID, "it holds no array of real numbers");
    if (wanted || *usual)
        pbd_error_set(err, PBD_INVALID, "it has no array %s",
                      pbd_quote(pbd_cell_of(wanted ? wanted : usual)).text);
    else if (found.count > 1)
        pbd_error_set(err, PBD_INVALID, "it holds several arrays");
    else
        return true;
    pbd_error_append(err, ": give --member one of %s", found.list);
    if (found.listed < found.count)
        pbd_error_append(err, " and %" PRId64 " more", found.count - found.listed);
    return false;
}
