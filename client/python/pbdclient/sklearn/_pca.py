"""Principal components, as scikit-learn's estimator."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import decomposition
from sklearn.utils.validation import check_is_fitted

from pbdclient import _jobs
from pbdclient._schema import Job, Pca
from pbdclient.errors import InvalidError
from pbdclient.sklearn._validation import Jobs, checked, fetched

# In the search for a share of the variance: the longest side whose variances are all found at once,
# the components of the first try, and the factor to the next.
_SHORT_SIDE, _FIRST_TRY, _GROWTH = 1024, 64, 4


class _Outcome(NamedTuple):
    coordinates: NDArray[Any]
    variances: NDArray[Any]
    components: NDArray[Any]
    centre: NDArray[Any]
    scale: NDArray[Any]
    total: NDArray[Any]


def _fetch(inputs: list[Any], count: int, **fields: Any) -> list[NDArray[Any]]:
    results = _jobs.fetch_all(Jobs(*inputs)._session(), Job(pca=Pca(**fields)), inputs, count)
    return [values for _, values in results]


def _run(X: Any, **fields: Any) -> _Outcome:
    return _Outcome(*_fetch([X], len(_Outcome._fields), **fields))


def _explaining(X: Any, share: float) -> tuple[_Outcome, int]:
    """An outcome, and how many of its components it takes to explain more than this share."""
    most = min(X.shape)
    is_short = most <= _SHORT_SIDE
    k = most if is_short and most == X.shape[1] else min(most, _FIRST_TRY)
    while True:
        found = _run(X, k=k, all_variances=is_short, no_coordinates=True)
        too_few = np.count_nonzero(found.variances.cumsum() <= share * found.total)
        needed = min(most, int(too_few) + 1) if found.total > 0 else 1
        if needed <= k:
            return found, needed
        k = needed if is_short else min(most, _GROWTH * k)


def _most_likely(X: Any) -> tuple[_Outcome, int]:
    """Minka's estimate, which scikit-learn makes from all the variances."""
    from sklearn.decomposition._pca import _infer_dimension

    if X.shape[0] < X.shape[1]:
        raise InvalidError("n_components='mle' is only supported if n_samples >= n_features")
    found = _run(X, no_coordinates=True)
    return found, int(_infer_dimension(found.variances, X.shape[0]))


class PCA(decomposition.PCA):  # type: ignore[misc]
    """Principal components, with the arguments and attributes of sklearn.decomposition.PCA.

    X may also be a handle, and may be sparse whatever `n_components` is. The components have always
    converged, so `svd_solver`, the solvers' options, `random_state` and `copy` change nothing.
    """

    def fit(self, X: Any, y: Any = None) -> "PCA":
        """Finds the principal components of X."""
        self._fit_to(X, wants_coordinates=False)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[Any]:
        """Finds the principal components of X, and returns its coordinates on them."""
        X, coordinates = self._fit_to(X, wants_coordinates=True)
        is_complete = coordinates.shape[1] == self.n_components_
        return self._whitened(coordinates if is_complete else self._coordinates_of(X))

    def transform(self, X: Any) -> NDArray[Any]:
        """The coordinates of X on the fitted components."""
        check_is_fitted(self)
        return self._whitened(self._coordinates_of(self._checked(X, reset=False)))

    def inverse_transform(self, X: Any) -> NDArray[Any]:
        """The samples that have the coordinates X. This runs in the caller's process."""
        return np.asarray(super().inverse_transform(fetched(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.array_api_support = True, False
        return tags

    def _checked(self, X: Any, **rules: Any) -> Any:
        """The job names the place of a value that is not finite."""
        return checked(self, X, accept_sparse=("csr", "csc"), ensure_all_finite=False, **rules)

    def _fit_to(self, X: Any, wants_coordinates: bool) -> tuple[Any, NDArray[Any]]:
        """X as it was checked, and those of its coordinates that the job has given."""
        self._validate_params()
        X = self._checked(X, ensure_min_samples=2)
        most = min(X.shape)
        k = most if self.n_components is None else self.n_components
        if k == "mle":
            found, k = _most_likely(X)
        elif not isinstance(k, Integral):
            found, k = _explaining(X, k)
        elif int(k) > most:
            raise InvalidError(
                f"n_components={k} must be between 0 and min(n_samples, n_features)={most}"
            )
        else:
            found = _run(X, k=max(1, int(k)), no_coordinates=not (wants_coordinates and k))
        self._keep(found, int(k), X.shape)
        return X, found.coordinates

    def _keep(self, found: _Outcome, k: int, shape: tuple[int, int]) -> None:
        dtype, variances, total = found.components.dtype, found.variances[:k], float(found.total)
        self.n_samples_, self.n_components_ = shape[0], k
        self.components_, self.mean_ = found.components[:k].copy(), found.centre.astype(dtype)
        self.explained_variance_ = variances.astype(dtype)
        self.explained_variance_ratio_ = (variances / (total or np.nan)).astype(dtype)
        self.singular_values_ = np.sqrt(variances * (shape[0] - 1)).astype(dtype)
        others = min(shape) - k
        self.noise_variance_ = dtype.type(max(0, total - variances.sum()) / others if others else 0)
        # In f32, the mean is too coarse a centre for data that lies far from the origin.
        self._mean_rounding = found.centre - self.mean_

    def _coordinates_of(self, X: Any) -> NDArray[Any]:
        centre = self.mean_ + self._mean_rounding
        return _fetch([X, self.components_, centre, np.ones_like(centre)], 1, transforms=True)[0]

    def _whitened(self, coordinates: NDArray[Any]) -> NDArray[Any]:
        """Along an axis without variance, the coordinates are 0."""
        if self.whiten:
            deviations = np.sqrt(self.explained_variance_)
            coordinates /= np.where(deviations > 0, deviations, np.inf)
        return coordinates
