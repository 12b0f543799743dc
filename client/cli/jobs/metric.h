/* The options of the verbs that measure distances: the metric, and --by. Their job's message must
 * have the fields `metric` and `by_columns`. */
#pragma once

#include "jobs/job.h"

/* A metric's parameter is the job's last input, so list these after other options with arrays. */
extern const pbd_option pbd_metric_option_list[];

/* The points of an input, with their labels: its rows or, with --by, its columns; or those whose
 * distances it holds. There are none for a plain list of distances, which only the daemon counts.
 */
pbd_dim pbd_points_of(const pbd_command *command, const pbd_array *x);

/* Checks those that are given, and sets `by_columns`. */
bool pbd_metric_read(pbd_verb_job *job, pbd_error *err);
