"""Searches fitted samples that are kept on the workers, with scikit-learn's distances."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pbdclient._requests._session import Session, retried
from pbdclient.dataset import Dataset
from pbdclient.sklearn._metrics import BETWEEN_ZEROS, is_plain_braycurtis, split_signs, zero_rows
from pbdclient.sklearn._validation import Jobs, fetched

T = TypeVar("T")


class NeighbourLists:
    """Each query's neighbours, nearest first. An empty place holds NaN and the index `none`."""

    def __init__(self, distances: NDArray[Any], indices: NDArray[Any], none: int) -> None:
        self.distances, self.indices, self.none = distances, indices, none

    def add(self, queries: NDArray[np.bool_], samples: NDArray[Any], distance: float) -> None:
        """Offers these queries the same samples, which they lack."""
        rows = np.flatnonzero(queries & ~(self.distances[:, -1] < distance))
        self._merge(rows, np.broadcast_to(samples, (len(rows), len(samples))), distance)

    def add_selves(self) -> None:
        """Puts query i at 0 from sample i, whatever the metric makes of that pair."""
        own = np.arange(len(self.indices))[:, None]
        listed = self.indices == own
        self.distances[listed], self.indices[listed] = np.nan, self.none
        # A sample comes first unless it has a duplicate, so most lists need no sorting.
        unsorted = listed.any(axis=1) | (self.distances[:, 0] == 0)
        self._merge(np.flatnonzero(unsorted), own[unsorted], 0)
        for array, first in (self.distances, np.zeros(own.shape)), (self.indices, own):
            array[~unsorted] = np.hstack([first[~unsorted], array[~unsorted, :-1]])

    def drop_selves(self) -> None:
        """Takes sample i from the list of query i, or the last place from a list that lacks it."""
        dropped = self.indices == np.arange(len(self.indices))[:, None]
        dropped[:, -1] |= ~dropped.any(axis=1)
        self.distances = self.distances[~dropped].reshape(len(dropped), -1)
        self.indices = self.indices[~dropped].reshape(len(dropped), -1)

    def fill_with_nan(self) -> None:
        """Gives each empty place a sample that the query lacks, as scikit-learn stores those."""
        k = self.indices.shape[1]
        rows = np.flatnonzero(self.indices[:, -1] == self.none)
        offered = np.tile(np.arange(k + 1), (len(rows), 1))
        np.put_along_axis(offered, np.minimum(self.indices[rows], k), self.none, axis=1)
        self._merge(rows, offered[:, :k], np.nan)

    def _merge(self, rows: NDArray[Any], samples: NDArray[Any], distance: float) -> None:
        distances = np.hstack([self.distances[rows], np.full(samples.shape, distance)])
        indices = np.hstack([self.indices[rows], samples])
        kept = np.lexsort([indices, distances])[:, : self.indices.shape[1]]
        self.distances[rows] = np.take_along_axis(distances, kept, 1)
        self.indices[rows] = np.take_along_axis(indices, kept, 1)


class _Base:
    """The fitted points, and their copy on the workers, which a pickle or a new daemon lacks.
    Users' pickles hold this class's name.

    Where `queries` is None, each point is one, and is not its own neighbour.
    """

    def __init__(self, points: Any) -> None:
        self.points = points
        self._handle: Dataset | None = None
        self._connection: object = None
        self._signed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _Base, (fetched(self.points),)

    @cached_property
    def zero_rows(self) -> NDArray[np.bool_]:
        return zero_rows(self.points)

    @cached_property
    def has_negatives(self) -> bool:
        return bool(self.points.min() < 0)

    def nearest(self, queries: Any, k: int, options: dict[str, Any]) -> NeighbourLists:
        """With `queries` None, the list of a row of zeros may hold that row itself."""
        distances, indices = self._search(
            queries, options, lambda jobs, *operands: jobs.knn(*operands, k=k, **options)
        )
        found = NeighbourLists(_plain(distances), _plain(indices), len(self))
        if (distance := BETWEEN_ZEROS.get(options["method"])) is None:
            return found
        # pbd puts these pairs at NaN. Of equal distances, only the first k can count.
        zero = self.zero_rows if queries is None else zero_rows(queries)
        zero_samples = np.flatnonzero(self.zero_rows)[:k]
        if options["method"] == "cosine":
            found.add(zero, np.arange(min(k, len(self))), distance)
            found.add(~zero, zero_samples, distance)
        else:
            found.add(zero, zero_samples, distance)
        return found

    def within(self, queries: Any, radius: float, options: dict[str, Any]) -> NDArray[Any]:
        """Rows of (query, sample, distance), by query and then nearest first."""

        def search(jobs: Jobs, *operands: Any) -> NDArray[Any]:
            return jobs.radius(*operands, within=radius, **options).get()

        table = self._search(queries, options, search)
        if (distance := BETWEEN_ZEROS.get(options["method"])) is None or distance > radius:
            return table
        zero = self.zero_rows if queries is None else zero_rows(queries)
        if options["method"] == "cosine":
            pairs = np.vstack(
                [_pairs(zero, np.ones(len(self), bool)), _pairs(~zero, self.zero_rows)]
            )
        else:
            pairs = _pairs(zero, self.zero_rows)
        if queries is None:
            pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        if not len(pairs):
            return table
        table = np.vstack([table, np.column_stack([pairs, np.full(len(pairs), distance)])])
        return table[np.lexsort(table.T[[1, 2, 0]])]

    def __len__(self) -> int:
        return int(self.points.shape[0])

    def _search(self, queries: Any, options: dict[str, Any], search: Callable[..., T]) -> T:
        """Calls `search` with `Jobs`, the base on the workers, and any queries."""
        operands = [] if queries is None else [queries]
        signed = is_plain_braycurtis(options) and (
            self.has_negatives or any(each.min() < 0 for each in operands)
        )
        shown = split_signs if signed else lambda points: points
        if signed != self._signed:
            self._handle, self._signed = None, signed
        jobs = Jobs(self.points, queries)

        @retried
        def attempt(session: Session) -> T:
            if self._handle is None or self._connection is not session.connection:
                points = shown(self.points)
                self._handle = points if isinstance(points, Dataset) else jobs.put(points)
                self._connection = session.connection
            return search(jobs, self._handle, *map(shown, operands))

        return attempt(jobs._session())


def _plain(result: Any) -> NDArray[Any]:
    """A result without its labels. A frame's own values are read-only."""
    return result if isinstance(result, np.ndarray) else np.array(result, order="C")


def _pairs(queries: NDArray[np.bool_], samples: NDArray[np.bool_]) -> NDArray[Any]:
    """Each of these queries with each of these samples."""
    grids = np.meshgrid(np.flatnonzero(queries), np.flatnonzero(samples))
    return np.column_stack([grid.ravel() for grid in grids])
