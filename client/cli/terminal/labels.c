/* Goes through a label by characters. Control characters, invalid UTF-8 and the marks that change
 * the direction of text are written as escapes, and wcwidth measures the rest. */
#include "terminal/labels.h"

#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static const char ellipsis[] = "...", left_to_right_mark[] = "\u200e";

static bool sets_direction(wchar_t c)
{
    return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x202a && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

static bool runs_leftwards(wchar_t c)
{
    return (c >= 0x590 && c <= 0x8ff) || (c >= 0xfb1d && c <= 0xfdff) ||
           (c >= 0xfe70 && c <= 0xfefc);
}

typedef struct {
    char text[16];
    int width;
    bool leftwards;
} shown_glyph;

static shown_glyph next_glyph(const char **label)
{
    shown_glyph shown = {0};
    wchar_t c;
    int size = mbtowc(&c, *label, strnlen(*label, 4));
    if (size < 1 || c < ' ') {
        shown.width = sprintf(shown.text, "\\x%02x", (unsigned char)*(*label)++);
        return shown;
    }
    if (wcwidth(c) < 0 || sets_direction(c)) {
        shown.width = sprintf(shown.text, c > 0xffff ? "\\U%08x" : "\\u%04x", (unsigned)c);
    } else {
        shown = (shown_glyph){.width = wcwidth(c), .leftwards = runs_leftwards(c)};
        memcpy(shown.text, *label, (size_t)size);
    }
    *label += size;
    return shown;
}

pbd_shown pbd_show_label(const char *label)
{
    return pbd_show_label_within(label, PBD_WIDEST_LABEL);
}

pbd_shown pbd_show_label_within(const char *label, int widest)
{
    /* Labels are UTF-8 whatever the user's locale is. */
    static locale_t utf8;
    utf8 = utf8 ? utf8 : newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t usual = uselocale(utf8);
    pbd_shown shown = {0};
    char *end = shown.text;
    const char *limit = shown.text + sizeof shown.text - 2 * sizeof(shown_glyph);
    bool leftwards = false;
    while (*label) {
        shown_glyph next = next_glyph(&label);
        if (shown.width + next.width + (*label ? (int)strlen(ellipsis) : 0) > widest ||
            end > limit) {
            end = stpcpy(end, ellipsis);
            shown.width += (int)strlen(ellipsis);
            break;
        }
        end = stpcpy(end, next.text);
        shown.width += next.width;
        leftwards |= next.leftwards;
    }
    /* Without it, the numbers after Arabic or Hebrew would change places. */
    if (leftwards)
        stpcpy(end, left_to_right_mark);
    uselocale(usual);
    return shown;
}
