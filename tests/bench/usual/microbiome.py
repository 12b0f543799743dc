"""examples/microbiome.py with scikit-bio. Bray-Curtis of shares is half their Manhattan distance,
which scikit-learn finds from a sparse table far sooner than scikit-bio's beta_diversity does."""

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
pcoa(distances, "fsvd", 3, seed=0).samples.to_csv("axes.csv")
groups = groups[groups.index.isin(table.ids())]
test = permanova(distances.filter(groups.index), groups.to_numpy(), seed=0)
pd.DataFrame({"F": [test["test statistic"]], "p": [test["p-value"]]}).to_csv("permanova.csv")
