"""Moves elements to and from the daemon, by the fastest of three routes.

Workers on the same host copy a large contiguous array straight from or to this process's memory
(cross-memory attach). Other arrays travel in chunks, with several in flight: through the slots of
the shared window if the daemon is local, and otherwise as the payloads of frames.
"""

import contextlib
import itertools
import math
import os
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pbdclient._inputs._source import Source, Stream, source_of
from pbdclient._progress import ProgressBar
from pbdclient._requests._session import Session
from pbdclient._schema import Region, Request, Transfer
from pbdclient._transport._link import PendingReply
from pbdclient.errors import DeniedError

_SLOTS = 3
_SLOT_BYTES = 4 << 20
_PAYLOAD_BYTES = 2 << 20
_MIN_SHARED_BYTES = 512 << 10

# glibc keeps freed memory up to twice the largest block that it has freed. After this one, which
# is never touched, payloads reuse pages in place of faulting in new ones.
np.empty(8 * _PAYLOAD_BYTES, np.uint8)


def _copy_directly(session: Session, verb: str, transfer: Transfer, array: NDArray[Any]) -> bool:
    """Whether the workers have copied the array themselves, as the Read or Write `verb`."""
    if array.nbytes < _MIN_SHARED_BYTES or not session.connection.is_local:
        return False
    # The workers check this random word before each copy, so clearing it stops them.
    witness = np.frombuffer(bytearray(os.urandom(8)), np.uint64)
    transfer.count = array.size
    transfer.place.pid, transfer.place.address = os.getpid(), array.ctypes.data
    transfer.place.witness, transfer.place.witness_address = int(witness[0]), witness.ctypes.data
    sent: deque[PendingReply] = deque()
    request: dict[str, Any] = {verb: transfer}
    try:
        session.connection.link.send(
            Request(**request), sent, pinned=array if verb == "read" else None
        )
        session.connection.receive(sent[0])
    except DeniedError:
        return False
    finally:
        witness[0] = 0  # ends a transfer that was interrupted
    return True


def write(session: Session, handle: int, source: Source | Stream) -> None:
    with ProgressBar(session.shows_progress) as progress:
        if isinstance(source, Source):
            _write_at(session, handle, 0, source, progress)
            return
        done = 0
        with contextlib.closing(source.pieces()) as pieces:
            for first, values in pieces:
                _write_at(session, handle, first, source_of(values), None)
                done += values.size
                progress.show("reading", done / (math.prod(source.shape) or 1))


def _write_at(
    session: Session, handle: int, first: int, source: Source, progress: ProgressBar | None
) -> None:
    """The source becomes the dataset's elements from number `first` on."""
    if source.contiguous is not None and _copy_directly(
        session, "write", Transfer(handle=handle, first=first), source.contiguous
    ):
        return
    item = source.dtype.itemsize
    everything = Region(length=source.size, runs=1)
    with _window(session, source.size * item) as (window, sent):
        for chunk, slot in _chunks(handle, [everything], item, window):
            if len(sent) == _SLOTS:
                _finish(session, sent)
            chunk.ClearField("region")
            if slot is not None:
                source.copy(chunk.first, slot)
            payload = _payload(source, chunk) if slot is None else None
            done, chunk.first = chunk.first, first + chunk.first
            session.connection.link.send(Request(write=chunk), sent, payload)
            if progress:
                progress.show("sending", done / source.size)
        while sent:
            _finish(session, sent)


def _payload(source: Source, chunk: Transfer) -> memoryview:
    if source.contiguous is not None:
        return source.contiguous.ravel("K")[chunk.first :][: chunk.count].view(np.uint8).data
    payload = np.empty(chunk.count * source.dtype.itemsize, np.uint8).data
    source.copy(chunk.first, payload)
    return payload


def read_run(session: Session, handle: int, run: Region, out: NDArray[Any]) -> None:
    """Reads one contiguous run. `out` must be private, as it may be written after an interrupt."""
    if not _copy_directly(session, "read", Transfer(handle=handle, region=run), out):
        read(session, handle, [run], out, True)


def read(
    session: Session,
    handle: int,
    regions: Iterable[Region],
    out: NDArray[Any],
    zero_copy: bool = False,
) -> None:
    """Fills the contiguous vector `out` with the regions, end to end. With `zero_copy`, payloads
    are received straight into `out`, which may go on after an interrupt."""
    destination, asked, done = out.view(np.uint8), 0, 0
    slots: deque[memoryview | None] = deque()
    with (
        _window(session, out.nbytes) as (window, sent),
        ProgressBar(session.shows_progress) as progress,
    ):
        chunks = _chunks(handle, regions, out.itemsize, window)
        while done < destination.size:
            for chunk, slot in chunks:
                size = chunk.count * out.itemsize
                into = (
                    destination[asked : asked + size].data if zero_copy and slot is None else None
                )
                session.connection.link.send(Request(read=chunk), sent, into=into)
                asked += size
                slots.append(slot)
                if len(sent) == _SLOTS:
                    break
            payload = session.connection.receive(sent[0])[1]
            elements = np.frombuffer(slots.popleft() or payload, np.uint8)
            if payload is not sent[0].into:
                destination[done : done + elements.size] = elements
            done += elements.size
            sent.popleft()
            progress.show("fetching", done / destination.size)


def _finish(session: Session, sent: deque[PendingReply]) -> None:
    session.connection.receive(sent[0])
    sent.popleft()


def _window(
    session: Session, size: int
) -> contextlib.AbstractContextManager[tuple[memoryview | None, deque[PendingReply]]]:
    if size < _MIN_SHARED_BYTES:
        return contextlib.nullcontext((None, deque()))
    return session.connection.window(_SLOTS * _SLOT_BYTES)


def _chunks(
    handle: int, regions: Iterable[Region], item: int, window: memoryview | None
) -> Iterator[tuple[Transfer, memoryview | None]]:
    """Each chunk with its place in the window, or with None if it travels as a payload."""
    most = (_PAYLOAD_BYTES if window is None else _SLOT_BYTES) // item
    offsets = itertools.cycle(range(0, _SLOTS * _SLOT_BYTES, _SLOT_BYTES))
    for region in regions:
        total = region.runs * region.length
        for first in range(0, total, most):
            count = min(most, total - first)
            chunk = Transfer(handle=handle, first=first, count=count, region=region)
            if window is None:
                yield chunk, None
            else:
                chunk.in_window, chunk.window_offset = True, next(offsets)
                yield chunk, window[chunk.window_offset :][: count * item]
