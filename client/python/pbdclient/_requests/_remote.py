"""An array on the workers as the lower layers see it: a handle, a description, and reads of blocks.

The public `Dataset` is a subclass that adds indexing and arithmetic, which need jobs. The members
here that start with an underscore are hidden from users, and open to the rest of the package.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from pbdclient import _schema
from pbdclient._inputs import _bools
from pbdclient._inputs._source import DTYPES, Source, source_of
from pbdclient._requests import _selection, _text, _transfer
from pbdclient._requests._session import Handle, Session, retried
from pbdclient.errors import NotFoundError, UsageError

if TYPE_CHECKING:
    from pbdclient.dataset import Dataset

# A larger read may take several requests, so it reads a snapshot, which no update can change.
_MAX_PLAIN_READ_BYTES = 1 << 20


class RemoteArray:
    def __init__(self, session: Session, handle: Handle, message: _schema.Dataset) -> None:
        self._session = session
        self._handle: Handle | None = handle
        self._why_unusable = "this handle has been released"
        self._serial = message.serial
        self._elements = None if message.handle else inline_values(message)
        self.name: str | None = message.name or None
        self._describe(message)

    def _describe(self, message: _schema.Dataset) -> None:
        self._described, self._labels_withheld = message.array, message.labels_withheld
        self.is_sparse: bool = message.HasField("sparse")
        self._shape = shape_of(message.array)
        self._dtype = DTYPES[message.array.type]
        self._order = order_of(message.array)

    def _describe_again(self) -> None:
        if self._elements is None:
            self._describe(_opened_again(self._session, self))

    @property
    def _array(self) -> _schema.Array:
        """The description with its labels, which `_described` may lack until now."""
        if self._labels_withheld:
            self._describe_again()
        return self._described

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy type of the elements."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each dimension."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self._shape)

    def get(self) -> NDArray[Any]:
        """The whole array, as a copy that is the caller's own."""
        return _bools.decoded(self._fetch_all())

    def release(self) -> None:
        """Lets go now, without waiting for the handle to be collected."""
        handle, self._handle = self._handle, None
        if handle:
            self._session.release(handle.number)

    def _number_in(self, session: Session) -> int:
        """The handle's number, for a request of the current operation."""
        if not (handle := self._handle):
            raise UsageError(self._why_unusable)
        if session is not self._session:
            raise UsageError("the inputs of a job must be handles of the client that runs it")
        return (handle if handle.connection is session.connection else self._reopen(handle)).number

    def _lost(self, why: str) -> "RemoteArray":
        """A handle like this one, whose every use fails for that reason."""
        lost = object.__new__(type(self))
        vars(lost).update(vars(self), _handle=None, _why_unusable=why)
        return lost

    def _source(self) -> Source:
        """The array as an input to send again: its elements, with its labels and content."""
        source = source_of(self._fetch_all())
        source.labels, source.pairs = [dim.labels for dim in self._array.dims], self._array
        return source

    def _reopen(self, old: Handle) -> Handle:
        """Opens the dataset on a new connection. If it is lost, the old handle is returned."""
        with contextlib.suppress(NotFoundError):
            # By its serial too, since a detached job's result is stored without a name.
            now = open_named(self._session, self.name or "", self._serial)
            if now._serial == self._serial and now._shape != self._shape:
                what = f"@{self.name}" if self.name else "the dataset"
                cause = f"{what} has changed its shape since this handle was opened: call refresh()"
                self._session.report_lost(NotFoundError(cause))
                return old
            if now._handle and now._serial == self._serial:
                self._handle = now._handle
                return now._handle
        if not old.connection.link.is_in_this_process():
            cause = (
                "a handle belongs to the process that made it, and this is a forked child: give "
                'the dataset a name, and take a new handle here with client["name"]'
            )
        elif self.name:
            cause = (
                f"the value that @{self.name} had for this handle was lost in a restart of the "
                "daemon"
            )
        else:
            cause = (
                "this dataset has no name, and was lost in a restart of the daemon or of the "
                "connection: make it again, and name what must last"
            )
        self._session.report_lost(NotFoundError(cause))
        return old

    def _fetch_all(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        return self._fetch(list(map(range, self.shape)), out)

    def _fetch(self, ranges: list[range], out: NDArray[Any] | None = None) -> NDArray[Any]:
        """The block at these rising indices, with bools as the daemon encodes them."""
        assert not self.is_sparse, "Dataset reads a sparse array, by a job"
        is_new = out is None
        if out is None:
            out = np.empty([len(each) for each in ranges], self._dtype, self._order)
        if self._elements is not None and self._handle:
            out[...] = self._elements[np.ix_(*ranges)]
        elif out.size:
            axis_step = -1 if self._order == "F" else 1
            regions = functools.partial(
                _selection.regions, self.shape[::axis_step], ranges[::axis_step]
            )
            _read(self._session, self, regions, out.ravel("K"), is_new)
        return out


@retried
def _read(
    session: Session,
    dataset: RemoteArray,
    regions: Callable[[], Iterable[_schema.Region]],
    out: NDArray[Any],
    is_new: bool,
) -> None:
    """`is_new` says that no caller has seen `out` yet, so the workers may write straight to it."""
    number = dataset._number_in(session)
    first, *others = itertools.islice(regions(), 2)
    if out.nbytes <= _MAX_PLAIN_READ_BYTES and not others:
        _transfer.read(session, number, [first], out)
        return
    snapshot = session.new_handle()
    try:
        session.ask(_schema.Request(snapshot={"handle": snapshot.number, "of": number}))
        if is_new and first.length == out.size:
            _transfer.read_run(session, snapshot.number, first, out)
        else:
            _transfer.read(session, snapshot.number, regions(), out)
    finally:
        session.release(snapshot.number)


@retried
def _opened_again(session: Session, dataset: RemoteArray) -> _schema.Dataset:
    if (old := dataset._handle) and old.connection is not session.connection:
        with contextlib.suppress(NotFoundError):
            now = open_named(session, dataset.name or "", dataset._serial)
            dataset._handle = now._handle if now._serial == dataset._serial else old
    spec = _schema.Open(handle=dataset._number_in(session), again=True)
    return session.ask(_schema.Request(open=spec)).datasets[0]


@retried
def open_named(session: Session, name: str, serial: int = 0) -> "Dataset":
    handle = session.new_handle()
    spec = _schema.Open(handle=handle.number, name=name, serial=serial)
    request = _schema.Request(open=_text.checked(spec))
    return session.new_dataset(session, handle, session.ask(request).datasets[0])


def shape_of(array: _schema.Array) -> tuple[int, ...]:
    return tuple([dim.length for dim in array.dims[:]])


def order_of(array: _schema.Array) -> Literal["C", "F"]:
    return "F" if array.order == _schema.Array.COLUMN_MAJOR else "C"


def inline_values(message: _schema.Dataset) -> NDArray[Any]:
    """A read-only view of a small result, whose elements came in the reply in place of a handle."""
    array = message.array
    values = np.frombuffer(message.elements, DTYPES[array.type])
    return values.reshape(shape_of(array), order=order_of(array))
