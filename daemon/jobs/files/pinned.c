/* A descriptor that only locates a file (O_PATH) pins it, and procfs tells where it is. */
#include "jobs/files/pinned.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

pbd_pinned_file pbd_pin_file(const char *path)
{
    pbd_pinned_file file = {.fd = open(path, O_PATH | O_CLOEXEC)};
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    (void)!readlink(file.path, file.real, sizeof file.real - 1);
    return file;
}

bool pbd_pinned_is_under(const pbd_pinned_file *file, const char *directory)
{
    const char *real = file->real;
    size_t length = strlen(directory);
    return *real && strncmp(real, directory, length) == 0 &&
           (length == 1 || real[length] == '/' || !real[length]);
}

bool pbd_pinned_is_inside(const pbd_pinned_file *file, const cJSON *directories)
{
    for (const cJSON *dir = directories ? directories->child : NULL; dir; dir = dir->next)
        if (pbd_pinned_is_under(file, dir->valuestring))
            return true;
    return false;
}
