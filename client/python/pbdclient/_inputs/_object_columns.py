"""Makes one array of a pandas frame or series with columns of objects: decimals, or vectors."""

import decimal
import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pbdclient._inputs import _exact
from pbdclient.errors import InvalidError

_VECTORS = np.ndarray, list, tuple


def array_of(data: Any) -> tuple[NDArray[Any], Sequence[Any]] | None:
    """The array, and the labels of its dimensions. None unless there is such a column, and all
    others are numbers."""
    pandas = sys.modules.get("pandas")
    if not pandas or not isinstance(data, pandas.DataFrame | pandas.Series):
        return None
    dtypes = set(data.dtypes) if data.ndim == 2 else {data.dtype}
    if not any(dtype.kind == "O" for dtype in dtypes):
        return None
    columns = list(data.items()) if data.ndim == 2 else [(data.name, data)]
    if not all(_may_be_numbers(column) for _, column in columns):
        return None
    parts = [_numbers(f'column "{name}"', column) for name, column in columns]
    if len(parts) == 1 and (parts[0].ndim == 2 or data.ndim == 1):
        return parts[0], [data.index, None][: parts[0].ndim]
    dtype, labels = _exact.common_type([part.dtype for part in parts]), []
    for place, ((name, _), part) in enumerate(zip(columns, parts, strict=True)):
        labels += [f"{name}[{k}]" for k in range(part.shape[1])] if part.ndim == 2 else [name]
        parts[place] = _exact.converted(part, dtype, f'column "{name}": ')
    is_flat = all(part.ndim == 1 for part in parts)
    return np.column_stack(parts), [data.index, data.columns if is_flat else labels]


def _may_be_numbers(column: Any) -> bool:
    if column.dtype.kind != "O" or column.dtype.name == "category":
        return column.dtype.kind in "biuf"
    first = next(iter(column.dropna()), None)
    return isinstance(first, (numbers.Real, decimal.Decimal, np.bool_, *_VECTORS))


def _filled(values: NDArray[Any]) -> NDArray[Any]:
    return np.ma.filled(values.astype(float), np.nan) if np.ma.is_masked(values) else values


def _numbers(place: str, column: Any) -> NDArray[Any]:
    if column.dtype.kind != "O" and isinstance(column.dtype, np.dtype):
        return np.asarray(column)
    cells = column.to_numpy(object)
    if not any(issubclass(kind, _VECTORS) for kind in set(map(type, cells))):
        return _filled(_exact.of_objects(cells, f"{place}: "))
    for row, cell in enumerate(cells):
        if not isinstance(cell, _VECTORS) or getattr(cell, "ndim", 1) != 1:
            raise InvalidError(f"{place}, row {row} (from 0): {cell!r:.40} is not a vector")
        if len(cell) != len(cells[0]):
            raise InvalidError(
                f"{place}, row {row} (from 0): the vector has {len(cell)} numbers, and the first "
                f"has {len(cells[0])}"
            )
    kinds = {cell.dtype if type(cell) is np.ndarray else None for cell in cells}
    if len(kinds) == 1 and (dtype := kinds.pop()) is not None and dtype.kind in "biuf":
        return np.stack(cells)
    objects = np.empty((len(cells), len(cells[0])), object)
    for row, cell in enumerate(cells):
        objects[row] = np.fromiter(cell, object, len(cell))
    return _filled(_exact.of_objects(objects, f"{place}: "))
