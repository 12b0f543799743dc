/* Axes with ticks at round numbers, and the colours with their legends. */
#include "base/arithmetic.h"
#include "canvas.h"
#include "terminal/labels.h"

#include <math.h>

enum { TICK = 3, MOST_TICKS = 8, SHADES = 253, MISSING = 0xc8c8c8, BAR = 10 };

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
                    const char *title)
{
    const double middle = (axis.from + axis.to) / 2;
    pbd_ink(canvas->cairo, PBD_BLACK);
    if (side == PBD_BELOW) {
        pbd_canvas_line(canvas, axis.from, at, axis.to, at);
        pbd_canvas_text(canvas, middle, at + 27, PBD_MIDDLE, false, title);
    } else {
        pbd_canvas_line(canvas, at, axis.from, at, axis.to);
        if (title)
            pbd_canvas_text(canvas, at - 54, middle, PBD_MIDDLE, true, title);
    }
}

void pbd_axis_draw(pbd_canvas *canvas, pbd_axis axis, pbd_axis_side side, double at,
                   const char *title)
{
    pbd_axis_title(canvas, axis, side, at, title);
    const double least = (axis.high - axis.low) / (MOST_TICKS - 1);
    const double power = pow(10, floor(log10(least))), digit = least / power;
    const double step = power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
    for (int i = 0; i < (least > 0 ? MOST_TICKS : 1); i++) {
        const double value = least > 0 ? (ceil(axis.low / step) + i) * step : axis.low;
        char text[32];
        snprintf(text, sizeof text, "%.*g", least > 0 && fabs(value) > 1e4 * step ? 10 : 6, value);
        if (isfinite(value) && value <= axis.high + least * 1e-9)
            pbd_axis_tick(canvas, side, at, pbd_axis_place(axis, value), text);
    }
}

/* The first six are Okabe and Ito's, which the colour-blind can tell apart. */
uint32_t pbd_group_colour(int64_t group)
{
    static const uint32_t colours[PBD_MOST_COLOURS] = {
        0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x882255,
        0x999933, 0x332288, 0x000000, 0x8c564b, 0x7fdfc0, 0xe8d840, 0xa060e0,
        0xff9c90, 0x1c5c20, 0xe01878, 0xa0a0a0, 0x80d030, 0xc8b8f0};
    return colours[group % PBD_MOST_COLOURS];
}

/* Lightness rises steadily, so the scale holds in grey and for the colour-blind. */
static uint32_t shade_colour(int shade)
{
    static const int stops[][3] = {
        {16, 18, 66}, {42, 78, 150}, {38, 148, 150}, {134, 204, 104}, {255, 244, 150}};
    const int place = shade * ((int)PBD_COUNT(stops) - 1), stop = place / SHADES;
    const int past = place % SHADES;
    uint32_t colour = 0;
    for (int i = 0; i < 3; i++)
        colour =
            colour << 8 |
            (uint32_t)((stops[stop][i] * (SHADES - past) + stops[stop + 1][i] * past) / SHADES);
    return colour;
}

uint32_t pbd_colour_of(const pbd_colouring *colouring, double value)
{
    const pbd_axis shades = {colouring->low, colouring->high, 0.5, SHADES - 0.5};
    return colouring->group_count ? pbd_group_colour((int64_t)value)
           : isfinite(value)      ? shade_colour((int)pbd_axis_place(shades, value))
                                  : MISSING;
}

double pbd_legend_width(const pbd_colouring *colouring)
{
    if (!colouring->values)
        return 0;
    const double names = pbd_labels_width(colouring->groups, colouring->group_count, PBD_FONT);
    return 8 + fmax(pbd_labels_width(&colouring->title, 1, PBD_FONT),
                    BAR + 6 + (colouring->group_count ? names : 60));
}

double pbd_legend_height(const pbd_colouring *colouring)
{
    return PBD_LEGEND_ROW * (colouring->group_count + 2) +
           (colouring->values && !colouring->group_count ? PBD_SCALE_HEIGHT : 0);
}

void pbd_legend_draw(pbd_canvas *canvas, const pbd_colouring *colouring, double x, double y)
{
    if (!colouring->values)
        return;
    pbd_canvas_text(canvas, x, y + 4, PBD_START, false, pbd_show_label(colouring->title).text);
    y += 4 + PBD_LEGEND_ROW;
    for (int group = 0; group < colouring->group_count; group++, y += PBD_LEGEND_ROW) {
        pbd_ink(canvas->cairo, pbd_group_colour(group));
        pbd_dot(canvas->cairo, x + 4, y, 3.5);
        pbd_canvas_text(canvas, x + BAR + 3, y, PBD_START, false,
                        pbd_show_label(colouring->groups[group]).text);
    }
    if (colouring->group_count)
        return;
    /* Each shade covers the top of the one before, so that no seams show. */
    for (int shade = 0; shade < SHADES; shade++) {
        pbd_ink(canvas->cairo, shade_colour(shade));
        pbd_canvas_box(canvas, x, y, BAR, PBD_SCALE_HEIGHT * (1 - (double)shade / SHADES));
    }
    pbd_axis_draw(canvas, (pbd_axis){colouring->low, colouring->high, y + PBD_SCALE_HEIGHT, y},
                  PBD_RIGHT, x + BAR, NULL);
}
