"""Silhouettes, which say how well groups of points are separated."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pbdclient import _jobs
from pbdclient._kinds import BaseClient
from pbdclient._requests._remote import RemoteArray
from pbdclient._schema import Job, Silhouette
from pbdclient.errors import InvalidError


class SilhouetteResult(NamedTuple):
    """The vectors have an element for each point, and are series if the points have labels."""

    widths: Any  # from -1 to 1
    neighbours: Any  # the other group that is nearest on average
    score: float  # the mean width


class SilhouetteMethods(BaseClient):
    def silhouette(self, x: Any, groups: Any, **options: Any) -> SilhouetteResult:
        """How much nearer each row of `x` is to its own group than to the nearest other.

        `x` is points, a result of `dist`, or with method="precomputed" a condensed vector or a
        symmetric matrix. `groups` has a number or a name for each row, and may be the clusters of
        another job, whose noise is then one group. The options are those of `dist`'s metric.

        The result is a named tuple of `widths`, `neighbours` and `score`, which is the mean width.
        """
        numbers, names = _numbered(groups)
        job, count = Job(silhouette=Silhouette()), len(SilhouetteResult._fields)
        widths, neighbours, score = self._fetch(job, [x, numbers], options, count)
        if names is not None:
            neighbours = _like(neighbours, names[np.asarray(neighbours)])
        return SilhouetteResult(widths, neighbours, float(score))


def _numbered(groups: Any) -> tuple[Any, NDArray[Any] | None]:
    """The groups as the daemon takes them, and the name of each number unless they are a handle."""
    if isinstance(groups, RemoteArray | _jobs.Deferred):
        return groups, None
    values = np.asarray(groups)
    if values.ndim not in (1, 2) or values.size != len(values):
        raise InvalidError(f"the groups must be a vector, and their shape is {values.shape}")
    values = values.ravel()
    if (missing := _missing(groups, values)).any():
        raise InvalidError(
            f"the group of point {missing.argmax() + 1} (counting from 1) is missing: "
            "give it one, or leave it out"
        )
    try:
        names, numbers = np.unique(values, return_inverse=True)
    except TypeError:
        raise InvalidError("the groups must be all numbers or all names") from None
    return _like(groups, numbers), names


def _missing(groups: Any, values: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype.kind in "US" and not isinstance(groups, np.ndarray):
        values = np.asarray(groups, object).ravel()  # NumPy has spelt out a NaN among names
    if pandas := sys.modules.get("pandas"):
        return np.asarray(pandas.isna(values))
    return np.asarray((values != values) | (values == None))  # noqa: E711


def _like(model: Any, values: NDArray[Any]) -> Any:
    """The values, as a series with the index of `model` if that has one."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(model, pandas.Series | pandas.DataFrame):
        return pandas.Series(values, model.index)
    return values
