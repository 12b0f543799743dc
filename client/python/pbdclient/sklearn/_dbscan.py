"""Clusters of samples that have many others within a radius."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn import cluster

from pbdclient import _jobs
from pbdclient.dataset import Dataset
from pbdclient.sklearn._metrics import for_clustering, options_of
from pbdclient.sklearn._validation import Jobs, checked, fetched, is_condensed, sample_count


class DBSCAN(cluster.DBSCAN):  # type: ignore[misc]
    """sklearn.cluster.DBSCAN, with the same labels, in memory that does not grow with `eps` unless
    the samples have weights. `algorithm`, `leaf_size` and `n_jobs` have no effect."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "DBSCAN":
        """Clusters X, and sets `labels_`, `core_sample_indices_` and `components_`."""
        self._validate_params()
        options, X = options_of(self), _jobs.computed(X)
        if self.metric == "precomputed" and not isinstance(X, Dataset):
            # One pass over these distances is all the work, and sending them would be another.
            super().fit(X, sample_weight=fetched(sample_weight))
            return self
        X = checked(self, X)
        points = for_clustering(X, options)
        if sample_weight is None:
            self.labels_, cores = self._by_count(points, options)
        else:
            self.labels_, cores = self._by_weight(points, options, fetched(sample_weight))
        self.core_sample_indices_ = cores
        self.components_ = None if is_condensed(X) else _jobs.computed(X[cores])
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: fetched(value) for name, value in super().__getstate__().items()}

    def _by_count(self, points: Any, options: dict[str, Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        found = Jobs(points).dbscan(points, self.eps, min_samples=self.min_samples, **options)
        clusters, cores = found.clusters.get(), np.flatnonzero(found.is_core.get())
        # scikit-learn numbers the clusters by their first core samples. Noise takes the last place.
        _, first_cores = np.unique(clusters[cores], return_index=True)
        numbers = np.append(first_cores.argsort().argsort(), -1)
        return numbers[clusters], cores

    def _by_weight(
        self, points: Any, options: dict[str, Any], weights: Any
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The workers find the neighbourhoods, and scikit-learn weighs and joins them."""
        pairs = Jobs(points).radius(points, within=self.eps, **options).get()[:, :2]
        count = sample_count(points)
        rows, columns = np.hstack([pairs.T.astype(np.intp), np.tile(np.arange(count), (2, 1))])
        graph = csr_matrix((np.ones(len(rows)), (rows, columns)), (count, count))
        found = cluster.DBSCAN(1, min_samples=self.min_samples, metric="precomputed")
        found.fit(graph, sample_weight=weights)
        return found.labels_, found.core_sample_indices_
