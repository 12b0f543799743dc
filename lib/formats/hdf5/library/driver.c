/* In most versions, libhdf5 tells a chunk's address only by walking the index from its start, which
 * takes quadratic time over a dataset. To read a chunk, it searches the index. So it is asked to
 * read the chunk, and this driver notes which bytes it wants. */
#include "formats/hdf5/library/driver.h"

#include "base/arithmetic.h"

#include <string.h>

static struct {
    H5FD_t handle;
    pbd_source source;
    haddr_t end;             /* of the addresses in use, as libhdf5 has set it */
    pbd_hdf5_extent *wanted; /* unless NULL, it takes a read of raw data */
} file;

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t limit)
{
    (void)name, (void)flags, (void)access, (void)limit;
    return &file.handle;
}

static herr_t close_file(H5FD_t *handle)
{
    (void)handle;
    return 0;
}

static haddr_t get_end(const H5FD_t *handle, H5FD_mem_t type)
{
    (void)handle, (void)type;
    return file.end;
}

static herr_t set_end(H5FD_t *handle, H5FD_mem_t type, haddr_t end)
{
    (void)handle, (void)type;
    file.end = end;
    return 0;
}

static haddr_t get_size(const H5FD_t *handle, H5FD_mem_t type)
{
    (void)handle, (void)type;
    return (haddr_t)file.source.size;
}

/* libhdf5 may read ahead of the file's end, and expects zeros there. */
static herr_t read_bytes(H5FD_t *handle, H5FD_mem_t type, hid_t transfer, haddr_t address,
                         size_t size, void *bytes)
{
    (void)handle, (void)transfer;
    if (address > INT64_MAX || size > INT64_MAX)
        return -1;
    if (file.wanted && type == H5FD_MEM_DRAW) {
        *file.wanted = (pbd_hdf5_extent){(int64_t)address, (int64_t)size};
        return 0;
    }
    int64_t held = pbd_max(0, pbd_min((int64_t)size, file.source.size - (int64_t)address));
    memset((char *)bytes + held, 0, size - (size_t)held);
    return pbd_source_read(&file.source, (int64_t)address, bytes, held, &(pbd_error){0}) ? 0 : -1;
}

static herr_t refuse_write(H5FD_t *handle, H5FD_mem_t type, hid_t transfer, haddr_t address,
                           size_t size, const void *bytes)
{
    (void)handle, (void)type, (void)transfer, (void)address, (void)size, (void)bytes;
    return -1;
}

hid_t pbd_hdf5_open_source(pbd_source source)
{
    static const H5FD_class_t driver = {
#ifdef H5FD_CLASS_VERSION
        .version = H5FD_CLASS_VERSION,
        .value = H5_VFD_RESERVED, /* the first number that is not libhdf5's own */
#endif
        .name = "pbd",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_WEAK,
        .open = open_file,
        .close = close_file,
        .get_eoa = get_end,
        .set_eoa = set_end,
        .get_eof = get_size,
        .read = read_bytes,
        .write = refuse_write,
    };
    file.source = source;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    return H5Pset_driver(access, H5FDregister(&driver), NULL) < 0
               ? H5I_INVALID_HID
               : H5Fopen("the file", H5F_ACC_RDONLY, access);
}

bool pbd_hdf5_find_chunk(hid_t dataset, const hsize_t *corner, pbd_hdf5_extent *extent,
                         uint32_t *mask)
{
    char untouched;
    *extent = (pbd_hdf5_extent){0};
    file.wanted = extent;
#if H5_VERS_MAJOR >= 2
    size_t room = SIZE_MAX; /* it would not ask the driver for a chunk that does not fit */
    herr_t status = H5Dread_chunk2(dataset, H5P_DEFAULT, corner, mask, &untouched, &room);
#else
    herr_t status = H5Dread_chunk(dataset, H5P_DEFAULT, corner, mask, &untouched);
#endif
    file.wanted = NULL;
    return status >= 0 && extent->size > 0;
}
