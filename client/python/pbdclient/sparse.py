"""A sparse array as plain keys and values, or a matrix as compressed rows or columns."""

import functools
import itertools
import math
import operator
import sys
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pbdclient._inputs import _exact, _labels, _libraries
from pbdclient._inputs._source import source_of, values_of
from pbdclient._schema import Array, Input, Sparsity
from pbdclient.errors import InvalidError, LimitError, UsageError

LONGEST = (1 << 63) - 1


class Sparse:
    """An array that holds `values` at `keys`, and `fill` everywhere else. It goes wherever a handle
    is taken. Keys count from 0, and may come in any order. Where they repeat, numbers are summed
    and bools joined by `or`. With several dimensions, a key is a position in the flattened array.
    """

    _labels: Sequence[bytes] = ()  # as in Array.Dim, for each dimension or for none

    def __init__(
        self,
        keys: ArrayLike,
        values: ArrayLike,
        shape: int | tuple[int, ...],
        fill: Any = 0,
        order: Literal["C", "F"] = "C",
    ) -> None:
        self.keys = keys_of(keys)
        self._describe(self.keys.shape, values, shape, fill, order)

    def _describe(
        self,
        stored: tuple[int, ...],
        values: ArrayLike,
        shape: int | tuple[int, ...],
        fill: Any,
        order: Literal["C", "F"],
    ) -> None:
        self.shape = tuple(map(operator.index, shape if isinstance(shape, tuple) else (shape,)))
        if math.prod(self.shape) > LONGEST:
            raise LimitError(f"the shape {self.shape} has more than 2^63 - 1 elements")
        source = source_of(values)
        self._type, self.dtype, self.order = source.type, source.dtype, order
        if len(stored) != 1 or source.shape not in (stored, ()):
            shapes = f"{stored} and {source.shape}"
            raise InvalidError(f"keys and values must be vectors of one length, not {shapes}")
        self.values = converted(np.broadcast_to(values_of(source), stored), self.dtype)
        self.fill = converted(fill, self.dtype)[()]

    def _places(self) -> list[NDArray[Any]]:
        """The vectors that say where the values lie."""
        return [self.keys]

    def _copy(self) -> "Sparse":
        return Sparse(self.keys.copy(), self.values.copy(), self.shape, self.fill, self.order)

    def to_scipy(self, format: str = "coo") -> Any:
        """As a SciPy array in a format such as "csr". SciPy has no fill but 0."""
        if self.fill != 0:
            raise UsageError(f"SciPy's sparse arrays have a fill of 0, and this has {self.fill}")
        return self._as_scipy().asformat(format)

    def _as_scipy(self) -> Any:
        import scipy.sparse

        places: tuple[NDArray[Any], ...] = (self.keys,)
        if len(self.shape) == 1 and not hasattr(scipy.sparse.coo_array((1, 1)), "coords"):
            raise UsageError("SciPy has sparse vectors from 1.13 on: use keys and values instead")
        if len(self.shape) > 1:
            places = np.unravel_index(self.keys, self.shape, self.order)
        return scipy.sparse.coo_array((self.values, places), self.shape)

    def __repr__(self) -> str:
        return f"<pbdclient.Sparse: {len(self.values)} keys of shape {self.shape}, {self.dtype}>"

    def _input(self) -> Input:
        labelled = itertools.zip_longest(self.shape, self._labels)
        dims = [Array.Dim(length=length, labels=labels) for length, labels in labelled]
        order = Array.ROW_MAJOR if self.order == "C" else Array.COLUMN_MAJOR
        return Input(
            array=Array(type=self._type, order=order, dims=dims),
            sparse=Sparsity(fill=int.from_bytes(self.fill.tobytes(), "little")),
            keys=self.keys.tobytes(),
            elements=self.values.tobytes(),
        )


class Compressed(Sparse):
    """A matrix as compressed rows, or in the order "F" as compressed columns. It makes its keys
    only if they are asked for."""

    def __init__(
        self,
        starts: NDArray[Any],
        indices: NDArray[Any],
        values: ArrayLike,
        shape: tuple[int, ...],
        fill: Any,
        order: Literal["C", "F"],
    ) -> None:
        self._starts, self._indices = starts, indices
        self._describe(indices.shape, values, shape, fill, order)

    @functools.cached_property
    def keys(self) -> NDArray[np.int64]:  # type: ignore[override]
        count, length = self.shape if self.order == "C" else self.shape[::-1]
        if len(self._indices) and not 0 <= self._indices.min() <= self._indices.max() < length:
            raise InvalidError(f"the sparse matrix has an index outside its shape, {self.shape}")
        keys = np.repeat(np.arange(count, dtype=np.int64) * length, np.diff(self._starts))
        keys += self._indices
        return keys

    def _places(self) -> list[NDArray[Any]]:
        """Keys that were asked for may have been changed since."""
        return [self.keys] if "keys" in vars(self) else [self._starts, self._indices]

    def _copy(self) -> Sparse:
        if "keys" in vars(self):
            return super()._copy()
        arrays = self._starts.copy(), self._indices.copy(), self.values.copy()
        return Compressed(*arrays, self.shape, self.fill, self.order)

    def _as_scipy(self) -> Any:
        import scipy.sparse

        if "keys" in vars(self):
            return super()._as_scipy()
        kind = scipy.sparse.csr_array if self.order == "C" else scipy.sparse.csc_array
        return kind((self.values, self._indices, self._starts), self.shape)


def keys_of(given: ArrayLike) -> NDArray[np.int64]:
    keys = values_of(given)
    if keys.size and keys.dtype.kind not in "iu":
        raise InvalidError(f"keys are whole numbers below 2^63, and these are {keys.dtype}")
    return converted(keys, np.dtype(np.int64))


def converted(given: ArrayLike, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Floats are rounded, but the type must hold each integer as it is."""
    return _exact.converted(values_of(given), dtype)


def sparse_of(data: Any) -> Sparse | None:
    """None for anything but a Sparse, or what is sparse in SciPy, AnnData or PyTorch."""
    if _libraries.is_sparse_tensor(data):
        return _of_tensor(data.detach().cpu())
    if _libraries.is_anndata(data):
        if sparse := sparse_of(_libraries.matrix_of(data)):
            sparse._labels = [_labels.encode(data.obs_names), _labels.encode(data.var_names)]
        return sparse
    scipy = sys.modules.get("scipy.sparse")
    if not scipy or not scipy.issparse(data):
        return data if isinstance(data, Sparse) else None
    if data.ndim == 2 and data.format in ("csr", "csc"):
        stored = slice(data.indptr[-1])
        arrays = data.indptr, data.indices[stored], data.data[stored]
        return Compressed(*arrays, data.shape, 0, "C" if data.format == "csr" else "F")
    listed = data.tocoo(copy=False)
    # Before SciPy 1.13, all are matrices and have no `coords`.
    coords = (listed.row, listed.col) if listed.ndim == 2 else listed.coords
    keys = coords[0].astype(np.int64)
    for indices, length in zip(coords[1:], listed.shape[1:], strict=True):
        keys *= length
        keys += indices
    return Sparse(keys, listed.data, listed.shape)


def _of_tensor(tensor: Any) -> Sparse:
    layout, shape = str(tensor.layout), tuple(tensor.shape)
    if tensor.ndim == 2 and layout in ("torch.sparse_csr", "torch.sparse_csc"):
        by_rows = layout == "torch.sparse_csr"
        starts = tensor.crow_indices() if by_rows else tensor.ccol_indices()
        indices = tensor.col_indices() if by_rows else tensor.row_indices()
        values = _libraries.array_of(tensor.values())
        return Compressed(
            starts.numpy(), indices.numpy(), values, shape, 0, "C" if by_rows else "F"
        )
    listed = tensor.to_sparse_coo().coalesce()
    # Each entry of a hybrid tensor is a dense block over its last dimensions.
    outer, block = shape[: listed.sparse_dim()], math.prod(shape[listed.sparse_dim() :])
    keys = np.ravel_multi_index(tuple(listed.indices().numpy()), outer)
    values = _libraries.array_of(listed.values()).ravel()
    return Sparse((keys[:, None] * block + np.arange(block)).ravel(), values, shape)
