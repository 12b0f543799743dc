/* Which files the job may read: those inside data_dirs, and those that the daemon's owner lends. */
#pragma once

#include "jobs/api/job.h"
#include "jobs/files/pinned.h"

/* Pins the file or folder that the request names, and fails unless it may be read. Close the
 * descriptor also then, if there is one. */
bool pbd_load_pin(const Pbd__Load *spec, pbd_pinned_file *file, pbd_error *err);

/* Opens a file or a folder inside data_dirs for reading. The path is absolute. -1 on failure. */
int pbd_load_open_inside(const char *path, pbd_error *err);
