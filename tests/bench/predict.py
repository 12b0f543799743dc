"""The predictor's speed, and on two sites its accuracy and what its best tree gains."""

import json
import time
from statistics import geometric_mean, median

import numpy as np

from bench import bound, duration, timing, versus
from harness.daemon import BUILD, Daemon
from harness.hosts import MEGABITS, Cluster, can_delay_links

SITES = np.array([1, 2, 2, 1, 2, 1, 1, 2])
DELAYS = {2: 5}
PLACEMENTS = 5


def speed(daemon):
    """Whole runs of pbdctl, with reading the model's file."""
    random = np.random.default_rng(0)
    even = {"ranks": 100_000, "latency": 1e-5, "per_byte": 1e-8}
    unequal = {
        "ranks": 1000,
        "latency": random.uniform(1e-6, 1e-3, (1000, 1000)).tolist(),
        "per_byte": random.uniform(1e-10, 1e-8, (1000, 1000)).tolist(),
    }
    for work, fields, tree, target in [
        ("Predict 100,000 ranks, binomial", even, "binomial", 0.02),
        ("Predict 1,000 ranks with unequal links, best", unequal, "best", 1),
    ]:
        path = daemon.folder / "model.json"
        path.write_text(json.dumps({"model": "hockney", **fields}))
        words = ["predict", "scatter", "--bytes=1000", "--model", path, "--tree", tree]
        seconds = timing(lambda words=words: daemon.ctl(*words), most=20)
        bound(work, duration(seconds), duration(target), seconds <= target)


def calibration(_):
    with Daemon() as daemon:
        daemon.start(8)
        for model in ["linear", "hockney", "plogp", "lmo"]:
            start = time.perf_counter()
            said = daemon.ctl("calibrate", "--model", model)
            seconds = time.perf_counter() - start
            precise = said.split(" times")[0] + " precise"
            work = f"Calibrate 8 local ranks, {model}"
            bound(work, duration(seconds), duration(10), seconds <= 10, precise)


def blocks(size):
    """From a half to one and a half times the size."""
    return size * (4 + 3 * np.arange(8) % 8) // 8


def least_seconds(operation, size, sites):
    """What must reach the other site crosses the link once, after a burst of 8 KiB."""
    far = blocks(size)[sites != sites[0]].sum() if operation == "scatterv" else size
    return DELAYS[2] / 1e3 + 8 * (far - 8192) / (MEGABITS * 1e6)


def sizes(operation, size):
    counts = ",".join(map(str, blocks(size)))
    return f"--counts={counts}" if operation == "scatterv" else f"--bytes={size}"


def accuracy(cluster):
    errors, lags = {}, []
    for operation in ["bcast", "gather", "scatterv"]:
        for size in [10_000, 100_000]:
            words = ["predict", operation, sizes(operation, size), "--tree=all", "--measure"]
            cases = cluster.json(*words)
            errors |= {f"{operation} {size} {case['tree']}": abs(case["error"]) for case in cases}
            picked = min(cases, key=lambda case: case["seconds"])
            lags.append(picked["measured"] / min(case["measured"] for case in cases) - 1)
    middle, worst, lag = median(errors.values()), max(errors, key=errors.get), max(lags)
    bound(f"Two sites: median error of {len(errors)} cases", f"{middle:.1%}", "10%", middle < 0.1)
    bound("Two sites: worst error", f"{errors[worst]:.1%}", "25%", errors[worst] < 0.25, worst)
    bound("Two sites: best tree behind the fastest, at most", f"{lag:.1%}", "10%", lag <= 0.1)


def placements(cluster, model):
    """The links stay the same, so one model serves, with its ranks moved as the workers are."""
    random, ratios = np.random.default_rng(0), {"bcast": [], "scatterv": []}
    for _ in range(PLACEMENTS):
        order = random.permutation(8)
        cluster.ctl("stop")
        cluster.place(SITES[order])
        cluster.start()
        moved = {
            key: np.array(model[key])[..., order, :][..., order] for key in ["seconds", "overhead"]
        }
        moved["sites"] = np.array(model["sites"])[order]
        path = cluster.folder / "model.json"
        path.write_text(json.dumps(model | moved, default=np.ndarray.tolist))
        for operation, each in ratios.items():
            for size in [10_000, 100_000, 300_000]:
                words = [operation, sizes(operation, size), "--model", path, "--tree=best"]
                case = cluster.json("predict", *words, "--measure")
                where = "".join(map(str, SITES[order]))
                work = f"Sites {where}: {operation}, {size // 1000} kB, {case['tree']} tree"
                share = least_seconds(operation, size, SITES[order]) / case["measured"]
                limit = f"{share:.0%} of the link's limit"
                versus(work, case["measured"], "Open MPI", case["open_mpi"], 0.91, limit)
                each.append(case["open_mpi"] / case["measured"])
    for operation, each in ratios.items():
        mean = geometric_mean(each)
        bound(f"Best tree against Open MPI: {operation}, mean", f"{mean:.2f}x", "2x", mean >= 2)


def broadcasting_job(cluster):
    """Every worker needs all the weights, which are spread over the workers."""
    x = np.random.default_rng(0).random((16, 40_000))
    words = [cluster.put("@x", x), "--margin=1", f"--arg=w={cluster.put('@w', x[0])}"]
    return lambda: cluster.ctl("apply", *words, "--fun=median(x * w)")


def two_sites(_):
    if not can_delay_links():
        print("two sites need root, network namespaces and tap devices")
        return
    with Cluster(SITES, delays=DELAYS) as cluster:
        job = broadcasting_job(cluster.start())
        uncalibrated = timing(job)
        model = cluster.json("calibrate")
        versus("Two sites: a job that broadcasts 320 kB", timing(job), "uncalibrated", uncalibrated)
        accuracy(cluster)
        words = ["bcast", "--bytes=2K,12K,48K,128K,400K", "--tree=binomial,flat,best", "--measure"]
        cluster.ctl("predict", *words, "-o", BUILD / "prediction.svg")
        placements(cluster, model)


BENCHMARKS = [speed, calibration, two_sites]
