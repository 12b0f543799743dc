"""examples/single_cell.py with Scanpy, and scikit-learn's exact neighbours. It first runs on a few
cells, so that Numba compiles, and writes the seconds of that to uncounted.txt."""

import sys
import time
from pathlib import Path

import numpy as np
import scanpy as sc
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.sparsefuncs import mean_variance_axis


def analyse(data):
    data.obs["row"] = np.arange(len(data))
    sc.pp.filter_cells(data, min_genes=200)
    sc.pp.filter_genes(data, min_cells=3)
    sc.pp.normalize_total(data, target_sum=1e4)
    sc.pp.log1p(data)
    data = data[:, np.sort(np.argsort(mean_variance_axis(data.X, 0)[1])[-2000:])].copy()
    data.X = data.X.toarray()
    sc.pp.scale(data)
    coordinates = sc.pp.pca(data.X, 50, svd_solver="covariance_eigh")
    neighbours = NearestNeighbors(n_neighbors=15).fit(coordinates).kneighbors()[1]
    np.savez("cells.npz", cells=data.obs["row"], coordinates=coordinates, neighbours=neighbours)


start = time.perf_counter()
analyse(sc.read_h5ad(sys.argv[1], backed="r")[:200].to_memory())
Path("uncounted.txt").write_text(str(time.perf_counter() - start))
analyse(sc.read_h5ad(sys.argv[1]))
