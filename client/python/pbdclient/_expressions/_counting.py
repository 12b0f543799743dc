"""Translates NumPy's functions that count, search and compare sets."""

import itertools
import operator
from typing import Any

import numpy as np

from pbdclient._expressions import _elementwise, _programs, _reductions
from pbdclient._expressions._arranging import column_stack, concatenate, picked
from pbdclient._expressions._indexing import flatnonzero, index, nonzero
from pbdclient._expressions._making import positions
from pbdclient._expressions._shapes import broadcast_to, moveaxis, ravel, reshaped, unlabelled
from pbdclient._expressions._terms import (
    BOOL,
    INTEGER,
    REAL,
    Term,
    axis_of,
    call,
    constants,
    converted,
    promoted,
    term_of,
    untranslatable,
)
from pbdclient._expressions._ufuncs import translate
from pbdclient.errors import InvalidError, UsageError


def _counted(template: str, dtype: np.dtype[Any], length: int | None, *operands: Term) -> Term:
    """A vector that takes a sort or a count, and so is not to be computed twice."""
    return call(template, dtype, (length,), *operands, eager=not any(o.traced for o in operands))


def _for_each(template: str, dtype: np.dtype[Any], a: Term, *others: Term) -> Term:
    """R's functions of sets give a vector for an array."""
    if a.ndim > 1 and not a.traced:
        template = f"reshape({template}, {constants(a.lengths)})"
    return call(template, dtype, a.shape, a, *others)


def distinct(a: Any) -> Term:
    term = term_of(a)
    return _counted("unique({0}, sorted = TRUE)", term.dtype, None, term)


def _lexsort(keys: Any, axis: int = -1) -> Term:
    """A stable sort by each key in turn."""
    order = None
    for key in map(term_of, keys):
        if key.ndim != 1 or axis not in (0, -1):
            raise untranslatable("np.lexsort with keys that are not vectors")
        if order and key.shape != order.shape:
            raise InvalidError(f"keys of the shapes {order.shape} and {key.shape} do not fit")
        step = _reductions.FUNCTIONS["argsort"](index(key, order) if order else key)
        order = _programs.stored(index(order, step) if order else step)
    assert order, "NumPy dispatches only on a key"
    return order


def _unique_slices(a: Term, axis: int) -> tuple[Term, ...]:
    """The distinct slices, where each first occurs, which of them each slice is, and the counts."""
    if not a.size:
        raise untranslatable("np.unique along an axis of an array without elements")
    n, of = a.lengths[axis], _reductions.FUNCTIONS
    rows = reshaped(moveaxis(_programs.stored(a), axis, 0), (n, a.size // n))
    rows = _programs.stored(unlabelled(rows))
    order = _lexsort(picked(rows, column, 1) for column in reversed(range(a.size // n)))
    later, earlier = (index(rows, index(order, part)) for part in np.s_[1:, :-1])
    differs = of["any"](translate(np.not_equal, later, earlier), 1)
    is_first = _programs.stored(concatenate([[True], differs]))
    firsts = _programs.stored(index(order, is_first))
    groups = _programs.stored(of["cumsum"](is_first))
    inverse = translate(np.subtract, index(groups, of["argsort"](order)), 1)
    return picked(a, firsts, axis), firsts, inverse, _tallied(groups, firsts.size, None)


def _unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Any = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    a = term_of(ar)
    if not equal_nan:
        raise untranslatable("np.unique with equal_nan=False")
    if axis is not None and a.ndim > 1:
        wanted = True, return_index, return_inverse, return_counts
        found = tuple(itertools.compress(_unique_slices(a, axis_of(axis, a.ndim)), wanted))
        return found if len(found) > 1 else found[0]
    if not (return_index or return_inverse or return_counts):
        return distinct(a)
    values = _programs.stored(distinct(_programs.stored(a)))
    results, count = [values], values.shape[0]
    if return_index:
        results.append(_counted("match({0}, {1}) - 1L", INTEGER, count, values, ravel(a)))
    if return_inverse:
        results.append(_for_each("match({0}, {1}) - 1L", INTEGER, a, values))
    if return_counts:
        results.append(
            _counted("tabulate(match({0}, {1}), length({1}))", INTEGER, count, a, values)
        )
    return tuple(results)


def _isin(
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: Any = None,
) -> Term:
    a = term_of(element)
    found = _for_each("{0} %in% {1}", BOOL, a, ravel(test_elements))
    if a.dtype.kind == "f":  # in R, a missing value matches another
        found = call("{0} & !is.na({1})", BOOL, a.shape, found, a)
    return translate(np.logical_not, found) if invert else found


def _members(invert: bool) -> Any:
    def members(ar1: Any, ar2: Any, assume_unique: bool = False) -> Term:
        a, b = term_of(ar1), term_of(ar2)
        values = _programs.stored(ravel(a) if assume_unique and invert else distinct(a))
        chosen = index(values, _isin(values, b, invert=invert))
        return chosen if invert else promoted(chosen, np.result_type(a.dtype, b.dtype))

    return members


def _tallied(bins: Term, count: int, weights: Any) -> Term:
    """The bins count from 1, and those outside are left out."""
    if weights is None:
        return _counted("tabulate({0}, {1})", INTEGER, count, bins, term_of(count))
    w = term_of(weights)
    if w.shape != bins.shape:
        raise InvalidError(f"weights of the shape {w.shape} do not fit the shape {bins.shape}")
    dtype = REAL if w.dtype.kind == "f" else INTEGER
    operands = bins, term_of(count), converted(w, dtype)
    return _counted("tabulate({0}, {1}, weights = {2})", dtype, count, *operands)


def added_at(array: Any, indices: Any, values: Any) -> Term:
    """What np.add.at makes of the array."""
    a = term_of(array)
    bins = _programs.stored(index(reshaped(positions(a.size), a.lengths), indices))
    weights = ravel(broadcast_to(values, bins.lengths))
    sums = _tallied(translate(np.add, ravel(bins), 1), a.size, weights)
    return translate(np.add, a, reshaped(sums, a.lengths))


def _extent(a: Term) -> Any:
    """The least and the greatest element, which decide the length of a result."""
    if a.traced:
        raise untranslatable("bins that depend on the slice", "give the bins, or their range")
    if not a.size:
        return []
    ends = (_reductions.FUNCTIONS[end](a) for end in ("min", "max"))
    return list(_programs.number(call("c({0}, {1})", a.dtype, (2,), *ends)))


def _bincount(x: Any, weights: Any = None, minlength: int = 0) -> Term:
    a = _programs.stored(x)
    if a.ndim != 1 or a.dtype.kind == "f":
        raise InvalidError(f"np.bincount takes a vector of integers, not {a.dtype} in {a.shape}")
    least, greatest = map(int, _extent(a) or (0, -1))
    if least < 0:
        raise InvalidError(f"np.bincount takes no negative number, and this has {least}")
    count = max(greatest + 1, operator.index(minlength))
    if weights is None and count > 1 and not a.traced:
        # R counts from 1, and adding 1 would store a copy. The zeros are those that are left.
        others = _programs.stored(_tallied(converted(a, INTEGER), count - 1, None))
        return _counted("c(length({0}) - sum({1}), {1})", INTEGER, count, a, others)
    counts = _tallied(translate(np.add, a, 1), count, weights)
    return counts if weights is None else converted(counts, REAL)


def _histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Any:
    if isinstance(bins, str):
        raise untranslatable(f"a histogram with {bins=}", "give a number of bins, or their edges")
    term = term_of(a)
    ends = _extent(term) if range is None and not np.ndim(bins) else []
    return np.histogram_bin_edges(np.array(ends, term.dtype), np.asarray(bins), range)


def _edges(a: Term, bins: Any, range: Any) -> Any:
    return bins if hasattr(bins, "_term") and bins.ndim else _histogram_bin_edges(a, bins, range)


def _bins_of(a: Term, breaks: Term) -> Term:
    return _for_each("findInterval({0}, {1}, rightmost.closed = TRUE)", INTEGER, a, breaks)


def _histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Term, Any]:
    term = _programs.stored(a)
    edges = _edges(term, bins, range)
    breaks = term_of(edges)
    counts = _tallied(_bins_of(term, breaks), breaks.size - 1, weights)
    if density:
        widths = _reductions.FUNCTIONS["diff"](breaks)
        counts = call("{0} / as.double({1}) / sum({0})", REAL, counts.shape, counts, widths)
    elif counts.dtype == REAL:
        counts = converted(counts, term_of(weights).dtype)
    return counts, edges


def _histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Any, ...]:
    a, b = term_of(x), term_of(y)
    if a.ndim != 1 or a.shape != b.shape:
        raise InvalidError(f"np.histogram2d takes vectors of one length, not {a.shape}, {b.shape}")
    dtype = np.result_type(a.dtype, b.dtype) if range is None else REAL
    points = [_programs.stored(_elementwise.astype(each, dtype)) for each in (a, b)]
    bins = bins if hasattr(bins, "__len__") and len(bins) == 2 else (bins, bins)
    edges = list(map(_edges, points, bins, (None, None) if range is None else range))
    down, across = map(term_of, edges)
    shape = down.size - 1, across.size - 1
    rows, columns = map(_bins_of, points, (down, across))
    # A row that is outside gives a cell that is outside by itself, and a column does not.
    cell = "ifelse({1} >= 1 & {1} <= {2}, ({0} - 1L) * {2} + {1}, 0L)"
    cells = call(cell, INTEGER, a.shape, rows, columns, term_of(shape[1]))
    counts = reshaped(converted(_tallied(cells, shape[0] * shape[1], weights), REAL), shape)
    if density:
        counts, diff = _programs.stored(counts), _reductions.FUNCTIONS["diff"]
        for divisor in _reductions.sum_(counts), reshaped(diff(down), (shape[0], 1)), diff(across):
            counts = translate(np.divide, counts, divisor)
    return counts, *edges


def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Term:
    if side not in ("left", "right"):
        raise UsageError(f'side is "left" or "right", and not {side!r}')
    values, breaks = term_of(v), term_of(a) if sorter is None else index(a, sorter)
    # NaN sorts last, and R takes no missing break.
    found = "findInterval({0}, {1}[!is.na({1})], left.open = " + str(side == "left").upper() + ")"
    counted = _for_each(found, INTEGER, values, ravel(breaks))
    last = "sum(!is.na({2}))" if side == "left" else "length({2})"
    template = f"as.integer(ifelse(is.na({{1}}), {last}, {{0}}))"
    return call(template, INTEGER, values.shape, counted, values, breaks)


def _digitize(x: Any, bins: Any, right: bool = False) -> Term:
    breaks, side = term_of(bins), "left" if right else "right"
    falls = call("{0}[1] > {0}[length({0})]", BOOL, (), breaks)
    rising = call("if ({1}) rev({0}) else {0}", breaks.dtype, breaks.shape, breaks, falls)
    found = searchsorted(rising, x, side)
    template = "{0} + as.integer({1}) * (length({2}) - 2L * {0})"
    return call(template, INTEGER, found.shape, found, falls, breaks)


def _where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if (x is None) != (y is None):
        raise UsageError("np.where takes both of x and y, or neither")
    return nonzero(condition) if x is None else _elementwise.where(condition, x, y)


def _argwhere(a: Any) -> Term:
    columns = [_programs.stored(each) for each in nonzero(a)]
    return column_stack(columns) if len(columns) > 1 else reshaped(columns[0], (columns[0].size, 1))


FUNCTIONS: dict[str, Any] = {
    "unique": _unique,
    "lexsort": _lexsort,
    "isin": _isin,
    "union1d": lambda ar1, ar2: distinct(concatenate([ar1, ar2], None)),
    "intersect1d": _members(invert=False),
    "setdiff1d": _members(invert=True),
    "bincount": _bincount,
    "histogram": _histogram,
    "histogram2d": _histogram2d,
    "histogram_bin_edges": _histogram_bin_edges,
    "searchsorted": searchsorted,
    "digitize": _digitize,
    "where": _where,
    "nonzero": nonzero,
    "flatnonzero": flatnonzero,
    "argwhere": _argwhere,
}
