"""Drops the near duplicates among embeddings, divides the rest into 100 clusters, and finds the 10
rows of the file that are nearest to each query. Writes embeddings.npz."""

import sys

if len(sys.argv) != 3:
    sys.exit("Usage: python embeddings.py EMBEDDINGS.parquet QUERIES.parquet")

import numpy as np

import pbdclient

with pbdclient.connect() as c:
    vectors = c.read(sys.argv[1])
    queries = c.read(sys.argv[2])
    pairs = c.radius(vectors, within=0.02, method="cosine")  # row, neighbour, distance
    repeats = pairs[:, :2].max(1).astype(int)  # the later row of each pair
    kept = np.setdiff1d(c.arange(len(vectors)), repeats)
    distinct = vectors[kept].compute()
    clusters = c.kmeans(distinct, centres=distinct[:100], max_steps=20).clusters
    distances, nearest = c.knn(distinct, queries, k=10, method="cosine")
    kept, clusters = kept.get(), clusters.get()

np.savez("embeddings.npz", kept=kept, clusters=clusters, nearest=kept[nearest])
print(f"Kept {len(kept)} of {len(vectors)} embeddings")
