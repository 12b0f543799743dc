/* Lines are fetched a batch at a time, or read where they lie. Sums over the lines go by blocks
 * that begin at multiples of PBD_BLOCK_DEPTH, whichever worker takes them. */
#include "base/memory.h"
#include "jobs/ordination/pca/matrix.h"
#include "pca/blocks/blocks.h"
#include "sparse/lines_fetch.h"

#include <string.h>

enum {
    BATCH_VALUES = 1 << 20,
    DEPTH = PBD_BLOCK_DEPTH,
    SLAB = 4 * DEPTH,     /* places of a line that are projected together */
    PROJECTED_LINES = 64, /* likewise */
    PACKED_VALUES = 1 << 18,
    CACHED_BYTES = 384 * PBD_KIB,
    WORK_FOR_A_STEP = 64, /* multiplications that count as one cheap iteration */
    WORD = sizeof(double),
};

static pbd_team *team_of(const pbd_centred *m)
{
    return m->features->task->team;
}

static int64_t batch_lines(const pbd_centred *m, int64_t length, int64_t multiple)
{
    return pbd_min(pbd_max(1, BATCH_VALUES / length / multiple), pbd_ceil_div(m->count, multiple)) *
           multiple;
}

/* A member's lines, which begin at a multiple. The first member has the most. */
static pbd_range lines_of(const pbd_centred *m, int member, int64_t multiple)
{
    const pbd_range parts = pbd_even_part((pbd_range){0, pbd_ceil_div(m->count, multiple)},
                                          pbd_team_size(team_of(m)), member);
    return (pbd_range){pbd_min(parts.begin * multiple, m->count),
                       pbd_min(parts.end * multiple, m->count)};
}

/* Collective: shows some places of some lines, in `buffer` or where they lie. */
static bool fetch(const pbd_centred *m, pbd_range lines, pbd_range places, void *buffer,
                  pbd_view *view, pbd_context *ctx)
{
    if (!m->features->x.sparse) {
        const pbd_points points = pbd_features_points(m->features, m->by_features);
        return pbd_points_fetch(team_of(m), &points, lines, places, buffer, view, ctx);
    }
    *view = (pbd_view){buffer, m->lines.entries.type, places.end - places.begin, 1};
    return pbd_lines_fetch_dense(team_of(m), &m->lines, lines, places, buffer, ctx);
}

/* The view shows these lines from the first of these places on. */
static bool pack(const pbd_centred *m, pbd_view view, pbd_range lines, pbd_range places,
                 pbd_panels to, pbd_context *ctx)
{
    const int64_t rows = lines.end - lines.begin, panel = pbd_panel_width(to.type);
    const int64_t most = pbd_round_up(PACKED_VALUES / pbd_max(1, rows), panel);
    for (int64_t done = 0; done < places.end - places.begin; done += most) {
        const pbd_range some = pbd_batch_at(places, done, most);
        const int64_t first = m->by_features ? lines.begin : some.begin;
        const pbd_packing packing = {pbd_view_from(view, 0, done), rows,
                                     some.end - some.begin,        m->features->centres + first,
                                     m->features->weights + first, m->by_features};
        pbd_block_kernel_for(to.type, ctx->isa)->pack(&packing, to);
        to.values = (char *)to.values + most / panel * to.panel_step * pbd_type_size(to.type);
        if (!pbd_yield_after(rows * packing.columns / PBD_THIN, ctx))
            return false;
    }
    return true;
}

static bool multiply(pbd_block_product product, pbd_context *ctx)
{
    pbd_block_kernel_for(product.right.type, ctx->isa)->multiply(&product);
    return pbd_yield_after(product.rows * product.depth * product.width / WORK_FOR_A_STEP, ctx);
}

/* ---- Sums over the lines */

/* A block's panels lie end to end, with a gap so that they fall into different sets of a cache. */
static pbd_panels block_at(void *values, const pbd_centred *m, pbd_type type)
{
    const int64_t panel = pbd_panel_width(type);
    return (pbd_panels){values, type, panel, (pbd_min(DEPTH, m->count) | 1) * panel};
}

static int64_t block_bytes(const pbd_centred *m)
{
    return pbd_round_up(m->length, PBD_BAND) / PBD_THIN * block_at(NULL, m, PBD_F64).panel_step *
           WORD;
}

static int64_t fetched_bytes(const pbd_centred *m)
{
    return pbd_min(batch_lines(m, m->length, DEPTH), m->count) * m->length * WORD;
}

typedef bool block_adder(const void *self, pbd_panels block, int64_t lines, pbd_context *ctx);

static bool add_blocks(const pbd_centred *m, pbd_type type, block_adder *add, const void *self,
                       pbd_context *ctx)
{
    const pbd_range own = lines_of(m, pbd_team_member(team_of(m)), DEPTH), all = {0, m->length};
    const int64_t most = lines_of(m, 0, DEPTH).end, batch = batch_lines(m, m->length, DEPTH);
    char *memory = pbd_buffer(block_bytes(m) + fetched_bytes(m), ctx->err);
    const pbd_panels block = block_at(memory, m, type);
    bool ok = memory && pbd_fill_yielding(memory, block_bytes(m) / WORD, WORD, 0, ctx);
    for (int64_t done = 0; ok && done < most; done += batch) {
        const pbd_range lines = pbd_batch_at(own, done, batch);
        pbd_view view;
        ok = fetch(m, lines, all, memory + block_bytes(m), &view, ctx);
        for (int64_t at = 0; ok && at < lines.end - lines.begin; at += DEPTH) {
            const pbd_range some = pbd_batch_at(lines, at, DEPTH);
            ok = pack(m, pbd_view_from(view, at, 0), some, all, block, ctx) &&
                 add(self, block, some.end - some.begin, ctx);
        }
        ok = ok && pbd_yield_with((double)pbd_min(done + batch, most) / (double)most, ctx);
    }
    pbd_buffer_free(memory);
    return ok;
}

/* A product whose left side is the transpose of a band of the block's columns. */
static pbd_block_product band_product(pbd_panels block, int64_t band, int64_t lines)
{
    const int64_t panel = pbd_panel_width(block.type);
    return (pbd_block_product){
        .left = {(char *)block.values + band / panel * block.panel_step * pbd_type_size(block.type),
                 1, panel == PBD_ROW_GROUP ? block.panel_step : PBD_ROW_GROUP, block.row_step},
        .depth = lines};
}

/* The columns are taken some at a time, which stay in the L2 cache while the bands pass. */
static bool add_block_gram(const void *self, pbd_panels block, int64_t lines, pbd_context *ctx)
{
    const pbd_gram *gram = self;
    const int64_t size = pbd_type_size(block.type), columns = CACHED_BYTES / DEPTH / size;
    pbd_panels right = block;
    for (int64_t first = 0; first < gram->size; first += columns) {
        for (int64_t band = first; band < gram->size; band += PBD_BAND) {
            pbd_block_product product = band_product(block, band, lines);
            product.to = gram->sums + pbd_gram_row_start(band) + first;
            product.to_step = pbd_gram_band_width(band);
            product.factor = gram->factor;
            product.right = right;
            product.rows = pbd_min(PBD_BAND, gram->size - band);
            product.width = pbd_min(columns, band + product.rows - first);
            if (!multiply(product, ctx))
                return false;
        }
        right.values =
            (char *)right.values + columns / pbd_panel_width(block.type) * block.panel_step * size;
    }
    return true;
}

static bool add_gram(const pbd_centred *m, const pbd_gram *gram, pbd_context *ctx)
{
    return add_blocks(m, m->type, add_block_gram, gram, ctx);
}

typedef struct {
    int64_t length;
    const double *vectors;
    int64_t *sums;
    double factor;
} thin_sums;

/* The block is f64, whose panels are as wide as the vectors. */
static bool add_block_product(const void *self, pbd_panels block, int64_t lines, pbd_context *ctx)
{
    const thin_sums *t = self;
    _Alignas(PBD_LINE) double inner[DEPTH * PBD_THIN] = {0};
    bool ok = true;
    for (int64_t at = 0; ok && at < t->length; at += PBD_THIN)
        ok = pbd_thin_add(
            (pbd_thin_product){
                {inner, PBD_THIN},
                {(double *)block.values + at / PBD_THIN * block.panel_step, PBD_THIN, 1},
                {(double *)t->vectors + at * PBD_THIN, PBD_THIN},
                lines,
                pbd_min(PBD_THIN, t->length - at),
                PBD_THIN},
            ctx);
    pbd_block_product product = band_product(block, 0, lines);
    product.to = t->sums;
    product.to_step = product.width = PBD_THIN;
    product.factor = t->factor;
    product.right = (pbd_panels){inner, PBD_F64, PBD_THIN, 0};
    product.rows = t->length;
    return ok && multiply(product, ctx);
}

static bool add_product(const pbd_centred *m, const double *vectors, int64_t *sums, double factor,
                        pbd_context *ctx)
{
    return add_blocks(m, PBD_F64, add_block_product, &(thin_sums){m->length, vectors, sums, factor},
                      ctx);
}

/* ---- Projections */

/* Both sides have their rows end to end. */
typedef struct {
    int64_t width, slab, batch;
    pbd_panels axes, block;
    double *products;
    char *fetched;
} projection;

static int64_t divide(projection *p, const pbd_centred *m, int64_t width, char *memory)
{
    const int64_t panel = pbd_panel_width(m->type), size = pbd_type_size(m->type);
    const int64_t step = pbd_round_up(width, panel), slab = pbd_min(SLAB, m->length);
    const int64_t block_step = (pbd_ceil_div(slab, panel) | 1) * panel;
    *p = (projection){width, slab, .batch = batch_lines(m, pbd_max(slab, step), PROJECTED_LINES)};
    int64_t used = 0;
    p->block = (pbd_panels){pbd_arena_take(memory, &used, PROJECTED_LINES * block_step * size),
                            m->type, block_step, panel};
    p->axes =
        (pbd_panels){pbd_arena_take(memory, &used, m->length * step * size), m->type, step, panel};
    p->products = pbd_arena_take(memory, &used, p->batch * step * WORD);
    p->fetched = pbd_arena_take(memory, &used, pbd_min(p->batch, m->count) * slab * WORD);
    return used;
}

static pbd_panels axes_from(const projection *p, int64_t place)
{
    pbd_panels axes = p->axes;
    axes.values = (char *)axes.values + place * axes.row_step * pbd_type_size(axes.type);
    return axes;
}

static bool project_slab(const pbd_centred *m, const projection *p, pbd_range lines,
                         pbd_range places, pbd_context *ctx)
{
    const int64_t step = p->block.row_step, length = places.end - places.begin;
    pbd_view view;
    bool ok = fetch(m, lines, places, p->fetched, &view, ctx);
    for (int64_t done = 0; ok && done < lines.end - lines.begin; done += PROJECTED_LINES) {
        const pbd_range some = pbd_batch_at(lines, done, PROJECTED_LINES);
        ok = pack(m, pbd_view_from(view, done, 0), some, places, p->block, ctx);
        for (int64_t at = 0; ok && at < length; at += DEPTH)
            ok = multiply(
                (pbd_block_product){p->products + done * p->axes.row_step, p->axes.row_step,
                                    .left = {(char *)p->block.values + at * pbd_type_size(m->type),
                                             step, PBD_ROW_GROUP * step, 1},
                                    .right = axes_from(p, places.begin + at),
                                    .rows = some.end - some.begin,
                                    .depth = pbd_min(DEPTH, length - at), .width = p->width},
                ctx);
    }
    return ok;
}

static bool project(const pbd_centred *m, pbd_view axes, double factor, const pbd_part *to,
                    pbd_context *ctx)
{
    const int64_t width = to->array.dims[1].length, most = lines_of(m, 0, 1).end;
    const pbd_range own = lines_of(m, pbd_team_member(team_of(m)), 1), all = {0, m->length};
    projection p;
    char *memory = pbd_buffer(divide(&p, m, width, NULL), ctx->err);
    divide(&p, m, width, memory);
    bool ok = memory && pbd_fill_yielding(memory, p.products - (double *)memory, WORD, 0, ctx);
    for (int64_t at = 0; ok && at < m->length; ok = pbd_yield_after(width, ctx), at++)
        pbd_block_kernel_for(m->type, ctx->isa)
            ->pack(&(pbd_packing){pbd_view_from(axes, at, 0), 1, .columns = width},
                   axes_from(&p, at));
    for (int64_t done = 0; ok && done < most; done += p.batch) {
        const pbd_range lines = pbd_batch_at(own, done, p.batch);
        memset(p.products, 0, (size_t)(p.batch * p.axes.row_step) * sizeof *p.products);
        for (int64_t at = 0; ok && at < m->length; at += p.slab)
            ok = project_slab(m, &p, lines, pbd_batch_at(all, at, p.slab), ctx);
        ok = ok &&
             pbd_projection_store(team_of(m), lines, p.products, p.axes.row_step, factor, to) &&
             pbd_yield_with((double)pbd_min(done + p.batch, most) / (double)most, ctx);
    }
    pbd_buffer_free(memory);
    return ok;
}

static int64_t bytes_of(const pbd_centred *m, int64_t width, bool is_summed)
{
    return pbd_max(is_summed ? block_bytes(m) + fetched_bytes(m) : 0,
                   divide(&(projection){0}, m, width, NULL));
}

static bool open_lines(pbd_centred *m, pbd_context *ctx)
{
    return !m->features->x.sparse ||
           pbd_features_lines(m->features, m->by_features, &m->lines, ctx);
}

static void close_lines(pbd_centred *m, pbd_context *ctx)
{
    pbd_lines_close(&m->lines, ctx);
}

const pbd_pca_reading pbd_by_blocks = {bytes_of, open_lines,  close_lines,
                                       add_gram, add_product, project};
