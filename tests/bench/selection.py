"""Selecting from resident matrices and joining them, dense and sparse."""

from functools import partial

import numpy as np
import scipy.sparse

import pbdclient
from bench import timing, versus
from bench.apply import fastest
from bench.vectors import keep, run


def dense_selection(daemon):
    rng = np.random.default_rng(0)
    x = rng.random((200_000, 200))
    mask, columns = rng.random(len(x)) < 0.5, np.sort(rng.choice(200, 50, replace=False))
    with pbdclient.connect(daemon.url, progress=False) as client:
        keep(client, x=x, mask=mask, columns=columns + 1)

        def compare(work, program, target, *ways):
            theirs = min(timing(way, 0.3) for way in ways)
            ours = timing(partial(run, client, program), 0.3)
            versus(f"{work}, 200,000 x 200", ours, "NumPy", theirs, target)

        by_mask = lambda: x[mask], lambda: x.compress(mask, 0)
        by_positions = lambda: x[:, columns], lambda: x.take(columns, 1)
        compare("Half the rows by a mask", "@x[@mask, ]", 1.5, *by_mask)
        compare("50 columns", "@x[, @columns]", 1.5, *by_positions)
        compare("Joining by rows", "rbind(@x, @x)", None, lambda: np.vstack([x, x]))
        compare("Joining by columns", "cbind(@x, @x)", None, lambda: np.hstack([x, x]))


def counts(rows, columns, entries):
    """A CSR matrix with as many entries in each row, one in each band of columns."""
    rng, each = np.random.default_rng(0), entries // rows
    band = columns // each
    indices = rng.integers(band, size=(rows, each), dtype="i4") + np.arange(each, dtype="i4") * band
    starts = np.arange(rows + 1, dtype="i4") * each
    values = rng.random(rows * each, "f4")
    return scipy.sparse.csr_array((values, indices.ravel(), starts), (rows, columns))


def sparse_selection(daemon):
    rng = np.random.default_rng(1)
    x = counts(68_000, 33_000, 40_000_000)
    mask, columns = rng.random(68_000) < 0.9, np.sort(rng.choice(33_000, 2000, replace=False))
    with pbdclient.connect(daemon.url, progress=False) as client:
        keep(client, x=x, mask=mask, columns=columns + 1)
        for work, program, peers in [
            ("2,000 columns", "@x[, @columns]", {"SciPy": lambda: x[:, columns]}),
            ("2,000 columns", "@x[, @columns]", {"One pass over the indices": x.indices.sum}),
            ("90% of the rows", "@x[@mask, ]", {"SciPy": lambda: x[mask]}),
            ("Joining by rows", "rbind(@x, @x)", {"SciPy": lambda: scipy.sparse.vstack([x, x])}),
        ]:
            ours = timing(partial(run, client, program), 0.3)
            versus(f"{work}, CSR with 40 million entries", ours, *fastest(peers))


BENCHMARKS = [dense_selection, sparse_selection]
