#include "neighbours/rounds.h"

#include "base/arithmetic.h"

static pbd_range piece_of(pbd_range whole, int64_t pieces, int64_t piece)
{
    int64_t length = whole.end - whole.begin;
    return (pbd_range){whole.begin + pbd_share(length, pieces, piece),
                       whole.begin + pbd_share(length, pieces, piece + 1)};
}

static pbd_range queries_of(const pbd_rounds *r, int worker)
{
    pbd_range all = {0, r->queries};
    return r->scheme == PBD_OWN_QUERIES ? piece_of(all, r->workers, worker) : all;
}

static pbd_range base_of(const pbd_rounds *r, int worker)
{
    if (r->scheme != PBD_OWN_BASE)
        return (pbd_range){0, r->base};
    pbd_range own = piece_of((pbd_range){0, pbd_ceil_div(r->base, r->grain)}, r->workers, worker);
    return (pbd_range){pbd_min(own.begin * r->grain, r->base),
                       pbd_min(own.end * r->grain, r->base)};
}

pbd_rounds pbd_rounds_make(pbd_rounds wanted)
{
    pbd_rounds r = wanted;
    int64_t queries = queries_of(&r, 0).end, base = base_of(&r, 0).end;
    r.row_blocks = pbd_max(1, pbd_ceil_div(queries, r.rows));
    r.column_blocks = pbd_max(1, pbd_ceil_div(base, r.columns));
    if (r.scheme == PBD_TOURNAMENT)
        r.row_blocks = r.column_blocks =
            pbd_round_up(pbd_max(r.row_blocks, r.column_blocks), r.workers);
    r.rows = pbd_ceil_div(queries, r.row_blocks);
    r.columns = pbd_ceil_div(base, r.column_blocks);
    return r;
}

int64_t pbd_rounds_count(const pbd_rounds *r)
{
    if (r->scheme == PBD_TOURNAMENT)
        return pbd_times(r->row_blocks / r->workers, r->row_blocks / 2 + 1);
    return pbd_times(r->row_blocks, r->column_blocks);
}

/* Two blocks that lie opposite each other have the same pairs, and take half each. */
static pbd_round opposite_round(const pbd_rounds *r, int64_t block)
{
    const int64_t blocks = r->row_blocks, other = (block + blocks / 2) % blocks;
    const pbd_range all = {0, r->base};
    const pbd_range rows = piece_of(all, blocks, other), columns = piece_of(all, blocks, block);
    return (pbd_round){block < other ? piece_of(rows, 2, 0) : rows,
                       block < other ? columns : piece_of(columns, 2, 1), .new_columns = true,
                       .last = true};
}

/* The blocks lie in a ring. After all have met themselves, each meets those in the half of the ring
 * that follows it. */
static pbd_round tournament_round(const pbd_rounds *r, int worker, int64_t number)
{
    const int64_t blocks = r->row_blocks, own = blocks / r->workers, shifts = blocks / 2;
    const pbd_range all = {0, r->base};
    if (number < own) {
        pbd_range block = piece_of(all, blocks, worker * own + number);
        return (pbd_round){block,         block,       .itself = true, .new_columns = true,
                           .first = true, .last = true};
    }
    const int64_t block = worker * own + (number - own) / shifts,
                  shift = (number - own) % shifts + 1;
    if (2 * shift == blocks)
        return opposite_round(r, block);
    return (pbd_round){piece_of(all, blocks, (block + shift) % blocks),
                       piece_of(all, blocks, block), .new_columns = shift == 1,
                       .last = shift == (blocks - 1) / 2};
}

pbd_round pbd_round_at(const pbd_rounds *r, int worker, int64_t number)
{
    if (r->scheme == PBD_TOURNAMENT)
        return tournament_round(r, worker, number);
    bool base_stays = r->scheme == PBD_OWN_QUERIES;
    int64_t row = base_stays ? number % r->row_blocks : number / r->column_blocks;
    int64_t column = base_stays ? number / r->row_blocks : number % r->column_blocks;
    return (pbd_round){piece_of(queries_of(r, worker), r->row_blocks, row),
                       piece_of(base_of(r, worker), r->column_blocks, column),
                       .new_columns = row == 0 || (!base_stays && r->column_blocks > 1),
                       .first = column == 0, .last = column == r->column_blocks - 1};
}
