"""What each rank handles for each kind of job, on 1 to 16 workers with a host each; and from that,
an estimate of efficiency on more ranks than this machine can run.

The data grows with the cluster, so that a worker always has the same work."""

import itertools
import math

import numpy as np

import pbdclient
from bench import best, duration
from harness.daemon import Daemon
from harness.hosts import can_make_hosts
from harness.traffic import KINDS, CountedCluster, Jobs, parents

WORKERS = [1, 2, 4, 8, 16]
SHARES = [2**18, 2**21]  # elements for each worker
OF_ONE_SIZE = ["tiny_job", "lookup_of_1000_keys"]
ESTIMATED = [64, 1024]
LARGE_SHARE = 2**27
STEP_SECONDS, LARGEST_PIECE = 25e-3, 2**19
NETWORKS = {
    "10 GbE": {"latency": 25e-6, "overhead": 2e-6, "per_byte": 1 / 1.1e9},
    "InfiniBand": {"latency": 2e-6, "overhead": 0.3e-6, "per_byte": 1 / 11e9},
}


def count(workers):
    """The Traffic by share and kind."""
    counts = {}
    with CountedCluster(workers) as cluster, pbdclient.connect(cluster.start().url) as client:
        for share in SHARES:
            jobs = Jobs(client, workers, share)
            for kind in KINDS:
                counts[share, kind] = cluster.count(client, getattr(jobs, kind)())
    return counts


def busiest(traffic):
    """The messages and bytes of the front end, and the most of each that any worker has."""
    handled = np.array(traffic.handled())
    return handled[:, 0], handled[:, 1:].max(axis=1)


def time_alone():
    with Daemon() as daemon, pbdclient.connect(daemon.start(1).url) as client:
        jobs = Jobs(client, 1, SHARES[-1])
        return {kind: best(getattr(jobs, kind)(), seconds=0.2) for kind in KINDS}


def size(count):
    power = int(math.log(max(count, 1), 1000))
    return f"{count / 1000**power:.3g} {['B', 'kB', 'MB', 'GB'][power]}"


def print_table(title, head, rows):
    rows = [head, ["---"] * len(head), *rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(f"\n{title}\n")
    for row in rows:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")


def print_counts(counts, who, title):
    rows = []
    for kind, share in itertools.product(KINDS, SHARES):
        handled = (busiest(counts[workers][share, kind])[who] for workers in WORKERS)
        cells = (f"{messages:,} / {size(count)}" for messages, count in handled)
        rows.append([kind.replace("_", " "), size(8 * share), *cells])
    title += ": messages / bytes, sent or received, whichever is more"
    print_table(title, ["Job", "Each has", *(f"{each} workers" for each in WORKERS)], rows)


def extrapolate(last_three, workers):
    """Each doubling adds what the last one did, times the ratio of the last two additions. That is
    1 for a tree and 2 for linear growth, and is kept between those of 1 / P and P."""
    before, added = np.diff(last_three)
    ratio = np.clip(added / before, 0.5, 2) if before > 0 else 1
    doublings = np.arange(1, math.log2(workers / WORKERS[-1]) + 1)
    return last_three[-1] + max(added, 0) * (ratio**doublings).sum()


def load_of(counts, kind, workers, share):
    """As `busiest`, on a cluster and a share that were not run. Each count is taken as a power of
    the share, between 0 and 1."""
    measured = [
        [busiest(counts[w][each, kind].without_handing_down()) for w in WORKERS[-3:]]
        for each in SHARES
    ]
    small, large = np.array(measured)[:, -1]
    power = np.clip(np.log(large / small) / math.log(SHARES[1] / SHARES[0]), 0, 1)
    load = (
        np.apply_along_axis(extrapolate, 0, measured[-1], workers) * (share / SHARES[-1]) ** power
    )
    return [(max(messages, count / LARGEST_PIECE), count) for messages, count in load]


def predict(client, network, ranks, count, **options):
    model = {"model": "hockney", "ranks": ranks, "sends": "overlapped", **network}
    return client.predict("bcast", int(count), model=model, **options)[0].seconds


def efficiency(client, network, workers, alone, load):
    """The busiest rank's messages go one after another, and nobody computes meanwhile. Each step
    also has its order down the tree, a meeting and a report."""
    traffic = max(messages * predict(client, network, 2, n / messages) for messages, n in load)
    step = predict(client, network, workers + 1, 100, parents=parents(workers))
    step += (math.log2(workers) + 1) * predict(client, network, 2, 100)
    return alone / (alone + traffic + step * math.ceil((alone + traffic) / STEP_SECONDS))


def estimate(client, counts, times, share):
    columns = list(itertools.product(NETWORKS, ESTIMATED))
    rows = []
    for kind in [kind for kind in KINDS if kind not in OF_ONE_SIZE or share == SHARES[-1]]:
        alone = times[kind] * share / SHARES[-1]
        rows.append([kind.replace("_", " "), duration(alone)])
        for name, workers in columns:
            load = load_of(counts, kind, workers, share)
            spread = counts[WORKERS[-1]][SHARES[-1], kind].messages[-1].any()
            ratio = efficiency(client, NETWORKS[name], workers, alone, load) if spread else None
            rows[-1].append(f"{ratio:.0%}" if spread else "runs alone")
    title = f"ESTIMATE of efficiency, where each worker has {size(8 * share)} and a link of its own"
    print_table(title, ["Job", "One worker", *(f"{n}, {w:,}" for n, w in columns)], rows)


def describe_networks():
    print("\nChunks of put and get all pass through rank 0, whose one link bounds them.")
    for name, network in NETWORKS.items():
        latency, rate = duration(network["latency"]), size(1 / network["per_byte"])
        print(f"{name} is taken as {latency} a message and {rate}/s, with no contention.")


def scale(daemon):
    if not can_make_hosts():
        print("scale needs root, for network namespaces")
        return
    times = time_alone()
    counts = {workers: count(workers) for workers in WORKERS}
    print_counts(counts, 0, "Rank 0")
    print_counts(counts, 1, "The busiest worker")
    with pbdclient.connect(daemon.url) as client:
        for share in (SHARES[-1], LARGE_SHARE):
            estimate(client, counts, times, share)
    describe_networks()


BENCHMARKS = [scale]
