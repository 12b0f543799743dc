/* The form of a partition. For one point and one permutation, the band's rows in the point's group
 * are a mask of bits, which comes from the bit planes of the rows' groups. A vector holds the sums
 * of all subsets of a few rows. So one shuffle by the masks adds those rows for a vector of
 * permutations, whatever the number of groups.
 *
 * A square is rounded to 50 bits, and added as two integers. That is exact, so the size of the
 * tables, which differs between instruction sets, does not change the sums. */
#include "permanova/kernels/tile.h"

enum {
    WORDS = 2 * LANES, /* of 32 bits, in a vector */
    WORD_ROWS = 32,
    MASK_WORDS = PBD_FORM_ROWS / WORD_ROWS,
    TABLE_ROWS = WORDS == 16  ? 4
                 : WORDS == 8 ? 3
                              : 2,
    TABLES = (WORD_ROWS + TABLE_ROWS - 1) / TABLE_ROWS, /* for a word of a mask */
    HALF_BITS = 25,
};

typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t signed_words __attribute__((vector_size(VECTOR_BYTES)));
typedef double doubles
    __attribute__((vector_size(2 * VECTOR_BYTES), aligned(VECTOR_BYTES), may_alias));

typedef struct {
    words low, high;
} subset_sums;

PBD_INLINE words lane_numbers(void)
{
    words numbers;
    UNROLLED
    for (int lane = 0; lane < WORDS; lane++)
        numbers[lane] = (uint32_t)lane;
    return numbers;
}

/* The places count modulo the size of the table. Clang has no shuffle by a variable. */
PBD_INLINE words look_up(words table, words places)
{
#ifdef __clang__
    for (int lane = 0; lane < WORDS; lane++)
        places[lane] = table[places[lane] % WORDS];
    return places;
#else
    return __builtin_shuffle(table, places);
#endif
}

/* Field 0 is the group, and 1 its size. */
PBD_INLINE words field_of(const pbd_design_entry *entries, uint32_t field)
{
    const words first = (words)vec_load(&entries->value);
    const words second = (words)vec_load(&entries[LANES].value);
    const words places = 2 * lane_numbers() + field, in_first = (words)(places < WORDS);
    return (look_up(first, places) & in_first) | (look_up(second, places) & ~in_first);
}

static int planes_for(int64_t groups)
{
    return groups > 1 ? 64 - __builtin_clzll((uint64_t)groups - 1) : 0;
}

static void pack(const pbd_permuted *p, pbd_range rows)
{
    const int planes = planes_for(p->groups);
    words *to = p->packed;
    for (int64_t lane = 0; lane < p->lanes; lane += WORDS, to += planes * MASK_WORDS) {
        memset(to, 0, (size_t)planes * MASK_WORDS * sizeof *to);
        for (int r = 0; r < rows.end - rows.begin; r++) {
            const words groups = field_of(p->entries + (rows.begin + r) * p->lanes + lane, 0);
            for (int plane = 0; plane < planes; plane++)
                to[plane * MASK_WORDS + r / WORD_ROWS] |= (groups >> plane & 1) << r % WORD_ROWS;
        }
    }
}

/* Adding 4 leaves a number below 1 in the low 50 bits. */
PBD_INLINE void split_squares(squared_tile *tile)
{
    const int64_t half = (1 << HALF_BITS) - 1;
    for (int r = 0; r < PBD_FORM_ROWS; r++)
        for (int j = 0; j < PBD_FORM_TILE; j += LANES) {
            const ivec bits = (ivec)(vec_load(&tile->at[r][j]) + 4) - (ivec)vec_splat(4);
            vec_store(&tile->at[r][j], (vec)((bits & half) | (bits & ~half) << (32 - HALF_BITS)));
        }
}

PBD_INLINE void make_tables(const squared_tile *tile, int64_t j, subset_sums (*tables)[TABLES])
{
    for (int word = 0; word < MASK_WORDS; word++) {
        UNROLLED
        for (int t = 0; t < TABLES; t++) {
            subset_sums sums = {0};
            UNROLLED
            for (int bit = 0; bit < TABLE_ROWS; bit++) {
                if (t * TABLE_ROWS + bit >= WORD_ROWS)
                    continue;
                const words has = -(lane_numbers() >> bit & 1);
                const char *square =
                    (const char *)&tile->at[word * WORD_ROWS + t * TABLE_ROWS + bit][j];
                uint32_t low, high;
                memcpy(&low, square, sizeof low);
                memcpy(&high, square + sizeof low, sizeof high);
                sums.low += has & low;
                sums.high += has & high;
            }
            tables[word][t] = sums;
        }
    }
}

/* Only signed words convert quickly, so the sums start from the least of those. */
PBD_INLINE subset_sums sum_group(subset_sums (*tables)[TABLES], const words *planes,
                                 int plane_count, const pbd_design_entry *entries)
{
    words groups = field_of(entries, 0), differs[MASK_WORDS] = {0};
    for (int plane = 0; plane < plane_count; plane++, groups >>= 1) {
        const words own = -(groups & 1);
        UNROLLED
        for (int word = 0; word < MASK_WORDS; word++)
            differs[word] |= planes[plane * MASK_WORDS + word] ^ own;
    }
    words low = (words){0} + 0x80000000, high = low;
    UNROLLED
    for (int word = 0; word < MASK_WORDS; word++) {
        const words mask = ~differs[word];
        UNROLLED
        for (int t = 0; t < TABLES; t++) {
            low += look_up(tables[word][t].low, mask >> t * TABLE_ROWS);
            high += look_up(tables[word][t].high, mask >> t * TABLE_ROWS);
        }
    }
    return (subset_sums){low, high};
}

PBD_INLINE void add_shares(subset_sums sums, const pbd_design_entry *entries, double *forms)
{
    const doubles lows = __builtin_convertvector((signed_words)sums.low, doubles) + 0x1p31;
    const doubles highs = __builtin_convertvector((signed_words)sums.high, doubles) + 0x1p31;
    const doubles sizes = __builtin_convertvector((signed_words)field_of(entries, 1), doubles);
    *(doubles *)forms += (highs * 0x1p-25 + lows * 0x1p-50) / sizes;
}

static void add(const pbd_form_band *band, const pbd_permuted *p, int64_t column)
{
    const int plane_count = planes_for(p->groups);
    const int64_t lanes = p->lanes;
    squared_tile tile;
    subset_sums tables[MASK_WORDS][TABLES], sums[PBD_FORM_MOST_LANES / WORDS];
    square_tile(band, column, &tile);
    split_squares(&tile);
    for (int64_t j = 0; j < pbd_min(PBD_FORM_TILE, band->points - column); j++) {
        if (band->weights[column + j] == 0)
            continue;
        const pbd_design_entry *entries = p->entries + (column + j) * lanes;
        const words *planes = p->packed;
        make_tables(&tile, j, tables);
        /* In one loop, the shuffles would wait for the divisions. */
        for (int64_t lane = 0; lane < lanes; lane += WORDS, planes += plane_count * MASK_WORDS) {
            for (int next = 0; next < WORDS; next += PBD_LINE / sizeof *entries)
                __builtin_prefetch(entries + lanes + lane + next, 0, 2);
            sums[lane / WORDS] = sum_group(tables, planes, plane_count, entries + lane);
        }
        for (int64_t lane = 0; lane < lanes; lane += WORDS)
            add_shares(sums[lane / WORDS], entries + lane, p->partial + lane);
    }
}

const pbd_form_kernel PBD_KERNEL(pbd_partition_form_kernel) = {pack, add};
