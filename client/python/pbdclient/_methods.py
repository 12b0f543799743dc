"""The methods of NumPy's arrays and of SciPy's sparse arrays, in terms of NumPy's functions."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Any, *arguments: Any, **options: Any) -> Any:
        return function(self, *arguments, **options)

    method.__doc__ = f"As np.{function.__name__}."
    return method


class ArrayMethods:
    sum, prod, mean = _method(np.sum), _method(np.prod), _method(np.mean)
    var, std, dot = _method(np.var), _method(np.std), _method(np.dot)
    min, argmin, any = _method(np.min), _method(np.argmin), _method(np.any)
    max, argmax, all = _method(np.max), _method(np.argmax), _method(np.all)
    cumsum, cumprod, argsort = _method(np.cumsum), _method(np.cumprod), _method(np.argsort)
    round, ptp, copy = _method(np.round), _method(np.ptp), _method(np.copy)
    ravel, flatten, squeeze = _method(np.ravel), _method(np.ravel), _method(np.squeeze)
    swapaxes, take, repeat = _method(np.swapaxes), _method(np.take), _method(np.repeat)
    diagonal, trace, nonzero = _method(np.diagonal), _method(np.trace), _method(np.nonzero)
    searchsorted, argpartition = _method(np.searchsorted), _method(np.argpartition)

    @property
    def T(self) -> Any:
        """The transpose."""
        return self.transpose()

    def transpose(self: Any, *axes: Any, copy: bool = False) -> Any:
        """As np.transpose."""
        return np.transpose(self, (axes[0] if len(axes) == 1 else axes) if axes else None)

    def reshape(self: Any, *shape: Any, order: Any = "C") -> Any:
        """As np.reshape."""
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, order=order)

    def clip(self: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
        """As np.clip."""
        return np.clip(self, min, max, out)

    def compress(self: Any, condition: Any, axis: int | None = None) -> Any:
        """As np.compress."""
        return np.compress(condition, self, axis)


class SparseMethods:
    count_nonzero = getnnz = _method(np.count_nonzero)
    multiply, power = _method(np.multiply), _method(np.power)
    minimum, maximum, sign = _method(np.minimum), _method(np.maximum), _method(np.sign)
    log1p, expm1, sqrt = _method(np.log1p), _method(np.expm1), _method(np.sqrt)
    floor, ceil, rint = _method(np.floor), _method(np.ceil), _method(np.rint)

    @property
    def nnz(self: Any) -> int:
        """How many elements are not 0."""
        return int(np.count_nonzero(self))

    def toarray(self: Any, order: str | None = None) -> Any:
        """A dense copy, on the workers."""
        return self._converted("toarray", "as.dense({0})")

    def tocoo(self: Any, copy: bool = False) -> Any:
        """A sparse copy, on the workers."""
        return self._converted("tocoo", "as.sparse({0})")

    def tocsr(self: Any, copy: bool = False) -> Any:
        """A sparse matrix on the workers, held as compressed rows."""
        return self.tocoo()._in_order("tocsr", "C")

    def tocsc(self: Any, copy: bool = False) -> Any:
        """A sparse matrix on the workers, held as compressed columns."""
        return self.tocoo()._in_order("tocsc", "F")

    todense = toarray
    tolil = todok = tocoo

    @property
    def format(self: Any) -> str:
        """Whether a sparse matrix is held as compressed rows or columns."""
        return "csr" if self._sparse(2)._order == "C" else "csc"

    @property
    def indices(self: Any) -> Any:
        """For each value of `data`, its column; or in the format "csc", its row."""
        length = self.shape[self.format == "csr"]
        return _unchangeable(self.data._keys % length)

    @property
    def indptr(self: Any) -> Any:
        """Where each row starts in `data`; or in the format "csc", each column."""
        counts = self.getnnz(int(self.format == "csr"))
        return _unchangeable(np.concatenate([[0], np.cumsum(counts)]).copy())

    def getrow(self: Any, i: int) -> Any:
        """Row i, as a matrix of one row."""
        return self[[i]]

    def getcol(self: Any, j: int) -> Any:
        """Column j, as a matrix of one column."""
        return self[:, [j]]

    @property
    def A1(self: Any) -> Any:
        """The elements as a vector, as np.matrix's attribute of this name gives them."""
        return np.ravel(self)

    def setdiag(self: Any, values: Any, k: int = 0) -> None:
        """Sets the diagonal in place. A positive `k` chooses one above the main diagonal."""
        rows = np.arange(max(-k, 0), min(self.shape[0], self.shape[1] - k))
        if np.ndim(values):
            rows, values = rows[: len(values)], values[: len(rows)]
        self[rows, rows + k] = values

    def eliminate_zeros(self) -> None:
        """Does nothing, since no result tells a stored 0 from an absent one."""

    sum_duplicates = sort_indices = eliminate_zeros


def _unchangeable(handle: Any) -> Any:
    """A change to it would not reach its matrix."""
    handle._is_view_in_numpy = True
    return handle


def advice_on(name: str) -> str:
    """What to do without an attribute that another library's arrays have."""
    pandas = sys.modules.get("pandas")
    if name.startswith("_"):
        return ""
    if name in ("data", "indices", "indptr", "format"):
        return " unless it is a sparse matrix: convert it with .tocsr(), or fetch it with .get()"
    if name in ("row", "col"):
        return ": use .nonzero(), or fetch .entries()"
    if hasattr(np.ndarray, name) or name == "values":
        return ": the workers have none, so fetch the array with .get()"
    if pandas and hasattr(pandas.DataFrame, name):
        return ": it has NumPy's methods, .loc and .labels; for pandas' own, fetch .to_pandas()"
    return ""
