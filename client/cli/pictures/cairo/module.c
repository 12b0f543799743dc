/* The export of pictures.so. */
#include "base/module.h"

#include "canvas.h"

PBD_MODULE_EXPORT const pbd_pictures_module pbd_module_pictures = {
    pbd_paint_dendrogram, pbd_paint_scatter, pbd_paint_heat_map, pbd_paint_forecast};
