"""What the daemon itself costs: a tiny job, a start, doing nothing, and the disk."""

import functools
import itertools
import os
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np

import pbdclient
from bench import bound, duration, timing
from harness.daemon import BUILD


def compiled(daemon, source):
    """A program that uses libpbd."""
    program, lib = daemon.folder / source.stem, BUILD / "lib"
    flags = ["-O2", f"-I{BUILD / 'include'}", f"-L{lib}", f"-Wl,-rpath,{lib}", "-lpbd"]
    subprocess.run(["cc", source, "-o", program, *flags], check=True)
    return program


def tiny_job(daemon):
    program = compiled(daemon, Path(__file__).with_name("tiny_job.c"))
    for work, pause in [("back to back", []), ("after 2 ms of sleep", ["2000"])]:
        seconds = float(subprocess.check_output([program, *pause], env=daemon.env))
        bound(f"A tiny job through libpbd, {work}", duration(seconds), "400 µs", seconds < 400e-6)


def start(daemon):
    times = []
    for _ in range(7):
        daemon.ctl("stop")
        before = time.perf_counter()
        daemon.ctl("start")
        times.append(time.perf_counter() - before)
    seconds = statistics.median(times)
    bound("A local start", duration(seconds), "300 ms", seconds < 0.3)


def idle(daemon):
    tasks = [Path(f"/proc/{process.pid}/task") for process in daemon.processes()]

    def busy_seconds():
        threads = (thread for task in tasks for thread in task.iterdir())
        return 1e-9 * sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads)

    before, seconds = busy_seconds(), 4
    time.sleep(seconds)
    share = (busy_seconds() - before) / seconds
    bound("Idle, all processes, of one core", f"{share:.3%}", "0.5%", share < 0.005)


def medians(rounds, *works):
    """The works take turns, because a disk's speed drifts."""
    times = [[timing(work, most=1) for work in works] for _ in range(rounds)]
    return np.median(times, axis=0)


def durable_put(daemon):
    array = np.random.default_rng(0).random(50_000_000)
    names = (f"put{number}" for number in itertools.count())

    def write_plainly():
        with open(daemon.home / next(names), "wb", buffering=0) as file:
            file.write(array)
            os.fsync(file.fileno())

    with pbdclient.connect(daemon.url) as client:
        ours, plain = medians(5, lambda: client.put(array, name=next(names)), write_plainly)
    work, ratio = "A durable put of 400 MB, over a write and fsync", ours / plain
    bound(work, f"{ratio:.2f}x", "1.5x", ratio <= 1.5, f"{duration(ours)}, {duration(plain)}")


def durable_update(daemon):
    length, random = 10**9 // 8, np.random.default_rng(0)
    with pbdclient.connect(daemon.url) as client:

        def update(vector):
            vector[random.choice(length, 1000, replace=False)] = random.random(1000)

        ones = np.broadcast_to(1.0, length)
        vectors = client.put(ones, name="durable"), client.put(ones, name="scratch", scratch=True)
        durable, scratch = medians(201, *(functools.partial(update, each) for each in vectors))
    work, more = "A durable update of 1,000 keys in 1 GB, over scratch", durable - scratch
    bound(work, duration(more), "3 ms", more <= 3e-3, f"{duration(durable)}, {duration(scratch)}")


BENCHMARKS = [tiny_job, start, idle, durable_put, durable_update]
