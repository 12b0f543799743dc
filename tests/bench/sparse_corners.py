"""Distances whose time should follow the entries that two rows share."""

import os

import numpy as np
import scipy.sparse
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn

import pbdclient
from bench import bound, duration, timing, versus
from bench.groups import scattered


def cosine_neighbours(daemon):
    x, k = scattered(100_000, 50_000, 3_000_000), 10
    with pbdclient.connect(daemon.url, progress=False) as client:
        held = client.put(x)
        ours = timing(lambda: client.knn(held, k=k, method="cosine"))
    unit = scipy.sparse.csr_matrix(normalize(x))
    turned, threads = unit.T.tocsr(), len(os.sched_getaffinity(0))
    theirs = timing(lambda: sp_matmul_topn(unit, turned, k + 1, sort=True, n_threads=threads))
    work = "10 cosine neighbours, sparse 100,000 x 50,000 with 30 entries a row"
    versus(work, ours, "sparse_dot_topn", theirs, 2)


def mostly_zeros(daemon):
    x = scattered(4000, 5000, 200_000)
    x.data = np.ceil(x.data * 100)
    with pbdclient.connect(daemon.url, progress=False) as client:
        forms = client.put(x.toarray()), client.put(x)
        for method in "braycurtis", "cosine", "jaccard":
            dense, sparse = (
                timing(lambda h=held, m=method: client.dist(h, method=m).compute().release(), 0.3)
                for held in forms
            )
            work = f"{method} of a dense 4,000 x 5,000 that is 1% filled, over its time as sparse"
            bound(work, f"{dense / sparse:.1f} ({duration(dense)})", "2", dense <= 2 * sparse)


BENCHMARKS = [cosine_neighbours, mostly_zeros]
