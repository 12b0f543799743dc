"""Conversions between types of numbers that keep each integer exactly, or else raise an error."""

import decimal
import numbers
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pbdclient._inputs import _bools
from pbdclient.errors import InvalidError

_FLOAT, _INTEGER = np.dtype(np.float64), np.dtype(np.int64)
BOOLS = {bool, np.bool_}


def may_change(source: np.dtype[Any], target: np.dtype[Any]) -> bool:
    """Whether there is an integer that the conversion changes, or a float that it makes one."""
    if source.kind in "iu" and target.kind == "f":
        return source.itemsize >= target.itemsize
    return target.kind != "f" and not np.can_cast(source, target)


def may_be_rounded(floats: NDArray[Any]) -> bool:
    """Whether some lie where their type has gaps between the integers."""
    limit = 2.0 ** (np.finfo(floats.dtype).nmant + 1)
    least, most = (f.reduce(floats, None, initial=0) for f in (np.fmin, np.fmax))
    return bool(most >= limit or least <= -limit)


def converted(values: NDArray[Any], dtype: np.dtype[Any], place: str = "") -> NDArray[Any]:
    """Only a float may be rounded, and only to a float. `place` starts the message."""
    with np.errstate(invalid="ignore", over="ignore"):
        result = values.astype(dtype, copy=False)
        if not may_change(values.dtype, dtype):
            return result
        if dtype.kind == "b" and values.dtype.kind == "f":
            result, wrong = _bools.encoded(values), (result != values) & ~np.isnan(values)
        elif dtype.kind != "f":
            wrong = result != values
        elif may_be_rounded(result):
            # The largest integers round up to a float that is past their type.
            past = result >= float(np.iinfo(values.dtype).max + 1)
            wrong = past | (result.astype(values.dtype) != values)
        else:
            return result
    if wrong.any():
        raise _not_held(values[wrong].flat[0].item(), dtype, place)
    return result


def common_type(dtypes: list[np.dtype[Any]]) -> np.dtype[Any]:
    """As NumPy's, but integers stay integers even where uint64 meets a signed type."""
    common = np.result_type(*dtypes) if dtypes else _FLOAT
    all_integers = dtypes and all(dtype.kind != "f" for dtype in dtypes)
    return _INTEGER if all_integers and common.kind == "f" else common


def of_objects(objects: NDArray[Any], place: str = "") -> NDArray[Any]:
    """Python's numbers as float64; or as int64, if all are integers and float64 lacks one. Bools
    stay bools, and are masked where one is missing."""
    absent = [type(None), type(np.ma.masked)]
    if pandas := sys.modules.get("pandas"):
        absent.append(type(pandas.NA))
    kinds = set(map(type, objects.flat))
    for kind in kinds.difference(absent):
        is_number = issubclass(kind, numbers.Real | decimal.Decimal | np.bool_)
        if not is_number or issubclass(kind, np.timedelta64):
            odd = next(each for each in objects.flat if type(each) is kind)
            raise InvalidError(f"{place}the array holds what is not a number: {odd!r:.80}")
    if kinds.intersection(absent):
        filled = [np.nan if type(each) in absent else each for each in objects.flat]
        objects = np.array(filled, object).reshape(objects.shape)
    try:
        floats = objects.astype(_FLOAT)
    except OverflowError:
        raise InvalidError("the array holds a number that is too large for float64") from None
    if not kinds.isdisjoint(BOOLS):
        present = ~np.isnan(floats)
        if set(map(type, objects[present])) <= BOOLS:
            return floats != 0 if present.all() else np.ma.MaskedArray(floats != 0, ~present)
    large = objects[np.isfinite(floats) & (np.abs(floats) >= 2.0**53)]
    rounded = [int(n) for n in large if n == int(n) and int(n) != int(float(n))]
    if not rounded:
        return floats
    if not all(issubclass(kind, numbers.Integral) for kind in kinds):
        raise _not_held(rounded[0], _FLOAT, place)
    if outside := [n for n in map(int, large) if not -(1 << 63) <= n < 1 << 63]:
        raise _not_held(outside[0], _INTEGER, place)
    return np.array(list(map(int, objects.flat)), _INTEGER).reshape(objects.shape)


def _not_held(number: float, dtype: np.dtype[Any], place: str) -> InvalidError:
    if dtype.kind == "f":
        return InvalidError(
            f"{place}{dtype} cannot hold {number} exactly: keep such integers apart from floats "
            "and missing values, or convert them to float first if they may be rounded"
        )
    if isinstance(number, int) and dtype == _INTEGER:
        return InvalidError(f"{place}{number} does not fit in i64: convert it to float first")
    return InvalidError(f"{place}{dtype} cannot hold {number}")
