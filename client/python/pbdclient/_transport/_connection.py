"""One connection that the daemon has accepted, with calls that send a request and await its reply.

A heartbeat tells a slow reply from a dead daemon. A local connection also has a window, which is
memory shared with the daemon, through which elements travel in place of the socket.
"""

import contextlib
import mmap
import os
import threading
import time
from collections import deque
from collections.abc import Iterator

from pbdclient import _schema, errors
from pbdclient._progress import ProgressBar
from pbdclient._schema import RELEASE, Reply, Request
from pbdclient._transport import _address, _dial
from pbdclient._transport._dial import lost
from pbdclient._transport._link import Link, PendingReply

PROBE_SECONDS = 1.0
SILENCE_SECONDS = 60.0
RECONNECT_SECONDS = 120.0
_MAX_STARTS = 3
_STAMP_SECONDS = 60.0


class Connection:
    def __init__(self, url: str) -> None:
        token = _address.token(url)
        self.link = Link(url)
        self.is_stopping = False  # the daemon has said so
        self.unawaited: deque[PendingReply] = deque()  # the replies to `tell`
        self._window: memoryview | None = None
        self.is_local = self._may_share = url.startswith(_address.IPC)
        self._window_lock = threading.RLock()
        self._window_requests: deque[PendingReply] = deque()
        self._stamp, self._stamp_time = 0, 0.0
        self._say_hello(token)

    def _say_hello(self, token: bytes) -> None:
        hello = _schema.Hello(version=_schema.PROTOCOL_VERSION, token=token, release=RELEASE)
        sent: deque[PendingReply] = deque()
        self.link.send(Request(hello=hello), sent)
        deadline = time.monotonic() + _dial.DIAL_SECONDS
        while not self.link.poll(sent[0]):
            if time.monotonic() > deadline:
                raise lost(f"no daemon at {self.link.url}: Timed out")
        # A daemon that states its release refuses a client of another by itself.
        if not self.receive(sent[0])[0].release:
            self.link.close()
            raise errors.DeniedError(
                f"this client is pbd {RELEASE}, and the running daemon is older. On the daemon's "
                f"host, install pbd {RELEASE} if it is not there yet, let the jobs end, and run "
                '"pbdctl stop" and then "pbdctl start". Named datasets are kept, unless they are '
                "scratch"
            )

    def ask(self, request: Request) -> Reply:
        # Requests are served in any order, and this one may need the memory that was released.
        if self.unawaited:
            self.drain(self.unawaited)
        sent: deque[PendingReply] = deque()
        self.link.send(request, sent)
        return self.receive(sent[0])[0]

    def tell(self, request: Request) -> None:
        """Releases or cancels without waiting. A session that has ended has done both already."""
        with contextlib.suppress(errors.UnreachableError):
            self.link.send(request, self.unawaited)

    def receive(self, pending: PendingReply) -> tuple[Reply, bytes | memoryview]:
        """The reply, and its payload."""
        if not self.link.poll(pending):
            self._await(pending)
        reply = Reply.FromString(bytes(pending.message))
        if reply.HasField("error"):
            self.is_stopping |= reply.error.code == _schema.Error.UNREACHABLE
            raise errors.from_message(reply.error)
        if reply.stamp:
            self._stamp, self._stamp_time = reply.stamp, time.time()
        return reply, pending.payload

    def stamp(self) -> int:
        """A recent timestamp from the daemon's clock. An old one is safe, but may make a request
        seem too old to retry."""
        self.link.check_open()
        # Unlike the monotonic clock, this one runs on while a laptop sleeps.
        if not self._stamp or not 0 <= time.time() - self._stamp_time <= _STAMP_SECONDS:
            self.ask(Request(status=_schema.Empty()))
        return self._stamp

    def _await(self, pending: PendingReply) -> None:
        """A reply may take any time, so Status requests serve as a heartbeat meanwhile."""
        probes: deque[PendingReply] = deque()
        silent, before = 0.0, time.monotonic()
        while not self.link.poll(pending):
            # Each pass adds a bounded time, so that a suspended client does not blame the daemon.
            now = time.monotonic()
            silent, before = silent + min(now - before, PROBE_SECONDS), now
            if probes and probes[0].is_answered():
                silent = 0
                probes.clear()
            elif not probes and silent > PROBE_SECONDS:
                self.link.send(Request(status=_schema.Empty()), probes)
            elif silent > SILENCE_SECONDS:
                self.link.close()
                raise lost(f"the daemon at {self.link.url} does not answer")

    def drain(self, awaited: deque[PendingReply]) -> None:
        """Waits until all are answered, whatever the answers."""
        for pending in awaited.copy():
            self._await(pending)
            with contextlib.suppress(ValueError):  # another thread was waiting for it too
                awaited.remove(pending)

    @contextlib.contextmanager
    def window(self, size: int) -> Iterator[tuple[memoryview | None, deque[PendingReply]]]:
        """Locks the window, and yields it with the queue for the requests that use it. The window
        is None if there is none, or if another thread has it."""
        self.link.check_open()
        try:
            if not self._window_lock.acquire(blocking=False):
                yield None, deque()
                return
            if self._may_share:
                self._share(size)
            self.drain(self._window_requests)  # those of a transfer that was interrupted
            yield self._window, self._window_requests
        finally:
            # Link._read_for_all says why the lock is released like this.
            try:  # noqa: SIM105
                self._window_lock.release()
            except RuntimeError:
                pass

    def _share(self, size: int) -> None:
        """Maps the window, if its path names the same file here as it does for the daemon."""
        with contextlib.suppress(errors.Error, OSError):
            window = self.ask(Request(share=_schema.Share(size=size))).window
            self._may_share = False
            found = os.stat(window.path)
            if (found.st_dev, found.st_ino) == (window.device, window.inode):
                with open(window.path, "r+b") as file:
                    self._window = memoryview(mmap.mmap(file.fileno(), size))


def connect(url: str, home: str | None) -> Connection:
    """Starts the daemon of `home`, if there is a home and no daemon."""
    # The second start is for a daemon that was stopping, and still answered the first.
    for _ in range(2):
        try:
            return Connection(url)
        except errors.UnreachableError:
            if not home:
                raise
        _address.start_daemon(home)
    return Connection(url)


def reconnect(url: str, home: str | None, shows_progress: bool) -> Connection:
    """Waits for a daemon that was lost to come back, and restarts it if it is the local one."""
    began, failed_starts = time.monotonic(), 0
    with ProgressBar(shows_progress) as progress:
        while True:
            try:
                return Connection(url)
            except errors.UnreachableError as error:
                if not error._is_transient or time.monotonic() - began > RECONNECT_SECONDS:
                    raise
            try:
                if home:
                    _address.start_daemon(home)
            except errors.UnreachableError:
                if (failed_starts := failed_starts + 1) == _MAX_STARTS:
                    raise
            progress.show("reconnecting", 0)
            time.sleep(0.01 if time.monotonic() - began < 2 else 0.1)
