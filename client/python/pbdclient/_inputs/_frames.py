"""Reads the frames and series of any library as arrays of one type, with labels. Nulls become NaN.

pandas is read in blocks of columns, which suits its wide frames. Narwhals reads the others.
"""

import importlib.util
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pbdclient._inputs import _exact
from pbdclient.errors import InvalidError

if TYPE_CHECKING:
    from pbdclient._inputs._arrow import TableRows

Block = tuple[slice, ...]

_FRAME_ATTRIBUTES = "columns", "to_frame", "__arrow_c_stream__", "__arrow_c_array__"
_DTYPES: dict[str, np.dtype[Any]] = {
    "Boolean": np.dtype(bool),
    **{f"Float{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"Int{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"UInt{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}


@dataclass
class FrameReader:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    block: Callable[[Block], NDArray[Any]]
    axes: Sequence[Any]  # the labels of each dimension, or None
    is_mask: bool  # its columns are bools, though nulls may make its dtype a float


def frame_of(data: Any, as_scipy: bool) -> FrameReader | None:
    """None for anything else. With `as_scipy`, categories that are numbers count as those."""
    if pandas := sys.modules.get("pandas"):
        if isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
            data = pandas.Series(data, copy=False)
        if isinstance(data, pandas.DataFrame | pandas.Series):
            return _of_pandas(data, as_scipy)
    if _has_named_dims(data) or not any(hasattr(type(data), name) for name in _FRAME_ATTRIBUTES):
        return None
    import narwhals

    frame = narwhals.from_native(data, pass_through=True, allow_series=True)
    if frame is data and (table := _as_arrow(data)) is not None:
        frame = narwhals.from_native(table, allow_series=True)
    if isinstance(frame, narwhals.Series):
        return _of_columns([frame], (len(frame),), [narwhals.maybe_get_index(frame)])
    if isinstance(frame, narwhals.DataFrame):
        axes = [narwhals.maybe_get_index(frame), frame.columns]
        return _of_columns(list(frame.iter_columns()), frame.shape, axes)
    if not hasattr(data, "__array__"):
        raise InvalidError(
            f"pbd cannot read a {type(data).__name__}: collect it into a frame of pandas, Polars "
            "or pyarrow first"
        )
    return None


def arrow_rows(data: Any) -> "TableRows | None":
    """For a table or a column of pyarrow's that has vectors, decimals or pandas' index."""
    if not (pyarrow := sys.modules.get("pyarrow")):
        return None
    if isinstance(data, pyarrow.Array | pyarrow.ChunkedArray) and hasattr(data.type, "value_field"):
        data = pyarrow.table({"vectors": data})
    if not isinstance(data, pyarrow.Table | pyarrow.RecordBatch):
        return None
    from pbdclient._inputs import _arrow

    return None if _arrow.is_plain(data.schema) else _arrow.TableRows(pyarrow.table(data))


def axes_of(data: Any, shape: tuple[int, ...]) -> list[Any]:
    """The labels of an array that has an index for its named dimensions, as xarray's have, or that
    names its columns."""
    if _has_named_dims(data):
        return [data.indexes.get(dim) for dim in data.dims]
    columns = getattr(data, "columns", None) if len(shape) == 2 else None
    return [None, columns] if columns is not None and len(columns) == shape[1] else []


def _has_named_dims(data: Any) -> bool:
    return hasattr(type(data), "dims") and hasattr(type(data), "indexes")


def _as_arrow(data: Any) -> Any:
    """What offers Arrow's interface, as a table or a column of pyarrow's; or None."""
    is_array = hasattr(data, "__arrow_c_array__")
    if not (is_array or hasattr(data, "__arrow_c_stream__")):
        return None
    if not importlib.util.find_spec("pyarrow"):
        return None
    import pyarrow

    column = pyarrow.chunked_array([pyarrow.array(data)] if is_array else data)
    is_table = pyarrow.types.is_struct(column.type)
    return pyarrow.Table.from_struct_array(column) if is_table else column


def _not_numbers(name: Any, dtype: Any) -> InvalidError:
    if name in (None, ""):
        return InvalidError(f"the series holds {dtype}, not numbers: convert it")
    return InvalidError(f'column "{name}" holds {dtype}, not numbers: drop or convert it')


def _with_nan(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.kind == "f" else np.dtype(float)


def _of_columns(columns: list[Any], shape: tuple[int, ...], axes: list[Any]) -> FrameReader:
    for column in columns:
        if str(column.dtype) not in _DTYPES:
            raise _not_numbers(column.name, column.dtype)
    common = _exact.common_type([_DTYPES[name] for name in {str(c.dtype) for c in columns}])
    is_mask = common.kind == "b"
    if any(column.null_count() for column in columns):
        common = _with_nan(common)

    def values_of(column: Any) -> NDArray[Any]:
        # With its nulls, a library would make floats of the integers itself.
        present = column.drop_nulls() if column.null_count() else column
        values = _exact.converted(present.to_numpy(), common, f'column "{column.name}": ')
        if present is column:
            return values
        filled = np.full(len(column), np.nan, common)
        filled[~column.is_null().to_numpy()] = values
        return filled

    def block(at: Block) -> NDArray[Any]:
        rows = slice(*at[0].indices(shape[0])[:2])  # Narwhals 2.0 refuses a slice without ends
        if len(shape) == 1:
            return values_of(columns[0][rows])
        return np.stack([values_of(column[rows]) for column in columns[at[1]]]).T

    return FrameReader(shape, common, block, axes, is_mask)


def _of_pandas(data: Any, as_scipy: bool) -> FrameReader:
    is_frame = data.ndim == 2
    dtypes = list(data.dtypes) if is_frame else [data.dtype]
    plain = {}
    for dtype in dict.fromkeys(dtypes):
        held = dtype.categories.dtype if as_scipy and dtype.name == "category" else dtype
        if held.kind not in "biuf":
            raise _not_numbers(data.columns[dtypes.index(dtype)] if is_frame else data.name, dtype)
        plain[dtype] = getattr(held, "numpy_dtype", getattr(held, "subtype", held))
    common = _exact.common_type(list(plain.values()))
    is_mask, options = common.kind == "b", {}
    if not all(isinstance(dtype, np.dtype) for dtype in plain) and any(
        column.hasnans for _, column in _pandas_columns(data)
    ):
        common, options["na_value"] = _with_nan(common), np.nan
    lossy = {dtype for dtype, held in plain.items() if _exact.may_change(held, common)}

    def block(at: Block) -> NDArray[Any]:
        # Given both, pandas 2 takes the columns first, and may copy them whole.
        part = data if at[0] == slice(None) else data.iloc[at[0]]
        part = part.iloc[:, at[1]] if is_frame else part
        values: NDArray[Any] = part.to_numpy(common, **options)
        if lossy and (common.kind != "f" or _exact.may_be_rounded(values)):
            for name, column in _pandas_columns(part):
                if column.dtype in lossy:
                    present = column.dropna().to_numpy(plain[column.dtype])
                    _exact.converted(present, common, f'column "{name}": ')
        return values

    return FrameReader(data.shape, common, block, data.axes, is_mask)


def _pandas_columns(data: Any) -> Any:
    return data.items() if data.ndim == 2 else [(data.name, data)]
