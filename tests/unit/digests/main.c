/* Prints a digest of what each of many kernels gives for fixed inputs, so that two processors can
 * be compared: see tests/trials/arm. Processors differ in the sign of a NaN, so all NaN count as
 * one. */
#include "digests.h"

#include "dist/view.h"

#include <math.h>
#include <stdio.h>

static const char *const kind_names[KINDS] = {"positive", "signed", "wild"};

pbd_context context;
_Alignas(PBD_LINE) double operands[OPERANDS][COUNT], results[COUNT];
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
    for (int i = 0; i < OPERANDS; i++)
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
void add_bytes(const void *bytes, int64_t size)
{
    for (int64_t i = 0; i < size; i++)
        digest = (digest ^ ((const uint8_t *)bytes)[i]) * 0x100000001B3;
}

void add(const void *elements, pbd_type type, int64_t count)
{
    const int64_t size = pbd_type_size(type);
    for (int64_t i = 0; i < count; i++)
        if (pbd_type_is_float(type) && isnan(pbd_element(elements, type, i)))
            add_bytes("NaN", 3);
        else
            add_bytes((const char *)elements + i * size, size);
}

void report(const char *what, const char *name, pbd_type type, kind of)
{
    printf("%016lx %s %s of %s %s\n", digest, what, name, kind_names[of], pbd_type_name(type));
    digest = 0;
}

int main(void)
{
    static pbd_error err;
    context = (pbd_context){&err, .isa = pbd_isa_of_process()};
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
