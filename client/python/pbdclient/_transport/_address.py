"""Finds the daemon's address and token in the environment, and starts the local daemon."""

import os
from pathlib import Path

from pbdclient.errors import DeniedError, UnreachableError, UsageError

IPC, TLS = "ipc://", "tls+"
_USAGE_STATUS = 2


def locate(url: str | None) -> tuple[str, str | None]:
    """The daemon's address, which is `url`, or else PBD_URL, or else that of the local daemon.
    In the last case, its home directory comes with it."""
    if url := url or os.environ.get("PBD_URL"):
        return url, None
    if not (home := os.environ.get("PBD_HOME")):
        home = (os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")) + "/pbd"
    home = os.path.abspath(home)
    return f"{IPC}{home}/socket", home


def token_file() -> str | None:
    """The path of the file whose first line is the token. For TLS, a certificate follows."""
    return os.environ.get("PBD_TOKEN_FILE") or None


def token(url: str) -> bytes:
    path = token_file()
    if not path and url.startswith(TLS):
        raise DeniedError(f"{url} needs a token: set PBD_TOKEN_FILE")
    if not path or url.startswith(IPC):
        return b""
    try:
        return Path(path).read_bytes().partition(b"\n")[0].rstrip()
    except OSError as error:
        raise UsageError(f"cannot read the token in {path}: {error.strerror}") from None


def _find_daemon() -> str | None:
    """The pbdd that pip installed, or else the one on PATH, or else that of this checkout."""
    # These take long to import, and most processes find a daemon running.
    import shutil
    from importlib import metadata

    wheel = next(iter(metadata.distributions(name="pbd")), None)
    for file in (wheel and wheel.files) or ():
        if file.name == "pbdd" and (program := shutil.which(os.path.realpath(file.locate()))):
            return program
    checkout = Path(__file__).parent / "../../../../build/bin"
    in_checkout = (checkout / "../../proto/pbd.proto").exists()
    return shutil.which("pbdd") or (shutil.which(str(checkout / "pbdd")) if in_checkout else None)


def _own_libraries_first(program: str) -> dict[str, str]:
    """PyPI's Open MPI lets LD_LIBRARY_PATH, as a cluster's modules set it, come before its own."""
    lib = Path(program).parent.parent / "lib"
    others = os.environ.get("LD_LIBRARY_PATH")
    if not others or not (lib / "openmpi/libpmix.so.2").exists():
        return {}
    return {"LD_LIBRARY_PATH": f"{lib}:{lib}/openmpi:{others}"}


def start_daemon(home: str) -> None:
    """Returns when the daemon of this home serves."""
    import subprocess

    if not (program := _find_daemon()):
        raise UnreachableError(
            "cannot find pbdd, pbd's daemon, on PATH. Install pbd's .deb package or wheel, or run "
            "deploy/quickstart in its source, or set PBD_URL to a daemon that is running"
        )
    done = subprocess.run(
        [program, "--detach"],
        env=os.environ | _own_libraries_first(program) | {"PBD_HOME": home},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="replace",
    )
    if done.returncode:
        error = UsageError if done.returncode == _USAGE_STATUS else UnreachableError
        raise error(done.stderr.strip() or "pbdd ended without starting the daemon")
