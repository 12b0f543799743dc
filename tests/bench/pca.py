"""Principal components, from a matrix on the workers to its coordinates in Python."""

import numpy as np
from scipy import sparse
from sklearn import decomposition

import pbdclient
from bench import timing, versus
from bench.data import fashion_mnist, mixture
from pbdclient.sklearn import PCA


def compare(daemon, work, x, k, solvers, target=None):
    """Against the fastest of these solvers of scikit-learn, all of which are exact."""
    with pbdclient.connect(daemon.url) as client:
        resident = client.put(x)
        ours = timing(lambda: PCA(k).fit_transform(resident))
    models = {name: decomposition.PCA(k, svd_solver=name) for name in solvers}
    theirs = {name: timing(lambda m=model: m.fit_transform(x)) for name, model in models.items()}
    fastest = min(theirs, key=theirs.get)
    versus(f"{k} components, {work}", ours, f"scikit-learn {fastest}", theirs[fastest], target)


def drawn(rows, columns, density):
    return sparse.random_array((rows, columns), density=density, format="csr", rng=0)


def cells(daemon):
    x = drawn(50_000, 2000, 0.08)
    compare(daemon, "50,000 x 2,000 at 8%", x, 50, ["arpack", "covariance_eigh"], 4)


def images(daemon):
    compare(daemon, "Fashion-MNIST", fashion_mnist(), 50, ["covariance_eigh"], 1.5)


def shapes(daemon):
    compare(daemon, "1,000,000 x 20", mixture(1_000_000, 20), 2, ["covariance_eigh"])
    x = np.asfortranarray(mixture(50_000, 500))
    compare(daemon, "50,000 x 500, column-major", x, 10, ["covariance_eigh"])
    compare(daemon, "500 x 20,000", mixture(500, 20_000), 10, ["arpack"])
    compare(daemon, "5,000 x 5,000", mixture(5000, 5000), 10, ["arpack"])
    compare(daemon, "50,000 x 20,000 at 0.3%", drawn(50_000, 20_000, 0.003), 10, ["arpack"])


BENCHMARKS = [cells, images, shapes]
