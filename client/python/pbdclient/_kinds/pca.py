"""Principal components."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pbdclient._kinds import BaseClient
from pbdclient._schema import Job, Pca
from pbdclient.dataset import Dataset


class PcaResult(NamedTuple):
    coordinates: Dataset  # a row for each point
    eigenvalues: NDArray[np.float64]  # the variance along each axis, greatest first
    components: Dataset  # a row for each axis
    centre: Dataset  # of each feature
    scale: Dataset  # by which each feature is divided; 0 if it is left out
    total: float  # the variance along all axes together

    @property
    def shares(self) -> NDArray[np.float64]:
        """Each axis's share of the variance, which is NaN if all points are equal."""
        return self.eigenvalues / (self.total or np.nan)


class PcaMethods(BaseClient):
    def pca(
        self,
        x: Any,
        k: int | None = None,
        *,
        centre: bool = True,
        scale: bool = False,
        **options: Any,
    ) -> PcaResult:
        """The first `k` principal components of the rows of `x`, or all of them.

        With `centre` each column loses its mean, and with `scale` it is divided by its standard
        deviation. A sparse `x` stays sparse.

        The result has the handles `coordinates`, `components`, `centre` and `scale`, the arrays
        `eigenvalues` and `shares`, and the number `total`.
        """
        job = Job(pca=Pca(k=k, uncentred=not centre, scale=scale))
        results = self._run(job, [x], options, len(PcaResult._fields))
        coordinates, eigenvalues, components, centres, scales, total = results
        variances = eigenvalues.get()
        return PcaResult(coordinates, variances, components, centres, scales, float(total.get()))

    def pca_transform(self, x: Any, axes: PcaResult, **options: Any) -> Dataset:
        """The coordinates of the rows of `x` on the `axes` that `pca` has found for other rows."""
        inputs = [x, axes.components, axes.centre, axes.scale]
        return self._run(Job(pca=Pca(transforms=True)), inputs, options)[0]
