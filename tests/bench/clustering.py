"""Trees and clusters, from an array in Python to the answer, beside the fastest whole route of each
peer. Points are a mixture of 20 normal clusters, and also plain noise, which has none."""

import os

import fast_hdbscan
import fastcluster
import hdbscan
import numpy as np
import quitefastmst
from scipy.spatial.distance import pdist
from sklearn import cluster

import pbdclient
from bench import bound, duration, timing, versus
from bench.data import fashion_mnist, mixture, shuttle
from bench.dist import peak_memory, points, size
from harness.daemon import Daemon

MIN_SIZE = 15


def drawn(rows=20_000, columns=50):
    return [(mixture(rows, columns), "mixture"), (points(rows, columns), "noise")]


def pbd_time(daemon, work):
    with pbdclient.connect(daemon.url, progress=False) as client:
        return timing(lambda: work(client), seconds=8, most=5)


def tree_time(daemon, x, linkage, **options):
    return pbd_time(daemon, lambda client: client.hclust(x, linkage, **options).get())


def ward(daemon):
    for x, name in drawn():
        routes = fastcluster.linkage, fastcluster.linkage_vector
        theirs = min(timing(lambda x=x, route=route: route(x, "ward")) for route in routes)
        versus(f"Ward, {size(x)} {name}", tree_time(daemon, x, "ward"), "fastcluster", theirs, 10)


def triangle(daemon):
    """fastcluster may overwrite the distances, which spares it a copy."""
    x = mixture(20_000, 50)
    measuring, distances = timing(lambda: pdist(x)), pbdclient.pdist(x)
    for linkage, targets in {"average": (8, 4), "complete": (8, 4), "centroid": (1, 1)}.items():
        own = distances.copy()
        theirs = timing(
            lambda d=own, m=linkage: fastcluster.linkage(d, m, preserve_input=False), most=1
        )
        del own
        work = f"{linkage}, {size(x)}"
        versus(work, tree_time(daemon, x, linkage), "fastcluster", measuring + theirs, targets[0])
        ours = tree_time(daemon, distances, linkage, method="precomputed")
        versus(f"{work}, from distances", ours, "fastcluster", theirs, targets[1])


def single(daemon):
    for sets, target in (drawn(), 5), (drawn(250_000, 5), 1):
        for x, name in sets:
            theirs = timing(lambda x=x: quitefastmst.mst_euclid(x))
            ours = tree_time(daemon, x, "single")
            versus(f"single, {size(x)} {name}", ours, "quitefastmst", theirs, target)


def hdbscan_time(daemon, x):
    return pbd_time(daemon, lambda client: np.asarray(client.hdbscan(x, MIN_SIZE)[0]))


def hdbscan_of(daemon, x, name):
    """quitefastmst gives only the spanning tree. fast_hdbscan is exact only up to 30 columns."""
    peers = {
        "scikit-learn": lambda: cluster.HDBSCAN(MIN_SIZE, n_jobs=-1, copy=False).fit(x),
        "hdbscan": lambda: hdbscan.HDBSCAN(MIN_SIZE, approx_min_span_tree=False).fit(x),
        "quitefastmst": lambda: quitefastmst.mst_euclid(x, MIN_SIZE - 1),
    }
    if x.shape[1] <= 30:
        compiled = fast_hdbscan.HDBSCAN(min_cluster_size=MIN_SIZE).fit(x[:500].copy())
        peers["fast_hdbscan"] = lambda: compiled.fit(x)
    ours = hdbscan_time(daemon, x)
    for peer, work in peers.items():
        target = 10 if peer == "scikit-learn" else 2
        versus(f"HDBSCAN, {size(x)} {name}", ours, peer, timing(work), target)


def hdbscan_mixture(daemon):
    hdbscan_of(daemon, mixture(20_000, 50), "mixture")


def hdbscan_shuttle(daemon):
    hdbscan_of(daemon, shuttle(), "Shuttle")


def dbscan(daemon):
    x = mixture(20_000, 50)
    for radius in 7.5, 10:
        theirs = timing(lambda r=radius: cluster.DBSCAN(r, n_jobs=-1).fit(x))
        ours = pbd_time(daemon, lambda client, r=radius: np.asarray(client.dbscan(x, r)[0]))
        versus(f"DBSCAN, {size(x)} mixture, within {radius}", ours, "scikit-learn", theirs, 4)


def fashion(daemon):
    x = fashion_mnist()
    search = pbd_time(daemon, lambda client: client.knn(x, k=10))
    timers = {
        "Ward": lambda own: tree_time(own, x, "ward"),
        "HDBSCAN": lambda own: hdbscan_time(own, x),
    }
    for name, timer in timers.items():
        with Daemon(os.environ.get("PBD_ISA")) as own:
            own.ctl("start")
            seconds = timer(own)
            memory = sum(map(peak_memory, own.ranks())) / x.nbytes
        work, times = f"{name}, Fashion-MNIST", seconds / search
        bound(f"{work}: {times:.1f} times one knn", duration(seconds), "6 times", times <= 6)
        bound(f"{work}: memory over the set's", f"{memory:.1f}", "4", memory <= 4)


def two_workers(_):
    x = mixture(20_000, 50)
    timers = {
        name: lambda own, m=name: tree_time(own, x, m) for name in ("ward", "average", "single")
    }
    timers["HDBSCAN"] = lambda own: hdbscan_time(own, x)
    times = []
    for workers in 1, 2:
        with Daemon(os.environ.get("PBD_ISA")) as own:
            own.start(workers)
            times.append([timer(own) for timer in timers.values()])
    for name, one, two in zip(timers, *times, strict=True):
        versus(f"{name}, {size(x)}, two workers", two, "one worker", one, 1.7)


BENCHMARKS = [
    ward,
    triangle,
    single,
    hdbscan_mixture,
    hdbscan_shuttle,
    dbscan,
    fashion,
    two_workers,
]
