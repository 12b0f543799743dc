"""k-means, from an array in Python to the clusters and centres."""

import os

import numpy as np
from scipy import sparse
from sklearn import cluster

from bench import bound, faiss_process, timing, versus
from bench.data import fashion_mnist, mixture
from pbdclient.sklearn import KMeans

STEPS = 20

# FAISS would train on a sample, and assigns the points only when it is asked to.
FAISS = """
import faiss, numpy, sys
from bench import timing
x, centres = numpy.load(sys.argv[1]), numpy.load(sys.argv[2])
options = {"niter": int(sys.argv[3]), "max_points_per_centroid": len(x)}
def work():
    model = faiss.Kmeans(x.shape[1], len(centres), **options)
    model.train(x, init_centroids=centres)
    return model.assign(x)
print(timing(work))
"""


def faiss_time(daemon, x, centres):
    return faiss_process.seconds(FAISS, daemon.file(x), daemon.file(centres), STEPS)


def times(daemon, x, k, **options):
    """pbd's, and the better of scikit-learn's two algorithms."""
    os.environ["PBD_URL"] = daemon.url
    models = [KMeans(k, **options)]
    models += [cluster.KMeans(k, algorithm=name, **options) for name in ("lloyd", "elkan")]
    ours, *theirs = (timing(lambda model=model: model.fit(x), 0.5) for model in models)
    return ours, min(theirs)


def from_given_centres(daemon, x, k):
    centres = x[np.random.default_rng(0).choice(x.shape[0], k, replace=False)]
    centres = centres.toarray() if sparse.issparse(centres) else centres
    return *times(daemon, x, k, init=centres, max_iter=STEPS, tol=0), centres


def images(daemon):
    x = fashion_mnist()
    ours, theirs, centres = from_given_centres(daemon, x, 256)
    work = f"{STEPS} steps of k-means, 256 centres, Fashion-MNIST"
    versus(work, ours, "scikit-learn", theirs, 2)
    versus(work, ours, "FAISS", faiss_time(daemon, x, centres), 2)


def seeding(daemon):
    x, options = fashion_mnist(), {"max_iter": STEPS, "tol": 0, "random_state": 0}
    os.environ["PBD_URL"] = daemon.url
    models = KMeans(256, **options), cluster.KMeans(256, **options)
    ours, theirs = (timing(lambda model=model: model.fit(x)) for model in models)
    versus("The same after k-means++", ours, "scikit-learn", theirs, 2)
    ratio = models[0].inertia_ / models[1].inertia_
    bound("Its sum of squares, over scikit-learn's", f"{ratio:.3f}", "1.01", ratio <= 1.01)


def shapes(daemon):
    for rows, columns, k in (
        (1_000_000, 2, 8),
        (500_000, 3, 64),
        (200_000, 16, 100),
        (100_000, 50, 10),
    ):
        ours, theirs, _ = from_given_centres(daemon, mixture(rows, columns), k)
        versus(f"{STEPS} steps, {k} centres, {rows:,} x {columns}", ours, "scikit-learn", theirs)
    x = sparse.random(50_000, 20_000, 0.003, "csr", random_state=np.random.default_rng(0))
    ours, theirs, _ = from_given_centres(daemon, x, 50)
    versus(f"{STEPS} steps, 50 centres, 50,000 x 20,000, sparse", ours, "scikit-learn", theirs)
    for rows in 150, 5000:
        ours, theirs = times(daemon, mixture(rows, 4), 8, random_state=0)
        versus(f"KMeans(8) of {rows:,} x 4", ours, "scikit-learn", theirs)


BENCHMARKS = [images, seeding, shapes]
