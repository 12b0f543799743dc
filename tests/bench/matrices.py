"""Broadcasts, margins, counts and random arrays on resident data, driven from Python."""

from functools import partial

import numpy as np

import pbdclient
from bench import timing, versus


def rows(lines, ours, theirs):
    """Each line is NumPy's own code, and runs on handles and on arrays."""
    for line, target in lines:

        def on_workers(line=line):
            result = eval(line, {"np": np}, ours)
            return result.compute() if isinstance(result, pbdclient.Expression) else result

        peer = timing(lambda line=line: eval(line, {"np": np}, theirs))
        versus(line, timing(on_workers), "NumPy", peer, target)


def broadcasts(daemon):
    rng = np.random.default_rng(0)
    arrays = {"X": rng.random((200_000, 200)), "Y": rng.random((200_000, 200))}
    arrays["P"] = rng.random((10_000_000, 3))
    lines = [
        ("(X - X.mean(0)) / X.std(0)", 2.5),
        ("X / X.sum(1, keepdims=True)", None),
        ("(P - P.mean(0)) / P.std(0)", None),
        ("P / P.sum(1, keepdims=True)", None),
        ("(X * Y).sum(1)", None),
        ("(X > 0.5).sum(0)", None),
        ("X.astype(np.float32)", None),
    ]
    with pbdclient.connect(daemon.url, progress=False) as client:
        rows(lines, {name: client.put(x) for name, x in arrays.items()}, arrays)


def counts(daemon):
    rng = np.random.default_rng(0)
    arrays = {"x": rng.normal(size=20_000_000), "i": rng.integers(0, 1000, 20_000_000)}
    lines = ["np.bincount(i)", "np.unique(i)", "np.histogram(x, 100)", "np.flatnonzero(x > 1)"]
    with pbdclient.connect(daemon.url, progress=False) as client:
        handles = {name: client.put(x) for name, x in arrays.items()}
        rows([(line, None) for line in lines], handles, arrays)
        for law in "normal", "uniform":
            draw = partial(getattr(client.random, law), size=(10**6, 64), seed=1)
            ours = timing(lambda draw=draw: draw().compute())
            theirs = timing(partial(getattr(rng, law), size=(10**6, 64)))
            versus(f"random.{law}, 1 million x 64", ours, "NumPy", theirs)


BENCHMARKS = [broadcasts, counts]
