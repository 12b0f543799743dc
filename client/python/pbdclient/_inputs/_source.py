"""Describes any of the caller's dense inputs as a `Source`, from which its elements are copied.

Elements are converted a block at a time, so that no input is ever copied whole.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pbdclient._inputs import _bools, _exact, _frames, _labels, _libraries, _object_columns
from pbdclient._inputs._frames import Block
from pbdclient._schema import Array
from pbdclient.errors import InvalidError

DTYPES: dict[int, np.dtype[Any]] = {
    Array.F64: np.dtype("<f8"),
    Array.F32: np.dtype("<f4"),
    Array.I64: np.dtype("<i8"),
    Array.I32: np.dtype("<i4"),
    Array.BOOL: np.dtype(bool),
}

_FLOATS = {DTYPES[kind]: kind for kind in (Array.F64, Array.F32)}

_ADVICE = {
    "M": "subtract a date, and divide by a unit such as np.timedelta64(1, 'D')",
    "m": "divide it by a unit such as np.timedelta64(1, 's')",
    "c": "take its .real and .imag, or np.abs",
    "V": "make a frame of its fields, as with pandas.DataFrame",
}


@dataclass
class Source:
    shape: tuple[int, ...]
    type: Array.Type
    order: Array.Order
    block: Callable[[Block], NDArray[Any]]
    numpy_dtype: np.dtype[Any]  # the caller's type of element, which `type` may widen
    labels: Sequence[bytes] = ()  # as in Array.Dim, for each dimension or for none
    contiguous: NDArray[Any] | None = None  # the elements, if they need no conversion
    pairs: Array | None = None  # an array with the same content, and the points that it compares

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.type]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def describe(self, empty: Array | None = None) -> Array:
        """The description for a request. It is written into `empty`, if that is given."""
        array = Array() if empty is None else empty
        array.type, array.order = self.type, self.order
        for length, labels in itertools.zip_longest(self.shape, self.labels):
            array.dims.add(length=length, labels=labels)
        if self.pairs:
            array.content = self.pairs.content
            array.points.extend(self.pairs.points)
        return array

    def snapshot(self) -> "Source":
        """The same, with its own copy of the elements as they are now."""
        contiguous = np.empty(
            self.shape, self.dtype, "F" if self.order == Array.COLUMN_MAJOR else "C"
        )
        if contiguous.size:
            self.copy(0, contiguous.ravel("K").data)
        values = _bools.decoded(contiguous)
        return dataclasses.replace(
            self, block=lambda at: np.asarray(values[at]), contiguous=contiguous
        )

    def to_bytes(self) -> bytes:
        if self.contiguous is not None:
            return self.contiguous.tobytes("A")
        elements = memoryview(bytearray(self.size * self.dtype.itemsize))
        self.copy(0, elements)
        return bytes(elements)

    def copy(self, first: int, destination: memoryview) -> None:
        """Fills `destination` with the elements from number `first` on."""
        flat = np.frombuffer(destination, self.dtype)
        assert first + flat.size <= self.size
        axis_step = -1 if self.order == Array.COLUMN_MAJOR else 1
        for block in _blocks(self.shape[::axis_step], first, first + flat.size):
            values = self.block(block[::axis_step])
            values = values.T if axis_step < 0 else values
            if _exact.may_change(values.dtype, self.dtype):
                values = _exact.converted(values, self.dtype)
            np.copyto(flat[: values.size].reshape(values.shape), values, casting="unsafe")
            flat = flat[values.size :]


Piece = tuple[int, NDArray[Any]]


@dataclass
class Stream:
    """An array whose elements come in contiguous pieces of its type, in any order. Each comes
    with the number of its first element."""

    shape: tuple[int, ...]
    type: Array.Type
    labels: Sequence[bytes]
    pieces: Callable[[], Generator[Piece, None, None]]
    order: Array.Order = Array.ROW_MAJOR

    def describe(self) -> Array:
        dims = zip(self.shape, self.labels, strict=True)
        described = [Array.Dim(length=n, labels=text) for n, text in dims]
        return Array(type=self.type, order=self.order, dims=described)


def source_of(data: Any, as_scipy: bool = False) -> Source:
    """With `as_scipy`, types that pbd lacks become f64, and labels serve only to be checked."""
    if isinstance(data, Source):
        return data
    if type(data) is np.ndarray and data.flags.c_contiguous and data.dtype in _FLOATS:
        # The usual input needs none of the checks below, which would slow a small job.
        kind, block = _FLOATS[data.dtype], lambda at: np.asarray(data[at])
        return Source(data.shape, kind, Array.ROW_MAJOR, block, data.dtype, [], data)
    is_plain = isinstance(data, np.ndarray | np.generic | list | tuple)
    if not is_plain and (rows := _frames.arrow_rows(data)):
        kind = type_for(rows.dtype, as_scipy)
        return Source(rows.shape, kind, Array.ROW_MAJOR, rows.block, rows.dtype, rows.labels)
    axes: Sequence[Any]
    if not is_plain and (inner := _unwrapped(data)):
        source, axes = _of_stored(inner[0], as_scipy), inner[1]
    elif not is_plain and (frame := _frames.frame_of(data, as_scipy)):
        order = Array.COLUMN_MAJOR if len(frame.shape) == 2 else Array.ROW_MAJOR
        kind = Array.BOOL if frame.is_mask else type_for(frame.dtype, as_scipy)
        axes = frame.axes
        source = Source(frame.shape, kind, order, frame.block, frame.dtype)
    else:
        source = _of_array(data, as_scipy)
        axes = [] if is_plain else _frames.axes_of(data, source.shape)
    if as_scipy and len(axes) == 2 and source.shape[1] not in (1, source.shape[0]):
        axes = [None, axes[1]]  # only a metric's parameter has row labels to be checked
    source.labels = list(map(_labels.encode, axes))
    return source


def values_of(data: Any) -> NDArray[Any]:
    """The numbers that would be put, as an array that may share the caller's memory."""
    if type(data) is np.ndarray and data.dtype.kind in "biuf":
        return data
    source = source_of(data)
    return source.block((slice(None),) * len(source.shape))


def _unwrapped(data: Any) -> tuple[Any, Sequence[Any]] | None:
    """The array that an object stands for, and the labels of its dimensions."""
    if _libraries.is_anndata(data):
        return _libraries.matrix_of(data), [data.obs_names, data.var_names]
    if _libraries.is_tensor(data):
        return _libraries.array_of(data), []
    return _object_columns.array_of(data)


def _of_stored(array: Any, as_scipy: bool) -> Source:
    """An array in a file, such as HDF5's, is read a block at a time."""
    if isinstance(array, np.ndarray):
        return _of_array(array, as_scipy)
    if hasattr(array, "toarray"):
        return _of_array(array.toarray(), as_scipy)
    kind = type_for(array.dtype, as_scipy)
    return Source(array.shape, kind, Array.ROW_MAJOR, lambda at: np.asarray(array[at]), array.dtype)


def _of_array(data: Any, as_scipy: bool) -> Source:
    array = _array_of(data)
    kind = type_for(array.dtype, as_scipy)
    steps = [abs(step) for step, n in zip(array.strides, array.shape, strict=True) if n > 1]
    order = Array.COLUMN_MAJOR if steps and 0 < steps[0] < steps[-1] else Array.ROW_MAJOR
    if type(array) is not np.ndarray:
        return _of_masked(array, kind, order, as_scipy)
    is_contiguous = (
        array.flags.f_contiguous if order == Array.COLUMN_MAJOR else array.flags.c_contiguous
    )
    # A worker must not be kept waiting for the disk behind a mapped file.
    ready = is_contiguous and array.dtype == DTYPES[kind] and not isinstance(data, np.memmap)
    contiguous = array if ready else None
    return Source(
        array.shape,
        kind,
        order,
        lambda at: np.asarray(array[at]),
        array.dtype,
        contiguous=contiguous,
    )


def _of_masked(masked: Any, kind: Array.Type, order: Array.Order, as_scipy: bool) -> Source:
    if as_scipy:
        raise InvalidError(
            "SciPy ignores a mask, so say what is meant: X.filled(np.nan) for missing values, or "
            "X.data for those under the mask"
        )
    floats = Array.F32 if kind == Array.F32 else Array.F64
    mask, array, dtype = masked.mask, np.asarray(masked), DTYPES[floats]

    def block(at: Block) -> NDArray[Any]:
        values = np.where(mask[at], np.zeros((), array.dtype), array[at])
        values = _exact.converted(values, dtype)
        values[mask[at]] = np.nan
        return values

    return Source(array.shape, kind if kind == Array.BOOL else floats, order, block, dtype)


def _array_of(data: Any) -> NDArray[Any]:
    """A plain array, or one with masked elements. np.asarray alone would lose too much."""
    if hasattr(type(data), "unit") or hasattr(type(data), "units"):
        raise InvalidError(f"pbd holds no units: give the magnitudes of this {type(data).__name__}")
    if hasattr(type(data), "data_vars"):
        raise InvalidError("this dataset is several arrays: choose one, or use its to_dataarray()")
    if isinstance(data, list | tuple):
        return _of_list(data)
    array = np.asarray(data)
    is_masked = hasattr(data, "_mask") and not array.dtype.names and np.ma.is_masked(data)
    if array.dtype.kind == "O":
        return _exact.of_objects(np.where(data.mask, np.array(None), array) if is_masked else array)
    return np.ma.MaskedArray(array, data.mask) if is_masked else array


def _of_list(items: Sequence[Any]) -> NDArray[Any]:
    kinds = set(map(type, items)) - {np.ndarray}
    if any(hasattr(kind, "__array__") and not issubclass(kind, np.generic) for kind in kinds):
        return _stacked([source_of(each) for each in items])
    try:
        array = np.asarray(items)
    except ValueError as error:
        raise InvalidError(f"the lists make no array: {error}") from None
    may_be_mask = array.dtype.kind == "f" and not kinds.isdisjoint(_exact.BOOLS)  # bools and NaN
    # NumPy rounds integers that stand beside floats, or that no one type of integer holds.
    is_large = array.dtype == float and _exact.may_be_rounded(array)
    may_be_rounded = is_large and _exact.may_be_rounded(array[np.isfinite(array)])
    if array.dtype.kind == "O" or may_be_mask or may_be_rounded:
        return _exact.of_objects(np.array(items, object))
    return array


def _stacked(rows: list[Source]) -> NDArray[Any]:
    """A list of rows, of which some may have masks or labels."""
    if len({row.shape for row in rows}) > 1:
        raise InvalidError("the lists make no array: their items differ in shape")
    if len({tuple(row.labels) for row in rows if any(row.labels)}) > 1:
        raise InvalidError("the items of the list differ in their labels: make one frame of them")
    dtype = _exact.common_type([row.numpy_dtype for row in rows])
    return np.stack([_exact.converted(values_of(row), dtype) for row in rows])


def type_for(dtype: np.dtype[Any], as_scipy: bool = False) -> Array.Type:
    if dtype.kind == "f" and dtype.itemsize <= 4:
        return Array.F32
    if dtype.kind == "f" and (dtype.itemsize == 8 or as_scipy):
        return Array.F64
    if dtype.kind == "b":
        return Array.BOOL
    if dtype.kind in "iu" and np.can_cast(dtype, np.int32):
        return Array.I32
    if dtype.kind in "iu":
        return Array.F64 if as_scipy else Array.I64
    advice = _ADVICE.get(dtype.kind, "convert it with astype(float)")
    raise InvalidError(
        f"pbd holds real numbers of up to 64 bits, and this array holds {dtype}: {advice}"
    )


def _blocks(shape: tuple[int, ...], begin: int, end: int) -> Iterator[Block]:
    """The few rectangular blocks that make up the elements from `begin` to `end`, in C order."""
    if not shape:
        yield ()
        return
    inner = math.prod(shape[1:])
    while begin < end:
        row, offset = divmod(begin, inner)
        rows = 0 if offset else (end - begin) // inner
        if rows:
            yield (slice(row, row + rows), *(slice(None),) * (len(shape) - 1))
            begin += rows * inner
        else:
            stop = min(inner, offset + end - begin)
            yield from ((slice(row, row + 1), *rest) for rest in _blocks(shape[1:], offset, stop))
            begin += stop - offset
