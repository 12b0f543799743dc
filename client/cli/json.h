/* Output for scripts. */
#pragma once

#include "command.h"

#include <cjson/cJSON.h>

/* --json */
extern const pbd_option pbd_json_options[];

/* cJSON's own numbers lose digits. */
void pbd_json_add_integer(cJSON *object, const char *key, int64_t value);
void pbd_json_add_number(cJSON *object, const char *key, double finite);

/* What `info`, `ls` and `put` say of a dataset. */
cJSON *pbd_json_dataset(const pbd_dataset *dataset);

/* On one line; then frees the value. */
void pbd_json_print(cJSON *value);
