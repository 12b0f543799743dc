/* Triangles, pairs and PHYLIP. The first byte chooses the type. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 0)
        read_as_file(data + 1, size - 1, (pbd_read_options){.distances = true}, data[0]);
    return 0;
}
