"""pbdctl's verbs that cluster, and how it keeps and writes trees and clusters."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cophenet, fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import DBSCAN, HDBSCAN
from test_terminal import on_terminal

from harness import r

POINTS = np.random.default_rng(1).normal(size=(90, 3)) + np.tile([0, 4, 9], 30)[:, None]
NAMES = [f"p{i}" for i in range(len(POINTS))]


def table(daemon, values, index, columns=None):
    path = daemon.folder / "table.csv"
    pd.DataFrame(values, index, columns or ["x", "y", "z"][: np.shape(values)[1]]).to_csv(path)
    return path


def by_first_row(clusters):
    numbers = {-1: -1}
    return [numbers.setdefault(cluster, len(numbers) - 1) for cluster in clusters]


def cut(k):
    return by_first_row(fcluster(linkage(POINTS, "complete"), k, "maxclust"))


def as_text(clusters):
    return "".join(f"{name},{each + 1}\n" for name, each in zip(NAMES, clusters, strict=True))


def written(daemon, extension, *words):
    path = daemon.folder / f"result{extension}"
    daemon.ctl(*words, "-o", path)
    return path


@pytest.mark.parametrize(
    "method", ["complete", "average", "single", "ward", "weighted", "centroid", "median"]
)
def test_a_tree_is_scipys_linkage_matrix(daemon, method):
    ours = daemon.array("hclust", POINTS, "--linkage", method)
    assert_allclose(ours, linkage(POINTS, method), rtol=1e-10)


def test_the_metric_and_margin_apply(daemon):
    ours = daemon.array("hclust", POINTS.T.copy(), "--by", "columns", "--method", "manhattan")
    assert_allclose(ours, linkage(POINTS, "complete", "cityblock"), rtol=1e-10)


def test_a_tree_in_text_has_the_merges_of_r(daemon):
    points = np.random.default_rng(2).normal(size=(500, 3))
    ours = pd.read_csv(io.StringIO(daemon.ctl("hclust", daemon.file(points))))
    (theirs,) = r.evaluate(["with(hclust(dist(x)), cbind(merge, height))"], x=points)
    assert list(ours) == ["left", "right", "height", "size"]
    assert_allclose(ours.iloc[:, :3], theirs, rtol=1e-10)


def test_a_terminal_shows_names_and_counts_from_one(daemon):
    path = table(daemon, [[0], [1], [5]], ["a", "b", "c"])
    tree = on_terminal(daemon, "pbdctl", "hclust", path)
    assert " ".join(tree.split()) == "left right height size [1] a b 1 2 [2] c [1] 5 3"
    words = "dbscan", path, "--within", 1, "--min-samples", 2
    assert on_terminal(daemon, "pbdctl", *words).split() == ["a", "1", "b", "1", "c", "0"]


def test_ape_finds_the_heights_along_the_paths_of_newick(daemon):
    names = [f"{i} (a):[b],c;" for i in range(len(POINTS))]
    path = written(daemon, ".nwk", "hclust", table(daemon, POINTS, names), "--linkage", "average")
    code = f"""
    paths <- cophenetic(ape::read.tree("{path}"))
    places <- order(as.integer(gsub("[^0-9]", "", rownames(paths))))
    stopifnot(grepl(" (a):[b],c;", rownames(paths), fixed = TRUE))
    paths[places, places]
    """
    assert_allclose(r.evaluate([code])[0], squareform(cophenet(linkage(POINTS, "average"))))


def test_newick_quotes_every_label(daemon):
    path = table(daemon, [[0], [1], [5]], ["it's", "two\nlines", "é_"])
    newick = written(daemon, ".nwk", "hclust", path).read_text()
    assert newick == "('é_':2.5,('it''s':0.5,'two lines':0.5):2);\n"


def test_clusters_count_from_one_in_text_and_from_zero_in_numpy(daemon):
    words = "dbscan", table(daemon, POINTS, NAMES), "--within", 1, "--min-samples", 4
    theirs = DBSCAN(1, min_samples=4).fit(POINTS)
    clusters = by_first_row(theirs.labels_)
    assert -1 in clusters
    assert daemon.ctl(*words) == as_text(clusters)
    assert_array_equal(daemon.array(*words), clusters)
    assert daemon.json(*words)["values"] == clusters
    with np.load(written(daemon, ".npz", *words)) as archive:
        assert_array_equal(archive["clusters"], clusters)
        assert_array_equal(archive["is_core"].nonzero()[0], theirs.core_sample_indices_)


def test_an_archive_has_all_results_of_hdbscan_even_when_detached(daemon):
    words = "hdbscan", daemon.file(POINTS), "--min-size", 10, "--min-samples", 2
    theirs = HDBSCAN(10, 2, copy=True).fit(POINTS)
    job = daemon.json(*words, "--detach")["id"]
    for command in words, ("wait", job):
        with np.load(written(daemon, ".npz", *command)) as archive:
            assert_array_equal(archive["clusters"], by_first_row(theirs.labels_))
            assert_allclose(archive["probabilities"], theirs.probabilities_)
            assert_allclose(archive["core_distances"], np.sort(squareform(pdist(POINTS)))[:, 1])
            assert_allclose(archive["tree"][:, 2], linkage(POINTS)[:, 2])
            assert archive["outlier_scores"].shape == archive["stabilities"].shape == (90,)
    assert written(daemon, ".nwk", *words).read_text().count("(") == 89


@pytest.mark.parametrize(
    "words",
    [
        ("hclust", "-k", 4),
        ("hdbscan", "--min-size", 5),
        ("dbscan", "--within", 1),
        ("knn", "-k", 2),
        ("radius", "--within", 1),
    ],
    ids=lambda words: words[0],
)
def test_precomputed_distances_give_what_the_points_do(daemon, words):
    points = table(daemon, POINTS, NAMES)
    labelled, plain = daemon.ctl(*words, points), daemon.array(*words, POINTS)
    square = written(daemon, ".csv", "dist", points)
    assert daemon.ctl(*words, square, "--method", "precomputed") == labelled
    assert_allclose(daemon.array(*words, pdist(POINTS), "--method", "precomputed"), plain)


def test_kept_and_detached_results_outlive_a_restart(fresh):
    points = table(fresh, POINTS, NAMES)
    fresh.start(1).ctl("hclust", points, "-o", "@tree")
    fresh.ctl("hclust", "@tree", "-k", 5, "-o", "@cut")
    job = fresh.json("hclust", points, "--detach")["id"]
    fresh.ctl("stop")
    fresh.start(2)
    contents = {each["name"]: each["content"] for each in fresh.json("ls")}
    assert contents == {"tree": "tree", "cut": "clusters"}
    assert "tree of 90 points" in fresh.ctl("info", "@tree")
    assert "clusters of 90 points" in fresh.ctl("info", "@cut")
    assert fresh.json("get", "@tree")["points"] == [NAMES]
    assert fresh.ctl("get", "@cut") == as_text(cut(5))
    low = by_first_row(fcluster(linkage(POINTS, "complete"), 2.5, "distance"))
    assert fresh.ctl("hclust", "@tree", "--height", 2.5) == as_text(low)
    newick = written(fresh, ".nwk", "get", "@tree").read_text()
    assert written(fresh, ".nwk", "wait", job).read_text() == newick


def test_only_what_is_still_true_keeps_its_content(daemon):
    daemon.ctl("hclust", daemon.file(POINTS), "-o", "@tree", "--scratch")
    daemon.ctl("hclust", "@tree", "-k", 3, "-o", "@cut", "--scratch")
    for program in "@tree * 2", "t(@tree)", "@cut + 1L", "@cut / 2", "@cut == 1", "cumsum(@cut)":
        assert daemon.json("eval", program)["content"] == "values"
    for program in "@tree[1, 1] <- 7", "@tree <- @tree * 2", "@cut <- @cut - 5L":
        assert "cannot be changed in place" in daemon.fails("eval", program)
    assert "appended" in daemon.fails("put", daemon.file(np.ones((1, 4))), "@tree", "--append")
    (daemon.folder / "names").write_text("\n".join(NAMES))
    daemon.ctl("label", "@cut", "--rows", daemon.folder / "names")
    assert daemon.ctl("get", "@cut") == as_text(cut(3))
    assert daemon.ctl("get", "@cut", "--keys", daemon.file([1, 0])) == "2\n1\n"
    assert "leave out --linkage" in daemon.fails(
        "hclust", "@tree", "-k", 2, "--linkage", "ward", status=2
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("hclust -k 2 -o tree.svg", "shows the whole tree"),
        ("hclust -k 2 -o tree.nwk", "leave out -k"),
        ("hclust -k 2 --height 1", "not both"),
        ("hclust -k 2 -o cut.mtx", "neither trees nor clusters"),
        ("hclust --linkage upgma", "--linkage must be complete, average"),
        ("hdbscan", "needs --min-size"),
        ("hdbscan --min-size 5 --min-samples 0", "1 or more"),
        ("dbscan", "needs --within"),
        ("dbscan --within 1 -o tree.nwk", "dbscan gives none"),
    ],
)
def test_wrong_usage_is_explained(daemon, monkeypatch, words, message):
    monkeypatch.chdir(daemon.folder)
    assert message in daemon.fails(*words.split(), daemon.file(POINTS), status=2)


def test_newick_takes_only_trees_and_is_not_read(daemon):
    path = written(daemon, ".nwk", "hclust", daemon.file(POINTS))
    assert "does not read it" in daemon.fails("hclust", path, "-k", 2)
    assert "this is none" in daemon.fails("get", daemon.put("@x", POINTS), "-o", path, status=2)
