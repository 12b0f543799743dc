/* Describes one member by the conventions of the program that wrote the file: how a sparse matrix
 * gives its shape, what its rows and columns are, and where their labels lie. */
#include "base/arithmetic.h"
#include "formats/hdf5/library/labels.h"
#include "formats/hdf5/library/library.h"
#include "formats/hdf5/library/members.h"
#include "formats/hdf5/library/storage.h"
#include "formats/text/utf8.h"

#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    const char *name, *orientation; /* for people; the second may be NULL */
    pbd_hdf5_name labels[2];        /* of rows and columns; empty for none */
} convention;

/* The first pattern that matches a path says which data frames label it. */
static const struct {
    const char *pattern, *orientation;
    const char *frames[2];
} anndata_members[] = {
    {"X", "cells in rows, genes in columns", {"obs", "var"}},
    {"layers/*", "cells in rows, genes in columns", {"obs", "var"}},
    {"raw/X", "cells in rows, genes in columns", {"obs", "raw/var"}},
    {"raw.X", "cells in rows, genes in columns", {"obs", "raw.var"}},
    {"obsm/*", "cells in rows", {"obs", ""}},
    {"obs/*", "one for each cell", {"obs", ""}},
    {"obs/*/codes", "one for each cell", {"obs", ""}},
    {"obsp/*", "cells in rows and columns", {"obs", "obs"}},
    {"varm/*", "genes in rows", {"var", ""}},
    {"var/*", "one for each gene", {"var", ""}},
    {"varp/*", "genes in rows and columns", {"var", "var"}},
    {"raw/varm/*", "genes in rows", {"raw/var", ""}},
};

static convention anndata_convention(const char *path)
{
    convention found = {.name = "AnnData"};
    for (size_t i = 0; !found.orientation && i < PBD_COUNT(anndata_members); i++) {
        if (fnmatch(anndata_members[i].pattern, path, FNM_PATHNAME) != 0)
            continue;
        found.orientation = anndata_members[i].orientation;
        for (int d = 0; d < 2; d++)
            snprintf(found.labels[d].text, sizeof found.labels[d].text, "%s",
                     anndata_members[i].frames[d]);
    }
    return found;
}

static bool is_tenx(pbd_inspection *self, const char *path)
{
    return pbd_hdf5_has(self, pbd_hdf5_join(path, "barcodes").text);
}

static bool is_biom_table(pbd_inspection *self, const char *path)
{
    return pbd_hdf5_is_biom(self) &&
           (!strcmp(path, "observation/matrix") || !strcmp(path, "sample/matrix"));
}

/* Its name is NULL in a plain file. Cell Ranger has had "features" since version 3. */
static convention find_convention(pbd_inspection *self, const char *path)
{
    if (pbd_hdf5_is_anndata(self))
        return anndata_convention(path);
    if (is_biom_table(self, path))
        return (convention){"BIOM",
                            "observations in rows, samples in columns",
                            {{"observation/ids"}, {"sample/ids"}}};
    if (!is_tenx(self, path))
        return (convention){0};
    bool has_features = pbd_hdf5_has(self, pbd_hdf5_join(path, "features").text);
    return (convention){"10x",
                        "genes in rows, cells in columns",
                        {pbd_hdf5_join(path, has_features ? "features/name" : "gene_names"),
                         pbd_hdf5_join(path, "barcodes")}};
}

static bool find_sparse_shape(pbd_inspection *self, const char *path, pbd_hdf5_report *report)
{
    if (is_biom_table(self, path)) {
        report->encoding = *path == 'o' ? PBD_HDF5_CSR : PBD_HDF5_CSC;
        return pbd_hdf5_integer_attribute(self->file, "shape", report->shape, 2);
    }
    if (is_tenx(self, path)) {
        report->encoding = PBD_HDF5_CSC;
        hid_t shape = pbd_hdf5_open(self, pbd_hdf5_join(path, "shape").text);
        return H5Sget_simple_extent_npoints(H5Dget_space(shape)) == 2 &&
               H5Dread(shape, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, report->shape) >= 0;
    }
    hid_t group = pbd_hdf5_open(self, path);
    bool is_old = H5Aexists(group, "h5sparse_format") > 0;
    pbd_hdf5_name format =
        pbd_hdf5_text_attribute(group, is_old ? "h5sparse_format" : "encoding-type");
    report->encoding = strncmp(format.text, "csc", 3) == 0 ? PBD_HDF5_CSC : PBD_HDF5_CSR;
    return (report->encoding == PBD_HDF5_CSC || strncmp(format.text, "csr", 3) == 0) &&
           pbd_hdf5_integer_attribute(group, is_old ? "h5sparse_shape" : "shape", report->shape, 2);
}

static bool describe_dataset(pbd_inspection *self, const char *path, pbd_hdf5_storage *storage,
                             pbd_error *err)
{
    hid_t dataset;
    const char *field = pbd_hdf5_find_field(self, path, &dataset);
    return (field || (dataset = pbd_hdf5_require(self, path, err)) >= 0) &&
           (pbd_hdf5_find_storage(self, dataset, field, storage, err) ||
            pbd_fail_at(err, "%s", pbd_quote(pbd_cell_of(path)).text));
}

static bool describe_sparse(pbd_inspection *self, const char *path, pbd_hdf5_report *report,
                            pbd_error *err)
{
    static const char *const names[PBD_HDF5_PARTS] = {"data", "indices", "indptr"};
    if (!find_sparse_shape(self, path, report))
        return pbd_fail(err, PBD_INVALID,
                        "the sparse matrix %s does not give its shape and format as AnnData, 10x "
                        "or BIOM does",
                        pbd_quote(pbd_cell_of(path)).text);
    for (int i = 0; i < PBD_HDF5_PARTS; i++)
        if (!describe_dataset(self, pbd_hdf5_join(path, names[i]).text, &report->parts[i], err))
            return false;
    return true;
}

static bool copy_labels(pbd_inspection *self, const char *path, const convention *rules,
                        pbd_hdf5_report *report, pbd_error *err)
{
    const pbd_hdf5_storage *data = &report->parts[PBD_HDF5_DATA];
    bool is_dense = report->encoding == PBD_HDF5_DENSE;
    pbd_hdf5_name group = pbd_hdf5_join(PBD_HDF5_LABELS, path);
    for (int d = 0; d < (is_dense ? data->ndim : 2); d++) {
        char number[16];
        snprintf(number, sizeof number, "%d", d);
        pbd_hdf5_name place =
            rules->orientation && d < 2 ? rules->labels[d] : pbd_hdf5_join(group.text, number);
        if (!pbd_hdf5_copy_labels(self, place.text, is_dense ? data->shape[d] : report->shape[d],
                                  &report->labels[d], err))
            return false;
    }
    return !pbd_hdf5_integer_attribute(pbd_hdf5_open(self, path), "condensed_points",
                                       &report->points, 1) ||
           pbd_hdf5_copy_labels(self, pbd_hdf5_join(group.text, "points").text, report->points,
                                &report->point_labels, err);
}

/* AnnData 0.7 kept the categories of all columns in one group. */
static bool copy_categories(pbd_inspection *self, const char *path, pbd_hdf5_report *report,
                            pbd_error *err)
{
    pbd_hdf5_name place;
    if (fnmatch("obs/*/codes", path, FNM_PATHNAME) == 0)
        snprintf(place.text, sizeof place.text, "%.*s/categories", (int)(strrchr(path, '/') - path),
                 path);
    else if (fnmatch("obs/*", path, FNM_PATHNAME) == 0)
        place = pbd_hdf5_join("obs/__categories", strchr(path, '/') + 1);
    else
        return true;
    pbd_hdf5_name values = pbd_hdf5_join(place.text, "values");
    hid_t all = pbd_hdf5_open(self, pbd_hdf5_has(self, values.text) ? values.text : place.text);
    return !pbd_hdf5_is_dataset(all) ||
           pbd_hdf5_copy_labels(self, place.text, H5Sget_simple_extent_npoints(H5Dget_space(all)),
                                &report->categories, err);
}

static bool describe(pbd_inspection *self, pbd_hdf5_report *report, pbd_error *err)
{
    pbd_hdf5_name member;
    const char *path = member.text;
    if (!pbd_hdf5_choose_member(self, &member, err) ||
        !(pbd_hdf5_is_sparse(self, path) ? describe_sparse(self, path, report, err)
                                         : describe_dataset(self, path, report->parts, err)))
        return false;
    convention rules = find_convention(self, path);
    snprintf(report->summary, sizeof report->summary, "%s in %s%s%s%s",
             pbd_quote(pbd_cell_of(path)).text, rules.name ? rules.name : "HDF5",
             rules.name ? "'s HDF5" : "", rules.orientation ? ", " : "",
             rules.orientation ? rules.orientation : "");
    return copy_labels(self, path, &rules, report, err) && copy_categories(self, path, report, err);
}

void pbd_hdf5_inspect(const pbd_hdf5_request *request)
{
    pbd_hdf5_report report = {.is_complete = true};
    pbd_inspection self;
    pbd_error err;
    if (!pbd_inspection_open(&self, request, &err) || !describe(&self, &report, &err))
        report.error = err;
    (void)!pwrite(request->report, &report, sizeof report, 0);
}
