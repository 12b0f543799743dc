"""Files into the cluster and out of it, through pbdctl as a whole process."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from bench import bound, timing, versus

SCIPY_SCRIPT = """
import sys, numpy
from scipy.spatial.distance import pdist, squareform
numpy.savetxt(sys.stdout, squareform(pdist(numpy.loadtxt(sys.argv[1]))), delimiter=",")
"""


def tables():
    random = np.random.default_rng(0)
    yield "17 digits", random.normal(size=(100_000, 100))
    yield "3 decimals", random.normal(size=(1_000_000, 10)).round(3)


def put(daemon, path):
    daemon.ctl("put", path, "@x", "--scratch", "--replace")


def fread(path):
    threads = len(os.sched_getaffinity(0))
    timed = f'system.time(data.table::fread("{path}", nThread = {threads}))[["elapsed"]]'
    return float(subprocess.check_output(["Rscript", "-e", f"cat(median(replicate(5, {timed})))"]))


def read_csv(daemon):
    path = daemon.folder / "in.csv"
    for digits, values in tables():
        pl.DataFrame(values).write_csv(path)
        work = f"put of a CSV, 10 million numbers of {digits}"
        seconds = timing(lambda: put(daemon, path))
        assert np.array_equal(daemon.array("get", "@x"), values)
        versus(work, seconds, "pandas", timing(lambda: pd.read_csv(path)), 3)
        versus(work, seconds, "Polars", timing(lambda: pl.read_csv(path)), 1)
        versus(work, seconds, "fread", fread(path), 1)


def to_new_file(write, path):
    """Leaves out the time that the file system takes to free the last run's file."""
    return timing(lambda: write(path), most=6, before=lambda: path.unlink(missing_ok=True))


def write_csv(daemon):
    path = daemon.folder / "out.csv"
    for digits, values in tables():
        daemon.put("@x", values)
        work = f"get as CSV, 10 million numbers of {digits}"
        seconds = to_new_file(lambda out: daemon.ctl("get", "@x", "-o", out), path)
        versus(work, seconds, "pandas", to_new_file(pd.DataFrame(values).to_csv, path), 10)
        versus(work, seconds, "Polars", to_new_file(pl.DataFrame(values).write_csv, path), 1)


def read_npy(daemon):
    path = daemon.file(np.ones((1_000_000, 125)))
    # On a virtual machine, the first use of each gigabyte can take seconds, on either side.
    seconds = timing(lambda: put(daemon, path), seconds=10, most=8)
    peer = timing(lambda: np.load(path), seconds=10, most=8)
    versus("put of a 1 GB .npy", seconds, "np.load", peer, round(1 / 1.5, 2))


def peak_megabytes(daemon, *words):
    """From procfs, because a child's rusage starts at the size of its parent."""
    peak = 0
    with subprocess.Popen(["pbdctl", *words], env=daemon.env, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text()
            peak = max(peak, int(status.partition("VmHWM:")[2].partition("kB")[0] or 0))
            time.sleep(0.005)
    assert child.returncode == 0
    return peak * 1024 / 1e6


def memory(daemon):
    path = daemon.folder / "large.csv"
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(1000, 100)))
    text = rows.write_csv(include_header=False).encode()
    with path.open("wb") as file:
        while file.tell() < 4e9:
            file.write(text)
    peak = peak_megabytes(daemon, "put", path, "@x", "--scratch")
    bound("pbdctl's own memory on a 4 GB CSV", f"{peak:.0f} MB", "200 MB", peak <= 200)


def small_file(daemon):
    path = daemon.folder / "small.txt"
    np.savetxt(path, np.random.default_rng(0).uniform(0, 8, (150, 4)).round(1))
    script = [sys.executable, "-c", SCIPY_SCRIPT, path]
    seconds = timing(lambda: daemon.ctl("dist", path))
    peer = timing(lambda: subprocess.check_output(script))
    versus("pbdctl dist, 150 x 4 as text, whole process", seconds, "a SciPy script", peer, 20)


BENCHMARKS = [read_csv, write_csv, read_npy, memory, small_file]
