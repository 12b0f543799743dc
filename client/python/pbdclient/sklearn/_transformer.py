"""A graph of exact nearest neighbours, for scikit-learn's pipelines."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_scalar

from pbdclient.errors import UsageError
from pbdclient.sklearn._metrics import options_of
from pbdclient.sklearn._search import _Base
from pbdclient.sklearn._validation import checked


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns samples into the sparse graph of their nearest neighbours among the fitted ones.

    The arguments and the graph are those of sklearn.neighbors.KNeighborsTransformer. So in the mode
    "distance" a row has `n_neighbors` + 1 entries, nearest first, and zeros are stored.
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.p = p
        self.metric_params = metric_params

    def fit(self, X: Any, y: Any = None) -> "KNeighborsTransformer":
        """Keeps X as the samples among which neighbours are sought."""
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        if self.mode not in ("distance", "connectivity"):
            raise UsageError(f"mode is distance or connectivity, and not {self.mode!r}")
        if options_of(self)["method"] == "precomputed":
            raise UsageError("the transformer takes points: NearestNeighbors takes distances")
        self._base = _Base(self._checked(X, reset=True))
        self.n_samples_fit_ = self._n_features_out = self._base.points.shape[0]
        return self

    def transform(self, X: Any) -> Any:
        """A sparse matrix with a row for each sample of X, and an entry for each neighbour."""
        check_is_fitted(self)
        return self._graph(self._checked(X, reset=False))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """As `fit` and `transform`, but each pair is computed once."""
        self.fit(X)
        return self._graph(self._base.points, once=self._width() < self.n_samples_fit_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        return checked(self, X, reset=reset, order="C")

    def _width(self) -> int:
        return self.n_neighbors + (self.mode == "distance")

    def _graph(self, queries: Any, once: bool = False) -> Any:
        count, k = self.n_samples_fit_, self._width()
        fitted = queries is self._base.points and self._has_zero_diagonal()
        found = self._base.nearest(None if once and fitted else queries, k, options_of(self))
        if fitted:
            found.add_selves()
        found.fill_with_nan()
        indices = found.indices.ravel()
        values = found.distances.ravel() if self.mode == "distance" else np.ones(len(indices))
        starts = np.arange(0, len(indices) + 1, k)
        return csr_matrix((values.astype(float), indices, starts), (queries.shape[0], count))

    def _has_zero_diagonal(self) -> bool:
        """Whether scikit-learn puts each fitted sample at 0 from itself."""
        if self.metric == "cosine" and issparse(self._base.points):
            return not self._base.zero_rows.any()
        return self.metric != "russellrao"
