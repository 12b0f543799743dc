"""A test of two groups of columns, for each row of a resident matrix."""

import numpy as np
from scipy import stats

from bench import timing, versus
from bench.apply import normal
from bench.r import numbers
from harness import rpackage
from harness.programs import Client

ROWS, COLUMNS = 50_000, 200
WORK = f"{ROWS:,} rows of {COLUMNS}"


def from_r(daemon):
    """The whole call: the function is translated, and the p-values come back."""
    code = f"""
    library(pbdclient)
    x <- points({ROWS}, {COLUMNS})
    held <- pbd_put(x)
    halves <- function(v) t.test(v[1:100], v[101:200])$p.value
    group <- rep(c("a", "b"), 100)
    alternate <- function(v) t.test(v ~ group)$p.value
    seconds <- system.time(right <- apply(x, 1, halves))[["elapsed"]]
    stopifnot(all.equal(pbd_apply(held, 1, halves), right))
    c(timing(pbd_apply(held, 1, halves)), timing(pbd_apply(held, 1, alternate)), seconds)
    """
    halves, alternate, theirs = numbers(code, rpackage.install(daemon))
    versus(f"t-tests from R, {WORK}", halves, "apply", theirs, 200)
    versus("The same, with the groups' columns in turn", alternate, "apply", theirs)


def scipy(daemon):
    x = normal(ROWS, COLUMNS)
    a, b = x[:, :100], x[:, 100:]
    tests = [
        ("t-tests", "t.test", "ttest_ind", {"equal_var": False}, 2),
        ("Rank sum tests", "wilcox.test", "mannwhitneyu", {}, None),
    ]
    with Client(daemon) as client:
        held = client.put(x)
        for title, name, peer, options, target in tests:

            def ours(name=name):
                return client.apply(held, [1], f"{name}(x[1:100], x[101:200])$p.value")

            def theirs(peer=peer, options=options):
                return getattr(stats, peer)(a, b, axis=1, **options).pvalue

            np.testing.assert_allclose(ours(), theirs(), 1e-9)
            versus(f"{title}, {WORK}", timing(ours), f"SciPy's {peer}", timing(theirs), target)


BENCHMARKS = [from_r, scipy]
