/* The contract of the module pictures.so, which holds all code that calls cairo. */
#pragma once

#include "formats/text/text.h"

#include <pbd.h>

enum { PBD_MOST_COLOURS = 20 };

/* What colours each point: a group, or else a number on a scale. */
typedef struct {
    const char *title;
    double *values;   /* the number, or the index of the group; NULL if nothing is coloured */
    bool has_missing; /* whose value is NaN */
    int group_count;
    const char *groups[PBD_MOST_COLOURS];
    int64_t other_groups; /* those past the colours, which all have the index PBD_MOST_COLOURS */
    double low, high;
} pbd_colouring;

typedef struct {
    int64_t leaves;
    double *merges; /* SciPy's linkage matrix */
    int64_t *order; /* the leaves, from first to last */
    const char **names;
    pbd_colouring colouring;
} pbd_dendrogram;

typedef struct {
    int64_t count;
    double *points; /* x and y of each */
    char titles[2][48];
    pbd_colouring colouring;
} pbd_scatter;

/* The most cells on a side, each at least a pixel. */
enum { PBD_HEAT_MAP_SIDE = 1000 };

typedef struct {
    int64_t rows, columns;
    double *cells;
    int64_t points[2];          /* that the rows and the columns stand for */
    const char **names[2];      /* of those points, in the input's order; or NULL */
    const char *title;          /* of the scale */
    const pbd_dendrogram *tree; /* in whose order the cells are; or NULL */
} pbd_heat_cells;

typedef struct {
    const pbd_predict_options *options;
    pbd_prediction prediction;
    const char *model; /* this and the rest are for the plot alone */
    int64_t ranks;
    double error; /* the model's, relative; 0 if it states none */
} pbd_forecast;

/* Each appends a file of the format that the extension of `path` names. */
typedef struct {
    bool (*dendrogram)(const pbd_dendrogram *, const char *path, pbd_text *file, pbd_error *err);
    bool (*scatter)(const pbd_scatter *, const char *path, pbd_text *file, pbd_error *err);
    bool (*heat_map)(const pbd_heat_cells *, const char *path, pbd_text *file, pbd_error *err);
    bool (*forecast)(const pbd_forecast *, const char *path, pbd_text *file, pbd_error *err);
} pbd_pictures_module;

typedef struct {
    char text[32];
} pbd_duration_text;

/* "1.5 ms". Use it in place, as pbd_size. */
pbd_duration_text pbd_duration(double seconds);
