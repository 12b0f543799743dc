"""Principal components through the protocol, Python and pbdctl, against NumPy's singular value
decomposition and scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

import pbdclient
from harness import strategies
from harness.daemon import machine_isas
from pbdclient import Error, InvalidError
from pbdclient.sklearn import PCA

RESULTS = "coordinates", "eigenvalues", "components", "centre", "scale", "total"
WAYS = ["gram", "implicit", "entries,gram", "entries,implicit", "dense_blocks,gram"]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """The oracles' threads spin, and so crawl beside the workers."""
    with threadpool_limits(1):
        yield


def run(daemon, x, way="", **spec):
    """The job's results as arrays. A way that says how to read X makes it sparse."""
    if "," in way:
        x = sparse.csc_array(x) if np.isfortran(x) else sparse.csr_array(x)
    with pbdclient.connect(daemon.url) as client:
        client.put(x, "x", replace=True, scratch=True)
        ran = strategies.run(daemon, {"pca": spec}, "x", force=way, results=RESULTS)
        assert not way or ran == way.split(",")
        return [np.asarray(client[name].get()) for name in RESULTS]


def check(found, x, scale=False, uncentred=False, tolerance=1e-8):
    """This holds for repeated variances too, whose components are not unique."""
    coordinates, variances, components, centre, scales, total = found
    wide = x.astype(np.longdouble)
    mean = np.zeros(x.shape[1]) if uncentred else wide[0] + (wide - wide[0]).mean(0)
    assert_allclose(centre, mean.astype(float), rtol=1e-15, atol=1e-15 * float(np.ptp(wide)))
    a = (wide - centre).astype(float)
    deviations = np.sqrt((a**2).sum(0) / (len(x) - 1)) if scale else np.ones(x.shape[1])
    assert_allclose(scales, deviations, rtol=1e-12)
    a /= np.where(deviations > 0, deviations, 1)
    expected = np.linalg.svd(a, compute_uv=False) ** 2 / (len(x) - 1)
    allowed, k = tolerance * expected[0], len(components)
    assert_allclose(variances, expected[: len(variances)], rtol=0, atol=allowed)
    assert_allclose(total, expected.sum(), rtol=1e-12)
    assert_allclose(components @ components.T, np.eye(k), rtol=0, atol=tolerance / 10)
    assert_allclose(coordinates, a @ components.T, rtol=0, atol=allowed / expected[0] ** 0.5)
    images = a.T @ coordinates / (len(x) - 1)
    assert_allclose(images, components.T * variances[:k], rtol=0, atol=allowed)
    assert_array_equal(components.max(1) >= -components.min(1) * (1 - 1e-6), True)


def table(rows, columns, density=0.3):
    """Mostly zeros, with a few strong axes. Each seventh column is nearly full."""
    random = np.random.default_rng(rows + columns)
    x = random.normal(size=(rows, 4)) @ random.normal(size=(4, columns))
    chances = np.where(np.arange(columns) % 7 == 3, 0.9, density)
    return (x + random.normal(2, 1, x.shape)) * (random.random(x.shape) < chances)


@pytest.mark.parametrize("way", WAYS)
def test_the_components_are_those_of_a_full_decomposition(daemons, way):
    shapes = (2, 1), (3, 11), (9, 12), (3000, 3), (600, 171), (150, 1300), (17, 2500), (40, 40)
    for case, shape in enumerate(shapes):
        x = np.asarray(table(*shape) + np.eye(*shape), order="CF"[case % 2])
        options = {"scale": case % 3 == 1, "uncentred": case % 4 == 2}
        k = min(shape) if min(shape) < 100 else 11
        check(run(daemons(3), x, way, k=k, **options), x, **options)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("shape", "dtype"), [((900, 150), "f4"), ((140, 800), "f8")])
def test_the_bits_are_the_same_on_any_workers_and_in_either_order(daemons, way, shape, dtype):
    x, options = table(*shape).astype(dtype), {"k": 5, "scale": True}
    first = run(daemons(1), x, way, **options)
    assert first[0].dtype == first[2].dtype == dtype
    check(first, x, scale=True, tolerance=1e-8 if dtype == "f8" else 1e-4)
    np.testing.assert_equal(run(daemons(3), x, way, **options), first)
    np.testing.assert_equal(run(daemons(3), np.asfortranarray(x), way, **options), first)
    np.testing.assert_equal(run(daemons(3), x.T, way, by_columns=True, **options), first)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_each_instruction_set_serves(daemons, dtype):
    x = table(300, 157).astype(dtype)
    for way in WAYS:
        found = {isa: run(daemons(2, isa), x, way, k=3) for isa in machine_isas()}
        for each in found.values():
            check(each, x, tolerance=1e-8 if dtype == "f8" else 1e-4)
        if "avx512" in found:
            np.testing.assert_equal(found["avx2"], found["avx512"])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("shape", [(500, 30), (30, 500)])
def test_nothing_cancels_far_from_the_origin(daemons, way, shape):
    x = table(*shape, density=0.1)
    x[:, ::6] = np.random.default_rng(0).normal(1e8, 1, x[:, ::6].shape)
    x[:, 1], x[:, 2] = 0, 0.1
    for scale in False, True:
        found = run(daemons(3), x, way, k=20, scale=scale)
        check(found, x, scale)
        assert_allclose(found[2][:, 1:3], 0, atol=1e-12)


@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-8), ("f4", 1e-4)])
def test_components_of_fading_variance_are_orthonormal(daemon, dtype, tolerance):
    random = np.random.default_rng(0)
    x = random.normal(size=(140, 140)) * 0.85 ** np.arange(140) @ random.normal(size=(140, 400))
    check(run(daemon, x.astype(dtype)), x.astype(dtype), tolerance=tolerance)


def test_f32_is_centred_before_it_is_rounded(daemon):
    x = (table(400, 140) + 1e6).astype("f4")
    check(run(daemon, x, k=4), x, tolerance=1e-5)


@pytest.mark.parametrize("way", WAYS)
def test_components_without_variance_are_still_orthonormal(daemon, way):
    for x in np.eye(5, 300)[np.arange(40) % 5], np.eye(20)[np.arange(200) % 20]:
        found = run(daemon, x, way)
        check(found, x)
        assert np.count_nonzero(found[1]) == np.linalg.matrix_rank(x) - 1
    for shape in (30, 4), (4, 30):
        coordinates, variances, components, *_ = run(daemon, np.full(shape, 0.1), way, scale=True)
        assert not coordinates.any()
        assert not variances.any()
        assert_allclose(components @ components.T, np.eye(4), atol=1e-14)


@pytest.mark.parametrize("factor", [2.0**-400, 2.0**400])
def test_the_unit_does_not_matter(daemon, factor):
    x = table(100, 20)
    assert_array_equal(run(daemon, x * factor, k=3)[0], run(daemon, x, k=3)[0] * factor)


def test_integers_bools_and_a_fill_serve(client):
    x = table(200, 30).round()
    for given in x.astype("i4"), x.astype("i8"), x > 0:
        for form in np.asarray, sparse.csr_array:
            check([np.asarray(each) for each in client.pca(form(given), 4)], given)
    filled = (client.put(sparse.csr_array(x)) + 1e8).compute()
    assert filled.is_sparse
    check([np.asarray(each) for each in client.pca(filled, 4)], x + 1e8)
    check(
        [np.asarray(each) for each in client.pca(filled, 1, centre=False)], x + 1e8, uncentred=True
    )


def test_a_sparse_matrix_stays_sparse(client):
    """Dense, it would take 320 GB."""
    size = 200_000
    values = np.r_[9.0, 7, np.ones(size - 2)]
    found = client.pca(sparse.diags_array(values, format="csr"), 2)
    assert_allclose(found.eigenvalues * size, [81, 49], rtol=1e-4)
    assert_allclose(found.shares * (values**2).sum(), [81, 49], rtol=1e-4)


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_array]
)
def test_new_rows_are_transformed(any_workers, form):
    x = table(300, 1100)
    x[:, 0], x[:200, 1] = x[:, 0] + 1e8, 5
    with pbdclient.connect(any_workers.url) as client:
        axes = client.pca(form(x[:200]), 5, scale=True)
        assert_allclose(client.pca_transform(form(x[:200]), axes), axes.coordinates, atol=1e-11)
        deviations = x[:200].std(0, ddof=1)
        deviations[1] = np.inf
        expected = (x - axes.centre.get()) / deviations @ axes.components.get().T
        for rows in slice(200, None), slice(299, None):
            assert_allclose(client.pca_transform(form(x[rows]), axes), expected[rows], atol=1e-9)


def test_labels_are_kept_and_checked(client):
    frame = pd.DataFrame(table(5, 3), index=list("abcde"), columns=list("xyz"))
    axes = client.pca(frame, 2)
    assert list(axes.coordinates.to_pandas().index) == list("abcde")
    for coordinates in axes.coordinates, client.pca_transform(frame, axes):
        assert list(coordinates.to_pandas().columns) == ["PC1", "PC2"]
    assert list(axes.components.to_pandas().columns) == list("xyz")
    assert list(client.pca_transform(frame[3:], axes).to_pandas().index) == list("de")
    with pytest.raises(InvalidError, match="the components"):
        client.pca_transform(frame[list("zyx")], axes)


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_array]
)
def test_a_value_that_cannot_be_used_is_refused_by_place(daemons, form):
    x = table(400, 30)
    with pbdclient.connect(daemons(3).url) as client:
        axes = client.pca(x, 2)
        for value, name in (np.nan, "missing"), (-np.inf, "infinite"), (1e200, "beyond"):
            x[388, 21] = value
            with pytest.raises(InvalidError, match=f"{name}.* in row 389, column 22"):
                client.pca(form(x), 2)
            with pytest.raises(InvalidError, match=f"{name}.* in row 22, column 389"):
                client.pca_transform(form(x.T), axes, by="columns")


def test_bad_requests_say_what_is_wrong(client):
    x = table(10, 4)
    logs = np.log(client.put(sparse.csr_array(np.eye(3))))
    for request, message in (
        (lambda: client.pca(x, 5), "k must be from 1 to 4"),
        (lambda: client.pca(x, 0), "k must be from 1 to 4"),
        (lambda: client.pca(x[:1]), "needs a column and two rows"),
        (lambda: client.pca(client.dist(x)), "holds condensed distances"),
        (lambda: client.pca(np.array([[0], [2**53 + 1]])), "row 2, column 1"),
        (lambda: client.pca(logs), "infinite value in row 1, column 2"),
        (lambda: client.pca_transform(x[:, :3], client.pca(x)), "X has 3 columns"),
    ):
        with pytest.raises(Error, match=message):
            request()


def test_the_estimator_passes_the_checks_of_scikit_learn(client):
    check_estimator(PCA())


@pytest.mark.parametrize("count", [None, 0, 3, 0.9, "mle"])
@pytest.mark.parametrize("form", ["f8", "f4", "sparse", "handle"])
def test_the_estimator_has_the_attributes_and_methods_of_scikit_learns(client, form, count):
    x, whiten = table(200, 12, 0.9).astype("f4" if form == "f4" else "f8"), count == 3
    given = {"sparse": sparse.csr_matrix, "handle": client.put}.get(form, np.asarray)(x)
    theirs = decomposition.PCA(count, whiten=whiten, svd_solver="full").fit(x.astype("f8"))
    ours = PCA(count, whiten=whiten)
    coordinates, close = ours.fit_transform(given), {"rtol": 1e-5, "atol": 1e-5}
    ours = pickle.loads(pickle.dumps(ours))
    for name in (name for name in vars(theirs) if name.endswith("_")):
        assert_allclose(getattr(ours, name), getattr(theirs, name), **close)
    assert coordinates.dtype == ours.components_.dtype == x.dtype
    assert_allclose(coordinates, theirs.transform(x), **close)
    assert_allclose(ours.transform(given), coordinates, **close)
    assert_allclose(ours.score(x), theirs.score(x), **close)
    if count != 0:
        expected = theirs.inverse_transform(coordinates)
        assert_allclose(ours.inverse_transform(coordinates), expected, **close)


def test_a_share_of_a_large_matrix_is_found_by_tries(client):
    x = sparse.diags_array(0.99 ** np.arange(1100), format="csr")
    shares = PCA(0.8).fit(x).explained_variance_ratio_
    assert len(shares) > 64
    assert shares[:-1].sum() <= 0.8 < shares.sum()


def test_pbdctl_gives_the_coordinates_and_an_archive_of_all_results(daemon):
    x, path = table(50, 6), daemon.folder / "axes.npz"
    daemon.ctl("pca", daemon.file(x), "-k2", "--scale", "-o", path)
    with np.load(path) as archive:
        check([archive[name] for name in RESULTS], x, scale=True)
    daemon.ctl("pca", daemon.file(x), "-k2", "-o", path.with_suffix(".csv"))
    assert list(pd.read_csv(path.with_suffix(".csv")).columns) == ["PC1", "PC2"]
    found = daemon.array("pca", daemon.file(x.T), "--by", "columns", "--no-centre")
    assert_array_equal(found, run(daemon, x, uncentred=True)[0])


@pytest.mark.parametrize("way", ["gram", "implicit", "dense_blocks,gram"])
def test_a_great_column_does_not_swamp_a_wide_matrix_of_f32(daemon, way):
    x = np.random.default_rng(0).normal(size=(140, 200)).astype("f4")
    x[:, 0] *= 1e5
    expected = np.linalg.svd(x - x.mean(0, dtype=float), compute_uv=False)[:3] ** 2 / 139
    coordinates, variances, *_ = run(daemon, x, way, k=3)
    assert_allclose(variances, expected, rtol=1e-5)
    assert_allclose(coordinates.var(0, ddof=1), expected, rtol=1e-4)


def test_an_outlier_does_not_move_the_other_rows_that_are_transformed(client):
    x = np.random.default_rng(0).normal(0, 1e-8, (300, 140)).astype("f4")
    axes = client.pca(x, 2)
    x[-1] = 1e37
    assert_allclose(client.pca_transform(x, axes)[:-1], axes.coordinates[:-1], atol=1e-12)


def test_a_column_too_small_to_scale_is_not_left_out(client):
    with pytest.raises(InvalidError, match="the scale of column 2 is too small"):
        client.pca(np.outer([1, 2, 3], [1, 1e-300]), scale=True)
