"""k-means, as scikit-learn's estimator."""

import warnings
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from pbdclient import _jobs
from pbdclient._kinds.kmeans import job_of
from pbdclient.dataset import Dataset
from pbdclient.errors import InvalidError
from pbdclient.sklearn._validation import Jobs, checked

_RANDOM_STARTS = 10  # what n_init="auto" means without k-means++


class _Outcome(NamedTuple):
    labels: NDArray[Any]
    centres: NDArray[Any]
    squares: NDArray[Any]
    sizes: NDArray[Any]
    steps: NDArray[Any]
    converged: NDArray[Any]

    def inertia(self) -> float:
        return float(self.squares.sum())


def _weights_of(sample_weight: Any, count: int) -> Any:
    weights = _jobs.computed(sample_weight)
    if weights is None or isinstance(weights, Dataset):
        return weights
    if isinstance(weights, Real):
        return np.full(count, float(weights))
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (count,):
        raise InvalidError(f"sample_weight.shape == {weights.shape}, expected {(count,)}")
    return weights


def _run(X: Any, init: Any, sample_weight: Any, **fields: Any) -> _Outcome:
    weights = _weights_of(sample_weight, X.shape[0])
    job, inputs = job_of(X, init, weights, **fields)
    results = Jobs(*inputs)._fetch(job, inputs, {}, len(_Outcome._fields))
    return _Outcome(*map(np.array, results))


class KMeans(cluster.KMeans):  # type: ignore[misc]
    """Lloyd's k-means, with the arguments and attributes of sklearn.cluster.KMeans.

    X may also be a handle. From the same centres the steps are scikit-learn's, but a `random_state`
    draws other first centres than there. `algorithm`, `copy_x` and `verbose` change nothing.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "KMeans":
        """Clusters X, and sets `cluster_centers_`, `labels_` and `inertia_`."""
        self._validate_params()
        X = checked(self, X, ensure_all_finite=False)
        if X.shape[0] < self.n_clusters:
            raise InvalidError(f"n_samples={X.shape[0]} should be >= n_clusters={self.n_clusters}.")
        found = self._best_start(X, sample_weight)
        if (distinct := np.count_nonzero(found.sizes)) < self.n_clusters:
            warnings.warn(
                f"Number of distinct clusters ({distinct}) is below n_clusters "
                f"({self.n_clusters}): X may have too few distinct samples.",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.labels_, self.cluster_centers_ = found.labels, found.centres
        self.inertia_, self.n_iter_ = found.inertia(), int(found.steps)
        self._n_features_out = self.n_clusters
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The index of each sample's nearest centre."""
        return self._assigned(X, None).labels

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of squared distances from the samples to their nearest centres."""
        return -self._assigned(X, sample_weight).inertia()

    def transform(self, X: Any) -> NDArray[Any]:
        """Each sample's distance from each centre."""
        check_is_fitted(self)
        X = checked(self, X, reset=False)
        centres = self.cluster_centers_.astype(np.float32 if X.dtype == np.float32 else np.float64)
        return np.asarray(Jobs(X).dist(X, centres))

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[Any]:
        """Clusters X, and returns each sample's distance from each centre."""
        X = _jobs.computed(X)
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def _assigned(self, X: Any, sample_weight: Any) -> _Outcome:
        check_is_fitted(self)
        X = checked(self, X, reset=False, ensure_all_finite=False)
        return _run(X, self.cluster_centers_, sample_weight, max_steps=0)

    def _starts(self) -> int:
        is_drawn = isinstance(self.init, str) or callable(self.init)
        if self.n_init == "auto":
            is_plus_plus = isinstance(self.init, str) and self.init == "k-means++"
            return _RANDOM_STARTS if is_drawn and not is_plus_plus else 1
        if not is_drawn and self.n_init != 1:
            message = f"init holds the first centres, so there is one start, not {self.n_init}."
            warnings.warn(message, RuntimeWarning, stacklevel=4)
        return int(self.n_init) if is_drawn else 1

    def _best_start(self, X: Any, sample_weight: Any) -> _Outcome:
        random, starts = check_random_state(self.random_state), self._starts()
        fields = {"k": self.n_clusters, "max_steps": self.max_iter, "tolerance": self.tol}
        if isinstance(self.init, str):
            seed = int(random.randint(2**63, dtype=np.int64))
            return _run(X, self.init, sample_weight, seed=seed, starts=starts, **fields)

        def start() -> _Outcome:
            init = self.init
            centres = init(X, self.n_clusters, random_state=random) if callable(init) else init
            if not isinstance(centres := _jobs.computed(centres), Dataset):
                centres = check_array(centres, accept_sparse="csr", input_name="init")
            return _run(X, centres, sample_weight, **fields)

        return min((start() for _ in range(starts)), key=_Outcome.inertia)
