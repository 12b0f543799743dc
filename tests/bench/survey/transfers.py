"""Arrays to the workers and back, beside a local Dask cluster with its direct transfers."""

import operator
from functools import partial

import numpy as np
import pandas as pd

from bench.python import dask
from bench.survey import Dense, Other, Race

ELEMENTS = 30_000_000


def put(peer, given, daemon, client, rng):
    x = given.make(rng)
    return partial(client.put, x), {"Dask": partial(peer.scatter, x, direct=True, hash=False)}


def get(peer, given, daemon, client, rng):
    x = given.make(rng)
    held, scattered = client.put(x), peer.scatter(x, direct=True, hash=False)
    ours = held.to_pandas if isinstance(x, pd.DataFrame) else held.get
    return ours, {"Dask": partial(peer.gather, scattered, direct=True)}


def index(peer, given, key, daemon, client, rng):
    x = given.make(rng)
    held, scattered = client.put(x), peer.scatter(x, direct=True, hash=False)
    np.testing.assert_array_equal(held[key], x[key])

    def theirs():
        return peer.gather(peer.submit(operator.getitem, scattered, key, pure=False), direct=True)

    return lambda: held[key], {"Dask": theirs}


def small_job(peer, x, ours, theirs, daemon, client, rng):
    return partial(ours, client, x), {"Dask": lambda: peer.submit(theirs, x, pure=False).result()}


def cases(draw):
    inputs = [
        Dense(draw.shape(ELEMENTS, 2, 20)),
        Dense(draw.shape(ELEMENTS, 10**5, 10**6), dtype="f4", order="F"),
        Dense(draw.shape(ELEMENTS, 100, 1000), "counts", "u2"),
        Dense(draw.shape(ELEMENTS // 3, 10, 20), labels=True),
    ]
    rows, columns = draw.shape(ELEMENTS, 50, 500)
    strided = Other(
        f"every other column of {rows:,} x {columns:,}",
        lambda rng: rng.random((rows, columns))[:, ::2],
    )
    keys = {
        "a column": np.s_[:, 7],
        "every third row and column": np.s_[::3, ::3],
        "1,000 drawn rows": draw.rng.integers(rows, size=1000),
    }
    tiny = draw.rng.random((draw.size(5, 50), draw.size(2, 9)))
    with dask() as peer:
        for given in *inputs, strided:
            yield Race(f"put, {given}", "Python", partial(put, peer, given))
        for given in inputs:
            yield Race(f"get, {given}", "Python", partial(get, peer, given))
        matrix = Dense((rows, columns))
        for name, key in keys.items():
            yield Race(f"{name} of {matrix}", "Python", partial(index, peer, matrix, key))
        sums = lambda c, x: c.apply(x, "sum", 1).get(), partial(np.sum, axis=1)
        yield Race(
            f"row sums, {Dense(tiny.shape)}", "Python", partial(small_job, peer, tiny, *sums)
        )
