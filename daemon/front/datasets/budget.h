/* The memory that datasets and running jobs may take, on all workers together. */
#pragma once

#include "base/error.h"

/* A limit of 0 means four fifths of what the workers' hosts have. */
void pbd_budget_open(int64_t limit);

int64_t pbd_budget_limit(void);
int64_t pbd_budget_used(void);

/* Whether `bytes` would fit once `returning` bytes are given back. The error says what is free. */
bool pbd_budget_check(const char *what, int64_t bytes, int64_t returning, pbd_error *err);

/* Negative to give back. */
void pbd_budget_charge(int64_t bytes);
