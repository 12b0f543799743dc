"""Benchmarks. Each module lists its functions in BENCHMARKS; each takes a running Daemon with one
worker a core, measures pbd and its peers in turn, and prints rows with `versus` and `bound`."""

import statistics
import time
from pathlib import Path

import harness  # noqa: F401 (makes pbdclient importable)

ROW = "| {:<52} | {:>10} | {:>10} | {:<20} | {:>10} | {:>10} | {:>8} | {:>9} | {:<4} | {} |"
HEADS = "Work", "pbd", "First call", "Peer", "Its time", "First call", "Ratio", "Target", "Met"
due_heads = []


def machine(daemon):
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "")
    status = daemon.json("status")
    print(f"{processor}, {status['workers']} workers, {status['ranks'][1]['isa']}\n")


def header(last="Of the hardware's limit"):
    due_heads[:] = (*HEADS, last), ["---"] * (len(HEADS) + 1)


def row(*cells):
    """The head of the table comes with its first row, since some benchmarks have their own."""
    for each in [*due_heads, cells]:
        print(ROW.format(*each), flush=True)
    due_heads.clear()


class Timing(float):
    """The median of the calls after the first, in seconds. A single call is its own median."""

    def __new__(cls, times):
        self = super().__new__(cls, statistics.median(times[1:] or times))
        self.first = times[0]
        return self


def wants_more(times, seconds):
    """A slow first call may only have waited for fresh memory, so it is followed by another."""
    if sum(times) < seconds:
        return True
    return times[0] < 6 if len(times) == 1 else len(times) < 4 and min(times) < 1.5


def timing(work, seconds=1.0, most=200, before=None):
    """Of as many calls as fit in `seconds`, and of at least four unless they are slow.
    `before` is called ahead of each, outside its time."""
    times = []
    while len(times) < most and wants_more(times, seconds):
        if before:
            before()
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        del result
    return Timing(times)


def duration(seconds):
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:,.{1 if seconds < 0.1 else 0}f} ms"


def both(seconds):
    """The cells of a time and, if that is known, of the first call's."""
    return duration(seconds), duration(seconds.first) if isinstance(seconds, Timing) else ""


def versus(work, seconds, peer, peer_seconds, target=None, limit=""):
    """A row for a target of being `target` times as fast as a peer."""
    ratio = peer_seconds / seconds
    met = "" if target is None else "yes" if ratio >= target else "NO"
    goal = "" if target is None else f"{target:g}x"
    row(work, *both(seconds), peer, *both(peer_seconds), f"{ratio:.1f}x", goal, met, limit)


def bound(work, measured, target, met, limit=""):
    """A row for a target that has no peer. The figures are text, with their units."""
    row(work, measured, *[""] * 5, target, "yes" if met else "NO", limit)
