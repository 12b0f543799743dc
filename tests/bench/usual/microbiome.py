"""examples/microbiome.py with scikit-bio. Bray-Curtis of shares is half their Manhattan distance,
which scikit-learn finds without making the table dense."""

import sys

import biom
import pandas as pd
from skbio import DistanceMatrix
from skbio.stats.distance import permanova
from skbio.stats.ordination import pcoa
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.preprocessing import normalize

table_path, samples_path, column = sys.argv[1:]
groups = pd.read_csv(samples_path, sep="\t", index_col=0)[column].dropna()
table = biom.load_table(table_path)
shares = normalize(table.matrix_data.T.tocsr(), "l1")
distances = DistanceMatrix(manhattan_distances(shares) / 2, table.ids(), validate=False)
# fsvd is a sketch, whose first three axes are right only if it is asked for more.
pcoa(distances, "fsvd", 10, seed=0).samples.iloc[:, :3].to_csv("axes.csv")
groups = groups[groups.index.isin(table.ids())]
test = permanova(distances.filter(groups.index), groups.to_numpy(), seed=0, engine="numba")
pd.DataFrame({"F": [test["test statistic"]], "p": [test["p-value"]]}).to_csv("permanova.csv")
