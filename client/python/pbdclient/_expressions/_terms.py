"""Terms: the nodes of an expression graph, each with the type and shape that NumPy gives it.

A term holds a template in pbd's language and its operands. Its value in the engine has the same
shape, except that the engine, like R, does not keep the dimensions of a single element.

Most terms are lazy, and fuse with what uses them. One that holds an array operator, such as a
product or a selection, is `eager`: it runs before the caller sees it, and so runs once.
"""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pbdclient._expressions import _origins
from pbdclient._expressions._snapshots import snapshot
from pbdclient._inputs import _exact
from pbdclient._inputs._source import source_of, values_of
from pbdclient._requests._remote import RemoteArray
from pbdclient._requests._session import Session
from pbdclient.errors import Error, InvalidError, UsageError
from pbdclient.sparse import sparse_of

Shape = tuple[int | None, ...]  # a length is None where it depends on the data
Fault = tuple[type[Error], str]
BOOL, INTEGER, REAL = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
SINGLE = np.dtype(np.float32)
_OF_LAPACK = "solve lstsq inv pinv det slogdet cholesky qr svd eig eigh eigvals eigvalsh"


@dataclass(eq=False)
class Term:
    template: str  # with {0}, {1} and so on for the operands; empty for data
    dtype: np.dtype[Any]
    shape: Shape
    operands: tuple["Term", ...] = ()
    data: Any = None  # a handle, or the copy of an array; or the number of a literal
    traced: bool = False  # it depends on the slice
    eager: bool = False
    is_view: bool = False  # it is its operand's memory under another description
    depth: int = 0  # the longest chain of steps that leads to it, or more
    was_reduced: bool = False  # along an axis, without being stored
    fault: Fault | None = None  # what it means to the caller if this step fails
    origin: _origins.Origin | None = field(default_factory=_origins.current)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def lengths(self) -> tuple[int, ...]:
        """The shape, for a construct that has to know it."""
        lengths = tuple(length for length in self.shape if length is not None)
        if len(lengths) < self.ndim:
            raise untranslatable("a length that depends on the data", "use .size")
        return lengths

    @property
    def size(self) -> int:
        return math.prod(self.lengths)

    @property
    def session(self) -> Session | None:
        if isinstance(self.data, RemoteArray):
            return self.data._session
        return self.origin.session if self.origin else None

    def sample(self) -> Any:
        """A stand-in from which NumPy works out types. Python's own numbers do not widen any."""
        is_weak = type(self.data) in (bool, int, float)
        return self.data if is_weak else np.ones(1, self.dtype)


def call(template: str, dtype: np.dtype[Any], shape: Shape, *operands: Term, **traits: Any) -> Term:
    traits.setdefault("traced", any(each.traced for each in operands))
    traits.setdefault("eager", any(each.eager for each in operands))
    depth = 1 + max((each.depth for each in operands), default=0)
    return Term(template, dtype, shape, operands, depth=depth, **traits)


def array_operator(template: str, dtype: np.dtype[Any], shape: Shape, *operands: Term) -> Term:
    if any(each.traced for each in operands):
        origin = _origins.current()
        raise untranslatable(f"{origin.operation if origin else 'this'} on matrices in a slice")
    return call(template, dtype, shape, *operands, eager=True)


def places(count: int) -> str:
    """The template for a list of operands."""
    return ", ".join(f"{{{number}}}" for number in range(count))


def constants(numbers: Iterable[int]) -> str:
    return f"c({', '.join(map(str, numbers))})"


def term_of(value: Any) -> Term:
    if isinstance(known := getattr(value, "_term", value), Term):
        return known
    if isinstance(value, list | tuple) and any(hasattr(each, "_term") for each in value):
        parts = [term_of(each) for each in value]
        if any(part.shape for part in parts):
            raise untranslatable("a list of vectors", "join them with np.stack")
        return joined(parts)
    if type(value) in (bool, int, float):
        dtype = BOOL if type(value) is bool else INTEGER if type(value) is int else REAL
        return Term(literal(value), dtype, (), data=value)
    if value is None or isinstance(value, str):
        raise InvalidError(f"{value!r:.80} is neither a number nor an array of numbers")
    if sparse := sparse_of(value):
        dtype = own if isinstance(own := getattr(value, "dtype", None), np.dtype) else sparse.dtype
        return Term("", dtype, sparse.shape, data=snapshot(value, sparse))
    source = source_of(value)
    if source.shape:
        return Term("", source.numpy_dtype, source.shape, data=snapshot(value, source))
    number = values_of(source)[()]
    return Term(literal(number.item()), source.numpy_dtype, (), data=number)


def literal(number: float) -> str:
    if isinstance(number, bool):
        return str(number).upper()
    if isinstance(number, int) and not -(1 << 63) <= number < 1 << 63:
        number = _exact.of_objects(np.array(number, object)).item()
    if isinstance(number, int) and number == -(1 << 63):  # its digits alone would be a float
        return f"({number + 1} - 1)"
    if math.isnan(number):
        return "NaN"
    text = repr(number).replace("inf", "Inf")
    return f"({text})" if text[0] == "-" else text


def converted(term: Term, dtype: np.dtype[Any]) -> Term:
    """A cast. An integer has 64 bits, unless it and its new type both have fewer."""
    if dtype.kind == "b":
        return term if term.dtype == BOOL else call("{0} != 0 | is.na({0})", BOOL, term.shape, term)
    if dtype.kind == "f":
        name = "as.double" if dtype.itemsize > SINGLE.itemsize else "as.single"
        return call(name + "({0})", dtype, term.shape, term)
    name = "as.int64" if dtype.itemsize == INTEGER.itemsize else "as.integer"
    missing = InvalidError, "a missing bool (NA) cannot be an integer: use astype(float)"
    fault = missing if term.dtype == BOOL else None
    return call(name + "({0})", dtype, term.shape, term, fault=fault)


def real(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type of a mean."""
    return dtype if dtype.kind == "f" else REAL


def summed(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.kind == "f" else INTEGER


def promoted(term: Term, dtype: np.dtype[Any]) -> Term:
    """A cast, except of a numeric literal, which takes the type of what it meets."""
    is_literal = bool(term.template) and term.data is not None and term.dtype != BOOL
    return term if term.dtype == dtype or is_literal else converted(term, dtype)


def checked(integer: Term, condition: Term, fault: Fault) -> Term:
    """The job fails unless the condition holds."""
    kept = call("ifelse({1}, {0}, NaN)", REAL, integer.shape, integer, condition)
    return call("as.integer({0})", integer.dtype, integer.shape, kept, fault=fault)


def joined(parts: list[Term]) -> Term:
    dtype = np.result_type(*(part.dtype for part in parts))
    lengths = [vector(part, "np.concatenate") for part in parts]
    length = None if None in lengths else sum(each or 0 for each in lengths)
    parts = [promoted(part, dtype) for part in parts]
    return call(f"c({places(len(parts))})", dtype, (length,), *parts)


def vector(term: Term, construct: str) -> int | None:
    """The length of a term for a construct to which the order of the elements matters."""
    if term.ndim > 1:
        raise untranslatable(f"{construct} on {term.ndim} dimensions", "use one axis")
    return term.shape[0] if term.shape else 1


def axes_of(axis: Any, ndim: int) -> set[int]:
    """The dimensions that NumPy's `axis` names."""
    if axis is None:
        return set(range(ndim))
    np.empty((0,) * ndim).sum(axis)  # raises NumPy's own errors
    return {each % ndim for each in np.atleast_1d(axis).tolist() if ndim}


def axis_of(axis: Any, ndim: int) -> int:
    np.empty((1,) * ndim).cumsum(operator.index(axis))  # raises NumPy's own errors
    return operator.index(axis) % max(ndim, 1)


def untranslatable(construct: str, advice: str = "") -> UsageError:
    return UsageError(f"pbd cannot translate {construct}{': ' if advice else ''}{advice}")


def unknown(function: str, traced: bool) -> UsageError:
    advice = "the workers cannot run it; to run it here, fetch its operands with .get()"
    if (name := function.removeprefix("np.linalg.")) in _OF_LAPACK.split():
        operands = "A.get(), b.get()" if name in ("solve", "lstsq") else "A.get()"
        advice = (
            "the workers have no solvers or decompositions; reduce the data there, as in "
            f"A = X.T @ X, and fetch only the small operands, as in {function}({operands})"
        )
    return untranslatable(function, "" if traced else advice)


def in_order(root: Term, is_input: Callable[[Term], bool]) -> Iterator[Term]:
    """Each term once, after its operands: a depth-first postorder, without recursion."""
    seen, stack = {root}, [(root, iter(root.operands))]
    while stack:
        term, operands = stack[-1]
        unseen = None if is_input(term) else next((o for o in operands if o not in seen), None)
        if unseen:
            seen.add(unseen)
            stack.append((unseen, iter(unseen.operands)))
        else:
            yield stack.pop()[0]
