"""The operators and NumPy functions that handles, lazy expressions and traced slices share.

NumPy's dispatch protocols, `__array_ufunc__` and `__array_function__`, bring each call here. It is
then recorded as a term of _expressions/, which runs at once only if it holds an array operator.
"""

import operator
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from pbdclient import _jobs, _printing, _scipy_sparse, futures
from pbdclient._expressions import (
    _counting,
    _elementwise,
    _entries,
    _functions,
    _indexing,
    _origins,
    _programs,
    _reductions,
    _shapes,
)
from pbdclient._expressions._terms import (
    INTEGER,
    Term,
    array_operator,
    axis_of,
    call,
    term_of,
    unknown,
    untranslatable,
)
from pbdclient._locating import Locator
from pbdclient._methods import ArrayMethods, SparseMethods, advice_on
from pbdclient._requests._remote import RemoteArray
from pbdclient._requests._session import Session
from pbdclient._schema import Target
from pbdclient.errors import Error, InvalidError, UsageError
from pbdclient.sparse import Sparse

if TYPE_CHECKING:
    import pandas

    from pbdclient.dataset import Dataset

_MAX_UNROLLED = 256
_ITERATED_AT_ONCE = 1 << 16
_MATRIX_CLASSES = {"matrix", "spmatrix"}  # NumPy's and SciPy's
# The references to an unnamed object during its method. Elsewhere a named one may have as few.
_UNNAMED_REFERENCES = (
    3 if sys.implementation.name == "cpython" and sys.version_info < (3, 14) else 0
)
# These need only the shapes and types of their operands.
_DESCRIBING = {"shape", "ndim", "size", "result_type", "can_cast", "iscomplexobj", "isrealobj"}
_DESCRIBING |= {"triu_indices_from", "tril_indices_from", "diag_indices_from"}
_VIEWING = {"np.transpose", "np.swapaxes", "np.moveaxis", "np.reshape", "np.ravel", "np.squeeze"}


class Symbolic(ArrayMethods, NDArrayOperatorsMixin):
    """An array whose operations are recorded, for the workers to run."""

    __hash__ = object.__hash__
    # So that pandas leaves `frame + handle` to the handle, as NumPy does.
    __pandas_priority__ = 5000

    def __init__(self, term: Term) -> None:
        self._recorded = term

    @property
    def _term(self) -> Term:
        return self._recorded

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type of the elements."""
        return self._term.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each dimension."""
        return self._term.lengths

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return self._term.ndim

    @property
    def size(self) -> Any:
        """The number of elements."""
        return int(np.prod(self.shape, dtype=object))

    def astype(self, dtype: DTypeLike, order: str = "K", *, copy: bool = True) -> Any:
        """The values in another type. One that the type cannot hold is an error."""
        return self._translated("astype", _elementwise.astype, self, dtype)

    def _translated(self, operation: str, translation: Any, *arguments: Any, **options: Any) -> Any:
        with _origins.recording(operation, self._term.session):
            result = _wrapped(translation(*arguments, **options))
        if operation in _VIEWING:
            result._is_view_in_numpy = True
        return result

    def __getitem__(self, key: Any) -> Any:
        return self._translated("indexing", _indexing.index, self, key)

    def __mul__(self, other: Any) -> Any:
        return super().__mul__(self._factor(other))

    def __rmul__(self, other: Any) -> Any:
        return super().__rmul__(self._factor(other))

    def _factor(self, other: Any) -> Any:
        names = [kind.__name__ for kind in type(other).__mro__]
        # Before SciPy 1.11, its sparse arrays descend from its matrices.
        if self.ndim and not _MATRIX_CLASSES.isdisjoint(names) and "_sparray" not in names:
            raise untranslatable(
                f"* with a {type(other).__name__}, for which it is the product of matrices",
                "use np.multiply to multiply by element",
            )
        return other

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of a single number")
        return self.shape[0]

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        out, traced = options.pop("out", [None])[0], isinstance(self, Traced)
        name = f"np.{ufunc.__name__}.{method}".removesuffix(".__call__")
        if name == "np.add.at":
            return _add_at(*inputs)
        # As in NumPy, `total += 1` on a single number only gives the name a new value.
        if out is None or (out is self and not self.ndim):
            return self._translated(
                name, _functions.of_ufunc, ufunc, method, inputs, options, traced
            )
        where = options.pop("where", True) if method == "__call__" else True

        def result(where: Any, old: Any, *inputs: Any) -> Term:
            new: Term = _functions.of_ufunc(ufunc, method, inputs, options, traced)
            return new if where is True else _elementwise.where(where, new, old)

        # After `X[0] += 1`, Python itself assigns the part to the array.
        target = out if out is inputs[0] and isinstance(out, Resident) else _resident(out)
        return target._overwrite(name, result, where, out, *inputs)

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        name = _functions.name_of(function)
        if name in ("shape", "ndim", "size") and len(arguments) == 1 and not options:
            return getattr(self, name)
        if name in _DESCRIBING:
            return function(*map(_stand_in, arguments), **options)
        if name in _STATEMENTS:
            return _STATEMENTS[name](*arguments, **options)
        if not (translation := _functions.FUNCTIONS.get(name)):
            raise unknown(f"np.{name}", isinstance(self, Traced))
        given = _functions.bound(translation, name, arguments, options)
        out = given.arguments.get("out")
        if name == "nan_to_num" and given.arguments.get("copy") is False:
            out = given.args[0]
        if out is None:
            return self._translated(f"np.{name}", translation, *given.args, **given.kwargs)

        def result(*arguments: Any) -> Any:
            return translation(*arguments, **given.kwargs)

        return _resident(out)._overwrite(f"np.{name}", result, *given.args)

    def __bool__(self) -> bool:
        return bool(self._number())

    def __float__(self) -> float:
        return float(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def _number(self) -> Any:
        return self.get()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise UsageError("the array is on the workers, and cannot be had without a copy")
        if self.ndim and _scipy_sparse.yields_to_handle(sys._getframe(1), self.ndim):
            return np.empty((), object)
        return np.asarray(self.get(), dtype)

    def get(self) -> NDArray[Any]:
        raise NotImplementedError


class Resident(Symbolic, SparseMethods):
    """What datasets and expressions share: each stands for values on the workers."""

    _is_view_in_numpy = False

    def _stored(self) -> "Dataset":
        """A dataset with these values, for reading."""
        raise NotImplementedError

    def _overwrite(self, operation: str, function: Callable[..., Term], *operands: Any) -> Any:
        """Takes the value that the function gives for the operands, and returns itself."""
        raise NotImplementedError

    def _fitting(self, value: Term) -> Term:
        if not np.can_cast(value.dtype, self.dtype, "same_kind"):
            raise TypeError(f"an array of {self.dtype} cannot take {value.dtype} in place")
        return _shapes.broadcast_to(_elementwise.astype(value, self.dtype), self.shape)

    @property
    def labels(self) -> tuple[list[str] | None, ...]:
        raise NotImplementedError

    @property
    def loc(self) -> Locator:
        """Selects by labels, as pandas does."""
        return Locator(self)

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take as a dense array."""
        return int(self.size * self.dtype.itemsize)

    def __getitem__(self, key: Any) -> Any:
        picked = super().__getitem__(key)
        items = key if isinstance(key, tuple) else (key,)
        picked._is_view_in_numpy = not any(map(np.ndim, items))
        return picked if picked.ndim else picked.get()[()]

    def __iter__(self) -> Iterator[Any]:
        """The rows of an array, as handles; or the elements of a vector."""
        if self.ndim != 1:
            return self._rows(len(self))
        starts = range(0, len(self), _ITERATED_AT_ONCE)
        return (each for at in starts for each in self[at : at + _ITERATED_AT_ONCE].get())

    def _rows(self, count: int) -> Iterator["Expression"]:
        for number in range(count):
            row = self[number]
            row._is_of_loop = True
            try:
                yield row
            finally:
                row._is_of_loop = False

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def sort(self, axis: int = -1, kind: str | None = None) -> None:
        """Sorts along `axis`, in place."""
        _resident(self)._overwrite("sort", _reductions.FUNCTIONS["sort"], self, axis)

    def fill(self, value: Any) -> None:
        """Sets every element to `value`, in place."""
        _resident(self)._overwrite("fill", _elementwise.astype, value, self.dtype)

    def _number(self) -> Any:
        if self.size != 1:
            raise InvalidError(
                f"an array of the shape {self.shape} is not one number: "
                "use .any(), .all() or .get()"
            )
        return self.get().reshape(())[()]

    def item(self) -> Any:
        """Fetches the only element, as a Python number."""
        return self._number().item()

    def tolist(self) -> Any:
        """Fetches the values as nested lists."""
        return self.get().tolist()

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError(f"{self.dtype} of the shape {self.shape} is not one integer")
        return operator.index(self._number())

    def __round__(self, digits: int | None = None) -> Any:
        return self.round(digits or 0) if self.ndim else round(self._number(), digits)

    def __format__(self, specification: str) -> str:
        return format(str(self) if self.ndim else self._number(), specification)

    def __str__(self) -> str:
        return _printing.text_of(self)

    def __repr__(self) -> str:
        try:
            return f"{self._heading()}\n{self}"
        except Error as error:
            return f"{self._heading()}\nIts values cannot be read: {error}"

    def _heading(self) -> str:
        return f"<pbdclient.Expression: shape {self.shape}, {self.dtype}>"

    def _converted(self, operation: str, template: str) -> Any:
        arguments = template, self.dtype, self.shape, self._term
        return self._translated(operation, array_operator, *arguments)

    def __copy__(self) -> "Expression":
        """The values are copied only when one of the two changes."""
        return Expression(self._term)

    def __deepcopy__(self, _: Any) -> "Expression":
        return self.__copy__()

    def _sparse(self, *ndims: int) -> "Dataset":
        if self.ndim not in ndims or not (stored := self._stored()).is_sparse:
            raise AttributeError(f"a handle has no entries{advice_on('data')}")
        return stored

    def _in_order(self, operation: str, order: str) -> Any:
        with _origins.recording(operation, self._term.session):
            return _programs.kept(_entries.in_order(self._stored(), order))

    @property
    def data(self) -> "SparseValues":
        """The elements of a sparse array that are not 0, in the order of its `format`."""
        with _origins.recording("data", self._term.session):
            return SparseValues(self, *_entries.nonzero(self._sparse(1, 2)))

    @data.setter
    def data(self, values: Any) -> None:
        # After `S.data -= 1`, Python assigns values whose change has reached the array already.
        is_own = isinstance(values, SparseValues) and values._array is self
        if not (is_own and values._is_current()):
            self.data._assign(values)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"a handle has no attribute {name!r}{advice_on(name)}")


class Expression(Resident, _jobs.Deferred):
    """Work on handles that has not run yet. It runs as one job, with no temporary arrays."""

    _own: "Dataset | None" = None  # its values, once some are assigned to
    _is_of_loop = False  # it is the present row in `for row in X`

    @property
    def _term(self) -> Term:
        return self._recorded if self._own is None else self._own._term

    def _stored(self) -> "Dataset":
        return _programs.kept(self._term)

    def _writable(self) -> "Dataset":
        if self._own is None:
            self._own = self.compute()
            del self._recorded
        return self._own

    def compute(
        self, name: str | None = None, *, replace: bool = False, scratch: bool = False
    ) -> "Dataset":
        """Runs it, and keeps the result on the workers."""
        return _programs.compute(self._term, Target(name=name, replace=replace, scratch=scratch))

    def _computed_already(self) -> "Dataset | None":
        return self._stored() if isinstance(self._term.data, RemoteArray) else None

    def get(self) -> NDArray[Any]:
        """Runs it, and fetches the result. A single number is computed only once."""
        is_kept = not self.ndim or isinstance(self._term.data, RemoteArray)
        return (self._stored() if is_kept else self.compute()).get()

    @property
    def labels(self) -> tuple[list[str] | None, ...]:
        """As Dataset.labels."""
        return self._stored().labels

    @labels.setter
    def labels(self, labels: Any) -> None:
        self._writable().labels = labels

    @property
    def is_sparse(self) -> bool:
        """Whether the result is sparse. Asking runs the expression."""
        return self._stored().is_sparse

    def entries(self) -> Sparse:
        """As Dataset.entries."""
        return self._stored().entries()

    def to_pandas(self) -> "pandas.DataFrame | pandas.Series[Any]":
        """As Dataset.to_pandas."""
        return self._stored().to_pandas()

    def __getitem__(self, key: Any) -> Any:
        items = key if isinstance(key, tuple) else (key,)
        if self._term.is_view or any(each is None or hasattr(each, "_term") for each in items):
            return super().__getitem__(key)
        return self._stored()[key]

    def __setitem__(self, key: Any, values: Any) -> None:
        if self._is_of_loop or (
            _UNNAMED_REFERENCES and sys.getrefcount(self) <= _UNNAMED_REFERENCES
        ):
            raise _lost_change()
        self._writable()[key] = values

    def append(self, rows: Any) -> None:
        """As Dataset.append."""
        self._writable().append(rows)

    def _overwrite(self, operation: str, function: Callable[..., Term], *operands: Any) -> Any:
        if self._is_of_loop:
            raise _lost_change()
        with _origins.recording(operation, self._term.session):
            new = self._fitting(function(*operands))
            self._recorded = _programs.stored(new) if new.eager else _programs.shortened(new)
        self._own = None
        return self


class SparseValues(Expression):
    """The `data` of a sparse array. A change to it replaces the values of that array."""

    def __init__(self, array: Resident, keys: Term, values: Term) -> None:
        super().__init__(values)
        self._array, self._keys = array, Expression(keys)

    def _assign(self, values: Any) -> None:
        array = _resident(self._array)
        with _origins.recording("data", array._term.session):
            new = _entries.with_values(array._sparse(1, 2), self._keys._term, values)
        array._overwrite("data", lambda: new)

    def _is_current(self) -> bool:
        """Whether the array has these entries and no others."""
        now, kept = self._array.data, self != 0
        return bool(np.array_equal(now._keys, self._keys[kept])) and bool(
            ((now == (old := self[kept])) | (np.isnan(now) & np.isnan(old))).all()
        )

    def _check_current(self) -> None:
        if not self._is_current():
            raise UsageError("the array has changed since this .data was taken: take it again")

    def __setitem__(self, key: Any, values: Any) -> None:
        self._check_current()
        self._writable()[key] = values
        self._assign(self)

    def _overwrite(self, operation: str, function: Callable[..., Term], *operands: Any) -> Any:
        self._check_current()
        self._assign(super()._overwrite(operation, function, *operands))
        return self


class Traced(Symbolic):
    """What a function that is given to `apply` sees in place of a slice. It has no values."""

    @property
    def size(self) -> Any:
        if None in self._term.shape:
            return Traced(call("length({0})", INTEGER, (), self._term))
        return super().size

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise untranslatable("an assignment to elements", "use np.where")

    def __iter__(self) -> Iterator["Traced"]:
        if len(self) > _MAX_UNROLLED:
            raise untranslatable(f"a loop over {len(self)} elements", "use np.sum, np.max or such")
        return (self[number] for number in range(len(self)))

    def __bool__(self) -> NoReturn:
        raise untranslatable(
            "`if`, `and`, `or`, `not`, min() or max() on the slice's values",
            "use np.where, &, |, ~, np.min or np.max",
        )

    def __index__(self) -> NoReturn:
        raise untranslatable(
            "a value of the slice as a Python index",
            "put the table on the workers, and use np.take",
        )

    def get(self) -> NoReturn:
        raise untranslatable(
            "a call that needs the slice's values, such as float(), np.array() or math.sqrt()",
            "use NumPy's functions, and return several values as a tuple",
        )

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a slice has no attribute {name!r}")
        raise untranslatable(f".{name}")


def _wrapped(result: Any) -> Any:
    if type(result) in (list, tuple):
        return type(result)(map(_wrapped, result))
    if not isinstance(result, Term):
        return result
    if result.traced:
        return Traced(result)
    if result.eager:
        return _programs.compute(result, Target())
    return Expression(_programs.shortened(result))


def _lost_change() -> UsageError:
    return UsageError(
        "this would change a copy, since a part of a handle is not a view: "
        "assign to the array itself, as in X[i, j] = 0 or X[i] /= 2, or take a .copy() first"
    )


def _resident(out: Any) -> Resident:
    """What a function is to change in place."""
    if isinstance(out, Resident):
        if out._is_view_in_numpy and not _origins.is_named(out):
            raise _lost_change()
        return out
    advice = "write x = x + y, and leave out out="
    if not isinstance(out, Traced):
        advice += "; or fetch the handle with .get()"
    raise untranslatable("a change in place of anything but a handle", advice)


def _stand_in(value: Any) -> Any:
    is_ours = isinstance(value, Symbolic)
    return np.broadcast_to(np.zeros((), value.dtype), value.shape) if is_ours else value


def on_terms(function: Callable[..., Any], arguments: Mapping[str, Any]) -> _programs.SliceFunction:
    """The caller's function of a slice, in the form that `_programs` traces."""
    return lambda term: function(Traced(term), **arguments)


def made(
    session: Session, operation: str, term: Callable[[], Term], options: Mapping[str, Any]
) -> "Dataset":
    """Runs a method of the client that is written as a term. The options are its target's."""
    if unexpected := set(options) - {"name", "replace", "scratch"}:
        raise TypeError(f"unexpected keyword argument {unexpected.pop()!r}")
    with _origins.recording(operation, session):
        with futures.preparing():
            result = term()
        return _programs.compute(result, Target(**options))


def _apply_along_axis(func1d: Any, axis: int, arr: Any, *arguments: Any, **options: Any) -> Any:
    def function(vector: Term) -> Term:
        return term_of(func1d(_wrapped(vector), *arguments, **options))

    axes = {axis_of(axis, arr.ndim)}
    return arr._translated("np.apply_along_axis", _reductions.along, arr._term, axes, function)


def _fill_diagonal(a: Any, val: Any) -> None:
    _resident(a)[(np.arange(min(a.shape)),) * a.ndim] = val


def _putmask(a: Any, mask: Any, values: Any) -> None:
    if np.shape(mask) != a.shape or np.shape(values) not in ((), a.shape):
        raise untranslatable("np.putmask with operands of other shapes", "use np.where")
    _resident(a)._overwrite("np.putmask", _elementwise.where, mask, values, a)


def _add_at(a: Any, indices: Any, b: Any) -> None:
    _resident(a)._overwrite("np.add.at", lambda old: _counting.added_at(old, indices, b), a)


def _copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    _resident(dst)._overwrite("np.copyto", _elementwise.where, where, src, dst)


# The functions that need the caller's objects, and not their terms.
_STATEMENTS: dict[str, Callable[..., Any]] = {
    "apply_along_axis": _apply_along_axis,
    "fill_diagonal": _fill_diagonal,
    "copyto": _copyto,
    "putmask": _putmask,
}
