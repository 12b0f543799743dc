"""What it costs to append or assign ten rows, against the size of the dataset."""

import itertools
import statistics
import time

import numpy as np
import pandas as pd
import scipy.sparse

import pbdclient
from bench import bound, duration, timing, versus

COLUMNS, FEW, MANY = 128, 8_000, 1_000_000
APPEND = "@x <- rbind(@x, y)"


def timed(work, count):
    seconds = []
    for _ in range(count):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return seconds


def costs(client, x, y, count, **target):
    """The times of a series of appends, and of one of assignments."""
    client.put(x, "x", replace=True, **target).release()
    appends = timed(lambda: client.eval(APPEND, y=y), count)
    firsts = itertools.cycle(range(1, FEW - 10, 97))
    assigns = timed(lambda: client.eval("@x[i + 0:9, ] <- y", i=next(firsts), y=y), count)
    del client["x"]
    return appends, assigns


def compare(client, kind, make, y, **target):
    """The first of a series may copy the dataset once, so it is shown beside the median."""
    count = 1000 if target else 200
    small, large = (costs(client, make(rows), y, count, **target) for rows in (FEW, MANY))
    for verb, few, many in zip(("Append", "Assign"), small, large, strict=True):
        ratio = statistics.median(many) / statistics.median(few)
        note = (
            f"{ratio:.1f}x that of {FEW:,} rows; first {duration(many[0])}, "
            f"mean of {count} {duration(statistics.mean(many))}"
        )
        work = f"{verb} 10 rows, {kind}, {'scratch' if target else 'stored'}"
        bound(work, duration(statistics.median(many)), "2x", ratio <= 2, note)


def dense_rows(daemon):
    y = np.ones((10, COLUMNS))
    with pbdclient.connect(daemon.url, progress=False) as client:
        for target in {"scratch": True}, {}:
            compare(client, "1 GB", lambda rows: np.ones((rows, COLUMNS)), y, **target)
        x = np.ones((MANY, COLUMNS))
        ours = statistics.mean(costs(client, x, y, 1000, scratch=True)[0])
        theirs = timing(lambda: np.concatenate([x, y]))
        versus("Append 10 rows to 1 GB, mean of 1,000", ours, "NumPy", theirs)


def banded(rows):
    """Ten entries in each row."""
    indices = np.arange(rows * 10) % 10 * 3000 + np.arange(rows * 10) // 10 % 3000
    starts = np.arange(rows + 1) * 10
    return scipy.sparse.csr_array((np.ones(rows * 10), indices, starts), (rows, 30_000))


def sparse_rows(daemon):
    with pbdclient.connect(daemon.url, progress=False) as client:
        for target in {"scratch": True}, {}:
            compare(client, "10 million entries", banded, banded(10), **target)


def labelled(rows):
    return pd.DataFrame(np.ones((rows, 8)), [f"sample {i}" for i in range(rows)])


def labelled_rows(daemon):
    with pbdclient.connect(daemon.url, progress=False) as client:
        compare(client, "a million labels", labelled, labelled(10))


BENCHMARKS = [dense_rows, sparse_rows, labelled_rows]
