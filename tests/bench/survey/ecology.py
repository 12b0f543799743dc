"""The ecologists' distances, principal coordinates and PERMANOVA."""

import numpy as np
import pandas as pd
import skbio
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import normalize

from bench.pcoa import counts
from bench.survey import Job, Other
from bench.survey.components import same_axes
from bench.survey.distances import M, job, points

PERMUTATIONS = 999


def shares(x):
    return x / x.sum(1, keepdims=True)


def least_sums(x):
    """The sums of the lesser values of each two rows, and the rows' own sums."""
    sums = x.sum(1)
    return (sums + sums[:, None] - squareform(pdist(x, "cityblock"))) / 2, sums


def ruzicka(x):
    bray = pdist(x, "braycurtis")
    return 2 * bray / (1 + bray)


def kulczynski(x):
    least, sums = least_sums(x)
    return 1 - least * (0.5 / sums + 0.5 / sums[:, None])


def horn(x):
    p = shares(x)
    products = p @ p.T
    return 1 - 2 * products / (products.diagonal() + products.diagonal()[:, None])


def aitchison(x):
    logs = np.log(x)
    return euclidean_distances(logs - logs.mean(1, keepdims=True))


def gower(x):
    return pdist(x / (np.ptp(x, 0) * x.shape[1]), "cityblock")


def distances(draw):
    for method, peer, vegan in ("ruzicka", ruzicka, "jaccard"), ("gower", gower, "gower"):
        x, call = points(draw, 200 * M, 50, 1000, "counts"), f'vegdist(x, "{vegan}")'
        case = job(method, {"x": x}, {"SciPy": peer}, {"vegan": f"vegan::{call}"})
        case.r, case.r_values = f"pbd_{call}", "result"
        yield case
    for method, work, name, peer in [
        ("kulczynski", 300, "SciPy", kulczynski),
        ("horn", 2000, "NumPy", horn),
        ("hellinger", 2000, "scikit-learn", lambda x: euclidean_distances(np.sqrt(shares(x)))),
        ("chord", 2000, "scikit-learn", lambda x: euclidean_distances(normalize(x))),
        ("aitchison", 2000, "scikit-learn", aitchison),
    ]:
        x = points(draw, work * M, 150, 600, "positive" if method == "aitchison" else "counts")
        yield job(method, {"x": x}, {name: peer}, form="square")


def communities(samples, sites, taxa):
    text = f"{samples:,} x {taxa:,} counts from {sites} sites"
    return Other(text, lambda _: counts(samples, sites, taxa))


def bray_curtis(x):
    return skbio.DistanceMatrix(squareform(pdist(x, "braycurtis")), validate=False)


def axes(draw):
    k = draw.size(2, 5)

    def by_eigsh(x):
        centred = skbio.stats.ordination.center_distance_matrix(bray_curtis(x).data, inplace=True)
        values, vectors = eigsh(centred, k, which="LA", tol=1e-8)
        return (vectors * np.sqrt(values))[:, ::-1]

    def by_sketch(x):
        return skbio.stats.ordination.pcoa(bray_curtis(x), "fsvd", k)

    return Job(
        f"{k} axes of Bray-Curtis",
        {"x": communities(draw.size(1500, 1800), draw.size(6, 20), draw.size(100, 300))},
        lambda c, x: c.pcoa(x, k, method="braycurtis").coordinates,
        {"eigsh": by_eigsh, "scikit-bio's fsvd": by_sketch},
        pbdctl=f"pcoa {{x}} -k {k} --method braycurtis",
        r=f'pbd_cmdscale(x, {k}, metric = "braycurtis")',
        r_peers={"vegan, the distances alone": "vegan::vegdist(x)"},
        r_values="result",
        agree=same_axes,
    )


def permanova(draw):
    samples, sites = draw.size(1200, 1500), draw.size(2, 20)

    def by_scikit_bio(x, site):
        test = skbio.stats.distance.permanova
        return test(bray_curtis(x), site.to_list(), permutations=PERMUTATIONS, engine="numba")

    def same_f(table, theirs):
        np.testing.assert_allclose(np.asarray(table)[0, 3], theirs["test statistic"])

    names = pd.Series([f"site{i % sites}" for i in range(samples)], name="site")
    return Job(
        "PERMANOVA of Bray-Curtis",
        {
            "x": communities(samples, sites, draw.size(50, 200)),
            "site": Other("their names", lambda _: names, local=True),
        },
        lambda c, x, site: c.permanova(x, site, method="braycurtis", permutations=PERMUTATIONS),
        {"scikit-bio, numba": by_scikit_bio},
        pbdctl="permanova {x} --method braycurtis --data {site} --terms site",
        r="pbd_adonis2(x ~ site, data.frame(site))",
        r_peers={"adonis2, 9 permutations": "vegan::adonis2(x ~ site, data.frame(site), 9)"},
        r_values="as.matrix(result)",
        agree=same_f,
    )


def cases(draw):
    yield from distances(draw)
    yield axes(draw)
    yield permanova(draw)
