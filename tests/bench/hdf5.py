"""A large .h5ad to a resident matrix. `python -m bench.hdf5` only makes and keeps the files."""

import subprocess
import sys
import tempfile
from pathlib import Path

import anndata
import numpy as np
from scipy import sparse

from bench import bound, timing, versus

CELLS, GENES, EACH = 50_000, 30_000, 2000
PEER = """
import sys, time, anndata
start = time.perf_counter()
data = anndata.read_h5ad(sys.argv[1])
print(time.perf_counter() - start, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def counts():
    """100 million entries. Each cell has one gene from each run of 15, and most counts are 1."""
    random, run = np.random.default_rng(0), GENES // EACH
    indices = random.integers(0, run, (CELLS, EACH), np.int32)
    indices += np.arange(0, GENES, run, dtype=np.int32)
    values = random.geometric(0.6, CELLS * EACH).astype(np.float32)
    starts = np.arange(0, CELLS * EACH + 1, EACH, dtype=np.int32)
    return sparse.csr_matrix((values, indices.ravel(), starts), (CELLS, GENES))


def h5ad(compression):
    path = Path(tempfile.gettempdir(), f"pbd-bench-{compression or 'plain'}.h5ad")
    if not path.exists():
        anndata.AnnData(counts()).write_h5ad(path.with_suffix(".part"), compression=compression)
        path.with_suffix(".part").rename(path)
    return path


def read_by_anndata(path):
    """Seconds and peak bytes, in a process of its own."""
    seconds, kilobytes = subprocess.check_output([sys.executable, "-c", PEER, path]).split()
    return float(seconds), int(kilobytes) * 1024


def peak_bytes(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def compare(daemon, compression, target):
    path = h5ad(compression)
    work = f"put of an .h5ad of 100 million entries, {compression or 'uncompressed'}"

    def put():
        daemon.ctl("put", path, "@x", "--scratch")
        daemon.ctl("rm", "@x")

    for rank in daemon.ranks():
        Path(f"/proc/{rank.pid}/clear_refs").write_text("5")  # resets the peak
    seconds = timing(put, seconds=4, most=4)
    peak = sum(map(peak_bytes, daemon.ranks()))
    peer_seconds, peer_peak = sorted(read_by_anndata(path) for _ in range(3))[1]
    versus(work, seconds, "anndata.read_h5ad", peer_seconds, target)
    most = 1.5 * peer_peak
    bound(
        "  peak memory of all ranks", f"{peak / 1e6:.0f} MB", f"{most / 1e6:.0f} MB", peak <= most
    )


def read_gzip(daemon):
    compare(daemon, "gzip", 2)


def read_uncompressed(daemon):
    compare(daemon, None, 1)


BENCHMARKS = [read_gzip, read_uncompressed]

if __name__ == "__main__":
    print(h5ad("gzip"), h5ad(None))
