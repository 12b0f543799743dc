"""Checks the samples and metrics of estimators, and translates them for `Client`."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from pbdclient import _jobs
from pbdclient._all_kinds import AllKinds
from pbdclient._inputs import _labels
from pbdclient._schema import Array
from pbdclient.dataset import Dataset
from pbdclient.errors import InvalidError, UsageError
from pbdclient.spatial import _session_of

_METHODS = {"l1": "manhattan", "l2": "euclidean", "infinity": "maximum", "p": "minkowski"}
_METHODS["nan_euclidean"] = "euclidean"  # which leaves out missing values in the same way
_OPTIONS = {"p": "p", "w": "weights", "V": "variances", "VI": "inverse_covariance"}


def checked(estimator: Any, X: Any, *, reset: bool = True, **rules: Any) -> Any:
    """X as an array or CSR matrix of floats, or as a handle, whose values stay on the workers.

    This is `validate_data`, whose arguments the `rules` are: with `reset` it records the number and
    names of the features, and otherwise it compares them.
    """
    X = _jobs.computed(X)
    if not isinstance(X, Dataset):
        usual = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
        return validate_data(estimator, X, reset=reset, **(usual | rules))
    if X.ndim != 2 and not is_condensed(X):
        raise InvalidError(f"Expected 2D array, got a handle of shape {X.shape} instead.")
    if is_condensed(X) and not _takes_distances(estimator):
        raise UsageError('X holds distances: say metric="precomputed", or give the samples')
    count, least = sample_count(X), rules.get("ensure_min_samples", 1)
    if count < least:
        raise InvalidError(
            f"Found array with {count} sample(s) while a minimum of {least} is required by "
            f"{type(estimator).__name__}."
        )
    if X.dtype.kind == "f" and not is_condensed(X):
        _check_finite(X, rules.get("ensure_all_finite", True))
    validate_data(estimator, _features_of(X), reset=reset, skip_check_array=True)
    return X


def _takes_distances(estimator: Any) -> bool:
    """Ward's linkage does too, although scikit-learn lets it have no metric but euclidean."""
    metric, linkage = (getattr(estimator, name, None) for name in ("metric", "linkage"))
    return metric == "precomputed" or linkage == "ward"


def _check_finite(handle: Dataset, rule: bool | str) -> None:
    if not rule or np.isfinite(handle).all():
        return
    if rule != "allow-nan" and np.isnan(handle).any():
        raise InvalidError("Input X contains NaN.")
    if np.isinf(handle).any():
        raise InvalidError("Input X contains infinity.")


def fetched(X: Any) -> Any:
    """A handle's values as an array or a CSR matrix. Anything else stays as it is."""
    X = _jobs.computed(X)
    if not isinstance(X, Dataset):
        return X
    return X.entries().to_scipy().tocsr() if X.is_sparse and X.ndim == 2 else X.get()


def _features_of(handle: Dataset) -> Any:
    """No samples, with the handle's features."""
    if is_condensed(handle):
        return np.empty((0, sample_count(handle)))
    if names := _labels.decode(handle._array.dims[1]):
        try:
            import pandas
        except ImportError:
            pass
        else:
            return pandas.DataFrame(np.empty((0, len(names))), columns=names)
    return np.empty((0, handle.shape[1]))


def is_condensed(X: Any) -> bool:
    return isinstance(X, Dataset) and X._described.content == Array.CONDENSED


def sample_count(X: Any) -> int:
    return int(X._described.points[0].length if is_condensed(X) else X.shape[0])


class Jobs(AllKinds):
    """`Client`'s jobs, in the session of the first handle among the operands, or the shared one."""

    def __init__(self, *operands: Any) -> None:
        self._own_session = _session_of(operands)


def metric_options(
    metric: Any, p: float | None = None, metric_params: dict[str, Any] | None = None
) -> dict[str, Any]:
    """The options of `Client`'s methods for one of scikit-learn's metrics."""
    if not isinstance(metric, str):
        raise UsageError(f"pbd's workers cannot call {metric!r}: give the metric by name")
    if metric == "dot":
        raise UsageError("dot is no distance: Client.knn finds the greatest inner products")
    method, given = _METHODS.get(metric, metric), metric_params or {}
    if unknown := given.keys() - _OPTIONS.keys():
        raise UsageError(f"metric_params takes {', '.join(_OPTIONS)}, and not {unknown.pop()}")
    options = {_OPTIONS[name]: value for name, value in given.items()}
    if method == "minkowski":
        options.setdefault("p", 2 if p is None else p)
    return options | {"method": method, "scipy": method == "canberra"}
