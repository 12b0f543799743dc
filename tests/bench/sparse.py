"""Resident sparse matrices, through the Python handles."""

import time
from pathlib import Path

import anndata
import numpy as np
import scanpy
import scipy.sparse
from scanpy.preprocessing._utils import _get_mean_var

import pbdclient
from bench import Timing, bound, timing, versus
from bench.groups import scattered

CELLS = 68_000, 33_000, 40_000_000
KEPT = 2000


def counts(rows, columns, entries, dtype=np.float32):
    x = scattered(rows, columns, entries).astype(dtype)
    x.data = np.ceil(1 / (x.data + 0.02))
    return x


def prepare(x):
    logs = np.log1p(x / x.sum(1, keepdims=True) * 1e4)
    logs[:, np.sort(np.argsort(logs.var(0, ddof=1))[-KEPT:])].compute().release()


def seconds_in_scanpy(x):
    """It works in place, on a copy that is not timed. The variances are those that
    highly_variable_genes takes, without the rest of its work."""
    cells = anndata.AnnData(scipy.sparse.csr_matrix(x, copy=True))  # it makes a csr_array dense
    start = time.perf_counter()
    scanpy.pp.normalize_total(cells, target_sum=1e4)
    scanpy.pp.log1p(cells)
    variances = _get_mean_var(cells.X)[1]
    cells[:, np.sort(np.argsort(variances)[-KEPT:])].copy()
    return time.perf_counter() - start


def workers_memory(daemon, field):
    status = (Path(f"/proc/{rank.pid}/status").read_text() for rank in daemon.ranks()[1:])
    return sum(1024 * int(text.split(field + ":")[1].split()[0]) for text in status)


def single_cells(daemon):
    x = counts(*CELLS)
    with pbdclient.connect(daemon.url, progress=False) as client:
        before = workers_memory(daemon, "VmRSS")
        held = client.put(x)
        ours = timing(lambda: prepare(held))
        times = (workers_memory(daemon, "VmHWM") - before) / (x.data.nbytes + x.indices.nbytes)
    theirs = Timing([seconds_in_scanpy(x) for _ in range(4)])
    versus("Scale, log1p, variances and 2,000 columns, CSR, f32", ours, "Scanpy", theirs, 3)
    bound(
        "The workers' peak memory for that, over the entries'", f"{times:.1f}", "2.5", times <= 2.5
    )


def compare(client, x, what, targets=(None, None, None)):
    held = client.put(x)
    w = np.random.default_rng(0).random((x.shape[1], 50), x.dtype)
    factor = client.put(w)
    ours, copy = timing(lambda: client.put(x).release(), 0.2), timing(x.copy, 0.2)
    versus(f"Put, {what}", ours, "A copy of its arrays", copy, targets[0])
    for work, on_workers, peer, target in [
        ("Row sums", lambda: held.sum(1).get(), lambda: x.sum(1), targets[1]),
        ("Column sums", lambda: held.sum(0).get(), lambda: x.sum(0), None),
        (
            "Times 50 columns",
            lambda: (held @ factor).compute().release(),
            lambda: x @ w,
            targets[2],
        ),
    ]:
        versus(f"{work}, {what}", timing(on_workers, 0.2), "SciPy", timing(peer, 0.2), target)


def operations(daemon):
    with pbdclient.connect(daemon.url, progress=False) as client:
        for dtype in np.float64, np.float32:
            what = f"CSR with 40 million entries, {np.dtype(dtype)}"
            compare(client, counts(*CELLS, dtype), what, (0.33, 1.5, 3))


def other_shapes(daemon):
    with pbdclient.connect(daemon.url, progress=False) as client:
        for x, what in [
            (counts(20_000, 33_000, 10_000_000, np.float64).T, "CSC with 10 million entries"),
            (counts(2000, 1000, 100_000, np.float64), "CSR with 100,000 entries"),
            (counts(500_000, 500_000, 2_500_000, np.float64), "CSR with 500,000 rows of 5"),
        ]:
            compare(client, x, what)


BENCHMARKS = [single_cells, operations, other_shapes]
