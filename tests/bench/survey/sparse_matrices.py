"""Sparse matrices: selecting, joining, scaling and products."""

import os

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.sparsefuncs import mean_variance_axis
from sparse_dot_topn import sp_matmul

from bench.groups import indicator
from bench.survey import Dense, compressed, groups
from bench.survey.matrices import M, evaluated, line, positions


def scipy(code, inputs, peers=None, **options):
    return line(code, inputs, {"SciPy": evaluated(code)} | (peers or {}), **options)


def matrix(draw, millions, form="csr", dtype="f8"):
    """Its shape, and the input."""
    shape = draw.size(20_000, 100_000), draw.size(5000, 40_000)
    return shape, compressed(shape, draw.size(millions * M, 1.2 * millions * M), form, dtype)


def selecting(draw):
    shape, x = matrix(draw, 25, dtype="f4")
    yield scipy("x[i]", {"x": x, "i": positions(shape[0], shape[0] * 3 // 4)})
    shape, x = matrix(draw, 10)
    inputs = {"x": x, "j": positions(shape[1], shape[1] // draw.size(2, 10))}
    yield scipy("x[:, j]", inputs, r="x[, j + 1]", output="npz")
    for name in "vstack", "hstack":
        x = matrix(draw, 12)[1]
        peers = {"SciPy": lambda x, y, name=name: getattr(sparse, name)([x, y], "csr")}
        yield line(f"np.{name}([x, y])", {"x": x, "y": x}, peers)


def scaling(draw):
    def in_place(x):
        shares = normalize(x, "l1")
        np.log1p(shares.data, out=shares.data)
        return shares

    x = matrix(draw, 15, dtype="f4")[1]
    code = "np.log1p(x / x.sum(1, keepdims=True))"
    yield line(code, {"x": x}, {"scikit-learn": in_place}, tolerance=1e-5)
    x = matrix(draw, 20, draw.choice("csr", "csc"))[1]
    yield line("x.var(0)", {"x": x}, {"scikit-learn": lambda x: mean_variance_axis(x, 0)[1]})


def products(draw):
    shape, x = matrix(draw, 6)
    yield scipy("x @ w", {"x": x, "w": Dense((shape[1], draw.size(30, 60)))}, r="x %*% w")
    shape, x = matrix(draw, 10, dtype="f4")
    w = Dense((shape[0], draw.size(20, 60)), dtype="f4")
    yield scipy("x.T @ w", {"x": x, "w": w}, tolerance=1e-4)
    rows, threads = draw.size(50_000, 80_000), len(os.sched_getaffinity(0))
    x = compressed((rows, rows), draw.size(10, 14) * rows)
    peers = {
        "sparse_dot_topn": lambda x, y: sp_matmul(
            *map(sparse.csr_matrix, (x, y)), n_threads=threads
        )
    }
    yield scipy("x @ y", {"x": x, "y": x}, peers)
    shape, x = matrix(draw, 15)
    peers = {"SciPy": lambda x, g: (indicator(g, x.dtype) @ x).toarray()}
    yield line("c.rowsum(x, g)", {"x": x, "g": groups(shape[0], draw.size(10, 100))}, peers)


def cases(draw):
    for group in selecting, scaling, products:
        yield from group(draw)
