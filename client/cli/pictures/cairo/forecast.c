/* Predicted and measured times against the size of the message, on logarithmic axes. */
#include "base/arithmetic.h"
#include "canvas.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LEFT = 66, RIGHT = 426, TOP = 42, BOTTOM = 282, LEGEND = 442, WIDTH = 590, MOST_TICKS = 7 };
enum { TICK_WIDTH = 34, DASH = 5 };

typedef struct {
    pbd_canvas canvas;
    const pbd_forecast *forecast;
    int64_t lines, sizes;    /* there is a line for each root and tree */
    pbd_axis bytes, seconds; /* of logarithms to base 2 */
    int legend_rows;
} time_chart;

static void include(pbd_axis *axis, double value, double margin)
{
    if (value > 0 && isfinite(value)) {
        axis->low = fmin(axis->low, log2(value) - margin);
        axis->high = fmax(axis->high, log2(value) + margin);
    }
}

static const pbd_case *case_of(const time_chart *self, int64_t line, int64_t size)
{
    return self->forecast->prediction.cases + size * self->lines + line;
}

static double y_of(const time_chart *self, double seconds)
{
    return pbd_axis_place(self->seconds, log2(seconds));
}

static double x_of(const time_chart *self, int64_t size)
{
    return pbd_axis_place(self->bytes, log2(fmax(1, (double)case_of(self, 0, size)->bytes)));
}

static void draw_size(time_chart *self, double x, int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    for (; bytes && bytes % 1024 == 0; bytes /= 1024)
        unit++;
    char text[32];
    snprintf(text, sizeof text, "%" PRId64 " %s", bytes, units[unit]);
    pbd_axis_tick(&self->canvas, PBD_BELOW, BOTTOM, x, text);
}

static const char *size_title(const pbd_predict_options *options)
{
    return options->counts.count ? "Size of all blocks together"
           : strcmp(options->operation, "bcast") == 0 || strcmp(options->operation, "reduce") == 0
               ? "Size of the message"
               : "Size of each block";
}

static void draw_axes(time_chart *self)
{
    pbd_canvas *canvas = &self->canvas;
    const int step = (int)ceil((self->bytes.high - self->bytes.low) / MOST_TICKS);
    if (self->sizes == 1)
        draw_size(self, x_of(self, 0), case_of(self, 0, 0)->bytes);
    for (int power = (int)ceil(self->bytes.low);
         self->sizes > 1 && power <= fmin(62, self->bytes.high); power += step)
        draw_size(self, pbd_axis_place(self->bytes, power), (int64_t)1 << power);
    static const double digits[] = {1, 2, 5};
    const size_t per_decade = self->seconds.high - self->seconds.low > 10 ? 1 : PBD_COUNT(digits);
    for (int decade = -12; decade <= 12; decade++)
        for (size_t i = 0; i < per_decade; i++) {
            const double seconds = digits[i] * pow(10, decade), y = y_of(self, seconds);
            if (log2(seconds) < self->seconds.low || log2(seconds) > self->seconds.high)
                continue;
            pbd_ink(canvas->cairo, PBD_PALE);
            pbd_canvas_line(canvas, LEFT, y, RIGHT, y);
            pbd_axis_tick(canvas, PBD_LEFT, LEFT, y, pbd_duration(seconds).text);
        }
    pbd_axis_title(canvas, self->bytes, PBD_BELOW, BOTTOM, 0, size_title(self->forecast->options));
    pbd_axis_title(canvas, self->seconds, PBD_LEFT, LEFT, TICK_WIDTH, "Time");
}

/* The marks of a line stand a little aside from the others', and far aside if there is one size. */
static double spacing(const time_chart *self)
{
    return self->sizes == 1 ? fmin(60, (RIGHT - LEFT) / (double)(self->lines + 1))
                            : fmin(4, 0.5 * (RIGHT - LEFT) / (double)(self->sizes * self->lines));
}

static double mark_x(const time_chart *self, int64_t line, int64_t size)
{
    return x_of(self, size) + ((double)line - (double)(self->lines - 1) / 2) * spacing(self);
}

/* The caller restores the state. */
static void take_pen(cairo_t *cairo, uint32_t colour, double dash, double gap, double shift)
{
    cairo_save(cairo);
    pbd_ink(cairo, colour);
    cairo_set_line_width(cairo, 1.8);
    cairo_set_line_cap(cairo, CAIRO_LINE_CAP_BUTT);
    cairo_set_dash(cairo, (double[]){dash, gap}, gap > 0 ? 2 : 0, shift);
}

/* For one size, a tree has a short level line, and Open MPI's spans all trees of its root. */
static void trace_level(time_chart *self, int64_t line, bool open_mpi, double y)
{
    int64_t first = line;
    while (open_mpi && first > 0 &&
           case_of(self, first - 1, 0)->root == case_of(self, line, 0)->root)
        first--;
    cairo_move_to(self->canvas.cairo, mark_x(self, first, 0) - 0.4 * spacing(self), y);
    cairo_line_to(self->canvas.cairo, mark_x(self, line, 0) + 0.4 * spacing(self), y);
}

/* A line through the predictions or through Open MPI's times, and its entry in the legend. */
static void draw_line(time_chart *self, int64_t line, const char *name, bool open_mpi)
{
    cairo_t *cairo = self->canvas.cairo;
    const pbd_predict_options *options = self->forecast->options;
    const double row = TOP + 4 + PBD_LEGEND_ROW * self->legend_rows++;
    take_pen(cairo, open_mpi ? PBD_GREY : pbd_group_colour(line), 1.8, open_mpi ? 2.5 : 0, 0);
    pbd_canvas_line(&self->canvas, LEGEND, row, LEGEND + 22, row);
    for (int64_t size = 0; size < self->sizes; size++) {
        const pbd_case *each = case_of(self, line, size);
        const double y = y_of(self, open_mpi ? each->open_mpi : each->seconds);
        if (self->sizes > 1)
            cairo_line_to(cairo, x_of(self, size), y);
        else
            trace_level(self, line, open_mpi, y);
    }
    cairo_stroke(cairo);
    cairo_restore(cairo);
    char text[64];
    snprintf(text, sizeof text,
             options->all_roots || options->roots.count > 1 ? "%s, root %d" : "%s", name,
             case_of(self, line, 0)->root);
    pbd_canvas_text(&self->canvas, LEGEND + 28, row, PBD_START, false, text);
}

static double line_y(const time_chart *self, int64_t line, int64_t size)
{
    return y_of(self, case_of(self, line, size)->seconds);
}

/* Lines that hide each other from this size to the next take turns there, in equal dashes. */
static void share_segment(time_chart *self, int64_t line, int64_t size)
{
    int sharing = 0, turn = 0;
    for (int64_t other = 0; other < self->lines; other++)
        if (fabs(line_y(self, line, size) - line_y(self, other, size)) < 1.5 &&
            fabs(line_y(self, line, size + 1) - line_y(self, other, size + 1)) < 1.5) {
            sharing++;
            turn += other > line;
        }
    if (sharing < 2)
        return;
    const double from = x_of(self, size), to = x_of(self, size + 1);
    const double dash = fmax(1, fmin(DASH, (to - from) / sharing));
    take_pen(self->canvas.cairo, pbd_group_colour(line), dash, dash * (sharing - 1), dash * turn);
    pbd_canvas_line(&self->canvas, from, line_y(self, line, size), to,
                    line_y(self, line, size + 1));
    cairo_restore(self->canvas.cairo);
}

/* The bar of the model's error, and the dot of the measured time. */
static void draw_marks(time_chart *self, int64_t line, int64_t size)
{
    pbd_canvas *canvas = &self->canvas;
    const pbd_case *each = case_of(self, line, size);
    const double x = mark_x(self, line, size), factor = 1 + self->forecast->error;
    const double low = y_of(self, each->seconds / factor),
                 high = y_of(self, each->seconds * factor);
    const double cap = fmin(4, 0.35 * spacing(self));
    pbd_ink(canvas->cairo, pbd_group_colour(line));
    if (factor > 1) {
        pbd_canvas_line(canvas, x, low, x, high);
        pbd_canvas_line(canvas, x - cap, low, x + cap, low);
        pbd_canvas_line(canvas, x - cap, high, x + cap, high);
    }
    if (self->forecast->options->measure)
        pbd_dot(canvas->cairo, x, y_of(self, each->measured), 2.2);
}

static void draw_lines(time_chart *self)
{
    const pbd_predict_options *options = self->forecast->options;
    const pbd_case *cases = self->forecast->prediction.cases;
    for (int64_t line = 0; line < self->lines; line++) {
        const char *asked = options->tree_count ? options->trees[line % options->tree_count] : "";
        draw_line(self, line, strcmp(asked, "best") == 0 ? asked : cases[line].tree, false);
        if (options->measure &&
            (line + 1 == self->lines || cases[line + 1].root != cases[line].root))
            draw_line(self, line, "Open MPI", true);
    }
    for (int64_t line = 0; line < self->lines; line++)
        for (int64_t size = 0; size + 1 < self->sizes; size++)
            share_segment(self, line, size);
    for (int64_t line = 0; line < self->lines; line++)
        for (int64_t size = 0; size < self->sizes; size++)
            draw_marks(self, line, size);
}

static void draw_titles(pbd_canvas *canvas, const pbd_forecast *forecast)
{
    char text[192], bars[64] = "";
    if (forecast->error > 0)
        snprintf(bars, sizeof bars, " Bars: the model's error, %.0f%%.", 100 * forecast->error);
    snprintf(text, sizeof text, "Lines: predicted.%s%s",
             forecast->options->measure ? " Dots and Open MPI: measured." : "", bars);
    pbd_canvas_text(canvas, LEFT, 28, PBD_START, false, text);
    snprintf(text, sizeof text, "%s on %" PRId64 " rank%s, %s model", forecast->options->operation,
             forecast->ranks, forecast->ranks == 1 ? "" : "s", forecast->model);
    canvas->font = 11;
    pbd_canvas_text(canvas, LEFT, 13, PBD_START, false, text);
}

bool pbd_paint_forecast(const pbd_forecast *forecast, const char *path, pbd_text *file,
                        pbd_error *err)
{
    const pbd_predict_options *options = forecast->options;
    const pbd_case *cases = forecast->prediction.cases;
    time_chart self = {.forecast = forecast,
                       .sizes = pbd_max(1, (int64_t)options->bytes.count),
                       .bytes = {INFINITY, -INFINITY, LEFT, RIGHT},
                       .seconds = {INFINITY, -INFINITY, BOTTOM, TOP}};
    self.lines = forecast->prediction.case_count / self.sizes;
    for (const pbd_case *each = cases; each < cases + forecast->prediction.case_count; each++) {
        include(&self.bytes, fmax(1, (double)each->bytes), 0.5);
        include(&self.seconds, each->seconds, 0.7 + log2(1 + forecast->error));
        include(&self.seconds, each->measured, 0.7);
        include(&self.seconds, each->open_mpi, 0.7);
    }
    const double rows = (double)((1 + options->measure) * self.lines + 1);
    if (!pbd_canvas_open(&self.canvas, path, WIDTH, fmax(BOTTOM + 38, TOP + PBD_LEGEND_ROW * rows),
                         4, file, err))
        return false;
    draw_axes(&self);
    draw_lines(&self);
    draw_titles(&self.canvas, forecast);
    return pbd_canvas_finish(&self.canvas, err);
}
