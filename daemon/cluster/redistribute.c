#include "base/arithmetic.h"
#include "base/memory.h"
#include "cluster/fetch.h"
#include "cluster/team.h"
#include "cluster/world.h"

#include <stdlib.h>
#include <string.h>

/* In each round, every pair of members exchanges at most one piece in each direction. */
enum { PIECE = 512 * PBD_KIB, BETWEEN_MEETINGS = 32 * PBD_MIB };

typedef struct {
    pbd_region region;
    int64_t rounds;
} wish;

typedef struct {
    const pbd_part *part;
    pbd_direction direction;
    char *buffer;
    const wish *wishes;
    int me;
    int64_t element_size;
} exchange;

/* What `owner` holds of the region of `wisher`, as a range of that member's buffer. */
static pbd_range piece_of(const exchange *x, int wisher, int owner, int64_t round)
{
    pbd_range all =
        pbd_region_within(&x->wishes[wisher].region, pbd_cut_range(&x->part->cut, owner));
    int64_t length = PIECE / x->element_size;
    int64_t begin = pbd_min(all.begin + round * length, all.end);
    return (pbd_range){begin, pbd_min(begin + length, all.end)};
}

/* The pieces that are on their way. Those of this part that are not contiguous pass through
 * `packed`. Members may end a batch at different shifts: the lowest shift that is unfinished
 * anywhere has been posted by both its ends, so nobody waits for ever. */
typedef struct {
    int count;
    int64_t bytes; /* of `packed` that are in use */
    MPI_Request requests[PBD_MOST_POSTED];
    struct {
        const pbd_region *region;
        pbd_range piece;
        char *packed; /* NULL unless it is to be stored from there */
    } served[PBD_MOST_POSTED / 2];
} batch;

static void finish(const exchange *x, batch *posted)
{
    pbd_await_all(2 * posted->count, posted->requests);
    for (int i = 0; i < posted->count; i++)
        if (posted->served[i].packed)
            pbd_part_copy(x->part, PBD_STORE, posted->served[i].region, posted->served[i].piece,
                          posted->served[i].packed);
    posted->count = 0;
    posted->bytes = 0;
}

static char *in_buffer(const exchange *x, pbd_range piece)
{
    return piece.end > piece.begin ? x->buffer + piece.begin * x->element_size : NULL;
}

/* Serves one piece of `wisher`'s region from this part, while `owner` serves one of this member's.
 */
static void swap_pieces(const exchange *x, batch *posted, int wisher, int owner, int64_t round)
{
    static char packed[PIECE];
    const pbd_region *region = &x->wishes[wisher].region;
    pbd_range theirs = piece_of(x, wisher, x->me, round), mine = piece_of(x, x->me, owner, round);
    int64_t bytes = (theirs.end - theirs.begin) * x->element_size;
    if (bytes == 0 && mine.begin == mine.end)
        return;
    bool fetch = x->direction == PBD_FETCH;
    char *held = bytes > 0 ? pbd_part_in_place(x->part, region, theirs) : NULL;
    if (2 * posted->count == PBD_MOST_POSTED || (!held && posted->bytes + bytes > PIECE))
        finish(x, posted);
    char *staged = held ? NULL : packed + posted->bytes;
    posted->bytes += held ? 0 : bytes;
    if (staged && fetch)
        pbd_part_copy(x->part, PBD_FETCH, region, theirs, staged);
    MPI_Request *requests = &posted->requests[2L * posted->count];
    requests[0] =
        pbd_post(!fetch, owner, in_buffer(x, mine), (mine.end - mine.begin) * x->element_size);
    requests[1] = pbd_post(fetch, wisher, held ? held : staged, bytes);
    posted->served[posted->count].region = region;
    posted->served[posted->count].piece = theirs;
    posted->served[posted->count++].packed = fetch ? NULL : staged;
}

static void run_round(const exchange *x, int size, int64_t round)
{
    batch posted;
    posted.bytes = posted.count = 0;
    pbd_range own = piece_of(x, x->me, x->me, round);
    pbd_part_copy(x->part, x->direction, &x->wishes[x->me].region, own, in_buffer(x, own));
    for (int shift = 1; shift < size; shift++)
        swap_pieces(x, &posted, (x->me + shift) % size, (x->me + size - shift) % size, round);
    finish(x, &posted);
}

static wish make_wish(const pbd_part *part, pbd_region region)
{
    wish mine = {.region = region};
    for (int owner = 0; owner < part->cut.parts; owner++) {
        pbd_range all = pbd_region_within(&region, pbd_cut_range(&part->cut, owner));
        int64_t bytes = (all.end - all.begin) * pbd_type_size(part->array.type);
        mine.rounds = pbd_max(mine.rounds, pbd_ceil_div(bytes, PIECE));
    }
    return mine;
}

static bool exchange_in_pairs(pbd_team *team, const exchange *x, pbd_error *err)
{
    int size = team->size;
    int64_t rounds = 0, between_meetings = pbd_max(1, BETWEEN_MEETINGS / PIECE / size);
    for (int member = 0; member < size; member++)
        rounds = pbd_max(rounds, x->wishes[member].rounds);
    for (int64_t round = 0; round < rounds; round++) {
        run_round(x, size, round);
        if ((round + 1) % between_meetings == 0 && !pbd_team_agree(team, err))
            return false;
    }
    return true;
}

/* How many members have a wish, if all of those have the same, and who one of them is; else 0. */
static int count_equal_wishes(const wish *wishes, int size, int *wisher)
{
    int count = 0;
    for (int member = 0; member < size; member++) {
        if (wishes[member].rounds == 0)
            continue;
        if (count++ > 0 && memcmp(&wishes[member], &wishes[*wisher], sizeof *wishes) != 0)
            return 0;
        *wisher = member;
    }
    return count;
}

static bool fulfil(pbd_team *team, const exchange *x, pbd_error *err)
{
    int wisher = 0, wishers = count_equal_wishes(x->wishes, team->size, &wisher);
    /* Between two members, nothing is quicker than a pair. */
    if (x->direction != PBD_FETCH || team->size <= 2 || (wishers != 1 && 2 * wishers < team->size))
        return exchange_in_pairs(team, x, err);
    return pbd_fetch_together(team, x->part, &x->wishes[wisher].region,
                              wishers == 1 ? wisher : PBD_EVERYONE,
                              x->wishes[x->me].rounds ? x->buffer : NULL, err);
}

bool pbd_redistribute(pbd_team *team, const pbd_part *part, pbd_direction direction,
                      pbd_region region, void *buffer, pbd_error *err)
{
    wish mine = make_wish(part, region), *wishes = pbd_new(team->size, sizeof *wishes, err);
    exchange x = {part, direction, buffer, wishes, team->member, pbd_type_size(part->array.type)};
    bool ok = wishes && pbd_team_allgather(team, &mine, wishes, sizeof mine, err) &&
              fulfil(team, &x, err);
    free(wishes);
    return ok;
}
