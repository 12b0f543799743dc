from functools import partial

import bottleneck as bn
import numbagg
import numpy as np
from scipy import sparse, stats

from bench.apply import sorted_median
from bench.survey import Dense, Job, Other

MILLION = 1_000_000


def called(peer, axis, x, **named):
    return peer(x, axis=axis, **named)


def job(function, x, axis, peers, r_peers=None, python=None, tolerance=1e-9, **inputs):
    """Each peer takes the array and the axis. `python` stands for the function's text there."""
    axes = np.atleast_1d(axis).tolist()
    ndim = len(x.shape) if isinstance(x, Dense) else 2
    margin = ",".join(str(dim + 1) for dim in range(ndim) if dim not in axes)
    body = function if "(" in function else f"{function}(x)"
    return Job(
        f"{function} over margin {margin}",
        {"x": x, **inputs},
        lambda c, x, **named: c.apply(x, python or function, axis, **named),
        {name: partial(called, peer, axis) for name, peer in peers.items()},
        pbdctl=f"apply {{x}} --margin {margin} --fun '{function}'" if r_peers else "",
        r=f"pbd_apply(x, c({margin}), function(x) {body})" if r_peers else "",
        r_peers=r_peers or {},
        tolerance=tolerance,
    )


def table(draw, millions, least, most, *traits, **named):
    return Dense(draw.shape(millions * MILLION, least, most), *traits, **named)


def numpy(function, **options):
    return {"NumPy": lambda x, axis: function(x, axis=axis, **options)}


def sorted_quantiles(x, axis, probs):
    ordered, places = np.sort(x, axis), np.multiply(probs, x.shape[axis] - 1)
    low, high = (ordered.take(end(places).astype(int), axis) for end in (np.floor, np.ceil))
    return low + (high - low) * np.expand_dims(places % 1, 1 - axis)


def sorted_mad(x, axis):
    return 1.4826 * sorted_median(abs(x - np.expand_dims(sorted_median(x, axis), axis)), axis)


def sorted_trimmed_mean(x, axis):
    cut = x.shape[axis] // 10
    return np.sort(x, axis)[:, cut : x.shape[axis] - cut].mean(axis)


def z_scores(x, axis):
    centred = x - x.mean(axis, keepdims=True)
    squares = np.einsum("ij,ij->j" if axis == 0 else "ij,ij->i", centred, centred)
    centred /= np.expand_dims(np.sqrt(squares / (x.shape[axis] - 1)), axis)
    return centred


def correlations(x, axis, w):
    centred, w = x - x.mean(axis, keepdims=True), w - w.mean()
    return centred @ w / np.sqrt(np.einsum("ij,ij->i", centred, centred) * (w @ w))


def orderings(draw):
    medians = {"NumPy's sort": sorted_median}
    yield job(
        "median",
        table(draw, 12, 50, 500),
        0,
        medians | {"Bottleneck": bn.median},
        {
            "Rfast": "Rfast::colMedians(x, parallel = TRUE)",
            "matrixStats": "matrixStats::colMedians(x)",
        },
    )
    yield job("median", table(draw, 8, 3, 12, "counts", "i4"), 1, medians)
    yield job(
        "median(x, na.rm = TRUE)",
        table(draw, 6, 2000, 9000, missing=0.05),
        1,
        {"Bottleneck": bn.nanmedian, "numbagg": numbagg.nanmedian},
        {"matrixStats": "matrixStats::rowMedians(x, na.rm = TRUE)"},
    )
    yield job(
        "mad",
        table(draw, 8, 20, 60, dtype="f4", order="F"),
        1,
        {"NumPy's sort": sorted_mad},
        tolerance=1e-5,
    )
    for probs, text, x, axis in [
        (np.arange(101) / 100, "quantile(x, 0:100 / 100)", table(draw, 15, 100_000, MILLION), 1),
        ([0.25, 0.75], "quantile(x, c(0.25, 0.75))", table(draw, 12, 5, 50, "sorted"), 0),
    ]:
        yield job(text, x, axis, {"NumPy's sort": partial(sorted_quantiles, probs=probs)})
    yield job(
        "mean(x, trim = 0.1)", table(draw, 20, 1000, 9000), 1, {"NumPy's sort": sorted_trimmed_mean}
    )
    yield job("sort", table(draw, 15, 2 * MILLION, 4 * MILLION), 1, numpy(np.sort))
    yield job("sort", table(draw, 10, 100, 1000, dtype="f4"), 0, numpy(np.sort), python=np.sort)
    yield job(
        "order",
        table(draw, 6, 1000, 100_000),
        1,
        {"NumPy": lambda x, axis: np.argsort(x, axis) + 1},
        {"Rfast": "Rfast::rowOrder(x, parallel = TRUE)"},
    )
    yield job(
        "rank",
        table(draw, 4, 10, 100, "counts", "i4", "F"),
        0,
        {"Bottleneck": bn.rankdata, "SciPy": stats.rankdata},
        {"matrixStats": 'matrixStats::colRanks(x, ties.method = "average")'},
    )
    frame = Dense((draw.size(100, 300), draw.size(5, 20)), labels=True)
    yield job("median", frame, 0, {"NumPy": lambda x, axis: np.median(np.asarray(x), axis)})
    cube = Dense((draw.size(30, 60), 301, draw.size(600, 900)), dtype="f4")
    yield job("median", cube, 0, medians, tolerance=1e-6)


def summaries(draw):
    yield job(
        "sd",
        table(draw, 15, 2, 7),
        1,
        {"Bottleneck": partial(bn.nanstd, ddof=1), "numbagg": numbagg.nanstd},
        {"Rfast": "Rfast::rowVars(x, std = TRUE, parallel = TRUE)"},
    )
    yield job(
        "mean(x, na.rm = TRUE)",
        table(draw, 20, 300, 3000, missing=0.1),
        0,
        {"Bottleneck": bn.nanmean, "numbagg": numbagg.nanmean},
    )
    yield job(
        "var",
        table(draw, 20, 30, 300, "constant"),
        1,
        {"Bottleneck": partial(bn.nanvar, ddof=1), "numbagg": numbagg.nanvar},
    )
    yield job(
        "which.max",
        table(draw, 20, 20, 200, dtype="f4"),
        0,
        {"NumPy": lambda x, axis: x.argmax(axis) + 1, "numbagg": numbagg.nanargmax},
    )
    yield job("prod", table(draw, 20, 5, 30, "positive"), 1, numpy(np.prod))
    yield job("any(x > 4)", table(draw, 20, 3, 9), 1, {"NumPy": lambda x, axis: (x > 4).any(axis)})
    positive = {"NumPy": lambda x, axis: np.maximum(x, 0).sum(axis) / (x > 0).sum(axis)}
    yield job("mean(x[x > 0])", table(draw, 15, 100, 900), 1, positive)
    x = table(draw, 20, 30, 3000)
    yield job("cor(x, w)", x, 1, {"NumPy": correlations}, w=Dense(x.shape[1:], "positive"))
    stack = Dense((draw.size(30, 50), 111, draw.size(900, 1300), 3), "counts", "i4")
    yield job("max", stack, (0, 2), numpy(np.max) | {"numbagg": numbagg.nanmax})


def transforms(draw):
    shares = {"NumPy": lambda x, axis: x / x.sum(axis, keepdims=True)}
    yield job("x / sum(x)", table(draw, 15, 5, 25, "positive"), 1, shares)
    yield job("(x - mean(x)) / sd(x)", table(draw, 12, 30, 300), 0, {"NumPy": z_scores})
    yield job(
        "cumsum",
        table(draw, 12, 30, 300),
        0,
        numpy(np.cumsum),
        {"Rfast": "Rfast::colCumSums(x)", "matrixStats": "matrixStats::colCumsums(x)"},
    )
    yield job("diff", table(draw, 20, 30, 300), 0, numpy(np.diff))
    waves = {"NumPy": lambda x, axis: np.round(np.log1p(x) * np.tanh(x) % 0.3, 2).sum(axis)}
    yield job(
        "sum(round((log1p(x) * tanh(x)) %% 0.3, 2))",
        table(draw, 8, 30, 3000, "positive"),
        1,
        waves,
        tolerance=1e-3,
    )


def scattered(draw):
    shape = draw.size(100_000, 200_000), draw.size(20_000, 50_000)
    x = Other(
        f"{shape[0]:,} x {shape[1]:,} with 5 million stored",
        lambda rng: sparse.random_array(shape, density=5e6 / np.prod(shape), rng=rng, format="csr"),
    )
    yield job("sum", x, 1, {"SciPy": lambda x, axis: x.sum(axis)})
    yield job("sum", x, 0, {"SciPy": lambda x, axis: x.sum(axis)})
    yield job("max", x, 0, {"SciPy": lambda x, axis: x.max(axis).toarray()})


def cases(draw):
    for group in orderings, summaries, transforms, scattered:
        yield from group(draw)
