import argparse
import importlib
import os
import re
import statistics
import sys
import traceback
import zlib

import numpy as np

import bench
from bench.survey import INTERFACES, Draw
from bench.survey.course import Course
from harness.daemon import Daemon

FAMILIES = [
    "distances",
    "neighbours",
    "similarities",
    "apply",
    "hypotheses",
    "vectors",
    "matrices",
    "sparse_matrices",
    "clusters",
    "components",
    "ecology",
    "files",
    "formats",
    "transfers",
]


def options():
    parser = argparse.ArgumentParser("tests/bench/run survey")
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    parser.add_argument("--seed", type=int, default=1, help="draws the shapes and the data")
    parser.add_argument("--match", default="", metavar="REGEX", help="only the cases that match")
    parser.add_argument("--resident", action="store_true", help="leave out the whole trips")
    chosen = parser.parse_args()
    if unknown := set(chosen.families) - set(FAMILIES):
        parser.error(f"no family is named {unknown.pop()}: there are {', '.join(FAMILIES)}")
    return chosen


def run(course, case, seed):
    for lap in course.laps(case, np.random.default_rng(seed)):
        print(f"{lap.ratio:6.1f}x {lap.through:8} {lap.work}", file=sys.stderr)
        yield lap


def summarise(laps):
    print("\n| Through | Timings | With a target | Meet it | Their median ratio |")
    print("| --- " * 5 + "|")
    for through in INTERFACES:
        if timed := [lap for lap in laps if lap.through == through]:
            aimed = [lap for lap in timed if lap.target]
            met = sum(lap.ratio >= lap.target for lap in aimed)
            median = f"{statistics.median(lap.ratio for lap in aimed):.1f}x" if aimed else ""
            print(f"| {through} | {len(timed)} | {len(aimed)} | {met} | {median} |")


def main():
    chosen, laps, failed = options(), [], []
    with Daemon(os.environ.get("PBD_ISA")) as daemon:
        daemon.ctl("start")
        with Course(daemon, chosen.resident) as course:
            for family in chosen.families or FAMILIES:
                module = importlib.import_module(f"bench.survey.{family}")
                for case in module.cases(Draw([chosen.seed, zlib.crc32(family.encode())])):
                    if re.search(chosen.match, str(case)):
                        try:
                            laps += run(course, case, chosen.seed)
                        except AssertionError:
                            traceback.print_exc()
                            failed.append(case)
        bench.machine(daemon)
    bench.header("Moving the bytes alone")
    for lap in sorted(laps, key=lambda lap: (not lap.target, lap.ratio / (lap.target or 1))):
        moving = bench.duration(lap.moving) if lap.moving else ""
        work = f"{lap.through}: {lap.work}"
        bench.versus(work, lap.seconds, lap.peer, lap.peer_seconds, lap.target, moving)
    summarise(laps)
    if failed:
        sys.exit("\n".join(f"failed: {case}" for case in failed))


main()
