/* The colours of groups and of a scale, and their legends. */
#include "base/arithmetic.h"
#include "canvas.h"

#include <inttypes.h>
#include <math.h>

enum { SHADES = 253, MISSING = 0xc8c8c8, BAR = 10, GAP = 6 };

/* The first six are Okabe and Ito's, which the colour-blind can tell apart. */
uint32_t pbd_group_colour(int64_t group)
{
    static const uint32_t colours[PBD_MOST_COLOURS] = {
        0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x882255,
        0x999933, 0x332288, 0x000000, 0x8c564b, 0x7fdfc0, 0xe8d840, 0xa060e0,
        0xff9c90, 0x1c5c20, 0xe01878, 0x00707a, 0x80d030, 0xc8b8f0};
    return colours[group % PBD_MOST_COLOURS];
}

/* Lightness rises steadily, so the scale holds in grey and for the colour-blind. */
static uint32_t shade_colour(int shade)
{
    static const int stops[][3] = {
        {16, 18, 66}, {42, 78, 150}, {38, 148, 150}, {134, 204, 104}, {250, 228, 60}};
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
    return !isfinite(value)           ? MISSING
           : !colouring->group_count  ? shade_colour((int)pbd_axis_place(shades, value))
           : value < PBD_MOST_COLOURS ? pbd_group_colour((int64_t)value)
                                      : PBD_GREY;
}

/* The entries of a legend are its groups, then the other groups, and then what is missing. */
static int count_entries(const pbd_colouring *colouring)
{
    return colouring->group_count + (colouring->other_groups > 0) + colouring->has_missing;
}

static double entry_value(const pbd_colouring *colouring, int entry)
{
    return colouring->has_missing && entry + 1 == count_entries(colouring) ? NAN : (double)entry;
}

static pbd_shown entry_text(const pbd_colouring *colouring, int entry)
{
    if (entry < colouring->group_count)
        return pbd_label_at(colouring->groups, entry);
    pbd_shown shown = {.text = "missing"};
    if (!isnan(entry_value(colouring, entry)))
        snprintf(shown.text, sizeof shown.text, "%" PRId64 " other group%s",
                 colouring->other_groups, colouring->other_groups > 1 ? "s" : "");
    return shown;
}

static pbd_axis scale_axis(const pbd_colouring *colouring, double top)
{
    return (pbd_axis){colouring->low, colouring->high, top + PBD_SCALE_HEIGHT, top};
}

static double scale_room(const pbd_colouring *colouring)
{
    return colouring->group_count ? 0 : PBD_SCALE_HEIGHT + PBD_LEGEND_ROW;
}

double pbd_legend_width(const pbd_colouring *colouring)
{
    if (!colouring->values)
        return 0;
    double widest =
        colouring->group_count ? 0 : pbd_ticks_width(scale_axis(colouring, 0), PBD_RIGHT);
    for (int entry = 0; entry < count_entries(colouring); entry++)
        widest = fmax(widest, pbd_text_width(entry_text(colouring, entry).text, PBD_FONT));
    return 10 + fmax(pbd_labels_width(&colouring->title, 1, PBD_FONT), BAR + GAP + widest);
}

double pbd_legend_height(const pbd_colouring *colouring)
{
    return colouring->values
               ? PBD_LEGEND_ROW * (count_entries(colouring) + 2) + scale_room(colouring)
               : 0;
}

/* Each shade covers the top of the one before, so that no seams show. */
static void draw_scale(pbd_canvas *canvas, const pbd_colouring *colouring, double x, double y)
{
    for (int shade = 0; shade < SHADES; shade++) {
        pbd_ink(canvas->cairo, shade_colour(shade));
        pbd_canvas_box(canvas, x, y, BAR, PBD_SCALE_HEIGHT * (1 - (double)shade / SHADES));
    }
    pbd_axis_draw(canvas, scale_axis(colouring, y), PBD_RIGHT, x + BAR, NULL);
}

void pbd_legend_draw(pbd_canvas *canvas, const pbd_colouring *colouring, double x, double y)
{
    if (!colouring->values)
        return;
    pbd_canvas_text(canvas, x, y + 4, PBD_START, false, pbd_label_at(&colouring->title, 0).text);
    y += 4 + PBD_LEGEND_ROW;
    if (!colouring->group_count)
        draw_scale(canvas, colouring, x, y);
    y += scale_room(colouring);
    for (int entry = 0; entry < count_entries(colouring); entry++, y += PBD_LEGEND_ROW) {
        pbd_ink(canvas->cairo, pbd_colour_of(colouring, entry_value(colouring, entry)));
        pbd_dot(canvas->cairo, x + BAR / 2.0, y, 3.5);
        pbd_canvas_text(canvas, x + BAR + GAP, y, PBD_START, false,
                        entry_text(colouring, entry).text);
    }
}
