"""Products and correlations of dense matrices. The inputs are resident, and the result stays on the
cluster."""

import time
from math import comb

import numpy as np

from bench import timing, versus
from harness import r
from harness.programs import Client


def pbd_time(client, program, **handles):
    time.sleep(0.3)  # OpenBLAS's threads spin for a while, on the cores that this timing needs
    return timing(lambda: client.release(client.start_eval(program, **handles)))


def products(daemon):
    random = np.random.default_rng(0)
    by_rows = random.normal(size=(200_000, 200))
    columns, w = random.normal(size=(200, 50)), random.normal(size=200)
    with Client(daemon) as client:
        for x, order, target in (
            (by_rows, "", 1),
            (np.asfortranarray(by_rows), ", by columns", None),
        ):
            handle = client.put(x)
            for program, others, peer in [
                ("X %*% W", {"W": client.put(columns)}, lambda x=x: x @ columns),
                ("t(X) %*% X", {}, lambda x=x: x.T @ x),
                ("X %*% w", {"w": client.put(w)}, lambda x=x: x @ w),
            ]:
                ours = pbd_time(client, program, X=handle, **others)
                versus(f"{program}, 200,000 x 200{order}", ours, "OpenBLAS", timing(peer), target)
            client.release(handle)


def large_products(daemon):
    with Client(daemon) as client:
        for dtype in "f64", "f32":
            x, y = np.random.default_rng(1).normal(size=(2, 3000, 3000)).astype(f"float{dtype[1:]}")
            ours = pbd_time(client, "X %*% Y", X=client.put(x), Y=client.put(y))
            peer = timing(lambda x=x, y=y: x @ y)
            versus(f"X %*% Y, 3,000 x 3,000, {dtype}", ours, "OpenBLAS", peer)


def other_shapes(daemon):
    random = np.random.default_rng(3)
    with Client(daemon) as client:
        for m, k, n in (500, 500, 500), (2_000_000, 8, 3), (10, 1000, 20_000), (4000, 10, 4000):
            x, y = random.random((m, k)), random.random((k, n))
            ours = pbd_time(client, "X %*% Y", X=client.put(x), Y=client.put(y))
            peer = timing(lambda x=x, y=y: x @ y)
            versus(f"X %*% Y, {m:,} x {k:,} by {k:,} x {n:,}", ours, "OpenBLAS", peer)


def r_time(x, options, timed):
    """R's time for all columns, from that of the first `timed`. It grows with the pairs, except for
    the time of ranking each column once."""
    ranking = "apply(x, 2, rank)" if "spearman" in options else "NULL"
    programs = [f'system.time({each})["elapsed"]' for each in (ranking, f"cor(x, {options})")]
    (ranks,), (whole,) = r.evaluate(programs, x=x[:, :timed])
    columns = x.shape[1]
    return ranks * columns / timed + (whole - ranks) * comb(columns + 1, 2) / comb(timed + 1, 2)


def correlate(daemon, work, options, missing, timed):
    random = np.random.default_rng(2)
    x = random.normal(size=(2000, 20_000))
    x = np.where(random.random(x.shape) < missing, np.nan, x).T
    with Client(daemon) as client:
        ours = pbd_time(client, f"cor(x, {options})", x=client.put(x))
    peer = f"R, scaled from {timed} columns,"
    versus(f"cor, 20,000 x 2,000, {work}", ours, peer, r_time(x, options, timed), 20)


def correlations(daemon):
    correlate(daemon, "Spearman", "method = 'spearman'", 0, 300)
    correlate(daemon, "1% missing, pairwise", "use = 'pairwise'", 0.01, 300)


def pairwise_ranks(daemon):
    correlate(daemon, "Spearman, 1% missing, pairwise", "use = 'p', method = 'spearman'", 0.01, 24)


BENCHMARKS = [products, large_products, other_shapes, correlations, pairwise_ranks]
