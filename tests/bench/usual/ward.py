"""examples/ward.py with Polars, NumPy and fastcluster."""

import sys

import fastcluster
import numpy as np
import polars
from scipy.cluster.hierarchy import fcluster

table = polars.read_csv(sys.argv[1]).to_numpy(order="c")
scores = (table - table.mean(0)) / table.std(0)
np.save("clusters.npy", fcluster(fastcluster.linkage(scores, "ward"), 20, "maxclust"))
