"""What each rank handles when 16 workers, each on a host of its own, read a file in --mode spmd."""

import anndata
import numpy as np
from scipy import sparse

import pbdclient
from bench.scale import busiest, print_table, size
from harness.hosts import can_make_hosts
from harness.traffic import CountedCluster

WORKERS = 16
SHARES = [2**23, 2**25]  # bytes of the file for each worker
ROWS, COLUMNS = 1000, 50


def write_npy(path, total):
    np.save(path, np.ones((total // 8 // COLUMNS, COLUMNS)))


def write_h5ad(path, total):
    rows, each = total // 8 // 2000, 2000
    indices = np.tile(np.arange(each, dtype=np.int32), rows)
    x = sparse.csr_matrix((np.ones(rows * each, np.float32), indices, np.arange(rows + 1) * each))
    anndata.AnnData(x).write_h5ad(path)


def text_writer(line, header=lambda _: ""):
    """Repeats a block of lines, which `line` makes of a row's number and values."""

    def write(path, total):
        values = np.random.default_rng(0).random((ROWS, COLUMNS))
        block = "".join(line(i + 1, row) + "\n" for i, row in enumerate(values))
        repeats = total // len(block)
        path.write_text(header(repeats) + block * repeats)

    return write


FILES = {
    "x.npy": write_npy,
    "x.h5ad": write_h5ad,
    "x.csv": text_writer(lambda _, row: ",".join(map(str, row))),
    "x.mtx": text_writer(
        lambda i, row: "\n".join(f"{i} {j + 1} {value}" for j, value in enumerate(row)),
        lambda repeats: (
            "%%MatrixMarket matrix coordinate real general\n"
            f"{ROWS} {COLUMNS} {repeats * ROWS * COLUMNS}\n"
        ),
    ),
    "x.svm": text_writer(
        lambda _, row: "1 " + " ".join(f"{j + 1}:{value}" for j, value in enumerate(row))
    ),
}


def count(cluster, client, path):
    """The bytes of rank 0's messages, and the most that a worker reads over its share."""
    workers = cluster.ranks()[1:]
    read = []

    def load():
        before = [worker.io_counters().read_chars for worker in workers]
        dataset = client.read(path, mode="spmd")
        read.extend(np.subtract([worker.io_counters().read_chars for worker in workers], before))
        return dataset

    traffic = cluster.count(client, load)
    (_, front), _ = busiest(traffic)
    # The kernel counts what a worker reads from its sockets too.
    from_file = read - traffic.bytes.sum(0)[1:]
    return front, max(from_file) / (path.stat().st_size / WORKERS)


def loading(_):
    if not can_make_hosts():
        print("loading needs root, for network namespaces")
        return
    rows = []
    with CountedCluster(WORKERS) as cluster:
        cluster.configure(step_milliseconds=10_000, data_dirs=[str(cluster.folder)])
        with pbdclient.connect(cluster.start().url) as client:
            for name, write in FILES.items():
                for share in SHARES:
                    write(path := cluster.folder / name, WORKERS * share)
                    front, most = count(cluster, client, path)
                    rows.append([name, size(path.stat().st_size), size(front), f"{most:.3f}"])
                    path.unlink()
    head = ["File", "Size", "Rank 0's messages", "Most read by a worker, in shares (target: 1.1)"]
    print_table(f"Reading on {WORKERS} hosts; rank 0 carries the labels", head, rows)


BENCHMARKS = [loading]
