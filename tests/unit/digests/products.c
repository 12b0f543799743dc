/* Products of matrices. */
#include "digests.h"

#include "algebra/sparse_dense.h"
#include "dist/direct/matrix_vector.h"
#include "spectral/thin.h"

void digest_thin_products(kind of)
{
    enum { ROWS = 203, DEPTH = 111, WIDTH = 2 * PBD_THIN };
    memset(results, 0, sizeof results);
    const pbd_thin_product product = {
        {results, WIDTH}, {operands[0], DEPTH, 1}, {operands[1], WIDTH}, ROWS, DEPTH, WIDTH};
    assert_true(pbd_thin_add(product, &context));
    assert_true(pbd_squared_rows_add((pbd_squared_rows){operands[0], PBD_F64, 0.3, ROWS, {0, ROWS}},
                                     operands[1], results, &context));
    add(results, PBD_F64, ROWS * WIDTH);
    report("product", "thin", PBD_F64, of);
}

void digest_vector_products(kind of)
{
    static const pbd_matrix_vector_kernel *const kernels[PBD_ISAS] =
        PBD_KERNEL_TABLE(pbd_matrix_vector_kernel, f64);
    for (int64_t features = 1; features < 1000; features *= 3) {
        const pbd_view matrix = {operands[0], PBD_F64, features, 1};
        memset(results, 0, sizeof results);
        kernels[context.isa]->add_dots(matrix, 23, features, operands[1], results);
        kernels[context.isa]->add_multiples(matrix, 23, features, operands[1], results + 23);
        add(results, PBD_F64, 23 + features);
    }
    report("product", "with a vector", PBD_F64, of);
}

void digest_sparse_products(pbd_type type, kind of)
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
        memset(results, 0, sizeof results);
        for (int64_t i = 0; i < LINES; i++) {
            const pbd_compressed_line line = {keys,  (char *)operands + i * size,
                                              2 * i, sizeof *keys,
                                              0,     (char *)results + i * row};
            assert_true(pbd_sparse_dense_add(&product, line, &context));
        }
        assert_true(pbd_sparse_dense_flush(&product, &context));
        for (int64_t i = 0; i < LINES; i++)
            add((char *)results + i * row, type, width);
    }
    report("product", "sparse", type, of);
}
