"""Trees against SciPy's and, where there are ties, against the definition of each linkage."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import pbdclient
from harness.clustering import TIED, blobs, run, tied
from harness.daemon import Daemon

LINKAGES = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
GIVEN = {"method": "precomputed"}


def tree(daemon, x, linkage, **options):
    return run(daemon, "hclust", x, linkage=linkage.upper(), **options)[0]


def assert_same_tree(found, expected, rtol=1e-10):
    assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(found[:, 2], expected[:, 2], rtol=rtol)


def merged_row(linkage, d, i, j, sizes):
    """Lance and Williams's recurrence, on squares where the linkage is geometric."""
    m, n = (1, 1) if linkage in ("weighted", "median") else sizes[[i, j]]
    if linkage in ("single", "complete"):
        return (np.minimum if linkage == "single" else np.maximum)(d[i], d[j])
    if linkage == "ward":
        return ((m + sizes) * d[i] + (n + sizes) * d[j] - sizes * d[i, j]) / (m + n + sizes)
    shortening = m * n * d[i, j] / (m + n) ** 2 if linkage in ("centroid", "median") else 0
    return (m * d[i] + n * d[j]) / (m + n) - shortening


def check_merges(found, distances, linkage, rtol=1e-10):
    """Each merge is of a closest pair of its time. Returns whether each was the first such pair."""
    power = 2 if linkage in ("ward", "centroid", "median") else 1
    d = squareform(distances) ** power
    np.fill_diagonal(d, np.inf)
    sizes, names, lowest = np.ones(len(d)), list(range(len(d))), True
    for first, second, height, size in found:
        i, j = sorted((names[int(first)], names[int(second)]))
        assert abs(np.array([d[i, j], height**power]) - d.min()).max() <= rtol * d.min()
        lowest &= divmod(d.argmin(), len(d)) == (i, j)
        d[i] = d[:, i] = merged_row(linkage, d, i, j, sizes)
        d[j] = d[:, j] = d[i, i] = np.inf
        sizes[i] += sizes[j]
        assert size == sizes[i]
        names.append(i)
    return lowest


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize(("rows", "columns"), [(2, 1), (3, 5), (40, 3), (1300, 2), (1100, 20)])
def test_the_tree_is_scipys_from_points_and_from_distances(any_workers, linkage, rows, columns):
    x = blobs(rows, columns)
    expected = hierarchy.linkage(x, linkage)
    assert_same_tree(tree(any_workers, x, linkage), expected)
    assert_same_tree(tree(any_workers, pdist(x), linkage, metric=GIVEN), expected)


@pytest.mark.parametrize("linkage", ["single", "average"])
@pytest.mark.parametrize("method", ["cityblock", "cosine", "mahalanobis", "canberra"])
def test_any_metric_serves(daemons, linkage, method):
    x = np.asfortranarray(blobs(800, 6))
    found = tree(daemons(3), x, linkage, metric={"method": method, "scipy": True})
    assert_same_tree(found, hierarchy.linkage(x, linkage, method), 1e-8)


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("kind", TIED)
def test_with_ties_each_merge_is_of_a_closest_pair(daemons, linkage, kind):
    x = tied(kind, 150)
    lowest = check_merges(tree(daemons(3), x, linkage), pdist(x), linkage)
    if kind == "equal" or (linkage == "complete" and kind != "tenths"):
        assert lowest


def test_single_linkage_takes_tied_pairs_of_points_in_their_order(daemons):
    x = tied("integers", 900)
    pairs = np.column_stack(np.triu_indices(len(x), 1))[pdist(x).argsort(kind="stable")]
    sets, nodes, expected = hierarchy.DisjointSet(range(len(x))), list(range(len(x))), []
    for i, j in pairs:
        if sets.n_subsets > 1 and not sets.connected(i, j):
            expected.append(sorted((nodes[sets[i]], nodes[sets[j]])))
            sets.merge(i, j)
            nodes[sets[i]] = len(x) + len(expected) - 1
    assert_array_equal(tree(daemons(3), x, "single")[:, :2], expected)


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize(("kind", "dtype"), [("tenths", "f8"), ("integers", "f4"), (None, "f4")])
def test_the_bits_are_the_same_on_any_workers_and_instructions(daemons, linkage, kind, dtype):
    x = (tied(kind, 2300) if kind else blobs(2300, 17)).astype(dtype)
    first, second = (tree(each, x, linkage) for each in (daemons(1, "avx2"), daemons(3)))
    assert_array_equal(first, second)
    assert hierarchy.is_valid_linkage(first)


@pytest.mark.parametrize("linkage", LINKAGES)
def test_f32_is_within_its_tolerance_far_from_the_origin(daemons, linkage):
    x = (blobs(200, 8) + 1000).astype("f4")
    check_merges(tree(daemons(3), x, linkage), pdist(x), linkage, 1e-5)


@pytest.mark.parametrize("linkage", ["ward", "average", "centroid"])
@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**1000])
def test_no_square_overflows_or_underflows(daemons, linkage, scale):
    x = blobs(60, 2)
    assert_same_tree(
        tree(daemons(3), x * scale, linkage) / [1, 1, scale, 1], hierarchy.linkage(x, linkage)
    )


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize(("dtype", "outlier"), [("f4", 1e37), ("f8", 1e300)])
def test_an_outlier_leaves_the_other_merges_as_they_are(daemon, linkage, dtype, outlier):
    x = np.append(blobs(40, 1), [[outlier]], axis=0).astype(dtype)
    expected = hierarchy.linkage(x[:-1], linkage)[:, 2:]
    assert_allclose(tree(daemon, x, linkage)[:-1, 2:], expected, rtol=1e-5)


def test_wards_filter_holds_beside_an_outlier_of_any_size(daemon):
    x = blobs(300, 3)
    expected = hierarchy.linkage(x, "ward")[:, 2:]
    for power in [*range(80, 200, 3), 600, 900]:
        found = tree(daemon, np.append(x * 2.0**-power, np.ones((1, 3)), axis=0), "ward")
        assert_allclose(found[:-1, 2:] * [2.0**power, 1], expected, rtol=1e-10)


@pytest.mark.parametrize("force", ["kd_tree", "quantised", "brute_force"])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_each_filter_finds_the_edges_between_far_clusters(any_workers, force, dtype):
    x = blobs(1500, 5).astype(dtype)
    found, ran = run(any_workers, "hclust", x, linkage="SINGLE", force=force)
    assert {"spanning_tree", force} <= set(ran)
    assert_array_equal(found, tree(any_workers, x, "single", force="brute_force"))
    assert_allclose(found[:, 2], hierarchy.linkage(x, "single")[:, 2], rtol=1e-5)


@pytest.mark.parametrize(("rows", "columns"), [(30, 40), (700, 3)])
def test_ward_is_the_same_by_centroids_and_by_the_triangle(daemons, rows, columns):
    x = blobs(rows, columns)
    for force in ("centroids", "triangle"):
        found, ran = run(daemons(3), "hclust", x, linkage="WARD", force=force)
        assert force in ran
        assert_same_tree(found, hierarchy.linkage(x, "ward"))


def test_ward_leaves_out_missing_values_as_dist_does(daemon, client):
    x = blobs(200, 4)
    x[5, 1] = np.nan
    expected = hierarchy.linkage(np.asarray(client.dist(x).get()), "ward")
    assert_same_tree(tree(daemon, x, "ward"), expected)


@pytest.mark.parametrize("linkage", ["single", "ward", "complete"])
@pytest.mark.parametrize(("columns", "density"), [(30, 0.4), (5000, 0.02)])
def test_sparse_points_give_the_tree_of_dense_ones(daemons, linkage, columns, density):
    x = sparse.random_array((500, columns), density=density, format="csr", rng=0)
    x.data += np.repeat(np.arange(500) % 4, np.diff(x.indptr))
    assert_same_tree(tree(daemons(3), x, linkage), hierarchy.linkage(x.toarray(), linkage))


@pytest.mark.parametrize("form", ["C", "F", "integers", "f4"])
def test_distances_come_in_any_form_and_stay_unchanged(any_workers, form):
    values = np.random.default_rng(0).permutation(900 * 899 // 2) + 1.0
    given = {"integers": values.astype("i4"), "f4": squareform(values).astype("f4")}
    x = given[form] if form in given else np.array(squareform(values), order=form)
    for linkage in ("single", "complete"):
        found = tree(any_workers, x, linkage, metric=GIVEN)
        assert_array_equal(found, hierarchy.linkage(values, linkage))
    with pbdclient.connect(any_workers.url) as client:
        assert_array_equal(client["x"].get(), x)


def by_first_row(clusters):
    _, first, numbers = np.unique(clusters, return_index=True, return_inverse=True)
    return first.argsort().argsort()[numbers]


@pytest.mark.parametrize("linkage", ["average", "centroid"])
def test_cuts_are_scipys(daemon, linkage):
    x = blobs(300, 3)
    expected = hierarchy.linkage(x, linkage)
    for height in (0, 1.5, 1e9):
        clusters = hierarchy.fcluster(expected, height, "distance")
        assert_array_equal(tree(daemon, x, linkage, height=height), by_first_row(clusters))
    for k in (1, 7, 300):
        expected[:, 2] = np.arange(1, 300)
        clusters = hierarchy.fcluster(expected, 300 - k, "distance")
        assert_array_equal(tree(daemon, x, linkage, k=k), by_first_row(clusters))


def asymmetric():
    square = squareform(pdist(blobs(700, 2)))
    square[650, 3] += 1
    return square


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.ones((1, 3)), {}, "at least 2 rows, and X has 1"),
        (np.ones((4, 3)), {"k": 5}, "k must be from 1 to the number of rows, which is 4"),
        (np.ones((4, 3)), {"method": "dot"}, "use cosine"),
        (np.ones((4, 0)), {}, "X has no columns"),
        (np.float32([0, 3e38]).repeat(9), {"linkage": "ward"}, "too great for f32"),
        (np.ones(4), GIVEN, "a square matrix or a vector of"),
        (np.ones((4, 4)), GIVEN, "1 on the diagonal, in row 1"),
        (asymmetric(), GIVEN, "not symmetric: row 4 has .* in column 651"),
        (sparse.eye_array(4), GIVEN, "the distances are sparse"),
        (np.array([1, np.inf, 2]), GIVEN, "rows 1 and 3 .* is infinite"),
    ],
)
def test_bad_input_is_named(client, x, options, message):
    with pytest.raises(pbdclient.Error, match=message):
        client.hclust(x, **options)


@pytest.mark.parametrize("linkage", ["single", "ward", "average"])
def test_a_nan_distance_names_its_rows(client, linkage):
    x = blobs(900, 2)
    x[[20, 800], [0, 1]] = np.nan
    for given in x, client.dist(x):
        with pytest.raises(pbdclient.Error, match=r"between rows 21 and 801 .* is NaN"):
            client.hclust(given, linkage)


def test_empty_samples_are_given_as_the_cause_of_a_nan(client):
    counts = np.array([[0.0, 0], [1, 2], [0, 0], [3, 1]])
    with pytest.raises(pbdclient.Error, match=r"rows 1 and 3 .* empty .* rows whose sum is 0"):
        client.hclust(counts, "average", method="braycurtis")


def test_only_the_linkages_that_need_the_triangle_are_refused_for_it():
    x = blobs(7000, 2)
    with (
        Daemon().configure(memory="128M") as daemon,
        pbdclient.connect(daemon.start(2).url) as client,
    ):
        with pytest.raises(pbdclient.Error, match="memory"):
            client.hclust(x, "average")
        for linkage in ("single", "ward"):
            assert client.hclust(x, linkage).shape == (6999, 4)
