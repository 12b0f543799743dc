"""The caller's arrays and frames as a description and a stream of elements.

Elements are converted a block at a time, so that no input is ever copied whole.
"""

import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pbdclient import _labels
from pbdclient._schema import Array
from pbdclient.errors import InvalidError

DTYPES: dict[int, np.dtype[Any]] = {
    Array.F64: np.dtype("<f8"),
    Array.F32: np.dtype("<f4"),
    Array.I64: np.dtype("<i8"),
    Array.I32: np.dtype("<i4"),
}

Block = tuple[slice, ...]


@dataclass
class Source:
    shape: tuple[int, ...]
    type: Array.Type
    order: Array.Order
    block: Callable[[Block], NDArray[Any]]
    labels: Sequence[bytes] = ()  # as in Array.Dim, for each dimension or for none
    whole: NDArray[Any] | None = None  # the elements, if they lie in memory as they are to travel

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.type]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def describe(self) -> Array:
        array = Array(type=self.type, order=self.order)
        for length, labels in itertools.zip_longest(self.shape, self.labels):
            array.dims.add(length=length, labels=labels)
        return array

    def to_bytes(self) -> bytes:
        if self.whole is not None:
            return self.whole.tobytes("A")
        elements = memoryview(bytearray(self.size * self.dtype.itemsize))
        self.copy(0, elements)
        return bytes(elements)

    def copy(self, first: int, destination: memoryview) -> None:
        """Fills `destination` with the elements from number `first` on."""
        flat = np.frombuffer(destination, self.dtype)
        turn = -1 if self.order == Array.COLUMN_MAJOR else 1
        for block in _blocks(self.shape[::turn], first, first + flat.size):
            values = self.block(block[::turn])
            values = values.T if turn < 0 else values
            if values.dtype.kind == "u" and self.type == Array.I64:
                _check_signed(values)
            try:
                np.copyto(flat[: values.size].reshape(values.shape), values, casting="unsafe")
            except (TypeError, ValueError) as error:
                raise InvalidError(f"the array holds what is not a number: {error}") from None
            flat = flat[values.size :]


def source_of(data: Any, as_scipy: bool = False) -> Source:
    """With `as_scipy`, labels and masks are dropped, and types that pbd lacks become f64."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        return _of_pandas(data, as_scipy)
    array = np.asarray(data)
    kind = _type_for(array.dtype, as_scipy)
    steps = [abs(step) for step, n in zip(array.strides, array.shape, strict=True) if n > 1]
    order = Array.COLUMN_MAJOR if steps and 0 < steps[0] < steps[-1] else Array.ROW_MAJOR
    if not as_scipy and "numpy.ma" in sys.modules and np.ma.is_masked(data):
        kind = Array.F32 if kind == Array.F32 else Array.F64
        return Source(
            array.shape, kind, order, lambda at: np.where(data.mask[at], np.nan, array[at])
        )
    contiguous = (
        array.flags.f_contiguous if order == Array.COLUMN_MAJOR else array.flags.c_contiguous
    )
    # A worker must not be kept waiting for the disk behind a mapped file.
    ready = contiguous and array.dtype == DTYPES[kind] and not isinstance(data, np.memmap)
    whole = array if ready else None
    return Source(array.shape, kind, order, lambda block: np.asarray(array[block]), whole=whole)


def _of_pandas(data: Any, as_scipy: bool) -> Source:
    is_frame = data.ndim == 2
    dtypes = list(data.dtypes) if is_frame else [data.dtype]
    plain = {}
    for dtype in dict.fromkeys(dtypes):
        held = dtype.categories.dtype if as_scipy and dtype.name == "category" else dtype
        if held.kind not in "biuf":
            name = data.columns[dtypes.index(dtype)] if is_frame else data.name
            raise InvalidError(f'column "{name}" holds {dtype}, not numbers: drop or convert it')
        plain[dtype] = getattr(held, "numpy_dtype", getattr(held, "subtype", held))
    common = np.result_type(*plain.values()) if plain else np.dtype(float)
    options = {}
    if not all(isinstance(dtype, np.dtype) for dtype in plain) and _has_missing(data):
        common = common if common.kind == "f" else np.dtype(float)
        options["na_value"] = np.nan
    return Source(
        data.shape,
        _type_for(common, as_scipy),
        Array.COLUMN_MAJOR if is_frame else Array.ROW_MAJOR,
        lambda block: data.iloc[block].to_numpy(common, **options),
        [] if as_scipy else list(map(_labels.encode, data.axes)),
    )


def _has_missing(data: Any) -> bool:
    return bool(
        any(column.hasnans for _, column in data.items()) if data.ndim == 2 else data.hasnans
    )


def _type_for(dtype: np.dtype[Any], as_scipy: bool) -> Array.Type:
    if dtype.kind == "f" and dtype.itemsize <= 4:
        return Array.F32
    if dtype.kind == "O" or (dtype.kind == "f" and (dtype.itemsize == 8 or as_scipy)):
        return Array.F64
    if dtype.kind in "biu" and np.can_cast(dtype, np.int32):
        return Array.I32
    if dtype.kind in "iu":
        return Array.F64 if as_scipy else Array.I64
    raise InvalidError(f"pbd holds real numbers of up to 64 bits, and this array holds {dtype}")


def _check_signed(values: NDArray[Any]) -> None:
    if (largest := int(values.max())) >= 1 << 63:
        raise InvalidError(f"{largest} does not fit in i64: convert the array to float first")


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
