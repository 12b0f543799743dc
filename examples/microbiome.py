"""Places samples on three axes by their taxa, and tests whether a column of their data explains
how they differ. Writes axes.csv and permanova.csv."""

import sys

if len(sys.argv) != 4:
    sys.exit("Usage: python microbiome.py TABLE.biom SAMPLES.tsv COLUMN")

import pandas as pd

import pbdclient

table_path, samples_path, column = sys.argv[1:]
samples = pd.read_csv(samples_path, sep="," if samples_path.endswith(".csv") else "\t", index_col=0)

with pbdclient.connect() as c:
    counts = c.read(table_path).T  # the file has a column for each sample
    shares = counts / counts.sum(1, keepdims=True)
    distances = c.dist(shares, method="braycurtis")
    axes = c.pcoa(distances, k=3).coordinates.to_pandas()
    test = c.permanova(distances, samples[column], omit_missing=True)

axes.to_csv("axes.csv")
test.to_csv("permanova.csv")
print(test)
