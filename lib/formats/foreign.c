/* Each of these would otherwise be mistaken for a table, or for NumPy's zip. Every way that is
 * advised keeps sparse data sparse. */
#include "formats/foreign.h"

#include "base/arithmetic.h"

#include <unistd.h>

#define FROM_PYTHON "and pass the matrix to c.put of pbdclient, which keeps a sparse one sparse"
#define FROM_R                                                                                     \
    "and pass the matrix to pbd_put, or write it with Matrix::writeMM if it is sparse and with "   \
    "write.csv if not"

static const char arrow[] = "in Python, c.read of pbdclient reads it, if pyarrow is installed",
                  rds[] = "in R, read it with readRDS, " FROM_R,
                  rdata[] = "in R, read it with load, " FROM_R, sheet[] = "save the sheet as CSV",
                  pickle[] = "if you trust it, load it in Python, " FROM_PYTHON,
                  torch[] = "in Python, read it with torch.load, " FROM_PYTHON,
                  matlab[] = "in Python, read it with scipy.io.loadmat, " FROM_PYTHON,
                  biom[] = "turn it into BIOM 2, with biom convert -i OLD -o NEW --to-hdf5",
                  packed[] = "unpack it first, or pipe it in as -";

#define START(text) .start = (text), .size = sizeof(text) - 1
#define ZIP START("PK\3\4")

/* A file matches a row if it has all that the row gives. R compresses with gzip, which the source
 * has undone, or else with bzip2 or xz. */
static const struct foreign_format {
    const char *name, *advice;
    const char *start;
    size_t size;
    const char *within, *extension;
} formats[] = {
    {"Parquet", arrow, START("PAR1\x15")},
    {"Arrow or Feather", arrow, START("ARROW1\0\0")},
    {"Arrow", arrow, START("\xff\xff\xff\xff")},
    {"Feather 1", "in Python, read it with pyarrow.feather.read_table, and pass that to c.put",
     START("FEA1\0\0\0\0")},
    {"R's .rds", rds, START("X\n\0\0\0")},
    {"R's .rds", rds, .extension = ".rds"},
    {"R's .RData", rdata, START("RDX2\nX\n")},
    {"R's .RData", rdata, START("RDX3\nX\n")},
    {"R's .RData", rdata, .extension = ".RData"},
    {"R's .RData", rdata, .extension = ".rda"},
    {"Excel", sheet, START("\xd0\xcf\x11\xe0")},
    {"Excel", sheet, ZIP, .within = "[Content_Types].xml"},
    {"Excel", sheet, ZIP, .extension = ".xlsx"},
    {"OpenDocument", sheet, ZIP, .within = "vnd.oasis.opendocument.spreadsheet"},
    {"PyTorch", torch, ZIP, .within = "/data.pklFB"},
    {"PyTorch", torch, START("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46")},
    {"pickle", pickle, START("\x80\x02")},
    {"pickle", pickle, START("\x80\x03")},
    {"pickle", pickle, START("\x80\x04")},
    {"pickle", pickle, START("\x80\x05")},
    {"safetensors", "in Python, read it with safetensors.numpy.load_file, " FROM_PYTHON,
     .extension = ".safetensors"},
    {"MATLAB 5", matlab, START("MATLAB 5.0 MAT-file")},
    {"BIOM 1", biom, START("{"), .extension = ".biom"},
    {"QIIME 2", "take the data out with qiime tools export", ZIP, .extension = ".qza"},
    {"bzip2", packed, START("BZh"), .within = "1AY&SY"},
    {"xz", packed, START("\xfd\x37zXZ\0")},
    {"zstd", packed, START("\x28\xb5\x2f\xfd")},
};

static bool fail_foreign(const char *name, const char *advice, pbd_error *err)
{
    return pbd_fail(err, PBD_INVALID, "%s files are not read here: %s", name, advice);
}

bool pbd_check_not_foreign(const char *start, int64_t size, pbd_cell extension, pbd_error *err)
{
    enum { HEAD = 128 }; /* a zip's first name, and none of an array's elements */
    for (const struct foreign_format *f = formats; f < formats + PBD_COUNT(formats); f++)
        if ((!f->start || ((size_t)size >= f->size && memcmp(start, f->start, f->size) == 0)) &&
            (!f->within ||
             memmem(start, (size_t)pbd_min(size, HEAD), f->within, strlen(f->within))) &&
            (!f->extension || pbd_cell_is(extension, f->extension)))
            return fail_foreign(f->name, f->advice, err);
    return true;
}

bool pbd_check_folder_not_foreign(int folder, pbd_error *err)
{
    static const char *const marks[] = {"zarr.json", ".zgroup", ".zarray"};
    for (size_t i = 0; i < PBD_COUNT(marks); i++)
        if (faccessat(folder, marks[i], F_OK, 0) == 0)
            return fail_foreign(
                "Zarr", "in Python, read it with anndata.read_zarr or zarr.load, " FROM_PYTHON,
                err);
    return true;
}
