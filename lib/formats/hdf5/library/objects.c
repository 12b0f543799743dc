/* Every object is opened by pbd_hdf5_open, which is what keeps an inspection within its file. */
#include "formats/hdf5/library/objects.h"

#include "base/arithmetic.h"
#include "formats/bytes/sink.h"
#include "formats/hdf5/library/driver.h"
#include "formats/text/utf8.h"

#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

pbd_hdf5_name pbd_hdf5_join(const char *group, const char *name)
{
    pbd_hdf5_name path;
    snprintf(path.text, sizeof path.text, "%.700s/%.300s", group, name);
    return path;
}

// NOLINTBEGIN(readability-non-const-parameter): libhdf5 sets the signature
static herr_t refuse_link(const char *parent_file, const char *parent_group, const char *file,
                          const char *object, unsigned *flags, hid_t access, void *inspection)
{
    (void)parent_file, (void)parent_group, (void)file, (void)object, (void)flags, (void)access;
    ((pbd_inspection *)inspection)->refusal = "is an external link";
    return -1;
}
// NOLINTEND(readability-non-const-parameter)

bool pbd_inspection_open(pbd_inspection *self, const pbd_hdf5_request *request, pbd_error *err)
{
    *self = (pbd_inspection){request, .reported = sizeof(pbd_hdf5_report)};
    pbd_inspection_allow(0);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    self->links = H5Pcreate(H5P_LINK_ACCESS);
    if (H5PLset_loading_state(0) < 0 || H5Pset_elink_cb(self->links, refuse_link, self) < 0 ||
        lseek(request->report, self->reported, SEEK_SET) < 0)
        return pbd_fail(err, PBD_SYSTEM, "cannot set up libhdf5");
    self->file = pbd_hdf5_open_source(
        (pbd_source){.fd = request->file, .start = request->start, .size = request->size});
    return self->file >= 0 || pbd_hdf5_fail_damaged(err);
}

/* This comes before all else: even asking for the shape of a virtual dataset opens its sources. */
static const char *find_refusal(hid_t dataset)
{
    hid_t creation = H5Dget_create_plist(dataset);
    const char *refusal = H5Pget_layout(creation) == H5D_VIRTUAL ? "is a virtual dataset"
                          : H5Pget_external_count(creation) > 0  ? "has external storage"
                                                                 : NULL;
    H5Pclose(creation);
    return refusal;
}

hid_t pbd_hdf5_open(pbd_inspection *self, const char *path)
{
    self->refusal = NULL;
    pbd_inspection_allow(0);
    hid_t object = H5Oopen(self->file, path, self->links);
    if (object < 0 || !pbd_hdf5_is_dataset(object) || !(self->refusal = find_refusal(object)))
        return object;
    H5Oclose(object);
    return H5I_INVALID_HID;
}

hid_t pbd_hdf5_require(pbd_inspection *self, const char *path, pbd_error *err)
{
    hid_t object = pbd_hdf5_open(self, path);
    if (object >= 0)
        return object;
    pbd_excerpt name = pbd_quote(pbd_cell_of(path));
    if (self->refusal)
        pbd_error_set(err, PBD_INVALID,
                      "%s %s, and pbd follows nothing out of a file: read the file that holds the "
                      "data",
                      name.text, self->refusal);
    else if (pbd_hdf5_has(self, path))
        pbd_error_set(err, PBD_INVALID,
                      "%s is damaged, or too new for libhdf5 %d.%d: if h5py reads it, write it "
                      "again with libver=\"earliest\"",
                      name.text, H5_VERS_MAJOR, H5_VERS_MINOR);
    else
        pbd_error_set(err, PBD_INVALID, "%s is missing or damaged", name.text);
    return object;
}

bool pbd_hdf5_has(pbd_inspection *self, const char *path)
{
    return H5Lexists(self->file, path, self->links) > 0;
}

static hid_t open_attribute(hid_t object, const char *name, H5T_class_t class, int count)
{
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    return H5Tget_class(H5Aget_type(attribute)) == class &&
                   H5Sget_simple_extent_npoints(H5Aget_space(attribute)) == count
               ? attribute
               : H5I_INVALID_HID;
}

pbd_hdf5_name pbd_hdf5_text_attribute(hid_t object, const char *name)
{
    pbd_hdf5_name value = {""};
    hid_t attribute = open_attribute(object, name, H5T_STRING, 1), type = H5Aget_type(attribute);
    char *text = NULL;
    if (H5Tis_variable_str(type) > 0 && H5Aread(attribute, type, &text) >= 0 && text)
        snprintf(value.text, sizeof value.text, "%s", text);
    else if (H5Tis_variable_str(type) == 0 && H5Tget_size(type) < sizeof value.text)
        H5Aread(attribute, type, value.text);
    return value;
}

bool pbd_hdf5_integer_attribute(hid_t object, const char *name, int64_t *values, int count)
{
    return H5Aread(open_attribute(object, name, H5T_INTEGER, count), H5T_NATIVE_INT64, values) >= 0;
}

bool pbd_inspection_claim(pbd_inspection *self, hid_t dataset, double bytes, pbd_error *err)
{
    hsize_t stored = H5Dget_storage_size(dataset);
    if ((bytes <= (double)stored && stored <= (hsize_t)self->request->size) ||
        pbd_check_expansion(self->expanded += bytes, self->request->budget, err))
        return true;
    pbd_error_append(err, ", with h5repack -f NONE");
    return false;
}

void pbd_inspection_allow(int64_t bytes)
{
    struct itimerval timer = {.it_value.tv_sec = 10 + bytes / PBD_MIB};
    setitimer(ITIMER_PROF, &timer, NULL);
}

bool pbd_inspection_append(pbd_inspection *self, pbd_hdf5_extent *extent, const void *bytes,
                           int64_t size, pbd_error *err)
{
    extent->offset = extent->size ? extent->offset : self->reported;
    extent->size += size;
    self->reported += size;
    return pbd_write_all(self->request->report, bytes, (size_t)size) ||
           pbd_fail(err, PBD_SYSTEM, "cannot keep a copy: %m; set TMPDIR to another folder");
}

static herr_t append_cause(unsigned depth, const H5E_error2_t *error, void *err)
{
    char cause[160];
    size_t size = 0;
    for (const char *at = error->desc; at && *at >= ' ' && *at <= '~' && size + 1 < sizeof cause;)
        cause[size++] = *at++;
    cause[size] = '\0';
    if (depth == 0 && size)
        pbd_error_append(err, " (%s)", cause);
    return 0;
}

bool pbd_hdf5_fail_damaged(pbd_error *err)
{
    pbd_error_set(err, PBD_INVALID, "the HDF5 file is damaged, or too new for libhdf5 %d.%d",
                  H5_VERS_MAJOR, H5_VERS_MINOR);
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, append_cause, err);
    return false;
}
