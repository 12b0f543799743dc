/* Software prefetching. The processor's own prefetcher loses a stream whenever a kernel turns to
 * data in the cache. So the kernels of a pass share the work of prefetching the next piece of each
 * input, each at a pace that is set here. */
#include "expr/run/state.h"

#include "base/arithmetic.h"

static pbd_prefetch prefetch_stream(const pbd_slice_view *view, pbd_type type, int64_t offset,
                                    int kernels)
{
    int64_t size = pbd_type_size(type);
    uint64_t address = (uintptr_t)view->data + (uint64_t)((view->start + offset) * size);
    return (pbd_prefetch){address * PBD_BYTE, (uint64_t)(size * PBD_BYTE / kernels)};
}

void pbd_prefetch_for_batch(pbd_machine *m)
{
    enum { CACHED = 32 * PBD_KIB, TILE = 1024 }; /* elements */
    int64_t length = m->config->layout.length;
    m->by_batch = false;
    m->streams = 0;
    if (length < 2 || m->inputs[0].slice != length || m->batch * length > CACHED)
        return;
    int kernels = 0;
    for (int i = 0; i < m->schedule.step_count; i++)
        if (m->schedule.steps[i].length == length && !m->schedule.steps[i].common &&
            !m->schedule.steps[i].guard)
            kernels += m->tilings[i].kernels;
    int64_t lead = m->passes > 1 ? m->batch * length : TILE;
    if (kernels > 0)
        m->ahead[m->streams++] =
            prefetch_stream(m->inputs, m->config->layout.type, m->first * length + lead, kernels);
    m->by_batch = true;
}

void pbd_prefetch_for_leaf(pbd_machine *m, int number, int64_t position)
{
    const pbd_step *step = &m->schedule.steps[number];
    const pbd_tiling *tiling = &m->tilings[number];
    const pbd_instruction *all = m->schedule.instructions + step->first;
    position += tiling->leaf;
    m->streams = 0;
    for (const pbd_instruction *i = all; i < all + step->count; i++) {
        const pbd_node *node = &m->graph->nodes[i->node];
        if (i->action != PBD_DO_LOAD || node->op != PBD_OP_INPUT || node->length == 1 ||
            m->schedule.common[i->node] || m->streams == pbd_min(PBD_STREAMS, tiling->kernels))
            continue;
        const pbd_slice_view *view = &m->inputs[node->detail.i64];
        int64_t stride = view->positions.loop[0].stride;
        bool contiguous =
            (m->slices == 1 || view->slice == 1) && (tiling->leaf == 1 || stride == m->slices);
        if (contiguous && view->positions.loops == 1)
            m->ahead[m->streams++] =
                prefetch_stream(view, node->type, m->first * view->slice + position * stride, 1);
    }
    /* Each stream is served by a run of kernels, so all arrive in the order of their use. */
    for (int s = 0, end = 0; s < m->streams; s++) {
        const int kernels = (tiling->kernels - end) / (m->streams - s);
        m->stream_ends[s] = end += kernels;
        m->ahead[s].pace /= (unsigned)kernels;
    }
}
