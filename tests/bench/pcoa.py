"""Principal coordinates, from resident distances to the answer in the client."""

import os

import numpy as np
import skbio
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import squareform

import pbdclient
from bench import bound, duration, timing, versus
from bench.dist import peak_memory
from harness.daemon import Daemon

AXES = 10


def counts(samples, groups, taxa=300):
    """Past the axes that part the groups, the eigenvalues lie close together."""
    random = np.random.default_rng(0)
    means = random.lognormal(1, 1, taxa) * random.lognormal(0, 0.5, (groups, taxa))
    return random.negative_binomial(2, 2 / (2 + means[np.arange(samples) % groups])).astype(float)


def by_eigsh(square):
    gower = square * square
    means = gower.mean(0)
    gower -= means
    gower -= means[:, None] - means.mean()
    return eigsh(gower, AXES, which="SA", tol=1e-8)


def axes(daemon):
    for groups in 4, 18:
        with pbdclient.connect(daemon.url, progress=False) as client:
            distances = client.dist(counts(8000, groups), method="braycurtis")
            ours = timing(lambda d=distances: np.asarray(client.pcoa(d, k=AXES).coordinates))
            square = squareform(distances.get())
        matrix = skbio.DistanceMatrix(square, validate=False)
        sketch = timing(lambda m=matrix: skbio.stats.ordination.pcoa(m, "fsvd", AXES))
        work = f"{AXES} axes of 8,000 samples in {groups} groups"
        versus(work, ours, "scikit-bio's fsvd", sketch, 2)
        versus(work, ours, "eigsh", timing(lambda s=square: by_eigsh(s)), 6)


def memory(_):
    x = counts(50_000, 18).astype(np.float32)
    with Daemon(os.environ.get("PBD_ISA")) as daemon:
        daemon.ctl("start")
        with pbdclient.connect(daemon.url, progress=False) as client:
            seconds = timing(lambda: client.pcoa(x, k=AXES, method="braycurtis"), most=1)
        excess = sum(map(peak_memory, daemon.ranks())) / (2 * len(x) ** 2) - 1
    work = f"memory past the triangle, 50,000 samples in {duration(seconds)}"
    bound(work, f"{excess:.1%}", "15%", excess <= 0.15)


BENCHMARKS = [axes, memory]
