"""Divides the rows of a table into 20 clusters by Ward's method, and writes clusters.npy."""

import sys

if len(sys.argv) != 2:
    sys.exit("Usage: python ward.py TABLE.csv")

import numpy as np

import pbdclient

with pbdclient.connect() as c:
    table = c.read(sys.argv[1])
    scores = (table - np.nanmean(table, 0)) / np.nanstd(table, 0)
    tree = c.hclust(scores, "ward")
    clusters = c.hclust(tree, k=20).get()

np.save("clusters.npy", clusters)
print("Rows in each cluster:", np.bincount(clusters))
