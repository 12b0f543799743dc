"""A test of a hypothesis for each row or column, through apply."""

from dataclasses import replace

from scipy import stats

from bench.survey import Dense
from bench.survey.apply import job, table


def of_halves(draw, test, x, peer, r_peer=None, **options):
    """Between the first columns of each row and the others."""
    columns = x.shape[1]
    first = draw.size(columns // 3, columns // 2)
    case = job(
        f"{test}(x[1:{first}], x[{first + 1}:{columns}])$p.value",
        x,
        1,
        {"SciPy": lambda x, axis: peer(x[:, :first], x[:, first:], axis=axis, **options).pvalue},
        r_peer and {"Rfast": f"{r_peer}(t(x[, 1:{first}]), t(x[, -(1:{first})]))"},
    )
    return replace(case, r_values="result")


def cases(draw):
    x = table(draw, 10, 12, 300)
    yield of_halves(draw, "t.test", x, stats.ttest_ind, "Rfast::ttests", equal_var=False)
    x = table(draw, 3, 110, 1000, draw.choice("normal", "counts"))
    yield of_halves(draw, "wilcox.test", x, stats.mannwhitneyu)
    peers = {"SciPy": lambda x, axis: stats.ttest_1samp(x, 0.01, axis).pvalue}
    yield job("t.test(x, mu = 0.01)$p.value", table(draw, 15, 2000, 200_000), 0, peers)
    x = table(draw, 5, 20, 500)
    peers = {"SciPy": lambda x, axis, w: stats.pearsonr(x, w, axis=axis).pvalue}
    yield job("cor.test(x, w)$p.value", x, 1, peers, w=Dense(x.shape[1:]))
