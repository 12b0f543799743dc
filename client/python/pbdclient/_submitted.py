"""Binds a call for `Client.submit`, so that it sees its operands as they were when submitted."""

import contextlib
import copy
import functools
import numbers
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from pbdclient._expressions import _programs, _updates
from pbdclient._expressions._snapshots import snapshot
from pbdclient._expressions._terms import Term
from pbdclient._inputs import _libraries
from pbdclient._inputs._source import source_of
from pbdclient.futures import Future
from pbdclient.sparse import Sparse, sparse_of
from pbdclient.symbolic import Expression, Symbolic, on_terms

T = TypeVar("T")


def bind(future: Future[T], call: "functools.partial[T]") -> Callable[[], T]:
    """The call, with copies of its arrays. `out` is not copied, since the call writes to it."""
    function, arguments = call.func, list(map(_copied, call.args))
    options = {key: v if key == "out" else _copied(v) for key, v in call.keywords.items()}
    # Any other function might wait for its caller, so an update must not wait for it.
    is_ours = str(getattr(function, "__module__", "")).startswith("pbdclient.")
    values = [getattr(function, "__self__", None), *arguments, *options.values()] if is_ours else []
    terms = [each._term for each in values if isinstance(each, Symbolic)]
    if is_ours and function.__name__ == "apply" and (traced := _traced(arguments, options)):
        arguments[1] = lambda *_, **__: traced
        terms.append(traced)
    handles = [each for term in terms for each in _programs.handles(term)]
    _updates.add_reader(future, handles, " ".join(each for each in values if isinstance(each, str)))
    return functools.partial(function, *arguments, **options)


def _traced(arguments: list[Any], options: dict[str, Any]) -> Term | None:
    """Traces the function of `apply` now, while the variables that it closes over are unchanged.
    None for text, and on an error, which the future reports when the call runs."""
    own = "axis", "name", "replace", "scratch"
    others = {key: value for key, value in options.items() if key not in own}
    with contextlib.suppress(Exception):
        x, function, *axis = arguments
        if callable(function):
            return _programs.trace(
                x, on_terms(function, others), axis[0] if axis else options["axis"]
            )
    return None


def _copied(value: Any) -> Any:
    """Copies arrays, frames, expressions and lists of numbers. The rest may be for sharing."""
    if isinstance(value, Expression):
        return copy.copy(value)
    if isinstance(value, Symbolic | type):
        return value
    if _libraries.is_tensor(value):
        return value.detach().clone()
    if _libraries.is_anndata(value):
        return snapshot(value, sparse_of(value) or source_of(value))
    if isinstance(value, list | tuple):
        return _copied_list(value) if type(value) in (list, tuple) and _is_array(value) else value
    return copy.deepcopy(value) if _is_array(value) else value


def _copied_list(items: Any) -> Any:
    is_flat = isinstance(items[0], numbers.Number | np.bool_)
    return type(items)(items if is_flat else map(_copied, items))


def _is_array(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return len(value) > 0 and (isinstance(value[0], numbers.Number) or _is_array(value[0]))
    return isinstance(value, Sparse) or hasattr(value, "__array__") or hasattr(value, "tocoo")
