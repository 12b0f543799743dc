#include "neighbours/rounds.h"

#include "unit.h"

enum { MOST = 60 };

typedef struct {
    int met[MOST][MOST];
    int opened[MOST], closed[MOST]; /* lists of each query */
    int64_t held[2][MOST]; /* the last round, from 1, in which it was a row, and a column */
} record;

static void note(record *seen, const pbd_rounds *rounds, int64_t number, const pbd_round *round,
                 bool turned)
{
    const pbd_range rows = turned ? round->columns : round->rows;
    const pbd_range columns = turned ? round->rows : round->columns;
    assert_true(rows.end - rows.begin <= rounds->rows);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        for (int64_t column = columns.begin; column < columns.end; column++)
            seen->met[row][column]++;
        seen->opened[row] += round->first;
        assert_true(seen->opened[row] > 0);
        assert_true(rounds->scheme == PBD_OWN_BASE || seen->held[turned][row] <= number);
        seen->held[turned][row] = number + 1;
        seen->closed[row] += rounds->scheme == PBD_TOURNAMENT ? round->itself : round->last;
    }
}

static void check(pbd_rounds wanted)
{
    const pbd_rounds rounds = pbd_rounds_make(wanted);
    assert_true(rounds.rows <= wanted.rows && rounds.columns <= wanted.columns);
    record seen = {0};
    for (int64_t number = 0; number < pbd_rounds_count(&rounds); number++)
        for (int worker = 0; worker < rounds.workers; worker++) {
            pbd_round round = pbd_round_at(&rounds, worker, number);
            assert_true(round.columns.end - round.columns.begin <= rounds.columns);
            if (!round.new_columns)
                assert_int_equal(pbd_round_at(&rounds, worker, number - 1).columns.begin,
                                 round.columns.begin);
            note(&seen, &rounds, number, &round, false);
            if (rounds.scheme == PBD_TOURNAMENT && !round.itself)
                note(&seen, &rounds, number, &round, true);
            if (rounds.scheme == PBD_TOURNAMENT)
                assert_int_equal(round.last,
                                 number + 1 == pbd_rounds_count(&rounds) ||
                                     pbd_round_at(&rounds, worker, number + 1).new_columns);
        }
    for (int64_t row = 0; row < rounds.queries; row++) {
        assert_int_equal(seen.closed[row], rounds.scheme == PBD_OWN_BASE ? rounds.workers : 1);
        assert_int_equal(seen.opened[row], seen.closed[row]);
        for (int64_t column = 0; column < rounds.base; column++)
            assert_int_equal(seen.met[row][column], 1);
    }
}

static void every_pair_meets_once_and_no_two_workers_store_one_list(void **state)
{
    (void)state;
    for (int trial = 0; trial < 3000; trial++) {
        pbd_rounds wanted = {.scheme = (pbd_scheme)(trial % 3)};
        wanted.workers = 1 + (int)random_below(7);
        wanted.base = random_below(MOST);
        wanted.queries = wanted.scheme == PBD_TOURNAMENT ? wanted.base : random_below(MOST);
        wanted.grain = 1 + random_below(9);
        wanted.rows = 1 + random_below(20);
        wanted.columns = 1 + random_below(20);
        check(wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_meets_once_and_no_two_workers_store_one_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
