/* Reading a JSON object. cJSON alone would cut a string at a NUL and let a key repeat. */
#pragma once

#include "base/error.h"

#include <cjson/cJSON.h>

/* Both are for cJSON_Delete. `text[size]` is a NUL. */
cJSON *pbd_json_parse(const char *text, size_t size, pbd_error *err);

/* "-" is standard input. Messages leave out the path. */
cJSON *pbd_json_read(const char *path, int64_t most_bytes, pbd_error *err);
