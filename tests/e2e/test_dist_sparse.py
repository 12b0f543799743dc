"""Sparse matrices in dist, knn, radius and apply."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse
from scipy.spatial import distance

import pbdclient
from harness.daemon import machine_isas

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NAN, INF = np.nan, np.inf
METHODS = sorted({*distance._METRICS, "spearman", "binary", "manhattan"} - {"mahalanobis"})
BY_ENTRIES = ["euclidean", "manhattan", "cosine", "correlation", "braycurtis", "hamming", "yule"]
BY_ENTRIES += ["maximum", "canberra", "jensenshannon"]


def scattered(rows, columns, density=0.03, seed=0):
    """Values that f32 holds exactly, with ties."""
    random = np.random.default_rng(seed)
    return random.integers(1, 40, (rows, columns)) / 8 * (random.random((rows, columns)) < density)


def awkward(rows, columns):
    """The first rows are empty, equal, nearly equal, full, missing, infinite, huge and tiny."""
    x = scattered(rows, columns)
    x[0] = x[1] = 0
    x[3], x[4], x[5], x[6] = x[2], x[2] * (1 + 2**-20), 0.1, 1e9 + x[6]
    x[7, 3], x[8, 3], x[9, 3], x[10, 4] = NAN, INF, INF, -INF
    x[11:17] *= np.array([[1e200], [1e200], [1e-200], [1e-200], [-1], [1e-140]])
    x[17] = NAN
    return x


def assert_close(actual, expected, method):
    """The dense result stands for the truth, as it is tested against SciPy and R."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    narrow = expected.dtype == np.float32
    slack = (method in ["cosine", "correlation", "spearman", "jensenshannon"]) * (
        1e-6 if narrow else 1e-14
    )
    assert_allclose(actual, expected, rtol=1e-5 if narrow else 1e-12, atol=slack, strict=True)


@pytest.mark.parametrize("method", METHODS)
def test_every_metric_gives_the_dense_values(client, method):
    for x in awkward(300, 700), scattered(40, 30, density=0.4), scattered(50, 600).astype("f4"):
        expected = client.dist(x, method=method)
        assert_close(client.dist(sparse.csr_array(x), method=method), expected, method)
        turned = client.dist(sparse.coo_array(x.T), method=method, by="columns")
        assert_close(turned, expected, method)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((name, {}) for name in ["chebyshev", "canberra", "jensenshannon"]),
        *(("minkowski", {"p": p}) for p in [1.5, 3, 15]),
    ],
)
def test_odd_and_signed_entries_give_the_dense_values_under_both_rules(client, method, options):
    signs = np.random.default_rng(0).choice([-1, 1], (150, 2000))
    values = scattered(150, 2000, density=0.025)
    for x in np.pad(awkward(150, 700), ((0, 0), (0, 500))), values * signs, np.sign(values):
        given = sparse.csr_array(x)
        expected = client.dist(x, method=method, **options)
        assert_close(client.dist(given, method=method, **options), expected, method)
        expected = pbdclient.pdist(x, method, **options)
        assert_close(pbdclient.pdist(given, method, **options), expected, method)


@pytest.mark.parametrize("method", sorted(distance._METRICS))
def test_pdist_and_cdist_give_scipys_values(client, method):
    x = scattered(200, 90, density=0.08) + np.eye(200, 90) + np.eye(200, 90, -110)
    x[90:110, 0] = 2
    expected = distance.pdist(x, method)
    assert_allclose(pbdclient.pdist(sparse.csr_matrix(x), method), expected, rtol=1e-12, atol=1e-14)
    result = pbdclient.cdist(x[:2], sparse.csc_array(x), method)
    assert_allclose(result, distance.cdist(x[:2], x, method), rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("method", ["cosine", "spearman", "euclidean", "canberra"])
@pytest.mark.parametrize("shape", [(1, 900), (900, 1), (3, 2500), (700, 40)])
def test_sparse_and_dense_operands_mix_in_every_form(daemons, method, shape):
    x, y = scattered(shape[0], 600, 0.005), (scattered(shape[1], 600, 0.005, 1) * 8).astype("i4")
    with pbdclient.connect(daemons(3).url) as client:
        expected = client.dist(x, y, method=method).get()
        assert_close(client.dist(x, sparse.csr_array(y), method=method), expected, method)
        triples = client.dist(
            sparse.csc_array(x), sparse.csr_array(y), method=method, form="triples"
        )
        assert_close(triples[:, 2], expected.ravel(), method)


@pytest.mark.parametrize("by", ["rows", "columns"])
def test_a_matrix_market_file_is_compared_either_way(daemon, tmp_path, by):
    x, path = scattered(150, 220, density=0.06), tmp_path / "x.mtx"
    io.mmwrite(path, sparse.coo_array(x))
    expected = distance.pdist(x if by == "rows" else x.T, "cosine")
    assert_close(daemon.array("dist", path, "--method", "cosine", "--by", by), expected, "cosine")


@pytest.mark.parametrize("fill", [0.5, NAN])
@pytest.mark.parametrize("method", ["euclidean", "cosine", "spearman", "jaccard", "seuclidean"])
def test_absent_keys_hold_the_fill(client, method, fill):
    x = scattered(30, 600)
    x[:2] += 1
    keys = np.flatnonzero(x)
    result = client.dist(pbdclient.Sparse(keys, x.flat[keys], x.shape, fill), method=method)
    assert_close(result, client.dist(np.where(x == 0, fill, x), method=method), method)


def test_zeros_that_are_stored_are_absent(client):
    x = sparse.csr_array(scattered(50, 400))
    x.data[::3] = 0
    for method in "jaccard", "hamming", "spearman":
        assert_close(client.dist(x, method=method), client.dist(x.toarray(), method=method), method)


@pytest.mark.parametrize("method", ["chebyshev", "canberra", "minkowski", "jensenshannon"])
def test_columns_without_entries_cost_nothing(client, method):
    x, options = sparse.coo_array(scattered(30, 300)), {"p": 3} if method == "minkowski" else {}
    wide = sparse.coo_array((x.data, (x.row, x.col * np.int64(10**10))), (30, 3 * 10**12))
    expected = distance.pdist(x.toarray(), method, **options)
    assert_close(pbdclient.pdist(wide, method, **options), expected, method)


@pytest.mark.parametrize("method", ["euclidean", "cosine", "correlation"])
def test_a_row_has_the_same_bits_among_many_full_rows_as_alone(any_workers, method):
    x = np.vstack([awkward(18, 700), scattered(200, 700, density=0.08) / 3])
    given = sparse.csr_array(x)
    with pbdclient.connect(any_workers.url) as client:
        result = client.dist(given, given, method=method).get()
        assert_close(result, client.dist(x, x, method=method), method)
        assert_array_equal(client.dist(given[[50]], given, method=method), result[[50]])


def test_a_square_of_rows_that_share_many_entries_is_mirrored(any_workers):
    x = scattered(150, 1000, density=0.08).astype("f4")
    with pbdclient.connect(any_workers.url) as client:
        square = client.dist(sparse.csr_array(x), form="square").get()
    assert_allclose(square, distance.cdist(x, x), rtol=1e-6)


def test_a_matrix_comes_back_as_it_went(client):
    x = sparse.random_array((3000, 10**9), density=1e-8, rng=0, dtype="f4")
    back = client.put(x).entries().to_scipy()
    assert (back.shape, back.dtype, (back != x).nnz) == (x.shape, x.dtype, 0)


def test_weights_may_be_sparse_too(client):
    x, w = scattered(30, 600), scattered(1, 600, density=0.5, seed=1)
    result = client.dist(sparse.csr_array(x), weights=sparse.csr_array(w))
    assert_allclose(result, distance.pdist(x, w=w[0]), rtol=1e-12)


@pytest.mark.parametrize("method", BY_ENTRIES)
def test_the_bits_are_the_same_on_any_workers_and_in_both_halves(daemons, method):
    x = sparse.csr_array(awkward(400, 300) * np.pi)
    results = []
    for workers, isa in [(2, None), *zip([3, 1], machine_isas()[1:], strict=False)]:
        with pbdclient.connect(daemons(workers, isa).url) as client:
            results.append(client.dist(x, method=method, form="square").get())
    for result in results:
        assert_array_equal(result.T, results[0])


@pytest.mark.parametrize("method", [*BY_ENTRIES, "spearman", "seuclidean"])
def test_neighbours_are_the_sorted_distances(any_workers, method):
    x, queries = sparse.csr_array(scattered(700, 520)), sparse.csr_array(scattered(9, 520, seed=1))
    with pbdclient.connect(any_workers.url) as client:
        for others in [], [queries]:
            full = client.dist(*others, x, method=method, form="square").get()
            if not others:
                np.fill_diagonal(full, INF)
            distances, indices = client.knn(x, *others, k=5, method=method)
            assert_array_equal(indices, np.argsort(full, kind="stable")[:, :5])
            assert_allclose(distances, np.sort(full)[:, :5], rtol=1e-15)


@pytest.mark.parametrize("method", ["maximum", "canberra", "seuclidean", "jensenshannon"])
def test_neighbours_of_long_rows_are_those_of_the_dense_matrix(client, method):
    x = (scattered(40, 5000, density=0.3) * 8).astype("i4")
    for others in [], [x[:3] + 1]:
        distances, indices = client.knn(sparse.csr_array(x), *others, k=3, method=method)
        expected = client.knn(x, *others, k=3, method=method)
        assert_array_equal((distances, indices), expected)


def test_a_search_by_radius_finds_what_the_distances_say(daemon):
    x = scattered(600, 400)
    with pbdclient.connect(daemon.url) as client:
        client.put(sparse.csr_array(x), "scattered", replace=True, scratch=True)
    found = daemon.array("radius", "@scattered", "--within", 0.701, "--method", "cosine")
    near = distance.squareform(distance.pdist(x, "cosine") <= 0.701)
    assert sorted(map(tuple, found[:, :2])) == list(zip(*np.nonzero(near), strict=True))


@pytest.mark.release_only
@pytest.mark.parametrize("method", ["cosine", "euclidean"])
def test_a_matrix_too_large_to_be_dense_is_searched_in_many_blocks(client, method):
    rows, each, random = 18_000, 6, np.random.default_rng(0)
    values, columns = random.random(rows * each), random.integers(0, 3000, rows * each)
    starts = np.arange(rows + 1) * each
    small = sparse.csr_array((values, columns, starts))
    x = client.put(sparse.csr_array((values, columns << 28, starts), shape=(rows, 3000 << 28)))
    some = slice(None, None, 1500)
    expected = distance.cdist(small[some].toarray(), small[-2000:].toarray(), method)
    queries = sparse.csr_array((values, columns << 28, starts), shape=x.shape)[some]
    full = client.dist(queries, x, method=method).get()
    assert_allclose(full[:, -2000:], expected, rtol=1e-12)
    distances, indices = client.knn(x, k=4, method=method)
    assert_array_equal(np.asarray(indices)[some], np.argsort(full, kind="stable")[:, 1:5])
    assert_array_equal(np.asarray(distances)[some], np.sort(full)[:, 1:5])


@pytest.mark.release_only
def test_the_pairs_of_many_blocks_are_each_in_place(daemons):
    x = scattered(700, 12_000, density=0.08)
    with pbdclient.connect(daemons(3).url) as client:
        assert_array_equal(
            client.dist(sparse.csr_array(x), method="manhattan"), client.dist(x, method="manhattan")
        )


@pytest.mark.parametrize("shape", [(0, 5), (1, 5), (4, 0), (4, 500)])
def test_matrices_without_entries_give_the_dense_values(client, shape):
    for method in "euclidean", "cosine", "jaccard":
        result = client.dist(sparse.csr_array(shape), method=method)
        assert_array_equal(result, client.dist(np.zeros(shape), method=method), strict=True)


@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize("function", ["sum(x)", "median(x + 1)", "x / max(x)", "which.max(x)"])
def test_apply_gives_the_dense_values(daemons, function, axis):
    with pbdclient.connect(daemons(3).url) as client:
        for x in scattered(2, 3, density=0.5), scattered(900, 700):
            expected = client.apply(x, function, axis)
            for form in sparse.csr_array, sparse.csc_array:
                assert_array_equal(client.apply(form(x), function, axis), expected, strict=True)


def test_apply_takes_sparse_arguments_and_more_dimensions(client):
    x, w = scattered(40, 3000), scattered(1, 3000, density=0.5, seed=1)
    result = client.apply(sparse.csr_array(x), "sum(x * w)", 1, w=sparse.coo_array(w[0]))
    assert_array_equal(result, x @ w[0])
    cube = x.reshape(40, 100, 30)
    for axis in 0, 1, 2, (0, 2), (0, 1):
        assert_array_equal(client.apply(sparse.coo_array(cube), "sum(x)", axis), cube.sum(axis))


@pytest.mark.release_only
def test_no_job_needs_the_memory_of_the_dense_matrix(fresh):
    x = sparse.random_array((60, 500_000), density=1e-4, rng=0, format="csr")
    with pbdclient.connect(fresh.start(2, "--memory", "120M").url) as client:
        handle = client.put(x)
        assert_allclose(client.apply(handle, "sum(x)", 1), x.sum(axis=1), rtol=1e-12)
        assert_allclose(client.apply(handle, "max(x)", 0), x.max(axis=0).toarray())
        expected = distance.pdist(x[:, np.unique(x.indices)].toarray(), "chebyshev")
        assert_array_equal(client.dist(handle, method="maximum"), expected)
        distances, _ = client.knn(handle, k=1, method="maximum")
        assert_array_equal(distances, np.sort(distance.squareform(expected))[:, 1:2])
