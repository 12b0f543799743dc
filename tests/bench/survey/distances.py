import numpy as np
import pandas as pd
from scipy import sparse, stats
from scipy.spatial import distance
from sklearn.metrics import pairwise
from sklearnex.metrics import pairwise_distances as intel_distances

from bench.survey import INTEL, Dense, Job, Other, Race
from bench.survey.neighbours import faiss

M = 1_000_000
SCIPY_NAMES = {"manhattan": "cityblock", "maximum": "chebyshev", "binary": "jaccard"}


def scipy_peer(method, **options):
    name = SCIPY_NAMES.get(method, method)
    return lambda x, y=None, **given: (
        distance.pdist(x, name, **options, **given)
        if y is None
        else distance.cdist(x, y, name, **options, **given)
    )


def scikit_peer(method):
    return lambda x, y=None: pairwise.pairwise_distances(x, y, metric=method)


def job(method, inputs, peers, r_peers=None, **options):
    """`options` are those of dist. With peers in R, it also runs through R and pbdctl."""
    words = "".join(f" --{name} {value}" for name, value in options.items())

    def ours(client, w=None, **operands):
        return client.dist(*operands.values(), method=method, weights=w, **options)

    narrow = any(getattr(x, "dtype", "") == "f4" for x in inputs.values())
    case = Job(method + words, inputs, ours, peers, tolerance=1e-3 if narrow else 1e-6)
    if r_peers:
        case.pbdctl = f"dist {' '.join(f'{{{x}}}' for x in inputs)} --method {method}{words}"
        more = ", y = y" * ("y" in inputs) + ', by = "columns"' * ("by" in options)
        case.r, case.r_peers = f'pbd_dist(x, "{method}"{more})', r_peers
    return case


def points(draw, work, least, most, *traits, **more):
    """An input whose pairs have about `work` features in all."""
    columns = draw.size(least, most)
    return Dense((round((2 * work / columns) ** 0.5), columns), *traits, **more)


def rfast(method):
    return {"Rfast": f'Rfast::Dist(x, "{method}", result = "vector", parallel = TRUE)'}


def lengths(draw):
    scipy, scikit = {"SciPy": scipy_peer("euclidean")}, {"scikit-learn": scikit_peer("euclidean")}
    x = Dense((draw.size(7000, 9000), draw.size(1, 4)), "sorted")
    yield job("euclidean", {"x": x}, scipy, {"R": "dist(x)"})
    yield job("euclidean", {"x": Dense((150, 4), labels=True)}, scipy, {"R": "dist(x)"})
    yield job("euclidean", {"x": points(draw, 1200 * M, 65, 300)}, scikit, form="square")
    yield job("euclidean", {"x": points(draw, 5000 * M, 1500, 6000)}, scikit, form="square")
    x = Dense(draw.shape(25 * M, 500_000, 2 * M), order=draw.choice("C", "F"))
    yield job("euclidean", {"x": x}, scikit, form="square")
    x = points(draw, 4000 * M, 100, 500, dtype="f4")
    peers = {"FAISS": lambda x: faiss().pairwise_distances(x, x)}
    yield job("sqeuclidean", {"x": x}, peers, form="square")
    x = points(draw, 200 * M, 20, 200, missing=0.3)
    peers = {"scikit-learn": lambda x: pairwise.nan_euclidean_distances(x)}
    yield job("euclidean", {"x": x}, peers, form="square")
    for method, x in [
        ("manhattan", points(draw, 300 * M, 50, 150, "counts", "i4", "F")),
        ("maximum", points(draw, 300 * M, 10, 2000, "far from 0")),
        ("canberra", points(draw, 150 * M, 10, 2000, "positive")),
    ]:
        peers = {"SciPy": scipy_peer(method)}
        yield job(
            method,
            {"x": x},
            peers,
            rfast(method) if method != "maximum" else {"R": 'dist(x, "maximum")'},
        )
    x = points(draw, 10 * M, 10, 200, "constant")
    yield job("minkowski", {"x": x}, {"SciPy": scipy_peer("minkowski", p=1.7)}, p=1.7)


def few_against_many(draw):
    for method, few, order in ("euclidean", 1, "C"), ("cosine", 3, "C"), ("euclidean", 5, "F"):
        rows, columns = draw.shape(40 * M, 16, 400)
        inputs = {"x": Dense((few, columns)), "y": Dense((rows, columns), order=order)}
        yield job(
            method, inputs, {"SciPy": scipy_peer(method), "scikit-learn": scikit_peer(method)}
        )
    rows, columns = draw.shape(10 * M, 4, 40)
    inputs = {"x": Dense((rows, columns)), "y": Dense((draw.size(3, 20), columns))}
    peers = {"SciPy": scipy_peer("euclidean"), "scikit-learn": scikit_peer("euclidean")}
    yield job("euclidean", inputs, peers, {"Rfast": "Rfast::dista(x, y, parallel = TRUE)"})


def correlations(draw):
    def cosines(x):
        unit = x / np.linalg.norm(x, axis=1, keepdims=True)
        return 1 - unit @ unit.T

    x = points(draw, 4000 * M, 300, 1500, dtype="f4")
    peers = {"NumPy": cosines, INTEL: lambda x: intel_distances(x, metric="cosine")}
    yield job("cosine", {"x": x}, peers, form="square")
    by_columns = {"by": "columns", "form": "square"}
    peers = {"NumPy": lambda x: 1 - np.corrcoef(x, rowvar=False)}
    x = Dense(draw.shape(25 * M, 10, 60))
    yield job("correlation", {"x": x}, peers, {"Rfast": "1 - Rfast::cora(x)"}, **by_columns)
    x = Dense(draw.shape(8 * M, 200, 800), order="F")
    yield job("correlation", {"x": x}, peers, {"Rfast": "1 - Rfast::cora(x)"}, **by_columns)
    peers = {
        "SciPy": lambda x: 1 - np.corrcoef(stats.rankdata(x, axis=0), rowvar=False),
        "pandas": lambda x: 1 - pd.DataFrame(x).corr("spearman"),
    }
    x = Dense(draw.shape(2 * M, 10, 60), draw.choice("normal", "counts"), labels=True)
    yield job("spearman", {"x": x}, peers, {"R": '1 - cor(x, method = "spearman")'}, **by_columns)


def parameters(draw):
    def whitened(x):
        return pairwise.euclidean_distances(x @ np.linalg.cholesky(np.linalg.inv(np.cov(x.T))))

    x = points(draw, 800 * M, 30, 200)
    yield job("mahalanobis", {"x": x}, {"scikit-learn, whitened": whitened}, form="square")
    peers = {"scikit-learn": lambda x: pairwise.euclidean_distances(x / x.std(axis=0, ddof=1))}
    yield job("seuclidean", {"x": Dense(draw.shape(12 * M, 20_000, 400_000))}, peers, form="square")
    x = points(draw, 200 * M, 20, 500)
    inputs = {"x": x, "w": Dense(x.shape[1:], "positive")}
    yield job("manhattan", inputs, {"SciPy": scipy_peer("manhattan")})


def abundances(draw):
    def tanimoto(x):
        both = x @ x.T
        return 1 - both / (both.diagonal() + both.diagonal()[:, None] - both)

    for method, work in ("braycurtis", 200), ("jensenshannon", 15), ("hamming", 300):
        x = points(draw, work * M, 50, 2000, "counts")
        yield job(method, {"x": x}, {"SciPy": scipy_peer(method)})
    x = points(draw, 6000 * M, 500, 2000, "binary", "f4")
    yield job("jaccard", {"x": x}, {"NumPy": tanimoto}, form="square")
    x = points(draw, 100 * M, 50, 500, "binary")
    yield job("binary", {"x": x}, {"SciPy": scipy_peer("binary")}, {"R": 'dist(x, "binary")'})
    x = Dense((draw.size(1800, 2400), 2), "positive")
    yield job("haversine", {"x": x}, {"scikit-learn": scikit_peer("haversine")}, form="square")


def scattered(draw, rows, entries, least, most):
    """A sparse input with about so many entries in a row."""
    shape = draw.size(rows, 1.2 * rows), draw.size(least, most)
    return Other(
        f"sparse {shape[0]:,} x {shape[1]:,} at {entries / shape[1]:.1%}",
        lambda rng: sparse.random_array(shape, density=entries / shape[1], rng=rng, format="csr"),
    )


def sparse_inputs(draw):
    for method, x in [
        ("cosine", scattered(draw, 3000, 100, 10_000, 100_000)),
        ("euclidean", scattered(draw, 1500, 400, 3000, 12_000)),
        ("manhattan", scattered(draw, 700, 100, 2000, 20_000)),
    ]:
        yield job(method, {"x": x}, {"scikit-learn": scikit_peer(method)}, form="square")
    peers = {"SciPy": lambda x: distance.pdist(x.toarray(), "chebyshev")}
    yield job("maximum", {"x": scattered(draw, 250, 50, 8000, 12_000)}, peers)


def heat_map(rows):
    def prepare(daemon, _, rng):
        x = rng.standard_normal((rows, 3))
        words = ["dist", daemon.file(x), "-o", daemon.folder / "map.png"]
        return lambda: daemon.ctl(*words), {"SciPy, the distances alone": lambda: distance.pdist(x)}

    return Race(f"heat map, {rows:,} x 3", "pbdctl", prepare)


def cases(draw):
    yield heat_map(draw.size(11_000, 14_000))
    for kind in lengths, few_against_many, correlations, parameters, abundances, sparse_inputs:
        yield from kind(draw)
