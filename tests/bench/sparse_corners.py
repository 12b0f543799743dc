"""Distances whose time should follow the entries that two rows share."""

import os

import numpy as np
import scipy.sparse
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn

import pbdclient
from bench import bound, duration, timing, versus
from bench.groups import scattered


def words(documents, vocabulary, length):
    """Weights of words whose frequencies follow Zipf's law."""
    rng = np.random.default_rng(0)
    chances = 1 / (np.arange(vocabulary) + 10)
    chosen = rng.choice(vocabulary, documents * length, p=chances / chances.sum())
    places = np.repeat(np.arange(documents), length), rng.permutation(vocabulary)[chosen]
    return scipy.sparse.csr_array((rng.random(len(chosen)), places), (documents, vocabulary))


def time_neighbours(daemon, x, k=10):
    with pbdclient.connect(daemon.url, progress=False) as client:
        held = client.put(x)
        return timing(lambda: client.knn(held, k=k, method="cosine"))


def compare_neighbours(daemon, x, what, k=10):
    ours = time_neighbours(daemon, x, k)
    unit = scipy.sparse.csr_matrix(normalize(x))
    turned, threads = unit.T.tocsr(), len(os.sched_getaffinity(0))
    theirs = timing(lambda: sp_matmul_topn(unit, turned, k + 1, sort=True, n_threads=threads))
    versus(f"{k} cosine neighbours, {what}", ours, "sparse_dot_topn", theirs, 2)


def cosine_neighbours(daemon):
    x = scattered(100_000, 50_000, 3_000_000)
    compare_neighbours(daemon, x, "sparse 100,000 x 50,000 with 30 entries a row")


def word_neighbours(daemon):
    compare_neighbours(daemon, words(30_000, 100_000, 50), "30,000 documents of 50 words")


def neighbours_growth(daemon):
    small, large = (
        time_neighbours(daemon, scattered(rows, rows // 2, 30 * rows))
        for rows in (100_000, 300_000)
    )
    work = "cosine neighbours at 9 times the pairs, of which 3 times as many share a column"
    bound(work, f"{large / small:.1f} ({duration(large)})", "4.5", large <= 4.5 * small)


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


BENCHMARKS = [cosine_neighbours, word_neighbours, neighbours_growth, mostly_zeros]
