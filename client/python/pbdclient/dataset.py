"""`Dataset`, the public handle to an array on the workers, with its indexing and labels."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from pbdclient import _keys, _schema
from pbdclient._expressions import _assignment, _indexing, _origins, _programs, _updates
from pbdclient._expressions._terms import Term
from pbdclient._inputs import _bools, _labels
from pbdclient._requests import _selection
from pbdclient._requests._remote import RemoteArray
from pbdclient._requests._session import Handle, Session
from pbdclient._schema import Target
from pbdclient.errors import Error
from pbdclient.sparse import Sparse
from pbdclient.symbolic import Expression, Resident

if TYPE_CHECKING:
    import pandas

# Up to this many elements, looking them up costs less than a selection on the workers.
_MAX_LOOKED_UP = 1 << 16
_CONTENTS = {_schema.Array.TREE: "tree, ", _schema.Array.CLUSTERS: "clusters, "}


class Dataset(RemoteArray, Resident):
    """A handle to an array on the workers. One without a name is freed with its last handle."""

    def __init__(self, session: Session, handle: Handle, message: _schema.Dataset) -> None:
        super().__init__(session, handle, message)
        if self.name:
            _updates.add_named(self)

    @property
    def _term(self) -> Term:
        # A term that the handle kept would be a cycle, and delay its release.
        return _updates.term_of(self)

    @property
    def labels(self) -> tuple[list[str] | None, ...]:
        """For each dimension, the names of its indices. For pairs or a tree, of the points."""
        return tuple(map(_labels.decode, _labels.labelled_dims(self._array)))

    @labels.setter
    def labels(self, labels: Any) -> None:
        with _origins.recording("labels", self._session):
            _assignment.label(self, labels)

    def _stored(self) -> "Dataset":
        return self

    def compute(
        self, name: str | None = None, *, replace: bool = False, scratch: bool = False
    ) -> "Dataset":
        """Itself, since it is computed already; or with a name, a copy that has that name."""
        target = Target(name=name, replace=replace, scratch=scratch)
        return _programs.compute(self._term, target) if name else self

    def refresh(self) -> None:
        """Reads the shape and the labels again, which another process may have changed."""
        _updates.refresh(self)

    def release(self) -> None:
        """Gives up the handle now. A dataset without a name is freed with its last handle."""
        if self._handle:
            _updates.run_pending(lambda read: read is self)
        super().release()

    def entries(self) -> Sparse:
        """The stored keys, ascending, with their values and the fill; of a dense array, those that
        are not 0. Its `to_scipy` gives a SciPy sparse array."""
        return _keys.entries(self)

    def to_pandas(self) -> "pandas.DataFrame | pandas.Series[Any]":
        """The whole array with its labels: a frame for a matrix, and otherwise a series."""
        labelled: pandas.DataFrame | pandas.Series[Any] = _labels.to_pandas(self._array, self.get())
        return labelled

    def __getitem__(self, key: Any) -> Any:
        """A handle to what NumPy would give; or, for a single element, its value."""
        if _has_handles(key):
            return super().__getitem__(key)
        key = _keys.plain_index(self, key)
        index = _indexing.parsed(self.shape, key)
        if not index.shape:
            return self._read(key)
        return Selection(self, key, index)

    def _read(self, key: tuple[Any, ...]) -> Any:
        if (keys := _keys.keys_named(self, key)) is not None:
            return _keys.read(self, keys)
        axis_step = -1 if self._order == "F" else 1
        fastest = None if self.is_sparse else 0 if axis_step < 0 else self.ndim - 1
        ranges, rest = _selection.narrow(self.shape, key, fastest)
        if (keys := _selection.scattered_keys(self.shape, ranges, rest, axis_step)) is not None:
            return _keys.read(self, keys)
        block = _bools.decoded(self._fetch(ranges))
        picked = block[rest]
        # A view would keep the whole block alive.
        return picked.copy() if picked.base is block and picked.size < block.size else picked

    def __setitem__(self, key: Any, values: Any) -> None:
        if not (_has_handles(key) or isinstance(values, Resident)):
            plain = _keys.plain_index(self, key)
            if (keys := _keys.keys_named(self, plain)) is not None:
                return _keys.write(self, keys, values)
        with _origins.recording("assignment", self._session):
            _assignment.assign(
                self, key if _has_handles(key) else _keys.plain_index(self, key), values
            )

    def append(self, rows: Any) -> None:
        """Adds rows to a matrix, or elements to a vector, in place and at the cost of those."""
        with _origins.recording("append", self._session):
            _assignment.append(self, rows)

    def _overwrite(self, operation: str, function: Callable[..., Term], *operands: Any) -> Any:
        with _origins.recording(operation, self._session):
            given = [
                _assignment.operand(self, o) if isinstance(o, Resident) else o for o in operands
            ]
            _assignment.replace(self, self._fitting(function(*given)))
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            'a handle cannot be pickled: give the dataset a name, and open it with client["name"]'
        )

    def _heading(self) -> str:
        name = f" @{self.name}" if self.name else ""
        sparse = ", sparse" if self.is_sparse else ""
        content = _CONTENTS.get(self._described.content, "")
        return f"<pbdclient.Dataset{name}: {content}shape {self.shape}, {self.dtype}{sparse}>"

    def _fetch(self, ranges: list[range], out: NDArray[Any] | None = None) -> NDArray[Any]:
        return _keys.fetch(self, ranges, out) if self.is_sparse else super()._fetch(ranges, out)


class Selection(Expression):
    """Elements of a dataset, by an index that is here. They are copied on the workers when a job
    first needs them, or before the dataset changes. Until then `get` reads them where they lie."""

    def __init__(self, source: Dataset, key: tuple[Any, ...], index: _indexing.Index) -> None:
        self._pending: tuple[Dataset, tuple[Any, ...]] | None = (
            source,
            tuple(map(_own_copy, key)),
        )
        self._index, self._dtype = index, source.dtype
        self._is_view_in_numpy = not index.listed
        _updates.add_pending(self)

    @property
    def _term(self) -> Term:
        if pending := self._pending:
            with _origins.recording("indexing", pending[0]._session):
                term = self._selected(pending[0])
            if term.eager:
                _programs.kept(term)
            self._recorded, self._pending = term, None
        return super()._term

    def _selected(self, source: Dataset) -> Term:
        return _indexing.selected(source._term, self._index)

    def _reads(self) -> Dataset | None:
        return pending[0] if (pending := self._pending) else None

    def _run_now(self) -> None:
        try:
            self._stored()
        except Error as error:
            if pending := self._pending:
                self._pending = _updates.lost(pending[0], error), pending[1]  # type: ignore[assignment]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._index.shape if self._pending else super().shape

    @property
    def ndim(self) -> int:
        return len(self._index.shape)

    def compute(
        self, name: str | None = None, *, replace: bool = False, scratch: bool = False
    ) -> Dataset:
        if not (pending := self._pending):
            return super().compute(name, replace=replace, scratch=scratch)
        with _origins.recording("indexing", pending[0]._session):
            target = Target(name=name, replace=replace, scratch=scratch)
            return _programs.compute(self._selected(pending[0]), target)

    def _writable(self) -> Dataset:
        if self._pending:
            self._own, self._pending = self.compute(), None
        return super()._writable()

    def get(self) -> NDArray[Any]:
        if not (pending := self._pending):
            return super().get()
        source, key = pending
        is_block = not (self._index.listed or source.is_sparse)
        if is_block or math.prod(self.shape) <= _MAX_LOOKED_UP:
            return np.asarray(source._read(key))
        return self.compute().get()


def _own_copy(item: Any) -> Any:
    if not isinstance(item, np.ndarray | list):
        return item
    array = np.array(item)
    # An empty list is an index of integers, though NumPy makes floats of it.
    return array.astype(np.int64) if array.dtype.kind == "f" else array


def _has_handles(key: Any) -> bool:
    items = key if isinstance(key, tuple) else (key,)
    return any(isinstance(each, Resident) for each in items)
