"""Runs programs in pbd's language, by the jobs Eval and Apply.

A program is the caller's own text, or is written from terms. A Python function becomes terms by
tracing: it is called once, on a stand-in for a slice.
"""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from pbdclient import _jobs, futures
from pbdclient._expressions import _terms, _updates
from pbdclient._expressions._terms import BOOL, Shape, Term, axes_of
from pbdclient._expressions._writing import Program, written
from pbdclient._inputs._source import source_of
from pbdclient._requests._remote import RemoteArray
from pbdclient._requests._session import Session
from pbdclient._schema import Apply, Argument, Eval, Job, Target
from pbdclient.errors import Error, UsageError
from pbdclient.sparse import sparse_of

if TYPE_CHECKING:
    from pbdclient.dataset import Dataset

# Takes the term that stands for a slice, and returns anything that `_terms.term_of` accepts.
SliceFunction = Callable[[Term], Any]

# A program has room for 64 arrays, among which count its views and the results of its stages.
_MAX_ARRAYS = 24
# A program's length is limited too, and each reduction in a chain repeats the steps before it.
_MAX_DEPTH = 100


class _Subexpression(_jobs.Deferred):
    """A term that is an input of a job, and so is computed before it."""

    def __init__(self, term: Term) -> None:
        self._term = term

    def compute(self) -> Dataset:
        return compute(self._term, Target())


def evaluate(
    session: Session,
    program: str,
    arguments: Mapping[str, Any],
    target: Target,
    at: Any = None,
    **options: Any,
) -> Dataset | None:
    inputs: list[Any] = []
    spec = Eval(program=program, arguments=_bind(arguments, inputs), **options)
    if isinstance(at, str):
        if at not in arguments:
            raise UsageError(f"at={at!r} names no argument of the program")
        at = arguments[at]
    if at is not None:
        spec.at = next((i for i, each in enumerate(inputs) if each is at), len(inputs))
        inputs[spec.at : spec.at + 1] = [at]
    updates = "@" in program
    if updates and spec.action == Eval.RUN:
        _updates.prepare(session, program, arguments)
    results = _jobs.run(session, Job(eval=spec), inputs, target, updates=updates)
    if updates and spec.action == Eval.RUN:
        _updates.finish(session, program, arguments)
    return results[0] if results else None


def compute(term: Term, target: Target) -> Dataset:
    assert term.session, "only a traced term has no handle"
    _split(term)
    program = written(typed(term), _is_data)
    with _explaining(program):
        result = evaluate(term.session, program.text, _arguments(program), target)
    assert result is not None
    return _as_in_numpy(result, term.shape, target)


def update(dataset: RemoteArray, assignment: Term) -> None:
    """Runs a term whose template assigns to @target, which is the dataset."""
    _split(assignment)
    program = written(assignment, _is_data, dataset)
    arguments = _arguments(program) | {"@target": dataset}
    with _explaining(program):
        evaluate(dataset._session, program.text, arguments, Target())


def kept(term: Term) -> Dataset:
    """The term's value on the workers, which is not for the caller to change. The term becomes that
    dataset, so it is not computed again, and lets go of its operands."""
    if not isinstance(term.data, RemoteArray):
        with futures.preparing():
            data = compute(term, Target())
        vars(term).update(vars(Term("", term.dtype, data.shape, data=data, origin=term.origin)))
    return term.data  # type: ignore[no-any-return]


def shortened(term: Term) -> Term:
    """Stores the end of a long chain of lazy steps, such as a loop builds."""
    if term.depth > _MAX_DEPTH:
        kept(term)
    return term


def stored(value: Any) -> Term:
    """An operand of an array operator, which would store it anyway. A view stays a view."""
    term = base = _terms.term_of(value)
    while base.is_view:
        base = base.operands[0]
    if base.operands and not base.traced:
        kept(base)
    return term


def number(term: Term) -> Any:
    """The value of a term that is one number, or a few."""
    with futures.preparing():
        return compute(term, Target()).get()[()]


def apply(
    session: Session,
    x: Any,
    function: str | SliceFunction,
    axis: Any,
    arguments: Mapping[str, Any],
    target: Target,
) -> Dataset:
    with futures.preparing():
        array = _sliced(x)
    reduced = axes_of(axis, len(array.shape))
    margin = [dim for dim in range(len(array.shape)) if dim not in reduced]

    def run(text: str, arguments: Mapping[str, Any]) -> Dataset:
        inputs = [array]
        spec = Apply(function=text, margin=margin, arguments=_bind(arguments, inputs))
        return _jobs.run(session, Job(apply=spec), inputs, target)[0]

    if not callable(function):
        return run(function, arguments)
    with futures.preparing():
        term = traced(function, array, reduced)
    # Arithmetic on whole datasets runs once, and not once for each slice.
    program = written(
        term, lambda each: _is_data(each) or (not each.traced and bool(handles(each)))
    )
    with _explaining(program):
        result = run(program.text, _arguments(program))
    return _as_in_numpy(result, applied_shape(array.shape, reduced, term), target)


def applied_shape(shape: Shape, reduced: set[int], result: Term) -> Shape:
    """A vector for each slice stands where the first reduced dimension stood."""
    margin = tuple(length for dim, length in enumerate(shape) if dim not in reduced)
    place = min(reduced, default=0)
    return margin[:place] + result.shape + margin[place:]


def trace(x: Any, function: SliceFunction, axis: Any) -> Term:
    """What `apply` makes of a function. An expression is not run for that."""
    array: Any = x if isinstance(x, _jobs.Deferred) else _sliced(x)
    return traced(function, array, axes_of(axis, len(array.shape)))


def _sliced(x: Any) -> Any:
    x = _jobs.computed(x)
    return x if isinstance(x, RemoteArray) else sparse_of(x) or source_of(x)


def traced(function: SliceFunction, array: Any, reduced: set[int]) -> Term:
    dtype = getattr(array, "numpy_dtype", BOOL) if array.dtype == BOOL else array.dtype
    shape = tuple(array.shape[dim] for dim in sorted(reduced))
    term = _terms.term_of(function(Term("x", dtype, shape, traced=True)))
    _terms.vector(term, "a function with a result")
    return typed(_terms.call("{0}", term.dtype, term.shape, term, traced=True, origin=term.origin))


def typed(term: Term) -> Term:
    """With a cast to its type, which the engine may have widened or narrowed."""
    if term.dtype == BOOL:
        return _terms.call("as.logical({0})", BOOL, term.shape, term)
    return _terms.converted(term, term.dtype)


def _is_data(term: Term) -> bool:
    return not term.template


def _split(root: Term) -> None:
    """Stores parts of a term that reads more arrays than one program can."""
    arrays: dict[Term, set[Any]] = {}
    for term in _terms.in_order(root, _is_data):
        own = set().union(*(arrays[each] for each in term.operands))
        if term.is_view:
            own |= {(id(term), each) for each in own}
        elif _is_data(term) or term.template.startswith("broadcast"):
            own.add(id(term if term.template else term.data))
        if len(own) > _MAX_ARRAYS and term is not root and not term.traced:
            own = {id(kept(term))}
        arrays[term] = own


def _arguments(program: Program) -> dict[str, Any]:
    inputs = program.inputs.items()
    return {name: _Subexpression(term) if term.template else term.data for name, term in inputs}


@contextlib.contextmanager
def _explaining(program: Program) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise program.explained(error) from None


def handles(term: Term) -> list[RemoteArray]:
    leaves = _terms.in_order(term, lambda _: False)
    return [each.data for each in leaves if isinstance(each.data, RemoteArray)]


def _as_in_numpy(result: Dataset, shape: Shape, target: Target) -> Dataset:
    """Gives the result NumPy's shape. The engine, like R, cannot tell a vector of one element from
    a number, so a dimension of length 1 may be missing or surplus."""
    if result.ndim == len(shape):
        return result
    lengths = _terms.constants(1 if length is None else length for length in shape)
    target.replace = True
    text = f"reshape(x, {lengths})" if shape else "c(x)[1]"
    reshaped = evaluate(result._session, text, {"x": result}, target)
    assert reshaped is not None
    return reshaped


def _bind(arguments: Mapping[str, Any], inputs: list[Any]) -> list[Argument]:
    """Numbers become constants, and the other arguments are appended to `inputs`."""
    bound = []
    for name, value in arguments.items():
        if isinstance(value, numbers.Real | np.bool_):
            bound.append(Argument(name=name, constant=_terms.term_of(value).template))
        else:
            bound.append(Argument(name=name, input=len(inputs)))
            inputs.append(value)
    return bound
