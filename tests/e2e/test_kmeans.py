"""k-means through the protocol, Python and pbdctl, against scikit-learn."""

import concurrent.futures
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

import pbdclient
from harness import strategies
from harness.clustering import TIED, blobs, tied
from harness.daemon import eventually, machine_isas
from pbdclient import InvalidError, UsageError
from pbdclient.sklearn import KMeans

STRATEGIES = ["entries", "quantised", "rounded", "unfiltered"]
RESULTS = "clusters", "centres", "squares", "sizes", "steps", "converged"


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """scikit-learn's threads spin, and so crawl beside the workers."""
    with threadpool_limits(1):
        yield


def run(daemon, x, centres=None, weights=None, force="", **spec):
    """The job's results as arrays."""
    inputs = {"x": sparse.csr_array(x) if force == "entries" else x, "c": centres, "w": weights}
    inputs = {name: array for name, array in inputs.items() if array is not None}
    spec |= {"weighted": weights is not None} | ({} if centres is None else {"init": "GIVEN"})
    with pbdclient.connect(daemon.url) as client:
        for name, array in inputs.items():
            client.put(array, name, replace=True, scratch=True)
        ran = strategies.run(daemon, {"kmeans": spec}, *inputs, force=force, results=RESULTS)
        assert not force or ran == [force]
        return [np.asarray(client[name].get()) for name in RESULTS]


def check(found, x, centres, weights=None, within=1e-10, **options):
    theirs = cluster.KMeans(len(centres), init=centres, **options).fit(x, sample_weight=weights)
    clusters, means, squares, sizes, steps, _ = found
    assert_array_equal(clusters, theirs.labels_)
    assert_allclose(means, theirs.cluster_centers_, rtol=within, atol=within)
    assert squares.sum() == pytest.approx(theirs.inertia_, rel=within)
    assert_array_equal(sizes, np.bincount(clusters, minlength=len(centres)))
    assert steps == theirs.n_iter_


def assert_same_bits(ours, theirs):
    assert [each.tobytes() for each in ours] == [each.tobytes() for each in theirs]


@pytest.mark.parametrize("seed", range(24))
def test_the_steps_are_those_of_scikit_learn(daemons, seed):
    random = np.random.default_rng(seed)
    rows, columns = random.integers(60, 1500), random.choice([1, 2, 7, 16, 33, 130])
    x = blobs(rows, columns, seed) * (random.random((rows, columns)) < (0.3 if columns > 7 else 1))
    centres = x[random.choice(rows, random.choice([1, 2, 5, 17, 50]), replace=False)] + 1e-3
    weights = random.exponential(size=rows) if seed % 3 == 0 else None
    steps, tolerance = random.choice([1, 4, 300]), random.choice([0, 1e-4, 1e-2])
    found = run(
        daemons(1 + seed % 3),
        np.asfortranarray(x) if seed % 5 == 0 else x,
        centres,
        weights,
        STRATEGIES[seed % 4],
        max_steps=steps,
        tolerance=tolerance,
    )
    check(found, x, centres, weights, max_iter=steps, tol=tolerance)


@pytest.mark.parametrize(
    ("dtype", "init"), [("f4", "PLUS_PLUS"), ("f8", "PLUS_PLUS"), ("f4", "RANDOM")]
)
def test_a_seed_gives_the_same_bits_however_the_work_is_done(daemons, dtype, init):
    x, weights = blobs(2100, 19).astype(dtype), np.random.default_rng(0).random(2100)
    spec = {"k": 20, "seed": 5, "starts": 2, "max_steps": 12, "init": init}
    spec["weights"] = weights if dtype == "f8" else None
    first = run(daemons(1), x, force="unfiltered", **spec)
    assert first[1].dtype == dtype
    for daemon in daemons(3), *(daemons(1, isa) for isa in machine_isas()[:-1]):
        for strategy in "quantised", "rounded":
            assert_same_bits(run(daemon, x, force=strategy, **spec), first)
    by_entries = run(daemons(1), x, force="entries", **spec)
    assert_same_bits(run(daemons(3), x, force="entries", **spec), by_entries)
    assert_same_bits(by_entries[:2], first[:2])
    assert not np.array_equal(run(daemons(1), x, **spec | {"seed": 6})[0], first[0])


HARD = {
    "far from the origin": lambda x: x + 1e9,
    "huge": lambda x: x * 2.0**400,
    "tiny": lambda x: x * 2.0**-400,
    "an outlier": lambda x: np.vstack([x, np.full(x.shape[1], 1e20)]),
    "tight and far apart": lambda x: x * 1e-6 + np.arange(len(x))[:, None] % 3 * 1e3,
    "unequal columns": lambda x: x * np.logspace(-6, 6, x.shape[1]),
}


@pytest.mark.parametrize("kind", [*HARD, *TIED])
def test_each_row_has_its_nearest_centre_and_each_centre_is_a_mean(daemon, kind):
    x = HARD[kind](blobs(400, 9)) if kind in HARD else tied(kind, 120)
    for strategy in STRATEGIES:
        clusters, centres, squares, sizes, _, converged = run(
            daemon, x, force=strategy, k=12, tolerance=0
        )
        distances = cdist(x, centres, "sqeuclidean")
        own = distances[np.arange(len(x)), clusters]
        assert converged
        assert_allclose(own, distances.min(1), rtol=1e-12)
        assert_allclose(squares, np.bincount(clusters, own, 12), rtol=1e-12)
        for number in np.flatnonzero(sizes):
            members = x[clusters == number].astype(np.longdouble)
            assert_allclose(centres[number], members.mean(0).astype(float), rtol=1e-12)


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1), ("f4", 1e-25), ("f8", 1), ("f8", 1e25), ("f8", 1e100)]
)
def test_centres_that_a_byte_cannot_tell_apart_get_their_own_rows(daemons, dtype, scale):
    random = np.random.default_rng(0)
    x = random.normal(size=(3, 37))[random.integers(3, size=900)]
    x += random.normal(size=x.shape) * random.choice([1e-2, 1e-6], (900, 1))
    x = (x * scale).astype(dtype)
    first = run(daemons(1), x, x[:40], force="unfiltered", max_steps=6, tolerance=0)
    for isa in machine_isas():
        found = run(daemons(2, isa), x, x[:40], force="quantised", max_steps=6, tolerance=0)
        assert_same_bits(found, first)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_tie_goes_to_the_first_centre(daemon, strategy):
    x = tied("integers", 500)
    found = run(daemon, x, x[:60], force=strategy, max_steps=0)
    assert_array_equal(found[0], cdist(x, x[:60], "sqeuclidean").argmin(1))
    assert_array_equal(found[1], x[:60])


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_worker_may_have_no_rows(daemons, strategy):
    centres = blobs(40, 1100)
    for x in centres[7:8] + 1, centres[5:7] + 1:
        found = run(daemons(3), x, centres, force=strategy, max_steps=0)
        assert_array_equal(found[0], cdist(x, centres).argmin(1))
    assert_array_equal(np.sort(run(daemons(3), x, force=strategy, k=2)[1], 0), np.sort(x, 0))


@pytest.mark.parametrize("weighted", [False, True])
def test_empty_clusters_take_the_farthest_rows(any_workers, weighted):
    x = blobs(900, 3)
    weights = np.arange(1.0, 901) if weighted else None
    centres = np.vstack([x[:2], [1e3] * 3, x[2:5]])
    for steps in 1, 300:
        found = run(any_workers, x, centres, weights, max_steps=steps)
        check(found, x, centres, weights, max_iter=steps)
    # scikit-learn leaves open which empty cluster takes which of those rows.
    centres = np.vstack([centres, [2e3] * 3, [3e3] * 3])
    theirs = cluster.KMeans(8, init=centres).fit(x, sample_weight=weights).cluster_centers_
    assert_allclose(np.sort(run(any_workers, x, centres, weights)[1], 0), np.sort(theirs, 0))


def test_seeding_finds_small_far_clusters_and_is_as_good_as_scikit_learns(client):
    random = np.random.default_rng(0)
    far = 1e4 * np.eye(5)
    x = np.vstack(
        [random.normal(0, 9, (40, 5)).repeat(150, 0) + random.normal(size=(6000, 5)), far]
    )
    ours, theirs = [], []
    for seed in range(8):
        found = client.kmeans(x, 45, seed=seed, max_steps=0)
        assert cdist(far, found.centres.get()).min(1).max() == 0
        ours.append(found.squares.get().sum())
        drawn = cluster.kmeans_plusplus(x, 45, random_state=seed)[0]
        theirs.append(cdist(x, drawn, "sqeuclidean").min(1).sum())
    assert np.mean(ours) < 1.1 * np.mean(theirs)


@pytest.mark.parametrize("way", ["k-means++", "random"])
def test_rows_without_weight_are_not_drawn(client, way):
    x = np.arange(3000.0)
    found = client.kmeans(x, 6, centres=way, weights=x % 500 == 0, max_steps=0)
    assert_array_equal(np.sort(found.centres.get().ravel()), x[::500])


def test_any_form_of_the_rows_gives_the_same_clusters(client):
    x = np.random.default_rng(0).poisson(0.04, (700, 90))
    expected = client.kmeans(x.astype(float), 5).clusters.get()
    forms = x, x.astype("i4"), sparse.csc_array(x), client.put(x + 1.0) - 1, pd.DataFrame(x)
    for form in forms:
        assert_array_equal(client.kmeans(form, 5).clusters.get(), expected)
    assert_array_equal(client.kmeans(x.T, 5, by="columns").clusters.get(), expected)
    assert_array_equal(client.detach(client.kmeans, x, 5).result().clusters.get(), expected)


def test_sparse_rows_are_never_made_dense(client):
    rows = np.arange(200_000)
    x = sparse.csr_array((1.0 + rows % 7, (rows, rows % 2 * 199_999)), (200_000, 200_000))
    found = client.kmeans(x, 2, centres=x[:2], weights=rows + 1)
    assert_array_equal(found.clusters.get(), rows % 2)


def test_bad_input_is_refused_with_its_cause(client):
    x = blobs(900, 3)
    holed = x.copy()
    holed[800, 1] = np.nan
    wide = sparse.csr_array(([np.inf], ([7], [70])), (9, 99))
    for error, message, points, options in [
        (InvalidError, r"missing value \(NaN\) in row 801, column 2", holed, {"k": 2}),
        (InvalidError, "row 2, column 801", holed.T, {"k": 2, "by": "columns"}),
        (InvalidError, "infinite value in row 8, column 71", wide, {"k": 2}),
        (InvalidError, "centres have a missing .* row 2,", x, {"centres": holed[799:801]}),
        (InvalidError, "each of the 3 columns", x, {"centres": x[:2, :2]}),
        (InvalidError, "k is 3, and 2 centres", x, {"k": 3, "centres": x[:2]}),
        (InvalidError, "901 clusters need at least as many rows", x, {"k": 901}),
        (InvalidError, "weight of row 1 is -1", x, {"k": 2, "weights": np.arange(900) - 1}),
        (InvalidError, "all weights are zero", x, {"k": 2, "weights": np.zeros(900)}),
        (InvalidError, "a weight for each of the 900", x, {"k": 2, "weights": np.ones(3)}),
        (InvalidError, "needs some values", x[:, :0], {"k": 2}),
        (InvalidError, "condensed distances", client.dist(x[:9]), {"k": 2}),
        (UsageError, "needs k", x, {}),
        (UsageError, "k must be 1 or more", x, {"k": 0}),
        (UsageError, "one start", x, {"centres": x[:2], "starts": 2}),
        (UsageError, "tolerance", x, {"k": 2, "tolerance": np.nan}),
    ]:
        with pytest.raises(error, match=message):
            client.kmeans(points, **options)


def test_it_shows_progress_and_can_be_cancelled(client):
    future = client.submit(client.kmeans, blobs(3000, 4), 30, starts=10**9)
    eventually(lambda: future.progress > 0)
    assert future.cancel()
    concurrent.futures.wait([future])


@pytest.mark.filterwarnings("ignore")
def test_the_estimator_passes_the_checks_of_scikit_learn(client):
    # scikit-learn's own fails these: repeating a row changes what a seed draws.
    drawn = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    check_estimator(KMeans(), expected_failed_checks=dict.fromkeys(drawn, "random"))


@pytest.mark.parametrize("form", ["f8", "f4", "sparse", "handle"])
def test_the_estimator_has_the_attributes_and_methods_of_scikit_learns(client, form):
    x, weights = blobs(500, 6).astype("f4" if form == "f4" else "f8"), np.arange(500) % 4
    given = {"sparse": sparse.csr_matrix, "handle": client.put}.get(form, np.asarray)(x)
    theirs = cluster.KMeans(4, init=x[:4]).fit(x, sample_weight=weights)
    ours = pickle.loads(pickle.dumps(KMeans(4, init=x[:4]).fit(given, sample_weight=weights)))
    for name in "labels_", "cluster_centers_", "inertia_", "n_iter_", "n_features_in_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-4)
    assert_array_equal(ours.predict(given), theirs.predict(x))
    assert_array_equal(ours.predict(x[7:8]), theirs.predict(x[7:8]))
    assert_allclose(ours.transform(given), theirs.transform(x), rtol=1e-3, strict=True)
    assert ours.score(given, None, weights) == pytest.approx(theirs.score(x, None, weights), 1e-5)


def test_the_estimator_keeps_the_best_start_and_warns_of_too_few_distinct_rows(client):
    x, starts = blobs(300, 2), []

    def draw(points, k, random_state):
        starts.append(points[random_state.choice(len(points), k, replace=False)])
        return starts[-1]

    best = KMeans(6, init=draw, n_init=4, random_state=0).fit(x).inertia_
    assert best == min(KMeans(6, init=centres).fit(x).inertia_ for centres in starts)
    once, often = (KMeans(9, init="random", n_init=n, random_state=0).fit(x) for n in (1, "auto"))
    assert often.inertia_ < once.inertia_
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        assert KMeans(3).fit([[0], [0], [1], [1]]).inertia_ == 0


def test_pbdctl_gives_the_clusters_and_an_archive_of_all_results(daemon):
    x, weights, path = blobs(200, 3), np.arange(1.0, 201), daemon.folder / "found.npz"
    points, centres = daemon.file(x), daemon.file(x[:4])
    daemon.ctl(
        "kmeans", points, "--row-weights", daemon.file(weights), "--centres", centres, "-o", path
    )
    with np.load(path) as archive:
        check([archive[name] for name in RESULTS], x, x[:4], weights)
        again = daemon.array(
            "kmeans", points, "--centres", path, "--member=centres", "--max-steps=0"
        )
        assert_array_equal(again, archive["clusters"])
    assert_array_equal(
        daemon.array("kmeans", points, "-k5", "--seed=3"), run(daemon, x, k=5, seed=3)[0]
    )
    assert "raise --max-steps" in daemon.run("kmeans", points, "-k40", "--max-steps=1").stderr
    assert "needs -k K" in daemon.fails("kmeans", points, status=2)


@pytest.mark.parametrize("outlier", [1e20, 1e40, 1e60, 1e99, 1e150, 1e300])
def test_beside_an_outlier_the_clusters_are_right_or_refused(client, outlier):
    x = np.array([0, 7, 8, 3, outlier])[:, None]
    if outlier < 1e50:
        assert_array_equal(client.kmeans(x, centres=x[[0, 1, 4]], tolerance=0)[0], [0, 1, 1, 0, 2])
    else:
        with pytest.raises(InvalidError, match="too narrow"):
            client.kmeans(x, centres=x[[0, 1, 4]], tolerance=0)


def test_tiny_values_in_wide_clusters_do_no_harm(client):
    x = np.array([1e-300, 1, 1e-100, 9, 10])[:, None]
    assert_array_equal(client.kmeans(x, centres=x[[0, 4]])[0], [0, 0, 0, 1, 1])
