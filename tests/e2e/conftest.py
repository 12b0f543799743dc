import math
import signal
from collections import Counter
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from harness.daemon import SANITIZED, Daemon
from harness.hosts import Cluster

DURATIONS = Path(__file__).with_name("durations.txt")

pytest.register_assert_rewrite("manual_results")


def pytest_configure():
    # A shell's background job ignores SIGINT, and so would the programs that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--hosts", action="store_true", help="give each shared worker its own host")
    parser.addoption("--sample", action="store_true", help="see sample_of in conftest.py")
    parser.addoption("--record-durations", action="store_true", help=f"update {DURATIONS.name}")


def recorded_durations():
    """The seconds that each file of tests took."""
    rows = map(str.split, DURATIONS.read_text().splitlines())
    return {name: float(seconds) for seconds, name in rows}


def sample_of(items):
    """The last case of each test that uses a shared daemon. Starting one is what takes the
    sanitizers longest."""
    shared = (item for item in items if "daemons" in item.fixturenames)
    return list({(item.path, item.originalname): item for item in shared}.values())


def pytest_collection_modifyitems(config, items):
    """The longest files go first, so that the processes of a run end together. A file that has not
    been timed counts as long."""
    if config.getoption("sample"):
        items[:] = sample_of(items)
    seconds = recorded_durations()
    items.sort(key=lambda item: -seconds.get(item.path.name, math.inf))


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("record_durations"):
        return
    measured = Counter()
    for reports in terminalreporter.stats.values():
        for report in (each for each in reports if isinstance(each, pytest.TestReport)):
            measured[Path(report.fspath).name] += report.duration
    rows = Counter(recorded_durations() | measured).most_common()
    DURATIONS.write_text("".join(f"{seconds:.0f} {name}\n" for name, seconds in rows))


@pytest.fixture(scope="module")
def daemons(request):
    """daemons(workers, isa=None) is a running daemon that the tests of one file share."""
    with ExitStack() as stack:

        @cache
        def started(workers, isa):
            if request.config.getoption("hosts"):
                return stack.enter_context(Cluster(range(1, workers + 1), isa)).start()
            return stack.enter_context(Daemon(isa)).start(workers)

        yield lambda workers, isa=None: started(workers, isa)


@pytest.fixture
def daemon(daemons):
    """The shared daemon with two workers."""
    return daemons(2)


# The sanitizers are slow, and three workers reach all the code that fewer do.
@pytest.fixture(params=[3] if SANITIZED else [1, 2, 3], ids=lambda workers: f"{workers}workers")
def any_workers(request, daemons):
    return daemons(request.param)


@pytest.fixture
def fresh():
    """A home of the test's own, in which nothing is running yet."""
    with Daemon() as daemon:
        yield daemon


@pytest.fixture
def client(daemon, monkeypatch):
    """A Python client of the shared daemon, which pbdclient's own functions then use too."""
    import pbdclient

    monkeypatch.setenv("PBD_URL", daemon.url)
    with pbdclient.connect() as connected:
        yield connected
