"""What the shell examples of the manual must give, by NumPy, SciPy, pandas and scikit-learn.

Each page has one check for each of its shell examples, in the same order. A check gets the Reader
of test_manual.py and what each line has printed, and runs in the example's folder."""

import io
import re
from collections import defaultdict, namedtuple
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import kstest, median_abs_deviation, ttest_1samp
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, silhouette_samples

from harness import pictures

Check = namedtuple("Check", "function then")
CHECKS = defaultdict(list)


def checks(page, then=""):
    """`then` is one more line for the example's shell, to show an effect on the shell itself."""
    return lambda function: CHECKS[page].append(Check(function, then))


def table(path):
    return pd.read_csv(path, sep="\t" if path.endswith("tsv") else ",", index_col=0)


def parsed(text, **options):
    return pd.read_csv(io.StringIO(text), **{"index_col": 0} | options)


def square(points, metric):
    return pd.DataFrame(squareform(pdist(points, metric)), points.index, points.index)


def assert_table(found, expected):
    assert_frame_equal(found, expected, check_dtype=False, check_names=False, rtol=1e-12)


def assert_labelled(text, expected):
    found = parsed(text, header=None)[1]
    assert_series_equal(found, expected, check_dtype=False, check_names=False, rtol=1e-12)


def apart(distances):
    """No point is its own neighbour."""
    return distances + np.diag(np.full(len(distances), np.inf))


def assert_archive(path, distances, k):
    archive, nearest = np.load(path), np.argsort(distances, kind="stable")[:, :k]
    assert_array_equal(archive["indices"], nearest)
    assert_allclose(archive["distances"], np.sort(distances)[:, :k], atol=1e-6)


def assert_neighbours(text, distances, k=None, within=np.inf):
    rows = [
        (query, neighbour, distance)
        for query, row in apart(distances).iterrows()
        for neighbour, distance in row[row <= within].sort_values(kind="stable")[:k].items()
    ]
    expected = pd.DataFrame(rows, columns=["query", "neighbour", "distance"])
    assert_table(parsed(text, index_col=None), expected)


@checks("README.md")
def first_use(reader, distances, _put, _knn, clusters, medians, _stop):
    assert_table(parsed(distances), square(table("counts.csv").T, "cityblock"))
    embeddings = np.load("embeddings.npy")
    assert_archive("neighbours.npz", apart(cdist(embeddings, embeddings, "cosine")), 10)
    expected = pd.factorize(fcluster(linkage(embeddings, "ward"), 5, "maxclust"))[0] + 1
    assert_array_equal(np.array(clusters.split(), int), expected)
    assert_allclose(np.array(medians.split(), float), np.median(abs(embeddings), axis=1))
    assert "no daemon" in reader.daemon.fails("status", status=3)
    assert_array_equal(reader.get("@e"), embeddings)


@checks("docs/apply.md")
def margins(reader, medians, _shares, _noise, quantiles):
    counts = table("counts.csv")
    assert_labelled(medians, counts.median(axis=1))
    assert_table(table("shares.csv"), counts / counts.sum())
    mad = 1.4826 * median_abs_deviation(reader.given["stack"], axis=0)
    assert_allclose(reader.get("@noise"), mad / 2)
    expected = np.quantile(reader.given["x"], [0.05, 0.95], axis=1)
    assert_table(parsed(quantiles, index_col=None), pd.DataFrame(expected.T, columns=["5%", "95%"]))


@checks("docs/apply.md")
def plugin(_reader, _cc, deviations):
    prices = table("prices.csv")
    assert_labelled(deviations, abs(prices - prices.ewm(alpha=0.2, adjust=False).mean()).max())


@checks("docs/spmd.md")
def read_by_workers(reader, _cp, _put, distances):
    embeddings = np.load("embeddings.npy")
    assert_array_equal(reader.get("@embeddings"), embeddings)
    expected = cdist(embeddings, np.load("queries.npy"))
    assert_allclose(np.loadtxt(io.StringIO(distances), delimiter=","), expected)


@checks("docs/distances.md")
def distances(reader, samples, lower, _cells, _queries):
    assert_table(parsed(samples), square(table("samples.csv"), "cityblock"))
    columns = square(table("counts.tsv").T, "braycurtis")
    assert_table(parsed(lower), columns.where(np.tri(len(columns), k=-1) > 0).iloc[1:, :-1])
    cells = scipy.io.mmread("cells.mtx.gz", spmatrix=False).toarray()
    assert_allclose(np.load("cells.npy"), pdist(cells.T, "cosine"))
    expected = cdist(reader.given["queries"], reader.given["base"], "minkowski", p=3)
    assert_allclose(reader.get("@distances"), expected)


@checks("docs/expressions.md")
def programs(reader, norm, squares, _product):
    a, b, w, g = (reader.given[name] for name in "abwg")
    assert_allclose(float(norm), np.linalg.norm(a - b))
    assert_allclose(reader.get("@w"), w - 0.1 * g)
    assert_allclose(float(squares), np.sum((w - 0.1 * g) ** 2))
    assert_allclose(np.load("c.npy"), np.load("a.npy") * b + 1)


@checks("docs/functions.md")
def ranks_and_tests(reader, ranks, p_values):
    counts = table("counts.csv")
    assert_table(parsed(ranks), counts.rank(axis=1, method="min"))
    assert_labelled(p_values, pd.Series(ttest_1samp(counts, 1).pvalue, counts.columns))


@checks("docs/jobs.md", then='echo "$id"')
def detached_job(reader, _detach, listing, _wait, _cancel, job):
    assert re.search(rf"^{int(job)} +dist +(queued|running|done) ", listing, re.MULTILINE)
    assert_allclose(np.load("distances.npy"), pdist(table("counts.csv"), "braycurtis"))
    assert reader.daemon.json("jobs") == []


@checks("docs/matrices.md")
def scaled_and_correlated(reader, _put, _scale, _cor):
    counts = table("counts.csv")
    kept = counts[counts.sum(axis=1) > 30]
    logs = np.log1p(kept.div(kept.sum(axis=1), axis=0))
    assert 2 < len(kept) < len(counts)
    assert_allclose(reader.get("@z"), (logs - logs.mean()) / logs.std())
    assert_table(table("correlations.csv"), logs.corr("spearman"))


@checks("docs/matrices.md", then="pbdctl get @table -o table.csv")
def changed(_reader, _put, _assign, _append, _get):
    expected = table("counts.csv")
    expected.iloc[:2] = 0
    expected.loc["total"] = expected.sum()
    assert_table(table("table.csv"), expected)


@checks("docs/matrices.md")
def products(reader, _scores, _scatter, _pairwise, _means):
    counts = table("counts.csv")
    assert_allclose(reader.get("@scores"), counts.to_numpy() @ [[1], [0.5], [0], [-1]])
    assert_allclose(table("scatter.csv"), counts.cov() * (len(counts) - 1))
    assert (counts < 6).any(axis=None)
    assert_table(table("pairwise.csv"), counts.mask(counts < 6).corr())
    assert_table(table("means.csv"), counts.groupby(counts.sum(axis=1) > 36).mean())


@checks("docs/matrices.md")
def random_matrix(reader, _eval):
    noise = reader.get("@noise")
    assert noise.shape == (1000, 64)
    assert kstest(noise.ravel(), "norm").pvalue > 1e-3


@checks("docs/matrices.md")
def sparse_and_centred(reader, _put, _logs, _centre):
    counts = table("counts.csv").to_numpy()
    logs = np.log1p(counts / counts.sum(1, keepdims=True) * 1e4)
    assert_allclose(reader.get("@logs"), logs)
    assert_allclose(reader.get("@centred"), logs - logs.mean(0))


@checks("docs/neighbours.md")
def searches(reader, nearest, _queries, near):
    assert_neighbours(nearest, square(table("samples.csv"), "cityblock"), k=5)
    assert_archive("found.npz", cdist(np.load("queries.npy"), reader.given["base"]), 10)
    assert_neighbours(near, square(table("counts.tsv").T, "braycurtis"), within=0.2)


@checks("docs/neighbours.md")
def search_of_distances(reader, _dist, nearest):
    samples = table("samples.csv")
    assert_array_equal(reader.get("@between"), pdist(samples, "cityblock"))
    assert_neighbours(nearest, square(samples, "cityblock"), k=2)


@checks("docs/pbdctl.md")
def first_command(_reader, _dist):
    assert_table(table("distances.csv"), square(table("samples.csv"), "cityblock"))


@checks("docs/pbdctl.md")
def trees_and_clusters(_reader, _newick, _tree, cut, _gaps, dense):
    samples = table("samples.csv")
    assert sorted(re.findall(r"'(\w+)':", Path("tree.nwk").read_text())) == sorted(samples.index)
    wards = fcluster(linkage(samples, "ward"), 3, "maxclust")
    assert_labelled(cut, pd.Series(pd.factorize(wards)[0] + 1, samples.index))
    found = DBSCAN(4, min_samples=3).fit_predict(samples)
    numbers = pd.factorize(np.where(found < 0, np.nan, found))[0] + 1
    assert_labelled(dense, pd.Series(numbers, samples.index))


@checks("docs/pbdctl.md", then="complete -p pbdctl")
def man_page_and_bash_completion(_reader, page, _source, completion):
    assert page.upper().startswith("PBDCTL(1)")
    assert re.fullmatch(r"complete .*-F \w+ pbdctl\n", completion)


@checks("docs/pbdctl.md", then="print $_comps[pbdctl]")
def zsh_completion(_reader, _fpath, _compinit, completion):
    assert completion == "_pbdctl\n"


@checks("docs/prediction.md")
def plot(reader, calibrated, _predict):
    """With two workers every tree is one message, whose time is on the model's curve."""
    assert "linear model of 2 ranks" in calibrated
    model, sizes = reader.daemon.json("calibrate", "--show"), 1024 * np.array([2, 12, 48, 128, 400])
    seconds = np.interp(sizes, model["sizes"], np.array(model["seconds"])[:, 0, 1])
    assert {"binomial", "flat", "best"} <= {*pictures.texts("bcast.svg")}
    lines = pictures.lines("bcast.svg", len(sizes))
    assert len(lines) >= 3
    assert len(pictures.dots("bcast.svg")) >= 3 * len(sizes)
    for pixels in lines[:3]:
        # Both axes are logarithmic.
        for drawn, values in zip(pixels.T, np.log([sizes, seconds]), strict=True):
            design = np.column_stack([values, np.ones(len(values))])
            assert_allclose(design @ np.linalg.lstsq(design, drawn)[0], drawn, atol=0.2)


@checks("docs/kmeans.md")
def kmeans(_reader, _said, assigned):
    points, found = np.load("embeddings.npy"), np.load("clusters.npz")
    assert_array_equal(found["clusters"], cdist(points, found["centres"]).argmin(1))
    assert_allclose(found["centres"], pd.DataFrame(points).groupby(found["clusters"]).mean())
    assert_array_equal(np.array(assigned.split(), int), found["clusters"] + 1)


@checks("docs/pcoa.md")
def pcoa(_reader, _table, _archive):
    squares = squareform(pdist(table("counts.csv"), "braycurtis")) ** 2
    gower = (squares.mean(0) + squares.mean(1)[:, None] - squares.mean() - squares) / 2
    values, vectors = np.linalg.eigh(gower)
    found = np.load("axes.npz")
    assert_allclose(found["eigenvalues"], values[:-3:-1])
    assert_allclose(abs(found["coordinates"]), abs(vectors[:, :-3:-1]) * values[:-3:-1] ** 0.5)
    assert_allclose(table("axes.csv")[["PCo1", "PCo2"]], found["coordinates"])


@checks("docs/pca.md")
def pca(_reader, _said):
    points, found = np.load("embeddings.npy").astype(float), np.load("axes.npz")
    variances = np.linalg.eigvalsh(np.corrcoef(points.T))[::-1]
    assert_allclose(found["coordinates"].var(0, ddof=1), variances[:2], rtol=1e-4)


@checks("docs/permanova.md")
def permanova(_reader, _said):
    squares = square(table("counts.csv"), "braycurtis") ** 2
    sites = table("sites.csv").groupby("site").groups.values()
    within = sum(squares.loc[rows, rows].sum().sum() / len(rows) for rows in sites)
    assert_allclose(
        table("table.csv").R2["site"], 1 - within / (squares.sum().sum() / len(squares))
    )


@checks("docs/files.md")
def conversion(_reader, _put, _get):
    assert_array_equal(np.load("counts.npy"), table("counts.csv"))


@checks("docs/daemon.md")
def start_and_stop(_reader, _start, status, _stop):
    assert re.findall(r"^(\d) +worker", status, re.MULTILINE) == ["1", "2"]
    assert "of 1.0 GiB" in status


@checks("docs/storage.md")
def restart(reader, _saved, _scratch, _stop, printed):
    assert_table(parsed(printed), table("counts.csv"))
    assert [each["name"] for each in reader.daemon.json("ls")] == ["counts"]


@checks("docs/storage.md")
def recovery(_reader, said):
    assert said == "nothing to recover\n"


@checks("docs/vectors.md")
def sparse_update(_reader, _create, _printf, norm, at_key, _get):
    gradient, weights = (scipy.io.mmread(name, spmatrix=False) for name in ("g.mtx", "w.mtx"))
    assert weights.shape == (10**12, 1)
    assert_array_equal(weights.coords, gradient.coords)
    assert_allclose(weights.data, -0.1 * gradient.data)
    assert_allclose(float(norm), np.linalg.norm(0.1 * gradient.data))
    # Keys count from 1 in files, and from 0 in SciPy.
    assert_allclose(float(at_key), weights.data[weights.row == 7 - 1])


@checks("docs/vectors.md")
def logistic_regression(_reader, said):
    """The clients' steps come in any order, so the fit is compared loosely."""
    accuracy, loss = map(float, re.fullmatch(r"accuracy (.*), log loss (.*)\n", said).groups())
    features, labels = load_svmlight_file("data.libsvm")
    fitted = LogisticRegression().fit(features, labels)
    assert accuracy == fitted.score(features, labels) == 1
    assert 0 < loss < 2 * log_loss(labels, fitted.predict_proba(features))


@checks("docs/hdf5.md")
def anndata_members(reader, _cells, _pca, _get):
    cells, copy = map(anndata.read_h5ad, ("cells.h5ad", "copy.h5ad"))
    assert_table(copy.to_df(), cells.to_df())
    assert_array_equal(reader.get("@pca"), cells.obsm["X_pca"])


@checks("docs/silhouette.md")
def silhouettes(_reader, _hclust, _widths, mean):
    counts = table("counts.csv")
    clusters, widths = (
        pd.read_csv(name, header=None, index_col=0)[1] for name in ("clusters.csv", "widths.csv")
    )
    assert_array_equal(widths.index, counts.index)
    assert_allclose(widths, silhouette_samples(counts, clusters), atol=1e-10)
    assert_allclose(float(mean), silhouette_samples(counts, clusters, metric="manhattan").mean())


def assert_groups(found, expected):
    """The same division, whatever its numbers."""
    assert_array_equal(pd.factorize(np.asarray(found))[0], pd.factorize(np.asarray(expected))[0])


def assert_png(path):
    assert Path(path).read_bytes().startswith(b"\x89PNG")


@checks("docs/tutorial-table.md")
def tutorial_table(_reader, _drawn):
    plants = table("plants.csv")
    tree = linkage((plants - plants.mean()) / plants.std(), "ward")
    assert_groups(table("clusters.csv")["cluster"], fcluster(tree, 4, "maxclust"))
    assert_png("table.png")


@checks("docs/tutorial-microbiome.md")
def tutorial_microbiome(_reader, _drawn):
    counts = table("taxa.csv")
    assert_table(table("shares.csv"), (counts / counts.sum()).T)
    sites = fcluster(linkage(table("axes.csv"), "ward"), 3, "maxclust")
    assert_groups(sites, table("samples.csv")["site"])
    assert_png("microbiome.png")


@checks("docs/tutorial-cells.md")
def tutorial_cells(_reader, _drawn):
    counts, found = anndata.read_h5ad("blood.h5ad").to_df()[10:], anndata.read_h5ad("levels.h5ad")
    counts = counts.loc[:, (counts > 0).sum() >= 3]
    levels = np.log1p(counts.div(counts.sum(axis=1), axis=0) * 1e4).to_numpy()
    variable = np.sort(levels.var(0).argsort()[-300:])
    assert_allclose(found.to_df(), levels[:, variable], rtol=1e-5)
    assert_png("cells.png")


@checks("docs/tutorial-embeddings.md")
def tutorial_embeddings(_reader, _drawn):
    made = np.stack(pd.read_parquet("documents.parquet")["embedding"])
    assert_array_equal(np.load("distinct.npy"), made[:1900])
    assert_groups(pd.read_csv("topics.csv")["topic"], np.arange(1900) % 5)
    assert_png("embeddings.png")
