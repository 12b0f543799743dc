"""Arrays that are made on the workers, as NumPy makes them: constants, ranges, random numbers."""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from pbdclient._expressions import _arranging, _elementwise, _indexing, _making
from pbdclient._expressions._terms import Term
from pbdclient._kinds import BaseClient
from pbdclient.dataset import Dataset
from pbdclient.symbolic import made


class MakingMethods(BaseClient):
    def full(
        self, shape: Any, fill_value: Any, dtype: DTypeLike | None = None, **options: Any
    ) -> Dataset:
        """As np.full, but the array is made on the workers."""
        session = self._session()
        return made(session, "full", lambda: _elementwise.full(shape, fill_value, dtype), options)

    def zeros(self, shape: Any, dtype: DTypeLike = float, **options: Any) -> Dataset:
        """As np.zeros, but the array is made on the workers."""
        return self.full(shape, 0, np.dtype(dtype), **options)

    def ones(self, shape: Any, dtype: DTypeLike = float, **options: Any) -> Dataset:
        """As np.ones, but the array is made on the workers."""
        return self.full(shape, 1, np.dtype(dtype), **options)

    def eye(
        self, N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float, **options: Any
    ) -> Dataset:
        """As np.eye, but the matrix is made on the workers."""

        def term() -> Term:
            shape = N, N if M is None else M
            return _elementwise.astype(_arranging.from_diagonal(shape, np.equal, k), dtype)

        return made(self._session(), "eye", term, options)

    def arange(
        self,
        start: Any,
        stop: Any = None,
        step: Any = 1,
        dtype: DTypeLike | None = None,
        **options: Any,
    ) -> Dataset:
        """As np.arange, but the vector is made on the workers."""
        given = (0, start, step, dtype) if stop is None else (start, stop, step, dtype)
        return made(self._session(), "arange", lambda: _making.arange(*given), options)

    def linspace(
        self,
        start: float,
        stop: float,
        num: int = 50,
        endpoint: bool = True,
        *,
        dtype: DTypeLike | None = None,
        **options: Any,
    ) -> Dataset:
        """As np.linspace, but the vector is made on the workers."""
        given = start, stop, num, endpoint, dtype
        return made(self._session(), "linspace", lambda: _making.linspace(*given), options)

    @property
    def random(self) -> "Random":
        """Draws random arrays on the workers, as in `c.random.normal(size=(100, 8), seed=1)`.

        Its methods are those of NumPy's generator: `normal`, `standard_normal`, `uniform`,
        `random`, `integers`, `choice` and `permutation`. Each takes a `seed`, which gives the same
        numbers on any number of workers, but not the numbers that NumPy gives.
        """
        return Random(self)


class Random:
    """The methods of NumPy's generator, with a `seed` for each call. A seed gives the same numbers
    on any number of workers, which are not those that NumPy gives for it."""

    def __init__(self, client: BaseClient) -> None:
        self._client = client

    def _drawn(self, draw: Any, given: tuple[Any, ...], dtype: Any, options: Any) -> Dataset:
        def term() -> Term:
            return _elementwise.astype(draw(*given), dtype)

        return made(self._client._session(), f"random.{draw.__name__}", term, options)

    def normal(
        self,
        loc: Any = 0.0,
        scale: Any = 1.0,
        size: Any = None,
        *,
        seed: int | None = None,
        dtype: DTypeLike = float,
        **options: Any,
    ) -> Dataset:
        """Normal numbers with the mean `loc` and the standard deviation `scale`."""
        return self._drawn(_making.normal, (loc, scale, size, seed), dtype, options)

    def uniform(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        size: Any = None,
        *,
        seed: int | None = None,
        dtype: DTypeLike = float,
        **options: Any,
    ) -> Dataset:
        """Uniform numbers between `low` and `high`."""
        return self._drawn(_making.uniform, (low, high, size, seed), dtype, options)

    def standard_normal(
        self, size: Any = None, dtype: DTypeLike = float, **options: Any
    ) -> Dataset:
        """Normal numbers with the mean 0 and the standard deviation 1."""
        return self.normal(size=size, dtype=dtype, **options)

    def random(self, size: Any = None, dtype: DTypeLike = float, **options: Any) -> Dataset:
        """Uniform numbers between 0 and 1."""
        return self.uniform(size=size, dtype=dtype, **options)

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        *,
        seed: int | None = None,
    ) -> Any:
        """Some of the numbers below a, or of the rows of a. `replace` is NumPy's."""

        def term() -> Term:
            if not np.ndim(a):
                return _making.choice(operator.index(a), size, replace, seed)
            return _indexing.index(a, _making.choice(np.shape(a)[0], size, replace, seed))

        return made(self._client._session(), "random.choice", term, {})

    def integers(
        self,
        low: int,
        high: int | None = None,
        size: Any = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
        *,
        seed: int | None = None,
        **options: Any,
    ) -> Dataset:
        """Integers from `low` and below `high`, or from 0 and below `low`. With `endpoint`, the
        upper bound can be drawn too."""
        first, end = map(operator.index, (0, low) if high is None else (low, high))
        return self._drawn(_making.integers, (first, end + endpoint, size, seed), dtype, options)

    def permutation(self, x: Any, *, seed: int | None = None, **options: Any) -> Dataset:
        """The numbers below x, or the rows of x, in a random order."""

        def term() -> Term:
            if not np.ndim(x):
                return _making.permutation(operator.index(x), seed)
            return _indexing.index(x, _making.permutation(np.shape(x)[0], seed))

        return made(self._client._session(), "random.permutation", term, options)
