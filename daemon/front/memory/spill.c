/* The file only grows at its end. Labels that are freed leave a hole in it, and it starts over when
 * none are left. */
#include "front/memory/spill.h"

#include "base/clock.h"
#include "front/memory/shared_labels.h"
#include "host/home.h"
#include "proto/address.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <uv.h>

/* Addresses are set aside once, for far more than will be written, so that no label ever moves. */
static const int64_t addresses = (int64_t)1 << 40;

static int fd = -1;
static char *mapped;
static int64_t end, live; /* bytes that have been written, and those of them that are in use */
static uv_prepare_t between_turns;

static void let_pages_go(uv_prepare_t *handle)
{
    static double last;
    (void)handle;
    if (end == 0 || pbd_now() - last < 2e-3)
        return;
    madvise(mapped, (size_t)end, MADV_DONTNEED);
    last = pbd_now();
}

static bool open_file(void)
{
    pbd_path path = pbd_home_file("labels-XXXXXX");
    if ((fd = mkostemp(path.text, O_CLOEXEC)) < 0)
        return false;
    unlink(path.text);
    void *memory = mmap(NULL, (size_t)addresses, PROT_READ, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        close(fd);
        return false;
    }
    mapped = memory;
    uv_prepare_init(uv_default_loop(), &between_turns);
    uv_prepare_start(&between_turns, let_pages_go);
    return true;
}

bool pbd_spill_labels(pbd_array *array)
{
    if ((!mapped && !open_file()) || end + pbd_array_label_bytes(array) > addresses)
        return false;
    pbd_array spilled = *array;
    int64_t next = end;
    for (int i = 0; i < PBD_AXES(array); i++) {
        pbd_labels *labels = &PBD_AXIS(&spilled, i)->labels;
        if (labels->size > 0 &&
            pwrite(fd, labels->text, labels->size, next) != (ssize_t)labels->size) {
            (void)!ftruncate(fd, end);
            return false;
        }
        labels->text = labels->size > 0 ? mapped + next : NULL;
        next += (int64_t)labels->size;
    }
    pbd_labels_let_go(array);
    *array = spilled;
    live += next - end;
    end = next;
    return true;
}

void pbd_spill_free(pbd_array *array)
{
    for (int i = 0; i < PBD_AXES(array); i++) {
        const pbd_labels *labels = &PBD_AXIS(array, i)->labels;
        if (labels->size > 0)
            fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, labels->text - mapped,
                      (off_t)labels->size);
        live -= (int64_t)labels->size;
    }
    if (live == 0 && ftruncate(fd, 0) == 0)
        end = 0;
    *array = pbd_array_unlabelled(array);
}
