"""The functions of whole vectors, on vectors that are distributed over the workers."""

from contextlib import ExitStack

import numpy as np
import pytest
from scipy.stats import rankdata

from harness.daemon import SANITIZED
from harness.programs import Client

LENGTH = 70_001


@pytest.fixture(scope="module")
def evaluate(daemons):
    """Evaluates on teams of several sizes, and insists on the same bits from all."""
    with ExitStack() as stack:
        teams = [(3, None)] if SANITIZED else [(1, None), (2, None), (5, None)]
        clients = [stack.enter_context(Client(daemons(*team))) for team in teams]

        def on_all(program, **named):
            first, *others = (client.eval(program, **named) for client in clients)
            assert all(other.tobytes() == first.tobytes() for other in others), program
            return first

        yield on_all


def vector(kind, length=LENGTH):
    random = np.random.default_rng(length)
    normal = random.normal(size=length)
    extremes = np.array([-(2**63), 2**63 - 1, 0, 5])
    return {
        "normal": lambda: normal,
        "f32": lambda: normal.astype("f4"),
        "few values": lambda: random.integers(-1, 2, length).astype("i4"),
        "extreme integers": lambda: random.choice(extremes, length),
        "descending": lambda: np.sort(normal)[::-1].copy(),
        "constant": lambda: np.full(length, 2.5),
        "missing": lambda: np.where(normal > 1, np.nan, normal.round(1)),
        "infinite": lambda: random.choice([-np.inf, np.inf, -0.0, 0.0, 1.0], length),
    }[kind]()


ORDINARY = ["normal", "f32", "few values", "descending", "constant", "missing"]
KINDS = [*ORDINARY, "extreme integers", "infinite"]


def ranks(x):
    missing = np.isnan(x)
    result = np.empty(len(x))
    result[~missing] = rankdata(x[~missing])
    result[missing] = np.arange((~missing).sum(), len(x)) + 1
    return result


def assert_equal(ours, expected, program):
    np.testing.assert_array_equal(ours, expected, err_msg=program)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("length", [1025, LENGTH])
def test_sorting_ordering_and_ranking_agree_with_numpy(evaluate, kind, length):
    x = vector(kind, length)
    present = x[~np.isnan(x)]
    positive = present[present > 0]
    for program, expected in {
        "sort(x)": np.sort(present),
        "sort(x, decreasing = TRUE)": np.sort(present)[::-1],
        "order(x)": np.argsort(x, kind="stable") + 1,
        "rank(x)": ranks(x),
        "order(x[!is.na(x) & x > 0])": np.argsort(positive, kind="stable") + 1,
        "rank(x[!is.na(x) & x > 0])": rankdata(positive),
        "x[order(x)]": np.sort(x),
    }.items():
        assert_equal(evaluate(program, x=x), expected, program)


@pytest.mark.parametrize("kind", ORDINARY)
@pytest.mark.parametrize("count", [1, 7, 40, 1500])
def test_quantiles_agree_with_numpy(evaluate, kind, count):
    x, p = vector(kind, 700_001 if count == 7 else LENGTH), np.linspace(1, 0, count) ** 2
    ours = evaluate("quantile(x, p, na.rm = TRUE)", x=x, p=p)
    np.testing.assert_allclose(ours, np.nanquantile(x.astype("f8"), p), 1e-6, 1e-12)
    assert np.isnan(evaluate("quantile(x, p)", x=x, p=p)).all() == (kind == "missing")
    assert evaluate("median(x, na.rm = TRUE)", x=x) == np.nanmedian(x)


@pytest.mark.parametrize("kind", ORDINARY)
def test_elements_move_as_in_numpy(evaluate, kind):
    x = vector(kind)
    for program, expected in {
        "rev(x)": x[::-1],
        "diff(x)": np.diff(x),
        "diff(x, 30000, 2)": x[60000:] - x[30000:-30000] - (x[30000:-30000] - x[:-60000]),
        "rev(x[5:40000])": x[4:40000][::-1],
        "x[60001:60010]": x[60000:60010],
        "c(rev(1:3), x, 7L, x)": np.concatenate([[3, 2, 1], x, [7], x]),
        "x[-2]": np.delete(x, 1),
        "x[x > 0]": x[(x > 0) | np.isnan(x)],
        "x[!is.na(x) & seq_along(x) > 69990]": x[69990:][~np.isnan(x[69990:])],
        "rev(cummax(x[!is.na(x)]))": np.maximum.accumulate(x[~np.isnan(x)])[::-1],
        "cummin(x)": np.minimum.accumulate(x),
    }.items():
        assert_equal(evaluate(program, x=x), expected, program)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
@pytest.mark.parametrize(
    ("length", "count"), [(LENGTH, 9), (LENGTH, 3000), (LENGTH, 99_999), (9, 5000)]
)
def test_positions_pick_and_leave_out_elements(evaluate, dtype, length, count):
    random = np.random.default_rng(count)
    x, i = random.integers(1000, size=length).astype(dtype), random.integers(length + 2, size=count)
    padded = np.concatenate([[0], x, [np.nan]])
    assert_equal(evaluate("x[i]", x=x, i=i), padded[i[i > 0]], "x[i]")
    left = np.delete(x, i[(i > 0) & (i <= length)] - 1)
    assert_equal(evaluate("x[-i]", x=x, i=i), left, "x[-i]")
    assert evaluate("x[-i]", x=x, i=0 * i).size == 0


@pytest.mark.parametrize("function", ["sort", "order", "rank", "cumsum", "rev", "diff"])
def test_a_condition_may_leave_nothing_or_next_to_nothing(evaluate, function):
    x = np.arange(LENGTH, dtype="f8")
    assert evaluate(f"{function}(x[x < 0])", x=x).size == 0
    last = {"order": 1, "rank": 1, "diff": 0}.get(function, LENGTH - 1)
    assert evaluate(f"sum({function}(x[x > {LENGTH - 2}]))", x=x) == last


def test_an_assignment_reads_its_dataset_as_it_was(daemon):
    x = vector("normal", 300_000)
    daemon.put("@x", x)
    daemon.ctl("eval", "@x <- rev(@x) - median(@x) + cummax(@x)")
    assert_equal(daemon.array("get", "@x"), x[::-1] - np.median(x) + np.maximum.accumulate(x), "")


def test_a_running_sum_is_accurate_and_never_falls_on_terms_that_are_not_negative(evaluate):
    x = np.maximum(vector("normal"), 0)
    ours = evaluate("cumsum(x)", x=x)
    np.testing.assert_allclose(ours, x.astype(np.longdouble).cumsum().astype("f8"), 1e-14)
    assert (np.sign(np.diff(ours)) == np.sign(x[1:])).all()
    assert_equal(evaluate("cumprod(x)", x=1 + x / 1e4), np.cumprod(1 + x / 1e4), "cumprod")


def test_a_running_sum_of_integers_fails_just_where_it_overflows(evaluate, daemon):
    x = np.zeros(LENGTH, "i8")
    x[[0, 50_000, 50_001]] = -(2**62), 2**62, 2**62
    assert_equal(evaluate("cumsum(x)", x=x), x.cumsum(), "cumsum")
    x[0] = 0
    assert "overflow in cumsum" in daemon.fails("eval", f"cumsum({daemon.put('@x', x)})")


@pytest.mark.parametrize("shape", [(3, 5), (2, 600), (9000, 2), (701, 523), (13, 1, 7, 5, 41)])
def test_operands_in_different_orders_go_together(evaluate, shape):
    c, f = (vector(kind, np.prod(shape)).reshape(shape) for kind in ("normal", "f32"))
    f, v = np.asfortranarray(f), np.arange(c.size)
    assert_equal(evaluate("c + f", c=c, f=f), c + f, "c + f")
    assert_equal(evaluate("f - c", c=c, f=f), f - c, "f - c")
    assert_equal(evaluate("c * v", c=c, v=v), c * v.reshape(shape, order="F"), "c * v")
    assert_equal(evaluate("rev(c)", c=c), c.ravel("F")[::-1], "rev(c)")


@pytest.mark.parametrize(("least", "span"), [(0, 1), (-3, 9), (5, 2048), (5, 2049), (2**62, 3)])
def test_the_order_of_few_distinct_integers_is_stable(any_workers, least, span):
    x = least + np.random.default_rng(span).integers(0, span, 300_001)
    x[-1] = least + span - 1
    name = any_workers.put("@x", x)
    for program, keys in [
        (f"order({name})", x),
        (f"order({name}, decreasing = TRUE)", -x),
        (f"order({name}[seq_along({name}) %% 3 == 1])", x[::3]),
    ]:
        found = any_workers.array("eval", program)
        np.testing.assert_array_equal(found, np.argsort(keys, kind="stable") + 1)
