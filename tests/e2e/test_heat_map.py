"""dist -o FILE.png, against the means of SciPy's distances."""

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import cdist, pdist, squareform

from harness import pictures
from harness.pictures import SHADES, SIDE


def cell_means(distances):
    for axis in (0, 1):
        points = distances.shape[axis]
        starts = np.unique(np.arange(points) * min(points, SIDE) // points, return_index=True)[1]
        sizes = np.expand_dims(np.diff([*starts, points]), 1 - axis)
        distances = np.add.reduceat(distances, starts, axis) / sizes
    return distances


def drawn(daemon, tmp_path, shape, *words):
    """The place in the palette of each cell."""
    daemon.ctl("dist", *words, "-o", tmp_path / "map.png")
    return pictures.shades(tmp_path / "map.png", shape)


@pytest.mark.parametrize("counts", [(2,), (37,), (2345,), (3, 2100), (1500, 1001)], ids=str)
def test_each_cell_has_the_shade_of_its_mean_distance(any_workers, tmp_path, counts):
    points = [np.random.default_rng(n).normal(size=(n, 5)) for n in counts]
    means = cell_means(cdist(points[0], points[-1], "cityblock"))
    files = map(any_workers.file, points)
    shades = drawn(any_workers, tmp_path, means.shape, *files, "--method", "manhattan")
    expected = (means - means.min()) / np.ptp(means) * (SHADES - 1)
    np.testing.assert_allclose(shades, expected, atol=0.501)


@pytest.mark.parametrize("method", ["cityblock", "canberra", "cosine", "seuclidean"])
def test_sparse_points_give_the_picture_of_their_dense_copy(any_workers, tmp_path, method):
    points = sparse.random_array((1200, 300), density=0.02, rng=0)
    sparse.save_npz(tmp_path / "x.npz", points)
    found, dense = (
        drawn(any_workers, tmp_path, (SIDE, SIDE), path, "--method", method)
        for path in (tmp_path / "x.npz", any_workers.file(points.toarray()))
    )
    np.testing.assert_allclose(found, dense, atol=1)


@pytest.mark.parametrize("ordered", [False, True])
def test_given_distances_are_reduced_to_means_too(daemon, tmp_path, ordered):
    pairs = pdist(np.random.default_rng(0).normal(size=(1234, 5))).astype("f8" if ordered else "f4")
    order = leaves_list(linkage(pairs, "average")) if ordered else np.arange(1234)
    words = [daemon.file(pairs), "--method=precomputed", *["--linkage=average"] * ordered]
    daemon.ctl("dist", *words, "-o", tmp_path / "map.png")
    left = pictures.AFTER_TREE if ordered else pictures.MARGIN
    means = cell_means(squareform(pairs)[np.ix_(order, order)].astype(float))
    expected = (means - means.min()) / np.ptp(means) * (SHADES - 1)
    shades = pictures.shades(tmp_path / "map.png", means.shape, left)
    np.testing.assert_allclose(shades, expected, atol=0.501)


def test_a_missing_distance_has_a_colour_of_its_own(daemon, tmp_path):
    path = daemon.file(np.array([0, np.nan, 1], "f4"))
    shades = drawn(daemon, tmp_path, (3, 3), path)
    assert shades.tolist() == [[0, 253, 252], [253, 0, 253], [252, 253, 0]]


def test_a_matrix_larger_than_the_daemon_s_memory_is_drawn(fresh, tmp_path):
    fresh.start(2, "--memory", "128M")
    shades = drawn(fresh, tmp_path, (SIDE, SIDE), fresh.file(np.arange(12_000.0)))
    assert (np.diff(shades[0]) >= 0).all() and shades[0, -1] == SHADES - 1
    words = [fresh.file(np.arange(12_000.0)), "--linkage=single", "-o", tmp_path / "map.png"]
    assert "without --linkage" in fresh.fails("dist", *words)
