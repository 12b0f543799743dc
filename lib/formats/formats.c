/* The table of formats, and the choice among them: by a file's first bytes for input, and by its
 * extension for output. */
#include "formats/detection.h"

#include "base/arithmetic.h"
#include "formats/foreign.h"
#include "formats/sparse/tenx.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* The first serves for content that no other claims, and for a name without an extension. */
// clang-format off
#define FORMATS(X) \
    X(csv) \
    X(tsv) \
    X(txt) \
    X(npy) \
    X(npz) \
    X(hdf5) \
    X(anndata) \
    X(biom) \
    X(market) \
    X(libsvm) \
    X(phylip) \
    X(fvecs) \
    X(newick) \
    /* in the order in which they are tried */
// clang-format on

#define DECLARE(name) extern const pbd_format pbd_format_##name;
#define ADDRESS(name) &pbd_format_##name,
FORMATS(DECLARE)
const pbd_format *const pbd_formats[] = {FORMATS(ADDRESS) NULL};

bool pbd_is_gzip_name(const char *path)
{
    const char *name = path ? basename(path) : "";
    return strlen(name) > 3 && strcasecmp(name + strlen(name) - 3, ".gz") == 0;
}

/* The extension before any .gz, with its dot. It is empty if there is none. */
static pbd_cell extension_of(const char *path)
{
    pbd_cell name = pbd_cell_of(path ? basename(path) : "");
    name.end -= pbd_is_gzip_name(path) ? 3 : 0;
    const char *dot = memrchr(name.text, '.', (size_t)(name.end - name.text));
    return (pbd_cell){dot ? dot : name.end, name.end, 0};
}

static bool starts_like(const pbd_format *format, const char *start, int64_t size)
{
    if (format->magic)
        return strncasecmp(start, format->magic, strlen(format->magic)) == 0;
    return format->recognises && format->recognises(start, size);
}

const pbd_format *pbd_format_of_input(const pbd_source *source, const char *name, pbd_error *err)
{
    char start[16 * PBD_KIB] = "";
    int64_t size = pbd_min(source->size, sizeof start);
    if (source->is_folder)
        return pbd_check_folder_not_foreign(source->fd, err) ? &pbd_format_tenx : NULL;
    /* The first bytes of .fvecs are a number, which may look like any signature. */
    if (!pbd_source_read(source, 0, start, size, err) ||
        (!pbd_cell_is(extension_of(name), pbd_format_fvecs.extension) &&
         !pbd_check_not_foreign(start, size, extension_of(name), err)))
        return NULL;
    for (const pbd_format *const *format = pbd_formats; *format; format++)
        if ((*format)->is_known_by_name ? pbd_cell_is(extension_of(name), (*format)->extension)
                                        : starts_like(*format, start, size))
            return *format;
    /* Rows without entries look like a table of one column. */
    return pbd_cell_is(extension_of(name), pbd_format_libsvm.extension) ? &pbd_format_libsvm
                                                                        : pbd_formats[0];
}

const pbd_format *pbd_format_of_output(const char *path, pbd_error *err)
{
    pbd_cell extension = extension_of(path);
    for (const pbd_format *const *format = pbd_formats; *format; format++)
        if ((*format)->encoder &&
            (pbd_cell_is_empty(extension) || pbd_cell_is(extension, (*format)->extension)))
            return *format;
    if (pbd_cell_is(extension, ".png") || pbd_cell_is(extension, ".svg") ||
        pbd_cell_is(extension, ".pdf"))
        pbd_error_set(err, PBD_USAGE,
                      "%s: only pbdctl's dist, hclust, pca, pcoa and predict draw pictures, as in "
                      "pbdctl hclust X -o tree.png. To write the numbers, use one of",
                      path);
    else
        pbd_error_set(err, PBD_USAGE, "%s: unknown extension \"%.*s\": use one of", path,
                      (int)(extension.end - extension.text), extension.text);
    for (const pbd_format *const *format = pbd_formats; *format; format++)
        if ((*format)->encoder)
            pbd_error_append(err, "%s %s", format == pbd_formats ? "" : ",", (*format)->extension);
    return NULL;
}
