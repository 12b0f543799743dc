"""The four whole tasks of examples/, on small files, against SciPy and scikit-learn."""

import subprocess
import sys

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from harness import PYTHON_CLIENT
from harness.daemon import ROOT

pytestmark = pytest.mark.release_only


@pytest.fixture
def run(daemon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_example(name, *arguments):
        command = [
            "sh" if name.endswith(".sh") else sys.executable,
            ROOT / "examples" / name,
            *arguments,
        ]
        env = daemon.env | {"PYTHONPATH": str(PYTHON_CLIENT)}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run_example


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    "name", ["ward.py", "microbiome.py", "microbiome.sh", "single_cell.py", "embeddings.py"]
)
def test_without_arguments_a_script_gives_its_usage(run, name):
    with pytest.raises(AssertionError, match=rf"^Usage: .*{name} [A-Z]"):
        run(name)


def test_ward(run, random):
    table = pd.DataFrame(random.normal(size=(200, 3)) * [1, 10, 100], columns=list("abc"))
    table.to_csv("table.csv", index=False)
    run("ward.py", "table.csv")
    expected = fcluster(linkage(stats.zscore(table.to_numpy()), "ward"), 20, "maxclust")
    assert adjusted_rand_score(np.load("clusters.npy"), expected) == 1


def test_ward_uses_a_column_that_has_a_gap(run):
    groups = np.arange(100) % 20
    table = pd.DataFrame({"a": groups // 2, "b": groups % 2, "c": groups % 2, "d": 7.0})
    table.loc[0, "b"] = table.loc[3, "c"] = np.nan
    table.to_csv("table.csv", index=False)
    run("ward.py", "table.csv")
    assert adjusted_rand_score(np.load("clusters.npy"), groups) == 1


@pytest.mark.parametrize(
    ("script", "samples"),
    [("microbiome.py", "s.tsv"), ("microbiome.py", "s.csv"), ("microbiome.sh", "s.tsv")],
)
def test_microbiome(run, random, script, samples):
    counts, names = random.poisson(2.0, (30, 40)), [f"s{i}" for i in range(30)]
    with h5py.File("table.biom", "w") as file:
        file.attrs.update({"shape": counts.T.shape, "format-version": [2, 1]})
        taxa = [f"t{j}" for j in range(40)]
        for side, ids, rows in ("sample", names, counts), ("observation", taxa, counts.T):
            file[f"{side}/ids"], matrix = ids, sparse.csr_array(rows.astype(float))
            for part in "data", "indices", "indptr":
                file[f"{side}/matrix/{part}"] = getattr(matrix, part)
    # The last two samples have no data, and the others are in another order.
    sites = pd.Series(["gut", "skin"] * 14, names[:28], name="site")
    sites[::-1].to_csv(samples, sep="," if samples == "s.csv" else "\t")
    run(script, "table.biom", samples, "site")

    shares = counts / counts.sum(1, keepdims=True)
    squares, centring = cdist(shares, shares, "braycurtis") ** 2, np.eye(30) - 1 / 30
    values, vectors = np.linalg.eigh(-centring @ squares @ centring / 2)
    axes = pd.read_csv("axes.csv", index_col=0)
    assert list(axes.index) == names
    np.testing.assert_allclose(abs(axes), abs(vectors[:, :-4:-1] * values[:-4:-1] ** 0.5))
    total = squares[:28, :28].sum() / 56
    within = (squares[:28:2, :28:2].sum() + squares[1:28:2, 1:28:2].sum()) / 28
    assert pd.read_csv("permanova.csv")["F"][0] == pytest.approx((total - within) / within * 26)


def test_a_shell_script_that_fails_leaves_no_dataset(run, daemon, random):
    pd.DataFrame(random.poisson(5, (4, 6)), list("wxyz"), list("abcdef")).to_csv("table.csv")
    with pytest.raises(AssertionError, match=r"absent\.tsv"):
        run("microbiome.sh", "table.csv", "absent.tsv", "site")
    assert "@shares" not in daemon.run("ls").stdout


def test_single_cell(run, random):
    counts = random.poisson(random.gamma(0.3, 2, 2300), (120, 2300)).astype(float)
    counts[:5, 100:] = 0
    anndata.AnnData(sparse.csr_matrix(counts)).write_h5ad("counts.h5ad")
    run("single_cell.py", "counts.h5ad")

    counts = counts[5:, (counts[5:] > 0).sum(0) >= 3]
    levels = np.log1p(counts / counts.sum(1, keepdims=True) * 1e4)
    scores = stats.zscore(levels[:, np.argsort(levels.var(0))[-2000:]], ddof=1)
    expected, found = PCA(50, svd_solver="full").fit_transform(scores), np.load("cells.npz")
    np.testing.assert_array_equal(found["cells"], np.arange(5, 120))
    np.testing.assert_allclose(abs(found["coordinates"]), abs(expected), atol=1e-5)
    nearest = cdist(expected, expected).argsort(1)[:, 1:16]
    np.testing.assert_array_equal(found["neighbours"], nearest)


@pytest.mark.parametrize("repeats", [0, 50])
def test_embeddings(run, random, repeats):
    distinct, queries = random.normal(size=(400, 24)), random.normal(size=(7, 24))
    vectors = np.vstack([distinct[:200], distinct[:repeats] + 0.01, distinct[200:]])
    ids = 1000 + np.arange(len(vectors))
    pd.DataFrame({"id": ids, "embedding": list(vectors)}).to_parquet("vectors.parquet")
    pd.DataFrame({"embedding": list(queries)}).to_parquet("queries.parquet")
    run("embeddings.py", "vectors.parquet", "queries.parquet")

    found, kept = np.load("embeddings.npz"), np.r_[:200, 200 + repeats : 400 + repeats]
    np.testing.assert_array_equal(found["kept"], kept)
    model = KMeans(100, init=distinct[:100], n_init=1, max_iter=20).fit(distinct)
    np.testing.assert_array_equal(found["clusters"], model.labels_)
    nearest = cdist(queries, distinct, "cosine").argsort(1)[:, :10]
    np.testing.assert_array_equal(found["nearest"], kept[nearest])
