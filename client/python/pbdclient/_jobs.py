"""Runs any kind of job: it sends the inputs, awaits the end, and takes the results.

A small input travels inline, in the Run request, and a larger one is put as a temporary dataset.
Small results may come inline too, so that a tiny job is one round trip. Under `Client.detach` the
job is stored by the daemon, and awaited by its id.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from pbdclient import _schema, futures
from pbdclient._inputs._source import Source, Stream, source_of
from pbdclient._progress import ProgressBar
from pbdclient._requests import _text, _transfer
from pbdclient._requests._remote import RemoteArray, inline_values
from pbdclient._requests._session import MAX_RESULTS, Handle, Session, retried
from pbdclient._schema import Input, Job, Reply, Request, Target, Wait
from pbdclient.sparse import Sparse, sparse_of

if TYPE_CHECKING:
    from pbdclient.dataset import Dataset

# Up to this size, copies into and out of a message cost less than further requests.
_INLINE_BYTES = 128 << 10
_INLINE_KEYS = 128 << 10
# Longer labels of a result stay in the daemon until they are asked for.
_LABEL_BYTES = 1 << 20
_KEY_BYTES = 8
_WAIT_MS = 100
_UNNAMED = Target()


class Deferred:
    """An input that takes a job of its own to compute, such as a lazy expression."""

    def compute(self) -> Dataset:
        raise NotImplementedError

    def _computed_already(self) -> Dataset | None:
        """A dataset with its values, which is only to be read."""
        return None


def computed(data: Any) -> Any:
    if not isinstance(data, Deferred):
        return data
    return data.compute() if (known := data._computed_already()) is None else known


@retried
def put(session: Session, source: Source | Stream, target: Target) -> Dataset:
    handle = session.new_handle()
    target.handle = handle.number
    create = _schema.Create(array=source.describe(), target=_text.checked(target))
    try:
        reply = session.ask(session.keyed(Request(create=create), bool(target.name)))
        if not reply.datasets:  # else an earlier attempt has made it
            _transfer.write(session, handle.number, source)
            if target.name:
                session.advance_stamp(session.connection.stamp())
            reply = session.ask(Request(commit={"handle": handle.number}))
            reply.datasets[0].array.CopyFrom(create.array)  # with its labels
        return session.new_dataset(session, handle, reply.datasets[0])
    except BaseException:
        session.release(handle.number)
        raise


def pack(session: Session, sparse: Sparse, spec: _schema.Pack, target: Target) -> Dataset:
    """Puts a sparse array: its places and values travel as vectors, and a job joins them."""
    empty = Sparse([], sparse.values[:0], sparse.shape, sparse.fill, sparse.order)
    empty._labels = sparse._labels
    return run(session, Job(pack=spec), [empty, *sparse._places(), sparse.values], target)[0]


@retried
def remove(session: Session, name: str) -> None:
    session.ask(session.keyed(Request(remove=_text.checked(_schema.Remove(name=name))), True))


@retried
def run(
    session: Session, job: Job, inputs: Sequence[Any], *targets: Target, updates: bool = False
) -> list[Dataset]:
    """A handle to each result. An input is a handle, or anything that can be put.
    `updates` says that the job may change a dataset in place."""
    # Such a job cannot run again, but the daemon records a result that travels in the reply.
    limit = _INLINE_BYTES if updates else 0
    checked = list(map(_text.checked, targets))
    results = _run(session, job, inputs, checked, limit, updates, _LABEL_BYTES)
    return [session.new_dataset(session, *result) for result in results]


@retried
def wait(session: Session, job_id: int) -> list[Dataset]:
    """The results of a detached job."""
    return [session.new_dataset(session, *result) for result in _wait(session, job_id)]


@retried
def fetch(
    session: Session, job: Job, inputs: Sequence[Any], out: NDArray[Any] | None = None
) -> NDArray[Any]:
    """The one result itself, in `out` if that is given. A small job takes one request."""
    ((handle, result),) = _run(session, job, inputs, [_UNNAMED], _INLINE_BYTES, False, _LABEL_BYTES)
    return _values(session, handle, result, out)


@retried
def fetch_all(
    session: Session, job: Job, inputs: Sequence[Any], count: int
) -> list[tuple[_schema.Array, NDArray[Any]]]:
    """Each of `count` results, with its description."""
    results = _run(session, job, inputs, [_UNNAMED] * count, _INLINE_BYTES)
    try:
        return [
            (result.array, _values(session, handle, result, None)) for handle, result in results
        ]
    except BaseException:
        session.release(*(handle.number for handle, _ in results))
        raise


def _values(
    session: Session, handle: Handle, result: _schema.Dataset, out: NDArray[Any] | None
) -> NDArray[Any]:
    if result.handle:
        dataset = session.new_dataset(session, handle, result)
        try:
            return dataset._fetch_all(out)
        finally:
            dataset.release()
    values = inline_values(result)
    if out is None:
        return values.copy("K")
    out[...] = values
    return out


_Results = list[tuple[Handle, _schema.Dataset]]


def _run(
    session: Session,
    job: Job,
    inputs: Sequence[Any],
    targets: list[Target],
    fetch_limit: int,
    updates: bool = False,
    label_limit: int = 0,
) -> _Results:
    future = futures.detaching(session, job)
    if future and future.id:
        return _wait(session, future.id)
    # The request is filled in place, since protobuf copies a message that is given to another.
    request = Request()
    run = request.run
    run.spec.CopyFrom(_text.checked(job))
    run.results.extend(targets)
    run.fetch_limit, run.label_limit = fetch_limit, label_limit
    temporaries: list[Dataset] = []
    try:
        room = _schema.LIMIT_CHUNK - fetch_limit
        for data in inputs:
            room -= _fill_input(session, run.inputs.add(), data, room, temporaries)
        if not future:
            return _run_attached(session, request, updates or any(each.name for each in targets))
        run.detach = True
        future.id = session.ask(session.keyed(request, True)).jobs[0].id
    finally:
        for dataset in temporaries:
            dataset.release()
    future._accepted.set()
    return _wait(session, future.id)


def _run_attached(session: Session, request: Request, may_have_effects: bool) -> _Results:
    run = request.run
    run.job, run.wait_ms = session.new_number(), _WAIT_MS
    targets = run.results
    handles = session.new_handles(len(targets))
    for place, handle in enumerate(handles):
        targets[place].handle = handle.number
    session.keyed(request, may_have_effects)
    try:
        reply = session.ask(request)
        if reply.HasField("progress"):
            reply = _await(session, reply, Wait(job=run.job, wait_ms=_WAIT_MS))
    except BaseException:
        session.connection.tell(Request(cancel=_schema.Cancel(job=run.job)))
        session.release(*(handle.number for handle in handles))
        raise
    return _results(session, handles, reply)


def _wait(session: Session, job_id: int) -> _Results:
    handles = session.new_handles(MAX_RESULTS)
    wait = Wait(id=job_id, first_handle=handles[0].number, wait_ms=5 * _WAIT_MS)
    return _results(session, handles, _await(session, session.ask(Request(wait=wait)), wait))


def _results(session: Session, handles: list[Handle], reply: Reply) -> _Results:
    results = reply.datasets[:]  # faster than protobuf's iteration, which ends in an exception
    for handle, result in itertools.zip_longest(handles, results):
        if result is None or not result.handle:
            session.forget(handle)
    return list(zip(handles, results, strict=False))


def _fill_input(
    session: Session, given: Input, data: Any, room: int, temporaries: list[Dataset]
) -> int:
    """Fills `given`, inline if that fits in `room` bytes, and returns the bytes that it used."""
    if isinstance(data, Deferred) and (known := data._computed_already()) is not None:
        data = known
    if isinstance(data, RemoteArray) and data._elements is not None and data._handle:
        data = data._source()
    if isinstance(data, Input):
        given.CopyFrom(data)
        return 0
    if isinstance(data, RemoteArray):
        given.handle = data._number_in(session)
        return 0
    if sparse := sparse_of(data):
        size = len(sparse.values) * _KEY_BYTES + sparse.values.nbytes
        if size <= room and len(sparse.values) <= _INLINE_KEYS:
            given.CopyFrom(sparse._input())
            return size
        dataset = pack(session, sparse, _schema.Pack(storage=_schema.SORTED), Target())
    elif isinstance(data, Deferred):
        dataset = data.compute()
    else:
        source = source_of(data)
        size = source.size * source.dtype.itemsize
        if size <= min(room, _INLINE_BYTES):
            source.describe(given.array)
            given.elements = source.to_bytes()
            return size
        dataset = put(session, source, Target())
    temporaries.append(dataset)
    given.handle = dataset._number_in(session)
    return 0


def _await(session: Session, reply: Reply, wait: Wait) -> Reply:
    with ProgressBar(session.shows_progress) as progress:
        while reply.HasField("progress"):
            session.advance_stamp(reply.stamp)
            now = reply.progress
            progress.show("computing" if now.started else "waiting", now.done, now.seconds_left)
            reply = session.ask(Request(wait=wait))
    return reply
