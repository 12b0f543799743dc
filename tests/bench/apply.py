"""apply. The input is resident, and the result stays on the workers."""

import subprocess
import weakref
from functools import partial
from pathlib import Path

import bottleneck as bn
import numba
import numpy as np

from bench import bound, duration, timing, versus
from bench.dist import ISA_FLAGS, isa_of
from harness import r
from harness.daemon import ROOT
from harness.programs import Client

SHAPE = 200_000, 200
MARGINS = [(1, "row", 1), (2, "column", 0)]
SCORE = "sqrt(sum((x - mean(x))^2)) / max(abs(x))"


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


class Result:
    """Released when it is dropped, which `timing` leaves out, as it does for the peers."""

    def __init__(self, client, handle):
        weakref.finalize(self, client.release, handle)


def timer(client, x):
    """timer(client, x)(margin, function) is the time of that apply."""
    held = client.put(x)

    def seconds(margin, function, **named):
        return timing(
            lambda: Result(client, client.start_apply(held, margin, function, **named)), 0.3
        )

    return seconds


def bandwidth_probe(daemon, size):
    """A function that measures it: a shared machine's bandwidth changes from second to second."""
    program = daemon.folder / "bandwidth"
    flags = ["-O2", "-fopenmp", "-DPBD_ELEMENT_F64", f"-I{ROOT}/lib", *ISA_FLAGS[isa_of(daemon)]]
    subprocess.run(
        ["cc", *flags, Path(__file__).with_name("bandwidth.c"), "-o", program], check=True
    )
    workers = daemon.json("status")["workers"]
    return lambda: float(subprocess.check_output([program, str(workers), str(size)]))


def fastest(peers):
    seconds, name = min((timing(work, 0.2), name) for name, work in peers.items())
    return name, seconds


def reductions(daemon):
    x = normal(*SHAPE)
    bandwidth = bandwidth_probe(daemon, x.nbytes)
    with Client(daemon) as client:
        ours = timer(client, x)
        for margin, by, _ in MARGINS:
            for function in ["sum", "mean", "min", "max"]:
                limit, seconds = bandwidth(), ours([margin], function)
                share = x.nbytes / seconds / limit
                of = f"{share:.0%} of {limit / 1e9:.0f} GB/s"
                bound(f"{function} by {by}", duration(seconds), "85%", share >= 0.85, of)


def variances(daemon):
    x = normal(*SHAPE)
    with Client(daemon) as client:
        ours = timer(client, x)
        for margin, by, axis in MARGINS:
            for function, theirs, others in [("var", np.var, bn.nanvar), ("sd", np.std, bn.nanstd)]:
                peers = {"NumPy": theirs, "Bottleneck": others}
                peers = {name: partial(peer, x, axis, ddof=1) for name, peer in peers.items()}
                versus(f"{function} by {by}", ours([margin], function), *fastest(peers), 4)


def medians(daemon):
    x = normal(*SHAPE)
    with Client(daemon) as client:
        ours = timer(client, x)
        for (margin, by, axis), target in zip(MARGINS, [6, 4], strict=True):
            select, sort = timing(partial(bn.median, x, axis)), timing(partial(np.sort, x, axis))
            for function in ["median", "quantile"]:
                work, seconds = f"{function} by {by}", ours([margin], function)
                versus(work, seconds, "Bottleneck's median", select, target)
                versus(work, seconds, "NumPy's sort", sort, 2)


def medians_in_r(daemon):
    x = normal(*SHAPE)
    cases = [(*margin, function) for margin in MARGINS for function in ["median", "quantile"]]
    timings = [f'system.time(apply(x, {case[0]}, {case[3]}))["elapsed"]' for case in cases]
    with Client(daemon) as client:
        ours = timer(client, x)
        for (margin, by, _, function), theirs in zip(cases, r.evaluate(timings, x=x), strict=True):
            versus(f"{function} by {by}", ours([margin], function), "R's apply", theirs[0], 50)


def score(x, axis=None):
    centred = x - x.mean(axis, keepdims=True)
    return np.sqrt((centred**2).sum(axis)) / np.abs(x).max(axis)


@numba.njit(parallel=True, fastmath=True)
def score_rows(x):
    """Numba vectorises a maximum only of integers, and magnitudes order as their bits do."""
    out = np.empty(len(x))
    for i in numba.prange(len(x)):
        total, squares, largest = 0.0, 0.0, np.int64(0)
        for j in range(x.shape[1]):
            total += x[i, j]
            largest = max(largest, np.float64(abs(x[i, j])).view(np.int64))
        for j in range(x.shape[1]):
            squares += (x[i, j] - total / x.shape[1]) ** 2
        out[i] = np.sqrt(squares) / np.int64(largest).view(np.float64)
    return out


@numba.njit(parallel=True, fastmath=True)
def score_columns(x, threads):
    """Each thread reads its own rows in order, twice."""
    rows, columns = x.shape
    totals, squares, largest = np.zeros((3, threads, columns))
    for t in numba.prange(threads):
        for i in range(rows * t // threads, rows * (t + 1) // threads):
            for j in range(columns):
                totals[t, j] += x[i, j]
                largest[t, j] = max(largest[t, j], abs(x[i, j]))
    mean = totals.sum(axis=0) / rows
    for t in numba.prange(threads):
        for i in range(rows * t // threads, rows * (t + 1) // threads):
            for j in range(columns):
                squares[t, j] += (x[i, j] - mean[j]) ** 2
    for other in range(1, threads):
        largest[0] = np.maximum(largest[0], largest[other])
    return np.sqrt(squares.sum(axis=0)) / largest[0]


def compound(daemon):
    x = normal(*SHAPE)
    loops = {1: partial(score_rows, x), 2: partial(score_columns, x, numba.get_num_threads())}
    with Client(daemon) as client:
        ours = timer(client, x)
        for margin, by, axis in MARGINS:
            work, seconds = f"{SCORE} by {by}", ours([margin], SCORE)
            np.testing.assert_allclose(loops[margin](), score(x, axis))
            versus(work, seconds, "NumPy", timing(partial(score, x, axis)), 5)
            each = timing(partial(np.apply_along_axis, score, axis, x))
            versus(work, seconds, "apply_along_axis", each, 50)
            versus(work, seconds, "Numba, parallel", timing(loops[margin]), 1)


def sorted_median(x, axis):
    ordered, n = np.sort(x, axis), x.shape[axis]
    return (ordered.take((n - 1) // 2, axis) + ordered.take(n // 2, axis)) / 2


def peers_of(function, x, axis):
    if function == "median":
        peers = {"NumPy": np.median, "Bottleneck": bn.median, "NumPy's sort": sorted_median}
    elif function == "sd":
        peers = {"NumPy": partial(np.std, ddof=1), "Bottleneck": partial(bn.nanstd, ddof=1)}
    else:
        peers = {"NumPy": np.sum, "Bottleneck": bn.nansum}
    return {name: partial(peer, x, axis) for name, peer in peers.items()}


def shapes(daemon):
    for what, shape, axis, functions in [
        ("10 million slices of 4", (10_000_000, 4), 1, ["sum", "sd", "median"]),
        ("4 slices of 10 million", (4, 10_000_000), 1, ["sum", "sd", "median"]),
        ("4 columns of 10 million", (10_000_000, 4), 0, ["sum", "sd", "median"]),
        ("the middle of 340 x 340 x 340", (340, 340, 340), 1, ["sum", "sd", "median"]),
        ("each pixel of 100 x 1,000 x 1,000", (100, 1000, 1000), 0, ["median"]),
    ]:
        x, margin = normal(*shape), [dim + 1 for dim in range(len(shape)) if dim != axis]
        with Client(daemon) as client:
            ours = timer(client, x)
            for function in functions:
                peer = fastest(peers_of(function, x, axis))
                versus(f"{function}, {what}", ours(margin, function), *peer, 2)


def shear(daemon):
    with Client(daemon) as client:
        ours = timer(client, normal(*SHAPE))
        both = "sum(a * sin(x) + b * cos(x))"
        whole, half = ours([1], both, a="1", b="2"), ours([1], "sum(sin(x))")
        sheared = ours([1], both, a="1", b="0")
    of = f"{duration(whole)} unsheared"
    bound(
        "A program that shear halves", duration(sheared), duration(half), sheared < 1.05 * half, of
    )


def memory(daemon):
    def peaks(field):
        status = (Path(f"/proc/{rank.pid}/status").read_text() for rank in daemon.ranks()[1:])
        return np.array([1024 * int(text.split(field + ":")[1].split()[0]) for text in status])

    with Client(daemon) as client:
        held = client.put(normal(*SHAPE))
        before = peaks("VmRSS")
        for margin, _, _ in MARGINS:
            for function in ["sum", "sd", "median", "quantile", "mad", SCORE]:
                client.release(client.start_apply(held, [margin], function))
        extra = (peaks("VmHWM") - before).max() / 1e6
    bound("Memory of a worker beyond the input", f"{extra:.0f} MB", "50 MB", extra <= 50)


BENCHMARKS = [reductions, variances, medians, medians_in_r, compound, shapes, shear, memory]
