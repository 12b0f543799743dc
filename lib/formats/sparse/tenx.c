/* Genes are labelled by their symbols, in the second column, as Scanpy and Seurat label them. Cell
 * Ranger 3 renamed genes.tsv to features.tsv, and began to compress the files. */
#include "formats/sparse/tenx.h"

#include "base/memory.h"
#include "formats/text/text.h"
#include "formats/text/utf8.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

extern const pbd_decoder pbd_market_decoder;

typedef struct {
    char name[32], path[64];
} part;

static bool find_part(int folder, const char *name, part *found)
{
    for (int packed = 0; packed < 2; packed++) {
        snprintf(found->name, sizeof found->name, "%s%s", name, packed ? ".gz" : "");
        snprintf(found->path, sizeof found->path, "/proc/self/fd/%d/%s", folder, found->name);
        struct stat status;
        if (stat(found->path, &status) == 0 && S_ISREG(status.st_mode))
            return true;
    }
    return false;
}

static bool open_part(pbd_source *source, const part *file, const pbd_read_options *options,
                      pbd_error *err)
{
    return pbd_source_open(source, file->path, options->budget, options->watcher, err) &&
           pbd_source_as_text(source, options->encoding, err);
}

/* The cell of this column, or the line's last if it has fewer. */
static pbd_cell label_of(const pbd_record *line, int column)
{
    pbd_cell label = {line->text, line->end, 0};
    label.end -= label.end > label.text && label.end[-1] == '\r';
    const char *tab;
    while ((tab = memchr(label.text, '\t', (size_t)(label.end - label.text))) && column-- > 0)
        label.text = tab + 1;
    label.end = tab ? tab : label.end;
    return label;
}

static bool scan_labels(const pbd_source *source, int column, pbd_dim *dim, pbd_error *err)
{
    static const pbd_dialect dialect = {.newline = '\n', .sep = '\t', .is_unquoted = true};
    pbd_scanner scanner = {source, &dialect, .limit = source->size, .line = 1};
    pbd_text text = {0};
    int64_t count = 0;
    bool ok = true;
    while (ok && !pbd_scanner_done(&scanner)) {
        pbd_record line;
        if (!(ok = pbd_scan_record(&scanner, &line, err)))
            break;
        pbd_cell label = label_of(&line, column);
        if (label.text == line.text && pbd_cell_is_empty(label))
            continue;
        count++;
        ok = (pbd_check_utf8(label, err) || pbd_fail_at(err, "line %" PRId64, line.line)) &&
             pbd_text_append(&text, label.text, (size_t)(label.end - label.text), err) &&
             pbd_text_append(&text, "", 1, err);
    }
    pbd_buffer_free(scanner.buffer);
    dim->labels = (pbd_labels){text.text, text.size};
    return ok &&
           (count == dim->length ||
            pbd_fail(err, PBD_INVALID, "it has %" PRId64 " labels, and the matrix needs %" PRId64,
                     count, dim->length));
}

static bool read_labels(pbd_reader *reader, int d, const part *file,
                        const pbd_read_options *options, pbd_error *err)
{
    pbd_source source;
    bool ok = open_part(&source, file, options, err) &&
              pbd_source_claim(&source, source.size, err) &&
              scan_labels(&source, d == 0, &reader->array.dims[d], err);
    pbd_source_close(&source);
    return ok || pbd_fail_in(file->name, err);
}

static bool read_matrix(pbd_reader *reader, const part *file, const pbd_read_options *options,
                        pbd_error *err)
{
    if (!open_part(&reader->source, file, options, err) ||
        !pbd_market_decoder.open(reader, options, err))
        return pbd_fail_in(file->name, err);
    reader->array.ndim = 2; /* even of one cell */
    snprintf(reader->summary, sizeof reader->summary,
             "a 10x folder, genes in rows, cells in columns");
    return true;
}

static bool open_tenx(pbd_reader *reader, const pbd_read_options *options, pbd_error *err)
{
    pbd_source folder = reader->source;
    reader->source = (pbd_source){0};
    part matrix, genes, cells;
    const char *missing = !find_part(folder.fd, "matrix.mtx", &matrix)    ? "matrix.mtx"
                          : !find_part(folder.fd, "barcodes.tsv", &cells) ? "barcodes.tsv"
                          : !find_part(folder.fd, "features.tsv", &genes) &&
                                  !find_part(folder.fd, "genes.tsv", &genes)
                              ? "features.tsv"
                              : NULL;
    bool ok = (!missing || pbd_fail(err, PBD_INVALID,
                                    "it is a folder, and not one of 10x, which has %s or %s.gz: "
                                    "name a file in it, or for Parquet use c.read in Python",
                                    missing, missing)) &&
              read_matrix(reader, &matrix, options, err) &&
              (options->labels == PBD_NO || (read_labels(reader, 0, &genes, options, err) &&
                                             read_labels(reader, 1, &cells, options, err)));
    pbd_source_close(&folder);
    return ok;
}

const pbd_format pbd_format_tenx = {.name = "a 10x folder",
                                    .decoder = &(const pbd_decoder){.open = open_tenx}};
