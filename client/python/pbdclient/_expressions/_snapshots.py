"""Copies the caller's arrays for lazy expressions, which must not see later changes to them.

NumPy cannot say whether an array has changed, so each use copies it. An array that is used again
with the same content shares the earlier copy, and so is held and sent once.
"""

import functools
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pbdclient._inputs._source import Source
from pbdclient.sparse import Sparse

_latest: dict[int, weakref.ref[Any]] = {}  # by the id of the caller's array


def snapshot(origin: Any, operand: Source | Sparse) -> Source | Sparse:
    """`operand` describes the caller's `origin`, and shares its memory."""
    if isinstance(operand, Source):
        new: Source | Sparse = operand.snapshot()
    else:
        new = operand._copy()
        new._labels = operand._labels
    earlier = _latest.get(id(origin))
    if earlier and (old := earlier()) and _is_same(old, new):
        return old  # type: ignore[no-any-return]
    # No Python code runs when a copy is collected, since that would swallow a Ctrl-C.
    _latest[id(origin)] = weakref.ref(new, functools.partial(_latest.pop, id(origin)))
    return new


def _is_same(a: Source | Sparse, b: Source | Sparse) -> bool:
    (about_a, arrays_a), (about_b, arrays_b) = _content(a), _content(b)
    return about_a == about_b and all(map(np.array_equal, arrays_a, arrays_b))


def _content(operand: Source | Sparse) -> tuple[Any, list[NDArray[Any]]]:
    """A description, and the elements as integers, since a NaN is not equal to itself."""
    if isinstance(operand, Sparse):
        about = operand.shape, operand.order, operand.dtype, operand.fill.tobytes()
        arrays = [*operand._places(), _bits(operand.values)]
        return (about, operand._labels, len(arrays)), arrays
    assert operand.contiguous is not None
    return (operand.describe(),), [_bits(operand.contiguous)]


def _bits(array: NDArray[Any]) -> NDArray[Any]:
    return array.view(f"u{array.itemsize}")
