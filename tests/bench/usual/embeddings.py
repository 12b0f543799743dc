"""examples/embeddings.py with pyarrow and FAISS's exact searches."""

import sys

import faiss
import numpy as np
import pyarrow.parquet

BLOCK = 4096


def read(path):
    column = pyarrow.parquet.read_table(path)["embedding"].combine_chunks()
    return column.flatten().to_numpy().reshape(len(column), -1)


def directions(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


vectors, queries = read(sys.argv[1]), read(sys.argv[2])
units, width = directions(vectors), vectors.shape[1]

# Each block is searched only among the rows up to its end, which halves the work.
index, is_kept = faiss.IndexFlatIP(width), np.ones(len(vectors), bool)
for start in range(0, len(vectors), BLOCK):
    block = units[start : start + BLOCK]
    index.add(block)
    limits, _, found = index.range_search(block, 0.98)
    rows = start + np.repeat(np.arange(len(block)), np.diff(limits.astype(int)))
    is_kept[rows[found < rows]] = False
kept = np.flatnonzero(is_kept)
distinct = vectors[kept]

kmeans = faiss.Kmeans(width, 100, niter=20, max_points_per_centroid=len(kept))
kmeans.train(distinct, init_centroids=distinct[:100])
clusters = kmeans.assign(distinct)[1]
nearest = faiss.knn(directions(queries), units[kept], 10, faiss.METRIC_INNER_PRODUCT)[1]
np.savez("embeddings.npz", kept=kept, clusters=clusters, nearest=kept[nearest])
