"""k-means."""

from typing import Any, NamedTuple

from pbdclient._kinds import BaseClient, choice
from pbdclient._schema import Job, Kmeans
from pbdclient.dataset import Dataset

_DRAWN = {"k-means++": Kmeans.PLUS_PLUS, "random": Kmeans.RANDOM}


class KmeansResult(NamedTuple):
    """Handles."""

    clusters: Dataset  # of each point, from 0
    centres: Dataset  # a row for each cluster
    squares: Dataset  # each cluster's weighted sum of squared distances from its centre
    sizes: Dataset  # each cluster's number of points
    steps: Dataset  # one number
    converged: Dataset  # one bool


def job_of(x: Any, init: Any, weights: Any, **fields: Any) -> tuple[Job, list[Any]]:
    """The job and its inputs. `init` names a way to draw the first centres, or holds them."""
    is_drawn = isinstance(init, str)
    way = choice("init", init, _DRAWN) if is_drawn else Kmeans.GIVEN
    spec = Kmeans(init=way, weighted=weights is not None, **fields)
    return Job(kmeans=spec), [x, weights] if is_drawn else [x, init, weights]


class KmeansMethods(BaseClient):
    def kmeans(
        self,
        x: Any,
        k: int | None = None,
        *,
        centres: Any = "k-means++",
        weights: Any = None,
        seed: int = 0,
        starts: int = 1,
        max_steps: int = 300,
        tolerance: float = 1e-4,
        **options: Any,
    ) -> KmeansResult:
        """`k` clusters of the rows of `x`, by Lloyd's iterations. `weights` has one for each row.

        The first `centres` are a matrix, or are drawn from the `seed` by "k-means++" or at
        "random". Of several `starts`, the one with the least sum of squares is kept. The steps end
        when no row changes its cluster, or when the centres' squared moves add up to at most
        `tolerance` times the mean variance of the columns. With no steps, rows are only assigned.

        The result is a named tuple of handles: `clusters`, `centres`, `squares`, `sizes`, `steps`
        and `converged`.
        """
        job, inputs = job_of(
            x,
            "k-means++" if centres is None else centres,
            weights,
            k=k,
            seed=seed,
            starts=starts,
            max_steps=max_steps,
            tolerance=tolerance,
        )
        return KmeansResult(*self._run(job, inputs, options, len(KmeansResult._fields)))
