/* Whether a job fits in memory, with its inputs. */
#pragma once

#include "front/queue/job.h"

/* Fails if it would not fit even once `returning` bytes have come back from running jobs, and every
 * dataset that can has given way. */
bool pbd_admission_check(const pbd_job *job, int64_t returning, pbd_error *err);

/* Whether it fits now, if need be after datasets that are not in use have given way. */
bool pbd_admission_make_room(const pbd_job *job);

/* A bit for each input that must be loaded first. */
uint64_t pbd_admission_loads(const pbd_job *job);
