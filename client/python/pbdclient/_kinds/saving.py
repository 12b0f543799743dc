"""Datasets to files, which the workers write."""

import contextlib
import errno
import os
import secrets
import stat
from collections.abc import Iterator, Mapping
from typing import Any

from pbdclient import _jobs
from pbdclient._kinds import BaseClient
from pbdclient._schema import Job, Save
from pbdclient.errors import DeniedError, UsageError


class SavingMethods(BaseClient):
    def save(self, data: Any, path: str | os.PathLike[str]) -> None:
        """Writes an array to a file, in the format that its extension names, as pbdctl does. A
        mapping from names to arrays goes into an archive, such as an .npz.

        The file appears whole or not at all. If the daemon is your own and runs on this host alone,
        the file may lie anywhere. Otherwise the path is the workers' own, inside data_dirs.
        """
        named = data if isinstance(data, Mapping) else {}
        if named is data and not (named and all(isinstance(name, str) for name in named)):
            raise UsageError("an archive needs at least one array, and a string to name each")
        arrays = [_jobs.computed(each) for each in (named.values() if named else [data])]
        path, unwritable = os.fspath(path), None
        try:
            if self._session().connect().is_local:
                with _replacing(path) as lent:
                    lent.members.extend(named)
                    self._run(Job(save=lent), arrays, {})
                return
        except DeniedError:
            pass
        except _UnwritableError as error:
            unwritable = error.__cause__
        try:
            self._run(Job(save=Save(path=_absolute(path), members=list(named))), arrays, {})
        except DeniedError as error:
            if unwritable:
                error.args = (f"{unwritable}; and on the workers: {error}",)
            raise


class _UnwritableError(Exception):
    """The file cannot be made on this host, though the workers may be able to."""


def _absolute(path: str) -> str:
    if os.path.isabs(path) and ".." not in path.split("/"):
        return path
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[Save]:
    """The request to fill a temporary file, which then takes the place of `path`."""
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".pbd-{secrets.token_hex(8)}")
    with contextlib.ExitStack() as stack:
        try:
            old = _replaceable(target)
            folder = os.open(os.path.dirname(target), os.O_PATH)
            stack.callback(os.close, folder)
            fd, is_named = _create(temporary, 0o600 if old else 0o666)
        except OSError as error:
            raise _UnwritableError from OSError(error.errno, error.strerror, path)
        stack.callback(_remove, temporary)
        stack.callback(os.close, fd)
        lent, status = f"/proc/{os.getpid()}/fd/{fd}", os.fstat(fd)
        yield Save(
            path=path, lent=lent, device=status.st_dev, inode=status.st_ino, durable=bool(old)
        )
        if old:
            _copy_permissions(old, fd)
        if not is_named:
            # Only with a descriptor of a directory does Python have the kernel follow the link.
            os.link(lent, os.path.basename(temporary), dst_dir_fd=folder)
        os.replace(temporary, target)


def _replaceable(target: str) -> os.stat_result | None:
    try:
        old = os.stat(target)
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(old.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file")
    if not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return old


def _create(temporary: str, mode: int) -> tuple[int, bool]:
    """The descriptor, and whether it has that name. Without one, a kill leaves nothing behind."""
    try:
        return os.open(os.path.dirname(temporary), os.O_TMPFILE | os.O_WRONLY, mode), False
    except OSError as error:
        if error.errno != errno.EOPNOTSUPP:
            raise
    return os.open(temporary, os.O_CREAT | os.O_EXCL | os.O_WRONLY, mode), True


def _copy_permissions(old: os.stat_result, fd: int) -> None:
    for owner in old.st_uid, -1:
        with contextlib.suppress(OSError):
            os.fchown(fd, owner, old.st_gid)
    # The old group's rights must not pass to another group.
    os.fchmod(fd, old.st_mode & (0o777 if os.fstat(fd).st_gid == old.st_gid else 0o707))


def _remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)
