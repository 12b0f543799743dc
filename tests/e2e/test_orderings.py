"""sort, order, rank and the order statistics, on every path that a length or a pattern chooses."""

import numpy as np
import pytest
from scipy import stats

from harness.daemon import machine_isas
from harness.programs import Client

PROBS = np.array([0, 0.001, 0.25, 0.5, 0.999, 1])


def patterns(length, dtype):
    rng, steps = np.random.default_rng(length), np.arange(length)
    rows = [steps, -steps, steps * 0, steps % 2, steps % 37, abs(steps - length // 2)]
    if np.dtype(dtype).kind == "i":
        least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
        ends = [least, least + 1, 0, 1, greatest - 1, greatest]
        rows += [rng.integers(least, greatest, length), rng.choice(ends, length)]
        return np.array([*rows, rng.integers(-9, 9, length)], dtype)
    # Neighbours in f64, which only their last bits tell apart, beside values that are far off.
    close = 1 + rng.integers(0, length, length) * 2.0**-52
    pairs = rng.integers(-length, length, length) * close
    rows += [*rng.normal(size=(3, length)), rng.exponential(size=length) ** 9, pairs]
    rows += [np.where(steps % 9, close, -np.inf), rng.choice([0.0, -0.0, np.inf], length)]
    return np.array(rows, dtype)


@pytest.fixture(params=machine_isas())
def jobs(request, daemons):
    with Client(daemons(2, request.param)) as client:
        yield client


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i4"])
def test_slices_of_any_length_and_pattern_are_put_in_order(jobs, dtype):
    for length, order in zip([3, 47, 48, 130, 257, 700, 1025, 20_011], "FCFCCFCF", strict=True):
        x = patterns(length, dtype)
        held = jobs.put(np.asarray(x, order=order))
        for function, expected in {
            "sort": np.sort(x),
            "sort(x, TRUE)": np.sort(x)[:, ::-1],
            "order": x.argsort(kind="stable") + 1,
            "rank": stats.rankdata(x, axis=1),
            "median": np.median(x.astype(float), axis=1).astype("f4" if dtype == "f4" else "f8"),
        }.items():
            np.testing.assert_array_equal(
                jobs.apply(held, [1], function), expected, f"{function} of {length}"
            )


@pytest.mark.parametrize("length", [20, 300, 5000])
def test_missing_values_come_last_in_the_order_in_which_they_stood(jobs, length):
    x = patterns(length, "f8")
    x[np.random.default_rng(0).random(x.shape) < np.linspace(0, 1, len(x))[:, None]] = np.nan
    order = x.argsort(kind="stable")
    ranks = np.where(np.isnan(x), order.argsort() + 1, stats.rankdata(x, axis=1, nan_policy="omit"))
    np.testing.assert_array_equal(jobs.apply(x, [1], "sort(x, na.last = TRUE)"), np.sort(x))
    np.testing.assert_array_equal(jobs.apply(x, [1], "order"), order + 1)
    np.testing.assert_array_equal(jobs.apply(x, [1], "rank"), ranks)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("length", [1025, 70_001])
def test_order_statistics_of_long_slices_are_right_whatever_their_pattern(
    any_workers, order, length
):
    # One of these periods is the gap of the first sample, whose bands then miss.
    periodic = np.arange(length) % np.array([[11], [13], [17], [19], [23]])
    x = np.concatenate([patterns(length, "f8")[:-2], periodic])
    holed = x.copy()
    holed[1, 77] = holed[2, ::3] = holed[7, 9:] = np.nan
    many = np.linspace(0, 1, 21)
    with Client(any_workers) as jobs:
        held, with_holes = (jobs.put(np.asarray(each, order=order)) for each in (x, holed))
        for array, function, named, expected in [
            (held, "quantile", {"probs": PROBS}, np.quantile(x, PROBS, axis=1).T),
            (held, "quantile", {"probs": many}, np.quantile(x, many, axis=1).T),
            (held, "mad", {"constant": "1"}, stats.median_abs_deviation(x, axis=1)),
            (held, "mean", {"trim": "0.1"}, stats.trim_mean(x, 0.1, axis=1)),
            (held, "median(x * seq_along(x))", {}, np.median(x * np.arange(1, length + 1), 1)),
            (with_holes, "median", {}, np.median(holed, axis=1)),
            (with_holes, "IQR", {"na.rm": "TRUE"}, stats.iqr(holed, axis=1, nan_policy="omit")),
        ]:
            ours = jobs.apply(array, [1], function, **named)
            np.testing.assert_allclose(ours, expected, rtol=1e-11, atol=1e-15, err_msg=function)
