"""PyTorch's optimisers as peers. PyPI's build needs gigabytes of CUDA, so the CPU build comes from
conda-forge. Its libraries clash with those of PyPI's packages, so it runs in a process of its own.
"""

import atexit
import functools
import os
import subprocess
import time

from bench.conda import environment

SERVE = """
import itertools, sys, torch
torch.set_num_threads(int(sys.argv[1]))
for line in sys.stdin:
    exec(eval(line))
    print(flush=True)
"""

DENSE = """
weights = torch.rand({length}, dtype=torch.{dtype}, requires_grad=True)
weights.grad = torch.rand_like(weights)
step = torch.optim.Adam([weights], fused=True).step
"""

LAZY = """
weights = torch.ones({held}, dtype=torch.float64, requires_grad=True)
optimiser, values = torch.optim.SparseAdam([weights]), torch.rand({count}, dtype=torch.float64)
batches = itertools.cycle(torch.randint({held}, (30, 1, {count})))
def step():
    weights.grad = torch.sparse_coo_tensor(next(batches), values, ({held},), check_invariants=False)
    optimiser.step()
"""


@functools.cache
def _process():
    python = environment("pytorch", "pytorch=*=cpu*") / "bin/python"
    threads = str(len(os.sched_getaffinity(0)))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen([python, "-I", "-c", SERVE, threads], **pipes)
    atexit.register(process.communicate)
    return process


def _run(code):
    print(repr(code), file=_process().stdin, flush=True)
    assert _process().stdout.readline(), "PyTorch's process has ended"


def _stepper(setup):
    """The first step makes the optimiser's state. Only the latest stepper is valid."""
    _run(f"{setup}step()")
    time.sleep(0.3)  # its threads spin for a while, on the cores that the next timing needs
    return functools.partial(_run, "step()")


def fused_adam(length, dtype="float64"):
    return _stepper(DENSE.format(length=length, dtype=dtype))


def sparse_adam(held, count):
    return _stepper(LAZY.format(held=held, count=count))
