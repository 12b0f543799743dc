/* What every target shares: its input as a file, read to the end and written out again. */
#pragma once

#include "base/arithmetic.h"
#include "formats/formats.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A message is there, and is safe to print. Its only further lines are advice. */
static inline void check_message(const pbd_error *err)
{
    if (err->code == PBD_OK || !*err->message || strpbrk(err->message, "\x1b\r"))
        abort();
    for (const char *line = err->message; (line = strchr(line, '\n')); line++)
        if (strncmp(line, "\nTo read ", 9) != 0 && strncmp(line, "\n  --", 5) != 0)
            abort();
}

static inline void copy_elements(pbd_reader *reader)
{
    enum { PIECE = 37, MOST = 4096 }; /* a sparse file may stand for any number of elements */
    const pbd_array *array = pbd_reader_array(reader);
    pbd_error err;
    if (!pbd_array_check(array, &err))
        abort();
    pbd_writer *writer = pbd_writer_open("/dev/null", array, &(pbd_write_options){0}, &err);
    int64_t elements[PIECE];
    for (int64_t left = pbd_min(pbd_array_count(array), MOST); left > 0; left -= PIECE) {
        if (!pbd_reader_read(reader, elements, pbd_min(left, PIECE), &err)) {
            check_message(&err);
            break;
        }
        if (writer && !pbd_writer_write(writer, elements, pbd_min(left, PIECE), &err))
            abort();
    }
    pbd_writer_close(writer);
}

/* `type_choice` picks a type to convert to, or none. */
static inline void read_as_file(const void *data, size_t size, pbd_read_options options,
                                uint8_t type_choice)
{
    int fd = memfd_create("input", 0);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    options.has_type = type_choice % 8 < PBD_TYPES;
    options.type = (pbd_type)(type_choice % PBD_TYPES);
    options.budget = PBD_MIB;
    pbd_error err;
    pbd_reader *reader = pbd_reader_open(path, &options, &err);
    if (reader)
        copy_elements(reader);
    else
        check_message(&err);
    pbd_reader_close(reader);
    close(fd);
}
