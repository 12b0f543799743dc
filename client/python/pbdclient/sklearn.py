"""A graph of exact nearest neighbours, for scikit-learn's pipelines."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_scalar, validate_data

from pbdclient import _address
from pbdclient._session import Session, repeated
from pbdclient.dataset import Dataset
from pbdclient.errors import UsageError
from pbdclient.spatial import _shared_client

_METHODS = {"l1": "manhattan", "l2": "euclidean", "infinity": "maximum", "p": "minkowski"}
_OPTIONS = {"p": "p", "w": "weights", "V": "variances", "VI": "inverse_covariance"}
# Statistics taken from the data at hand would differ between `fit` and each `transform`.
_NEEDED = {"seuclidean": "V", "mahalanobis": "VI"}


class _Base:
    """The fitted points, and their copy on the cluster, which a pickle or a new daemon lacks."""

    def __init__(self, points: Any) -> None:
        self.points = points
        self._handle: Dataset | None = None
        self._connection: object = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Base, (self.points,)

    def nearest(self, *queries: Any, **options: Any) -> tuple[Any, Any]:
        client = _shared_client(_address.chosen_url(None), _address.home())

        @repeated
        def search(session: Session) -> tuple[Any, Any]:
            if self._handle is None or self._connection is not session.connection:
                self._handle, self._connection = client.put(self.points), session.connection
            return client.knn(self._handle, *queries, **options)

        return search(client._session())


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
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        if self.mode not in ("distance", "connectivity"):
            raise UsageError(f"mode is distance or connectivity, and not {self.mode!r}")
        self._options()
        self._base = _Base(self._checked(X, reset=True))
        self.n_samples_fit_ = self._n_features_out = self._base.points.shape[0]
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        queries = self._checked(X, reset=False)
        return self._graph(*self._base.nearest(queries, k=self._width(), **self._options()))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """As `fit` and `transform`, but each pair is computed once."""
        count, k = self.fit(X).n_samples_fit_, self._width()
        # Under russellrao a sample is not at 0 from itself.
        if k >= count or self.metric == "russellrao":
            return self.transform(X)
        distances, indices = self._base.nearest(k=k, **self._options())
        if np.isnan(distances).any():
            return self.transform(X)
        distances = np.column_stack([np.zeros(count), distances])
        indices = np.column_stack([np.arange(count), indices])
        # A sample comes first unless it has a duplicate.
        tied = distances[:, 1] == 0
        indices[tied] = np.take_along_axis(
            indices[tied], np.lexsort([indices[tied], distances[tied]]), 1
        )
        return self._graph(distances[:, :k], indices[:, :k])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        types = [np.float64, np.float32]
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=types, order="C")

    def _width(self) -> int:
        return self.n_neighbors + (self.mode == "distance")

    def _options(self) -> dict[str, Any]:
        if not isinstance(self.metric, str):
            raise UsageError(f"pbd's workers cannot call {self.metric!r}: give the metric by name")
        method, given = _METHODS.get(self.metric, self.metric), self.metric_params or {}
        if unknown := given.keys() - _OPTIONS.keys():
            raise UsageError(f"metric_params takes {', '.join(_OPTIONS)}, and not {unknown.pop()}")
        if method in _NEEDED and _NEEDED[method] not in given:
            raise UsageError(f"the metric {method} needs {_NEEDED[method]} in metric_params")
        options = {_OPTIONS[name]: value for name, value in given.items()}
        if method == "minkowski":
            options.setdefault("p", self.p)
        return options | {"method": method, "scipy": method == "canberra"}

    def _graph(self, distances: NDArray[Any], indices: NDArray[Any]) -> Any:
        found = indices < self.n_samples_fit_
        starts = np.concatenate([[0], np.cumsum(found.sum(axis=1))])
        values = distances[found] if self.mode == "distance" else np.ones(starts[-1])
        shape = len(indices), self.n_samples_fit_
        return csr_matrix((values.astype(float), indices[found], starts), shape)
