"""Dense matrices: selecting, broadcasting, products, correlations and counts."""

import shlex

import numbagg
import numpy as np
import pandas as pd
from scipy import stats

import pbdclient
from bench.groups import indicator
from bench.survey import Dense, Job, Other, groups

M = 1_000_000


def evaluated(code):
    return lambda **given: eval(code, {"np": np}, given)


def on_handles(code):
    def ours(client, **given):
        held = {
            name: x if isinstance(x, pbdclient.Dataset) else client.put(x)
            for name, x in given.items()
        }
        return evaluated(code)(c=client, **held)

    return ours


def line(code, inputs, peers=None, r="", r_peers=None, **options):
    """`code` runs on handles, with the client `c`, and unless there are `peers` also on arrays.
    `r` says the same in R, and runs through pbdctl and pbd_eval, and in R itself."""
    if r:
        named = "".join(f" --arg {name}={{{name}}}" for name in inputs)
        options |= {
            "pbdctl": f"eval {shlex.quote(r)}{named}",
            "r": f'pbd_eval("{r}", {", ".join(f"{name} = {name}" for name in inputs)})',
            "r_peers": r_peers or {"R": r},
            "r_values": "result",
        }
    return Job(code, inputs, on_handles(code), peers or {"NumPy": evaluated(code)}, **options)


def positions(length, count):
    return Other(f"{count:,} positions", lambda rng: np.sort(rng.choice(length, count, False)))


def table(draw, millions, least, most, *traits, **named):
    order = draw.choice("C", "F")
    return Dense(draw.shape(millions * M, least, most), *traits, order=order, **named)


def selecting(draw):
    yield line("x[x[:, 0] > 0]", {"x": table(draw, 20, 4, 400)}, r="x[x[, 1] > 0, ]")
    x = table(draw, 40, 50, 5000)
    peers = {"NumPy": lambda x, j: x[:, j], "NumPy's take": lambda x, j: x.take(j, 1)}
    yield line("x[:, j]", {"x": x, "j": positions(x.shape[1], x.shape[1] // 2)}, peers)
    x = table(draw, 25, 3, 300)
    yield line(f"np.{draw.choice('vstack', 'hstack')}([x, y])", {"x": x, "y": x})


def broadcasting(draw):
    r_peers = {"Rfast": "Rfast::standardise(x)"}
    x = table(draw, 15, 3, 3000)
    yield line("(x - x.mean(0)) / x.std(0, ddof=1)", {"x": x}, r="scale(x)", r_peers=r_peers)
    x = table(draw, 40, 3, 3000, "positive", "f4")
    yield line("np.log1p(x / x.sum(1, keepdims=True))", {"x": x}, tolerance=1e-5)


def products(draw):
    x = table(draw, 20, 100, 1000)
    w = Dense((x.shape[1], draw.size(150, 300)))
    yield line("x @ w", {"x": x, "w": w})
    yield line("x.T @ x", {"x": table(draw, 15, 500, 1500)}, r="crossprod(x)")
    x = table(draw, 25, 10, 300)

    def by_numbagg(x, g):
        return numbagg.group_nansum(x, g, axis=0).T

    peers = {"SciPy": lambda x, g: indicator(g, x.dtype) @ x, "numbagg": by_numbagg}
    yield line("c.rowsum(x, g)", {"x": x, "g": groups(x.shape[0], draw.size(10, 10_000))}, peers)


def correlations(draw):
    peers, r_peers = {"NumPy": lambda x: np.corrcoef(x.T)}, {"Rfast": "Rfast::cora(x)"}
    yield line("c.cor(x)", {"x": table(draw, 10, 100, 1500)}, peers, "cor(x)", r_peers)
    peers = {"SciPy": lambda x: np.corrcoef(stats.rankdata(x, axis=0).T)}
    yield line("c.cor(x, method='spearman')", {"x": table(draw, 3, 20, 500, "counts")}, peers)
    peers = {
        "pandas": lambda x: pd.DataFrame(x).corr(),
        "numbagg": lambda x: numbagg.nancorrmatrix(x.T),
    }
    x = Dense((draw.size(4000, 6000), draw.size(150, 200)), missing=0.02)
    yield line("c.cor(x, use='pairwise.complete.obs')", {"x": x}, peers)


def counts(draw):
    def integers(millions, least, most):
        length, count = draw.size(millions * M, 1.3 * millions * M), draw.size(least, most)
        return Other(f"{length:,} below {count:,}", lambda rng: rng.integers(count, size=length))

    yield line("np.bincount(i)", {"i": integers(50, 10, 100_000)})
    yield line("np.unique(i)", {"i": integers(5, 100, 100_000)}, r="sort(unique(i))")
    yield line("np.histogram(x, 100)[0]", {"x": Dense((draw.size(15 * M, 20 * M),))})
    yield line("np.flatnonzero(x > 1)", {"x": Dense((draw.size(40 * M, 50 * M),))})
    yield line("np.isin(i, j)", {"i": integers(15, M, 10 * M), "j": integers(0.1, M, 10 * M)})


def cases(draw):
    for group in selecting, broadcasting, products, correlations, counts:
        yield from group(draw)
