"""Hierarchical clustering, HDBSCAN and DBSCAN."""

from typing import Any, Literal, NamedTuple

from pbdclient._kinds import BaseClient, choice
from pbdclient._schema import Dbscan, Hclust, Hdbscan, Job
from pbdclient.dataset import Dataset
from pbdclient.errors import UsageError

LINKAGES = {name.lower(): name for name, _ in Hclust.Linkage.items()}


class HdbscanResult(NamedTuple):
    """Handles. All but the tree are vectors with an element for each point."""

    clusters: Dataset  # from 0, or -1 for noise
    probabilities: Dataset  # of belonging to that cluster
    tree: Dataset  # of single linkage under mutual reachability
    core_distances: Dataset
    outlier_scores: Dataset  # GLOSH
    stabilities: Dataset  # of the point's cluster, or 0 for noise


class DbscanResult(NamedTuple):
    """Handles to vectors with an element for each point."""

    clusters: Dataset  # from 0, or -1 for noise
    is_core: Dataset


class ClusteringMethods(BaseClient):
    """`x` is points, a result of `dist`, or with method="precomputed" a condensed vector or a
    symmetric matrix. The options are those of `dist`. Clusters are numbered by their first points.
    """

    def hclust(
        self,
        x: Any,
        linkage: str = "complete",
        *,
        k: int | None = None,
        height: float | None = None,
        **options: Any,
    ) -> Dataset:
        """The tree of the rows of `x`, as SciPy's linkage matrix; or each row's cluster, if the
        tree is cut into `k` clusters or at a `height`. An `x` that is a tree is only cut."""
        if k is not None and height is not None:
            raise UsageError("cut the tree either into k clusters or at a height, and not both")
        spec = Hclust(linkage=choice("linkage", linkage, LINKAGES), k=k, height=height)
        return self._run(Job(hclust=spec), [x], options)[0]

    def hdbscan(
        self,
        x: Any,
        min_size: int,
        *,
        min_samples: int | None = None,
        max_size: int | None = None,
        epsilon: float = 0.0,
        selection: Literal["eom", "leaf"] = "eom",
        allow_single: bool = False,
        alpha: float = 1.0,
        **options: Any,
    ) -> HdbscanResult:
        """Clusters of `min_size` rows or more, which may differ in density.

        A row's core distance reaches `min_samples` rows, itself among them; by default `min_size`.
        `selection` takes the most stable clusters of up to `max_size` rows, or the smallest. Those
        that part below `epsilon` stay together. With `allow_single`, there may be just one. `alpha`
        divides all distances but the core distances.

        The result is a named tuple of handles: `clusters`, `probabilities`, `tree`,
        `core_distances`, `outlier_scores` and `stabilities`.
        """
        for option, value in ("min_samples", min_samples), ("max_size", max_size):
            if value is not None and value < 1:
                raise UsageError(f"{option} must be 1 or more, and is {value}")
        spec = Hdbscan(
            min_size=min_size,
            min_samples=min_samples,
            max_size=max_size,
            epsilon=epsilon,
            leaves=choice("selection", selection, {"eom": False, "leaf": True}),
            allow_single=allow_single,
            alpha=alpha,
        )
        count = len(HdbscanResult._fields)
        return HdbscanResult(*self._run(Job(hdbscan=spec), [x], options, count))

    def dbscan(
        self, x: Any, within: float, *, min_samples: int = 5, **options: Any
    ) -> DbscanResult:
        """Clusters around the core rows: those with `min_samples` rows, themselves among them, at a
        distance of `within` or less.

        The result is a named tuple of the handles `clusters` and `is_core`.
        """
        job = Job(dbscan=Dbscan(radius=within, min_samples=min_samples))
        return DbscanResult(*self._run(job, [x], options, len(DbscanResult._fields)))
