"""Rows that share few columns: their neighbours, and dense tables that are mostly zeros."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial import distance

import pbdclient
from harness import strategies
from harness.daemon import machine_isas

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


def nearest(daemon, client, inputs, k, method, force=""):
    """The distances and indices, and the names of the strategies that ran."""
    names = ["x", "y"][: len(inputs)]
    for name, points in zip(names, inputs, strict=True):
        client.put(points, name, replace=True, scratch=True)
    spec = {"neighbours": {"k": k, "form": "ARRAYS", "metric": {"method": method}}}
    ran = strategies.run(daemon, spec, *names, force=force, results=("distances", "indices"))
    return np.asarray(client["distances"].get()), np.asarray(client["indices"].get()), ran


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
            for force in "symmetric_ring", "split_queries":
                distances, indices, _ = nearest(any_workers, client, [x, *others], k, method, force)
                assert_array_equal(distances, expected)
                assert_array_equal(indices[~np.isnan(expected)], order[~np.isnan(expected)])


@pytest.mark.parametrize("method", METHODS)
def test_rows_with_more_candidates_than_neighbours_keep_the_nearest(daemon, method):
    random = np.random.default_rng(1)
    x = random.integers(1, 9, (700, 900)) * (random.random((700, 900)) < 0.012)
    x = sparse.csr_array(x * random.lognormal(size=(700, 1)))
    with pbdclient.connect(daemon.url) as client:
        full = np.array(client.dist(x, method=method, form="square"))
        np.fill_diagonal(full, np.nan)
        order = np.argsort(-full if method == "dot" else full, kind="stable")[:, :3]
        for force in "symmetric_ring", "split_queries":
            assert_array_equal(nearest(daemon, client, [x], 3, method, force)[1], order)


def test_a_large_block_with_frequent_columns_has_the_neighbours_of_its_product(daemons):
    rows, columns, k = 20_000, 40_000, 3
    random = np.random.default_rng(0)
    chosen = (columns * random.random(4 * rows) ** 3).astype(int)
    x = sparse.csr_array((random.normal(size=4 * rows), (np.arange(4 * rows) // 4, chosen)))
    some = np.arange(0, rows, 199)
    products = (x[some] @ x.T).toarray()
    products[np.arange(len(some)), some] = -np.inf
    order = np.argsort(-products, kind="stable")[:, :k]
    found = []
    for workers, force in (1, "symmetric_ring"), (1, "split_queries"), (3, "symmetric_ring"):
        with pbdclient.connect(daemons(workers).url) as client:
            found.append(nearest(daemons(workers), client, [x], k, "dot", force)[:2])
        assert_array_equal(found[-1], found[0])
    assert_array_equal(found[0][1][some], order)
    assert_allclose(found[0][0][some], np.take_along_axis(products, order, 1), rtol=1e-12)


@pytest.mark.parametrize("method", ["braycurtis", "cityblock", "cosine", "correlation", "jaccard"])
def test_a_distance_has_the_same_bits_however_frequent_its_columns_are(daemons, method):
    random = np.random.default_rng(0)
    x = random.normal(size=(75, 900)) * (random.random((75, 900)) < 1 / np.arange(1, 901))
    x = abs(x) if method == "braycurtis" else x
    x, found = sparse.csr_array(x), []
    for isa in None, *machine_isas()[1:]:
        with pbdclient.connect(daemons(1, isa).url) as client:
            found.append(among_many := client.dist(x, method=method, form="square").get())
            assert_array_equal(client.dist(x[7:], x[:7], method=method), among_many[7:, :7])
            nearest_others = np.sort(among_many)[:, 1:4]
            assert_array_equal(client.knn(x, k=3, method=method)[0], nearest_others)
        assert_array_equal(among_many, found[0])
    x = x.toarray()
    expected = distance.pdist(x != 0 if method == "jaccard" else x, method)
    assert_allclose(among_many, distance.squareform(expected), rtol=1e-12)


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


@pytest.fixture(scope="module")
def mostly_zeros():
    random = np.random.default_rng(0)
    x = np.where(random.random((700, 1500)) < 0.01, random.random((700, 1500)), -0.0)
    return x, distance.squareform(distance.pdist(x, "braycurtis"))


@pytest.mark.release_only
def test_a_dense_table_of_zeros_is_searched_by_its_entries(any_workers, mostly_zeros):
    x, square = mostly_zeros
    others = square + np.diag(np.full(len(x), np.inf))
    with pbdclient.connect(any_workers.url) as client:
        distances, indices, ran = nearest(any_workers, client, [x], 4, "braycurtis")
        assert "inverted_index" in ran
        assert_array_equal(indices, np.argsort(others, kind="stable")[:, :4])
        assert_allclose(distances, np.sort(others)[:, :4], rtol=1e-12)
        assert_array_equal(distances, client.knn(sparse.csr_array(x), k=4, method="braycurtis")[0])
    found = any_workers.array("radius", "@x", "--within", 0.9, "--method", "braycurtis")
    assert sorted(map(tuple, found[:, :2])) == list(zip(*np.nonzero(others <= 0.9), strict=True))


@pytest.mark.release_only
@pytest.mark.parametrize("linkage", ["single", "average"])
def test_a_dense_table_of_zeros_is_clustered_by_its_entries(any_workers, mostly_zeros, linkage):
    x, square = mostly_zeros
    spec = {"hclust": {"linkage": linkage.upper(), "metric": {"method": "braycurtis"}}}
    with pbdclient.connect(any_workers.url) as client:
        client.put(x, "x", replace=True, scratch=True)
        assert "inverted_index" in strategies.run(any_workers, spec, "x")
        tree = np.asarray(client["result"].get())
    assert_allclose(tree, hierarchy.linkage(distance.squareform(square), linkage), rtol=1e-12)


@pytest.mark.release_only
def test_other_jobs_take_a_dense_table_of_zeros_as_they_take_its_distances(daemon, mostly_zeros):
    x, square = mostly_zeros
    groups, given = np.arange(len(x)) % 3, distance.squareform(square)
    with pbdclient.connect(daemon.url) as client:
        held = client.put(x)
        for job in (
            lambda points, method: client.silhouette(points, groups, method=method).widths,
            lambda points, method: client.pcoa(points, k=2, method=method).coordinates,
            lambda points, method: client.permanova(points, groups.astype(str), method=method).F,
        ):
            assert_allclose(job(held, "braycurtis"), job(given, "precomputed"), atol=1e-7)
        assert_allclose(held @ held.T, x @ x.T, rtol=1e-12)
        assert_allclose(client.eval("cor(t(x))", x=held), np.corrcoef(x), atol=1e-12)
