/* Opening the groups, datasets and attributes of a file that is being inspected, and nothing
 * outside it. The process ends with the inspection, so handles are closed only within loops. */
#pragma once

#include "base/error.h"
#include "formats/hdf5/api/module.h"

#include <hdf5.h>

typedef struct {
    const pbd_hdf5_request *request;
    hid_t file, links;
    int64_t reported; /* bytes of the report so far */
    double expanded;  /* bytes that count against the budget */
    /* Why an object that exists was not opened; NULL if there was none such. */
    const char *refusal;
} pbd_inspection;

typedef struct {
    char text[1024];
} pbd_hdf5_name;

/* "group/name". */
pbd_hdf5_name pbd_hdf5_join(const char *group, const char *name);

bool pbd_inspection_open(pbd_inspection *self, const pbd_hdf5_request *request, pbd_error *err);

/* Negative if there is none, or if it lies in another file. With `err`, that is an error. */
hid_t pbd_hdf5_open(pbd_inspection *self, const char *path);
hid_t pbd_hdf5_require(pbd_inspection *self, const char *path, pbd_error *err);
bool pbd_hdf5_has(pbd_inspection *self, const char *path);

static inline bool pbd_hdf5_is_dataset(hid_t object)
{
    return H5Iget_type(object) == H5I_DATASET;
}

/* Empty unless the attribute is one string. */
pbd_hdf5_name pbd_hdf5_text_attribute(hid_t object, const char *name);

/* Fails unless the attribute is so many integers. */
bool pbd_hdf5_integer_attribute(hid_t object, const char *name, int64_t *values, int count);

/* Counts the bytes that a dataset expands to, unless the file holds as many. */
bool pbd_inspection_claim(pbd_inspection *self, hid_t dataset, double bytes, pbd_error *err);

/* Allows the processor time for a next step over so many bytes. The process ends if it takes
 * longer, since a damaged file can send libhdf5 round a loop. */
void pbd_inspection_allow(int64_t bytes);

/* Adds to the report, and to the extent, which starts zeroed. */
bool pbd_inspection_append(pbd_inspection *self, pbd_hdf5_extent *extent, const void *bytes,
                           int64_t size, pbd_error *err);

/* Fails with the cause of libhdf5's last error. */
bool pbd_hdf5_fail_damaged(pbd_error *err);
