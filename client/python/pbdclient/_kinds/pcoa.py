"""Principal coordinates, which is classical scaling."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pbdclient._kinds import BaseClient
from pbdclient._schema import Job, Pcoa
from pbdclient.dataset import Dataset


class PcoaResult(NamedTuple):
    coordinates: Dataset  # a row for each point, and a column for each axis
    eigenvalues: NDArray[np.float64]  # of the axes, the most positive first
    total: float  # the sum of all eigenvalues, the negative ones included

    @property
    def shares(self) -> NDArray[np.float64]:
        """Each axis's share of the variance, which is NaN if all points are equal."""
        return self.eigenvalues / (self.total or np.nan)


class PcoaMethods(BaseClient):
    def pcoa(self, x: Any, k: int = 2, **options: Any) -> PcoaResult:
        """Places the rows of `x` on `k` axes, so as to keep their distances.

        `x` is points, a result of `dist`, or with method="precomputed" a condensed vector or a
        symmetric matrix. The options are those of `dist`'s metric, and `name` for the coordinates.

        The result has the handle `coordinates`, the arrays `eigenvalues` and `shares`, and the
        number `total`.
        """
        job, count = Job(pcoa=Pcoa(k=k)), len(PcoaResult._fields)
        coordinates, eigenvalues, total = self._run(job, [x], options, count)
        return PcoaResult(coordinates, eigenvalues.get(), float(total.get()))
