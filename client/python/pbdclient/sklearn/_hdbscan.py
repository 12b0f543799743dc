"""Clusters that may differ in density, from the exact spanning tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import cluster
from sklearn.neighbors import BallTree, KDTree

from pbdclient import _jobs
from pbdclient._kinds.clustering import HdbscanResult
from pbdclient._schema import Dist, Job
from pbdclient.dataset import Dataset
from pbdclient.errors import InvalidError, UsageError
from pbdclient.sklearn._metrics import for_clustering, options_of
from pbdclient.sklearn._validation import Jobs, checked, fetched, sample_count

_INFINITE, _MISSING = -2, -3  # the labels of samples with such values
_MERGE = np.dtype(
    [("left_node", np.intp), ("right_node", np.intp), ("value", float), ("cluster_size", np.intp)]
)
_MEDOID_PAIRS = 1 << 24  # how many distances the search for a medoid holds at a time


class HDBSCAN(cluster.HDBSCAN):  # type: ignore[misc]
    """sklearn.cluster.HDBSCAN, whose clusters are numbered by their first samples.

    X is never changed. `copy`, `leaf_size` and `n_jobs` have no effect, and `algorithm` has none
    but on the meaning of `alpha`.
    """

    def fit(self, X: Any, y: Any = None) -> "HDBSCAN":
        """Clusters X, and sets `labels_` and `probabilities_`."""
        self._validate_params()
        options, is_given = options_of(self), self.metric == "precomputed"
        if is_given and self.store_centers:
            raise UsageError("Cannot store centers when using a precomputed distance matrix.")
        if is_given and issparse(X):
            super().fit(X.copy())  # the tree of a sparse graph is little work
            return self
        X = checked(self, X, ensure_all_finite=False)
        labels = np.zeros(sample_count(X), np.intp) if is_given else _outlier_labels(X)
        finite = np.flatnonzero(labels == 0)
        self._check_count(len(finite))
        if len(finite) < len(labels):
            X = _jobs.computed(X[finite])
        points = for_clustering(X, options)
        found, scale = self._cluster(points, options, self._alpha_spares_cores(X))
        clusters, strengths = found.clusters.get(), found.probabilities.get()
        self.probabilities_ = np.where(labels == _MISSING, np.nan, 0.0)
        self.probabilities_[finite] = strengths
        self._single_linkage_tree_ = _merges(found.tree.get(), scale, labels == 0)
        labels[finite] = clusters
        self.labels_ = labels
        if self.store_centers:
            self._store_centers(X, points, clusters, strengths, options)
        return self

    def _least_samples(self) -> int:
        return int(self.min_cluster_size if self.min_samples is None else self.min_samples)

    def _check_count(self, count: int) -> None:
        if count == 1:
            raise InvalidError("n_samples=1 while HDBSCAN requires more than one sample")
        if self._least_samples() > count:
            raise InvalidError(
                f"min_samples ({self._least_samples()}) must be at most the number of samples in X "
                f"({count})"
            )

    def _alpha_spares_cores(self, X: Any) -> bool:
        """scikit-learn's trees divide all but the core distances by `alpha`, and its brute force
        divides all."""
        is_sparse = X.is_sparse if isinstance(X, Dataset) else issparse(X)
        suits_trees = self.metric in (*KDTree.valid_metrics, *BallTree.valid_metrics)
        return self.algorithm != "brute" and suits_trees and not is_sparse

    def _cluster(
        self, points: Any, options: dict[str, Any], spares_cores: bool
    ) -> tuple[HdbscanResult, float]:
        """The result, and what its heights are still to be divided by."""
        scale = 1 if spares_cores else self.alpha
        found = Jobs(points).hdbscan(
            points,
            self.min_cluster_size,
            min_samples=self._least_samples(),
            alpha=self.alpha / scale,
            max_size=self.max_cluster_size,
            epsilon=self.cluster_selection_epsilon * scale,
            selection=self.cluster_selection_method,
            allow_single=bool(self.allow_single_cluster),
            **options,
        )
        return found, scale

    def _store_centers(
        self,
        X: Any,
        points: Any,
        clusters: NDArray[Any],
        strengths: NDArray[Any],
        options: dict[str, Any],
    ) -> None:
        members = [np.flatnonzero(clusters == each) for each in range(clusters.max() + 1)]
        if self.store_centers != "medoid":
            means = [strengths[rows] / strengths[rows].sum() @ X[rows] for rows in members]
            self.centroids_ = np.reshape([np.asarray(each) for each in means], (-1, X.shape[1]))
        if self.store_centers != "centroid":
            rows = [each[_medoid(points[each], strengths[each], options)] for each in members]
            medoids = fetched(X[np.array(rows, np.intp)])
            self.medoids_ = (medoids.toarray() if issparse(medoids) else medoids).astype(float)


def _outlier_labels(X: Any) -> NDArray[np.intp]:
    """0 for a finite sample. As in scikit-learn, the sum of any other says what it is."""
    with np.errstate(invalid="ignore", over="ignore"):
        sums = np.asarray(X.sum(axis=1)).ravel()
    return np.select([np.isnan(sums), np.isinf(sums)], [_MISSING, _INFINITE], 0).astype(np.intp)


def _distances(jobs: Jobs, operands: list[Any], options: dict[str, Any]) -> Dataset:
    return jobs._run(Job(dist=Dist(form=Dist.SQUARE)), operands, options)[0]


def _medoid(members: Any, strengths: NDArray[Any], options: dict[str, Any]) -> int:
    """The member with the least weighted sum of distances to the others."""
    members = _jobs.computed(members)
    jobs, step = Jobs(members), max(1, _MEDOID_PAIRS // len(strengths))
    sums = [
        np.asarray(_distances(jobs, [members[at : at + step], members], options) @ strengths)
        for at in range(0, len(strengths), step)
    ]
    return int(np.concatenate(sums).argmin())


def _merges(tree: NDArray[Any], scale: float, is_finite: NDArray[np.bool_]) -> NDArray[Any]:
    """The tree as `dbscan_clustering` reads it. Samples that are not finite join it at infinity."""
    count, left_out = len(is_finite), np.flatnonzero(~is_finite)
    nodes = np.append(np.flatnonzero(is_finite), count + np.arange(len(tree)))
    merges = np.empty(count - 1, _MERGE)
    own, added = merges[: len(tree)], merges[len(tree) :]
    own["left_node"], own["right_node"] = nodes[tree[:, :2].astype(np.intp)].T
    own["value"], own["cluster_size"] = tree[:, 2] / scale, tree[:, 3]
    steps = np.arange(len(left_out))
    added["left_node"], added["right_node"] = left_out, nodes[-1] + steps
    added["value"], added["cluster_size"] = np.inf, len(tree) + 2 + steps
    return merges
