"""Clusters from a cut of the tree of merges."""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from sklearn import cluster

from pbdclient.dataset import Dataset
from pbdclient.errors import InvalidError, UsageError
from pbdclient.hierarchy import linkage
from pbdclient.sklearn._metrics import zero_rows
from pbdclient.sklearn._validation import checked, metric_options, sample_count
from pbdclient.spatial import squareform


class AgglomerativeClustering(cluster.AgglomerativeClustering):  # type: ignore[misc]
    """sklearn.cluster.AgglomerativeClustering, without a `connectivity`. The whole tree is always
    built, and `memory` has no effect."""

    def fit(self, X: Any, y: Any = None) -> "AgglomerativeClustering":
        """Builds the tree of X and cuts it, which sets `children_` and `labels_`."""
        self._check_arguments()
        is_given = self.metric == "precomputed"
        X = checked(self, X, ensure_min_samples=2, accept_sparse=False if is_given else "csr")
        count = sample_count(X)
        if self.n_clusters is not None and self.n_clusters > count:
            raise InvalidError(
                f"Cannot extract more clusters than samples: {self.n_clusters} clusters were given "
                f"for a tree with {count} leaves."
            )
        tree = self._tree(X)
        self.children_, self.n_leaves_ = tree[:, :2].astype(np.intp), count
        self.n_connected_components_, self.n_clusters_ = 1, self.n_clusters
        if self.compute_distances or self.distance_threshold is not None:
            self.distances_ = tree[:, 2]
        if self.distance_threshold is not None:
            self.n_clusters_ = 1 + np.count_nonzero(self.distances_ >= self.distance_threshold)
        self.labels_ = _cut(self.children_, self.n_clusters_)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "precomputed"
        return tags

    def _check_arguments(self) -> None:
        self._validate_params()
        if self.connectivity is not None:
            raise UsageError(
                "pbd merges any two clusters, and takes no connectivity: leave it out, or use "
                "sklearn.cluster.AgglomerativeClustering"
            )
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise UsageError(
                "Exactly one of n_clusters and distance_threshold has to be set, and the other "
                "needs to be None."
            )
        if self.distance_threshold is not None and not self.compute_full_tree:
            raise UsageError("compute_full_tree must be True if distance_threshold is set.")
        if self.linkage == "ward" and self.metric not in ("euclidean", "l2"):
            raise UsageError(
                f"{self.metric} was provided as metric. Ward can only work with euclidean "
                "distances."
            )

    def _tree(self, X: Any) -> NDArray[np.float64]:
        if self.metric == "precomputed" and X.ndim == 2:
            if X.shape[0] != X.shape[1]:
                raise InvalidError(
                    f"Distance matrix should be square, got matrix of shape {X.shape}"
                )
            # scikit-learn reads only the upper triangle, and that is half as much to send.
            X = X if isinstance(X, Dataset) else squareform(X, checks=False)
        if self.metric == "cosine" and X.ndim == 2 and zero_rows(X).any():
            raise InvalidError("Cosine affinity cannot be used when X contains zero vectors")
        return linkage(X, self.linkage, metric_options(self.metric)["method"])


def _cut(children: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """Each leaf's cluster, once the last `count` - 1 merges are undone."""
    leaves = len(children) + 1
    kept, undone = np.split(children, [leaves - count])
    # scikit-learn numbers the clusters by their places in a heap, whose top is the latest merge.
    roots = [2 - 2 * leaves]
    for left, right in (-undone[::-1]).tolist():
        heapq.heappush(roots, left)
        heapq.heappushpop(roots, right)
    edges = leaves + np.arange(kept.size) // 2, kept.ravel()
    forest = csr_matrix((np.ones(kept.size), edges), [leaves + len(kept)] * 2)
    _, subtrees = connected_components(forest, directed=False)
    labels: NDArray[np.intp] = subtrees[np.negative(roots)].argsort()[subtrees[:leaves]]
    return labels
