/* Runs jobs a step at a time, as the front end orders. */
#pragma once

#include "orders.pb-c.h"

/* Each runs one step, and reports if this is the team's first worker. The job keeps the order that
 * starts it. */
void pbd_runner_start(Pbd__Order *order);
void pbd_runner_step(const Pbd__Order *order);
