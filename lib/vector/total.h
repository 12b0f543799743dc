/* Sums and products that do not depend on the order of their terms, which differs with the storage
 * and the partitioning. A sum is exact until it is rounded, once. A product carries 64 bits and an
 * exponent that cannot overflow. */
#pragma once

#include <stdint.h>

enum { PBD_SUM_DIGITS = 72 };

/* Zeroed, it is 0. It takes up to 2^42 calls and terms. */
typedef struct {
    __int128 digits[PBD_SUM_DIGITS]; /* of 32 bits, with room for their carries */
    double special;                  /* the sum of the terms that are not finite */
} pbd_sum;

/* At most PBD_BLOCK terms at a time. */
void pbd_sum_add(pbd_sum *sum, const double *terms, int64_t count);
void pbd_sum_repeat(pbd_sum *sum, double term, int64_t times);
void pbd_sum_join(pbd_sum *sum, const pbd_sum *other);
double pbd_sum_value(const pbd_sum *sum);

typedef struct {
    long double fraction, exponent;
} pbd_product;

#define PBD_NO_FACTORS ((pbd_product){1, 0})

void pbd_product_add(pbd_product *product, const double *factors, int64_t count);
void pbd_product_repeat(pbd_product *product, double factor, int64_t times);
void pbd_product_join(pbd_product *product, const pbd_product *other);
double pbd_product_value(const pbd_product *product);
