"""Hierarchical clustering's whole trip, from a matrix in R to an hclust object."""

from bench import versus
from bench.r import numbers
from harness import rpackage


def compare(daemon, method):
    code = f"""
    x <- points(10000, 50)
    once <- function(work) system.time(work)[["elapsed"]]
    ours <- timing(tree <- pbdclient::pbd_hclust(x, "{method}"))
    distances <- once(d <- dist(x))
    in_stats <- once(theirs <- stats::hclust(d, "{method}"))
    stopifnot(identical(tree$merge, theirs$merge))
    c(ours, distances + c(in_stats, once(fastcluster::hclust(d, "{method}"))))
    """
    ours, stats, fastcluster = numbers(code, rpackage.install(daemon))
    versus(f"R pbd_hclust, {method}, 10,000 x 50", ours, "hclust(dist())", stats, 10)
    versus("The same", ours, "fastcluster's hclust(dist())", fastcluster)


def average(daemon):
    compare(daemon, "average")


def complete(daemon):
    compare(daemon, "complete")


BENCHMARKS = [average, complete]
