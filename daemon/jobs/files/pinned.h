/* Which files the workers may use: those inside the directories that a setting lists. A file is
 * checked and then used through one descriptor, so that no link can change in between (a
 * time-of-check to time-of-use race). */
#pragma once

#include "base/error.h"

#include <cjson/cJSON.h>
#include <limits.h>

typedef struct {
    int fd;              /* for close(); -1 if the file is not there */
    char path[32];       /* opens that descriptor's file */
    char real[PATH_MAX]; /* where the file is; empty if it is not there */
} pbd_pinned_file;

pbd_pinned_file pbd_pin_file(const char *path);

/* Whether it is the directory or lies below it. That is a path without links. */
bool pbd_pinned_is_under(const pbd_pinned_file *file, const char *directory);

/* The same for any of a setting's directories, of which there may be none. */
bool pbd_pinned_is_inside(const pbd_pinned_file *file, const cJSON *directories);
