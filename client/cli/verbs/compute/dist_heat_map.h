/* pbdctl dist with a picture as its output. */
#pragma once

#include "jobs/job.h"

/* Refuses the options that need a heat map if there is none, and those that do not go with one. */
bool pbd_heat_map_check(const pbd_command *command, pbd_error *err);

bool pbd_distances_draw(pbd_verb_job *job, pbd_error *err);
