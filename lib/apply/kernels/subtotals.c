/* Reproducible summation by binning, for apply/subtotals.h. Integer sums and extremes need only one
 * word. */
#include "apply/subtotals.h"

#include "base/arithmetic.h"
#include "base/words.h"
#include "simd/lanes.h"

#include <math.h>

/* At level n, the highest digit counts multiples of 2^(DIGIT * n - FINEST). */
enum { DIGITS = 4, DIGIT = 22, FINEST = 1012, BIAS = 1023, FRACTION = 52 };
#define RADIX 0x1p22

enum { GROUP = 8 };
#define UNROLLED _Pragma("GCC unroll 8")

typedef double digits __attribute__((vector_size(DIGITS * sizeof(double))));

static bool is_real_sum(const pbd_node *fold)
{
    return fold->op == PBD_OP_SUM && fold->type == PBD_F64;
}

PBD_INLINE double two_to(int64_t power)
{
    return (pbd_number){(BIAS + power) << FRACTION}.f64;
}

/* The lowest at which a term is less than half a unit of the digit above the highest. */
PBD_INLINE int level_of(double term)
{
    int exponent = (int)((pbd_number){.f64 = term}.i64 >> FRACTION & (2 * BIAS + 1));
    return (exponent + FINEST + 1 - BIAS) / DIGIT;
}

PBD_INLINE void raise_digits(digits *sum, int64_t levels)
{
    if (levels >= DIGITS)
        *sum = (digits){0};
    else
        for (; levels > 0; levels--)
            *sum = (digits){0, (*sum)[0], (*sum)[1], (*sum)[2]};
}

static void raise_level(pbd_subtotal *to, double term)
{
    digits sum;
    memcpy(&sum, to->digits, sizeof sum);
    raise_digits(&sum, level_of(term) - to->level);
    memcpy(to->digits, &sum, sizeof sum);
    to->level = level_of(term);
}

/* Makes the level high enough for the term, and returns the factor that turns terms into units of
 * the highest digit. One that is not finite takes the top level, and so stays in that digit. */
PBD_INLINE double scale_for(pbd_subtotal *to, double term)
{
    if (__builtin_expect(!(fabs(term * two_to(FINEST - DIGIT * to->level)) < RADIX / 2), false))
        raise_level(to, term);
    return two_to(FINEST - DIGIT * to->level);
}

PBD_INLINE void add_scaled(pbd_subtotal *to, double term, double scale)
{
    digits sum, cut = term * scale * (digits){1, RADIX, RADIX * RADIX, RADIX * RADIX * RADIX};
    cut = (digits){rint(cut[0]), rint(cut[1]), rint(cut[2]), rint(cut[3])};
    memcpy(&sum, to->digits, sizeof sum);
    sum += cut - (digits){0, cut[0], cut[1], cut[2]} * RADIX;
    memcpy(to->digits, &sum, sizeof sum);
}

PBD_INLINE void add_real(pbd_subtotal *to, double term)
{
    add_scaled(to, term, scale_for(to, term));
}

typedef uint64_t words __attribute__((vector_size(VECTOR_BYTES)));

/* Adding this to a small number rounds it to a unit of the digit, and leaves the count of those
 * units in the low bits. */
static const double rounders[DIGITS] = {0x1.8p52, 0x1.8p30, 0x1.8p8, 0x1.8p-14};

/* The digits of a run of terms at some level, with a term in each lane. */
typedef struct {
    words sums[DIGITS];
    vec largest; /* magnitude */
    vec nans;    /* 0 while the terms are finite */
} run_cut;

PBD_INLINE void cut_lanes(vec terms, vec scale, run_cut *cut)
{
    vec rounded = vec_fma(terms, scale, vec_splat(rounders[0]));
    vec rest = vec_fma(terms, scale, rounders[0] - rounded);
    cut->largest = vec_max(vec_abs(terms), cut->largest);
    cut->nans = vec_fma(terms, (vec){0}, cut->nans);
    cut->sums[0] += (words)rounded;
#pragma GCC unroll 4
    for (int d = 1; d < DIGITS; d++) {
        rounded = rest + rounders[d];
        cut->sums[d] += (words)rounded;
        rest -= rounded - rounders[d];
    }
}

/* What the runs of a block share. */
typedef struct {
    int64_t level; /* of the run before, which the next one is likely to have too */
    const char *ahead;
    int64_t ahead_size;
} run_state;

PBD_INLINE run_cut cut_run(const double *terms, int64_t first, int64_t end, run_state state)
{
    const vec scale = vec_splat(two_to(FINEST - DIGIT * state.level));
    run_cut cut = {0};
    int64_t at = first;
    for (; at + LANES < end; at += LANES) {
        __builtin_prefetch(state.ahead + at * state.ahead_size);
        cut_lanes(vec_load(terms + at), scale, &cut);
    }
    cut_lanes(vec_load_first(terms + at, end - at), scale, &cut);
    return cut;
}

/* As add_real for each term, unless one is not finite. It guesses the level, so that one pass
 * usually does. */
PBD_INLINE bool add_run(pbd_subtotal *to, const double *terms, int64_t first, int64_t end,
                        run_state *state)
{
    state->level = pbd_max(state->level, to->level);
    run_cut cut = cut_run(terms, first, end, *state);
    if (vec_any(cut.nans != 0))
        return false;
    int64_t largest = 0;
    for (int lane = 0; lane < LANES; lane++)
        largest = pbd_max(largest, ((ivec)cut.largest)[lane]);
    scale_for(to, (pbd_number){largest}.f64);
    if (state->level != to->level) {
        state->level = to->level;
        cut = cut_run(terms, first, end, *state);
    }
#pragma GCC unroll 4
    for (int d = 0; d < DIGITS; d++) {
        uint64_t units = -(uint64_t)pbd_round_up(end - first, LANES) * pbd_word(rounders, d, 8);
        for (int lane = 0; lane < LANES; lane++)
            units += cut.sums[d][lane];
        to->digits[d] += (double)(int64_t)units;
    }
    return true;
}

PBD_INLINE void add_reals(pbd_subtotal *to, const double *terms, int64_t first, int64_t end,
                          run_state *state)
{
    if (end - first > 1 && add_run(to, terms, first, end, state))
        return;
    for (int64_t i = first; i < end; i++)
        add_real(to, terms[i]);
}

static void join_reals(pbd_subtotal *to, const pbd_subtotal *other)
{
    int64_t level = to->level > other->level ? to->level : other->level;
    digits ours, theirs;
    memcpy(&ours, to->digits, sizeof ours);
    memcpy(&theirs, other->digits, sizeof theirs);
    raise_digits(&ours, level - to->level);
    raise_digits(&theirs, level - other->level);
    ours += theirs;
    memcpy(to->digits, &ours, sizeof ours);
    to->level = level;
}

static double real_total(const pbd_subtotal *sum)
{
    const double *d = sum->digits;
    return isfinite(d[0]) ? (((d[3] / RADIX + d[2]) / RADIX + d[1]) / RADIX + d[0]) *
                                two_to(DIGIT * sum->level - FINEST)
                          : d[0];
}

/* Turns the bits of a float into an integer that is ordered as the floats are, and back. */
PBD_INLINE int64_t ordered(int64_t bits)
{
    return bits ^ (bits >> 63 & INT64_MAX);
}

/* A mask to XOR with an ordered integer, after which the fold's extreme is the greatest unsigned
 * word. */
static uint64_t order_mask_of(const pbd_node *fold)
{
    return fold->op == PBD_OP_SUM ? 0 : fold->op == PBD_OP_MIN ? INT64_MAX : (uint64_t)INT64_MIN;
}

PBD_INLINE uint64_t word_of(pbd_type type, uint64_t order_mask, const void *terms, int64_t i)
{
    if (type == PBD_I64 || type == PBD_I32)
        return order_mask ^ (uint64_t)(type == PBD_I64 ? ((const int64_t *)terms)[i]
                                                       : ((const int32_t *)terms)[i]);
    pbd_number term = {.f64 = type == PBD_F64 ? ((const double *)terms)[i]
                                              : ((const float *)terms)[i]};
    return isnan(term.f64) ? UINT64_MAX : order_mask ^ (uint64_t)ordered(term.i64);
}

static void write_word(const pbd_node *fold, uint64_t word, void *totals, int64_t i)
{
    int64_t whole = (int64_t)(word ^ order_mask_of(fold));
    double real = (pbd_number){ordered(whole)}.f64;
    if (fold->type == PBD_F64)
        ((double *)totals)[i] = real;
    else if (fold->type == PBD_F32)
        ((float *)totals)[i] = (float)real;
    else if (fold->type == PBD_I64)
        ((int64_t *)totals)[i] = whole;
    else
        ((int32_t *)totals)[i] = (int32_t)whole;
}

PBD_INLINE uint64_t joined(bool sums, uint64_t a, uint64_t b)
{
    return sums ? a + b : a > b ? a : b;
}

/* `sums` says that the order mask is 0. */
PBD_INLINE void add_terms(pbd_type type, bool sums, uint64_t order_mask, pbd_subtotal *to,
                          const void *terms, int64_t first, int64_t end, run_state *state)
{
    if (sums && type == PBD_F64) {
        add_reals(to, terms, first, end, state);
        return;
    }
    uint64_t word = to->word;
    for (int64_t i = first; i < end; i++)
        word = joined(sums, word, word_of(type, order_mask, terms, i));
    to->word = word;
}

/* Adds a group of terms, each to its own subtotal. Most groups of reals find one level in all of
 * those, which is high enough. */
PBD_INLINE void add_group(pbd_type type, bool sums, uint64_t order_mask,
                          pbd_subtotal *const to[GROUP], const void *terms, int64_t first,
                          run_state *state)
{
    if (sums && type == PBD_F64) {
        const double *reals = (const double *)terms + first;
        const double scale = two_to(FINEST - DIGIT * to[0]->level);
        int64_t levels = 0;
        ivec fit = ~(ivec){0};
        UNROLLED
        for (int i = 1; i < GROUP; i++)
            levels |= to[i]->level ^ to[0]->level;
        UNROLLED
        for (int i = 0; i < GROUP; i += LANES)
            fit &= vec_abs(vec_load(reals + i) * scale) < RADIX / 2;
        if (levels == 0 && !vec_any(~fit)) {
            UNROLLED
            for (int i = 0; i < GROUP; i++)
                add_scaled(to[i], reals[i], scale);
            return;
        }
    }
    UNROLLED
    for (int i = 0; i < GROUP; i++)
        add_terms(type, sums, order_mask, to[i], terms, first + i, first + i + 1, state);
}

PBD_INLINE void add_block(pbd_type type, bool sums, uint64_t order_mask, pbd_subtotal *subtotals,
                          const pbd_segmentation block, const void *terms)
{
    run_state state = {level_of(1), block.ahead ? block.ahead : terms, block.ahead_size};
    int64_t i = 0;
    for (; block.segments && i + GROUP <= block.count; i += GROUP) {
        pbd_subtotal *to[GROUP];
        UNROLLED
        for (int k = 0; k < GROUP; k++)
            to[k] = &subtotals[block.segments[i + k]];
        add_group(type, sums, order_mask, to, terms, i, &state);
    }
    for (; block.segments && i < block.count; i++)
        add_terms(type, sums, order_mask, &subtotals[block.segments[i]], terms, i, i + 1, &state);
    for (int64_t r = 0, at = 0; !block.segments && r < block.runs; at = block.ends[r++])
        add_terms(type, sums, order_mask, &subtotals[block.first + r], terms, at, block.ends[r],
                  &state);
}

static void add(const pbd_node *fold, pbd_subtotal *subtotals, const pbd_segmentation *block,
                const void *terms)
{
    const uint64_t order_mask = order_mask_of(fold);
    if (is_real_sum(fold))
        add_block(PBD_F64, true, 0, subtotals, *block, terms);
    else if (fold->op == PBD_OP_SUM)
        add_block(fold->type, true, 0, subtotals, *block, terms);
    else if (fold->type == PBD_F64)
        add_block(PBD_F64, false, order_mask, subtotals, *block, terms);
    else if (fold->type == PBD_F32)
        add_block(PBD_F32, false, order_mask, subtotals, *block, terms);
    else if (fold->type == PBD_I64)
        add_block(PBD_I64, false, order_mask, subtotals, *block, terms);
    else
        add_block(PBD_I32, false, order_mask, subtotals, *block, terms);
}

static void join(const pbd_node *fold, pbd_subtotal *subtotals, const pbd_subtotal *others,
                 int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (is_real_sum(fold))
            join_reals(&subtotals[i], &others[i]);
        else
            subtotals[i].word = joined(fold->op == PBD_OP_SUM, subtotals[i].word, others[i].word);
    }
}

static void finish(const pbd_node *fold, pbd_subtotal *subtotals, const void *fills,
                   const int64_t *absents, void *totals, int64_t count)
{
    const bool sums = fold->op == PBD_OP_SUM;
    for (int64_t i = 0; i < count; i++) {
        const int64_t absent = absents[i];
        if (is_real_sum(fold)) {
            double rest = absent ? ((const double *)fills)[i] * (double)absent : 0;
            if (rest != 0)
                add_real(&subtotals[i], rest);
            ((double *)totals)[i] = real_total(&subtotals[i]);
        } else {
            uint64_t rest = word_of(fold->type, order_mask_of(fold), fills, i) *
                            (uint64_t)(sums ? absent : absent > 0);
            write_word(fold, joined(sums, subtotals[i].word, rest), totals, i);
        }
    }
}

PBD_INLINE void broadcast_sized(const void *values, int64_t size, const pbd_segmentation block,
                                void *terms)
{
    for (int64_t i = 0; block.segments && i < block.count; i++)
        pbd_word_set(terms, i, size, pbd_word(values, block.segments[i], size));
    for (int64_t r = 0, at = 0; !block.segments && r < block.runs; at = block.ends[r++])
        pbd_words_fill((char *)terms + at * size, block.ends[r] - at, size,
                       pbd_word(values, block.first + r, size));
}

static void broadcast(const void *values, int64_t size, const pbd_segmentation *block, void *terms)
{
    if (size == 8)
        broadcast_sized(values, 8, *block, terms);
    else if (size == 4)
        broadcast_sized(values, 4, *block, terms);
    else
        broadcast_sized(values, 1, *block, terms);
}

const pbd_subtotal_kernels PBD_KERNEL(pbd_subtotals) = {add, join, finish, broadcast};
