"""The whole tasks of examples/, beside the same on the usual tools, in usual/. Each run is a new
process, timed from its start to its end, and pbd's starts the daemon.

PBD_BENCH_HMP names a folder with the American Gut project's HMPv35_100nt_even1k.biom, and with
hmp-samples.tsv, which has the samples' names and the column HMPbodysubsite.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from bench import Timing, bound, faiss_process, row, task_inputs, versus
from harness import PYTHON_CLIENT
from harness.daemon import ROOT

RUNS = 8
ENOUGH_SECONDS = 40


def with_bytecode(daemon, script):
    """An environment in which what the script imports is compiled, as it is once installed."""
    cache = task_inputs.FOLDER / "bytecode"
    env = daemon.env | {"PYTHONPATH": str(PYTHON_CLIENT), "PYTHONPYCACHEPREFIX": str(cache)}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    imports = re.findall(r"^(?:import|from) .*", script.read_text(), re.MULTILINE)
    subprocess.run([sys.executable, "-c", "\n".join(imports)], env=env, check=True)
    return env


def run(daemon, script, arguments, **variables):
    """The Timing of up to RUNS runs, and fewer of a slow script, and the folder of its answer."""
    folder, times = daemon.folder / f"{script.parent.name}-{script.name}", []
    folder.mkdir()
    if script.suffix == ".py":
        command, env = [sys.executable, script, *arguments], with_bytecode(daemon, script)
    else:
        command, env = [script, *arguments], daemon.env
    uncounted = folder / "uncounted.txt"
    while len(times) < RUNS and sum(times) < ENOUGH_SECONDS:
        daemon.ctl("stop")
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=env | variables, stdout=DEVNULL, check=True)
        seconds = time.perf_counter() - start
        times.append(seconds - (float(uncounted.read_text()) if uncounted.exists() else 0))
    return Timing(times), folder


def race(daemon, work, scripts, arguments, peer, target):
    """Prints each script's time, and yields the folders of its answer and of the peer's. The
    peer's script has the name of the first."""
    usual = ROOT / "tests/bench/usual" / scripts[0]
    peer_seconds, theirs = run(daemon, usual, arguments, **faiss_process.kernels())
    for script in scripts:
        seconds, ours = run(daemon, ROOT / "examples" / script, arguments)
        versus(f"{work}: {script}", seconds, peer, peer_seconds, target)
        yield ours, theirs


def agree(what, share, least=1.0):
    bound(f"  Agreement of {what}", f"{share:.5f}", f"{least:g}", share >= least)


def shared(ours, theirs):
    """The share of neighbours that both found, in any order."""
    return (ours[:, :, None] == theirs[:, None, :]).any(2).mean()


def least_correlation(ours, theirs):
    return min(abs(np.corrcoef(a, b)[0, 1]) for a, b in zip(ours.T, theirs.T, strict=True))


def ward(daemon):
    work = "CSV of 20,000 x 50 to Ward's clusters"
    (folders,) = race(daemon, work, ["ward.py"], [task_inputs.table()], "fastcluster", 8)
    agree("clusters", adjusted_rand_score(*(np.load(f / "clusters.npy") for f in folders)))


def microbiome(daemon):
    work = "HMP table to axes and PERMANOVA"
    if "PBD_BENCH_HMP" not in os.environ:
        row(work, *[""] * 8, "Not run: PBD_BENCH_HMP is not set")
        return
    hmp = Path(os.environ["PBD_BENCH_HMP"]).resolve()
    arguments = hmp / "HMPv35_100nt_even1k.biom", hmp / "hmp-samples.tsv", "HMPbodysubsite"
    scripts = ["microbiome.py", "microbiome.sh"]
    for folders in race(daemon, work, scripts, arguments, "scikit-bio", 30):
        axes = (pd.read_csv(f / "axes.csv", index_col=0).to_numpy() for f in folders)
        agree("axes", least_correlation(*axes), 0.999)
        tests = np.array([pd.read_csv(f / "permanova.csv")[["F", "p"]].loc[0] for f in folders])
        agree("F and p", (tests.min(0) / tests.max(0)).min(), 0.99999)


def single_cell(daemon):
    work = ".h5ad of 50,000 cells to neighbours"
    (folders,) = race(daemon, work, ["single_cell.py"], [task_inputs.cells()], "Scanpy", 4)
    ours, theirs = (np.load(f / "cells.npz") for f in folders)
    agree("cells kept", np.array_equal(ours["cells"], theirs["cells"]))
    agree("components", least_correlation(ours["coordinates"], theirs["coordinates"]), 0.999)
    agree("neighbours", shared(ours["neighbours"], theirs["neighbours"]), 0.99)


def embeddings(daemon):
    work = "Parquet of 200,000 x 384 to clusters and neighbours"
    arguments = task_inputs.embeddings(), task_inputs.queries()
    (folders,) = race(daemon, work, ["embeddings.py"], arguments, "FAISS", 3)
    ours, theirs = (np.load(f / "embeddings.npz") for f in folders)
    agree("rows kept", np.array_equal(ours["kept"], theirs["kept"]))
    agree("clusters", (ours["clusters"] == theirs["clusters"]).mean(), 0.99)
    agree("neighbours", shared(ours["nearest"], theirs["nearest"]), 0.999)


BENCHMARKS = [ward, microbiome, single_cell, embeddings]
