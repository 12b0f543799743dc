/* cairo's own text has one font, and draws a box for a letter that this lacks. So each letter is
 * set apart, in a font that has it. */
#include "canvas.h"

#include <cairo-ft.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { WIDEST_LABEL = 60 };

static const char family[] = "sans-serif";

/* Without hinting, text is equally wide in each format. */
cairo_t *pbd_start_drawing(cairo_surface_t *surface)
{
    cairo_t *cairo = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
    cairo_select_font_face(cairo, family, CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    return cairo;
}

static bool has_letter(cairo_t *cairo, const char *letter)
{
    cairo_glyph_t *glyphs = NULL;
    int count = 0;
    cairo_scaled_font_text_to_glyphs(cairo_get_scaled_font(cairo), 0, 0, letter, -1, &glyphs,
                                     &count, NULL, NULL, NULL);
    const bool has = count > 0 && glyphs->index != 0;
    cairo_glyph_free(glyphs);
    return has;
}

/* The last font that stood in is tried first, since a search is slow and letters come in scripts.
 */
static void find_font(cairo_t *cairo, const char *letter, FcChar32 code)
{
    static cairo_font_face_t *last;
    if (last)
        cairo_set_font_face(cairo, last);
    if (has_letter(cairo, letter))
        return;
    FcCharSet *wanted = FcCharSetCreate();
    FcPattern *pattern = wanted && FcCharSetAddChar(wanted, code)
                             ? FcPatternBuild(NULL, FC_FAMILY, FcTypeString, family, FC_CHARSET,
                                              FcTypeCharSet, wanted, (char *)NULL)
                             : NULL;
    if (pattern) {
        cairo_font_face_destroy(last);
        cairo_set_font_face(cairo, last = cairo_ft_font_face_create_for_pattern(pattern));
        FcPatternDestroy(pattern);
    }
    if (wanted)
        FcCharSetDestroy(wanted);
}

void pbd_set_text(cairo_t *cairo, const char *text, double font, bool is_shown)
{
    cairo_set_font_size(cairo, font);
    FcChar32 code;
    for (int size;
         *text && (size = FcUtf8ToUcs4((const FcChar8 *)text, &code, (int)strlen(text))) > 0;
         text += size) {
        char letter[FC_UTF8_MAX_LEN + 1] = "";
        memcpy(letter, text, (size_t)size);
        cairo_save(cairo);
        if (!has_letter(cairo, letter))
            find_font(cairo, letter, code);
        cairo_text_extents_t extents;
        cairo_text_extents(cairo, letter, &extents);
        if (is_shown)
            cairo_show_text(cairo, letter);
        else
            cairo_rel_move_to(cairo, extents.x_advance, 0);
        cairo_restore(cairo);
    }
}

/* A position is rounded to 1/256, so the text is measured larger. */
double pbd_text_width(const char *text, double font)
{
    enum { LARGE = 64 };
    cairo_t *cairo = pbd_start_drawing(cairo_image_surface_create(CAIRO_FORMAT_A8, 1, 1));
    double width;
    cairo_move_to(cairo, 0, 0);
    pbd_set_text(cairo, text, LARGE, false);
    cairo_get_current_point(cairo, &width, NULL);
    cairo_destroy(cairo);
    return width * font / LARGE;
}

pbd_shown pbd_label_at(const char *const *labels, int64_t index)
{
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, index + 1);
    return pbd_show_label_within(labels ? labels[index] : number, WIDEST_LABEL);
}

double pbd_labels_width(const char *const *labels, int64_t count, double font)
{
    double widest = 0;
    for (int64_t i = 0; i < count; i++)
        widest = fmax(widest, pbd_text_width(pbd_label_at(labels, i).text, font));
    return widest;
}
