/* The export of hdf5.so. */
#include "base/module.h"
#include "formats/hdf5/library/library.h"

PBD_MODULE_EXPORT const pbd_hdf5_module pbd_module_hdf5 = {pbd_hdf5_inspect, pbd_hdf5_allocate};
