"""Sets, counts, sequences and random numbers, in eval and in apply."""

import numpy as np
import pytest
from scipy import stats

from harness import r
from harness.programs import Client

# x and y hold small whole numbers, and some are missing. z holds distinct floats.
OF_VECTORS = [
    "unique(x)",
    "unique(x[!is.na(x) & x > 2])",
    "unique(z > 0)",
    "duplicated(x)",
    "duplicated(x, fromLast = TRUE)",
    "anyDuplicated(x)",
    "anyDuplicated(z)",
    "length(unique(x))",
    "c(table(x))",
    "max(table(x))",
    "match(x, y)",
    "match(y, c(3, NA, 1, 3), nomatch = 0)",
    "match(x[z > 0], y[z < 0])",
    "x %in% c(1, 4)",
    "x %in% c(NA, 2)",
    "x %in% y",
    "sum(x %in% 3:40)",
    "union(x, y)",
    "intersect(x, y[z > 0])",
    "setdiff(x, c(1, 2))",
    "setequal(x, rev(x))",
    "tabulate(x, 5)",
    "tabulate(x[z > 0], nbins = 2000)",
    "findInterval(z, c(-1, 0, 0.5))",
    "findInterval(x, c(1, 3, 3, 5), rightmost.closed = TRUE)",
    "findInterval(x, c(1, 3, 5), rightmost.closed = TRUE, left.open = TRUE)",
    "findInterval(z, sort(z), all.inside = TRUE)",
    "cut(x, c(1, 2, 4), labels = FALSE, include.lowest = TRUE)",
    "cut(z, c(-1, 0, 1), labels = FALSE, right = FALSE)",
    "rep(x, 2)",
    "rep(z, each = 3)",
    "rep(z, length.out = 7)",
    "rep(z[1], 4)",
    "rep(c(1, 2, 3), c(2, 0, 1))",
    "z * seq(0, 1, length.out = length(z))",
    "z[seq(1, length(z), by = 2)]",
    "numeric(3) + z[1]",
]
OF_WHOLE_VECTORS = [
    "tabulate(x)",
    "tabulate(x * 3e4)",
    "rep(z[1:5], c(1, 2, 0, 1, 3) + sum(z > -Inf))",
    "seq(0, 1, 0.1)",
    "seq(10, 1, by = -3)",
    "seq(2, by = 0.5, length.out = 4)",
    "seq(max(y, na.rm = TRUE))",
    "integer(sum(z > 0))",
    "logical(2)",
    "unique(x[x < -1 & !is.na(x)])",
    "match(x, numeric(0))",
]


def drawn(seed, *shape):
    rng = np.random.default_rng(seed)
    x, y = (rng.integers(0, top, shape).astype(float) for top in (12, 9))
    x[rng.random(shape) < 0.1] = y[rng.random(shape) < 0.1] = np.nan
    return {"x": x, "y": y, "z": rng.normal(size=shape)}


@pytest.mark.parametrize("length", [9, 5000])
def test_sets_counts_and_sequences_equal_r(daemons, length):
    arrays, programs = drawn(length, length), OF_VECTORS + OF_WHOLE_VECTORS
    expected = r.evaluate(programs, **arrays)
    for workers in 1, 3:
        with Client(daemons(workers)) as client:
            for program, right in zip(programs, expected, strict=True):
                found = client.eval(program, **arrays).astype(float).ravel()
                np.testing.assert_allclose(found, right, 1e-15, err_msg=program, strict=True)


@pytest.mark.parametrize("order", "CF")
def test_they_equal_r_in_a_function_of_a_slice(daemon, order):
    arrays = drawn(1, 40)
    slices = np.asarray(drawn(2, 50, 40)["x"], order=order)
    functions = [
        f"function(x) {{ v <- c({program}, y[0], z[0]); sum(v * seq_along(v), na.rm = TRUE) }}"
        for program in OF_VECTORS
    ]
    del arrays["x"]
    expected = r.evaluate([f"apply(m, 1, {f})" for f in functions], m=slices, **arrays)
    with Client(daemon) as client:
        for function, right in zip(functions, expected, strict=True):
            found = client.apply(slices, [1], function, **arrays)
            np.testing.assert_allclose(found, right, 1e-12, 1e-12, err_msg=function)


LONG = 300_001  # enough for the stages that list a mask, and that drop repeats


@pytest.mark.parametrize("workers", [1, 3])
def test_long_vectors_give_their_distinct_values_and_true_places(daemons, workers):
    rng = np.random.default_rng(workers)
    few = rng.choice([0.0, -0.0, np.nan, np.inf, *rng.normal(size=900)], LONG)
    with Client(daemons(workers)) as client:
        for x in few, few.astype("f4"), rng.integers(2**62, 2**62 + 10**6, 2 * LONG):
            values, firsts = np.unique(x, return_index=True)
            np.testing.assert_array_equal(client.eval("unique(x, sorted = TRUE)", x=x), values)
            np.testing.assert_array_equal(client.eval("unique(x)", x=x), x[np.sort(firsts)])
        assert client.eval("unique(x[!is.na(x)] > 9)", x=few[::-1]).tolist() == [False, True]
        matrix = few[1:].reshape(-1, 3)
        for program, right in {
            "which(x > 0)": np.flatnonzero(few > 0) + 1,
            "5L - 2L * which(is.na(x))": 3 - 2 * np.flatnonzero(np.isnan(few)),
            "which(x != x)": np.arange(0),
            "which(x > 0 | TRUE)": np.arange(LONG) + 1,
            "which(m > 0)": np.flatnonzero(matrix.T > 0) + 1,
        }.items():
            found = client.eval(program, **({"m": matrix} if "m >" in program else {"x": few}))
            np.testing.assert_array_equal(found, right, err_msg=program, strict=True)


@pytest.mark.parametrize("isa", [None, "baseline"])
def test_many_searches_equal_numpy_however_the_table_is_spread(daemons, isa):
    rng = np.random.default_rng(0)
    tables = [
        np.linspace(-3, 3, 101),
        rng.normal(size=700).astype("f4"),
        np.exp(rng.normal(0, 40, 500)),
        np.r_[-np.inf, rng.normal(size=300).round(1), np.inf],
        np.r_[[-1e308] * 20, 0, [1e308] * 20],
        rng.integers(2**62, 2**62 + 5000, 900),
        rng.integers(-999, 999, 16).astype("i4"),
    ]
    with Client(daemons(2, isa)) as client:
        for table in map(np.sort, tables):
            x = rng.choice(table, 9001)
            x = x + rng.integers(-1, 2, len(x)).astype(x.dtype)
            below = np.searchsorted(table, x)
            for program, right in {
                "findInterval(x, t)": np.searchsorted(table, x, "right"),
                "findInterval(x, t, left.open = TRUE)": below,
                "match(x, t, 0L)": np.isin(x, table) * (below + 1),
                "x %in% t[t < Inf]": np.isin(x, table[table < np.inf]),
            }.items():
                found = client.eval(program, x=x, t=table)
                np.testing.assert_array_equal(found, right, err_msg=program)


def test_integers_past_2_to_53_stay_apart(daemon):
    ids = np.array([2**62 + 1, 2**62, 2**62 + 1, -(2**63), 2**63 - 1])
    with Client(daemon) as client:
        assert client.eval("unique(x)", x=ids).tolist() == list(dict.fromkeys(ids.tolist()))
        assert client.eval("unique(x, sorted = TRUE)", x=ids).tolist() == np.unique(ids).tolist()
        assert client.eval("match(x, y, 0L)", x=ids, y=ids[1:4]).tolist() == [2, 1, 2, 3, 0]


def test_random_numbers_follow_their_laws_and_their_seed_alone(daemons):
    n = 100_000
    laws = {
        f"runif({n}, -1, 3, seed = 1)": stats.uniform(-1, 4),
        f"rnorm({n}, 5, 2, seed = 1)": stats.norm(5, 2),
        f"sample.int(1e15, {n}, TRUE, seed = 1)": stats.uniform(0, 1e15),
    }
    with Client(daemons(1)) as one, Client(daemons(3, "avx2")) as three:
        for program, law in laws.items():
            values = one.eval(program)
            assert values.tobytes() == three.eval(program).tobytes()
            assert stats.kstest(values, law.cdf).pvalue > 1e-3
            for other in (
                values[::-1],
                np.roll(values, 1),
                one.eval(program.replace("= 1)", "= 2)")),
            ):
                assert abs(np.corrcoef(values, other)[0, 1]) < 0.02
        dice = three.eval(f"tabulate(sample.int(6, {n}, TRUE, seed = 3))")
        assert len(dice) == 6 and stats.chisquare(dice).pvalue > 1e-3
        shuffled = three.eval("sample(5000, seed = 4)")
        assert sorted(shuffled) == list(range(1, 5001)) != shuffled.tolist()


def test_random_numbers_without_a_seed_differ_by_call_and_not_by_stage(daemon):
    with Client(daemon) as client:
        assert client.eval("runif(1)") != client.eval("runif(1)")
        assert client.eval("sum(runif(5000) == runif(5000))") == 0
        program = "u <- matrix(runif(6000), 2000); sum(abs(rowSums(u / rowSums(u)) - 1))"
        assert client.eval(program) < 1e-10
    assert "same random numbers" in daemon.fails(
        "apply", daemon.file(np.ones((2, 2))), "--margin", "1", "--fun", "x + runif(2)"
    )
