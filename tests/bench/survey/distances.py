from scipy.spatial import distance
from sklearn.metrics import pairwise_distances

from bench.survey import Dense, Job


def cases(draw):
    yield Job(
        "manhattan",
        {"x": Dense((draw.size(1500, 2500), draw.size(50, 150)), "counts", "i4", "F")},
        lambda c, x: c.dist(x, method="manhattan"),
        {
            "SciPy": lambda x: distance.pdist(x, "cityblock"),
            "scikit-learn": lambda x: pairwise_distances(x, metric="manhattan", n_jobs=-1),
        },
        pbdctl="dist {x} --method manhattan",
        r='pbd_dist(x, "manhattan")',
        r_peers={"Rfast": 'Rfast::Dist(x, "manhattan", result = "vector", parallel = TRUE)'},
    )
