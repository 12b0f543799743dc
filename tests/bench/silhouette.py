"""Silhouettes, from an array in Python to the answer."""

import os

import numpy as np
from sklearn.metrics import silhouette_samples

import pbdclient
from bench import timing, versus
from bench.data import mixture
from bench.dist import size
from harness.daemon import Daemon
from harness.strategies import run

ROWS = 20_000


def groups_of(count):
    return np.random.default_rng(0).permutation(np.arange(ROWS) % count)


def pbd_time(daemon, x, groups):
    with pbdclient.connect(daemon.url, progress=False) as client:
        return timing(lambda: client.silhouette(x, groups), seconds=1.5)


def points(daemon):
    x = mixture(ROWS, 50)
    cases = {
        "20 groups": (x, groups_of(20)),
        "20 groups, f32": (x.astype(np.float32), groups_of(20)),
        "300 groups": (x, groups_of(300)),
        "10,000 groups": (x, groups_of(10_000)),
    }
    for name, case in cases.items():
        theirs = timing(lambda case=case: silhouette_samples(*case), most=1)
        versus(f"silhouette, {size(x)}, {name}", pbd_time(daemon, *case), "scikit-learn", theirs, 4)


def given(daemon):
    """Each side already holds the distances."""
    x, groups = mixture(ROWS, 50)[: ROWS // 2], groups_of(20)[: ROWS // 2]
    with pbdclient.connect(daemon.url, progress=False) as client:
        square, held = client.dist(x, form="square").get(), client.dist(x)
        ours = timing(lambda: client.silhouette(held, groups))
    theirs = timing(lambda: silhouette_samples(square, groups, metric="precomputed"))
    versus(f"silhouette, distances of {len(x):,} rows", ours, "scikit-learn", theirs)


def strategies(daemon):
    x, job = mixture(ROWS, 50), {"silhouette": {}}
    daemon.put("@x", x)
    for count in 20, 300:
        daemon.put("@groups", groups_of(count))
        once, twice = (
            timing(lambda name=name: run(daemon, job, "x", "groups", force=name, results="abc"))
            for name in ("each_pair_once", "by_points")
        )
        versus(f"each_pair_once, {size(x)}, {count} groups", once, "by_points", twice, 1.5)


def two_workers(_):
    x, times = mixture(ROWS, 50), []
    for workers in 1, 2:
        with Daemon(os.environ.get("PBD_ISA")) as own:
            times.append(pbd_time(own.start(workers), x, groups_of(20)))
    versus(f"silhouette, {size(x)}, two workers", times[1], "one worker", times[0], 1.7)


BENCHMARKS = [points, given, strategies, two_workers]
