/* Which clients and daemons work together: those whose releases agree in their first two numbers.
 * Between others, protobuf would skip the fields that one side does not know, and a result could be
 * silently wrong. Hello, Status and Stop never change their meaning, and pass between any two. */
#pragma once

#include "base/error.h"
#include "pbd.pb-c.h"

/* As a peer states it, such as "0.2.0". Empty if it states none. */
typedef struct {
    char text[24];
} pbd_release_name;

pbd_release_name pbd_release_from(const char *stated);

/* Fails, and says which side to update and how, unless the two work together. */
bool pbd_release_check(const char *client, const char *daemon, pbd_error *err);

bool pbd_request_suits_any_release(const Pbd__Request *request);
