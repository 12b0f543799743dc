/* Features are matched by place. Other names may be another spelling, but the same names in another
 * order would give distances between unlike things. */
#pragma once

#include "base/error.h"

/* Each side has `count` labels or none. For the message, `noun` says what they name, and `other`
 * whose the second ones are. */
bool pbd_check_order(pbd_labels x, pbd_labels y, int64_t count, const char *noun, const char *other,
                     pbd_error *err);
