"""Benchmarks. Each module lists its functions in BENCHMARKS; each takes a running Daemon with one
worker a core, measures pbd and its peers in turn, and prints rows with `versus` and `bound`."""

import time
from pathlib import Path

import harness  # noqa: F401 (makes pbdclient importable)

ROW = "| {:<52} | {:>10} | {:<34} | {:>8} | {:>9} | {:<4} | {} |"
due_heads = []


def machine(daemon):
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "")
    status = daemon.json("status")
    print(f"{processor}, {status['workers']} workers, {status['ranks'][1]['isa']}\n")


def header(last="Of the hardware's limit"):
    due_heads[:] = ("Work", "pbd", "Peer", "Ratio", "Target", "Met", last), ["---"] * 7


def row(*cells):
    """The head of the table comes with its first row, since some benchmarks have their own."""
    for each in [*due_heads, cells]:
        print(ROW.format(*each), flush=True)
    due_heads.clear()


def best(work, seconds=1.0, most=200):
    """The least time of as many runs as fit in `seconds`, and of at least three if one is quick."""
    times = []
    while len(times) < most and (sum(times) < seconds or (len(times) < 3 and times[0] < 2)):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        del result
    return min(times)


def duration(seconds):
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:,.{1 if seconds < 0.1 else 0}f} ms"


def versus(work, seconds, peer, peer_seconds, target=None, limit=""):
    """A row for a target of being `target` times as fast as a peer."""
    ratio = peer_seconds / seconds
    met = "" if target is None else "yes" if ratio >= target else "NO"
    goal = "" if target is None else f"{target:g}x"
    theirs = f"{peer} {duration(peer_seconds)}"
    row(work, duration(seconds), theirs, f"{ratio:.1f}x", goal, met, limit)


def bound(work, measured, target, met, limit=""):
    """A row for a target that has no peer. The figures are text, with their units."""
    row(work, measured, "", "", target, "yes" if met else "NO", limit)
