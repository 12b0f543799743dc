/* A worker copies its lines' entries, less the fill and times the weights. What a feature then
 * lacks of being centred is its offset. If at most half of its values are stored, that takes at
 * most half of its squares, so little cancels. Any other feature is stored in full, and centred at
 * once.
 */
#include "algebra/sparse_dense.h"
#include "base/memory.h"
#include "jobs/ordination/pca/matrix.h"

#include <string.h>

enum { BATCH_VALUES = 1 << 18, WORD = sizeof(double) };

static bool is_full(const pbd_features *f, int64_t feature)
{
    return 2 * f->stored[feature] > f->x.points.length;
}

/* The places of a line that are stored in the copy, whether or not X stores them: `count` of the
 * list, or without a list, the first so many. */
typedef struct {
    const int32_t *list;
    int64_t count;
} full_places;

static void append(pbd_centred *m, int64_t at, int64_t line, int64_t place, double value)
{
    const pbd_features *f = m->features;
    const int64_t feature = m->by_features ? line : place;
    m->entries.indices[at] = (int32_t)place;
    m->entries.values[at] =
        (value - (is_full(f, feature) ? f->centres[feature] : f->fill)) * f->weights[feature];
}

static bool copy_line(pbd_centred *m, pbd_sparse_line line, full_places full, pbd_context *ctx)
{
    int64_t *starts = m->entries.starts + (line.number - m->own.begin), at = starts[0];
    for (int64_t entry = 0, filled = 0; entry < line.count || filled < full.count; at++) {
        const int64_t stored = entry < line.count ? pbd_line_index(&line, entry) : m->length;
        const int64_t wanted = filled == full.count ? m->length
                               : full.list          ? full.list[filled]
                                                    : filled;
        append(m, at, line.number, pbd_min(stored, wanted),
               stored <= wanted ? pbd_element(line.values, m->features->x.type, entry)
                                : m->features->fill);
        entry += stored <= wanted;
        filled += wanted <= stored;
        if (!pbd_yield_at(at, ctx))
            return false;
    }
    starts[1] = at;
    return pbd_yield_after(1, ctx);
}

/* Sets the offsets, and lists the full features. Counts the entries that filling could add here. */
static bool find_full(pbd_centred *m, int32_t *list, int64_t *count, int64_t *added,
                      pbd_context *ctx)
{
    const pbd_features *f = m->features;
    const int64_t own = m->own.end - m->own.begin;
    bool ok = true;
    for (int64_t i = 0; ok && i < f->x.features; ok = pbd_yield_at(i++, ctx)) {
        m->offsets[i] = is_full(f, i) ? 0 : (f->centres[i] - f->fill) * f->weights[i];
        if (!is_full(f, i))
            continue;
        list[(*count)++] = (int32_t)i;
        if (!m->by_features || (i >= m->own.begin && i < m->own.end))
            *added += pbd_min(f->x.points.length - f->stored[i], m->by_features ? m->length : own);
    }
    return ok;
}

static int64_t divide(pbd_entry_lines *lines, int64_t entries, char *memory)
{
    int64_t used = 0;
    lines->starts = pbd_arena_take(memory, &used, (lines->count + 1) * WORD);
    lines->values = pbd_arena_take(memory, &used, entries * WORD);
    lines->indices = pbd_arena_take(memory, &used, entries * (int64_t)sizeof(int32_t));
    return used;
}

static bool copy_lines(pbd_centred *m, const pbd_lines *lines, int32_t *list, pbd_context *ctx)
{
    int64_t listed = 0, entries = lines->entries.count;
    m->own = lines->own;
    m->entries.count = m->own.end - m->own.begin;
    if (!find_full(m, list, &listed, &entries, ctx))
        return false;
    m->metered = divide(&m->entries, entries, NULL);
    divide(&m->entries, entries, pbd_metered(m->metered, ctx));
    bool ok = m->entries.starts != NULL;
    if (ok)
        m->entries.starts[0] = 0;
    for (int64_t line = m->own.begin; ok && line < m->own.end; line++)
        ok = copy_line(m, pbd_line_numbered(lines, line),
                       m->by_features ? (full_places){NULL, is_full(m->features, line) * m->length}
                                      : (full_places){list, listed},
                       ctx);
    return ok;
}

static int64_t offsets_bytes(const pbd_centred *m)
{
    return m->features->x.features * (WORD + (int64_t)sizeof(int32_t));
}

static bool open_lines(pbd_centred *m, pbd_context *ctx)
{
    const pbd_features *f = m->features;
    pbd_lines lines = {0};
    const bool ok = (m->offsets = pbd_buffer(offsets_bytes(m), ctx->err)) &&
                    pbd_features_lines(f, m->by_features, &lines, ctx) &&
                    copy_lines(m, &lines, (int32_t *)(m->offsets + f->x.features), ctx);
    pbd_lines_close(&lines, ctx);
    return ok;
}

static void close_lines(pbd_centred *m, pbd_context *ctx)
{
    pbd_metered_free(m->entries.starts, m->metered, ctx);
    pbd_buffer_free(m->offsets);
    m->entries.starts = NULL;
    m->offsets = NULL;
}

static bool add_gram(const pbd_centred *m, const pbd_gram *gram, pbd_context *ctx)
{
    return pbd_entries_gram(&m->entries, gram, ctx);
}

static bool add_product(const pbd_centred *m, const double *vectors, int64_t *sums, double factor,
                        pbd_context *ctx)
{
    return pbd_entries_multiply(&m->entries, vectors, sums, factor, ctx);
}

typedef struct {
    int64_t step, batch;
    pbd_sparse_dense *product;
    double *axes, *products;
    double *lacking; /* each axis's inner product with the offsets, or with ones */
} projection;

static int64_t divide_projection(projection *p, const pbd_centred *m, int64_t width, char *memory)
{
    int64_t used = 0;
    p->step = pbd_padded_width(width, PBD_F64);
    p->batch = pbd_min(m->count, pbd_max(1, BATCH_VALUES / pbd_max(1, p->step)));
    p->product = pbd_arena_take(memory, &used, sizeof *p->product);
    p->axes = pbd_arena_take(memory, &used, m->length * p->step * WORD);
    p->products = pbd_arena_take(memory, &used, p->batch * p->step * WORD);
    p->lacking = pbd_arena_take(memory, &used, p->step * WORD);
    return used;
}

static bool copy_axes(const pbd_centred *m, const projection *p, pbd_view axes, int64_t width,
                      pbd_context *ctx)
{
    memset(p->lacking, 0, (size_t)p->step * sizeof *p->lacking);
    bool ok = true;
    for (int64_t at = 0; ok && at < m->length; ok = pbd_yield_after(p->step, ctx), at++)
        for (int64_t axis = 0; axis < p->step; axis++) {
            const int64_t from = at * axes.point_stride + axis * axes.feature_stride;
            const double value = axis < width ? pbd_element(axes.data, axes.type, from) : 0;
            p->axes[at * p->step + axis] = value;
            p->lacking[axis] += m->by_features ? value : value * m->offsets[at];
        }
    return ok;
}

static bool project_batch(const pbd_centred *m, const projection *p, pbd_range lines,
                          pbd_context *ctx)
{
    const pbd_entry_lines *entries = &m->entries;
    for (int64_t line = lines.begin; line < lines.end; line++) {
        double *row = p->products + (line - lines.begin) * p->step;
        for (int64_t axis = 0; axis < p->step; axis++)
            row[axis] = -p->lacking[axis] * (m->by_features ? m->offsets[line] : 1);
        const int64_t *starts = entries->starts + (line - m->own.begin);
        const pbd_compressed_line stored = {entries->indices + *starts, entries->values + *starts,
                                            starts[1] - *starts, sizeof(int32_t), .row = row};
        if (!pbd_sparse_dense_add(p->product, stored, ctx))
            return false;
    }
    return pbd_sparse_dense_flush(p->product, ctx);
}

static bool project(const pbd_centred *m, pbd_view axes, double factor, const pbd_part *to,
                    pbd_context *ctx)
{
    pbd_team *team = m->features->task->team;
    const int64_t width = to->array.dims[1].length;
    int64_t most = m->entries.count;
    projection p;
    char *memory = pbd_buffer(divide_projection(&p, m, width, NULL), ctx->err);
    divide_projection(&p, m, width, memory);
    bool ok = memory && copy_axes(m, &p, axes, width, ctx) && pbd_team_max(team, &most, 1);
    if (ok)
        *p.product = (pbd_sparse_dense){
            PBD_F64,       PBD_F64, .width = width, .length = m->length, .indices = {0, m->length},
            .rows = p.axes};
    for (int64_t done = 0; ok && done < most; done += p.batch) {
        const pbd_range lines = pbd_batch_at(m->own, done, p.batch);
        ok = project_batch(m, &p, lines, ctx) &&
             pbd_projection_store(team, lines, p.products, p.step, factor, to) &&
             pbd_yield_with((double)pbd_min(done + p.batch, most) / (double)most, ctx);
    }
    pbd_buffer_free(memory);
    return ok;
}

static int64_t bytes_of(const pbd_centred *m, int64_t width, bool is_summed)
{
    return offsets_bytes(m) +
           pbd_max(is_summed ? pbd_entries_gram_bytes(pbd_min(m->length, PBD_MOST_GRAM)) : 0,
                   divide_projection(&(projection){0}, m, width, NULL));
}

const pbd_pca_reading pbd_by_entries = {bytes_of, open_lines,  close_lines,
                                        add_gram, add_product, project};
