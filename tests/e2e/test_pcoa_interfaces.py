"""The verb pcoa, and Python's method."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform
from test_terminal import on_terminal

from harness import r

COUNTS = pd.DataFrame(
    np.random.default_rng(0).poisson(5, (40, 6)), [f"s{i}" for i in range(40)], list("abcdef")
)
DISTANCES = pdist(COUNTS, "braycurtis")


@pytest.fixture(scope="module")
def cmdscale():
    """The coordinates with their largest entries positive, and all eigenvalues."""
    calls = ["cmdscale(d, 3)", "cmdscale(d, eig = TRUE)$eig"]
    axes, values = r.evaluate(calls, d=squareform(DISTANCES))
    return axes * np.sign(axes[abs(axes).argmax(0), range(3)]), values


@pytest.fixture
def words(daemon):
    COUNTS.to_csv(daemon.folder / "counts.csv")
    return "pcoa", daemon.folder / "counts.csv", "-k", "3", "--method", "bray"


def test_the_table_has_the_rows_labels_and_named_axes(daemon, words, cmdscale):
    done = daemon.run(*words)
    expected = pd.DataFrame(cmdscale[0], COUNTS.index, ["PCo1", "PCo2", "PCo3"])
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.stdout), index_col=0), expected)
    assert not done.stderr
    assert daemon.ctl("wait", daemon.ctl(*words, "--detach").strip()) == done.stdout
    daemon.ctl("dist", words[1], *words[4:], "-o", "@d", "--replace")
    assert daemon.ctl("pcoa", "@d", "-k", "3") == done.stdout


def test_python_s_frame_has_the_same_axes(client):
    frame = client.pcoa(COUNTS, 3).coordinates.to_pandas()
    assert list(frame.columns) == ["PCo1", "PCo2", "PCo3"]


def test_an_archive_has_the_eigenvalues_and_their_total(daemon, words, cmdscale):
    daemon.ctl(*words, "-o", daemon.folder / "axes.npz")
    with np.load(daemon.folder / "axes.npz") as found:
        assert_allclose(found["coordinates"], cmdscale[0], atol=1e-10)
        assert_allclose(found["eigenvalues"], cmdscale[1][:3])
        assert_allclose(found["total"], cmdscale[1].sum())


def test_a_terminal_is_told_the_shares(daemon, words, cmdscale):
    shares = cmdscale[1] / cmdscale[1].sum()
    told = ", ".join(f"PCo{axis + 1} {shares[axis]:.1%}" for axis in range(3))
    assert on_terminal(daemon, "pbdctl", *words).endswith(f"Share of the variance: {told}\n")


def test_a_total_that_overflows_has_no_shares(daemon):
    path = daemon.file(np.eye(3) * 1e300)
    said = on_terminal(daemon, "pbdctl", "pcoa", path, "-k", "1")
    assert "PCo1" in said
    assert "Share" not in said


def test_mistakes_are_named(daemon, words):
    assert "needs -k K" in daemon.fails(*words[:2], status=2)


def test_python_takes_points_and_distances(client, cmdscale):
    axes, values = cmdscale
    for found in (
        client.pcoa(COUNTS, 3, method="braycurtis"),
        client.pcoa(COUNTS.T, 3, method="braycurtis", by="columns"),
        client.pcoa(client.dist(COUNTS, method="braycurtis"), k=3),
        client.pcoa(pd.DataFrame(squareform(DISTANCES), COUNTS.index), 3, method="precomputed"),
    ):
        assert_allclose(found.coordinates, axes, atol=1e-10)
        assert_allclose(found.eigenvalues, values[:3])
        assert_allclose(found.shares, values[:3] / values.sum())
        assert list(found.coordinates.to_pandas().index) == list(COUNTS.index)


def test_equal_points_have_no_shares(client):
    assert np.isnan(client.pcoa(np.ones((4, 2))).shares).all()
