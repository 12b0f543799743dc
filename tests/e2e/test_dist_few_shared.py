"""Rows that share few columns: their neighbours, and dense tables that are mostly zeros."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import distance

import pbdclient

METHODS = ["cosine", "dot", "chord", "hellinger", "braycurtis", "ruzicka", "kulczynski", "horn"]
METHODS += ["binary", "jaccard", "dice", "sokalsneath"]


def lonely(rows, seed, dtype="f8"):
    """Most rows share a column with fewer than five others. Some share one with many, and some are
    empty, equal, negative, missing, infinite, huge or tiny."""
    random = np.random.default_rng(seed)
    x = np.zeros((rows, 600), dtype)
    for _ in range(2):
        x[np.arange(rows), random.integers(1, 600, rows)] = random.integers(1, 4, rows)
    x[random.random(rows) < 0.3, 0] = 1
    x[random.random(rows) < 0.1] *= -1
    odd = random.permutation(rows)
    x[odd[:5]], x[odd[5:9]] = 0, x[odd[9]]
    x[odd[10], 3], x[odd[11], 3] = np.nan, np.inf
    x[odd[12]] *= np.finfo(dtype).max / 8
    x[odd[13]] *= np.finfo(dtype).tiny
    return sparse.csr_array(x)


@pytest.mark.parametrize("method", METHODS)
def test_neighbours_are_the_sorted_distances(any_workers, method):
    with pbdclient.connect(any_workers.url) as client:
        for dtype, k, queries in ("f8", 7, 0), ("f4", 1, 0), ("f4", 150, 0), ("f8", 7, 30):
            x, others = lonely(260, k, dtype), [lonely(queries, 0)] if queries else []
            full = np.array(client.dist(*others, x, method=method, form="square"))
            if not others:
                np.fill_diagonal(full, np.nan)
            order = np.argsort(-full if method == "dot" else full, kind="stable")[:, :k]
            expected = np.take_along_axis(full, order, 1)
            distances, indices = map(np.asarray, client.knn(x, *others, k=k, method=method))
            assert_array_equal(distances, expected)
            assert_array_equal(indices[~np.isnan(expected)], order[~np.isnan(expected)])


@pytest.mark.parametrize("radius", [0.9, 1, 1.5])
def test_a_radius_may_reach_rows_that_share_nothing(daemon, radius):
    with pbdclient.connect(daemon.url) as client:
        x = client.put(lonely(200, 0), "lonely", replace=True, scratch=True)
        near = distance.squareform(client.dist(x, method="cosine").get() <= radius)
    found = daemon.array("radius", "@lonely", "--within", radius, "--method", "cosine")
    assert sorted(map(tuple, found[:, :2])) == list(zip(*np.nonzero(near), strict=True))


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("method", "dtype", "order"),
    [("braycurtis", "f8", "C"), ("cosine", "f4", "F"), ("spearman", "i8", "C")],
)
def test_a_dense_table_of_zeros_has_the_bits_of_the_sparse_one(daemons, method, dtype, order):
    random = np.random.default_rng(0)
    x = random.random((900, 1500)) * 100 * (random.random((900, 1500)) < 0.01)
    x = x.astype(dtype, order=order)
    for workers in 1, 3:
        with pbdclient.connect(daemons(workers).url) as client:
            expected = client.dist(sparse.csr_array(x), method=method).get()
            assert_array_equal(client.dist(x, method=method), expected, strict=True)
            assert_array_equal(client.dist(x.T, method=method, by="columns"), expected)
            square = client.dist(x, method=method, form="square").get()
            assert_array_equal(square, distance.squareform(expected))
            assert_array_equal(client.dist(x[:800], x, method=method)[:, 800:], square[:800, 800:])
    if method != "spearman":
        assert_allclose(square[:9], distance.cdist(x[:9], x, method), rtol=1e-6, atol=1e-12)
