"""Dense work on which a peer comes near pbd."""

import subprocess
import time

import numpy as np
from scipy.spatial.distance import pdist

import pbdclient
from bench import timing, versus
from bench.data import fashion_mnist
from bench.python import using


def compare(work, ours, peer, theirs, target, **options):
    versus(work, timing(ours, **options), peer, timing(theirs, **options), target)


def margins(daemon):
    import numbagg

    generator = np.random.default_rng(0)
    clean = generator.normal(size=(200_000, 200))
    gaps = np.where(generator.random(clean.shape) < 0.01, np.nan, clean)
    with pbdclient.connect(daemon.url, progress=False) as c:
        x, y = c.put(clean), c.put(gaps)
        for name, peer in ("mean", numbagg.nanmean), ("sd", numbagg.nanstd):
            compare(
                f"Row {name} with 1% NaN, 200,000 x 200",
                lambda name=name: c.apply(y, f"{name}(x, na.rm = TRUE)", 1),
                "numbagg",
                lambda peer=peer: peer(gaps, axis=1),
                1.5,
            )
        compare(
            "Column variances, 200,000 x 200",
            lambda: c.apply(x, "var(x)", 0),
            "NumPy",
            lambda: clean.var(0, ddof=1),
            4,
        )


def few_columns(daemon):
    points = np.random.default_rng(0).random((5000, 3))
    with using(daemon):
        compare(
            "pdist, 5,000 x 3, from NumPy and back",
            lambda: pbdclient.pdist(points),
            "SciPy",
            lambda: pdist(points),
            2,
        )


def after_a_pause(daemon):
    from sklearn.metrics import pairwise_distances

    points = np.random.default_rng(0).random((8000, 128))
    with using(daemon):
        compare(
            "pdist, 8,000 x 128, after a pause of 3 s",
            lambda: pbdclient.pdist(points),
            "scikit-learn",
            lambda: pairwise_distances(points),
            3,
            seconds=10,
            most=8,
            before=lambda: time.sleep(3),
        )


def many_neighbours(daemon):
    import faiss

    points = fashion_mnist()
    base, queries = points[:60_000], points[60_000:62_000]
    with pbdclient.connect(daemon.url, progress=False) as c:
        resident = c.put(base)
        compare(
            "1,000 neighbours of 2,000 in Fashion-MNIST",
            lambda: c.knn(resident, queries, k=1000),
            "FAISS",
            lambda: faiss.knn(queries, base, 1000),
            3,
        )


def small_counts(daemon):
    counts = np.random.default_rng(0).poisson(4, 10_000_000).astype(np.int32)
    script = "x <- rpois(1e7, 4); cat(median(replicate(5, system.time(order(x))[[3]])))"
    theirs = float(subprocess.check_output(["Rscript", "-e", script]))
    with pbdclient.connect(daemon.url, progress=False) as c:
        resident = c.put(counts)
        own = timing(lambda: c.eval("order(x)", x=resident))
    versus("order of 10 million small counts", own, "R", theirs, 1)


BENCHMARKS = [margins, few_columns, after_a_pause, many_neighbours, small_counts]
