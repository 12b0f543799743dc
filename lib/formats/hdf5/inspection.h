/* Having libhdf5 inspect a file, in a process of its own. */
#pragma once

#include "formats/api/options.h"
#include "formats/hdf5/api/module.h"

/* Fills `report`, and opens `rest` as the file that it refers to. Close that even if this fails.
 * The report's texts are closed by a NUL, and its numbers are yet to be checked. */
bool pbd_hdf5_run_inspection(const pbd_source *file, const pbd_read_options *options,
                             pbd_hdf5_report *report, pbd_source *rest, pbd_error *err);

/* The error for a report that cannot be true. */
bool pbd_hdf5_fail_report(pbd_error *err);

/* Whether the extent lies within the source. */
static inline bool pbd_hdf5_is_within(pbd_hdf5_extent extent, const pbd_source *source)
{
    return extent.offset >= 0 && extent.size >= 0 && extent.size <= source->size - extent.offset;
}
