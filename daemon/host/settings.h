/* The daemon's settings. The supervisor reads them from a JSON file and the command line, and hands
 * them to every rank as JSON again. docs/daemon.md describes each. */
#pragma once

#include "base/error.h"

#include <cjson/cJSON.h>

enum { PBD_MOST_WORKERS = 65536 };

/* Zero or NULL means that a setting without a default was not given. Paths are absolute. */
typedef struct {
    cJSON *json; /* what was given; the texts below point into it */
    int64_t workers;
    int64_t memory;
    const char *hostfile;
    const char *listen;
    const char *bind_address;
    const char *token_file;
    const char *certificate_file;
    const char *metrics;
    const char *plugin_dir;
    const cJSON *data_dirs;  /* an array of paths without links */
    bool data_dirs_writable; /* by all clients, and not only by the owner */
    int64_t hang_seconds, drain_seconds, result_seconds;
    int64_t step_milliseconds;
} pbd_settings;

#define PBD_DEFAULT_SETTINGS                                                                       \
    {                                                                                              \
        .hang_seconds = 30, .drain_seconds = 10, .result_seconds = 24 * 3600,                      \
        .step_milliseconds = 25                                                                    \
    }

/* Each adds to the settings, and overrides what is there. Relative paths start from the file's
 * directory, or else from the current one. */
bool pbd_settings_read(pbd_settings *settings, const char *path, pbd_error *err);
bool pbd_settings_parse(pbd_settings *settings, const char *json, pbd_error *err);
bool pbd_settings_set(pbd_settings *settings, const char *key, const char *text, pbd_error *err);

void pbd_settings_free(pbd_settings *settings);
