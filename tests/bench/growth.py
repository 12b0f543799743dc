"""Time and memory at ten times the usual size, beside the growth that the work needs.

A scenario gets a new daemon and a factor of 1 or 10. It yields each Work once that can be timed."""

import itertools
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import pbdclient
from bench import duration, timing
from harness.daemon import Daemon
from harness.wire import Wire, frame

ROW = "| {:<62} | {:>9} | {:>9} | {:>6} | {:>6} | {:>8} | {:>8} | {:<3} |"
# What caches and the noise of one run explain.
SLACK, NOISE_SECONDS, NOISE_BYTES = 2, 2e-4, 20e6
SAME, LINEAR = 1, 10


@dataclass
class Work:
    text: str
    needs: int  # the factor by which it must grow
    run: Callable
    runs: int = 100


def random(*shape):
    return np.random.default_rng(0).random(shape)


def restart(daemon):
    daemon.ctl("stop")
    daemon.ctl("start")


def datasets(daemon, client, factor):
    count, block = 1000 * factor, np.ones(1024)
    daemon.ctl("stop")
    daemon.ctl("start", "--memory", count * block.nbytes // 2)
    for number in range(count):
        client.put(block, f"kept{number}")
    fresh, old = (f"new{n}" for n in itertools.count()), (f"kept{n}" for n in range(count))
    among = "1,000 datasets"
    yield Work(f"{among}: a put that evicts", SAME, lambda: client.put(block, next(fresh)))
    yield Work(f"{among}: a job that loads", SAME, lambda: client.eval(f"sum(@{next(old)})"))
    yield Work(f"{among}: a program names one", SAME, lambda: client.eval(f"@{next(fresh)} <- 1"))
    yield Work(f"{among}: rm", SAME, lambda: client.__delitem__(next(old)))
    yield Work(f"{among}: ls", LINEAR, partial(daemon.ctl, "ls"))
    yield Work(f"{among}: stop and start", LINEAR, partial(restart, daemon))


def labels(daemon, client, factor):
    count, path = 1_000_000 * factor, daemon.folder / "labelled.csv"
    with path.open("w") as file:
        file.write(",a\n")
        file.writelines(f"row{n},1\n" for n in range(count))
    among, out = "1,000,000 labels", daemon.folder / "out.csv"
    yield Work(f"{among}: put", LINEAR, partial(daemon.ctl, "put", path, "@x", "--replace"))
    yield Work(f"{among}: a job that drops them", SAME, partial(daemon.ctl, "eval", "length(@x)"))
    yield Work(f"{among}: a result that keeps them", LINEAR, partial(client.eval, "@x + 1"))
    yield Work(f"{among}: get", LINEAR, partial(daemon.ctl, "get", "@x", "-o", out))
    yield Work(f"{among}: stop and start", LINEAR, partial(restart, daemon))


def tiny_job(handle, **fields):
    return frame(
        run={"job": handle, "spec": {"eval": {"program": "1 + 1"}}, "fetch_limit": 8, **fields}
    )


def clients(daemon, client, factor):
    with ExitStack() as stack:
        wires = [stack.enter_context(Wire(daemon)) for _ in range(100 * factor)]
        request = tiny_job(1, wait_ms=20_000)

        def all_at_once():
            for wire in wires:
                wire.send(request)
            assert all(wire.receive().datasets for wire in wires)

        yield Work("100 clients: a tiny job from one", SAME, partial(client.eval, "1 + 1"))
        yield Work("100 clients: a tiny job from each", LINEAR, all_at_once)


def queued_jobs(daemon, client, factor, kind="queued", **fields):
    """They pile up behind long ones, which take all the turns of their client."""
    count, long_count = 900 * factor, 4
    client.put(random(3000, 2048), "points")
    metric = {"method": "minkowski", "p": 1.7}
    long = {"spec": {"dist": {"metric": metric}}, "inputs": [{"name": "points"}], **fields}
    with Wire(daemon) as wire:
        for handle in range(1, 2 * long_count, 2):
            wire.ask(run={"job": handle, "results": [{"handle": handle + 1}], **long})
        for handle in range(100, 100 + count):
            wire.send(tiny_job(handle, **fields))
            wire.receive()

        def work_off():
            for job in long_jobs:
                client.cancel(job["id"])
            while client.status()["jobs"]:
                time.sleep(1e-3)

        long_jobs = client.jobs()[:long_count]
        assert client.status()["jobs"] == count + long_count
        yield Work(f"900 {kind} jobs: running them", LINEAR, work_off, runs=1)


def detached_jobs(daemon, client, factor):
    yield from queued_jobs(daemon, client, factor, "detached", detach=True)
    yield Work("900 detached jobs that have ended: list", LINEAR, client.jobs)
    yield Work(
        "900 detached jobs that have ended: stop and start", LINEAR, partial(restart, daemon)
    )


def outcomes(daemon, client, factor):
    """They are written straight into the catalogue, which is far quicker than requests are."""

    def edit(statement, *values):
        daemon.ctl("stop")
        with closing(sqlite3.connect(daemon.home / "catalogue.sqlite")) as database, database:
            database.execute("PRAGMA cache_size = -500000")
            database.execute(statement, values)

    def start():
        daemon.ctl("start")
        daemon.ctl("eval", "1")

    among = "50,000 outcomes"
    edit(
        "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) INSERT INTO records "
        "SELECT 'Outcome', lower(hex(randomblob(16))), 0, unixepoch() + 900, zeroblob(20) FROM n",
        50_000 * factor,
    )
    yield Work(f"{among}: start", LINEAR, start, runs=1)
    client.put(np.zeros(1), "count", scratch=True)
    yield Work(f"{among}: an update", SAME, partial(client.eval, "@count <- @count + 1"))
    edit("UPDATE records SET expires = 1 WHERE expires > 0")
    yield Work(f"{among} that have expired: start", LINEAR, start, runs=1)


def reshaped(name, needs, method, shape, *arguments, **options):
    """Scenarios for a job on more rows, and on more columns. `needs` is the growth of each."""

    def scenario(daemon, client, factor, axis):
        sizes = [length * factor if d == axis else length for d, length in enumerate(shape)]
        x = client.put(random(*sizes))
        text = f"{name}, {shape[0]:,} x {shape[1]:,}: {('rows', 'columns')[axis]}"
        run = partial(getattr(client, method), **options)
        work = partial(run, *arguments, x=x) if method == "eval" else partial(run, x, *arguments)
        yield Work(text, needs[axis], work)

    return [partial(scenario, axis=axis) for axis in (0, 1)]


def files(daemon, client, factor):
    for name, shape in [("rows", (10_000 * factor, 50)), ("columns", (10_000, 50 * factor))]:
        path, among = daemon.folder / "table.csv", "CSV, 10,000 x 50"
        client.put(random(*shape), "x", replace=True, scratch=True)
        yield Work(f"{among}, write: {name}", LINEAR, partial(daemon.ctl, "get", "@x", "-o", path))
        read = partial(daemon.ctl, "put", path, "@x", "--replace", "--scratch")
        yield Work(f"{among}, read: {name}", LINEAR, read)


def sparse_vectors(client, stored, parts):
    keys = np.random.default_rng(0).integers(2**40, size=(2, stored))
    for name, some in zip("ab", keys, strict=True):
        vector = pbdclient.Sparse(some, np.ones(stored), 2**40)
        client.put(vector, name, parts=parts, scratch=True)
    gradient = pbdclient.Sparse(keys[0, :1000], np.ones(1000), 2**40)
    return partial(client.eval, "@a + @b"), partial(client.eval, "@a <- @a - g", g=gradient)


def stored_keys(daemon, client, factor):
    add, update = sparse_vectors(client, 500_000 * factor, None)
    yield Work("Sparse a + b, 500,000 keys: keys", LINEAR, add)
    yield Work("Update of 1,000 keys among 500,000: keys held", SAME, update)


def partitions(daemon, client, factor):
    add, update = sparse_vectors(client, 1_000_000, 100 * factor)
    yield Work("Sparse a + b, a million keys in 100 parts: parts", SAME, add)
    yield Work("Update of 1,000 keys in 100 parts: parts", LINEAR, update)


def memory(ranks, field):
    lines = "".join(Path(f"/proc/{rank.pid}/status").read_text() for rank in ranks).splitlines()
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


def measure(scenario, factor):
    """For each work: its time, and the peak memory of all ranks beyond that of idle ones."""
    with Daemon() as daemon, pbdclient.connect(daemon.start().url, progress=False) as client:
        idle = memory(daemon.ranks(), "VmRSS")
        for work in scenario(daemon, client, factor):
            seconds = timing(work.run, seconds=0.2, most=work.runs)
            yield work, seconds, max(0, memory(daemon.ranks(), "VmHWM") - idle)


def compare(scenario):
    usual, tenfold = (list(measure(scenario, factor)) for factor in (1, 10))
    for (work, seconds, peak), (_, more_seconds, more_peak) in zip(usual, tenfold, strict=True):
        met = more_seconds <= SLACK * work.needs * seconds + NOISE_SECONDS
        met &= more_peak <= SLACK * max(work.needs, LINEAR) * peak + NOISE_BYTES
        times = duration(seconds), duration(more_seconds), f"{more_seconds / seconds:.1f}x"
        peaks = (f"{size / 1e6:,.0f} MB" for size in (peak, more_peak))
        print(
            ROW.format(work.text, *times, f"{work.needs}x", *peaks, "yes" if met else "NO"),
            flush=True,
        )


def table(*scenarios):
    print("\n" + ROW.format("Work", "Time", "At 10x", "Growth", "Needed", "Peak", "At 10x", "Met"))
    print(ROW.format(*["---"] * 8))
    for scenario in scenarios:
        compare(scenario)


def service(_):
    table(datasets, labels, clients, queued_jobs, detached_jobs, outcomes)


def jobs(_):
    linear, by_pairs = (LINEAR, LINEAR), (LINEAR**2, LINEAR)
    table(
        *reshaped("dist", by_pairs, "dist", (1000, 100)),
        *reshaped("knn of itself", by_pairs, "knn_table", (3000, 50), k=10),
        *reshaped("sd by row", linear, "apply", (20_000, 100), "sd(x)", axis=1),
        *reshaped("median by column", linear, "apply", (20_000, 100), "median(x)", axis=0),
        *reshaped("x / sum(x)", linear, "eval", (20_000, 100), "x / sum(x)"),
        *reshaped("sort", (12, 12), "eval", (10_000, 100), "sort(x)"),
        files,
        stored_keys,
        partitions,
    )


BENCHMARKS = [service, jobs]
