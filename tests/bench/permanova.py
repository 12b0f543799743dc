"""PERMANOVA, from resident distances to the table in the client."""

from pathlib import Path

import numpy as np
import pandas as pd
import skbio

import pbdclient
from bench import bound, timing, versus
from bench.r import numbers
from harness import rpackage

PERMUTATIONS = 999


def study(samples, sites=10):
    random = np.random.default_rng(0)
    site = random.integers(0, sites, samples)
    data = pd.DataFrame({"site": site.astype(str), "depth": random.normal(size=samples)})
    return random.poisson(random.gamma(2, 2, (sites, 50))[site]).astype(float), data


def one_factor(daemon):
    counts, data = study(8000)
    with pbdclient.connect(daemon.url, progress=False) as client:
        held = client.dist(counts, method="braycurtis")
        ours = timing(lambda: client.permanova(held, data.site))
        f = client.permanova(held, data.site, permutations=0).F.iloc[0]
        square = skbio.DistanceMatrix(held.get())

    def theirs(permutations):
        test = skbio.stats.distance.permanova
        return test(square, data.site.to_list(), permutations=permutations, engine="numba")

    np.testing.assert_allclose(theirs(1)["test statistic"], f)  # which also compiles it
    peer = timing(lambda: theirs(PERMUTATIONS))
    versus("permanova, 8,000 samples, one factor", ours, "scikit-bio, numba", peer, 3)


def designs(daemon):
    with pbdclient.connect(daemon.url, progress=False) as client:
        held = client.dist(study(8000)[0], method="braycurtis")
        for sites, terms in (2, "site"), (1000, "site"), (10, "depth"), (10, "site * depth"):
            arguments = held, study(8000, sites)[1], terms
            seconds = timing(lambda arguments=arguments: client.permanova(*arguments))
            work = f"permanova, 8,000 samples, {terms}, {sites} sites"
            bound(work, f"{seconds * 1e3:,.0f} ms", "", True)


def two_terms(daemon):
    """adonis2 is timed on 2 and on 22 permutations, and the line through those is extended."""
    code = f"""
    x <- abs(points(2000, 50))
    data <- data.frame(site = factor(sample(10, 2000, TRUE)), depth = rnorm(2000))
    d <- vegan::vegdist(x)
    held <- pbdclient::pbd_put(d)
    ours <- timing(found <- pbdclient::pbd_adonis2(held ~ site + depth, data))
    few <- system.time(vegan::adonis2(d ~ site + depth, data, 2))[["elapsed"]]
    more <- system.time(theirs <- vegan::adonis2(d ~ site + depth, data, 22))[["elapsed"]]
    stopifnot(all.equal(found$F, theirs$F))
    c(ours, few + (more - few) / 20 * {PERMUTATIONS - 2})
    """
    ours, theirs = numbers(code, rpackage.install(daemon))
    versus("R pbd_adonis2, 2,000 samples, two terms", ours, "adonis2, scaled from 22", theirs, 100)


def memory(daemon):
    """The peak of all ranks, from points in f32."""
    counts, data = study(50_000)
    statuses = [Path(f"/proc/{rank.pid}/status") for rank in daemon.ranks()]
    with pbdclient.connect(daemon.url, progress=False) as client:
        held = client.put(counts.astype(np.float32))
        for status in statuses:
            status.with_name("clear_refs").write_text("5")  # resets the peak
        before = peak(statuses)
        seconds = timing(lambda: client.permanova(held, data.site, method="braycurtis"), most=1)
        beyond = (peak(statuses) - before) / (4 * 50_000 * 49_999 / 2) - 1
    work = f"permanova, 50,000 samples in f32, in {seconds:.1f} s"
    bound(work, f"{beyond:+.1%}", "+15%", beyond <= 0.15)


def peak(statuses):
    return sum(int(each.read_text().split("VmHWM:")[1].split()[0]) * 1024 for each in statuses)


BENCHMARKS = [one_factor, designs, two_terms, memory]
