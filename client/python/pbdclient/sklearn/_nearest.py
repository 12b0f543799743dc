"""Exact searches for the nearest samples, and for those within a radius."""

import math
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import neighbors
from sklearn.utils.validation import check_is_fitted

from pbdclient.dataset import Dataset
from pbdclient.errors import InvalidError, UsageError
from pbdclient.sklearn._given import Given
from pbdclient.sklearn._metrics import BETWEEN_ZEROS, options_of
from pbdclient.sklearn._search import _Base
from pbdclient.sklearn._validation import checked, sample_count

_MINKOWSKI_NAMES = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


class NearestNeighbors(neighbors.NearestNeighbors):  # type: ignore[misc]
    """sklearn.neighbors.NearestNeighbors, whose fitted samples stay on the workers between calls.

    Neighbours always come nearest first, and ties go to the lower index. `algorithm`, `leaf_size`
    and `n_jobs` have no effect.
    """

    def fit(self, X: Any, y: Any = None) -> "NearestNeighbors":
        """Keeps X as the samples among which neighbours are sought."""
        self._validate_params()
        options, X = options_of(self), self._checked(X, reset=True)
        self._base = Given(X) if self.metric == "precomputed" else _Base(X)
        self.n_samples_fit_ = sample_count(X)
        self.effective_metric_ = self.metric
        self.effective_metric_params_ = dict(self.metric_params or {})
        if self.metric == "minkowski":
            weights = options.get("weights")
            name = _MINKOWSKI_NAMES.get(options["p"]) if weights is None else None
            self.effective_metric_ = name or self.metric
            self.effective_metric_params_ = {} if name else {"p": options["p"], "w": weights}
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and indices of each query's nearest samples. Without X, the queries are the
        fitted samples, and none is its own neighbour."""
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if not isinstance(k, Integral):
            raise TypeError(f"n_neighbors does not take {type(k)} value, enter integer value")
        queries = None if X is None else self._checked(X, reset=False)
        self._check_count(int(k), queries)
        distances, indices = self._nearest(queries, int(k))
        indices = indices.astype(np.intp, copy=False)
        return (distances.astype(float, copy=False), indices) if return_distance else indices

    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """As `kneighbors`, with an array for each query. `radius` may have a value for each."""
        check_is_fitted(self)
        if sort_results and not return_distance:
            raise UsageError("return_distance must be True if sort_results is True.")
        queries = None if X is None else self._checked(X, reset=False)
        count = self.n_samples_fit_ if queries is None else queries.shape[0]
        radii = np.broadcast_to(np.asarray(self.radius if radius is None else radius, float), count)
        table = self._base.within(queries, radii.max(), options_of(self))
        if np.ndim(radius):
            table = table[table[:, 2] <= radii[table[:, 0].astype(np.intp)].astype(table.dtype)]
        starts = np.searchsorted(table[:, 0].astype(np.intp), np.arange(count + 1))
        indices = _split(table[:, 1].astype(np.intp), starts)
        return (_split(table[:, 2].astype(float), starts), indices) if return_distance else indices

    def _checked(self, X: Any, reset: bool) -> Any:
        finite = "allow-nan" if self.metric == "nan_euclidean" else True
        if self.metric != "precomputed":
            X = checked(self, X, reset=reset, order="C", ensure_all_finite=finite)
        else:
            X = checked(self, X, reset=reset, ensure_non_negative=True)
        if not reset and isinstance(X, Dataset) and X.ndim != 2:
            raise InvalidError("condensed distances are no queries: fit them, and leave out X")
        return X

    def _check_count(self, k: int, queries: Any) -> None:
        if k < 1:
            raise UsageError(f"Expected n_neighbors > 0. Got {k}")
        count = self.n_samples_fit_
        if k + (queries is None) > count:
            relation, asked = ("<", count) if queries is None else ("<=", queries.shape[0])
            raise InvalidError(
                f"Expected n_neighbors {relation} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {count}, n_samples = {asked}"
            )

    def _nearest(self, queries: Any, k: int) -> tuple[NDArray[Any], NDArray[Any]]:
        base, options = self._base, options_of(self)
        if isinstance(base, Given):
            return base.nearest(queries, k)
        found = base.nearest(queries, k, options)
        has_zeros = self.metric in BETWEEN_ZEROS and base.zero_rows.any()
        if queries is None and (has_zeros or (found.indices[:, -1] == found.none).any()):
            # The samples that fill the gaps may include the query itself, which needs a place.
            found = base.nearest(base.points, k + 1, options)
            found.fill_with_nan()
            found.drop_selves()
        else:
            found.fill_with_nan()
        return found.distances, found.indices


def _split(values: NDArray[Any], starts: NDArray[Any]) -> NDArray[np.object_]:
    pieces = (values[begin:end] for begin, end in pairwise(starts.tolist()))
    return np.fromiter(pieces, object, len(starts) - 1)
