"""Principal components, beside the exact solvers."""

from functools import partial

import numpy as np
import sklearnex.decomposition
from sklearn import decomposition

from bench.survey import INTEL, Job, clustered, compressed
from bench.survey.course import check


def same_axes(ours, theirs, tolerance=1e-5):
    """An axis may point either way."""
    check(np.abs(ours), np.abs(theirs), tolerance)


def pca(k, x, solver, **options):
    def fit(library, x):
        return library.PCA(k, svd_solver=solver).fit_transform(x)

    peers = {f"scikit-learn's {solver}": partial(fit, decomposition)}
    if solver == "covariance_eigh":
        peers[INTEL] = partial(fit, sklearnex.decomposition)
    options.setdefault("agree", same_axes)
    return Job(f"{k} components", {"x": x}, lambda c, x: c.pca(x, k).coordinates, peers, **options)


def cases(draw):
    k, size = draw.size(2, 15), draw.size
    in_r = f"x %*% eigen(Rfast::cova(x), symmetric = TRUE)$vectors[, 1:{k}]"
    yield pca(
        k,
        clustered(*draw.shape(20e6, 20, 300)),
        "covariance_eigh",
        pbdctl=f"pca {{x}} -k {k}",
        r=f"pbd_prcomp(x, rank. = {k})",
        r_peers={"Rfast's covariances": in_r},
        r_values="result$x",
    )
    x = clustered(*draw.shape(20e6, 400, 1000), "f4")
    yield pca(size(2, 15), x, "covariance_eigh", agree=partial(same_axes, tolerance=1e-2))
    yield pca(size(2, 15), clustered(size(300, 600), size(8000, 15_000)), "arpack")
    x = compressed((size(10_000, 15_000), size(2000, 5000)), size(500_000, 700_000))
    yield pca(size(5, 20), x, "arpack")
