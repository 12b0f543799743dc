/* Tells systemd how the service is doing, if systemd started it. */
#pragma once

/* Sends one assignment of sd_notify(3), such as "READY=1". */
__attribute__((format(printf, 1, 2))) void pbd_notify(const char *format, ...);
