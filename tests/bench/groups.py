"""Sums by group and products with a sparse operand, on resident matrices."""

from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse

import pbdclient
from bench import timing, versus
from bench.apply import fastest
from bench.vectors import keep, run


def indicator(group, dtype):
    """SciPy's product with this is the quickest way to sum rows by group in Python."""
    at = np.unique(group, return_inverse=True)[1]
    return scipy.sparse.csr_array((np.ones(len(at), dtype), (at, np.arange(len(at)))))


def scattered(rows, columns, entries):
    """A CSR matrix in which each element is stored by chance."""
    rng = np.random.default_rng(0)
    keys = rng.geometric(entries / (rows * columns), entries).cumsum()
    starts = np.searchsorted(keys, np.arange(rows + 1) * columns).astype("i4")
    indices = (keys[: starts[-1]] % columns).astype("i4")
    return scipy.sparse.csr_array((rng.random(len(indices)), indices, starts), (rows, columns))


def dense_sums(daemon):
    rng = np.random.default_rng(0)
    with pbdclient.connect(daemon.url, progress=False) as client:
        for x, what in [
            (rng.random((200_000, 200)), "200,000 x 200"),
            (rng.random((200, 200_000)).T, "200,000 x 200 by columns"),
            (rng.random((5_000_000, 1)), "5 million values"),
        ]:
            for groups in 20, 100_000:
                group = rng.integers(groups, size=len(x))
                keep(client, x=x, group=group)
                ours = timing(partial(run, client, "rowsum(@x, @group)"), 0.3)
                peers = {
                    "SciPy": lambda x=x, g=group: indicator(g, x.dtype) @ x,
                    "pandas": lambda x=x, g=group: pd.DataFrame(x, copy=False).groupby(g).sum(),
                }
                versus(f"Sums of {groups:,} groups, {what}", ours, *fastest(peers))


def sparse_products(daemon, dtype=np.float64):
    rng = np.random.default_rng(0)
    x = scattered(68_000, 33_000, 40_000_000).astype(dtype)
    w, u = rng.random((33_000, 50), dtype), rng.random((68_000, 50), dtype)
    v, group = w[:, 0].copy(), rng.integers(20, size=68_000)
    with pbdclient.connect(daemon.url, progress=False) as client:
        keep(client, x=x, w=w, u=u, v=v, group=group)
        for work, program, peer, target in [
            ("Times 50 dense columns", "@x %*% @w", lambda: x @ w, 3),
            ("Transposed, times 50 dense columns", "crossprod(@x, @u)", lambda: x.T @ u, None),
            ("Times a vector", "@x %*% @v", lambda: x @ v, None),
            ("Sums of 20 groups", "rowsum(@x, @group)", lambda: indicator(group, dtype) @ x, None),
        ]:
            ours = timing(partial(run, client, program), 0.3)
            what = f"CSR with 40 million entries, {np.dtype(dtype)}"
            versus(f"{work}, {what}", ours, "SciPy", timing(peer, 0.3), target)


def sparse_products_f32(daemon):
    sparse_products(daemon, np.float32)


def other_products(daemon):
    rng = np.random.default_rng(0)
    a = scipy.sparse.random_array((200_000, 200_000), density=5e-5, format="csr", rng=rng)
    b = scipy.sparse.random_array((50_000, 2000), density=0.01, format="csr", rng=rng)
    d, s = rng.random((100_000, 200)), b[:200, :300]
    with pbdclient.connect(daemon.url, progress=False) as client:
        keep(client, a=a, b=b, d=d, s=s)
        for work, program, peer in [
            ("The square of CSR with 200,000 rows of 10 entries", "@a %*% @a", lambda: a @ a),
            ("crossprod of CSR 50,000 x 2,000, 1% stored", "crossprod(@b)", lambda: b.T @ b),
            ("100,000 x 200 times CSR with 300 columns, 1% stored", "@d %*% @s", lambda: d @ s),
        ]:
            versus(work, timing(partial(run, client, program), 0.3), "SciPy", timing(peer, 0.3))


BENCHMARKS = [dense_sums, sparse_products, sparse_products_f32, other_products]
