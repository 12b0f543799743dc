"""Files that the workers write: how fast on one host, and what rank 0 carries on many."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist

import pbdclient
from bench import versus
from bench.files import to_new_file
from bench.scale import busiest, print_table, size
from harness.hosts import can_make_hosts
from harness.traffic import CountedCluster


def large_outputs(daemon):
    """pbdctl as a whole process, beside NumPy in a process that is running already."""
    random = np.random.default_rng(0)
    points, values = random.random((8559, 3)), random.normal(size=20_000_000)
    points_file, values_file = daemon.file(points), daemon.file(values)
    daemon.put("@x", values)

    def positive(path):
        x = np.load(values_file)
        np.save(path, x[x > 0])

    for work, name, words, peer, script in [
        ("get of 160 MB as .npy", "x.npy", ["get", "@x"], "NumPy", lambda p: np.save(p, values)),
        ("get of 160 MB as .npz", "x.npz", ["get", "@x"], "NumPy", lambda p: np.savez(p, values)),
        (
            "dist of 8,559 x 3, file to .npy",
            "d.npy",
            ["dist", points_file],
            "SciPy",
            lambda path: np.save(path, pdist(np.load(points_file))),
        ),
        (
            "x[x > 0] of 20 million, file to .npy",
            "e.npy",
            ["eval", "x[x > 0]", "--arg", f"x={values_file}"],
            "NumPy",
            positive,
        ),
    ]:
        path = daemon.folder / name
        seconds = to_new_file(partial(daemon.ctl, *words, "-o"), path)
        versus(work, seconds, peer, to_new_file(script, path), 1)
        path.unlink()


def on_16_hosts(_):
    if not can_make_hosts():
        print("on_16_hosts needs root, for network namespaces")
        return
    random, rows = np.random.default_rng(0), []
    with CountedCluster(16) as cluster:
        cluster.configure(step_milliseconds=10_000, data_dirs=[str(cluster.folder)])
        with pbdclient.connect(cluster.start().url) as client:
            for length in 2**12, 2**15:
                dense = random.random((length, 128))
                entries = sparse.random_array((length, 12_800), density=0.005, rng=random)
                for data, extensions in (dense, "npy csv csv.gz npz"), (entries.tocsr(), "mtx"):
                    client.put(data, "x", replace=True, scratch=True)
                    for extension in extensions.split():
                        path = cluster.folder / f"x.{extension}"
                        work = partial(cluster.ctl, "get", "@x", "--mode", "spmd", "-o", path)
                        handled = busiest(cluster.count(client, work))
                        cells = (f"{messages:,} / {size(count)}" for messages, count in handled)
                        rows.append([extension, size(path.stat().st_size), *cells])
    head = ["Format", "File", "Rank 0", "The busiest worker"]
    print_table("Saving on 16 hosts: messages / bytes", head, sorted(rows, key=lambda row: row[0]))


BENCHMARKS = [large_outputs, on_16_hosts]
