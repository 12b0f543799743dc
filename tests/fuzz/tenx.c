/* The label files of a 10x folder. The input is the genes, and after a form feed the barcodes. */
#include "fuzz.h"

#include <fcntl.h>

static char folder[] = "/tmp/pbd-fuzz-XXXXXX";
static const char *const names[] = {"matrix.mtx", "features.tsv", "barcodes.tsv"};

static const char *path_of(const char *name)
{
    static char path[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void create(const char *name, const void *bytes, size_t size)
{
    int fd = open(path_of(name), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (!pbd_write_all(fd, bytes, size))
        abort();
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char matrix[] = "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 3\n";
    const uint8_t *cells = memchr(data, '\f', size);
    if (!cells)
        return 0;
    memset(strrchr(folder, '-') + 1, 'X', 6);
    if (!mkdtemp(folder))
        abort();
    create(names[0], matrix, sizeof matrix - 1);
    create(names[1], data, (size_t)(cells - data));
    create(names[2], cells + 1, (size_t)(data + size - cells - 1));
    pbd_error err;
    pbd_reader *reader = pbd_reader_open(folder, &(pbd_read_options){.budget = PBD_MIB}, &err);
    if (reader)
        copy_elements(reader);
    else
        check_message(&err);
    pbd_reader_close(reader);
    for (size_t i = 0; i < PBD_COUNT(names); i++)
        unlink(path_of(names[i]));
    rmdir(folder);
    return 0;
}
