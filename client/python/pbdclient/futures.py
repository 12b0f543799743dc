"""`Future`, for calls that run in the background.

A context variable tells the job layer which future it is running for, so that it can detach a job.
"""

import concurrent.futures
import contextlib
import contextvars
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from pbdclient import _progress, _schema
from pbdclient._requests._session import Session
from pbdclient.errors import CancelledError, UsageError

T = TypeVar("T")


class Future(concurrent.futures.Future[T]):
    """A future of concurrent.futures, which can be cancelled while it runs.

    `progress` goes from 0 to 1, and `seconds_left` is None while it is not known. `id` is that of
    a detached job, and otherwise None.
    """

    def __init__(self, session: Session, detaches: bool = False) -> None:
        super().__init__()
        self.id: int | None = None
        self.progress = 0.0
        self.seconds_left: float | None = None
        self._session = session
        self._began = False
        self._detaches = detaches
        self._detached_job: _schema.Job | None = None
        self._accepted = threading.Event()

    def running(self) -> bool:
        """Whether the call has begun and has not ended."""
        return self._began and not self.done()

    def cancel(self) -> bool:
        """Stops the job at the end of its step. One that has just ended keeps its effects."""
        if self.cancelled() or not super().cancel():
            return self.cancelled()
        if self.id:
            self._session.cancel(self.id)
        return True

    def _observe(self, done: float, seconds_left: float) -> None:
        if self.cancelled():
            raise CancelledError("the future was cancelled")
        self.progress, self.seconds_left = done, seconds_left or None

    def _run(self, work: Callable[[], T]) -> None:
        # To the base class, the future is pending until its end, which keeps it open to `cancel`.
        try:
            self._began = True
            self._observe(0, 0)
            result = contextvars.Context().run(self._run_observed, work)
        except BaseException as error:
            if self.set_running_or_notify_cancel():
                self.set_exception(error)
        else:
            if self.set_running_or_notify_cancel():
                self.progress, self.seconds_left = 1.0, None
                self.set_result(result)
        self._accepted.set()

    def _run_observed(self, work: Callable[[], T]) -> T:
        _progress.observer.set(self._observe)
        _running.set(self)
        return work()

    def _start_detached(self, work: Callable[[], T]) -> "Future[T]":
        """Returns once the job has an id. Its thread does not keep Python from ending."""
        threading.Thread(target=self._run, args=(work,), name="pbd job", daemon=True).start()
        try:
            if not self.id:
                self._accepted.wait()
        except BaseException:
            self.cancel()
            raise
        if not self.id:
            self.result()
            raise UsageError("the function ran no job that could be detached")
        return self


_running: contextvars.ContextVar[Future[Any] | None] = contextvars.ContextVar(
    "future", default=None
)


def current() -> Future[Any] | None:
    """The future whose function is running here."""
    return _running.get()


@contextlib.contextmanager
def preparing() -> Iterator[None]:
    """Jobs that run within only make operands, so none of them is the one to be detached."""
    token = _running.set(None)
    try:
        yield
    finally:
        _running.reset(token)


def detaching(session: Session, job: _schema.Job) -> Future[Any] | None:
    """The future that wants this job detached. That is the first job that its function runs."""
    future = _running.get()
    if not future or not future._detaches or future._session is not session:
        return None
    if future._detached_job is None:
        future._detached_job = job
    return future if future._detached_job is job else None
