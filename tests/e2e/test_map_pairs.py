"""Two operations that share a loop round as each does alone."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pbdclient
from harness.daemon import machine_isas

INNER = [f"(a {sign} b)" for sign in "+-*/"] + ["sqrt(a)"]
PROGRAMS = [
    text
    for inner, sign, other in itertools.product(INNER, "+-*/", ["z", "3"])
    for text in (f"{inner} {sign} {other}", f"{other} {sign} {inner}")
]


@pytest.mark.parametrize("isa", machine_isas())
def test_every_pair_of_operations_gives_the_bits_of_numpy(daemons, isa):
    random = np.random.default_rng(0)
    values = random.normal(size=(3, 2501))
    values[random.random(values.shape) < 0.05] = np.nan
    values[:, :2] = [[np.inf, 0], [1, 1], [-np.inf, 2]]
    with pbdclient.connect(daemons(1, isa).url) as client, np.errstate(all="ignore"):
        for dtype in np.float64, np.float32:
            named = dict(zip("abz", values.astype(dtype), strict=True))
            for program in PROGRAMS:
                used = {name: x for name, x in named.items() if name in program}
                expected = eval(program, {"sqrt": np.sqrt}, used)
                assert_array_equal(client.eval(program, **used).get(), expected, program)
