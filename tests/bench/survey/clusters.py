"""Trees, HDBSCAN, DBSCAN, k-means and silhouettes."""

from functools import partial

import fast_hdbscan
import fastcluster
import hdbscan
import numpy as np
import quitefastmst
import sklearnex.cluster
from sklearn import cluster, metrics

from bench.survey import INTEL, Job, clustered, groups
from bench.survey.neighbours import faiss

STEPS = 15
LIBRARIES = {"scikit-learn": cluster, INTEL: sklearnex.cluster}


def same_heights(ours, theirs):
    """Each is a linkage matrix, or only the heights."""
    ours, theirs = (x[:, 2] if x.shape[1:] == (4,) else x.ravel() for x in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, 1e-6)


def same_clusters(ours, theirs, least=0.99):
    """Ties and rounding may move a few rows."""
    score = metrics.adjusted_rand_score(np.ravel(ours), theirs)
    assert score > least, f"the adjusted Rand index is {score}"


def tree(linkage, x, peers, r_peer=""):
    job = Job(
        f"hclust, {linkage}", {"x": x}, lambda c, x: c.hclust(x, linkage), peers, agree=same_heights
    )
    if r_peer:
        job.pbdctl = f"hclust {{x}} --linkage {linkage}"
        job.r = f'pbd_hclust(x, "{linkage.replace("ward", "ward.D2")}")'
        job.r_peers, job.r_values = {"fastcluster": r_peer}, "result$height"
    return job


def trees(draw):
    def routes(linkage, *functions):
        return {f"fastcluster's {f.__name__}": lambda x, f=f: f(x, linkage) for f in functions}

    x = clustered(draw.size(4000, 5000), draw.size(5, 50))
    peers = routes("ward", fastcluster.linkage, fastcluster.linkage_vector)
    yield tree("ward", x, peers, 'fastcluster::hclust.vector(x, "ward")')
    linkage = draw.choice("average", "complete", "weighted")
    x = clustered(draw.size(4000, 6000), draw.size(2, 50))
    yield tree(linkage, x, routes(linkage, fastcluster.linkage))
    x = clustered(draw.size(60_000, 100_000), draw.size(2, 5))
    yield tree("single", x, {"quitefastmst": lambda x: quitefastmst.mst_euclid(x)[0]})


def by_hdbscan(size, x, everywhere=False):
    """hdbscan and fast_hdbscan do not count a row among its own samples."""
    options = {"min_cluster_size": size, "min_samples": size - 1}
    peers = {
        "hdbscan": lambda x: hdbscan.HDBSCAN(approx_min_span_tree=False, **options).fit_predict(x)
    }
    if not everywhere:
        peers = {"fast_hdbscan": lambda x: fast_hdbscan.HDBSCAN(**options).fit_predict(x)}
    peers["quitefastmst, the tree alone"] = lambda x: quitefastmst.mst_euclid(x, size - 1)
    job = Job(
        f"HDBSCAN, {size} rows or more",
        {"x": x},
        lambda c, x: c.hdbscan(x, size).clusters,
        peers,
        agree=same_clusters,
    )
    if everywhere:
        job.pbdctl, job.r = f"hdbscan {{x}} --min-size {size}", f"pbd_hdbscan(x, {size})"
        job.r_peers, job.r_values = {"dbscan": f"dbscan::hdbscan(x, {size})"}, "result$cluster"
    return job


def by_dbscan(within, x, everywhere=False):
    def fit(library, x):
        return library.DBSCAN(within, n_jobs=-1).fit_predict(x)

    job = Job(
        f"DBSCAN, within {within:.3g}",
        {"x": x},
        lambda c, x: c.dbscan(x, within).clusters,
        {name: partial(fit, library) for name, library in LIBRARIES.items()},
        agree=same_clusters,
    )
    if everywhere:
        job.pbdctl, job.r = f"dbscan {{x}} --within {within}", f"pbd_dbscan(x, {within})"
        job.r_peers, job.r_values = {"dbscan": f"dbscan::dbscan(x, {within})"}, "result$cluster"
    return job


def densities(draw):
    size = draw.size
    yield by_hdbscan(size(10, 50), clustered(size(4000, 5000), size(30, 60)), everywhere=True)
    yield by_hdbscan(size(10, 50), clustered(size(25_000, 35_000), size(5, 7)))
    yield by_dbscan(size(15, 25) / 100, clustered(size(40_000, 50_000), 3), everywhere=True)
    columns = size(20, 100)
    yield by_dbscan(1.15 * columns**0.5, clustered(size(10_000, 14_000), columns))


def by_kmeans(k, rows, columns, dtype="f8", everywhere=False):
    def ours(client, x, first):
        return client.kmeans(x, centres=first, max_steps=STEPS, tolerance=0).clusters

    def fit(library, x, first):
        return library.KMeans(k, init=first, max_iter=STEPS, tol=0).fit(x).labels_

    def by_faiss(x, first):
        model = faiss().Kmeans(columns, k, niter=STEPS, max_points_per_centroid=rows)
        model.train(x, init_centroids=first)
        return model.assign(x)

    peers = {name: partial(fit, library) for name, library in LIBRARIES.items()}
    agree = same_clusters
    if dtype == "f4":  # rounding moves a few rows, and the later steps diverge, on both sides
        agree = partial(same_clusters, least=0.9)
        wide = {"scikit-learn in f64": lambda x, first: fit(cluster, x.astype("f8"), first)}
        peers = wide | peers | {"FAISS": by_faiss}
    job = Job(
        f"{STEPS} steps of k-means",
        {"x": clustered(rows, columns, dtype), "first": clustered(k, columns, dtype)},
        ours,
        peers,
        agree=agree,
    )
    if everywhere:
        job.pbdctl = f"kmeans {{x}} --centres {{first}} --max-steps {STEPS} --tolerance 0"
        # R counts the last assignment as a step.
        call = f'suppressWarnings({{}}(x, first, {STEPS + 1}, algorithm = "Lloyd"))'.format
        job.r, job.r_peers = call("pbd_kmeans"), {"R": call("kmeans")}
        job.r_values = "result$cluster"
    return job


def centres(draw):
    size = draw.size
    yield by_kmeans(size(8, 20), size(600_000, 800_000), size(2, 8), everywhere=True)
    yield by_kmeans(size(20, 60), size(150_000, 200_000), size(20, 60))
    yield by_kmeans(size(100, 300), size(30_000, 40_000), size(128, 384), "f4")


def silhouettes(draw):
    rows = draw.size(5000, 6000)
    yield Job(
        "silhouette",
        {"x": clustered(rows, draw.size(5, 50)), "g": groups(rows, draw.size(2, 200))},
        lambda c, x, g: c.silhouette(x, g).widths,
        {"scikit-learn": lambda x, g: metrics.silhouette_samples(x, g)},
        pbdctl="silhouette {x} --groups {g}",
        r="pbd_silhouette(g, x)",
        r_peers={"cluster": "cluster::silhouette(g, dist(x))"},
        r_values='result[, "sil_width"]',
        tolerance=1e-6,
    )


def cases(draw):
    for group in trees, densities, centres, silhouettes:
        yield from group(draw)
