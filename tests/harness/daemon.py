"""A real daemon under mpirun, in a home of its own, driven through pbdctl."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PBD_BUILD", ROOT / "build")).resolve()
SANITIZED = "PBD_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()

# No test may depend on how soon something happens. This limit only turns a hang into a failure.
DEADLINE_SECONDS = 60


def machine_isas():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {"baseline": set(), "avx2": {"avx2", "fma"}, "avx512": {"avx512vl", "avx512bw"}}
    return [isa for isa, features in needs.items() if features <= flags]


def eventually(condition, seconds=DEADLINE_SECONDS):
    """Calls `condition` until it is true."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.01)


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def held_bytes(processes):
    """Their resident memory, less what they have offered to the system."""
    signs = {"Rss:": 1, "LazyFree:": -1}
    text = "".join(Path(f"/proc/{each.pid}/smaps_rollup").read_text() for each in processes)
    rows = map(str.split, text.splitlines())
    return sum(1024 * signs[name] * int(size) for name, size, *_ in rows if name in signs)


def suspend(processes):
    """Returns once they have stopped, which is a little after the signal."""
    for process in processes:
        process.suspend()
    eventually(lambda: all(process.status() == psutil.STATUS_STOPPED for process in processes))


@contextlib.contextmanager
def suspended(*processes):
    suspend(processes)
    try:
        yield
    finally:
        for process in reversed(processes):
            process.resume()


class Daemon:
    """Starts at `start`, or on first use. As a context manager, it stops and clears up."""

    def __init__(self, isa=None, home=None):
        self.folder = Path(tempfile.mkdtemp(prefix="pbd-test-"))
        self.home = Path(home or self.folder / "home")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("PBD_")}
        self.env["PBD_HOME"] = str(self.home)
        self.env["PATH"] = f"{BUILD / 'bin'}:{os.environ['PATH']}"
        self.env["ASAN_OPTIONS"] = f"log_path={self.folder}/sanitizer:allocator_may_return_null=1"
        self.env["LSAN_OPTIONS"] = (
            f"suppressions={ROOT}/tests/harness/leaks.txt:print_suppressions=0"
        )
        if isa:
            self.env["PBD_ISA"] = isa

    @property
    def url(self):
        return f"ipc://{self.home}/socket"

    def configure(self, **settings):
        """Writes the settings of every later start."""
        self.home.mkdir(exist_ok=True)
        (self.home / "config.json").write_text(json.dumps(settings))
        return self

    def start(self, workers=2, *options):
        self.ctl("start", "--workers", workers, *options)
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.ctl("stop")
        reports = "".join(path.read_text() for path in self.folder.glob("sanitizer.*"))
        log = self.home / "log"
        said = log.read_text(errors="replace") if log.exists() else ""
        shutil.rmtree(self.folder)
        assert "ERROR" not in reports, reports
        assert "runtime error" not in said + reports, said + reports

    def run(self, *words, input=None, env=None):
        """pbdctl's whole outcome, as text."""
        return subprocess.run(
            ["pbdctl", *map(str, words)],
            env=self.env | (env or {}),
            input=input or "",
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=100,
        )

    def ctl(self, *words, **options):
        """The standard output of a command that must succeed."""
        done = self.run(*words, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def fails(self, *words, status=1, **options):
        """The message of a command that must fail with this status."""
        done = self.run(*words, **options)
        assert done.returncode == status, (done.returncode, done.stderr)
        return done.stderr

    def json(self, *words):
        return json.loads(self.ctl(*words, "--json"))

    def file(self, array):
        """A new .npy file of the array."""
        handle, path = tempfile.mkstemp(".npy", dir=self.folder)
        with os.fdopen(handle, "wb") as file:
            np.save(file, array)
        return path

    def array(self, *words):
        """The result of a command. NumPy arrays among the words become files."""
        out = self.folder / "result.npy"
        self.ctl(*(self.file(w) if isinstance(w, np.ndarray) else w for w in words), "-o", out)
        return np.load(io.BytesIO(out.read_bytes()))

    def put(self, name, array):
        path = self.file(array)
        self.ctl("put", path, name, "--replace", "--scratch")
        os.remove(path)
        return name

    def ranks(self):
        return [psutil.Process(rank["pid"]) for rank in self.json("status")["ranks"]]

    def processes(self):
        """The supervisor, mpirun and the ranks."""
        ranks = self.ranks()
        return [ranks[0].parent().parent(), ranks[0].parent(), *ranks]

    def crash(self):
        """Kills all its processes at once, and returns when they have ended."""
        processes = self.processes()
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        eventually(lambda: all(map(ended, processes)))
        return self
