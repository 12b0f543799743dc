/* Axes with ticks at round numbers. */
#include "canvas.h"

#include <math.h>
#include <stdlib.h>

enum { TICK = 3, MOST_TICKS = 8, LEAST_GAP = 8 };

typedef struct {
    int count;
    double values[MOST_TICKS], width; /* of the widest text */
    char texts[MOST_TICKS][40];
} axis_ticks;

double pbd_axis_place(pbd_axis axis, double value)
{
    const double share = axis.high > axis.low ? (value - axis.low) / (axis.high - axis.low) : 0;
    return axis.from + (axis.to - axis.from) * fmin(1, fmax(0, share));
}

void pbd_axis_tick(pbd_canvas *canvas, pbd_axis_side side, double at, double place,
                   const char *text)
{
    const double out = side == PBD_LEFT ? -TICK : TICK;
    pbd_ink(canvas->cairo, PBD_BLACK);
    if (side == PBD_BELOW) {
        pbd_canvas_line(canvas, place, at, place, at + out);
        pbd_canvas_text(canvas, place, at + out + 8, PBD_MIDDLE, false, text);
    } else {
        pbd_canvas_line(canvas, at, place, at + out, place);
        pbd_canvas_text(canvas, at + 2 * out, place, side == PBD_LEFT ? PBD_END : PBD_START, false,
                        text);
    }
}

void pbd_axis_title(pbd_canvas *canvas, pbd_axis axis, pbd_axis_side side, double at,
                    double tick_width, const char *title)
{
    const double middle = (axis.from + axis.to) / 2;
    pbd_ink(canvas->cairo, PBD_BLACK);
    if (side == PBD_BELOW) {
        pbd_canvas_line(canvas, axis.from, at, axis.to, at);
        pbd_canvas_text(canvas, middle, at + 27, PBD_MIDDLE, false, title);
    } else {
        pbd_canvas_line(canvas, at, axis.from, at, axis.to);
        if (title)
            pbd_canvas_text(canvas, at - tick_width - 17, middle, PBD_MIDDLE, true, title);
    }
}

/* All ticks of an axis have the same decimals, and if they are very large or small, one exponent.
 */
static void write_tick(char *text, size_t size, double value, double greatest, int step_exponent)
{
    const int lead = (int)floor(log10(greatest)), exponent = lead > 6 || lead < -4 ? lead : 0;
    const int used =
        snprintf(text, size, "%s%.*f", value < 0 ? "−" : "", (int)fmax(0, exponent - step_exponent),
                 fabs(value) / pow(10, exponent));
    if (exponent && value == 0)
        snprintf(text, size, "0");
    else if (exponent)
        snprintf(text + used, size - (size_t)used, "e%s%d", exponent < 0 ? "−" : "", abs(exponent));
}

/* The step is 1, 2 or 5 times a power of ten, and cuts the axis into at most so many parts. */
static axis_ticks ticks_within(pbd_axis axis, int parts)
{
    axis_ticks ticks = {0};
    const double least = (axis.high - axis.low) / parts;
    const double greatest = fmax(fabs(axis.low), fabs(axis.high));
    if (isfinite(least) && least > 1e-15 * greatest && least > 1e-300) {
        const int exponent = (int)floor(log10(least));
        const double power = pow(10, exponent), digit = least / power;
        const double step = power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
        for (double value;
             ticks.count < MOST_TICKS &&
             (value = (ceil(axis.low / step) + ticks.count) * step) <= axis.high + step * 1e-9;
             ticks.values[ticks.count++] = value)
            write_tick(ticks.texts[ticks.count], sizeof *ticks.texts, value, greatest,
                       exponent + (digit > 5));
    } else if (isfinite(axis.low)) {
        snprintf(ticks.texts[0], sizeof *ticks.texts, "%g", axis.low);
        ticks.values[ticks.count++] = axis.low;
    }
    for (int i = 0; i < ticks.count; i++)
        ticks.width = fmax(ticks.width, pbd_text_width(ticks.texts[i], PBD_FONT));
    return ticks;
}

/* As many as have room side by side. */
static axis_ticks find_ticks(pbd_axis axis, pbd_axis_side side)
{
    for (int parts = MOST_TICKS - 1;; parts--) {
        const axis_ticks ticks = ticks_within(axis, parts);
        if (side != PBD_BELOW || ticks.count < 2 || parts == 1 ||
            fabs(pbd_axis_place(axis, ticks.values[1]) - pbd_axis_place(axis, ticks.values[0])) >=
                ticks.width + LEAST_GAP)
            return ticks;
    }
}

double pbd_ticks_width(pbd_axis axis, pbd_axis_side side)
{
    return find_ticks(axis, side).width;
}

void pbd_axis_draw(pbd_canvas *canvas, pbd_axis axis, pbd_axis_side side, double at,
                   const char *title)
{
    const axis_ticks ticks = find_ticks(axis, side);
    pbd_axis_title(canvas, axis, side, at, ticks.width, title);
    for (int i = 0; i < ticks.count; i++)
        pbd_axis_tick(canvas, side, at, pbd_axis_place(axis, ticks.values[i]), ticks.texts[i]);
}
