"""Finds 50 principal components of cells from their counts, and each cell's 15 nearest
neighbours. Writes cells.npz."""

import sys

if len(sys.argv) != 2:
    sys.exit("Usage: python single_cell.py COUNTS.h5ad")

import numpy as np

import pbdclient

with pbdclient.connect() as c:
    counts = c.read(sys.argv[1], labels=False)
    cells = np.flatnonzero((counts > 0).sum(1) >= 200)  # those with at least 200 genes
    counts = counts[cells]
    counts = counts[:, (counts > 0).sum(0) >= 3]  # the genes found in at least 3 cells
    levels = np.log1p(counts / counts.sum(1, keepdims=True) * 1e4).compute()
    variable = np.sort(np.argsort(levels.var(0))[-2000:])
    axes = c.pca(levels[:, variable], 50, scale=True)
    distances, neighbours = c.knn(axes.coordinates, k=15)
    cells, coordinates = cells.get(), axes.coordinates.get()

np.savez("cells.npz", cells=cells, coordinates=coordinates, neighbours=neighbours)
print(f"{len(neighbours)} cells; the components explain {axes.shares.sum():.1%} of the variance")
