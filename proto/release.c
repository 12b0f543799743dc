/* Compares the releases of a client and a daemon. */
#include "proto/release.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

pbd_release_name pbd_release_from(const char *stated)
{
    pbd_release_name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strspn(stated, "0123456789."), stated);
    return name;
}

typedef struct {
    long major, minor;
} series;

static series series_of(const char *release)
{
    char *rest;
    long major = strtol(release, &rest, 10);
    return (series){major, *rest == '.' ? strtol(rest + 1, NULL, 10) : 0};
}

bool pbd_release_check(const char *client, const char *daemon, pbd_error *err)
{
    series asks = series_of(client), serves = series_of(daemon);
    if (asks.major == serves.major && asks.minor == serves.minor)
        return true;
    if (asks.major != serves.major ? asks.major > serves.major : asks.minor > serves.minor)
        return pbd_fail(err, PBD_DENIED,
                        "this client is pbd %s, and the running daemon is %s. On the daemon's "
                        "host, install pbd %s if it is not there yet, let the jobs end, and run "
                        "\"pbdctl stop\" and then \"pbdctl start\". Named datasets are kept, "
                        "unless they are scratch",
                        client, *daemon ? daemon : "older", client);
    return pbd_fail(err, PBD_DENIED,
                    "the daemon is pbd %s, and this client is %s. Install the client of pbd %s, "
                    "and restart R or Python, or compile a C program again. A client of your own "
                    "states its release in Hello: see \"Upgrading\" in pbd's install.md",
                    daemon, *client ? client : "older", daemon);
}

bool pbd_request_suits_any_release(const Pbd__Request *request)
{
    return request->body_case == PBD__REQUEST__BODY_HELLO ||
           request->body_case == PBD__REQUEST__BODY_STATUS ||
           request->body_case == PBD__REQUEST__BODY_STOP;
}
