/* Predicted and measured times against the size of the message, on logarithmic axes. */
#include "base/arithmetic.h"
#include "base/size.h"
#include "canvas.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LEFT = 66, RIGHT = 426, TOP = 42, BOTTOM = 282, LEGEND = 442, WIDTH = 570, MOST_TICKS = 7 };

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

static void draw_axes(time_chart *self)
{
    pbd_canvas *canvas = &self->canvas;
    const int step = (int)ceil((self->bytes.high - self->bytes.low) / MOST_TICKS);
    for (int power = (int)ceil(self->bytes.low); power <= fmin(62, self->bytes.high); power += step)
        pbd_axis_tick(canvas, PBD_BELOW, BOTTOM, pbd_axis_place(self->bytes, power),
                      pbd_size((int64_t)1 << power).text);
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
    pbd_axis_title(canvas, self->bytes, PBD_BELOW, BOTTOM, "Message size");
    pbd_axis_title(canvas, self->seconds, PBD_LEFT, LEFT, "Time");
}

/* How many earlier lines this one would hide, from some size to the next. */
static int count_hidden(const time_chart *self, int64_t line)
{
    int hidden = 0;
    for (int64_t other = 0; other < line; other++)
        for (int64_t size = 0, run = 0; size < self->sizes; size++) {
            const double gap = y_of(self, case_of(self, line, size)->seconds) -
                               y_of(self, case_of(self, other, size)->seconds);
            run = fabs(gap) < 1.5 ? run + 1 : 0;
            if (run == pbd_min(2, self->sizes)) {
                hidden++;
                break;
            }
        }
    return hidden;
}

/* A line through the predictions with dots at the measurements; or Open MPI's times, as both.
 * Earlier lines show between its dashes, and its dots and bars stand a little aside from theirs. */
static void draw_line(time_chart *self, int64_t line, const char *name, bool open_mpi)
{
    pbd_canvas *canvas = &self->canvas;
    cairo_t *cairo = canvas->cairo;
    const pbd_predict_options *options = self->forecast->options;
    const int hidden = open_mpi ? 0 : count_hidden(self, line);
    const double period = open_mpi ? 4 : 16, dash = open_mpi ? 1.5 : period / (hidden + 1);
    const double row = TOP + 4 + PBD_LEGEND_ROW * self->legend_rows++;
    const double aside = open_mpi ? 0
                                  : ((double)line - (double)(self->lines - 1) / 2) *
                                        fmin(3, 12 / (double)self->lines);
    pbd_ink(cairo, open_mpi ? PBD_GREY : pbd_group_colour(line));
    cairo_save(cairo);
    cairo_set_line_width(cairo, 1.5);
    cairo_set_line_cap(cairo, CAIRO_LINE_CAP_BUTT);
    cairo_set_dash(cairo, (double[]){dash, period - dash}, dash < period ? 2 : 0, 0);
    pbd_canvas_line(canvas, LEGEND, row, LEGEND + 22, row);
    for (int64_t size = 0; size < self->sizes; size++) {
        const pbd_case *each = case_of(self, line, size);
        const double x = pbd_axis_place(self->bytes, log2((double)each->bytes));
        cairo_line_to(cairo, self->sizes > 1 ? x : x - 16,
                      y_of(self, open_mpi ? each->open_mpi : each->seconds));
    }
    if (self->sizes == 1)
        cairo_rel_line_to(cairo, 32, 0);
    cairo_stroke(cairo);
    cairo_restore(cairo);
    for (int64_t size = 0; size < self->sizes; size++) {
        const pbd_case *each = case_of(self, line, size);
        const double x = pbd_axis_place(self->bytes, log2((double)each->bytes)) + aside;
        const double factor = 1 + self->forecast->error;
        if (!open_mpi && factor > 1)
            pbd_canvas_line(canvas, x, y_of(self, each->seconds / factor), x,
                            y_of(self, each->seconds * factor));
        if (options->measure)
            pbd_dot(cairo, x, y_of(self, open_mpi ? each->open_mpi : each->measured), 2.2);
    }
    char text[64];
    snprintf(text, sizeof text,
             options->all_roots || options->roots.count > 1 ? "%s, root %d" : "%s", name,
             case_of(self, line, 0)->root);
    pbd_canvas_text(canvas, LEGEND + 28, row, PBD_START, false, text);
}

static void draw_titles(pbd_canvas *canvas, const pbd_forecast *forecast)
{
    char text[160], bars[64] = "";
    if (forecast->error > 0)
        snprintf(bars, sizeof bars, " Bars: the model's error, %.0f%%.", 100 * forecast->error);
    snprintf(text, sizeof text, "Lines: predicted.%s%s",
             forecast->options->measure ? " Dots: measured." : "", bars);
    pbd_canvas_text(canvas, LEFT, 28, PBD_START, false, text);
    snprintf(text, sizeof text, "%s on %" PRId64 " ranks, %s model", forecast->options->operation,
             forecast->ranks, forecast->model);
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
                         3, file, err))
        return false;
    draw_axes(&self);
    for (int64_t line = 0; line < self.lines; line++) {
        const char *asked = options->tree_count ? options->trees[line % options->tree_count] : "";
        draw_line(&self, line, strcmp(asked, "best") == 0 ? asked : cases[line].tree, false);
        if (options->measure &&
            (line + 1 == self.lines || cases[line + 1].root != cases[line].root))
            draw_line(&self, line, "Open MPI", true);
    }
    draw_titles(&self.canvas, forecast);
    return pbd_canvas_finish(&self.canvas, err);
}
