"""Brings a file to the workers' readers: by its path, by lending it open, or by sending its bytes.

Parquet and Arrow, which the workers do not read, are decoded here and put.
"""

import contextlib
import importlib.util
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pbdclient import _jobs, futures
from pbdclient._inputs._read_options import ReadOptions
from pbdclient._inputs._source import DTYPES, Source
from pbdclient._requests._session import Session
from pbdclient._schema import Array, Job, Load, Parse, Target
from pbdclient.errors import DeniedError, InvalidError, UsageError

if TYPE_CHECKING:
    from pbdclient.dataset import Dataset

_WORD = DTYPES[Array.I32]
_PIECE_BYTES = 1 << 20
_FOLDER_MEMBER = re.compile(r"[^.].*\.(mtx|tsv)(\.gz)?")  # what the workers read of a folder
_PARQUET_START = b"PAR1\x15"
_ARROW_STARTS = b"ARROW1", b"\xff\xff\xff\xff"  # a file, and a stream


def load(session: Session, path: Any, options: ReadOptions, target: Target) -> "Dataset":
    """The workers open the path themselves."""
    if hasattr(path, "read"):
        raise UsageError('mode="spmd" takes a path, and not an open file')
    spec = options.message()
    spec.path = os.path.abspath(os.path.expanduser(name_of(path)))
    return _jobs.run(session, Job(load=spec), [], target)[0]


def read(session: Session, file: Any, options: ReadOptions, target: Target) -> "Dataset":
    """`file` is a path or a file object."""
    name = name_of(file)
    with _on_disk(file) as path:
        if columnar := _columnar_files(name, path):
            return _read_columnar(session, columnar, options, target)
        spec = options.message()
        spec.name = name
        future = futures.current()
        # A detached job outlives this process, and with it the open file.
        if session.connect().is_local and not (future and future._detaches):
            with contextlib.suppress(DeniedError):
                return _lend(session, path, spec, target)
        return _send(session, path, spec, target)


def name_of(file: Any) -> str:
    name = getattr(file, "name", None) if hasattr(file, "read") else file
    if hasattr(file, "read") and not isinstance(name, str):
        return "the file"
    if not isinstance(name, str | bytes | os.PathLike):
        raise UsageError(f"read takes a path or an open file: for a {type(file).__name__}, use put")
    return os.fsencode(name).decode(errors="backslashreplace")


@contextlib.contextmanager
def _on_disk(file: Any) -> Iterator[str]:
    """The path of a folder or a regular file. A pipe or a file object is copied to one."""
    with contextlib.ExitStack() as stack:
        if not hasattr(file, "read"):
            status = os.stat(path := os.path.expanduser(os.fsdecode(file)))
            if stat.S_ISDIR(status.st_mode) or (stat.S_ISREG(status.st_mode) and status.st_size):
                yield path
                return
            file = stack.enter_context(open(path, "rb"))
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="pbd-"))
        with open(path := os.path.join(folder, "copy"), "wb") as copy:
            while piece := file.read(_PIECE_BYTES):
                copy.write(piece.encode() if isinstance(piece, str) else piece)
        yield path


def _lend(session: Session, path: str, spec: Load, target: Target) -> "Dataset":
    descriptor = os.open(path, os.O_RDONLY)
    try:
        job, status = Job(load=spec), os.fstat(descriptor)
        job.load.path = f"/proc/{os.getpid()}/fd/{descriptor}"
        job.load.device, job.load.inode = status.st_dev, status.st_ino
        return _jobs.run(session, job, [], target)[0]
    finally:
        os.close(descriptor)


def _send(session: Session, path: str, spec: Load, target: Target) -> "Dataset":
    names = (
        sorted(filter(_FOLDER_MEMBER.fullmatch, os.listdir(path))) if os.path.isdir(path) else None
    )
    if names == []:
        raise InvalidError(f"{spec.name}: this folder has no matrix.mtx, Parquet or Arrow files")
    with contextlib.ExitStack() as stack:
        paths = [os.path.join(path, name) for name in names] if names else [path]
        files = [stack.enter_context(open(each, "rb")) for each in paths]
        sizes = [os.fstat(file.fileno()).st_size for file in files]
        inputs = [_words(spec.name, file, size) for file, size in zip(files, sizes, strict=True)]
        job = Job(parse=Parse(load=spec, sizes=sizes, names=names))
        return _jobs.run(session, job, inputs, target)[0]


def _words(name: str, file: IO[bytes], size: int) -> Source:
    """The bytes of a file as a vector, which is read as it is sent."""
    count = -(-size // _WORD.itemsize)

    def block(at: tuple[slice, ...]) -> NDArray[Any]:
        begin, end = (each * _WORD.itemsize for each in at[0].indices(count)[:2])
        file.seek(begin)
        if len(piece := file.read(min(end, size) - begin)) < min(end, size) - begin:
            raise InvalidError(f"{name}: it shrank while it was being read")
        return np.frombuffer(piece.ljust(end - begin, b"\0"), _WORD)

    return Source((count,), Array.I32, Array.ROW_MAJOR, block, _WORD)


def _columnar_files(name: str, path: str) -> list[tuple[str, str, bool]]:
    """The name and the path of each Parquet or Arrow file there, and whether it is Parquet."""
    found = []
    is_folder = os.path.isdir(path)
    if is_folder and any(".mtx" in each for each in os.listdir(path)):
        return []
    for each in _paths_under(path) if is_folder else [path]:
        called = os.path.join(name, os.path.relpath(each, path)) if is_folder else name
        with open(each, "rb") as file:
            start = file.read(6)
        is_arrow = start.startswith(_ARROW_STARTS)
        # A damaged file in a folder must not be passed over.
        if is_arrow or start.startswith(_PARQUET_START) or (is_folder and _is_named_so(each)):
            found.append((called, each, not is_arrow))
    return found


def _is_named_so(path: str) -> bool:
    return path.endswith((".parquet", ".parq", ".pq", ".arrow", ".arrows", ".feather", ".ipc"))


def _paths_under(folder: str) -> Iterator[str]:
    """With part.2 before part.10. Writers keep their own records under "." and "_"."""

    def by_numbers(entry: os.DirEntry[str]) -> list[Any]:
        runs = re.split("([0-9]+)", entry.name)
        return [[int(run) if place % 2 else run for place, run in enumerate(runs)], entry.name]

    for entry in sorted(os.scandir(folder), key=by_numbers):
        if entry.name.startswith((".", "_")):
            continue
        if entry.is_dir():
            yield from _paths_under(entry.path)
        elif entry.is_file() or _is_named_so(entry.name):
            yield entry.path


def _read_columnar(
    session: Session, files: list[tuple[str, str, bool]], options: ReadOptions, target: Target
) -> "Dataset":
    if not importlib.util.find_spec("pyarrow"):
        raise UsageError(
            f"{files[0][0]}: reading Parquet and Arrow needs pyarrow: pip install pyarrow"
        )
    from pbdclient._inputs import _arrow_files

    options.check_for_arrow()
    dataset: Dataset = _arrow_files.read(
        files, options, lambda stream: _jobs.put(session, stream, target)
    )
    return dataset
