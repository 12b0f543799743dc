/* Times as people write them. */
#include "pictures/api/figures.h"

#include <stdio.h>

pbd_duration_text pbd_duration(double seconds)
{
    static const char *const units[] = {"s", "ms", "µs", "ns"};
    int unit = 0;
    for (; unit < 3 && seconds > 0 && seconds < 0.9995; unit++)
        seconds *= 1000;
    pbd_duration_text result;
    snprintf(result.text, sizeof result.text, "%.4g %s", seconds, units[unit]);
    return result;
}
