"""What each rank handles for each kind of job, on 1 to 16 workers with a host each; whether that
follows the job's law of growth; and by the law, an estimate of efficiency on more ranks than this
machine can run.

The data grows with the cluster, so that a worker always has the same work."""

import itertools
import math
from functools import partial

import numpy as np

import pbdclient
from bench import duration, scale_laws, timing
from bench.data import mixture
from harness.daemon import Daemon
from harness.hosts import can_make_hosts
from harness.traffic import KINDS, CountedCluster, Jobs, parents

WORKERS = [1, 2, 4, 8, 16]
CHECKED = WORKERS[-3:]
SHARES = [2**21, 2**23]  # elements for each worker
OF_ONE_SIZE = ["tiny_job", "lookup_of_1000_keys"]
THROUGH_RANK_0 = ["put", "get"]
SPREAD = [kind for kind in KINDS if kind != "tiny_job"]
TOLERANCE = 1.25
ESTIMATED, ESTIMATED_SHARES = [64, 1024], [2**21, 2**27]
STEP_SECONDS, POSTED_TOGETHER = 25e-3, 32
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


def time_alone(share):
    kinds = [kind for kind in KINDS if kind not in OF_ONE_SIZE or share == ESTIMATED_SHARES[0]]
    with Daemon() as daemon, pbdclient.connect(daemon.start(1).url) as client:
        jobs = Jobs(client, 1, share)
        return {kind: timing(getattr(jobs, kind)(), seconds=0.2) for kind in kinds}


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


def over_law(counts, kind):
    """What was counted over what the law says, by workers, share, and messages or bytes."""

    def ratios(workers, share):
        front, worker = busiest(counts[workers][share, kind].without_handing_down())
        law = getattr(scale_laws, kind)(workers, share)
        return (front if kind in THROUGH_RANK_0 else worker) / (law.hops + law.posted, law.bytes)

    return np.array([[ratios(workers, share) for share in SHARES] for workers in CHECKED])


def holds(ratios):
    """Neither the most workers nor the larger share outgrow what the others show."""
    splits = [(ratios[-1:], ratios[:-1]), (ratios[:, -1:], ratios[:, :-1])]
    return all((last.max((0, 1)) <= TOLERANCE * rest.max((0, 1))).all() for last, rest in splits)


def print_laws(counts):
    rows = []
    for kind in SPREAD:
        ratios = over_law(counts, kind)
        cells = (
            " / ".join(f"{low:.2f} to {high:.2f}" for low, high in np.sort(each.T))
            for each in ratios
        )
        rows.append([kind.replace("_", " "), *cells, "yes" if holds(ratios) else "**no**"])
    title = "Counted over the law of tests/bench/scale_laws.py, for both shares: messages / bytes"
    print_table(title, ["Job", *(f"{each} workers" for each in CHECKED), "Holds"], rows)


def load_of(counts, kind, workers, share):
    """The law, scaled so that nothing counted exceeds it."""
    messages, volume = over_law(counts, kind).max((0, 1))
    return np.multiply(getattr(scale_laws, kind)(workers, share), (messages, messages, volume))


def predict(client, network, ranks, count, **options):
    model = {"model": "hockney", "ranks": ranks, "sends": "overlapped", **network}
    return client.predict("bcast", int(count), model=model, **options)[0].seconds


def efficiency(client, network, workers, alone, load, order_bytes):
    """Nobody computes while the busiest rank's messages travel. Each step also has its order down
    the tree, an agreement and a report."""
    hops, posted, volume = load
    hop = network["latency"] + network["overhead"]
    traffic = hops * hop + volume * network["per_byte"]
    traffic += posted * (network["overhead"] + network["latency"] / POSTED_TOGETHER)
    first, later = (
        predict(client, network, workers + 1, count, parents=parents(workers))
        + (math.log2(workers) + 1) * hop
        for count in (order_bytes, 100)
    )
    return alone / (alone + traffic + first + (alone + traffic) // STEP_SECONDS * later)


def estimate_cell(client, counts, kind, alone, network, workers, share):
    if kind not in SPREAD:
        return "runs alone"
    if not holds(over_law(counts, kind)):
        return "no law"
    orders = 100 if kind in THROUGH_RANK_0 else counts[WORKERS[-1]][SHARES[-1], kind].bytes[0, 1]
    load = load_of(counts, kind, workers, share)
    return f"{efficiency(client, network, workers, alone, load, orders):.0%}"


def estimate(client, counts, share):
    columns = list(itertools.product(NETWORKS, ESTIMATED))
    rows = []
    for kind, alone in time_alone(share).items():
        cells = (
            estimate_cell(client, counts, kind, alone, NETWORKS[name], workers, share)
            for name, workers in columns
        )
        rows.append([kind.replace("_", " "), duration(alone), *cells])
    title = f"ESTIMATE of efficiency, where each worker has {size(8 * share)} and a link of its own"
    print_table(title, ["Job", "One worker", *(f"{n}, {w:,}" for n, w in columns)], rows)


def state_assumptions():
    print("\nChunks of put and get all pass through rank 0, whose one link bounds them.")
    print("For dist, what a worker has is its share of the result; knn has four times its pairs.")
    print("knn of itself is taken as a ring, though small blocks are in fact sent to all at once.")
    print("No cluster was timed: only the time of one worker and the counts are measured.")
    for name, network in NETWORKS.items():
        latency, rate = duration(network["latency"]), size(1 / network["per_byte"])
        print(f"{name} is taken as {latency} a message and {rate}/s, with no contention.")


def scale(daemon):
    if not can_make_hosts():
        print("scale needs root, for network namespaces")
        return
    counts = {workers: count(workers) for workers in WORKERS}
    print_counts(counts, 0, "Rank 0")
    print_counts(counts, 1, "The busiest worker")
    print_laws(counts)
    with pbdclient.connect(daemon.url) as client:
        for share in ESTIMATED_SHARES:
            estimate(client, counts, share)
    state_assumptions()


ANALYSES = {
    "hclust, average": lambda client, x: client.hclust(x, "average"),
    "hclust, ward": lambda client, x: client.hclust(x, "ward"),
    "hclust, single": lambda client, x: client.hclust(x, "single"),
    "hdbscan": lambda client, x: client.hdbscan(x, 15),
    "dbscan": lambda client, x: client.dbscan(x, 7.5),
    "kmeans": lambda client, x: client.kmeans(x, 20),
}


def analyses(_):
    """The data decides their rounds, so they are counted on one set, and have no law."""
    if not can_make_hosts():
        print("analyses needs root, for network namespaces")
        return
    rows = []
    for workers in 4, 16:
        with CountedCluster(workers) as cluster, pbdclient.connect(cluster.start().url) as client:
            x = client.put(mixture(20_000, 50))
            for name, job in ANALYSES.items():
                traffic = cluster.count(client, partial(job, client, x))
                cells = (f"{messages:,} / {size(count)}" for messages, count in busiest(traffic))
                rows.append([name, str(workers), f"{traffic.rounds:,}", *cells])
    head = ["Job", "Workers", "Rounds", "Rank 0", "The busiest worker"]
    print_table("20,000 x 50: messages / bytes", head, sorted(rows, key=lambda row: row[0]))


BENCHMARKS = [scale, analyses]
