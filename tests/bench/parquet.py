"""Parquet to a resident matrix, beside pyarrow's own read to a NumPy matrix."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pbdclient
from bench import bound, timing, versus
from harness import PYTHON_CLIENT

WIDTH = 384
PEAK = """
import sys, pbdclient, pyarrow.parquet
def peak():
    return int(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
client, before = pbdclient.connect(), peak()
client.read(sys.argv[1])
print((peak() - before) >> 10)
"""


def embeddings(rows):
    return np.random.default_rng(0).random((rows, WIDTH), np.float32)


def write_vectors(path, rows, group):
    vectors = pa.FixedSizeListArray.from_arrays(embeddings(rows).ravel(), WIDTH)
    table = pa.table({"id": np.arange(rows), "vector": vectors.cast(pa.list_(pa.float32()))})
    pq.write_table(table, path, row_group_size=group, use_dictionary=False)


def vectors_by_pyarrow(path):
    chunks = [chunk.flatten().to_numpy() for chunk in pq.read_table(path)["vector"].chunks]
    return (chunks[0] if len(chunks) == 1 else np.concatenate(chunks)).reshape(-1, WIDTH)


def columns_by_pyarrow(path):
    return np.stack([column.to_numpy() for column in pq.read_table(path).columns]).T


def compare(daemon, work, path, peer):
    """Each is run once before it is timed, since the first use of so much memory is slow."""
    with pbdclient.connect(daemon.url) as client:
        client.read(path).release()
        ours = timing(lambda: client.read(path).release())
    peer(path)
    versus(work, ours, "pyarrow", timing(lambda: peer(path)), 1)
    env = daemon.env | {"PYTHONPATH": str(PYTHON_CLIENT)}
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK, path], env=env))
    bound("  the client's memory", f"{peak} MiB", "256 MiB", peak <= 256)


def vectors(daemon, rows, group):
    write_vectors(path := daemon.folder / "vectors.parquet", rows, group)
    work = f"Parquet, {rows:,} x {WIDTH} in groups of {group:,}"
    compare(daemon, work, path, vectors_by_pyarrow)


def million(daemon):
    vectors(daemon, 1_000_000, 1_000_000)


def million_in_groups(daemon):
    vectors(daemon, 1_000_000, 50_000)


def smaller(daemon):
    vectors(daemon, 200_000, 200_000)


def columns(daemon):
    table = pa.table(list(embeddings(200_000).T.copy()), list(map(str, range(WIDTH))))
    pq.write_table(table, path := daemon.folder / "columns.parquet", use_dictionary=False)
    compare(daemon, f"Parquet, 200,000 rows of {WIDTH} columns", path, columns_by_pyarrow)


BENCHMARKS = [million, million_in_groups, smaller, columns]
