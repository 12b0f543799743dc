import functools
import importlib
import os
from unittest import mock

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.preprocessing import normalize
from sklearnex.neighbors import NearestNeighbors as IntelNeighbors
from sparse_dot_topn import sp_matmul_topn

import pbdclient.sklearn
from bench import faiss_process
from bench.survey import INTEL, Dense, Job, Other, Race

POWERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


@functools.cache
def faiss():
    with mock.patch.dict(os.environ, faiss_process.kernels()):
        return importlib.import_module("faiss")


def tree_of(x):
    return KDTree(x, balanced_tree=False, compact_nodes=False)


def flat_index(x, method="euclidean"):
    index = (faiss().IndexFlatIP if method == "cosine" else faiss().IndexFlatL2)(x.shape[1])
    index.add(for_faiss(x, method))
    return index


def for_faiss(x, method):
    x = np.ascontiguousarray(x, "f4")
    return x / np.linalg.norm(x, axis=1, keepdims=True) if method == "cosine" else x


def by_tree(k, method, x, y=None):
    own = y is None
    distances = tree_of(x).query(x if own else y, k + own, p=POWERS[method], workers=-1)[0]
    return distances.reshape(len(distances), -1)[:, own:]


def by_faiss(k, method, x, y=None):
    own = y is None
    found = flat_index(x, method).search(for_faiss(x if own else y, method), k + own)[0][:, own:]
    return 1 - found if method == "cosine" else np.sqrt(found)


def by_brute_force(k, method, x, y=None):
    search = neighbors.NearestNeighbors(n_neighbors=k, algorithm="brute", metric=method, n_jobs=-1)
    return search.fit(x).kneighbors(y)


def by_intel(algorithm, k, method, x, y=None):
    return IntelNeighbors(n_neighbors=k, algorithm=algorithm, metric=method).fit(x).kneighbors(y)


def by_top_products(k, method, x, y=None):
    """For "cosine" or "dot" of sparse rows. It gives the greatest products of each query, with its
    own among them."""

    def rows(x):
        return sparse.csr_matrix(normalize(x) if method == "cosine" else x)

    own = y is None
    base, threads = rows(x), len(os.sched_getaffinity(0))
    return sp_matmul_topn(base if own else rows(y), base.T, k + own, sort=True, n_threads=threads)


def by_ball_tree(k, method, x):
    search = neighbors.NearestNeighbors(
        n_neighbors=k, algorithm="ball_tree", metric=method, n_jobs=-1
    )
    return search.fit(x).kneighbors()


def by_partition(k, method, x):
    return np.sort(np.partition(cdist(x, x, method), k)[:, : k + 1])[:, 1:]


def within_by_tree(within, x):
    """The quickest call that gives distances. It leaves them unsorted."""
    tree = tree_of(x)
    return tree.sparse_distance_matrix(tree, within, output_type="ndarray")


def within_by_brute_force(within, x):
    return neighbors.NearestNeighbors(radius=within, n_jobs=-1).fit(x).radius_neighbors()


TREE, BRUTE = {"KDTree": by_tree}, {"scikit-learn": by_brute_force}
TREES = TREE | {INTEL: functools.partial(by_intel, "kd_tree")}
PRODUCTS = {"FAISS": by_faiss, INTEL: functools.partial(by_intel, "brute")}


def knn(k, x, y=None, *, peers, method="euclidean", tolerance=1e-3, everywhere=False):
    """`everywhere` adds pbdctl and R."""
    ours = method.removeprefix("nan_")
    job = Job(
        f"knn, k = {k}" + f", {ours}" * (ours != "euclidean"),
        {"x": x} | ({"y": y} if y else {}),
        lambda c, x, y=None: c.knn(x, y, k=k, method=ours),
        {name: functools.partial(peer, k, method) for name, peer in peers.items()},
        tolerance=tolerance,
    )
    if everywhere:
        job.pbdctl, job.output = f"knn {{x}} {'{y}' if y else ''} -k {k} --method {ours}", "npz"
        job.r = f"pbd_knn(x, {k}, {'y' if y else 'NULL'}, '{ours}')"
        job.r_values = "result$distances"
        job.r_peers = {"RANN": f"RANN::nn2(x, {'y' if y else 'x'}, {k + (not y)})"}
    return job


def radius(within, x, name, peer):
    return Job(
        f"radius, {within:.3g}",
        {"x": x},
        lambda c, x: c.radius(x, within=within),
        {name: functools.partial(peer, within)},
        pbdctl=f"radius {{x}} --within {within}",
        tolerance=None,
    )


def indexed(k, base, queries, name, searcher):
    """Both sides have searched the base before. `searcher(x)` gives a function of the queries."""

    def prepare(_, client, rng):
        x, y = base.make(rng), queries.make(rng)
        held, search = client.put(x), searcher(x)
        for _ in range(2):
            client.knn(held, y, k=k)
        return lambda: client.knn(held, y, k=k), {name: lambda: search(y, k)}

    return Race(f"knn, k = {k}, {base} indexed and {queries}", "resident", prepare)


def transformer(x, k):
    def prepare(daemon, _, rng):
        values = x.make(rng)

        def ours():
            with mock.patch.dict(os.environ, PBD_HOME=str(daemon.home)):
                return pbdclient.sklearn.KNeighborsTransformer(n_neighbors=k).fit_transform(values)

        theirs = neighbors.KNeighborsTransformer(n_neighbors=k, n_jobs=-1)
        return ours, {"scikit-learn": lambda: theirs.fit_transform(values)}

    return Race(f"KNeighborsTransformer, k = {k}, {x}", "Python", prepare)


def drawn(rows, columns, kind):
    def make(rng):
        x = rng.standard_normal((rows, columns))
        centres = x[rng.integers(rows // 100 if kind == "repeated" else 30, size=rows)]
        return {
            "clustered": lambda: x + 10 * centres,
            "tightly clustered": lambda: x / 1000 + centres,
            "repeated": lambda: centres,
            "a walk": lambda: x.cumsum(axis=0),
        }[kind]()

    return Other(f"{rows:,} x {columns:,} {kind}", make)


def few_features(draw):
    size = draw.size
    yield knn(size(1, 12), Dense((size(100_000, 200_000), 1), "sorted"), peers=TREE)
    x = Dense((size(80_000, 150_000), size(2, 3)), "positive", order="F")
    yield knn(size(5, 20), x, peers=TREES, everywhere=True)
    x = Dense((size(20_000, 40_000), size(4, 6)), "far from 0", labels=True)
    yield knn(size(1, 30), x, peers=TREES, everywhere=True)
    yield knn(
        size(100, 1000), Dense((size(5000, 8000), 3), dtype="f4"), peers=TREE, everywhere=True
    )
    x = Dense((size(40_000, 60_000), size(2, 4)), "counts", "i4")
    yield knn(size(3, 20), x, peers=TREE, everywhere=True)
    yield knn(5, Dense((size(8000, 12_000), 3), "constant"), peers=TREE)
    x = Dense((size(10_000, 20_000), size(4, 7)))
    yield knn(size(3, 20), x, peers=TREE, method=draw.choice("manhattan", "chebyshev"))
    x, y = (Dense((size(least, 2 * least), 3)) for least in (300_000, 20_000))
    yield knn(size(1, 10), x, y, peers=TREES, everywhere=True)
    yield indexed(
        size(1, 10), x, y, "KDTree", lambda x: functools.partial(tree_of(x).query, workers=-1)
    )
    x, y = Dense((size(8, 300), 2)), Dense((size(500_000, 1_000_000), 2))
    yield knn(1, x, y, peers=TREE | PRODUCTS, everywhere=True)
    rows = size(50_000, 100_000)
    yield radius(
        (size(5, 40) / rows / np.pi) ** 0.5, Dense((rows, 2), "positive"), "KDTree", within_by_tree
    )
    yield knn(3, Dense((size(100, 300), size(2, 8))), peers=TREE, everywhere=True)


def many_features(draw):
    size = draw.size
    x = Dense((size(8000, 12_000), size(7, 12)))
    yield knn(size(3, 20), x, peers=TREE | PRODUCTS, everywhere=True)
    yield knn(size(3, 20), Dense((size(10_000, 15_000), size(13, 30)), dtype="f4"), peers=PRODUCTS)
    yield knn(size(60, 150), Dense((size(6000, 10_000), size(30, 200)), dtype="f4"), peers=PRODUCTS)
    yield knn(size(500, 1000), Dense((size(2500, 3500), size(30, 200))), peers=BRUTE | PRODUCTS)
    yield knn(size(1, 20), Dense((size(1500, 2500), size(1500, 4000)), dtype="f4"), peers=PRODUCTS)
    for kind in "clustered", "tightly clustered", "repeated":
        x = drawn(size(8000, 12_000), size(20, 100), kind)
        yield knn(size(3, 20), x, peers=TREE | PRODUCTS, tolerance=1e-9)
    yield knn(10, drawn(size(30_000, 50_000), size(10, 30), "a walk"), peers=TREE)
    x, y = (Dense((rows, 384), dtype="f4") for rows in (size(30_000, 50_000), size(200, 400)))
    yield knn(size(5, 50), x, y, peers=PRODUCTS, method="cosine")
    x, y = (
        Dense((rows, 128), dtype="f4", order="F") for rows in (size(100_000, 200_000), size(1, 8))
    )
    yield indexed(10, x, y, "FAISS", lambda x: flat_index(x).search)
    columns = size(16, 64)
    x, y = (Dense((rows, columns), dtype="f4") for rows in (size(50, 1000), size(300_000, 400_000)))
    yield knn(1, x, y, peers=PRODUCTS)
    yield radius(6.5, Dense((size(8000, 12_000), 50)), "scikit-learn", within_by_brute_force)
    yield transformer(Dense((size(6000, 10_000), 50)), size(15, 90))


def other_metrics(draw):
    size = draw.size
    x = Dense((size(3000, 4000), size(20, 60)), missing=0.0005)
    yield knn(5, x, peers=BRUTE, method="nan_euclidean")
    x = Dense((size(3000, 4000), size(20, 100)), "positive")
    yield knn(
        size(3, 50), x, peers=BRUTE, method=draw.choice("manhattan", "canberra", "braycurtis")
    )
    x = Dense((size(1500, 2500), size(64, 256)), "binary", "i4")
    yield knn(
        size(3, 50), x, peers={"SciPy": by_partition}, method=draw.choice("hamming", "jaccard")
    )
    x = Dense((size(10_000, 20_000), 2), "positive")
    yield knn(size(1, 20), x, peers={"BallTree": by_ball_tree}, method="haversine")
    shape = size(4000, 6000), size(20_000, 50_000)
    x = Other(
        f"sparse {shape[0]:,} x {shape[1]:,}",
        lambda rng: sparse.random_array(shape, density=0.002, format="csr", rng=rng),
    )
    yield knn(size(3, 50), x, peers=BRUTE | {"sparse_dot_topn": by_top_products}, method="cosine")


def cases(draw):
    for group in few_features, many_features, other_metrics:
        yield from group(draw)
