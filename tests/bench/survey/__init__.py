"""Every feature beside its fastest peer, on shapes that are drawn from a seed.

A family is a module here with a generator `cases(draw)`. It yields each Job or Race without making
its data, so that choosing a few of them is quick.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from bench.data import mixture

INTEL = "scikit-learn-intelex"
INTERFACES = "resident", "Python", "R", "pbdctl"


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def size(self, least, most):
        """A size whose logarithm is uniform."""
        return round(math.exp(self.rng.uniform(math.log(least), math.log(most))))

    def shape(self, elements, least, most):
        """Rows and columns, with about so many elements and between `least` and `most` columns."""
        columns = self.size(least, most)
        return max(1, round(elements * self.rng.uniform(0.8, 1.25) / columns)), columns

    def choice(self, *options):
        return options[self.rng.integers(len(options))]


VALUES = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "positive": lambda rng, shape: rng.random(shape) + 0.01,
    "counts": lambda rng, shape: rng.geometric(0.3, shape) - 1,
    "binary": lambda rng, shape: rng.random(shape) < 0.3,
    "sorted": lambda rng, shape: rng.random(math.prod(shape)).cumsum().reshape(shape),
    "constant": lambda rng, shape: np.full(shape, 3.0),
    "far from 0": lambda rng, shape: rng.standard_normal(shape) + 1e6,
}


@dataclass
class Dense:
    """An input that describes itself. With labels, it is a pandas frame."""

    shape: tuple
    values: str = "normal"
    dtype: str = "f8"
    order: str = "C"
    missing: float = 0
    labels: bool = False

    def make(self, rng):
        array = np.asarray(VALUES[self.values](rng, self.shape), self.dtype, order=self.order)
        if self.missing:
            array[rng.random(self.shape, np.float32) < self.missing] = np.nan
        if self.labels:
            names = [[f"name{i}" for i in range(length)] for length in self.shape]
            return pd.DataFrame(array, *names, copy=False)
        return array

    def __str__(self):
        kind = np.dtype(self.dtype)
        traits = [
            " x ".join(f"{length:,}" for length in self.shape),
            self.dtype != "f8" and f"{kind.kind}{8 * kind.itemsize}",
            self.values != "normal" and self.values,
            self.order == "F" and "Fortran",
            self.missing and f"{100 * self.missing:g}% missing",
            self.labels and "labelled",
        ]
        return " ".join(filter(None, traits))


@dataclass
class Other:
    """Any other input: `make(rng)` gives an array, or a SciPy sparse array."""

    text: str
    make: Callable
    local: bool = False  # it is never put on the workers

    def __str__(self):
        return self.text


def clustered(rows, columns, dtype="f8"):
    text = f"{Dense((rows, columns), dtype=dtype)} in clusters"
    return Other(text, lambda _: mixture(rows, columns).astype(dtype))


def groups(rows, count):
    return Other(f"{count:,} groups", lambda rng: rng.permutation(rows) % count)


def compressed(shape, entries, form="csr", dtype="f8"):
    """A sparse matrix in which about so many elements are stored, each by chance."""

    def make(rng):
        lines, length = shape if form == "csr" else shape[::-1]
        enough = int(entries + 10 * entries**0.5)  # to reach the end of the last line
        keys = rng.geometric(entries / (lines * length), enough).cumsum() - 1
        starts = np.searchsorted(keys, np.arange(lines + 1) * length).astype("i4")
        indices = (keys[: starts[-1]] % length).astype("i4")
        values = (rng.random(len(indices)) + 0.01).astype(dtype)
        return getattr(sparse, f"{form}_array")((values, indices, starts), shape)

    return Other(f"{Dense(shape, dtype=dtype)} {form} with {int(entries):,} stored", make)


@dataclass
class Job:
    """Work on arrays. `ours` is timed on handles ("resident"), and on arrays with its result
    fetched ("Python"). Every function gets the inputs as keywords.
    """

    work: str
    inputs: dict  # each name's Dense or Other
    ours: Callable  # ours(client, **inputs)
    peers: dict  # each name's peer(**inputs); the first must give the values that `ours` gives
    pbdctl: str = ""  # its words, with {name} for an input's file; "-o FILE" is added
    output: str = "npy"  # the format of that file
    r: str = ""  # R code, in which the inputs are variables
    r_peers: dict = field(default_factory=dict)  # each name's R code
    tolerance: float | None = 1e-9  # a share of the largest value; None if they cannot be compared
    agree: Callable | None = None  # agree(ours, theirs) asserts what a tolerance cannot
    r_values: str = ""  # R code that makes those values of the `result` of `r`, to check them

    def __str__(self):
        return f"{self.work}, {' and '.join(map(str, self.inputs.values()))}"


@dataclass
class Race:
    """Any other work. `prepare(daemon, client, rng)` gives pbd's function and a dict of the peers',
    which take no arguments. Text in place of a function is R code.
    """

    work: str
    through: str | tuple  # one of INTERFACES; or several, and then pbd has a function for each
    prepare: Callable

    def __str__(self):
        return self.work
