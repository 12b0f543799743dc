/* Prints a digest of what each of many kernels gives for fixed inputs, so that two processors can
 * be compared: see tests/trials/arm. Processors differ in the sign of a NaN, so all NaN count as
 * one. */
#include "algebra/sparse_dense.h"
#include "dist/direct/matrix_vector.h"
#include "dist/harness.h"
#include "expr/operators/kernels.h"
#include "formats/text/digits.h"
#include "formats/text/numbers.h"
#include "neighbours/harness.h"
#include "spectral/thin.h"

#include <stdio.h>

enum { COUNT = 1 << 15 };

typedef enum { POSITIVE, SIGNED, WILD, KINDS } kind;
static const char *const kind_names[KINDS] = {"positive", "signed", "wild"};

static pbd_context ctx;
static _Alignas(PBD_LINE) double operands[PBD_MAX_ARITY][COUNT], out[COUNT];
static uint64_t digest;

static double random_value(kind of)
{
    static const double edges[] = {0,   -0.0,   1,      -1,      2.5, INFINITY, -INFINITY,
                                   NAN, 0x1p31, 0x1p63, -0x1p63, 710, 1e-310,   1e300};
    if (of == WILD && random_below(8) == 0)
        return edges[random_below(PBD_COUNT(edges))];
    const double fraction = (double)random() / RAND_MAX;
    if (of == POSITIVE)
        return random_below(4) ? fraction : 0;
    return ldexp(fraction - 0.5, of == WILD ? (int)random_below(140) - 70 : 3);
}

static void fill(pbd_type type, kind of)
{
    for (int i = 0; i < PBD_MAX_ARITY; i++)
        for (int at = 0; at < COUNT; at++)
            if (type == PBD_F64)
                operands[i][at] = random_value(of);
            else if (type == PBD_F32)
                ((float *)operands[i])[at] = (float)random_value(of);
            else if (type == PBD_I64)
                ((int64_t *)operands[i])[at] = random() - (of == POSITIVE ? 0 : RAND_MAX / 2);
            else
                ((int32_t *)operands[i])[at] = (int32_t)random_below(999) - (of != POSITIVE) * 500;
}

/* FNV-1a. */
static void add_bytes(const void *bytes, int64_t size)
{
    for (int64_t i = 0; i < size; i++)
        digest = (digest ^ ((const uint8_t *)bytes)[i]) * 0x100000001B3;
}

static void add(const void *elements, pbd_type type, int64_t count)
{
    const int64_t size = pbd_type_size(type);
    for (int64_t i = 0; i < count; i++)
        if (pbd_type_is_float(type) && isnan(pbd_element(elements, type, i)))
            add_bytes("NaN", 3);
        else
            add_bytes((const char *)elements + i * size, size);
}

static void report(const char *what, const char *name, pbd_type type, kind of)
{
    printf("%016lx %s %s of %s %s\n", digest, what, name, kind_names[of], pbd_type_name(type));
    digest = 0;
}

/* The first `count` results, if there are any. */
static void run_tile(pbd_tile_kernel *kernel, int64_t rows, int64_t width, pbd_type result,
                     int64_t count)
{
    pbd_tile tile = {.rows = rows, .width = width, .out = out, .out_row = width};
    for (int i = 0; i < PBD_MAX_ARITY; i++)
        tile.in[i] = (pbd_operand){operands[i], width, 1};
    if (kernel(&tile))
        add(out, result, count);
}

static void digest_folds(pbd_fold_kernels fold, const char *name, pbd_type type, kind of)
{
    for (int64_t width = 1; width < 600; width += 1 + width / 4) {
        run_tile(fold.rows, 19, width, type, 19);
        run_tile(fold.columns, width, 19, type, 19);
    }
    report("fold", name, type, of);
}

/* The maps include the random numbers. */
static void digest_tiles(pbd_type type, kind of)
{
    const pbd_tile_kernels *kernels = pbd_tile_kernels_for(ctx.isa, type);
    for (pbd_op op = 0; op < PBD_OPS; op++) {
        if (kernels->map[op]) {
            run_tile(kernels->map[op], 3, 1001, type, 3003);
            report("map", pbd_operators[op].name, type, of);
        }
        if (kernels->fold[op].rows && op != PBD_OP_SOME)
            digest_folds(kernels->fold[op], pbd_operators[op].name, type, of);
    }
    for (const pbd_fusion *fusion = kernels->fusions; fusion && fusion->kernels.rows; fusion++)
        digest_folds(fusion->kernels, pbd_operators[fusion->outer].name, type, of);
}

/* One element at a time, since one that is out of range fails its tile. */
static void digest_casts(pbd_type type, kind of)
{
    for (pbd_type to = 0; to < PBD_BOOL; to++) {
        pbd_tile_kernel *cast = pbd_tile_kernels_for(ctx.isa, to)->cast_from[type];
        for (int64_t at = 0; cast && at < 1000; at++) {
            const pbd_tile tile =
                pbd_tile_of_row(out, 1, (char *)operands + at * pbd_type_size(type), NULL);
            if (cast(&tile))
                add(out, to, 1);
        }
        report("cast to", pbd_type_name(to), type, of);
    }
}

static void digest_scans(pbd_type type, kind of)
{
    const pbd_op ops[] = {PBD_OP_CUMSUM, PBD_OP_CUMPROD, PBD_OP_CUMMAX, PBD_OP_SORT};
    for (size_t i = 0; i < PBD_COUNT(ops); i++) {
        for (int64_t length = 5; length < COUNT / 3; length *= 7) {
            const pbd_batch batch = {3,
                                     {out, length, 1, length},
                                     {{operands[0], length, 1, length}},
                                     &ctx,
                                     pbd_buffer(pbd_batch_scratch(ops[i], length), ctx.err)};
            assert_true(pbd_batch_kernel_for(ctx.isa, type, ops[i])(&batch));
            add(out, type, 3 * length);
            pbd_buffer_free(batch.scratch);
        }
        report("batch", pbd_operators[ops[i]].name, type, of);
    }
}

static void digest_text(pbd_type type, kind of)
{
    for (int64_t first = 0; first < 20 * PBD_BATCH; first += PBD_BATCH) {
        char room[2 * PBD_TEXT_PADDING + PBD_BATCH * PBD_MOST_DIGITS] = {0};
        char *text = room + PBD_TEXT_PADDING;
        pbd_printed_batch numbers;
        pbd_cell_span cells[PBD_BATCH];
        pbd_print_numbers(&numbers, type, (char *)operands + first * pbd_type_size(type),
                          PBD_BATCH);
        for (int i = 0, at = 0; i < PBD_BATCH; at = cells[i++].end)
            cells[i] =
                (pbd_cell_span){at, (int32_t)(pbd_append_number(text + at, &numbers.at[i]) - text)};
        add_bytes(text, cells[PBD_BATCH - 1].end);
        int left[PBD_BATCH];
        for (int i = pbd_parse_numbers(text, cells, PBD_BATCH, '.', type, out, left); i-- > 0;)
            pbd_parse_digits(text + cells[left[i]].begin, text + cells[left[i]].end, type,
                             (char *)out + left[i] * pbd_type_size(type));
        add(out, type, PBD_BATCH);
    }
    report("text", "printed and parsed", type, of);
}

static void digest_distances(pbd_type type, kind of)
{
    const char *const methods[] = {
        "euclidean",   "manhattan", "maximum", "minkowski", "canberra",   "binary",
        "sqeuclidean", "cosine",    "dot",     "chord",     "braycurtis", "jensenshannon",
        "ruzicka",     "horn",      "hamming", "jaccard",   "yule",       "haversine"};
    const int64_t shapes[][3] = {{61, 0, 2}, {30, 0, 37}, {2, 29, 130}, {9, 0, 1100}};
    for (size_t m = 0; m < PBD_COUNT(methods); m++) {
        for (size_t s = 0; s < (strcmp(methods[m], "haversine") ? PBD_COUNT(shapes) : 1); s++) {
            const trial t = {methods[m],
                             2.5,
                             .type = type,
                             .rows = shapes[s][0],
                             .columns = shapes[s][1],
                             .features = shapes[s][2],
                             .x = operands[0],
                             .y = shapes[s][1] ? operands[1] : NULL,
                             .isa = ctx.isa};
            const pbd_pairs pairs = pairs_of(&t);
            double *distances = run_trial(t);
            add(distances, PBD_F64, pbd_pairs_count(&pairs));
            free(distances);
        }
        report("distance", methods[m], type, of);
    }
}

static void digest_neighbours(kind of)
{
    const pbd_filter *filters[] = {&pbd_no_filter, &pbd_kd_tree_filter, &pbd_quantised_filter};
    for (size_t f = 0; f < PBD_COUNT(filters); f++) {
        for (int64_t features = 3; features < 100; features *= 5) {
            pbd_search search = search_of("euclidean", features, 7);
            search.filter = filters[f];
            pbd_hits hits;
            find(search, operands[0], 300, 0, &hits, ctx.isa);
            for (int64_t i = 0; i < hits.count; i++)
                add((double[]){(double)hits.items[i].index, hits.items[i].distance}, PBD_F64, 2);
            free(hits.items);
        }
        report("neighbours", filters[f]->name, PBD_F64, of);
    }
}

static void digest_thin_products(kind of)
{
    enum { ROWS = 203, DEPTH = 111, WIDTH = 2 * PBD_THIN };
    memset(out, 0, sizeof out);
    const pbd_thin_product product = {
        {out, WIDTH}, {operands[0], DEPTH, 1}, {operands[1], WIDTH}, ROWS, DEPTH, WIDTH};
    assert_true(pbd_thin_add(product, &ctx));
    assert_true(pbd_squared_rows_add((pbd_squared_rows){operands[0], PBD_F64, 0.3, ROWS, {0, ROWS}},
                                     operands[1], out, &ctx));
    add(out, PBD_F64, ROWS * WIDTH);
    report("product", "thin", PBD_F64, of);
}

static void digest_vector_products(kind of)
{
    static const pbd_matrix_vector_kernel *const kernels[PBD_ISAS] =
        PBD_KERNEL_TABLE(pbd_matrix_vector_kernel, f64);
    for (int64_t features = 1; features < 1000; features *= 3) {
        const pbd_view matrix = {operands[0], PBD_F64, features, 1};
        memset(out, 0, sizeof out);
        kernels[ctx.isa]->add_dots(matrix, 23, features, operands[1], out);
        kernels[ctx.isa]->add_multiples(matrix, 23, features, operands[1], out + 23);
        add(out, PBD_F64, 23 + features);
    }
    report("product", "with a vector", PBD_F64, of);
}

static void digest_sparse_products(pbd_type type, kind of)
{
    enum { LINES = 50, LENGTH = 300 };
    int64_t keys[LENGTH / 3];
    for (int i = 0; i < LENGTH / 3; i++)
        keys[i] = 3 * i + random_below(3);
    static pbd_sparse_dense product;
    for (int64_t width = 1; width < 100; width *= 3) {
        const int64_t size = pbd_type_size(type), row = pbd_padded_width(width, type) * size;
        product = (pbd_sparse_dense){
            type, type, .width = width, .length = LENGTH, {0, LENGTH}, .rows = operands[1]};
        memset(out, 0, sizeof out);
        for (int64_t i = 0; i < LINES; i++) {
            const pbd_compressed_line line = {
                keys, (char *)operands + i * size, 2 * i, sizeof *keys, 0, (char *)out + i * row};
            assert_true(pbd_sparse_dense_add(&product, line, &ctx));
        }
        assert_true(pbd_sparse_dense_flush(&product, &ctx));
        for (int64_t i = 0; i < LINES; i++)
            add((char *)out + i * row, type, width);
    }
    report("product", "sparse", type, of);
}

int main(void)
{
    static pbd_error err;
    ctx = (pbd_context){&err, .isa = pbd_isa_of_process()};
    for (kind of = 0; of < KINDS; of++) {
        for (pbd_type type = 0; type < PBD_BOOL; type++) {
            fill(type, of);
            digest_tiles(type, of);
            digest_casts(type, of);
            digest_text(type, of);
            if (pbd_type_is_float(type)) {
                digest_scans(type, of);
                digest_sparse_products(type, of);
            }
        }
        fill(PBD_F64, of);
        digest_distances(PBD_F64, of);
        digest_distances(PBD_F32, of);
        digest_neighbours(of);
        digest_thin_products(of);
        digest_vector_products(of);
    }
    return 0;
}
