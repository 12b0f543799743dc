/* cairo would turn an SVG's text into outlines, so that is kept aside and added at the end. */
#include "canvas.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static cairo_status_t append(void *file, const unsigned char *bytes, unsigned size)
{
    return pbd_text_append(file, bytes, size, &(pbd_error){0}) ? CAIRO_STATUS_SUCCESS
                                                               : CAIRO_STATUS_NO_MEMORY;
}

bool pbd_canvas_open(pbd_canvas *canvas, const char *path, double width, double height,
                     double pixels, pbd_text *file, pbd_error *err)
{
    const char *extension = strrchr(path, '.');
    const bool is_svg = strcasecmp(extension, ".svg") == 0;
    const bool is_png = strcasecmp(extension, ".png") == 0;
    width = ceil(width), height = ceil(height);
    cairo_t *cairo = pbd_start_drawing(
        is_png   ? cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)(width * pixels),
                                              (int)(height * pixels))
        : is_svg ? cairo_svg_surface_create_for_stream(append, file, width, height)
                 : cairo_pdf_surface_create_for_stream(append, file, width, height));
    *canvas = (pbd_canvas){cairo, PBD_FONT, .file = file};
    if (is_png)
        cairo_scale(cairo, pixels, pixels);
    const cairo_status_t status = cairo_status(cairo);
    const bool ok =
        (!status || pbd_fail(err, PBD_SYSTEM, "cairo: %s", cairo_status_to_string(status))) &&
        (cairo_scaled_font_get_type(cairo_get_scaled_font(cairo)) == CAIRO_FONT_TYPE_FT ||
         pbd_fail(err, PBD_SYSTEM,
                  "this machine has no font for a picture's text: install one, such as Debian's "
                  "fonts-dejavu-core or conda-forge's fonts-conda-forge")) &&
        (!is_svg || (canvas->labels = open_memstream(&canvas->label_text, &canvas->label_size)) ||
         pbd_fail(err, PBD_NO_MEMORY, "out of memory"));
    if (!ok) {
        cairo_destroy(cairo);
        return false;
    }
    pbd_ink(cairo, PBD_WHITE);
    cairo_paint(cairo);
    pbd_ink(cairo, PBD_BLACK);
    cairo_set_line_width(cairo, 0.6);
    cairo_set_line_cap(cairo, CAIRO_LINE_CAP_SQUARE);
    return true;
}

/* The labels take the place of the closing tag, and end in one. */
static bool add_labels(pbd_canvas *canvas, pbd_error *err)
{
    pbd_text *file = canvas->file;
    const char *closing = file->size ? memrchr(file->text, '<', file->size) : NULL;
    file->size = closing ? (size_t)(closing - file->text) : 0;
    fputs("</svg>\n", canvas->labels);
    const bool ok =
        (fclose(canvas->labels) == 0 || pbd_fail(err, PBD_NO_MEMORY, "out of memory")) &&
        pbd_text_append(file, canvas->label_text, canvas->label_size, err);
    free(canvas->label_text);
    return ok;
}

bool pbd_canvas_finish(pbd_canvas *canvas, pbd_error *err)
{
    cairo_surface_t *surface = cairo_get_target(canvas->cairo);
    cairo_status_t status = cairo_status(canvas->cairo);
    if (!status && cairo_surface_get_type(surface) == CAIRO_SURFACE_TYPE_IMAGE)
        status = cairo_surface_write_to_png_stream(surface, append, canvas->file);
    cairo_surface_finish(surface);
    status = status ? status : cairo_surface_status(surface);
    cairo_destroy(canvas->cairo);
    return (!canvas->labels || add_labels(canvas, err)) &&
           (!status || pbd_fail(err, PBD_SYSTEM, "cairo: %s", cairo_status_to_string(status)));
}

void pbd_ink(cairo_t *cairo, uint32_t colour)
{
    cairo_set_source_rgb(cairo, (colour >> 16) / 255.0, (colour >> 8 & 255) / 255.0,
                         (colour & 255) / 255.0);
}

void pbd_canvas_line(pbd_canvas *canvas, double x, double y, double to_x, double to_y)
{
    cairo_move_to(canvas->cairo, x, y);
    cairo_line_to(canvas->cairo, to_x, to_y);
    cairo_stroke(canvas->cairo);
}

void pbd_canvas_box(pbd_canvas *canvas, double x, double y, double width, double height)
{
    cairo_rectangle(canvas->cairo, x, y, width, height);
    cairo_fill(canvas->cairo);
}

void pbd_dot(cairo_t *cairo, double x, double y, double radius)
{
    cairo_arc(cairo, x, y, radius, 0, 2 * M_PI);
    cairo_fill(cairo);
}

void pbd_canvas_image(pbd_canvas *canvas, cairo_surface_t *image, double x, double y, double width,
                      double height)
{
    cairo_t *cairo = canvas->cairo;
    const int columns = cairo_image_surface_get_width(image);
    const int rows = cairo_image_surface_get_height(image);
    cairo_save(cairo);
    cairo_translate(cairo, x, y);
    cairo_scale(cairo, width / fmax(1, columns), height / fmax(1, rows));
    cairo_set_source_surface(cairo, image, 0, 0);
    cairo_pattern_set_filter(cairo_get_source(cairo), CAIRO_FILTER_NEAREST);
    cairo_paint(cairo);
    cairo_restore(cairo);
    cairo_surface_destroy(image);
}

void pbd_canvas_text(pbd_canvas *canvas, double x, double y, pbd_anchor anchor, bool upwards,
                     const char *text)
{
    static const char *const anchors[] = {"start", "middle", "end"};
    const double baseline = 0.35 * canvas->font;
    if (canvas->labels) {
        fprintf(canvas->labels,
                "<text transform='translate(%.2f %.2f)%s' y='%.2f' text-anchor='%s' "
                "font-family='sans-serif' font-size='%.3g' xml:space='preserve'>",
                x, y, upwards ? " rotate(-90)" : "", baseline, anchors[anchor], canvas->font);
        for (; *text; text++)
            fprintf(canvas->labels, strchr("<>&", *text) ? "&#%d;" : "%c", *text);
        fputs("</text>\n", canvas->labels);
        return;
    }
    cairo_t *cairo = canvas->cairo;
    cairo_save(cairo);
    pbd_ink(cairo, PBD_BLACK);
    cairo_translate(cairo, x, y);
    cairo_rotate(cairo, upwards ? -M_PI / 2 : 0);
    cairo_move_to(cairo, -pbd_text_width(text, canvas->font) * anchor / 2, baseline);
    pbd_set_text(cairo, text, canvas->font, true);
    cairo_new_path(cairo);
    cairo_restore(cairo);
}
