"""FAISS, in a process of its own. The OpenBLAS in its wheel falls back to slow kernels on
processors newer than itself, so it is told the kernels that NumPy's has chosen."""

import os
import subprocess
import sys

import numpy  # noqa: F401 (loads its OpenBLAS)
from threadpoolctl import threadpool_info


def kernels():
    """The environment variable that names them."""
    chosen = next(each["architecture"] for each in threadpool_info() if "architecture" in each)
    return {"OPENBLAS_CORETYPE": chosen}


def seconds(program, *arguments):
    """The time that the program prints."""
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return float(subprocess.check_output(command, env=os.environ | kernels()))
