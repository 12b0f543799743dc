/* Showing users' labels on a terminal, so that they neither control it nor break the alignment. */
#pragma once

enum { PBD_WIDEST_LABEL = 32 };

typedef struct {
    char text[8 * PBD_WIDEST_LABEL];
    int width; /* in columns of the terminal */
} pbd_shown;

/* Spells out what a terminal would act on or cannot show, and cuts a long label short. */
pbd_shown pbd_show_label(const char *label);

/* The same for a limit other than PBD_WIDEST_LABEL. */
pbd_shown pbd_show_label_within(const char *label, int widest);
