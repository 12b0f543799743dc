"""The searches for exact neighbours."""

from typing import Any

from pbdclient._kinds import BaseClient
from pbdclient._schema import Job, Neighbours
from pbdclient.dataset import Dataset


class NeighbourMethods(BaseClient):
    def knn(self, x: Any, queries: Any = None, *, k: int, **options: Any) -> tuple[Any, Any]:
        """The distances and indices of the `k` rows of `x` that are nearest to each query.

        Both are arrays with a row for each query, or frames if the queries have labels. Without
        `queries`, each row of `x` is one, and is not its own neighbour. A query with too few
        distances that are not NaN gets NaN and `len(x)`. The options are those of `dist`'s metric.
        An `x` that is a result of `dist`, or with method="precomputed" a condensed vector or a
        symmetric matrix, is searched by those distances, and takes no queries.
        """
        job = Job(neighbours=Neighbours(k=k, form=Neighbours.ARRAYS))
        distances, indices = self._fetch(job, [x, queries], options, 2)
        return distances, indices

    def knn_table(self, x: Any, queries: Any = None, *, k: int, **options: Any) -> Dataset:
        """As `knn`, but returns a handle to a table of query, neighbour and distance."""
        return self._run(Job(neighbours=Neighbours(k=k)), [x, queries], options)[0]

    def radius(self, x: Any, queries: Any = None, *, within: float, **options: Any) -> Dataset:
        """Finds all rows of `x` at a distance of `within` or less from each query. It returns a
        handle to a table with the columns query, neighbour and distance."""
        return self._run(Job(neighbours=Neighbours(radius=within)), [x, queries], options)[0]
