"""Exact neighbours from Python. The base is resident, and the answer comes back as arrays."""

import os

import numpy as np
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

import pbdclient
from bench import bound, faiss_process, timing, versus
from bench.dist import peak_memory, points, size
from bench.sentences import embeddings
from harness.daemon import Daemon

K = 10

FAISS = """
import faiss, numpy, sys
from bench import timing
base, queries, k = numpy.load(sys.argv[1]), numpy.load(sys.argv[2]), int(sys.argv[3])
index = getattr(faiss, sys.argv[4])(base.shape[1])
index.add(base)
print(timing(lambda: index.search(queries, k)))
"""


def pbd_time(daemon, base, queries=None, **options):
    with pbdclient.connect(daemon.url, progress=False) as client:
        resident = client.put(base)
        return timing(lambda: client.knn(resident, queries, k=K, **options), most=1000)


def faiss_time(daemon, base, queries=None, index="IndexFlatL2"):
    files = daemon.file(base), daemon.file(base if queries is None else queries)
    return faiss_process.seconds(FAISS, *files, K + (queries is None), index)


def one_set_of(daemon, x, what=""):
    work, wide = f"{K} neighbours of each of {size(x)}{what}", x.astype(float)
    theirs = timing(lambda: NearestNeighbors(n_neighbors=K).fit(wide).kneighbors())
    versus(work, pbd_time(daemon, wide), "scikit-learn", theirs, 3)
    versus(f"{work}, f32", pbd_time(daemon, x), "FAISS", faiss_time(daemon, x), 2)


def queries_of(daemon, base, queries, what="", method="euclidean", index="IndexFlatL2"):
    for some, name in (queries, f"{len(queries):,} queries"), (queries[:1], "one query"):
        ours = pbd_time(daemon, base, some, method=method)
        theirs = faiss_time(daemon, base, some, index)
        versus(f"{name} in {size(base)}{what}, f32", ours, "FAISS", theirs, 2)


def one_set(daemon):
    one_set_of(daemon, points(20_000, 128, np.float32))


def queries(daemon):
    queries_of(daemon, points(200_000, 128, np.float32), points(2000, 128, np.float32))


def sentences(daemon):
    one_set_of(daemon, embeddings()[:20_000], " sentences")


def sentence_queries(daemon):
    queries_of(daemon, embeddings()[2000:], embeddings()[:2000], " sentences")


def cosine_queries(daemon):
    x = embeddings()
    queries_of(daemon, x[2000:], x[:2000], ", cosine", "cosine", "IndexFlatIP")


def inner_products(daemon):
    x, asked = points(200_000, 128, np.float32), points(2000, 128, np.float32)
    lengths = np.random.default_rng(1).lognormal(0, 0.5, (len(x), 1)).astype(np.float32)
    for base, what in (x, ""), (x * lengths, ", norms that vary"):
        ours = pbd_time(daemon, base, asked, method="dot")
        theirs = faiss_time(daemon, base, asked, "IndexFlatIP")
        versus(f"2,000 queries in {size(base)}, dot{what}, f32", ours, "FAISS", theirs, 3)


def few_features(daemon):
    workers = daemon.json("status")["workers"]
    for name, x in [
        ("normal", points(200_000, 3)),
        ("uniform", np.random.default_rng(0).random((200_000, 3))),
    ]:
        options = [{}, {"balanced_tree": False, "compact_nodes": False}]
        theirs = min(
            timing(lambda x=x, each=each: KDTree(x, **each).query(x, K + 1, workers=workers))
            for each in options
        )
        work = f"{K} neighbours of each of {size(x)}, {name}"
        versus(work, pbd_time(daemon, x), "SciPy's KD-tree", theirs, 2)


def tight_clusters(daemon):
    """Quantising cannot tell the points of a cluster apart, so this takes a k-d tree."""
    x = points(20_000, 128, np.float32)
    x = x / 1000 + x[np.arange(len(x)) % 20]
    work = f"{K} neighbours of each of {size(x)}, 20 tight clusters, f32"
    versus(work, pbd_time(daemon, x), "FAISS", faiss_time(daemon, x), 2)


def memory(_):
    for x, y in [
        (points(20_000, 128), None),
        (points(200_000, 128, np.float32), points(2000, 128, np.float32)),
        (points(1_000_000, 3), None),
    ]:
        with Daemon(os.environ.get("PBD_ISA")) as daemon:
            inputs = [each for each in (x, y) if each is not None]
            names = [daemon.put(f"@input{i}", each) for i, each in enumerate(inputs)]
            daemon.ctl("knn", *names, "-k", K, "-o", daemon.folder / "found.npz")
            workers = daemon.ranks()[1:]
            used = max(map(peak_memory, workers))
        result = len(inputs[-1]) * K * (x.itemsize + 8)
        allowed = (3 * sum(each.nbytes for each in inputs) + result) / len(workers) + 50e6
        figures = [f"{count / 1e6:.0f} MB" for count in (used, allowed)]
        bound(f"memory of a worker, a search of {size(x)}", *figures, used <= allowed)


BENCHMARKS = [
    one_set,
    queries,
    sentences,
    sentence_queries,
    cosine_queries,
    inner_products,
    few_features,
    tight_clusters,
    memory,
]
